import functools
import os
from pathlib import Path

import numpy as np
import pytest

from jaxnoise import InputError, noise

LABELS = np.random.default_rng(0).permutation(np.arange(50_000) % 10)
KINDS = ["symmetric", "symmetric_inclusive", "asymmetric", "instance"]
corrupt = functools.partial(noise.corrupt, num_classes=10, seed=0)
observed = functools.partial(noise.observed_transitions, num_classes=10)

# Measured on the CIFAR-10 labels that the DGCE authors released (XiuchuanLi/DAL).
AUTHORS_WRONG = {
    ("symmetric_inclusive", 0.2): 0.17662,
    ("symmetric_inclusive", 0.4): 0.36216,
    ("symmetric_inclusive", 0.6): 0.53998,
    ("symmetric_inclusive", 0.8): 0.71954,
    ("asymmetric", 0.2): 0.09810,
    ("asymmetric", 0.4): 0.20286,
    ("instance", 0.2): 0.20488,
    ("instance", 0.4): 0.40290,
}
AUTHORS_FLIPS = {
    0.2: {(2, 0): 0.1946, (3, 5): 0.1966, (4, 7): 0.2030, (5, 3): 0.1914, (9, 1): 0.1954},
    0.4: {(2, 0): 0.3984, (3, 5): 0.4144, (4, 7): 0.4040, (5, 3): 0.4090, (9, 1): 0.4028},
}
# Per class, on average: the commonest wrong label's share of the flips, and the labels used.
AUTHORS_SYMMETRIC_SPREAD = {0.2: (0.134, 9), 0.4: (0.122, 9), 0.6: (0.120, 9), 0.8: (0.118, 9)}
AUTHORS_INSTANCE_SPREAD = {0.2: (0.477, 6.6), 0.4: (0.481, 6.9)}


def three_errors(share, count):
    """Three standard errors of a share measured on so many labels."""
    return 3 * np.sqrt(share * (1 - share) / count)


def spread(clean, noisy):
    wrong = observed(clean, noisy) * (1 - np.eye(10))
    return (wrong.max(1) / wrong.sum(1)).mean(), (wrong > 0).sum(1).mean()


@pytest.mark.parametrize(("kind", "rate"), AUTHORS_WRONG)
def test_the_share_changed_is_the_authors(kind, rate):
    noisy = corrupt(LABELS, kind, rate, mapping="cifar10", inputs=np.ones((50_000, 2)))
    expected = AUTHORS_WRONG[kind, rate]
    assert (noisy != LABELS).mean() == pytest.approx(expected, abs=three_errors(expected, 50_000))


@pytest.mark.parametrize("rate", AUTHORS_FLIPS)
def test_cifar10_flips_are_the_authors(rate):
    wrong = observed(LABELS, corrupt(LABELS, "asymmetric", rate, mapping="cifar10"))
    flips = {cell: share for cell, share in np.ndenumerate(wrong) if share and cell[0] != cell[1]}
    assert flips == pytest.approx(AUTHORS_FLIPS[rate], abs=three_errors(rate, 5000))


@pytest.mark.parametrize("rate", AUTHORS_SYMMETRIC_SPREAD)
def test_symmetric_noise_is_spread_as_the_authors(rate):
    ours = spread(LABELS, corrupt(LABELS, "symmetric_inclusive", rate))
    assert ours == pytest.approx(AUTHORS_SYMMETRIC_SPREAD[rate], abs=0.008)


@pytest.mark.parametrize("rate", AUTHORS_INSTANCE_SPREAD)
def test_instance_noise_on_cifar10_uses_as_few_labels_as_the_authors(rate):
    """Ours favours the commonest wrong label more than theirs: see experiments/protocols.md."""
    path = Path(os.environ.get("JAXNOISE_DATA_DIR", "")) / "cifar10.npz"
    if not path.exists():
        pytest.skip("needs cifar10.npz in $JAXNOISE_DATA_DIR")
    with np.load(path) as data:
        images, labels = data["x_train"], data["y_train"]
    top, used = spread(labels, corrupt(labels, "instance", rate, inputs=images))
    their_top, their_used = AUTHORS_INSTANCE_SPREAD[rate]
    assert used == pytest.approx(their_used, abs=1)
    assert their_top <= top < 0.9


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("symmetric", {}),
        ("symmetric_inclusive", {}),
        ("asymmetric", {}),
        ("asymmetric", {"mapping": "mnist"}),
        ("asymmetric", {"mapping": "cifar10", "sequential": True}),
        ("asymmetric", {"mapping": "next", "sequential": True}),
        ("asymmetric", {"mapping": np.random.default_rng(0).dirichlet(np.ones(10), 10)}),
    ],
)
def test_labels_follow_the_transition_matrix(kind, options):
    matrix = noise.transition_matrix(kind, 0.4, num_classes=10, **options)
    actual = observed(LABELS, corrupt(LABELS, kind, 0.4, **options))
    np.testing.assert_allclose(matrix.sum(1), 1)
    np.testing.assert_allclose(actual, matrix, atol=three_errors(0.5, 5000))
    assert not actual[matrix == 0].any()


def test_symmetric_noise_changes_exact_counts():
    np.testing.assert_allclose(np.diag(observed(LABELS, corrupt(LABELS, "symmetric", 0.8))), 0.2)
    assert (corrupt(LABELS, "symmetric", 1) != LABELS).all()


