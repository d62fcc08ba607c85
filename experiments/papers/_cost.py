"""What a cell costs, worked out without data or training."""

from typing import NamedTuple

from experiments.papers._datasets import DATASETS
from experiments.papers._experiment import Cell
from jaxnoise import recipes

# Millions of multiply-adds that classify one image, by network and the image's side.
MULTIPLY_ADDS = {
    ("cnn4", 28): 4.2,
    ("cnn4", 32): 6.1,
    ("cnn8", 32): 133.5,
    ("coteaching_cnn", 32): 745.5,
    ("gjs_resnet", 32): 275.6,
    ("jocor_cnn", 32): 112.4,
    ("preact_resnet18", 32): 555.4,
    ("preact_resnet18", 64): 2221.7,
    ("resnet18", 32): 555.4,
    ("resnet34", 32): 1159.4,
    ("resnet50", 224): 4087.2,
}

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
    forward = 2e6 * MULTIPLY_ADDS[settings["model"]["name"], facts.shape[0]]
    # The backward pass costs two forward passes.
    return Cost(settings["epochs"], images, 3 * forward * images)
