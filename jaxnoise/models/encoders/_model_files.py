"""The files of a published model, which lie in a folder or on the hub."""

import dataclasses
import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.models import _hub as hub
from jaxnoise.models import _pretrained as pretrained


@dataclasses.dataclass
class ModelFiles:
    """Finds a model's files by name, and remembers which were used.

    Attributes:
        location: A folder, or ``owner/model@commit``.
        absent: Files that it is known to lack, so that the hub need not be asked.
        used: The files asked for so far. They are all that the features depend on.
    """

    location: Path | str
    absent: tuple[str, ...] = ()
    used: dict[str, Path] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        return (
            str(self.location) if isinstance(self.location, Path) else self.location.split("@")[0]
        )

    def find(self, name: str) -> Path | None:
        if name in self.absent:
            return None
        if isinstance(self.location, Path):
            path = self.location / name
            if not path.is_file():
                return None
        else:
            repository, _, revision = self.location.partition("@")
            try:
                path = hub.fetch(repository, name, revision)
            except hub.NotOnHub:
                return None
        self.used[name] = path
        return path

    def path(self, name: str) -> Path:
        if (path := self.find(name)) is None:
            raise InputError(f"{self} has no {name}; choose a model that comes with that file")
        return path

    def json(self, name: str, default: Any = None) -> Any:
        """A file's content. The file must exist unless there is a default."""
        path = self.path(name) if default is None else self.find(name)
        if path is None:
            return default
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{path.resolve()} is not whole JSON; delete it and get it again"
            ) from error

    def digest(self) -> str:
        digests = [(name, file_digest(path)) for name, path in sorted(self.used.items())]
        return hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    status = path.stat()
    return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(64)
def _file_digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class Tensors:
    """The weights in a safetensors file of transformers, given as Flax's layers take them."""

    def __init__(self, path: Path, prefixes: tuple[str, ...]) -> None:
        self._path, self._tensors = path, {}
        for name, value in pretrained.read(path).items():
            for prefix in prefixes:  # A model saved with a head has its body under a prefix.
                name = name.removeprefix(prefix)
            self._tensors[name.replace(".gamma", ".weight").replace(".beta", ".bias")] = value

    def take(self, name: str, *shape: int) -> np.ndarray:
        value = self._tensors.get(name)
        if value is None or value.shape != shape:
            problem = "is missing" if value is None else f"has shape {value.shape}, not {shape}"
            raise InputError(
                f"{self._path} does not fit its config.json: {name} {problem}; "
                "use the two files of one model"
            )
        return value.astype(np.float32, copy=False)

    def dense(self, name: str, inputs: int, outputs: int) -> dict[str, np.ndarray]:
        kernel = self.take(f"{name}.weight", outputs, inputs).T
        return {"kernel": kernel, "bias": self.take(f"{name}.bias", outputs)}

    def norm(self, name: str, width: int) -> dict[str, np.ndarray]:
        return {
            "scale": self.take(f"{name}.weight", width),
            "bias": self.take(f"{name}.bias", width),
        }
