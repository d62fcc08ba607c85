"""The roles of a table's columns: label, id, and features or image paths."""

import collections
from pathlib import Path

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data import _images
from jaxnoise.data._labels import as_labels, from_text
from jaxnoise.data._source import Examples
from jaxnoise.data._stream import ImageFiles
from jaxnoise.data._table import Table, fold, texts

_SAMPLED = 50


def column_labels(cells: np.ndarray) -> np.ndarray:
    return from_text(cells.tolist()) if cells.dtype == object else as_labels(cells, "the table")


def from_table(table: Table, origin: str, label_column: str, folder: Path) -> Examples:
    """Splits off the labels and ids. Relative image paths start from ``folder``."""
    if not len(table):
        raise InputError(f"{origin} has no rows of data")
    if len(twins := [name for name in table.columns if fold(name) == fold(label_column)]) > 1:
        raise InputError(f"{origin} has the label columns {twins}; rename or remove all but one")
    label, id_column = table.find(label_column), table.find("id")
    labels = None if label is None else column_labels(table.columns[label])
    ids = np.arange(len(table)) if id_column is None else _ids(table.columns[id_column], origin)
    features = table.without(label, id_column)
    # An id column may hold the paths.
    images = _image_files(table.without(label), folder, len(features.columns))
    return Examples(origin, features if images is None else images, labels, ids, table=table)


def _ids(cells: np.ndarray, origin: str) -> np.ndarray:
    written = texts(cells)
    fix = "give each row its own id, or rename the column"
    if "" in written:
        raise InputError(f"{origin}: row {written.index('')} (from 0) has an empty id; {fix}")
    value, count = collections.Counter(written).most_common(1)[0]
    if count > 1:
        raise InputError(f"{origin}: {count} rows have the id {value!r}; {fix}")
    return np.array(from_text(written).tolist())


def _image_files(table: Table, folder: Path, num_features: int) -> ImageFiles | None:
    """The first column of image paths, unless it only names the rows of a table of features."""
    for cells in table.columns.values():
        sample = list(filter(None, texts(cells[:: max(1, len(cells) // _SAMPLED)])))
        if sum(cell.lower().endswith(_images.SUFFIXES) for cell in sample) <= len(sample) / 2:
            continue
        paths = np.array([cell.replace("\\", "/") for cell in cells])
        found = (
            root
            for root in (folder, folder / "images")
            if any((root / cell.replace("\\", "/")).is_file() for cell in sample)
        )
        if root := next(found, folder if num_features <= 1 else None):
            return ImageFiles(paths, root.absolute().joinpath)
    return None
