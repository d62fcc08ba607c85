import json

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

from jaxnoise import models
from jaxnoise._errors import InputError
from jaxnoise.models._model import as_model
from jaxnoise.models._registry import MAKERS

KEY = jax.random.key(0)


def images(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def random_weights(model, x):
    """Quicker to make than real ones, and no scale is 1 or offset 0. Some scales are negative."""
    rng = np.random.default_rng(1)
    params, state = model.shapes(x)
    return (
        jax.tree.map(lambda a: rng.normal(0, 0.3, a.shape).astype(np.float32), params),
        jax.tree.map(lambda a: rng.uniform(0.5, 1.5, a.shape).astype(np.float32), state),
    )


def gradient(apply):
    def loss(params, state, x):
        logits, state = apply(params, state, x)
        return -jax.nn.log_softmax(logits)[:, 0].mean(), (logits, state)

    return jax.jit(jax.grad(loss, has_aux=True))


def training(model):
    return gradient(lambda *arguments: model.apply(*arguments, train=True))


def assert_trees_close(got, wanted, tolerance=2e-4):
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, atol=tolerance * max(np.abs(b).max(), 0.1)),
        got,
        wanted,
    )


@pytest.mark.parametrize(
    ("name", "classes", "shape", "count"),
    [
        ("resnet18", 10, (32, 32, 3), 11_173_962),
        ("resnet18", 100, (32, 32, 3), 11_220_132),
        ("resnet34", 100, (32, 32, 3), 21_328_292),
        ("resnet50", 50, (224, 224, 3), 23_610_482),
        ("cnn4", 10, (28, 28, 1), 422_090),
        ("cnn8", 10, (32, 32, 3), 1_639_794),
        ("mlp", 10, (8, 8), 65 * 128 + 129 * 128 + 129 * 10),
    ],
)
def test_parameter_counts_are_the_papers(name, classes, shape, count):
    params, _ = as_model(models.build(name, classes)).shapes(images(1, *shape))
    assert sum(leaf.size for leaf in jax.tree.leaves(params)) == count


@pytest.mark.parametrize("name", MAKERS)
def test_each_network_is_remade_from_json_and_takes_odd_sizes(name):
    model, x = as_model(models.build(name, 3)), images(2, 33, 29, 1)
    remade = as_model(models.build(**json.loads(json.dumps(model.spec))))
    assert remade == model and hash(remade) == hash(model)
    assert model != as_model(models.build(name, 4))

    logits, _ = jax.eval_shape(lambda w: model.apply(*w, x, train=True, key=KEY), model.shapes(x))

    assert (logits.shape, logits.dtype) == ((2, 3), jnp.float32)


@pytest.mark.parametrize(
    ("init", "conv", "dense"),
    [
        ("pytorch", 1 / 3 / 288, 1 / 3 / 256),
        ("apl", 2 / 288, 2 / (256 + 128)),
        ("torchvision", 2 / 576, 1 / 3 / 256),
        ("lecun", 1 / 288, 1 / 256),
    ],
)
def test_initial_variances_are_the_protocols(init, conv, dense):
    params, _ = as_model(models.cnn4(10, init=init)).init(KEY, images(1, 8, 8, 1))
    params = jax.device_get(params)
    assert params["conv2_1"]["kernel"].var() == pytest.approx(conv, rel=0.04)
    assert params["dense"]["kernel"].var() == pytest.approx(dense, rel=0.04)
    largest_bias = 0 if init == "lecun" else 1 / 16
    assert 0.9 * largest_bias <= np.abs(params["dense"]["bias"]).max() <= largest_bias


def stock_cnn4(params, state, x, train):
    """As the paper has it: bias, batch norm, ReLU, then pool; in Flax's own layers."""
    state = dict(state["batch_stats"])

    def layer(name, linear, x):
        own = params[name]
        x = linear.apply({"params": {"kernel": own["kernel"], "bias": own["bias"]}}, x)
        variables = {
            "params": {"scale": own["scale"], "bias": own["offset"]},
            "batch_stats": state[name],
        }
        count, old = x.size / x.shape[-1], 0.9 * state[name]["var"]
        x, new = nn.BatchNorm(not train, momentum=0.9).apply(variables, x, mutable="batch_stats")
        if train:  # PyTorch keeps the unbiased variance.
            new = new["batch_stats"]
            state[name] = {**new, "var": old + (new["var"] - old) * count / (count - 1)}
        return nn.relu(x)

    for name, width in (("conv1_1", 32), ("conv2_1", 64)):
        x = nn.max_pool(layer(name, nn.Conv(width, (3, 3), padding=1), x), (2, 2), (2, 2))
    x = layer("dense", nn.Dense(128), x.reshape(len(x), -1))
    return x @ params["head"]["kernel"] + params["head"]["bias"], {"batch_stats": state}


