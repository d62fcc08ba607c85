"""``jaxnoise demo``."""

import io
from pathlib import Path

import click

from jaxnoise import _files
from jaxnoise.cli import _options

NOISE = "symmetric:0.6"
# GCE's 0.9 is the DGCE paper's tuned value; experiments/README.md compares other fixed ones.
CONTENDERS = {"CE": "ce", "GCE, q = 0.9": "gce", "DGCE, q = 0.8 to 2": "dgce"}


@click.command()
@_options.out_option("DIR", "Where to save the plot.", default="jaxnoise-demo")
def demo(out: Path) -> None:
    """Watch cross entropy memorise wrong labels, and DGCE resist."""
    _files.check_output(out / "demo.png", _files.DEMO_PLOT)
    _options.start_jax()
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from jaxnoise import recipes, reports

    losses = {"loss": list(CONTENDERS.values())}
    trained = recipes.sweep("digits", recipe="demo", noise=NOISE, vary=losses)
    runs = dict(zip(CONTENDERS, trained, strict=True))
    title = f"Digits, with {trained[0].result['noise_rate']:.0%} of the training labels wrong"
    table = Table("Loss", title=title, box=box.SIMPLE_HEAD)
    columns = {
        "Test accuracy": "test_accuracy",
        "Right labels learnt": "right_label_accuracy",
        "Wrong labels memorised": "wrong_label_accuracy",
    }
    for header in columns:
        table.add_column(header, justify="right")
    for name, run in runs.items():
        table.add_row(name, *(f"{run.history[-1][key]:.1%}" for key in columns.values()))
    Console(width=90).print(table)
    reports.plot_memorization(runs).savefig(picture := io.BytesIO(), format="png", dpi=120)
    _files.write_output(out / "demo.png", picture.getvalue())
    click.echo(f"plot: {out / 'demo.png'}")
