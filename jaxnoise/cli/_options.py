"""The options that train, sweep and audit share, and the values that they take."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_WORDS = {"none": None, "null": None, "true": True, "false": False}


def parse_value(text: str) -> Any:
    """A TOML value or ``none``. Anything else is text, so that names need no quotes."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return tomllib.loads(f"value = {re.sub(r'^(?=[.][0-9])', '0', text)}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def parse_values(text: str) -> list[Any]:
    """Values between commas. Lists and tables, which have commas of their own, stay whole."""
    whole = parse_value(f"[{text}]")
    return whole if isinstance(whole, list) else [parse_value(part) for part in text.split(",")]


def assignments(parse: Callable[[str], Any]) -> Callable[..., dict[str, Any]]:
    def callback(_context: Any, _option: Any, given: tuple[str, ...]) -> dict[str, Any]:
        parts = [text.partition("=") for text in given]
        for key, _, value in parts:
            if not key.strip() or not value.strip():
                raise click.BadParameter(f"{key!r} must be KEY=VALUE, such as loss.q_end=1.7")
        return {key.strip(): parse(value) for key, _, value in parts}

    return callback


def one_of_many(_context: Any, _option: Any, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or int(match[1]) >= int(match[2]):
        raise click.BadParameter(f"{text!r} must be I/N with I from 0 to N-1, such as 0/4")
    return int(match[1]), int(match[2])


def _local_path(_context: Any, _option: Any, path: Path) -> Path:
    if re.match(r"\w{2,}:/", path.as_posix()):
        raise click.BadParameter(
            "this is the address of a bucket; mount it, or write locally and copy afterwards"
        )
    return Path(os.path.expanduser(path))  # noqa: PTH111  # Shells leave the ~ in --out=~/run.


def out_option(metavar: str, text: str, default: str | None = None) -> Any:
    kind = click.Path(
        path_type=Path, file_okay=metavar != "DIR", dir_okay=metavar in ("DIR", "PATH")
    )
    need: dict[str, Any] = {"default": default} if default else {"required": True}
    return click.option(
        "--out",
        metavar=metavar,
        type=kind,
        callback=_local_path,
        help=text,
        **need,
    )


def _combined(*decorators: Any) -> Callable[[Any], Any]:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


label_column_option = click.option(
    "--label-column",
    metavar="NAME",
    multiple=True,
    callback=lambda _context, _option, names: names[0] if len(names) == 1 else names,
    help="The table's column of labels. Repeat it for each labeller.  [default: label]",
)
label_separator_option = click.option(
    "--label-separator",
    metavar="SIGN",
    help="The sign between several labels in one cell, as in billing#refund.",
)
annotator_column_option = click.option(
    "--annotator-column",
    metavar="NAME",
    help="The column that says who voted, in a table with a row for each vote.",
)
ignore_column_option = click.option(
    "--ignore-column",
    "ignore_columns",
    metavar="NAME",
    multiple=True,
    help="A column that the model must not see. Repeatable.",
)

training_options = _combined(
    click.argument("data"),
    out_option("DIR", "The folder to write. The same command again resumes it."),
    click.option(
        "--recipe",
        metavar="NAME|FILE",
        help="A set of settings, such as a paper's. Without one, the defaults fit the data.",
    ),
    click.option(
        "--model",
        metavar="NAME",
        help="A network (see `jaxnoise list`), or an encoder to fine-tune.",
    ),
    click.option("--loss", metavar="NAME", help="A loss, such as dgce or nce+rce."),
    click.option("--method", metavar="NAME", help="A training method, such as elr."),
    click.option(
        "--noise",
        metavar="KIND:RATE",
        help="Make labels wrong for an experiment, as in symmetric:0.4. The other kinds are "
        "symmetric_inclusive, asymmetric and instance.",
    ),
    click.option(
        "--backdoor",
        metavar="KIND:RATE",
        help="Plant a local or global trigger for an experiment, as in local:0.002.",
    ),
    click.option(
        "--labels",
        metavar="KEY|FILE",
        help="Use other labels: the file that the review page saves, or a column of the data.",
    ),
    label_column_option,
    label_separator_option,
    click.option(
        "--trusted", metavar="FILE", help="A table of id and label that is known to be right."
    ),
    click.option(
        "--labels-are",
        type=click.Choice(["judgements", "outcomes"]),
        help="Judgements are made by looking at the inputs; outcomes have chance in them. By "
        "default, texts and pictures have judgements.",
    ),
    ignore_column_option,
    click.option(
        "--keep-column",
        "keep_columns",
        metavar="NAME",
        multiple=True,
        help="Use a column that looks like an identifier or made from the label. Repeatable.",
    ),
    click.option(
        "--group-column",
        metavar="NAME",
        help="A column that ties rows together, such as a patient's number.",
    ),
    annotator_column_option,
    click.option(
        "--encoder",
        metavar="NAME|FOLDER|none",
        help="The pretrained network for images or text, such as dinov2 or multilingual.",
    ),
    click.option("--test", metavar="DATA", help="A test set, evaluated after each epoch."),
    click.option("--epochs", type=int, metavar="N", help="How many passes to make over the data."),
    click.option(
        "--batch-size", type=int, metavar="N", help="Examples in a step, over all devices."
    ),
    click.option("--seed", type=int, metavar="S", help="Decides every random draw.  [default: 0]"),
    click.option(
        "--set",
        "settings",
        metavar="KEY=VALUE",
        multiple=True,
        callback=assignments(parse_value),
        help="Any setting of a recipe, such as loss.q_end=1.7. Repeatable.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
)

cluster_options = _combined(
    click.option("--distributed", is_flag=True, help="Join a Slurm, Open MPI or TPU cluster."),
    click.option("--coordinator", metavar="HOST:PORT", help="Join the cluster at this address."),
    click.option("--rank", metavar="I/N", callback=one_of_many, help="This process, from 0."),
)


def start_jax(distributed: bool = False, coordinator: Any = None, rank: Any = None) -> bool:
    """Set JAX up, and say whether this is the process that prints."""
    if (coordinator is None) != (rank is None):
        raise click.UsageError("--coordinator and --rank go together; give both")
    import jax

    from jaxnoise.training._internal import process

    process.share_the_gpu()
    if not (distributed or coordinator):
        # Not in a cluster: only one process would write the cache, and on the next launch it would
        # skip tuning that the others wait for it to share.
        process.cache_compilations()
        process.use_all_cores()
        return True
    try:
        process.join_cluster(coordinator, rank)
    except ValueError as error:
        raise click.UsageError(
            f"no cluster was found; give --coordinator and --rank ({error})"
        ) from None
    return jax.process_index() == 0


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, which are named as the arguments of ``recipes.train``."""
    return {name: value for name, value in options.items() if value not in (None, (), {})}


def print_json(value: Any) -> None:
    click.echo(json.dumps(value))
