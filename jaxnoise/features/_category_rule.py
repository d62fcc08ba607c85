"""Columns of categories."""

import dataclasses
from typing import Self

import numpy as np

from jaxnoise._messages import listed
from jaxnoise.data._internal import is_number, strays
from jaxnoise.features._rule import Cells, Rule, Topic

MOST_CATEGORIES = 100
FEW_VALUES = 20

UNKNOWN = Topic("new or rare values count as no category in {}", is_caution=False)
NOT_NUMERIC = Topic("numbers are read as categories in {}; empty such cells if they are mistakes")


@dataclasses.dataclass(frozen=True)
class Category(Rule):
    """An input for each of the commonest values, which is 1 in the rows that hold it."""

    kind = "category"
    values: tuple[str, ...]

    @classmethod
    def fit(cls, cells: Cells) -> Self:
        numbers = cells.numbers()
        others = strays(cells.raw, numbers)
        if 0 < len(others) < np.isfinite(numbers).sum():
            cells.note(NOT_NUMERIC, f"because of cells such as {others[0][:30]!r}")
        return cls.of(cells)

    @classmethod
    def of(cls, cells: Cells) -> Self:
        common = sorted(cells.counts, key=lambda value: (-cells.counts[value], value))
        return cls(cells.name, tuple(sorted(common[:MOST_CATEGORIES])))

    @property
    def width(self) -> int:
        return len(self.values)

    @property
    def reads_numbers(self) -> bool:
        return all(map(is_number, self.values))

    def apply(self, cells: Cells) -> np.ndarray:
        position = {value: i for i, value in enumerate(self.values)}
        if unknown := sorted(cells.counts.keys() - position.keys()):
            cells.note(UNKNOWN, listed([repr(value[:30]) for value in unknown], 3))
        codes = np.array([position.get(text, -1) for text in cells.folded])
        return codes[:, None] == np.arange(self.width)


def differs_in_most_rows(cells: Cells) -> bool:
    return len(cells.counts) > max(FEW_VALUES, cells.counts.total() / 2)


def has_too_many_values(cells: Cells) -> bool:
    """Whether most rows hold a value that could not be learnt as a category."""
    covered = sum(count for _, count in cells.counts.most_common(MOST_CATEGORIES))
    return differs_in_most_rows(cells) or covered < cells.counts.total() / 2
