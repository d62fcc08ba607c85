"""What a cell costs, worked out without data or training."""

import functools
from typing import Any, NamedTuple

import jax
import numpy as np

from experiments._datasets import DATASETS
from experiments._experiment import Cell
from jaxnoise import models, recipes

# Roughly how often an epoch sends each example forward and back, over all networks and views.
# A pass without gradients counts a third.
PASSES = {
    "gjs": 2.0,
    "coteaching": 2.0,
    "jocor": 2.0,
    "dividemix": 7.0,
    "m_correction": 1.8,
    "complementary": 3.5,
}


class Cost(NamedTuple):
    """One seed of a cell, without its evaluation on the test set."""

    epochs: int
    images: float
    flops: float


def cost(cell: Cell) -> Cost:
    facts = DATASETS[cell.dataset]
    settings = recipes.resolve(dataset=cell.dataset, **cell.arguments)
    examples = settings.get("balanced_examples") or cell.settings.get("data.limit", facts.examples)
    images = settings["epochs"] * examples * PASSES.get(cell.method or "", 1.0)
    forward = forward_flops(facts.shape, num_classes=facts.num_classes, **settings["model"])
    # The backward pass costs two forward passes.
    return Cost(settings["epochs"], images, 3 * forward * images)


@functools.cache
def forward_flops(shape: tuple[int, ...], **model: Any) -> float:
    """XLA's count of the operations that classify one image."""
    module = models.build(**model)
    image = jax.ShapeDtypeStruct((1, *shape), np.float32)
    with jax.default_device(jax.devices("cpu")[0]):
        variables = jax.eval_shape(module.init, jax.random.key(0), image)
        return jax.jit(module.apply).lower(variables, image).cost_analysis()["flops"]
