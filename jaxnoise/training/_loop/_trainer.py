"""One run's epochs: asks the method for a plan, and turns it into calls of the step."""

import collections
import functools
import math
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._clock import Clock, resolve
from jaxnoise._errors import InputError, TrainingError
from jaxnoise._placement import Placement, default_devices, replicated
from jaxnoise.data._internal import balanced_ids, warn_of_unused_augmentations
from jaxnoise.losses import Loss
from jaxnoise.losses._internal import for_fit
from jaxnoise.methods import Epoch, Pass
from jaxnoise.runs._internal import Learner, Record, State, Weights, best_epoch, logits_of, tracker
from jaxnoise.training._loop import _metrics
from jaxnoise.training._loop._feed import Feed
from jaxnoise.training._loop._stalls import StallWatch
from jaxnoise.training._loop._steps import Carry, PassConstants, Stage, run_steps
from jaxnoise.training._optimizer import AnyOptimizer, to_optax, updates_done
from jaxnoise.training._spec import PLAN, SAMPLE, SCAN, STEPS, Guidance, Spec
from jaxnoise.training._start import starting_weights

LOGITS_AT_ONCE = 2**21  # A scan makes several copies of them, so it goes a part at a time.

Sums = dict[str, Any]


@jax.jit
def _fresh_opt_state(optimizer: AnyOptimizer, params: Any) -> Any:
    return to_optax(resolve(optimizer, Clock(0, 1, 0))).init(params)


@jax.jit
def _all_finite(tree: Any) -> jax.Array:
    return replicated(jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)]).all())


_watch = jax.jit(tracker.update, donate_argnums=0)
_fresh_tracker = jax.jit(tracker.init_for, static_argnums=(0, 1))


