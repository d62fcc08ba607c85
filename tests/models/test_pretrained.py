import dataclasses

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from jaxnoise import data, models
from jaxnoise._errors import InputError
from jaxnoise.features import _embed, embed
from jaxnoise.models import _pretrained
from jaxnoise.models._model import as_model
from tests.features.tiny import write_resnet

KEY = jax.random.key(0)
PIXELS = np.random.default_rng(0).integers(0, 256, (33, 8, 8, 1), np.uint8)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """A ResNet-18 of width 2 with 5 classes."""
    return write_resnet(tmp_path_factory.mktemp("weights") / "narrow.safetensors")


def dataset(images):
    return data.load((images, np.arange(len(images)) % 2)).train


def torch_forward(path, images):
    """Features and logits of NHWC images, by PyTorch alone."""
    import torch

    f = torch.nn.functional
    tensors = {name: torch.from_numpy(value) for name, value in load_file(path).items()}

    def unit(x, conv, norm, stride=1):
        kernel = tensors[f"{conv}.weight"]
        x = f.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        names = ("running_mean", "running_var", "weight", "bias")
        return f.batch_norm(x, *(tensors[f"{norm}.{name}"] for name in names))

    x = torch.from_numpy(images).permute(0, 3, 1, 2)
    x = f.max_pool2d(f.relu(unit(x, "conv1", "bn1", 2)), 3, 2, 1)
    for block in sorted({name[:8] for name in tensors if name.startswith("layer")}):
        stride = 2 if block.endswith(".0") and block != "layer1.0" else 1
        strides = (1, stride, 1) if f"{block}.conv3.weight" in tensors else (stride, 1)
        y = x
        for i, step in enumerate(strides, 1):
            y = unit(f.relu(y) if i > 1 else y, f"{block}.conv{i}", f"{block}.bn{i}", step)
        if f"{block}.downsample.0.weight" in tensors:
            x = unit(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = f.relu(x + y)
    features = x.mean((2, 3))
    return features.numpy(), f.linear(features, tensors["fc.weight"], tensors["fc.bias"]).numpy()


@pytest.mark.peers
@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_hub_weights_give_pytorchs_logits_and_features(name):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 14, 14, 3), np.uint8)
    pixels = pixels.repeat(16, 1).repeat(16, 2)
    x = np.float32((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    features, logits = torch_forward(_pretrained.locate(name, True), x)
    model = as_model(models.build(name, 1000, pretrained=True))

    got, _ = jax.jit(lambda weights, x: model.apply(*weights, x, train=False))(
        model.init(KEY, x), x
    )

    np.testing.assert_allclose(got, logits, atol=1e-3, rtol=0)
    np.testing.assert_allclose(embed(dataset(pixels), name).inputs, features, atol=1e-3)


@pytest.mark.parametrize("classes", [5, 3])
def test_a_file_gives_the_weights_and_the_head_only_if_it_fits(narrow, classes):
    model, tensors = (
        as_model(models.resnet18(classes, width=2, pretrained=narrow)),
        load_file(narrow),
    )

    params, state = model.init(KEY, np.float32(PIXELS[:1]))

    kernel = tensors["layer2.0.downsample.0.weight"][:, :, 0, 0].T
    np.testing.assert_array_equal(params["block2_0_shortcut"]["kernel"][0, 0], kernel)
    np.testing.assert_array_equal(state["batch_stats"]["stem"]["var"], tensors["bn1.running_var"])
    assert params["head"]["kernel"].shape == (16, classes)
    assert np.array_equal(params["head"]["kernel"], tensors["fc.weight"].T[:, :classes]) == (
        classes == 5
    )


def test_embed_keeps_the_order_and_reuses_its_cache_for_the_same_images(narrow, monkeypatch):
    images = dataset(PIXELS)
    embedded = embed(images, narrow)
    assert embedded.inputs.shape == (33, 16) and len(np.unique(embedded.inputs, axis=0)) == 33
    assert embedded.schema == dataclasses.replace(images.schema, backbone=str(narrow))
    assert embed(embedded, narrow) is embedded
    backwards = embed(dataset(PIXELS[::-1]), narrow)
    np.testing.assert_allclose(backwards.inputs[::-1], embedded.inputs, rtol=1e-5)

    monkeypatch.delattr(_embed, "compute")
    relabelled = embed(dataclasses.replace(images, labels=1 - images.labels), narrow)

    np.testing.assert_array_equal(relabelled.inputs, embedded.inputs)
    np.testing.assert_array_equal(relabelled.labels, 1 - images.labels)


def test_only_pretrained_networks_have_a_normalisation_of_their_own(narrow):
    imagenet = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    assert _pretrained.normalisation(models.resnet50(3, pretrained=True)) == imagenet
    assert _pretrained.normalisation(models.resnet18(3, width=2, pretrained=narrow)) == imagenet
    assert _pretrained.normalisation(models.resnet18(3)) is None
    assert _pretrained.normalisation(models.mlp(3)) is None


def test_mistakes_are_named(narrow, tmp_path):
    (tmp_path / "model.pth").write_bytes(b"not safetensors")
    save_file({"weight": np.ones(3)}, tmp_path / "other.safetensors")
    for images, backbone, message in [
        (PIXELS, "resnet19", "did you mean 'resnet18'"),
        (PIXELS, tmp_path / "absent.safetensors", "no file of weights"),
        (PIXELS, tmp_path / "model.pth", "not a whole safetensors file"),
        (PIXELS, tmp_path / "other.safetensors", "is not a ResNet.* is missing"),
        (np.float32(PIXELS), narrow, "floats from 0 to 1"),
        (np.float32(PIXELS.reshape(33, -1)), narrow, "needs images"),
    ]:
        with pytest.raises(InputError, match=message):
            embed(dataset(images), backbone)
    for module, message in [
        (models.resnet34(3, pretrained=True), "set pretrained to a safetensors file"),
        (models.resnet18(3, width=4, pretrained=narrow), "has another shape"),
    ]:
        with pytest.raises(InputError, match=message):
            jax.eval_shape(as_model(module).init, KEY, np.float32(PIXELS[:1]))
