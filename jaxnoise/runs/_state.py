"""A run's state between epochs, and its form in a checkpoint."""

import collections
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnoise.migrations._internal import FORMAT, migrate_checkpoint
from jaxnoise.runs._tracker import TrackerState

Record = dict[str, Any]  # One epoch's figures.


class Weights(NamedTuple):
    """All that prediction needs."""

    params: Any
    stats: Any  # Batch norm's running averages, and any other state of the model.


class Learner(NamedTuple):
    weights: Weights
    opt_state: Any


class State(NamedTuple):
    """Its arrays are never donated, so it can be saved whatever befalls the next epoch."""

    learners: tuple[Learner, ...]
    method_state: Any
    tracker: TrackerState
    best: tuple[Weights, ...]  # By held-out accuracy; empty unless the run selects an epoch.
    history: tuple[Record, ...]

    @property
    def final_weights(self) -> tuple[Weights, ...]:
        return self.best or tuple(learner.weights for learner in self.learners)


class StoredArrays(dict[str | int, np.ndarray]):
    """An optimizer's or a method's state as it was stored: its arrays by name, in their order."""

    def restored(self, like: Any) -> Any:
        """In the shape of a fresh state. What a later release added to that keeps its value."""
        fresh = _named(like).items()
        arrays = [self.get(name, self.get(at, array)) for at, (name, array) in enumerate(fresh)]
        return jax.tree.unflatten(jax.tree.structure(like), arrays)


def best_epoch(history: Sequence[Record]) -> int:
    """The latest of the epochs with the best held-out accuracy."""
    return max(history, key=lambda record: (record["holdout_accuracy"], record["epoch"]))["epoch"]


def is_finished(history: Sequence[Record], config: Mapping[str, Any]) -> bool:
    """Whether the run has trained all its epochs, or has run out of patience."""
    if history and config["patience"]:
        scores = [record["holdout_accuracy"] for record in history]
        if len(history) - 1 - scores.index(max(scores)) >= config["patience"]:
            return True
    return len(history) >= config["epochs"]


def _named(tree: Any) -> dict[str, Any]:
    """A tree's arrays by their fields' names. Positions in tuples only tell namesakes apart."""
    named, seen = {}, collections.Counter[str]()
    for path, array in jax.tree.leaves_with_path(tree):
        fields = tuple(key for key in path if not isinstance(key, jax.tree_util.SequenceKey))
        name = jax.tree_util.keystr(fields, simple=True, separator=":").replace("/", ":") or "array"
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name}#{seen[name]}"] = array
    return named


def _as_bytes(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _pack(tree: Any) -> dict[str, Any]:
    named = _named(tree)
    return {"arrays": named, "names": _as_bytes(list(named))}  # Orbax does not keep the order.


def _unpack(packed: dict[str, Any]) -> StoredArrays:
    arrays, names = packed["arrays"], packed["names"]
    order = arrays if names is None else json.loads(names.tobytes())
    return StoredArrays({name: arrays[name] for name in order})


def to_checkpoint(state: State, labels: np.ndarray) -> dict[str, Any]:
    return jax.device_get(
        {
            "format": np.array([FORMAT]),
            "networks": [learner.weights._asdict() for learner in state.learners],
            "optimizers": [_pack(learner.opt_state) for learner in state.learners],
            "method": _pack(state.method_state),
            "best": [weights._asdict() for weights in state.best],
            "tracker": state.tracker._asdict(),
            "labels": labels,
            "history": _as_bytes(state.history),
        }
    )


def from_checkpoint(stored: dict[str, Any], like: State | None = None) -> State:
    """Without a fresh state to take their shape from, the optimizers and method stay as stored."""
    stored = migrate_checkpoint(stored)
    optimizers: list[Any] = [_unpack(packed) for packed in stored["optimizers"]]
    method_state: Any = _unpack(stored["method"])
    if like is not None:
        pairs = zip(optimizers, like.learners, strict=True)
        optimizers = [arrays.restored(fresh.opt_state) for arrays, fresh in pairs]
        method_state = method_state.restored(like.method_state)
    networks = [Weights(**weights) for weights in stored["networks"]]
    return State(
        learners=tuple(map(Learner, networks, optimizers)),
        method_state=method_state,
        tracker=TrackerState(**stored["tracker"]),
        best=tuple(Weights(**weights) for weights in stored["best"]),
        history=tuple(json.loads(stored["history"].tobytes())),
    )
