"""Settings that change once per epoch, such as DGCE's ``q`` or a learning rate.

A schedule is a function of the step, as in optax, and a pytree, so its end points can change
without recompiling. Leave out ``epochs`` and ``fit`` stretches it over the run. One that
is a single epoch long moves within that epoch.
"""

import dataclasses
import numbers
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxnoise._clock import Clock, Scheduled
from jaxnoise._errors import InputError
from jaxnoise._pytree import pytree
from jaxnoise._ranges import ANY, COUNT, POSITIVE, Range, real, whole

__all__ = ["Schedule", "cosine", "exponential", "linear", "piecewise"]

TICKS_OF_ONE_EPOCH = 10_000


@pytree
class Schedule(Scheduled):
    """What the makers in this module return. Call it with a step count.

    Attributes:
        epochs: Its length; None leaves that to ``fit``.
        steps_per_epoch: Turns a step into an epoch when it is called. ``fit`` counts epochs
            itself.
    """

    epochs: int | None = dataclasses.field(default=None, kw_only=True)
    steps_per_epoch: int = dataclasses.field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        if self.epochs is not None:
            self._count("epochs")
        self._count("steps_per_epoch")

    def __call__(self, count: ArrayLike) -> jax.Array:
        """The value during the epoch that step number ``count`` (from 0) falls in."""
        steps = jnp.maximum(jnp.asarray(count), 0)
        epoch, within = jnp.divmod(steps, self.steps_per_epoch)
        return self._at(Clock(epoch, self._length(), steps, within / self.steps_per_epoch))

    def _at(self, clock: Clock) -> jax.Array:
        """The value at the trainer's clock."""
        epochs = clock.epochs if self.epochs is None else self.epochs
        # A value that changed only between epochs would never leave its start in a run of one.
        ticks = jnp.where(epochs == 1, TICKS_OF_ONE_EPOCH, 1)
        within = jnp.floor(ticks * clock.progress).astype(int)
        return self._value(ticks * clock.epoch + jnp.minimum(within, ticks - 1), ticks * epochs)

    def _value(self, epoch: jax.Array, epochs: ArrayLike) -> jax.Array:
        raise NotImplementedError

    def _extremes(self) -> Sequence[ArrayLike]:
        """Values that bound all the others, for range checks."""
        raise NotImplementedError

    def _length(self) -> int:
        if self.epochs is None:
            raise InputError(
                f"this {self._kind} schedule has no length; give it epochs= and "
                "steps_per_epoch=, or pass it to fit, which supplies them"
            )
        return self.epochs

    @property
    def _kind(self) -> str:
        return type(self).__name__.lower()

    def _count(self, field: str) -> None:
        vars(self)[field] = whole(f"{self._kind} schedule's {field}", getattr(self, field), COUNT)

    def _real(self, field: str, allowed: Range = ANY) -> None:
        vars(self)[field] = real(f"{self._kind} schedule's {field}", getattr(self, field), allowed)


@pytree
class Cosine(Schedule):
    start: ArrayLike
    end: ArrayLike
    cycles: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._real("start")
        self._real("end")
        self._count("cycles")

    def _value(self, epoch: jax.Array, epochs: ArrayLike) -> jax.Array:
        progress = (epoch * self.cycles % epochs) / epochs
        left = jnp.where(epoch < epochs, jnp.cos(jnp.pi / 2 * progress) ** 2, 0)
        return left * self.start + (1 - left) * self.end

    def _extremes(self) -> Sequence[ArrayLike]:
        return self.start, self.end


@pytree
class Linear(Schedule):
    start: ArrayLike
    end: ArrayLike
    begin: ArrayLike = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._real("start")
        self._real("end")
        self._real("begin", Range(0, 1, "[)"))

    def _value(self, epoch: jax.Array, epochs: ArrayLike) -> jax.Array:
        done = jnp.clip((epoch / epochs - self.begin) / (1 - self.begin), 0, 1)
        done = jnp.where(epoch < epochs, done, 1)
        return (1 - done) * self.start + done * self.end

    def _extremes(self) -> Sequence[ArrayLike]:
        return self.start, self.end


