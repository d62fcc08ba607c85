"""Damage done to data on purpose, for experiments: label noise and backdoor triggers."""

import dataclasses
from typing import Any

import numpy as np

from jaxnoise import data, noise
from jaxnoise._errors import InputError
from jaxnoise.features._internal import encode_plainly
from jaxnoise.runs._internal import Run
from jaxnoise.training._settings import Settings

Table = dict[str, Any]

_MAPPED_SETS = ("mnist", "cifar10", "cifar100")
_PAPERS_TARGET = 7


def noise_table(settings: Settings, train: data.Dataset) -> Table | None:
    table = settings.get("noise", {})
    if "kind" not in table:
        return None
    if table["kind"] != "asymmetric":
        table = {key: table[key] for key in table if key not in ("mapping", "sequential")}
    elif "mapping" not in table:
        table = table | {"mapping": train.name if train.name in _MAPPED_SETS else "next"}
    return {"seed": settings["seed"], **table}


def backdoor_table(settings: Settings, splits: data.Splits) -> Table | None:
    if "kind" not in settings.get("backdoor", {}):
        return None
    if splits.test is None:
        raise InputError("a backdoor's success is measured on a test set; give one with --test")
    classes = splits.train.classes
    return {"target": classes[min(_PAPERS_TARGET, len(classes) - 1)], **settings["backdoor"]}


def _relabelled(train: data.Dataset, labels: np.ndarray) -> data.Dataset:
    truth = train.labels if train.true_labels is None else train.true_labels
    return dataclasses.replace(train, labels=labels.astype(np.int32), true_labels=truth)


def _resident(dataset: data.Dataset, purpose: str) -> np.ndarray:
    dataset = encode_plainly(dataset, quiet=True)
    if not isinstance(dataset.inputs, np.ndarray):
        raise InputError(f"{purpose} needs the images in memory; set data.stream=false")
    if dataset.inputs.size == 0:
        raise InputError(f"{purpose} needs numbers or images, and the data has text alone")
    return dataset.inputs


def _position(train: data.Dataset, label: Any) -> int:
    """Compared as text, since TOML's keys are all strings."""
    texts = [str(value) for value in train.classes]
    if str(label) not in texts:
        raise InputError(f"{label!r} is not a class; choose from {', '.join(texts[:20])}")
    return texts.index(str(label))


def with_noise(train: data.Dataset, table: Table) -> data.Dataset:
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


def with_backdoor(train: data.Dataset, table: Table, seed: int) -> data.Dataset:
    images, labels = noise.poison(
        _resident(train, "a backdoor"),
        np.asarray(train.labels),
        table["kind"],
        table["rate"],
        target=_position(train, table["target"]),
        seed=seed,
    )
    return dataclasses.replace(_relabelled(train, labels), inputs=images)


def backdoor_success_rate(run: Run, test: data.Dataset, table: Table) -> float:
    images = noise.add_trigger(_resident(test, "a backdoor"), table["kind"])
    clean, triggered = (
        run.logits(dataset).argmax(-1)
        for dataset in (test, dataclasses.replace(test, inputs=images))
    )
    return float(noise.success_rate(clean, triggered, _position(test, table["target"])))
