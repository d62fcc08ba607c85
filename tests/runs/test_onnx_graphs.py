"""JAX functions as ONNX graphs. Nothing is trained here."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
from flax import nnx

from jaxnoise import InputError, models
from jaxnoise.models._internal import as_model, load_encoder
from jaxnoise.models._registry import MAKERS
from jaxnoise.runs._export._graph import Graph, as_model_file
from jaxnoise.runs._export._stablehlo import write_stablehlo
from jaxnoise.runs._export._trace import traced
from tests.features.tiny import write_dinov2, write_resnet

RNG = np.random.default_rng(0)
IMAGES = RNG.standard_normal((3, 32, 32, 3), np.float32)


def by_onnxruntime(function, x):
    graph = Graph()
    given = graph.input("x", x.dtype, ["batch", *x.shape[1:]])
    result = traced(function, given, (*jax.export.symbolic_shape("batch"), *x.shape[1:]), x.dtype)
    graph.output("y", result, ["batch", "classes"])
    return onnxruntime.InferenceSession(as_model_file(graph, {})).run(None, {"x": x})[0]


def with_random_weights(module, x):
    model = as_model(module)
    params, state = model.shapes(x)

    def drawn(leaf):
        return RNG.normal(0, np.prod(leaf.shape[:-1]) ** -0.5, leaf.shape).astype(np.float32)

    state = jax.tree.map(lambda leaf: RNG.uniform(0.5, 1.5, leaf.shape).astype(np.float32), state)
    params = jax.tree.map(drawn, params)
    return lambda x: model.apply(params, state, x, train=False)[0]


class Convolutions(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.gelu(nn.BatchNorm()(nn.Conv(4, (3, 2), (2, 1))(x)))
        x = nn.Conv(4, (3, 3), kernel_dilation=2, feature_group_count=2)(nn.GroupNorm(2)(x))
        x = nn.avg_pool(nn.max_pool(x, (3, 3), (2, 2), "SAME"), (2, 2), (2, 2), "SAME")
        gate, x = jnp.split(x[:, ::-1, 1::2], 2, axis=-1)
        return nn.Dense(3)((nn.silu(gate) * nn.elu(x)).reshape(x.shape[0], -1))


class Attention(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        x = nn.Embed(9, 8)(tokens) + jnp.sin(jnp.cumsum(tokens > 0, 1))[..., None]
        mask = nn.combine_masks(nn.make_causal_mask(tokens), (tokens != 3)[:, None, None])
        x = nn.RMSNorm()(x + nn.MultiHeadAttention(2)(nn.LayerNorm()(x), mask=mask))
        return nn.Dense(3)(jnp.stack([x[:, -1], x.max(1), nn.softplus(x).mean(1)]).sum(0))


@pytest.mark.parametrize(
    ("module", "x"),
    [
        (Convolutions(), IMAGES),
        (Attention(), np.int32(RNG.integers(9, size=(3, 5)))),
    ],
    ids=["convolutions", "attention"],
)
def test_the_usual_layers_of_a_users_network(module, x):
    function = with_random_weights(module, x)
    np.testing.assert_allclose(by_onnxruntime(function, x), jax.jit(function)(x), atol=1e-4)


def test_an_nnx_module():
    layer, x = nnx.Linear(3, 2, rngs=nnx.Rngs(0)), IMAGES[:, 0, 0]
    model = as_model(layer)
    weights = model.init(jax.random.key(0), x)
    found = by_onnxruntime(lambda x: model.apply(*weights, x, train=False)[0], x)
    np.testing.assert_allclose(found, x @ np.asarray(layer.kernel[...]), atol=1e-5)


def test_what_cannot_be_written_is_named():
    with pytest.raises(InputError, match=r"JAX's sort.*model\.jax"):
        by_onnxruntime(jnp.sort, IMAGES[:, 0, 0])


@pytest.mark.slow
@pytest.mark.parametrize("name", MAKERS)
def test_every_network_is_exported_for_a_batch_of_any_size(name, tmp_path):
    narrow = {"width": 4} if name.startswith(("resnet", "preact")) else {}
    function = with_random_weights(models.build(name, 3, **narrow), IMAGES)
    write_stablehlo(function, jax.ShapeDtypeStruct(IMAGES.shape[1:], np.float32), tmp_path / "m")

    served = jax.export.deserialize(bytearray((tmp_path / "m").read_bytes()))
    assert served.fun_name == f"written_by_jax_{jax.__version__}"
    wanted = served.call(IMAGES)
    np.testing.assert_allclose(
        by_onnxruntime(function, IMAGES), wanted, atol=1e-4 * np.abs(wanted).max()
    )


@pytest.mark.slow
@pytest.mark.parametrize(("write", "channels"), [(write_dinov2, 3), (write_resnet, 1)])
def test_the_encoders_of_images(write, channels, tmp_path):
    encoder = load_encoder(write(tmp_path / "encoder"))
    pixels = RNG.integers(256, size=(3, 20, 24, channels), dtype=np.uint8)
    function = functools.partial(encoder.network.apply, encoder.variables)
    wanted = jax.jit(function)(pixels)
    np.testing.assert_allclose(by_onnxruntime(function, pixels), wanted, rtol=1e-3, atol=1e-4)
