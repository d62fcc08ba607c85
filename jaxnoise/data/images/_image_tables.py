"""Tables whose rows are images: which column names them, and where their files lie."""

import dataclasses
import re
from pathlib import Path

import numpy as np

from jaxnoise._messages import listed, warn
from jaxnoise.data._source import Examples
from jaxnoise.data.images._folders import has_image_suffix, words
from jaxnoise.data.images._search import (
    IMAGE_WORDS,
    as_path,
    best_key,
    images_near,
    match,
    seems_to_name_images,
)
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.labels._classes import from_text
from jaxnoise.data.labels._label_set import LabelSet
from jaxnoise.data.tables._table import Table, fold, texts

_SAMPLED = 50
_MOST_NOTES = 20
_TABLE_FOLDERS = ("annotations", "csv", "labels", "lists", "meta", "metadata", "splits")
_LABEL_STUDIO = ("annotation_id", "lead_time")
_BOOKKEEPING = (*_LABEL_STUDIO, "annotator", "created_at", "updated_at")
_FILE_WORDS = IMAGE_WORDS | {
    "file", "filename", "filenames", "filepath", "filepaths", "fname", "path",
}  # fmt: skip
_NAME_WORDS = {"id", "ids", "index", "name", "url"}
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?", re.IGNORECASE)


def bookkeeping(table: Table) -> list[str]:
    """The columns that Label Studio adds to an export, if the table is one."""
    if not any(table.find(name) for name in _LABEL_STUDIO) or not table.find("annotator"):
        return []
    return [name for name in table.columns if fold(name) in _BOOKKEEPING]


def with_images(examples: Examples, label: str | None, folder: Path) -> Examples:
    """The examples, with the images that their table names as inputs, if it names any."""
    assert examples.table is not None
    table = examples.table.without(label)
    cells = {name: cells for name, cells in table.columns.items() if cells.ndim == 1}
    of_files = [name for name in cells if _holds_file_names(cells[name])]
    rest = [name for name in cells if name not in of_files]
    of_ids = [name for name in rest if len(cells) == 1 or _may_hold_ids(name, cells[name])]
    for name in of_files + sorted(of_ids, key=lambda name: not _promises_files(name)):
        others = table.without(name, table.find("id"), *bookkeeping(table))
        if files := _files(name, table, others, folder, examples.origin, label is not None):
            labels = _flagged(others) if label is None else examples.labels
            return dataclasses.replace(examples, inputs=files, labels=labels, image_column=name)
    return examples


def _files(
    name: str, table: Table, others: Table, folder: Path, origin: str, labelled: bool
) -> ImageFiles | None:
    """The images that a column names, unless it only names the rows of a table of features."""
    cells = table.columns[name]
    are_files = _holds_file_names(cells)
    sample = [cell.replace("\\", "/") for cell in _sample(cells)]
    roots = _roots(folder) if are_files else []
    found = {root: sum(_is_file(root / cell) for cell in sample) for root in roots}
    for root in roots:
        if found[root] > len(sample) / 2:
            return _as_written(cells, root)

    is_about_images = _is_about_images(name, table, others)
    # Any table may have ids, so only a strong sign earns a full search without a glance first.
    is_bare_id = not others.columns and _may_hold_ids(name, cells)
    is_sure = is_about_images and (are_files or is_bare_id or _promises_files(name))
    seems_to = not is_sure and seems_to_name_images(cells, folder)
    if seems_to and not is_about_images:
        warn(
            f"{origin}: {name!r} matches the names of images in {folder.absolute()}, but the "
            "inputs are the other columns; to use the images, remove those from the table"
        )
    elif (is_sure or seems_to) and (paths := _searched(cells, folder, origin)):
        if others.columns and labelled:
            warn(
                f"{origin}: the inputs are the images that {name!r} names, and not the columns "
                f"{listed(list(others.columns))}; to use those instead, give --ignore-column {name}"
            )
        return ImageFiles(np.array(paths), folder.absolute().joinpath)
    if are_files and (any(found.values()) or not others.columns or bookkeeping(table)):
        return _as_written(cells, max(roots, key=found.__getitem__))  # The missing are named later.
    if are_files and is_about_images and _promises_files(name):
        warn(
            f"{origin}: {name!r} names images, such as {sample[0]}, that are not in or under "
            f"{folder.absolute()}, so the inputs are the other columns; put the images there"
        )
    return None


