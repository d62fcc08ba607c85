"""The bi-tempered loss, in log space."""

from typing import Literal

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise.losses._inputs import LossInputs, takes_numbers
from jaxnoise.losses._math import TINY, box_cox


@takes_numbers
def btl(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    t1: ArrayLike = 0.7,
    t2: ArrayLike = 1.5,
    iters: int = 5,
    gradient: Literal["unrolled", "analytic"] = "unrolled",
    label_eps: ArrayLike = 1e-6,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> jax.Array:
    """Bi-tempered loss, ``-log_t1 r_y - (1 - sum_k r_k**(2 - t1)) / (2 - t1)``.

    ``r`` is the softmax tempered by ``t2``. With both temperatures at 1 it is cross entropy.

    Args:
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        t1: From 0 to 1; below 1 the loss is bounded.
        t2: At least 1; above 1 the softmax has heavy tails.
        iters: Fixed-point iterations that normalize ``r``; not traced.
        gradient: "unrolled" differentiates the iterations, as the DGCE authors do; "analytic"
            is the gradient of the exact solution, as in Google's code.
        label_eps: At least 0; only adds the constant ``log_t1(1 + label_eps)``.
        axis: The class axis.
        where: Examples to keep, ``[...]``; the rest give 0.

    Returns:
        One loss per example, ``[...]``.

    Examples:
        >>> losses = btl(jnp.zeros((1, 4)), jnp.array([2]), t1=1.0, t2=1.0)
        >>> print(f"{losses[0]:.3f}")
        1.386

    References:
        Amid et al., NeurIPS 2019.
    """
    if gradient not in ("unrolled", "analytic"):
        raise InputError(f"btl's gradient must be 'unrolled' or 'analytic', not {gradient!r}")
    examples = LossInputs(logits, labels, axis, where)
    log_r = _log_tempered_softmax(examples.logits, t2, iters, gradient == "analytic")
    rest = (1 - jnp.exp(log_r * (2 - t1)).sum(-1, keepdims=True)) / (2 - t1)
    constant = box_cox(jnp.log1p(label_eps), 1 - t1)
    return examples.finish(constant - box_cox(examples.at_label(log_r), 1 - t1) - rest)


def _log_tempered_softmax(logits: jax.Array, t: ArrayLike, iters: int, analytic: bool) -> jax.Array:
    def log_sum(scores: jax.Array) -> jax.Array:
        return jax.nn.logsumexp(_log_exp_t(scores, t), -1, keepdims=True, where=possible)

    possible = logits != -jnp.inf
    shifted = jnp.where(possible, logits - logits.max(-1, keepdims=True), 0)
    fixed = jax.lax.stop_gradient(shifted) if analytic else shifted
    log_total = jax.lax.fori_loop(
        0, iters, lambda _, last: log_sum(fixed * jnp.exp(last * (1 - t))), log_sum(fixed)
    )
    offset = box_cox(-log_total, 1 - t)
    if analytic:
        # Adds 0, with the exact normalizer's gradient: the distribution proportional to r**t.
        escort = jax.lax.stop_gradient(
            jax.nn.softmax(_log_exp_t(fixed + offset, t) * t, where=possible)
        )
        offset -= (escort * (shifted - fixed)).sum(-1, keepdims=True)
    return jnp.where(possible, _log_exp_t(shifted + offset, t), -jnp.inf)


def _log_exp_t(x: jax.Array, t: ArrayLike) -> jax.Array:
    """The logarithm of the tempered exponential, for ``x <= 0`` and ``t >= 1``."""
    power = 1 - jnp.asarray(t)
    zero = jnp.abs(power) < TINY
    safe = jnp.where(zero, -1, power)
    return jnp.where(zero, x * (1 - power * x / 2), jnp.log1p(safe * x) / safe)
