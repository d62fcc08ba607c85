"""From lists of tokens and tags to an example for each word."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.labels._label_set import items_in
from jaxnoise.data.tables._places import where
from jaxnoise.data.tables._table import ListCell, Table, as_column, fold
from jaxnoise.data.tables._tabular import column_labels
from jaxnoise.data.words._tags import is_span_tag
from jaxnoise.data.words._words import Words

WORD = "word"
_TOKENS = ("tokens", "words")
_TAGS = ("ner_tags", "tags", "labels", "ner")
_FEWEST_GROUPS = 5  # With fewer, too little is left to learn from when one is held out.
_STRETCH = 50  # Words that stand for a sentence, in a text that was not divided.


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
    if documents is None or len(np.unique(documents)) < _FEWEST_GROUPS:
        documents = words.sentence
    if len(np.unique(documents)) < _FEWEST_GROUPS:
        documents = np.cumsum(words.position % _STRETCH == 0)
    return Examples(
        origin,
        inputs,
        column_labels(columns[label]) if label in columns else None,
        words.ids,
        table=Table(inputs.columns | columns, origin),
        groups=np.unique(documents, return_inverse=True)[1],
        words=words,
    )


def _items(cells: np.ndarray) -> list[list[Any] | None]:
    """Each cell's items, or None if it is no list."""
    if cells.ndim == 2:
        rows = ([None if x != x else x for x in row] for row in cells.tolist())  # NaN is a gap.
        return [row if any(x is not None for x in row) else None for row in rows]
    if cells.dtype != object:
        return [None] * len(cells)
    return [c.items if isinstance(c, ListCell) else items_in(c) for c in cells.tolist()]


def _lists(cells: np.ndarray) -> list[list[Any] | None] | None:
    """The same, if most of the filled cells are lists."""
    found = _items(cells)
    are_lists = any(found) and len(_strays(cells, found)) < len(found) - found.count(None)
    return found if are_lists else None


def _strays(cells: np.ndarray, lists: list[list[Any] | None]) -> list[int]:
    if cells.dtype != object:
        return []
    return [row for row, items in enumerate(lists) if items is None and cells[row]]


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
            mark_spans = all(is_span_tag(tag) for _, row in pairs for tag in row)
            fitting += [name] * (fits or mark_spans or fold(name).endswith("_tags"))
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
    label = None if table is None else tags_column(table, label_column)
    if not (label or wanted):
        return examples
    tokens = None if table is None else next(filter(None, map(table.find, _TOKENS)), None)
    if table is None or not tokens or (lists := _lists(table.columns[tokens])) is None:
        raise InputError(
            f"the run tags words, and {origin} has no lists of them; give a .conll file, or a "
            "column 'tokens' that holds a list of each sentence's words"
        )
    for name in filter(None, (tokens, label)):
        if strays := _strays(table.columns[name], _items(table.columns[name])):
            place = where(table.places, strays[0], origin)
            raise InputError(f"{place} has no list in {name!r}; write one, as the other rows do")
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
                f"{where(table.places, row, origin)} has {counted(lengths[row], 'token')} and "
                f"{counted(len(lists[row] or ()), 'tag')} in {name!r}; give one tag for each token"
            )
        if not unequal:
            columns[name] = as_column(list(itertools.chain.from_iterable(rows)))
    renamed = label_column if label and not table.find(label_column) else label
    if label and renamed:
        columns[renamed] = columns.pop(label)
    by_word = from_sentences(origin, sentences, columns, renamed)
    return dataclasses.replace(
        by_word,
        words=by_word.words and dataclasses.replace(by_word.words, column=label),
        places=None if table.places is None else table.places.repeat(lengths),
    )
