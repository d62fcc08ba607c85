"""Where DGCE wins and where it loses, worked out from a table's numbers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from experiments.papers._experiment import Entry, Table

# 1 where more is better. How many training labels were fitted is no contest.
DIRECTION = {"test_accuracy": 1, "ilsvrc12_accuracy": 1, "backdoor_success_rate": -1}


class Duel(NamedTuple):
    """A DGCE entry against the best of its rivals; a negative margin is a loss."""

    entry: Entry
    rival: str
    margin: float


def duels(table: Table, value: Callable[[Entry], float | None]) -> Iterator[Duel]:
    """DGCE meets every row without it; a method's DGCE form meets that method."""
    scores = [
        (entry, DIRECTION[entry.metric] * number)
        for entry in table.entries
        if entry.metric in DIRECTION and (number := value(entry)) is not None
    ]
    for entry, score in scores:
        rivals = [
            (other_score, other.row)
            for other, other_score in scores
            if other.column == entry.column and _meets(entry.row, other.row)
        ]
        if rivals:
            best, rival = max(rivals)
            yield Duel(entry, rival, round(score - best, 2))


def _meets(row: str, other: str) -> bool:
    return "DGCE" not in other if row == "DGCE" else row == f"{other}+DGCE"
