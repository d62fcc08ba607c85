"""What an example looks like, as opposed to what it means: a second place to look for copies.

An encoder reacts to texture, so it can put a photo saved at half its size as far from the original
as another photo is. Some encoders react to capital letters too.
"""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from jaxnoise.audit._neighbours import chunks
from jaxnoise.data import ImageFiles
from jaxnoise.data._internal import fold

THUMBNAIL_SIDE = 8
_WORD_COLUMNS = 256


def thumbnails(images: np.ndarray | ImageFiles) -> np.ndarray:
    """The mean colours in a coarse grid over each of the images ``[N, H, W, C]``."""
    count, height, width, channels = images.shape
    down, across = _averager(height), _averager(width)
    small = np.empty((count, len(down) * len(across) * channels), np.float32)
    for part in chunks(count, height * width * channels // 8):
        rows = np.arange(count)[part]
        for row, image in zip(rows, np.asarray(images[part]), strict=True):
            bands = down @ image.reshape(height, -1).astype(np.float32)
            small[row] = (across @ bands.reshape(-1, width, channels)).ravel()
    return small


def word_counts(texts: Sequence[str]) -> np.ndarray:
    """Which words each text uses, whatever their case and the punctuation, hashed into columns."""
    counts = np.zeros((len(texts), _WORD_COLUMNS), np.float32)
    for row, text in zip(counts, map(fold, texts), strict=True):
        # A text of nothing but emoji or marks is one word.
        for word in re.findall(r"\w+", text) or [text]:
            code = zlib.crc32(word.encode(errors="replace"))
            # Two columns for each word, so that two words seldom look the same.
            for half in divmod(code, 2**16):
                row[half // 2 % _WORD_COLUMNS] += 1 if half % 2 else -1
    return counts / np.linalg.norm(counts, axis=1, keepdims=True).clip(1)


def _averager(pixels: int) -> np.ndarray:
    cell = np.arange(pixels) * min(THUMBNAIL_SIDE, pixels) // pixels
    member = cell == np.arange(cell[-1] + 1)[:, None]
    return (member / member.sum(1, keepdims=True)).astype(np.float32)
