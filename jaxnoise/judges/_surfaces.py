"""What an example looks like, as opposed to what it means: a second place to look for copies.

An encoder reacts to texture, so it can put a photo saved at half its size as far from the original
as another photo is. Some encoders react to capital letters too.
"""

import itertools
import math
import re
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from jaxnoise.data import Dataset, ImageFiles
from jaxnoise.data._internal import fold, numbered, texts
from jaxnoise.judges._neighbours import Neighbours, search

_THUMBNAIL_SIDE = 8
_WORD_COLUMNS = 256
_NEIGHBOURS = 24
_DECODED_AT_ONCE = 64
_EMOJI = re.compile("[\u2600-\u27bf\u2b50\U0001f000-\U0001faff]")


def search_surfaces(
    train: Dataset, test: Dataset | None = None, text_columns: Sequence[str] = ()
) -> Neighbours | None:
    """Neighbours by thumbnail or by wording, or None if the inputs are neither images nor text.

    Args:
        train: As it was read, before any encoder.
        test: Likewise.
        text_columns: The columns that the features come from, if they come from text alone.
    """

    def surface(dataset: Dataset | None) -> np.ndarray | None:
        if dataset is not None and dataset.is_images:
            return thumbnails(dataset.inputs)
        if dataset is None or dataset.table is None or not text_columns:
            return None
        columns = dataset.table.select(text_columns).columns.values()
        if any(cells.ndim > 1 for cells in columns):
            return None
        return np.hstack([word_counts(texts(cells)) for cells in columns])

    points = surface(train)
    return None if points is None else search(points, _NEIGHBOURS, test=surface(test))


def emoji_sets(train: Dataset, text_columns: Sequence[str]) -> np.ndarray | None:
    """A number for each row's set of emoji, which an encoder takes for one unknown word."""
    if train.table is None or not text_columns:
        return None
    columns = train.table.select(text_columns).columns.values()
    rows = zip(*(texts(cells) for cells in columns if cells.ndim == 1), strict=True)
    sets = [frozenset(_EMOJI.findall("".join(row))) for row in rows]
    return numbered(sets) if any(sets) else None


def thumbnails(images: np.ndarray | ImageFiles) -> np.ndarray:
    """The mean colours in a coarse grid over each of the images ``[N, H, W, C]``."""
    count, height, width, channels = images.shape
    down, across = _averager(height), _averager(width)
    small = np.empty((count, len(down) * len(across) * channels), np.float32)
    for row, image in zip(small, _each(images), strict=False):
        bands = down @ image.reshape(height, -1).astype(np.float32)
        row[:] = (across @ bands.reshape(-1, width, channels)).ravel()
    return small


def word_counts(lines: Sequence[str]) -> np.ndarray:
    """Which words each text uses, whatever their case and the punctuation, hashed into columns."""
    counts = np.zeros((len(lines), _WORD_COLUMNS), np.float32)
    for row, text in zip(counts, map(fold, lines), strict=True):
        # A text of nothing but emoji or marks is one word.
        for word in re.findall(r"\w+", text) or [text]:
            code = zlib.crc32(word.encode(errors="replace"))
            # Two columns for each word, so that two words seldom look the same.
            for half in divmod(code, 2**16):
                row[half // 2 % _WORD_COLUMNS] += 1 if half % 2 else -1
    return counts / np.linalg.norm(counts, axis=1, keepdims=True).clip(1)


def _averager(pixels: int) -> np.ndarray:
    cell = np.arange(pixels) * min(_THUMBNAIL_SIDE, pixels) // pixels
    member = cell == np.arange(cell[-1] + 1)[:, None]
    return (member / member.sum(1, keepdims=True)).astype(np.float32)


def _each(images: np.ndarray | ImageFiles) -> Iterable[np.ndarray]:
    if not isinstance(images, ImageFiles):
        return images
    # Whole batches decode in parallel. The last one wraps round to the first images.
    batch = min(len(images), _DECODED_AT_ONCE)
    index = np.resize(np.arange(len(images)), (math.ceil(len(images) / batch), batch))
    return itertools.chain.from_iterable(images.batches(index))
