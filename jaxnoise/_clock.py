"""The epoch clock, and how a tree of settings is read against it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
from jax.typing import ArrayLike

T = TypeVar("T")


class Clock(NamedTuple):
    """Where training stands. Every field may be a tracer."""

    epoch: ArrayLike  # Whole epochs done, from 0.
    epochs: ArrayLike  # The length given to schedules that have none of their own.
    step: ArrayLike  # For optax schedules.
    progress: ArrayLike = 0.0  # The share of this epoch that is done.


class Scheduled:
    """A setting that changes during training. Subclasses are pytrees."""

    def _at(self, clock: Clock) -> jax.Array:
        raise NotImplementedError


@jax.tree_util.register_static
class StepSchedule(Scheduled):
    """Carries an optax schedule, which is a plain function, through ``jit``."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __call__(self, step: ArrayLike) -> jax.Array:
        return jax.numpy.asarray(self.function(step))

    def _at(self, clock: Clock) -> jax.Array:
        return self(clock.step)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StepSchedule) and self.function is other.function

    def __hash__(self) -> int:
        return id(self.function)


def is_scheduled(node: object) -> bool:
    return isinstance(node, Scheduled)


def traceable(tree: T) -> T:
    """Wrap the plain functions among a tree's leaves, so that it can be a jit argument."""
    return jax.tree.map(lambda leaf: StepSchedule(leaf) if callable(leaf) else leaf, tree)


def resolve(tree: T, clock: Clock) -> T:
    """Replace every schedule in a tree by its value."""
    return jax.tree.map(
        lambda node: node._at(clock) if is_scheduled(node) else node, tree, is_leaf=is_scheduled
    )
