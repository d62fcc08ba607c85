"""Clothing1M, mini-WebVision and Tiny-ImageNet, in the layouts that they are published in.

ILSVRC12's folder may also be called ``imagenet``, and may hold flat images in ``val/`` with a
``val.txt`` of ``NAME CLASS`` lines. Those classes count from 0 in the order of the sorted WordNet
ids, which is not the devkit's order.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images._folders import Folder, from_paths, is_image

TRAINING_LISTS = (
    *(
        f"{at}noisy_{name}.txt"
        for at in ("", "annotations/")
        for name in ("label_kv", "train_key_list")
    ),
    "info/train_filelist_google.txt",
)

_WEBVISION_CLASSES = 50
_WORDNET_ID = re.compile(r"n\d{8}")


def large_set(folder: Folder, _label_column: str) -> Source | None:
    """One of the three, recognised by a list that its authors publish with it."""
    root = folder.path
    for lists in (root, root / "annotations"):
        if (lists / "noisy_train_key_list.txt").is_file():
            return _clothing1m(root, lists)
    if (root / "info" / "train_filelist_google.txt").is_file():
        return _webvision(root)
    for place in (root, root / "tiny-imagenet-200"):
        if (place / "wnids.txt").is_file():
            return _tiny_imagenet(place)
    return None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if text := line.strip():
                yield number, text


def _pairs(path: Path) -> Iterator[tuple[str, int]]:
    for number, line in _lines(path):
        try:
            name, label = line.rsplit(maxsplit=1)
            yield name, int(label)
        except ValueError:
            raise InputError(
                f"{path}, line {number}, is {line[:80]!r}; it should be a path and a class number"
            ) from None


def _examples(root: Path, pairs: list[tuple[str, int]], prefix: str = "") -> Examples:
    return from_paths(root, [prefix + n for n, _ in pairs], np.array([y for _, y in pairs], int))


def _clothing1m(root: Path, lists: Path) -> Source:
    prefix = "" if (root / "images").is_dir() else "images/"  # Some copies drop that level.

    def split(key_list: str, labels: dict[str, int]) -> Examples:
        keys = [key for _, key in _lines(lists / key_list)]
        if unlabelled := [key for key in keys if key not in labels]:
            warn(
                f"{lists / key_list}: left out {counted(len(unlabelled), 'image')} with no label: "
                f"{listed(unlabelled)}"
            )
        return _examples(root, [(k.removeprefix(prefix), labels[k]) for k in keys if k in labels])

    noisy, clean = (dict(_pairs(lists / f"{kind}_label_kv.txt")) for kind in ("noisy", "clean"))
    splits = {"train": split("noisy_train_key_list.txt", noisy)}
    for name in ("test", "val"):
        if (lists / f"clean_{name}_key_list.txt").is_file():
            splits[name] = split(f"clean_{name}_key_list.txt", clean)
    names_file = lists / "category_names_eng.txt"
    names = tuple(name for _, name in _lines(names_file)) if names_file.is_file() else None
    return Source(splits, "clothing1m", names)


def _first_classes(path: Path) -> list[tuple[str, int]]:
    return [(name, label) for name, label in _pairs(path) if label < _WEBVISION_CLASSES]


def _webvision(root: Path) -> Source:
    info = root / "info"
    splits = {
        "train": _examples(root, _first_classes(info / "train_filelist_google.txt")),
        "test": _examples(root, _first_classes(info / "val_filelist.txt"), "val_images_256/"),
    }
    places = [p / name for p in (root, root.resolve().parent) for name in ("ilsvrc12", "imagenet")]
    if folder := next(filter(Path.is_dir, places), None):
        splits["ilsvrc12"] = _ilsvrc12(folder)
    return Source(splits, "webvision")


def _ilsvrc12(root: Path) -> Examples:
    """The validation images of the first 50 WordNet ids, which are mini-WebVision's classes."""
    val = "val/" if (root / "val").is_dir() else ""
    wordnet_ids = [f.name for f in Folder(root, val).folders if _WORDNET_ID.fullmatch(f.name)]
    if wordnet_ids:
        pairs = [
            (path, label)
            for label, wordnet_id in enumerate(wordnet_ids[:_WEBVISION_CLASSES])
            for path in filter(is_image, Folder(root, f"{val}{wordnet_id}/").walk())
        ]
        return _examples(root, pairs)
    for name in ("val.txt", "imagenet_val.txt"):
        if (root / name).is_file():
            return _examples(root, _first_classes(root / name), val)
    raise InputError(
        f"{root} is taken for ILSVRC12 but has neither val/<WordNet id>/ folders nor a val.txt of "
        "names and class numbers; add one, or rename the folder"
    )


def _tiny_imagenet(root: Path) -> Source:
    wordnet_ids = sorted(line for _, line in _lines(root / "wnids.txt"))

    def by_folder(split: str) -> Examples:
        paths = list(filter(is_image, Folder(root, f"{split}/").walk()))
        labels = np.array([path.split("/")[1] for path in paths], object)
        if empty := sorted(set(wordnet_ids) - set(labels)):
            warn(f"{root / split} has no images of {listed(empty)}")
        return from_paths(root, paths, labels)

    splits = {"train": by_folder("train")}
    if (root / "val" / "images").is_dir():
        rows = [line.split() for _, line in _lines(root / "val" / "val_annotations.txt")]
        labels = np.array([row[1] if len(row) > 1 else None for row in rows], object)
        splits["test"] = from_paths(root, [f"val/images/{row[0]}" for row in rows], labels)
    else:  # Many copies have been sorted into class folders for PyTorch.
        splits["test"] = by_folder("val")
    return Source(splits, "tiny_imagenet")
