"""What ``fit`` does for a loss: one logit, several inputs, given weights, warm-up and warnings."""

import warnings

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest

import jaxnoise
from jaxnoise import DataWarning, InputError, data, losses
from jaxnoise._clock import Clock
from jaxnoise.training._loop._stalls import _is_bounded
from tests.training.examples import assert_same_weights, blobs, fit, stop_after

X = np.random.default_rng(0).normal(size=(2, 64, 3)).astype(np.float32)
FIRST_IS_BETTER = (X[0] - X[1]).sum(1, keepdims=True) > 0
PAIRS = {
    "chosen": np.where(FIRST_IS_BETTER, *X),
    "rejected": (np.where(FIRST_IS_BETTER, *X[::-1]), np.full(64, 2**30 + 1), np.ones(64, bool)),
}
STEADY = optax.sgd(0.01)


class Margin(nn.Module):
    @nn.compact
    def __call__(self, pairs):
        rejected, number, is_on = pairs["rejected"]
        gap = nn.Dense(1, use_bias=False, name="reward")(pairs["chosen"] - rejected)
        return gap[:, 0] * (number % 2) * is_on  # A float32 would have made the number even.


def test_preference_pairs_train_resume_and_predict_from_their_folder(tmp_path):
    start = {"params": {"reward": {"kernel": np.array([[0.5], [-1], [0]], np.float32)}}}
    train, loss = (PAIRS, np.ones(64, int)), losses.bind(losses.binary("gce"), q=0.5)
    options = {"optimizer": optax.sgd(1.0), "batch_size": 64, "epochs": 3, "transform": None}
    with pytest.raises(KeyboardInterrupt):
        fit(
            train,
            Margin().bind(start),
            loss=loss,
            workdir=tmp_path,
            on_epoch=stop_after(0),
            **options,
        )
    run = fit(train, Margin().bind(start), loss=None, workdir=tmp_path, **options)

    gaps, kernel = PAIRS["chosen"] - PAIRS["rejected"][0], start["params"]["reward"]["kernel"][:, 0]
    for _ in range(3):
        p_y = 1 / (1 + np.exp(-gaps @ kernel))
        kernel = kernel + (p_y ** (0.5 - 1) * p_y * (1 - p_y)) @ gaps / 64  # Equation 9.
    np.testing.assert_allclose(run.variables()["params"]["reward"]["kernel"][:, 0], kernel, 1e-4)
    found = jaxnoise.load_run(tmp_path, model=Margin()).predict_proba(PAIRS)
    np.testing.assert_allclose(found[:, 1], 1 / (1 + np.exp(-gaps @ kernel)), rtol=1e-4)
    with pytest.raises(InputError, match=r"inputs\['rejected'\]\[1\] of int32 \[N\]"):
        run.predict({"chosen": X[0], "rejected": X[1]})


def test_a_tuple_of_inputs_is_told_from_a_pair_with_labels():
    class Difference(nn.Module):
        @nn.compact
        def __call__(self, pair):
            return nn.Dense(1)(pair[0] - pair[1])

    labels = np.where(FIRST_IS_BETTER[:, 0], "first", "second")
    train = (tuple(X), labels)
    run = fit(train, Difference(), test=train, loss=None, method="auto_dgce", transform=None)
    assert run.result["test_accuracy"] > 0.85
    assert np.mean(run.predict(tuple(X)) == labels) == run.result["test_accuracy"]
    assert (run.predict(train) == run.predict(tuple(X))).all()


@pytest.mark.parametrize(
    ("train", "changes", "message"),
    [
        (blobs(), {"loss": losses.binary("ce")}, "two classes"),
        (blobs(), {"loss": losses.chunked("ce")}, "a step of your own"),
        (({"a": X[0]}, np.arange(64) % 3), {}, "your own model"),
        (({"a": X[0]}, np.arange(64) % 3), {"model": Margin()}, "inside your model"),
        (({"a": X[0], "b": X[0, :9]}, np.arange(64) % 3), {}, r"\[9, 64\] rows"),
        (({"a": ["text"] * 64}, np.arange(64) % 3), {}, "give a DataFrame"),
        (({"a": X[0] * np.nan}, np.arange(64) % 3), {}, "finite"),
    ],
)
def test_mistakes_are_named(train, changes, message):
    with pytest.raises(InputError, match=message):
        fit(train, **changes)


def test_a_bound_module_keeps_its_statistics_too_and_serves_the_default_method():
    network = nn.Sequential([nn.BatchNorm(use_running_average=True), nn.Dense(3)])
    given = jax.tree.map(lambda w: w + 7, network.init(jax.random.key(0), blobs()[0]))
    run = fit(model=network.bind(given), loss=None, optimizer=optax.sgd(0.0), epochs=1)
    assert_same_weights(run.variables(1), given)
    with pytest.raises(InputError, match="not bound"):
        fit(model=network.bind(given), loss=None, method="coteaching")


def test_q_rises_during_a_run_of_one_epoch():
    def q_itself(logits, labels, *, q):
        return 0 * logits[:, 0] + q

    loss = losses.bind(q_itself, q=jaxnoise.schedules.linear(0.0, 1.0))
    assert fit(loss=loss, epochs=1).history[0]["train_loss"] == pytest.approx(2.5 / 6, abs=1e-3)


def test_truncated_gce_learns_from_a_start_at_which_it_has_no_gradient():
    run = fit(blobs(classes=6), nn.Dense(6, kernel_init=nn.zeros), loss="truncated_gce", epochs=6)
    assert [record["k"] for record in run.history] == [0, 0, 0.5, 0.5, 0.5, 0.5]
    assert run.history[-1]["train_accuracy"] > 0.9


@pytest.mark.parametrize(
    ("loss", "bias", "symptom"),
    [
        ("gce", [40, 0, 0], "no better than chance"),
        ("gce", [0, 0, -40], "no example as class 2"),
        ("gce", [0, 0, 0], None),
        ("ce", [400, 0, 0], None),
    ],
)
def test_a_bounded_loss_that_stalls_or_loses_a_class_is_named_early_and_once(loss, bias, symptom):
    start = {"params": {"kernel": np.zeros((6, 3), "f"), "bias": np.array(bias, "f")}}
    options = {"loss": loss, "optimizer": STEADY, "transform": data.Transform(), "batch_size": 2}
    with warnings.catch_warnings(record=True) as heard, pytest.raises(KeyboardInterrupt):
        warnings.simplefilter("always", DataWarning)
        fit(model=nn.Dense(3).bind(start), epochs=50, on_epoch=stop_after(3), **options)
    said = [str(warning.message) for warning in heard if warning.category is DataWarning]
    assert len(said) == bool(symptom)
    assert all("after 2 epochs" in one and symptom in one and "auto_dgce" in one for one in said)


def test_the_losses_that_stall_at_a_thousand_classes_count_as_bounded():
    bounded = {"gce": True, "dgce": True, "nce+rce": True, "anl_ce": True, "ce": False, "fl": False}
    for name, expected in bounded.items():
        assert _is_bounded(losses.bind(name), Clock(1, 10, 99), 1000) == expected, name
