"""Numeric columns: placeholders count as empty, extreme cells are capped, long tails shortened.

With five or more empty cells, a further input marks them. At prediction, a value that lies outside
the training range by more than that range's length is capped, with a warning.
"""

import dataclasses
from typing import Self, TypeVar

import numpy as np

from jaxnoise.data._internal import is_numeric, strays
from jaxnoise.features._category_rule import FEW_VALUES
from jaxnoise.features._rule import Cells, Rule, Topic, rounded

T = TypeVar("T", float, np.ndarray)

# What people write for "unknown". As float32 too, which arrays are read as.
_NINES = 10.0 ** np.arange(2, 13) - 1
NINES = np.union1d(_NINES, _NINES.astype(np.float32))
GAP = 10  # An extreme cell is this many times as far from the middle as any ordinary one.
LEAST_ROWS = 20  # Among fewer, wide gaps come about by chance.
RARE_SHARE = 0.02  # More far cells than this are a second group of values, not mistakes.
LEAST_REPEATS = 5  # From this many rows, a value is written on purpose and can be learnt from.
LONG_TAIL = 3  # Standard deviation over median deviation: 1.5 if normal, 2.1 if exponential.

EMPTY = Topic("empty or unreadable cells count as the median in {}", is_caution=False)
PLACEHOLDERS = Topic("values that look like placeholders count as empty cells in {}")
EXTREME = Topic("extreme cells are capped in {}; check them for typing errors")
OUTSIDE = Topic(
    "values lie far outside the training set's usual range in {}; predictions for them may be wrong"
)


@dataclasses.dataclass(frozen=True)
class Value(Rule):
    """A number as it is. Its fields are those of ``Number``."""

    kind = "value"
    width = 1
    reads_numbers = True
    median: float
    mark: str | None = None

    def apply(self, cells: Cells) -> np.ndarray:
        values = cells.numbers(self.mark)
        cells.note_rows(EMPTY, np.isnan(values))
        return np.nan_to_num(values, nan=self.median)[:, None]


