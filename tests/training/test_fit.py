import dataclasses
import math
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest
from flax import nnx

import jaxnoise
from jaxnoise import InputError, data, losses, methods, models, schedules
from jaxnoise.models._model import as_model
from tests.training.examples import blobs, fit, mlp, pictures


def test_it_learns_and_predicts_the_users_own_labels():
    names = np.array(["007", "NA", "cat"])
    (x, y), (x_test, y_test) = blobs(), blobs(51, seed=1)
    run = fit((x, names[y]), test=(x_test, names[y_test]))
    hits = run.predict(x_test) == names[y_test]
    assert hits.mean() > 0.9
    assert run.result["test_accuracy"] == hits.mean()


def test_q_follows_equation_10_by_epoch():
    expected = [0.6 + 0.45 * (1 - math.cos(math.pi * t / 4)) for t in range(4)]
    assert [record["q"] for record in fit().history] == pytest.approx(expected)


def test_an_optax_schedule_gets_the_step_count():
    run = fit(loss=losses.bind(losses.gce, q=optax.linear_schedule(0.0, 1.0, 24)))
    assert [record["q"] for record in run.history] == pytest.approx([0, 0.25, 0.5, 0.75])


def test_a_stage_is_traced_once_whatever_the_seed_and_the_numbers():
    traces = []

    @methods.pytree
    class Counted(methods.Method):
        loss: Any

        def objective(self, nets, state, batch, key, phase):
            traces.append(phase)
            return self.loss(nets[0](batch.views[0], train=True), batch.labels).mean(), state, {}

    for seed, q_end, rate in [(0, 1.5, 0.1), (1, 2, 0.05)]:
        fit(
            blobs(100),
            loss=None,
            method=Counted(losses.bind("dgce", q_end=q_end)),
            optimizer=jaxnoise.Optimizer("sgd", schedules.cosine(rate, 0)),
            seed=seed,
        )
    assert traces == ["train"]


def test_a_scan_in_parts_shows_the_tracker_every_example_once(monkeypatch):
    monkeypatch.setattr("jaxnoise.training._loop._trainer.LOGITS_AT_ONCE", 3 * 40)
    inputs, labels = blobs(100)  # Two whole parts, and one that is padded.
    run = fit((inputs, labels), loss=None, method=methods.Judged(), epochs=1)
    np.testing.assert_array_equal(run.tracker.visits, 1)
    np.testing.assert_allclose(run.tracker.probs, jax.nn.softmax(run.logits(inputs)), atol=1e-6)


def test_every_example_is_visited_and_the_last_batch_is_filled():
    visits = fit(blobs(100), epochs=1).tracker.visits
    assert visits.min() == 1
    assert visits.sum() == 7 * 16


def test_held_out_examples_are_never_trained_on():
    x, y = blobs()
    run = fit((x, y), holdout=0.25, epochs=1)
    assert "holdout_accuracy" in run.history[0]
    changed = [
        fit((np.where(np.arange(96)[:, None] == row, 0, x), y), holdout=0.25, epochs=1)
        for row in range(12)
    ]
    untouched = [
        other.history[0]["train_loss"] == run.history[0]["train_loss"] for other in changed
    ]
    assert 0 < sum(untouched) < 12


def test_accuracy_on_right_and_wrong_labels_is_reported():
    clean = data.load(blobs()).train
    labels = np.where(np.arange(96) < 12, (clean.labels + 1) % 3, clean.labels)
    run = fit(dataclasses.replace(clean, labels=labels, true_labels=clean.labels))
    assert run.result["noise_rate"] == 12 / 96
    assert run.history[-1]["right_label_accuracy"] > 0.9
    assert run.history[-1]["wrong_label_accuracy"] < 0.2


