"""Progress on stderr: a bar in a terminal, and occasional lines in a log or a notebook."""

import sys
import time
from typing import Any

from rich import progress
from rich.console import Console

SECONDS_BETWEEN_LINES = 5.0


def _summary(record: dict[str, Any]) -> str:
    parts = [f"loss {record['train_loss']:.4f}"] if "train_loss" in record else []
    if "q" in record:
        parts.append(f"q {record['q']:.2f}")
    for split in ("holdout", "test"):
        if f"{split}_accuracy" in record:
            parts.append(f"{split} {record[f'{split}_accuracy']:.2%}")
    return "  ".join(parts)


class Progress:
    def __init__(self, title: str, epochs: int, shown: bool) -> None:
        self.title, self.epochs, self.shown = title, epochs, shown
        self.last_line = time.monotonic()
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.fields[summary]}"),
            console=Console(stderr=True),
            disable=not (shown and sys.stderr.isatty()),
            redirect_stdout=False,
            refresh_per_second=4,
        )
        self.task = self.bar.add_task(title, total=epochs, summary="")

    def __enter__(self) -> "Progress":
        self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def advance_to(self, epochs: float) -> None:
        self.bar.update(self.task, completed=epochs)

    def epoch_done(self, record: dict[str, Any]) -> None:
        done = record["epoch"] + 1
        self.bar.update(self.task, completed=done, summary=_summary(record))
        due = done == self.epochs or time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES
        if self.shown and self.bar.disable and due:
            self.last_line = time.monotonic()
            print(f"{self.title}: epoch {done}/{self.epochs}  {_summary(record)}", file=sys.stderr)