def _roots(folder: Path) -> list[Path]:
    """Where the paths in a table may start. Some downloads keep tables in a folder apart."""
    tops = [folder, folder.absolute().parent] if folder.name.lower() in _TABLE_FOLDERS else [folder]
    return [root for top in tops for root in (top, top / "images")]


def _searched(cells: np.ndarray, folder: Path, origin: str) -> list[str] | None:
    """The paths of the images, if a search finds most of them."""
    sample = list(map(as_path, _sample(cells)))
    for anywhere in (False, True):
        images = images_near(folder, anywhere=anywhere)
        if key := best_key(sample, images):
            return match(list(map(as_path, texts(cells))), images, key, origin)
    return None


def _is_about_images(name: str, table: Table, others: Table) -> bool:
    """Whether the other columns are notes on images, rather than features."""
    if not others.columns:
        return True
    if bookkeeping(table):
        return _holds_file_names(table.columns[name])
    if len(others.columns) > _MOST_NOTES or any(c.ndim > 1 for c in others.columns.values()):
        return _are_flags(others) and _promises_files(name)
    measurements = sum(any(map(_FRACTION.fullmatch, _sample(c))) for c in others.columns.values())
    if _promises_files(name) or _holds_file_names(table.columns[name]):
        return measurements < 2
    # Ids that are plain numbers match a folder of numbered images by chance.
    if measurements or _are_whole_numbers(table.columns[name]):
        return False
    return sum(map(_are_whole_numbers, others.columns.values())) < 2


def _are_whole_numbers(cells: np.ndarray) -> bool:
    return all(cell.lstrip("-").isdigit() for cell in _sample(cells))


def flag_columns(table: Table) -> list[str]:
    """The columns of 0 and 1 that stand for the classes, as Roboflow writes them, if all do."""
    table = table.without(table.find("Unlabeled"))
    return list(table.columns) if _are_flags(table) else []


def _flagged(table: Table) -> np.ndarray | None:
    if not (names := flag_columns(table)):
        return None
    marked = np.array([np.isin(texts(table.columns[name]), ("1", "1.0")) for name in names]).T
    counts = marked.sum(1)
    if np.mean(counts == 1 if table.edition == 1 else counts > 0) <= 0.5:
        return None
    classes = from_text(names)
    if table.edition == 1 or counts.max() == 1:
        labels = classes[marked.argmax(1)]
        labels[counts != 1] = None
        return labels
    unlabelled = table.find("Unlabeled")
    blank = np.isin(texts(table.columns[unlabelled]), ("1", "1.0")) if unlabelled else counts < 0
    sets = (None if b else LabelSet(classes[row]) for row, b in zip(marked, blank, strict=True))
    return np.fromiter(sets, object, len(marked))


def _are_flags(table: Table) -> bool:
    return len(table.columns) > 1 and all(
        cells.ndim == 1 and {*_sample(cells)} <= {"0", "1", "0.0", "1.0"}
        for cells in table.columns.values()
    )


def _sample(cells: np.ndarray) -> list[str]:
    return list(filter(None, texts(cells[:: max(1, len(cells) // _SAMPLED)])))


def _holds_file_names(cells: np.ndarray) -> bool:
    sample = _sample(cells) if cells.dtype == object else []
    return sum(has_image_suffix(as_path(cell)) for cell in sample) > len(sample) / 2


def _may_hold_ids(name: str, cells: np.ndarray) -> bool:
    if not (_promises_files(name) or {"id", "name", "uid", "uuid"} & {*words(name)}):
        return False
    sample = _sample(cells)
    return len(set(sample)) > len(sample) / 5


def _promises_files(name: str) -> bool:
    """``image_id`` and ``file`` do, and ``image_width`` does not."""
    found = {*words(name)}
    return bool(found & _FILE_WORDS) and found - _FILE_WORDS <= _NAME_WORDS


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A signed web address is too long for a file's name.
        return False


def _as_written(cells: np.ndarray, root: Path) -> ImageFiles:
    paths = np.array([cell.replace("\\", "/") for cell in cells])
    return ImageFiles(paths, root.absolute().joinpath)
