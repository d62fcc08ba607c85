"""Changing cells of a Parquet or Arrow file, with its schema and its metadata kept."""

import collections
import itertools
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import one_line
from jaxnoise.data.tables._parquet import is_arrow, naming, open_arrow
from jaxnoise.data.tables._places import TableFile

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


class ParquetEditor:
    def __init__(self, file: TableFile) -> None:
        from pyarrow import parquet

        self._path, self._stored = file.path, None
        with naming(file.path):
            if is_arrow(file.path):
                self._table = open_arrow(file.path).read_all()
            else:
                # In nanoseconds, Spark's last day would overflow.
                with parquet.ParquetFile(file.path, coerce_int96_timestamp_unit="us") as opened:
                    self._table, self._stored = opened.read(), opened.metadata
        self._new: dict[int, dict[int, Any]] = collections.defaultdict(dict)

    def _position(self, column: str) -> int:
        return list(map(str.strip, self._table.column_names)).index(column)

    def get(self, record: int, column: str) -> Any:
        new = self._new.get(position := self._position(column), {})
        return new[record] if record in new else self._table[position][record].as_py()

    def set(self, record: int, column: str, value: Any) -> None:
        self._new[self._position(column)][record] = value

    def without(self, records: frozenset[int]) -> bytes:
        import pyarrow

        table = self._table
        for position, new in self._new.items():
            table = table.set_column(position, table.field(position), self._column(position, new))
        edges = [-1, *sorted(records), len(table)]
        # Slices, since pyarrow cannot filter every type that it can store.
        pieces = (table.slice(a + 1, b - a - 1) for a, b in itertools.pairwise(edges))
        table, sink = pyarrow.concat_tables(pieces), pyarrow.BufferOutputStream()
        if self._stored is not None:
            self._write(table, sink)
        else:
            is_file = isinstance(open_arrow(self._path), pyarrow.ipc.RecordBatchFileReader)
            with (pyarrow.ipc.new_file if is_file else pyarrow.ipc.new_stream)(
                sink, table.schema
            ) as writer:
                writer.write_table(table.unify_dictionaries())
        return bytes(sink.getvalue())

    def _column(self, position: int, new: dict[int, Any]) -> Any:
        import pyarrow

        old, field = self._table[position], self._table.field(position)
        index = np.arange(len(old))
        index[list(new)] = len(old) + np.arange(len(new))
        try:
            added = pyarrow.array(list(new.values()), field.type)
        except (pyarrow.ArrowException, OverflowError) as error:
            raise InputError(
                f"{self._path}: the column {field.name!r} has the type {field.type}, which cannot "
                f"hold a new label ({one_line(error)}); change the column's type first"
            ) from None
        both = pyarrow.chunked_array([*old.chunks, added], field.type)
        if pyarrow.types.is_dictionary(field.type):  # So its categories keep their order.
            return both.unify_dictionaries().take(index)
        return pyarrow.array(np.fromiter(both.to_pylist(), object)[index].tolist(), field.type)

    def _write(self, table: Any, sink: Any) -> None:
        from pyarrow import parquet

        stored: Any = self._stored
        group, metadata = stored.row_group(0), dict(stored.metadata or {})
        codec = group.column(0).compression
        with parquet.ParquetWriter(
            sink,
            table.schema,
            compression=_CODECS.get(codec, codec),
            use_deprecated_int96_timestamps=any(c.physical_type == "INT96" for c in stored.schema),
            store_schema=metadata.pop(b"ARROW:schema", None) is not None,
        ) as writer:
            writer.write_table(table, row_group_size=max(group.num_rows, 1))
            writer.add_key_value_metadata(metadata)
