"""CoNLL columns: a line for each word, with its tag last, and a blank line after each sentence."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted
from jaxnoise.data._source import Examples
from jaxnoise.data.tables._files import SUFFIXES as TABLE_SUFFIXES
from jaxnoise.data.tables._places import TableFile, places_in
from jaxnoise.data.tables._text import TextFile, read_text
from jaxnoise.data.words._sentences import from_sentences
from jaxnoise.data.words._tags import is_span_tag

SUFFIXES = (".conll", ".conll.gz", ".iob", ".iob2", ".bio")
DOCUMENT_START = "-DOCSTART-"

_BYTES_GLANCED_AT = 4096
_BETWEEN_TABS = re.compile(r"[^\t ](?:[^\t]*[^\t ])?")
_BETWEEN_SPACES = re.compile(r"[^\t ]+")


class Line(NamedTuple):
    number: int  # From 0.
    cells: list[str]
    sentence: int
    document: int


class Columns(NamedTuple):
    lines: list[Line]  # Those that hold a word.
    word: int
    tag: int | None


def is_conll(path: Path) -> bool:
    """Such files also come as ``train.txt`` or ``eng.train``. They never have a header."""
    name = path.name.lower()
    if name.endswith(SUFFIXES):
        return True
    if name.endswith(TABLE_SUFFIXES) and not name.endswith((".txt", ".tsv")):
        return False
    with path.open("rb") as file:
        top = file.read(_BYTES_GLANCED_AT).decode("utf-8-sig", "replace")
    rows = [line.split() for line in top.splitlines()[:-1]]
    tags = [row[-1] if len(row) > 1 else "" for row in rows if row]
    has_spans = any("-" in tag for tag in tags) and all(map(is_span_tag, tags))
    return top.startswith(DOCUMENT_START) or has_spans


def cell_spans(line: str) -> list[tuple[int, int]]:
    """A word may hold a space if tabs divide the columns, and any other kind of space anyway."""
    line = line.rstrip(" \t\r\n")
    pattern = _BETWEEN_TABS if "\t" in line.lstrip(" \t") else _BETWEEN_SPACES
    return [found.span() for found in pattern.finditer(line)]


def read_columns(file: TextFile) -> Columns:
    rows = [[line[a:b] for a, b in cell_spans(line)] for line in file.lines]
    widths = collections.Counter(len(row) for row in rows if row and row[0][0] != "#")
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    lines = list(_word_lines(rows, width))
    if not lines:
        raise InputError(f"{file.path} has no words; write each on a line of its own, with its tag")
    for line in lines:
        if len(line.cells) != width:
            raise InputError(
                f"{file.path}: line {line.number + 1} has {counted(len(line.cells), 'column')}, "
                f"and most have {width}; write a word and its tag on each line, and a blank line "
                "after each sentence"
            )
    if width <= 2 or not _are_numbered(lines):
        return Columns(lines, 0, width - 1 or None)
    # After a column of numbers may come more than the tag, such as who gave it.
    marking = [c for c in range(2, width) if _marks_spans({line.cells[c] for line in lines})]
    if width > 3 and not marking:
        raise InputError(
            f"{file.path} has {width} columns, and none with tags such as B-PER; keep only the "
            "words and the tags to audit"
        )
    return Columns(lines, 1, marking[0] if marking else 2)


def _word_lines(rows: list[list[str]], width: int) -> Iterator[Line]:
    sentence, document, is_open = -1, 0, False
    for number, cells in enumerate(rows):
        if not cells or cells[0].lstrip("\ufeff") == DOCUMENT_START:
            document, is_open = document + bool(cells), False
        elif is_open or not _is_comment(cells, width):
            sentence, is_open = sentence + (not is_open), True
            yield Line(number, cells, sentence, document)


def _is_comment(cells: list[str], width: int) -> bool:
    """Above a sentence. ``# O`` is the word ``#`` with its tag."""
    text = " ".join(cells)
    is_word = len(cells) == width and " " not in cells[0] and not re.match(r"# [\w .]+ = ", text)
    return text.startswith("# ") and not is_word


def _are_numbered(lines: list[Line]) -> bool:
    pairs = itertools.pairwise(lines)
    counts_on = [
        a.cells[0].isdecimal() and b.cells[0] == str(int(a.cells[0]) + 1)
        for a, b in pairs
        if a.sentence == b.sentence
    ]
    return sum(counts_on) > 0.9 * len(counts_on)


def _marks_spans(tags: set[str]) -> bool:
    return sum(map(is_span_tag, tags)) > len(tags) / 2


def read_conll(path: Path) -> Examples:
    lines, word, tag = read_columns(read_text(path))
    sentences: list[list[str]] = [[] for _ in range(lines[-1].sentence + 1)]
    for line in lines:
        sentences[line.sentence].append(line.cells[word])
    tags = {} if tag is None else {"label": np.array([line.cells[tag] for line in lines], object)}
    documents = np.array([line.document for line in lines])
    examples = from_sentences(str(path), list(map(tuple, sentences)), tags, "label", documents)
    file = TableFile(path, lines=[line.number + 1 for line in lines])
    return dataclasses.replace(examples, places=places_in(file, np.arange(len(lines))))
