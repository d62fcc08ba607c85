"""What a training method is, and what the trainer hands to it."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import jax
import numpy as np

from jaxnoise.estimates._internal import Beliefs


class Network(Protocol):
    """Inputs to float32 logits. Call it as often as needed; it threads its own statistics."""

    def __call__(self, inputs: jax.Array, *, train: bool) -> jax.Array: ...


class Batch(NamedTuple):
    """One step's examples. They are the whole batch, on any number of devices."""

    views: tuple[jax.Array, ...]  # Independent augmentations, each [B, ...].
    labels: jax.Array  # The given labels, [B], or [B, K] of 0 and 1 if there may be several.
    index: jax.Array  # type: ignore[assignment]  # Example ids, [B]: rows of per-example tables.
    others: tuple["Batch", ...] = ()  # The pass's further streams.
    progress: Any = 0.0  # The share of the pass that came before this step.
    context: Any = None  # The pass's ``context``.


@dataclasses.dataclass(frozen=True)
class Pass:
    """A stretch of steps. Changing ``phase``, ``views`` or a batch size compiles anew.

    Attributes:
        index: Example ids for each stream, ``[steps, B]``. The first stream is the batch and
            the rest are ``batch.others``. The number of steps is free, and may be 0.
        views: Augmented views to draw of each stream. 0 gives labels and ids alone.
        phase: Tells ``objective`` which of its stages to compute.
        update: The networks that the optimizer steps; all by default. ``objective`` gets
            these first, in this order, and then the others, which stay exactly as they are.
        restart: Before the pass, ``fresh`` draws new weights and ``best`` goes back to those
            of the best accuracy on the held-out labels. Both reset the optimizer.
        clock: ``(epoch, epochs)`` for the method's schedules, if they follow a stage and not
            the run. The optimizer's always follow the run.
        context: Arrays for ``objective``, as ``batch.context``. Traced, and not stored.
    """

    index: tuple[np.ndarray, ...]
    views: tuple[int, ...] = (1,)
    phase: str = "train"
    update: tuple[int, ...] | None = None
    restart: Literal["keep", "fresh", "best"] = "keep"
    clock: tuple[int, int] | None = None
    context: Any = None


@dataclasses.dataclass(frozen=True)
class Epoch:
    """What a method may look at when it plans an epoch, on the host.

    Attributes:
        number: Counted from 0.
        total: The run's length in epochs.
        batch_size: The run's batch size.
        ids: The examples to train on: all but the held-out ones, or this epoch's sample.
        labels: The given label of every example, ``[N]``.
        num_classes: K.
        rng: Seeded by the run's seed and the epoch, so that a resumed run draws the same.
        logits: ``logits(network, augment=False)`` runs that network over ``ids`` in
            evaluation mode, and gives ``[len(ids), K]``.
        groups: ``groups()`` gives a number for every example, ``[N]``, or None. Examples that
            share one belong together, as copies or one patient's rows do, and a method that makes
            folds keeps them in one fold.
        beliefs: What the audit made of each example, for the methods that learn from that.
        scales: ``[K]``: what turns a ridge regression of those beliefs into logits.
        thresholds: ``[K]``: if an example may have several labels, where to predict each.
    """

    number: int
    total: int
    batch_size: int
    ids: np.ndarray
    labels: np.ndarray
    num_classes: int
    rng: np.random.Generator
    logits: Callable[..., np.ndarray]
    groups: Callable[[], np.ndarray | None] = lambda: None
    beliefs: Beliefs | None = None
    scales: np.ndarray | None = None
    thresholds: np.ndarray | None = None

    def batches(
        self, ids: np.ndarray | None = None, *, size: int | None = None, steps: int | None = None
    ) -> np.ndarray:
        """Shuffle ``ids`` (the epoch's, by default) into ``[steps, size]``.

        Without ``steps`` it covers them once, and fills the last batch from the start of the
        same permutation. With more steps than that, it shuffles again as often as needed.
        """
        ids = self.ids if ids is None else ids
        size = size or self.batch_size
        if len(ids) == 0 or steps == 0:
            return np.zeros((0, size), np.int32)
        once = -(-len(ids) // size)
        steps = steps or once
        rounds = [
            np.resize(self.rng.permutation(ids), (once, size)) for _ in range(-(-steps // once))
        ]
        return np.concatenate(rounds)[:steps].astype(np.int32)


class Method:
    """A way of training: pure functions over explicit state. Decorate subclasses ``@pytree``.

    Attributes:
        networks: How many independently initialised networks it trains. Predictions average
            their logits.
    """

    networks: ClassVar[int] = 1

    @property
    def holdout(self) -> float:
        """The share of the noisy labels kept back to choose an epoch by.

        If it is above 0, the run ends with the weights that did best on them.
        """
        return 0.0

    @property
    def holds_out(self) -> bool:
        """Whether it has ``held_out_logits``, for which an audit waits."""
        return type(self).held_out_logits is not Method.held_out_logits

    def init(self, labels: jax.Array, num_classes: int) -> Any:
        """The state: any tree of arrays, which keeps its shapes and dtypes, and is stored."""
        return ()

    def begin_epoch(self, state: Any, epoch: Epoch) -> tuple[Any, list[Pass]]:
        """Plan an epoch, on the host. Schedules among the fields are still schedules here."""
        return state, [Pass((epoch.batches(),))]

    def held_out_logits(self, state: Any) -> np.ndarray | None:
        """``[N, K]`` from networks that did not train on the example, if the method has them.

        The audit prefers these to what the tracker saw. A row is NaN if there is none for it.
        """
        return None

    def log_prior(self, state: Any, labels: np.ndarray, num_classes: int) -> np.ndarray | None:
        """The log of each class's share, ``[K]``, if the method keeps it out of its logits.

        Adding it to them gives predictions for data whose classes are as common as in training.
        """
        return None

    def objective(
        self, nets: tuple[Network, ...], state: Any, batch: Batch, key: jax.Array, phase: str
    ) -> tuple[jax.Array, Any, dict[str, jax.Array]]:
        """The scalar to minimise, the new state, and scalars to average and log.

        It is traced, with each schedule among the fields replaced by its value. If it has the
        logits of the batch's own, unmixed examples, it adds them to the metrics as
        ``"logits"``. That spares the trainer a pass over the data to watch each example.
        """
        raise NotImplementedError
