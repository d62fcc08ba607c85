"""Rows that share an identifier, such as one patient's visits, must not vouch for each other.

A header that names a person, an order or a session makes groups even if it has few values. Of
several identifiers, the one with the fewest groups counts. Postcodes and surnames make none, nor
does a column with one value in over a fifth of the rows, or one that merely numbers the classes.
"""

import dataclasses

import numpy as np

from jaxnoise._messages import counted, warn
from jaxnoise.data import Dataset
from jaxnoise.data._internal import MISSING, numbered
from jaxnoise.features._identifiers import names_individuals
from jaxnoise.features._rule import Cells, Job

LARGEST_GROUP = 0.2  # As a share of the rows. A larger one would be a whole fold.
FEWEST_FOR_A_CLASS = 3  # With fewer groups, a class is hardly left when one of them is held out.


def grouped(train: Dataset) -> Dataset:
    """A new run's training set, grouped by its widest repeated identifier unless it has groups."""
    if train.groups is not None or train.labels is None:
        return train
    found = {
        cells.name: groups
        for cells in _columns(train)
        if cells.name not in train.schema.kept_columns
        and names_individuals(cells)
        and _can_be_folds(groups := _groups(cells), train.strata)
    }
    if not found:
        return train
    name = min(found, key=lambda name: found[name].max())
    warn(
        f"rows with the same {name!r} are held out together, in "
        f"{counted(int(found[name].max()) + 1, 'group')}; --group-column names another column, "
        "and --keep-column makes this one a feature"
    )
    schema = dataclasses.replace(train.schema, grouped_by=name)
    return dataclasses.replace(train, groups=found[name], schema=schema)


def grouped_as(dataset: Dataset) -> Dataset:
    """The data set with the groups that its schema records, if it has that column."""
    for cells in _columns(dataset):
        if cells.name == dataset.schema.grouped_by and dataset.groups is None:
            return dataclasses.replace(dataset, groups=_groups(cells))
    return dataset


def _columns(dataset: Dataset) -> list[Cells]:
    """Also those that are no features, as in a table of images."""
    table, job = dataset._shown or dataset.table, Job(training=True, progress=False)
    columns = {} if table is None else table.columns
    return [Cells(name, raw, dataset.ids, job) for name, raw in columns.items()]


def _groups(cells: Cells) -> np.ndarray:
    return numbered([row if text in MISSING else text for row, text in enumerate(cells.folded)])


def _can_be_folds(groups: np.ndarray, labels: np.ndarray) -> bool:
    sizes = np.bincount(groups)
    pairs = np.unique(np.stack([labels, groups]), axis=1)
    spread = np.bincount(pairs[0]) >= FEWEST_FOR_A_CLASS
    return bool(1 < sizes.max() <= LARGEST_GROUP * len(groups) and spread[labels].mean() > 0.5)
