"""``jaxnoise predict``."""

from pathlib import Path

import click

from jaxnoise.cli import _options


@click.command()
@click.argument("workdir", metavar="RUN")
@click.argument("source", metavar="DATA")
@_options.out_option("FILE.csv", "The table to write: id, predicted, confidence.")
def predict(workdir: str, source: str, out: Path) -> None:
    """Classify DATA with a trained RUN.

    DATA is as for train, an .npy of inputs, or one image. An .npz or a named set gives its
    test split, if it has one; a folder gives every image below it.
    """
    if out.exists() and Path(source).exists() and out.samefile(source):
        raise click.UsageError(f"--out would overwrite the inputs in {source}; give another file")
    _options.start_jax()
    import jaxnoise
    from jaxnoise.data._internal import write_csv

    run = jaxnoise.load_run(workdir)
    if not run.result:
        click.echo(f"warning: the run is unfinished, at {len(run.history)} epochs", err=True)
    dataset = jaxnoise.data.load_like(source, run.schema)
    probs = run.predict_proba(dataset)
    predicted = [run.classes[position] for position in probs.argmax(-1)]
    confidence = probs.max(-1).astype(float).round(6).tolist()
    out.parent.mkdir(parents=True, exist_ok=True)
    rows = zip(dataset.ids.tolist(), predicted, confidence, strict=True)
    write_csv(out, ["id", "predicted", "confidence"], rows)
    click.echo(f"{len(predicted)} predictions: {out}")
