"""The way in: from any source to data sets that share one schema."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._dataset import Dataset, Splits
from jaxnoise.data._encode import as_examples, encode, fit_schema, is_large, with_labels
from jaxnoise.data._readers import read
from jaxnoise.data._request import Request, apply_request, by_roles
from jaxnoise.data._schema import Label, Schema
from jaxnoise.data._source import DataSource, Examples, LabelSource, Source, TrustedSource
from jaxnoise.data.labels._classes import find_classes, is_missing
from jaxnoise.data.tables._table import texts

MAX_IMAGE_SIZE = 4096


def load(
    source: DataSource,
    *,
    test: DataSource | None = None,
    labels: LabelSource | None = None,
    label_column: str = "label",
    image_size: int | None = None,
    crop: bool = True,
    stream: bool | None = None,
    ignore_columns: Sequence[str] = (),
    group_column: str | None = None,
    annotator_column: str | None = None,
    trusted: TrustedSource | None = None,
) -> Splits:
    """Reads a labelled data set.

    Args:
        source: A name from ``names()``, ``"tfds:NAME"``, the path of an ``.npz``, a table or an
            image folder, a DataFrame, a pair ``(inputs, labels)``, or a ``Dataset``. The inputs
            of a pair may be a list of strings.
        test: A test set in any of these forms, in place of the source's own.
        labels: Other training labels: a key of the ``.npz``, a column of the table, an array, an
            ``.npy``, or a CSV with the columns ``id`` and ``label`` for some or all rows. Rows
            whose ``decision`` in that CSV is ``remove`` are left out.
        label_column: The column of a table that holds the labels.
        image_size: The side that image files are resized and cropped to. By default 224, except
            that small images of one size keep it.
        crop: Whether photos are cut to their centre. If not, they are padded to a square.
        stream: Whether image files are read batch by batch. By default they are if they would
            take more than 2 GiB decoded.
        ignore_columns: Columns of a table that are not features. The report still shows them.
        group_column: A column, such as a patient's number, whose rows share a fold when they
            share a value. It is not a feature.
        annotator_column: The column that says who voted, in a table with a row for each vote.
            Rows with one ``id`` are one example, and its label is the majority's.
        trusted: Labels that are known to be right, which replace the given ones: a CSV as for
            ``labels``, or a mapping of id to label. They count as a random sample, unless the
            CSV has a column ``spot_check`` that says which of them are.

    Returns:
        The splits, all with the training set's schema.

    Raises:
        InputError: The data cannot be used; the message says why.

    Examples:
        >>> load((np.eye(3), ["cat", "dog", "cat"])).train.classes
        ('cat', 'dog')
    """
    splits = load_quietly(
        source,
        test=test,
        labels=labels,
        label_column=label_column,
        image_size=image_size,
        crop=crop,
        stream=stream,
        ignore_columns=ignore_columns,
        group_column=group_column,
        annotator_column=annotator_column,
        trusted=trusted,
    )
    return Splits(
        warn_of_columns(splits.train),
        None if splits.test is None else warn_of_columns(splits.test),
        {name: warn_of_columns(split) for name, split in splits.others.items()},
    )


def warn_of_columns(dataset: Dataset) -> Dataset:
    """Says what ``inputs`` left out or imputed. Returns the data set with nothing left to say."""
    if not dataset._column_warnings or dataset.schema.encoding is not None:
        return dataset
    for message in dataset._column_warnings:
        warn(message)
    return dataclasses.replace(dataset, _column_warnings=())


def load_quietly(
    source: DataSource,
    *,
    test: DataSource | None = None,
    image_size: int | None = None,
    crop: bool = True,
    stream: bool | None = None,
    **options: Any,
) -> Splits:
    """``load`` without ``warn_of_columns``, for a run that may encode the cells in another way."""
    request = Request(**options)
    if isinstance(source, Dataset):
        train = _revised(source, request)
        return Splits(train, None if test is None else _read_like(test, train.schema, True))
    if image_size is not None and not (
        isinstance(image_size, int) and 1 <= image_size <= MAX_IMAGE_SIZE
    ):
        raise InputError(f"image_size is {image_size!r}; give 1 to {MAX_IMAGE_SIZE} pixels")

    found, schema = apply_request(_read_splits(source, test, request.label_column), request)
    examples = _labelled(found.splits["train"], schema.label_column)
    schema = dataclasses.replace(_with_classes(schema, examples, found), crop=crop)
    train = _training_set(examples, schema, image_size, stream)
    if stream is None and is_large(examples, train.schema):
        stream = True
    others = {}
    for name, split in found.splits.items():
        if name != "train" and split.labels is None and not (name == "test" and test is not None):
            warn(f"{split.origin} has no labels, so it is not evaluated on")
        elif name != "train":
            split = _labelled(by_roles(split, schema), schema.label_column)
            others[name] = encode(split, train.schema, found.name, stream)
    if isinstance(test, Dataset):
        others["test"] = _read_like(test, train.schema, True)
    return Splits(dataclasses.replace(train, name=found.name), others.pop("test", None), others)


def _read_splits(source: DataSource, test: DataSource | None, label_column: str) -> Source:
    found = read(source, label_column, labelled=True)
    if "train" not in found.splits:
        raise InputError(f"{source!s} has no training split; an .npz needs x_train and y_train")
    if test is None:
        return found
    splits = {name: split for name, split in found.splits.items() if name != "test"}
    if not isinstance(test, Dataset):
        splits["test"] = read(test, label_column, labelled=True).held_out
    return dataclasses.replace(found, splits=splits)


def _training_set(
    examples: Examples, schema: Schema, image_size: int | None, stream: bool | None
) -> Dataset:
    notes: list[str] = []
    train = encode(examples, fit_schema(examples, schema, image_size, notes), None, stream)
    return dataclasses.replace(train, _column_warnings=(*notes, *train._column_warnings))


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
    found, asked = apply_request(Source({"train": examples}), request, dataset.schema)
    examples = found.splits["train"]
    examples = examples if examples.labels is None else _labelled(examples, asked.label_column)
    if len(examples.ids) < len(dataset):
        dataset = dataset.take(np.asarray(examples.inputs))
    table = dataset.table
    if table is None or not any(map(table.find, asked.ignored_columns)):
        return with_labels(dataclasses.replace(dataset, schema=asked), examples)
    examples = dataclasses.replace(examples, inputs=table.without(*asked.ignored_columns))
    plain = dataclasses.replace(asked, backbone=None, encoding=None)
    return dataclasses.replace(_training_set(examples, plain, None, None), name=dataset.name)


def load_like(source: DataSource, schema: Schema, *, labelled: bool = False) -> Dataset:
    """Reads new inputs the way a training set was read.

    Args:
        source: Anything that ``load`` takes, an array, a list of strings, an ``.npy`` or one
            image. Of a source with a test split, that split; of a plain folder, unless
            ``labelled``, every image in it.
        schema: The training set's. If its run used an encoder, the result holds the images or
            the cells to encode.
        labelled: Whether to read the labels too. They must be among the schema's classes.

    Returns:
        The examples, with the training set's classes.

    Examples:
        >>> schema = load((np.eye(3), ["cat", "dog", "cat"])).train.schema
        >>> load_like(np.ones((5, 3)), schema).inputs.shape
        (5, 3)
    """
    return warn_of_columns(_read_like(source, schema, labelled))


def _read_like(source: DataSource, schema: Schema, labelled: bool) -> Dataset:
    if isinstance(source, Dataset):
        if labelled and source.labels is None:
            raise InputError("the Dataset has no labels; load it with labelled=True")
        if source.schema == schema:
            return source
        examples, name = as_examples(source), source.name
        read_as = (source.schema.crop, source.schema.pixel_range)
        if source._files is not None and read_as != (schema.crop, schema.pixel_range):
            examples = dataclasses.replace(examples, inputs=source._files)
    else:
        found = read(source, schema.label_column, labelled=labelled)
        examples, name = by_roles(found.held_out, schema), found.name
    if labelled:
        examples = _labelled(examples, schema.label_column)
    else:
        examples = dataclasses.replace(
            examples, labels=None, true_labels=None, votes=None, trusted=None
        )
    if isinstance(source, Dataset) and _is_encoded_by(source, schema):
        examples = dataclasses.replace(examples, true_labels=None)
        return with_labels(dataclasses.replace(source, schema=schema), examples)
    return encode(examples, schema, name, stream=None)


def _is_encoded_by(dataset: Dataset, schema: Schema) -> bool:
    encoder = (dataset.schema.backbone, dataset.schema.encoding)
    return any(encoder) and encoder == (schema.backbone, schema.encoding)


def _labelled(examples: Examples, label_column: str) -> Examples:
    """The examples that have a label. The others are named."""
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


def _with_classes(schema: Schema, train: Examples, source: Source) -> Schema:
    assert train.labels is not None
    earlier = [
        train.true_labels,
        train.votes.label if train.votes else None,
        train.trusted.given if train.trusted else None,
    ]
    also = {label for labels in earlier if labels is not None for label in labels.tolist()}
    classes = find_classes(train.labels, train.origin, also=also)
    names = _class_names(classes, source.class_names)
    return dataclasses.replace(schema, classes=classes, class_names=names)


def _class_names(
    classes: tuple[Label, ...], names: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    if names and all(type(label) is int and 0 <= label < len(names) for label in classes):
        return tuple(names[int(label)] for label in classes)
    return names if names and len(names) == len(classes) else None
