import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from jaxnoise.judges import _neighbours
from jaxnoise.judges._neighbours import search


@pytest.fixture(params=["all pairs", "cells"])
def finder(request, monkeypatch):
    if request.param == "cells":
        monkeypatch.setattr(_neighbours, "LARGEST_EXACT_SEARCH", 0)
        monkeypatch.setattr(_neighbours, "_ROWS_IN_A_CELL", 40)
        monkeypatch.setattr(_neighbours, "_CELLS_READ", 10)
    return request.param


def cloud(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 6)) @ np.random.default_rng(9).normal(size=(6, width))


@pytest.mark.parametrize("width", [6, 45])
def test_neighbours_are_scikit_learns(finder, width):
    x, test = cloud(800, width) + 1000, cloud(50, width, seed=1) + 1000
    near = search(x, 10, test=test)
    reference = NearestNeighbors(n_neighbors=10).fit(x)

    for found, (distance, index) in [
        (near, reference.kneighbors()),
        (near.test, reference.kneighbors(test)),
    ]:
        assert (found.index == index).mean() > (0.97 if finder == "cells" else 0.999)
        same = found.index == index
        np.testing.assert_allclose(found.distance[same], distance[same], rtol=1e-4)


def test_the_search_repeats_exactly(finder):
    x = np.random.default_rng(0).normal(size=(1500, 64))
    np.testing.assert_array_equal(search(x, 10).index, search(x, 10).index)


def test_equal_rows_count_once(finder):
    x = cloud(300, 8)
    x[100:] = x[7]
    near = search(x, 5, test=x[150:151])

    assert near.first.tolist() == [*range(100), *[7] * 200]
    assert near.index.max() < 100 and (near.distance > 0).all()
    assert (near.index[100:] == near.index[7]).all()
    assert (near.test.index[0, 0], near.test.distance[0, 0]) == (7, 0)


def test_one_wild_row_leaves_the_others_alone(finder):
    x = cloud(700, 40)
    wild = search(np.vstack([x, np.full(40, 1e12)]), 5)
    assert (wild.index[:700] == search(x, 5).index).mean() > 0.99


def test_angles_are_taken_from_the_centre():
    x = cloud(101, 8) + 50
    cosines = cdist(x - np.median(x, 0), x - np.median(x, 0), "cosine")
    expected = np.sqrt(2 * np.sort(cosines)[:, 1:4])
    np.testing.assert_allclose(search(x, 3, by_angle=True).distance, expected, atol=1e-5)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_few_rows_have_fewer_neighbours(rows):
    assert search(cloud(rows, 3), 32).index.shape == (rows, rows - 1)


def test_lists_are_full_even_if_the_cells_read_hold_too_few(monkeypatch):
    x = cloud(400, 8)
    exact = search(x, 300)
    monkeypatch.setattr(_neighbours, "LARGEST_EXACT_SEARCH", 0)
    monkeypatch.setattr(_neighbours, "_CELLS_READ", 1)
    np.testing.assert_array_equal(search(x, 300).index, exact.index)
