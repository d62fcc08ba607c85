"""A new folder: every file copied, but for those that a decision moves, edits or removes."""

import collections
import dataclasses
import itertools
import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, warn
from jaxnoise.data.cleaning._changes import Changes
from jaxnoise.data.cleaning._lists import edited_lists
from jaxnoise.data.cleaning._tables import edited_tables
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.labels._classes import spelling
from jaxnoise.data.tables._files import SUFFIXES

_NO_NAME = re.compile(r"^\.|[/\\\0]|^\s*$")


@dataclasses.dataclass
class Tree:
    """Paths are relative to ``root``.

    Attributes:
        targets: Where each file goes, by where it lies. A removed one is not listed.
        contents: What an edited or a new table holds.
        renamed: As in ``Cleaned``.
    """

    root: Path
    targets: dict[str, str]
    contents: dict[str, bytes] = dataclasses.field(default_factory=dict)
    renamed: dict[str, str] = dataclasses.field(default_factory=dict)

    @classmethod
    def after(cls, changes: Changes, root: Path, name: str | None) -> "Tree":
        """``name`` is that of the published set that it is, if any."""
        tree = cls(root, {path: path for path in _files_under(root)})
        if name in ("clothing1m", "webvision"):  # Other lists may name a removed image too.
            return tree._with(edited_lists(changes, root))
        images = tree._images(changes)
        staying = {path for row, path in enumerate(images) if row not in changes.gone}
        for path in set(images) - staying:
            tree.targets.pop(path, None)
        if changes.rows.places is not None:
            return tree._with(edited_tables(changes))
        tree._move(changes, images)
        return tree

    def _with(self, contents: dict[Path, bytes]) -> "Tree":
        self.contents = {path.relative_to(self.root).as_posix(): c for path, c in contents.items()}
        self.targets |= {path: path for path in self.contents}
        return self

    def _images(self, changes: Changes) -> list[str]:
        files = changes.rows.inputs
        if not isinstance(files, ImageFiles):
            return []
        paths = [files._path(row) for row in range(len(files))]
        root = self.root.absolute()
        return [Path(os.path.relpath(path, root)).as_posix() if path else "" for path in paths]

    def _move(self, changes: Changes, images: list[str]) -> None:
        """An image keeps its split and its folders within the class."""
        assert changes.rows.labels is not None
        parts = [path.split("/") for path in images]
        classes = list(map(spelling, changes.rows.labels.tolist()))
        levels = collections.Counter(
            level
            for names, label in zip(parts, classes, strict=True)
            for level, name in enumerate(names[:-1])
            if spelling(name) == label
        )
        level = levels.most_common(1)[0][0]
        folder_of = {label: names[level] for names, label in zip(parts, classes, strict=True)}
        leaving = {images[row] for row in changes.labels}
        taken = {_as_on_disk(path) for path in self.targets if path not in leaving}
        for row, label in changes.labels.items():
            if _NO_NAME.search(folder := folder_of.get(spelling(label), str(label))):
                raise InputError(f"no folder can be called {folder!r}; give the class another name")
            wanted = PurePosixPath(*parts[row][:level], folder, *parts[row][level + 1 :])
            others = (wanted.with_stem(f"{wanted.stem}-{n}") for n in itertools.count(2))
            names = map(str, itertools.chain([wanted], others))
            target = next(name for name in names if _as_on_disk(name) not in taken)
            taken.add(_as_on_disk(target))
            self.targets[images[row]] = target
            if target != str(wanted):
                self.renamed[images[row]] = target
        tables = [p for p in self.targets if p.lower().endswith(SUFFIXES) and p[-4:] != ".txt"]
        if tables and (changes.labels or changes.gone):
            warn(
                f"{self.root}: the classes are the folders' names, so {listed(tables, 3)} stayed "
                "unchanged, and may name images that have moved"
            )

    def write(self, out: Path) -> None:
        for path, target in self.targets.items():
            (out / target).parent.mkdir(parents=True, exist_ok=True)
            if path in self.contents:
                (out / target).write_bytes(self.contents[path])
            else:
                shutil.copy2(self.root / path, out / target)


def _as_on_disk(path: str) -> str:
    """On Windows and macOS, ``A.jpg`` would replace ``a.jpg``."""
    return unicodedata.normalize("NFC", path).casefold()


def _files_under(
    folder: Path, prefix: str = "", above: frozenset[Path] = frozenset()
) -> Iterator[str]:
    """Links are followed, unless in a circle. Hidden folders, such as ``.git``, are no data."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield prefix + path.name
        elif path.is_dir() and not path.name.startswith("."):
            yield from _files_under(path, f"{prefix}{path.name}/", above | {real})
