"""A trained run, fresh from ``fit`` or opened from its folder."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import scipy.special

from jaxnoise import data, models
from jaxnoise._errors import InputError
from jaxnoise.models._internal import Model, as_model
from jaxnoise.training._evaluate import logits_of
from jaxnoise.training._folder import RunFolder
from jaxnoise.training._placement import Placement
from jaxnoise.training._setup import as_trained
from jaxnoise.training._state import State, from_checkpoint
from jaxnoise.training._tracker import TrackerState


def labels_digest(train: data.Dataset) -> str | None:
    if train.labels is None:
        return None
    return hashlib.sha256(np.asarray(train.labels, np.int32).tobytes()).hexdigest()[:16]


def fingerprints(train: data.Dataset) -> dict[str, Any]:
    return {
        "inputs": dataclasses.replace(train, labels=None, true_labels=None).fingerprint(),
        "labels": labels_digest(train),
    }


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A trained model with its record. Get one from ``fit`` or ``load_run``.

    Attributes:
        config: Every setting, as in ``config.json``.
        result: The final figures, as in ``result.json``. Empty if the run is unfinished.
        workdir: Its folder, if it has one.
        labels: The labels that it trained on, as positions in ``classes``.
    """

    config: dict[str, Any]
    result: dict[str, Any]
    workdir: Path | None
    labels: np.ndarray
    _state: State
    _model: Model | None
    _devices: Sequence[Any] | None = None

    def __repr__(self) -> str:
        where = f" in {self.workdir}" if self.workdir else ""
        accuracy = self.result.get("test_accuracy")
        score = "" if accuracy is None else f", test accuracy {accuracy:.2%}"
        return f"<Run of {len(self.history)} epochs{where}{score}>"

    @property
    def history(self) -> list[dict[str, Any]]:
        """A record for each epoch, as in ``metrics.jsonl``."""
        return list(self._state.history)

    @functools.cached_property
    def schema(self) -> data.Schema:
        """How the inputs were read, for ``data.load_like``."""
        return data.Schema.from_json(self.config["schema"])

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels' own values, in the order of the logits."""
        return self.schema.classes

    @property
    def tracker(self) -> TrackerState:
        """What the model made of each example during training, for ``audit``."""
        return self._state.tracker

    @property
    def method_state(self) -> Any:
        """The method's last state; from a run that was loaded, a list of its arrays."""
        return self._state.method_state

    def variables(self, network: int = 0) -> Any:
        """The trained linen variables or, for an nnx model, a trained copy of it."""
        return self._known_model().export(*self._state.final_weights[network])

    def logits(self, inputs: Any) -> np.ndarray:
        """``[N, K]`` for new inputs, in any form that the training set could have."""
        dataset = as_trained(data.load_like(inputs, self.schema), self.schema)
        mean, std = (self.config["transform"][name] for name in ("mean", "std"))
        placement = Placement(self._devices or jax.local_devices())
        networks = placement.replicate(self._state.final_weights)
        transform = data.Transform(mean=mean, std=std)
        each = logits_of(self._known_model(), networks, transform, placement, dataset.inputs)
        return each.mean(0)

    def predict_proba(self, inputs: Any) -> np.ndarray:
        """Probabilities ``[N, K]``, with a column for each of ``classes``."""
        return scipy.special.softmax(self.logits(inputs), axis=-1)

    def predict(self, inputs: Any) -> np.ndarray:
        """The likeliest class of each input, as one of the labels' own values."""
        return np.asarray(self.classes)[self.logits(inputs).argmax(-1)]

    def _known_model(self) -> Model:
        if self._model is None:
            raise InputError(
                f"this run trained your own {self.config['model']['name']}, whose code is not "
                f"stored; open it in Python with load_run(workdir, model=...)"
            )
        return self._model


def training_set(run: Run, source: Any) -> data.Dataset:
    """The training set as a run saw it. Other data is refused."""
    schema = run.schema
    splits = data.load(source, label_column=schema.label_column, image_size=schema.image_size)
    dataset = as_trained(splits.train, schema)
    found, stored = fingerprints(dataset), run.config["data"]
    # Where noise was injected, the source rightly holds other labels than the run.
    as_read = run.config.get("reading", stored)["labels"]
    for part, known in (("inputs", [stored["inputs"]]), ("labels", [stored["labels"], as_read])):
        if found[part] not in known:
            raise InputError(
                f"these are not the {part} that the run trained on; give it the same data "
                f"and labels, or train again in a new folder"
            )
    return dataclasses.replace(dataset, labels=run.labels)


def load_run(workdir: str | Path, *, model: Any = None) -> Run:
    """Open a run's folder, finished or not.

    Args:
        workdir: The folder that ``fit`` or ``jaxnoise train`` wrote. It may have been moved.
        model: Your own module, if the run trained one. Built-in networks are rebuilt.
    """
    folder = RunFolder(workdir)
    config = folder.config()
    stored = folder.checkpoints.newest()
    result = folder.result() or {}
    state = None if stored is None else from_checkpoint(stored)
    if stored is None or state is None or (result and len(state.history) < config["epochs"]):
        raise InputError(
            f"{folder.path} has no whole checkpoint of its last epoch; "
            f"run its training command again to resume it"
        )
    if model is None and config["model"].get("built_in", True):
        model = models.build(**config["model"])
    known = None if model is None else as_model(model)
    return Run(config, result, folder.path, stored["labels"], state, known)
