"""Measure ``jaxnoise audit``, with no settings, beside cleanlab on public data.

pip install cleanlab                                  # optional: without it, ours alone
python -m experiments.compare_cleanlab                # every case
python -m experiments.compare_cleanlab --only fashion # those whose name holds this text
python -m experiments.compare_cleanlab --show         # the stored table
python -m experiments.compare_cleanlab --mnist-test   # where MNIST's known errors rank
python -m experiments.compare_cleanlab --photos DIR   # flip 20% of a photo folder's labels
python -m experiments.compare_cleanlab --scaling      # seconds for 10,000 and 100,000 rows
"""

import csv
import dataclasses
import functools
import importlib.metadata
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from sklearn import datasets, metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from jaxnoise import audit, data, models, noise

RESULTS = Path(__file__).parent / "results" / "audit" / "cleanlab.json"
FIGURES = {"accuracy": 1, "precision": 1, "f1": 1, "flagged": -1}  # -1: lower is better.
# Confirmed by the reviewers of Northcutt, Athalye and Mueller (NeurIPS 2021); labelerrors.com.
MNIST_ERRORS = (
    947, 1621, 1901, 2130, 2462, 2597, 2654, 3520, 3558, 5937, 6651, 6783, 8527, 9679, 9729
)  # fmt: skip


