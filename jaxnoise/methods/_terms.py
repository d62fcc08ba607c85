"""Pieces of objectives that several methods share."""

from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp

from jaxnoise._errors import InputError
from jaxnoise.methods._settings import Setting

# What ``objective`` returns: the value, the new state and the metrics.
Step: TypeAlias = tuple[jax.Array, Any, dict[str, jax.Array]]


class Mix(NamedTuple):
    """One draw of mixup, to apply to inputs and targets alike."""

    weight: jax.Array
    partner: jax.Array

    def __call__(self, rows: jax.Array) -> jax.Array:
        if not jnp.issubdtype(rows.dtype, jnp.floating):
            raise InputError(
                f"this method blends examples, which means nothing for {rows.dtype} inputs; "
                "convert them to floats, or choose a method without mixup, such as elr"
            )
        return self.weight * rows + (1 - self.weight) * rows[self.partner]


def draw_mix(key: jax.Array, rows: int, alpha: Setting, beta: Setting) -> Mix:
    weight_key, partner_key = jax.random.split(key)
    return Mix(jax.random.beta(weight_key, alpha, beta), jax.random.permutation(partner_key, rows))


def draw_folded_mix(key: jax.Array, rows: int, alpha: Setting) -> Mix:
    """A mix in which each row keeps the larger share of itself."""
    weight, partner = draw_mix(key, rows, alpha, alpha)
    return Mix(jnp.maximum(weight, 1 - weight), partner)


def jittered(inputs: jax.Array, size: Setting, key: jax.Array) -> jax.Array:
    """Real inputs with Gaussian noise, whose ``size`` is in units of their standard deviation."""
    if not jnp.issubdtype(inputs.dtype, jnp.floating):
        return inputs
    spread = size * jnp.sqrt(inputs.var(0).mean())
    return inputs + spread * jax.random.normal(key, inputs.shape, inputs.dtype)


def smallest(scores: jax.Array, count: jax.Array) -> jax.Array:
    """A mask of the ``count`` least scores. The count is traced, so it may change freely."""
    return jnp.argsort(jnp.argsort(jax.lax.stop_gradient(scores))) < count


def weighted_mean(values: jax.Array, weights: jax.Array) -> jax.Array:
    """The mean under weights or a mask; 0 if nothing is selected."""
    total = weights.sum()
    return (weights * values).sum() / jnp.where(total > 0, total, 1)


def prior_penalty(logits: jax.Array) -> jax.Array:
    """KL(uniform, the batch's mean prediction): it keeps every class in use."""
    rows, classes = logits.shape
    log_mean = jax.nn.logsumexp(jax.nn.log_softmax(logits), axis=0) - jnp.log(rows)
    return -jnp.log(classes) - log_mean.mean()


def negative_entropy(logits: jax.Array) -> jax.Array:
    """The confidence penalty, averaged over the batch."""
    log_p = jax.nn.log_softmax(logits)
    return (jnp.exp(log_p) * log_p).sum(-1).mean()


def at_labels(table: jax.Array, labels: jax.Array) -> jax.Array:
    return jnp.take_along_axis(table, labels[:, None], axis=-1)[:, 0]
