"""What every loss shares: precision, the class axis, masks, and both kinds of label."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError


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
        self.kept = None if where is None else _mask(where, self.shape)
        if self.kept is not None:
            # Masking only the result would leave 0 * NaN in the gradient.
            logits = jnp.where(self.kept[..., None], logits, 0)
            labels = jnp.where(self.kept[..., None], labels, 0)
        self.logits, self._given = logits, labels
        self.ruled_out = logits == -jnp.inf  # How users mask a class.
        self.labels = labels if self.soft else jnp.clip(labels, 0, self.num_classes - 1)

    def at_label(self, per_class: jax.Array) -> jax.Array:
        """``[..., K]`` to ``[..., 1]`` for integer labels; all K for soft ones."""
        if self.soft:
            return jnp.where(self.ruled_out & (self.labels == 0), 0, per_class)
        # A select fuses with the softmax; a gather would need a scatter in the gradient.
        named = jnp.arange(self.num_classes) == self.labels
        return jnp.where(named, per_class, 0).sum(-1, keepdims=True)

    def of_class(self, table: jax.Array) -> jax.Array:
        """A figure for each class, ``[K]``, looked up to go with what ``at_label`` gives."""
        return table if self.soft else table.at[self.labels].get(out_sharding=layout(self.labels))

    def class_totals(self, values: jax.Array) -> jax.Array:
        """``[K]``: the sum for each class of values that are shaped as ``at_label`` shapes them."""
        if self.soft:
            return whole(values.sum(range(values.ndim - 1)))
        return totals(self.labels, values, self.num_classes)

    def log_p(self) -> jax.Array:
        return jax.nn.log_softmax(self.logits)

    def log_p_y(self) -> jax.Array:
        return self.at_label(self.log_p())

    def finish(self, values: jax.Array) -> jax.Array:
        """One loss per example, from losses shaped as ``at_label`` shapes them."""
        if values.shape != self.labels.shape:
            raise InputError("a loss's settings must be scalars; use jax.vmap to try several")
        if self.soft:
            impossible = (self.labels == 0) & jnp.isinf(values)
            losses = (self.labels * jnp.where(impossible, 0, values)).sum(-1)
        else:
            losses = (values * jnp.where(self.labels == self._given, 1, jnp.nan))[..., 0]
        return losses if self.kept is None else jnp.where(self.kept, losses, 0)


def totals(classes: jax.Array, values: jax.Array, num_classes: int) -> jax.Array:
    return jnp.zeros(num_classes, values.dtype).at[classes].add(values)
def layout(x): return None
def whole(x): return x

def _check(logits: jax.Array, labels: jax.Array, axis: int) -> None:
    if not -logits.ndim <= axis < logits.ndim:
        raise InputError(f"logits of shape {logits.shape} have no axis {axis}; name the class axis")
    if logits.shape[axis] < 2:
        raise InputError(
            f"logits of shape {logits.shape} have fewer than 2 classes on axis {axis}; "
            "give a logit for each class, also in a binary task"
        )
    batch = tuple(n for i, n in enumerate(logits.shape) if i != axis % logits.ndim)
    integers = jnp.issubdtype(labels.dtype, jnp.integer)
    if labels.shape != logits.shape and not (integers and labels.shape == batch):
        raise InputError(
            f"{labels.dtype} labels of shape {labels.shape} do not fit the logits; give integers "
            f"of shape {batch} or probabilities of shape {logits.shape}"
        )


def _mask(where: ArrayLike, shape: tuple[int, ...]) -> jax.Array:
    where = jnp.asarray(where, bool)
    sizes = zip(where.shape[::-1], shape[::-1], strict=False)
    if where.ndim > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise InputError(f"where has shape {where.shape}; it masks examples, so give {shape}")
    return jnp.broadcast_to(where, shape)
