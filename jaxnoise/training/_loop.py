"""The training loop: one run, or several of one shape in lockstep."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import jax

from jaxnoise.training._keeper import Keeper
from jaxnoise.training._progress import Progress
from jaxnoise.training._run import Run
from jaxnoise.training._setup import Setup
from jaxnoise.training._signals import sigterm_unwinds
from jaxnoise.training._steps import Call, run_steps, run_steps_together
from jaxnoise.training._trainer import Trainer


def signature(tree: Any) -> Any:
    """Equal for trees that one compiled program can take."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, [getattr(leaf, "shape", ()) for leaf in leaves]


def _dispatch(calls: list[Call]) -> list[Any]:
    members = [(call.carry, call.fixed, call.chunk) for call in calls]
    first = calls[0]
    if len(calls) > 1 and all(
        (call.stage, call.count, signature(member))
        == (first.stage, first.count, signature(members[0]))
        for call, member in zip(calls, members, strict=True)
    ):
        return run_steps_together(first.stage, members, first.count)
    return [run_steps(*call) for call in calls]


def _train_epoch(trainers: list[Trainer], progress: Progress) -> None:
    number, placement = len(trainers[0].state.history), trainers[0].placement
    answers: dict[Any, Any] = {trainer.epoch(): None for trainer in trainers}
    while True:
        calls, done = {}, 0.0
        for epoch, answer in answers.items():
            with contextlib.suppress(StopIteration):
                calls[epoch], done = epoch.send(answer)
        if not calls:
            return
        with jax.set_mesh(placement.mesh):
            results = _dispatch(list(calls.values()))
        if placement.on_cpu:
            # Queued chunks would only pile up in memory, and their collectives starve each other.
            jax.block_until_ready(results)
        answers = dict(zip(calls, results, strict=True))
        progress.advance_to(number + done)


def train(
    setups: Sequence[Setup],
    title: str,
    shown: bool,
    on_epoch: Callable[[dict[str, Any]], None] | None = None,
) -> list[Run]:
    keepers = [Keeper(Trainer(setup)) for setup in setups]
    epochs = max(setup.epochs for setup in setups)
    with sigterm_unwinds(), contextlib.ExitStack() as stack:
        for keeper in keepers:
            stack.enter_context(keeper.opened())
        with Progress(title, epochs, shown and keepers[0].trainer.placement.leads) as progress:
            for number in range(epochs):
                due = [
                    keeper
                    for keeper in keepers
                    if len(keeper.trainer.state.history) == number < keeper.trainer.setup.epochs
                ]
                if not due:
                    progress.advance_to(number + 1)
                    continue
                _train_epoch([keeper.trainer for keeper in due], progress)
                for keeper in due:
                    keeper.epoch_done()
                record = due[0].trainer.state.history[-1]
                progress.epoch_done(record)
                if on_epoch is not None:
                    on_epoch(dict(record))
        return [keeper.finish() for keeper in keepers]
