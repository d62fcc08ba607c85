"""The training loop."""

import contextlib
from collections.abc import Iterator

from jaxnoise.runs._internal import Run, is_finished
from jaxnoise.training._loop._progress import Progress
from jaxnoise.training._loop._recorder import Recorder
from jaxnoise.training._loop._signals import sigterm_unwinds
from jaxnoise.training._loop._trainer import Trainer
from jaxnoise.training._memory import out_of_memory_explained
from jaxnoise.training._spec import Guidance, Spec


class Session:
    """A run that is ready to train: its network fits the data, and its folder is ours."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.trainer = Trainer(spec)
        self.recorder = Recorder(self.trainer)

    @property
    def needs_beliefs(self) -> bool:
        """A run that has begun keeps them in its checkpoint."""
        return self.spec.needs_beliefs and not self.trainer.state.history

    def train(self, guidance: Guidance, progress: Progress | None = None) -> Run:
        request, trainer, recorder = self.spec.request, self.trainer, self.recorder
        progress = progress or Progress("train", request.progress)
        trainer.guidance = guidance
        with progress.following(trainer):
            while not is_finished(trainer.state.history, recorder.config):
                record = trainer.train_epoch(progress.advance_to)
                recorder.epoch_done(record)
                progress.epoch_done(record)
                if request.on_epoch is not None:
                    request.on_epoch(dict(record))
            return recorder.finish()


@contextlib.contextmanager
def opened(spec: Spec) -> Iterator[Session]:
    """Resumes from the run's folder, or refuses it if it holds another run."""
    with out_of_memory_explained(spec.batch_size), sigterm_unwinds():
        session = Session(spec)
        with session.recorder.resumed():
            yield session
