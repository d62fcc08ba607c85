"""What the audit page shows of each suspect: a tile of a sprite sheet, or a row of cells."""

from __future__ import annotations

import base64
import dataclasses
import io
import math
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from jaxnoise.data import Dataset

MAX_TILE = 128
TILES_ACROSS = 16
MAX_COLUMNS = 24
MAX_CELL_LENGTH = 400
# These keep a page to tens of megabytes.
MAX_PIXELS = 2**26
MAX_CELLS = 2**19


@dataclasses.dataclass(frozen=True)
class Previews:
    """Pictures or cells of the first ``count`` suspects. ``note`` says what was left out."""

    count: int
    note: str
    tile: int = 0
    sheets: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    cells: tuple[list[str], ...] = ()

    def for_script(self) -> dict[str, Any]:
        """All but the sheets, which the page holds apart so that they are read only if needed."""
        layout = {"count": self.count, "tile": self.tile, "across": TILES_ACROSS}
        return {**layout, "columns": self.columns, "cells": self.cells}


def previews(data: Dataset, rows: np.ndarray) -> Previews:
    return _pictures(data, rows) if data.is_images else _cells(data, rows)


def _pictures(data: Dataset, rows: np.ndarray) -> Previews:
    # Tiles end where WebP's 16-pixel blocks do, so that colours don't leak between them.
    tile = min(16 * math.ceil(max(data.inputs.shape[1:3]) / 16), MAX_TILE)
    count = min(len(rows), MAX_PIXELS // tile**2)
    step = TILES_ACROSS**2
    groups = np.split(rows[:count], range(step, count, step))
    with ThreadPoolExecutor() as pool:
        sheets = tuple(pool.map(lambda group: _sheet(data, group, tile), groups))
    return Previews(count, _capped("pictures", count, len(rows)), tile=tile, sheets=sheets)


def _sheet(data: Dataset, rows: np.ndarray, tile: int) -> str:
    from PIL import Image, ImageOps

    sheet = Image.new("RGB", (tile * TILES_ACROSS, tile * math.ceil(len(rows) / TILES_ACROSS)))
    size = min(max(data.inputs.shape[1:3]), tile)
    for place, row in enumerate(rows.tolist()):
        top, left = divmod(place, TILES_ACROSS)
        picture = ImageOps.pad(data.picture(row, size).convert("RGB"), (tile, tile))
        sheet.paste(picture, (left * tile, top * tile))
    # A small picture is enlarged on the page, and its artefacts with it.
    quality = 90 if tile <= 32 else 70
    encoded = io.BytesIO()
    sheet.save(encoded, "WEBP", quality=quality, method=2)
    return "data:image/webp;base64," + base64.b64encode(encoded.getvalue()).decode()


def _cells(data: Dataset, rows: np.ndarray) -> Previews:
    names, _ = data.cells(rows[:1])
    columns = tuple(map(str, names[:MAX_COLUMNS]))
    count = min(len(rows), MAX_CELLS // max(len(columns), 1))
    _, table = data.cells(rows[:count])
    cells = tuple([_shorten(cell) for cell in row[:MAX_COLUMNS]] for row in table)
    note = _capped("values", count, len(rows))
    width = math.prod(data.inputs.shape[1:]) if data.table is None else len(names)
    if width > len(columns):
        note += f" The first {len(columns)} of {width:,} columns are shown."
    return Previews(count, note, columns=columns, cells=cells)


def _shorten(cell: str) -> str:
    return cell if len(cell) <= MAX_CELL_LENGTH else cell[:MAX_CELL_LENGTH] + "…"


def _capped(what: str, count: int, listed: int) -> str:
    if count == listed:
        return ""
    return f"To keep this file small, only the first {count:,} have {what}."
