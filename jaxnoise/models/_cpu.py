"""Convolution and pooling with gradients that XLA:CPU runs fast, inside loops too.

Its own kernel gradient reaches a fifth of the machine's rate, and far less in a loop body. Here
every gradient is a forward convolution or a matrix product.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
from jax import lax

from jaxnoise.models import _winograd
from jaxnoise.models._chunks import over_chunks
from jaxnoise.models._linear import linear

barrier = lax.optimization_barrier  # Stops XLA from fusing its way back to the slow form.
LAYOUT = ("NHWC", "HWIO", "NHWC")
CHUNK_PIXELS = 1024


@functools.partial(jax.jit, static_argnums=(2, 3))
def conv(x: jax.Array, kernel: jax.Array, stride: int, padding: int) -> jax.Array:
    # Under shard_map a custom gradient must vary over the same axes as its argument.
    return _conv(x, kernel + jnp.zeros_like(x, shape=()), stride, padding)


@functools.partial(jax.custom_jvp, nondiff_argnums=(2, 3))
def _conv(x: jax.Array, kernel: jax.Array, stride: int, padding: int) -> jax.Array:
    if _winograd.pays(x, kernel, stride, padding):
        return _winograd.conv(x, kernel, padding)
    if len(kernel) == 1:
        x = _windows(x, 1, stride, padding)[0]
        return (_rows(x) @ kernel[0, 0]).reshape(*x.shape[:3], -1)
    return stock_conv(x, kernel, stride, padding)


def stock_conv(x: jax.Array, kernel: jax.Array, stride: int, padding: int) -> jax.Array:
    pads = [(padding, padding)] * 2
    return lax.conv_general_dilated(x, kernel, (stride, stride), pads, dimension_numbers=LAYOUT)


@_conv.defjvp
def _conv_jvp(stride: int, padding: int, primals: tuple, tangents: tuple) -> tuple:
    def forward(saved: tuple, d_x: jax.Array, d_kernel: jax.Array) -> jax.Array:
        convolve = functools.partial(stock_conv, stride=stride, padding=padding)
        return convolve(d_x, saved[1]) + convolve(saved[0], d_kernel)

    y = _conv(*primals, stride, padding)
    backward = functools.partial(_conv_backward, stride, padding)
    return y, linear(forward, backward, y, primals, tangents)


def _conv_backward(
    stride: int, padding: int, saved: tuple[jax.Array, jax.Array], g: jax.Array
) -> tuple[jax.Array, jax.Array]:
    x, kernel = saved
    g = barrier(g)
    if _winograd.pays(x, kernel, stride, padding):
        return _winograd.gradients(x, kernel, g, padding)

    def step(x: jax.Array, g: jax.Array) -> tuple[jax.Array, None]:
        return _kernel_gradient(x, g, len(kernel), stride, padding), None

    d_kernel, _ = over_chunks(step, CHUNK_PIXELS // (g.shape[1] * g.shape[2]), x, g)
    return _input_gradient(x, kernel, g, stride, padding), d_kernel


def _input_gradient(
    x: jax.Array, kernel: jax.Array, g: jax.Array, stride: int, padding: int
) -> jax.Array:
    """A convolution of ``g`` for each phase of the stride, so that no zeros are multiplied."""
    count, height, width, channels = x.shape
    lengths = [-(-side // stride) for side in (height, width)]
    phases = []
    for phase in itertools.product(range(stride), repeat=2):
        ahead, first = zip(*(divmod(i + padding, stride) for i in phase), strict=True)
        taps = kernel[first[0] :: stride, first[1] :: stride]
        if taps.size == 0:
            phases.append(jnp.zeros_like(x, shape=(count, *lengths, channels)))
            continue
        pads = [
            (taps.shape[i] - 1 - ahead[i], lengths[i] + ahead[i] - g.shape[i + 1]) for i in (0, 1)
        ]
        flipped = barrier(taps[::-1, ::-1].swapaxes(2, 3))
        phases.append(lax.conv_general_dilated(g, flipped, (1, 1), pads, dimension_numbers=LAYOUT))
    return _interleave(phases, stride)[:, :height, :width]


def _kernel_gradient(x: jax.Array, g: jax.Array, size: int, stride: int, padding: int) -> jax.Array:
    _, height, width, channels = x.shape
    if (size, stride, padding) != (3, 1, 1) or channels < 16:
        patches = barrier(jnp.stack([_rows(w) for w in _windows(x, size, stride, padding)]))
        return jnp.einsum("kpi,po->kio", patches, _rows(g)).reshape(size, size, channels, -1)
    # Three row shifts of x times three column shifts of g give all nine taps in one product.
    x = jnp.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0)))
    g = jnp.pad(g, ((0, 0), (0, 0), (1, 1), (0, 0)))
    x = barrier(jnp.concatenate([x[:, i : i + height] for i in range(3)], -1))
    g = barrier(jnp.concatenate([g[:, :, 2 - j : 2 - j + width] for j in range(3)], -1))
    taps = barrier(jnp.einsum("pi,po->io", _rows(x), _rows(g)))
    return taps.reshape(3, channels, 3, -1).swapaxes(1, 2)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def max_pool(x: jax.Array, size: int, padding: int) -> jax.Array:
    """With stride 2. The first of equal values gets the gradient, as in the stock pool."""
    return functools.reduce(jnp.maximum, _windows(x, size, 2, padding, -jnp.inf))


@max_pool.defjvp
def _max_pool_jvp(size: int, padding: int, primals: tuple, tangents: tuple) -> tuple:
    def forward(saved: tuple, d_x: jax.Array) -> jax.Array:
        return lax.select_n(saved[0].astype(jnp.int32), *_windows(d_x, size, 2, padding))

    x = barrier(primals[0])
    y = barrier(max_pool(x, size, padding))
    winner = jnp.zeros_like(y)
    for i, window in reversed(list(enumerate(_windows(x, size, 2, padding, -jnp.inf)))):
        winner = jnp.where(window == y, i, winner)
    backward = functools.partial(_max_pool_backward, size, padding)
    return y, linear(forward, backward, y, (barrier(winner), x[:0]), tangents)


def _max_pool_backward(size: int, padding: int, saved: tuple, g: jax.Array) -> tuple[jax.Array]:
    winner, (_, height, width, channels) = saved[0], saved[1].shape
    count, rows, columns, _ = g.shape
    g = barrier(g)

    def pad_to_input(part: jax.Array, top: int, left: int, gap: int) -> jax.Array:
        bottom = height - top - (part.shape[1] - 1) * (gap + 1) - 1
        right = width - left - (part.shape[2] - 1) * (gap + 1) - 1
        edges = [(0, 0, 0), (top, bottom, gap), (left, right, gap), (0, 0, 0)]
        return lax.pad(part, jnp.zeros((), part.dtype), edges)

    if size == 2:
        won = winner[:, :, None, :, None] == jnp.arange(4, dtype=g.dtype).reshape(2, 1, 2, 1)
        spread = barrier(jnp.where(won, g[:, :, None, :, None], 0))
        spread = spread.reshape(count, 2 * rows, 2 * columns, channels)
        return (pad_to_input(spread, -padding, -padding, 0),)
    parts = [
        pad_to_input(jnp.where(winner == i, g, 0), i // size - padding, i % size - padding, 1)
        for i in range(size**2)
    ]
    return (barrier(functools.reduce(jnp.add, parts)),)


def _windows(
    x: jax.Array, size: int, stride: int, padding: int, fill: float = 0.0
) -> list[jax.Array]:
    """For each tap of a window, the values that it meets: ``[N, rows, columns, C]``."""
    x = jnp.pad(x, ((0, 0), (padding,) * 2, (padding,) * 2, (0, 0)), constant_values=fill)
    count, height, width, channels = x.shape
    return [
        lax.slice(
            x,
            (0, i, j, 0),
            (count, height - size + i + 1, width - size + j + 1, channels),
            (1, stride, stride, 1),
        )
        for i, j in itertools.product(range(size), repeat=2)
    ]


def _interleave(phases: list[jax.Array], stride: int) -> jax.Array:
    count, rows, columns, channels = phases[0].shape
    x = barrier(jnp.stack(phases)).reshape(stride, stride, count, rows, columns, channels)
    return barrier(x.transpose(2, 3, 0, 4, 1, 5)).reshape(count, stride * rows, -1, channels)


def _rows(x: jax.Array) -> jax.Array:
    return x.reshape(-1, x.shape[-1])
