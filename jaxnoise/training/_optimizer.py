"""The papers' optimizers as data, so that their settings are traced, stored and swept."""

import math
from typing import Any, Literal

import jax
import jax.numpy as jnp
import optax

from jaxnoise._errors import InputError, unknown
from jaxnoise._pytree import pytree


@pytree
class Optimizer:
    """SGD, Adam or AdamW, with PyTorch's order: L1, clipping, decay, momentum, learning rate.

    Any optax optimizer serves ``fit`` as well. This one follows the epoch clock, is recorded
    in full in ``config.json``, and does not recompile when a number changes.

    Attributes:
        name: ``sgd`` and ``adam`` add the decay to the gradient; ``adamw`` decouples it.
        learning_rate: A number or a schedule, as every number here may be.
        momentum: For Adam, its first moment's decay.
        nesterov: Look ahead along the momentum.
        weight_decay: Covers every parameter, biases and batch norm included.
        l1: The weight of an L1 penalty on every parameter, as ANL and JAL use.
        clip: The largest global norm of the gradient.
    """

    name: Literal["sgd", "adam", "adamw"] = "sgd"
    learning_rate: Any = 0.01
    momentum: Any = 0.9
    nesterov: bool = False
    weight_decay: Any = 0.0
    l1: Any = 0.0
    clip: Any = None

    def __post_init__(self) -> None:
        if self.name not in ("sgd", "adam", "adamw"):
            raise unknown("optimizer", self.name, ("sgd", "adam", "adamw"))
        for setting in ("learning_rate", "momentum", "weight_decay", "l1", "clip"):
            limit = 1 if setting == "momentum" else math.inf
            given = getattr(self, setting)
            wrong = isinstance(given, list | tuple | dict) or (given is None and setting != "clip")
            if wrong or any(
                isinstance(value, str)
                or (isinstance(value, int | float) and not 0 <= value < limit)
                for value in jax.tree.leaves(given)
            ):
                raise InputError(
                    f"optimizer.{setting} must be a number in [0, {limit}), not {given!r}"
                )
        if self.nesterov not in (True, False):
            raise InputError(f"optimizer.nesterov must be true or false, not {self.nesterov!r}")
        if isinstance(self.clip, int | float) and self.clip == 0:
            raise InputError("optimizer.clip of 0 would erase every gradient; use none instead")


@jax.tree_util.register_static
class WrappedOptax(tuple[Any, ...]):
    """Carries a user's optax optimizer, which is a pair of functions, through ``jit``."""


AnyOptimizer = Optimizer | WrappedOptax


def as_optimizer(optimizer: Any) -> AnyOptimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    if isinstance(optimizer, optax.GradientTransformation):
        return WrappedOptax((optimizer.init, optimizer.update))
    raise InputError(
        f"optimizer must be a jaxnoise.Optimizer or an optax one, such as optax.sgd(0.01), "
        f"not {type(optimizer).__name__}"
    )


def to_optax(optimizer: AnyOptimizer) -> optax.GradientTransformation:
    """Build the update rule. Schedules must have been replaced by their values."""
    if isinstance(optimizer, WrappedOptax):
        return optax.GradientTransformation(*optimizer)
    l1 = optax.stateless_with_tree_map(lambda grad, w: grad + optimizer.l1 * jnp.sign(w))
    clip = [] if optimizer.clip is None else [optax.clip_by_global_norm(optimizer.clip)]
    decay = optax.stateless_with_tree_map(lambda grad, w: grad + optimizer.weight_decay * w)
    if optimizer.name == "sgd":
        momentum = optax.trace(optimizer.momentum, optimizer.nesterov)
    else:
        momentum = optax.scale_by_adam(b1=optimizer.momentum, nesterov=optimizer.nesterov)
    middle = [momentum, decay] if optimizer.name == "adamw" else [decay, momentum]
    return optax.chain(l1, *clip, *middle, optax.scale(-optimizer.learning_rate))
