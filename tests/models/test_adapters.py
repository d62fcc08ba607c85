"""Users' linen and nnx networks behind the one Model interface."""

import flax.linen as nn
import jax
import numpy as np
import pytest
from flax import nnx

from jaxnoise import models
from jaxnoise._errors import InputError
from jaxnoise.models._model import as_model

X = np.random.default_rng(0).normal(2, 1, (8, 4)).astype(np.float32)
KEY, OTHER_KEY = jax.random.key(0), jax.random.key(1)
apply = jax.jit(
    lambda model, *args, **kwargs: model.apply(*args, **kwargs),
    static_argnums=0,
    static_argnames="train",
)


def layers(x, evaluate, rate):
    x = nn.BatchNorm(evaluate)(nn.Dense(6)(x))
    return nn.Dense(3)(nn.Dropout(rate, deterministic=evaluate)(x))


class Train(nn.Module):
    rate: float

    @nn.compact
    def __call__(self, x, train):
        self.sow("losses", "size", x.sum())
        return layers(x, not train, self.rate)


class Training(Train):
    @nn.compact
    def __call__(self, x, *, training=False):
        return layers(x, not training, self.rate)


class Deterministic(Train):
    @nn.compact
    def __call__(self, x, deterministic=True):
        return layers(x, deterministic, self.rate)


class RunningAverage(Train):
    @nn.compact
    def __call__(self, x, use_running_average):
        return layers(x, use_running_average, self.rate)


class Field(Train):
    train: bool = False

    @nn.compact
    def __call__(self, x):
        return layers(x, not self.train, self.rate)


def sequential(rate):
    return nn.Sequential([nn.Dense(6), nn.BatchNorm(), nn.Dropout(rate), nn.Dense(3)])


class Net(nnx.Module):
    def __init__(self, rate, *, rngs):
        self.layers = nnx.List(
            [
                nnx.Linear(4, 6, rngs=rngs),
                nnx.BatchNorm(6, rngs=rngs),
                nnx.Dropout(rate, rngs=rngs),
                nnx.Linear(6, 3, rngs=rngs),
            ]
        )

    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


class NetWithArguments(Net):
    def __call__(self, x, *, train, rngs):
        first, norm, dropout, last = self.layers
        return last(dropout(norm(first(x), not train), deterministic=not train, rngs=rngs))


def instance(rate):
    return Net(rate, rngs=nnx.Rngs(0))


def factory(rate):
    return lambda rngs: Net(rate, rngs=rngs)


def with_arguments(rate):
    return NetWithArguments(rate, rngs=nnx.Rngs(0))


def same(a, b):
    return jax.tree.all(jax.tree.map(np.array_equal, a, b))


@pytest.mark.parametrize(
    "make",
    [
        *(Train, Training, Deterministic, RunningAverage, Field, sequential),
        *(instance, factory, with_arguments),
    ],
)
def test_only_training_drops_units_and_moves_the_statistics(make):
    model = as_model(make(0.5))
    params, state = model.init(KEY, X)
    paths = [path for path, _ in jax.tree.leaves_with_path((params, state))]
    assert all(isinstance(part.key, str) for path in paths for part in path[1:])

    first, moved = apply(model, params, state, X, train=True, key=KEY)
    assert not same(moved, state)
    assert same(first, apply(model, params, state, X, train=True, key=KEY)[0])
    assert not same(first, apply(model, params, state, X, train=True, key=OTHER_KEY)[0])

    logits, kept = apply(model, params, moved, X, train=False)
    assert same(kept, moved)
    others_changed = np.concatenate([X[:1], -X[1:]])
    assert same(logits[0], apply(model, params, moved, others_changed, train=False)[0][0])


@pytest.mark.parametrize("make", [Train, sequential, instance])
def test_batch_norm_sees_the_whole_batch_under_an_axis_name(make):
    module = make(0.0)
    model = as_model(module, "d")
    weights = model.init(KEY, X)

    step = jax.pmap(lambda x: model.apply(*weights, x, train=True, key=KEY), "d")
    logits, state = jax.device_get(step(X.reshape(2, 4, 4)))

    wanted, wanted_state = apply(as_model(module), *weights, X, train=True, key=KEY)
    np.testing.assert_allclose(logits.reshape(8, 3), wanted, atol=1e-4)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a[1], b, atol=1e-5), state, wanted_state)


def test_an_nnx_instance_gives_its_weights_and_is_left_alone():
    net = instance(0.5)
    before = jax.tree.map(np.array, nnx.state(net, nnx.Not(nnx.RngKey)))
    model = as_model(net)
    params, state = model.init(OTHER_KEY, X)
    assert not model.draws_weights
    assert same(params["layers"]["0"]["kernel"], net.layers[0].kernel[...])

    model.apply(params, state, X, train=True, key=KEY)
    model.apply(params, state, X, train=False)
    jax.tree.map(lambda leaf: leaf.delete(), (params, state))  # As donation does.

    assert same(nnx.state(net, nnx.Not(nnx.RngKey)), before)
    assert not net.layers[2].deterministic


@pytest.mark.parametrize("make", [Train, factory])
def test_another_key_draws_other_weights(make):
    model = as_model(make(0.5))
    assert model.draws_weights and model.spec is None
    assert same(model.init(KEY, X), model.init(KEY, X))
    assert not same(model.init(KEY, X)[0], model.init(OTHER_KEY, X)[0])


@pytest.mark.parametrize("make", [Train, sequential, instance])
def test_models_are_equal_by_value(make):
    assert len({as_model(make(0.5)), as_model(make(0.5)), as_model(make(0.1))}) == 2
    assert as_model(make(0.5)) != as_model(make(0.5), "d")


def test_nnx_instances_with_other_weights_differ():
    assert as_model(instance(0.5)) != as_model(Net(0.5, rngs=nnx.Rngs(1)))


@pytest.mark.parametrize("make", [Train, instance, factory])
def test_exported_weights_work_without_jaxnoise(make):
    module = make(0.5)
    model = as_model(module)
    weights = jax.tree.map(lambda leaf: np.array(leaf) + 1, model.init(KEY, X))

    exported = model.export(*weights)

    got = module.apply(exported, X, train=False) if make is Train else exported(X)
    np.testing.assert_allclose(got, apply(model, *weights, X, train=False)[0], rtol=1e-5)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("resnet18", "not a Flax model"),
        (Train, "not built"),
        (models.cnn4, "not built"),
        (Net, "rngs alone"),
        (lambda rngs: 3, "return an nnx.Module"),
    ],
)
def test_what_is_not_a_model_is_refused(module, message):
    with pytest.raises(InputError, match=message):
        as_model(module)
