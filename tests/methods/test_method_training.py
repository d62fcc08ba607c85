"""Every method in the real training loop. Tests of one method share its compilations."""

import dataclasses

import flax.linen as nn
import jax
import numpy as np
import pytest

import jaxnoise
from jaxnoise import Optimizer, data, methods, models, recipes, schedules
from tests.training.examples import (
    assert_same_run,
    assert_same_weights,
    blobs,
    fit,
    pictures,
    stop_after,
)

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")

# The first fresh network needs a few epochs before its predictions become the labels.
NLNL_PLAN = {"negative": 0.2, "selective_negative": 0.1, "selective_positive": 0.1, "retrain": 0.4}
# Each method's settings, which switch on its optional stages, and how many objectives it has.
METHODS = {
    "mixup": ({}, 1),
    "elr": ({}, 1),
    "gjs": ({}, 1),
    "coteaching": ({"ramp": 0.5}, 1),
    "jocor": ({"ramp": 0.5}, 1),
    "f_divergence": ({}, 2),
    "sat": ({}, 2),
    "dividemix": ({"warmup": 0.2, "agreement": 0.2}, 3),
    "nlnl": (NLNL_PLAN | {"fresh": True}, 3),
    "m_correction": ({}, 2),
    "complementary": ({}, 2),
    "auto_dgce": ({}, 1),
}
TABLE_6 = list(METHODS)[:8]
SELECTING = ("coteaching", "jocor", "dividemix", "nlnl")
EPOCHS = 10

X, TRUE = blobs(100, classes=2)
NOISY = np.where(np.arange(100) < 24, 1 - TRUE, TRUE)


class TinyCNN(nn.Module):
    """Its batch norm makes a split of the batch among devices visible."""

    @nn.compact
    def __call__(self, images, train):
        hidden = nn.BatchNorm(use_running_average=not train)(nn.Conv(2, (3, 3))(images))
        return nn.Dense(3)(nn.tanh(hidden).reshape(len(images), -1))


def bound(name, **changes):
    return methods.bind(name, **METHODS[name][0] | changes)


def fit_vectors(method, labels=NOISY, rate=0.02, **options):
    """Two classes of vectors, at DivideMix's rate. It stays high for NLNL's late fresh network."""
    return fit(
        (X, labels),
        models.mlp(2, hidden=[8]),
        test=blobs(100, classes=2, seed=1),
        method=method,
        loss=None,
        optimizer=Optimizer("sgd", schedules.cosine(rate, rate / 2)),
        epochs=EPOCHS,
        **options,
    )


def assert_finite(run):
    figures = [list(record.values()) for record in run.history]
    for values in [*figures, *jax.tree.leaves((run.variables(), run.method_state))]:
        assert np.isfinite(values).all()


@dataclasses.dataclass
class Trained:
    name: str
    run: object
    compilations: int


@pytest.fixture(scope="module", params=METHODS)
def unbroken(request):
    compiled = []

    def listen(event, seconds, fun_name="", **_):
        if event.endswith("backend_compile_duration"):
            compiled.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        run = fit_vectors(bound(request.param))
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    return Trained(request.param, run, compiled.count("jit(run_steps)"))


def test_every_method_is_tested_here():
    assert set(methods.names()) - set(METHODS) == {
        "plain",
        "crossfit",
        "judged",
        "judged_ridge",
        "judged_sets",
        "judged_words",
    }


@pytest.mark.slow
def test_each_objective_compiles_once_while_selections_change_size(unbroken):
    assert unbroken.compilations == METHODS[unbroken.name][1]
    if unbroken.name in SELECTING:
        history = unbroken.run.history
        assert len({record["selected"] for record in history if "selected" in record}) > 1


