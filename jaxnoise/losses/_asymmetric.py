"""Asymmetric losses, whose noisy risk is least at the likeliest label."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise.losses._inputs import LossInputs, takes_numbers
from jaxnoise.losses._normalized import nce, nfl


@takes_numbers
def agce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    a: ArrayLike = 0.6,
    q: ArrayLike = 0.6,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Asymmetric generalized cross entropy, ``((a + 1)**q - (a + p_y)**q) / q``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        a: Above 0; the shift.
        q: Above 0; the exponent.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = agce(jnp.zeros((1, 4)), jnp.array([2]), a=1.0, q=2.0)
        >>> print(f"{losses[0]:.3f}")
        1.219

    References:
        Zhou et al., ICML 2021.
    """
    examples = LossInputs(logits, labels, axis, where)
    p_y = jnp.exp(examples.log_p_y())
    return examples.finish((jnp.power(a + 1.0, q) - jnp.power(p_y + a, q)) / q)


@takes_numbers
def aul(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    a: ArrayLike = 5.5,
    q: ArrayLike = 3.0,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Asymmetric unhinged loss, ``((a - p_y)**q - (a - 1)**q) / q``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        a: Above 1; the shift.
        q: Above 0; the exponent.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = aul(jnp.zeros((1, 4)), jnp.array([2]), a=2.0, q=2.0)
        >>> print(f"{losses[0]:.3f}")
        1.031

    References:
        Zhou et al., ICML 2021.
    """
    examples = LossInputs(logits, labels, axis, where)
    p_y = jnp.exp(examples.log_p_y())
    return examples.finish((jnp.power(a - p_y, q) - jnp.power(a - 1.0, q)) / q)


@takes_numbers
def ael(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    a: ArrayLike = 2.5,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Asymmetric exponential loss, ``exp(-p_y / a)``. It is not 0 at ``p_y = 1``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        a: Above 0; the scale.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = ael(jnp.zeros((1, 4)), jnp.array([2]), a=0.25)
        >>> print(f"{losses[0]:.3f}")
        0.368

    References:
        Zhou et al., ICML 2021.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(jnp.exp(-jnp.exp(examples.log_p_y()) / a))


@takes_numbers
def amse(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    a: ArrayLike = 30.0,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Asymmetric mean squared error, the mean over classes of ``(p - a * e_y)**2``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        a: At least 1; the height of the target.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = amse(jnp.zeros((1, 4)), jnp.array([2]), a=1.0)
        >>> print(f"{losses[0]:.3f}")
        0.188

    References:
        Wang et al., ICCV 2025.
    """
    examples = LossInputs(logits, labels, axis, where)
    p = jnp.exp(examples.log_p())
    p_y = examples.at_label(p)
    others = jnp.square(p).sum(-1, keepdims=True) - jnp.square(p_y)
    return examples.finish((others + jnp.square(p_y - a)) / examples.num_classes)


@takes_numbers
def jal_ce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    alpha: ArrayLike = 1.0,
    beta: ArrayLike = 1.0,
    a: ArrayLike = 30.0,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Joint asymmetric loss, ``alpha * nce + beta * amse``.

    The paper trains it with an L1 penalty, a setting of the optimizer, and no weight decay.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        alpha: The weight of ``nce``.
        beta: The weight of ``amse``.
        a: At least 1, as in ``amse``.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = jal_ce(jnp.zeros((1, 4)), jnp.array([2]), a=1.0)
        >>> print(f"{losses[0]:.3f}")
        0.438

    References:
        Wang et al., ICCV 2025.
    """
    active = nce(logits, labels, axis=axis, where=where)
    return active * alpha + amse(logits, labels, a=a, axis=axis, where=where) * beta


@takes_numbers
def jal_fl(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    alpha: ArrayLike = 1.0,
    beta: ArrayLike = 1.0,
    a: ArrayLike = 30.0,
    gamma: ArrayLike = 0.5,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Joint asymmetric loss, ``alpha * nfl + beta * amse``.

    The paper trains it with an L1 penalty, a setting of the optimizer, and no weight decay.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        alpha: The weight of ``nfl``.
        beta: The weight of ``amse``.
        a: At least 1, as in ``amse``.
        gamma: At least 0; the focal exponent.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = jal_fl(jnp.zeros((1, 4)), jnp.array([2]), a=1.0)
        >>> print(f"{losses[0]:.3f}")
        0.438

    References:
        Wang et al., ICCV 2025.
    """
    active = nfl(logits, labels, gamma=gamma, axis=axis, where=where)
    return active * alpha + amse(logits, labels, a=a, axis=axis, where=where) * beta
