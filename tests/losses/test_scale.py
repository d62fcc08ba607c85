"""A large vocabulary: the memory of the compiled program, and every way to shard it."""

import contextlib
import functools

import jax
import numpy as np
import optax
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

from experiments.benchmarks import vocabulary
from jaxnoise import losses

rng = np.random.default_rng(0)
HIDDEN = rng.normal(size=(4, 6, 8)).astype(np.float32)
KERNEL = rng.normal(size=(8, 12)).astype(np.float32)
LABELS = rng.integers(12, size=(4, 6))
STATE = losses.auto_dgce_init(12, 100)._replace(q=np.float32(1), recent=np.ones((2, 12), "f"))
assert_close = functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "size", [vocabulary.TIMED, pytest.param(vocabulary.LARGE, marks=pytest.mark.slow)]
)
def test_temporary_memory_beside_optax(size):
    share = {"ce": 1, "gce": 1, "auto_dgce": 1.01, "chunked(gce)": 1 / 8}
    theirs = vocabulary.temporary_mib("optax", size)
    for name, most in share.items():
        assert vocabulary.temporary_mib(name, size) <= most * theirs, name


@jax.jit
def every_form(hidden, kernel, logits, labels, state):
    def chunked(hidden, kernel):
        return losses.chunked("gce", rows=10)(hidden, kernel, labels, labels > 0).sum()

    def auto(logits):
        values, after = losses.auto_dgce_update(state, logits, labels, where=labels > 0)
        return values.sum(), after

    return (
        jax.value_and_grad(chunked, (0, 1))(hidden, kernel),
        jax.value_and_grad(auto, has_aux=True)(logits),
        jax.value_and_grad(lambda z: losses.gce_from_ce(losses.ce(z, labels)).sum())(logits),
        losses.binary("gce")(logits, 1),
    )


def mesh_of(kind):
    return jax.make_mesh((2, 2), ("a", "b"), (AxisType[kind],) * 2, devices=jax.devices()[:4])


@pytest.mark.parametrize(
    ("kind", "rows", "classes", "is_set"),
    [
        ("Explicit", ("a", None), "b", True),
        ("Auto", ("a", None), "b", True),
        pytest.param("Explicit", ("a", "b"), None, False, marks=pytest.mark.slow),
    ],
)
def test_a_sharded_batch_or_vocabulary_gives_what_one_device_gives(kind, rows, classes, is_set):
    mesh, arrays = mesh_of(kind), (HIDDEN, KERNEL, HIDDEN @ KERNEL, LABELS)
    specs = P(*rows), P(None, classes), P(*rows, classes), P(*rows)
    placed = jax.device_put(arrays, tuple(NamedSharding(mesh, spec) for spec in specs))
    with jax.set_mesh(mesh) if is_set else contextlib.nullcontext():
        found = every_form(*placed, STATE)
    jax.tree.map(assert_close, found, every_form(*arrays, STATE))
    assert all(leaf.is_fully_replicated for leaf in found[1][0][1]) or kind == "Auto"


@pytest.mark.parametrize("kind", ["Explicit", "Auto"])
def test_each_device_does_its_share_of_a_chunk(kind):
    mesh, shapes = mesh_of(kind), [((4, 250, 8), "f"), ((8, 4096), "f"), ((4, 250), "i")]
    specs = P("a"), P(None, "b"), P("a")
    step = jax.jit(jax.grad(lambda *arrays: losses.chunked("gce")(*arrays).mean(), (0, 1)))

    def temporary_bytes(shardings):
        arrays = (
            jax.ShapeDtypeStruct(*s, sharding=o) for s, o in zip(shapes, shardings, strict=True)
        )
        return step.lower(*arrays).compile().memory_analysis().temp_size_in_bytes

    shared = temporary_bytes([NamedSharding(mesh, spec) for spec in specs])
    assert shared < 0.3 * temporary_bytes([None] * 3)


@pytest.mark.slow
def test_auto_dgce_takes_sharded_arrays_outside_jit_with_no_mesh_set():
    logits = jax.device_put(HIDDEN @ KERNEL, NamedSharding(mesh_of("Explicit"), P("a")))
    wanted = jax.jit(losses.auto_dgce_update)(STATE, HIDDEN @ KERNEL, LABELS)
    jax.tree.map(assert_close, losses.auto_dgce_update(STATE, logits, LABELS), wanted)


def test_chunked_inside_shard_map():
    def mean(hidden, kernel, labels):
        return jax.lax.pmean(losses.chunked("ce", rows=5)(hidden, kernel, labels).mean(), "a")

    def whole(kernel):
        return optax.softmax_cross_entropy_with_integer_labels(HIDDEN @ kernel, LABELS).mean()

    split = jax.shard_map(mean, mesh=mesh_of("Auto"), in_specs=(P("a"), P(), P("a")), out_specs=P())
    found = jax.jit(jax.grad(split, 1))(HIDDEN, KERNEL, LABELS)
    assert_close(found, jax.jit(jax.grad(whole))(KERNEL))
