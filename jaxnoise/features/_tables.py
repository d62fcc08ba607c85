"""A table's inputs: each column gets the rule of its kind, and their results lie side by side."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.data import Dataset
from jaxnoise.data._internal import Numbers, Table, not_a_table
from jaxnoise.features._category_rule import Category, has_too_many_values
from jaxnoise.features._choice import text_encoder
from jaxnoise.features._date_rule import Date
from jaxnoise.features._giveaways import note_giveaway
from jaxnoise.features._identifiers import is_identifier, is_named_as_a_code
from jaxnoise.features._list_rule import Embedding
from jaxnoise.features._number_rule import Number, Value
from jaxnoise.features._rule import Cells, Job, Rule, Topic
from jaxnoise.features._text_rule import Ngrams, Text, fit_text, has_phrases, is_free_text
from jaxnoise.features._wording_rule import Wording, fit_wording

RULES = {
    rule.kind: rule for rule in (Value, Number, Category, Date, Embedding, Text, Ngrams, Wording)
}

EMPTY_COLUMNS = Topic("left out as empty: {}", is_caution=False)
IDENTIFIERS = Topic("left out as identifiers or codes, which say nothing about new rows: {}")


def encode_table(train: Dataset, asked: str | None, job: Job) -> tuple[list[Rule], np.ndarray]:
    """The rules for a training table, and its inputs. Sets the job's backbone if there is text."""
    assert train.table is not None
    columns = columns_of(train.table, train.ids, job)
    kinds = _kinds(train.table, columns)
    texts = [cells for cells in columns if kinds[cells] is Text]
    job.backbone = text_encoder([text for cells in texts for text in cells.texts], asked, job)
    rules = rules_of(kinds, train.table.origin)
    inputs = side_by_side(rules, columns, len(train))
    if train.labels is not None and len({rule.name for rule in rules}) > 1:
        _note_giveaways(rules, columns, inputs, train.labels)
    # Last, so that the search for neighbours can leave it out.
    phrases = [cells for cells in texts if job.backbone and has_phrases(cells)]
    if wording := fit_wording(phrases, inputs, train.labels):
        rules += wording
        inputs = np.hstack([inputs, side_by_side(wording, columns, len(train))])
    return rules, inputs


def encode_table_like(dataset: Dataset, rules: list[Rule], job: Job) -> np.ndarray:
    table, names = dataset.table, list(dict.fromkeys(rule.name for rule in rules))
    if table is None or (table.from_array and not all(rule.reads_numbers for rule in rules)):
        raise not_a_table(table.origin if table else "the data", names)
    # The columns that are not used may still show the decimal mark.
    table = dataclasses.replace(table, columns=table.columns | table.select(names).columns)
    return side_by_side(rules, columns_of(table, dataset.ids, job, names), len(dataset))


def rules_of(kinds: Mapping[Cells, Rule | type[Text] | Topic], origin: str) -> list[Rule]:
    """The rules of the columns that have any. The others are named."""
    rules: list[Rule] = []
    for cells, kind in kinds.items():
        if isinstance(kind, Topic):
            cells.note(kind)
        else:
            rules += [kind] if isinstance(kind, Rule) else fit_text(cells)
    if not rules:
        raise InputError(
            f"{origin} has no feature columns, only empty ones and identifiers: "
            f"{listed([repr(cells.name) for cells in kinds])}; add numbers, categories or text"
        )
    return rules


def stored_rules(stored: list[dict[str, Any]]) -> list[Rule]:
    try:
        return [RULES[rule["kind"]].from_json(rule) for rule in stored]
    except (KeyError, TypeError) as error:
        raise InputError(
            f"the run's columns are stored in a way that this version cannot read ({error}); "
            "upgrade jaxnoise"
        ) from None


def spans(rules: list[Rule]) -> list[slice]:
    """Where each rule's inputs lie."""
    ends = np.cumsum([rule.width for rule in rules]).tolist()
    return [slice(end - rule.width, end) for rule, end in zip(rules, ends, strict=True)]


def text_columns(table: Table, ids: np.ndarray, job: Job) -> list[str]:
    """The columns that an encoder of text reads."""
    kinds = _kinds(table, columns_of(table, ids, job))
    return [cells.name for cells, kind in kinds.items() if kind is Text]


def _kinds(table: Table, columns: list[Cells]) -> dict[Cells, Rule | type[Text] | Topic]:
    kinds = {cells: Text if table.from_list else _kind(cells) for cells in columns}
    if all(isinstance(kind, Topic) for kind in kinds.values()):
        # With nothing else to go by, web addresses or part numbers may well tell the class.
        kinds |= {c: Text for c in columns if kinds[c] is IDENTIFIERS and not is_identifier(c)}
    return kinds


def _kind(cells: Cells) -> Rule | type[Text] | Topic:
    """The first that fits: a column's rule, or why it is left out. Text waits for its encoder."""
    if embedding := Embedding.fit(cells):
        return embedding
    if cells.is_empty:
        return EMPTY_COLUMNS
    if is_identifier(cells):
        return IDENTIFIERS
    if is_named_as_a_code(cells):
        return Category.fit(cells)
    if number := Date.fit(cells) or Number.fit(cells):
        return number
    if is_free_text(cells):
        return Text
    return IDENTIFIERS if has_too_many_values(cells) else Category.fit(cells)


def columns_of(
    table: Table, ids: np.ndarray, job: Job, used: list[str] | None = None
) -> list[Cells]:
    reader = Numbers(table, used)
    return [Cells(name, raw, ids, job, reader) for name, raw in table.columns.items()]


def side_by_side(rules: list[Rule], columns: list[Cells], rows: int) -> np.ndarray:
    named = {cells.name: cells for cells in columns}
    inputs = np.empty((rows, sum(rule.width for rule in rules)), np.float32)
    for rule, span in zip(rules, spans(rules), strict=True):
        inputs[:, span] = rule.apply(named[rule.name])
    return inputs


def _note_giveaways(
    rules: list[Rule], columns: list[Cells], inputs: np.ndarray, labels: np.ndarray
) -> None:
    named = {cells.name: cells for cells in columns}
    for rule, span in zip(rules, spans(rules), strict=True):
        cells = named[rule.name]
        if isinstance(rule, Number):
            empty = inputs[:, span.start + 1] if rule.marks_empty else 0
            # Empty cells sort after all others, so that emptiness may give the label away too.
            note_giveaway(cells, inputs[:, span.start] + 1000 * empty, labels, ordered=True)
        elif not isinstance(rule, Embedding):
            position = {text: i for i, text in enumerate(cells.counts)}
            codes = np.array([position.get(text, -1) for text in cells.folded])
            note_giveaway(cells, codes, labels, ordered=False)
