"""A ``jax.pmap`` training step for users' own scripts."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxnoise import losses
from jaxnoise._clock import StepSchedule, is_scheduled, traceable
from jaxnoise._errors import InputError
from jaxnoise._shapes import require_shape
from jaxnoise.losses._internal import LossLike, is_binary, per_logit, q_of, require_logits
from jaxnoise.models._internal import ModelLike, as_model
from jaxnoise.runs._internal import Learner, Weights
from jaxnoise.training._gradient import descend
from jaxnoise.training._optimizer import OptimizerLike, as_optimizer, to_optax, updates_done

_AXIS = "devices"


class PmapState(NamedTuple):
    """Every array has a leading axis, with one equal copy for each device."""

    step: jax.Array
    params: Any
    stats: Any  # The model's other variables, such as batch norm's running averages.
    opt_state: Any
    key_data: jax.Array
    loss: Any  # Its hyper-parameters are data, so that q is traced.


def _at_step(tree: Any, step: Any, updates: Any) -> Any:
    """Our schedules count batches, as an epoch does. Optax's count updates, which may be fewer."""

    def read(node: Any) -> Any:
        if not is_scheduled(node):
            return node
        return node(updates if isinstance(node, StepSchedule) else step)

    return jax.tree.map(read, tree, is_leaf=is_scheduled)


def _predicted_as_labelled(logits: jax.Array, labels: jax.Array, binary: bool) -> jax.Array:
    if binary:
        return (logits > 0) == (per_logit(labels, logits) > 0.5)
    return logits.argmax(-1) == (labels.argmax(-1) if labels.ndim == logits.ndim else labels)


def _mean(values: jax.Array, where: jax.Array | None) -> jax.Array:
    """Averaged over the devices, this is the mean of all that they keep, however unevenly."""
    if where is None:
        return values.mean()
    kept = jnp.broadcast_to(per_logit(where, values).astype(bool), values.shape)
    count = jnp.maximum(jax.lax.psum(kept.sum(), _AXIS), 1)
    return values.sum(where=kept) * jax.lax.axis_size(_AXIS) / count


def _check_padding(labels: Any, where: Any, binary: bool) -> None:
    soft = jnp.issubdtype(labels.dtype, jnp.floating) and not binary
    shape = labels.shape[:-1] if soft else labels.shape
    if where is not None:
        require_shape(
            where, shape, f"where has shape {np.shape(where)}; give a flag for each label, {shape}"
        )
    # Arrays that are on the devices already are not read, since that would stall them.
    if not soft and isinstance(labels, np.ndarray) and not isinstance(where, jax.Array):
        lowest = labels.min(initial=0, where=True if where is None else np.asarray(where, bool))
        if lowest < 0:
            raise InputError(f"a label is {lowest}; if it is padding, pass where=labels >= 0")


