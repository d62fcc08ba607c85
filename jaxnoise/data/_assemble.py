"""From examples as they were read to a ``Dataset``. A table keeps its cells, and has no inputs."""

import dataclasses
import math
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data import _arrays, _trees
from jaxnoise.data._dataset import Dataset
from jaxnoise.data._schema import Schema
from jaxnoise.data._source import Examples
from jaxnoise.data.images import _photos
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.labels._classes import positions
from jaxnoise.data.labels._sets import matrix_of, values_of
from jaxnoise.data.tables._table import Table
from jaxnoise.data.tables._unnamed import as_array, as_table

MAX_RESIDENT_BYTES = 2 * 2**30


def fit_schema(train: Examples, schema: Schema, image_size: int | None) -> Schema:
    """Completes a schema with how the training set's inputs are read."""
    if isinstance(train.inputs, Table):
        if not train.inputs.columns:
            raise InputError(
                f"{train.origin} has no feature columns besides the label and id; add numbers, "
                "categories, text or image paths"
            )
        return as_read(dataclasses.replace(schema, columns=tuple(train.inputs.columns)))
    if isinstance(train.inputs, ImageFiles):
        return _photos.fit_schema(train.inputs, schema, image_size)
    inputs = _arrays.prepare(train.inputs, train.origin, train.ids)
    return dataclasses.replace(
        schema, shape=inputs.shape[1:], dtype=inputs.dtype.name, parts=train.parts
    )


def as_read(schema: Schema) -> Schema:
    """The schema of the same data before ``features`` has encoded it."""
    shape = schema.shape if schema.columns is None else (0,)
    return dataclasses.replace(schema, shape=shape, backbone=None, encoding=None)


def is_large(examples: Examples, schema: Schema) -> bool:
    return len(examples.ids) * math.prod(schema.shape) > MAX_RESIDENT_BYTES


def assemble(examples: Examples, schema: Schema, name: str | None, stream: bool | None) -> Dataset:
    """The examples as the schema reads them."""
    origin, ids, inputs = examples.origin, examples.ids, examples.inputs
    if examples.parts not in (None, schema.parts):
        raise InputError(
            f"these inputs are {_trees.in_words(examples.parts)}; give them as the training set "
            f"had them: {_trees.in_words(schema.parts)}"
        )
    if isinstance(inputs, ImageFiles) and schema.columns is not None and examples.table is not None:
        inputs = examples.table.without(*schema.label_columns, "id")  # The paths only name rows.
    if isinstance(inputs, ImageFiles):
        files = _photos.sized(inputs, schema, origin)
        dataset = dataclasses.replace(_dataset(examples, files, schema, name), _files=files)
        if stream or (stream is None and is_large(examples, schema)):
            _photos.check_sample(files)
            return dataset if schema.edition == 1 else dataset.take(_photos.readable(files, origin))
        pixels, kept = _photos.decoded(files, origin)
        return dataclasses.replace(dataset.take(kept), inputs=pixels)
    if schema.columns is None:
        array = as_array(inputs, origin) if isinstance(inputs, Table) else inputs
        array = _photos.resized(_arrays.prepare(array, origin, ids), schema)
        return _dataset(examples, _arrays.conform(array, schema, origin), schema, name)
    if isinstance(inputs, np.ndarray):
        inputs = as_table(_arrays.prepare(inputs, origin, ids), schema.columns, origin)
    dataset = _dataset(examples, np.zeros((len(ids), 0), np.float32), schema, name)
    return dataclasses.replace(dataset, table=inputs.without(*schema.ignored_columns))


def _dataset(
    examples: Examples, inputs: np.ndarray | ImageFiles, schema: Schema, name: str | None
) -> Dataset:
    return with_labels(Dataset(inputs, None, as_read(schema), examples.ids, name=name), examples)


def with_labels(dataset: Dataset, examples: Examples) -> Dataset:
    """The data set with everything that the same examples have besides their inputs."""
    schema, votes, trusted, table = dataset.schema, examples.votes, examples.trusted, examples.table

    def numbered(labels: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        number = matrix_of if schema.kind == "set" else positions
        return number(labels, schema.classes, examples.origin, examples.ids[rows])

    labels_from = [examples.labels_from] if examples.labels_from else schema.label_columns
    not_shown = ("id", *labels_from, schema.annotator_column)
    return dataclasses.replace(
        dataset,
        labels=None if examples.labels is None else numbered(examples.labels),
        true_labels=None if examples.true_labels is None else numbered(examples.true_labels),
        groups=examples.groups,
        votes=votes and votes._replace(label=numbered(votes.label, votes.example)),
        trusted=trusted and trusted._replace(given=numbered(trusted.given)),
        decisions=examples.decisions,
        labels_from=examples.labels_from,
        words=examples.words,
        _shown=None if table is None else table.without(*not_shown),
        _unreviewed=examples.unreviewed,
    )


def as_examples(dataset: Dataset) -> Examples:
    """The inverse of ``assemble``, for a Dataset that is given as the source."""
    classes, votes, trusted = np.array(dataset.classes, object), dataset.votes, dataset.trusted

    def values(labels: np.ndarray) -> np.ndarray:
        return classes[labels] if labels.ndim == 1 else values_of(labels, dataset.classes)

    return Examples(
        "the Dataset",
        dataset.inputs if dataset.table is None else dataset.table,
        None if dataset.labels is None else values(dataset.labels),
        dataset.ids,
        None if dataset.true_labels is None else values(dataset.true_labels),
        dataset._shown or dataset.table,
        groups=dataset.groups,
        votes=votes and votes._replace(label=values(votes.label)),
        trusted=trusted and trusted._replace(given=values(trusted.given)),
        decisions=dataset.decisions,
        labels_from=dataset.labels_from,
        parts=dataset.schema.parts,
        words=dataset.words,
        unreviewed=dataset._unreviewed,
    )


def removed_from(dataset: Dataset) -> tuple[Dataset, list[Any]] | None:
    """The examples that files of labels removed, and apart from them their own labels."""
    examples = dataset._unreviewed and dataset._unreviewed.removed
    if not examples or examples.labels is None:
        return None
    # A class may have gone with them, and a photo may have been removed for being unreadable.
    bare = dataclasses.replace(examples, labels=None, true_labels=None, votes=None, trusted=None)
    schema = as_read(dataset.schema)
    if isinstance(bare.inputs, ImageFiles) and schema.columns is None:
        files = _photos.sized(bare.inputs, schema, bare.origin)
        removed = dataclasses.replace(_dataset(bare, files, schema, dataset.name), _files=files)
    else:
        removed = assemble(bare, schema, dataset.name, None)
    return removed, examples.labels.tolist()
