"""Choosing a row's settings, training it, and the file that keeps its runs."""

import json
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from sklearn.metrics import balanced_accuracy_score

import jaxnoise
from experiments.leaderboard._columns import COLUMNS, Problem
from experiments.leaderboard._rows import Candidate, Row
from experiments.papers._results import RESULTS
from jaxnoise import data, models, schedules

FOLDER = RESULTS / "leaderboard"
EPOCHS = 40
CHOSEN_ON = ("sym40", "asym40")  # With seed 0.

Record = dict[str, Any]


class Job(NamedTuple):
    candidate: Candidate
    column: str
    seed: int

    def as_record(self) -> Record:
        return {**self.candidate._asdict(), "column": self.column, "seed": self.seed}


def train(row: Row, job: Job, problem: Problem, epochs: int = EPOCHS) -> Record:
    rate = schedules.cosine(job.candidate.learning_rate, 0.0)
    run = jaxnoise.fit(
        models.mlp(problem.train.num_classes, hidden=(256,)),
        problem.train,
        method=row.method(job.candidate.settings),
        optimizer=jaxnoise.Optimizer("adamw", rate, weight_decay=0.1),
        transform=data.Transform(),
        epochs=epochs,
        batch_size=256,
        seed=job.seed,
        devices=jax.devices()[:1],
        progress=False,
    )
    held_out, test = problem.held_out, problem.test
    figures = {
        "held_out": np.mean(run.predict(np.asarray(held_out.inputs)) == held_out.labels),
        "test": balanced_accuracy_score(test.labels, run.predict(np.asarray(test.inputs))),
        "wrong_labels_fitted": run.history[-1].get("wrong_label_accuracy"),
    }
    if job.column == "long tail":
        corrected = run.predict(np.asarray(test.inputs), prior="balanced")
        figures["corrected"] = balanced_accuracy_score(test.labels, corrected)
    percent = {k: None if v is None else round(100 * float(v), 2) for k, v in figures.items()}
    return job.as_record() | percent | {"seconds": round(run.result["seconds"], 1)}


class Runs:
    """Every run of one row, a line each. The lines that exist decide what is left to do."""

    def __init__(self, row: Row, folder: Path = FOLDER) -> None:
        self.row, self.path = row, folder / f"{row.key}.jsonl"
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        self.records: list[Record] = [json.loads(line) for line in lines]

    def complete(self, seeds: int, run: Callable[[Job], Record]) -> None:
        """Try the candidates, and then train the best on every column and seed."""
        for candidate in self.row.candidates:
            for column in CHOSEN_ON:
                self._ensure(Job(candidate, column, 0), run)
        for seed in range(seeds):
            for column in COLUMNS:
                self._ensure(Job(self.chosen, column, seed), run)

    @property
    def chosen(self) -> Candidate:
        """The candidate that agrees most with the noisy held-out labels."""

        def held_out(candidate: Candidate) -> float:
            trials = [self._find(Job(candidate, column, 0)) for column in CHOSEN_ON]
            return sum(trial["held_out"] for trial in trials if trial)

        return max(self.row.candidates, key=held_out)

    def values(self, column: str, figure: str = "test") -> list[float]:
        """A figure of the chosen candidate, for every seed that was run."""
        wanted = {**self.chosen._asdict(), "column": column}.items()
        return [record[figure] for record in self.records if wanted <= record.items()]

    def means(self) -> dict[str, float] | None:
        """Each column's mean test accuracy, once every column has one."""
        values = {column: self.values(column) for column in COLUMNS}
        if not all(values.values()):
            return None
        return {column: statistics.fmean(found) for column, found in values.items()}

    def _find(self, job: Job) -> Record | None:
        wanted = job.as_record().items()
        return next((record for record in self.records if wanted <= record.items()), None)

    def _ensure(self, job: Job, run: Callable[[Job], Record]) -> None:
        if self._find(job) is None:
            self.records.append(run(job))
            # Replaced whole, so that an interruption cannot leave half a line.
            partial = self.path.with_suffix(".tmp")
            partial.write_text("".join(json.dumps(record) + "\n" for record in self.records))
            partial.replace(self.path)