class Trainer:
    """Holds a run's state on its devices, and trains it an epoch at a time."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.train, self.method, self.model = (
            spec,
            spec.train,
            spec.rules.method,
            spec.model,
        )
        self.labels = np.asarray(spec.train.labels, np.int32)
        warn_of_unused_augmentations(spec.rules.transform, spec.train.inputs)
        self.held_out, self.ids = spec.split()
        self.guidance = Guidance()
        epoch_size = len(self._sample(0))
        self.batch_size = min(spec.batch_size, epoch_size)
        self.usual_steps = math.ceil(epoch_size / self.batch_size)
        devices = spec.request.devices or default_devices(convolutions=self.train.is_images)
        self.placement = Placement.for_batch(self.batch_size, devices)
        rules = jax.tree.map(
            lambda x: for_fit(x, self.labels.ndim == 2) if isinstance(x, Loss) else x,
            spec.rules,
            is_leaf=lambda x: isinstance(x, Loss),
        )
        self.rules = self.placement.replicate(
            jax.tree.map(lambda x: float(x) if type(x) is int else x, rules)
        )
        self.device_labels = self.placement.replicate(self.labels)
        self.state = self._first_state()
        self.stalls = StallWatch(getattr(rules.method, "loss", None), self.train, self.ids)

    @functools.cached_property
    def feed(self) -> Feed:
        # Stock convolution gradients are 20 times slower inside a loop on CPU; ours are not.
        loops = self.model.spec is not None or not self.placement.on_cpu
        return Feed(
            self.train.inputs,
            self.spec.rules.transform,
            self.placement,
            self.batch_size,
            self.usual_steps,
            loops,
        )

    def _sample(self, epoch: int) -> np.ndarray:
        if self.spec.balanced_examples is None:
            return self.ids
        rng = self.spec.rng(SAMPLE, epoch)
        return balanced_ids(self.labels, self.ids, self.spec.balanced_examples, rng)

    @functools.cached_property
    def _example(self) -> jax.Array:
        shape = (2, *self.train.inputs.shape[1:])
        dtype = jax.dtypes.canonicalize_dtype(self.train.inputs.dtype)
        ready = jax.eval_shape(self.rules.transform.__call__, jax.ShapeDtypeStruct(shape, dtype))
        return jax.device_put(np.zeros(ready.shape, ready.dtype))

    def _learner(self, weights: Weights) -> Learner:
        weights = self.placement.replicate(weights)
        opt_state = _fresh_opt_state(self.rules.optimizer, weights.params)
        return Learner(weights, self.placement.replicate(opt_state))

    def _draw(self, number: int) -> Learner:
        """The run's first network comes from the seed's own key, as ``pmap_trainer``'s does."""
        # Networks that hold different examples out come to differ, even from the same weights.
        if number and not (self.model.draws_weights or self.method.holds_out):
            raise InputError(
                f"{type(self.method).__name__} needs more than one set of weights; pass a "
                f"linen module that is not bound, or a function that builds the "
                f"nnx model, such as lambda rngs: Net(rngs=rngs)"
            )
        key = jax.random.key(self.spec.seed)
        key = jax.random.fold_in(key, number) if number else key
        weights = Weights(*self.model.init(key, self._example))
        if start := self.spec.start:
            weights = starting_weights(weights, start[number % len(start)], self.model)
        return self._learner(weights)

    def _first_state(self) -> State:
        classes = self.train.num_classes
        learners = tuple(self._draw(number) for number in range(self.method.networks))
        apply = functools.partial(self.model.apply, train=False)
        outputs = jax.eval_shape(apply, *learners[0].weights, self._example)[0].shape[1:]
        if outputs != (classes,):
            raise InputError(
                f"the model gives logits of shape {list(outputs)} but the labels have {classes} "
                f"classes; build it with num_classes={classes}"
            )
        method_state = self.method.init(jnp.asarray(self.labels), classes)
        tables = self.placement.replicate(
            (method_state, _fresh_tracker(self.labels.shape, classes))
        )
        return State(learners, *tables, best=(), history=())

    def place_state(self) -> None:
        """Move a state that was read from a checkpoint to the devices."""
        arrays = self.placement.replicate(self.state._replace(history=()))
        self.state = arrays._replace(history=self.state.history)

    def _logits(
        self, learners: Any, inputs: Any, ids: Any = None, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        networks = [learner.weights for learner in learners]
        transform = self.spec.rules.transform
        return logits_of(self.model, networks, transform, self.placement, inputs, ids, rng)

    def train_epoch(self, advance_to: Callable[[float], None]) -> Record:
        """Train one epoch. ``state`` moves on only once the whole of it has succeeded."""
        started, number = time.perf_counter(), len(self.state.history)
        ids = self._sample(number)
        method_state, plans = self._plan(number, ids)
        carry = self.placement.copy(Carry(self.state.learners, method_state, self.state.tracker))
        parts: list[tuple[Sums, int]] = []
        watched = np.zeros(len(self.train), bool)
        total = sum(len(plan.index[0]) for plan in plans)

        def chunk_done(sums: Sums, steps: int) -> None:
            parts.append((sums, steps))
            advance_to(number + sum(steps for _, steps in parts) / total)

        for position, plan in enumerate(plans):
            carry = self._train_pass(carry, plan, (number, position), chunk_done)
            if len(plan.index[0]) and "logits" in parts[-1][0]:
                watched[plan.index[0]] = True

        # Queued behind the steps, so that the devices never wait for the host in between.
        record: dict[str, Any] = {}
        if (test := self.spec.test) is not None:
            logits = self._logits(carry.learners, test.inputs)
            record |= _metrics.test_accuracies(logits, test.labels)
        record = {"epoch": number} | _means(parts) | record
        self._check_finite(record, carry)
        carry = self._scan(carry, np.concatenate([ids[~watched[ids]], self.held_out]))
        predicted = np.asarray(carry.tracker.predicted)
        record |= _metrics.fit_accuracies(predicted, self.train, ids)
        self.stalls.epoch_done(predicted, Clock(number, self.spec.epochs, (number + 1) * total))
        if len(held := self.held_out):
            record["holdout_accuracy"] = float(
                _metrics.agree(predicted[held], self.labels[held]).mean()
            )
        record = self._scheduled(number, plans) | record
        record = {"epoch": number} | record | {"seconds": round(time.perf_counter() - started, 4)}

        history, best = (*self.state.history, record), self.state.best
        if self.spec.keeps_best and best_epoch(history) == number:
            best = tuple(learner.weights for learner in carry.learners)
        self.state = State(*carry, best, history)
        return record

    def _plan(self, number: int, ids: np.ndarray) -> tuple[Any, list[Pass]]:
        def logits(network: int = 0, augment: bool = False) -> np.ndarray:
            rng = self.spec.rng(SCAN, number, network) if augment else None
            return self._logits([self.state.learners[network]], self.train.inputs, ids, rng)[0]

        epoch = Epoch(
            number=number,
            total=self.spec.epochs,
            batch_size=self.batch_size,
            ids=ids,
            labels=self.labels,
            num_classes=self.train.num_classes,
            rng=self.spec.rng(PLAN, number),
            logits=logits,
            groups=self.guidance.groups,
            beliefs=self.guidance.beliefs,
            scales=self.guidance.scales,
            thresholds=self.guidance.thresholds,
        )
        return self.method.begin_epoch(self.state.method_state, epoch)

    def _train_pass(
        self,
        carry: Carry,
        plan: Pass,
        place: tuple[int, int],
        chunk_done: Callable[[Sums, int], None],
    ) -> Carry:
        number = place[0]
        learners = list(carry.learners)
        updated = range(len(learners)) if plan.update is None else plan.update
        for network in updated:
            if plan.restart == "fresh":
                learners[network] = self._draw((number + 1) * len(learners) + network)
            elif plan.restart == "best" and self.state.best:
                learners[network] = self._learner(self.placement.copy(self.state.best[network]))
        rng = self.spec.rng(STEPS, *place)
        fixed = PassConstants(
            rules=self.rules,
            frozen=tuple(one.weights for n, one in enumerate(learners) if n not in updated),
            labels=self.device_labels,
            resident=self.feed.resident,
            key_data=rng.integers(2**32, size=2, dtype=np.uint32),
            run_clock=np.array([number, self.spec.epochs], np.int32),
            method_clock=np.array(plan.clock or (number, self.spec.epochs), np.int32),
            context=self.placement.replicate(plan.context),
        )
        stage = Stage(self.model, plan.phase, tuple(plan.views))
        carry = carry._replace(learners=tuple(learners[network] for network in updated))
        for chunk, count in self.feed.chunks(plan, number, rng):
            with jax.set_mesh(self.placement.mesh):
                carry, sums = run_steps(stage, carry, fixed, chunk, self.feed.as_argument(count))
            if self.placement.on_cpu:
                # Queued chunks would pile up in memory, and their collectives starve each other.
                jax.block_until_ready(carry)
            chunk_done(sums, count)
        for network, learner in zip(updated, carry.learners, strict=True):
            learners[network] = learner
        return carry._replace(learners=tuple(learners))

    def _scan(self, carry: Carry, ids: np.ndarray) -> Carry:
        """Show the tracker the examples whose logits no step gave it."""
        if len(ids) == 0:
            return carry
        size = len(self.ids if self.spec.balanced_examples is None else self._sample(0))
        size = min(size + len(self.held_out), math.ceil(LOGITS_AT_ONCE / self.train.num_classes))
        for part in np.split(ids, range(size, len(ids), size)):
            padding = (0, size - len(part))  # One shape, so one compilation.
            logits = self._logits(carry.learners, self.train.inputs, part).mean(0)
            visit = (
                np.pad(part.astype(np.int32), padding, constant_values=len(self.train)),
                np.pad(logits, (padding, (0, 0))),
                np.pad(self.labels[part], (padding, (0, 0))[: self.labels.ndim]),
            )
            carry = carry._replace(tracker=_watch(carry.tracker, *visit))
        return carry

    def _scheduled(self, number: int, plans: list[Pass]) -> dict[str, float]:
        run = (number, self.spec.epochs)
        step = int(updates_done(self.state.learners[0].opt_state, number * self.usual_steps))
        clocks = [
            Clock(np.int32(clock[0]), np.int32(clock[1]), np.int32(step), np.float32(0.5))
            for clock in (run, next((plan.clock for plan in plans if plan.clock), run))
        ]
        values = jax.device_get(_metrics.scheduled_values(self.rules, *clocks))
        return {name: float(f"{value:.7g}") for name, value in values.items() if value.ndim == 0}

    def _check_finite(self, record: dict[str, Any], carry: Carry) -> None:
        weights = [learner.weights for learner in carry.learners]
        if not (math.isfinite(record.get("train_loss", 0.0)) and _all_finite(weights)):
            kept = "; the last good checkpoint is kept" if self.spec.request.workdir else ""
            raise TrainingError(
                f"the loss or the weights turned NaN or infinite in epoch {record['epoch']} "
                f"(counted from 0). The likely cause is too high a learning rate or unscaled "
                f"inputs: lower it, or set the optimizer's clip{kept if record['epoch'] else ''}"
            )


def _means(parts: list[tuple[Sums, int]]) -> dict[str, float]:
    sums: dict[str, float] = collections.defaultdict(float)
    steps: dict[str, int] = collections.defaultdict(int)
    for metrics, count in jax.device_get(parts):
        for name, value in metrics.items():
            if value is not None:
                sums[name] += float(value)
                steps[name] += count
    return {name: sums[name] / int(steps[name]) for name in sums}
