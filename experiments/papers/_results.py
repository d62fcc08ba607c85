"""The result files: one small JSON for each cell and seed."""

import json
import os
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from experiments.papers._experiment import Cell, Entry

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "experiments" / "results"


@dataclass(frozen=True)
class Measured:
    """An entry over the seeds that were run, in percent. One seed has no deviation."""

    mean: float
    deviation: float | None
    seeds: int
    seconds: float
    hardware: str
    code: str  # The versions of jaxnoise.


class Results:
    """A folder of result files, which many processes may fill at once."""

    def __init__(self, folder: Path = RESULTS) -> None:
        self.folder = folder

    def path(self, cell: Cell, seed: int) -> Path:
        return self.folder / f"{cell.name}.seed{seed}.json"

    def save(self, cell: Cell, seed: int, record: dict[str, Any]) -> None:
        path = self.path(cell, seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        partial = path.with_suffix(f".{os.getpid()}.tmp")
        partial.write_text("{\n " + ",\n ".join(lines) + "\n}\n")
        partial.replace(path)

    def records(self, cell: Cell) -> list[dict[str, Any]]:
        """Every seed of a cell that has been run: none is left out."""
        paths = sorted(self.folder.glob(f"{cell.name}.seed*.json"))
        return [json.loads(path.read_text()) for path in paths]

    def measure(self, entry: Entry) -> Measured | None:
        records = [r for r in self.records(entry.cell) if entry.metric in r["final"]]
        if not records:
            return None
        values = [100 * record["final"][entry.metric] for record in records]
        return Measured(
            mean=statistics.fmean(values),
            deviation=statistics.stdev(values) if len(values) > 1 else None,
            seeds=len(values),
            seconds=statistics.fmean(record["seconds"] for record in records),
            hardware=", ".join(sorted({record["hardware"] for record in records})),
            code=" and ".join(sorted({record["jaxnoise"] for record in records})),
        )
