"""The cells of Parquet files.

A stored run knows its table by a digest of these cells, and its categories by their text. So the
form that each type takes here must stay as it is.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import one_line

if TYPE_CHECKING:
    import pyarrow

_ROWS_AT_ONCE = 64  # Arrow cannot read over 2 GiB of images in one piece.


def read_schema(path: Path) -> "pyarrow.Schema":
    with _opened(path) as file:
        return file.schema_arrow


def read_columns(path: Path) -> tuple[list[str], list[np.ndarray]]:
    """The names and the columns."""
    with _opened(path) as file:
        table = file.read()
        return table.column_names, [_cells(column) for column in table.columns]


def read_records(path: Path) -> list[dict[str, Any]]:
    """The rows, as Python's values."""
    import pyarrow

    times = pyarrow.timestamp("us")  # Python's have no nanoseconds.
    with _opened(path) as file:
        plain = pyarrow.schema(
            field.with_type(times) if pyarrow.types.is_timestamp(field.type) else field
            for field in file.schema_arrow
        )
        batches = (batch.cast(plain, safe=False) for batch in file.iter_batches(_ROWS_AT_ONCE))
        return [record for batch in batches for record in batch.to_pylist()]


@contextlib.contextmanager
def _opened(path: Path) -> Iterator["pyarrow.parquet.ParquetFile"]:
    import pyarrow.parquet

    try:
        with pyarrow.OSFile(str(path)) as file:
            # In nanoseconds, Spark's times would overflow after the year 2262.
            yield pyarrow.parquet.ParquetFile(file, coerce_int96_timestamp_unit="us")
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"cannot read {path} as Parquet ({one_line(error)}); save or download it again"
        ) from None


def _cells(column: "pyarrow.ChunkedArray") -> np.ndarray:
    """Numbers and times have their empty cells masked. Anything else has None in them."""
    import pyarrow
    from pyarrow import compute, types

    kind = column.type
    if types.is_dictionary(kind):
        return _cells(column.cast(kind.value_type))
    if types.is_duration(kind):
        return _cells(column.cast(pyarrow.int64()))
    if types.is_float16(kind):
        return _cells(column.cast(pyarrow.float32()))
    if types.is_date(kind):
        return _cells(column.cast(pyarrow.timestamp("us")))
    if types.is_time(kind):
        column = column.cast(pyarrow.time64("us"), safe=False)

    empty = column.is_null().to_numpy()
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        items = _cells(compute.list_flatten(column))
        ends = compute.list_value_length(column).fill_null(0).to_numpy().cumsum().tolist()
        cells = [items[start:end] for start, end in itertools.pairwise([0, *ends])]
        return _objects([None if gap else cell for cell, gap in zip(cells, empty, strict=True)])
    if types.is_decimal(kind):
        units = [cell.scaleb(kind.scale) if cell else 0 for cell in column.to_pylist()]
        values = np.array(units, float) / 10.0**kind.scale
    elif types.is_primitive(kind) and not (types.is_null(kind) or types.is_time(kind)):
        values = column.fill_null(pyarrow.scalar(0).cast(kind)).to_numpy().copy()
    else:
        cells = column.to_pylist(maps_as_pydicts="lossy")
        return _objects([bytearray(cell) if type(cell) is bytes else cell for cell in cells])
    return np.ma.masked_array(values, empty) if empty.any() else values


def _objects(cells: Sequence[object]) -> np.ndarray:
    return np.fromiter(cells, object, len(cells))
