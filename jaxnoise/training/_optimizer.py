"""The papers' optimizers as data, so that their settings are traced, stored and swept."""

import dataclasses
import math
from typing import Any, Literal, TypeAlias, cast

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import ArrayLike

from jaxnoise._errors import InputError, unknown
from jaxnoise._pytree import pytree
from jaxnoise.runs._internal import describe, probed
from jaxnoise.schedules import Schedule


@pytree
class Optimizer:
    """SGD, Adam or AdamW, with PyTorch's order: L1, clipping, decay, momentum, learning rate.

    ``fit`` takes optax's optimizers as well. This one follows the epoch clock, is recorded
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
    learning_rate: ArrayLike | Schedule = 0.01
    momentum: ArrayLike | Schedule = 0.9
    nesterov: bool = False
    weight_decay: ArrayLike | Schedule = 0.0
    l1: ArrayLike | Schedule = 0.0
    clip: ArrayLike | Schedule | None = None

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
@dataclasses.dataclass(frozen=True)
class WrappedOptax:
    """Carries a user's optax optimizer, which is a pair of functions, through ``jit``."""

    rule: optax.GradientTransformation
    probes: int = 1  # Rounds of ``describe_optimizer``; one that accumulates moves only later.


AnyOptimizer = Optimizer | WrappedOptax
OptimizerLike: TypeAlias = Optimizer | optax.GradientTransformation | optax.MultiSteps


def as_optimizer(optimizer: Any) -> AnyOptimizer:
    if isinstance(optimizer, AnyOptimizer):
        return optimizer
    if isinstance(optimizer, optax.GradientTransformation | optax.MultiSteps):
        rule = optax.GradientTransformation(optimizer.init, optimizer.update)
        return WrappedOptax(rule, 64 if isinstance(optimizer, optax.MultiSteps) else 1)
    raise InputError(
        f"optimizer must be a jaxnoise.Optimizer or an optax one, such as optax.sgd(0.01), "
        f"not {type(optimizer).__name__}"
    )


def to_optax(optimizer: AnyOptimizer) -> optax.GradientTransformation:
    """Build the update rule. Schedules must have been replaced by their values."""
    if isinstance(optimizer, WrappedOptax):
        return optimizer.rule
    strength = cast(jax.Array, optimizer.l1)
    l1 = optax.stateless_with_tree_map(lambda grad, w: grad + jnp.sign(w) * strength)
    clip = [] if optimizer.clip is None else [optax.clip_by_global_norm(optimizer.clip)]
    decay = optax.stateless_with_tree_map(lambda grad, w: grad + optimizer.weight_decay * w)
    if optimizer.name == "sgd":
        momentum = optax.trace(optimizer.momentum, optimizer.nesterov)
    else:
        momentum = optax.scale_by_adam(b1=optimizer.momentum, nesterov=optimizer.nesterov)
    middle = [momentum, decay] if optimizer.name == "adamw" else [decay, momentum]
    return optax.chain(l1, *clip, *middle, optax.scale(-cast(float, optimizer.learning_rate)))


def updates_done(opt_state: Any, steps: Any) -> Any:
    """The count that optax schedules follow: with ``MultiSteps``, several steps make one update."""

    def accumulates(node: Any) -> bool:
        return isinstance(node, optax.MultiStepsState)

    nodes = jax.tree.leaves(opt_state, is_leaf=accumulates)
    return next((node.gradient_step for node in nodes if accumulates(node)), steps)


def describe_optimizer(optimizer: AnyOptimizer, params: Any) -> Any:
    """An optax optimizer has no settings to read, so it is recorded by its first updates."""
    if not isinstance(optimizer, WrappedOptax):
        return describe(optimizer)
    rule = optimizer.rule
    scales = np.tile(np.array([0.0, 1e-3, 1.0, 1e3], np.float32), optimizer.probes)

    @jax.jit
    def probe(params: Any) -> jax.Array:
        def step(state: Any, scale: jax.Array) -> tuple[Any, jax.Array]:
            updates, state = rule.update(jax.tree.map(lambda w: scale * w, ones), state, ones)
            return state, jnp.stack([u.ravel()[0] for u in jax.tree.leaves(updates)]).mean()

        ones = jax.tree.map(jnp.ones_like, params)
        return jax.lax.scan(step, rule.init(ones), jnp.asarray(scales))[1].reshape(4, -1).sum(1)

    try:
        return probed(np.asarray(probe(params)))
    except TypeError as error:
        raise InputError(
            f"this optax optimizer needs more than gradients and weights "
            f"({str(error).splitlines()[0]}); use it in a loop of your own"
        ) from error
