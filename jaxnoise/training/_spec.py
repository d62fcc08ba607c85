"""A run with nothing left open, and its description in ``config.json``."""

import dataclasses
import json
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnoise import data
from jaxnoise.judges._internal import Evidence
from jaxnoise.methods import Method
from jaxnoise.models._internal import Model
from jaxnoise.runs._internal import OwnTransform, Weights, describe, stamp
from jaxnoise.training._optimizer import AnyOptimizer, describe_optimizer
from jaxnoise.training._request import NUMBERS, Request


class Rules(NamedTuple):
    """How a step treats a batch. Its real numbers are traced, so they never recompile it."""

    method: Method
    optimizer: AnyOptimizer
    transform: data.Transform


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
        evidence: What the audit's judges make of the data. It costs nothing until it is asked.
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
    evidence: Evidence

    def fold_groups(self) -> np.ndarray | None:
        """A run from before copies were looked for goes on with the folds that it had."""
        return self.evidence.groups if self.provenance["copies_share_folds"] else self.train.groups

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
