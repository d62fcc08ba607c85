"""Time the whole audit, with its page and its model, on sets of labels and on tagged words.

pip install pandas
python -m experiments.benchmarks.structured
"""

import concurrent.futures
import json
import multiprocessing
import os
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from experiments.benchmarks.memory import peak_bytes

RESULTS = Path(__file__).parents[1] / "results" / "benchmarks" / "cpu-structured.json"
LABELS, SENTENCE, VOCABULARY = 100, 20, 20_000

Case = tuple[Any, dict[str, Any], np.ndarray]  # The data, the audit's options, and what is wrong.


def sets(rows: int) -> Case:
    """Features as wide as MiniLM's, with about two labels a row, of which 20% are missing."""
    rng = np.random.default_rng(0)
    true = rng.random((rows, LABELS), np.float32) < np.geomspace(0.08, 0.002, LABELS)
    features = rng.standard_normal((rows, 384), np.float32)
    features += true @ rng.standard_normal((LABELS, 384), np.float32) / 4
    given = true & (rng.random(true.shape, np.float32) > 0.2)
    return (features, given.astype(np.uint8)), {}, (given != true).any(1)


def words(count: int) -> Case:
    """A stand-in for BERT, as wide as it is. A fifth of the names have lost their tags."""
    rng = np.random.default_rng(0)
    tags = np.array(["O", "B-PER", "B-LOC", "B-ORG", "B-MISC"])
    tag_of = rng.choice(len(tags), VOCABULARY, p=[0.8, 0.05, 0.05, 0.05, 0.05])
    vectors = rng.standard_normal((VOCABULARY, 768), np.float32)
    vectors += rng.standard_normal((len(tags), 768), np.float32)[tag_of] / 5
    tokens = rng.integers(VOCABULARY, size=(count // SENTENCE, SENTENCE))
    given = tag_of[tokens] * (rng.random(tokens.shape) > 0.2)

    def encoder(batch: Any) -> np.ndarray:
        found = vectors[[int(word[1:]) for word in batch]]
        return found + rng.standard_normal(found.shape, np.float32) / 2

    table = {"tokens": np.char.add("w", tokens.astype(str)).tolist(), "tags": tags[given].tolist()}
    return pd.DataFrame(table), {"encoder": encoder}, (given != tag_of[tokens]).ravel()


def measure(make: Any, size: int) -> dict[str, float]:
    from jaxnoise import audit, data, reports

    warnings.simplefilter("ignore")
    source, options, wrong = make(size)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        found = audit.find_issues(source, Path(folder, "run"), progress=False, **options)
        reports.write_audit(found, data.load(source).train, Path(folder, "report.html"))
    return {
        "seconds": round(time.perf_counter() - started, 1),
        "megabytes": round(peak_bytes() / 1e6),
        "precision": round(100 * average_precision_score(wrong, found.score), 1),
    }


@click.command(help=__doc__.partition("\n")[0])
@click.option("--results", type=click.Path(dir_okay=False, path_type=Path), default=RESULTS)
def main(results: Path) -> None:
    found: dict[str, Any] = {"cores": os.cpu_count()}
    # A process for each, so that each has its own peak of memory.
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for make, size in (sets, 25_000), (sets, 100_000), (words, 50_000), (words, 200_000):
            found[name := f"{make.__name__}, {size}"] = pool.submit(measure, make, size).result()
            click.echo(f"{name}: {found[name]}")
    results.write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    main()
