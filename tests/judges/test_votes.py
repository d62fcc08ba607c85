import types

import numpy as np
import pytest
from scipy.special import softmax

from jaxnoise.data._internal import Votes
from jaxnoise.judges._votes import combine_votes as chances

N, K = 1200, 4


def combine_votes(*args, **options):
    posterior = chances(*args, **options)
    return types.SimpleNamespace(
        label=posterior.argmax(1), confidence=posterior.max(1), p=posterior
    )


def careful(accuracy):
    return np.where(np.eye(K), accuracy, (1 - accuracy) / (K - 1))


GUESSER, ALWAYS_FIRST, SWAPPER = careful(1 / K), np.eye(K)[[0] * K], careful(0.9)[[1, 0, 2, 3]]
CROWD = np.array([careful(0.95), careful(0.8), careful(0.7), GUESSER, ALWAYS_FIRST, SWAPPER])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def cast(rng, tables, each):
    """The true labels, and votes drawn from these annotators' tables."""
    true = rng.integers(K, size=N)
    example = np.arange(N).repeat(each)
    who = rng.random((N, len(tables))).argsort(1)[:, :each].ravel()
    label = (tables[who, true[example]].cumsum(1) < rng.random((N * each, 1))).sum(1)
    return true, Votes(example, who, label)


def seen_by_a_model(rng, true, clarity=2.0):
    """The exact class probabilities for inputs that are Gaussian around each class."""
    return softmax(clarity * (clarity * np.eye(K)[true] + rng.normal(size=(N, K))), axis=1)


def best_possible(votes, tables, probs):
    """Bayes' rule, for one who knows every annotator's table."""
    logs = np.log(probs)
    np.add.at(logs, votes.example, np.log(tables[votes.annotator, :, votes.label] + 1e-9))
    return logs.argmax(1)


@pytest.mark.parametrize(("each", "with_inputs"), [(3, False), (3, True), (1, True)])
def test_the_consensus_is_nearly_as_good_as_knowing_the_annotators(rng, each, with_inputs):
    true, votes = cast(rng, CROWD, each)
    probs = seen_by_a_model(rng, true) if with_inputs else None
    found = combine_votes(votes, N, K, probs)

    best = best_possible(votes, CROWD, probs if with_inputs else np.ones((N, K)))
    assert (found.label == true).mean() > (best == true).mean() - 0.025
    right = np.bincount(votes.annotator, votes.label == true[votes.example])
    expected = np.bincount(votes.annotator, found.p[votes.example, votes.label])
    np.testing.assert_allclose((expected - right) / np.bincount(votes.annotator), 0, atol=0.11)


def test_confidence_is_cautious_for_independent_annotators_and_orders_the_errors(rng):
    true, votes = cast(rng, CROWD, 2)
    found = combine_votes(votes, N, K, seen_by_a_model(rng, true, 1.0))
    wrong = found.label != true

    assert 0 < (1 - wrong.mean()) - found.confidence.mean() < 0.1
    assert wrong[np.argsort(found.confidence)[: N // 5]].mean() > 2 * wrong.mean()


def test_inputs_that_say_nothing_are_ignored_however_sure(rng):
    _, votes = cast(rng, CROWD[:3], 2)
    nonsense = softmax(5 * rng.normal(size=(N, K)), axis=1)
    alone, both = combine_votes(votes, N, K), combine_votes(votes, N, K, nonsense)
    assert (alone.label == both.label).mean() > 0.97


def test_a_single_vote_stands_when_nothing_speaks_against_it(rng):
    _, votes = cast(rng, CROWD[:3], 1)
    found = combine_votes(votes, N, K)
    assert (found.label == votes.label).all() and found.confidence.max() < 0.95


def test_trusted_labels_expose_a_majority_that_is_wrong(rng):
    true, votes = cast(rng, np.array([careful(0.9), SWAPPER, SWAPPER]), 3)
    trusted = np.where(np.arange(N) < 300, true, -1)
    assert (combine_votes(votes, N, K).label == true).mean() < 0.6

    found = combine_votes(votes, N, K, trusted=trusted)
    assert (found.label[300:] == true[300:]).mean() > 0.9


def test_trusted_labels_correct_the_confidence_of_annotators_who_err_together(rng):
    true, one = cast(rng, careful(0.8)[None], 1)
    echoed = Votes(one.example.repeat(3), np.tile(np.arange(3), N), one.label.repeat(3))
    found = combine_votes(echoed, N, K, trusted=np.where(np.arange(N) < 300, true, -1))
    assert found.confidence[300:].mean() < combine_votes(echoed, N, K).confidence.mean() - 0.03


def test_an_example_may_lack_votes():
    votes = Votes(np.array([0, 0, 2]), np.array(["zoe", "abe", "zoe"]), np.array([1, 1, 0]))
    found = combine_votes(votes, 3, 3)

    assert found.label[[0, 2]].tolist() == [1, 0]
    assert found.confidence.argsort().tolist() == [1, 2, 0]
