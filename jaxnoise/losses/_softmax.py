"""Figures of a softmax that need no second array as large as the logits."""

import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name

PER_ROW = "jaxnoise: one number a row"  # Cheap to keep for the gradient, and dear to make again.


def top_and_log_sum(logits: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The greatest logit, and minus the log of its probability. Their sum is the log-sum-exp."""
    top = checkpoint_name(jax.lax.stop_gradient(logits.max(-1, keepdims=True)), PER_ROW)
    return top, checkpoint_name(jnp.log(jnp.exp(logits - top).sum(-1, keepdims=True)), PER_ROW)


def pick(per_class: jax.Array, labels: jax.Array) -> jax.Array:
    """``[..., K]`` to ``[..., 1]``, by a select: every mesh takes it, and its gradient is dense."""
    named = jnp.arange(per_class.shape[-1]) == labels
    return jnp.where(named, per_class, 0).sum(-1, keepdims=True)


@jax.custom_jvp
def log_softmax_at(logits: jax.Array, labels: jax.Array) -> jax.Array:
    """``log p_y``, ``[..., 1]``, for labels of that shape."""
    top, log_sum = top_and_log_sum(logits)
    if any(jax.typeof(array).sharding.mesh.explicit_axes for array in (logits, labels)):
        return pick(logits, labels) - top - log_sum  # Such a mesh refuses a gather.
    return jnp.take_along_axis(logits, labels, -1) - top - log_sum


@log_softmax_at.defjvp
def _slope(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    """One pass over the logits, where JAX's own rule would keep the exponentials until then."""
    logits, labels = primals
    top, log_sum = top_and_log_sum(logits)
    named = jnp.arange(logits.shape[-1]) == labels
    slope = named - jnp.exp(logits - top - log_sum)
    value = checkpoint_name(log_softmax_at(logits, labels), PER_ROW)
    return value, (slope * tangents[0]).sum(-1, keepdims=True)


def sole_likeliest(logits: jax.Array) -> jax.Array:
    """The class with the greatest logit, ``[..., 1]``, or -1 if several have it."""

    def better(a: tuple[jax.Array, ...], b: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        return jnp.maximum(a[0], b[0]), jnp.where(
            a[0] > b[0], a[1], jnp.where(a[0] < b[0], b[1], -1)
        )

    classes = jnp.zeros_like(logits, jnp.int32) + jnp.arange(logits.shape[-1], dtype=jnp.int32)
    nothing = jnp.array(-jnp.inf, logits.dtype), jnp.int32(-1)
    return jax.lax.reduce((logits, classes), nothing, better, [logits.ndim - 1])[1][..., None]
