"""An early warning that a bounded loss has stopped a run from learning, or from keeping a class."""

import functools

import jax
import numpy as np

from jaxnoise._clock import Clock, resolve
from jaxnoise._messages import listed, warn
from jaxnoise.data import Dataset
from jaxnoise.losses import Loss

PATIENCE = 2  # Epochs in a row, since any network begins at chance.
FEWEST_STEPS = 50
HARDLY_BETTER = 0.02  # Of the way from guessing to predicting every label.
FEWEST_LABELS = 10  # A smaller class may go unpredicted under any loss.
REMEDY = (
    "gives almost no gradient for a label that the network disbelieves. Train with "
    '--method auto_dgce (method="auto_dgce") and no loss: it starts as cross entropy, and keeps '
    "every class"
)


class StallWatch:
    """Looks at each epoch's predictions of the training labels, and warns at most once."""

    def __init__(self, loss: object, train: Dataset, ids: np.ndarray) -> None:
        self.loss = loss if isinstance(loss, Loss) and train.schema.kind != "set" else None
        self.ids, self.given = ids, np.asarray(train.labels)[ids]
        self.names = train.schema.class_names or train.classes
        self.stalled, self.lost = 0, np.zeros(train.num_classes, int)

    def epoch_done(self, predicted: np.ndarray, clock: Clock) -> None:
        if self.loss is None:
            return
        seen, classes = predicted[self.ids] >= 0, len(self.lost)
        given, predicted = self.given[seen], predicted[self.ids][seen]
        sizes, guesses = (np.bincount(labels, minlength=classes) for labels in (given, predicted))
        chance = float(sizes @ guesses) / len(given) ** 2
        luck = max(HARDLY_BETTER * (1 - chance), 2 * (chance * (1 - chance) / len(given)) ** 0.5)
        at_chance = np.count_nonzero(sizes) > 1 and np.mean(given == predicted) <= chance + luck
        self.stalled = (self.stalled + 1) * int(at_chance)
        self.lost = (self.lost + 1) * ((sizes >= FEWEST_LABELS) & (guesses == 0))
        if np.asarray(clock.step) < FEWEST_STEPS or not (symptom := self._symptom()):
            return
        if _is_bounded(self.loss, clock, classes):
            done = np.asarray(clock.epoch) + 1
            warn(f"after {done} epochs {symptom}, and the loss {self.loss.name} {REMEDY}")
            self.loss = None

    def _symptom(self) -> str:
        if self.stalled >= PATIENCE:
            return "the network predicts the training labels no better than chance"
        lost = [repr(self.names[position]) for position in np.flatnonzero(self.lost >= PATIENCE)]
        noun = "class" if len(lost) == 1 else "classes"
        return f"the network predicts no example as {noun} {listed(lost, 5)}" if lost else ""


def _is_bounded(loss: Loss, clock: Clock, classes: int) -> bool:
    """Measured, so that it is known of a user's loss too, and of a q that changes.

    The slope far behind is set against cross entropy's, which is 1, or the loss's own if steeper.
    """
    near, far = np.asarray(_slopes(loss, clock, classes))
    return bool(far < 0.1 * max(near, 1))


@functools.partial(jax.jit, static_argnums=2)
def _slopes(loss: Loss, clock: Clock, classes: int) -> jax.Array:
    """How hard a label's logit is pushed up when it is a little behind the best, and far behind."""
    logits = np.zeros((2, classes), np.float32)
    logits[:, 0], logits[:, 1] = (9, -20), 10

    def total(logits: jax.Array) -> jax.Array:
        return resolve(loss, clock)(logits, np.zeros(2, int), key=jax.random.key(0)).sum()

    return abs(jax.grad(total)(logits)[:, 0])
