"""Losses over so many classes that the logits of a batch are too large to hold."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise.losses._inputs import mask_of, takes_numbers
from jaxnoise.losses._loss import Loss
from jaxnoise.losses._math import box_cox
from jaxnoise.losses._meshes import on_any_mesh
from jaxnoise.losses._softmax import PER_ROW

# Each chunk adds to the kernel's whole gradient, and it takes this many rows to be worth that.
CHUNK_ROWS = 256


@takes_numbers
def gce_from_ce(cross_entropy: ArrayLike, q: ArrayLike = 0.7) -> jax.Array:
    """Generalized cross entropy from cross entropy, ``(1 - exp(-q * ce)) / q``.

    It needs no logits, so it can follow any fused or sharded kernel. At ``q = 1`` its gradient
    is that of Dynamic Fine-Tuning, which weights each token's cross entropy by its probability.

    Args:
        cross_entropy: ``-log p_y`` for each example or token: not yet averaged, and with no label
            smoothing or z-loss in it.
        q: At least 0, as in ``gce``.

    Returns:
        One loss per example, in the same shape. A masked example's 0 stays 0.

    Examples:
        >>> print(f"{gce_from_ce(jnp.log(4.0), q=0.5):.3f}")
        1.000

    References:
        Zhang and Sabuncu, NeurIPS 2018, Eq. 6; Dynamic Fine-Tuning, arXiv 2508.05629.
    """
    if jnp.ndim(q):
        raise InputError("a loss's settings must be scalars; use jax.vmap to try several")
    values = jnp.asarray(cross_entropy)
    return -box_cox(-values.astype(jnp.promote_types(values.dtype, jnp.float32)), q)


def chunked(
    head: tuple[jax.Array, jax.Array, jax.Array | None],
    labels: ArrayLike,
    *,
    loss: Loss,
    rows: int,
    key: jax.Array | None,
    axis: int,
    where: ArrayLike | None,
) -> jax.Array:
    (hidden, kernel, bias), labels = head, jnp.asarray(labels)
    _check(hidden, kernel, bias, labels)
    if where is not None:
        where = jnp.asarray(where)
        mask_of(where, labels.shape)

    def run(hidden: jax.Array, *rest: Any) -> tuple[jax.Array, None]:
        return _by_chunks(rows, hidden, *rest), None

    return on_any_mesh(run, hidden, kernel, bias, labels, where, loss, key)[0]


def _by_chunks(
    rows: int,
    hidden: jax.Array,
    kernel: jax.Array,
    bias: jax.Array | None,
    labels: jax.Array,
    where: jax.Array | None,
    loss: Loss,
    key: jax.Array | None,
) -> jax.Array:
    examples = labels.size
    rows = max(min(rows, examples), 1)
    count = math.ceil(examples / rows)

    def split(array: jax.Array) -> jax.Array:
        """``[count, rows, ...]``. A chunk takes rows from all over, so from every device."""
        tail = array.shape[labels.ndim :]
        flat = array.reshape(examples, *tail)
        padded = jnp.pad(flat, [(0, rows * count - examples)] + [(0, 0)] * len(tail))
        return padded.reshape(rows, count, *tail).swapaxes(0, 1)

    if where is not None:
        where = jnp.broadcast_to(where, labels.shape)
        hidden = jnp.where(where[..., None], hidden, 0)  # Or 0 * NaN reaches the kernel's gradient.
    head = kernel, bias
    wide = jax.tree.map(lambda w: w.astype(jnp.promote_types(w.dtype, jnp.float32)), head)

    # The gradient makes each chunk's logits again, and so none are kept.
    @functools.partial(
        jax.checkpoint, policy=jax.checkpoint_policies.save_only_these_names(PER_ROW)
    )
    def of_chunk(chunk: Any) -> jax.Array:
        (hidden, labels, where), key = chunk
        kernel, bias = jax.tree.map(_learning_in, jax.lax.stop_gradient(head), wide)
        logits = hidden @ kernel
        return loss(logits if bias is None else logits + bias, labels, key=key, where=where)

    keys = None if key is None else jax.random.split(key, count)
    values = jax.lax.map(of_chunk, (jax.tree.map(split, (hidden, labels, where)), keys))
    return values.swapaxes(0, 1).reshape(-1)[:examples].reshape(labels.shape)


@jax.custom_jvp
def _learning_in(weights: jax.Array, wide: jax.Array) -> jax.Array:
    """``weights``, whose gradient goes to their float32 copy: bfloat16 cannot sum many chunks."""
    return weights


_learning_in.defjvp(lambda given, slopes: (given[0], slopes[1].astype(given[0].dtype)))


def _check(hidden: jax.Array, kernel: jax.Array, bias: jax.Array | None, labels: jax.Array) -> None:
    if kernel.ndim != 2 or hidden.shape[-1:] != kernel.shape[:1]:
        raise InputError(
            f"hidden states of shape {hidden.shape} do not fit a kernel of shape {kernel.shape}; "
            "give [..., D] and [D, K], so transpose a table of embeddings"
        )
    if bias is not None and bias.shape != kernel.shape[1:]:
        raise InputError(f"the bias has shape {bias.shape}; give {kernel.shape[1:]}")
    if labels.shape != hidden.shape[:-1] or not jnp.issubdtype(labels.dtype, jnp.integer):
        raise InputError(
            f"{labels.dtype} labels of shape {labels.shape} do not fit the hidden states; give "
            f"integers of shape {hidden.shape[:-1]}"
        )
