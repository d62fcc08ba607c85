"""A table's inputs: each column gets the rule of its kind, and their results lie side by side."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.data import Dataset
from jaxnoise.data._internal import Numbers, Table, not_a_table
from jaxnoise.features._category_rule import Category, has_too_many_values
from jaxnoise.features._choice import text_encoder
from jaxnoise.features._codes import are_categories
from jaxnoise.features._date_rule import Date
from jaxnoise.features._giveaways import Column, made_from_label
from jaxnoise.features._identifiers import is_identifier, is_named_as_a_code
from jaxnoise.features._labellers import LABELLER, is_a_labeller
from jaxnoise.features._list_rule import Embedding
from jaxnoise.features._number_rule import Number, Value
from jaxnoise.features._pair_rule import Difference, Likeness, Pair, fit_pairs
from jaxnoise.features._rule import Cells, Job, Rule, Topic
from jaxnoise.features._text_rule import Ngrams, Text, fit_text, has_phrases, is_free_text
from jaxnoise.features._trial import Trial
from jaxnoise.features._wording_rule import Wording, fit_wording

_RULES = (Value, Number, Category, Date, Embedding, Text, Ngrams, Wording, Likeness, Difference)
RULES = {rule.kind: rule for rule in _RULES}

EMPTY_COLUMNS = Topic("left out as empty: {}", is_caution=False)
IDENTIFIERS = Topic(
    "left out as identifiers or codes, which say nothing about new rows: {}; --keep-column uses one"
)


def encode_table(train: Dataset, asked: str | None, job: Job) -> tuple[list[Rule], np.ndarray]:
    """The rules for a training table, and its inputs. Sets the job's backbone if there is text."""
    assert train.table is not None
    columns = columns_of(train.table, train.ids, job)
    kinds = _kinds(train, columns)
    job.backbone = text_encoder([c for c in columns if kinds[c] is Text], train, asked, job)
    rules = rules_of(kinds, train.table.origin)
    inputs = side_by_side(rules, columns, len(train))
    if train.labels is None:
        return rules, inputs
    named, trial = {cells.name: cells for cells in columns}, Trial(train)
    if made := _made_from_label(rules, named, inputs, train, trial):
        stays = [rule.name not in made for rule in rules]
        inputs = inputs[:, np.repeat(stays, [rule.width for rule in rules])]
        rules = list(itertools.compress(rules, stays))
        if not any(isinstance(rule, Text) for rule in rules):
            job.backbone = None
    rules, inputs = _joined(rules, inputs, _further_readings(rules, named, inputs, trial), named)
    # Last, so that the search for neighbours can leave it out.
    texts = [named[rule.name] for rule in rules if isinstance(rule, Text)]
    wording = fit_wording(list(filter(has_phrases, texts)), inputs, train.strata)
    return _joined(rules, inputs, wording, named)


def _made_from_label(
    rules: list[Rule], named: Mapping[str, Cells], inputs: np.ndarray, train: Dataset, trial: Trial
) -> list[str]:
    if len(rules) < 2:
        return []
    sampled, columns = inputs[trial.rows], []
    for rule, span in zip(rules, spans(rules), strict=True):
        cells, order = named[rule.name], None
        if isinstance(rule, Number):
            # Empty cells sort after all others, so that emptiness may give the label away too.
            is_empty = inputs[:, span.start + 1] if rule.marks_empty else False
            order = np.where(is_empty, np.inf, inputs[:, span.start])
        may_go = rule.name not in train.schema.kept_columns and not isinstance(rule, Embedding)
        columns.append(
            Column(cells, sampled[:, span], isinstance(rule, Text | Ngrams), order, may_go)
        )
    return made_from_label(columns, train, trial)


def _further_readings(
    rules: list[Rule], named: Mapping[str, Cells], inputs: np.ndarray, trial: Trial
) -> list[Rule]:
    """What held-out labels gain by: whole numbers as categories, and texts compared."""
    numbers = [named[rule.name] for rule in rules if isinstance(rule, Number)]
    codes = [Category.of(cells) for cells in numbers if are_categories(cells.numbers(), trial)]
    sampled = inputs[trial.rows]
    return [*codes, *fit_pairs(_texts(rules, sampled), sampled, trial)]


