"""Finding the image file that each cell of a column means, under the folder of its table."""

import collections
import contextlib
import itertools
import re
import unicodedata
import urllib.parse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data.images._folders import (
    COMPANION_WORDS,
    STORAGE_WORDS,
    Folder,
    has_image_suffix,
    split_of,
    words,
)
from jaxnoise.data.tables._table import texts

IMAGE_WORDS = frozenset({
    "image", "images", "imageid", "imagename", "img", "imgs", "jpeg", "jpg", "png", "photo",
    "photos", "pic", "pics", "picture", "pictures",
})  # fmt: skip
# How many folders down the search goes: further where the first one's name promises images.
_LIKELY_DEPTH, _OTHER_DEPTH = 3, 1
_GLANCED_AT = 200

Key = Callable[[str], str]


def as_path(cell: str) -> str:
    """The path in a cell, which may be written as on Windows or as a web address."""
    cell = cell.replace("\\", "/")
    if "://" not in cell and not cell.startswith("/data/"):  # Label Studio's own addresses.
        return cell
    address, _, query = cell.partition("?")
    return urllib.parse.unquote(query.removeprefix("d=") if query.startswith("d=") else address)


def images_near(folder: Path, *, anywhere: bool, files_each: int | None = None) -> list[str]:
    """The images in a folder and under those in it whose names promise some, or under any."""
    top, paths = Folder(folder), list[str]()
    with contextlib.suppress(OSError):  # What cannot be listed is not searched.
        paths += top.files[:files_each]
        for inner in top.folders:
            is_likely = split_of(inner.name) or (STORAGE_WORDS | IMAGE_WORDS) & {*words(inner.name)}
            if is_likely or anywhere:
                with contextlib.suppress(OSError):
                    files = inner.walk(_LIKELY_DEPTH if is_likely else _OTHER_DEPTH)
                    paths += itertools.islice(files, files_each)
    return list(filter(has_image_suffix, paths))


def seems_to_name_images(cells: np.ndarray, folder: Path) -> bool:
    """A glance at the first files nearby, so that an ordinary table does not wait for a search."""
    if not (names := set(map(_name, images_near(folder, anywhere=False, files_each=_GLANCED_AT)))):
        return False
    written = set(map(_name, texts(cells)))
    return len(names & written) > min(len(names) / 5, len(written) / 2)


def best_key(sample: Sequence[str], images: Sequence[str]) -> Key | None:
    """The strictest way of comparing under which these cells name images, if most of them do."""
    names = set(map(_name, images))
    if sum(_name(cell) in names for cell in sample) <= len(sample) / 2:
        uploaded = sum(_name_before_upload(cell) in names for cell in sample)
        return _name_before_upload if uploaded > len(sample) / 2 else None
    named = [cell for cell in sample if _name(cell) in names]
    for key in (_with_folders(2), _with_folders(1)):
        if all("/" in cell for cell in named):
            keys = set(map(key, images))
            if sum(key(cell) in keys for cell in named) >= 0.9 * len(named):
                return key
    return _name


def match(cells: Sequence[str], images: Sequence[str], key: Key, origin: str) -> list[str]:
    """Each cell's image, or the cell itself if it has none. Refuses what is ambiguous."""
    own_split = split_of(Path(origin).name) or "train"
    narrowings = (
        lambda folders: {*COMPANION_WORDS, "mask"}.isdisjoint(words(folders)),
        lambda folders: split_of(folders) in (own_split, None),
    )
    found = _candidates(cells, images, key)
    for keeps in narrowings:
        if any(len(paths) > 1 for paths in found.values()):
            images = [path for path in images if keeps(path.rpartition("/")[0])] or images
            found = _candidates(cells, images, key)
    fix = "write each image's path, from the table's folder, in that column"
    claimed: dict[str, str] = {}
    for cell, paths in found.items():
        if len(paths) > 1:
            raise InputError(f"{origin}: {cell!r} could be {paths[0]} or {paths[1]}; {fix}")
        if paths and (other := claimed.setdefault(paths[0], cell)) != cell:
            raise InputError(f"{origin}: {paths[0]} could be {other!r} or {cell!r}; {fix}")
    return [found[cell][0] if found[cell] else cell for cell in cells]


def _candidates(cells: Sequence[str], images: Sequence[str], key: Key) -> dict[str, list[str]]:
    by_key = collections.defaultdict(list)
    for path in images:
        by_key[key(path)].append(path)

    def closest(cell: str) -> list[str]:
        paths, name = by_key.get(key(cell), []), cell.rpartition("/")[2]
        if len(paths) < 2:
            return paths
        return [path for path in paths if name in (Path(path).name, Path(path).stem)] or paths

    return {cell: closest(cell) for cell in cells}


def _name(path: str) -> str:
    """A file's name without what tables lose: its type, letter case, leading zeros and spaces."""
    name = unicodedata.normalize("NFC", path.rpartition("/")[2]).casefold()
    stem = name.rpartition(".")[0] if has_image_suffix(name) else name
    return re.sub(r"[^-\w.]", "", stem.replace(" ", "_")).lstrip("0") or stem[-1:]


def _name_before_upload(path: str) -> str:
    """Label Studio puts eight hexadecimal digits before the name of a file that is uploaded."""
    return _name(re.sub(r"^[0-9a-f]{8}-", "", path.rpartition("/")[2]))


def _with_folders(count: int) -> Key:
    return lambda path: "/".join(map(_name, path.split("/")[-1 - count :]))
