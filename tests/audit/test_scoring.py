import csv

import numpy as np
import pytest
from scipy.special import softmax

from jaxnoise import DataWarning, InputError, audit


def draw(transition, count=6000, separation=3.0, seed=0):
    """Gaussian classes, so that the Bayes posterior of the true class is known."""
    rng = np.random.default_rng(seed)
    classes = len(transition)
    true = rng.integers(classes, size=count)
    inputs = separation * np.eye(classes)[true] + rng.normal(size=(count, classes))
    given = (rng.random((count, 1)) > np.cumsum(transition, 1)[true]).sum(1)
    return softmax(separation * inputs, axis=1), given, true


SYMMETRIC = np.full((4, 4), 0.4 / 3) + (0.6 - 0.4 / 3) * np.eye(4)
PAIR = np.array([[0.7, 0.3, 0, 0], [0, 1, 0, 0], [0, 0, 0.8, 0.2], [0, 0, 0, 1]])


@pytest.mark.parametrize("transition", [SYMMETRIC, PAIR], ids=["symmetric", "pair"])
@pytest.mark.parametrize("sharpness", [0.3, 1, 3])
def test_the_noise_is_recovered_however_the_model_is_calibrated(transition, sharpness):
    probs, given, true = draw(transition)

    found = audit.from_probabilities(softmax(sharpness * np.log(probs), axis=1), given)

    np.testing.assert_allclose(found.confusion, transition, atol=0.04)
    np.testing.assert_allclose(found.confusion.sum(1), 1)
    assert found.noise_rate == pytest.approx((given != true).mean(), abs=0.015)
    joint = probs * transition[:, given].T
    bayes = 1 - joint[np.arange(len(given)), given] / joint.sum(1)
    assert np.abs(found.score - bayes).mean() < 0.03


def test_a_weak_model_is_not_mistaken_for_noise_and_nothing_is_declared_clean():
    probs, given, _ = draw(np.eye(4), separation=1.8)
    assert (probs.argmax(1) != given).mean() > 0.2

    found = audit.from_probabilities(probs, given)

    assert (found.flag == "likely").mean() < 0.01
    assert (found.flag == "review").mean() >= 0.01


def test_tiers_follow_the_ranking_and_only_flagged_rows_get_another_label():
    probs, given, _ = draw(PAIR, 600)

    found = audit.from_probabilities(probs, given)

    tiers = [["likely", "review", ""].index(flag) for flag in found.flag[found.ranking]]
    assert tiers == sorted(tiers) and set(tiers) == {0, 1, 2}
    np.testing.assert_array_equal(found.suggested != found.labels, found.flag != "")


def test_hard_votes_with_exact_zeros_are_scored():
    _, given, true = draw(PAIR, 600)

    found = audit.from_probabilities(np.eye(4)[true], given)

    np.testing.assert_array_equal(found.flag == "likely", given != true)


def test_columns_can_be_named_and_a_class_can_be_absent():
    probs, given, true = draw(PAIR, 600)
    names = np.array(["d", "c", "b", "a", "unused"])

    found = audit.from_probabilities(np.pad(probs, [(0, 0), (0, 1)]), names[given], classes=names)

    assert found.classes == tuple(names)
    caught = (found.flag == "likely") & (given != true)
    assert (found.suggested == names[true])[caught].mean() > 0.95
    np.testing.assert_allclose(found.confusion.sum(1), 1)


def test_a_mostly_flagged_class_is_named():
    probs, given, _ = draw(np.eye(3), 600)
    names = np.array(["a", "b", "c"])[given]
    names[np.flatnonzero(given == 2)[20:]] = "b"
    names[np.flatnonzero(given == 0)[:60]] = "c"

    with pytest.warns(DataWarning, match="class(es)? .*'c'"):
        audit.from_probabilities(probs, names)


def test_the_csv_is_ranked_and_holds_no_formula(tmp_path):
    probs, given, _ = draw(PAIR, 200)
    found = audit.from_probabilities(probs, np.array(["=1+1", "b", "c", "d"])[given])

    found.to_csv(tmp_path / "issues.csv")

    with (tmp_path / "issues.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["id", "label", "suggested", "score", "flag", "finding"]
    assert [float(row["score"]) for row in rows] == sorted(found.score, reverse=True)
    assert [found.flag[int(row["id"])] for row in rows] == [row["flag"] for row in rows]
    assert {row["label"] for row in rows} == {"'=1+1", "b", "c", "d"}


@pytest.mark.parametrize(
    ("probs", "labels", "classes", "message"),
    [
        ([0.2, 0.8], [0, 1], None, "examples, classes"),
        ([[2.0, -1.0]], [0], None, "softmax"),
        ([[0.5, 0.5], [np.nan, 0.5]], [0, 1], None, "row 1"),
        ([[0.5, 0.5]], [0, 1], None, "one for each"),
        ([[0.5, 0.5]], ["cat"], None, "no column for label 'cat'"),
        ([[0.5, 0.5]] * 2, [0, np.nan], None, "nan"),
        ([[0.5, 0.5]] * 2, ["cat", None], None, "missing"),
        ([[0.5, 0.5]], [0], [0, 0], "each once"),
    ],
)
def test_mistakes_are_explained(probs, labels, classes, message):
    with pytest.raises(InputError, match=message):
        audit.from_probabilities(probs, labels, classes=classes)
