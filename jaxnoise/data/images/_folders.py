"""Looking into a folder: its images, and what its name says."""

import dataclasses
import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._schema import LATEST_EDITION
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images._pixels import HEIC_SUFFIXES, NEEDS_HEIC_PLUGIN, SUFFIXES, reads_heic
from jaxnoise.data.images._stream import ImageFiles

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir", "$recycle.bin"}
SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training", "trainval", "trn"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "eval", "evaluation"), "val"),
    **dict.fromkeys(("test", "testing", "tst", "holdout"), "test"),
}
_JOINED_SPLIT = re.compile(f"({'|'.join(SPLIT_OF_WORD)})(?=set|data|im[ag]|labels)")
# Folders with these words in their names store files, and say nothing about their class.
STORAGE_WORDS = frozenset({
    "archive", "batch", "chunk", "data", "dataset", "dir", "export", "files", "fold", "folder",
    "image", "images", "img", "imgs", "media", "shard", "split", "subset", "upload", "uploads",
})  # fmt: skip
# These hold a second picture for each image, under the same name.
COMPANION_WORDS = frozenset({"annotations", "labels", "masks", "segmentation", "thumbnails"})


@dataclasses.dataclass(frozen=True, eq=False)
class Folder:
    """A folder at or under the one that the user gave. It is listed once, when first needed.

    Attributes:
        root: The folder that the user gave. Paths are relative to it.
        prefix: The way from there to here, which is empty or ends in a slash.
        above: The real paths of the folders on that way, so that a link cannot lead in a circle.
        edition: As in ``Schema``.
    """

    root: Path
    prefix: str = ""
    above: frozenset[Path] = frozenset()
    edition: int = LATEST_EDITION

    @property
    def path(self) -> Path:
        return self.root / self.prefix

    @property
    def name(self) -> str:
        return self.path.name

    @functools.cached_property
    def _listing(self) -> tuple[list["Folder"], list[str]]:
        real = self.path.resolve()
        if real in self.above:
            return [], []
        with os.scandir(self.path) as entries:
            is_folder = {
                entry.name: entry.is_dir()
                for entry in entries
                if not entry.name.startswith(".") and entry.name.lower() not in _CLUTTER
            }
        names, above = sorted(is_folder), self.above | {real}
        folders = [
            Folder(self.root, f"{self.prefix}{n}/", above, self.edition)
            for n in names
            if is_folder[n]
        ]
        return folders, [self.prefix + name for name in names if not is_folder[name]]

    @property
    def folders(self) -> list["Folder"]:
        return self._listing[0]

    @property
    def files(self) -> list[str]:
        """The paths of the files that lie directly in it, sorted, without the system's own."""
        return self._listing[1]

    @functools.cached_property
    def image_folders(self) -> list["Folder"]:
        """The folders in it that have an image somewhere under them."""
        return [folder for folder in self.folders if folder._may_hold_images()]

    @property
    def has_loose_images(self) -> bool:
        return any(map(is_image, self.files))

    def walk(self, depth: int = -1) -> Iterator[str]:
        """The paths of all files under it, or of those at most ``depth`` folders down."""
        yield from self.files
        for folder in self.folders if depth else ():
            yield from folder.walk(depth - 1)

    def _may_hold_images(self) -> bool:
        try:
            return any(map(has_image_suffix, self.walk()))
        except PermissionError:  # Whoever needs its files will report that.
            return True


def has_image_suffix(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def is_image(path: str) -> bool:
    """Whether the name is that of an image that can be read here."""
    return has_image_suffix(path) and (reads_heic() or not path.lower().endswith(HEIC_SUFFIXES))


def words(name: str) -> list[str]:
    """``seg_train``, ``SegTrain2`` and ``seg trainset`` all have the words seg and train."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return re.findall(r"[^\W\d_]+", _JOINED_SPLIT.sub(r"\1 ", spaced))


def split_of(name: str) -> str | None:
    """The split that a name mentions, if it mentions exactly one."""
    splits = {SPLIT_OF_WORD[word] for word in words(name) if word in SPLIT_OF_WORD}
    return splits.pop() if len(splits) == 1 else None


def is_storage(name: str) -> bool:
    """Whether a name says only that files are kept here, as ``images`` and ``data_2`` do."""
    return bool(words(name)) and {*words(name)} <= STORAGE_WORDS | COMPANION_WORDS


def from_paths(root: Path, paths: Sequence[str], labels: np.ndarray | None) -> Examples:
    ids = np.array(paths, str)
    return Examples(str(root), ImageFiles(ids, root.absolute().joinpath), labels, ids)


def read_images(folder: Folder) -> Source:
    """Every image under a folder, with no labels."""
    files = list(folder.walk())
    if not (images := list(filter(is_image, files))):
        refuse_heic(folder)
        raise InputError(f"{folder.path} holds no images ({', '.join(SUFFIXES)})")
    name_skipped(folder.root, [path for path in files if not is_image(path)])
    return Source({"train": from_paths(folder.root, images, None)})


def refuse_heic(folder: Folder) -> None:
    """Names the real cause, where a folder seems to hold no images."""
    if heic := next(filter(_lacks_plugin, folder.walk()), None):
        raise InputError(f"cannot read {folder.root / heic}; {NEEDS_HEIC_PLUGIN}")


def name_skipped(root: Path, paths: list[str]) -> None:
    if heic := list(filter(_lacks_plugin, paths)):
        warn(f"{root}: left out {counted(len(heic), 'photo')}: {listed(heic)}; {NEEDS_HEIC_PLUGIN}")
    if others := [path for path in paths if not _lacks_plugin(path)]:
        warn(
            f"{root}: left out {counted(len(others), 'file')} of another type or outside the class "
            f"folders: {listed(others)}"
        )


def _lacks_plugin(path: str) -> bool:
    return has_image_suffix(path) and not is_image(path)
