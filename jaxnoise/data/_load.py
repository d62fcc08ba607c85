"""The way in: from any source to data sets that share one schema."""

import dataclasses
import math
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data import _arrays, _columns, _images
from jaxnoise.data._dataset import Dataset, Splits
from jaxnoise.data._labels import find_classes, is_missing, positions
from jaxnoise.data._readers import read
from jaxnoise.data._relabel import relabel
from jaxnoise.data._schema import Label, Schema
from jaxnoise.data._source import Examples, Source
from jaxnoise.data._stream import PHOTO_SIZE, ImageFiles
from jaxnoise.data._table import Table

MAX_RESIDENT_BYTES = 2 * 2**30
MAX_IMAGE_SIZE = 4096


def load(
    source: Any,
    *,
    test: Any = None,
    labels: Any = None,
    label_column: str = "label",
    image_size: int | None = None,
    stream: bool | None = None,
) -> Splits:
    """Reads a labelled data set.

    Args:
        source: A name from ``names()``, ``"tfds:NAME"``, the path of an ``.npz``, a table or an
            image folder, a DataFrame, a pair ``(inputs, labels)``, or a ``Dataset``.
        test: A test set in any of these forms, in place of the source's own.
        labels: Other training labels: a key of the ``.npz``, a column of the table, an array, an
            ``.npy``, or a CSV with the columns ``id`` and ``label`` for some or all rows.
        label_column: The column of a table that holds the labels.
        image_size: The side that image files are resized and cropped to. By default 224, except
            that small images of one size keep it.
        stream: Whether image files are read batch by batch. By default they are if they would
            take more than 2 GiB decoded.

    Returns:
        The splits, all with the training set's schema.

    Raises:
        InputError: The data cannot be used; the message says why.

    Examples:
        >>> load((np.eye(3), ["cat", "dog", "cat"])).train.classes
        ('cat', 'dog')
    """
    if isinstance(source, Dataset):
        train = source if labels is None else _relabel_dataset(source, labels)
        return Splits(train, None if test is None else load_like(test, train.schema, labelled=True))
    if image_size is not None and not (
        isinstance(image_size, int) and 1 <= image_size <= MAX_IMAGE_SIZE
    ):
        raise InputError(f"image_size is {image_size!r}; give 1 to {MAX_IMAGE_SIZE} pixels")

    found = read(source, label_column, labelled=True)
    if "train" not in found.splits:
        raise InputError(f"{source} has no training split; an .npz needs x_train and y_train")
    if test is not None:
        splits = {name: split for name, split in found.splits.items() if name != "test"}
        if not isinstance(test, Dataset):
            splits["test"] = read(test, label_column, labelled=True).held_out
        found = dataclasses.replace(found, splits=splits)
    if labels is not None:
        original = found.splits["train"]
        if isinstance(labels, str) and original.labels is None and original.table is not None:
            label_column = original.table.find(labels) or label_column
        found = relabel(found, labels)

    examples = _labelled(found.splits["train"], label_column)
    schema = _fit_schema(examples, found, label_column, image_size)
    if stream is None and _is_large(examples, schema):
        stream = True
    train = _encode(examples, schema, found.name, stream)
    others = {}
    for name, split in found.splits.items():
        if name != "train" and split.labels is None and not (name == "test" and test is not None):
            warn(f"{split.origin} has no labels, so it is not evaluated on")
        elif name != "train":
            others[name] = _encode(_labelled(split, label_column), schema, found.name, stream)
    if isinstance(test, Dataset):
        others["test"] = load_like(test, schema, labelled=True)
    return Splits(train, others.pop("test", None), others)


def load_like(source: Any, schema: Schema, *, labelled: bool = False) -> Dataset:
    """Reads new inputs the way a training set was read.

    Args:
        source: Anything that ``load`` takes, an array, an ``.npy`` or one image. Of a source with
            a test split, that split; of a plain folder, unless ``labelled``, every image in it.
        schema: The training set's. If it has a backbone, the result holds the images to embed.
        labelled: Whether to read the labels too. They must be among the schema's classes.
    """
    if isinstance(source, Dataset):
        if labelled and source.labels is None:
            raise InputError("the Dataset has no labels; load it with labelled=True")
        if source.schema == schema:
            return source
        if source.schema.backbone and source.schema.backbone == schema.backbone:
            return _reclassed(source, schema, labelled)
        found = _as_source(source)
    else:
        found = read(source, schema.label_column, labelled=labelled)
    schema = dataclasses.replace(schema, backbone=None)
    if labelled:
        examples = _labelled(found.held_out, schema.label_column)
    else:
        examples = dataclasses.replace(found.held_out, labels=None, true_labels=None)
    return _encode(examples, schema, found.name, stream=None)


def _as_source(dataset: Dataset) -> Source:
    classes = np.array(dataset.classes, object)
    examples = Examples(
        "the Dataset",
        dataset.inputs if dataset.table is None else dataset.table,
        None if dataset.labels is None else classes[dataset.labels],
        dataset.ids,
        None if dataset.true_labels is None else classes[dataset.true_labels],
    )
    return Source({"train": examples}, dataset.name)


def _reclassed(dataset: Dataset, schema: Schema, labelled: bool) -> Dataset:
    """The same inputs under another class map."""
    labels = None
    if labelled:
        values = np.array(dataset.classes, object)[dataset.labels]
        labels = positions(values, schema.classes, "the Dataset", dataset.ids)
    return dataclasses.replace(dataset, labels=labels, true_labels=None, schema=schema)


