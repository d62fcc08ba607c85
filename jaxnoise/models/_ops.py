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
        pads = [(padding, padding)] * 2
        return lax.conv_general_dilated(
            x, kernel.astype(x.dtype), (stride, stride), pads, dimension_numbers=_cpu.LAYOUT
        )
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
    x = x.astype(jnp.float32).reshape(-1, x.shape[-1])
    return jnp.stack([x.mean(0), (x * x).mean(0)])


def scale_and_shift(x: jax.Array, scale: jax.Array, shift: jax.Array) -> jax.Array:
    if on_cpu():
        scale, shift = _cpu.barrier((scale, shift))
    return (x.reshape(-1, x.shape[-1]) * scale + shift).astype(x.dtype).reshape(x.shape)