@pytree
class Exponential(Schedule):
    start: ArrayLike
    rate: ArrayLike
    every: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._real("start")
        self._real("rate", POSITIVE)
        self._count("every")

    def _length(self) -> int:
        return 0  # It needs none.

    def _at(self, clock: Clock) -> jax.Array:
        epoch = jnp.asarray(clock.epoch)
        if self.epochs is not None:
            epoch = jnp.minimum(epoch, self.epochs)
        return jnp.power(self.rate, (epoch // self.every).astype(float)) * self.start

    def _extremes(self) -> Sequence[ArrayLike]:
        return (
            (self.start,)
            if self.epochs is None
            else (self.start, self._at(Clock(self.epochs, 0, 0)))
        )


@pytree
class Piecewise(Schedule):
    values: tuple[ArrayLike, ...]
    boundaries: tuple[ArrayLike, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(isinstance(part, numbers.Real | str) for part in (self.values, self.boundaries)):
            raise InputError("piecewise schedule's values and boundaries must be lists")
        values = tuple(real("piecewise schedule's value", v, ANY) for v in self.values)
        shares = tuple(
            real("piecewise schedule's boundary (a share of the run)", share, Range(0, 1))
            for share in self.boundaries
        )
        if len(values) != len(shares) + 1:
            raise InputError(
                f"piecewise schedule has {len(values)} values and {len(shares)} boundaries; "
                "give one more value than boundaries"
            )
        if np.any(np.diff([share for share in shares if isinstance(share, float)]) < 0):
            raise InputError(f"piecewise schedule's boundaries {shares} fall; put them in order")
        vars(self).update(values=values, boundaries=shares)

    def _value(self, epoch: jax.Array, epochs: ArrayLike) -> jax.Array:
        value = jnp.full(epoch.shape, self.values[0], float)
        for share, following in zip(self.boundaries, self.values[1:], strict=True):
            value = jnp.where(epoch >= jnp.floor(share * epochs + 0.5), following, value)
        return value

    def _extremes(self) -> Sequence[ArrayLike]:
        return self.values


def cosine(
    start: ArrayLike,
    end: ArrayLike,
    *,
    cycles: int = 1,
    epochs: int | None = None,
    steps_per_epoch: int = 1,
) -> Schedule:
    """Half a cosine, ``start + (end - start) * (1 - cos(pi * t / epochs)) / 2``.

    ``t`` counts whole epochs from 0, so the value holds within an epoch. It stays at ``end``
    after the last one.

    Args:
        start: The value in the first epoch.
        end: The value that the last epoch falls just short of.
        cycles: How many times to go from ``start`` to ``end`` (warm restarts).
        epochs: The length; None leaves it to ``fit``.
        steps_per_epoch: Steps in an epoch.

    Returns:
        A function from the step to its value, which may stand in for a number in ``fit``.

    Examples:
        >>> q = cosine(0.6, 1.5, epochs=150, steps_per_epoch=391)
        >>> print(f"{q(0):.2f} {q(75 * 391):.2f} {q(10**6):.2f}")
        0.60 1.05 1.50

    References:
        Dynamic Loss for Learning with Label Noise, Eq. 10.
    """
    return Cosine(start, end, cycles, epochs=epochs, steps_per_epoch=steps_per_epoch)


def linear(
    start: ArrayLike,
    end: ArrayLike,
    *,
    begin: ArrayLike = 0.0,
    epochs: int | None = None,
    steps_per_epoch: int = 1,
) -> Schedule:
    """A straight line from ``start`` to ``end``, where it stays.

    Args:
        start: The value in the first epoch.
        end: The value that the last epoch falls just short of.
        begin: The share of the run for which ``start`` is held first.
        epochs: The length; None leaves it to ``fit``.
        steps_per_epoch: Steps in an epoch.

    Returns:
        A function from the step to its value, which may stand in for a number in ``fit``.

    Examples:
        >>> print(linear(1.0, 0.0, begin=0.5, epochs=4)(jnp.arange(5)))
        [1.  1.  1.  0.5 0. ]
    """
    return Linear(start, end, begin, epochs=epochs, steps_per_epoch=steps_per_epoch)


def exponential(
    start: ArrayLike,
    rate: ArrayLike,
    every: int = 1,
    *,
    epochs: int | None = None,
    steps_per_epoch: int = 1,
) -> Schedule:
    """``start * rate ** (t // every)`` in epoch ``t``. It can be called without a length.

    Args:
        start: The value in the first epoch.
        rate: Above 0; the factor applied each time.
        every: Epochs between changes.
        epochs: If given, the value stops changing after this many.
        steps_per_epoch: Steps in an epoch.

    Returns:
        A function from the step to its value, which may stand in for a number in ``fit``.

    Examples:
        >>> print(exponential(4.0, 2.0, every=2)(jnp.arange(5)))
        [ 4.  4.  8.  8. 16.]
    """
    return Exponential(start, rate, every, epochs=epochs, steps_per_epoch=steps_per_epoch)


def piecewise(
    values: Sequence[ArrayLike],
    boundaries: Sequence[ArrayLike],
    *,
    epochs: int | None = None,
    steps_per_epoch: int = 1,
) -> Schedule:
    """Constant stretches, whose lengths scale with the run.

    Args:
        values: One for each stretch.
        boundaries: Where each later stretch begins, as rising shares of the run. Each is
            rounded to the nearest epoch.
        epochs: The length; None leaves it to ``fit``.
        steps_per_epoch: Steps in an epoch.

    Returns:
        A function from the step to its value, which may stand in for a number in ``fit``.

    Examples:
        >>> print(piecewise([4.0, 2.0, 1.0], [0.5, 0.75], epochs=4)(jnp.arange(4)))
        [4. 4. 2. 1.]
    """
    return Piecewise(values, boundaries, epochs=epochs, steps_per_epoch=steps_per_epoch)  # type: ignore[arg-type]
