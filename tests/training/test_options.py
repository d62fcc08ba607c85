"""What a researcher asks of ``fit`` beyond a loss, and of the run afterwards."""

import subprocess
import sys

import jax
import numpy as np
import optax
import pytest

import jaxnoise
from jaxnoise import InputError, TrainingError, losses, models
from jaxnoise.training._loop import _trainer
from tests.training.examples import assert_same_weights, blobs, fit, pictures

X = blobs(20, seed=1)[0]


def test_the_best_epoch_is_kept_and_patience_stops(tmp_path):
    ruinous = jaxnoise.Optimizer("sgd", jaxnoise.schedules.piecewise([0.1, 30.0], [0.1]))
    options = {"loss": "ce", "optimizer": ruinous, "epochs": 20, "holdout": 0.25, "test": blobs()}
    run = fit(**options, keep="best", patience=4, workdir=tmp_path)
    scores = [record["holdout_accuracy"] for record in run.history]
    assert len(scores) == int(np.argmax(scores)) + 5 < 20
    assert run.result["holdout_accuracy"] == max(scores) > scores[-1]
    accuracy = (jaxnoise.load_run(tmp_path).predict(blobs()[0]) == blobs()[1]).mean()
    assert accuracy == run.result["test_accuracy"]
    assert len(fit(**options, workdir=tmp_path).history) == len(scores)
    with pytest.raises(InputError, match="add a holdout"):
        fit(keep="best")


def test_a_run_starts_from_anothers_weights(tmp_path):
    first, still = fit(workdir=tmp_path), jaxnoise.Optimizer("sgd", 0.0)
    options = {"loss": "ce", "optimizer": still, "epochs": 1, "progress": False}
    second = jaxnoise.fit(None, blobs(seed=2), start_from=tmp_path, **options)
    np.testing.assert_allclose(second.logits(X), first.logits(X), atol=1e-6)

    wider = jaxnoise.fit(None, blobs(classes=4), start_from=first, **options).variables()["params"]
    assert wider.pop("head")["bias"].shape == (4,)
    assert_same_weights(wider, {k: v for k, v in first.variables()["params"].items() if k in wider})
    with pytest.raises(InputError, match="start_from"):
        fit(model=models.mlp(3, hidden=[9]), start_from=first)


def test_accumulated_steps_equal_one_large_step_with_q_on_the_same_clock():
    def weights(optimizer, batch_size):
        loss = losses.bind(losses.gce, q=optax.linear_schedule(0.0, 1.0, 3))
        plain = jaxnoise.data.Transform()
        run = fit(loss=loss, optimizer=optimizer, batch_size=batch_size, transform=plain, epochs=3)
        assert [record["q"] for record in run.history] == pytest.approx([0, 1 / 3, 2 / 3])
        return run.variables()

    sgd = optax.sgd(optax.linear_schedule(0.5, 0.1, 3))
    assert_same_weights(weights(optax.MultiSteps(sgd, 6), 16), weights(sgd, 96), atol=1e-5)


def test_a_function_serves_as_the_transform(tmp_path):
    def halved(x, key):
        return x / 2

    run = fit(transform=halved, workdir=tmp_path)
    same = fit(transform=jaxnoise.data.Transform(std=2.0))
    np.testing.assert_allclose(run.logits(X), same.logits(X), atol=1e-5)
    with pytest.raises(InputError, match="transform="):
        jaxnoise.load_run(tmp_path).logits(X)
    reopened = jaxnoise.load_run(tmp_path, transform=halved)
    np.testing.assert_array_equal(reopened.logits(X), run.logits(X))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transform": lambda x, key: x + jax.random.normal(key, x.shape)}, "key is None"),
        ({"transform": lambda x: np.asarray(x)}, "jax.numpy"),
        ({"transform": "flip"}, "transform must be"),
        ({"optimizer": optax.lbfgs()}, "needs more than gradients"),
        ({"keep": "bset"}, "did you mean 'best'"),
    ],
)
def test_what_fit_cannot_take_gets_one_line(changes, message):
    with pytest.raises(InputError, match=message) as caught:
        fit(**changes)
    assert "\n" not in str(caught.value)


def test_running_out_of_memory_says_what_to_reduce(monkeypatch):
    def exhausted(*_):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating\n9 bytes")

    monkeypatch.setattr(_trainer, "run_steps", exhausted)
    with pytest.raises(TrainingError, match=r"reduce the batch size \(now 16\)"):
        fit()


def test_labels_that_are_really_ids_are_refused():
    ids = np.char.add("customer ", (np.arange(9000) % 8000).astype(str))
    with pytest.raises(InputError, match=r"8,000 classes leave most classes with one.* an id"):
        fit((np.zeros((len(ids), 1)), ids))


def test_training_says_where_it_runs(capsys):
    fit(progress=True)
    assert capsys.readouterr().err.startswith("train: on the CPU in float32\n")


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "ce"},
        {"loss": None, "method": "crossfit"},
        {"loss": None, "method": "auto_dgce"},
        {"loss": None, "method": "auto_dgce", "balanced_examples": 96},
    ],
)
def test_the_prior_decides_where_the_inputs_say_nothing(options, tmp_path):
    labels = (np.arange(96) % 4 == 0).astype(int)
    blank = np.zeros((96, 6), np.float32)
    options |= {"transform": jaxnoise.data.Transform(), "epochs": 12, "workdir": tmp_path}
    fit((blank, labels), models.mlp(2, hidden=[8]), **options)
    run = jaxnoise.load_run(tmp_path)
    assert run.predict_proba(blank[:1], prior="observed")[0, 1] == pytest.approx(0.25, abs=0.1)
    assert run.predict_proba(blank[:1], prior="balanced")[0, 1] == pytest.approx(0.5, abs=0.1)


def test_apply_is_pure_and_includes_the_normalisation():
    run = fit(transform=jaxnoise.data.Transform(mean=1.0, std=3.0))
    np.testing.assert_allclose(jax.jit(run.apply)(run.inputs(X)), run.logits(X), atol=1e-5)


SERVER = """
import sys
sys.modules["jaxnoise"] = sys.modules["flax"] = None
import jax, numpy as np
model = jax.export.deserialize(bytearray(open("model.jax", "rb").read()))
images = np.load("images.npy")
np.save("served.npy", np.concatenate([model.call(images[:1]), model.call(images[1:])]))
"""


@pytest.mark.slow
def test_an_exported_model_gives_the_logits_without_jaxnoise(tmp_path):
    run = fit(pictures(16), models.cnn4(3), transform=None, epochs=1)
    run.export(tmp_path / "model.jax")
    np.save(tmp_path / "images.npy", images := pictures(8)[0])
    subprocess.run([sys.executable, "-c", SERVER], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "served.npy"), run.logits(images), atol=1e-4)
