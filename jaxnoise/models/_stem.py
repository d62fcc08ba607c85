"""A first layer's 3x3 convolution, batch statistics and 2x2 pooling as small matrix products.

With few input channels the time goes into passes over the full-size output. One product gives
the four outputs that each 4x4 patch pools, and their statistics follow from the patches' own.
"""

import functools
import itertools

import jax
import jax.numpy as jnp

from jaxnoise.models._cpu import barrier

MOST_CHANNELS = 3
CORNERS = list(itertools.product(range(2), repeat=2))


def pays(x: jax.Array) -> bool:
    _, height, width, channels = x.shape
    return channels <= MOST_CHANNELS and height % 2 == width % 2 == 0


def conv_pool(x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The pooled convolution with padding 1, and the moments from before pooling."""
    count, height, width, _ = x.shape
    padded = jnp.pad(x.astype(jnp.float32), ((0, 0), (1, 1), (1, 1), (0, 0)))
    padded, taps = barrier(padded), itertools.product(range(4), repeat=2)
    patches = jnp.stack([padded[:, i : i + height : 2, j : j + width : 2] for i, j in taps], 3)
    patches = barrier(patches.reshape(count * height * width // 4, -1))
    placed = [jnp.pad(kernel, ((i, 1 - i), (j, 1 - j), (0, 0), (0, 0))) for i, j in CORNERS]
    weights = barrier(jnp.stack(placed).reshape(len(CORNERS), patches.shape[1], -1))

    gram = patches.T @ patches / len(patches)
    moments = jnp.stack([patches.mean(0) @ weights, (gram @ weights * weights).sum(1)]).mean(1)
    pooled = _largest([patches @ corner for corner in weights])
    return pooled.reshape(count, height // 2, width // 2, -1).astype(x.dtype), moments


@jax.custom_vjp
def _largest(corners: list[jax.Array]) -> jax.Array:
    """The first of equal values gets the gradient, as in the stock pool."""
    return barrier(functools.reduce(jnp.maximum, barrier(corners)))


def _largest_forward(corners: list[jax.Array]) -> tuple[jax.Array, jax.Array]:
    corners = barrier(corners)
    top = _largest(corners)
    winner = jnp.zeros_like(top)
    for i, corner in reversed(list(enumerate(corners))):
        winner = jnp.where(corner == top, i, winner)
    return top, barrier(winner)


def _largest_backward(winner: jax.Array, g: jax.Array) -> tuple[list[jax.Array]]:
    g = barrier(g)
    return ([barrier(jnp.where(winner == i, g, 0)) for i in range(len(CORNERS))],)


_largest.defvjp(_largest_forward, _largest_backward)
