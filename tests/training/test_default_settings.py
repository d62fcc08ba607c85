import numpy as np
import pytest

from jaxnoise import data
from jaxnoise.training._defaults import defaults_for

NORMAL = np.random.default_rng(0).normal(size=(400, 32)).astype(np.float32)


def defaults(inputs, labels=None, judged=True):
    read = data.load((inputs, np.arange(len(inputs)) % 2 if labels is None else labels))
    return defaults_for(read.train, judged)


@pytest.mark.parametrize(
    "inputs",
    [NORMAL * np.geomspace(1000, 1, 32), NORMAL * np.linspace(1, 3, 32) + 5],
    ids=["principal components", "embedding"],
)
def test_columns_whose_spread_says_what_matters_keep_their_proportions(inputs):
    widest = inputs[:, inputs.std(0).argmax()]

    scaled = np.asarray(defaults(inputs, widest > widest.mean()).transform(inputs))

    np.testing.assert_allclose(scaled.std(0), inputs.std(0) / inputs.var(0).mean() ** 0.5, 1e-3)


@pytest.mark.parametrize("odd_unit", [1e-3, 1e3])
def test_columns_in_units_of_their_own_are_standardised(odd_unit):
    inputs = (NORMAL + 5) * np.r_[odd_unit, np.ones(31)]
    labels = NORMAL[:, 0] + NORMAL[:, 1] > 0

    np.testing.assert_allclose(np.std(defaults(inputs, labels).transform(inputs), 0), 1, 1e-3)


def test_a_rare_category_is_not_blown_up():
    inputs = np.c_[NORMAL[:, :3], np.arange(400) == 7]

    assert defaults(inputs).transform(inputs)[7, 3] <= 2


def test_jitter_follows_the_gaps_between_examples():
    assert defaults(NORMAL[:, :2]).method.jitter < 0.3 < defaults(NORMAL).method.jitter
    assert defaults(NORMAL).method.jitter < defaults(NORMAL[:40]).method.jitter


@pytest.mark.parametrize(
    ("shape", "dtype", "network"),
    [
        ((2, 1), np.float32, "mlp"),
        ((9,), np.float32, "mlp"),
        ((9, 20), np.int32, "mlp"),
        ((9, 5, 3), np.float32, "mlp"),
        ((9, 8, 8, 1), np.uint8, "mlp"),
        ((9, 32, 32, 3), np.uint8, "cnn4"),
        ((9, 96, 96, 3), np.float32, "resnet18"),
    ],
)
def test_any_array_gets_usable_settings_even_a_constant_one(shape, dtype, network):
    inputs = np.ones(shape, dtype)

    chosen = defaults(inputs, judged=False)

    assert chosen.model.architecture == network
    assert chosen.method.folds <= chosen.batch_size <= len(inputs)
    assert np.isfinite(chosen.method.jitter)
    assert np.isfinite(chosen.transform(inputs)).all()
