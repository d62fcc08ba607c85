"""Parquet files that hold the images themselves, as Hugging Face publishes them."""

import collections
import dataclasses
import io
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images._folders import Folder, split_of
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.tables._formats import parquet_query
from jaxnoise.data.tables._table import from_records
from jaxnoise.data.tables._tabular import column_labels

MAX_BYTES = 8 * 2**30  # They are held in memory, still compressed.
_IMAGE = re.compile(r"STRUCT\(([^(]*, )?bytes BLOB\b.*\)$")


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
    first = shards["train"][0]
    with parquet_query([first], "DESCRIBE FROM read_parquet(?)") as columns:
        column = next((name for name, kind, *_ in columns.fetchall() if _IMAGE.match(kind)), None)
    if column is None:
        return None
    if sum(path.stat().st_size for paths in shards.values() for path in paths) > MAX_BYTES:
        raise InputError(
            f"the Parquet files in {first.parent} are over the limit of {MAX_BYTES >> 30} GiB "
            "for images in tables; save the images as files, in a folder for each class"
        )
    splits = {split: _examples(paths, column, label_column) for split, paths in shards.items()}
    return Source(splits, class_names=_class_names(first, label_column))


def _examples(paths: list[Path], column: str, label_column: str) -> Examples:
    with parquet_query(paths) as rows:
        origin, names = str(paths[0]), [name for name, *_ in rows.description]
        records = [dict(zip(names, row, strict=True)) for row in rows.fetchall()]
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


def _class_names(path: Path, label: str) -> tuple[str, ...] | None:
    query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'huggingface'"
    # Without names, the classes show as numbers.
    with parquet_query([path], query) as found, suppress(LookupError, TypeError, ValueError):
        return tuple(json.loads(found.fetchall()[0][0])["info"]["features"][label]["names"])
    return None
