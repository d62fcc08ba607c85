"""What the audit page shows of each example: its picture, its cells, or both."""

from __future__ import annotations

import base64
import dataclasses
import io
import math
import os
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jaxnoise.data._internal import original_path, whole_picture

if TYPE_CHECKING:
    from PIL import Image

    from jaxnoise.data import Dataset

# Pictures up to this side share a sheet, which is smaller and quicker than a file for each.
SMALL_PICTURE = 64
TILES_ACROSS = 8
PHOTO_SIDES = (128, 320)
ROWS_IN_A_CHUNK = 64
# These keep a page to tens of megabytes. The spare ones are for examples that no view lists.
MAX_PIXELS, SPARE_PIXELS = 2**26, 2**23
MAX_CHARACTERS, SPARE_CHARACTERS = 2**25, 2**23
# A longer vector is an embedding, whose numbers tell a reader nothing.
MAX_FEATURES = 256
# Of one example the page holds this many columns, and this many letters in all.
MAX_COLUMNS, MAX_LETTERS = 300, 20_000
_SHORTEST_CUT, _LONGEST_NAME = 60, 100
_WORDS_IN_PROSE = 4


@dataclasses.dataclass(frozen=True)
class Previews:
    """Pictures of the first ``pictured`` examples, and cells of the first ``written``."""

    pictured: int = 0
    across: int = 1
    sheets: tuple[str, ...] = ()
    originals: list[str] | None = None  # An address for every example, as seen from the page.
    written: int = 0
    columns: tuple[str, ...] = ()
    prose: int | None = None  # The column that holds free text.
    left_out: int = 0  # How many columns, or numbers of a long vector, are not shown.
    chunks: tuple[list[list[str]], ...] = ()

    @property
    def count(self) -> int:
        return self.pictured or self.written

    def for_script(self) -> dict[str, object]:
        """All but the sheets and chunks, which the page holds apart and reads when needed."""
        fields = vars(self) | {"rowsInAChunk": ROWS_IN_A_CHUNK}
        return {name: value for name, value in fields.items() if name not in ("sheets", "chunks")}


def previews(data: Dataset, rows: np.ndarray, needed: int, wanted: int, page: Path) -> Previews:
    """Previews of as many of ``rows`` as there is room for, from the first on.

    Args:
        data: The examples.
        rows: Positions in them, the most important first.
        needed: How many of the rows the page lists.
        wanted: How many it lists or shows beside those.
        page: Where the page will lie.
    """
    found = Previews()
    if not len(rows) or data.words is not None:
        return found
    if not data.is_images or data._shown is not None:  # Photos may be listed in a table.
        found = _with_cells(found, data, rows, needed)
    if data.is_images:
        found = _with_pictures(found, data, rows, needed, wanted)
        found = dataclasses.replace(found, originals=_originals(data, rows, page))
    return found


