"""Columns that are not features: the ignored ones, the groups, and the annotators' votes."""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxnoise._errors import InputError, unknown
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._dataset import Votes
from jaxnoise.data._source import Examples
from jaxnoise.data.labels._classes import is_missing
from jaxnoise.data.tables._table import Table, fold, texts
from jaxnoise.data.tables._tabular import column_labels


def header(examples: Examples, name: str, role: str) -> str:
    """The header of a column that the user named."""
    if examples.table is None:
        raise InputError(f"{examples.origin} is not a table, so it has no {role} {name!r}")
    if (found := examples.table.find(str(name))) is None:
        raise unknown(role, name, examples.table.columns)
    return found


def without_columns(examples: Examples, names: Sequence[str], label_column: str) -> Examples:
    """Keeps these columns out of the inputs. They stay in the table, to be shown."""
    inputs, table = examples.inputs, examples.table
    if table is not None and examples.image_column in {table.find(n) for n in names} - {None}:
        inputs = table.without(label_column, "id")
    if isinstance(inputs, Table):
        inputs = inputs.without(*names)
    return dataclasses.replace(examples, inputs=inputs)


def with_groups(examples: Examples, column: str) -> Examples:
    """Numbers the values of a column. An example with an empty cell is a group of its own."""
    assert examples.table is not None
    cells = texts(examples.table.columns[column])
    groups = numbered([fold(cell) or row for row, cell in enumerate(cells)])
    if not groups.any():
        raise InputError(
            f"{examples.origin}: every row has {cells[0]!r} in the group column {column!r}; name "
            "a column that tells groups apart"
        )
    return dataclasses.replace(examples, groups=groups)


def numbered(values: Sequence[object]) -> np.ndarray:
    """0 for the first value, 1 for the next new one, and so on."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


def one_row_each(examples: Examples, annotator_column: str | None) -> Examples:
    """Merges the votes on each example. Without annotators, refuses an id that is repeated."""
    table = examples.table
    if table is None or examples.votes is not None:
        return examples
    column = annotator_column and table.find(annotator_column)
    if column and any(annotators := texts(table.columns[column])):  # A test set may name nobody.
        return _merge_votes(examples, annotators)
    value, count = collections.Counter(examples.ids.tolist()).most_common(1)[0]
    if count > 1 and table.find("id"):
        raise InputError(
            f"{examples.origin}: {count} rows have the id {str(value)!r}; give each row its own "
            "id, rename the column, or give --annotator-column if each row is one person's vote"
        )
    return examples


def _merge_votes(rows: Examples, annotators: list[str]) -> Examples:
    example = numbered(rows.ids.tolist())
    merged = rows.take(np.unique(example, return_index=True)[1])
    if rows.labels is None:
        return merged
    voted = np.flatnonzero(~is_missing(rows.labels))
    if nameless := [rows.ids[row] for row in voted if not annotators[row]]:
        raise InputError(
            f"{rows.origin} has votes with no annotator, on id {listed(nameless)}; say who gave "
            "each"
        )
    names: dict[str, str] = {}  # "Ann" and "ann" are one person.
    annotator = np.array([names.setdefault(fold(name), name) for name in annotators])
    last = {(example[row], annotator[row]): row for row in voted}
    kept = np.array(sorted(last.values()), np.int64)
    if len(repeated := np.setdiff1d(voted, kept)):
        warn(
            f"{rows.origin}: an annotator voted more than once on id "
            f"{listed(np.unique(rows.ids[repeated]))}; the last such vote counts"
        )
    votes = Votes(example[kept], annotator[kept], rows.labels[kept])
    return dataclasses.replace(merged, labels=majority(votes, len(merged.ids)), votes=votes)


def with_votes(examples: Examples, labellers: Sequence[str]) -> Examples:
    """Reads a column of votes for each labeller. A test set may have ``label`` in their place."""
    table = examples.table
    if len(labellers) < 2 or table is None or examples.votes or examples.labels_from:
        return examples
    found = {name: column for name in labellers if (column := table.find(name))}
    if len(found) < len(labellers) and (single := table.find("label")):
        return dataclasses.replace(examples, labels=column_labels(table.columns[single]))
    if not found:
        return examples
    columns = [table.columns[column] for column in found.values()]
    if any(cells.dtype == object for cells in columns):
        columns = [np.array(texts(cells), object) for cells in columns]
    # Read together, so that a class has one type whoever names it.
    votes = votes_of(column_labels(np.stack(columns, 1).ravel()), list(found))
    labels = majority(votes, len(table))
    return dataclasses.replace(examples, labels=labels, votes=votes if len(found) > 1 else None)


def votes_of(cells: np.ndarray, labellers: Sequence[str]) -> Votes:
    """From a table with a column for each labeller, read row by row. An empty cell abstains."""
    voted = np.flatnonzero(~is_missing(cells))
    example, labeller = np.divmod(voted, len(labellers))
    return Votes(example, np.array(labellers)[labeller], cells[voted])


def majority(votes: Votes, examples: int) -> np.ndarray:
    """Ties are drawn by lot, so that neither a class nor the annotator listed first wins all."""
    counts = collections.Counter(zip(votes.example.tolist(), votes.label.tolist(), strict=True))
    candidates = sorted(counts, key=lambda vote: (vote[0], str(vote[1])))
    lots = np.random.default_rng(0).random(len(candidates))
    labels = np.full(examples, None)
    for position in np.argsort([counts[vote] for vote in candidates] + lots):
        example, label = candidates[position]
        labels[example] = label
    return labels


def columns_about_votes(rows: Examples) -> list[str]:
    """The columns that differ between the votes on one example, such as the time a vote took."""
    assert rows.table is not None
    if not rows.table.find("id"):
        raise InputError(
            f"{rows.origin} has no column 'id'; add one that is equal in the votes on one example"
        )
    if not isinstance(rows.inputs, Table):
        return []
    example = numbered(rows.ids.tolist())
    first = np.unique(example, return_index=True)[1][example]
    with_several_votes = np.count_nonzero(np.bincount(example) > 1)
    about_votes, unsteady = [], []
    for name, cells in rows.inputs.columns.items():
        filled = cells != "" if cells.dtype == object else cells == cells  # NaN differs from NaN.
        differs = (filled & (cells != cells[first])).reshape(len(cells), -1).any(axis=1)
        ids = np.unique(rows.ids[differs])
        if len(ids) > with_several_votes / 2:
            about_votes.append(name)
        elif len(ids):
            unsteady.append(f"{name!r} (id {listed(ids, 3)})")
    if about_votes:
        warn(
            f"{rows.origin}: left out {counted(len(about_votes), 'column')} whose cells differ "
            f"between the votes on one example: {listed(list(map(repr, about_votes)))}"
        )
    if unsteady:
        warn(f"{rows.origin}: an example's rows differ in {listed(unsteady)}; its first row counts")
    return about_votes
