"""What a run leaves behind: its configuration, metrics, checkpoints and result."""

import contextlib
import dataclasses
import importlib.metadata
import json
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import jaxnoise
from jaxnoise._errors import InputError
from jaxnoise.training import _metrics
from jaxnoise.training._describe import describe, describe_model, describe_optimizer
from jaxnoise.training._folder import FORMAT, RunFolder, write_json
from jaxnoise.training._run import Run, fingerprints
from jaxnoise.training._signals import signals_deferred
from jaxnoise.training._state import best_epoch, from_checkpoint, to_checkpoint
from jaxnoise.training._trainer import Trainer

# Save after an epoch once training has run this many times as long as the last save took.
# Saving then costs 1% at any scale; an interrupted run saves its last epoch regardless.
TRAINING_PER_SAVE = 100
LONGEST_UNSAVED_SECONDS = 300


def versions() -> dict[str, str]:
    libraries = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
    found = {name: importlib.metadata.version(name) for name in libraries}
    return {"jaxnoise": jaxnoise.__version__, **found}


def _config(trainer: Trainer) -> dict[str, Any]:
    setup, params = trainer.setup, trainer.state.learners[0].weights.params
    method = describe(setup.settings.method)
    transform = describe(setup.settings.transform)
    del transform["name"]
    config = {
        "format": FORMAT,
        "model": describe_model(trainer.model, setup.module, params),
        "loss": method.pop("loss", None),
        "method": method,
        "optimizer": describe_optimizer(setup.settings.optimizer, params),
        "epochs": setup.epochs,
        "batch_size": setup.batch_size,
        "seed": setup.seed,
        "holdout": setup.holdout,
        "balanced_examples": setup.balanced_examples,
        **setup.notes,
        "data": {
            "examples": len(setup.train),
            **fingerprints(setup.train),
            "test": None if setup.test is None else setup.test.fingerprint(),
        },
        "versions": versions(),
        "transform": transform,
        "schema": setup.train.schema.to_json(),
    }
    return json.loads(json.dumps(config))


class Keeper:
    """Keeps a trainer's folder, if it has one. Of many processes, only the first writes."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.config = trainer, _config(trainer)
        workdir = trainer.setup.workdir
        self.folder = None if workdir is None else RunFolder(workdir)
        self.written = self.folder if trainer.placement.leads else None
        self.saved_epochs, self.next_save = 0, 0.0

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Claim the folder and resume from it; on any way out, save the finished epochs."""
        with self.written.claimed(self.config) if self.written else contextlib.nullcontext():
            self._resume()
            try:
                yield
            finally:
                self._save()

    def _resume(self) -> None:
        trainer = self.trainer
        if self.folder is None:
            return
        trainer.placement.wait_for_hosts("folder claimed")
        if (stored := self.folder.checkpoints.newest()) is not None:
            trainer.resume_from(from_checkpoint(stored, trainer.state))
        elif self.folder.holds_work():
            # The fault may be a passing one, and starting again would overwrite the run.
            raise InputError(
                f"no checkpoint in {self.folder.path} can be read, so it is left as it is; "
                f"try again, or train afresh in another folder"
            )
        self.saved_epochs = len(trainer.state.history)
        if not trainer.placement.hosts_agree(self.saved_epochs):
            raise InputError(
                f"the processes see different checkpoints in {self.folder.path}; "
                f"put it on a file system that they share"
            )
        if self.written:
            self.written.rewind_metrics(list(trainer.state.history))
            if self.saved_epochs < trainer.setup.epochs:
                (self.written.path / "result.json").unlink(missing_ok=True)

    def epoch_done(self) -> None:
        if self.written:
            self.written.append_metrics(self.trainer.state.history[-1])
            if time.monotonic() >= self.next_save:
                self._save()

    def _save(self) -> None:
        state = self.trainer.state
        if self.written is None or len(state.history) == self.saved_epochs:
            return
        with signals_deferred():
            self.saved_epochs = len(state.history)  # Set first: a failed save is not retried.
            tree = to_checkpoint(state, self.trainer.labels)
            cost = self.written.checkpoints.save(self.saved_epochs, tree)
        self.next_save = time.monotonic() + min(TRAINING_PER_SAVE * cost, LONGEST_UNSAVED_SECONDS)

    def finish(self) -> Run:
        self._save()
        trainer, setup = self.trainer, self.trainer.setup
        state = trainer.state._replace(history=())
        state = jax.device_get(state)._replace(history=trainer.state.history)
        workdir = self.folder.path if self.folder else None
        run = Run(self.config, {}, workdir, trainer.labels, state, trainer.model, setup.devices)
        _metrics.warn_of_lost_classes(np.asarray(state.tracker.predicted), setup.train)
        result = self._result() | (setup.final_figures(run) if setup.final_figures else {})
        if self.written:
            result = self.written.result() or result  # A finished run keeps its own hardware.
            write_json(self.written.path / "result.json", result)
        trainer.placement.wait_for_hosts("result written")
        return dataclasses.replace(run, result=result)

    def _result(self) -> dict[str, Any]:
        trainer, history = self.trainer, self.trainer.state.history
        chosen = history[best_epoch(history) if trainer.method.holdout else -1]
        truth = trainer.train.true_labels
        return {
            "test_accuracy": chosen.get("test_accuracy"),
            "holdout_accuracy": chosen.get("holdout_accuracy"),
            "noise_rate": None if truth is None else float((truth != trainer.labels).mean()),
            "epoch": chosen["epoch"],
            "seconds": round(sum(record["seconds"] for record in history), 3),
            "devices": len(trainer.placement.devices),
            "device_kind": trainer.placement.devices[0].device_kind,
        }
