"""Reading and counting pixels by index.

A TPU gathers and scatters one element at a time, so there each is a product or a masked sum.
"""

import jax
import jax.numpy as jnp

from jaxnoise import _platform

MOST_PIXELS_TO_WARP_BY_PRODUCTS = 64 * 64  # The work grows with the square of the pixels.


def _on_tpu() -> bool:
    return _platform.current().name == "tpu"


def pixels_at(images: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    """``images[i, rows[i], columns[i]]``, with black outside the image."""
    count, height, width, channels = images.shape
    upright = rows.shape[-1] == columns.shape[-2] == 1
    if _on_tpu() and (upright or height * width <= MOST_PIXELS_TO_WARP_BY_PRODUCTS):
        down, across = jax.nn.one_hot(rows, height), jax.nn.one_hot(columns, width)
        lines = jnp.einsum("byxh,bhwc->byxwc", down, images, precision="highest")
        picked = jnp.einsum("byxw,byxwc->byxc", across, lines, precision="highest")
        return picked.astype(images.dtype)
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    places = jnp.where(inside, rows * width + columns, 0).reshape(count, -1, 1)
    picked = jnp.take_along_axis(images.reshape(count, -1, channels), places, 1, mode="clip")
    return jnp.where(inside[..., None], picked.reshape(images.shape), 0)


def levels_at(tables: jax.Array, levels: jax.Array) -> jax.Array:
    """Entries of ``[..., 256]`` tables, at ``[..., pixels]`` levels."""
    if _on_tpu():
        named = levels[..., None] == jnp.arange(256)
        return jnp.where(named, tables[..., None, :], 0).max(-1)
    return jnp.take_along_axis(tables, levels, -1, mode="clip")


def histograms(planes: jax.Array) -> jax.Array:
    """How often each level occurs: ``[B, channels, pixels]`` to ``[B, channels, 256]``."""
    if _on_tpu():
        return (planes[..., None] == jnp.arange(256)).sum(-2)
    return jax.vmap(jax.vmap(lambda plane: jnp.zeros(256, int).at[plane].add(1)))(planes)
