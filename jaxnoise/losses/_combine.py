"""New losses from old."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise._pytree import pytree
from jaxnoise.losses import _wrappers
from jaxnoise.losses._bind import LossLike, bind
from jaxnoise.losses._loss import Loss
from jaxnoise.losses._negative import anl_entropy_reg
from jaxnoise.losses._training import is_binary, require_logits
from jaxnoise.losses._vocabulary import CHUNK_ROWS
from jaxnoise.schedules import Schedule


@pytree
class Binary(Loss):
    """What ``binary`` makes. A call takes settings too."""

    __eq__, __hash__, __repr__ = Loss.__eq__, Loss.__hash__, Loss.__repr__

    def __call__(
        self,
        logits: ArrayLike,
        labels: ArrayLike,
        *,
        step: ArrayLike | None = None,
        key: jax.Array | None = None,
        axis: int = -1,
        where: ArrayLike | None = None,
        **settings: Any,
    ) -> jax.Array:
        return Loss.__call__(
            bind(self, **settings), logits, labels, step=step, key=key, where=where
        )


@pytree
class Chunked(Loss):
    """What ``chunked`` makes. A call takes the last layer in place of its logits, and settings."""

    __eq__, __hash__, __repr__ = Loss.__eq__, Loss.__hash__, Loss.__repr__

    def __call__(  # type: ignore[override]
        self,
        hidden: ArrayLike,
        kernel: ArrayLike,
        labels: ArrayLike,
        where: ArrayLike | None = None,
        *,
        bias: ArrayLike | None = None,
        step: ArrayLike | None = None,
        key: jax.Array | None = None,
        **settings: Any,
    ) -> jax.Array:
        head: Any = jnp.asarray(hidden), jnp.asarray(kernel), jax.tree.map(jnp.asarray, bias)
        return Loss.__call__(bind(self, **settings), head, labels, step=step, key=key, where=where)


def _of_classes(loss: LossLike) -> Loss:
    """A loss that takes a logit for each class, as one that goes inside another must."""
    bound = bind(loss)
    require_logits(bound)
    if is_binary(bound):
        raise InputError(f"{bound.name} cannot go inside this loss; apply losses.binary last")
    return bound


def normalize(loss: LossLike) -> Loss:
    """Divide a loss by its sum over all labels.

    The result sums to 1 over the labels. That is Ghosh's symmetry condition, under which
    symmetric label noise does not move the minimizer of the risk.

    Args:
        loss: Anything that ``bind`` takes. It should not be negative. It is evaluated for each
            of the K labels; ``nce``, ``nfl`` and ``ngce`` are cheaper closed forms.

    Returns:
        A bound loss, whose values lie from 0 to 1.

    Examples:
        >>> import jax.numpy as jnp
        >>> print(normalize("js")(jnp.zeros((1, 4)), jnp.array([2])))
        [0.25]

    References:
        Ghosh et al., AAAI 2017; Ma et al., ICML 2020.
    """
    return bind(_wrappers.normalize, loss=_of_classes(loss))


def weighted_sum(
    first: LossLike,
    second: LossLike,
    *,
    alpha: ArrayLike | Schedule = 1.0,
    beta: ArrayLike | Schedule = 1.0,
) -> Loss:
    """``alpha * first + beta * second``. Nest it for more terms.

    Args:
        first: Anything that ``bind`` takes.
        second: Likewise.
        alpha: At least 0, or a schedule.
        beta: Likewise.

    Returns:
        A bound loss, with ``alpha`` and ``beta`` among its settings.

    Examples:
        >>> import jax.numpy as jnp
        >>> loss = weighted_sum(normalize("js"), "mae", beta=2.0)
        >>> print(loss.name, loss(jnp.zeros((1, 4)), jnp.array([2])))
        weighted_sum(normalize(js), mae) [1.75]
    """
    first, second = _of_classes(first), _of_classes(second)
    return bind(_wrappers.weighted_sum, first=first, second=second, alpha=alpha, beta=beta)


def logit_clip(loss: LossLike, *, tau: ArrayLike | Schedule = 1.0) -> Loss:
    """Apply a loss after LogitClip, which bounds it.

    Args:
        loss: Anything that ``bind`` takes.
        tau: Above 0. Logits longer than ``tau`` are scaled to length ``1 / tau``.

    Returns:
        A bound loss, with ``tau`` among its settings.

    Examples:
        >>> import jax.numpy as jnp
        >>> losses = logit_clip("ce")(jnp.array([[1e4, 0.0]]), jnp.array([1]))
        >>> print(f"{losses[0]:.3f}")
        1.313

    References:
        Wei et al., ICML 2023.
    """
    return bind(_wrappers.logit_clip, loss=_of_classes(loss), tau=tau)


def binary(loss: LossLike) -> Binary:
    """Make a loss serve yes or no answers: one for an example, several, or a preference.

    The result is called as ``f(logits, labels, where=None, **settings)``. Each logit is the log
    odds of a yes, and each gets a loss of its own. The labels are 1, 0 or a probability: one for
    each logit, or one for all. ``binary("ce")`` is the logistic loss.

    Args:
        loss: Anything that ``bind`` takes.

    Returns:
        A bound loss, whose values have the logits' shape.

    Examples:
        >>> chosen, rejected = jnp.array([2.0, 0.0]), jnp.array([2.0, 9.0])
        >>> print(binary("gce")(chosen - rejected, 1, q=1.0).round(2))
        [0.5 1. ]
    """
    return Binary(**vars(bind(_wrappers.binary, loss=_of_classes(loss))))


def chunked(loss: LossLike, *, rows: int = CHUNK_ROWS) -> Chunked:
    """Join a loss to the last layer, so that all the logits of a batch never exist at once.

    The result is called as ``f(hidden, kernel, labels, where=None, bias=None, **settings)``, with
    arrays ``[..., D]`` and ``[D, K]`` and integer labels ``[...]``. It gives what the loss gives
    for ``hidden @ kernel + bias``. The batch and the vocabulary may be sharded, on any mesh.

    Args:
        loss: Anything that ``bind`` takes.
        rows: The examples in a chunk, over all devices together. More are faster, and need more
            memory.

    Returns:
        A bound loss, with one value per example.

    Examples:
        >>> hidden, kernel = jnp.ones((3, 8)), jnp.zeros((8, 4))
        >>> print(chunked("gce", rows=2)(hidden, kernel, jnp.array([2, 0, 1]), q=1.0))
        [0.75 0.75 0.75]
    """
    inner = _of_classes(loss)
    if any(part._program.function is anl_entropy_reg for part in inner._parts()):
        raise InputError("anl_entropy_reg is a mean over the whole batch, so it cannot be chunked")
    return Chunked(**vars(bind(_wrappers.chunked, loss=inner, rows=rows)))
