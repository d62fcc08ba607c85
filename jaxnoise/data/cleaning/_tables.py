"""Putting the changes into the files that the rows came from, whatever their format."""

import collections
import itertools
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote, unquote

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data.cleaning._changes import Changes
from jaxnoise.data.cleaning._conll import ConllEditor
from jaxnoise.data.cleaning._delimited import DelimitedEditor
from jaxnoise.data.cleaning._json import JsonEditor
from jaxnoise.data.cleaning._parquet import ParquetEditor
from jaxnoise.data.cleaning._values import Style, is_empty
from jaxnoise.data.cleaning._workbook import WorkbookEditor
from jaxnoise.data.images._image_tables import flag_columns
from jaxnoise.data.labels._label_set import LabelSet
from jaxnoise.data.tables import _files, _parquet
from jaxnoise.data.tables._places import TableFile
from jaxnoise.data.words._conll import is_conll


class Editor(Protocol):
    """One file, by the records that its reader counted. All that is not set stays as it is."""

    def get(self, record: int, column: str) -> Any:
        """The value as the file stores it."""

    def set(self, record: int, column: str, value: Any) -> None: ...

    def without(self, records: frozenset[int]) -> bytes:
        """The new file."""


def _editor(file: TableFile) -> Editor:
    name = file.path.name.lower()
    if is_conll(file.path):
        return ConllEditor(file)
    if name.endswith(_parquet.SUFFIXES):
        return ParquetEditor(file)
    if name.endswith(_files.JSON):
        return JsonEditor(file)
    return WorkbookEditor(file) if name.endswith(_files.WORKBOOKS) else DelimitedEditor(file)


def edited_tables(changes: Changes) -> dict[Path, bytes]:
    """The new contents of each file that changes."""
    places = changes.rows.places
    assert places is not None
    touched = collections.defaultdict(list)
    for row in sorted({*changes.labels, *changes.gone}):
        touched[places[row]["file"]].append(row)
    contents: dict[Path, bytes] = {}
    for file, rows in touched.items():
        edit = _Edit(changes, file, places)
        relabelled = {row: changes.labels[row] for row in rows if row in changes.labels}
        gone = [row for row in rows if row in changes.gone]
        if edit.partition is None:
            for row, label in relabelled.items():
                edit.relabel(row, label)
        else:
            gone += relabelled
            for label in dict.fromkeys(relabelled.values()):
                target = _part_for(label, edit.partition, file.path, contents)
                contents[target] = edit.only(r for r in relabelled if relabelled[r] == label)
        contents[file.path] = edit.without(gone)
    return contents


def _part_for(label: Any, column: str, source: Path, taken: Container[Path]) -> Path:
    """A new part for rows that move, where the labels are in folders such as ``label=cat``."""
    names = list(source.parent.parts)
    level = max(n for n, name in enumerate(names) if unquote(name).startswith(f"{column}="))
    folders = Path(*names[:level]).iterdir()
    wanted = f"{column}={label}"
    found = (folder.name for folder in folders if unquote(folder.name) == wanted)
    names[level] = next(found, quote(wanted, safe="= "))
    stem, dot, suffix = source.name.partition(".")
    paths = (Path(*names, f"{stem}-{number}{dot}{suffix}") for number in itertools.count(2))
    return next(path for path in paths if not (path.exists() or path in taken))


class _Edit:
    def __init__(self, changes: Changes, file: TableFile, places: np.ndarray) -> None:
        self._editor, self._file = _editor(file), file
        self._rows, self._schema = changes.rows, changes.schema
        self._records: list[int] = places["record"].tolist()
        self._own = np.unique(places["record"][places["file"] == file]).tolist()
        self._styles: dict[str, Style] = {}
        table, words = self._rows.table, self._rows.words
        names = [self._rows.labels_from] if self._rows.labels_from else self._schema.label_columns
        if words is not None and words.column and not self._rows.labels_from:
            names = [words.column]
        elif table is not None:
            names = list(filter(None, map(table.find, names)))
        self._columns = list(names)
        self.partition = next((name for name in names if name in file.partitions), None)

    def without(self, rows: Iterable[int]) -> bytes:
        return self._editor.without(frozenset(self._records[row] for row in rows))

    def only(self, rows: Iterable[int]) -> bytes:
        return self._editor.without(frozenset(self._own) - {self._records[row] for row in rows})

    def relabel(self, row: int, label: Any) -> None:
        record, words = self._records[row], self._rows.words
        if not self._columns:
            self._flag(record, label)
        elif words is not None and words.column is not None:
            column, sentence = self._columns[0], words.sentences[words.sentence[row]]
            old, position = self._editor.get(record, column), int(words.position[row])
            new = self._style(column).with_item(old, position, label, len(sentence))
            self._editor.set(record, column, new)
        else:
            # Every vote that was cast becomes the decided label, so that their majority is it too.
            cast = [c for c in self._columns if not is_empty(self._editor.get(record, c))]
            for column in cast or self._columns[:1]:
                new = self._style(column).cell(label, self._editor.get(record, column))
                self._editor.set(record, column, new)

    def _flag(self, record: int, label: Any) -> None:
        """Roboflow has a column for each class."""
        table = self._rows.table
        assert table is not None
        columns = flag_columns(table.without(self._rows.image_column, "id"))
        wanted = set(map(str, label if isinstance(label, LabelSet) else [label]))
        if strangers := sorted(wanted - set(columns)):
            raise InputError(f"{self._file.path} has no column for {strangers[0]!r}; add one first")
        for column in filter(None, [*columns, table.find("Unlabeled")]):
            self._editor.set(record, column, self._style(column).one(int(column in wanted)))

    def _style(self, column: str) -> Style:
        if column not in self._styles:
            self._styles[column] = Style.of(
                f"{self._file.path}: the column {column!r}",
                self._cells(column),
                names=self._file.class_names.get(column, ()),
                separator=self._schema.label_separator,
                is_typed=isinstance(self._editor, ParquetEditor),
            )
        return self._styles[column]

    def _cells(self, column: str) -> Iterator[Any]:
        cells = (self._editor.get(record, column) for record in self._own)
        return (cell for cell in cells if not is_empty(cell))
