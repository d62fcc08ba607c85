"""The equations and theorems of the DGCE paper and of Ghosh et al. (2017)."""

import functools
import itertools

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxnoise import losses, noise
from tests.losses.helpers import quick_jit, squared_miss


class Network(nn.Module):
    @nn.compact
    def __call__(self, images):
        features = nn.relu(nn.LayerNorm()(nn.Conv(3, (3, 3))(images)))
        return nn.Dense(5)(features.reshape(len(images), -1))


IMAGES = np.random.default_rng(0).normal(size=(4, 4, 4, 2)).astype(np.float32)
LABELS = np.array([0, 3, 4, 3])


@functools.cache
def network():
    """Parameters, each example's p_y, and its gradient with respect to them."""

    def p_y(params):
        return jax.nn.softmax(Network().apply(params, IMAGES))[np.arange(4), LABELS]

    def measure():
        params = Network().init(jax.random.key(0), IMAGES)
        return params, p_y(params), jax.jacrev(p_y)(params)

    return jax.device_get(quick_jit(measure)())


def gradient(params, loss):
    return jax.grad(lambda params: loss(Network().apply(params, IMAGES), LABELS).sum())(params)


class TestGradientEquations(chex.TestCase):
    def check(self, compiled, loss, factor):
        params, p_y, dp_y = network()
        expected = jax.tree.map(lambda d: np.tensordot(factor(p_y), d, 1), dp_y)
        actual = jax.device_get(compiled(params, loss))
        chex.assert_trees_all_close(actual, expected, rtol=1e-4, atol=1e-5)

    @chex.variants(with_jit=True, with_pmap=True)
    def test_ce_is_equation_7(self):
        self.check(self.variant(gradient), losses.bind("ce"), lambda p: -1 / p)

    @chex.variants(with_jit=True, with_pmap=True)
    def test_mae_is_equation_8(self):
        self.check(self.variant(gradient), losses.bind("mae"), lambda p: -np.ones_like(p))

    @chex.variants(with_jit=True, with_pmap=True)
    def test_gce_is_equation_9(self):
        compiled = self.variant(gradient)
        for q in (0.0, 1e-6, 0.7, 1.0, 1.5):  # 0 is Eq. 7, 1 is Eq. 8
            self.check(compiled, losses.bind("gce", q=q), lambda p, q=q: -(p ** (q - 1)))


def test_gce_keeps_the_gradient_of_a_very_unlikely_label():
    """A clamp on probabilities would give 0 here, where Eq. 9 gives p_y**q * (p - e_y)."""
    slope = jax.jit(jax.grad(lambda z, q: losses.gce(z, 0, q=q)))
    for q in (0.1, 1.0):
        expected = np.exp(-40 * q) * np.array([-1, 1])
        np.testing.assert_allclose(slope(np.array([0.0, 40.0]), q), expected, rtol=1e-4)


def test_gce_is_differentiable_in_q_at_zero():
    slope = jax.jit(jax.grad(lambda q: losses.gce(np.zeros(4), 0, q=q)))(0.0)
    np.testing.assert_allclose(slope, -(np.log(4) ** 2) / 2, rtol=1e-5)


def test_limits_are_ce_and_mae():
    logits, labels = np.array([[0.5, -1, 0.2], [2, 0, 1]], np.float32), np.array([2, 0])
    p_y = (np.exp(logits) / np.exp(logits).sum(1, keepdims=True))[[0, 1], labels]
    bind = losses.bind
    to_ce = [
        bind("js", pi=1e-3),
        bind("tce", order=40),
        bind("fl", gamma=0),
        bind("btl", t1=1, t2=1),
    ]
    to_mae = [bind("tce", order=1), bind("gce", q=1), bind("rce", log_zero=-1)]
    run = quick_jit(lambda group: [loss(logits, labels) for loss in group])
    np.testing.assert_allclose(run(to_ce), [-np.log(p_y)] * 4, rtol=2e-3)
    np.testing.assert_allclose(run(to_mae), [1 - p_y] * 3, rtol=1e-5)


K = 3
# Ghosh's constant: the loss summed over all labels.
CONSTANT = {
    "mae": K - 1,
    "rce": -np.log(1e-4) * (K - 1),
    **dict.fromkeys(("nce", "nmae", "nrce", "nfl", "ngce", "normalize own", "normalize btl"), 1),
    "nnce": K - 1,
    "nnfl": K - 1,
    "nce+rce": 1 - 0.1 * np.log(1e-4) * (K - 1),
    "nfl+mae": K,
    "anl_ce": 5 * K,
}
# Predictions on a grid over the simplex, corners included.
GRID = np.array([c for c in itertools.product(range(41), repeat=K) if sum(c) == 40]) / 40
CORNERS = [int(GRID[:, k].argmax()) for k in range(K)]


