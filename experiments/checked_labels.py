"""What checked labels buy: none, 200 random ones, or 100 random and then 100 chosen ones.

python -m experiments.checked_labels train.csv test.csv --name NAME

Both tables have a column true_label, and the first has the labels to audit under label. The true
labels stand in for a person's answers.
"""

import csv
import json
import tempfile
import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn import metrics

from jaxnoise import audit, data

RESULTS = Path(__file__).parent / "results" / "audit" / "checked.json"
CHECKS = 200
FIGURES = ("accuracy", "precision", "f1", "score_error")
WAYS = ("no checks", "200 random", "100 random, 100 chosen")


def score_error(score: np.ndarray, wrong: np.ndarray) -> float:
    """The gap between scores above 0.1 and the share of their labels that is wrong, in 5 bins."""
    bins = np.digitize(score, [0.1, 0.3, 0.5, 0.7, 0.9])
    gaps = np.bincount(bins, score - wrong)[1:]
    return float(np.abs(gaps).sum() / max(np.count_nonzero(bins), len(score) / 20))


class Case:
    def __init__(self, train: Path, test: Path) -> None:
        self.train, self.test = train, test
        self.ids, self.true = self._labels(train, "true_label")
        self.wrong = self._labels(train, "label")[1] != self.true

    @staticmethod
    def _labels(path: Path, column: str) -> tuple[np.ndarray, np.ndarray]:
        read = data.load(path, label_column=column).train
        return read.ids, np.asarray(read.classes)[read.labels]

    def audited(self, random: Any = (), chosen: Any = (), train: bool = True) -> audit.Findings:
        options: dict[str, Any] = {"ignore_columns": ["true_label"], "progress": False}
        with tempfile.TemporaryDirectory() as folder:
            if rows := [*random, *chosen]:
                options["trusted"] = path = Path(folder, "checked.csv")
                answers = [(self.ids[r], self.true[r], n < len(random)) for n, r in enumerate(rows)]
                with path.open("w", newline="", encoding="utf-8") as file:
                    csv.writer(file).writerows([("id", "label", "spot_check"), *answers])
            return audit.find_issues(self.train, train=train, **options)

    def figures(self, found: audit.Findings) -> dict[str, Any]:
        """All but the accuracy and the range are of the rows that were not checked."""
        assert found.run is not None
        rest = slice(None) if found.trusted is None else ~found.trusted
        wrong, score = self.wrong[rest], found.score[rest]
        tested = self._labels(self.test, "true_label")[1]
        values = (
            metrics.balanced_accuracy_score(tested, found.run.predict(self.test)),
            metrics.average_precision_score(wrong, score),
            metrics.f1_score(wrong, found.flag[rest] == "likely"),
            score_error(score, wrong),
        )
        named = {name: round(100 * value, 1) for name, value in zip(FIGURES, values, strict=True)}
        return named | {"wrong": round(self.wrong.mean(), 3), "range": found.noise_rate_range}


def markdown(results: dict[str, dict[str, list[dict[str, Any]]]]) -> str:
    lines = [["Labels", "Checks", "Wrong", "Range", *FIGURES], ["---"] * (4 + len(FIGURES))]
    for name, ways in results.items():
        for way, seeds in ways.items():
            wrong, (low, high) = (
                100 * np.mean([s[k] for s in seeds], 0) for k in ("wrong", "range")
            )
            means = [f"{np.mean([seed[figure] for seed in seeds]):.1f}" for figure in FIGURES]
            lines.append([name, way, f"{wrong:.0f}", f"{low:.0f} to {high:.0f}", *means])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


@click.command(help=__doc__)
@click.argument("train", type=click.Path(exists=True, path_type=Path))
@click.argument("test", type=click.Path(exists=True, path_type=Path))
@click.option("--name", required=True, help="What the results call these labels.")
@click.option("--seeds", default=5, type=click.IntRange(1), help="Each draws the random rows.")
@click.option("--results", type=click.Path(dir_okay=False, path_type=Path), default=RESULTS)
def main(train: Path, test: Path, name: str, seeds: int, results: Path) -> None:
    warnings.simplefilter("ignore")
    case = Case(train, test)
    found = {WAYS[0]: [case.figures(case.audited())], WAYS[1]: [], WAYS[2]: []}
    for seed in range(seeds):
        random = np.random.default_rng(seed).choice(len(case.true), CHECKS, replace=False)
        found[WAYS[1]].append(case.figures(case.audited(random)))
        chosen = case.audited(random[: CHECKS // 2], train=False).check_next
        found[WAYS[2]].append(case.figures(case.audited(random[: CHECKS // 2], chosen)))
    stored = json.loads(results.read_text()) if results.exists() else {}
    results.write_text(json.dumps(stored | {name: found}, indent=1) + "\n")
    click.echo(markdown({name: found}))


if __name__ == "__main__":
    main()
