"""Drives a method's two functions by hand, without the trainer."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise.methods import Batch, Epoch


def identity(inputs, *, train):
    """A network whose inputs are its logits."""
    return inputs


def linear(weights):
    return lambda inputs, *, train: inputs @ weights


def constant(logits):
    return lambda inputs, *, train: logits


def batch(labels, *views, index=None, **fields):
    index = jnp.arange(len(labels)) if index is None else index
    return Batch(views, jnp.asarray(labels), jnp.asarray(index), **fields)


def step(method, nets, state, batch, phase="train"):
    return method.objective(tuple(nets), state, batch, jax.random.key(0), phase)


def differentiate(function, *at):
    """``function`` gives (value, state, metrics). Returns those, then the gradients."""

    def split(*arguments):
        value, *rest = function(*arguments)
        return value, rest

    both = jax.jit(jax.value_and_grad(split, tuple(range(len(at))), has_aux=True))
    (value, (state, metrics)), grads = both(*at)
    return value, state, metrics, *grads


def epoch(number, total, labels=(0,) * 8, *, batch_size=8, classes=5, logits=None):
    """``logits`` holds each network's, ``[networks, N, K]``."""
    labels = np.asarray(labels)

    def scan(network, augment=False):
        return np.asarray(logits[network])

    ids, rng = np.arange(len(labels)), np.random.default_rng(number)
    return Epoch(number, total, batch_size, ids, labels, classes, rng, scan)


def fix_mixes(monkeypatch, *mixes):
    """Make the next draws of mixup these pairs of Beta sample and permutation."""
    weights, partners = map(iter, zip(*mixes, strict=True))
    monkeypatch.setattr(jax.random, "beta", lambda *_: jnp.float32(next(weights)))
    monkeypatch.setattr(jax.random, "permutation", lambda *_: jnp.asarray(next(partners)))


def close(actual, expected, rtol=1e-4, atol=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)
