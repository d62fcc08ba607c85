"""The papers' networks as linen modules, and pretrained encoders to fine-tune."""

import importlib
from typing import Any

from jaxnoise.models._build import build, names
from jaxnoise.models._registry import (
    cnn4,
    cnn8,
    coteaching_cnn,
    gjs_resnet,
    jocor_cnn,
    mlp,
    preact_resnet18,
    resnet18,
    resnet34,
    resnet50,
)

__all__ = [
    "build",
    "cnn4",
    "cnn8",
    "coteaching_cnn",
    "gjs_resnet",
    "jocor_cnn",
    "mlp",
    "names",
    "preact_resnet18",
    "resnet18",
    "resnet34",
    "resnet50",
]


def __getattr__(name: str) -> Any:
    if name == "embed":  # The manual gives `features.embed` this name too.
        return importlib.import_module("jaxnoise.features").embed
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
