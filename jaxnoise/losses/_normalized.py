"""Losses divided by their sum over all labels, which makes them symmetric."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise.losses._inputs import LossInputs, takes_numbers
from jaxnoise.losses._math import box_cox, complement, focal


def share(examples: LossInputs, per_class: jax.Array, at_ruled_out: int = 1) -> jax.Array:
    """The label's part of the sum over classes."""
    possible = ~examples.ruled_out
    alone = possible.sum(-1, keepdims=True) == 1  # Its share is 1, even of nothing.
    per_class = jnp.where(possible, jnp.where(alone, 1, per_class), 0)
    total = per_class.sum(-1, keepdims=True)
    # A label on a class that is ruled out costs the most that a label can.
    return examples.at_label(jnp.where(possible, per_class, at_ruled_out * total)) / total


def nce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Normalized cross entropy, ``log p_y / sum_k log p_k``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> import jax.numpy as jnp
        >>> losses = nce(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.250

    References:
        Ma et al., ICML 2020.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(share(examples, examples.log_p()))


def nmae(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Normalized mean absolute error, ``(1 - p_y) / (K - 1)``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> import jax.numpy as jnp
        >>> losses = nmae(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.250

    References:
        Ma et al., ICML 2020.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(complement(examples.log_p_y()) / (examples.num_classes - 1))


@takes_numbers
def nrce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    scale: ArrayLike = 1.0,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Normalized reverse cross entropy. Its constant cancels, which leaves ``nmae``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        scale: A factor. The authors' code in effect has ``9.21 * (K - 1)**2 / 4``.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> import jax.numpy as jnp
        >>> losses = nrce(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.250

    References:
        Ma et al., ICML 2020.
    """
    return nmae(logits, labels, axis=axis, where=where) * scale


@takes_numbers
def nfl(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    gamma: ArrayLike = 0.5,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Normalized focal loss: ``fl`` over its sum for all labels.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        gamma: At least 0; the focal exponent.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> import jax.numpy as jnp
        >>> losses = nfl(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.250

    References:
        Ma et al., ICML 2020.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(share(examples, focal(examples.log_p(), gamma)))


@takes_numbers
def ngce(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    q: ArrayLike = 0.1,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Normalized generalized cross entropy, ``(1 - p_y**q) / (K - sum_k p_k**q)``.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        q: At least 0. ``nce`` at 0, ``nmae`` at 1.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> import jax.numpy as jnp
        >>> losses = ngce(jnp.zeros((1, 4)), jnp.array([2]))
        >>> print(f"{losses[0]:.3f}")
        0.250

    References:
        Ma et al., ICML 2020.
    """
    examples = LossInputs(logits, labels, axis, where)
    return examples.finish(share(examples, box_cox(examples.log_p(), q)))
