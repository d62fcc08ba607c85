"""The CPU's convolution and pooling against XLA's own."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

from jaxnoise.models import _ops, _winograd


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def stock_conv(x, kernel, stride, padding):
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, kernel, (stride,) * 2, [(padding,) * 2] * 2, dimension_numbers=layout
    )


def with_gradients(function, *settings):
    def run(*arrays):
        y, pull_back = jax.vjp(lambda *arrays: function(*arrays, *settings), *arrays)
        return y, *pull_back(y + 1)

    return run


def assert_close(got, wanted):
    for a, b in zip(got, wanted, strict=True):
        assert a.shape == b.shape
        np.testing.assert_allclose(a, b, atol=3e-5 * np.abs(b).max(), rtol=0)


@pytest.mark.parametrize(
    ("shape", "size", "features", "stride", "padding", "winograd"),
    [
        ((6, 28, 27, 3), 3, 4, 1, 1, False),
        ((4, 5, 7, 16), 3, 4, 1, 1, False),
        ((3, 7, 6, 2), 3, 4, 1, 0, False),
        ((3, 9, 8, 2), 3, 4, 2, 1, False),
        ((3, 9, 8, 2), 3, 4, 2, 0, False),
        ((2, 1, 1, 2), 3, 4, 2, 1, False),
        ((3, 5, 4, 2), 1, 4, 1, 0, False),
        ((3, 5, 4, 2), 1, 4, 2, 0, False),
        ((2, 13, 10, 3), 7, 4, 2, 3, False),
        ((2, 4, 4, 64), 3, 48, 1, 1, True),
        ((12, 15, 11, 48), 3, 64, 1, 1, True),
        ((3, 9, 10, 64), 3, 64, 1, 0, True),
    ],
)
def test_conv_and_its_gradients_are_the_stock_ones(
    shape, size, features, stride, padding, winograd
):
    x, kernel = normal(*shape), normal(size, size, shape[-1], features)
    assert _winograd.pays(x, kernel, stride, padding) == winograd

    got = jax.jit(with_gradients(_ops.conv, stride, padding))(x, kernel)

    assert_close(got, jax.jit(with_gradients(stock_conv, stride, padding))(x, kernel))


@pytest.mark.parametrize("shape", [(2, 6, 4, 3), (2, 7, 5, 3)])
@pytest.mark.parametrize(("size", "padding"), [(2, 0), (3, 1)])
def test_pool_and_its_gradient_are_the_stock_ones_at_ties_too(shape, size, padding):
    def stock(x):
        pads = [(0, 0), (padding,) * 2, (padding,) * 2, (0, 0)]
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, size, size, 1), (1, 2, 2, 1), pads)

    x = normal(*shape).round() - 5

    got = jax.jit(with_gradients(_ops.max_pool, size, padding))(x)

    assert_close(got, jax.jit(with_gradients(stock))(x))


def under_vmap(x, kernel):
    y, d_x, d_kernel = jax.jit(jax.vmap(FAST))(
        x.reshape(2, -1, *x.shape[1:]), np.stack([kernel] * 2)
    )
    return y.reshape(x.shape), d_x.reshape(x.shape), d_kernel.sum(0)


def under_pmap(x, kernel):
    results = jax.pmap(FAST, in_axes=(0, None))(x.reshape(2, -1, *x.shape[1:]), kernel)
    y, d_x, d_kernel = map(np.asarray, results)
    return y.reshape(x.shape), d_x.reshape(x.shape), d_kernel.sum(0)


def under_shard_map(x, kernel):
    mesh = Mesh(jax.devices()[:2], ("d",))
    specs = {"in_specs": (P("d"), P()), "out_specs": (P("d"), P("d"), P())}
    return jax.jit(jax.shard_map(FAST, mesh=mesh, **specs))(x, kernel)


def in_a_loop_on_a_mesh_that_does_not_divide_the_batch(x, kernel):
    def loop(x, kernel, steps):
        return lax.fori_loop(0, steps, lambda i, _: FAST(x * i, kernel), (x, x, kernel))

    with jax.set_mesh(Mesh(jax.devices()[:3], ("batch",))):
        return jax.jit(loop)(x, kernel, 2)


FAST = with_gradients(_ops.conv, 1, 1)


@pytest.mark.parametrize("channels", [2, 64], ids=["direct", "winograd"])
@pytest.mark.parametrize(
    "run",
    [under_vmap, under_pmap, under_shard_map, in_a_loop_on_a_mesh_that_does_not_divide_the_batch],
)
def test_conv_is_right_under_transformations(run, channels):
    x, kernel = normal(16, 16, 16, channels), normal(3, 3, channels, channels)
    assert_close(run(x, kernel), jax.jit(with_gradients(stock_conv, 1, 1))(x, kernel))


def test_forward_mode_and_second_derivatives_are_the_stock_ones():
    def derivatives(conv, pool):
        def f(x, kernel):
            return jnp.sin(pool(conv(x, kernel, 1, 1))).sum()

        def run(*arrays):
            slope = jax.jvp(jax.jit(f), arrays, arrays)[1]
            curvature = jax.jvp(jax.grad(f, 1), arrays, arrays)[1]
            penalty = jax.grad(lambda *a: jnp.square(jax.grad(f)(*a)).sum(), 1)(*arrays)
            ensemble = jax.grad(lambda k: jax.vmap(f, (None, 0))(arrays[0], k).sum())
            return slope, curvature, penalty, jax.jacfwd(f, 1)(*arrays), ensemble(arrays[1][None])

        return jax.jit(run)(normal(2, 4, 6, 2), normal(3, 3, 2, 3))

    def stock_pool(x):
        return x.reshape(2, 2, 2, 3, 2, 3).max((2, 4))

    assert_close(derivatives(_ops.conv, _ops.max_pool), derivatives(stock_conv, stock_pool))
