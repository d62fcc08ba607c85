"""A run's state between epochs, and its form in a checkpoint."""

import json
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnoise.training._gradient import Learner, Weights
from jaxnoise.training._tracker import TrackerState


class State(NamedTuple):
    """Its arrays are never donated, so it can be saved whatever befalls the next epoch."""

    learners: tuple[Learner, ...]
    method_state: Any
    tracker: TrackerState
    best: tuple[Weights, ...]  # By held-out accuracy; empty unless the method selects an epoch.
    history: tuple[dict[str, Any], ...]

    @property
    def final_weights(self) -> tuple[Weights, ...]:
        return self.best or tuple(learner.weights for learner in self.learners)


def best_epoch(history: Any) -> int:
    """The latest of the epochs with the best held-out accuracy."""
    return max(history, key=lambda record: (record["holdout_accuracy"], record["epoch"]))["epoch"]


def to_checkpoint(state: State, labels: np.ndarray) -> dict[str, Any]:
    # Optimizer and method states are bare lists: their containers are code, which may change.
    return jax.device_get(
        {
            "networks": [learner.weights._asdict() for learner in state.learners],
            "optimizers": [jax.tree.leaves(learner.opt_state) for learner in state.learners],
            "method": jax.tree.leaves(state.method_state),
            "best": [weights._asdict() for weights in state.best],
            "tracker": state.tracker._asdict(),
            "labels": labels,
            "history": np.frombuffer(json.dumps(state.history).encode(), np.uint8),
        }
    )


def from_checkpoint(stored: dict[str, Any], like: State | None = None) -> State:
    """Without a fresh state to take their structure from, those two stay bare lists."""
    optimizers, method_state = stored["optimizers"], stored["method"]
    if like is not None:
        structure = jax.tree.structure(like.learners[0].opt_state)
        optimizers = [jax.tree.unflatten(structure, leaves) for leaves in optimizers]
        method_state = jax.tree.unflatten(jax.tree.structure(like.method_state), method_state)
    networks = [Weights(**weights) for weights in stored["networks"]]
    return State(
        learners=tuple(map(Learner, networks, optimizers)),
        method_state=method_state,
        tracker=TrackerState(**stored["tracker"]),
        best=tuple(Weights(**weights) for weights in stored["best"]),
        history=tuple(json.loads(stored["history"].tobytes())),
    )
