"""Columns whose cells are lists of numbers: embeddings that the user has made."""

import collections
import dataclasses
from typing import Self

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.features._number_rule import EXTREME, GAP, OUTSIDE
from jaxnoise.features._rule import EMBEDDING_LENGTH, READABLE_SHARE, Cells, Rule, Topic, rounded

EMPTY_LISTS = Topic("empty or unreadable lists count as zeros in {}", is_caution=False)


@dataclasses.dataclass(frozen=True)
class Embedding(Rule):
    """The list, divided by one number: its entries share a unit, and their spread has a meaning.

    Attributes:
        length: How many numbers a cell holds.
        scale: What they are divided by.
        largest: The greatest size of an entry in the training set's ordinary rows.
    """

    kind = "list"
    length: int
    scale: float
    largest: float

    @classmethod
    def fit(cls, cells: Cells) -> Self | None:
        if (lists := _lists(cells)) is None:
            return None
        rows, length = lists[np.isfinite(lists).all(1) & lists.any(1)], lists.shape[1]
        if not len(rows):
            return cls(cells.name, length, 1.0, 0.0)
        sizes = np.abs(rows).max(1)
        ordinary = sizes <= GAP * np.quantile(sizes, 0.9, method="lower")
        spread = np.sqrt(rows[ordinary].var(0, dtype=np.float64).sum())
        weight = min(EMBEDDING_LENGTH, np.sqrt(length))
        scale = rounded(spread / weight) or 1.0
        return cls(cells.name, length, scale, rounded(sizes[ordinary].max()))

    @property
    def width(self) -> int:
        return self.length

    def apply(self, cells: Cells) -> np.ndarray:
        rows = _lists(cells)
        if rows is None and not cells.counts:
            rows = np.full((len(cells.raw), self.length), np.nan)
        if rows is None or rows.shape[1] != self.length:
            raise InputError(
                f"column {self.name!r} must hold lists of {self.length} numbers, as it did in "
                "the training set; make them the same way"
            )
        empty = ~np.isfinite(rows)
        rows = np.where(empty, 0, rows)
        sizes = np.abs(rows).max(1, keepdims=True)
        far = sizes > 3 * self.largest
        far_topic = EXTREME if cells.job.training else OUTSIDE
        for topic, named in ((EMPTY_LISTS, empty.any(1)), (far_topic, far[:, 0])):
            if named.any():
                cells.note(topic, f"id {listed(cells.ids[named], 3)}")
        return np.where(far, np.clip(rows, -self.largest, self.largest), rows) / self.scale


def _lists(cells: Cells) -> np.ndarray | None:
    """``[rows, length]`` with NaN in the empty rows, if most cells are lists of one length."""
    if cells.raw.ndim == 2:
        return cells.raw
    if cells.raw.dtype != object or not next(filter(None, cells.texts), "").startswith("["):
        return None
    lists = list(map(_written_list, cells.texts))
    lengths = collections.Counter(len(row) for row in lists if row is not None)
    [(length, count)] = lengths.most_common(1)
    if not length or count < READABLE_SHARE * lengths.total():
        return None
    empty = np.full(length, np.nan, np.float32)
    return np.stack([row if row is not None and len(row) == length else empty for row in lists])


def _written_list(text: str) -> np.ndarray | None:
    """A CSV file holds a list as the text ``[0.1, 0.2]``, or as ``[0.1 0.2]`` if NumPy wrote it."""
    if not text:
        return None
    try:
        with np.errstate(over="ignore"):  # Too large a number becomes infinite, and so is empty.
            return np.array(text.strip("[]").replace(",", " ").split(), np.float32)
    except ValueError:
        return np.zeros(0, np.float32)