def _relabel_dataset(dataset: Dataset, labels: Any) -> Dataset:
    values = relabel(_as_source(dataset), labels).splits["train"].labels
    assert values is not None
    encoded = positions(values, dataset.classes, "the new labels", dataset.ids)
    return dataclasses.replace(dataset, labels=encoded)


def _labelled(examples: Examples, label_column: str) -> Examples:
    """The examples that have a label. The others are named."""
    if examples.labels is None and examples.table is not None:
        raise InputError(
            f"{examples.origin} has no column {label_column!r}; name one of "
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
    warn(
        f"{examples.origin}: left out {counted(int(missing.sum()), 'row')} with no label: "
        f"id {listed(examples.ids[missing])}"
    )
    return examples.take(np.flatnonzero(~missing))


def _fit_schema(
    train: Examples, source: Source, label_column: str, image_size: int | None
) -> Schema:
    assert train.labels is not None
    clean = [] if train.true_labels is None else train.true_labels.tolist()
    classes = find_classes(train.labels, train.origin, also=clean)
    names = _class_names(classes, source.class_names)
    schema = Schema(classes, (), "float32", names, label_column=label_column)
    if isinstance(train.inputs, Table):
        columns = _columns.fit_columns(train.inputs, train.origin)
        width = sum(1 if c.categories is None else len(c.categories) for c in columns)
        return dataclasses.replace(schema, shape=(width,), columns=columns)
    if isinstance(train.inputs, ImageFiles):
        sizes = train.inputs._sampled_sizes()
        width, height = first = next(sizes)
        schema, channels = dataclasses.replace(schema, dtype="uint8"), train.inputs.shape[-1]
        fits = max(first) <= PHOTO_SIZE if image_size is None else first == (image_size,) * 2
        if fits and all(size == first for size in sizes):
            return dataclasses.replace(schema, shape=(height, width, channels))
        side = image_size or PHOTO_SIZE
        return dataclasses.replace(schema, shape=(side, side, channels), image_size=side)
    inputs = _arrays.prepare(train.inputs, train.origin, train.ids)
    return dataclasses.replace(schema, shape=inputs.shape[1:], dtype=inputs.dtype.name)


def _class_names(
    classes: tuple[Label, ...], names: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    if names and all(type(label) is int and 0 <= label < len(names) for label in classes):
        return tuple(names[int(label)] for label in classes)
    return names if names and len(names) == len(classes) else None


def _is_large(examples: Examples, schema: Schema) -> bool:
    return len(examples.ids) * math.prod(schema.shape) > MAX_RESIDENT_BYTES


def _encode(examples: Examples, schema: Schema, name: str | None, stream: bool | None) -> Dataset:
    origin, ids = examples.origin, examples.ids
    labels, true_labels = (
        None if values is None else positions(values, schema.classes, origin, ids)
        for values in (examples.labels, examples.true_labels)
    )
    inputs, table = examples.inputs, None
    if isinstance(inputs, ImageFiles) and schema.columns is not None and examples.table is not None:
        inputs = examples.table  # The column of paths only names the rows.
    if schema.columns is not None and not isinstance(inputs, ImageFiles):
        if isinstance(inputs, np.ndarray):
            inputs = _columns.as_table(_arrays.prepare(inputs, origin, ids), schema.columns, origin)
        table, inputs = inputs, _columns.encode(inputs, schema.columns, origin, ids)
    elif isinstance(inputs, ImageFiles):
        files = _sized(inputs, schema, origin)
        dataset = Dataset(files, labels, schema, ids, true_labels, name)
        if stream or (stream is None and _is_large(examples, schema)):
            return dataset
        return _resident(dataset, files, origin)
    else:
        array = _columns.as_array(inputs, origin) if isinstance(inputs, Table) else inputs
        array = _resized(_arrays.prepare(array, origin, ids), schema)
        inputs = _arrays.conform(array, schema, origin)
    return Dataset(inputs, labels, schema, ids, true_labels, name, table)


def _sized(files: ImageFiles, schema: Schema, origin: str) -> ImageFiles:
    if schema.dtype != "uint8" or len(schema.shape) != 3 or schema.shape[-1] > 4:
        raise InputError(
            f"{origin} holds images, but the training inputs were {schema.dtype} arrays of shape "
            f"{list(schema.shape)}; give the same"
        )
    share = 1.0 if schema.image_size is None else _images.PHOTO_CROP
    return dataclasses.replace(files, _image_shape=schema.shape, _crop_share=share)


def _resident(dataset: Dataset, files: ImageFiles, origin: str) -> Dataset:
    pixels, problems = files._read_all()
    named = list(problems.values())
    if not len(pixels):
        raise InputError(f"{origin} has no image that can be read: {listed(named, 3)}")
    if problems:
        warn(f"{origin}: left out {counted(len(named), 'unreadable image')}: {listed(named, 50)}")
        dataset = dataset.take(np.delete(np.arange(len(dataset)), list(problems)))
    return dataclasses.replace(dataset, inputs=pixels)


def _resized(inputs: np.ndarray, schema: Schema) -> np.ndarray:
    """Photos that are given as an array get the crop that the training files got."""
    side = schema.image_size
    are_photos = inputs.dtype == np.uint8 and inputs.ndim == 4 and inputs.shape[-1] == 3
    if side is None or not are_photos or inputs.shape[1:] == schema.shape:
        return inputs
    from PIL import Image

    images = map(Image.fromarray, inputs)
    return np.stack(
        [np.asarray(_images.centre_crop(i, (side, side), _images.PHOTO_CROP)) for i in images]
    )
