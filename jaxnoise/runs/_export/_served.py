"""What an export needs of a run."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnoise.data import Schema

Function = Callable[[Any], jax.Array]


class Served(NamedTuple):
    schema: Schema
    one: jax.ShapeDtypeStruct  # An example as ``run.inputs`` gives it.
    logits: Function  # Of a batch of those, under the chosen prior.
    activation: Function  # From logits to probabilities.
    predict: Callable[[Any], np.ndarray]  # The probabilities of examples as the user has them.
    weights: Any
    metadata: dict[str, Any]

    def probabilities(self, inputs: Any) -> jax.Array:
        return self.activation(self.logits(inputs))


def is_onnx(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".onnx"
