"""What the user asked for. ``fit``, sweeps, recipes and the audit all state it in this form."""

import dataclasses
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxnoise._errors import InputError, unknown
from jaxnoise._ranges import Range, whole
from jaxnoise.data import Splits
from jaxnoise.data._internal import DataSource, LabelSource, TrustedSource, read_splits
from jaxnoise.features._internal import EncoderFunction
from jaxnoise.runs._internal import Record, Run
from jaxnoise.training._optimizer import as_optimizer
from jaxnoise.training._parts import check_named_parts
from jaxnoise.training._settings import DATA_OPTIONS, PARTS, Settings, choice, nested

NUMBERS = ("epochs", "batch_size", "balanced_examples", "holdout", "keep", "patience")
RUNNING = ("workdir", "start_from", "devices", "progress", "on_epoch")
OPTIONS = (*PARTS, *NUMBERS, *DATA_OPTIONS, "noise")
# Each setting of the data table, with its type and the words for it.
_DATA_TYPES: dict[str, tuple[Any, str]] = {
    "label_column": (str | list, "a name or a list of names; put a number in quotes"),
    **dict.fromkeys(("group_column", "annotator_column"), (str, "a name; put a number in quotes")),
    "encoder": (str | Path | Callable, "an encoder's name, its folder or file, or a function"),
    **dict.fromkeys(("image_size", "limit", "test_limit"), (int | np.integer, "a whole number")),
    "label_separator": (str, "the sign between labels"),
    "labels_are": (str, "judgements or outcomes"),
    **dict.fromkeys(("ignore_columns", "keep_columns"), (list | str, "a list of names")),
    **dict.fromkeys(("stream", "crop"), (bool, "true or false")),
}
_KEYS = {
    "data": tuple(_DATA_TYPES),
    "noise": ("kind", "rate", "mapping", "sequential", "seed"),
    "backdoor": ("kind", "rate", "target"),
}


@dataclasses.dataclass(frozen=True, eq=False)
class Source:
    """The user's data. It is read once for each way of reading it, for any number of runs."""

    train: DataSource
    test: DataSource | None = None
    labels: LabelSource | None = None
    trusted: TrustedSource | None = None
    _read: dict[str, Splits] = dataclasses.field(default_factory=dict)

    def read(self, reading: Mapping[str, Any]) -> Splits:
        options = {key: value for key, value in reading.items() if value is not None}
        options.pop("labels_are", None)  # It is stored with these, and only the judges read it.
        limits = {name: options.pop(name, None) for name in ("limit", "test_limit")}
        if (key := json.dumps(options, sort_keys=True, default=str)) not in self._read:
            self._read[key] = read_splits(
                self.train, test=self.test, labels=self.labels, trusted=self.trusted, **options
            )
        splits = self._read[key]
        train, test = map(_subset, (splits.train, splits.test), limits, limits.values())
        return dataclasses.replace(splits, train=train, test=test)

    def name_of(self, part: str) -> str:
        """The file that the ``train``, ``test``, ``labels`` or ``trusted`` part comes from."""
        given = self.train if getattr(self, part) is None else getattr(self, part)
        return str(given) if isinstance(given, str | os.PathLike) else "the data given"


def _subset(dataset: Any, name: str, limit: int | None) -> Any:
    """The same examples for every seed, so that runs stay comparable."""
    if dataset is None or limit is None:
        return dataset
    count = whole(f"data.{name}", limit, Range(2))
    return dataset.take(np.sort(np.random.default_rng(0).permutation(len(dataset))[:count]))


def encoder_of(settings: Settings) -> str | EncoderFunction | None:
    """The encoder that was asked for. Setting it to None asks for none."""
    if "encoder" not in (table := settings.get("data", {})):
        return None
    return table["encoder"] if callable(table["encoder"]) else str(table["encoder"] or "none")


def reading_of(settings: Settings) -> dict[str, Any]:
    """The settings that say how to read the data."""
    return {k: v for k, v in settings.get("data", {}).items() if k != "encoder"}


@dataclasses.dataclass(frozen=True)
class Request:
    """A run as far as the user described it. ``complete`` decides the rest.

    Attributes:
        source: The data.
        stated: What the user said, in arguments, flags or a recipe file of their own.
        settings: The same, laid over the built-in recipe if there is one. That recipe's values
            are our defaults, so on resuming they give way to the stored run's.
        start_from: A run whose weights to begin with.
        is_trial: Whether this is a search's trial, which has a holdout and no test set.
    """

    source: Source
    stated: Settings
    settings: Settings
    workdir: str | Path | None = None
    start_from: Run | str | Path | None = None
    devices: Sequence[jax.Device] | None = None
    progress: bool = True
    on_epoch: Callable[[Record], None] | None = None
    is_trial: bool = False

    @property
    def encoding(self) -> dict[str, Any]:
        """The options for ``encode``. The processes that train together share its work."""
        processes = {device.process_index for device in self.devices or jax.devices()}
        return {"progress": self.progress, "distributed": len(processes) == jax.process_count()}


def implying_plain(settings: Settings) -> Settings:
    """A loss that is named without a method runs as it is."""
    if choice(settings, "loss") is None or choice(settings, "method") is not None:
        return settings
    return settings | {"method": {"name": "plain", **settings.get("method", {})}}


def check(settings: Settings) -> None:
    """Refuse wrong names and values, as far as they can be known before the data is read."""
    for table, keys in _KEYS.items():
        for key in settings.get(table, {}).keys() - set(keys):
            raise unknown(f"{table} setting", key, keys)
    for key, value in settings.get("data", {}).items():
        if not isinstance(value, _DATA_TYPES[key][0] | None):
            raise InputError(f"data.{key} must be {_DATA_TYPES[key][1]}, not {value!r}")
    for table in ("noise", "backdoor"):
        given = settings.get(table, {})
        if ("kind" in given) != ("rate" in given):
            raise InputError(f"{table} needs both a kind and a rate; give --{table} KIND:RATE")
        rate = given.get("rate", 0)
        if not (isinstance(rate, int | float) and 0 <= rate <= 1):
            raise InputError(f"the {table} rate is a fraction from 0 to 1, not {rate!r}")
    check_named_parts(implying_plain(settings))


def taken(options: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Remove the options that have these names, and return them."""
    return {name: options.pop(name) for name in names if name in options}


def source_of(train: DataSource | Source, options: dict[str, Any]) -> Source:
    """The training set with the other data among the options, which are removed from them."""
    others = taken(options, ("test", "labels", "trusted"))
    return train if isinstance(train, Source) else Source(train, **others)


def ask(
    train: DataSource | Source, changes: Mapping[str, Any] | None = None, **options: Any
) -> Request:
    """The request that ``fit``'s arguments make, with a sweep's ``changes`` by path."""
    source, running = source_of(train, options), taken(options, RUNNING)
    for name in options.keys() - {*OPTIONS, "seed"}:
        raise TypeError(f"unexpected keyword argument {name!r}")
    options |= changes or {}
    if options.get("optimizer") is not None:
        options["optimizer"] = as_optimizer(options["optimizer"])
    stated = nested(
        {key: value for key, value in options.items() if value is not None or "." in key}
    )
    check(stated)
    return Request(source, stated, stated, **running)