def pmap_trainer(
    model: ModelLike,
    loss: LossLike,
    optimizer: OptimizerLike,
    *,
    devices: Sequence[jax.Device] | None = None,
) -> tuple[Callable[..., PmapState], Callable[..., tuple[PmapState, dict[str, jax.Array]]]]:
    """Make a data-parallel training step, with batch norm synchronised across devices.

    Args:
        model: A built-in network, or a linen or nnx module.
        loss: Anything that ``losses.bind`` takes, a ``losses.binary`` one included. Its schedules
            need ``epochs`` and ``steps_per_epoch``, since only you know the run's length.
        optimizer: An optax optimizer or a ``jaxnoise.Optimizer``. Under ``optax.MultiSteps``
            jaxnoise's schedules count calls of ``step``, and optax's count updates.
        devices: All by default.

    Returns:
        ``init(key, inputs)``, which takes one device's batch and gives a replicated state
        with ``params``, ``stats``, ``opt_state`` and ``step``; and
        ``step(state, inputs, labels, *, where=None, return_logits=False)``, which takes
        ``[devices, batch, ...]`` arrays, consumes the state, and gives the next one and metrics:
        ``loss``, ``accuracy`` and, if the loss has one, ``q``, each the same on every device.
        The inputs may be a dict or any other pytree of arrays, which the model gets whole.
        ``where`` marks the examples or tokens that count, and the means are over those of all
        devices. ``return_logits`` adds each device's own ``logits`` to the metrics.

    Examples:
        >>> import optax
        >>> from jaxnoise import models
        >>> one = jax.devices()[:1]
        >>> init, step = pmap_trainer(models.mlp(3), "gce", optax.sgd(0.1), devices=one)
        >>> x, y = np.ones((1, 2, 4), np.float32), np.array([[2, -100]])
        >>> state, metrics = step(init(jax.random.key(0), x[0]), x, y, where=y >= 0)
        >>> print(state.step)
        [1]
    """
    bound = traceable(losses.bind(loss))
    require_logits(bound)
    binary = is_binary(bound)
    rule = traceable(as_optimizer(optimizer))
    synchronised = as_model(model, axis_name=_AXIS)
    local = [d for d in devices or jax.devices() if d.process_index == jax.process_index()]

    def init(key: jax.Array, inputs: Any) -> PmapState:
        _at_step(bound, 0, 0)  # A schedule without a length says so here, not inside pmap.
        params, stats = as_model(model).init(key, inputs)
        opt_state = to_optax(_at_step(rule, 0, 0)).init(params)
        key_data = jax.random.bits(jax.random.fold_in(key, 1), (2,), jnp.uint32)
        state = PmapState(jnp.int32(0), params, stats, opt_state, key_data, bound)
        copies = jax.tree.map(lambda leaf: np.stack([np.asarray(leaf)] * len(local)), state)
        mesh = Mesh(np.array(local), (_AXIS,))
        return jax.device_put(copies, NamedSharding(mesh, PartitionSpec(_AXIS)))

    def device_step(
        state: PmapState, inputs: Any, labels: jax.Array, where: Any, return_logits: bool
    ) -> tuple[PmapState, dict[str, jax.Array]]:
        key = jax.random.wrap_key_data(state.key_data, impl="threefry2x32")
        key = jax.random.fold_in(jax.random.fold_in(key, state.step), jax.lax.axis_index(_AXIS))
        loss_key, model_key = jax.random.split(key)
        updates = updates_done(state.opt_state, state.step)
        current = _at_step(state.loss, state.step, updates)

        def objective(networks: Any) -> tuple[jax.Array, jax.Array]:
            logits = networks[0](inputs, train=True)
            return _mean(current(logits, labels, key=loss_key, where=where), where), logits

        learner = Learner(Weights(state.params, state.stats), state.opt_state)
        update = to_optax(_at_step(rule, state.step, updates))
        (learner,), value, logits = descend(
            synchronised, update, (learner,), (), objective, model_key, _AXIS
        )
        accuracy = jax.lax.pmean(
            _mean(_predicted_as_labelled(logits, labels, binary), where), _AXIS
        )
        metrics = {"loss": value, "accuracy": accuracy}
        if (q := q_of(current)) is not None:
            metrics["q"] = q
        if return_logits:
            metrics["logits"] = logits
        params, stats = learner.weights
        return state._replace(
            step=state.step + 1, params=params, stats=stats, opt_state=learner.opt_state
        ), metrics

    mapped = jax.pmap(
        device_step, _AXIS, devices=devices, donate_argnums=0, static_broadcasted_argnums=4
    )

    def step(
        state: PmapState,
        inputs: Any,
        labels: Any,
        *,
        where: Any = None,
        return_logits: bool = False,
    ) -> tuple[PmapState, dict[str, jax.Array]]:
        for array in jax.tree.leaves(inputs):
            message = (
                f"inputs and labels must both be [{len(local)} devices, batch, ...], "
                f"not {list(np.shape(array))} and {list(np.shape(labels))}"
            )
            require_shape(array, (len(local), None, ...), message)
            require_shape(labels, (*np.shape(array)[:2], ...), message)
        _check_padding(labels, where, binary)
        return mapped(state, inputs, labels, where, return_logits)

    return init, step
