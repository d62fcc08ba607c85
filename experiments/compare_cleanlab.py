"""Measure the audit, with no settings, beside cleanlab on public data.

pip install cleanlab                                  # optional: without it, ours alone
python -m experiments.compare_cleanlab --tables DIR   # every case; audit.md names the files
python -m experiments.compare_cleanlab --only fashion # those whose name holds this text
python -m experiments.compare_cleanlab --show         # the stored table
python -m experiments.compare_cleanlab --cifar10n N   # the first N images of CIFAR-10N
python -m experiments.compare_cleanlab --mnist-test   # where MNIST's known errors rank
"""

import importlib.metadata
import importlib.util
import json
from pathlib import Path
from typing import Any

import click
import numpy as np

from experiments.audits import extras
from experiments.audits.cases import CASES
from experiments.audits.contest import FIGURES, contest
from jaxnoise import InputError

RESULTS = Path(__file__).parent / "results" / "audit" / "cleanlab.json"
SEEDS = (0, 1, 2)


def markdown(results: dict[str, list[dict[str, Any]]]) -> str:
    """Our mean over the seeds and, in brackets, its lead over the best of cleanlab's means."""
    lines = [["Case", "Rows", "Wrong", "Range", *FIGURES], ["---"] * (4 + len(FIGURES))]
    leads: dict[str, list[float]] = {figure: [] for figure in FIGURES}
    for name, seeds in results.items():
        wrong, (low, high) = (100 * np.mean([s[k] for s in seeds], 0) for k in ("wrong", "range"))
        cells = [name, f"{seeds[0]['rows']:,}", f"{wrong:.0f}", f"{low:.0f} to {high:.0f}"]
        for figure, sign in FIGURES.items():
            if figure not in seeds[0]["jaxnoise"]:
                cells.append("")
                continue
            ours = float(np.mean([seed["jaxnoise"][figure] for seed in seeds]))
            cells.append(f"{ours:.1f}")
            if peers := seeds[0].get("cleanlab"):
                theirs = [np.mean([seed["cleanlab"][p][figure] for seed in seeds]) for p in peers]
                leads[figure].append(min(float(sign * (ours - mean)) for mean in theirs))
                cells[-1] += f" ({leads[figure][-1]:+.1f})"
        lines.append(cells)
    means = [f"{np.mean(values):+.1f}" if values else "" for values in leads.values()]
    lines.append(["Mean lead", "", "", "", *means])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


@click.command(help=__doc__.partition("\n")[0])
@click.option("--only", default="", help="Run the cases whose name holds this text.")
@click.option("--tables", type=click.Path(path_type=Path), default=".", help="The CSVs' folder.")
@click.option("--show", is_flag=True, help="Print the stored table, and run nothing.")
@click.option("--cifar10n", type=click.IntRange(50, 50_000), help="Audit this many images instead.")
@click.option("--mnist-test", is_flag=True, help="Or MNIST's test set.")
@click.option("--results", type=click.Path(dir_okay=False, path_type=Path), default=RESULTS)
def main(
    only: str,
    tables: Path,
    show: bool,
    cifar10n: int | None,
    mnist_test: bool,
    results: Path,
) -> None:
    def stored() -> dict[str, Any]:
        return json.loads(results.read_text()) if results.exists() else {}

    def keep(name: str, result: object) -> None:
        results.parent.mkdir(parents=True, exist_ok=True)
        results.write_text(json.dumps(stored() | {name: result}, indent=1) + "\n")
        click.echo(f"{name}: {json.dumps(result)}")

    if cifar10n:
        kinds = ("aggregate", "random1", "worst")
        keep("cifar10n", {labels: extras.cifar10n(labels, cifar10n) for labels in kinds})
    elif mnist_test:
        keep("mnist-test", extras.rank_mnist_errors())
    else:
        if not (names := [name for name in CASES if only in name]):
            raise click.UsageError(f"no case matches {only!r}; they are {', '.join(CASES)}")
        with_cleanlab = importlib.util.find_spec("cleanlab") is not None
        if with_cleanlab and not show:
            keep("cleanlab-version", importlib.metadata.version("cleanlab"))
        for name in [] if show else names:
            try:
                draws = [CASES[name].draw(tables, seed) for seed in SEEDS]
            except InputError as error:
                click.echo(f"{name} is left out: {error}", err=True)
                continue
            keep(name, [contest(draw, CASES[name].is_table, with_cleanlab) for draw in draws])
        click.echo(markdown({name: found for name in names if (found := stored().get(name))}))


if __name__ == "__main__":
    main()
