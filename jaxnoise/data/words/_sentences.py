"""From lists of tokens and tags to an example for each word."""

import dataclasses
import itertools
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.labels._label_set import items_in
from jaxnoise.data.tables._formats import read_text
from jaxnoise.data.tables._table import ListCell, Table, as_column, fold
from jaxnoise.data.tables._tabular import column_labels
from jaxnoise.data.words._words import Words

WORD = "word"
_TOKENS = ("tokens", "words")
_TAGS = ("ner_tags", "tags", "labels", "ner")
_FEWEST_DOCUMENTS = 5  # With fewer, too little is left to learn from when one is held out.


def from_sentences(
    origin: str,
    sentences: list[tuple[str, ...]],
    columns: dict[str, np.ndarray],
    label: str | None,
    documents: np.ndarray | None = None,
) -> Examples:
    """``columns`` and ``documents`` have an entry for each word."""
    words = Words.of(sentences)
    if not len(words.sentence):
        raise InputError(f"{origin} has no words in its sentences")
    inputs = Table({WORD: np.array(words.texts, object)}, origin)
    if documents is None or len(np.unique(documents)) < _FEWEST_DOCUMENTS:
        documents = words.sentence
    return Examples(
        origin,
        inputs,
        column_labels(columns[label]) if label in columns else None,
        words.ids,
        table=Table(inputs.columns | columns, origin),
        groups=np.unique(documents, return_inverse=True)[1],
        words=words,
    )


def _lists(cells: np.ndarray) -> list[list[Any] | None] | None:
    """Each cell's items, or None for an empty cell, if this is a column of lists."""
    if cells.ndim == 2:
        return [None if np.isnan(row).all() else row.tolist() for row in cells]
    if cells.dtype != object:
        return None
    found: list[list[Any] | None] = []
    for cell in cells.tolist():
        found.append(cell.items if isinstance(cell, ListCell) else items_in(cell))
        if cell and found[-1] is None:
            return None
    return found if any(found) else None


def tags_column(table: Table, label_column: str) -> str | None:
    """The column with a tag for each token, if the table has tokens and such a column."""
    tokens = next(filter(None, map(table.find, _TOKENS)), None)
    if tokens is None or (sentences := _lists(table.columns[tokens])) is None:
        return None
    named = table.find(label_column)
    fitting = []
    for name in [named] if named else table.without(tokens).columns:
        if (tags := _lists(table.columns[name])) is not None:
            pairs = [(s, t) for s, t in zip(sentences, tags, strict=True) if s and t]
            fits = sum(len(s) == len(t) for s, t in pairs) >= len(pairs) / 2
            fitting += [name] * (fits or fold(name).endswith("_tags"))
    usual = [name for wanted in _TAGS for name in fitting if fold(name) == wanted]
    if not named and label_column != "label":
        return None
    if len(fitting) > 1 and not usual:
        raise InputError(
            f"{table.origin} has tags in {listed(list(map(repr, fitting)))}; name one with "
            "--label-column"
        )
    return next(iter(usual + fitting), None)


def by_word(source: Source, label_column: str, wanted: bool = False) -> Source:
    """The source with a row for each word, if it has tagged tokens, or if words are ``wanted``."""
    splits = {}
    for name, examples in source.splits.items():
        splits[name] = _by_word(examples, label_column, wanted)
        wanted |= splits[name].words is not None
    return dataclasses.replace(source, splits=splits)


def _by_word(examples: Examples, label_column: str, wanted: bool) -> Examples:
    table, origin = examples.table, examples.origin
    if examples.words is not None:
        return examples
    label = table and tags_column(table, label_column)
    if not (label or wanted):
        return examples
    tokens = table and next(filter(None, map(table.find, _TOKENS)), None)
    if table is None or not tokens or (lists := _lists(table.columns[tokens])) is None:
        raise InputError(
            f"the run tags words, and {origin} has no lists of them; give a .conll file, or a "
            "column 'tokens' that holds a list of each sentence's words"
        )
    sentences = [tuple(map(str, words or ())) for words in lists]
    lengths = list(map(len, sentences))
    columns = {}
    for name, cells in table.without(tokens, "id", WORD).columns.items():
        if (lists := _lists(cells)) is None:
            columns[name] = np.repeat(cells, lengths, axis=0)
            continue
        rows = [items or [None] * length for items, length in zip(lists, lengths, strict=True)]
        unequal = [
            row
            for row, items in enumerate(lists)
            if items is not None and len(items) != lengths[row]
        ]
        if unequal and name == label:
            row = unequal[0]
            raise InputError(
                f"{origin}: {_place(origin, row)} has {counted(lengths[row], 'token')} and "
                f"{counted(len(lists[row] or ()), 'tag')} in {name!r}; give one tag for each token"
            )
        if not unequal:
            columns[name] = as_column(list(itertools.chain.from_iterable(rows)))
    if label and not table.find(label_column):
        columns[label_column], label = columns.pop(label), label_column
    return from_sentences(origin, sentences, columns, label or None)


def _place(origin: str, row: int) -> str:
    if not origin.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        return f"row {row} (from 0)"
    lines = enumerate(read_text(Path(origin)).split("\n"), 1)
    return f"line {[number for number, line in lines if line.strip()][row]}"
