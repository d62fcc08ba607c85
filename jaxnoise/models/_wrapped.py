"""A user's network with something added: its weights, or the forms that a run needs."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise.data import Schema
from jaxnoise.data._internal import unpack
from jaxnoise.losses._internal import no_and_yes
from jaxnoise.models._interface import Model, Tree


@dataclasses.dataclass(frozen=True)
class _Wrapped(Model):
    inner: Model
    axis_name: str | None

    def __post_init__(self) -> None:
        vars(self)["inner"] = dataclasses.replace(self.inner, axis_name=self.axis_name)  # type: ignore[type-var]

    def apply(
        self, params: Tree, state: Tree, inputs: Any, *, train: bool, key: jax.Array | None = None
    ) -> tuple[jax.Array, Tree]:
        return self.inner.apply(params, state, inputs, train=train, key=key)

    def export(self, params: Tree, state: Tree) -> Any:
        return self.inner.export(params, state)


@dataclasses.dataclass(frozen=True)
class Bound(_Wrapped):
    """A linen module that starts from the variables it was bound to."""

    variables: Tree = dataclasses.field(compare=False, repr=False)

    @property
    def draws_weights(self) -> bool:
        return False

    def init(self, key: jax.Array, inputs: Any) -> tuple[Tree, Tree]:
        # Copies, since the trainer donates its arrays.
        state = jax.tree.map(lambda leaf: jnp.array(np.array(leaf)), self.variables)
        return state.pop("params", {}), state


@dataclasses.dataclass(frozen=True)
class Classifier(_Wrapped):
    """Takes a run's rows and gives a logit for each class, whatever the network itself does."""

    parts: str | None
    two_classes: bool

    @property
    def draws_weights(self) -> bool:
        return self.inner.draws_weights

    def init(self, key: jax.Array, inputs: Any) -> tuple[Tree, Tree]:
        return self.inner.init(key, self._unpacked(inputs))

    def apply(
        self, params: Tree, state: Tree, inputs: Any, *, train: bool, key: jax.Array | None = None
    ) -> tuple[jax.Array, Tree]:
        logits, state = super().apply(params, state, self._unpacked(inputs), train=train, key=key)
        if self.two_classes and logits.shape[1:] in ((), (1,)):
            logits = no_and_yes(logits.reshape(logits.shape[:1]))
        return logits, state

    def _unpacked(self, inputs: Any) -> Any:
        return inputs if self.parts is None else unpack(jnp.asarray(inputs), self.parts)


def as_classifier(model: Model, schema: Schema) -> Model:
    """A user's network may take several arrays, and may give one logit for two classes."""
    model = model.inner if isinstance(model, Classifier) else model
    if model.spec is not None:
        return model
    return Classifier(
        model, model.axis_name, schema.parts, len(schema.classes) == 2 and schema.kind != "set"
    )
