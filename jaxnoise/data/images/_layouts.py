"""The layouts of a folder of images: one rule for each, in ``LAYOUTS``.

A rule gives None if the folder is not in its layout, and the first that fits reads it.
"""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, warn, warnings_heard
from jaxnoise.data._parts import table_parts
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images._class_folders import batches_of_classes, class_folders
from jaxnoise.data.images._folder_tables import (
    is_metadata,
    joined,
    outranks_folders,
    read_tables,
    tables_in,
)
from jaxnoise.data.images._folders import (
    COMPANION_WORDS,
    SPLIT_OF_WORD,
    STORAGE_WORDS,
    Folder,
    is_image,
    name_skipped,
    read_images,
    split_of,
    words,
)
from jaxnoise.data.labels._classes import spelling
from jaxnoise.data.labels._label_set import names_in
from jaxnoise.data.sets._large import large_set

Rule = Callable[[Folder, str], Source | None]

# What else lies beside a training split in downloads.
_LEFTOVER_WORDS = STORAGE_WORDS | {
    "extra", "pred", "predict", "prediction", "sample", "samples", "unlabeled", "unlabelled",
}  # fmt: skip


def read_folder(path: Path, label_column: str, edition: int, *, labelled: bool) -> Source:
    """The examples in a folder. Unless ``labelled``, a plain folder gives every image under it."""
    folder = Folder(path, edition=edition)
    rules = LAYOUTS if labelled else (large_set, table_parts)
    found = _first(rules, folder, label_column) or read_images(folder)
    test = found.splits.get("test")
    is_withheld = test is not None and test.labels is None and labelled and edition > 1
    if "val" in found.splits and (test is None or is_withheld):
        found.splits["test"] = found.splits.pop("val")
    return found


def table_of_labels(folder: Folder, label_column: str) -> Source | None:
    """``metadata.csv``, or a competition's ``train.csv``, beside the images that it names."""
    if not (tables := tables_in(folder)):
        return None
    by_table = _Trial(read_tables, folder, tables, label_column)
    by_folders = _Trial(_first, _after(table_of_labels), folder, label_column)
    if by_table.train and not by_folders.has_classes:
        return by_table.accept()
    if by_table.train and by_folders.train and outranks_folders(by_table.train, by_folders.train):
        if not is_metadata(by_table.train.origin):
            warn(f"the labels are those in {by_table.train.origin}, and not the folders' names")
        return by_table.accept()
    if by_table.error and not by_folders.has_classes:
        raise by_table.error
    metadata = [path for path in tables if is_metadata(path)]
    if metadata and by_folders.has_classes and not by_table.has_classes:
        reason = f"it has no column {label_column!r}; name one with --label-column"
        reason = reason if by_table.train else str(by_table.error or "it names no images")
        warn(f"the classes are the folders' names, and not from {metadata[0]}: {reason}")
    return None


def split_folders(folder: Folder, label_column: str) -> Source | None:
    """``train/cat/1.jpg`` and ``test/cat/2.jpg``, also as ``training_set`` or ``seg_train``."""
    chosen = _splits_in(folder)
    if "train" not in chosen or len(folder.image_folders) < 2:
        return None
    train = _Trial(_first, _WITHIN_A_SPLIT, chosen["train"], label_column)
    if not _is_split(chosen, train, folder):
        return None
    splits = dict(train.accept().splits)
    if unused := [one.name for one in folder.folders if one not in chosen.values()]:
        warn(f"{folder.root}: left out folders beside the splits: {listed(unused)}")
    name_skipped(folder.root, list(filter(is_image, folder.files)))
    for split, inner in chosen.items():
        if split != "train" and (examples := _held_out(inner, splits["train"], label_column)):
            splits[split] = examples
    return Source(splits)


def metadata_in_each_folder(folder: Folder, label_column: str) -> Source | None:
    """``a/metadata.csv`` and ``b/metadata.csv``, where a folder holds more than one class."""
    parts = []
    for inner in folder.image_folders:
        tables = list(filter(is_metadata, tables_in(inner)))
        parts.append(_Trial(read_tables, inner, tables, label_column))
        if not parts[-1].train or parts[-1].train.labels is None:
            return None
    if len(parts) < 2 or not any(part.has_classes for part in parts):
        return None
    return joined(folder, [part.accept().splits["train"] for part in parts])


def wrapper_folder(folder: Folder, label_column: str) -> Source | None:
    """``archive/photos/cat/1.jpg``, as unpacking a download leaves it."""
    if len(folder.image_folders) != 1:
        return None
    (inner,) = folder.image_folders
    if inner.has_loose_images and not tables_in(inner) and len(inner.image_folders) < 2:
        return None
    name_skipped(folder.root, list(filter(is_image, folder.files)))
    return _first(LAYOUTS, inner, label_column)


