"""From one image file to pixels: decoding, cropping and colour jitter, with Pillow."""

import contextlib
import functools
import importlib
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from jaxnoise._messages import one_line
from jaxnoise.data.images._depth import (
    Range,
    aim_at_low_bytes,
    has_deep_planes,
    is_deep_colour,
    is_deep_grey,
    to_8_bits,
)

if TYPE_CHECKING:
    from PIL import Image

MAX_PIXELS = 150_000_000
HEIC_SUFFIXES = (".heic", ".heif", ".hif")
SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif",
    ".ppm", ".pgm", ".pbm", *HEIC_SUFFIXES,
)  # fmt: skip
NEEDS_HEIC_PLUGIN = "HEIC needs a plugin: pip install pillow-heif"
_UNUSUAL_TIFF = "a damaged or unusual TIFF; save it as grey or RGB of 8 or 16 bits, or grey float32"
# Pillow goes by content, not by name, and some other formats start outside programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF")
_ENDINGS = {b"\xff\xd8": b"\xff\xd9", b"\x89P": b"IEND\xaeB`\x82"}  # By a file's first bytes.
# ImageNet's protocol: the shorter side to 256, then a crop of 224.
PHOTO_CROP = 224 / 256
GREY = 128
_TOO_LIGHT = 224  # A drawing of this mean lightness hardly shows on white.

File = Path | IO[bytes]
Box = tuple[float, float, float, float]


class UnreadableImage(Exception):
    """Says why, in a few words."""


@functools.cache
def reads_heic() -> bool:
    """Whether Pillow has a plugin for HEIC. The first call registers it."""
    for plugin in ("pillow_heif", "pi_heif"):
        with contextlib.suppress(ImportError):
            importlib.import_module(plugin).register_heif_opener()
            return True
    return False


def open_image(
    file: File, shorter_side: int | None = None, pixel_range: Range | None = None, edition: int = 1
) -> tuple["Image.Image", str | None]:
    """An upright RGB image, and what it lost if it had more than 8 bits.

    A large JPEG may come smaller, but not below ``shorter_side``.
    """
    from PIL import Image

    with _opened(file) as image:
        if edition > 1 and _is_stack(image):
            raise UnreadableImage("a TIFF of several pages; save each, or a projection, as a file")
        if shorter_side:
            image.draft(None, (shorter_side, shorter_side))
        values, loss = _load(image, file), None
        if values is not None:
            pixels, loss = to_8_bits(values, pixel_range)
            deep, image = image, Image.fromarray(pixels)
            if deep.mode == "RGBA":
                image.putalpha(deep.getchannel("A"))
        if image.has_transparency_data:
            image = image.convert("RGBA")
            ground = "black" if edition > 1 and _is_light(image) else "white"
            image = Image.alpha_composite(Image.new("RGBA", image.size, ground), image)
        return image if image.mode == "RGB" else image.convert("RGB"), loss


def _is_stack(image: "Image.Image") -> bool:
    """Whether a TIFF has a second page of the first one's size. A smaller one is a preview."""
    if image.format != "TIFF" or not getattr(image, "is_animated", False):
        return False
    first = image.size
    image.seek(1)
    second = image.size
    image.seek(0)
    return first == second


def _is_light(image: "Image.Image") -> bool:
    """Whether the visible part of an RGBA image is nearly white."""
    opacity = np.asarray(image.getchannel("A"), np.float32)
    lightness = np.asarray(image.convert("L"), np.float32)
    return bool(np.vdot(opacity, lightness) > _TOO_LIGHT * opacity.sum())


def problem_of(file: File, edition: int) -> str | None:
    """Why a file cannot be read. A JPEG or PNG that starts and ends as it should is not decoded."""
    if isinstance(file, Path):
        with contextlib.suppress(OSError), file.open("rb", buffering=0) as opened:
            start = opened.read(2)
            opened.seek(-8, os.SEEK_END)
            if start in _ENDINGS and opened.read().endswith(_ENDINGS[start]):
                return None
    try:
        open_image(file, 1, None, edition)
    except UnreadableImage as problem:
        return str(problem)
    return None


def deep_values(file: File) -> np.ndarray | None:
    """The values in an image of more than 8 bits. Any other costs only its header."""
    with contextlib.suppress(UnreadableImage), _opened(file) as image:
        if is_deep_grey(image) or is_deep_colour(image):
            return _load(image, file)
    return None


