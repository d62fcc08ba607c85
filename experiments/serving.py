"""Whether the manual's lines for an ONNX model agree with ``predict``, where there is no JAX.

    python -m venv bare && bare/bin/pip install onnxruntime tokenizers pillow numpy
    python -m experiments.serving NAME RUN DATA --python bare/bin/python

DATA is a table of texts or a folder of photos. The record goes to ``results/serving/NAME.json``.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import jaxnoise
from jaxnoise import data
from jaxnoise.features._internal import text_reading

HERE = Path(__file__).parent
MANUAL = HERE.parent / "docs" / "models.md"
AROUND_THE_LINES = """
import importlib.metadata, importlib.util, json
assert importlib.util.find_spec("jax") is None
texts = paths = json.load(open("examples.json"))
{}
versions = {{name: importlib.metadata.version(name) for name in ("onnxruntime", "tokenizers")}}
print(json.dumps([predicted, probabilities.tolist(), versions]))
"""


def lines_of_the_manual(word: str) -> str:
    blocks = re.findall(r"^```py\n(.*?)^```", MANUAL.read_text("utf-8"), re.M | re.S)
    return next(block for block in blocks if "onnxruntime" in block and word in block)


def measure(run: jaxnoise.Run, source: Path, count: int, python: Path) -> dict[str, Any]:
    dataset, reading = data.load_like(source, run.schema), text_reading(run.schema)
    dataset = dataset.take(np.random.default_rng(0).permutation(len(dataset))[:count])
    if reading and dataset.table:
        examples = dataset.table.columns[reading.columns[0]].tolist()
    else:
        examples = [str(source.absolute() / name) for name in dataset.ids]
    program = AROUND_THE_LINES.format(lines_of_the_manual("tokenizer" if reading else "Image"))
    with tempfile.TemporaryDirectory() as folder:
        run.export(Path(folder, "model.onnx"))
        Path(folder, "examples.json").write_text(json.dumps(examples))
        printed = subprocess.check_output([python.absolute(), "-I", "-c", program], cwd=folder)
    predicted, probabilities, versions = json.loads(printed)
    wanted = run.predict_proba(dataset)
    return {
        "encoder": run.schema.backbone,
        "model": run.config["model"]["name"],
        "wording": bool(reading and reading.wording),
        "examples": len(dataset),
        "agreeing": int(np.sum(np.asarray(run.classes)[wanted.argmax(1)] == predicted)),
        "largest_difference": float(f"{np.abs(wanted - probabilities).max():.1e}"),
        "versions": {"jaxnoise": jaxnoise.__version__, **versions},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("name")
    parser.add_argument("run")
    parser.add_argument("data", type=Path)
    parser.add_argument("--python", type=Path, required=True)
    parser.add_argument("--examples", type=int, default=200)
    parser.add_argument("--results", type=Path, default=HERE / "results" / "serving")
    args = parser.parse_args()
    figures = measure(jaxnoise.load_run(args.run), args.data, args.examples, args.python)
    print(text := json.dumps(figures, indent=1))
    args.results.mkdir(parents=True, exist_ok=True)
    (args.results / f"{args.name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
