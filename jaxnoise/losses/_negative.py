"""Losses that learn from the classes which an example is not labelled with."""

import math

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise.losses._inputs import LossInputs, takes_numbers
from jaxnoise.losses._math import complement, focal
from jaxnoise.losses._normalized import nce, nfl, share


@takes_numbers
def nlnl(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    key: jax.Array | None = None,
    N: int = 1,
    class_counts: ArrayLike | None = None,
    negatives: ArrayLike | None = None,
    floor: ArrayLike = 1e-5,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Negative learning, ``-w_y * sum_n log(1 - p_n)`` over ``N`` other classes drawn at random.

    This is the loss alone; the ``nlnl`` method adds the paper's selective stages.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        key: Draws the negative labels; use a new one at each step.
        N: Negative labels per example, drawn with replacement; not traced.
        class_counts: Examples of each given label, ``[K]``, for the weights ``w = max(counts) /
            counts``. None weighs all classes alike; ``fit`` fills it in.
        negatives: Integers ``[..., N]`` to use instead of drawing them.
        floor: Between 0 and 1; the least value of ``1 - p_n``.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = nlnl(jnp.zeros((1, 4)), jnp.array([2]), key=jax.random.key(0))
        >>> print(f"{losses[0]:.3f}")
        0.288

    References:
        Kim et al., ICCV 2019.
    """
    examples = LossInputs(logits, labels, axis, where)
    num_classes = examples.num_classes
    if negatives is not None:
        drawn = jnp.asarray(negatives, int)
        if drawn.ndim == 0 or drawn.shape[:-1] != examples.shape:
            raise InputError(f"negatives have shape {drawn.shape}; give {examples.shape} + (N,)")
        drawn = drawn[..., None, :]
        if examples.kept is not None:
            drawn = jnp.where(examples.kept[..., None, None], drawn, 0)
    elif key is None:
        raise InputError("nlnl draws its negative labels at random; pass key=jax.random.key(...)")
    else:
        offsets = jax.random.randint(key, (*examples.shape, 1, N), 1, num_classes)
        drawn = (examples.at_label(jnp.arange(num_classes))[..., None] + offsets) % num_classes

    weights = jnp.ones(num_classes, examples.logits.dtype)
    if class_counts is not None:
        counts = jnp.asarray(class_counts, examples.logits.dtype)
        if counts.shape != (num_classes,):
            raise InputError(f"class_counts has shape {counts.shape}; give ({num_classes},)")
        weights = counts.max() / jnp.where(counts > 0, counts, 1)

    per_class = -jnp.log(jnp.maximum(complement(examples.log_p()), floor))
    # An index past the end gives NaN; a negative one would wrap round.
    terms = jnp.take_along_axis(
        per_class[..., None, :], jnp.where(drawn < 0, num_classes, drawn), -1
    )
    return examples.finish(examples.at_label(weights) * terms.sum(-1))


@takes_numbers
def nnce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    floor: ArrayLike = 1e-7,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Normalized negative cross entropy, ``1 - w_y / sum_k w_k``.

    ``w_k = log(max(p_k, floor) / floor)``, which is how far class ``k``'s cross entropy lies
    below its largest value.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        floor: Between 0 and 1; the least probability, which is part of the definition.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = nnce(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.750

    References:
        Ye et al., NeurIPS 2023.
    """
    examples = LossInputs(logits, labels, axis, where)
    lowest = jnp.log(floor)
    return examples.finish(1 - share(examples, jnp.maximum(examples.log_p(), lowest) - lowest, 0))


@takes_numbers
def nnfl(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    gamma: ArrayLike = 0.5,
    floor: ArrayLike = 1e-7,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Normalized negative focal loss: ``nnce`` with ``fl`` in the place of ``ce``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        gamma: At least 0; the focal exponent.
        floor: Between 0 and 1; the least probability, which is part of the definition.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = nnfl(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.750

    References:
        Ye et al., NeurIPS 2023.
    """
    examples = LossInputs(logits, labels, axis, where)
    lowest = jnp.log(floor)
    largest = -jnp.power(1 - floor, gamma) * lowest
    below = largest - focal(jnp.maximum(examples.log_p(), lowest), gamma)
    return examples.finish(1 - share(examples, below, 0))


@takes_numbers
def anl_ce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    alpha: ArrayLike = 5.0,
    beta: ArrayLike = 5.0,
    floor: ArrayLike = 1e-7,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Active negative loss, ``alpha * nce + beta * nnce``.

    The paper trains it with an L1 penalty, a setting of the optimizer, and no weight decay.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        alpha: The weight of ``nce``.
        beta: The weight of ``nnce``.
        floor: Between 0 and 1; the least probability, which is part of the definition.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = anl_ce(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        5.000

    References:
        Ye et al., NeurIPS 2023.
    """
    active = nce(logits, labels, axis=axis, where=where)
    negative = nnce(logits, labels, floor=floor, axis=axis, where=where)
    return active * alpha + negative * beta


@takes_numbers
def anl_fl(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    alpha: ArrayLike = 5.0,
    beta: ArrayLike = 5.0,
    gamma: ArrayLike = 0.5,
    floor: ArrayLike = 1e-7,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Active negative loss, ``alpha * nfl + beta * nnfl``.

    The paper trains it with an L1 penalty, a setting of the optimizer, and no weight decay.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        alpha: The weight of ``nfl``.
        beta: The weight of ``nnfl``.
        gamma: At least 0; the focal exponent.
        floor: Between 0 and 1; the least probability, which is part of the definition.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = anl_fl(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        5.000

    References:
        Ye et al., NeurIPS 2023.
    """
    active = nfl(logits, labels, gamma=gamma, axis=axis, where=where)
    negative = nnfl(logits, labels, gamma=gamma, floor=floor, axis=axis, where=where)
    return active * alpha + negative * beta


def anl_entropy_reg(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """ANL's batch term, ``log K + sum_k m_k log m_k``, where ``m`` is the batch mean of ``p``.

    It keeps the predicted classes balanced under asymmetric noise, and is added to a loss with
    ``weighted_sum``. Every example gets the batch's value, so the mean is that value.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = anl_entropy_reg(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.000

    References:
        Ye et al., NeurIPS 2023.
    """
    examples = LossInputs(logits, labels, axis, where)
    kept = jnp.ones(examples.shape, bool) if examples.kept is None else examples.kept
    kept = (kept | ~kept.any()).reshape(-1, 1)  # With nothing kept, any finite value will do.
    log_p = jnp.where(kept, examples.log_p().reshape(-1, examples.num_classes), -jnp.inf)
    log_p = jnp.maximum(log_p, -1e30)  # A class that is ruled out in every row.
    log_m = jax.nn.log_softmax(jax.nn.logsumexp(log_p, 0))
    value = math.log(examples.num_classes) + (jnp.exp(log_m) * log_m).sum()
    return examples.finish(jnp.broadcast_to(value, examples.labels.shape))
