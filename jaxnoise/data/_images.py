"""From one image file to pixels: decoding, cropping and colour jitter, with Pillow."""

import math
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from jaxnoise._messages import one_line

if TYPE_CHECKING:
    from PIL import Image

MAX_PIXELS = 150_000_000
SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif",
    ".ppm", ".pgm", ".pbm",
)  # fmt: skip
# Pillow goes by content, not by name, and some other formats start outside programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF")
# ImageNet's protocol: the shorter side to 256, then a crop of 224.
PHOTO_CROP = 224 / 256

File = Path | IO[bytes]
Box = tuple[float, float, float, float]


class UnreadableImage(Exception):
    """Says why, in a few words."""


def open_image(file: File, shorter_side: int | None = None) -> "Image.Image":
    """An upright RGB image. A large JPEG may come smaller, but not below ``shorter_side``."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    too_large = f"over the limit of {MAX_PIXELS:,} pixels"
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableImage(too_large)
            if shorter_side:
                image.draft(None, (shorter_side, shorter_side))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _to_rgb(image)
    except FileNotFoundError:
        raise UnreadableImage("no such file") from None
    except UnidentifiedImageError:
        raise UnreadableImage("not an image") from None
    except Image.DecompressionBombError:
        raise UnreadableImage(too_large) from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files.
        raise UnreadableImage(one_line(error)) from None


def _to_rgb(image: "Image.Image") -> "Image.Image":
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255.
        values: np.ndarray = np.nan_to_num(np.asarray(image, np.float32))
        if image.mode != "F":
            values = values / 257
        elif values.max() <= 1:
            values = values * 255
        image = Image.fromarray(values.round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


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
