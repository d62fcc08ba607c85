"""Linear models over fixed features, solved exactly for each fold.

Sums over the folds are taken once, so leaving a fold out costs a subtraction and one small solve.
No array has a row for every example and a column for every class.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from jaxnoise.estimates._internal import chunks
from jaxnoise.judges._arithmetic import compute, for_each, placed

RowFunction = Callable[[np.ndarray], np.ndarray]  # Row numbers to an array with a row for each.
Lift = Callable[[Any, Any, Any], Any]  # An array module, inputs and landmarks to features.

LANDMARKS = 1000
_ROWS_TO_CHOOSE_BY = 2000
_PENALTIES = 4.0 ** np.arange(-3, 6)


def _as_they_are(xp: Any, inputs: Any, landmarks: Any) -> Any:
    return inputs


def _products(xp: Any, inputs: Any, landmarks: Any) -> Any:
    return inputs @ landmarks.T


def _gaussians(xp: Any, inputs: Any, landmarks: Any) -> Any:
    # The last two columns make one product give minus the squared distances.
    left, right = (xp.einsum("nd,nd->n", x, x)[:, None] for x in (inputs, landmarks))
    left = xp.concatenate([inputs, left, xp.ones_like(left)], axis=1)
    right = xp.concatenate([2 * landmarks, -xp.ones_like(right), -right], axis=1)
    usual = 2 * landmarks.var(0).sum()  # The mean squared distance of two rows.
    return xp.exp((left @ (right / xp.where(usual > 0, usual, 1)).T).clip(-50, 0))


def _lifted(xp: Any, inputs: Any, landmarks: Any, centre: Any, *, lift: Lift) -> tuple[Any]:
    return (lift(xp, inputs, landmarks) - centre,)


def _moments(xp: Any, inputs: Any, targets: Any, real: Any, *basis: Any, lift: Lift) -> Any:
    x = _lifted(xp, inputs, *basis, lift=lift)[0]
    x *= real
    return x.T @ x, (targets.T @ x).T


def _scores(xp: Any, inputs: Any, weights: Any, *basis: Any, lift: Lift) -> tuple[Any]:
    return (_lifted(xp, inputs, *basis, lift=lift)[0] @ weights,)


class Ridge:
    """Ridge regression of the targets on some features, with a model for each left-out fold.

    The penalty is the one that does best on held-out folds.

    Args:
        inputs: Gives the inputs of some rows.
        targets: ``[N, K]``.
        fold: Each row's fold.
        kernel: Whether to learn from each row's Gaussian similarity to some landmark rows (the
            Nystrom method). Otherwise it learns from the inputs themselves or, if they are very
            wide, within the span of those rows.
        exclusive: Whether each row has exactly one class.
    """

    def __init__(
        self,
        inputs: RowFunction,
        targets: scipy.sparse.csr_array,
        fold: np.ndarray,
        kernel: bool,
        exclusive: bool = True,
    ) -> None:
        self._inputs, self._fold, self._exclusive = inputs, fold, exclusive
        self._classes = targets.shape[1]
        if not exclusive:  # A column that makes each row's sum 1, as ``_without_prior`` needs.
            targets = scipy.sparse.hstack([targets, 1 - targets.sum(1)[:, None]], "csr")
        self._members = [np.flatnonzero(fold == number) for number in range(fold.max() + 1)]
        landmarks = inputs(np.random.default_rng(0).permutation(len(fold))[:LANDMARKS])
        linear = _as_they_are if landmarks.shape[1] <= LANDMARKS else _products
        self._lift = _gaussians if kernel else linear
        some = self._lift(np, landmarks, landmarks)
        self._basis = placed(landmarks), placed(some.mean(0))
        self._size = some.shape[1]
        self._width = max(self._size, landmarks.shape[1], targets.shape[1])
        metric = np.eye(some.shape[1])  # The penalty is weights @ metric @ weights.
        if self._lift is not _as_they_are:
            # Landmarks may repeat, and rounding must not make their matrix singular.
            metric = some + 1e-3 * (some.diagonal().mean() or 1) * metric

        moments = for_each(lambda rows: self._sum(rows, targets), self._members)
        grams, sums = zip(*moments, strict=True)
        sizes = [targets[rows].sum(0) for rows in self._members]
        gram, total, size = map(_total, (grams, sums, sizes))
        # In this unit, a penalty of 1 weighs as much as one example in every direction.
        unit = _trace_of_ratio(gram, metric) / len(fold)
        self._metric = metric * (unit if unit > 0 else 1)
        # The products were rounded to float32, which could leave a direction below zero.
        gram += np.diag(gram.diagonal() * len(gram) * np.finfo(np.float32).eps / 4)
        self._grams = [np.subtract(gram, own, out=own) for own in grams]
        self._sums = [np.subtract(total, own, out=own) for own in sums]
        self._sizes = [size - own + 1 for own in sizes]
        penalty = self._choose_penalty(targets)
        self._models = for_each(lambda number: self._model(number, penalty), range(len(sizes)))
        del self._grams, self._sums

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """``[rows, 2, K]``, held out: the regression's, and those of linear discriminant analysis.

        Only the second can single out a class that lies between two others. It needs classes that
        are exclusive, and is left out otherwise.
        """
        scores = np.empty((len(rows), len(self._models[0][1])), np.float32)

        def fill(number: int) -> None:
            weights, offset = self._models[number]
            inside = np.flatnonzero(self._fold[rows] == number)
            for part in chunks(len(inside), self._width):
                some = inside[part]
                inputs = self._inputs(rows[some])
                found = compute(_scores, [inputs], (weights, *self._basis), lift=self._lift)[0]
                scores[some] = found[: len(some)] + offset

        for_each(fill, range(len(self._models)))
        return scores.reshape(len(rows), -1, self._classes)

    def _sum(self, rows: np.ndarray, targets: scipy.sparse.csr_array) -> tuple[Any, Any]:
        gram, total = np.zeros((self._size, self._size)), np.zeros((self._size, targets.shape[1]))
        for part in chunks(len(rows), self._width):
            some = rows[part]
            by_row = self._inputs(some), targets[some], np.ones((len(some), 1), np.float32)
            squares, products = compute(_moments, by_row, self._basis, lift=self._lift)
            gram += squares
            total += products
        return gram, total

    def _matrix(self, number: int, penalty: float) -> np.ndarray:
        matrix = penalty * self._metric
        matrix += self._grams[number]
        return matrix

    def _model(self, number: int, penalty: float) -> tuple[Any, np.ndarray]:
        total, size = self._sums[number], self._sizes[number]
        weights = _solve(self._matrix(number, penalty), total)
        if not self._exclusive:
            weights = _without_prior(weights, size)[:, :-1].astype(np.float32)
            return placed(weights), np.zeros(self._classes, np.float32)
        if len(size) < len(total):
            # Woodbury's identity turns the total scatter's inverse into the within-class one's.
            within = np.linalg.solve(np.diag(size) - total.T @ weights, weights.T).T
        else:
            within = _solve(self._matrix(number, penalty) - total / size @ total.T, total / size)
        within *= size.sum()
        offset = (total / size * within).sum(0) / -2
        both = np.hstack([_without_prior(weights, size), within], dtype=np.float32)
        return placed(both), np.hstack([0 * offset, offset], dtype=np.float32)

    def _choose_penalty(self, targets: scipy.sparse.csr_array) -> float:
        """Climb to the penalty whose held-out scores correlate best with the targets."""
        folds = -(-_ROWS_TO_CHOOSE_BY * len(self._members) // len(self._fold))
        judged = [rows[:_ROWS_TO_CHOOSE_BY] for rows in self._members[:folds]]
        features = for_each(
            lambda rows: compute(_lifted, [self._inputs(rows)], self._basis, lift=self._lift),
            judged,
        )
        wanted = targets[np.concatenate(judged)].toarray()[:, : self._classes]
        wanted -= wanted.mean(0)

        def held_out(number: int, penalty: float) -> np.ndarray:
            weights = _solve(self._matrix(number, penalty), self._sums[number])
            weights = _without_prior(weights, self._sizes[number]).astype(np.float32)
            return features[number][0][: len(judged[number])] @ weights[:, : self._classes]

        @functools.cache
        def agreement(step: int) -> float:
            with_penalty = functools.partial(held_out, penalty=_PENALTIES[step])
            scores = np.concatenate(for_each(with_penalty, range(len(judged))), dtype=np.float64)
            return float((scores * wanted).sum() / (np.linalg.norm(scores) + 1e-30))

        best = len(_PENALTIES) // 2
        for move in (-1, 1):
            while 0 <= best + move < len(_PENALTIES) and agreement(best + move) > agreement(best):
                best += move
        return float(_PENALTIES[best])


def _total(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return functools.reduce(operator.iadd, arrays[1:], arrays[0].copy())


def _solve(matrix: np.ndarray, sums: np.ndarray) -> np.ndarray:
    factor = scipy.linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, sums, check_finite=False)


def _trace_of_ratio(matrix: np.ndarray, metric: np.ndarray) -> float:
    """``trace(inv(metric) @ matrix)``. LAPACK gives one triangle of the inverse."""
    inverse = scipy.linalg.lapack.dpotri(scipy.linalg.cholesky(metric))[0]
    return float(2 * np.vdot(inverse.T, matrix) - inverse.diagonal() @ matrix.diagonal())


def _without_prior(weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The weights for targets from which each class's share was subtracted."""
    return weights - weights.sum(1, keepdims=True) * sizes / sizes.sum()
