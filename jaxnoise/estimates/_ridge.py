"""Kernel ridge regression on a few thousand rows, where leaving a row out costs nothing."""

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.special

# For a kernel whose diagonal is about 1: as much of a label is taken for noise as for signal.
PENALTY = 0.6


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
        self._inverse = triangle + np.triu(triangle, 1).T
        self._together: list[np.ndarray] = []
        if groups is not None:
            order = np.argsort(groups, kind="stable")
            members = np.split(order, 1 + np.flatnonzero(np.diff(groups[order])))
            self._together = [rows for rows in members if len(rows) > 1]

    def fit(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weight in new predictions, and its own held-out one. Both are centred."""
        centred = (targets - targets.mean(0)).astype(np.float32)
        weights = self._inverse @ centred
        errors = weights / self._inverse.diagonal()[:, None]
        for rows in self._together:
            errors[rows] = np.linalg.solve(self._inverse[np.ix_(rows, rows)], weights[rows])
        return weights, centred - errors

    def skill(self, targets: np.ndarray) -> float:
        """The mean log probability of the held-out targets, less that under their shares."""
        return sharpened(self.fit(targets)[1], targets)[1]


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
    """From ``linear_kernel``'s. Its rows are less alike, so a quarter of the penalty suits it."""
    half = products.diagonal() / 2
    return np.exp((products - half - half[:, None]).clip(-50, 0))
