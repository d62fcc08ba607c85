"""A yes or a no as a choice between two classes."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise.losses._inputs import refuse
from jaxnoise.losses._loss import Loss


def no_and_yes(logits: jax.Array) -> jax.Array:
    """``[...]`` to ``[..., 2]``, whose softmax is the sigmoid. The greater of each pair is 0."""
    yes = logits > 0
    return jnp.stack([jnp.where(yes, -logits, 0), jnp.where(yes, 0, logits)], -1)


def per_logit(array: ArrayLike, logits: jax.Array) -> jax.Array:
    """Labels or a mask, with the last axis of length 1 that a head of one unit has."""
    array = jnp.asarray(array)
    return array[..., None] if (*array.shape, 1) == logits.shape else array


def binary(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    loss: Loss,
    key: jax.Array | None,
    axis: int,
    where: ArrayLike | None,
) -> jax.Array:
    logits = jnp.asarray(logits)
    labels = per_logit(labels, logits)
    if labels.shape not in ((), logits.shape):
        raise InputError(
            f"labels of shape {labels.shape} do not fit logits of shape {logits.shape}; a binary "
            "loss takes a yes or no for each logit, or one for all"
        )
    where = None if where is None else per_logit(where, logits)
    labels = jnp.broadcast_to(labels, logits.shape)
    if jnp.issubdtype(labels.dtype, jnp.floating):
        outside = (labels < 0) | (labels > 1)
        if where is None:  # Otherwise the loss itself checks those that are kept.
            refuse(outside, "binary labels are 1 for yes, 0 for no, or a probability between")
        labels = jnp.stack([1 - labels, labels], -1)
    else:
        labels = labels.astype(int)
    return loss(no_and_yes(logits), labels, key=key, where=where)
