"""Applying resolved settings to data: subsets, injected noise, triggers and frozen features."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnoise import data, models, noise
from jaxnoise._errors import InputError
from jaxnoise.recipes import _objects
from jaxnoise.training._defaults import defaults_for
from jaxnoise.training._metrics import accuracy
from jaxnoise.training._run import Run, labels_digest
from jaxnoise.training._setup import Setup, default_backbone, make_setup, whole_number

_MAPPED_SETS = ("mnist", "cifar10", "cifar100")
_PAPERS_TARGET = 7


def _subset(dataset: Any, name: str, settings: dict[str, Any]) -> Any:
    """The same examples for every seed, so that runs stay comparable."""
    if dataset is None or settings.get(name) is None:
        return dataset
    count = whole_number(f"data.{name}", settings[name], 2)
    return dataset.take(np.sort(np.random.default_rng(0).permutation(len(dataset))[:count]))


def read_data(source: Any, test: Any, labels: Any, settings: dict[str, Any]) -> data.Splits:
    reading = {k: v for k, v in settings.items() if k in ("label_column", "image_size", "stream")}
    splits = data.load(source, test=test, labels=labels, **reading)
    return dataclasses.replace(
        splits,
        train=_subset(splits.train, "limit", settings),
        test=_subset(splits.test, "test_limit", settings),
    )


def _relabelled(train: data.Dataset, labels: np.ndarray) -> data.Dataset:
    truth = train.labels if train.true_labels is None else train.true_labels
    return dataclasses.replace(train, labels=labels.astype(np.int32), true_labels=truth)


def _resident(dataset: data.Dataset, purpose: str) -> np.ndarray:
    if not isinstance(dataset.inputs, np.ndarray):
        raise InputError(f"{purpose} needs the images in memory; set data.stream=false")
    return dataset.inputs


def _with_noise(train: data.Dataset, table: dict[str, Any]) -> data.Dataset:
    options = {key: value for key, value in table.items() if key not in ("kind", "rate")}
    if table["kind"] == "instance":
        options["inputs"] = _resident(train, "instance noise")
    if isinstance(options.get("mapping"), dict):
        options["mapping"] = {
            _position(train, source): _position(train, target)
            for source, target in options["mapping"].items()
        }
    labels = noise.corrupt(
        np.asarray(train.labels),
        table["kind"],
        table["rate"],
        num_classes=train.num_classes,
        **options,
    )
    return _relabelled(train, labels)


def _position(train: data.Dataset, label: Any) -> int:
    """Compared as text, since TOML's keys are all strings."""
    texts = [str(value) for value in train.classes]
    if str(label) not in texts:
        raise InputError(f"{label!r} is not a class; choose from {', '.join(texts[:20])}")
    return texts.index(str(label))


def _noise_table(resolved: dict[str, Any], train: data.Dataset) -> dict[str, Any] | None:
    table = resolved.get("noise", {})
    if "kind" not in table:
        return None
    if table["kind"] != "asymmetric":
        table = {key: table[key] for key in table if key not in ("mapping", "sequential")}
    elif "mapping" not in table:
        table = table | {"mapping": train.name if train.name in _MAPPED_SETS else "next"}
    return {"seed": resolved["seed"], **table}


def _backdoor_table(resolved: dict[str, Any], splits: data.Splits) -> dict[str, Any] | None:
    if "kind" not in resolved.get("backdoor", {}):
        return None
    if splits.test is None:
        raise InputError("a backdoor's success is measured on a test set; give one with --test")
    classes = splits.train.classes
    return {"target": classes[min(_PAPERS_TARGET, len(classes) - 1)], **resolved["backdoor"]}


def _poisoned(train: data.Dataset, table: dict[str, Any], seed: int) -> data.Dataset:
    images, labels = noise.poison(
        _resident(train, "a backdoor"),
        np.asarray(train.labels),
        table["kind"],
        table["rate"],
        target=_position(train, table["target"]),
        seed=seed,
    )
    return dataclasses.replace(_relabelled(train, labels), inputs=images)


def _final_figures(
    splits: data.Splits, backdoor: dict[str, Any] | None, run: Run
) -> dict[str, float]:
    figures = {
        f"{name}_accuracy": accuracy(run.logits(dataset), dataset.labels)
        for name, dataset in splits.others.items()
    }
    if backdoor is not None and (test := splits.test) is not None:
        images = noise.add_trigger(_resident(test, "a backdoor"), backdoor["kind"])
        clean, triggered = (
            run.logits(dataset).argmax(-1)
            for dataset in (test, dataclasses.replace(test, inputs=images))
        )
        target = _position(splits.train, backdoor["target"])
        figures["backdoor_success_rate"] = float(noise.success_rate(clean, triggered, target))
    return figures


def prepare(splits: data.Splits, resolved: dict[str, Any], devices: Sequence[Any] | None) -> Setup:
    train, test = splits.train, splits.test
    seed = whole_number("seed", resolved["seed"], 0)
    if noise_table := _noise_table(resolved, train):
        train = _with_noise(train, noise_table)
    if backdoor := _backdoor_table(resolved, splits):
        train = _poisoned(train, backdoor, seed)
    automatic = None if "name" in resolved.get("model", {}) else default_backbone(train)
    if backbone := resolved.get("data", {}).get("backbone", automatic):
        train = models.embed(train, backbone)
        test = None if test is None else models.embed(test, backbone)
    defaults = functools.cache(lambda: defaults_for(train))
    setup = make_setup(
        _objects.model(resolved, train.num_classes, defaults),
        train,
        test=test,
        method=_objects.method(resolved, defaults),
        optimizer=_objects.optimizer(resolved, defaults),
        transform=_objects.transform(resolved, train, defaults),
        epochs=resolved["epochs"] if "epochs" in resolved else defaults().epochs,
        batch_size=resolved["batch_size"] if "batch_size" in resolved else defaults().batch_size,
        seed=seed,
        holdout=resolved.get("holdout", 0.0),
        balanced_examples=resolved.get("balanced_examples"),
        devices=devices,
    )
    reading = {key: value for key, value in resolved.get("data", {}).items() if key != "backbone"}
    return dataclasses.replace(
        setup,
        notes={
            "recipe": resolved["recipe"],
            "noise": noise_table,
            "backdoor": backdoor,
            "reading": {"settings": reading, "labels": labels_digest(splits.train)},
        },
        final_figures=functools.partial(_final_figures, splits, backdoor),
    )
