"""What a run leaves behind: its config, metrics, checkpoints and result."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.estimates._internal import best_thresholds
from jaxnoise.methods import JudgedSets
from jaxnoise.runs._internal import (
    FORMAT,
    Familiar,
    Receipt,
    Record,
    Run,
    RunFolder,
    best_epoch,
    from_checkpoint,
    is_finished,
    to_checkpoint,
)
from jaxnoise.training._damage import backdoor_success_rate
from jaxnoise.training._loop import _metrics
from jaxnoise.training._loop._signals import signals_deferred
from jaxnoise.training._loop._trainer import Trainer
from jaxnoise.training._resume import refuse_changes, tell_of_kept_options
from jaxnoise.training._spec import describe_run

# Save after an epoch once training has run this many times as long as the last save took.
# Saving then costs 1% at any scale; an interrupted run saves its last epoch regardless.
TRAINING_PER_SAVE = 100
LONGEST_UNSAVED_SECONDS = 300


class Recorder:
    """Records a trainer's work in its folder, if it has one. Only the first process writes."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.spec, self.placement = trainer, trainer.spec, trainer.placement
        self.config = describe_run(self.spec, trainer.state.learners[0].weights.params)
        workdir = self.spec.request.workdir
        self.folder = None if workdir is None else RunFolder(workdir)
        self.written = self.folder if self.placement.leads else None
        self.saved_epochs, self.next_save = 0, 0.0

    @contextlib.contextmanager
    def resumed(self) -> Iterator[None]:
        """Claim the folder and resume from it; on any way out, save the finished epochs."""
        with contextlib.ExitStack() as stack:
            if self.folder:
                with self.placement.failing_together():
                    if self.written:
                        stack.enter_context(self.written.claimed())
                    self._resume(self.folder)
                if not self.placement.hosts_agree(self.saved_epochs):
                    raise InputError(
                        f"the processes see different checkpoints in {self.folder.path}; "
                        f"put it on a file system that they share"
                    )
                self.trainer.place_state()
            stack.callback(self._save)
            yield

    def _resume(self, folder: RunFolder) -> None:
        trainer = self.trainer
        if stored := folder.config_to_resume():
            refuse_changes(stored, self.config, self.spec)
            tell_of_kept_options(self.spec.request, stored)
            if (checkpoint := folder.checkpoints.newest()) is None:
                # The fault may be a passing one, and starting again would overwrite the run.
                raise InputError(
                    f"no checkpoint in {folder.path} can be read, so it is left as it is; "
                    f"try again, or train afresh in another folder"
                )
            trainer.state = from_checkpoint(checkpoint, trainer.state)
        history = trainer.state.history
        self.saved_epochs, finished = len(history), is_finished(history, self.config)
        if self.written:
            moved = stored and stored["schema"]["backbone"] != self.config["schema"]["backbone"]
            if not stored:
                Receipt(folder.path).put_away_other_findings(self.config["data"])
            if not stored or moved or (stored["format"] < FORMAT and not finished):
                self.written.write_config(self.config)
            self.written.rewind(history, finished)

    def epoch_done(self, record: Record) -> None:
        if self.written:
            self.written.append_metrics(record)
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
        trainer, spec = self.trainer, self.spec
        state = trainer.state._replace(history=())
        state = jax.device_get(state)._replace(history=trainer.state.history)
        familiar = Familiar.of(spec.read.train, spec.train, self.config["transform"].get("std"))
        run = Run(
            config=self.config,
            result={},
            workdir=self.folder.path if self.folder else None,
            labels=trainer.labels,
            _state=state,
            _model=spec.model,
            _method=spec.rules.method,
            _transform=spec.rules.transform,
            _devices=spec.request.devices,
            _progress=spec.request.progress,
            _encoder=spec.train.schema.function,
            _familiar=familiar,
        )
        _metrics.warn_of_lost_classes(np.asarray(state.tracker.predicted), spec.train)
        result = self._result(run)
        if self.written:
            if not (earlier := self.written.result()):
                self.written.write_familiar(familiar)
            result = earlier or result  # A finished run keeps its own hardware.
            self.written.write_result(result)
        self.placement.wait_for_hosts("result written")
        return dataclasses.replace(run, result=result)

    def _thresholds(self, run: Run) -> np.ndarray:
        if isinstance(self.spec.rules.method, JudgedSets):
            return np.asarray(run.method_state.thresholds)
        held_out = self.spec.train.take(self.trainer.held_out)
        return best_thresholds(run.predict_proba(held_out), np.asarray(held_out.labels))

    def _result(self, run: Run) -> dict[str, Any]:
        history, spec, devices = run.history, self.spec, self.placement.devices
        chosen = history[best_epoch(history) if spec.keeps_best else -1]
        truth = spec.train.true_labels
        result = {
            "test_accuracy": chosen.get("test_accuracy"),
            "holdout_accuracy": chosen.get("holdout_accuracy"),
            "noise_rate": None if truth is None else float((truth != run.labels).mean()),
            "epoch": chosen["epoch"],
            "seconds": round(sum(record["seconds"] for record in history), 3),
            "devices": len(devices),
            "device_kind": devices[0].device_kind,
        }
        if spec.train.schema.kind == "set":
            result["thresholds"] = self._thresholds(run).astype(float).round(6).tolist()
            run = dataclasses.replace(run, result=result)
        # The epochs' records know neither thresholds nor valid sequences.
        has_f1 = spec.train.schema.kind == "set" or spec.train.schema.scheme
        tested = {"test": spec.test} if spec.test and has_f1 else {}
        for name, dataset in (tested | spec.read.others).items():
            predicted = run._decided(run.predict_proba(dataset), dataset)
            result[f"{name}_accuracy"] = float(_metrics.agree(predicted, dataset.labels).mean())
            if has_f1:
                result[f"{name}_f1"] = _metrics.f1(predicted, dataset)
        if (backdoor := self.config["backdoor"]) and spec.read.test is not None:
            result["backdoor_success_rate"] = backdoor_success_rate(run, spec.read.test, backdoor)
        return result
