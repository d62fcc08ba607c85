"""A folder whose tables are one data set: a file for each split, each perhaps in parts."""

import collections
import dataclasses
import io
import itertools
import re
import urllib.parse
from pathlib import Path, PurePosixPath

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images._folders import Folder, split_of
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.tables._files import JSON, read_parts, stacked
from jaxnoise.data.tables._parquet import SUFFIXES as COLUMNAR
from jaxnoise.data.tables._places import places_in
from jaxnoise.data.tables._table import Table, as_column
from jaxnoise.data.tables._tabular import column_labels, from_table
from jaxnoise.data.words import _conll

# A download often has the same data in several formats, and the first of these is read.
_FORMATS = (*zip(COLUMNAR), JSON, (".csv", ".csv.gz"), (".tsv", ".tsv.gz"), _conll.SUFFIXES)
_DEPTH = 4
_PART = re.compile(r"^part-\d|\d-of-\d")
_NO_DATA = re.compile(r"^_|submission|^(dataset_infos?|dataset_dict|state)\.json$|^cache-", re.I)
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def table_parts(folder: Folder, label_column: str) -> Source | None:
    """``data/train-00000-of-00002.parquet``, ``part-00000.csv``, or ``train.jsonl``."""
    if not (splits := _files_of_splits(folder)):
        return None
    found = {
        split: read_files(
            [folder.root / p for p in paths], label_column, folder.edition, folder.path
        )
        for split, paths in splits.items()
    }
    return source_of({s: e if s == "train" else _without_withheld(e) for s, e in found.items()})


def source_of(splits: dict[str, Examples]) -> Source:
    """Runs of the first edition have codes for classes, and show the names beside them."""
    examples = next(iter(splits.values()))
    table, names = examples.table, None
    if table is not None and table.edition == 1 and table.images is not None:
        file = table.places[0]["file"]  # type: ignore[index]
        names = file.class_names.get(file.label_column)
    return Source(splits, class_names=names)


def _files_of_splits(folder: Folder) -> dict[str, list[str]]:
    # Beside images, a table may only list them. Parts are never such a list.
    has_images = bool(folder.image_folders) or folder.has_loose_images
    places = [inner for inner in folder.folders if inner not in folder.image_folders]
    paths = [*folder.files, *(path for inner in places for path in inner.walk(_DEPTH))]
    paths = [path for path in paths if not _NO_DATA.search(PurePosixPath(path).name)]
    if has_images:
        paths = [path for path in paths if _PART.search(PurePosixPath(path).name)]
    for suffixes in _FORMATS:
        files = [path for path in paths if path.lower().endswith(suffixes)]
        splits = collections.defaultdict(list)
        for path in files:
            names = reversed(path.removeprefix(folder.prefix).split("/"))
            splits[next(filter(None, map(_split_named, names)), "")].append(path)
        unnamed = splits.pop("", [])
        are_parts = suffixes[0] in COLUMNAR or all(_PART.search(Path(p).name) for p in unnamed)
        if "train" not in splits and unnamed and are_parts:
            splits["train"] = unnamed
        elif splits and unnamed:
            left = f"{counted(len(unnamed), 'table')} of no split: {listed(unnamed, 5)}"
            warn(f"{folder.path}: left out {left}")
        for split, parts in splits.items():
            _refuse_rivals(folder, parts, by_name=parts is not unnamed or split != "train")
        if splits:
            return dict(sorted(splits.items(), key=lambda item: item[0] != "train"))
    return {}


def _split_named(name: str) -> str | None:
    column, _, value = name.rpartition("=")
    return split_of(value) if column.lower() in ("", "split") else None


def _refuse_rivals(folder: Folder, paths: list[str], by_name: bool) -> None:
    """The parts of one table lie together, and their names differ only from the first digit on."""
    kinds = {}
    for path in map(PurePosixPath, paths):
        place = [name for name in path.parent.parts if "=" not in name]
        stem = re.split(r"\d", path.name)[0] if by_name and split_of(path.name) else ""
        kinds[(*place, stem)] = str(path)
    if len(kinds) > 1 or (len(paths) > 1 and paths[0].lower().endswith(_conll.SUFFIXES)):
        rivals = list(kinds.values()) if len(kinds) > 1 else paths
        raise InputError(
            f"{folder.path} holds several sets, such as {rivals[0]} and {rivals[1]}; give the "
            "file or the folder of one"
        )


def read_files(paths: list[Path], label_column: str, edition: int, root: Path) -> Examples:
    """The examples in the parts of one table, which lie in or under ``root``."""
    if _conll.is_conll(paths[0]):
        return _conll.read_conll(paths[0])
    origin = (
        str(paths[0])
        if len(paths) == 1
        else f"{paths[0]} (with {counted(len(paths) - 1, 'more part')})"
    )
    parts = read_parts(paths, label_column, edition)
    parts = [
        _with_partitions(p, path.relative_to(root)) for p, path in zip(parts, paths, strict=True)
    ]
    table = stacked(parts, origin)
    if table.images is None:
        examples = from_table(table, origin, label_column, paths[0].parent)
    else:
        examples = _with_own_images(table, label_column)
    return _without_withheld(examples) if table.images is not None and edition == 1 else examples


def _without_withheld(examples: Examples) -> Examples:
    """A benchmark keeps its test labels to itself, and writes -1 in their place."""
    is_withheld = examples.labels is not None and {*examples.labels.tolist()} <= {-1, None}
    return dataclasses.replace(examples, labels=None) if is_withheld else examples


def _partitions_of(path: Path) -> dict[str, str]:
    """Spark moves a column into the folders' names, as in ``country=NL/part-0.parquet``."""
    names = itertools.takewhile(lambda name: "=" in name, reversed(path.parent.parts))
    pairs = (tuple(map(urllib.parse.unquote, name.split("=", 1))) for name in names)
    return {column: "" if value == _NO_PARTITION else value for column, value in pairs}


def _with_partitions(table: Table, path: Path) -> Table:
    found = {c: v for c, v in _partitions_of(path).items() if c.lower() != "split"}
    added = {c: as_column([v] * len(table)) for c, v in found.items() if c not in table.columns}
    if not added or table.places is None or not len(table):
        return table
    file = dataclasses.replace(table.places[0]["file"], partitions=tuple(added))
    places = places_in(file, table.places["record"])
    return dataclasses.replace(table, columns=table.columns | added, places=places)


def _with_own_images(table: Table, label_column: str) -> Examples:
    contents, ids, label = table.images, np.arange(len(table)), table.find(label_column)
    assert contents is not None
    files = ImageFiles(ids, lambda row: io.BytesIO(contents[int(row)]))
    labels = None if label is None else column_labels(table.columns[label])
    return Examples(table.origin, files, labels, ids, table=table, places=table.places)
