"""A set of image files and its schema: which size and scale, and decoding it to an array."""

import collections
import dataclasses
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._dataset import Dataset
from jaxnoise.data._schema import Schema
from jaxnoise.data.images import _pixels
from jaxnoise.data.images._depth import Range, fit_range
from jaxnoise.data.images._stream import PHOTO_SIZE, SAMPLED, ImageFiles, threads

if TYPE_CHECKING:
    from PIL import Image

_SAMPLED_FOR_RANGE = 512


def fit_schema(files: ImageFiles, schema: Schema, image_size: int | None) -> Schema:
    """The schema with the shape and the scale that these training images are read at."""
    sizes = _sampled_sizes(files, schema.edition)
    width, height = first = next(sizes)
    schema = dataclasses.replace(schema, dtype="uint8", pixel_range=_pixel_range(files))
    channels = files.shape[-1]
    fits = max(first) <= PHOTO_SIZE if image_size is None else first == (image_size,) * 2
    if fits and all(size == first for size in sizes):
        return dataclasses.replace(schema, shape=(height, width, channels))
    side = image_size or PHOTO_SIZE
    return dataclasses.replace(schema, shape=(side, side, channels), image_size=side)


def _sampled_sizes(files: ImageFiles, edition: int) -> Iterator[tuple[int, int]]:
    """Width and height of a sample of the images. Refuses a set with nothing readable."""
    sample, problems = files._spread(SAMPLED), []
    for row in sample:
        try:
            yield _pixels.open_image(files._file(row), edition=edition)[0].size
        except _pixels.UnreadableImage as problem:
            problems.append(f"{files._names[row]} ({problem})")
    if problems and len(problems) == len(sample):
        raise InputError(
            f"none of the {len(sample)} images tried can be read, such as {problems[0]}"
            + ("; put a table's images in a folder beside it" if "no such" in problems[0] else "")
        )


def _pixel_range(files: ImageFiles) -> Range | None:
    found = (_pixels.deep_values(files._file(row)) for row in files._spread(_SAMPLED_FOR_RANGE))
    return fit_range(values for values in found if values is not None)


def sized(files: ImageFiles, schema: Schema, origin: str) -> ImageFiles:
    """The same files, set to be read as the schema's training images were."""
    if schema.dtype != "uint8" or len(schema.shape) != 3 or schema.shape[-1] > 4:
        raise InputError(
            f"{origin} holds images, but the training inputs were {schema.dtype} arrays of shape "
            f"{list(schema.shape)}; give the same"
        )
    return dataclasses.replace(
        files,
        _image_shape=schema.shape,
        _crop_share=1.0 if schema.image_size is None else _pixels.PHOTO_CROP,
        _padded=not schema.crop,
        _pixel_range=schema.pixel_range,
        _edition=schema.edition,
    )


def decoded(files: ImageFiles, origin: str) -> tuple[np.ndarray, np.ndarray]:
    """The readable images as one array, and their positions. The other files are named."""
    pixels, kept, problems = np.empty(files.shape, np.uint8), list[int](), []
    losers = collections.defaultdict(list)
    with ThreadPoolExecutor(threads()) as pool:
        for row, image in enumerate(pool.map(files._read, range(len(files)))):
            if image.problem:
                problems.append(f"{files._names[row]} ({image.problem})")
            else:
                pixels[len(kept)] = image.pixels
                kept.append(row)
            for loss in image.losses:
                losers[loss].append(files._names[row])
    _name_unreadable(problems, len(files), origin)
    for loss, names in losers.items():
        warn(f"{origin}: {len(names):,} of {len(kept):,} images ({listed(names, 3)}) {loss}")
    return pixels[: len(kept)], np.array(kept)


def readable(files: ImageFiles, origin: str) -> np.ndarray:
    """The positions of the files of a stream that look whole. The others are named."""

    def check(rows: np.ndarray) -> list[str | None]:
        return [_pixels.problem_of(files._file(row), files._edition) for row in rows]

    with ThreadPoolExecutor(threads()) as pool:
        parts = pool.map(check, np.array_split(np.arange(len(files)), threads()))
        found = [problem for part in parts for problem in part]
    named = [f"{name} ({why})" for name, why in zip(files._names, found, strict=True) if why]
    _name_unreadable(named, len(files), origin)
    return np.flatnonzero([problem is None for problem in found])


def _name_unreadable(problems: list[str], total: int, origin: str) -> None:
    if len(problems) == total:
        raise InputError(f"{origin} has no image that can be read: {listed(problems, 3)}")
    if problems:
        count = counted(len(problems), "unreadable image")
        warn(f"{origin}: left out {count}: {listed(problems, 50)}")


def check_sample(files: ImageFiles) -> None:
    """Says before training what the images of a stream will lose, as far as a sample shows."""
    rows = files._spread(SAMPLED)
    with ThreadPoolExecutor(threads()) as pool:
        for row, image in zip(rows, pool.map(files._read, rows), strict=True):
            if not image.problem:
                files._reported_on(row, image)


def resized(inputs: np.ndarray, schema: Schema) -> np.ndarray:
    """Photos that are given as an array get the crop or the padding that the training files got."""
    side = schema.image_size
    are_photos = inputs.dtype == np.uint8 and inputs.ndim == 4 and inputs.shape[-1] == 3
    if side is None or not are_photos or inputs.shape[1:] == schema.shape:
        return inputs
    from PIL import Image

    images, size = map(Image.fromarray, inputs), (side, side)
    if schema.crop:
        return np.array([_pixels.centre_crop(i, size, _pixels.PHOTO_CROP) for i in images])
    return np.array([_pixels.pad(image, size) for image in images])


def whole_picture(dataset: Dataset, row: int, size: int) -> "Image.Image":
    """An example's uncropped picture, no larger than ``size``. Safe to call from threads."""
    # Images that kept their size are whole already.
    files = dataset._files if dataset.schema.image_size else None
    if files is not None and (picture := files._whole(row, size)) is not None:
        return picture
    return dataset.picture(row, min(size, max(dataset.inputs.shape[1:3])))


def original_path(dataset: Dataset, row: int) -> Path | None:
    """The absolute path of an example's image, if it is a file of its own."""
    return None if dataset._files is None else dataset._files._path(row)
