"""Images with more than 8 bits a pixel, which are brought to 8 bits on one scale for the set.

The scale comes from up to 512 training images, and a lone hot pixel does not count. It runs from 0
to the first of 1, 255, 1,023, 4,095, 16,383 and 65,535 that holds their values. If they fill less
than an eighth of that, or none holds them, it runs from the lowest to the highest. A set that mixes
integer and float files has no common scale, and nor has a run from release 1.0.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL import Image

# The values that become black and white.
Range = tuple[float, float]

DIM = "lost nearly all contrast on the way to 8 bits; save all images on one scale"
CLIPPED = "had values outside the scale of the training images; save all images on one scale"

_SIXTEEN_BITS = 2**16 - 1
# A file does not say how many of its bits the camera filled.
_USUAL_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, _SIXTEEN_BITS)


def fit_range(images: Iterable[np.ndarray]) -> Range | None:
    """One range for these images, or None if each file's own type gives the right one."""
    extremes, kinds = [], set()
    for values in images:
        kinds.add(values.dtype.kind == "f")
        finite = values[np.isfinite(values)].astype(float)
        if len(finite) > 1:
            # Only a value that the next one reaches too counts, so a lone hot pixel does not.
            pairs = finite[:-1], finite[1:]
            extremes += [np.maximum(*pairs).min(), np.minimum(*pairs).max()]
    if not extremes or len(kinds) > 1:
        return None
    low, high = float(min(extremes)), float(max(extremes))
    for white in _USUAL_WHITES:
        if low >= 0 and high <= white and (high - low >= white / 8 or high == low):
            return None if white == _SIXTEEN_BITS and kinds == {False} else (0.0, float(white))
    return (low, high) if high > low else None


def to_8_bits(values: np.ndarray, pixel_range: Range | None) -> tuple[np.ndarray, str | None]:
    """The uint8 pixels, and what went wrong with them, if anything."""
    are_floats = values.dtype.kind == "f"
    if pixel_range is not None:
        low, high = pixel_range
        scaled = np.nan_to_num((values.astype(np.float32) - low) * (255 / (high - low)))
    elif are_floats:
        scaled = np.nan_to_num(values)
        scaled = scaled * 255 if scaled.max() <= 1 else scaled
    else:
        scaled = values.astype(np.float32) / 257 if values.ndim == 2 else values >> 8
    pixels = scaled.round().clip(0, 255).astype(np.uint8)
    if np.mean((scaled < -8) | (scaled > 263)) > 0.05:
        return pixels, CLIPPED
    is_dim = np.ptp(pixels) <= 16 and len(np.unique(values)) > 64
    return pixels, DIM if is_dim else None


def is_deep_grey(image: "Image.Image") -> bool:
    return image.mode.startswith(("I", "F"))


def is_deep_colour(image: "Image.Image") -> bool:
    """Whether an image that is not loaded yet has 16 bits for each of red, green and blue."""
    tiles: list[Any] = getattr(image, "tile", [])
    return bool(tiles) and str(tiles[0].args).lstrip("('").startswith(("RGB;16", "RGBA;16"))


def has_deep_planes(image: "Image.Image") -> bool:
    """Whether an uncompressed TIFF keeps its 16-bit colours apart, which Pillow reads as noise."""
    tags = getattr(image, "tag_v2", {})
    bits, compression, planes = tags.get(258, ()), tags.get(259, 1), tags.get(284, 1)
    return not is_deep_grey(image) and (bits[:1], compression, planes) == ((16,), 1, 2)


def aim_at_low_bytes(image: "Image.Image") -> None:
    """Pillow keeps the high byte of a deep colour. Told the other byte order, it keeps the low."""
    other = {"B": "L", "L": "B", "N": "B" if np.little_endian else "L"}

    def swapped(mode: str) -> str:
        return mode[:-1] + other[mode[-1]]

    image.tile = [  # type: ignore[attr-defined]
        tile._replace(
            args=swapped(tile.args)
            if isinstance(tile.args, str)
            else (swapped(tile.args[0]), *tile.args[1:])
        )
        for tile in image.tile  # type: ignore[attr-defined]
    ]
