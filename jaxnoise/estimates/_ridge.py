"""Kernel ridge regression on a few thousand rows, where leaving a row out costs nothing."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.special

from jaxnoise.estimates._tables import positions_of

# For a kernel whose diagonal is about 1: as much of a label is taken for noise as for signal.
PENALTY = 0.6
# A Gaussian kernel is less alike between rows, which already acts as a penalty.
GAUSSIAN_PENALTY = PENALTY / 4


class HeldOutRidge:
    """Predicts each row from the rows of all other groups, exactly.

    Args:
        kernel: The rows' similarities, ``[n, n]``.
        groups: A number for each row. By default each is a group of its own.
        penalty: What is added to the kernel's diagonal.
    """

    def __init__(
        self, kernel: np.ndarray, groups: np.ndarray | None = None, penalty: float = PENALTY
    ) -> None:
        matrix = kernel.astype(np.float32)
        matrix[np.diag_indices_from(matrix)] += penalty
        factor = scipy.linalg.cholesky(matrix.T, overwrite_a=True, check_finite=False)
        triangle = scipy.linalg.lapack.spotri(factor, overwrite_c=True)[0]
        inverse = triangle + np.triu(triangle, 1).T
        # The intercept is fitted freely. Centring on all rows would give a row's own label away.
        sums = inverse.sum(1)
        self._intercept = sums / sums.sum()
        inverse -= np.outer(sums, self._intercept)
        self._inverse = inverse
        self._groups = np.arange(len(kernel)) if groups is None else groups
        self._members = positions_of(np.unique(self._groups, return_inverse=True)[1])

    def _errors(self, centred: np.ndarray) -> np.ndarray:
        if len(self._members) == 1:
            return centred
        weights = self._inverse @ centred
        errors = weights / self._inverse.diagonal()[:, None]
        for rows in self._members:
            if len(rows) > 1:
                errors[rows] = np.linalg.solve(self._inverse[np.ix_(rows, rows)], weights[rows])
        return errors

    def held_out(self, targets: np.ndarray) -> np.ndarray:
        """Each row's prediction, less the targets' mean."""
        centred = (targets - targets.mean(0)).astype(np.float32)
        return centred - self._errors(centred)

    def predictor(self, targets: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """The same for any rows, from their similarities to these and their groups."""
        centred = (targets - targets.mean(0)).astype(np.float32) * (len(self._members) > 1)
        weights, errors = self._inverse @ centred, self._errors(centred)

        def predict(kernel: np.ndarray, groups: np.ndarray) -> np.ndarray:
            scores = kernel @ weights + self._intercept @ centred
            related = np.flatnonzero(np.isin(groups, self._groups))
            influence = kernel[related] @ self._inverse + self._intercept
            scores[related] -= (influence * (groups[related, None] == self._groups)) @ errors
            return scores

        return predict

    def skill(self, targets: np.ndarray) -> float:
        """The mean log probability of the held-out targets, less that under their shares."""
        return sharpened(self.held_out(targets), targets)[1]


def sharpened(scores: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The factor that best turns the scores into logits, and the log probability it gains."""
    log_prior, unit = np.log(targets.mean(0) + 1e-9), float(scores.std()) or 1.0

    def loss(factor: float) -> float:
        log_p = scipy.special.log_softmax(factor / unit * scores + log_prior, axis=1)
        return float(np.vdot(targets, log_prior - log_p)) / len(targets)

    best = scipy.optimize.minimize_scalar(loss, bounds=(0, 8), options={"xatol": 0.02})
    return float(best.x / unit), float(-best.fun)


def linear_kernel(rows: np.ndarray) -> tuple[np.ndarray, float]:
    """The centred rows' products with a mean diagonal of 1, and what they were divided by."""
    centred = rows - rows.mean(0)
    products = centred @ centred.T
    unit = float(products.diagonal().mean()) or 1.0
    return products / np.float32(unit), unit


def gaussian_kernel(products: np.ndarray) -> np.ndarray:
    """From ``linear_kernel``'s products."""
    half = products.diagonal() / 2
    return np.exp((products - half - half[:, None]).clip(-50, 0))
