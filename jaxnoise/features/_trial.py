"""Letting held-out labels choose between ways to read a table, on a sample of its rows."""

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.estimates._internal import HeldOutRidge, linear_kernel, one_hot
from jaxnoise.features._rule import rounded

SAMPLED = 1500
_SHARES = (1 / 3, 2 / 3)  # Of the spread of all inputs, that new ones may have.


class Trial:
    """A sample of a labelled training set. Its methods take the inputs of ``rows`` alone.

    Of rows with equal cells it has one, or each would predict the other.
    """

    def __init__(self, train: Dataset, size: int = SAMPLED) -> None:
        assert train.table is not None and train.labels is not None
        drawn = np.random.default_rng(0).permutation(len(train))[: 2 * size]
        cells = zip(
            *(map(str, raw[drawn].tolist()) for raw in train.table.columns.values()), strict=True
        )
        self.rows = np.array(list(dict(zip(cells, drawn, strict=True)).values()))[:size]
        self.groups = self.rows if train.groups is None else train.groups[self.rows]
        present, self.labels = np.unique(train.strata[self.rows], return_inverse=True)
        self.targets = one_hot(self.labels, len(present)).toarray()
        self.luck = max(0.01, 5 / len(self.rows))  # A gain in skill that chance seldom gives.

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """About each class's probability, by a model that has not seen the row or its group."""
        return self._ridge(linear_kernel(inputs)[0]).held_out(self.targets) + self.targets.mean(0)

    def skill(self, inputs: np.ndarray) -> float:
        """What the inputs add to the mean log probability of a held-out label."""
        return self._ridge(linear_kernel(inputs)[0]).skill(self.targets)

    def weight(self, inputs: np.ndarray, extra: np.ndarray) -> float:
        """What to multiply ``extra`` by beside ``inputs``, or 0 if it adds no skill."""
        (old, old_unit), (new, new_unit) = linear_kernel(inputs), linear_kernel(extra)
        before, *after = (
            self._ridge(old + share * (new - old)).skill(self.targets) for share in (0, *_SHARES)
        )
        if max(after) < before + self.luck:
            return 0.0
        share = _SHARES[int(np.argmax(after))]
        return rounded(np.sqrt(share / (1 - share) * old_unit / new_unit))

    def _ridge(self, kernel: np.ndarray) -> HeldOutRidge:
        return HeldOutRidge(kernel, self.groups)


def first_of_each(*keys: np.ndarray) -> np.ndarray:
    """The position of the first row with each combination of these keys."""
    return np.unique(np.stack(keys, 1), axis=0, return_index=True)[1]
