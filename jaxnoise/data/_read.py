"""The way in: from any source to data sets that share one schema."""

import dataclasses
import operator
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data import _trees
from jaxnoise.data._assemble import (
    as_examples,
    as_read,
    assemble,
    fit_schema,
    is_large,
    with_labels,
)
from jaxnoise.data._dataset import Dataset, Splits, content
from jaxnoise.data._readers import read
from jaxnoise.data._request import Request, apply_request, by_roles
from jaxnoise.data._schema import LATEST_EDITION, Label, Schema
from jaxnoise.data._source import DataSource, Examples, Source
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.labels._classes import find_classes, is_missing, refuse_measurements
from jaxnoise.data.labels._sets import find_names
from jaxnoise.data.tables._roles import with_votes
from jaxnoise.data.tables._table import texts
from jaxnoise.data.words._tags import every_tag, refuse_other_scheme, scheme_of

MAX_IMAGE_SIZE = 4096


def read_splits(
    source: DataSource,
    *,
    test: DataSource | None = None,
    image_size: int | None = None,
    crop: bool | None = None,
    stream: bool | None = None,
    edition: int | None = None,
    yes_or_no: bool = False,
    **options: Any,
) -> Splits:
    """``data.load``, except that a table's cells are not encoded.

    With ``yes_or_no`` the labels may all be 1, as those of preference pairs are. ``edition``
    is as in ``Schema``, and only a stored run gives it.
    """
    request = Request(**options)
    if isinstance(source, Dataset):
        train = _decoded_again(_revised(source, request), crop, edition)
        return Splits(train, None if test is None else read_like(test, train.schema, labelled=True))
    if image_size is not None and not (
        isinstance(image_size, int) and 1 <= image_size <= MAX_IMAGE_SIZE
    ):
        raise InputError(f"image_size is {image_size!r}; give 1 to {MAX_IMAGE_SIZE} pixels")

    edition = edition or LATEST_EDITION
    found = _with_test(source, test, request.first_label_column, edition)
    found, schema = apply_request(found, request)
    examples = _labelled(found.splits["train"], schema)
    if edition > 1 and schema.kind == "class" and schema.label_separator is None:
        refuse_measurements(examples.labels, examples.origin)
    schema = _with_classes(schema, examples, found, yes_or_no)
    if isinstance(examples.inputs, ImageFiles):
        # The results on a published set are those of its centre crops.
        crop = found.name is not None if crop is None else crop
        schema = dataclasses.replace(schema, crop=crop)
    if not isinstance(examples.inputs, np.ndarray):
        schema = dataclasses.replace(schema, edition=edition)
    train = assemble(examples, fit_schema(examples, schema, image_size), found.name, stream)
    if stream is None and is_large(examples, train.schema):
        stream = True
    others = {}
    for name, split in found.splits.items():
        if name == "train":
            continue
        split = with_votes(split, schema.label_columns)
        # Labellers may have voted on the training set alone.
        needs_labels = name == "test" and test is not None and len(schema.label_columns) == 1
        if split.labels is None and not needs_labels:
            warn(f"{split.origin} has no labels, so it is not evaluated on")
        else:
            split = _labelled(by_roles(split, schema), schema)
            others[name] = assemble(split, train.schema, found.name, stream)
    if isinstance(test, Dataset):
        others["test"] = read_like(test, train.schema, labelled=True)
    return Splits(train, others.pop("test", None), others)


def stored_reading(schema: Schema) -> dict[str, Any]:
    """The options with which ``read_splits`` gives the pixels or cells that a run trained on."""
    if schema.columns is not None:
        return {"edition": schema.edition}
    are_images = len(schema.shape) == 3 and schema.dtype == "uint8"
    return {"crop": schema.crop, "edition": schema.edition} if are_images else {}


def _decoded_again(dataset: Dataset, crop: bool | None, edition: int | None) -> Dataset:
    """A data set's files as a stored run reads them, if that is not how they were loaded."""
    schema = dataset.schema
    if edition in (None, schema.edition) or dataset._files is None or schema.backbone:
        return dataset
    schema = dataclasses.replace(schema, crop=bool(crop), edition=edition or schema.edition)
    return read_like(dataset, schema, labelled=dataset.labels is not None)


def _with_test(
    source: DataSource, test: DataSource | None, label_column: str, edition: int
) -> Source:
    found = read(source, label_column, labelled=True, edition=edition)
    if "train" not in found.splits:
        raise InputError(f"{source!s} has no training split; an .npz needs x_train and y_train")
    if test is None:
        return found
    splits = {name: split for name, split in found.splits.items() if name != "test"}
    if not isinstance(test, Dataset):
        splits["test"] = read(test, label_column, labelled=True, edition=edition).held_out
    return dataclasses.replace(found, splits=splits)