@contextlib.contextmanager
def _opened(file: File) -> Iterator["Image.Image"]:
    from PIL import Image, UnidentifiedImageError

    too_large = f"over the limit of {MAX_PIXELS:,} pixels"
    try:
        with Image.open(file, formats=(*_FORMATS, "HEIF") if reads_heic() else _FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableImage(too_large)
            if has_deep_planes(image):
                raise UnreadableImage(_UNUSUAL_TIFF)
            yield image
    except FileNotFoundError:
        raise UnreadableImage("no such file") from None
    except UnidentifiedImageError:
        raise UnreadableImage(_why_unknown(file)) from None
    except Image.DecompressionBombError:
        raise UnreadableImage(too_large) from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files.
        raise UnreadableImage(one_line(error)) from None


def _why_unknown(file: File) -> str:
    """Goes by content, since phones also export HEIC under the name of a JPEG."""
    with file.open("rb") if isinstance(file, Path) else file as opened:
        opened.seek(0)
        start = opened.read(12)
    if start[4:].startswith((b"ftyphe", b"ftypmif1")) and not reads_heic():
        return NEEDS_HEIC_PLUGIN
    return _UNUSUAL_TIFF if start.startswith((b"II*\0", b"MM\0*")) else "not an image"


def _load(image: "Image.Image", file: File) -> np.ndarray | None:
    """Decodes an image and turns it upright. Gives its values if they have more than 8 bits."""
    if not is_deep_colour(image):
        _load_upright(image)
        return np.asarray(image) if is_deep_grey(image) else None
    _load_upright(image)
    with _opened(file) as again:
        aim_at_low_bytes(again)
        _load_upright(again)
        return (np.asarray(image).astype(np.uint16) << 8 | np.asarray(again))[..., :3]


def _load_upright(image: "Image.Image") -> None:
    from PIL import ImageOps

    image.load()
    # A damaged EXIF block raises errors of many types, and the pixels are none the worse for it.
    with contextlib.suppress(Exception):
        ImageOps.exif_transpose(image, in_place=True)


def crop_box(
    image: "Image.Image",
    size: tuple[int, int],
    share: float,
    position: tuple[float, float] = (0.5, 0.5),
) -> Box:
    """A box of the proportions of ``size`` that spans ``share`` of the image's tighter side."""
    scale = share * min(image.width / size[0], image.height / size[1])
    width, height = min(scale * size[0], image.width), min(scale * size[1], image.height)
    left, top = position[0] * (image.width - width), position[1] * (image.height - height)
    return left, top, min(left + width, image.width), min(top + height, image.height)


def resized_crop_box(image: "Image.Image", rng: np.random.Generator) -> Box:
    """Inception's crop: 8% to 100% of the area, with an aspect ratio of 3/4 to 4/3."""
    for _ in range(10):
        area = image.width * image.height * rng.uniform(0.08, 1.0)
        aspect = math.exp(rng.uniform(math.log(3 / 4), math.log(4 / 3)))
        width, height = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < width <= image.width and 0 < height <= image.height:
            left = int(rng.integers(image.width - width + 1))
            top = int(rng.integers(image.height - height + 1))
            return left, top, left + width, top + height
    return crop_box(image, (1, 1), 1.0)


def resize(image: "Image.Image", size: tuple[int, int], box: Box) -> "Image.Image":
    from PIL import Image

    return image.resize(size, Image.Resampling.BILINEAR, box)


def centre_crop(image: "Image.Image", size: tuple[int, int], share: float) -> "Image.Image":
    """The evaluation crop. An image that has the size already is left whole."""
    return image if image.size == size else resize(image, size, crop_box(image, size, share))


def is_mostly_cropped(image: "Image.Image", size: tuple[int, int], share: float) -> bool:
    """Whether the evaluation crop keeps less than half of the longer side."""
    left, top, right, bottom = crop_box(image, size, share)
    return min((right - left) / image.width, (bottom - top) / image.height) < 0.5


def pad(image: "Image.Image", size: tuple[int, int]) -> "Image.Image":
    """The whole image at this size, with grey where it does not reach."""
    from PIL import Image

    scale = min(size[0] / image.width, size[1] / image.height)
    width, height = (max(1, round(side * scale)) for side in image.size)
    padded = Image.new("RGB", size, (GREY,) * 3)
    corner = (size[0] - width) // 2, (size[1] - height) // 2
    padded.paste(resize(image, (width, height), (0, 0, *image.size)), corner)
    return padded


def jitter_colors(image: "Image.Image", rng: np.random.Generator) -> "Image.Image":
    """Brightness, contrast and saturation by up to 40% and hue by up to 0.2, in random order."""
    from PIL import ImageEnhance

    enhancers = (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color)
    for choice in rng.permutation(4):
        if choice < 3:
            image = enhancers[choice](image).enhance(rng.uniform(0.6, 1.4))
        else:
            turn, levels = round(rng.uniform(-0.2, 0.2) * 255), list(range(256))
            table = [(hue + turn) % 256 for hue in levels] + 2 * levels
            image = image.convert("HSV").point(table).convert("RGB")
    return image


def to_pixels(image: "Image.Image", channels: int) -> np.ndarray:
    """uint8 ``[H, W, channels]``."""
    mode = ("L", "LA", "RGB", "RGBA")[channels - 1]
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return pixels.reshape(image.height, image.width, channels)
