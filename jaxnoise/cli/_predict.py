"""``jaxnoise predict`` and ``jaxnoise export``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jaxnoise import _files
from jaxnoise.cli import _options

if TYPE_CHECKING:
    from jaxnoise import Run

_prior_option = click.option(
    "--prior",
    type=click.Choice(["balanced", "observed"]),
    help="Take all classes to be equally common, or as common as they were in training.",
)


def _opened(workdir: str) -> "Run":
    _options.start_jax()
    from jaxnoise import load_run

    run = load_run(workdir)
    if not run.result:
        click.echo(f"warning: the run is unfinished, at {len(run.history)} epochs", err=True)
    return run


@click.command()
@click.argument("workdir", metavar="RUN")
@click.argument("source", metavar="DATA")
@_options.out_option("FILE.csv", "The table to write: id, predicted, confidence, unfamiliar.")
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=1,
    metavar="K",
    help="Write the K likeliest classes, each with its probability.",
)
@_prior_option
def predict(workdir: str, source: str, out: Path, top: int, prior: Any) -> None:
    """Classify DATA with a trained RUN.

    DATA is as for train, an .npy of inputs, or one image. An .npz or a named set gives its
    test split, if it has one; a folder gives every image below it. The column unfamiliar is 1 for
    an input that is unlike any that RUN trained on, whatever its confidence.
    """
    if out.exists() and Path(source).exists() and out.samefile(source):
        raise click.UsageError(f"--out would overwrite the inputs in {source}; give another file")
    _files.check_output(out, _files.PREDICTIONS)
    run = _opened(workdir)
    import numpy as np

    from jaxnoise.data import load_like
    from jaxnoise.data._internal import values_of, write_csv

    if top > 1 and run.schema.kind != "class":
        raise click.UsageError(
            "--top ranks classes, and this run predicts sets or tag sequences; leave it out"
        )

    dataset = load_like(source, run.schema)
    each, marks = [], []
    for part in run._in_parts(dataset):
        encoded = run._encoded(part)  # Once, for both uses.
        each.append(run.predict_proba(encoded, prior=prior))
        if run._familiar is not None:
            marks += run._familiar.lacks(part, encoded).astype(int).tolist()
    probs = np.concatenate(each)
    columns = {"id": dataset.ids.tolist()}
    best = run._decided(probs, dataset)
    for rank, chosen in enumerate([best, *(-probs).argsort(-1, kind="stable").T[1:top]], 1):
        suffix = f"_{rank}" if rank > 1 else ""
        columns[f"predicted{suffix}"] = values_of(chosen, run.classes).tolist()
        if chosen.ndim == 1:
            confidence = probs[range(len(probs)), chosen]
        else:  # That the whole set is right.
            confidence = np.where(chosen, probs, 1 - probs).prod(1)
        columns[f"confidence{suffix}"] = confidence.astype(float).round(6).tolist()
    if marks:
        columns["unfamiliar"] = marks
    write_csv(out, columns, zip(*columns.values(), strict=True))
    click.echo(f"{len(probs)} predictions: {out}")
    if any(marks):
        click.echo(
            f"unfamiliar: {sum(marks)} unlike any training example, as about 1 in 100 ordinary "
            "inputs is; their classes are guesses"
        )


@click.command()
@click.argument("workdir", metavar="RUN")
@_options.out_option("FILE", "The model to write, such as model.onnx.")
@_prior_option
def export(workdir: str, out: Path, prior: Any) -> None:
    """Write RUN's model as a file that runs without jaxnoise.

    A name that ends in .onnx gives a model for onnxruntime, with the encoder and the class names
    in it, and for text a tokenizer.json beside it. Any other name gives a file of jax.export.
    """
    _files.check_output(out, _files.EXPORTED_MODEL)
    description = _opened(workdir).export(out, prior=prior)
    click.echo(f"model: {out}\n{description}")
