"""Every loss at once, so that each shared property costs one compilation."""

import functools

import jax
import jax.numpy as jnp

from jaxnoise import losses


def squared_miss(logits, labels, *, power=2.0):
    """A user's loss: integer labels only, no axis and no mask."""
    p_y = jnp.take_along_axis(jax.nn.softmax(logits), labels[..., None], -1)[..., 0]
    return (1 - p_y) ** power


# Nine tenths through, DGCE's q is above 1 and DAL's bootstrapping is on.
EVERY = {name: losses.bind(name, epochs=10, epoch=9) for name in losses.names()} | {
    "gce q=0": losses.bind("gce", q=0),
    "dal hard": losses.bind("dal", q=1.5, bootstrap="hard"),
    "btl analytic": losses.bind("btl", t2=3.0, gradient="analytic"),
    "ce+sr mnist": losses.bind("ce+sr", tau=0.1, normalize=False, epoch=0),
    "own": losses.bind(squared_miss),
    "normalize": losses.normalize("js"),
    "weighted_sum": losses.weighted_sum("ce", "nlnl", beta=0.5),
    "logit_clip": losses.logit_clip("gce", tau=1.5),
}

# Optimising these programs takes far longer than running them.
quick_jit = functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def values_and_gradient(loss, logits, labels, **options):
    """Each example's loss, and the gradient of their sum."""
    call = functools.partial(loss, labels=labels, key=jax.random.key(0), **options)
    values, back = jax.vjp(call, logits)
    return values, back(jnp.ones_like(values))[0]


def for_every_loss(measure):
    return jax.device_get(quick_jit(lambda every: {n: measure(f) for n, f in every.items()})(EVERY))
