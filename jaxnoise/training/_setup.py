"""Everything that defines a run, completed with defaults and checked before training."""

import dataclasses
import functools
import numbers
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxnoise import data, losses, methods, models
from jaxnoise._clock import traceable
from jaxnoise._errors import InputError
from jaxnoise.models._internal import as_model
from jaxnoise.training._defaults import Defaults, defaults_for
from jaxnoise.training._optimizer import as_optimizer
from jaxnoise.training._steps import Settings

LARGEST_SMALL_IMAGE = 64


@dataclasses.dataclass(frozen=True)
class Setup:
    module: Any
    train: data.Dataset
    test: data.Dataset | None
    settings: Settings
    epochs: int
    batch_size: int
    seed: int
    holdout: float
    balanced_examples: int | None
    devices: Sequence[Any] | None
    workdir: str | Path | None = None
    # What a recipe adds to config.json, and to result.json once it has a trained ``Run``.
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)
    final_figures: Callable[[Any], dict[str, float]] | None = None


def whole_number(name: str, value: Any, least: int, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        raise InputError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


def as_trained(dataset: data.Dataset, schema: data.Schema) -> data.Dataset:
    """Pass images through the frozen network, if the training set went through one."""
    if schema.backbone is None or not dataset.is_images:
        return dataset
    return models.embed(dataset, schema.backbone)


def default_backbone(train: data.Dataset) -> str | None:
    """Photos are too large and too few to learn from scratch, so they get frozen features."""
    photos = train.is_images and train.inputs.dtype == np.uint8
    return "resnet18" if photos and min(train.inputs.shape[1:3]) > LARGEST_SMALL_IMAGE else None


def read_splits(train: Any, test: Any) -> tuple[data.Dataset, data.Dataset | None]:
    splits = data.load(train)
    if test is None:
        return splits.train, splits.test
    schema = splits.train.schema
    return splits.train, as_trained(data.load_like(test, schema, labelled=True), schema)


def _method(loss: Any, method: Any, defaults: Callable[[], Defaults]) -> methods.Method:
    if isinstance(method, str):
        return methods.bind(method, loss)
    if method is None:
        return defaults().method if loss is None else methods.Plain(losses.bind(loss))
    if not isinstance(method, methods.Method):
        raise InputError(f"method must be a name or a methods.Method instance, not {method!r}")
    if loss is not None:
        raise InputError("a Method object brings its own loss; give the loss to it, not to fit")
    return method


def informed(method: methods.Method, train: data.Dataset) -> methods.Method:
    counts = np.bincount(np.asarray(train.labels), minlength=train.num_classes)

    def is_loss(node: Any) -> bool:
        return isinstance(node, losses.Loss)

    if any(leaf is method for leaf in jax.tree.leaves(method)):
        raise InputError(f"decorate {type(method).__name__} with @methods.pytree")
    return jax.tree.map(
        lambda node: node.for_labels(counts) if is_loss(node) else node, method, is_leaf=is_loss
    )


def make_setup(
    model: Any,
    train: Any,
    *,
    test: Any = None,
    loss: Any = None,
    method: Any = None,
    optimizer: Any = None,
    transform: data.Transform | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    workdir: str | Path | None = None,
    holdout: float = 0.0,
    balanced_examples: int | None = None,
    devices: Sequence[Any] | None = None,
) -> Setup:
    train, test = read_splits(train, test)
    if train.labels is None:
        raise InputError("the training set has no labels; pass (inputs, labels)")
    if model is None and (backbone := default_backbone(train)):
        train = models.embed(train, backbone)
        test = None if test is None else models.embed(test, backbone)
    defaults = functools.cache(lambda: defaults_for(train))
    if isinstance(model, str):
        model = models.build(model, train.num_classes)
    module = defaults().model if model is None else model
    if transform is None:
        # Users' own networks expect their inputs as they are.
        transform = data.Transform() if as_model(module).spec is None else defaults().transform
    method = informed(_method(loss, method, defaults), train)
    optimizer = as_optimizer(defaults().optimizer if optimizer is None else optimizer)
    if not (isinstance(holdout, numbers.Real) and 0 <= float(holdout) < 1):
        raise InputError(f"holdout is a share of the training set, in [0, 1), not {holdout!r}")
    if balanced_examples is not None:
        balanced_examples = whole_number("balanced_examples", balanced_examples, train.num_classes)
    return Setup(
        module=module,
        train=train,
        test=test if test is not None and test.labels is not None else None,
        settings=traceable(Settings(method, optimizer, transform)),
        epochs=whole_number("epochs", defaults().epochs if epochs is None else epochs, 1),
        batch_size=whole_number(
            "batch_size", defaults().batch_size if batch_size is None else batch_size, 1
        ),
        seed=whole_number("seed", seed, 0),
        holdout=float(holdout or method.holdout),
        balanced_examples=balanced_examples,
        devices=devices,
        workdir=workdir,
    )
