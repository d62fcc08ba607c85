"""Folders that are classes, and how to tell them from folders that only store files."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, warn
from jaxnoise.data._source import Source
from jaxnoise.data.images._folders import (
    STORAGE_WORDS,
    Folder,
    from_paths,
    is_image,
    is_storage,
    name_skipped,
    refuse_heic,
    split_of,
    words,
)
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.labels._classes import from_text
from jaxnoise.data.tables._files import SUFFIXES

# Numbered folders with these words often store files, but "part1" can be a machine's part too.
_DOUBTFUL_WORDS = {"apple", "canon", "day", "disk", "part", "run", "session", "set", "vol", "week"}


def class_folders(folder: Folder, _label_column: str) -> Source:
    """``cat/1.jpg``. Whatever lies deeper in a class folder belongs to that class."""
    inner = folder.image_folders
    names = [one.name for one in inner]
    tables = [path for path in folder.files if path.lower().endswith(SUFFIXES)]
    tables.sort(key=lambda path: (split_of(path) != "train", path.lower().endswith(".txt")))
    other = f", or give the table itself, {folder.root / tables[0]}" if tables else ""
    fix = f"put each class's images in a folder named after it{other}"
    if not any(map(is_image, folder.walk())):
        refuse_heic(folder)
    if not inner or (tables and len(inner) == 1 and not folder.prefix):
        raise InputError(f"{folder.path} has no class folders with images; {fix}")
    if _are_numbered(names, STORAGE_WORDS) or (len(names) > 1 and all(map(is_storage, names))):
        raise InputError(
            f"{folder.path}: the folders {listed(names, 3)} look like storage, not classes; {fix}"
            f"{'' if tables else ', or add a metadata.csv with the columns file_name and label'}"
        )
    if doubt := _doubt(inner):
        warn(f"{folder.path}: the classes are {listed(names, 5)}, {doubt}; if that is wrong, {fix}")
    return _read_classes(folder, folder.folders, folder.files)


def batches_of_classes(folder: Folder, _label_column: str) -> Source | None:
    """``batch1/cat/1.jpg`` and ``batch2/cat/2.jpg``."""
    batches = folder.image_folders
    names = [batch.name for batch in batches]
    if not (_are_numbered(names, STORAGE_WORDS | _DOUBTFUL_WORDS) and _shared_names(batches)):
        return None
    warn(f"{folder.path}: {listed(names, 3)} are taken for storage, and their folders for classes")
    loose = [path for one in (folder, *batches) for path in one.files]
    return _read_classes(folder, [inner for batch in batches for inner in batch.folders], loose)


def with_inner_splits(source: Source) -> Source:
    """``cat/train/1.jpg`` and ``cat/test/2.jpg``, after they were read as one training set."""
    train = source.splits.get("train")
    if len(source.splits) > 1 or train is None or train.labels is None or train.table is not None:
        return source
    if not isinstance(train.inputs, ImageFiles) or source.name is not None:
        return source
    found = []
    for path, label in zip(train.ids.tolist(), train.labels.tolist(), strict=True):
        folders = unicodedata.normalize("NFC", str(path)).split("/")[:-1]
        inner = dict(itertools.pairwise(folders)).get(str(label))
        found.append((inner and split_of(inner)) or "")
    if "train" not in found or not {"val", "test"}.intersection(found):
        return source
    names = np.array([name or "train" for name in found])
    splits = {str(name): train.take(np.flatnonzero(names == name)) for name in np.unique(names)}
    if "test" not in splits:
        splits["test"] = splits.pop("val")
    return dataclasses.replace(source, splits=splits)


def _read_classes(parent: Folder, folders: Sequence[Folder], loose: list[str]) -> Source:
    paths, labels, empty, skipped = [], [], [], list(loose)
    for folder in folders:
        files = list(folder.walk())
        images = list(filter(is_image, files))
        skipped += [path for path in files if not is_image(path)]
        paths += images
        # macOS splits accents off.
        labels += [unicodedata.normalize("NFC", folder.name)] * len(images)
        if not images:
            empty.append(folder.prefix.rstrip("/"))
    if empty:
        warn(f"{parent.root}: left out class folders with no images: {listed(empty)}")
    name_skipped(parent.root, skipped)
    return Source({"train": from_paths(parent.root, paths, from_text(labels))})


def _are_numbered(names: Sequence[str], telling: frozenset[str] | set[str]) -> bool:
    """Whether the names differ only in a number or a letter, and have one of these words."""
    stems = {tuple(word for word in words(name) if len(word) > 1) for name in names}
    return len(names) > 1 and len(stems) == 1 and not telling.isdisjoint(*stems)


def _shared_names(folders: Sequence[Folder]) -> list[str]:
    """The names of the folders one level down, if they recur from one folder to the next."""
    if len(folders) < 2 or any(folder.has_loose_images for folder in folders):
        return []
    inner = [one.name for folder in folders for one in folder.image_folders]
    names = sorted(set(inner))
    return names if len(names) > 1 and len(inner) >= 1.5 * len(names) else []


def _doubt(folders: Sequence[Folder]) -> str | None:
    """Why these may not be the classes."""
    names = [folder.name for folder in folders]
    if (shared := _shared_names(folders)) and not all(map(split_of, shared)):
        return f"and not the folders that they have in common ({listed(shared, 5)})"
    are_dates = all(name[:2] in ("19", "20") and sum(map(str.isdigit, name)) >= 8 for name in names)
    # A store that files by digest has the folders 00 to ff.
    are_digests = all(re.fullmatch("[0-9a-f]{2}", name) for name in names) and (
        any(map(str.isdigit, names)) and not all(map(str.isdigit, names))
    )
    if _are_numbered(names, _DOUBTFUL_WORDS) or (len(names) > 1 and (are_dates or are_digests)):
        return "though they look like storage"
    if len({*map(split_of, names)}) > 1 and all(map(split_of, names)):
        return "though they look like splits"
    if len(names) > 1 and (storage := list(filter(is_storage, names))):
        return f"though {storage[0]} looks like storage"
    return None
