"""The plain columns of a table, which ``data.load`` gives and a model of the user's gets.

Numbers keep their unit and categories are one-hot. Everything else is left out.
"""

import dataclasses

import numpy as np

from jaxnoise.data import Dataset, Schema
from jaxnoise.data._internal import is_numeric
from jaxnoise.features._category_rule import Category, differs_in_most_rows
from jaxnoise.features._labellers import is_a_labeller
from jaxnoise.features._number_rule import Value
from jaxnoise.features._rule import Cells, Job, Rule, Topic
from jaxnoise.features._tables import EMPTY_COLUMNS, columns_of, rules_of, side_by_side

NOT_PLAIN = Topic(
    "the inputs leave out {}; text and lists are used when jaxnoise chooses the model"
)
LABELLER = Topic(
    "the inputs hold what look like another labeller's labels, in {}; give --label-column for "
    "each labeller to count them as votes, or --ignore-column"
)
ROW_NUMBERS = Topic("left out as row numbers: {}")


def is_plain(schema: Schema) -> bool:
    return "plain" in (schema.encoding or {})


def encode_plainly(train: Dataset, *, quiet: bool = False) -> Dataset:
    """A training table with its plain columns as inputs. Other data is returned as it is."""
    if train.table is None or train.schema.encoding is not None or train.inputs.shape[1:] != (0,):
        return train
    if train.words is not None:  # A word means little without its sentence.
        return train
    job = Job(training=True, progress=False)
    columns = columns_of(train.table, train.ids, job)
    kinds = {cells: _kind(cells) for cells in columns}
    only_text = NOT_PLAIN in kinds.values() and all(isinstance(k, Topic) for k in kinds.values())
    rules = [] if only_text else rules_of(kinds, train.table.origin)
    inputs = side_by_side(rules, columns, len(train))
    if rules and not quiet:
        for cells in columns:
            if cells.name not in train.schema.kept_columns and is_a_labeller(cells, train):
                cells.note(LABELLER)
        job.say(train.table.origin)
    schema = dataclasses.replace(
        train.schema,
        shape=inputs.shape[1:],
        columns=tuple(rule.name for rule in rules),
        encoding={"columns": [rule.to_json() for rule in rules], "plain": True},
    )
    return dataclasses.replace(train, inputs=inputs, schema=schema)


def _kind(cells: Cells) -> Rule | Topic:
    if cells.raw.ndim > 1:
        return NOT_PLAIN
    if cells.is_empty:
        return EMPTY_COLUMNS
    values = cells.numbers()
    if not is_numeric(cells.raw, values):
        return NOT_PLAIN if differs_in_most_rows(cells) else Category.fit(cells)
    is_from_pandas = cells.name.startswith(("Unnamed: 0", "__index_level_"))
    if is_from_pandas and len(np.unique(values)) == len(values) and (values % 1 == 0).all():
        return ROW_NUMBERS
    return Value(cells.name, float(np.nanmedian(values)), cells.mark)
