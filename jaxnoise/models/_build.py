"""A network from its name: one of the papers', or a pretrained encoder to fine-tune."""

import inspect
import os
from pathlib import Path
from typing import Any

import flax.linen as nn

from jaxnoise._errors import InputError, unknown
from jaxnoise._ranges import COUNT, Range, whole
from jaxnoise.models._registry import MAKERS, dtype_name
from jaxnoise.models._tuned import HEAD_RATE, Tuned
from jaxnoise.models.encoders._registry import load_encoder
from jaxnoise.models.encoders._text_encoder import TextEncoder

TUNED = {
    "minilm": "Fine-tunes MiniLM, for English text.",
    "multilingual": "Fine-tunes a multilingual MiniLM, for text in other languages.",
    "dinov2": "Fine-tunes DINOv2, for photos.",
}


def build(name: str | os.PathLike[str], num_classes: int, **options: Any) -> nn.Module:
    """Make a built-in network by name.

    Args:
        name: One of ``names()``, or the folder or hub id of an encoder to fine-tune.
        num_classes: How many logits it gives.
        **options: Every network takes ``dtype``, which is the platform's by default. An encoder
            of text takes ``max_tokens``. The others take the options of the function of their
            name, among them ``init``, the scheme for the first weights. A ResNet takes ``stem``
            (``"cifar"`` or ``"imagenet"``) and ``width``, and some take ``pretrained``: True, or
            a safetensors file.

    Returns:
        A linen module, whose call takes ``train``.

    Examples:
        >>> build("resnet18", 10, width=32) == jaxnoise.models.resnet18(10, width=32)
        True
    """
    name = os.fspath(name)
    if name not in names() and name.isidentifier() and not Path(name, "config.json").is_file():
        raise unknown("model", name, names())
    maker = MAKERS.get(name, _tuned)
    parameters = inspect.signature(maker).parameters.values()
    known = [one.name for one in parameters if one.kind is one.KEYWORD_ONLY]
    for option in options.keys() - set(known):
        raise unknown(f"{name} option", option, known)
    return (
        _tuned(name, num_classes, **options) if maker is _tuned else maker(num_classes, **options)
    )


def names() -> dict[str, str]:
    """Each name that ``build`` takes, with a line about it."""
    return {name: maker.__doc__ or "" for name, maker in MAKERS.items()} | TUNED


def _tuned(
    name: str, num_classes: int, *, max_tokens: int | None = None, dtype: str | None = None
) -> nn.Module:
    encoder, dtype = load_encoder(name), dtype_name(dtype)
    if max_tokens is not None:
        if not isinstance(encoder, TextEncoder):
            raise InputError(f"{name} reads images, and no tokens; leave model.max_tokens out")
        max_tokens = whole("model.max_tokens", max_tokens, Range(3, encoder.max_tokens))
    classes = whole("num_classes", num_classes, COUNT)
    body, speed = encoder.trainable(dtype), HEAD_RATE / encoder.tuning_rate
    return Tuned(encoder.name, encoder.kind == "images", body, speed, classes, max_tokens, dtype)
