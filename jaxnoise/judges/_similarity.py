"""Exact kernel models on a sample of the rows, for what a thousand landmarks cannot hold."""

import functools

import numpy as np

from jaxnoise.estimates._internal import (
    GAUSSIAN_PENALTY,
    PENALTY,
    Beliefs,
    HeldOutRidge,
    chunks,
    sharpened,
)

MOST_ROWS = 4000


class Similarity:
    """How alike examples are, with 1 for an example and itself.

    Args:
        points: Every example's features.
        groups: A number for each. Those that share one never predict each other.
        linear: Whether to take products, as suits wording, and not a Gaussian of the distance.
        first: Rows that the sample must hold.

    Attributes:
        rows: The sample, in which ``first`` comes first. It has only part of at most one group.
    """

    def __init__(
        self, points: np.ndarray, groups: np.ndarray, linear: bool, first: np.ndarray
    ) -> None:
        self._points, self._groups, self._linear = points, groups, linear
        place = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
        others = np.argsort(place, kind="stable")
        self.rows = np.concatenate([first, others[~np.isin(others, first)]])[:MOST_ROWS]
        sample = points[self.rows]
        self._centre = sample.mean(0)
        self._unit = np.sqrt(sample.var(0).sum()) or np.float32(1)
        self.penalty = PENALTY if linear else GAUSSIAN_PENALTY

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        left = (self._points[rows] - self._centre) / self._unit
        right = left if others is rows else (self._points[others] - self._centre) / self._unit
        products = left @ right.T
        if self._linear:
            return products
        products -= np.einsum("nd,nd->n", left, left)[:, None] / 2
        products -= np.einsum("nd,nd->n", right, right) / 2
        return np.exp(products.clip(-50, 0, out=products), out=products)

    @functools.cached_property
    def kernel(self) -> np.ndarray:
        return self.between(self.rows, self.rows)

    @functools.cached_property
    def ridge(self) -> HeldOutRidge:
        return HeldOutRidge(self.kernel, self._groups[self.rows], self.penalty)

    def among(self, places: np.ndarray, penalty: float) -> HeldOutRidge:
        """A model of some of the sample, by their places in it."""
        rows = self.rows[places]
        return HeldOutRidge(self.kernel[np.ix_(places, places)], self._groups[rows], penalty)

    def scores(self, ridge: HeldOutRidge, targets: np.ndarray) -> np.ndarray:
        """``[N, K]``, held out, from a model of the sample's first rows and their ``targets``."""
        predict, count = ridge.predictor(targets), len(targets)
        learnt, others = self.rows[:count], self.rows[count:]
        scores = np.empty((len(self._points), targets.shape[1]), np.float32)
        scores[learnt] = ridge.held_out(targets)
        scores[others] = predict(self.kernel[count:, :count], self._groups[others])
        rest = np.setdiff1d(np.arange(len(scores)), self.rows)
        for part in chunks(len(rest), count // 4):
            rows = rest[part]
            scores[rows] = predict(self.between(rows, learnt), self._groups[rows])
        return scores

    def class_scales(self, beliefs: Beliefs, num_classes: int) -> np.ndarray:
        """What turns a ridge regression of the beliefs into logits that are true on new rows."""
        believed = np.zeros((len(self.rows), num_classes), np.float32)
        classes, shares = (table[self.rows] for table in beliefs)
        np.add.at(believed, (np.arange(len(classes))[:, None], classes), shares)
        # A rare class's score varies less, so it is stretched to have its turn.
        stretch = (believed.std(0) + 0.01) ** -0.75
        factor = sharpened(self.ridge.held_out(believed) * stretch, believed)[0]
        return (factor * stretch).astype(np.float32)
