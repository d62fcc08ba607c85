"""Cross entropy, mean absolute error, and the losses that lie between them."""

import math

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise.losses._inputs import LossInputs, takes_numbers
from jaxnoise.losses._math import box_cox, complement, focal

# The published code clamps the one-hot label at 1e-4, whatever its paper says.
LOG_ZERO = math.log(1e-4)


def ce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Cross entropy, ``-log p_y``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = ce(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        1.386
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(-examples.log_p_y())


def mae(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Mean absolute error, ``1 - p_y``: half the L1 distance to the one-hot label.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = mae(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.750

    References:
        Ghosh et al., AAAI 2017.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(complement(examples.log_p_y()))


@takes_numbers
def fl(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    gamma: ArrayLike = 0.5,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Focal loss, ``-(1 - p_y)**gamma * log p_y``.

    No gradient flows through the weight, as in the published label-noise code.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        gamma: At least 0; the focal exponent.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = fl(jnp.zeros((1, 4)), jnp.array([2]), gamma=1.0)
        >>> print(f"{losses[0]:.3f}")
        1.040

    References:
        Lin et al., ICCV 2017.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(focal(examples.log_p_y(), gamma))


@takes_numbers
def gce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    q: ArrayLike = 0.7,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Generalized cross entropy, ``(1 - p_y**q) / q``.

    An example's gradient is cross entropy's times ``p_y**q``, so raising ``q`` mutes the labels
    that the model disbelieves. DGCE is this loss with ``q`` on a cosine schedule.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        q: At least 0. Cross entropy at 0, ``1 - p_y`` at 1.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = gce(jnp.zeros((1, 4)), jnp.array([2]), q=0.5)
        >>> print(f"{losses[0]:.3f}")
        1.000

    References:
        Zhang and Sabuncu, NeurIPS 2018, Eq. 6.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(-box_cox(examples.log_p_y(), q))


@takes_numbers
def truncated_gce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    q: ArrayLike = 0.7,
    k: ArrayLike = 0.5,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Generalized cross entropy at ``max(p_y, k)``.

    An untrained network has ``p_y`` near ``1 / K`` and learns nothing while that is below
    ``k``. So ``fit`` holds ``k`` at 0 for the first third of a run; do likewise in your own loop.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        q: At least 0, as in ``gce``.
        k: From 0 to below 1; examples with ``p_y`` below it give no gradient.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = truncated_gce(jnp.zeros((1, 4)), jnp.array([2]), q=1.0)
        >>> print(f"{losses[0]:.3f}")
        0.500

    References:
        Zhang and Sabuncu, NeurIPS 2018.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(-box_cox(jnp.maximum(examples.log_p_y(), jnp.log(k)), q))


@takes_numbers
def rce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    log_zero: ArrayLike = LOG_ZERO,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Reverse cross entropy, ``-log_zero * (1 - p_y)``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        log_zero: Below 0; what stands for ``log 0``. The papers call it A.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = rce(jnp.zeros((1, 4)), jnp.array([2]), log_zero=-4.0)
        >>> print(f"{losses[0]:.3f}")
        3.000

    References:
        Wang et al., ICCV 2019.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(-complement(examples.log_p_y()) * log_zero)


@takes_numbers
def sce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    alpha: ArrayLike = 0.1,
    beta: ArrayLike = 10.0,
    log_zero: ArrayLike = LOG_ZERO,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Symmetric cross entropy, ``alpha * ce + beta * rce``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        alpha: The weight of ``ce``.
        beta: The weight of ``rce``.
        log_zero: Below 0; what stands for ``log 0``. The papers call it A.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = sce(jnp.zeros((1, 4)), jnp.array([2]), alpha=1, beta=1, log_zero=-4)
        >>> print(f"{losses[0]:.3f}")
        4.386

    References:
        Wang et al., ICCV 2019.
    """
    examples = LossInputs(logits, labels, axis, where)
    log_p_y = examples.log_p_y()
    return examples.finish(-log_p_y * alpha - complement(log_p_y) * beta * log_zero)


@takes_numbers
def poly1(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    epsilon: ArrayLike = 5.0,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Poly-1, ``-log p_y + epsilon * (1 - p_y)``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        epsilon: At least -1; the weight of ``1 - p_y``.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = poly1(jnp.zeros((1, 4)), jnp.array([2]), epsilon=4.0)
        >>> print(f"{losses[0]:.3f}")
        4.386

    References:
        Leng et al., ICLR 2022.
    """
    examples = LossInputs(logits, labels, axis, where)
    log_p_y = examples.log_p_y()
    return examples.finish(complement(log_p_y) * epsilon - log_p_y)


@takes_numbers
def tce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    order: int = 3,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Taylor cross entropy, ``sum_j (1 - p_y)**j / j`` for ``j`` from 1 to ``order``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        order: Terms of the series; not traced. ``mae`` at 1, ``ce`` in the limit. The paper
            calls it t.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = tce(jnp.zeros((1, 4)), jnp.array([2]), order=2)
        >>> print(f"{losses[0]:.3f}")
        1.031

    References:
        Feng et al., IJCAI 2020.
    """
    examples = LossInputs(logits, labels, axis, where)
    miss = complement(examples.log_p_y())
    series = jnp.zeros_like(miss)
    for j in range(order, 0, -1):
        series = miss * (series + 1 / j)
    return examples.finish(series)


@takes_numbers
def js(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    pi: ArrayLike = 0.9,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Jensen-Shannon divergence between the label and the prediction.

    With ``m = pi * e_y + (1 - pi) * p``, it is ``pi * KL(e_y, m) + (1 - pi) * KL(p, m)``,
    divided by ``-(1 - pi) * log(1 - pi)``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        pi: Between 0 and 1; the label's weight. Towards ``ce`` near 0, ``mae`` near 1.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = js(jnp.zeros((1, 4)), jnp.array([2]), pi=0.5)
        >>> print(f"{losses[0]:.3f}")
        1.098

    References:
        Englesson and Azizpour, NeurIPS 2021.
    """
    examples = LossInputs(logits, labels, axis, where)
    log_p_y, log_rest = examples.log_p_y(), jnp.log1p(-jnp.asarray(pi))
    log_p_y = jnp.maximum(log_p_y, -1e30)  # So that p * log p is 0 at p = 0.
    log_m = jnp.logaddexp(jnp.log(pi), log_rest + log_p_y)
    divergence = -jnp.exp(log_m) * log_m / (1 - pi) + jnp.exp(log_p_y) * log_p_y
    return examples.finish(complement(log_p_y) - divergence / log_rest)
