"""An ``.npz`` with other labels and fewer examples."""

import shutil
import zipfile
from pathlib import Path

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data._source import Source
from jaxnoise.data.cleaning._changes import Changes
from jaxnoise.data.cleaning._values import Style


def write_npz(path: Path | None, source: Source, changes: Changes, out: Path) -> None:
    """``path`` is None for a named set."""
    if path is not None and not (changes.labels or changes.gone):
        shutil.copyfile(path, out)
        return
    names, packing = {}, zipfile.ZIP_STORED
    if path is not None:
        with zipfile.ZipFile(path) as archive:
            names = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
            packing = archive.infolist()[0].compress_type
    arrays = {key: read() for key, read in source.label_sets.items()} or {
        f"{letter}_{split}": np.asarray(array)
        for split, examples in source.splits.items()
        for letter, array in (("x", examples.inputs), ("y", examples.labels))
    }
    other = (changes.rows.labels_from or "").lower()
    label_key = next(key for key in (f"y_train_{other}", other, "y_train", "y") if key in arrays)
    arrays[label_key] = _relabelled(arrays[label_key], changes, f"the array {label_key}")
    with zipfile.ZipFile(out, "w", packing) as archive:
        for key, array in arrays.items():
            if _is_per_example(key, array, len(changes.rows.ids)):
                array = np.delete(array, sorted(changes.gone), axis=0)
            with archive.open(names.get(key, f"{key}.npy"), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def _is_per_example(key: str, array: np.ndarray, examples: int) -> bool:
    is_apart = key == "class_names" or not {"test", "val"}.isdisjoint(key.split("_"))
    return array.shape[:1] == (examples,) and not is_apart


def _relabelled(labels: np.ndarray, changes: Changes, origin: str) -> np.ndarray:
    cells, separator = labels.tolist(), changes.schema.label_separator
    style = Style.of(origin, cells, separator=separator, is_typed=True)
    for row, label in changes.labels.items():
        cells[row] = style.cell(label, cells[row])
    try:
        # Text gets as wide as it needs.
        return np.array(cells, labels.dtype.kind if labels.dtype.kind in "US" else labels.dtype)
    except (OverflowError, ValueError):
        raise InputError(
            f"{origin} is {labels.dtype}{list(labels.shape)}, which cannot hold a new label; save "
            "it with a wider type, or as a matrix of 0 and 1"
        ) from None
