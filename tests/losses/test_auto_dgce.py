"""``auto_dgce``, driven by made-up networks whose fit and noise are known."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec
from scipy.special import softmax

from jaxnoise import InputError, data, fit, losses

K, B, STEPS = 4, 64, 200
RNG = np.random.default_rng(0)
LOGITS = RNG.normal(size=(B, K)).astype(np.float32)
LABELS = np.arange(B) % K
update = jax.jit(losses.auto_dgce_update)


@functools.partial(jax.jit, static_argnames="total_steps")
def follow(logits, labels, total_steps=STEPS):
    """The last state, and q after each step."""

    def step(state, batch):
        state = losses.auto_dgce_update(state, *batch)[1]
        return state, state.q

    return jax.lax.scan(step, losses.auto_dgce_init(K, total_steps), (logits, labels))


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


def weighted_gradient(logits, labels, q, prior=1 / K):
    p, hot = softmax(logits + np.log(prior), -1), np.eye(K)[labels]
    weight = ((p * hot).sum(-1) / p.max(-1)) ** q
    return (weight / weight.mean())[:, None] * (p - hot)


def test_the_gradient_is_cross_entropys_under_the_prior_with_weights_that_average_one():
    prior = np.array([0.5, 0.3, 0.15, 0.05])
    state = losses.auto_dgce_init(K, STEPS)
    state = state._replace(q=jnp.float32(1.5), labels_seen=1000 * prior, recent=jnp.ones((2, K)))
    assert_same(gradient(state, LOGITS, LABELS), weighted_gradient(LOGITS, LABELS, 1.5, prior))


def test_a_class_that_is_hardly_predicted_gets_a_lower_q():
    recent = jnp.array([[30.0, 30, 30, 30], [60, 10, 5, 0]])
    state = losses.auto_dgce_init(K, STEPS)._replace(q=jnp.float32(2), recent=recent)
    q = np.array([2, 2, 1, 0])[LABELS]
    assert_same(gradient(state, LOGITS, LABELS), weighted_gradient(LOGITS, LABELS, q))


def test_the_state_forgets_that_a_class_used_to_be_predicted():
    logits, labels = run_of(0.0)
    logits[-20:, :, 0] = -9
    given, predicted = follow(logits, labels)[0].recent
    assert predicted[0] < 0.01 * given[0]
    assert (predicted[1:] > given[1:]).all()


def test_the_weights_average_one_lately_whatever_they_were_before():
    logits, labels = (
        np.concatenate([a[:150], b[150:]]) for a, b in zip(run_of(0.0), run_of(0.8), strict=True)
    )
    examples, weight = follow(logits, labels)[0].weights
    # The sure network agrees with 20% of the labels, and with a quarter of the random rest.
    np.testing.assert_allclose(weight / examples, 0.4, atol=0.05)


@pytest.mark.parametrize(("noise", "q"), [(0.0, 0.7), (0.2, 1.4), (0.6, 2.8), (1.0, 4.2)])
def test_q_ends_at_the_documented_function_of_the_noise(noise, q):
    np.testing.assert_allclose(follow(*run_of(noise))[1][-1], q, atol=0.1)


def test_examples_that_the_network_is_unsure_of_do_not_count_as_noise():
    np.testing.assert_allclose(follow(*run_of(0.0, knows=0.5))[1][-1], 0.7, atol=0.05)


def test_q_waits_for_a_network_that_is_still_learning():
    quick, slow = (follow(*run_of(0.4, knows))[1] for knows in (1.0, np.linspace(0, 1, STEPS) ** 2))
    assert quick[STEPS // 10] > 0.9 * quick[-1]
    assert slow[STEPS // 10] < 0.3 * slow[-1]
    np.testing.assert_allclose(slow[-1], quick[-1], atol=0.1)


def test_q_takes_twenty_steps_to_rise_even_if_the_fit_is_flat_from_the_start():
    _, q = follow(*run_of(0.0))
    np.testing.assert_allclose(q[:25], 0.7 * np.minimum(np.arange(1, 26) / 20, 1), atol=0.01)


def test_q_takes_three_percent_of_a_long_run_to_rise():
    _, q = follow(*run_of(0.0), total_steps=5000)
    np.testing.assert_allclose(q, 0.7 * np.minimum(np.arange(1, STEPS + 1) / 150, 1), atol=0.01)


def test_the_rise_is_not_undone_when_the_fit_climbs_again():
    _, q = follow(*run_of(0.0, knows=np.where(np.arange(STEPS) < 60, 0.3, 1.0)))
    assert q[50:].min() > 0.69


def test_always_predicting_the_common_class_does_not_count_as_a_fit():
    labels = np.random.default_rng(2).choice(K, (STEPS, B), p=[0.7, 0.1, 0.1, 0.1])
    state, _ = follow(np.broadcast_to(9 * np.eye(K)[0], (STEPS, B, K)), labels)
    examples, agreed = state.fits[1]
    np.testing.assert_allclose(agreed / examples, 1 / K, atol=0.02)


def test_logits_that_all_tie_do_not_count_as_a_fit():
    _, q = follow(np.zeros((STEPS, B, K)), np.tile(LABELS, (STEPS, 1)))
    np.testing.assert_allclose(q, 4.2 * np.arange(1, STEPS + 1) / STEPS, rtol=1e-5)


def test_masked_examples_change_nothing(trained):
    kept = np.arange(B) < 40
    logits, labels = np.where(kept[:, None], LOGITS, np.nan), np.where(kept, LABELS, -1)
    values, state = update(trained, logits, labels, where=kept)
    assert_same((values[:40], state), update(trained, LOGITS[:40], LABELS[:40]))
    assert not values[40:].any()
    assert not gradient(trained, logits, labels, kept)[40:].any()


@pytest.mark.parametrize(("logit", "label"), [(np.inf, 0), (np.nan, 0), (0.0, K), (0.0, -1)])
def test_an_overflow_or_a_bad_label_leaves_no_trace_in_the_state(trained, logit, label):
    logits, labels = np.vstack([LOGITS, np.full(K, logit)]), np.append(LABELS, label)
    assert_same(update(trained, logits, labels)[1], update(trained, LOGITS, LABELS)[1])


def test_an_empty_first_step_does_not_spoil_the_state():
    _, state = update(losses.auto_dgce_init(K, STEPS), LOGITS, LABELS, where=np.zeros(B, bool))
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


def test_the_prior_is_each_labels_share_with_a_floor_for_one_that_never_occurs():
    labels = np.tile(np.repeat([0, 1, 2], [32, 16, 16]), (STEPS, 1))
    state, _ = follow(np.zeros((STEPS, B, K)), labels)
    counts = np.array([32, 16, 16, 0.02 * 16])
    np.testing.assert_allclose(np.exp(state.log_prior), counts / counts.sum(), rtol=1e-3)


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


def next_words(chances, steps=400, words=128):
    """A table of logits learns which words follow each of 16 others; then how it scores them."""
    rng = np.random.default_rng(3)
    follows = np.stack([rng.choice(words, len(chances), replace=False) for _ in range(16)])
    seen = rng.integers(16, size=(steps, B))
    following = follows[seen, rng.choice(len(chances), seen.shape, p=chances)]

    def step(carry, batch):
        def objective(table):
            values, state = losses.auto_dgce_update(carry[1], table[batch[0]], batch[1])
            return values.mean(), state

        slope, state = jax.grad(objective, has_aux=True)(carry[0])
        return (carry[0] - 4 * slope, state), None

    start = jnp.zeros((16, words)), losses.auto_dgce_init(words, steps)
    table, state = jax.lax.scan(step, start, (seen, following))[0]
    return np.take_along_axis(softmax(table + state.log_prior, -1), follows, 1), state


def test_several_right_answers_keep_their_true_chances():
    chances = [0.4, 0.3, 0.2, 0.1]
    found, state = next_words(chances)
    np.testing.assert_allclose(found.mean(0), chances, atol=0.04)
    assert state.q < 0.1


def test_a_class_that_is_mistaken_for_another_is_still_noise_among_many_classes():
    classes, rng = 40, np.random.default_rng(4)
    truth = rng.integers(classes, size=(STEPS, B))
    labels = truth + ((truth % 2 == 0) & (rng.random(truth.shape) < 0.3))
    hot = np.eye(classes)
    learnt = np.where(truth[..., None] % 2, hot[truth], 0.7 * hot[truth] + 0.3 * hot[truth | 1])

    def step(state, batch):
        return losses.auto_dgce_update(state, batch[0] - state.log_prior, batch[1])[1], None

    start = losses.auto_dgce_init(classes, STEPS)
    assert jax.lax.scan(step, start, (np.log(learnt + 1e-4), labels))[0].q > 0.85


def test_fit_tells_it_the_length_of_the_run_and_it_keeps_every_digit_at_70_percent_noise():
    run = fit(None, "digits", method="auto_dgce", noise="symmetric:0.7", seed=0, progress=False)
    test = data.load("digits").test
    right = run.predict(test.inputs) == test.labels
    # Rounding alone moves the worst digit between 0.2 and 0.7. One that is lost gets 0.
    assert (np.bincount(test.labels, right) / np.bincount(test.labels)).min() > 0.1
    assert right.mean() > 0.75
    assert run.method_state.step == run.method_state.total_steps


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
