"""A run on disk: who may write to it, and its JSON files."""

import contextlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxnoise._errors import InputError
from jaxnoise._files import replacing
from jaxnoise.training._checkpoints import Checkpoints

FORMAT = 1
# The data's fingerprint stands for the schema, and the settings for the recipe's name.
NOT_COMPARED = ("versions", "schema", "recipe")


def refuse_foreign_files(folder: Path, marker: str, kind: str) -> None:
    """Allow a new folder, an empty one, or one that has our marker file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the {kind}")
    names = sorted(path.name for path in folder.glob("*") if not path.name.startswith("."))
    if names and marker not in names:
        raise InputError(
            f"{folder} holds other files ({names[0]}) and is not a jaxnoise {kind}; "
            f"give a new or empty folder"
        )


def read_versioned(path: Path, kind: str) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a jaxnoise {kind}: it has no {path.name}") from None
    except ValueError:
        stored = None
    if not isinstance(stored, dict) or "jaxnoise" not in stored.get("versions", ()):
        raise InputError(f"{path} is damaged, or not from jaxnoise; give another folder")
    if stored["format"] > FORMAT:
        raise InputError(
            f"{path.parent} has format {stored['format']}, from jaxnoise "
            f"{stored['versions']['jaxnoise']}; this one reads up to {FORMAT}, so upgrade it"
        )
    return stored


def _write_atomically(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    _write_atomically(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def differences(old: Any, new: Any, path: str = "") -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("name") != new.get("name"):
            return [f"{path} was {old.get('name')}, now {new.get('name')}"]
        keys = [key for key in old | new if path or key not in NOT_COMPARED]
        return [
            line
            for key in keys
            for line in differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
        ]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        changed = any(differences(a, b, path) for a, b in zip(old, new, strict=True))
    elif isinstance(old, float) and isinstance(new, float):
        # Statistics of the same data differ in their last bits between machines.
        changed = not math.isclose(old, new, rel_tol=1e-6)
    else:
        changed = old != new
    return [f"{path} was {old!s:.40}, now {new!s:.40}"] if changed else []


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()  # Orbax takes absolute paths only.
        self.checkpoints = Checkpoints(self.path / "checkpoints")

    def config(self) -> dict[str, Any]:
        return read_versioned(self.path / "config.json", "run")

    def result(self) -> dict[str, Any] | None:
        """None until the run has finished. A damaged one is written again on resuming."""
        try:
            return json.loads((self.path / "result.json").read_text(encoding="utf-8"))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def holds_work(self) -> bool:
        return bool(self.checkpoints.epochs()) or self.result() is not None

    @contextlib.contextmanager
    def claimed(self, config: dict[str, Any]) -> Iterator[None]:
        """Be the only writer of a folder that is new, or holds this same run."""
        refuse_foreign_files(self.path, "config.json", "run")
        self._check_same_run(config)
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"another process is training in {self.path}; wait for it, or give another folder"
            ) from None
        try:
            # Checked again: another process may have come and gone before the lock was ours.
            if not self._check_same_run(config):
                write_json(self.path / "config.json", config)
            yield
        finally:
            lock.release()

    def _check_same_run(self, config: dict[str, Any]) -> bool:
        if not (self.path / "config.json").exists():
            return False
        stored = self.config()
        if not self.holds_work():
            return False  # It failed before its first epoch, so other settings lose nothing.
        if changed := differences(stored["data"], config["data"], "data") or differences(
            stored, config
        ):
            more = f" and {len(changed) - 4} more" if len(changed) > 4 else ""
            raise InputError(
                f"{self.path} holds a different run ({'; '.join(changed[:4])}{more}); "
                f"repeat its settings to resume it, or give another folder"
            )
        return True

    def rewind_metrics(self, history: list[dict[str, Any]]) -> None:
        """Drop the lines of epochs that no checkpoint holds; they will be trained again."""
        _write_atomically(self.path / "metrics.jsonl", "".join(map(_line, history)))

    def append_metrics(self, record: dict[str, Any]) -> None:
        with (self.path / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(_line(record))


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record) + "\n"