def _revised(dataset: Dataset, request: Request) -> Dataset:
    """A data set with other labels or fewer columns. Its classes stay."""
    if request.changes_nothing:
        return dataset
    if request.annotator_column is not None and dataset.votes is None:
        raise InputError(
            "a Dataset has one row for each example; give annotator_column when the table is loaded"
        )
    # With positions for inputs, the result shows which examples are left.
    examples = dataclasses.replace(as_examples(dataset), inputs=np.arange(len(dataset)))
    request = dataclasses.replace(request, annotator_column=None)
    source = Source({"train": examples})
    found, asked = apply_request(source, request, dataset.schema, content(dataset))
    examples = found.splits["train"]
    examples = examples if examples.labels is None else _labelled(examples, asked)
    if len(examples.ids) < len(dataset):
        if examples.unreviewed and examples.unreviewed.removed:
            gone = dataset.take(np.setdiff1d(np.arange(len(dataset)), np.asarray(examples.inputs)))
            removed = as_examples(gone)
            removed = dataclasses.replace(removed, inputs=gone._files or removed.inputs)
            unreviewed = examples.unreviewed._replace(removed=removed)
            examples = dataclasses.replace(examples, unreviewed=unreviewed)
        dataset = dataset.take(np.asarray(examples.inputs))
    table = dataset.table
    if table is None or not any(map(table.find, asked.ignored_columns)):
        return with_labels(dataclasses.replace(dataset, schema=asked), examples)
    examples = dataclasses.replace(examples, inputs=table.without(*asked.ignored_columns))
    return assemble(examples, fit_schema(examples, asked, None), dataset.name, None)


def read_like(source: DataSource, schema: Schema, *, labelled: bool = False) -> Dataset:
    """``data.load_like``, except that a table's cells are never encoded."""
    if isinstance(source, Dataset):
        if labelled and source.labels is None:
            raise InputError("the Dataset has no labels; load it with labelled=True")
        if source.schema in (schema, as_read(schema)):
            return source
        examples, name = as_examples(source), source.name
        read_as = operator.attrgetter("crop", "pixel_range", "edition")
        if source._files is not None and read_as(source.schema) != read_as(schema):
            examples = dataclasses.replace(examples, inputs=source._files)
    elif not labelled and schema.parts and _trees.has_layout(source, schema.parts):
        rows, parts = _trees.pack(source, "the inputs")
        examples, name = Examples("the inputs", rows, None, np.arange(len(rows)), parts=parts), None
    else:
        column, words = schema.label_columns[0], schema.kind == "word"
        found = read(source, column, labelled=labelled, edition=schema.edition, words=words)
        examples, name = by_roles(found.held_out, schema), found.name
    if labelled:
        examples = _labelled(examples, schema)
    else:
        examples = dataclasses.replace(
            examples, labels=None, true_labels=None, votes=None, trusted=None
        )
    if isinstance(source, Dataset) and _is_encoded_by(source, schema):
        examples = dataclasses.replace(examples, true_labels=None)
        return with_labels(dataclasses.replace(source, schema=schema), examples)
    return assemble(examples, schema, name, stream=None)


def _is_encoded_by(dataset: Dataset, schema: Schema) -> bool:
    encoder = (dataset.schema.backbone, dataset.schema.encoding)
    return any(encoder) and encoder == (schema.backbone, schema.encoding)


def _labelled(examples: Examples, schema: Schema) -> Examples:
    """The examples that have a label. The others are named."""
    label_column = schema.label_columns[0]
    if examples.labels is None and examples.table is not None:
        raise InputError(
            f"{examples.origin} has no column {label_column!r} in its header; name one of "
            f"{listed([repr(name) for name in examples.table.columns], 30)} with --label-column"
        )
    if examples.labels is None:
        raise InputError(
            f"{examples.origin} has no labels; give (inputs, labels), an .npz with x_train and "
            "y_train, or --labels"
        )
    missing = is_missing(examples.labels)
    if missing.all():
        raise InputError(f"{examples.origin} has no labelled examples")
    if schema.scheme and examples.words is not None:
        tags, words = examples.labels[~missing], examples.words.take(np.flatnonzero(~missing))
        refuse_other_scheme(tags.tolist(), words, schema.scheme, examples.origin)
    if not missing.any():
        return examples
    table, cells = examples.table, []
    if table is not None and (column := table.find(examples.labels_from or label_column)):
        cells = sorted(map(repr, set(texts(table.columns[column][missing])) - {""}))
    warn(
        f"{examples.origin}: left out {counted(int(missing.sum()), 'row')} with no label: "
        f"id {listed(examples.ids[missing])}" + f" (such as {listed(cells, 5)})" * bool(cells)
    )
    return examples.take(np.flatnonzero(~missing))


def _with_classes(schema: Schema, train: Examples, source: Source, yes_or_no: bool) -> Schema:
    assert train.labels is not None
    earlier = [
        train.true_labels,
        train.votes.label if train.votes else None,
        train.trusted.given if train.trusted else None,
    ]
    also = {label for labels in earlier if labels is not None for label in labels.tolist()}
    labels = train.labels
    if schema.kind == "set":
        classes = find_names([*labels, *also], train.origin)
        names = _class_names(classes, source.class_names)
        return dataclasses.replace(schema, classes=classes, class_names=names)
    if train.words is not None and (
        scheme := scheme_of(labels.tolist(), train.words, train.origin, train.places)
    ):
        schema = dataclasses.replace(schema, scheme=scheme)
        also |= every_tag(set(labels.tolist()), scheme)
    if yes_or_no and (found := set(labels.tolist())) == {1}:
        labels = np.array([0, 1], type(found.pop()))
    classes = find_classes(labels, train.origin, also=also)
    names = _class_names(classes, source.class_names)
    return dataclasses.replace(schema, classes=classes, class_names=names)


def _class_names(
    classes: tuple[Label, ...], names: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    if names and all(type(label) is int and 0 <= label < len(names) for label in classes):
        return tuple(names[int(label)] for label in classes)
    return names if names and len(names) == len(classes) else None
