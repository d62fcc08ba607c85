"""What every loss shares: precision, the class axis, masks, and both kinds of label."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise.losses._softmax import log_softmax_at, pick

P = ParamSpec("P")

ROUNDING = 0.02  # Probabilities in bfloat16, or written with two digits, miss a sum of 1 by less.


class LossInputs:
    """Checked logits and labels, with the class axis last and masked rows made harmless.

    A loss is written once, for "the class that the label names". ``at_label`` gives one column
    for integer labels, so nothing is computed for the other classes, and all K for soft ones;
    ``finish`` then takes that column, or the expectation.
    """

    def __init__(
        self, logits: ArrayLike, labels: ArrayLike, axis: int, where: ArrayLike | None
    ) -> None:
        logits, labels = jnp.asarray(logits), jnp.asarray(labels)
        _check(logits, labels, axis)
        self.soft = labels.ndim == logits.ndim
        logits = jnp.moveaxis(logits, axis, -1)
        logits = logits.astype(logits.dtype if logits.dtype == jnp.float64 else jnp.float32)
        labels = jnp.moveaxis(labels, axis, -1) if self.soft else labels[..., None]
        labels = labels.astype(logits.dtype if self.soft else int)
        self.shape, self.num_classes = logits.shape[:-1], logits.shape[-1]
        self.kept: jax.Array | None
        sound: Any
        self.kept, sound = (None, True) if where is None else mask_of(where, self.shape)
        if self.kept is not None:
            # Masking only the result would leave 0 * NaN in the gradient.
            logits = jnp.where(self.kept[..., None], logits, 0)
            labels = jnp.where(self.kept[..., None], labels, 0)
        self.logits = logits
        self.ruled_out = logits == -jnp.inf  # How users mask a class.
        self.labels = labels if self.soft else jnp.clip(labels, 0, self.num_classes - 1)
        if self.soft:
            sound &= _are_distributions(labels, self.kept)
        else:
            sound &= (self.labels == labels)[..., 0]
        self._sound = sound

    def at_label(self, per_class: jax.Array) -> jax.Array:
        """``[..., K]`` to ``[..., 1]`` for integer labels; all K for soft ones."""
        if self.soft:
            return jnp.where(self.ruled_out & (self.labels == 0), 0, per_class)
        return pick(per_class, self.labels)

    def of_class(self, table: jax.Array) -> jax.Array:
        """A figure for each class, ``[K]``, looked up to go with what ``at_label`` gives."""
        return table if self.soft else table[self.labels]

    def class_totals(self, values: jax.Array) -> jax.Array:
        """``[K]``: the sum for each class of values that are shaped as ``at_label`` shapes them."""
        if self.soft:
            return values.sum(range(values.ndim - 1))
        return jnp.zeros(self.num_classes, values.dtype).at[self.labels].add(values)

    def log_p(self) -> jax.Array:
        return jax.nn.log_softmax(self.logits)

    def log_p_y(self, offsets: jax.Array | None = None) -> jax.Array:
        """The label's log probability, after ``offsets`` are added to each class's logit."""
        logits = self.logits if offsets is None else self.logits + offsets
        if self.num_classes == 2:  # A sigmoid keeps the digits of a loss near 0.
            return self.at_label(jax.nn.log_sigmoid(logits - logits[..., ::-1]))
        if self.soft:
            return self.at_label(jax.nn.log_softmax(logits))
        return log_softmax_at(logits, self.labels)

    def finish(self, values: jax.Array) -> jax.Array:
        """One loss per example, from losses shaped as ``at_label`` shapes them."""
        if values.shape != self.labels.shape:
            raise InputError("a loss's settings must be scalars; use jax.vmap to try several")
        if self.soft:
            impossible = (self.labels == 0) & jnp.isinf(values)
            losses = (self.labels * jnp.where(impossible, 0, values)).sum(-1)
        else:
            losses = values[..., 0]
        losses *= jnp.where(self._sound, 1, jnp.nan)  # A factor, so the gradient is NaN as well.
        return losses if self.kept is None else jnp.where(self.kept, losses, 0)


def refuse(wrong: jax.Array, message: str) -> None:
    """Raise if any is known to be wrong. Under ``jit`` none is known, and NaN has to say it."""
    if not isinstance(wrong, jax.core.Tracer) and wrong.any():
        raise InputError(message)


def takes_numbers(loss: Callable[P, jax.Array]) -> Callable[P, jax.Array]:
    """Have a loss function say what to do if it is given a schedule."""
    names = tuple(inspect.signature(loss).parameters)

    @functools.wraps(loss)
    def checked(*args: P.args, **kwargs: P.kwargs) -> jax.Array:
        for name, value in (*zip(names, args, strict=False), *kwargs.items()):
            if callable(value):
                raise InputError(
                    f"{loss.__name__}'s {name} is a function, but must be a number; if it is a "
                    f"schedule, pass its present value, {name}=schedule(step), or use losses.bind"
                )
        return loss(*args, **kwargs)

    checked.unchecked = loss  # type: ignore[attr-defined]
    return checked


def _check(logits: jax.Array, labels: jax.Array, axis: int) -> None:
    if not -logits.ndim <= axis < logits.ndim:
        raise InputError(f"logits of shape {logits.shape} have no axis {axis}; name the class axis")
    if logits.shape[axis] < 2:
        raise InputError(
            f"logits of shape {logits.shape} have fewer than 2 classes on axis {axis}; "
            "give a logit for each class, or use losses.binary for a yes or no"
        )
    batch = tuple(n for i, n in enumerate(logits.shape) if i != axis % logits.ndim)
    integers = jnp.issubdtype(labels.dtype, jnp.integer)
    if labels.shape != logits.shape and not (integers and labels.shape == batch):
        raise InputError(
            f"{labels.dtype} labels of shape {labels.shape} do not fit the logits; give integers "
            f"of shape {batch} or probabilities of shape {logits.shape}"
        )


def _are_distributions(labels: jax.Array, kept: jax.Array | None) -> jax.Array:
    labels = jax.lax.stop_gradient(labels)
    sound = (jnp.abs(labels.sum(-1) - 1) <= ROUNDING) & (labels.min(-1) > -1e-6)
    sound = sound if kept is None else sound | ~kept
    refuse(
        ~sound,
        "labels in the logits' shape must be probabilities that sum to 1 over the classes. For a "
        "yes or no, or several labels for an example, use losses.binary(loss); to leave an "
        "example out, use where=",
    )
    return sound


def mask_of(where: ArrayLike, shape: tuple[int, ...]) -> tuple[jax.Array, Any]:
    """Which examples are kept, and for which of them ``where`` is a mask and not a weight."""
    where = jnp.asarray(where)
    sizes = zip(where.shape[::-1], shape[::-1], strict=False)
    if where.ndim > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise InputError(f"where has shape {where.shape}; it masks examples, so give {shape}")
    kept = where.astype(bool)
    if where.dtype == bool:
        return jnp.broadcast_to(kept, shape), True
    sound = where == kept.astype(where.dtype)
    refuse(~sound, "where is a mask of 0 and 1; to weight examples, multiply their losses instead")
    return jnp.broadcast_to(kept, shape), sound
