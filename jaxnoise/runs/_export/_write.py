"""Choosing an export's format by its name, and describing it to the user."""

from pathlib import Path

import jax

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.runs._export._served import Served, is_onnx
from jaxnoise.runs._export._stablehlo import write_stablehlo

_ALSO = {
    "set": "\na label applies if its probability is above its entry in the metadata's thresholds",
    "word": "\nits second output, tags, is the best valid sequence, as positions in those classes",
}


def export(served: Served, path: Path) -> str:
    """Returns what the model takes and gives, in words."""
    classes = list(served.schema.classes)
    if not is_onnx(path):
        write_stablehlo(served.logits, served.one, path)
        return (
            f"it takes the rows that run.inputs gives\nits logits are for the classes {classes}\n"
            f"JAX {jax.__version__} wrote it, and only a JAX up to 6 months newer or 3 weeks older "
            "is sure to read it; an .onnx file lasts, and holds the encoder too"
        )
    try:
        from jaxnoise.runs._export._onnx import write_onnx
    except ModuleNotFoundError as error:
        raise InputError(
            f'writing ONNX needs {error.name}; pip install "jaxnoise[onnx]"'
        ) from error
    takes = write_onnx(served, path)
    return (
        f"it takes {takes}\nit gives probabilities for the classes in its metadata: "
        f"{listed(list(map(repr, classes)), 10)}{_ALSO.get(served.schema.kind, '')}"
    )
