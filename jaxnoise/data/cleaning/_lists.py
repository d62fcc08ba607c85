"""The large sets' lists, in which a line has an image's path and perhaps its class."""

import re
from pathlib import Path

from jaxnoise._errors import InputError
from jaxnoise.data.cleaning._changes import Changes
from jaxnoise.data.sets._large import TRAINING_LISTS


def edited_lists(changes: Changes, root: Path) -> dict[Path, bytes]:
    """The new contents of each list of training images that the folder has."""
    ids = changes.rows.ids.tolist()
    labels = {_key(ids[row]): label for row, label in changes.labels.items()}
    gone = {_key(ids[row]) for row in changes.gone}
    if strangers := [label for label in labels.values() if not str(label).isdecimal()]:
        raise InputError(f"{root} numbers its classes, so it cannot hold {strangers[0]!r}")

    def edited(line: bytes) -> bytes:
        text = line.decode("utf-8-sig", "surrogateescape").strip()
        key = _key(re.sub(r"\s+\d+$", "", text))
        if key in labels and key != _key(text):
            return re.sub(rb"\d+(?=\s*$)", str(labels[key]).encode(), line)
        return b"" if key in gone else line

    paths = filter(Path.is_file, (root / name for name in TRAINING_LISTS))
    return {path: b"".join(map(edited, path.read_bytes().splitlines(True))) for path in paths}


def _key(path: str) -> str:
    return path.removeprefix("images/")  # Some copies of Clothing1M drop that level.
