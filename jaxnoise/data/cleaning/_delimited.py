"""Changing cells of a CSV or TSV, and no other byte."""

import itertools
import re
from typing import Any

from jaxnoise._errors import InputError
from jaxnoise.data._schema import LATEST_EDITION
from jaxnoise.data.tables._delimited import doubled, read_delimited
from jaxnoise.data.tables._files import names_label
from jaxnoise.data.tables._places import TableFile
from jaxnoise.data.tables._text import read_text


class DelimitedEditor:
    def __init__(self, file: TableFile) -> None:
        self._file, self._source = file, read_text(file.path, quietly=True)
        read = read_delimited(self._source, names_label(file.label_column), LATEST_EDITION)
        self._rows, starts, self._separator, self._quotes = read
        lines = self._source.lines
        self._texts = ["".join(lines[a:b]) for a, b in itertools.pairwise(starts)]
        header = next(
            n for n, row in enumerate(self._rows) if row and {*row} - {""} == {*file.headers} - {""}
        )
        self._quotes_all = self._texts[header].count('"') >= 2 * len(self._rows[header])
        plain = rf"[^{re.escape(self._separator)}\r\n]*"
        self._cell = re.compile(
            plain if self._quotes == '"' else rf' *(?:"(?:[^"]+|"")*+")?{plain}'
        )

    def get(self, record: int, column: str) -> str:
        cells, at = self._rows[record], self._file.position_of(column)
        return cells[at] if at < len(cells) else ""

    def set(self, record: int, column: str, value: Any) -> None:
        if str(value) == self.get(record, column):
            return
        text, at, cells = self._texts[record], self._file.position_of(column), self._rows[record]
        if (lacking := at + 1 - len(cells)) > 0:
            body = text.rstrip("\r\n")
            text = body + self._separator * lacking + text[len(body) :]
            cells += [""] * lacking
        searched, stop = doubled(text) if self._quotes == '\\"' else text, -1
        for _ in range(at + 1):
            start, stop = self._cell.match(searched, stop + 1).span()  # type: ignore[union-attr]
        old = text[start:stop]
        before, after = old[: len(old) - len(old.lstrip())], old[len(old.rstrip()) :]
        is_habit = self._quotes_all or not self._needs_quotes(cells[at])
        new = self._quoted(str(value), is_habit and old.lstrip().startswith('"'))
        cells[at] = str(value)
        self._texts[record] = text[:start] + before + new + after * bool(old.strip()) + text[stop:]

    def _needs_quotes(self, value: str) -> bool:
        return any(sign in value for sign in (self._separator, "\r", "\n", '"'))

    def _quoted(self, value: str, by_habit: bool) -> str:
        if self._quotes != '"':
            is_quoted = by_habit or self._needs_quotes(value)
            return '"' + value.replace('"', self._quotes) + '"' if is_quoted else value
        if self._needs_quotes(value.replace('"', "")):
            raise InputError(f"{self._file.path} quotes no cells, so it cannot hold {value!r}")
        return value

    def without(self, records: frozenset[int]) -> bytes:
        kept = (text for record, text in enumerate(self._texts) if record not in records)
        return self._source.encode("".join(kept))
