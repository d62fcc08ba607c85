"""The papers' networks as linen modules, and pretrained encoders to fine-tune."""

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
