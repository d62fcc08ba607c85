"""A data set from arrays alone, with the groups and votes that a table would have in columns."""

import dataclasses
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data._arrays import from_arrays, labels_for
from jaxnoise.data._dataset import Dataset, Votes
from jaxnoise.data._read import read_splits
from jaxnoise.data._source import Source
from jaxnoise.data.tables._roles import majority, numbered, votes_of


def labelled_arrays(features: Any, labels: Any, groups: Any, votes: Any, trusted: Any) -> Dataset:
    """The arguments are those of ``audit.judge``."""
    examples = from_arrays(features, labels, "the features")
    if not isinstance(examples.inputs, np.ndarray):
        raise InputError("the features are text; encode it first, or give it to find_issues")
    count = len(examples.ids)
    if groups is not None:
        values = labels_for(count, groups, "the groups").tolist()
        alone = [(row,) if value is None else value for row, value in enumerate(values)]
        examples = dataclasses.replace(examples, groups=numbered(alone))
    if votes is not None:
        cast = _cast(votes, count)
        chosen = majority(cast, count) if labels is None else examples.labels
        examples = dataclasses.replace(examples, labels=chosen, votes=cast)
    return read_splits(Source({"train": examples}), trusted=trusted).train  # type: ignore[arg-type]


def _cast(votes: Any, count: int) -> Votes:
    table = np.asarray(votes, object)
    if table.ndim != 2:
        raise InputError("votes needs a row for each example and a column for each labeller")
    names = [str(name) for name in getattr(votes, "columns", range(table.shape[1]))]
    columns = [votes[name] for name in votes.columns] if hasattr(votes, "columns") else table.T
    cells = np.stack(
        [labels_for(count, column, "the votes") for column in columns], 1, dtype=object
    )
    return votes_of(cells.ravel(), names)
