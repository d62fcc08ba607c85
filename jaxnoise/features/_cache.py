"""Features kept on disk, each under a digest of its own example.

An encoder has a folder of small archives, each written once. So an interrupted job keeps what it
had finished, and several jobs can share the folder without a lock.
"""

import contextlib
import hashlib
import time
import zipfile
from collections.abc import Sequence

import jax
import numpy as np

from jaxnoise._files import replacing
from jaxnoise._messages import warn
from jaxnoise.data._internal import cache_dir

FORMAT = 2  # Part of the folder's name: raise it when an encoder's features change.
SECONDS_BETWEEN_WRITES = 20.0
KEY_BYTES = 16
FLOAT = "<f4"


def key_of(*parts: bytes | memoryview) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.digest()[:KEY_BYTES]


class FeatureCache:
    """The stored features of some examples. As a context, it writes what is left on leaving.

    Args:
        digest: The encoder's.
        keys: A different one for each example.
    """

    def __init__(self, digest: str, keys: Sequence[bytes]) -> None:
        # Features made with fewer digits, at the user's wish, must not pass for exact ones.
        precision = jax.default_matmul_precision.value or "float32"
        self._folder = cache_dir() / "features" / f"{FORMAT}-{digest}-{precision}"
        self._keys = keys
        self._unwritten: list[tuple[np.ndarray, np.ndarray]] = []
        self._last_write, self._writable = time.monotonic(), True

    def read(self, features: np.ndarray | None = None) -> np.ndarray:
        """Fills in the rows that are stored, and returns the positions of the others."""
        missing = {key: row for row, key in enumerate(self._keys)}
        for path in sorted(self._folder.glob("*.zip")):
            try:
                with zipfile.ZipFile(path) as archive:  # Reading a member verifies its checksum.
                    keys = np.frombuffer(archive.read("keys"), f"V{KEY_BYTES}").tolist()
                    found = [i for i, key in enumerate(keys) if key in missing]
                    if found and features is not None:
                        stored = np.frombuffer(archive.read("features"), FLOAT)
                        rows = [missing[keys[i]] for i in found]
                        features[rows] = stored.reshape(len(keys), features.shape[1])[found]
            except PermissionError:  # Another user's.
                continue
            except Exception:  # Damage shows as almost any error, and the cure is the same.
                with contextlib.suppress(OSError):
                    path.unlink()
                continue
            for i in found:
                del missing[keys[i]]
        return np.fromiter(missing.values(), int, len(missing))

    def add(self, rows: np.ndarray, features: np.ndarray) -> None:
        self._unwritten.append((rows, features))
        if time.monotonic() - self._last_write > SECONDS_BETWEEN_WRITES:
            self._write()

    def __enter__(self) -> "FeatureCache":
        return self

    def __exit__(self, *_: object) -> None:
        self._write()

    def _write(self) -> None:
        parts, self._unwritten, self._last_write = self._unwritten, [], time.monotonic()
        if not parts or not self._writable:
            return
        rows, features = map(np.concatenate, zip(*parts, strict=True))
        keys = b"".join(self._keys[row] for row in rows)
        path = self._folder / f"{key_of(keys).hex()}.zip"
        try:
            with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
                archive.writestr("keys", keys)
                archive.writestr("features", features.astype(FLOAT).tobytes())
        except OSError as error:
            self._writable = False
            warn(
                f"cannot keep the features in {self._folder.parent} ({error.strerror}); "
                "set JAXNOISE_DATA_DIR to a writable folder"
            )
