"""Time ``audit.judge`` beside cleanlab's search for label issues, on the same features.

pip install cleanlab
python -m experiments.benchmarks.judges
"""

import concurrent.futures
import importlib.metadata
import json
import multiprocessing
import os
import time
import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.metrics import average_precision_score

from experiments.benchmarks.memory import peak_bytes

RESULTS = Path(__file__).parents[1] / "results" / "benchmarks" / "cpu-judges.json"
WIDTH = 384


def made_up(rows: int, classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features that vary mostly in 32 directions, as an encoder's do; given and true labels."""
    rng = np.random.default_rng(0)
    true = np.arange(rows) % classes
    hidden = 0.7 * rng.normal(size=(classes, 32))[true] + rng.normal(size=(rows, 32))
    features = rng.standard_normal((rows, WIDTH), np.float32) / 16
    features += hidden.astype(np.float32) @ rng.standard_normal((32, WIDTH), np.float32) / 48
    given = true.copy()
    shuffled = rng.permutation(rows)[: rows // 5]
    given[shuffled] = rng.permutation(true[shuffled])
    return features, given, true


def jaxnoise_scores(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from jaxnoise import audit

    return audit.judge(features, labels).score


def cleanlab_scores(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from cleanlab.classification import CleanLearning

    from experiments.audits.contest import mlp

    learner = CleanLearning(mlp(max_iter=20), seed=0, find_label_issues_kwargs={"n_jobs": 1})
    return -learner.find_label_issues(features, labels)["label_quality"].to_numpy()


def measure(tool: Any, rows: int, classes: int) -> dict[str, float]:
    warnings.simplefilter("ignore")
    tool(*made_up(200, 2)[:2])  # So that imports are not timed.
    features, given, true = made_up(rows, classes)
    started = time.perf_counter()
    score = tool(features, given)
    return {
        "seconds": round(time.perf_counter() - started, 2),
        "megabytes": round(peak_bytes() / 1e6),
        "precision": round(100 * average_precision_score(given != true, score), 1),
    }


@click.command(help=__doc__.partition("\n")[0])
@click.option("--results", type=click.Path(dir_okay=False, path_type=Path), default=RESULTS)
def main(results: Path) -> None:
    found: dict[str, Any] = {"cores": os.cpu_count()}
    found["cleanlab"] = importlib.metadata.version("cleanlab")
    both = jaxnoise_scores, cleanlab_scores
    cases = (10_000, 10, both * 3), (100_000, 10, both), (6000, 3000, both[:1])
    # A process for each, so that each has its own peak of memory.
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for rows, classes, tools in cases:
            for tool in tools:
                name = f"{tool.__name__.partition('_')[0]}, {rows} rows, {classes} classes"
                found.setdefault(name, []).append(
                    pool.submit(measure, tool, rows, classes).result()
                )
                click.echo(f"{name}: {found[name][-1]}")
    results.write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    main()
