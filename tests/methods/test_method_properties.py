"""What each method's definition implies, checked against formulas written out here."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax, rel_entr, softmax
from scipy.stats import entropy

from jaxnoise import losses, methods
from jaxnoise._clock import Clock, resolve
from jaxnoise.methods import _dividemix, _mixtures, _nlnl, _small_loss, _terms
from jaxnoise.methods._m_correction import NoiseTable
from tests.methods.harness import (
    batch,
    close,
    constant,
    differentiate,
    epoch,
    fix_mixes,
    identity,
    linear,
    step,
)

B, K = 8, 5
Z, Z2 = 1.5 * np.random.default_rng(0).normal(size=(2, B, K)).astype(np.float32)
P, P2 = softmax(Z, -1), softmax(Z2, -1)
Y = np.array([0, 1, 2, 3, 4, 0, 1, 2])
HOT = np.eye(K, dtype=np.float32)[Y]
PERMUTATION = np.array([3, 0, 1, 2, 7, 6, 4, 5])


def ce(logits, targets):
    return -(targets * log_softmax(logits, -1)).sum(-1)


def js(p, q, weight=0.5):
    mean = weight * p + (1 - weight) * q
    return weight * rel_entr(p, mean).sum(-1) + (1 - weight) * rel_entr(q, mean).sum(-1)


def run(method, state, rows, phase="train", nets=(identity,)):
    return jax.jit(lambda state, rows: step(method, nets, state, rows, phase))(state, rows)


def plans(method, total, logits=None, labels=Y, **sizes):
    state, every = method.init(jnp.asarray(labels), K), []
    for number in range(total):
        now = epoch(number, total, labels, logits=logits, **sizes)
        state, passes = method.begin_epoch(state, now)
        every.append(passes)
    return every


def noisy_logits(size=400, wrong=100):
    """Labels, and the logits of a network that knows the first ``wrong`` of them to be wrong."""
    rng = np.random.default_rng(1)
    truth = rng.integers(K, size=size)
    logits = 6 * np.eye(K)[truth] + rng.normal(size=(size, K)) / 2
    return (truth + (np.arange(size) < wrong)) % K, logits


def test_mixup_with_weight_one_is_its_loss(monkeypatch):
    fix_mixes(monkeypatch, (1.0, PERMUTATION))
    value, _, _ = run(methods.Mixup(losses.bind("gce", q=0.5)), (), batch(Y, Z))
    close(value, np.mean((1 - (P * HOT).sum(-1) ** 0.5) / 0.5))


def test_mixup_with_cross_entropy_mixes_the_labels(monkeypatch):
    fix_mixes(monkeypatch, (0.3, PERMUTATION))
    value, _, _ = run(methods.Mixup(), (), batch(Y, Z))
    close(value, ce(0.3 * Z + 0.7 * Z[PERMUTATION], 0.3 * HOT + 0.7 * HOT[PERMUTATION]).mean())


def test_mixup_with_dgce_draws_from_beta_10_1():
    method = resolve(methods.bind("mixup", "dgce"), Clock(0, 10, 0))

    def own_share(key):
        def net(inputs, *, train):
            seen.append(inputs)
            return inputs

        seen = []
        method.objective((net,), (), batch(jnp.arange(64), jnp.eye(64)), key, "train")
        return jnp.median(jnp.diag(seen[0]))

    shares = jax.jit(jax.vmap(own_share))(jax.random.split(jax.random.key(0), 500))
    close(shares.mean(), 10 / 11, atol=0.015)


def test_elr_rows_sum_to_one_less_decay_to_the_visits_and_others_are_untouched():
    method = methods.ELR(decay=0.7)
    state, visit = method.init(jnp.zeros(B + 2), K), jax.jit(step, static_argnums=1)
    for visits in (1, 2, 3):
        _, state, _ = visit(method, (identity,), state, batch(Y, Z * visits))
        close(state[:B].sum(-1), 1 - 0.7**visits)
    assert not state[B:].any()


def test_elr_gradient_in_closed_form():
    _, u, _, grad = differentiate(
        lambda z: step(methods.ELR(weight=3.0), [identity], jnp.asarray(P2), batch(Y, z)), Z
    )
    inner = (u * P).sum(-1, keepdims=True)
    close(B * grad, P - HOT + 3 * P * (inner - u) / (1 - inner))


def test_gjs_is_a_label_term_plus_a_consistency_term():
    value, _, _ = run(methods.GJS(label_weight=0.3), (), batch(Y, Z, Z2))
    close(-0.7 * np.log(0.7) * value, np.mean(js(HOT, (P + P2) / 2, 0.3) + 0.7 * js(P, P2)))


@pytest.mark.parametrize(("number", "q", "a"), [(0, 0.2, 0.0), (5, 0.6, 0.3), (10, 1.0, 0.6)])
def test_gjs_with_dgce_is_equation_15(number, q, a):
    method = resolve(methods.bind("gjs", "dgce"), Clock(number, 10, 0))
    value, _, _ = run(method, (), batch(Y, Z, Z2))
    close(value, np.mean((1 - a) * (1 - ((P + P2) / 2 * HOT).sum(-1) ** q) + a * js(P, P2)))


@pytest.mark.parametrize("loss", [losses.bind("ce"), losses.bind("gce", q=1.5)])
def test_coteaching_trains_each_network_on_the_others_picks(loss):
    rows = batch(Y, None, context=5)
    *_, first, second = differentiate(
        lambda *z: step(methods.CoTeaching(loss), map(constant, z), (), rows), Z, Z2
    )
    assert set(np.flatnonzero(first.any(-1))) == set(ce(Z2, HOT).argsort()[:5])
    assert set(np.flatnonzero(second.any(-1))) == set(ce(Z, HOT).argsort()[:5])


def test_jocor_with_equal_networks_is_the_small_cross_entropies():
    value, _, _ = run(methods.JoCoR(weight=0.6), (), batch(Y, Z, context=5), nets=[identity] * 2)
    close(value, 2 * 0.4 * np.sort(ce(Z, HOT))[:5].mean())


def test_jocors_picks_depend_on_the_loss():
    # Row 0: both networks give the label 0.1. Row 1: they give it 0.9 and 0.3. With lambda = 0.5,
    # the divergence of 1.8 outweighs what row 1 gains in 1 - p_y (1.0), but not in CE (3.3).
    p = np.array([[[0.1, 0.9], [0.9, 0.1]], [[0.1, 0.9], [0.3, 0.7]]], np.float32)
    rows = batch([0, 0], None, context=1)

    def picks(loss):
        method = methods.JoCoR(loss, weight=0.5)
        *_, grad, _ = differentiate(lambda *z: step(method, map(constant, z), (), rows), *np.log(p))
        return grad.any(-1).tolist()

    assert picks(losses.bind("ce")) == [False, True]
    assert picks(losses.bind("gce", q=1.0)) == [True, False]


def test_at_least_one_row_is_kept():
    assert plans(methods.CoTeaching(noise_rate=1.0), 4)[-1][0].context == 1


@pytest.mark.parametrize("wrong", [0, 100, 240])
def test_the_noise_rate_is_estimated_when_not_given(wrong):
    labels, logits = noisy_logits(400, wrong)
    close(_small_loss.estimate_noise_rate(logits, labels), wrong / 400)
    [last] = plans(methods.JoCoR(), 10, [logits, logits], labels, batch_size=100)[-1]
    close(last.context, 100 - wrong / 4, atol=1)


def test_f_divergence_is_bounded():
    def value(logits, peer_logits):
        rows = batch(Y, logits, others=(batch(Y, peer_logits), batch(Y)))
        return run(methods.FDivergence(), (), rows)[0]

    close(value(50 * HOT, -50 * HOT), -np.tanh(1) / 2)
    close(value(-50 * HOT, 50 * HOT), np.tanh(1) / 2)
    assert abs(value(Z, Z2)) < np.tanh(1) / 2


def test_f_divergence_vanishes_for_a_network_that_ignores_its_input():
    rows = batch(Y, Z, others=(batch(Y, Z2), batch(Y[PERMUTATION])))
    value, _, _, grad = differentiate(
        lambda bias: step(methods.FDivergence(), [constant(jnp.tile(bias, (B, 1)))], (), rows), Z[0]
    )
    close(value, 0, atol=1e-7)
    close(grad, 0, atol=1e-7)


def test_f_divergence_goes_back_to_the_best_warmup_epoch_once_with_disjoint_peers():
    every = [plan for [plan] in plans(methods.FDivergence(), 17, labels=np.zeros(43, int))]
    assert [plan.phase for plan in every] == ["warmup"] * 12 + ["train"] * 5
    assert [n for n, plan in enumerate(every) if plan.restart == "best"] == [12]
    _, inputs, labels = every[-1].index
    assert not any(set(a) & set(b) for a, b in zip(inputs, labels, strict=True))


def test_sat_with_decay_one_is_cross_entropy():
    close(run(methods.SAT(decay=1.0), jnp.asarray(HOT), batch(Y, Z))[0], ce(Z, HOT).mean())


def test_sat_rows_sum_to_one_and_change_class_at_the_seventh_update():
    method, other = methods.SAT(decay=0.9), (Y + 1) % K
    state, visit = method.init(Y, K), jax.jit(step, static_argnums=1)
    for update in range(1, 8):
        _, state, _ = visit(method, (identity,), state, batch(Y, 50 * np.eye(K)[other]))
        close(state.sum(-1), 1)
        np.testing.assert_array_equal(state.argmax(-1), Y if update < 7 else other)


@pytest.mark.parametrize(
    ("name", "length"), [("sat", 90), ("f_divergence", 212), ("dividemix", 50)]
)
def test_dgce_runs_over_the_warmup_that_it_replaces(name, length):
    method = methods.bind(name, "dgce")
    _, passes = method.begin_epoch(method.init(Y, K), epoch(7, 300, Y))
    assert {(plan.phase, plan.clock) for plan in passes} == {("warmup", (7, length))}


def test_dividemix_keeps_a_label_that_is_surely_right():
    method, rows = methods.DivideMix(), batch(Y, Z, Z2, context={"partner": 1})
    targets = jax.jit(lambda state, rows: method._targets((identity, identity), state, rows))
    refined, _ = targets(method.init(Y, K), rows._replace(others=(rows,)))
    np.testing.assert_array_equal(refined, HOT)


def test_sharpening_keeps_the_class_and_lowers_the_entropy():
    sharp = np.asarray(_dividemix.sharpen(P, 0.5))
    np.testing.assert_array_equal(sharp.argmax(-1), P.argmax(-1))
    assert (entropy(sharp, axis=-1) <= entropy(P, axis=-1)).all()


def test_clean_probabilities_ignore_the_scale_of_the_losses():
    scores = _mixtures.cross_entropies(*noisy_logits()[::-1])
    plain, moved = (
        _mixtures.clean_probabilities(_mixtures.min_max_scale(s)) for s in (scores, 7 * scores + 3)
    )
    close(moved, plain, 1e-9, 1e-9)
    np.testing.assert_array_equal(plain < 0.5, np.arange(400) < 100)


@pytest.mark.parametrize("scores", [np.full(9, 2.0), np.array([2.0])])
def test_constant_losses_count_against_no_label(scores):
    assert (_mixtures.clean_probabilities(_mixtures.min_max_scale(scores)) == 1).all()
    assert not _mixtures.noise_table(scores)[2].any()


def test_dividemix_trains_each_network_on_the_others_division():
    labels, logits = noisy_logits()
    first, second = plans(methods.DivideMix(), 2, [np.zeros_like(logits), logits], labels)[-1]
    assert (first.update, second.update) == ((0,), (1,))
    assert set(first.index[0].flat) == set(range(100, 400))
    assert set(first.index[1].flat) == set(range(100))
    assert first.index[0].shape == first.index[1].shape == (75, 4)
    # The first network doubts nothing, so the whole set stands in for the unlabelled one.
    assert set(second.index[0].flat) == set(second.index[1].flat) == set(range(400))


def test_dividemix_averages_the_latest_losses():
    method, (labels, logits) = methods.DivideMix(window=3), noisy_logits()
    fooled = logits.copy()
    fooled[0] = 6 * np.eye(K)[labels[0]]
    state, trusted = method.init(labels, K), []
    for number, now in enumerate([logits, logits, logits, fooled, fooled, fooled], start=10):
        state, _ = method.begin_epoch(state, epoch(number, 100, labels, logits=[now, now]))
        trusted.append(bool(state.clean[0, 0] > 0.5))
    assert trusted[:4] == [False] * 4
    assert trusted[-1]


def test_dividemix_with_dgce_trains_on_agreeing_examples_between_its_stages():
    labels, logits = noisy_logits(40, 10)
    every = plans(methods.bind("dividemix", "dgce"), 30, [logits, np.eye(K)[labels]], labels)
    assert [first.phase for first, _ in every] == ["warmup"] * 5 + ["agree"] + ["train"] * 24
    assert [set(plan.index[0].flat) for plan in every[5]] == [set(range(10, 40)), set(range(40))]
    assert every[6][0].context["elapsed"] == 0
    value, _, _ = run(methods.bind("dividemix", "dgce"), (), batch(Y, Z), "agree")
    close(value, ce(Z, HOT).mean())


def test_negative_labels_are_every_class_but_the_given_one():
    drawn = _nlnl.draw_negatives(jax.random.key(0), jnp.asarray(Y), K, 200)
    assert [set(row) for row in drawn.tolist()] == [set(range(K)) - {y} for y in Y]


def test_negative_learning_gradient_in_closed_form():
    negative = (Y + 2) % K
    grad = jax.jit(jax.grad(lambda z: _nlnl.negative_loss(z, negative[:, None]).sum()))(Z)
    p = P[np.arange(B), negative][:, None]
    close(grad, np.where(np.eye(K)[negative], p, -p * P / (1 - p)))


def test_nlnl_passes_through_its_five_stages():
    method = methods.NLNL(fresh=True)
    state, every, selected = method.init(Y, K), [], []
    for number in range(52):
        state, [plan] = method.begin_epoch(state, epoch(number, 52, Y))
        every.append(plan)
        selected.append(int(state.selected.sum()))
        # Two labels are unlikely, three middling and three likely, until the fourth stage.
        p = np.array([0.1] * 2 + [0.3] * 3 + [0.8] * 3)[:, None]
        latest = p * HOT + (1 - p) * (1 - HOT) / 4 if number < 36 else P if number > 40 else P2
        state = state._replace(latest=jnp.asarray(latest, jnp.float32))

    assert [plan.phase for plan in every] == ["negative"] * 24 + ["positive"] * 20 + ["relabel"] * 8
    assert [n for n, plan in enumerate(every) if plan.restart == "fresh"] == [36, 44]
    assert selected[:44] == [8] * 12 + [6] * 12 + [3] * 20
    close(every[0].context, [1, 1, 1, 2, 2])
    close(every[36].context, [1, 1, 1, 0, 0])
    close(state.soft_labels, 3 * P)  # The window is a quarter of the first stage.


def test_m_correction_that_trusts_every_label_is_mixup(monkeypatch):
    fix_mixes(monkeypatch, *[(0.3, PERMUTATION)] * 3)
    method = methods.MCorrection(prior_weight=0.0)
    mixup, _, _ = run(methods.Mixup(), (), batch(Y, Z))
    close(run(method, method.init(Y, K), batch(Y, Z))[0], mixup, rtol=1e-3)  # w is clipped at 1e-4.
    close(run(method, method.init(Y, K), batch(Y, Z), "warmup")[0], mixup)


def test_the_prior_penalty_is_zero_only_for_a_uniform_mean():
    penalty = jax.jit(_terms.prior_penalty)
    close(penalty(9 * np.eye(K)), 0)
    close(penalty(Z), rel_entr(np.full(K, 1 / K), P.mean(0)).sum())
    assert penalty(Z) > 0


def test_losses_above_the_range_share_one_probability():
    model = NoiseTable(1.0, 3.0, jnp.linspace(0, 1, 100))
    np.testing.assert_array_equal(model(jnp.array([0.0, 3.1, 8.0, 1e30])), [0, 1, 1, 1])


def complementary_terms(method, past, labels, weights=Z2[:K]):
    state = method.init(labels, K)._replace(latest=jnp.asarray(past))
    state, [plan] = method.begin_epoch(state, epoch(9, 10, labels))
    rows = batch(labels, *[Z, Z2][: plan.views[0]], context=plan.context)
    value, _, metrics = run(method, state, rows, nets=[linear(weights)])
    return value, metrics["easy_loss"], metrics["robust_loss"]


@pytest.mark.parametrize("starred", [False, True])
def test_complementary_terms_each_ignore_what_the_other_reads(starred, monkeypatch):
    fix_mixes(monkeypatch, *[(0.3, np.arange(12)[::-1])] * 3)
    method = methods.Complementary(starred=starred, easy=0.75)
    _, easy, robust = complementary_terms(method, P, Y)
    _, relabelled_easy, relabelled_robust = complementary_terms(method, P, (Y + 1) % K)
    _, other_easy, other_robust = complementary_terms(method, P2, Y)
    assert relabelled_easy == easy != other_easy
    assert other_robust == robust != relabelled_robust


@pytest.mark.parametrize("weights", [Z[:K], Z2[:K]])
@pytest.mark.parametrize("robust", ["mae", "none", "gce"])
def test_complementary_is_algorithm_1_with_sets_that_ignore_the_network(weights, robust):
    term = {"loss": losses.bind("gce", q=0.5)} if robust == "gce" else {"robust": robust}
    method = methods.Complementary(starred=False, easy=0.5, hard=0.75, robust_weight=2.0, **term)
    order, logits = entropy(P, axis=-1).argsort(), Z @ weights
    p_y = (softmax(logits, -1) * HOT).sum(-1)
    hard = {"mae": 2 * (1 - p_y), "none": 0 * p_y, "gce": (1 - p_y**0.5) / 0.5}[robust]
    expected = ce(logits, np.eye(K)[P.argmax(-1)])[order[:4]].mean() + 2 * hard[order[2:]].mean()
    close(complementary_terms(method, P, Y, weights)[0], expected)


@pytest.mark.parametrize(("window", "epochs"), [(None, [1, 2, 3, 4]), (2, [3, 4])])
def test_complementary_averages_the_right_epochs(window, epochs):
    method = methods.Complementary(window=window)
    state = method.init(Y, K)
    for number in range(6):
        state, _ = method.begin_epoch(state, epoch(number, 10, Y))
        state = state._replace(latest=jnp.full((B, K), 10.0**number))
    close(state.past.sum(0), sum(10.0**number for number in epochs))


@pytest.mark.parametrize("name", methods.names())
def test_state_is_at_most_three_tables(name):
    size, classes = 1_000_000, 100
    labels = np.zeros(size, np.int32)
    state = jax.eval_shape(lambda: methods.bind(name).init(labels, classes))
    assert sum(leaf.size for leaf in jax.tree.leaves(state)) <= 3 * size * classes
