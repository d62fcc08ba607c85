import numpy as np
import pytest
from sklearn.linear_model import Ridge

from jaxnoise.estimates._internal import PENALTY, HeldOutRidge


@pytest.mark.parametrize("size", [1, 4])
def test_predictions_are_those_of_a_model_that_never_saw_the_group(size):
    rng = np.random.default_rng(0)
    x, y, groups = rng.normal(size=(30, 200)) / 14, rng.random((24, 3)), np.arange(30) // size
    groups[24:] = [*groups[[0, 5, 9, 23]], 98, 99]
    expected = [
        Ridge(PENALTY).fit(x[:24][groups[:24] != g], y[groups[:24] != g]).predict(row[None])[0]
        for row, g in zip(x, groups, strict=True)
    ] - y.mean(0)
    x -= x[:24].mean(0)

    ridge = HeldOutRidge(x[:24] @ x[:24].T, groups[:24])

    np.testing.assert_allclose(ridge.held_out(y), expected[:24], atol=1e-4)
    np.testing.assert_allclose(ridge.predictor(y)(x @ x[:24].T, groups), expected, atol=1e-4)


def test_one_group_predicts_nothing():
    ridge, y = HeldOutRidge(np.eye(3), np.zeros(3, int)), np.eye(3)

    assert not ridge.held_out(y).any() and not ridge.predictor(y)(np.eye(3), np.arange(3)).any()
