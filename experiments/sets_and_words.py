"""Measure the audit, with no settings, on sets of labels or on tagged words whose truth is known.

python -m experiments.sets_and_words TRAIN TRUE_TRAIN TRUE_TEST --name NAME

TRAIN has the labels to audit, and TRUE_TRAIN has the same examples with their true labels.
"""

import json
import warnings
from pathlib import Path

import click
import numpy as np
from sklearn import metrics

from jaxnoise import audit, data
from jaxnoise.data._internal import values_of

RESULTS = Path(__file__).parent / "results" / "audit" / "sets-and-words.json"
_FILE = click.Path(exists=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("train", type=_FILE)
@click.argument("true_train", type=_FILE)
@click.argument("true_test", type=_FILE)
@click.option("--name", required=True, help="What the results call these labels.")
@click.option("--results", type=click.Path(dir_okay=False, path_type=Path), default=RESULTS)
def main(train: Path, true_train: Path, true_test: Path, name: str, results: Path) -> None:
    warnings.simplefilter("ignore")
    found, true = audit.find_issues(train, test=true_test), data.load(true_train).train
    assert found.run is not None
    wrong = found.labels != values_of(np.asarray(true.labels), true.classes)
    figures = {
        "wrong": wrong.mean(),
        "floor": found.noise_rate_range[0],
        "model": found.run.result["test_f1"],
        "precision": metrics.average_precision_score(wrong, found.score),
        "f1": metrics.f1_score(wrong, found.flag == "likely"),
    }
    percent = {key: round(100 * float(value), 1) for key, value in figures.items()}
    stored = json.loads(results.read_text()) if results.exists() else {}
    results.write_text(json.dumps(stored | {name: percent}, indent=1) + "\n")
    click.echo(percent)


if __name__ == "__main__":
    main()
