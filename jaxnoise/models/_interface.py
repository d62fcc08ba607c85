"""What the trainer knows of a network."""

import abc
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxnoise._errors import InputError

Tree = dict[str, Any]

# The names that people give to the switch, and its value in training.
SWITCHES = {
    "train": True,
    "training": True,
    "is_training": True,
    "deterministic": False,
    "use_running_average": False,
}


class Model(abc.ABC):
    """A network as pure functions of nested dicts of arrays. Hashable, and equal by value."""

    axis_name: str | None

    @property
    def draws_weights(self) -> bool:
        """Whether another key gives other weights. An instance with weights has only its own."""
        return True

    @property
    def spec(self) -> dict[str, Any] | None:
        """The arguments of ``build`` that remake it; None for a user's network."""
        return None

    @abc.abstractmethod
    def init(self, key: jax.Array, inputs: Any) -> tuple[Tree, Tree]:
        """The first parameters and state, for batches like ``inputs``."""

    def shapes(self, inputs: Any) -> tuple[Tree, Tree]:
        """The shapes and dtypes that ``init`` gives, without drawing or reading weights."""
        return jax.eval_shape(self.init, jax.random.key(0), inputs)

    @abc.abstractmethod
    def apply(
        self, params: Tree, state: Tree, inputs: Any, *, train: bool, key: jax.Array | None = None
    ) -> tuple[jax.Array, Tree]:
        """Float32 logits, and the state, which only training changes. Dropout needs ``key``."""

    @abc.abstractmethod
    def export(self, params: Tree, state: Tree) -> Any:
        """These weights in the network's own form: linen variables, or a new nnx module."""


def switches(call: Callable[..., Any], train: bool) -> dict[str, Any]:
    """The keyword arguments that put ``call`` in training or evaluation mode."""
    accepted = inspect.signature(call).parameters
    return {name: train == value for name, value in SWITCHES.items() if name in accepted}


def as_logits(output: Any) -> jax.Array:
    if not isinstance(output, jax.Array):
        raise InputError(
            f"the model returns a {type(output).__name__}; make it return one array of logits"
        )
    return output.astype(jnp.float32)
