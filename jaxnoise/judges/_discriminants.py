"""Linear models over fixed features, solved exactly for each fold.

Sums over the folds are taken once, so leaving a fold out costs a subtraction and one small solve.
No array has a row for every example and a column for every class.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import scipy.linalg
import scipy.sparse

from jaxnoise.judges._neighbours import chunks

RowFunction = Callable[[np.ndarray], np.ndarray]  # Row numbers to an array with a row for each.

LANDMARKS = 1000
_ROWS_TO_CHOOSE_BY = 2000
_PENALTIES = 4.0 ** np.arange(-3, 6)


class Ridge:
    """Ridge regression of the classes on some features, with a model for each left-out fold.

    Args:
        features: Gives the features of some rows.
        fold: Each row's fold.
        metric: The penalty is ``weights @ metric @ weights``. The identity by default.
    """

    def __init__(
        self, features: RowFunction, fold: np.ndarray, metric: np.ndarray | None = None
    ) -> None:
        self._fold = fold
        self._members = [np.flatnonzero(fold == number) for number in range(fold.max() + 1)]
        some = features(np.random.default_rng(0).permutation(len(fold))[:LANDMARKS])
        self._raw, self._centre, self._width = features, some.mean(0), some.shape[1]
        grams = [sum(x.T @ x for _, x in self._read(rows)) for rows in self._members]
        total = sum(grams)
        self._grams = [total - gram for gram in grams]
        metric = np.eye(self._width) if metric is None else metric
        # In this unit, a penalty of 1 weighs as much as one example in every direction.
        unit = np.trace(np.linalg.solve(metric, total)) / len(fold)
        self._metric = metric * (unit if unit > 0 else 1)

    def fit(self, targets: scipy.sparse.csr_array) -> tuple[RowFunction, RowFunction]:
        """Learn ``targets [N, K]``, with the penalty that does best on held-out folds.

        Returns:
            Two held-out scores for the classes: the regression's, and those of linear discriminant
            analysis. Only the second can single out a class that lies between two others.
        """
        zeros = np.zeros((self._width, targets.shape[1]))
        sums = [
            sum(((targets[part].T @ x).T for part, x in self._read(rows)), zeros)
            for rows in self._members
        ]
        sizes = [targets[rows].sum(0) for rows in self._members]
        all_sums, all_sizes = sum(sums, zeros), sum(sizes)
        others = [
            (all_sums - own, all_sizes - size + 1) for own, size in zip(sums, sizes, strict=True)
        ]
        penalty = self._choose_penalty(others, targets)
        regressions, discriminants = [], []
        for number, (total, size) in enumerate(others):
            weights = self._solve(number, penalty, total)
            regressions.append((_without_prior(weights, size).astype(np.float32), np.zeros(1)))
            # Woodbury's identity turns the total scatter's inverse into the within-class one's.
            within = np.linalg.solve(np.diag(size) - total.T @ weights, weights.T).T * size.sum()
            offset = (total / size * within).sum(0) / -2
            discriminants.append((within.astype(np.float32), offset.astype(np.float32)))
        return (
            functools.partial(self._held_out, regressions),
            functools.partial(self._held_out, discriminants),
        )

    def _features(self, rows: np.ndarray) -> np.ndarray:
        return self._raw(rows) - self._centre

    def _read(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in chunks(len(rows), self._width):
            yield rows[part], self._features(rows[part]).astype(np.float64)

    def _solve(self, number: int, penalty: float, sums: np.ndarray) -> np.ndarray:
        matrix = self._grams[number] + penalty * self._metric
        factor = scipy.linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        return scipy.linalg.cho_solve(factor, sums, check_finite=False)

    def _choose_penalty(
        self, others: list[tuple[np.ndarray, np.ndarray]], targets: scipy.sparse.csr_array
    ) -> float:
        """Climb to the penalty whose held-out scores correlate best with the targets."""
        folds = -(-_ROWS_TO_CHOOSE_BY * len(others) // len(self._fold))
        judged = [rows[:_ROWS_TO_CHOOSE_BY] for rows in self._members[:folds]]
        features = [self._features(rows) for rows in judged]
        wanted = targets[np.concatenate(judged)].toarray()
        wanted -= wanted.mean(0)

        @functools.cache
        def agreement(step: int) -> float:
            scores = np.concatenate(
                [
                    x @ _without_prior(self._solve(number, _PENALTIES[step], total), size)
                    for number, (x, (total, size)) in enumerate(zip(features, others, strict=False))
                ]
            )
            return float((scores * wanted).sum() / (np.linalg.norm(scores) + 1e-30))

        best = len(_PENALTIES) // 2
        for move in (-1, 1):
            while 0 <= best + move < len(_PENALTIES) and agreement(best + move) > agreement(best):
                best += move
        return float(_PENALTIES[best])

    def _held_out(
        self, models: list[tuple[np.ndarray, np.ndarray]], rows: np.ndarray
    ) -> np.ndarray:
        scores = np.empty((len(rows), models[0][0].shape[1]), np.float32)
        for number, (weights, offset) in enumerate(models):
            inside = np.flatnonzero(self._fold[rows] == number)
            for part in chunks(len(inside), self._width):
                scores[inside[part]] = self._features(rows[inside[part]]) @ weights + offset
        return scores


def _without_prior(weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The weights for targets from which each class's share was subtracted."""
    return weights - weights.sum(1, keepdims=True) * sizes / sizes.sum()


def linear(inputs: RowFunction, fold: np.ndarray) -> Ridge:
    """On the inputs themselves or, if they are very wide, within the span of some of them."""
    if inputs(np.arange(1)).shape[1] <= LANDMARKS:
        return Ridge(inputs, fold)
    landmarks = _landmarks(inputs, len(fold))
    return _on_landmarks(lambda x: x @ landmarks.T, inputs, landmarks, fold)


def kernel(inputs: RowFunction, fold: np.ndarray) -> Ridge:
    """On each row's Gaussian similarity to some landmark rows (the Nystrom method)."""
    landmarks = _landmarks(inputs, len(fold))
    squares = np.einsum("nd,nd->n", landmarks, landmarks)
    usual = 2 * landmarks.var(0).sum() or np.float32(1)  # The mean squared distance of two rows.

    def similarity(x: np.ndarray) -> np.ndarray:
        closeness = 2 * x @ landmarks.T
        closeness -= squares
        closeness -= np.einsum("nd,nd->n", x, x)[:, None]
        closeness /= usual
        return np.exp(closeness.clip(-50, 0, out=closeness), out=closeness)

    return _on_landmarks(similarity, inputs, landmarks, fold)


def _landmarks(inputs: RowFunction, count: int) -> np.ndarray:
    return inputs(np.random.default_rng(0).permutation(count)[:LANDMARKS])


def _on_landmarks(
    similarity: RowFunction, inputs: RowFunction, landmarks: np.ndarray, fold: np.ndarray
) -> Ridge:
    metric = similarity(landmarks).astype(np.float64)
    # Landmarks may repeat, and rounding must not make their matrix singular.
    metric += 1e-3 * (metric.diagonal().mean() or 1) * np.eye(len(metric))
    return Ridge(lambda rows: similarity(inputs(rows)), fold, metric)
