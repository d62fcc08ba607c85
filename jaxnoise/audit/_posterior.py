"""From the judges' belief and an example's label to the probability of each true class.

Labels alone cannot tell a wrong label from a hard example. The verdict therefore lies between the
blend's two readings, and the more the inputs tell of the class, the nearer it lies to the one that
blames the labels. A random sample of trusted labels replaces that assumption with evidence.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.special

from jaxnoise.audit._blend import Blend, is_given
from jaxnoise.audit._judges import one_hot
from jaxnoise.audit._neighbours import chunks
from jaxnoise.data._internal import Trusted

CLASSES_KEPT = 8
_Z = 1.96  # Standard errors to either side, for 95%.


class Posterior(NamedTuple):
    """Only each example's likeliest classes are kept, so that there can be many classes."""

    score: np.ndarray  # [N]: the probability that the given label is wrong.
    rival: np.ndarray  # [N]: the likeliest class but the given one.
    truth: scipy.sparse.csr_array  # [N, K]: the probability of each true class.


class Reading:
    """Weighs what is known of each example.

    Args:
        blend: Fitted to ``labels``.
        labels: As they were given, before any trusted one replaced them.
        num_classes: How many classes.
        sharpening: By how many times its own sharpness the belief is sharpened, where the inputs
            tell the whole class.
        copy_of: Each row's group of copies, or -1.
        trusted: What is known to be right, and ``right``, the labels after the replacement.
    """

    def __init__(
        self,
        blend: Blend,
        labels: np.ndarray,
        num_classes: int,
        sharpening: float,
        copy_of: np.ndarray,
        trusted: Trusted | None,
        right: np.ndarray,
    ) -> None:
        self._blend, self._labels, self._classes = blend, labels, num_classes
        self._known = np.zeros(len(labels), bool) if trusted is None else trusted.known
        self._right = right
        self._copies = _CopiesLabels(blend, labels, num_classes, copy_of)
        # The weight of each of ``_terms``, and a bias for each class.
        self._weights = np.array([1 + sharpening * blend.strength**2, 1, 0, 0, 1])
        self._bias = np.zeros((num_classes, 1))
        if trusted is not None and trusted.spot_check.any():
            self._calibrate(np.flatnonzero(trusted.spot_check)[: len(blend.rows)])

    def posterior(self) -> Posterior:
        count, kept = len(self._labels), min(CLASSES_KEPT, self._classes)
        score, rival = np.empty(count), np.empty(count, np.int32)
        classes, shares = np.empty((count, kept), np.int32), np.empty((count, kept), np.float32)
        for part in chunks(count, 8 * self._classes):
            rows = np.arange(*part.indices(count))
            logits = np.tensordot(self._weights, self._terms(rows), 1) + self._bias
            truth = scipy.special.softmax(logits, axis=0)
            truth = np.where(self._known[rows], is_given(self._right[rows], self._classes), truth)
            given = is_given(self._labels[rows], self._classes)
            # Summing the other classes keeps the order of tiny scores, which 1 - p would lose.
            score[part] = (truth * ~given).sum(0).clip(max=1)
            rival[part] = np.where(given, -np.inf, logits).argmax(0)
            best = np.argpartition(-truth, kept - 1, axis=0)[:kept]
            classes[part], shares[part] = best.T, np.take_along_axis(truth, best, 0).T
        shares /= shares.sum(1, keepdims=True)
        entries = shares.ravel(), classes.ravel(), np.arange(count + 1) * kept
        return Posterior(score, rival, scipy.sparse.csr_array(entries, (count, self._classes)))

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


def rate_range(blend: Blend) -> tuple[float, float]:
    """From the noise that the labels prove to the noise if every disagreement is a wrong label."""
    if not blend.beats_chance:
        return 0.0, 1.0
    count = len(blend.rows)
    # Some of what looks like noise is the judges' own doubt, and with weak inputs all of it may be.
    doubt = (1 - blend.strength) * max(blend.blamed_rate - blend.fitted_rate, 0)
    low = 0 if blend.is_weak else wilson(blend.fitted_rate, count)[0] - doubt
    high = wilson(max(blend.blamed_rate, blend.fitted_rate), count)[1]
    return max(math.floor(100 * low) / 100, 0.0), math.ceil(100 * high) / 100


def wilson(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share that was measured on a random sample."""
    share, extra = min(max(share, 0.0), 1.0), _Z**2 / count
    centre = (share + extra / 2) / (1 + extra)
    reach = math.sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
    return 0.0 if share == 0 else centre - reach, min(centre + reach, 1.0)