class Arrays(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


@dataclasses.dataclass(frozen=True)
class Case:
    arrays: Callable[[], Arrays]
    kind: str = "symmetric"
    rate: float = 0.0
    raw_table: bool = False  # cleanlab's models then get it standardised; we get it as it is.


def pixels(name: str, count: int, only: tuple[int, ...] | None = None) -> Arrays:
    """The last examples of each split, flattened."""
    splits, parts = data.load(name), []
    for split, size in ((splits.train, count), (splits.test, 5000)):
        assert split is not None and split.labels is not None
        kept = only or range(split.num_classes)
        rows = np.flatnonzero(np.isin(split.labels, kept))[-size:]
        inputs = np.asarray(split.inputs)[rows].reshape(len(rows), -1).astype(np.float32)
        parts += [inputs / inputs.max(), np.searchsorted(kept, split.labels[rows])]
    return Arrays(*parts)


def components(name: str, count: int, only: tuple[int, ...] | None = None) -> Arrays:
    x, y, x_test, y_test = pixels(name, count, only)
    pca = PCA(64, random_state=0).fit(x)
    return Arrays(pca.transform(x), y, pca.transform(x_test), y_test)


def long_tail() -> Arrays:
    x, y, x_test, y_test = components("mnist", 10_000)
    kept = np.random.default_rng(0).random(len(y)) < 50 ** (-y / 9)
    return Arrays(x[kept], y[kept], x_test, y_test)


def table(load: Callable[..., Any]) -> Arrays:
    x, y = load(return_X_y=True)
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [2 * len(y) // 3])
    return Arrays(x[train].astype(np.float32), y[train], x[test].astype(np.float32), y[test])


@functools.cache
def cifar100_features() -> Arrays:
    splits, parts = data.load("cifar100"), []
    for split, size in ((splits.train, 3000), (splits.test, 1000)):
        assert split is not None
        features = models.embed(split.take(slice(size)))
        parts += [np.asarray(features.inputs), np.asarray(features.labels)]
    return Arrays(*parts)


CASES = {
    "fashion-clean": Case(lambda: components("fashion_mnist", 10_000)),
    "fashion-symmetric40": Case(lambda: components("fashion_mnist", 10_000), "symmetric", 0.4),
    "fashion-pair30": Case(lambda: components("fashion_mnist", 4000), "asymmetric", 0.3),
    "fashion-instance30": Case(lambda: components("fashion_mnist", 4000), "instance", 0.3),
    "mnist-pixels-symmetric20": Case(lambda: pixels("mnist", 2000), "symmetric", 0.2),
    "mnist-4v9-symmetric30": Case(lambda: components("mnist", 2000, (4, 9)), "symmetric", 0.3),
    "mnist-longtail-clean": Case(long_tail),
    "digits-pair20": Case(lambda: pixels("digits", 1000), "asymmetric", 0.2),
    "wine-symmetric20": Case(lambda: table(datasets.load_wine), "symmetric", 0.2, True),
    "cancer-symmetric10": Case(lambda: table(datasets.load_breast_cancer), "symmetric", 0.1, True),
    "cifar100-symmetric30": Case(cifar100_features, "symmetric", 0.3),
    "cifar100-clean": Case(cifar100_features),
}


def figures(
    arrays: Arrays, given: np.ndarray, predicted: Any, score: Any, flagged: Any
) -> dict[str, float]:
    wrong = given != arrays.y
    found = {"accuracy": metrics.balanced_accuracy_score(arrays.y_test, predicted)}
    if wrong.any():
        found["precision"] = metrics.average_precision_score(wrong, score)
        found["f1"] = metrics.f1_score(wrong, flagged)
    else:
        found["flagged"] = np.mean(flagged)
    return {name: round(100 * float(value), 1) for name, value in found.items()}


def run_ours(arrays: Arrays, given: np.ndarray) -> dict[str, float]:
    """Through the command line, so that the time has start-up, compilation and the report."""
    command = [str(Path(sys.executable).with_name("jaxnoise"))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.savez(folder / "train.npz", x_train=arrays.x, y_train=given)
        np.save(folder / "test.npy", arrays.x_test)
        cold = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "compiled")}
        call = functools.partial(
            subprocess.run, cwd=folder, env=cold, check=True, stdout=subprocess.DEVNULL
        )
        started = time.perf_counter()
        call([*command, "audit", "train.npz", "--out", "run"])
        seconds = time.perf_counter() - started
        call([*command, "predict", "run", "test.npy", "--out", "predicted.csv"])
        issues, predicted = _rows(folder / "run" / "issues.csv"), _rows(folder / "predicted.csv")
    return figures(
        arrays,
        given,
        [int(row["predicted"]) for row in predicted],
        [float(row["score"]) for row in issues],
        [row["flag"] == "likely" for row in issues],
    ) | {"seconds": round(seconds, 1)}


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return sorted(csv.DictReader(file), key=lambda row: int(row["id"]))


def run_cleanlab(arrays: Arrays, given: np.ndarray) -> dict[str, dict[str, float]]:
    """CleanLearning (five folds and a refit) over three models. Its times leave out start-up."""
    from cleanlab.classification import CleanLearning

    mlp = functools.partial(
        MLPClassifier, (256,), batch_size=128, learning_rate_init=2e-3, random_state=0
    )
    peers = {
        "logistic": LogisticRegression(max_iter=300),
        "mlp5": mlp(max_iter=5),
        "mlp20": mlp(max_iter=20),
    }
    results = {}
    for name, model in peers.items():
        learner = CleanLearning(model, seed=0, find_label_issues_kwargs={"n_jobs": 1})
        started = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            issues = learner.fit(arrays.x, given).get_label_issues()
        seconds = round(time.perf_counter() - started, 1)
        verdicts = -issues["label_quality"], issues["is_label_issue"]
        results[name] = figures(arrays, given, learner.predict(arrays.x_test), *verdicts)
        results[name]["seconds"] = seconds
    return results


def measure(case: Case) -> dict[str, Any]:
    arrays = case.arrays()
    classes = int(arrays.y.max()) + 1
    given = noise.corrupt(
        arrays.y, case.kind, case.rate, num_classes=classes, seed=0, inputs=arrays.x
    )
    result = {"rows": len(given), "classes": classes, "jaxnoise": run_ours(arrays, given)}
    if importlib.util.find_spec("cleanlab"):
        if case.raw_table:
            mean, std = arrays.x.mean(0), arrays.x.std(0)
            arrays = arrays._replace(x=(arrays.x - mean) / std, x_test=(arrays.x_test - mean) / std)
        result["cleanlab"] = run_cleanlab(arrays, given)
        result["cleanlab_version"] = importlib.metadata.version("cleanlab")
    return result


def markdown(results: dict[str, Any]) -> str:
    """Each of our figures and, in brackets, its lead over the best of cleanlab's models."""
    lines = [["Case", "Rows", "Classes", *FIGURES], ["---"] * (3 + len(FIGURES))]
    leads: dict[str, list[float]] = {figure: [] for figure in FIGURES}
    for name, result in results.items():
        cells = [name, f"{result['rows']:,}", str(result["classes"])]
        for figure, sign in FIGURES.items():
            ours, peers = result["jaxnoise"].get(figure), result.get("cleanlab", {}).values()
            cells.append("" if ours is None else f"{ours:.1f}")
            if ours is not None and peers:
                leads[figure].append(min(sign * (ours - peer[figure]) for peer in peers) + 0.0)
                cells[-1] += f" ({leads[figure][-1]:+.1f})"
        lines.append(cells)
    means = [f"{np.mean(values):+.1f}" if values else "" for values in leads.values()]
    lines.append(["Mean lead", "", "", *means])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def rank_mnist_errors() -> dict[str, Any]:
    test = data.load("mnist").test
    assert test is not None
    found = audit.find_issues(test)
    errors = list(MNIST_ERRORS)
    return {
        "ranks": sorted((np.argsort(found.ranking)[errors] + 1).tolist()),
        "flags_of_errors": _tiers(found.flag[errors]),
        "flags": _tiers(found.flag),
    }


def flip_photos(folder: Path) -> dict[str, Any]:
    started = time.perf_counter()
    photos = data.load(folder).train
    assert photos.labels is not None
    given = noise.corrupt(photos.labels, "symmetric", 0.2, num_classes=photos.num_classes, seed=0)
    found = audit.find_issues(dataclasses.replace(photos, labels=given.astype(np.int32)))
    return {
        "folder": folder.resolve().name,
        "flags_of_flipped": _tiers(found.flag[given != photos.labels]),
        "flags_of_others": _tiers(found.flag[given == photos.labels]),
        "seconds": round(time.perf_counter() - started, 1),
    }


def time_by_rows() -> dict[str, Any]:
    """Past 10,000 rows, each is a copy of one of them with a little noise."""
    arrays, rng, result = components("fashion_mnist", 10_000), np.random.default_rng(0), {}
    for copies in (1, 10):
        x, y = np.tile(arrays.x, (copies, 1)), np.tile(arrays.y, copies)
        x[10_000:] += rng.normal(0, 0.1, x[10_000:].shape)
        given = noise.corrupt(y, "symmetric", 0.2, num_classes=10, seed=0)
        result[str(len(y))] = run_ours(arrays._replace(x=x, y=y), given)["seconds"]
    return result


def _tiers(flags: np.ndarray) -> dict[str, int]:
    return {tier or "none": int((flags == tier).sum()) for tier in ("likely", "review", "")}


@click.command(help=__doc__.partition("\n")[0])
@click.option("--only", default="", help="Run the cases whose name holds this text.")
@click.option("--show", is_flag=True, help="Print the stored table, and run nothing.")
@click.option("--mnist-test", is_flag=True, help="Audit MNIST's test set instead.")
@click.option("--photos", type=click.Path(exists=True, path_type=Path), help="Or this folder.")
@click.option("--scaling", is_flag=True, help="Or time 10,000 and 100,000 rows.")
@click.option("--results", type=click.Path(dir_okay=False, path_type=Path), default=RESULTS)
def main(
    only: str, show: bool, mnist_test: bool, photos: Path | None, scaling: bool, results: Path
) -> None:
    def stored() -> dict[str, Any]:
        return json.loads(results.read_text()) if results.exists() else {}

    def keep(name: str, result: dict[str, Any]) -> None:
        results.parent.mkdir(parents=True, exist_ok=True)
        results.write_text(json.dumps(stored() | {name: result}, indent=1) + "\n")
        click.echo(f"{name}: {json.dumps(result)}")

    if mnist_test:
        keep("mnist-test", rank_mnist_errors())
    elif scaling:
        keep("seconds-by-rows", time_by_rows())
    elif photos:
        keep("photos", flip_photos(photos))
    else:
        if not (names := [name for name in CASES if only in name]):
            raise click.UsageError(f"no case matches {only!r}; they are {', '.join(CASES)}")
        for name in [] if show else names:
            keep(name, measure(CASES[name]))
        click.echo(markdown({name: result for name in names if (result := stored().get(name))}))


if __name__ == "__main__":
    main()
