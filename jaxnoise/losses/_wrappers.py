"""The functions behind losses that are made of other losses."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise.losses._binary import binary
from jaxnoise.losses._inputs import LossInputs
from jaxnoise.losses._loss import Loss, for_each_class
from jaxnoise.losses._normalized import share
from jaxnoise.losses._sharpened import clip_logits
from jaxnoise.losses._vocabulary import chunked


def normalize(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    loss: Loss,
    key: jax.Array | None,
    axis: int,
    where: ArrayLike | None,
) -> jax.Array:
    examples = LossInputs(logits, labels, axis, where)
    per_class = for_each_class(
        lambda classes: loss(examples.logits, classes, key=key, where=examples.kept), examples
    )
    # If no label costs anything, all have an equal share.
    free = (per_class == 0).all(-1, keepdims=True)
    return examples.finish(share(examples, jnp.where(free, 1, per_class)))


def weighted_sum(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    first: Loss,
    second: Loss,
    alpha: ArrayLike,
    beta: ArrayLike,
    key: jax.Array | None,
    axis: int,
    where: ArrayLike | None,
) -> jax.Array:
    keys = (None, None) if key is None else jax.random.split(key)
    a = first(logits, labels, key=keys[0], axis=axis, where=where)
    b = second(logits, labels, key=keys[1], axis=axis, where=where)
    return a * alpha + b * beta


def logit_clip(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    loss: Loss,
    tau: ArrayLike,
    key: jax.Array | None,
    axis: int,
    where: ArrayLike | None,
) -> jax.Array:
    clipped = clip_logits(LossInputs(logits, labels, axis, where).logits, tau)
    return loss(jnp.moveaxis(clipped, -1, axis), labels, key=key, axis=axis, where=where)


WRAPPERS = (normalize, weighted_sum, logit_clip, binary, chunked)
