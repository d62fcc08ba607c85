"""ImageNet weights in the safetensors files of timm and torchvision, read without PyTorch."""

import re
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.models import _hub
from jaxnoise.models._interface import Tree
from jaxnoise.models._resnet import ResNet

REPOSITORIES = {
    "resnet18": "timm/resnet18.a1_in1k@491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "resnet50": "timm/resnet50.a1_in1k@767268603ca0cb0bfe326fa87277f19c419566ef",
}
WEIGHTS = "model.safetensors"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORM_NAMES = {"scale": "weight", "offset": "bias", "mean": "running_mean", "var": "running_var"}


def locate(architecture: str, pretrained: bool | str) -> Path:
    """The file of weights: the user's, or the hub's, which is downloaded once."""
    if isinstance(pretrained, str):
        if not Path(pretrained).expanduser().is_file():
            raise InputError(f"there is no file of weights {pretrained!r}; give a safetensors file")
        return Path(pretrained).expanduser()
    if architecture not in REPOSITORIES:
        raise InputError(
            f"only {' and '.join(REPOSITORIES)} have weights to download; "
            f"for {architecture}, set pretrained to a safetensors file"
        )
    repository, _, revision = REPOSITORIES[architecture].partition("@")
    # Release 1.0 downloaded the main branch, and its runs must go on with those weights.
    return _hub.cached(repository, WEIGHTS, "main") or _hub.fetch(repository, WEIGHTS, revision)


def normalisation(module: object) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
    """The mean and std of RGB pixels from 0 to 1 that a pretrained built-in network expects."""
    is_resnet = isinstance(module, ResNet) and module.pretrained
    return (MEAN, STD) if is_resnet or getattr(module, "takes_pixels", False) else None


def read(path: Path) -> dict[str, np.ndarray]:
    with _opened(path) as file:
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def shapes(path: Path) -> dict[str, list[int]]:
    """The shape of each tensor, from the file's header alone."""
    with _opened(path) as file:
        return {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118


def _opened(path: Path) -> Any:
    from safetensors import SafetensorError, safe_open

    try:
        return safe_open(path, "numpy")
    except SafetensorError as error:
        raise InputError(
            f"{path.resolve()} is not a whole safetensors file; delete it and download it "
            "again, or save the weights with safetensors"
        ) from error


def load_into(network: Any, params: Tree, state: Tree) -> tuple[Tree, Tree]:
    """Replace the weights by the file's. The head stays new if the class count differs."""
    path = locate(network.architecture, network.pretrained)
    return convert(read(path), params, state, f"{path} does not fit {network.architecture}")


def convert(
    tensors: dict[str, np.ndarray], params: Tree, state: Tree, misfit: str
) -> tuple[Tree, Tree]:
    """Arrange PyTorch's tensors like ``params`` and ``state``, which need only have shapes."""
    unused = {name for name in tensors if not re.match(r"fc\.|.*num_batches_tracked", name)}

    def take(layer: str, leaf: str, like: Any) -> Any:
        name = torch_name(layer, leaf)
        value = tensors.get(name)
        if value is not None and value.ndim > 1:
            value = value.transpose(2, 3, 1, 0) if value.ndim == 4 else value.T
        if value is not None and value.shape == like.shape:
            unused.discard(name)
            return jnp.asarray(value, jnp.float32)
        if layer == "head":
            return like
        if name == "conv1.weight" and value is not None and value.shape[2] != like.shape[2]:
            raise InputError(f"{misfit} on images of {like.shape[2]} channels; use RGB or grey")
        problem = "is missing" if value is None else "has another shape"
        raise InputError(f"{misfit}: {name} {problem}; use that model's timm or torchvision file")

    new_params, statistics = (
        {
            layer: {leaf: take(layer, leaf, like) for leaf, like in leaves.items()}
            for layer, leaves in tree.items()
        }
        for tree in (params, state["batch_stats"])
    )
    if unused:
        raise InputError(f"{misfit}: it also has {min(unused)}; choose the model it was saved from")
    return new_params, {"batch_stats": statistics}


def torch_name(layer: str, leaf: str) -> str:
    if layer == "head":
        return "fc.weight" if leaf == "kernel" else "fc.bias"
    if layer == "stem":
        conv, norm = "conv1", "bn1"
    else:
        stage, index, part = layer.removeprefix("block").split("_")
        parts = ("downsample.0", "downsample.1") if part == "shortcut" else (part, f"bn{part[-1]}")
        conv, norm = (f"layer{stage}.{index}.{name}" for name in parts)
    return f"{conv}.weight" if leaf == "kernel" else f"{norm}.{NORM_NAMES[leaf]}"
