"""Image folders: a folder per class, perhaps under train, val and test."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data import _images, _table
from jaxnoise.data._labels import from_text
from jaxnoise.data._source import Examples, Source
from jaxnoise.data._stream import ImageFiles

_SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
}
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir", "$recycle.bin"}


def listing(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the folders and files in a folder, sorted, without the system's own."""
    with os.scandir(folder) as entries:
        is_folder = {
            entry.name: entry.is_dir()
            for entry in entries
            if not entry.name.startswith(".") and entry.name.lower() not in _CLUTTER
        }
    names = sorted(is_folder)
    return [n for n in names if is_folder[n]], [n for n in names if not is_folder[n]]


def files_under(root: Path, prefix: str = "", above: frozenset[Path] = frozenset()) -> list[str]:
    """Every file under ``root / prefix``, relative to ``root``. Links are followed, not looped."""
    real = (root / prefix).resolve()
    if real in above:
        return []
    folders, files = listing(root / prefix)
    paths = [prefix + name for name in files]
    for name in folders:
        paths += files_under(root, f"{prefix}{name}/", above | {real})
    return paths


def is_image(path: str) -> bool:
    return path.lower().endswith(_images.SUFFIXES)


def from_paths(root: Path, paths: Sequence[str], labels: np.ndarray | None) -> Examples:
    ids = np.array(paths, str)
    return Examples(str(root), ImageFiles(ids, root.absolute().joinpath), labels, ids)


def read_images(root: Path) -> Source:
    """Every image under a folder, with no labels."""
    files = files_under(root)
    images = list(filter(is_image, files))
    if not images:
        raise InputError(f"{root} holds no images ({', '.join(_images.SUFFIXES)})")
    _name_skipped(root, [path for path in files if not is_image(path)])
    return Source({"train": from_paths(root, images, None)})


def read_folder(root: Path) -> Source:
    folders, files = listing(root)
    split_folders = {
        split: name for split, names in _SPLITS.items() for name in folders if name.lower() in names
    }
    if "train" not in split_folders:
        return Source({"train": _read_classes(root, "")})
    if unused := [name for name in folders if name not in split_folders.values()]:
        warn(f"{root}: left out folders beside the splits: {listed(unused)}")
    _name_skipped(root, list(filter(is_image, files)))
    splits = {}
    for split, name in split_folders.items():
        if split == "train" or listing(root / name)[0]:
            splits[split] = _read_classes(root, f"{name}/")
        else:
            warn(f"{root / name} has no class folders, so it is not evaluated on")
    if "val" in splits and "test" not in splits:
        splits["test"] = splits.pop("val")
    return Source(splits)


def _read_classes(root: Path, prefix: str) -> Examples:
    folders, loose = listing(root / prefix)
    paths, labels, empty = [], [], []
    skipped = [prefix + name for name in loose]
    for name in folders:
        files = files_under(root, f"{prefix}{name}/")
        images = list(filter(is_image, files))
        skipped += [path for path in files if not is_image(path)]
        paths += images
        labels += [unicodedata.normalize("NFC", name)] * len(images)  # macOS splits accents off.
        if not images:
            empty.append(prefix + name)
    tables = [name for name in loose if name.lower().endswith(_table.SUFFIXES)]
    if not paths or (tables and len(set(labels)) == 1 and not prefix):
        other = f", or give the table itself, {root / prefix / tables[0]}" if tables else ""
        raise InputError(
            f"{root / prefix} has no class folders with images; put each class's images in a "
            f"folder named after it{other}"
        )
    if empty:
        warn(f"{root}: left out class folders with no images: {listed(empty)}")
    _name_skipped(root, skipped)
    return from_paths(root, paths, from_text(labels))


def _name_skipped(root: Path, paths: list[str]) -> None:
    if paths:
        warn(
            f"{root}: left out {counted(len(paths), 'file')} of another type or outside the class "
            f"folders: {listed(paths)}"
        )
