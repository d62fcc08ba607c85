"""Run the papers' tables and figures, and print ours beside the published values.

python -m experiments.reproduce                      # what there is
python -m experiments.reproduce dgce-table2 --list   # its cells and their cost
python -m experiments.reproduce dgce-table2 --cells dgce/sym60 --cells 'gce/*' --seeds 1
"""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import click
import filelock

from experiments.papers import _figures, _runner, _tables
from experiments.papers._catalogue import EXPERIMENTS
from experiments.papers._cost import cost
from experiments.papers._datasets import DATASETS, make_tiny
from experiments.papers._experiment import Entry
from experiments.papers._results import RESULTS, ROOT, Results
from jaxnoise import InputError, TrainingError

FOLDER = click.Path(file_okay=False, path_type=Path)
Job = tuple[Entry, int]


def parse_shard(context: click.Context, option: click.Parameter, text: str) -> slice:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    return slice(int(match[1]) - 1, None, int(match[2]))


def parse_data(
    context: click.Context, option: click.Parameter, pairs: Sequence[str]
) -> dict[str, str]:
    sources = {name: path for name, _, path in (pair.partition("=") for pair in pairs)}
    if not all(name in DATASETS and path for name, path in sources.items()):
        raise click.BadParameter(f"write NAME=PATH, with NAME one of {', '.join(DATASETS)}")
    return sources


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)), metavar="EXPERIMENT...")
@click.option("--list", "listing", is_flag=True, help="List the cells and their cost; run nothing.")
@click.option("--show", is_flag=True, help="Print the results so far; run nothing.")
@click.option(
    "--cells",
    multiple=True,
    metavar="PATTERN",
    help="Only these, in this order: [DATASET/]ROW/COLUMN, with * for anything.",
)
@click.option(
    "--shard",
    default="1/1",
    callback=parse_shard,
    metavar="I/N",
    help="Every Nth run, from the Ith.",
)
@click.option("--seeds", default=3, type=click.IntRange(1), help="Seeds a cell; the papers use 3.")
@click.option("--tiny", is_flag=True, help="A quick check on made-up data; nothing is kept.")
@click.option(
    "--data", multiple=True, callback=parse_data, metavar="NAME=PATH", help="Where a data set lies."
)
@click.option("--runs", type=FOLDER, default=ROOT / "runs", help="Folder for checkpoints.")
@click.option("--results", type=FOLDER, default=RESULTS, help="Folder for result files.")
@click.option("--figures", type=FOLDER, default=_figures.FIGURES, help="Folder for figures.")
@click.option("--quiet", is_flag=True, help="Show no progress within a run.")
@click.pass_context
def main(
    context: click.Context,
    names: tuple[str, ...],
    listing: bool,
    show: bool,
    cells: tuple[str, ...],
    shard: slice,
    seeds: int,
    tiny: bool,
    data: dict[str, str],
    runs: Path,
    results: Path,
    figures: Path,
    quiet: bool,
) -> None:
    """Reproduce tables and figures. Run the same command again to resume."""
    if not names:
        click.echo(_tables.aligned([[name, each.title] for name, each in EXPERIMENTS.items()]))
        return
    if tiny:
        scratch = Path(context.with_resource(tempfile.TemporaryDirectory()))
        runs, results, figures = scratch / "runs", scratch / "results", scratch / "figures"
    experiments, store = [EXPERIMENTS[name] for name in names], Results(results)
    try:
        entries = _runner.choose(experiments, cells)
        # Seed by seed, so that an interrupted table is wide before it is deep.
        jobs = [(entry, seed) for seed in range(seeds) for entry in entries][shard]
        if listing:
            click.echo(cost_table(jobs, store))
            return
        if tiny:
            used = {entry.cell.dataset for entry, _ in jobs}
            data = {name: str(make_tiny(name, scratch)) for name in used}
        failures = 0 if show else run_jobs(jobs, data, runs, store, tiny=tiny, quiet=quiet)
    except InputError as error:
        click.echo(f"Error: {error}", err=True)
        context.exit(2)
    for experiment in experiments:
        click.echo(f"{experiment.title}{' (tiny: made-up data)' if tiny else ''}")
        click.echo(_tables.side_by_side(experiment, store))
        if path := _figures.draw(experiment, store, figures):
            click.echo(f"Drew {path}")
    context.exit(1 if failures else 0)


def run_jobs(
    jobs: Sequence[Job],
    data: Mapping[str, str],
    runs: Path,
    store: Results,
    *,
    tiny: bool,
    quiet: bool,
) -> int:
    """Run what has no result yet, in this process so as to share compilations; count failures."""
    jobs = [(entry, seed) for entry, seed in jobs if not store.path(entry.cell, seed).exists()]
    for name in {entry.cell.dataset for entry, _ in jobs}:
        if DATASETS[name].needs_folder and name not in data:
            raise InputError(f"{DATASETS[name].title} is not downloaded; pass --data {name}=FOLDER")
    failures = 0
    for number, (entry, seed) in enumerate(jobs, 1):
        cell, title = entry.cell, f"[{number}/{len(jobs)}] {entry.label}, seed {seed}"
        workdir = runs / f"{cell.name}.seed{seed}"
        runs.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(f"{workdir}.lock", timeout=0):
                if store.path(cell, seed).exists():
                    continue
                click.echo(title, err=True)
                source = data.get(cell.dataset, cell.dataset)
                record = _runner.train(cell, seed, source, workdir, tiny=tiny, progress=not quiet)
                store.save(cell, seed, record)
                click.echo(f"{title}: {record['final']} in {record['seconds']} s", err=True)
        except filelock.Timeout:
            click.echo(f"{title}: another process is running it", err=True)
        except TrainingError as error:
            click.echo(f"{title}: {error}", err=True)
            failures += 1
    return failures


def cost_table(jobs: Sequence[Job], store: Results) -> str:
    seeds: dict[str, list[Job]] = {}
    for entry, seed in jobs:
        seeds.setdefault(entry.cell.name, []).append((entry, seed))
    rows = [["cell", "epochs", "images", "FLOPs", "seeds done"]]
    runs_left, flops_left = 0, 0.0
    for group in seeds.values():
        first, _ = group[0]
        label, (epochs, images, flops) = first.label, cost(first.cell)
        done = sum(store.path(entry.cell, seed).exists() for entry, seed in group)
        rows.append([label, str(epochs), f"{images:,.0f}", f"{flops:.1e}", f"{done}/{len(group)}"])
        runs_left += len(group) - done
        flops_left += (len(group) - done) * flops
    total = f"Images and FLOPs are estimates for one seed. {runs_left} runs left"
    return f"{_tables.aligned(rows)}\n{total}: {flops_left:.1e} FLOPs."


if __name__ == "__main__":
    main()
