"""Fine-tuning, with tiny encoders."""

import os
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest

import jaxnoise
from jaxnoise import DataWarning, InputError, audit, data, features, models
from jaxnoise.features._embed import embed_texts
from jaxnoise.models._internal import as_model, load_encoder, pretrained
from tests.features.tiny import write_bert, write_dinov2, write_resnet
from tests.training.examples import assert_same_run

RNG = np.random.default_rng(0)
LABELS = np.arange(64) % 2
TEXTS = [" ".join(RNG.choice(list("abcd" if y else "wxyz"), RNG.integers(6, 12))) for y in LABELS]
PIXELS = np.uint8(RNG.integers(0, 100, (64, 20, 20, 3)) + 150 * np.eye(3)[LABELS, None, None])
QUICK = {"progress": False, "devices": jax.devices()[:1]}

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"), max_tokens=60, num_hidden_layers=1)


@pytest.fixture(scope="module")
def dinov2(tmp_path_factory):
    return write_dinov2(tmp_path_factory.mktemp("dinov2"), num_hidden_layers=1)


def first_features(folder, inputs, dtype):
    module = models.build(folder, 2, dtype=dtype)
    params, _ = as_model(module).init(jax.random.key(0), inputs)
    return jax.jit(module.body.apply)({"params": params["body"]}, inputs)


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [("float32", 1e-5), pytest.param("bfloat16", 0.05, marks=pytest.mark.slow)],
)
def test_it_starts_from_the_frozen_encoders_features(bert, dinov2, dtype, tolerance):
    tokens, _ = load_encoder(bert).padded(TEXTS[:4], 32)
    wanted = embed_texts(TEXTS[:4], bert)
    np.testing.assert_allclose(first_features(bert, tokens, dtype), wanted, atol=tolerance)
    images = data.Transform(*pretrained.normalisation(models.build(dinov2, 2)))(
        PIXELS[:4] // 2 + 50
    )
    wanted = features.embed(data.load((PIXELS[:4] // 2 + 50, LABELS[:4])).train, dinov2).inputs
    np.testing.assert_allclose(first_features(dinov2, images, dtype), wanted, atol=tolerance)


def test_text_trains_every_weight_resumes_and_predicts(bert, tmp_path):
    options = {"loss": "dgce", "optimizer": jaxnoise.Optimizer("adamw", 3e-3)}

    def interrupt(record):
        raise KeyboardInterrupt

    table = pd.DataFrame({"text": TEXTS, "hour": np.arange(64) % 7, "label": LABELS})
    with pytest.warns(DataWarning, match="leaves out 'hour'"):
        whole = jaxnoise.fit(bert, table, **options, **QUICK)
    with pytest.raises(KeyboardInterrupt):
        jaxnoise.fit(bert, table, **options, workdir=tmp_path / "run", on_epoch=interrupt, **QUICK)
    assert_same_run(jaxnoise.fit(None, table, workdir=tmp_path / "run", **QUICK), whole)

    before, after = load_encoder(bert).trainable_params(), whole.variables()["params"]["body"]
    moved = jax.tree.map(lambda old, new: np.abs(new - old).max() > 1e-4, before, after)
    del moved["layers"]["layer0"]["attention"]["key"]["bias"]  # Softmax gives it no gradient.
    assert jax.tree.all(moved)
    run = jaxnoise.load_run(tmp_path / "run")
    with pytest.warns(DataWarning, match="1 text of over 16 tokens"):
        assert run.predict(["w x y z y x", "a b c d " * 50]).tolist() == [0, 1]


@pytest.mark.slow
def test_an_audit_finds_what_the_frozen_encoder_does_and_predicts_elsewhere(bert, dinov2, tmp_path):
    wanted, labels = [], np.where(np.arange(64) < 3, 1 - LABELS, LABELS)
    for name, folder, inputs in [("text", bert, TEXTS), ("images", dinov2, PIXELS)]:
        found = audit.find_issues(
            (inputs, labels), tmp_path / name, model=folder, epochs=1, **QUICK
        )
        frozen = audit.find_issues((inputs, labels), encoder=folder, train=False, **QUICK)
        for one in (found, audit.from_run(tmp_path / name, (inputs, labels))):
            np.testing.assert_allclose(one.score, frozen.score, atol=1e-6)
        np.save(tmp_path / f"{name}.npy", inputs[:8])
        wanted.append(found.run.logits(inputs[:8]))
        found.run.export(tmp_path / "model")
        served = jax.export.deserialize(bytearray((tmp_path / "model").read_bytes()))
        np.testing.assert_allclose(served.call(found.run.inputs(inputs[:8])), wanted[-1], atol=1e-4)

    code = """import jaxnoise, numpy as np
np.save("logits", [jaxnoise.load_run(n).logits(np.load(f"{n}.npy")) for n in ("text", "images")])"""
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "1"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "logits.npy"), wanted, atol=1e-4)


def test_mistakes_are_named(bert, dinov2, tmp_path):
    resnet = write_resnet(tmp_path / "resnet.safetensors")
    for model, inputs, options, message in [
        (bert, PIXELS, {}, "reads text, but the data has no column of free text"),
        (dinov2, TEXTS, {}, "needs images"),
        (bert, TEXTS, {"encoder": bert}, "give one of them"),
        (bert, TEXTS, {"transform": data.Transform(mean=1)}, "with no transform"),
        (resnet, PIXELS, {}, "--model resnet18 --set model.pretrained="),
        ("minlm", TEXTS, {}, "did you mean 'minilm'"),
    ]:
        with pytest.raises(InputError, match=message):
            jaxnoise.fit(model, (inputs, LABELS), **options, **QUICK)
    with pytest.raises(InputError, match=r"model\.max_tokens"):
        models.build(bert, 2, max_tokens=61)
