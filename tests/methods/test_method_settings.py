"""Names, the DGCE forms, and the settings that are refused."""

import jax
import jax.numpy as jnp
import pytest

from jaxnoise import InputError, losses, methods, schedules
from jaxnoise._clock import Clock, resolve
from jaxnoise.methods._settings import warmup_epochs
from tests.methods.harness import batch, close, identity, step

APPENDIX_A2 = {
    "mixup": (0.6, 1.5, {"alpha": 10, "beta": 1}),
    "elr": (0.1, 0.5, {"weight": 2, "decay": 0.9}),
    "gjs": (0.2, 1.0, {}),
    "coteaching": (0.2, 1.0, {"ramp": 50 / 200}),
    "jocor": (0.2, 1.0, {"ramp": 50 / 200}),
    "f_divergence": (0.1, 0.5, {}),
    "sat": (0.1, 0.5, {}),
    "dividemix": (0.2, 0.8, {"warmup": 50 / 300, "agreement": 10 / 300}),
}


def range_of_q(method):
    return [resolve(method.loss, Clock(t, 10, 0)).settings["q"] for t in (0, 10)]


@pytest.mark.parametrize("name", APPENDIX_A2)
def test_dgce_by_name_brings_the_appendix_settings(name):
    *q, settings = APPENDIX_A2[name]
    method = methods.bind(name, "dgce")
    close(range_of_q(method), q)
    assert {setting: getattr(method, setting) for setting in settings} == settings


def test_what_the_user_gives_wins_over_the_appendix():
    method = methods.bind("elr", losses.bind("dgce", q_start=0.3, q_end=0.9), weight=5.0)
    close(range_of_q(method), [0.3, 0.9])
    assert (method.weight, method.decay) == (5.0, 0.9)


def test_every_name_is_described_and_its_class_exported():
    for name, line in methods.names().items():
        assert line.endswith(".")
        assert type(methods.bind(name)).__name__ in methods.__all__


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("dividmix", {}, "did you mean 'dividemix'"),
        ("elr", {"wieght": 1}, "did you mean 'weight'"),
        ("elr", {"decay": 1.0}, r"decay is 1.0; it must be a number in \[0, 1\)"),
        ("elr", {"weight": "high"}, "must be a number"),
        ("elr", {"weight": float("nan")}, "must be a number"),
        ("mixup", {"beta": 0}, "beta is 0"),
        ("gjs", {"loss": "gce"}, "choose dgce"),
        ("gjs", {"label_weight": 1}, "label_weight"),
        ("nlnl", {"loss": "dgce"}, "no term for a loss"),
        ("nlnl", {"negative": 0.9}, "exceed the run"),
        ("nlnl", {"negatives": 1.5}, "whole number"),
        ("m_correction", {"loss": "ce"}, "no term for a loss"),
        ("m_correction", {"bootstrap": "firm"}, "one of hard, soft"),
        ("jocor", {"noise_rate": 40}, "noise_rate is 40"),
        ("sat", {"warmup": 60}, "warmup is 60"),
        ("sat", {"warmup": schedules.cosine(0.1, 0.2)}, "must be a number"),
        ("dividemix", {"warmup": 0.6, "agreement": 0.6}, "exceed the run"),
        ("complementary", {"loss": "gce", "robust": "apl"}, "give only one"),
        ("complementary", {"starred": "yes"}, "true or false"),
    ],
)
def test_a_mistake_is_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        methods.bind(name, **settings)


def test_a_class_wants_a_loss_and_not_its_name():
    with pytest.raises(InputError, match=r"losses\.bind"):
        methods.ELR("gce")


def test_token_ids_are_not_blended():
    tokens = batch([0, 1], jnp.ones((2, 3), int))
    with pytest.raises(InputError, match="int32 inputs"):
        jax.eval_shape(lambda: step(methods.Mixup(), [identity], (), tokens))


def test_a_weight_may_follow_a_schedule():
    method = methods.ELR(weight=schedules.linear(0.0, 4.0))
    close(resolve(method, Clock(5, 10, 0)).weight, 2.0)


@pytest.mark.parametrize(
    ("share", "total", "epochs"),
    [
        (0.3, 200, 60),
        (0.0333, 300, 10),
        (0.1, 2, 1),
        (0.9, 2, 1),
        (0.5, 1, 1),
        (0, 9, 0),
        (1, 9, 9),
    ],
)
def test_a_warmup_scales_with_the_run(share, total, epochs):
    assert warmup_epochs(share, total) == epochs
