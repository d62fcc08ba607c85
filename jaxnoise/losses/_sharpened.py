"""Losses that rescale the logits, or push the prediction towards one class."""

import math
from typing import Literal

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise.losses._inputs import LossInputs, takes_numbers
from jaxnoise.losses._math import box_cox, complement, focal, rescaled


def clip_logits(logits: jax.Array, tau: ArrayLike) -> jax.Array:
    """Rows longer than ``tau`` get length ``1 / tau``: a jump, as in the authors' code."""
    return rescaled(logits, lambda length: jnp.where(length + 1e-7 > tau, (length + 1e-7) * tau, 1))


def _log_epsilon_softmax(examples: LossInputs, m: ArrayLike, floor: ArrayLike) -> jax.Array:
    top = examples.logits.argmax(-1, keepdims=True)
    predicted = examples.at_label(jnp.arange(examples.num_classes)) == top
    log_p_y = examples.log_p_y()
    miss = jnp.where(predicted, complement(log_p_y) / (m + 1), 0)
    log_v = jnp.where(predicted, jnp.log1p(-miss), log_p_y - jnp.log1p(m))
    return jnp.maximum(log_v, jnp.log(floor))


@takes_numbers
def dal(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    q: ArrayLike = 0.8,
    q_end: ArrayLike = 2.0,
    bootstrap: Literal["soft", "hard"] = "soft",
    eps: ArrayLike = 1e-6,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Dynamics-aware loss at one ``q``: ``gce + weight * B / (q * log K)``.

    The weight, ``max(0, (q - 1) / (q_end - 1))``, is 0 until ``q`` passes 1. ``bind("dal")``
    raises ``q`` along a straight line.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        q: Above 0; the present exponent.
        q_end: Above 1; the exponent at which the weight reaches 1.
        bootstrap: ``B`` is the entropy of ``p`` ("soft") or ``-log max p`` ("hard").
        eps: Above 0; added to ``p`` inside the entropy's logarithm.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = dal(jnp.zeros((1, 4)), jnp.array([2]), q=2.0)
        >>> print(f"{losses[0]:.3f}")
        0.969

    References:
        Li et al., Dynamics-Aware Loss for Learning with Label Noise, 2023.
    """
    examples = LossInputs(logits, labels, axis, where)
    log_p = examples.log_p()
    if bootstrap == "soft":
        p = jnp.exp(log_p)
        doubt = -(p * jnp.log(p + eps)).sum(-1, keepdims=True)
    elif bootstrap == "hard":
        doubt = -log_p.max(-1, keepdims=True)
    else:
        raise InputError(f"dal's bootstrap must be 'soft' or 'hard', not {bootstrap!r}")
    weight = jnp.maximum(q - 1.0, 0) / (q_end - 1) / (q * math.log(examples.num_classes))
    return examples.finish(weight * doubt - box_cox(examples.at_label(log_p), q))


@takes_numbers
def ce_sr(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    tau: ArrayLike = 0.5,
    weight: ArrayLike = 1.5,
    p: ArrayLike = 0.1,
    normalize: bool = True,
    floor: ArrayLike = 1e-6,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Cross entropy with sparse regularization, ``-log s_y + weight * sum_k s_k**p``.

    ``s = softmax(logits / tau)``. ``bind("ce+sr")`` sets the weight to ``lambda0 * rho**(epoch
    // r)``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        tau: Above 0; the temperature.
        weight: At least 0; the penalty's present weight.
        p: Above 0 and at most 1; the penalty's exponent.
        normalize: Whether logits are first scaled to length 1; not traced.
        floor: Between 0 and 1; the least ``s_k`` in the penalty.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = ce_sr(jnp.zeros((1, 4)), jnp.array([2]), weight=1.0, p=0.5)
        >>> print(f"{losses[0]:.3f}")
        3.386

    References:
        Zhou et al., ICCV 2021.
    """
    examples = LossInputs(logits, labels, axis, where)
    scores = examples.logits
    if normalize:
        scores = rescaled(scores, lambda length: jnp.where(length == 0, 1, length))
    log_s = jax.nn.log_softmax(scores / tau)
    powers = jnp.exp(jnp.maximum(log_s, jnp.log(floor)) * p)
    penalty = powers.sum(-1, keepdims=True, where=~examples.ruled_out)
    return examples.finish(penalty * weight - examples.at_label(log_s))


@takes_numbers
def ce_lc(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    tau: ArrayLike = 1.0,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Cross entropy after LogitClip. ``logit_clip`` does the same for any loss.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        tau: Above 0. Logits longer than ``tau`` are scaled to length ``1 / tau``.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = ce_lc(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        1.386

    References:
        Wei et al., ICML 2023.
    """
    examples = LossInputs(logits, labels, axis, where)
    log_p = jax.nn.log_softmax(clip_logits(examples.logits, tau))
    return examples.finish(-examples.at_label(log_p))


@takes_numbers
def eps_ce_mae(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    alpha: ArrayLike = 0.01,
    beta: ArrayLike = 5.0,
    m: ArrayLike = 1e5,
    floor: ArrayLike = 1e-8,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Epsilon-softmax cross entropy, ``-alpha * log v + beta * 2 * (1 - p_y)``.

    ``v = max((p_y + m * [y is predicted]) / (m + 1), floor)``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        alpha: The weight of the log term.
        beta: The weight of the L1 distance, which is twice ``mae``.
        m: At least 0; how much is added to the predicted class.
        floor: Between 0 and 1; the least probability, which is part of the definition.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = eps_ce_mae(jnp.zeros((1, 4)), jnp.array([2]), alpha=0.0, beta=1.0)
        >>> print(f"{losses[0]:.3f}")
        1.500

    References:
        Wang et al., NeurIPS 2024.
    """
    examples = LossInputs(logits, labels, axis, where)
    log_v = _log_epsilon_softmax(examples, m, floor)
    return examples.finish(-log_v * alpha + 2 * complement(examples.log_p_y()) * beta)


@takes_numbers
def eps_fl_mae(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    alpha: ArrayLike = 0.01,
    beta: ArrayLike = 5.0,
    m: ArrayLike = 1e5,
    gamma: ArrayLike = 0.1,
    floor: ArrayLike = 1e-8,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Epsilon-softmax focal loss, ``-alpha * (1 - v)**gamma * log v + beta * 2 * (1 - p_y)``.

    ``v = max((p_y + m * [y is predicted]) / (m + 1), floor)``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        alpha: The weight of the log term.
        beta: The weight of the L1 distance, which is twice ``mae``.
        m: At least 0; how much is added to the predicted class.
        gamma: At least 0; the focal exponent.
        floor: Between 0 and 1; the least probability, which is part of the definition.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = eps_fl_mae(jnp.zeros((1, 4)), jnp.array([2]), alpha=0.0, beta=1.0)
        >>> print(f"{losses[0]:.3f}")
        1.500

    References:
        Wang et al., NeurIPS 2024.
    """
    examples = LossInputs(logits, labels, axis, where)
    log_v = _log_epsilon_softmax(examples, m, floor)
    return examples.finish(focal(log_v, gamma) * alpha + 2 * complement(examples.log_p_y()) * beta)
