"""``jaxnoise train`` and ``jaxnoise sweep``."""

from pathlib import Path
from typing import Any

import click

from jaxnoise.cli import _options


def print_result(result: dict[str, Any]) -> None:
    for name, value in result.items():
        if value is not None and name.endswith(("_accuracy", "_rate", "_f1")):
            label = "labels changed" if name == "noise_rate" else name.replace("_", " ")
            click.echo(f"{label}: {value:.2%}")


@click.command()
@_options.training_options
@_options.cluster_options
def train(
    data: str,
    out: Path,
    as_json: bool,
    distributed: bool,
    coordinator: str | None,
    rank: tuple[int, int] | None,
    **options: Any,
) -> None:
    """Train a classifier on DATA.

    DATA is a table with a column called label, a folder with a subfolder of images for each class,
    an .npz, a named set (see `jaxnoise list`) or tfds:NAME. Only --out is needed.
    """
    prints = _options.start_jax(distributed, coordinator, rank)
    from jaxnoise import recipes

    run = recipes.train(data, out, **_options.given(options))
    if prints and as_json:
        _options.print_json(run.result)
    elif prints:
        print_result(run.result)
        click.echo(f"run: {out}")


@click.command()
@_options.training_options
@click.option(
    "--vary",
    metavar="KEY=A,B",
    multiple=True,
    callback=_options.assignments(_options.parse_values),
    help="Values to try for a setting, such as loss.q_end=1.2,1.5 or loss=ce,gce. Repeatable.",
)
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="How many seeds to train for each combination, starting at --seed.",
)
@click.option(
    "--search",
    is_flag=True,
    help="Compare the settings on a held-out tenth, then retrain the best on all the data.",
)
@click.option(
    "--shard",
    metavar="I/N",
    default="0/1",
    callback=_options.one_of_many,
    help="Divide the work among N jobs, and do job I, counted from 0.",
)
@click.option(
    "--table",
    type=click.Choice(["markdown", "latex", "csv"]),
    help="Print the summary as a table for a paper.",
)
@click.option(
    "--pivot",
    metavar="SETTING",
    help="Give the table a column for each value of a varied setting, with the best in bold.",
)
def sweep(
    data: str,
    out: Path,
    as_json: bool,
    vary: dict[str, list[Any]],
    seeds: int,
    seed: int | None,
    search: bool,
    shard: tuple[int, int],
    table: Any,
    pivot: str | None,
    **options: Any,
) -> None:
    """Train every combination of settings and seeds."""
    if pivot is not None and pivot not in vary:
        raise click.UsageError(f"--pivot {pivot} names no varied setting; add --vary {pivot}=...")
    _options.start_jax()
    from jaxnoise import recipes

    first = seed or 0
    found = recipes.sweep(
        data,
        out,
        vary=vary,
        seeds=range(first, first + seeds),
        search=search,
        shard=shard,
        **_options.given(options),
    )
    if as_json:
        _options.print_json({"rows": found.rows, "chosen": found.chosen})
        return
    click.echo(found.table(table or "markdown", pivot=pivot) if table or pivot else found)
    if search and found.chosen is None:
        click.echo("When every shard has ended, run them again to retrain the best settings.")