def _joined(
    rules: list[Rule], inputs: np.ndarray, more: list[Rule], named: Mapping[str, Cells]
) -> tuple[list[Rule], np.ndarray]:
    if not more:
        return rules, inputs
    added = side_by_side(more, list(named.values()), len(inputs), _texts(rules, inputs))
    return rules + more, np.hstack([inputs, added])


def _texts(rules: list[Rule], inputs: np.ndarray) -> dict[str, np.ndarray]:
    """The inputs of each column of text."""
    placed = zip(rules, spans(rules), strict=True)
    return {rule.name: inputs[:, span] for rule, span in placed if isinstance(rule, Text | Ngrams)}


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
            f"{listed([repr(cells.name) for cells in kinds])}; add numbers, categories or text, "
            "or give --keep-column"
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


def text_columns(train: Dataset, job: Job) -> list[str]:
    """The columns that an encoder of text reads. Their words show one made from the label."""
    assert train.table is not None
    kinds = _kinds(train, columns_of(train.table, train.ids, job))
    named = {cells.name: cells for cells, kind in kinds.items() if kind is Text}
    if len(named) < 2 or train.labels is None:
        return list(named)
    rules: list[Rule] = [Ngrams.fit(cells) for cells in named.values()]
    inputs = side_by_side(rules, list(named.values()), len(train))
    made = _made_from_label(rules, named, inputs, train, Trial(train))
    return [name for name in named if name not in made]


def _kinds(train: Dataset, columns: list[Cells]) -> dict[Cells, Rule | type[Text] | Topic]:
    if train.table is not None and train.table.from_list:
        return dict.fromkeys(columns, Text)
    kinds: dict[Cells, Rule | type[Text] | Topic] = {}
    for cells in columns:
        kinds[cells] = _kind(cells, is_kept=cells.name in train.schema.kept_columns)
        if cells.name == train.schema.grouped_by:
            kinds[cells] = IDENTIFIERS
    features = [cells for cells in columns if not isinstance(kinds[cells], Topic)]
    labellers = [
        cells
        for cells in features
        if cells.name not in train.schema.kept_columns and is_a_labeller(cells, train)
    ]
    if len(labellers) < len(features):
        kinds |= dict.fromkeys(labellers, LABELLER)
    if all(isinstance(kind, Topic) for kind in kinds.values()):
        # With nothing else to go by, web addresses or part numbers may well tell the class.
        kinds |= {c: Text for c in columns if kinds[c] is IDENTIFIERS and not is_identifier(c)}
    return kinds


def _kind(cells: Cells, is_kept: bool) -> Rule | type[Text] | Topic:
    """The first that fits: a column's rule, or why it is left out. Text waits for its encoder."""
    if embedding := Embedding.fit(cells):
        return embedding
    if cells.is_empty:
        return EMPTY_COLUMNS
    if is_identifier(cells) and not is_kept:
        return IDENTIFIERS
    if is_named_as_a_code(cells) and not (is_kept and has_too_many_values(cells)):
        return Category.fit(cells)
    if number := Date.fit(cells) or Number.fit(cells):
        return number
    if is_free_text(cells):
        return Text
    if has_too_many_values(cells):
        return Text if is_kept else IDENTIFIERS
    return Category.fit(cells)


def columns_of(
    table: Table, ids: np.ndarray, job: Job, used: list[str] | None = None
) -> list[Cells]:
    reader = Numbers(table, used)
    return [Cells(name, raw, ids, job, reader) for name, raw in table.columns.items()]


def side_by_side(
    rules: list[Rule],
    columns: list[Cells],
    rows: int,
    texts: Mapping[str, np.ndarray] | None = None,
) -> np.ndarray:
    """The rules' inputs. ``texts`` are those of the columns of text, if made already."""
    named = {cells.name: cells for cells in columns}
    inputs = np.empty((rows, sum(rule.width for rule in rules)), np.float32)
    for rule, span in zip(rules, spans(rules), strict=True):
        if isinstance(rule, Pair):
            inputs[:, span] = rule.compare(texts or _texts(rules, inputs))
        else:
            inputs[:, span] = rule.apply(named[rule.name])
    return inputs
