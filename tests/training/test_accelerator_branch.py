"""The accelerator's branches, taken on 8 simulated devices. Steps are compiled and never run."""

import jax
import pytest

from jaxnoise import data, methods, models
from jaxnoise.training import _process
from jaxnoise.training._complete import complete
from jaxnoise.training._loop import _trainer
from jaxnoise.training._loop._feed import Feed
from jaxnoise.training._loop._steps import run_steps
from jaxnoise.training._request import ask
from tests.training.examples import options, pictures

CROP_AND_FLIP = data.Transform(crop_padding=1, flip=True)
CASES = {name: {"method": name} for name in methods.names()} | {
    "three folds": {"method": methods.CrossFit(folds=3)},
    "a batch of 104": {"method": "crossfit", "batch_size": 104},
}
QUICK = ("plain", "three folds")


def traced_steps(monkeypatch, devices, **changes):
    """The program of each stage that a run goes through."""
    traced = {}

    def trace(stage, carry, *rest):
        key = stage, len(carry.learners)
        if key not in traced:
            traced[key] = run_steps.trace(stage, carry, *rest)
        return carry, {}

    monkeypatch.setattr(_trainer, "run_steps", trace)
    monkeypatch.setattr(Feed, "_fits_on_device", lambda self: True)
    usual = {"loss": None, "transform": CROP_AND_FLIP, "epochs": 8, "batch_size": 128}
    asked = options(devices=devices, **usual | changes)
    images, labels = pictures(300)
    if changes["method"] == "judged_sets":
        labels = labels[:, None] != [0, 1, 2]
    trainer = _trainer.Trainer(complete(ask((images, labels), model=models.cnn4(3), **asked)))
    for _ in range(asked["epochs"]):
        trainer.train_epoch(lambda epochs: None)
    assert traced
    return list(traced.values())


def flops_on_each_device(traced):
    unoptimised = {"xla_backend_optimization_level": 0}  # The machine code is not needed.
    return traced.lower().compile(unoptimised).cost_analysis()["flops"]


def flops_undivided(traced):
    return traced.lower().cost_analysis()["flops"]


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] * (case not in QUICK)) for case in CASES]
)
def test_each_stage_divides_its_work_and_lowers_for_cuda_and_tpu(case, as_if_on_a_gpu, monkeypatch):
    for traced in traced_steps(monkeypatch, jax.devices()[:8], **CASES[case]):
        share = flops_on_each_device(traced) / flops_undivided(traced)
        print(f"{case}: {share:.3f} of the work on each device")
        assert share < 1 / 5
        for platform in ("cuda", "tpu"):
            text = traced.lower(lowering_platforms=(platform,)).as_text()
            assert "stablehlo.convolution" in text and "bf16" in text


def test_the_undivided_count_is_that_of_one_device(as_if_on_a_gpu, monkeypatch):
    [alone] = traced_steps(monkeypatch, jax.devices()[:1], method="plain", epochs=1)
    [shared] = traced_steps(monkeypatch, jax.devices()[:8], method="plain", epochs=1)
    assert flops_undivided(shared) == pytest.approx(flops_on_each_device(alone), rel=0.1)


def test_a_usual_pass_loops_to_counts_that_are_compiled_in(as_if_on_a_gpu, monkeypatch):
    [traced] = traced_steps(monkeypatch, jax.devices()[:1], method="plain", epochs=1)
    loops = [e for e in traced.jaxpr.eqns if e.primitive.name in ("scan", "while")]
    assert [loop.params.get("length") for loop in loops] == [3]


def test_a_table_trains_in_float32_and_every_network_predicts_in_it(as_if_on_a_gpu):
    def uses_bfloat16(network, train):
        x = pictures(2)[0].astype("float32")
        variables = jax.eval_shape(network.init, jax.random.key(0), x)
        apply = jax.jit(lambda variables: network.apply(variables, x, train, mutable=True))
        return "bf16" in apply.lower(variables).as_text()

    assert uses_bfloat16(models.cnn4(3), train=True)
    assert uses_bfloat16(models.mlp(3, dtype="bfloat16"), train=False)
    assert not uses_bfloat16(models.cnn4(3), train=False)
    assert not uses_bfloat16(models.mlp(3), train=True)


def test_commands_share_a_gpus_memory_unless_told_how_much_to_take(monkeypatch):
    for told, expected in (({}, "false"), ({"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.9"}, None)):
        monkeypatch.setattr(_process.os, "environ", told)
        _process.share_the_gpu()
        assert told.get("XLA_PYTHON_CLIENT_PREALLOCATE") == expected
