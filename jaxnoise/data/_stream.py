"""Images that stay on disk until a batch needs them."""

import contextlib
import dataclasses
import hashlib
import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import warn
from jaxnoise.data import _images
from jaxnoise.data._images import File, UnreadableImage

if TYPE_CHECKING:
    from jaxnoise.data._transform import Transform

PHOTO_SIZE = 224
_GREY = 128
_SAMPLED = 64
_PREFETCHED_IMAGES = 512
_ALL = slice(None)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ImageFiles:
    """Stands in for a uint8 array ``[N, H, W, C]`` that is too large to hold. ``load`` makes it.

    A file that cannot be read gives a grey image and a ``DataWarning`` that names it, once.
    """

    _names: np.ndarray
    _locate: Callable[[str], File]
    _image_shape: tuple[int, ...] = (PHOTO_SIZE, PHOTO_SIZE, 3)
    _crop_share: float = _images.PHOTO_CROP
    _reported: set[str] = dataclasses.field(default_factory=set)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self._image_shape)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.uint8)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"ImageFiles(shape={self.shape})"

    def __getitem__(self, row: int) -> np.ndarray:
        """One image, with the evaluation crop."""
        pixels, problem = self._read(row)
        self._report(row, problem)
        return pixels

    def take(self, rows: np.ndarray, axis: int = 0) -> "ImageFiles":
        """The files at these positions, still unread."""
        return dataclasses.replace(self, _names=self._names.take(rows, axis))

    def batches(
        self,
        index: np.ndarray,
        transform: "Transform | None" = None,
        seed: int | None = None,
        columns: slice = _ALL,
    ) -> Iterator[np.ndarray]:
        """Decodes batches in parallel, ahead of their use.

        Args:
            index: Positions of the images, ``[steps, batch]``.
            transform: Its ``resized_crop``, ``random_crop`` and ``color_jitter`` are applied.
            seed: None for the evaluation crop. Otherwise an image's augmentation depends only on
                the seed and on its row and column in ``index``.
            columns: The part of each batch that this host reads.

        Yields:
            uint8 ``[len(columns), H, W, C]``, one for each row of ``index``.
        """
        import grain

        index = np.asarray(index)
        share = range(index.shape[1])[columns]
        if not len(index) * len(share):
            yield from (np.empty((0, *self._image_shape), np.uint8) for _ in index)
            return

        def read(position: int) -> tuple[np.ndarray, str | None]:
            step, column = position // len(share), share[position % len(share)]
            if seed is None or transform is None:
                return self._read(index[step, column])
            rng = np.random.default_rng([*np.ravel(seed).tolist(), step, column])
            return self._read(index[step, column], transform, rng)

        # Threads suffice, since Pillow decodes and resizes without the interpreter lock.
        options = grain.ReadOptions(_threads(), max(_PREFETCHED_IMAGES, 2 * len(share)))
        stream = grain.MapDataset.range(len(index) * len(share)).map(read).to_iter_dataset(options)
        with contextlib.closing(iter(stream)) as images:
            for rows in index[:, columns]:
                batch = np.empty((len(rows), *self._image_shape), np.uint8)
                for column, row in enumerate(rows):
                    batch[column], problem = next(images)
                    self._report(row, problem)
                yield batch

    def _read(
        self,
        row: int,
        transform: "Transform | None" = None,
        rng: np.random.Generator | None = None,
    ) -> tuple[np.ndarray, str | None]:
        """An image's pixels, and what is wrong with its file, if anything."""
        height, width, channels = self._image_shape
        size = (width, height)
        # The smallest resized crop has a side of about a quarter of the image's.
        share = 0.25 if transform and transform.resized_crop else self._crop_share
        try:
            file = self._locate(str(self._names[row]))
            image = _images.open_image(file, math.ceil(max(size) / share))
        except UnreadableImage as problem:
            return np.full(self._image_shape, _GREY, np.uint8), str(problem)
        if transform and rng and transform.resized_crop:
            image = _images.resize(image, size, _images.resized_crop_box(image, rng))
        elif transform and rng and transform.random_crop:
            box = _images.crop_box(image, size, _images.PHOTO_CROP, (rng.random(), rng.random()))
            image = _images.resize(image, size, box)
        else:
            image = _images.centre_crop(image, size, self._crop_share)
        if transform and rng and transform.color_jitter:
            image = _images.jitter_colors(image, rng)
        return _images.to_pixels(image, channels), None

    def _report(self, row: int, problem: str | None) -> None:
        if problem and (name := str(self._names[row])) not in self._reported:
            self._reported.add(name)
            warn(f"cannot read {name} ({problem}); a grey image stands in for it")

    def _read_all(self) -> tuple[np.ndarray, dict[int, str]]:
        """The readable images as one array, and the problem with each other file by position."""
        pixels, problems = np.empty(self.shape, np.uint8), {}
        with ThreadPoolExecutor(_threads()) as pool:
            for row, (image, problem) in enumerate(pool.map(self._read, range(len(self)))):
                if problem:
                    problems[row] = f"{self._names[row]} ({problem})"
                else:
                    pixels[row - len(problems)] = image
        return pixels[: len(self) - len(problems)], problems

    def _sample(self) -> list[str]:
        rows = np.linspace(0, len(self) - 1, min(len(self), _SAMPLED)).astype(int)
        return self._names[rows].astype(str).tolist()

    def _sampled_sizes(self) -> Iterator[tuple[int, int]]:
        """Width and height of a sample of the images. Refuses a set with nothing readable."""
        sample, problems = self._sample(), []
        for name in sample:
            try:
                yield _images.open_image(self._locate(name)).size
            except UnreadableImage as problem:
                problems.append(f"{name} ({problem})")
        if problems and len(problems) == len(sample):
            raise InputError(
                f"none of the {len(sample)} images tried can be read, such as {problems[0]}; "
                "check the paths and the files"
            )

    def _digest(self) -> bytes:
        """Of every name and a sample of the contents: reading a million files takes too long."""
        digest = hashlib.sha256(ascii(self._names.tolist()).encode())
        for name in self._sample():
            file = self._locate(name)
            with contextlib.suppress(OSError):  # It is reported when a batch needs it.
                digest.update(file.read_bytes() if isinstance(file, os.PathLike) else file.read())
        return digest.digest()


def _threads() -> int:
    return min(os.cpu_count() or 1, 32)
