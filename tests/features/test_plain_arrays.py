"""Plain arrays are guarded against extreme cells, and otherwise left alone."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA

from jaxnoise import InputError
from tests.features.encoding import accuracy, encoded, encoded_like


def digits():
    return load_digits().data


def embeddings():
    x = np.random.default_rng(0).standard_t(8, size=(500, 200))
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def word_counts():
    return np.random.default_rng(0).poisson(1 / np.arange(1, 301), size=(500, 300))


def labelled(x):
    return x, np.arange(len(x)) % 2


@pytest.mark.parametrize(
    "make",
    [
        digits,
        embeddings,
        word_counts,
        lambda: PCA(30).fit_transform(digits()),
        lambda: load_breast_cancer().data,
        lambda: load_wine().data,
    ],
)
def test_clean_arrays_pass_unchanged(make):
    x = make()
    train, said = encoded(labelled(x[::2]))
    inputs, said_later = encoded_like(x[1::2], train)
    np.testing.assert_array_equal(train.inputs, x[::2].astype(np.float32))
    np.testing.assert_array_equal(inputs, x[1::2].astype(np.float32))
    assert said == said_later == ""


@pytest.mark.parametrize("value", [-999, 123_456, 1e12])
@pytest.mark.parametrize("make", [digits, embeddings, lambda: load_breast_cancer().data])
def test_one_wild_row_is_named_and_changes_no_other(make, value):
    x = make().astype(np.float32)
    clean = np.delete(x, 7, axis=0)
    x[7] = value
    train, said = encoded(labelled(x))
    assert "id 7" in said
    np.testing.assert_allclose(np.delete(train.inputs, 7, axis=0), clean, rtol=1e-6)
    assert np.abs(train.inputs[7]).max() <= 3 * np.abs(clean).max()


def test_a_frequent_placeholder_is_marked_in_a_further_column():
    x = np.random.default_rng(0).integers(20, 70, size=(200, 2))
    x[::4, 1] = -999
    train, _ = encoded(labelled(x))
    assert train.inputs.min(0)[1] >= 20
    np.testing.assert_array_equal(train.inputs[:, 2] > 0, x[:, 1] == -999)
    np.testing.assert_array_equal(encoded_like(x[:8], train)[0], train.inputs[:8])


def test_a_very_long_tail_is_shortened():
    size = np.random.default_rng(0).normal(size=(1000, 1))
    train, said = encoded((np.exp(3 * size), size[:, 0] > -0.5))
    assert "column 0" in said and accuracy(train) > 0.97
    assert np.abs(train.inputs - train.inputs.mean()).max() < 6 * train.inputs.std()


def test_new_values_far_outside_are_named():
    x = load_wine().data
    train, _ = encoded(labelled(x))
    x[3, 2] = 250
    assert "column 2 (id 3: 250)" in encoded_like(x, train)[1]


def test_an_encoder_for_numbers_is_refused():
    with pytest.raises(InputError, match="dinov2 has nothing to read"):
        encoded(labelled(np.eye(30)), "dinov2")
