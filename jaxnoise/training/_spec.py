"""A run with nothing left open, and its description in ``config.json``."""

import dataclasses
import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnoise import data
from jaxnoise._errors import InputError
from jaxnoise.estimates._internal import Beliefs
from jaxnoise.methods import JudgedSets, Method
from jaxnoise.methods._internal import Judged, JudgedRidge
from jaxnoise.models._internal import Model
from jaxnoise.runs._internal import OwnTransform, Weights, describe, stamp
from jaxnoise.training._optimizer import AnyOptimizer, describe_optimizer
from jaxnoise.training._request import NUMBERS, Request

# Every draw derives from (seed, purpose, epoch), so a resumed run equals an unbroken one.
HOLDOUT, SAMPLE, PLAN, STEPS, SCAN = range(5)


class Rules(NamedTuple):
    """How a step treats a batch. Its real numbers are traced, so they never recompile it."""

    method: Method
    optimizer: AnyOptimizer
    transform: data.Transform


class Guidance(NamedTuple):
    """What the audit tells a method, as plain arrays. ``Epoch`` explains them."""

    beliefs: Beliefs | None = None
    scales: np.ndarray | None = None
    thresholds: np.ndarray | None = None
    groups: Callable[[], np.ndarray | None] = lambda: None


class Split(NamedTuple):
    held_out: np.ndarray
    trained: np.ndarray


@dataclasses.dataclass(frozen=True)
class Spec:
    """All that the loop needs. ``complete`` makes one.

    Attributes:
        request: What it was completed from.
        read: The data as it is in the user's files.
        train: The training set as the network gets it: encoded, and with any injected noise.
        test: The test set likewise, if it has labels.
        start: Weights to begin with, in place of random ones.
        provenance: The parts of the config that say where the data and settings came from.
    """

    request: Request
    read: data.Splits
    train: data.Dataset
    test: data.Dataset | None
    model: Model
    rules: Rules
    epochs: int
    batch_size: int
    seed: int
    holdout: float
    balanced_examples: int | None
    keep: str
    patience: int | None
    start: tuple[Weights, ...]
    provenance: dict[str, Any]

    def rng(self, purpose: int, *place: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose, *place])

    def split(self) -> Split:
        order = self.rng(HOLDOUT).permutation(len(self.train)).astype(np.int32)
        held = min(math.ceil(self.holdout * len(order)), len(order) - 1)
        if held and (groups := self.train.groups) is not None:
            # Whole groups are held out, or a row's twin would be trained on.
            place = self.rng(HOLDOUT, 0).permutation(groups.max() + 1)[groups]
            order = np.argsort(place, kind="stable").astype(np.int32)
            held = int((place < place[order[held]]).sum() or (place == place.min()).sum())
            if held == len(order):
                raise InputError("all examples are in one group, so none can be held out")
        return Split(np.sort(order[:held]), np.sort(order[held:]))

    @property
    def labels_are(self) -> str | None:
        return self.provenance["reading"]["settings"].get("labels_are")

    @property
    def needs_beliefs(self) -> bool:
        return isinstance(self.rules.method, Judged | JudgedRidge | JudgedSets)

    @property
    def keeps_best(self) -> bool:
        return self.keep == "best" or self.rules.method.holdout > 0


def describe_transform(transform: data.Transform) -> dict[str, Any]:
    if isinstance(transform, OwnTransform):
        return describe_transform(data.Transform()) | {"function": transform.function.name}
    return {key: value for key, value in describe(transform).items() if key != "name"}


def describe_run(spec: Spec, params: Any) -> dict[str, Any]:
    """The run's config. The user's own model and optimizer are known by their ``params``."""
    size = sum(leaf.size for leaf in jax.tree.leaves(params))
    method, inputs = describe(spec.rules.method), spec.train.inputs
    config = {
        **stamp(),
        "model": spec.model.spec
        or {"name": spec.provenance["own_model"], "built_in": False, "parameters": size},
        "loss": method.pop("loss", None),
        "method": method,
        "optimizer": describe_optimizer(spec.rules.optimizer, params),
        **{name: getattr(spec, name) for name in (*NUMBERS, "seed")},
        **{key: value for key, value in spec.provenance.items() if key != "own_model"},
        "input": {"shape": inputs.shape[1:], "dtype": str(inputs.dtype)},
        "transform": describe_transform(spec.rules.transform),
        "schema": spec.train.schema.to_json(),
    }
    return json.loads(json.dumps(config, default=describe))
