"""``jaxnoise clean``."""

from pathlib import Path
from typing import Any

import click

from jaxnoise.cli import _options


@click.command()
@click.argument("data")
@click.option(
    "--labels",
    metavar="FILE",
    required=True,
    help="The file that the review page saves, or any table of id and label.",
)
@_options.out_option("PATH", "A new file with DATA's suffix, or a new folder.")
@_options.label_column_option
@_options.label_separator_option
@_options.annotator_column_option
@_options.ignore_column_option
@click.option("--json", "as_json", is_flag=True, help="Print every change as JSON.")
def clean(data: str, labels: str, out: Path, as_json: bool, **options: Any) -> None:
    """Copy DATA, with a review's decisions applied.

    The copy has DATA's own format. Only the decided labels differ, and the removed examples are
    left out. Name the columns as you did for the audit.
    """
    import jaxnoise.data

    cleaned = jaxnoise.data.clean(data, labels, out, **_options.given(options))
    if as_json:
        _options.print_json(cleaned.summary())
    else:
        click.echo(cleaned)
