"""Progress on stderr: a bar in a terminal, and occasional lines in a log or a notebook."""

import contextlib
import sys
import time
from collections.abc import Iterator

from rich import progress
from rich.console import Console

from jaxnoise import _platform
from jaxnoise.runs._internal import Record
from jaxnoise.training._loop._trainer import Trainer

SECONDS_BETWEEN_LINES = 5.0


def _summary(record: Record) -> str:
    parts = [f"loss {record['train_loss']:.4f}"] if "train_loss" in record else []
    if "q" in record:
        parts.append(f"q {record['q']:.2f}")
    for split in ("holdout", "test"):
        if f"{split}_accuracy" in record:
            parts.append(f"{split} {record[f'{split}_accuracy']:.2%}")
    return "  ".join(parts)


class Progress:
    def __init__(self, title: str, shown: bool, *, as_bar: bool = True) -> None:
        self.title, self.shown, self.last_line = title, shown, time.monotonic()
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.fields[summary]}"),
            console=Console(stderr=True),
            disable=not (shown and as_bar and sys.stderr.isatty()),
            redirect_stdout=False,
            refresh_per_second=4,
        )

    @contextlib.contextmanager
    def following(self, trainer: Trainer) -> Iterator[None]:
        self.epochs, done = trainer.spec.epochs, len(trainer.state.history)
        self.task = self.bar.add_task(self.title, total=self.epochs, completed=done, summary="")
        self.shown &= trainer.placement.leads
        if done < self.epochs:
            self._say(f"on {_platform.describe(trainer.placement.devices, trainer.model.spec)}")
        with self.bar if self.shown and not self.bar.disable else contextlib.nullcontext():
            yield

    def advance_to(self, epochs: float) -> None:
        self.bar.update(self.task, completed=epochs)

    def epoch_done(self, record: Record) -> None:
        done = record["epoch"] + 1
        self.bar.update(self.task, completed=done, summary=_summary(record))
        due = done == self.epochs or time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES
        if self.bar.disable and due:
            self._say(f"epoch {done}/{self.epochs}  {_summary(record)}")

    def _say(self, line: str) -> None:
        self.last_line = time.monotonic()
        if self.shown:
            sys.stderr.write(f"{self.title}: {line}\n")  # One write, so that threads don't mix.
