"""From the judges' belief and an example's label to the probability of each true class.

Labels alone cannot tell a wrong label from a hard example. The verdict therefore lies between the
blend's two readings, and the more the inputs tell of the class, the nearer it lies to the one that
blames the labels. A random sample of trusted labels replaces that assumption with evidence.
"""

from typing import Literal, NamedTuple

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.special

from jaxnoise.data._internal import Trusted
from jaxnoise.estimates._internal import CLASSES_KEPT, Beliefs, chunks, is_given, one_hot
from jaxnoise.judges._blend import Blend
from jaxnoise.judges._panel import NEIGHBOURS

# What the judges saw: a pretrained encoder's view of a text or a photo, any other features, or
# whatever a user's own model saw.
Inputs = Literal["encoded", "features", "unknown"]

# Judges learn some of their doubt from the wrong labels themselves, so their belief is made
# sharper. This is an assumption, which the labels cannot test. It is bolder for a text or a photo,
# which settles its class, than for features, which may leave the outcome to luck.
SHARPENING: dict[Inputs, float] = {"encoded": 3.5, "features": 1.5, "unknown": 0.0}
# A network learns this share from the belief alone, which smooths its targets as a teacher would.
BELIEF_SHARE = 0.5


class Posterior(NamedTuple):
    """Only each example's likeliest classes are kept, so that there can be many classes."""

    score: np.ndarray  # [N]: the probability that the given label is wrong.
    rival: np.ndarray  # [N]: the likeliest class but the given one.
    truth: scipy.sparse.csr_array  # [N, K]: the probability of each true class.
    beliefs: Beliefs


class Reading:
    """Weighs what is known of each example.

    Args:
        blend: Fitted to ``labels``.
        labels: As they were given, before any trusted one replaced them.
        num_classes: How many classes.
        inputs: What the judges saw, which sets how much a disagreement counts against a label.
        copy_of: Each row's group of copies, or -1.
        trusted: What is known to be right.
        right: The labels after the replacement.
        voted: ``[N, K]``: the consensus of several annotators, which has heard the judges already.
    """

    def __init__(
        self,
        blend: Blend,
        labels: np.ndarray,
        num_classes: int,
        inputs: Inputs,
        copy_of: np.ndarray | None,
        trusted: Trusted | None,
        right: np.ndarray,
        voted: np.ndarray | None = None,
    ) -> None:
        self._blend, self._labels, self._classes = blend, labels, num_classes
        self._right, self._voted = right, voted
        self._taken_as_right = np.zeros(len(labels), bool) if trusted is None else trusted.known
        if not blend.beats_chance and voted is None:
            self._taken_as_right = np.ones(len(labels), bool)
        copy_of = np.full(len(labels), -1) if copy_of is None else copy_of
        self._copies = _CopiesLabels(blend, labels, num_classes, copy_of)
        # Where classes are smaller than a neighbourhood, the judges have good reason to doubt.
        experience = len(labels) / (len(labels) + NEIGHBOURS * num_classes)
        sharpness = 1 + SHARPENING[inputs] * experience * blend.strength**2
        # The weight of each of ``_terms``, and a bias for each class.
        self._weights = np.array([sharpness, 1, inputs == "unknown", 0, 1])
        self._bias = np.zeros((num_classes, 1))
        if trusted is not None and trusted.spot_check.any():
            self._calibrate(np.flatnonzero(trusted.spot_check)[: len(blend.rows)])

    def posterior(self) -> Posterior:
        count, kept = len(self._labels), min(CLASSES_KEPT, self._classes)
        score, rival = np.empty(count), np.empty(count, np.int32)
        classes = np.empty((count, kept), np.int32)
        shares, taught = np.empty((2, count, kept), np.float32)
        for part in chunks(count, 8 * self._classes):
            rows = np.arange(*part.indices(count))
            terms = self._terms(rows)
            logits = np.tensordot(self._weights, terms, 1) + self._bias
            if self._voted is not None:
                logits = np.log(self._voted[rows].T.astype(np.float64) + 1e-30)
            truth = np.where(
                self._taken_as_right[rows],
                is_given(self._right[rows], self._classes),
                scipy.special.softmax(logits, axis=0),
            )
            given = is_given(self._labels[rows], self._classes)
            # Summing the other classes keeps the order of tiny scores, which 1 - p would lose.
            score[part] = (truth * ~given).sum(0).clip(max=1)
            rival[part] = np.where(given, -np.inf, logits).argmax(0)
            lesson = truth + BELIEF_SHARE * (np.exp(terms[0]) - truth)
            best = np.argpartition(-lesson, kept - 1, axis=0)[:kept]
            classes[part] = best.T
            shares[part], taught[part] = (np.take_along_axis(t, best, 0).T for t in (truth, lesson))
        shares /= shares.sum(1, keepdims=True)
        taught /= taught.sum(1, keepdims=True)
        entries = shares.ravel(), classes.flatten(), np.arange(count + 1) * kept
        truths = scipy.sparse.csr_array(entries, (count, self._classes))
        return Posterior(score, rival, truths, Beliefs(classes, taught))

    def _terms(self, rows: np.ndarray) -> np.ndarray:
        """``[terms, K, rows]``: the kinds of evidence for each true class, as logarithms."""
        blend, labels = self._blend, self._labels[rows]
        fitted, blamed = (t.likelihood(labels, rows) for t in (blend.fitted, blend.blamed))
        between = np.log(fitted + blend.strength * (blamed - fitted))
        given = is_given(labels, self._classes)
        copies = self._copies.evidence(rows)
        return np.stack([blend.log_belief(rows), between, np.log(fitted) - between, given, copies])

    def _calibrate(self, rows: np.ndarray) -> None:
        """Refit the weights to predict the trusted labels. A few of those move them little."""
        terms = self._terms(rows).astype(np.float64)
        right, count = is_given(self._right[rows], self._classes), len(self._weights)
        start = np.concatenate([self._weights, self._bias[:, 0]])

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            logits = np.tensordot(values[:count], terms, 1) + values[count:, None]
            log_p = scipy.special.log_softmax(logits, axis=0)
            error, moved = np.exp(log_p) - right, values - start
            slope = np.concatenate([np.tensordot(terms, error, 2), error.sum(1)])
            return moved @ moved / 2 - log_p[right].sum(), slope + moved

        values = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x
        self._weights, self._bias = values[:count], values[count:, None]


class _CopiesLabels:
    """The labels of an example's copies are second opinions, if they were given separately.

    Labels that were copied with the example always agree, and say nothing. So they count as far
    as they disagree as often as separate labels would.
    """

    def __init__(self, blend: Blend, labels: np.ndarray, classes: int, copy_of: np.ndarray) -> None:
        rows = np.arange(len(labels))
        later = rows[(copy_of >= 0) & (copy_of != rows)]
        expected = len(later) * (1 - (1 - blend.blamed_rate) ** 2)
        self._weight = min((labels[later] != labels[copy_of[later]]).sum() / (expected + 1), 1)
        self._group = np.where(copy_of >= 0, copy_of, rows)
        self._own = one_hot(labels, classes)
        self._tally = (one_hot(self._group, len(rows)).T @ self._own).tocsr()
        self._log_transition = np.log(blend.blamed.likelihood(np.arange(classes)))

    def evidence(self, rows: np.ndarray) -> np.ndarray:
        others = self._tally[self._group[rows]] - self._own[rows]
        return np.float32(self._weight) * (others @ self._log_transition.T).T
