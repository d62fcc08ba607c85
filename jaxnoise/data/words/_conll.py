"""CoNLL columns: a line for each word, with its tag last, and a blank line after each sentence."""

import collections
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted
from jaxnoise.data._source import Examples
from jaxnoise.data.tables._formats import read_text
from jaxnoise.data.words._sentences import from_sentences

SUFFIXES = (".conll", ".conll.gz", ".iob", ".iob2", ".bio")
DOCUMENT_START = "-DOCSTART-"


class Line(NamedTuple):
    number: int  # From 1.
    cells: list[str]
    sentence: int
    document: int


def word_lines(text: str) -> Iterator[Line]:
    """The lines that hold a word."""
    sentence, document, is_open = -1, 0, False
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        # A word may hold a space if tabs divide the columns, and any other kind of space anyway.
        line = line.strip(" \t\n")
        cells = re.split(r" *\t[ \t]*" if "\t" in line else " +", line)
        if not line or cells[0] == DOCUMENT_START:
            document, is_open = document + bool(line), False
        elif is_open or not re.match(r"# [\w .]+ = ", line):  # A comment, as CoNLL-U has them.
            sentence, is_open = sentence + (not is_open), True
            yield Line(number, cells, sentence, document)


def read_conll(path: Path) -> Examples:
    lines = list(word_lines(read_text(path)))
    if not lines:
        raise InputError(f"{path} has no words; write each on a line of its own, with its tag")
    width = collections.Counter(len(line.cells) for line in lines).most_common(1)[0][0]
    sentences: list[list[str]] = [[] for _ in range(lines[-1].sentence + 1)]
    for line in lines:
        if len(line.cells) != width:
            raise InputError(
                f"{path}: line {line.number} has {counted(len(line.cells), 'column')}, and most "
                f"have {width}; write a word and its tag on each line, and a blank line after "
                "each sentence"
            )
        sentences[line.sentence].append(line.cells[0])
    tags = {"label": np.array([line.cells[-1] for line in lines], object)} if width > 1 else {}
    documents = np.array([line.document for line in lines])
    return from_sentences(str(path), list(map(tuple, sentences)), tags, "label", documents)
