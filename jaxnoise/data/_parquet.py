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

# Arrow needs several times the memory to read a file in one piece, and fails past 2 GiB of images.
_ROWS_AT_ONCE, _IMAGES_AT_ONCE = 2048, 64


def read_footer(path: Path) -> tuple["pyarrow.Schema", dict[bytes, bytes]]:
    """The columns' types, and what the file's writer noted beside them."""
    with _opened(path) as file:
        return file.schema_arrow, file.metadata.metadata or {}


def read_columns(path: Path) -> tuple[list[str], list[np.ndarray]]:
    """The names and the columns."""
    import pyarrow

    with _opened(path) as file:
        table = pyarrow.Table.from_batches(file.iter_batches(_ROWS_AT_ONCE), file.schema_arrow)
        return table.column_names, [_cells(column) for column in table.columns]


def read_records(path: Path) -> list[dict[str, Any]]:
    """The rows, as Python's values."""
    with _opened(path) as file:
        batches = file.iter_batches(_IMAGES_AT_ONCE)
        return [record for batch in batches for record in _in_python(batch.to_struct_array())]


@contextlib.contextmanager
def _opened(path: Path) -> Iterator["pyarrow.parquet.ParquetFile"]:
    import pyarrow.parquet

    try:
        with pyarrow.OSFile(str(path)) as file:
            # In nanoseconds, Spark's times would overflow after the year 2262.
            yield pyarrow.parquet.ParquetFile(
                file, coerce_int96_timestamp_unit="us", pre_buffer=False
            )
    except (pyarrow.ArrowException, OSError, ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f"cannot read {path} as Parquet ({one_line(error)}); download it again, or save it "
            "with plain types of column"
        ) from None


def _cells(column: "pyarrow.ChunkedArray") -> np.ndarray:
    """Numbers, times or Python's values, with the empty cells masked."""
    import pyarrow
    from pyarrow import compute, types

    kind = column.type
    if (plain := _plain_type(kind)) is not None:
        return _cells(column.cast(plain))
    if hasattr(kind, "value_type") and not types.is_map(kind):  # Any of Arrow's kinds of list.
        items = _cells(compute.list_flatten(column))
        ends = compute.list_value_length(column).fill_null(0).to_numpy().cumsum().tolist()
        values = _objects([items[start:end] for start, end in itertools.pairwise([0, *ends])])
    elif types.is_decimal(kind):
        units = [cell.scaleb(kind.scale) if cell else 0 for cell in column.to_pylist()]
        values = np.array(units, float) / 10.0**kind.scale
    elif types.is_primitive(kind) and not (types.is_null(kind) or types.is_time(kind)):
        filled = column.fill_null(pyarrow.scalar(0).cast(kind)) if column.null_count else column
        values = np.require(filled.to_numpy(), requirements=["WRITEABLE"])
    else:
        cells = _in_python(column)
        values = _objects([bytearray(cell) if type(cell) is bytes else cell for cell in cells])
    return np.ma.masked_array(values, column.is_null().to_numpy()) if column.null_count else values


def _plain_type(kind: "pyarrow.DataType") -> "pyarrow.DataType | None":
    """The type that this one is read as, if that is another."""
    import pyarrow
    from pyarrow import types

    if types.is_dictionary(kind):
        return kind.value_type
    if types.is_duration(kind):
        return pyarrow.int64()
    if types.is_float16(kind):
        return pyarrow.float32()
    if types.is_date(kind):
        return pyarrow.timestamp("us")
    return None if kind == pyarrow.uuid() else getattr(kind, "storage_type", None)


def _in_python(values: "pyarrow.Array | pyarrow.ChunkedArray") -> list[Any]:
    values.validate(full=True)  # Otherwise a time of day past midnight would wrap around.
    coarse = values.cast(_in_microseconds(values.type), safe=False)
    return list(coarse.to_pylist(maps_as_pydicts="lossy"))


def _in_microseconds(kind: "pyarrow.DataType") -> "pyarrow.DataType":
    """Python's times are no finer. For finer ones, Arrow would need pandas."""
    import pyarrow
    from pyarrow import types

    if types.is_struct(kind):
        return pyarrow.struct(field.with_type(_in_microseconds(field.type)) for field in kind)
    if types.is_list(kind) or types.is_large_list(kind):
        return pyarrow.large_list(_in_microseconds(kind.value_type))
    if types.is_timestamp(kind):
        return pyarrow.timestamp("us")
    if types.is_time(kind):
        return pyarrow.time64("us")
    return pyarrow.int64() if types.is_duration(kind) else kind


def _objects(cells: Sequence[object]) -> np.ndarray:
    return np.fromiter(cells, object, len(cells))
