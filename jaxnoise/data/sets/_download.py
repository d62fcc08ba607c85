"""Fetching MNIST, Fashion-MNIST and CIFAR, and unpacking them in their original order.

tensorflow-datasets supplies the addresses and checksums. Its own builders for these sets need
TensorFlow and shuffle the examples, which would break labels that are published by index.
"""

import dataclasses
import gzip
import hashlib
import http.client
import tarfile
import urllib.request
from pathlib import Path, PurePosixPath

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._files import replacing
from jaxnoise._messages import one_line
from jaxnoise.data.sets._tfds import local_tfds

_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 2**16


@dataclasses.dataclass(frozen=True)
class Remote:
    url: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def registered_files(name: str) -> list[Remote]:
    with local_tfds() as tfds:
        infos = tfds.builder_cls(name).url_infos
    return [Remote(url, int(info.size), info.checksum) for url, info in infos.items()]


def download(name: str, target: Path) -> None:
    """Makes ``target``, an ``.npz``. What an interrupted call had fetched is kept for the next."""
    from filelock import FileLock

    folder = target.parent / "downloads" / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if target.exists():  # Another process was at it.
                return
            files = {remote.name: _fetch(remote, folder) for remote in registered_files(name)}
            arrays = _cifar(*files.values()) if name.startswith("cifar") else _mnist(files)
            with replacing(target) as partial, partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
            for path in files.values():
                path.unlink()
    except OSError as error:
        raise InputError(
            f"cannot store {name} in {target.parent} ({error.strerror}); make room, or set "
            "JAXNOISE_DATA_DIR to another folder"
        ) from None


def _fetch(remote: Remote, folder: Path) -> Path:
    path = folder / remote.name
    path.touch()
    if path.stat().st_size < remote.size:
        try:
            _append_rest(remote, path)
        except (OSError, http.client.HTTPException) as error:
            raise InputError(
                f"cannot download {remote.url} ({one_line(error)}); run again to continue, or "
                f"save that file as {path}"
            ) from None
    with path.open("rb") as file:
        intact = hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
    if not intact:
        path.unlink()
        raise InputError(
            f"the download of {remote.url} has the wrong checksum and was deleted; run again, or "
            f"save that file as {path}"
        )
    return path


def _append_rest(remote: Remote, path: Path) -> None:
    from rich.console import Console
    from rich.progress import Progress

    have = path.stat().st_size
    request = urllib.request.Request(
        remote.url, headers={"Range": f"bytes={have}-"} if have else {}
    )
    console = Console(stderr=True)
    with (
        urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response,
        # A server may ignore the range and start again.
        path.open("ab" if response.status == http.HTTPStatus.PARTIAL_CONTENT else "wb") as file,
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task(remote.name, total=remote.size)
        while file.tell() < remote.size:
            chunk = response.read(_CHUNK_BYTES)
            if not chunk:
                raise ConnectionError(f"it ended after {file.tell():,} of {remote.size:,} bytes")
            file.write(chunk)
            progress.update(task, completed=file.tell())


def _idx(path: Path) -> np.ndarray:
    """An IDX file of bytes: the rank in byte 3, then big-endian sizes, then the values."""
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape.tolist())


def _mnist(files: dict[str, Path]) -> dict[str, np.ndarray]:
    arrays = {}
    for split, prefix in (("train", "train"), ("test", "t10k")):
        arrays[f"x_{split}"] = _idx(files[f"{prefix}-images-idx3-ubyte.gz"])[..., None]
        arrays[f"y_{split}"] = _idx(files[f"{prefix}-labels-idx1-ubyte.gz"]).astype(np.int64)
    return arrays


def _cifar(path: Path) -> dict[str, np.ndarray]:
    """A record is its label (in CIFAR-100, coarse then fine) and three colour planes."""
    with tarfile.open(path) as archive:
        files = {
            PurePosixPath(member.name).name: file.read()
            for member in archive
            if (file := archive.extractfile(member))
        }
    if "train.bin" in files:
        parts = {"train": ["train.bin"], "test": ["test.bin"]}
        suffixes, names_file = ["_coarse", ""], "fine_label_names.txt"
    else:
        parts = {"train": [f"data_batch_{i}.bin" for i in range(1, 6)], "test": ["test_batch.bin"]}
        suffixes, names_file = [""], "batches.meta.txt"
    arrays = {"class_names": np.array(files[names_file].decode().split())}
    for split, names in parts.items():
        content = b"".join(files[name] for name in names)
        records = np.frombuffer(content, np.uint8).reshape(-1, len(suffixes) + 3 * 32 * 32)
        planes = records[:, len(suffixes) :].reshape(-1, 3, 32, 32)
        arrays[f"x_{split}"] = np.ascontiguousarray(planes.transpose(0, 2, 3, 1))
        for column, suffix in enumerate(suffixes):
            arrays[f"y_{split}{suffix}"] = records[:, column].astype(np.int64)
    return arrays