def _with_pictures(
    found: Previews, data: Dataset, rows: np.ndarray, needed: int, wanted: int
) -> Previews:
    side = max(data.inputs.shape[1:3])
    is_small = side <= SMALL_PICTURE and data.schema.image_size is None
    # Tiles end where WebP's 16-pixel blocks do, so that colours don't leak between them.
    least, most = (16 * math.ceil(side / 16),) * 2 if is_small else PHOTO_SIDES
    room = needed + SPARE_PIXELS // least**2
    count = min(len(rows) if len(rows) <= room else min(wanted, room), MAX_PIXELS // least**2)
    size = min(most, math.isqrt(MAX_PIXELS // count))
    across = TILES_ACROSS if is_small else 1

    def encoded(group: np.ndarray) -> str:
        if is_small:
            # A small picture is enlarged on the page, and its artefacts with it.
            return _webp(_sheet([data.picture(row, side) for row in group], size), quality=85)
        return _webp(whole_picture(data, group[0], size).convert("RGB"), quality=70)

    groups = np.split(rows[:count], range(across**2, count, across**2))
    with ThreadPoolExecutor() as pool:
        sheets = tuple(pool.map(encoded, groups))
    return dataclasses.replace(found, pictured=count, across=across, sheets=sheets)


def _sheet(pictures: list[Image.Image], tile: int) -> Image.Image:
    from PIL import Image, ImageOps

    sheet = Image.new("RGB", (tile * TILES_ACROSS,) * 2)
    for place, picture in enumerate(pictures):
        top, left = divmod(place, TILES_ACROSS)
        sheet.paste(ImageOps.pad(picture.convert("RGB"), (tile, tile)), (left * tile, top * tile))
    return sheet


def _webp(picture: Image.Image, quality: int) -> str:
    encoded = io.BytesIO()
    picture.save(encoded, "WEBP", quality=quality, method=2)
    return base64.b64encode(encoded.getvalue()).decode()


def _originals(data: Dataset, rows: np.ndarray, page: Path) -> list[str] | None:
    """Addresses relative to the page, which survive moving both and name no home folder."""
    # A browser would show the file without the scaling that its deep pixels need.
    if original_path(data, rows[0]) is None or data.schema.pixel_range is not None:
        return None
    folder = page.absolute().parent

    def address(file: Path | None) -> str:
        if file is None:
            return ""
        if file.drive != folder.drive:
            return file.as_uri()
        return urllib.parse.quote(os.fsencode(Path(os.path.relpath(file, folder)).as_posix()))

    return [address(original_path(data, row)) for row in rows.tolist()]


def _with_cells(found: Previews, data: Dataset, rows: np.ndarray, needed: int) -> Previews:
    chunks, size, width = [], 0, math.prod(data.inputs.shape[1:])
    if (table := data._shown or data.table) is not None:
        width = len(table.columns)
        # Where some columns must go, those of text are the ones that a person can judge by.
        by_use = sorted(table.columns, key=lambda name: table.columns[name].dtype != object)
        kept = set(by_use[:MAX_COLUMNS])
        columns_kept = {name: cells for name, cells in table.columns.items() if name in kept}
        data = dataclasses.replace(data, _shown=dataclasses.replace(table, columns=columns_kept))
    for start in range(0, len(rows), ROWS_IN_A_CHUNK):
        if size >= (MAX_CHARACTERS if start < needed else SPARE_CHARACTERS):
            break
        columns, cells = _cells(data, rows[start : start + ROWS_IN_A_CHUNK])
        chunks.append(cells := list(map(_bounded, cells)))
        size += sum(len('"","'.join(row)) for row in cells)
    words = [len(" ".join(column).split()) / len(column) for column in zip(*chunks[0], strict=True)]
    has_prose = max(words, default=0) >= _WORDS_IN_PROSE or len(words) == 1
    return dataclasses.replace(
        found,
        written=sum(map(len, chunks)),
        columns=tuple(shortened(str(name), _LONGEST_NAME) for name in columns),
        prose=int(np.argmax(words)) if has_prose else None,
        left_out=width - len(columns),
        chunks=tuple(chunks),
    )


def shortened(text: str, letters: int) -> str:
    if len(text) <= letters:
        return text
    return f"{text[:letters]}\N{HORIZONTAL ELLIPSIS} [{len(text) - letters:,} more characters]"


def _bounded(row: list[str]) -> list[str]:
    """Long cells share the room equally."""
    if sum(map(len, row)) <= MAX_LETTERS:
        return row
    letters = MAX_LETTERS // max(1, sum(len(cell) > _SHORTEST_CUT for cell in row))
    return [shortened(cell, letters) for cell in row]


def _is_vectors(data: Dataset) -> bool:
    return data.table is None and not data.is_images


def _cells(data: Dataset, rows: np.ndarray) -> tuple[list[str], list[list[str]]]:
    width = math.prod(data.inputs.shape[1:])
    if not _is_vectors(data) or width > MAX_FEATURES:
        return data.cells(rows)
    form = ".6g" if data.inputs.dtype.kind == "f" else "d"
    vectors = np.reshape(np.asarray(data.inputs)[rows], (len(rows), width)).tolist()
    return [f"x{i}" for i in range(width)], [[format(x, form) for x in row] for row in vectors]
