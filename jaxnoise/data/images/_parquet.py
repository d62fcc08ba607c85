"""Parquet files that hold the images themselves, as Hugging Face publishes them."""

import collections
import dataclasses
import glob
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import one_line
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images._folders import Folder, split_of
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.tables._table import from_records
from jaxnoise.data.tables._tabular import column_labels

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

MAX_BYTES = 8 * 2**30  # They are held in memory, still compressed.


def parquet_shards(folder: Folder, label_column: str) -> Source | None:
    """``data/train-00000-of-00002.parquet``."""
    places = [folder, *(inner for inner in folder.folders if inner not in folder.image_folders)]
    for place in places:
        shards = collections.defaultdict(list)
        for path in (place.root / name for name in place.files if name.endswith(".parquet")):
            if split := split_of(path.name):
                shards[split].append(path)
        if "train" in shards and (found := read_parquet_images(shards, label_column)):
            return found
    return None


def read_parquet_images(shards: Mapping[str, list[Path]], label_column: str) -> Source | None:
    """Each split from its files, if they have a column of images."""
    import duckdb

    first = shards["train"][0]
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        try:
            column = _image_column(_rows(database, [first]))
        except duckdb.Error:  # The reader of tables says what is wrong with it.
            return None
        if column is None:
            return None
        if sum(path.stat().st_size for paths in shards.values() for path in paths) > MAX_BYTES:
            raise InputError(
                f"the Parquet files in {first.parent} are over the limit of {MAX_BYTES >> 30} GiB "
                "for images in tables; save the images as files, in a folder for each class"
            )
        try:
            splits = {
                split: _examples(_rows(database, paths), column, label_column, str(paths[0]))
                for split, paths in shards.items()
            }
        except duckdb.Error as error:
            raise InputError(
                f"cannot read the images in {first.parent} ({one_line(error)}); download them again"
            ) from None
        return Source(splits, class_names=_class_names(database, first, label_column))


def _pattern(path: Path) -> str:
    return glob.escape(str(path.absolute()))


def _rows(database: "DuckDBPyConnection", paths: list[Path]) -> "DuckDBPyRelation":
    return database.read_parquet(list(map(_pattern, paths)), hive_partitioning=False)


def _image_column(rows: "DuckDBPyRelation") -> str | None:
    for name, kind in zip(rows.columns, rows.types, strict=True):
        if kind.id == "struct" and ("bytes", "BLOB") in [(n, str(t)) for n, t in kind.children]:
            return name
    return None


def _examples(rows: "DuckDBPyRelation", column: str, label_column: str, origin: str) -> Examples:
    records = [dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()]
    if not records:
        raise InputError(f"{origin} has no rows of data")
    images = [record[column] or {} for record in records]
    contents = [image.get("bytes") or b"" for image in images]
    named = [{**r, column: image.get("path")} for r, image in zip(records, images, strict=True)]
    table, ids = from_records(named, origin), np.arange(len(records))
    files = ImageFiles(ids, lambda row: io.BytesIO(contents[int(row)]))
    examples = Examples(origin, files, None, ids, table=table)
    if (label := table.find(label_column)) is None:
        return examples
    labels = column_labels(table.columns[label])
    are_withheld = (labels == -1).all()
    return examples if are_withheld else dataclasses.replace(examples, labels=labels)


def _class_names(database: "DuckDBPyConnection", path: Path, label: str) -> tuple[str, ...] | None:
    query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'huggingface'"
    try:
        (stored,) = database.execute(query, [_pattern(path)]).fetchall()[0]
        return tuple(json.loads(stored)["info"]["features"][label]["names"])
    except (LookupError, TypeError, ValueError):  # Without names, the classes show as numbers.
        return None
