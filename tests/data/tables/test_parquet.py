"""Parquet's types give the cells that a CSV would, and for stored runs those of release 2.0."""

import datetime as dt
import io
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet

from jaxnoise import InputError, data
from jaxnoise.data.tables._files import read_table

NOON, NAN = dt.datetime(2024, 3, 1, 12), np.nan


def text(*cells):
    return np.array(cells, object)


CASES = {
    "integers": (pa.int16(), [1, 2], np.int16([1, 2])),
    "large integers with a gap": (pa.int64(), [2**62 + 1, None], text("4611686018427387905", "")),
    "half floats": (pa.float16(), np.float16([0.5, 2]), np.float32([0.5, 2])),
    "floats with a gap": (pa.float64(), [0.1, 2, None], text("0.1", "2", "")),
    "decimals": (pa.decimal128(7, 2), [Decimal("1.10"), 0], np.float64([1.1, 0])),
    "long decimals": (
        pa.decimal128(38, 18),
        [Decimal("123456.35"), None],
        text("123456.34999999999", ""),
    ),
    "booleans with a gap": (pa.bool_(), [True, None], text("True", "")),
    "categories": (pa.dictionary(pa.int8(), pa.string()), [" é", None], text("é", "")),
    "nothing": (pa.null(), [None], text("")),
    "bytes": (pa.binary(), [b"a"], text("bytearray(b'a')")),
    "uuids": (pa.uuid(), [uuid.UUID(int=1).bytes], text("00000000-0000-0000-0000-000000000001")),
    "days": (pa.date32(), [dt.date(9999, 12, 31), None], text("9999-12-31 00:00:00", "")),
    "times in a zone": (pa.timestamp("ms", "Europe/Rome"), [NOON], text("2024-03-01 12:00:00")),
    "nanoseconds": (pa.timestamp("ns"), [5, None], np.array([5, "NaT"], "datetime64[ns]")),
    "durations": (pa.duration("s"), [90], np.int64([90])),
    "lists": (
        pa.list_(pa.float32()),
        [[0.5, 1], None, [2, 3]],
        np.float32([[0.5, 1], [NAN, NAN], [2, 3]]),
    ),
    "fixed lists": (pa.list_(pa.float32(), 2), [[1, 2], None], np.float32([[1, 2], [NAN, NAN]])),
    "uneven lists": (pa.large_list(pa.string()), [["a", "b"], []], text("['a' 'b']", "[]")),
    "lists with a gap": (pa.list_(pa.string()), [["a", None]], text("['a' --]")),
    "tensors": (pa.fixed_shape_tensor(pa.float32(), [2]), [[0.5, 1]], np.float32([[0.5, 1]])),
    "nanoseconds in records": (
        pa.struct([("at", pa.timestamp("ns"))]),
        [{"at": 1001}],
        text("{'at': datetime.datetime(1970, 1, 1, 0, 0, 0, 1)}"),
    ),
    "records": (pa.struct([("a", pa.int64())]), [{"a": 1}, None], text("{'a': 1}", "")),
    "maps": (pa.map_(pa.string(), pa.int64()), [[("a", 1)]], text("{'a': 1}")),
}
MENDED = {
    "bytes": text("a"),
    "times in a zone": text("2024-03-01 13:00:00"),
    "lists with a gap": text("['a', None]"),
}


def written(path, column, **options):
    parquet.write_table(pa.table({"x": column}), path, row_group_size=1, **options)
    return path


@pytest.mark.parametrize("case", CASES)
def test_a_type_gives_its_cells(case, tmp_path):
    kind, values, wanted = CASES[case]
    path = written(tmp_path / "t[1].parquet", pa.array(values, kind))
    np.testing.assert_array_equal(
        read_table(path).columns["x"], MENDED.get(case, wanted), strict=True
    )
    if case in MENDED:
        np.testing.assert_array_equal(read_table(path, edition=1).columns["x"], wanted, strict=True)


def test_a_gap_in_a_list_of_numbers_is_no_zero(tmp_path):
    table = read_table(written(tmp_path / "t.parquet", pa.array([[1, None], [2, 3]])))
    np.testing.assert_array_equal(table.columns["x"], [[1, NAN], [2, 3]])


def test_names_that_differ_in_their_case_stay(tmp_path):
    parquet.write_table(pa.table({"x": [1], "X": [2]}), tmp_path / "t.parquet")
    assert list(read_table(tmp_path / "t.parquet").columns) == ["x", "X"]


def test_sparks_last_day_does_not_overflow(tmp_path):
    column = pa.array([dt.datetime(9999, 12, 31)])
    path = written(tmp_path / "t.parquet", column, use_deprecated_int96_timestamps=True)
    assert read_table(path).columns["x"].tolist() == ["9999-12-31 00:00:00"]


def test_a_file_with_no_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="no rows of data"):
        data.load(written(tmp_path / "t.parquet", pa.array([], pa.list_(pa.float32()))))


@pytest.mark.parametrize("wrap", [lambda content: {"bytes": content}, bytes])
def test_a_column_may_hold_images(tmp_path, wrap):
    Image.new("RGB", (4, 4)).save(file := io.BytesIO(), "PNG")
    taken = pa.array([NOON, None], pa.timestamp("ms", "Europe/Rome"))
    table = pa.table({"image": [wrap(file.getvalue())] * 2, "label": ["a", "b"], "taken": taken})
    parquet.write_table(table, tmp_path / "t.parquet")
    train = data.load(tmp_path / "t.parquet").train
    assert train.inputs.shape == (2, 4, 4, 3)
    assert [row[-1] for row in train.cells([0, 1])[1]] == ["2024-03-01 13:00:00", ""]


def test_class_names_are_found_if_they_were_added_after_the_schema(tmp_path):
    Image.new("RGB", (4, 4)).save(file := io.BytesIO(), "PNG")
    table = pa.table({"image": [{"bytes": file.getvalue()}] * 2, "label": [0, 1]})
    with parquet.ParquetWriter(tmp_path / "t.parquet", table.schema) as writer:
        writer.write_table(table)
        names = '{"info": {"features": {"label": {"names": ["no", "yes"]}}}}'
        writer.add_key_value_metadata({"huggingface": names})
    assert data.load(tmp_path / "t.parquet").train.classes == ("no", "yes")
