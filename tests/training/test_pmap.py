import flax.linen as nn
import jax
import numpy as np
import optax
import pytest

import jaxnoise

X = np.random.default_rng(0).normal(size=(2, 2, 4, 5)).astype(np.float32)
Y = np.array([[[0, 1, 2, 1], [2, 0, -100, -100]], [[1, -100, -100, -100], [-100] * 4]])
INIT, STEP = jaxnoise.pmap_trainer(nn.Dense(3), "ce", optax.sgd(0.1), devices=jax.devices()[:2])


def test_a_padded_step_is_the_step_on_the_real_tokens_alone():
    state = INIT(jax.random.key(0), X[0])
    kernel, x, y = np.array(state.params["kernel"])[0], X[Y >= 0], Y[Y >= 0]
    p = np.exp(x @ kernel) / np.exp(x @ kernel).sum(-1, keepdims=True)

    state, metrics = jax.device_get(STEP(state, X, Y, where=Y >= 0, return_logits=True))

    wanted = kernel - 0.1 * x.T @ (p - np.eye(3)[y]) / len(y)
    np.testing.assert_allclose(state.params["kernel"][1], wanted, atol=1e-6)
    np.testing.assert_allclose(metrics["loss"], -np.log(p[np.arange(7), y]).mean(), rtol=1e-5)
    np.testing.assert_allclose(metrics["accuracy"], np.mean(p.argmax(-1) == y), rtol=1e-6)
    np.testing.assert_allclose(metrics["logits"], X @ kernel, atol=1e-5)


def test_a_batch_of_nothing_but_padding_changes_no_weight():
    state = INIT(jax.random.key(0), X[0])
    before = np.array(state.params["kernel"])
    state, _ = STEP(state, X, Y, where=Y > 9, return_logits=True)
    np.testing.assert_array_equal(state.params["kernel"], before)


@pytest.mark.parametrize(("where", "message"), [(None, "where=labels >= 0"), (Y[0] > 0, "a flag")])
def test_padding_without_a_fitting_mask_is_refused(where, message):
    with pytest.raises(jaxnoise.InputError, match=message):
        STEP(None, X, Y, where=where)


def test_with_accumulation_q_counts_updates_as_the_learning_rate_does():
    loss = jaxnoise.losses.bind("gce", q=optax.linear_schedule(0.5, 1.0, 2))
    optimizer = optax.MultiSteps(optax.sgd(0.1), 2)
    init, step = jaxnoise.pmap_trainer(nn.Dense(3), loss, optimizer, devices=jax.devices()[:2])
    state, q = init(jax.random.key(0), X[0]), []
    for _ in range(5):
        state, metrics = step(state, X, Y, where=Y >= 0)
        q.append(float(metrics["q"][0]))
    assert q == [0.5, 0.5, 0.75, 0.75, 1.0]


def test_with_accumulation_our_schedules_still_end_with_the_last_batch():
    loss = jaxnoise.losses.bind("dgce", epochs=4, steps_per_epoch=2)
    optimizer = optax.MultiSteps(optax.sgd(0.1), 4)
    init, step = jaxnoise.pmap_trainer(nn.Dense(3), loss, optimizer, devices=jax.devices()[:2])
    state = init(jax.random.key(0), X[0])
    for _ in range(8):
        state, metrics = step(state, X, Y, where=Y >= 0)
    np.testing.assert_allclose(metrics["q"], 0.6 + 0.45 * (1 - np.cos(np.pi * 3 / 4)), rtol=1e-6)


class OfTwoParts(nn.Module):
    outputs: int

    @nn.compact
    def __call__(self, parts):
        return nn.Dense(self.outputs, name="head")(parts["plus"] - parts["minus"][0])


@pytest.mark.parametrize("labels", [(2, 2, 4), (2, 2, 4, 3)], ids=["one unit", "several labels"])
def test_a_binary_loss_on_a_pytree_takes_equation_9s_step(labels):
    y = np.random.default_rng(1).integers(2, size=labels)
    kept, outputs = np.random.default_rng(2).random(labels) < 0.7, y[0, 0, 0].size
    loss = jaxnoise.losses.bind(jaxnoise.losses.binary("gce"), q=0.5)
    devices, parts = jax.devices()[:2], {"plus": 2 * X, "minus": (X,)}
    init, step = jaxnoise.pmap_trainer(OfTwoParts(outputs), loss, optax.sgd(0.1), devices=devices)
    state = init(jax.random.key(0), jax.tree.map(lambda part: part[0], parts))
    kernel = np.array(state.params["head"]["kernel"])[0]

    state, metrics = jax.device_get(step(state, parts, y, where=kept))

    x, sign, kept = X.reshape(16, 5), 2 * y.reshape(16, -1) - 1, kept.reshape(16, -1)
    p_y = 1 / (1 + np.exp(-sign * (x @ kernel)))
    slope = -(p_y ** (0.5 - 1)) * sign * p_y * (1 - p_y) * kept / kept.sum()
    np.testing.assert_allclose(state.params["head"]["kernel"][1], kernel - 0.1 * x.T @ slope, 1e-5)
    np.testing.assert_allclose(metrics["accuracy"], (p_y > 0.5)[kept].mean(), rtol=1e-6)
    np.testing.assert_allclose(metrics["q"], 0.5)


def test_a_chunked_loss_is_refused_where_the_model_gives_logits():
    with pytest.raises(jaxnoise.InputError, match="a step of your own"):
        jaxnoise.pmap_trainer(nn.Dense(3), jaxnoise.losses.chunked("gce"), optax.sgd(0.1))
