import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import average_precision_score
from sklearn.neighbors import LocalOutlierFactor

from jaxnoise.judges._copies import find_copies
from jaxnoise.judges._neighbours import search
from jaxnoise.judges._outliers import find_outliers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def outliers_in(x, labels):
    near = search(x, 50)
    return find_outliers(near, labels, find_copies(near, labels).copy_of)


def classes(rng, rows, width=10):
    labels = np.arange(rows) % 3
    return 8 * np.eye(3, width)[labels] + rng.normal(size=(rows, width)), labels


@pytest.mark.parametrize("rows", [60, 900])
def test_a_far_row_is_strange_and_a_wrong_label_is_not(rng, rows):
    x, labels = classes(rng, rows)
    x[0, 5], x[1, 6], x[2] = 40, -40, 1e12
    labels[10:20] = (labels[10:20] + 1) % 3
    found = outliers_in(x, labels)

    assert np.flatnonzero(found.strange).tolist() == [0, 1, 2]
    assert 0 < found.score.min() < found.score.max() <= 1


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_do_not_make_each_other_ordinary(rng, jitter):
    x, labels = classes(rng, 600)
    x[:12] = 20 + jitter * rng.normal(size=(12, 10))
    assert np.flatnonzero(outliers_in(x, labels).strange).tolist() == list(range(12))


def test_a_rare_class_is_a_class(rng):
    x, labels = classes(rng, 600)
    x[:3], labels[:3] = 20 + rng.normal(size=(3, 10)), 3
    assert not outliers_in(x, labels).strange.any()


@pytest.mark.parametrize(("rows", "width"), [(1000, 3), (1000, 30), (80, 300), (4, 3), (1, 3)])
def test_the_tail_of_an_ordinary_class_is_not_strange(rng, rows, width):
    found = outliers_in(*classes(rng, rows, width))
    assert np.isfinite(found.score).all() and not found.strange.any()


@pytest.mark.parametrize(("columns", "values"), [(1, 2), (2, 3), (3, 4), (6, 3)])
def test_a_table_of_categories_has_no_strange_rows(rng, columns, values):
    cells = rng.integers(values, size=(600, columns))
    found = outliers_in(np.eye(values)[cells].reshape(600, -1), cells[:, 0] % 2)
    assert not found.strange.any()


def test_digits_of_a_missing_class_rank_higher_than_by_local_outlier_factor(rng):
    x, true = load_digits(return_X_y=True)
    kept = (true < 7) | (rng.random(len(true)) < 0.03)
    x, missing = x[kept], true[kept] >= 7
    labels = np.where(missing, rng.integers(7, size=len(x)), true[kept])

    ours = average_precision_score(missing, outliers_in(x, labels).score)
    factor = -LocalOutlierFactor().fit(x).negative_outlier_factor_
    assert ours > max(0.5, average_precision_score(missing, factor))
