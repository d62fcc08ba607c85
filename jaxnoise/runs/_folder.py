"""A run or a sweep on disk: the names of its files, and who may write to it."""

import contextlib
import importlib.metadata
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

import jaxnoise
from jaxnoise._errors import InputError
from jaxnoise._files import AUDIT_SUMMARY, has_form, replacing
from jaxnoise.data._internal import user_path
from jaxnoise.migrations._internal import FORMAT, migrate_config
from jaxnoise.runs._checkpoints import Checkpoints
from jaxnoise.runs._familiar import Familiar
from jaxnoise.runs._state import Record

_RUN_FILES = ("result.json", "metrics.jsonl", "checkpoints")


def stamp() -> dict[str, Any]:
    """What wrote a folder."""
    libraries = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
    found = {name: importlib.metadata.version(name) for name in libraries}
    return {"format": FORMAT, "versions": {"jaxnoise": jaxnoise.__version__, **found}}


def _write(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def _write_json(path: Path, value: Any) -> None:
    _write(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


class _Folder:
    kind: str
    marker: str  # The file that shows a folder to be of this kind.

    def __init__(self, path: str | Path) -> None:
        if re.match(r"\w{2,}:/", Path(path).as_posix()):
            raise InputError(
                f"{path} is the address of a bucket, and a {self.kind} needs a folder; mount the "
                f"bucket, or give a local folder and copy it afterwards"
            )
        self.path = user_path(path).resolve()  # Orbax takes absolute paths only.

    def is_marked(self) -> bool:
        return (self.path / self.marker).exists()

    def refuse_foreign_files(self) -> None:
        """Allow a new folder, an empty one, or one of ours."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; give a folder for the {self.kind}")
        names = sorted(path.name for path in self.path.glob("*") if not path.name.startswith("."))
        if names and not self._is_ours(names):
            raise InputError(
                f"{self.path} holds other files ({names[0]}) and is not a jaxnoise {self.kind}; "
                f"give a new or empty folder"
            )

    def _is_ours(self, names: list[str]) -> bool:
        return self.marker in names

    def _read_marker(self) -> dict[str, Any]:
        path = self.path / self.marker
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{self.path} is not a jaxnoise {self.kind}: it has no {self.marker}"
            ) from None
        except ValueError:
            stored = None
        if not isinstance(stored, dict) or "jaxnoise" not in stored.get("versions", ()):
            raise InputError(f"{path} is damaged, or not from jaxnoise; give another folder")
        if stored["format"] > FORMAT:
            raise InputError(
                f"{self.path} has format {stored['format']}, from jaxnoise "
                f"{stored['versions']['jaxnoise']}; this one reads up to {FORMAT}, so upgrade it"
            )
        return stored


class RunFolder(_Folder):
    kind, marker = "run", "config.json"

    def _is_ours(self, names: list[str]) -> bool:
        """An audit that trained nothing left its findings, and a run may join them."""
        if self.marker in names:
            return True
        if any(part in names for part in _RUN_FILES):
            return False  # With no config, those are somebody else's.
        return "audit.json" in names and has_form(self.path / "audit.json", AUDIT_SUMMARY)

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.path / "checkpoints")

    def config(self) -> dict[str, Any]:
        if not self.is_marked() and (self.path / "audit.json").exists():
            raise InputError(
                f"{self.path} holds findings but no model; run its audit again without --no-train"
            )
        return migrate_config(self._read_marker())

    def config_to_resume(self) -> dict[str, Any] | None:
        """None for a new folder, and for a run that failed before it had anything to lose."""
        self.refuse_foreign_files()
        config = self.config() if self.is_marked() else None
        return config if self.checkpoints.epochs() or self.result() is not None else None

    def write_config(self, config: dict[str, Any]) -> None:
        _write_json(self.path / self.marker, config)

    def result(self) -> dict[str, Any] | None:
        """None until the run has finished. A damaged one is written again on resuming."""
        try:
            return json.loads((self.path / "result.json").read_text(encoding="utf-8"))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def write_result(self, result: dict[str, Any]) -> None:
        _write_json(self.path / "result.json", result)

    def familiar(self) -> Familiar | None:
        """None for an unfinished run, one from before release 3.0, or a damaged file."""
        try:
            with (self.path / "familiar.npz").open("rb") as file, np.load(file) as arrays:
                return Familiar(**arrays)
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def write_familiar(self, familiar: Familiar) -> None:
        with replacing(self.path / "familiar.npz") as partial, partial.open("wb") as file:
            np.savez(file, **familiar._asdict())

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the folder's only writer."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"another process is training in {self.path}; wait for it, or give another folder"
            ) from None
        with held:
            yield

    def rewind(self, history: Sequence[Record], finished: bool) -> None:
        """Drop what was written of epochs that no checkpoint holds; they will be trained again."""
        _write(self.path / "metrics.jsonl", "".join(map(_line, history)))
        if not finished:
            (self.path / "result.json").unlink(missing_ok=True)

    def append_metrics(self, record: Record) -> None:
        with (self.path / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(_line(record))


class SweepFolder(_Folder):
    kind, marker = "sweep", "sweep.json"

    def mark(self) -> None:
        self.refuse_foreign_files()
        if self.is_marked():
            self._read_marker()
        else:
            _write_json(self.path / self.marker, stamp())

    def finished_runs(self) -> list[Path]:
        return sorted(path.parent for path in self.path.glob("*/seed*/result.json"))


def _line(record: Record) -> str:
    return json.dumps(record) + "\n"
