"""The training loop."""

from jaxnoise.runs._internal import Run, is_finished
from jaxnoise.training._loop._progress import Progress
from jaxnoise.training._loop._recorder import Recorder
from jaxnoise.training._loop._signals import sigterm_unwinds
from jaxnoise.training._loop._trainer import Trainer
from jaxnoise.training._memory import out_of_memory_explained
from jaxnoise.training._spec import Spec


def train(spec: Spec, progress: Progress | None = None) -> Run:
    """Train a run to its end, going on from its folder if that holds a part of it."""
    request = spec.request
    progress = progress or Progress("train", request.progress)
    with out_of_memory_explained(spec.batch_size), sigterm_unwinds():
        trainer = Trainer(spec)
        recorder = Recorder(trainer)
        with recorder.resumed(), progress.following(trainer):
            while not is_finished(trainer.state.history, recorder.config):
                record = trainer.train_epoch(progress.advance_to)
                recorder.epoch_done(record)
                progress.epoch_done(record)
                if request.on_epoch is not None:
                    request.on_epoch(dict(record))
            return recorder.finish()
