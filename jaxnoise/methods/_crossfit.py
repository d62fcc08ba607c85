"""Cross-fitting: the default method for pixels, and for a network that the user chose."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise import losses
from jaxnoise._errors import InputError
from jaxnoise._messages import counted
from jaxnoise._pytree import pytree
from jaxnoise.estimates._internal import assign_folds, fit_noise_model, log_shares
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._settings import Setting, check, check_count, check_loss, warmup_epochs
from jaxnoise.methods._terms import Step, jittered

# From 0, because a higher start mutes the rare classes before they have been learnt.
GENTLE_DGCE = losses.bind("dgce", q_start=0.0, q_end=0.7)
MEMORY = 0.7  # How much of an example's record survives an epoch.
FITTED_CELLS = 2**18  # Examples times classes, for each epoch's estimate of the noise.


class HeldOut(NamedTuple):
    """A fading record of each example's logits, from the network that does not train on it."""

    total: jax.Array  # [N, K]
    weight: jax.Array  # [N]; 0 before the first visit.

    def logits(self) -> np.ndarray:
        return np.asarray(self.total) / np.maximum(np.asarray(self.weight), 1e-30)[:, None]


class Correction(NamedTuple):
    transition: np.ndarray
    log_prior: np.ndarray
    jitter: np.ndarray


@pytree
class CrossFit(Method):
    """Networks that judge each other's labels, and train through the noise they estimate.

    Each network leaves out one fold, so every example gets predictions that its own label never
    influenced directly. After a warm-up, each epoch fits a transition matrix to them, and the
    loss is taken after that matrix (forward correction: Patrini et al., 2017). The class prior is
    added to the logits in training only (logit adjustment: Menon et al., 2021), so the trained
    model treats all classes as equally likely.

    Attributes:
        loss: Applied to the predicted distribution of the given label.
        folds: The number of networks.
        jitter: Gaussian noise on real inputs, in units of their standard deviation. After the
            warm-up it is scaled by 0.6 + 1.5 times the estimated noise rate.
        warmup: The share of the run before the first estimate.
    """

    loss: losses.Loss = GENTLE_DGCE
    folds: int = 4
    jitter: Setting = 0.5
    warmup: float = 0.25

    def __post_init__(self) -> None:
        check_loss(self)
        check(self, "[0, inf)", "jitter", schedulable=True)
        check(self, "(0, 1]", "warmup")
        check_count(self, "folds", 2)

    @property
    def networks(self) -> int:  # type: ignore[override]
        return self.folds

    def init(self, labels: jax.Array, num_classes: int) -> HeldOut:
        shapes = (len(labels), num_classes), len(labels)
        return HeldOut(*jax.device_put([np.zeros(shape, np.float32) for shape in shapes]))

    def begin_epoch(self, state: HeldOut, epoch: Epoch) -> tuple[HeldOut, list[Pass]]:
        groups = epoch.groups()
        fold = assign_folds(epoch.labels, groups, self.folds)
        members = [epoch.ids[fold[epoch.ids] == number] for number in range(self.folds)]
        widths = [part.stop - part.start for part in self._columns(epoch.batch_size)]
        if min(*widths, *map(len, members)) == 0:
            given = counted(len(epoch.ids), "example")
            if groups is not None and len(np.unique(groups)) < len(groups):
                given += f" that form {counted(len(np.unique(groups[epoch.ids])), 'group')},"
            raise InputError(
                f"CrossFit cannot fill {self.folds} folds from {given} in "
                f"batches of {epoch.batch_size}; give it more of each, or name a loss"
            )
        parts = list(zip(members, widths, strict=True))
        steps = max(-(-len(ids) // width) for ids, width in parts)
        index = np.hstack([epoch.batches(ids, size=width, steps=steps) for ids, width in parts])
        return _fade(state), [Pass((index,), context=self._correction(state, epoch))]

    def held_out_logits(self, state: HeldOut) -> np.ndarray:
        return np.where(np.asarray(state.weight)[:, None] > 0, state.logits(), np.nan)

    def log_prior(self, state: HeldOut, labels: np.ndarray, num_classes: int) -> np.ndarray:
        return log_shares(np.bincount(labels, minlength=num_classes))

    def _columns(self, batch_size: int) -> list[slice]:
        """Where in a batch each fold's examples lie."""
        edges = [batch_size * number // self.folds for number in range(self.folds + 1)]
        return list(itertools.starmap(slice, itertools.pairwise(edges)))

    def _correction(self, state: HeldOut, epoch: Epoch) -> Correction:
        log_prior = log_shares(np.bincount(epoch.labels[epoch.ids], minlength=epoch.num_classes))
        seen = epoch.ids[np.asarray(state.weight)[epoch.ids] > 0]
        if epoch.number < warmup_epochs(self.warmup, epoch.total) or len(seen) == 0:
            identity = np.eye(epoch.num_classes, dtype=np.float32)
            return Correction(identity, log_prior, np.ones((), np.float32))
        classes = epoch.num_classes
        rows = epoch.rng.permutation(seen)[: max(FITTED_CELLS // classes, 50 * classes)]
        labels, scores = epoch.labels[rows], np.ascontiguousarray(state.logits()[rows].T)
        model = fit_noise_model(scores[None], labels, log_prior)
        posterior = model.posterior
        rate = 1 - posterior[labels, np.arange(len(rows))].mean()
        return Correction(
            model.transition.likelihood(np.arange(classes)).astype(np.float32),
            log_shares(posterior.sum(1)),
            np.asarray(0.6 + 1.5 * rate, np.float32),
        )

    def objective(
        self, nets: tuple[Network, ...], state: HeldOut, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        transition, log_prior, jitter = batch.context
        noise_key, *loss_keys = jax.random.split(key, self.folds + 1)
        inputs = batch.views[0]
        shaken = jittered(inputs, self.jitter * jitter, noise_key)

        judged, values = [], []
        for net, own, loss_key in zip(nets, self._columns(len(inputs)), loss_keys, strict=True):
            judged.append(net(inputs[own], train=False))
            true_class = jax.nn.softmax(net(_without(shaken, own), train=True) + log_prior)
            given = jnp.log(jnp.matmul(true_class, transition, precision="highest") + 1e-30)
            values.append(self.loss(given, _without(batch.labels, own), key=loss_key).mean())

        logits = jax.lax.stop_gradient(jnp.concatenate(judged))
        state = HeldOut(
            state.total.at[batch.index].add(logits), state.weight.at[batch.index].add(1)
        )
        estimate = 1 - jnp.exp(log_prior) @ jnp.diagonal(transition)
        return jnp.stack(values).mean(), state, {"logits": logits, "estimated_noise": estimate}


def _without(rows: jax.Array, part: slice) -> jax.Array:
    return jnp.concatenate([rows[: part.start], rows[part.stop :]])


@jax.jit
def _fade(state: HeldOut) -> HeldOut:
    return HeldOut(MEMORY * state.total, MEMORY * state.weight)