def test_sgd_takes_pytorchs_order_of_clip_decay_and_momentum():
    x, y = blobs(16)
    model = models.mlp(3, hidden=[])
    optimizer = jaxnoise.Optimizer("sgd", 0.1, 0.9, weight_decay=0.01, l1=0.02, clip=0.5)
    run = fit((x, y), model, loss="ce", optimizer=optimizer, transform=data.Transform(), epochs=3)

    weights = jax.device_get(as_model(model).init(jax.random.key(0), x)[0]["head"])
    weights = np.vstack([weights["kernel"], weights["bias"]])
    inputs, velocity = np.hstack([x, np.ones((16, 1))]), 0
    for _ in range(3):
        p = np.exp(inputs @ weights)
        grad = inputs.T @ (p / p.sum(1, keepdims=True) - np.eye(3)[y]) / 16
        grad += 0.02 * np.sign(weights)
        velocity = 0.9 * velocity + grad * min(1, 0.5 / np.linalg.norm(grad)) + 0.01 * weights
        weights = weights - 0.1 * velocity
    np.testing.assert_allclose(run.variables()["params"]["head"]["kernel"], weights[:6], atol=1e-5)


def test_a_linen_model_on_token_ids_with_an_optax_optimizer(tmp_path):
    class Bag(nn.Module):
        @nn.compact
        def __call__(self, tokens):
            return nn.Embed(30, 3)(tokens).mean(1)

    tokens = np.arange(96)[:, None] % 3 * 10 + np.random.default_rng(0).integers(10, size=(96, 5))
    labels = np.arange(96) % 3
    fit((tokens, labels), Bag(), optimizer=optax.adam(0.2), transform=None, workdir=tmp_path)
    assert (jaxnoise.load_run(tmp_path, model=Bag()).predict(tokens) == labels).all()
    with pytest.raises(InputError, match="model="):
        jaxnoise.load_run(tmp_path).predict(tokens)


def test_an_nnx_model_comes_back_trained_and_the_original_is_untouched(tmp_path):
    rngs = nnx.Rngs(0)
    model = nnx.Sequential(nnx.Linear(6, 8, rngs=rngs), nnx.relu, nnx.Linear(8, 3, rngs=rngs))
    x, y = blobs()
    before = np.asarray(model(x))
    fit(model=model, workdir=tmp_path)
    trained = jaxnoise.load_run(tmp_path, model=model).variables()
    assert (trained(x).argmax(-1) == y).mean() > 0.9
    np.testing.assert_array_equal(model(x), before)


def test_a_class_that_is_never_predicted_is_named():
    x, y = blobs()
    labels = np.where(np.arange(96) == 0, "rare", np.array(["a", "b", "b"])[y])
    with pytest.warns(jaxnoise.DataWarning, match="class 'rare' is never predicted"):
        fit((x, labels))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loss": "dcge"}, "did you mean 'dgce'"),
        ({"method": "elf"}, "unknown method"),
        ({"epochs": 0}, "epochs must be from 1"),
        ({"batch_size": 1.5}, "batch_size must be a whole number"),
        ({"seed": -1}, "seed must be from 0"),
        ({"holdout": 1.0}, "holdout is a share"),
        ({"optimizer": "sgd"}, "optimizer must be"),
        ({"model": models.mlp(5)}, "num_classes=3"),
        ({"method": methods.bind("elr")}, "brings its own loss"),
        ({"train": (np.zeros((5, 2)), np.zeros(5))}, "class"),
        ({"train": (np.zeros((5, 2)), np.arange(4))}, "4"),
        ({"train": (np.full((4, 2), np.nan), np.arange(4))}, "NaN"),
        ({"test": (np.zeros((2, 6)), [0, 9])}, "9"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_folder(changes, message, tmp_path):
    with pytest.raises(InputError, match=message) as caught:
        fit(workdir=tmp_path / "run", **changes)
    assert "\n" not in str(caught.value)
    assert not (tmp_path / "run").exists()


def test_a_batch_that_the_devices_do_not_divide_uses_fewer():
    run = fit(pictures(), mlp(), batch_size=6, devices=jax.devices()[:4], epochs=1)
    assert run.result["devices"] == 3
