"""Where each row of a table stands in its file, for messages and for writing it back."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

_PLACE = np.dtype([("file", object), ("record", np.int64)])


@dataclasses.dataclass(frozen=True, eq=False)
class TableFile:
    """A file as it was read. Its *records* are its rows, with the header and any blank ones.

    Attributes:
        label_column: The name that its reader looked for.
        headers: The header's cells, if it has one.
        lines: The line where each record starts, from 1, if it has lines.
        class_names: For each column of codes, the name of 0, 1, ...
        partitions: The columns that it gets from its folders' names.
    """

    path: Path
    label_column: str = "label"
    headers: tuple[str, ...] = ()
    lines: Sequence[int] | np.ndarray | None = None
    class_names: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    partitions: tuple[str, ...] = ()

    def position_of(self, column: str) -> int:
        """pandas calls a column without a name ``Unnamed: 3``, and so does a table."""
        return self.headers.index(column) if column in self.headers else int(column.split()[-1])


def places_in(file: TableFile, records: np.ndarray) -> np.ndarray:
    """An array with the fields ``file`` and ``record``, which is taken and joined like a column."""
    places = np.empty(len(records), _PLACE)
    places["file"], places["record"] = file, records
    return places


def where(places: np.ndarray | None, row: int, origin: str) -> str:
    """What a message calls a row."""
    if places is None:
        return f"{origin}: row {row} (from 0)"
    file, record = places[row]
    if file.lines is None:
        return f"{file.path}: row {record} (from 0)"
    return f"{file.path}: line {file.lines[record]}"
