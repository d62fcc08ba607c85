"""Images that stay on disk until a batch needs them."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import math
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxnoise._messages import warn
from jaxnoise.data.images import _pixels
from jaxnoise.data.images._depth import Range
from jaxnoise.data.images._pixels import File, UnreadableImage

if TYPE_CHECKING:
    from PIL import Image

    from jaxnoise.data.transforms._transform import Transform

PHOTO_SIZE = 224
SAMPLED = 64
_PREFETCHED_IMAGES = 512
_ALL = slice(None)
# All that a run of the first edition knows its files by.
_SIZES_CHECKED = 100_000
_CONTENTS_CHECKED = 1024
_BYTES_CHECKED = 2**16
_CROPPED = (
    "lost more than half of the longer side to the centre crop; to keep whole pictures, train "
    "with --set data.crop=false (crop=False in load)"
)


class Decoded(NamedTuple):
    """One image as a network gets it."""

    pixels: np.ndarray
    problem: str | None = None  # Why the file cannot be read. The pixels are then grey.
    losses: tuple[str, ...] = ()  # What a readable image lost, in words that follow its name.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ImageFiles:
    """Stands in for a uint8 array ``[N, H, W, C]`` that is too large to hold. ``load`` makes it.

    ``load`` leaves out the files that it cannot read. One that fails later gives a grey image and
    a ``DataWarning`` that names it, once.
    """

    _names: np.ndarray
    _locate: Callable[[str], File]
    _image_shape: tuple[int, ...] = (PHOTO_SIZE, PHOTO_SIZE, 3)
    _crop_share: float = _pixels.PHOTO_CROP
    _padded: bool = False
    _pixel_range: Range | None = None
    _edition: int = 1
    _reported: set[str] = dataclasses.field(default_factory=set)
    _digested: dict[bytes, bytes] = dataclasses.field(default_factory=dict)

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
        return self._reported_on(row, self._read(row))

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
        index = np.asarray(index)
        share = range(index.shape[1])[columns]

        def read(step: int, column: int) -> Decoded:
            if seed is None or transform is None:
                return self._read(index[step, column])
            rng = np.random.default_rng([*np.ravel(seed).tolist(), step, column])
            return self._read(index[step, column], transform, rng)

        # Threads suffice, since Pillow decodes and resizes without the interpreter lock.
        pool = ThreadPoolExecutor(threads())
        started = (pool.map(functools.partial(read, step), share) for step in range(len(index)))
        try:
            ahead = collections.deque(islice(started, 1 + _PREFETCHED_IMAGES // max(len(share), 1)))
            for rows in index[:, columns]:
                batch = np.empty((len(rows), *self._image_shape), np.uint8)
                for column, image in enumerate(ahead.popleft()):
                    batch[column] = self._reported_on(rows[column], image)
                ahead.extend(islice(started, 1))
                yield batch
        finally:
            if not sys.is_finalizing():  # Python has stopped the threads, and its modules are gone.
                pool.shutdown(wait=False, cancel_futures=True)

    def _read(
        self,
        row: int,
        transform: "Transform | None" = None,
        rng: np.random.Generator | None = None,
    ) -> Decoded:
        height, width, channels = self._image_shape
        size = (width, height)
        # The smallest resized crop has a side of about a quarter of the image's.
        share = 0.25 if transform and transform.resized_crop else self._crop_share
        side = math.ceil(max(size) / share)
        try:
            image, loss = self._open(row, side)
        except UnreadableImage as problem:
            return Decoded(np.full(self._image_shape, _pixels.GREY, np.uint8), str(problem))
        losses: tuple[str, ...] = (loss,) if loss else ()
        if transform and rng and transform.resized_crop:
            image = _pixels.resize(image, size, _pixels.resized_crop_box(image, rng))
        elif transform and rng and transform.random_crop:
            box = _pixels.crop_box(image, size, _pixels.PHOTO_CROP, (rng.random(), rng.random()))
            image = _pixels.resize(image, size, box)
        elif self._padded:
            image = _pixels.pad(image, size)
        else:
            if _pixels.is_mostly_cropped(image, size, self._crop_share):
                losses += (_CROPPED,)
            image = _pixels.centre_crop(image, size, self._crop_share)
        if transform and rng and transform.color_jitter:
            image = _pixels.jitter_colors(image, rng)
        return Decoded(_pixels.to_pixels(image, channels), None, losses)

    def _reported_on(self, row: int, image: Decoded) -> np.ndarray:
        """The pixels, after a warning for each bad file and for the first loss of each kind."""
        name = str(self._names[row])
        if image.problem and name not in self._reported:
            self._reported.add(name)
            warn(f"cannot read {name} ({image.problem}); a grey image stands in for it")
        for loss in image.losses:
            if loss not in self._reported:
                self._reported.add(loss)
                warn(f"{name}, and any other image like it, {loss}")
        return image.pixels

    def _open(self, row: int, shorter_side: int) -> tuple["Image.Image", str | None]:
        return _pixels.open_image(self._file(row), shorter_side, self._pixel_range, self._edition)

    def _file(self, row: int) -> File:
        return self._locate(str(self._names[row]))

    def _spread(self, count: int) -> list[int]:
        """At most this many positions, evenly spaced."""
        return np.linspace(0, len(self) - 1, min(len(self), count)).astype(int).tolist()

    def _whole(self, row: int, size: int) -> "Image.Image | None":
        """The uncropped picture, no larger than ``size``, or None if its file cannot be read."""
        try:
            image, _ = self._open(row, size)
        except UnreadableImage:
            return None
        image.thumbnail((size, size))
        return image

    def _path(self, row: int) -> Path | None:
        """Where the original lies, if it is a file of its own."""
        return file if isinstance(file := self._file(row), Path) else None

    def _reading(self) -> bytes:
        """Everything besides a file that decides its pixels."""
        reading = (self._image_shape, self._crop_share, self._padded, self._pixel_range)
        return repr(reading if self._edition == 1 else (*reading, self._edition)).encode()

    def _identities(self) -> list[bytes]:
        """A digest for each image that changes whenever its pixels may, for caches.

        No file is opened. The time of the last change stands for the contents, so a copy of a
        file has another identity.
        """

        def identity(file: File) -> bytes:
            if not isinstance(file, Path):
                return file.read()
            try:
                stat = file.stat()
            except OSError:
                return b""
            # ctime moves even if a program puts the old mtime back.
            return ascii((str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode()

        files, reading = map(self._file, range(len(self))), self._reading()
        return [hashlib.sha256(reading + identity(file)).digest() for file in files]

    def _source_digest(self) -> bytes:
        """Of the names and contents of the files, wherever they lie, for runs."""
        digest = hashlib.sha256(self._reading() + ascii(self._names.tolist()).encode())
        if self._edition > 1:
            digest.update(self._all_contents())
            return digest.digest()
        for row in self._spread(_SIZES_CHECKED):
            with contextlib.suppress(OSError):  # It is reported when a batch needs it.
                digest.update(b"%d," % path.stat().st_size if (path := self._path(row)) else b"")
        for row in self._spread(_CONTENTS_CHECKED):
            digest.update(self._contents(row, _BYTES_CHECKED))
        return digest.digest()

    def _digest(self) -> bytes:
        """Release 1.0's runs are matched by every name and a few files' contents."""
        if self._edition > 1:
            return self._source_digest()
        digest = hashlib.sha256(ascii(self._names.tolist()).encode())
        for row in self._spread(SAMPLED):
            digest.update(self._contents(row))
        return digest.digest()

    def _all_contents(self) -> bytes:
        """A digest of every file, whole. They are read again only once one has been touched."""

        def digests(rows: np.ndarray) -> bytes:
            return b"".join(hashlib.sha256(self._contents(row)).digest() for row in rows)

        state = hashlib.sha256(b"".join(self._identities())).digest()
        if state not in self._digested:
            with ThreadPoolExecutor(threads()) as pool:
                parts = pool.map(digests, np.array_split(np.arange(len(self)), threads()))
                self._digested[state] = hashlib.sha256(b"".join(parts)).digest()
        return self._digested[state]

    def _contents(self, row: int, limit: int = -1) -> bytes:
        file = self._file(row)
        try:
            with file.open("rb") if isinstance(file, Path) else file as opened:
                return opened.read(limit)
        except OSError:
            return b""


def threads() -> int:
    return min(os.cpu_count() or 1, 32)
