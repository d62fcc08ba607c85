"""The table of labels in a folder of images: which one it is, and whether to go by it."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images._folders import (
    SPLIT_OF_WORD,
    Folder,
    from_paths,
    is_image,
    is_storage,
    split_of,
    words,
)
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.labels._classes import is_missing, spelling
from jaxnoise.data.tables._files import SUFFIXES, read_table
from jaxnoise.data.tables._tabular import from_table

# With more tables than this, a folder keeps one for each image, and none of them is the list.
_MOST_TABLES = 12


def tables_in(folder: Folder) -> list[Path]:
    """The files that may hold labels. A sample submission's are made up."""
    paths = [folder.root / path for path in folder.files if path.lower().endswith(SUFFIXES)]
    paths = [p for p in paths if p.suffix.lower() != ".txt" and "submission" not in p.name.lower()]
    # Downloads bring all kinds of JSON, so only an array of records counts.
    paths = [
        p for p in paths if p.suffix.lower() != ".json" or (folder.edition > 1 and _is_array(p))
    ]
    return paths if len(paths) <= _MOST_TABLES else list(filter(is_metadata, paths))


def _is_array(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb"(\xef\xbb\xbf)?\s*\[\s*\{", file.read(100)))


def is_metadata(path: str | Path) -> bool:
    """Whether it has Hugging Face's name for the table that describes a folder."""
    return Path(path).name.lower().startswith("metadata.")


def read_tables(folder: Folder, tables: Sequence[Path], label_column: str) -> Source | None:
    """The splits in those of the tables that name images."""
    splits = {}
    for split in ("train", "val", "test"):
        paths = [path for path in tables if (split_of(path.name) or "train") == split]
        if examples := _best_table(folder, paths, label_column):
            splits[split] = examples
    if "train" not in splits:
        return None
    _name_unlisted(folder, list(splits.values()))
    if len(splits) == 1 and not split_of(Path(splits["train"].origin).name):
        splits = _by_split_folder(folder, splits["train"])
    # A competition keeps the test labels to itself.
    if "val" in splits and "test" in splits and not _has_labels(splits["test"]):
        del splits["test"]
    return Source(
        {s: e if s == "train" or _has_labels(e) else _unlabelled(e) for s, e in splits.items()}
    )


def joined(folder: Folder, parts: Sequence[Examples]) -> Source:
    """The images and labels of several tables as one training set."""
    paths = [path for part in parts for path in _relative(folder, part)]
    labels = np.concatenate([part.labels for part in parts if part.labels is not None])
    places = np.concatenate([part.places for part in parts if part.places is not None])
    examples = dataclasses.replace(from_paths(folder.root, paths, labels), places=places)
    return Source({"train": examples})


def outranks_folders(by_table: Examples, by_folders: Examples) -> bool:
    """Whether the table's labels are meant, where the names of folders could be labels too."""
    if by_table.labels is None or by_folders.labels is None:
        return False
    folder_of = dict(zip(_paths(by_folders), by_folders.labels.tolist(), strict=True))
    pairs = [
        (spelling(label), spelling(folder_of[path]))
        for path, label in zip(_paths(by_table), by_table.labels.tolist(), strict=True)
        if path in folder_of
    ]
    if is_metadata(by_table.origin):
        return not pairs or any(label != name for label, name in pairs)
    labels, names = ({pair[side] for pair in pairs} for side in (0, 1))
    # Corrections use the folders' names, and a list with class numbers says what the folders say.
    are_corrections = len(labels & set(map(spelling, set(folder_of.values())))) > len(labels) / 2
    says_the_same = len(set(pairs)) == len(labels) == len(names)
    lies_in_storage = bool(names) and all(split_of(name) or is_storage(name) for name in names)
    is_whole = len(pairs) >= 0.9 * len(folder_of)
    return (is_whole or lies_in_storage) and not are_corrections and not says_the_same


def _best_table(folder: Folder, paths: Sequence[Path], label_column: str) -> Examples | None:
    """The one that names images and has labels. A plain name wins over ``train_folds.csv``."""
    ranked: dict[tuple[bool, bool, bool], list[Examples]] = {}
    error = None
    for path in paths:
        try:
            table = read_table(path, label_column, folder.edition)
            examples = from_table(table, str(path), label_column, path.parent)
        except InputError as problem:  # It matters only if no other table serves.
            error = error or problem
            continue
        if isinstance(examples.inputs, ImageFiles):
            is_plain = {*words(path.name.partition(".")[0])} <= {*SPLIT_OF_WORD, "labels"}
            rank = (examples.labels is not None, is_metadata(path), is_plain)
            ranked.setdefault(rank, []).append(examples)
    if not ranked and error:
        raise error
    if not ranked:
        return None
    best, *rivals = ranked[max(ranked)]
    if rivals:
        names = listed([Path(examples.origin).name for examples in (best, *rivals)])
        raise InputError(f"{folder.path} has several tables of images ({names}); give one of them")
    assert best.table is not None
    if best.table.find("id"):
        return best
    return dataclasses.replace(best, ids=np.array(_relative(folder, best)))


def _by_split_folder(folder: Folder, examples: Examples) -> dict[str, Examples]:
    """One table may describe ``train/1.jpg`` and ``test/2.jpg``."""
    tops = [
        path.removeprefix(folder.prefix).rpartition("/")[0] for path in _relative(folder, examples)
    ]
    split_by_top = {top: split_of(top.partition("/")[0]) for top in set(tops)}
    found = set(split_by_top.values())
    if None in found or "train" not in found:
        return {"train": examples}
    splits = np.array([split_by_top[top] for top in tops])
    return {
        str(split): examples.take(np.flatnonzero(splits == split))
        for split in sorted(found, key=str)
    }


def _name_unlisted(folder: Folder, tables: Sequence[Examples]) -> None:
    """Names the images that no table lists, in the folders of those that one does."""
    named = {path for examples in tables for path in _relative(folder, examples)}
    places = {path.rpartition("/")[0] for path in named}
    others = (path for path in folder.walk() if path not in named and is_image(path))
    if unlisted := [path for path in others if path.rpartition("/")[0] in places]:
        warn(
            f"{folder.root}: left out {counted(len(unlisted), 'image')} that "
            f"{Path(tables[0].origin).name} does not list: {listed(unlisted)}"
        )


def _paths(examples: Examples) -> list[Path | None]:
    files = examples.inputs
    assert isinstance(files, ImageFiles)
    return [files._path(row) for row in range(len(files))]


def _relative(folder: Folder, examples: Examples) -> list[str]:
    root = f"{folder.root.absolute().as_posix()}/"
    return [path.as_posix().removeprefix(root) for path in _paths(examples) if path]


def _has_labels(examples: Examples) -> bool:
    return examples.labels is not None and not is_missing(examples.labels).all()


def _unlabelled(examples: Examples) -> Examples:
    return dataclasses.replace(examples, labels=None)
