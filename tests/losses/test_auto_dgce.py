"""``auto_dgce``, driven by made-up networks whose fit and noise are known."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec
from scipy.special import softmax

from jaxnoise import InputError, losses

K, B, STEPS = 4, 64, 200
RNG = np.random.default_rng(0)
LOGITS = RNG.normal(size=(B, K)).astype(np.float32)
LABELS = np.arange(B) % K
update = jax.jit(losses.auto_dgce_update)


@jax.jit
def follow(logits, labels):
    """The last state, and q after each step."""

    def step(state, batch):
        state = losses.auto_dgce_update(state, *batch)[1]
        return state, state.q

    return jax.lax.scan(step, losses.auto_dgce_init(K, STEPS), (logits, labels))


def run_of(noise, knows=1.0):
    """A network that is sure of a share of the true classes, and guesses the rest."""
    rng = np.random.default_rng(1)
    truth = rng.integers(K, size=(STEPS, B))
    labels = np.where(rng.random(truth.shape) < noise, rng.integers(K, size=truth.shape), truth)
    known = rng.random(truth.shape) < np.reshape(knows, (-1, 1))
    return 9 * np.eye(K)[truth] * known[..., None] + rng.normal(size=(STEPS, B, K)) / 9, labels


@pytest.fixture(scope="module")
def trained():
    return follow(*run_of(0.4))[0]


@jax.jit
def gradient(state, logits, labels, where=None):
    def total(logits):
        return losses.auto_dgce_update(state, logits, labels, where=where)[0].sum()

    return jax.grad(total)(logits)


def assert_same(left, right):
    jax.tree.map(functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-6), left, right)


def test_it_starts_as_cross_entropy():
    values, _ = update(losses.auto_dgce_init(K, STEPS), LOGITS, LABELS)
    assert_same(values, -np.log(softmax(LOGITS, -1)[np.arange(B), LABELS]))


def test_the_gradient_is_equation_9_with_the_same_total_weight_for_each_class():
    labels = np.repeat(np.arange(K), [4000, 2000, 1000, 500])
    logits = RNG.normal(size=(len(labels), K)) - np.arange(K)
    state = losses.auto_dgce_init(K, STEPS)._replace(q=jnp.float32(1.5))
    p, hot = softmax(logits, -1), np.eye(K)[labels]
    weight = (p * hot).sum(-1) ** 1.5
    weight *= len(labels) / K / np.bincount(labels, weight)[labels]
    expected = weight[:, None] * (p - hot)
    np.testing.assert_allclose(gradient(state, logits, labels), expected, rtol=3e-3, atol=1e-6)


@pytest.mark.parametrize(("noise", "q"), [(0.0, 0.7), (0.2, 1.3), (0.6, 2.5), (0.9, 3.0)])
def test_q_ends_at_the_documented_function_of_the_noise(noise, q):
    np.testing.assert_allclose(follow(*run_of(noise))[1][-1], q, atol=0.1)


def test_examples_that_the_network_is_unsure_of_do_not_count_as_noise():
    np.testing.assert_allclose(follow(*run_of(0.0, knows=0.5))[1][-1], 0.7, atol=0.05)


def test_q_waits_for_a_network_that_is_still_learning():
    quick, slow = (follow(*run_of(0.4, knows))[1] for knows in (1.0, np.linspace(0, 1, STEPS) ** 2))
    assert quick[STEPS // 10] > 0.9 * quick[-1]
    assert slow[STEPS // 10] < 0.3 * slow[-1]
    np.testing.assert_allclose(slow[-1], quick[-1], atol=0.1)


def test_logits_that_all_tie_do_not_count_as_a_fit():
    _, q = follow(np.zeros((STEPS, B, K)), np.tile(LABELS, (STEPS, 1)))
    np.testing.assert_allclose(q, 3 * np.arange(1, STEPS + 1) / STEPS, rtol=1e-5)


def test_masked_examples_change_nothing(trained):
    kept = np.arange(B) < 40
    logits, labels = np.where(kept[:, None], LOGITS, np.nan), np.where(kept, LABELS, -1)
    values, state = update(trained, logits, labels, where=kept)
    assert_same((values[:40], state), update(trained, LOGITS[:40], LABELS[:40]))
    assert not values[40:].any()
    assert not gradient(trained, logits, labels, kept)[40:].any()


def test_a_step_that_overflows_or_is_empty_does_not_spoil_the_state(trained):
    fresh = losses.auto_dgce_init(K, STEPS)
    _, overflowed = update(trained, LOGITS * np.inf, LABELS)
    _, empty = update(fresh, LOGITS, LABELS, where=np.zeros(B, bool))
    for state in (overflowed, empty):
        assert np.isfinite(update(state, LOGITS, LABELS)[0]).all()


def test_a_class_that_is_ruled_out_leaves_the_gradient_finite(trained):
    logits = np.where(np.arange(K) == 0, -np.inf, LOGITS)
    for labels in (LABELS.clip(1), np.eye(K)[LABELS.clip(1)]):
        for state in (losses.auto_dgce_init(K, STEPS), trained):
            assert np.isfinite(gradient(state, logits, labels)).all()


def test_one_hot_labels_and_further_batch_axes_give_the_same(trained):
    values, state = update(trained, LOGITS, LABELS)
    assert_same(update(trained, LOGITS, np.eye(K)[LABELS]), (values, state))
    folded = update(trained, LOGITS.reshape(2, -1, K), LABELS.reshape(2, -1))
    assert_same(folded, (values.reshape(2, -1), state))


def test_a_very_rare_class_has_a_bounded_weight():
    state = losses.auto_dgce_init(K, STEPS)._replace(labels_seen=jnp.array([1e6, 1e6, 1e6, 1.0]))
    assert_same(update(state, np.zeros((1, K)), np.array([3]))[0], 50 * np.log(K))


def test_the_state_keeps_its_types_with_half_precision_logits():
    state = losses.auto_dgce_init(K, STEPS)
    values, after = update(state, LOGITS.astype(jnp.bfloat16), LABELS)
    assert values.dtype == jnp.float32
    assert jax.tree.map(jax.typeof, after) == jax.tree.map(jax.typeof, state)


def test_pmap_and_shard_map_give_what_one_device_gives(trained):
    def step(state, logits, labels):
        return losses.auto_dgce_update(state, logits, labels, axis_name="batch")

    values, state = update(trained, LOGITS, LABELS)
    parts, copies = jax.pmap(step, "batch", in_axes=(None, 0, 0))(
        trained, LOGITS.reshape(4, -1, K), LABELS.reshape(4, -1)
    )
    assert_same(parts.ravel(), values)
    assert_same(copies, jax.tree.map(lambda leaf: np.stack([leaf] * 4), state))

    rows, whole = PartitionSpec("batch"), PartitionSpec()
    mesh = Mesh(jax.devices()[:4], ("batch",))
    sharded = jax.shard_map(step, mesh=mesh, in_specs=(whole, rows, rows), out_specs=(rows, whole))
    assert_same(jax.jit(sharded)(trained, LOGITS, LABELS), (values, state))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: losses.auto_dgce_init(1, 10), "num_classes"),
        (lambda: losses.auto_dgce_init(10, 0), "total_steps"),
        (lambda: losses.auto_dgce_init(10, 2.5), "whole number"),
        (lambda: update(losses.auto_dgce_init(3, 10), LOGITS, LABELS), "state is for 3"),
        (lambda: losses.bind("auto_dgce"), "--method auto_dgce"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
