"""The columns of a Parquet file, or of the Arrow file that Hugging Face saves to disk."""

import contextlib
import glob
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import one_line

SUFFIXES = (".parquet", ".arrow")

ClassNames = dict[str, tuple[str, ...]]  # For each column of codes, the name of 0, 1, ...


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    import duckdb
    import pyarrow

    try:
        yield
    except (duckdb.Error, pyarrow.ArrowException, OSError) as error:
        kind = "Arrow" if is_arrow(path) else "Parquet"
        raise InputError(
            f"cannot read {path} as {kind} ({one_line(error)}); save it again"
        ) from None


def is_arrow(path: Path) -> bool:
    return path.suffix.lower() == ".arrow"


def open_arrow(path: Path) -> Any:
    import pyarrow

    file = pyarrow.memory_map(str(path))
    return (pyarrow.ipc.open_file if file.read_at(6, 0) == b"ARROW1" else pyarrow.ipc.open_stream)(
        file
    )


def schema_of(path: Path) -> tuple[Any, Mapping[bytes, bytes]]:
    """The Arrow schema, and the metadata, some of which may have been added after it."""
    from pyarrow import parquet

    with naming(path):
        if is_arrow(path):
            schema = open_arrow(path).schema
            return schema, schema.metadata or {}
        with parquet.ParquetFile(path) as file:
            return file.schema_arrow, file.metadata.metadata or {}


def read_columns(path: Path, edition: int) -> tuple[list[str], list[np.ndarray], ClassNames]:
    """A stored run knows its table by these cells, so each type must keep its form.

    pyarrow gives other forms, and before version 26 refuses a fixed-size list with an empty row.
    """
    import duckdb

    offline: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    schema, metadata = schema_of(path)
    with naming(path), duckdb.connect(config=offline) as database:
        if is_arrow(path):
            rows = database.from_arrow(open_arrow(path).read_all())
        else:
            rows = database.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
        fetched = rows.fetchnumpy()
    columns = list(map(np.asanyarray, fetched.values()))
    if edition == 1:
        return list(fetched), columns, _class_names(metadata)
    columns = [_mended(cells, field.type) for cells, field in zip(columns, schema, strict=True)]
    # DuckDB renames a column that differs from another only in its letter case.
    return schema.names, columns, _class_names(metadata)


def _mended(cells: np.ndarray, kind: Any) -> np.ndarray:
    """The cells as a CSV of the same table would show them."""
    import pyarrow
    from pyarrow import compute, types

    if types.is_timestamp(kind) and kind.tz:  # DuckDB gives the time in Greenwich.
        moments = pyarrow.array(np.ma.getdata(cells), mask=np.ma.getmaskarray(cells))
        local = compute.local_timestamp(moments.cast(pyarrow.timestamp(moments.type.unit, kind.tz)))
        return np.ma.array(local.to_numpy(zero_copy_only=False), mask=np.ma.getmaskarray(cells))
    if cells.dtype != object:
        return cells
    first = next((cell for cell in cells.tolist() if cell is not None), None)
    if not isinstance(first, bytearray | np.ndarray):
        return cells
    return np.fromiter(map(_plain, cells.tolist()), object, len(cells))


def _plain(cell: Any) -> Any:
    if isinstance(cell, bytearray):
        return bytes(cell)
    # What lies under the mask of a list's gap is no value.
    return cell.tolist() if np.ma.is_masked(cell) else cell


def _class_names(metadata: Mapping[bytes, bytes]) -> ClassNames:
    """Hugging Face's names for a column of classes, or of lists of them."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"].items()
    except (LookupError, TypeError, ValueError, AttributeError):
        return {}
    found = {}
    for column, feature in features:
        feature = feature[0] if isinstance(feature, list) and feature else feature
        feature = feature.get("feature", feature) if isinstance(feature, dict) else None
        if isinstance(feature, dict) and isinstance(feature.get("names"), list):
            found[column] = tuple(map(str, feature["names"]))
    return found


def by_name(cells: np.ndarray, names: tuple[str, ...], origin: str) -> list[Any]:
    """Each code as its class's name. A negative one stands for no label."""

    def name(code: Any) -> Any:
        if isinstance(code, list | tuple | np.ndarray):
            return list(map(name, code.tolist() if isinstance(code, np.ndarray) else code))
        if not isinstance(code, int | float):
            return code
        if code >= len(names):
            raise InputError(
                f"{origin} has the class {code}, and its metadata names only {len(names)}; save it "
                "again with all of their names"
            )
        return names[int(code)] if code >= 0 else None

    return list(map(name, cells.tolist()))
