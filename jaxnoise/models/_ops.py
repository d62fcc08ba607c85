"""Convolution, pooling and batch statistics. The only place that asks which platform it is."""

import jax
import jax.numpy as jnp
from jax import lax


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def compute_dtype(name: str | None) -> jnp.dtype:
    return jnp.dtype(name or ("float32" if on_cpu() else "bfloat16"))


def conv(x: jax.Array, kernel: jax.Array, stride: int, padding: int) -> jax.Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, kernel.astype(x.dtype), (stride,) * 2, [(padding,) * 2] * 2, dimension_numbers=layout
    )


def max_pool(x: jax.Array, size: int = 2, padding: int = 0) -> jax.Array:
    pads = ((0, 0), (padding,) * 2, (padding,) * 2, (0, 0))
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, size, size, 1), (1, 2, 2, 1), pads)


def moments(x: jax.Array) -> jax.Array:
    axes = tuple(range(x.ndim - 1))
    x = x.astype(jnp.float32)
    return jnp.stack([x.mean(axes), (x * x).mean(axes)])


def scale_and_shift(x: jax.Array, scale: jax.Array, shift: jax.Array) -> jax.Array:
    return (x * scale + shift).astype(x.dtype)
