"""New losses from old."""

from jax.typing import ArrayLike

from jaxnoise.losses import _wrappers
from jaxnoise.losses._bind import LossLike, bind
from jaxnoise.losses._loss import Loss
from jaxnoise.schedules import Schedule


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
    return bind(_wrappers.normalize, loss=bind(loss))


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
    first, second = bind(first), bind(second)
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
    return bind(_wrappers.logit_clip, loss=bind(loss), tau=tau)
