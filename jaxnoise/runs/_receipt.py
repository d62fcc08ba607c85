"""A note beside an audit's files: which data they are about, and what each held when written."""

import hashlib
import itertools
import json
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jaxnoise._files import write_output

_TABLES = ("issues.csv", "consensus.csv", "annotators.csv")
_FINDINGS = (*_TABLES, "audit.json", "report.html")
_DECIDING = ("source", "labels", "trusted")


class Receipt:
    """``data`` is always the part of a run's config that has this name."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / ".findings.json"

    def write(self, data: Mapping[str, Any]) -> None:
        tables = {path.name: _digest(path) for path in self._present(_TABLES)}
        write_output(self._path, json.dumps({"data": _about(data), "tables": tables}).encode())

    def put_away_edited_tables(self) -> None:
        """People work in ``issues.csv``. Without a receipt, any table may hold their work."""
        written = self._read().get("tables", {})
        for path in self._present(_TABLES):
            if written.get(path.name) != _digest(path):
                kept = _unused(path.with_stem(f"{path.stem}-{'edited' if written else 'earlier'}"))
                path.rename(kept)
                why = "was edited" if written else "may have been edited"
                logging.getLogger("jaxnoise").warning(
                    "%s %s, so it is now %s", path, why, kept.name
                )

    def put_away_other_findings(self, data: Mapping[str, Any]) -> None:
        """Beside a new run, findings on other data or labels would pass for its own."""
        if not (paths := self._present(_FINDINGS)) or self._read().get("data") == _about(data):
            return
        (earlier := _unused(self._folder / "earlier-findings")).mkdir()
        for path in paths:
            path.rename(earlier / path.name)
        self._path.unlink(missing_ok=True)
        logging.getLogger("jaxnoise").warning(
            "%s held findings on other data or labels; they are now in %s",
            self._folder,
            earlier.name,
        )

    def _present(self, names: Iterable[str]) -> list[Path]:
        return [self._folder / name for name in names if (self._folder / name).is_file()]

    def _read(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}


def _about(data: Mapping[str, Any]) -> list[Any]:
    return [data[key] for key in _DECIDING]


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(other for other in itertools.chain([path], numbered) if not other.exists())