@pytest.mark.slow
def test_a_resumed_run_equals_an_unbroken_one(unbroken, tmp_path):
    method, trained = bound(unbroken.name), []
    for last in (3, 6):
        with pytest.raises(KeyboardInterrupt):
            fit_vectors(method, workdir=tmp_path, on_epoch=stop_after(last))
    run = fit_vectors(method, workdir=tmp_path, on_epoch=trained.append)
    assert [record["epoch"] for record in trained] == [7, 8, 9]
    assert_same_run(run, unbroken.run)
    assert_same_weights(run.method_state, unbroken.run.method_state)


@pytest.mark.slow
def test_two_classes_of_vectors_train_with_clean_and_with_noisy_labels(unbroken):
    clean = fit_vectors(bound(unbroken.name), TRUE)
    assert_finite(clean)
    assert_finite(unbroken.run)
    # The centres are 5.7 standard deviations apart, so the best rule errs 0.2% of the time.
    assert clean.result["test_accuracy"] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("unbroken", [*SELECTING, "complementary"], indirect=True)
def test_the_smallest_selection_trains_without_nan(unbroken):
    settings, selected = {
        "coteaching": ({"noise_rate": 1.0}, 1 / 16),
        "jocor": ({"noise_rate": 1.0}, 1 / 16),
        "dividemix": ({"threshold": 1.0}, None),  # Its passes are skipped, so it logs nothing.
        "nlnl": ({"threshold": 1.0, "retrain": 0.6}, 0),
        "complementary": ({"easy": 1e-9, "hard": 1e-9}, None),
    }[unbroken.name]
    # At this rate no probability rounds to 1.
    run = fit_vectors(bound(unbroken.name, **settings), rate=1e-3)
    assert_finite(run)
    assert run.history[-1].get("selected") == selected


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_images_train_alike_on_one_device_and_on_four(name):
    one, four = (
        fit(
            pictures(40, side=4),
            TinyCNN(),
            method=bound(name),
            loss=None,
            transform=data.Transform(flip=True),
            epochs=EPOCHS,
            devices=jax.devices()[:count],
        )
        for count in (1, 4)
    )
    assert four.result["devices"] == 4
    assert_finite(one)
    for network in range(bound(name).networks):
        assert_same_weights(four.variables(network), one.variables(network), atol=1e-4)
    assert_same_weights(four.method_state, one.method_state, atol=1e-3)


@pytest.mark.slow
def test_a_dividemix_pass_leaves_the_partner_bit_identical():
    @methods.pytree
    class FirstPassOnly(methods.DivideMix):
        def begin_epoch(self, state, epoch):
            state, passes = super().begin_epoch(state, epoch)
            return state, passes[:1] if epoch.number else passes

    # The warm-up gives the partner momentum, which alone would move it under a zero gradient.
    # The rate is constant, so that runs of both lengths have the same first epoch.
    options = {"loss": None, "optimizer": jaxnoise.Optimizer("adamw", 6e-3)}
    before, after = (
        fit(pictures(40, side=4), TinyCNN(), method=FirstPassOnly(), epochs=epochs, **options)
        for epochs in (1, 2)
    )
    assert "labelled_loss" in after.history[-1]
    assert_same_weights(after._state.learners[1], before._state.learners[1])
    with pytest.raises(AssertionError):
        assert_same_weights(after.variables(0), before.variables(0))


def digits_accuracy(method, loss):
    options = {"recipe": "demo", "noise": "symmetric:0.4", "progress": False}
    run = recipes.train("digits", method=method, loss=loss, devices=jax.devices()[:1], **options)
    return run.result["test_accuracy"]


@pytest.fixture(scope="module")
def cross_entropy_accuracy():
    return digits_accuracy(None, "ce")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "loss"), [(name, None) for name in METHODS] + [(name, "dgce") for name in TABLE_6]
)
def test_it_leads_cross_entropy_by_5_points_on_noisy_digits(name, loss, cross_entropy_accuracy):
    assert digits_accuracy(name, loss) >= cross_entropy_accuracy + 0.05
