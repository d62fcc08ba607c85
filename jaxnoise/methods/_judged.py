"""Learning from the judges' verdicts: the default method for features, tables and text."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._pytree import pytree
from jaxnoise.estimates._internal import CLASSES_KEPT, Beliefs, log_shares
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._settings import Setting, check
from jaxnoise.methods._terms import Step, jittered


class Taught(NamedTuple):
    """It is stored with the run, so that resuming never has to ask the judges again."""

    lessons: Beliefs
    log_prior: jax.Array | np.ndarray  # [K]: the log of each true class's share.


@pytree
class Judged(Method):
    """Learns the classes that quick held-out models find probable, in place of the labels.

    The class prior is added to the logits in training only (logit adjustment: Menon et al., 2021),
    so the trained model treats all classes as equally likely.

    Attributes:
        jitter: Gaussian noise on real inputs, in units of their standard deviation.
    """

    jitter: Setting = 0.5

    def __post_init__(self) -> None:
        check(self, "[0, inf)", "jitter", schedulable=True)

    def init(self, labels: jax.Array, num_classes: int) -> Taught:
        shares = np.zeros((len(labels), min(CLASSES_KEPT, num_classes)), np.float32)
        shares[:, 0] = 1
        classes = np.asarray(labels, np.int32)[:, None].repeat(shares.shape[1], 1)
        return _taught(Beliefs(classes, shares), num_classes)

    def begin_epoch(self, state: Taught, epoch: Epoch) -> tuple[Taught, list[Pass]]:
        if epoch.number == 0 and epoch.beliefs is not None:
            state = _taught(epoch.beliefs, epoch.num_classes)
        return state, [Pass((epoch.batches(),))]

    def log_prior(self, state: Taught, labels: np.ndarray, num_classes: int) -> np.ndarray:
        return np.asarray(state.log_prior)

    def objective(
        self, nets: tuple[Network, ...], state: Taught, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = nets[0](jittered(batch.views[0], self.jitter, key), train=True)
        classes, shares = (jnp.asarray(table)[batch.index] for table in state.lessons)
        log_p = jnp.take_along_axis(jax.nn.log_softmax(logits + state.log_prior), classes, 1)
        return -(shares * log_p).sum(1).mean(), state, {}


@pytree
class JudgedWords(Judged):
    """As ``judged``, for tagged words: it keeps the class prior, since most words have no tag."""

    def log_prior(self, state: Taught, labels: np.ndarray, num_classes: int) -> None:  # type: ignore[override]
        return None

    def objective(
        self, nets: tuple[Network, ...], state: Taught, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        plain = state._replace(log_prior=jnp.zeros_like(state.log_prior))
        return Judged.objective(self, nets, plain, batch, key, phase)[0], state, {}


def _taught(lessons: Beliefs, num_classes: int) -> Taught:
    sizes = np.bincount(lessons.classes.ravel(), lessons.shares.ravel(), num_classes)
    return Taught(lessons, log_shares(sizes))
