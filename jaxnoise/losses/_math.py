"""Powers and norms that stay finite, in value and gradient, at any logits."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

# Below this an exponent counts as 0, where a series replaces the division by it.
TINY = 1e-12


def complement(log_p: jax.Array) -> jax.Array:
    """``1 - p``, accurate near both ends."""
    # expm1 is differentiated as expm1 + 1, which rounds a small p's gradient to 0.
    return jnp.where(log_p > -1, -jnp.expm1(log_p), 1 - jnp.exp(log_p))


def box_cox(log_p: jax.Array, q: ArrayLike) -> jax.Array:
    """``(p**q - 1) / q``, which is ``log p`` at ``q = 0``."""
    zero = jnp.abs(q) < TINY
    safe_q, safe_log_p = jnp.where(zero, 1, q), jnp.where(zero, log_p, 0)
    series = safe_log_p * (1 + safe_log_p * q / 2)
    return jnp.where(zero, series, -complement(safe_q * log_p) / safe_q)


def focal(log_p: jax.Array, gamma: ArrayLike) -> jax.Array:
    """``-(1 - p)**gamma * log p``. The weight is held constant, as in all published code."""
    return -jnp.power(jax.lax.stop_gradient(complement(log_p)), gamma) * log_p


def rescaled(logits: jax.Array, divisor: Callable[[jax.Array], jax.Array]) -> jax.Array:
    """Each row over ``divisor(its length)``. A class at -inf adds no length, and stays there."""
    ruled_out = logits == -jnp.inf
    finite = jnp.where(ruled_out, 0, logits)
    squared = jnp.square(finite).sum(-1, keepdims=True)
    zero = squared < TINY**2  # The root has no gradient there.
    length = jnp.where(zero, 0, jnp.sqrt(jnp.where(zero, 1, squared)))
    return jnp.where(ruled_out, -jnp.inf, finite / divisor(length))
