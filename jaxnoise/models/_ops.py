"""Convolution, pooling and batch statistics. Each has a form for the CPU and a stock form."""

import functools

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import AxisType, PartitionSpec

from jaxnoise import _platform
from jaxnoise.models import _cpu


def on_cpu() -> bool:
    return _platform.current().on_cpu


def conv(x: jax.Array, kernel: jax.Array, stride: int, padding: int) -> jax.Array:
    """``x`` is NHWC, ``kernel`` is HWIO, and ``padding`` is added on every side."""
    if not on_cpu():
        return _cpu.stock_conv(x, kernel.astype(x.dtype), stride, padding)
    # Winograd's transforms need float32's precision.
    dtype, x = x.dtype, x.astype(jnp.float32)
    convolve = functools.partial(_cpu.conv, stride=stride, padding=padding)
    mesh = jax.sharding.get_abstract_mesh()
    if mesh.axis_types != (AxisType.Auto,) or mesh.size == 1:
        return convolve(x, kernel).astype(dtype)
    # XLA cannot divide a loop over chunks among devices, so each is given its share by hand.
    rows = PartitionSpec(*mesh.axis_names)
    convolve = jax.shard_map(convolve, in_specs=(rows, PartitionSpec()), out_specs=rows)
    filled = jnp.pad(x, ((0, -len(x) % mesh.size), (0, 0), (0, 0), (0, 0)))
    return convolve(filled, kernel)[: len(x)].astype(dtype)


def max_pool(x: jax.Array, size: int = 2, padding: int = 0) -> jax.Array:
    """With stride 2."""
    if on_cpu():
        return _cpu.max_pool(x, size, padding)
    pads = ((0, 0), (padding, padding), (padding, padding), (0, 0))
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, size, size, 1), (1, 2, 2, 1), pads)


def moments(x: jax.Array) -> jax.Array:
    """Each channel's mean and mean square in float32, ``[2, C]``, from one pass over ``x``."""
    x = _as_rows(x.astype(jnp.float32))
    rest = tuple(range(x.ndim - 1))
    return jnp.stack([x.mean(rest), (x * x).mean(rest)])


def scale_and_shift(x: jax.Array, scale: jax.Array, shift: jax.Array) -> jax.Array:
    if on_cpu():
        scale, shift = _cpu.barrier((scale, shift))
    return (_as_rows(x) * scale + shift).astype(x.dtype).reshape(x.shape)


def _as_rows(x: jax.Array) -> jax.Array:
    """A CPU is faster on ``[pixels, C]``. Elsewhere that would gather an unevenly split batch."""
    return x.reshape(-1, x.shape[-1]) if on_cpu() else x