LAYOUTS: tuple[Rule, ...] = (
    large_set,
    table_parts,
    table_of_labels,
    split_folders,
    metadata_in_each_folder,
    wrapper_folder,
    batches_of_classes,
    class_folders,
)
_WITHIN_A_SPLIT = tuple(r for r in LAYOUTS if r not in (large_set, table_parts, split_folders))


def _after(rule: Rule) -> Sequence[Rule]:
    return LAYOUTS[LAYOUTS.index(rule) + 1 :]


def _first(rules: Sequence[Rule], folder: Folder, label_column: str) -> Source | None:
    return next(filter(None, (rule(folder, label_column) for rule in rules)), None)


class _Trial:
    """A reading that may not be the one to keep. It says nothing until it is accepted."""

    source: Source | None = None
    error: InputError | None = None

    def __init__(self, read: Callable[..., Source | None], *arguments: object) -> None:
        with warnings.catch_warnings(action="ignore"), warnings_heard() as self._said:
            try:
                self.source = read(*arguments)
            except InputError as error:
                self.error = error

    @property
    def train(self) -> Examples | None:
        return None if self.source is None else self.source.splits["train"]

    @property
    def has_classes(self) -> bool:
        return self.train is not None and len(_classes(self.train)) > 1

    def accept(self) -> Source:
        if self.error:
            raise self.error
        for message in self._said:
            warn(message)
        assert self.source is not None
        return self.source


def _classes(examples: Examples) -> set[str]:
    labels = set() if examples.labels is None else set(examples.labels.tolist())
    return set(map(spelling, names_in(labels)))


def _splits_in(folder: Folder) -> dict[str, Folder]:
    """The folder of each split, going by names. ``train`` wins over ``train_small``."""
    chosen = {}
    for split in ("train", "val", "test"):
        named = [one for one in folder.folders if split_of(one.name) == split]
        named = [one for one in named if COMPANION_WORDS.isdisjoint(words(one.name))]
        plain = [one for one in named if one.name.lower() in SPLIT_OF_WORD]
        if len(rivals := plain[-1:] or [f for f in named if f in folder.image_folders]) == 1:
            chosen[split] = rivals[0]
    inner = folder.image_folders
    are_splits = len(inner) > 1 and all(split_of(f.name) and f.image_folders for f in inner)
    if are_splits and "train" not in chosen:
        raise InputError(
            f"{folder.path} has the splits {listed([one.name for one in inner])}, but not one to "
            "train on; call that one train, or give it as the data"
        )
    return chosen


def _rest(folder: Folder) -> set[str]:
    """What a split's name says besides the split: ``seg`` for ``seg_train`` and ``seg_test``."""
    return {*words(folder.name)} - {*SPLIT_OF_WORD, *STORAGE_WORDS, "set"}


def _is_split(chosen: dict[str, Folder], train: _Trial, parent: Folder) -> bool:
    """Whether the training folder is a split, rather than a class such as ``train_station``."""
    rest = _rest(chosen["train"])
    has_twin = any(_rest(one) == rest for split, one in chosen.items() if split != "train")
    beside = [one.name for one in parent.image_folders if not split_of(one.name)]
    among_classes = sum(_LEFTOVER_WORDS.isdisjoint(words(n)) for n in beside) > (0 if rest else 1)
    if not train.has_classes and not (train.train and train.train.table):
        return has_twin and not among_classes
    if among_classes and not has_twin and not rest:
        warn(f"{chosen['train'].path} is taken for a class; if it is a split, give it as the data")
    return has_twin or not among_classes


def _held_out(folder: Folder, train: Examples, label_column: str) -> Examples | None:
    """A split to evaluate on, if it has the training set's labels."""
    classes = _classes(train)
    has_class = any(spelling(one.name) in classes for one in folder.folders)
    rules = (table_of_labels, class_folders) if has_class else _WITHIN_A_SPLIT
    trial = _Trial(_first, rules, folder, label_column)
    if trial.train and not classes:  # The labels are yet to be named, with --labels.
        return trial.accept().splits["train"]
    found = _classes(trial.train) if trial.train else set()
    if found & classes and (found <= classes or not _rest(folder)):
        return trial.accept().splits["train"]
    if trial.error and (has_class or tables_in(folder)):
        raise trial.error
    reason = "other classes than the training split" if len(found) > 1 else "no class folders"
    warn(f"{folder.path} has {reason}, so it is not evaluated on")
    return None
