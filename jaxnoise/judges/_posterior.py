"""From the judges' belief and an example's label to the probability of each true class."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxnoise.estimates._internal import CLASSES_KEPT, Beliefs, chunks, is_given, one_hot
from jaxnoise.judges._blend import Blend

# A network learns this share from the belief alone, which smooths its targets as a teacher would.
BELIEF_SHARE = 0.5
# With this many examples of a class, half of the judges' doubt is only their own inexperience.
_EXPERIENCE = 10


class Chances(NamedTuple):
    """Of each true class, as ``[K, rows]``."""

    belief: np.ndarray  # By the inputs alone.
    truth: np.ndarray  # By all that is known.
    lesson: np.ndarray  # What a network should learn.


Reading = Callable[[np.ndarray], Chances]


def unchecked(
    blend: Blend, labels: np.ndarray, num_classes: int, copy_of: np.ndarray | None
) -> Reading:
    """What the labels say with nobody's help, under the blend's assumption."""
    copy_of = np.full(len(labels), -1) if copy_of is None else copy_of
    copies = _CopiesLabels(blend, labels, num_classes, copy_of)
    sizes = np.bincount(labels)[labels]
    guessing = blend.guessing * sizes / (sizes + _EXPERIENCE)

    def read(rows: np.ndarray) -> Chances:
        belief, posterior = blend.read(rows)
        if not blend.beats_chance:
            given = is_given(labels[rows], num_classes).astype(float)
            return Chances(belief, given, given + BELIEF_SHARE * (belief - given))
        seconded = copies.likelihood(rows)

        def mixed(share: np.ndarray | float) -> np.ndarray:
            chances = (posterior + share * (belief - posterior)) * seconded
            return chances / chances.sum(0)

        return Chances(belief, mixed(guessing[rows]), mixed(BELIEF_SHARE))

    return read


class Posterior(NamedTuple):
    """Only each example's likeliest classes are kept, so that there can be many classes."""

    score: np.ndarray  # [N]: the probability that the given label is wrong.
    rival: np.ndarray  # [N]: the likeliest class but the given one.
    truth: scipy.sparse.csr_array  # [N, K]: the probability of each true class.
    beliefs: Beliefs
    support: np.ndarray  # [N]: the belief in the given label, by the inputs alone.


def posterior_of(
    read: Reading, labels: np.ndarray, num_classes: int, known: np.ndarray
) -> Posterior:
    """``known`` is each example's trusted label, or -1."""
    count, kept = len(labels), min(CLASSES_KEPT, num_classes)
    (score, support), rival = np.empty((2, count)), np.empty(count, np.int32)
    classes = np.empty((count, kept), np.int32)
    shares, taught = np.empty((2, count, kept), np.float32)
    for part in chunks(count, 8 * num_classes):
        rows = np.arange(*part.indices(count))
        chances, given = read(rows), is_given(labels[rows], num_classes)
        right = is_given(known[rows], num_classes)
        truth, lesson = (np.where(known[rows] >= 0, right, table) for table in chances[1:])
        # Summing the other classes keeps the order of tiny scores, which 1 - p would lose.
        score[part] = (truth * ~given).sum(0).clip(max=1)
        support[part] = (chances.belief * given).sum(0)
        rival[part] = np.where(given, -1, truth + 1e-30 * chances.belief).argmax(0)
        best = np.argpartition(-lesson, kept - 1, axis=0)[:kept]
        classes[part] = best.T
        shares[part], taught[part] = (np.take_along_axis(t, best, 0).T for t in (truth, lesson))
    shares /= shares.sum(1, keepdims=True)
    taught /= taught.sum(1, keepdims=True)
    entries = shares.ravel(), classes.flatten(), np.arange(count + 1) * kept
    truths = scipy.sparse.csr_array(entries, (count, num_classes))
    return Posterior(score, rival, truths, Beliefs(classes, taught), support)


class _CopiesLabels:
    """The labels of an example's copies are second opinions, if they were given separately.

    Labels that were copied with the example always agree, and say nothing. So they count as far
    as they disagree as often as separate labels would.
    """

    def __init__(self, blend: Blend, labels: np.ndarray, classes: int, copy_of: np.ndarray) -> None:
        rows = np.arange(len(labels))
        later = rows[(copy_of >= 0) & (copy_of != rows)]
        expected = len(later) * (1 - (1 - blend.disagreement) ** 2)
        self._weight = min((labels[later] != labels[copy_of[later]]).sum() / (expected + 1), 1)
        self._group = np.where(copy_of >= 0, copy_of, rows)
        self._own = one_hot(labels, classes)
        self._tally = (one_hot(self._group, len(rows)).T @ self._own).tocsr()
        self._log_transition = np.log(blend.blamed.likelihood(np.arange(classes)))

    def likelihood(self, rows: np.ndarray) -> np.ndarray:
        others = self._tally[self._group[rows]] - self._own[rows]
        logs = self._weight * (others @ self._log_transition.T).T.astype(np.float64)
        return np.exp((logs - logs.max(0)).clip(-100))
