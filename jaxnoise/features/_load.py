"""``data.load`` and ``data.load_like``: what ``data`` reads, with a table's plain columns."""

from collections.abc import Sequence

from jaxnoise._messages import warn
from jaxnoise.data import Dataset, Schema, Splits
from jaxnoise.data._internal import DataSource, LabelSource, TrustedSource, read_like, read_splits
from jaxnoise.features._encoding import encode_like
from jaxnoise.features._plain import NOT_PLAIN, encode_plainly, is_plain


def load(
    source: DataSource,
    *,
    test: DataSource | None = None,
    labels: LabelSource | None = None,
    label_column: str | Sequence[str] = "label",
    image_size: int | None = None,
    crop: bool | None = None,
    stream: bool | None = None,
    ignore_columns: Sequence[str] = (),
    keep_columns: Sequence[str] = (),
    group_column: str | None = None,
    annotator_column: str | None = None,
    trusted: TrustedSource | None = None,
    label_separator: str | None = None,
) -> Splits:
    """Reads a labelled data set.

    Args:
        source: A name from ``names()``, ``"tfds:NAME"``, the path of an ``.npz``, a table or an
            image folder, a ``.conll`` file, a DataFrame, a pair ``(inputs, labels)``, or a
            ``Dataset``. The inputs of a pair may be a list of strings, and its labels lists or a
            matrix of 0 and 1. Lists of words with lists of tags give an example for each word.
        test: A test set in any of these forms, in place of the source's own.
        labels: Other training labels: a key of the ``.npz``, a column of the table, an array, an
            ``.npy``, or a CSV with the columns ``id`` and ``label`` for some or all rows. Rows
            whose ``decision`` in that CSV is ``remove`` are left out, and a row with a
            ``fingerprint`` finds its example wherever that has moved.
        label_column: The column of a table that holds the labels. Of several, each holds one
            labeller's votes, an empty cell abstains, and the label is the majority's.
        image_size: The side that image files are brought to. By default 224, except that
            small images of one size keep it.
        crop: Whether photos are cut to their centre, and not padded to a square. By default only
            those of a published set are.
        stream: Whether image files are read batch by batch. By default they are if they would
            take more than 2 GiB decoded.
        ignore_columns: Columns of a table that are not features. The report still shows them.
        keep_columns: Columns that are features even if they look like identifiers, or as if they
            were made from the label.
        group_column: A column, such as a patient's number, whose rows share a fold when they
            share a value. It is not a feature.
        annotator_column: The column that says who voted, in a table with a row for each vote.
            Rows with one ``id`` are one example, and its label is the majority's.
        trusted: Labels that are known to be right, which replace the given ones: a CSV as for
            ``labels``, or a mapping of id to label. They count as a random sample, unless the
            CSV has a column ``spot_check`` that says which of them are. Its rows with the decision
            ``guess`` are neither trusted nor used.
        label_separator: The sign between several labels in one cell, as in ``billing#refund``. An
            empty cell then means that none applies. Lists of labels need no separator, and
            ``"none"`` takes every cell as one class, however it looks.

    Returns:
        The splits, all with the training set's schema.

    Raises:
        InputError: The data cannot be used; the message says why.

    Examples:
        >>> import numpy as np
        >>> load((np.eye(3), ["cat", "dog", "cat"])).train.classes
        ('cat', 'dog')
    """
    read = read_splits(
        source,
        test=test,
        labels=labels,
        label_column=label_column,
        image_size=image_size,
        crop=crop,
        stream=stream,
        ignore_columns=ignore_columns,
        keep_columns=keep_columns,
        group_column=group_column,
        annotator_column=annotator_column,
        trusted=trusted,
        label_separator=label_separator,
    )
    train = encode_plainly(read.train)
    if train is not read.train and train.table is not None and 0 in train.inputs.shape:
        warn(f"{train.table.origin}: {NOT_PLAIN.sentence.format('every column')}")
    return Splits(
        train,
        None if read.test is None else _with_plain_columns(read.test, train.schema),
        {name: _with_plain_columns(split, train.schema) for name, split in read.others.items()},
    )


def load_like(source: DataSource, schema: Schema, *, labelled: bool = False) -> Dataset:
    """Reads new inputs the way a training set was read.

    Args:
        source: Anything that ``load`` takes, an array, a list of strings, an ``.npy`` or one
            image. Of a source with a test split, that split; of a plain folder, unless
            ``labelled``, every image in it.
        schema: The training set's. If jaxnoise chose how its run encodes them, the result holds
            the images or the cells to encode.
        labelled: Whether to read the labels too. They must be among the schema's classes.

    Returns:
        The examples, with the training set's classes.

    Examples:
        >>> import numpy as np
        >>> schema = load((np.eye(3), ["cat", "dog", "cat"])).train.schema
        >>> load_like(np.ones((5, 3)), schema).inputs.shape
        (5, 3)
    """
    return _with_plain_columns(read_like(source, schema, labelled=labelled), schema)


def _with_plain_columns(dataset: Dataset, schema: Schema) -> Dataset:
    return encode_like(dataset, schema) if is_plain(schema) else dataset