@dataclasses.dataclass(frozen=True)
class Number(Rule):
    """A number with a spread of about 1, then, if ``marks_empty``, whether the cell was empty.

    Attributes:
        low: The least ordinary value of the training set.
        median: Their median, which becomes 0 and stands in for an empty cell.
        high: The greatest.
        scale: What the distance from the median is divided by.
        placeholder: A value that means "unknown". Far-off values such as -999 always do.
        log_from: For a long tail, the point from which distances are taken as logarithms.
        log_above: The distance below which they stay as they are.
        marks_empty: Whether enough cells were empty for that to be an input.
        mark: The decimal mark that the training table showed, for new rows that show none.
    """

    kind = "number"
    reads_numbers = True
    low: float
    median: float
    high: float
    scale: float = 1.0
    placeholder: float | None = None
    log_from: float | None = None
    log_above: float = 1.0
    marks_empty: bool = False
    mark: str | None = None

    @classmethod
    def fit(cls, cells: Cells) -> Self | None:
        values = cells.numbers()
        if np.isnan(values).all() or not (is_numeric(cells.raw, values) or _has_gaps(cells)):
            return None
        return dataclasses.replace(cls.describe(cells.name, values), mark=cells.mark)

    @classmethod
    def describe(cls, name: str, values: np.ndarray, long_tail: float = LONG_TAIL) -> Self:
        """The rule for these values, of which at least one is not NaN."""
        known = values[~np.isnan(values)]
        rule = cls._of_ordinary(name, known)
        ordinary = known[(rule.low <= known) & (known <= rule.high)]
        distances = np.abs(ordinary[ordinary != rule.median] - rule.median)
        if len(distances) and ordinary.std() > long_tail * np.median(distances):
            rule = rule._with_logarithm(ordinary, float(np.median(distances)))
        two_values = np.isin(ordinary, (rule.low, rule.high)).all()
        # Dividing a rare 0/1 column by its standard deviation would blow it up.
        scale = (rule.high - rule.low) / 2 if two_values else rule.centred(ordinary).std()
        empty = np.isnan(values) | rule.is_placeholder(values)
        return dataclasses.replace(
            rule, scale=rounded(scale) or 1.0, marks_empty=bool(empty.sum() >= LEAST_REPEATS)
        )

    @classmethod
    def _of_ordinary(cls, name: str, known: np.ndarray) -> Self:
        """The range and the median of what is neither a placeholder nor extreme."""
        nines = np.isin(np.abs(known), NINES)
        others = known[~nines]
        if nines.any() and len(np.unique(others)) > 1:
            known = known[~(nines & cls._of_ordinary(name, others).is_placeholder(known))]
        extreme, placeholder = _isolated(known)
        low, median, high = np.quantile(known[~extreme], [0, 0.5, 1], method="lower").tolist()
        return cls(name, low, median, high, placeholder=placeholder)

    def _with_logarithm(self, ordinary: np.ndarray, usual_distance: float) -> Self:
        # Amounts and counts crowd against their floor, and matter by their ratio to each other.
        if self.median - self.low < (self.high - self.median) / GAP:
            small = np.quantile(ordinary[ordinary > self.low] - self.low, 0.1)
            return dataclasses.replace(self, log_from=self.low, log_above=rounded(small))
        return dataclasses.replace(self, log_from=self.median, log_above=rounded(usual_distance))

    @property
    def width(self) -> int:
        return 1 + self.marks_empty

    def apply(self, cells: Cells) -> np.ndarray:
        return self.scaled(self.cleaned(cells.numbers(self.mark), cells))

    def is_placeholder(self, values: np.ndarray) -> np.ndarray:
        # 999 may be a price: it must be twice the highest value, and well clear of the spread.
        above = values > max(0, 2 * self.high, self.median + 3 * (self.high - self.median))
        below = values < min(0, 2 * self.low, self.median - 3 * (self.median - self.low))
        nines = (above | below) & np.isin(np.abs(values), NINES)
        return nines if self.placeholder is None else nines | (values == self.placeholder)

    def cleaned(self, values: np.ndarray, cells: Cells) -> np.ndarray:
        """With NaN for placeholders and a cap on extreme values, both of which are named."""
        cells.note_rows(EMPTY, np.isnan(values))
        placeholders = self.is_placeholder(values)
        cells.note_rows(PLACEHOLDERS, placeholders)
        values = np.where(placeholders, np.nan, values)
        least, most = reach(self.low, self.high)
        far = (values < least) | (values > most)
        cells.note_rows(EXTREME if cells.job.training else OUTSIDE, far)
        return np.clip(values, least, most)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """The distance from the median. Near the median it is in the column's own unit."""
        if self.log_from is None:
            return values - self.median
        middle = (self.median - self.log_from) / self.log_above
        logarithms = np.arcsinh((values - self.log_from) / self.log_above) - np.arcsinh(middle)
        return logarithms * self.log_above * np.hypot(1, middle)

    def scaled(self, cleaned: np.ndarray) -> np.ndarray:
        # Nearly a straight line within three standard deviations, and a logarithm beyond.
        softened = 3 * np.arcsinh(self.centred(cleaned) / (3 * self.scale))
        return np.stack([np.nan_to_num(softened), np.isnan(cleaned)][: 1 + self.marks_empty], 1)


def _has_gaps(cells: Cells) -> bool:
    """Whether the cells that are no numbers repeat a few words, such as "unknown" or "<5"."""
    values = cells.numbers()
    distinct = len(np.unique(values[~np.isnan(values)]))
    return distinct > max(FEW_VALUES, 4 * len(set(strays(cells.raw, values))))


def reach(low: T, high: T) -> tuple[T, T]:
    """How far a value may lie outside a range and not be called far: by the range's length."""
    return 2 * low - high, 2 * high - low


def _isolated(known: np.ndarray) -> tuple[np.ndarray, float | None]:
    """Which values a wide gap parts from the rest, and the one of them that is a placeholder.

    A long tail has no such gap. Each distinct value counts once, so that a placeholder is found
    however many rows hold it.
    """
    values, counts = np.unique(known, return_counts=True)
    distances = np.abs(values - np.median(values))
    order = np.argsort(distances, kind="stable")
    values, counts, distances = values[order], counts[order], distances[order]
    gaps = 1 + np.flatnonzero((distances[1:] > GAP * distances[:-1]) & (distances[:-1] > 0))
    for first in gaps[gaps > len(values) / 2] if len(known) >= LEAST_ROWS else ():
        huge = np.abs(values[first:]) > GAP * np.abs(values[:first]).max()
        repeats = np.where(huge & (counts[first:] >= LEAST_REPEATS), counts[first:], 0)
        if counts[first:].sum() - repeats.max() <= max(2, RARE_SHARE * len(known)):
            placeholder = float(values[first:][repeats.argmax()]) if repeats.any() else None
            return np.isin(known, values[first:]), placeholder
    return np.zeros(len(known), bool), None