@functools.cache
def table():
    """For each loss, its value at every prediction and label, [len(GRID), K]."""
    made = {
        "normalize own": losses.normalize(squared_miss),
        "normalize btl": losses.normalize("btl"),
    }
    made |= {q: losses.bind("gce", q=q) for q in (0.5, 1.1, 1.5, 2.0)}
    made |= {name: losses.bind(name) for name in [*CONSTANT, "ce"] if name not in made}
    logits = np.log(np.maximum(GRID, 1e-30)).astype(np.float32)[:, None].repeat(K, 1)
    labels = np.tile(np.arange(K), (len(GRID), 1))
    values = quick_jit(lambda group: [loss(logits, labels) for loss in group])(list(made.values()))
    return dict(zip(made, np.asarray(jnp.stack(values), float), strict=True))


def noisy_rows(count):
    """Label distributions in which the true class, 0, is still the likeliest."""
    rows = -np.sort(-np.random.default_rng(0).dirichlet(np.ones(K), count))
    return rows[rows[:, 0] - rows[:, 1] > 1e-3]


@pytest.mark.parametrize("name", CONSTANT)
def test_ghosh_symmetry_condition(name):
    np.testing.assert_allclose(table()[name].sum(1), CONSTANT[name], rtol=1e-5)


@pytest.mark.parametrize("name", ["ce", 0.5, 2.0])
def test_ce_and_gce_are_not_symmetric(name):
    assert np.ptp(table()[name].sum(1)) > 0.1


def risks(name, matrix):
    """Clean and noisy risks of 300 classifiers, none perfect, on 30 examples."""
    rng = np.random.default_rng(1)
    truth = rng.integers(K, size=30)
    values = table()[name][rng.integers(len(GRID), size=(300, 30))]
    return ((values * rows[truth]).sum(-1).mean(-1) for rows in (np.eye(K), matrix))


@pytest.mark.parametrize("rate", [0.2, 0.65])
@pytest.mark.parametrize("name", CONSTANT)
def test_theorem_1_symmetric_noise_keeps_the_minimizer(name, rate):
    clean, noisy = risks(name, noise.transition_matrix("symmetric", rate, num_classes=K))
    expected = CONSTANT[name] * rate / (K - 1) + (1 - rate * K / (K - 1)) * clean
    np.testing.assert_allclose(noisy, expected, rtol=1e-5)
    assert noisy.argmin() == clean.argmin()


def test_theorem_1_needs_symmetry_and_a_rate_below_its_bound():
    clean, noisy = risks("ce", noise.transition_matrix("symmetric", 0.6, num_classes=K))
    assert noisy.argmin() != clean.argmin()
    clean, noisy = risks("mae", noise.transition_matrix("symmetric", 0.7, num_classes=K))
    assert noisy.argmin() == clean.argmax()


@pytest.mark.parametrize("name", ["mae", "rce", "nmae", "nrce"])
def test_theorem_3_class_conditional_noise_keeps_a_perfect_classifier(name):
    values = table()[name]
    assert values.min() >= 0 and values.max() <= CONSTANT[name] / (K - 1) * (1 + 1e-6)
    for true in range(K):
        assert values[CORNERS[true], true] == 0
        rows = np.roll(noisy_rows(200), true, 1)
        assert ((values @ rows.T).argmin(0) == CORNERS[true]).all()


def test_theorem_3_needs_the_true_class_to_stay_likeliest():
    assert (table()["mae"] @ [0.45, 0.55, 0]).argmin() == CORNERS[1]


@pytest.mark.parametrize("q", [1.1, 1.5, 2.0])
def test_dgce_lemma_above_one_the_noisy_loss_is_least_at_the_true_label(q):
    assert ((table()[q] @ noisy_rows(500).T).argmin(0) == CORNERS[0]).all()


def test_dgce_lemma_fails_below_one():
    row = np.array([0.6, 0.3, 0.1])
    noisy = table()[0.5] @ row
    # The minimizer is proportional to row ** (1 / (1 - q)).
    np.testing.assert_allclose(GRID[noisy.argmin()], row**2 / (row**2).sum(), atol=1 / 40)
    assert noisy.min() < noisy[CORNERS[0]] - 0.1
