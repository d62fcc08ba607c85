import numpy as np
import pytest

from jaxnoise import InputError, methods
from jaxnoise.estimates._internal import assign_folds


def epoch(labels, groups):
    ids, rng = np.arange(len(labels)), np.random.default_rng(0)
    return methods.Epoch(0, 10, 16, ids, labels, labels.max() + 1, rng, None, lambda: groups)


def test_crossfit_judges_all_of_a_group_with_one_network():
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(3, size=400), 7 * rng.integers(90, size=400)
    method = methods.CrossFit()

    _, [one] = method.begin_epoch(method.init(labels, 3), epoch(labels, groups))

    judged = [set(groups[ids].flat) for ids in np.split(one.index[0], 4, axis=1)]
    assert sum(map(len, judged)) == len(set(groups)) == len(set().union(*judged))


@pytest.mark.parametrize("pure", [True, False])
def test_grouped_folds_get_their_share_of_each_class(pure):
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(600), rng.geometric(0.3, 600))
    labels = rng.choice(3, len(groups), p=[0.8, 0.17, 0.03])
    labels = labels[groups] if pure else labels

    fold = assign_folds(labels, groups, 4)

    shares = np.array([np.bincount(labels[fold == f]) for f in range(4)]) / np.bincount(labels)
    np.testing.assert_allclose(shares, 0.25, atol=0.04)


def test_groups_of_one_change_nothing():
    labels = np.array([1, 0, 1, 0, 0, 2])
    for groups in (None, np.arange(6)[::-1]):
        assert assign_folds(labels, groups, 4).tolist() == [3, 0, 0, 1, 2, 1]


def test_too_few_groups_are_named_as_the_cause():
    labels, method = np.arange(40) % 2, methods.CrossFit()
    with pytest.raises(InputError, match="3 groups"):
        method.begin_epoch(method.init(labels, 2), epoch(labels, np.arange(40) % 3))
