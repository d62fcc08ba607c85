"""The papers' networks by name. Every option is a JSON value, so that a run can record it."""

import inspect
import os
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import flax.linen as nn

from jaxnoise._errors import InputError, unknown
from jaxnoise._ranges import COUNT, whole
from jaxnoise.models._initializers import SCHEMES
from jaxnoise.models._layers import BuiltInNetwork
from jaxnoise.models._resnet import ResNet
from jaxnoise.models._small import CNN, MLP, CoTeachingCNN

Pretrained = bool | str | os.PathLike[str]


def mlp(
    num_classes: int,
    *,
    hidden: Sequence[int] = (128, 128),
    dropout: float = 0.0,
    init: str = "lecun",
    dtype: str | None = None,
) -> nn.Module:
    """Dense ReLU layers on the flattened input; linear if hidden is empty."""
    if not isinstance(hidden, list | tuple):
        raise InputError(f"model.hidden is {hidden!r}; give a list of widths, such as [128, 128]")
    widths = tuple(whole("each of model.hidden", width, COUNT) for width in hidden)
    return MLP(*_common("mlp", num_classes, init, dtype), hidden=widths, dropout=_rate(dropout))


def cnn4(num_classes: int, *, init: str = "apl", dtype: str | None = None) -> nn.Module:
    """The 4-layer CNN of Ma et al. (2020), for MNIST."""
    return CNN(*_common("cnn4", num_classes, init, dtype), stages=((32,), (64,)), dense=128)


def cnn8(num_classes: int, *, init: str = "apl", dtype: str | None = None) -> nn.Module:
    """The 8-layer CNN of Ma et al. (2020), for CIFAR-10."""
    stages = ((64, 64), (128, 128), (196, 196))
    return CNN(*_common("cnn8", num_classes, init, dtype), stages=stages, dense=256)


def coteaching_cnn(
    num_classes: int, *, dropout: float = 0.25, init: str = "pytorch", dtype: str | None = None
) -> nn.Module:
    """The 9-convolution network of Co-teaching (Han et al., 2018)."""
    common = _common("coteaching_cnn", num_classes, init, dtype)
    return CoTeachingCNN(*common, dropout=_rate(dropout))


def jocor_cnn(num_classes: int, *, init: str = "pytorch", dtype: str | None = None) -> nn.Module:
    """The 6-convolution network of JoCoR (Wei et al., 2020)."""
    stages = ((64, 64), (128, 128), (196, 16))
    return CNN(*_common("jocor_cnn", num_classes, init, dtype), stages=stages)


def resnet18(
    num_classes: int,
    *,
    stem: str | None = None,
    width: int = 64,
    pretrained: Pretrained = False,
    init: str = "pytorch",
    dtype: str | None = None,
) -> nn.Module:
    """ResNet-18, the DGCE paper's network; with the CIFAR stem unless it is pretrained."""
    common = _common("resnet18", num_classes, init, dtype)
    return _resnet(common, "basic", (2, 2, 2, 2), stem, width, pretrained)


def resnet34(
    num_classes: int,
    *,
    stem: str | None = None,
    width: int = 64,
    pretrained: Pretrained = False,
    init: str = "pytorch",
    dtype: str | None = None,
) -> nn.Module:
    """ResNet-34; with the CIFAR stem unless it is pretrained."""
    common = _common("resnet34", num_classes, init, dtype)
    return _resnet(common, "basic", (3, 4, 6, 3), stem, width, pretrained)


def resnet50(
    num_classes: int,
    *,
    stem: str = "imagenet",
    width: int = 64,
    pretrained: Pretrained = False,
    init: str = "torchvision",
    dtype: str | None = None,
) -> nn.Module:
    """ResNet-50 with the ImageNet stem, for WebVision and Clothing1M."""
    common = _common("resnet50", num_classes, init, dtype)
    return _resnet(common, "bottleneck", (3, 4, 6, 3), stem, width, pretrained)


def preact_resnet18(
    num_classes: int,
    *,
    stem: str = "cifar",
    width: int = 64,
    init: str = "pytorch",
    dtype: str | None = None,
) -> nn.Module:
    """Pre-activation ResNet-18, as in the code of mixup and DivideMix."""
    common = _common("preact_resnet18", num_classes, init, dtype)
    return _resnet(common, "preact", (2, 2, 2, 2), stem, width, False)


def gjs_resnet(
    num_classes: int,
    *,
    stem: str = "cifar",
    width: int = 32,
    init: str = "pytorch",
    dtype: str | None = None,
) -> nn.Module:
    """The narrow three-stage pre-activation ResNet of the GJS paper's code."""
    common = _common("gjs_resnet", num_classes, init, dtype)
    return _resnet(common, "gjs", (5, 5, 5), stem, width, False)


MAKERS: dict[str, Callable[..., nn.Module]] = {
    "mlp": mlp,
    "cnn4": cnn4,
    "cnn8": cnn8,
    "resnet18": resnet18,
    "resnet34": resnet34,
    "resnet50": resnet50,
    "preact_resnet18": preact_resnet18,
    "gjs_resnet": gjs_resnet,
    "coteaching_cnn": coteaching_cnn,
    "jocor_cnn": jocor_cnn,
}


def describe(network: BuiltInNetwork) -> dict[str, Any]:
    """The arguments of ``build`` that make this network."""
    spec = {"name": network.architecture, "num_classes": network.num_classes}
    for option in list(inspect.signature(MAKERS[network.architecture]).parameters)[1:]:
        value = getattr(network, "scheme" if option == "init" else option)
        spec[option] = list(value) if isinstance(value, tuple) else value
    return spec


def dtype_name(dtype: Any) -> str | None:
    dtype = getattr(dtype, "__name__", dtype)  # jnp.bfloat16 serves as its name.
    return None if dtype is None else _choice("dtype", dtype, ("float32", "bfloat16"))


def _common(name: str, num_classes: int, init: str, dtype: Any) -> tuple[str, int, str, str | None]:
    return (
        name,
        whole("num_classes", num_classes, COUNT),
        _choice("init", init, tuple(SCHEMES)),
        dtype_name(dtype),
    )


def _resnet(
    common: tuple[str, int, str, str | None],
    block: str,
    depths: tuple[int, ...],
    stem: str | None,
    width: int,
    pretrained: Pretrained,
) -> nn.Module:
    if not isinstance(pretrained, bool | str | os.PathLike):
        raise InputError(f"model.pretrained is {pretrained!r}; give true or a safetensors file")
    stem = _choice("stem", stem or ("imagenet" if pretrained else "cifar"), ("cifar", "imagenet"))
    if pretrained is True and (stem, width) != ("imagenet", 64):
        raise InputError("the pretrained weights have stem 'imagenet' and width 64; use those")
    return ResNet(
        *common,
        block=block,
        depths=depths,
        stem=stem,
        width=whole("model.width", width, COUNT),
        pretrained=pretrained if isinstance(pretrained, bool) else os.fspath(pretrained),
    )


def _choice(option: str, value: Any, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise unknown(f"model.{option}", value, choices)
    return str(value)


def _rate(value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise InputError(f"model.dropout must be at least 0 and below 1, not {value!r}")
    return float(value)