@pytest.mark.parametrize("kind", ["symmetric", "asymmetric"])
def test_tiny_classes_still_get_the_rate(kind):
    labels = np.arange(100)
    assert (corrupt(labels, kind, 0.3, num_classes=100) != labels).sum() == 30


def test_sequential_flips_bring_some_cats_back():
    matrix = noise.transition_matrix(
        "asymmetric", 0.4, num_classes=10, mapping="cifar10", sequential=True
    )
    assert (matrix[3, 5], matrix[5, 3]) == pytest.approx((0.24, 0.4))


def moved(mapping, num_classes):
    labels = np.arange(num_classes)
    return corrupt(labels, "asymmetric", 1, num_classes=num_classes, mapping=mapping)


def test_the_maps():
    assert list(moved("mnist", 10)) == [0, 1, 7, 8, 4, 6, 5, 1, 8, 9]
    assert list(moved("cifar10", 10)) == [0, 1, 0, 5, 7, 3, 6, 7, 8, 1]
    assert list(moved("cifar100_blocks", 100)[:10]) == [1, 2, 3, 4, 0, 6, 7, 8, 9, 5]
    assert list(moved("cifar100", 100)[[0, 51, 53, 57, 83]]) == [51, 53, 57, 83, 0]
    assert sorted(moved("cifar100", 100)) == list(range(100))
    assert list(moved("next", 3)) == list(moved(None, 3)) == [1, 2, 0]
    assert list(moved({"0": 2, 2: 0}, 3)) == list(moved(np.eye(3)[::-1].tolist(), 3)) == [2, 1, 0]


def test_the_cifar100_map_stays_inside_superclasses():
    path = Path(os.environ.get("JAXNOISE_DATA_DIR", "")) / "cifar100.npz"
    if not path.exists() or "fine_to_coarse" not in np.load(path):
        pytest.skip("needs cifar100.npz with its superclasses in $JAXNOISE_DATA_DIR")
    coarse = np.load(path)["fine_to_coarse"]
    np.testing.assert_array_equal(coarse[moved("cifar100", 100)], coarse)


def test_the_input_decides_where_a_label_goes():
    labels, group = np.zeros(4000, int), np.arange(4000) % 2
    inputs = np.where(group[:, None], 1e3, -1e3) * np.ones(5)
    noisy = corrupt(labels, "instance", 0.4, inputs=inputs)
    first, second = (set(noisy[group == side]) - {0} for side in (0, 1))
    assert len(first) == len(second) == 1
    assert first != second


@pytest.mark.parametrize("kind", KINDS)
def test_noise_is_seeded_and_leaves_its_input_alone(kind):
    labels = LABELS[:500].astype(np.uint8)
    draw = functools.partial(corrupt, labels, kind, inputs=np.ones((500, 3), np.uint8))
    np.testing.assert_array_equal(draw(0.4), draw(0.4))
    assert (draw(0.4) != draw(0.4, seed=1)).any()
    assert draw(0.4).dtype == np.uint8
    np.testing.assert_array_equal(draw(0), labels)
    np.testing.assert_array_equal(labels, LABELS[:500])


def test_narrow_labels_are_widened_to_reach_every_class():
    assert corrupt(np.zeros(50, np.uint8), "symmetric", 1, num_classes=1000).max() > 255


def test_an_absent_class_keeps_its_label():
    np.testing.assert_array_equal(observed([0], [1], num_classes=2), [[0, 1], [0, 1]])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 1], "symetric", 0.4), {}, "did you mean 'symmetric'"),
        (([0, 1], "symmetric", 40), {}, "fraction from 0 to 1"),
        (([0, 1], "symmetric", float("nan")), {}, "fraction from 0 to 1"),
        (([0, 10], "symmetric", 0.4), {}, "label 10 in row 1"),
        (([0.5], "symmetric", 0.4), {}, "one integer per example"),
        (([0], "symmetric", 0.4), {"num_classes": 1}, "at least 2"),
        (([0], "symmetric", 0.4), {"seed": -1}, "seed"),
        (([0], "asymmetric", 0.4), {"mapping": "cifar"}, "unknown mapping"),
        (([0], "asymmetric", 0.4), {"mapping": "cifar100"}, "for 100 classes"),
        (([0], "asymmetric", 0.4), {"mapping": {0: 10}}, "from 0 to 9"),
        (([0], "asymmetric", 0.4), {"mapping": np.eye(3)}, "10 x 10"),
        (([0], "asymmetric", 0.4), {"mapping": [[1], [0, 1]]}, "table of numbers"),
        (([0], "asymmetric", 0.4), {"mapping": np.ones((10, 10))}, "sum to 1"),
        (([0], "instance", 0.4), {}, "needs the inputs"),
        (([0], "instance", 0.4), {"inputs": np.ones((2, 3))}, "2 inputs but 1 labels"),
        (([0], "instance", 0.4), {"inputs": [[np.nan]]}, "finite"),
    ],
)
def test_mistakes_are_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        corrupt(*arguments, **options)


def test_instance_noise_has_no_matrix():
    with pytest.raises(InputError, match="observed_transitions"):
        noise.transition_matrix("instance", 0.4, num_classes=10)
