"""Arrays from Python, ``.npy`` and ``.npz``."""

import contextlib
import functools
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, one_line
from jaxnoise._shapes import require_shape
from jaxnoise.data import _trees
from jaxnoise.data._schema import Schema
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.labels._classes import as_labels
from jaxnoise.data.tables._table import Table, from_strings

MAX_UNPACKED_BYTES = 32 * 2**30

_DAMAGE = (OSError, ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error)


def from_arrays(inputs: object, labels: object, origin: str) -> Examples:
    parts = None
    if _trees.is_tree(inputs, labels):
        inputs, parts = _trees.pack(inputs, "the inputs")
    array = _as_text(inputs, origin) or _as_array(inputs, origin)
    values = None if labels is None else labels_for(len(array), labels, origin)
    return Examples(origin, array, values, np.arange(len(array)), parts=parts)


def _as_text(inputs: object, origin: str) -> Table | None:
    if isinstance(inputs, np.ndarray) and inputs.ndim == 1 and inputs.dtype.kind in "OUT":
        inputs = inputs.tolist()
    if isinstance(inputs, list | tuple) and any(
        isinstance(value, str | PurePath) for value in inputs
    ):
        return from_strings(inputs, origin)
    return None


def _as_array(inputs: object, origin: str) -> np.ndarray:
    try:
        array = np.asarray(inputs.toarray() if hasattr(inputs, "toarray") else inputs)
    except ValueError:
        raise InputError(f"{origin}: the inputs differ in shape; pad them to one shape") from None
    if array.ndim == 0:
        raise InputError(
            f"cannot read data from a value of type {type(inputs).__name__}; give a name, a path, "
            "a DataFrame or a pair (inputs, labels)"
        )
    return array


def labels_for(count: int, labels: object, origin: str) -> np.ndarray:
    values = as_labels(labels, origin)
    if len(values) != count:
        raise InputError(
            f"{origin}: {count:,} inputs but {len(values):,} labels; give one label per input"
        )
    return values


@contextlib.contextmanager
def _naming(origin: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"cannot read {origin} ({one_line(error)}); save it again, as arrays of numbers or "
            "text and not of pickled objects"
        ) from None


def read_npy(path: Path) -> np.ndarray:
    with _naming(path), path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _read_member(path: Path, name: str) -> np.ndarray:
    with _naming(f"{name} in {path}"), zipfile.ZipFile(path) as archive, archive.open(name) as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _arrays_in(path: Path) -> dict[str, Callable[[], np.ndarray]]:
    """A function that reads each array of an ``.npz``, by its key in lower case."""
    with _naming(path), zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    if (size := sum(sizes.values())) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} unpacks to {size / 2**30:,.1f} GiB, and the limit is "
            f"{MAX_UNPACKED_BYTES / 2**30:g} GiB; use fewer rows, or an image folder"
        )
    return {n.removesuffix(".npy").lower(): functools.partial(_read_member, path, n) for n in sizes}


def read_npz(path: Path, name: str | None = None) -> Source:
    arrays, origin = _arrays_in(path), name or path
    keys = {split: (f"x_{split}", f"y_{split}") for split in ("train", "test", "val")}
    if "x_train" not in arrays:
        keys["train"] = (next(iter(arrays)) if len(arrays) == 1 else "x", "y")
    splits = {
        split: from_arrays(arrays[x](), arrays[y]() if y in arrays else None, f"{x} in {origin}")
        for split, (x, y) in keys.items()
        if x in arrays
    }
    if not splits.keys() & {"train", "test"}:
        raise InputError(
            f"{path} has the arrays {listed(list(arrays)) or '(none)'}; save it with "
            "np.savez(path, x_train=..., y_train=...), and perhaps x_test and y_test"
        )
    if "val" in splits and "test" not in splits:
        splits["test"] = splits.pop("val")
    names = arrays["class_names"]().astype(str).ravel().tolist() if "class_names" in arrays else ()
    return Source(splits, name, tuple(names) or None, arrays)


def prepare(inputs: np.ndarray, origin: str, ids: np.ndarray) -> np.ndarray:
    """The array in a form that the devices take: uint8, int32 or finite float32."""
    if inputs.size == 0:
        raise InputError(f"{origin} is empty: its shape is {inputs.shape}")
    if inputs.dtype.kind in "USTMmc" or inputs.dtype.names:
        raise InputError(
            f"{origin} holds {inputs.dtype} values; give real numbers, or a table or DataFrame"
        )
    if inputs.ndim == 1:
        inputs = inputs[:, None]
    if inputs.dtype == np.uint8:
        if inputs.ndim == 3:
            return inputs[..., None]
        if inputs.ndim == 4 and inputs.shape[1] in (1, 3) and inputs.shape[3] > 4:
            return np.ascontiguousarray(inputs.transpose(0, 2, 3, 1))
        return inputs
    if inputs.dtype.kind in "iu" and inputs.min() >= -(2**31) and inputs.max() < 2**31:
        return inputs.astype(np.int32, copy=False)
    try:
        with np.errstate(over="ignore"):
            inputs = inputs.astype(np.float32, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{origin} is not all numbers ({one_line(error)}); give a table or DataFrame"
        ) from None
    finite = np.isfinite(inputs).reshape(len(inputs), -1).all(axis=1)
    if not finite.all():
        raise InputError(
            f"{origin} has NaN or infinite values, in rows {listed(ids[~finite])}; fill them in "
            "or remove those rows"
        )
    return inputs


def conform(inputs: np.ndarray, schema: Schema, origin: str) -> np.ndarray:
    """Prepared inputs in the training set's shape and type, where that changes no value."""
    if (*inputs.shape[1:], 1) == schema.shape or inputs.shape[1:] == (*schema.shape, 1):
        inputs = inputs.reshape(len(inputs), *schema.shape)
    wanted = ", ".join(["N", *map(str, schema.shape)])
    require_shape(
        inputs,
        (None, *schema.shape),
        f"{origin} has shape {list(inputs.shape)}; give inputs like the training set's, [{wanted}]",
    )
    if inputs.dtype == schema.dtype:
        return inputs
    with np.errstate(invalid="ignore"):
        cast = inputs.astype(schema.dtype)
    # uint8 images are divided by 255 and others are not, so between them the scale is unknown.
    other_scale = inputs.ndim == 4 and {inputs.dtype.name, schema.dtype} == {"uint8", "float32"}
    if other_scale or (cast.dtype.kind != "f" and not np.array_equal(cast, inputs)):
        raise InputError(
            f"{origin} holds {inputs.dtype} values and the training set held {schema.dtype}; "
            "give both the same type and scale"
        )
    return cast
