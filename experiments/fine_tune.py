"""Fine-tune an encoder on noisy labels with several losses, beside the frozen default.

python -m experiments.fine_tune train.csv test.csv                       # test.csv has true labels
python -m experiments.fine_tune train.csv test.csv --noise symmetric:0.2 # if train.csv is clean
python -m experiments.fine_tune train.csv test.csv --only ce --out results.json
"""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.metrics import balanced_accuracy_score

import jaxnoise
from jaxnoise import data, methods, recipes

ROWS = ("frozen", "ce", "dgce", "auto_dgce")


def figures(run: jaxnoise.Run, test: Path) -> dict[str, Any]:
    """The test labels are read once, after the last epoch."""
    examples = data.load_like(test, run.schema, labelled=True)
    true, predicted = np.asarray(run.classes)[examples.labels], run.predict(examples)
    return {
        "balanced_accuracy": round(100 * balanced_accuracy_score(true, predicted), 2),
        "labels_fitted": [round(100 * record["train_accuracy"], 1) for record in run.history],
        "examples": [len(run.labels), len(true)],
        **{key: run.config[key] for key in ("model", "optimizer", "epochs", "batch_size", "seed")},
    }


@click.command(help=__doc__)
@click.argument("train", type=click.Path(exists=True, path_type=Path))
@click.argument("test", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="minilm", help="The encoder: a name or a folder.")
@click.option("--only", multiple=True, default=ROWS, help="A loss, a method, or frozen.")
@click.option("--epochs", type=int, help="Of fine-tuning. By default fit's, equal for all losses.")
@click.option("--max-tokens", type=int, help="Fine-tune on fewer tokens of each text.")
@click.option("--noise", help="Label noise to inject, such as symmetric:0.2.")
@click.option("--seed", default=0)
@click.option("--out", type=click.Path(path_type=Path), help="A JSON file to add the results to.")
def main(
    train: Path,
    test: Path,
    model: str,
    only: tuple[str, ...],
    epochs: int | None,
    max_tokens: int | None,
    out: Path | None,
    **options: Any,
) -> None:
    settings = {"model.max_tokens": max_tokens, "epochs": epochs}
    for name in only:
        if name == "frozen":
            run = jaxnoise.fit(None, train, encoder=model, **options)
        else:
            choice: dict[str, Any] = {"method" if name in methods.names() else "loss": name}
            run = recipes.train(train, model=model, settings=settings, **choice, **options)
        found = figures(run, test)
        click.echo(f"{name}: {found['balanced_accuracy']:.1f}% balanced accuracy")
        if out:
            earlier = json.loads(out.read_text()) if out.exists() else {}
            out.write_text(json.dumps(earlier | {name: found}, indent=1) + "\n")


if __name__ == "__main__":
    main()
