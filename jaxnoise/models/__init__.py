"""The papers' networks as linen modules, and pretrained features."""

from jaxnoise.models._embed import embed
from jaxnoise.models._registry import (
    build,
    cnn4,
    cnn8,
    coteaching_cnn,
    gjs_resnet,
    jocor_cnn,
    mlp,
    names,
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
    "embed",
    "gjs_resnet",
    "jocor_cnn",
    "mlp",
    "names",
    "preact_resnet18",
    "resnet18",
    "resnet34",
    "resnet50",
]
