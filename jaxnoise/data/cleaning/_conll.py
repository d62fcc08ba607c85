"""Changing tags in a CoNLL file, and no other byte. Its records are its words."""

from typing import Any

from jaxnoise._errors import InputError
from jaxnoise.data.tables._places import TableFile
from jaxnoise.data.tables._text import read_text
from jaxnoise.data.words._conll import DOCUMENT_START, cell_spans, read_columns


class ConllEditor:
    def __init__(self, file: TableFile) -> None:
        self._source = read_text(file.path, quietly=True)
        self._words, _, tag = read_columns(self._source)
        self._tag, self._lines = tag or 0, self._source.lines

    def get(self, record: int, column: str) -> str:
        return self._words[record].cells[self._tag]

    def set(self, record: int, column: str, value: Any) -> None:
        if len(str(value).split()) != 1:
            raise InputError(
                f"{self._source.path} cannot hold the tag {value!r}, which has a space"
            )
        line = self._lines[number := self._words[record].number]
        start, stop = cell_spans(line)[self._tag]
        self._lines[number] = line[:start] + str(value) + line[stop:]

    def without(self, records: frozenset[int]) -> bytes:
        """A sentence takes along the comments above it, and the blank line below it."""
        lines, gone = self._lines, {self._words[record].number for record in records}
        for number in sorted(gone):
            above = number - 1
            while above >= 0 and above not in gone and _is_comment(lines[above]):
                gone.add(above)
                above -= 1
            if number + 1 < len(lines) and not lines[number + 1].strip():
                gone.add(number + 1)
        kept = (line for number, line in enumerate(lines) if number not in gone)
        return self._source.encode("".join(kept))


def _is_comment(line: str) -> bool:
    return bool(line.strip()) and DOCUMENT_START not in line