@pytest.mark.parametrize("train", [True, False])
def test_cnn4_has_the_logits_gradients_and_statistics_of_stock_layers(train):
    model, x = as_model(models.cnn4(3)), images(8, 9, 6, 2)
    weights = random_weights(model, x)

    got = gradient(lambda *arguments: model.apply(*arguments, train=train))(*weights, x)

    assert_trees_close(got, gradient(lambda *arguments: stock_cnn4(*arguments, train))(*weights, x))


def test_accelerators_compute_in_bfloat16_with_the_same_float32_weights(request):
    x = images(4, 8, 8, 3)
    weights = random_weights(as_model(models.cnn4(3)), x)
    on_cpu = training(as_model(models.cnn4(3)))(*weights, x)
    request.getfixturevalue("as_if_on_a_gpu")

    assert_trees_close(training(as_model(models.cnn4(3, dtype="float32")))(*weights, x), on_cpu)
    default = training(as_model(models.cnn4(3)))
    convolutions = [
        line for line in default.lower(*weights, x).as_text().splitlines() if "convolution" in line
    ]
    assert convolutions and all("f32" not in line for line in convolutions)
    results = default(*weights, x)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(results)} == {"float32"}
    assert_trees_close(results[1], on_cpu[1], tolerance=0.05)


@pytest.mark.slow
def test_a_mesh_and_pmap_give_the_gradients_of_one_device():
    module, x = models.cnn4(3), images(8, 5, 4, 1)
    weights = random_weights(as_model(module), x)
    wanted = training(as_model(module))(*weights, x)

    with jax.set_mesh(Mesh(jax.devices()[:4], ("batch",))):
        on_mesh = training(as_model(module))(*weights, jax.device_put(x, P("batch")))
    step = jax.pmap(training(as_model(module, "d")), "d", in_axes=(None, None, 0))
    grads, (logits, state) = jax.device_get(step(*weights, x.reshape(2, 4, 5, 4, 1)))

    assert_trees_close(on_mesh, wanted)
    grads, state = jax.tree.map(lambda leaf: leaf.mean(0), (grads, state))
    assert_trees_close((grads, (logits.reshape(8, 3), state)), wanted)


@pytest.mark.parametrize("name", ["preact_resnet18", "gjs_resnet"])
def test_an_idle_preactivation_block_carries_what_its_paper_does(name):
    """With the residual branch at zero, only GJS's shortcut bypasses the block's first norm."""
    model, x = as_model(models.build(name, 3, width=2)), images(2, 8, 8, 3)
    params, state = random_weights(model, x)
    params = jax.tree.map(np.abs, params)
    params["block1_1_conv2"]["kernel"] *= 0
    logits = jax.jit(lambda params: model.apply(params, state, x, train=False)[0])
    before = np.array(logits(params))

    params["block1_1_norm"]["offset"] += 1

    assert np.array_equal(logits(params), before) == (name == "gjs_resnet")


def test_mlp_without_hidden_layers_is_linear_and_dropout_is_for_training():
    x = images(4, 2, 3)
    linear = as_model(models.mlp(3, hidden=[]))
    params, state = random_weights(linear, x)
    wanted = x.reshape(4, 6) @ params["head"]["kernel"] + params["head"]["bias"]
    np.testing.assert_allclose(linear.apply(params, state, x, train=False)[0], wanted, atol=1e-6)

    model = as_model(models.mlp(3, hidden=[16], dropout=0.5))
    weights, apply = random_weights(model, x), jax.jit(model.apply, static_argnames="train")
    for train in (True, False):
        a, b = (apply(*weights, x, train=train, key=jax.random.key(i))[0] for i in (0, 1))
        assert np.array_equal(a, b) != train


@pytest.mark.parametrize(
    ("name", "options", "shape", "message"),
    [
        ("resnet", {}, (8, 8, 3), "did you mean 'resnet"),
        ("resnet18", {"widht": 8}, (8, 8, 3), "did you mean 'width'"),
        ("resnet18", {"width": 0}, (8, 8, 3), "at least 1"),
        ("resnet18", {"stem": "big"}, (8, 8, 3), "cifar, imagenet"),
        ("resnet18", {"pretrained": True, "stem": "cifar"}, (8, 8, 3), "stem 'imagenet'"),
        ("resnet18", {}, (64,), "use the mlp"),
        ("cnn8", {}, (7, 32, 3), "at least 8x8"),
        ("coteaching_cnn", {}, (27, 27, 3), "at least 28x28"),
        ("cnn4", {"init": "he"}, (8, 8, 3), "pytorch"),
        ("cnn4", {"dtype": "int8"}, (8, 8, 3), "bfloat16"),
        ("mlp", {"hidden": 64}, (4,), "list of widths"),
        ("mlp", {"dropout": 1}, (4,), "below 1"),
    ],
)
def test_mistakes_are_named(name, options, shape, message):
    with pytest.raises(InputError, match=message):
        as_model(models.build(name, 3, **options)).init(KEY, images(1, *shape))
