"""RandAugment as the GJS paper runs it: one operation of 16, at magnitude 3 of 30.

The operations are Pillow's. Each belongs to one of four families, and a family is one pass over
the batch with per-example settings, which are the identity for the examples that drew another.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise.data.transforms._lookups import histograms, levels_at, pixels_at

OPERATIONS = (
    *("autocontrast", "equalize", "invert", "posterize", "solarize", "solarize_add"),
    *("color", "contrast", "brightness", "sharpness"),
    *("rotate", "shear_x", "shear_y", "translate_x", "translate_y"),
    "square",
)
DEGREES, SHEAR, SHIFT, FACTOR, SQUARE_SIDE = 3.0, 0.03, 10.0, 0.28, 4
GREY = np.array([125, 123, 114], np.uint8)


def rand_augment(images: jax.Array, key: jax.Array) -> jax.Array:
    operation, sign, top, left = jax.random.uniform(key, (4, len(images)))
    centres = jnp.stack([top * images.shape[1], left * images.shape[2]], -1).astype(int)
    operation = (operation * len(OPERATIONS)).astype(int)
    return operate(images, operation, jnp.where(sign < 0.5, -1.0, 1.0), centres)


def operate(
    images: jax.Array, operation: jax.Array, sign: jax.Array, centres: jax.Array
) -> jax.Array:
    """Apply ``OPERATIONS[operation[i]]`` to the uint8 image ``i``."""
    drew = {name: (operation == i)[:, None, None] for i, name in enumerate(OPERATIONS)}
    # Without barriers XLA fuses a family into the next one's gather, and computes it many times.
    images = jax.lax.optimization_barrier(_map_levels(images, drew))
    images = jax.lax.optimization_barrier(_blend(images, drew))
    images = _warp(images, drew, sign[:, None, None])
    covered = square(images, jnp.maximum(centres - SQUARE_SIDE // 2, 0), SQUARE_SIDE)
    return jnp.where(covered & drew["square"][..., None], GREY[: images.shape[-1]], images)


def square(images: jax.Array, corners: jax.Array, side: int) -> jax.Array:
    """A mask ``[B, H, W, 1]`` of the squares with these top left corners."""
    down = jnp.arange(images.shape[1])[:, None] - corners[:, 0, None, None]
    right = jnp.arange(images.shape[2])[None, :] - corners[:, 1, None, None]
    return ((down >= 0) & (down < side) & (right >= 0) & (right < side))[..., None]


def _map_levels(images: jax.Array, drew: dict[str, jax.Array]) -> jax.Array:
    """The operations that are a table from old level to new, ``[B, channels, 256]``."""
    count, height, width, channels = images.shape
    planes = images.reshape(count, -1, channels).swapaxes(1, 2).astype(int)
    counts = histograms(planes)
    level = jnp.arange(256)
    low = jnp.where(counts > 0, level, 255).min(-1, keepdims=True)
    high = jnp.where(counts > 0, level, 0).max(-1, keepdims=True)
    step = (height * width - levels_at(counts, high)) // 255
    equalized = (step // 2 + counts.cumsum(-1) - counts) // jnp.maximum(step, 1)
    stretched = (level - low) * 255 // jnp.maximum(high - low, 1)
    raised = jnp.minimum(level + 11, 255)
    tables = {
        "autocontrast": jnp.where(high > low, stretched, level),
        "equalize": jnp.where(step > 0, equalized, level),
        "invert": 255 - level,
        "posterize": level & 128,
        "solarize": jnp.where(level >= 25.6, 255 - level, level),
        "solarize_add": jnp.where(raised >= 128, 255 - raised, raised),
    }
    table = level
    for name, levels in tables.items():
        table = jnp.where(drew[name], levels, table)
    table = jax.lax.optimization_barrier(table.clip(0, 255).astype(jnp.uint8))
    return levels_at(table, planes).swapaxes(1, 2).reshape(images.shape)


def _blend(images: jax.Array, drew: dict[str, jax.Array]) -> jax.Array:
    """The operations that move an image towards a dull version of itself."""
    _, height, width, channels = images.shape
    x = images.astype(jnp.float32)
    grey = x
    if channels == 3:
        grey = jnp.floor(0.299 * x[..., :1] + 0.587 * x[..., 1:2] + 0.114 * x[..., 2:] + 0.5)
    padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    around = sum(padded[:, i : i + height, j : j + width] for i in range(3) for j in range(3))
    interior = np.zeros((height, width, 1), bool)
    interior[1:-1, 1:-1] = True
    targets = {
        "color": grey,
        "contrast": jnp.floor(grey.mean((1, 2), keepdims=True) + 0.5),
        "brightness": jnp.zeros(()),
        "sharpness": jnp.where(interior, jnp.floor((around + 4 * x) / 13 + 0.5), x),
    }
    dull = x
    for name, target in targets.items():
        dull = jnp.where(drew[name][..., None], target, dull)
    return (dull + FACTOR * (x - dull)).astype(jnp.uint8)


def _warp(images: jax.Array, drew: dict[str, jax.Array], sign: jax.Array) -> jax.Array:
    """The affine operations. Rotation is about the centre, shear about the top left corner."""
    _, height, width, _ = images.shape
    y, x = jnp.arange(height)[:, None] + 0.5, jnp.arange(width)[None, :] + 0.5
    sin = drew["rotate"] * sign * float(np.sin(np.deg2rad(DEGREES)))
    cos = jnp.where(drew["rotate"], float(np.cos(np.deg2rad(DEGREES))), 1.0)
    down, right = y - height / 2, x - width / 2
    rows = height / 2 + sin * right + cos * down
    columns = width / 2 + cos * right - sin * down
    rows += sign * (drew["shear_y"] * SHEAR * x + drew["translate_y"] * SHIFT)
    columns += sign * (drew["shear_x"] * SHEAR * y + drew["translate_x"] * SHIFT)
    return pixels_at(images, jnp.floor(rows).astype(int), jnp.floor(columns).astype(int))
