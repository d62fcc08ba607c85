"""Objectives, gradients and updated state against the numbers of the authors' own code."""

import json
import tomllib
from importlib import resources
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

from jaxnoise import methods, schedules
from jaxnoise.methods import _gjs, _mixtures, _nlnl
from jaxnoise.methods._m_correction import NoiseTable
from tests.methods.harness import (
    batch,
    close,
    constant,
    differentiate,
    epoch,
    fix_mixes,
    identity,
    linear,
    step,
)

CASES = json.loads((Path(__file__).parents[1] / "reference" / "methods.json").read_text())["cases"]


def cases(group):
    def on_device(values):
        return {k: jnp.asarray(v) if isinstance(v, list) else v for k, v in values.items()}

    rows = [
        pytest.param(case["hyper"], on_device(case["inputs"]), case["outputs"], id=case["name"])
        for case in CASES[group]
    ]
    return pytest.mark.parametrize(("hyper", "given", "want"), rows)


def check_on_logits(method, state, given, want, phase="train", **fields):
    def objective(logits):
        rows = batch(given["labels"], logits, index=given.get("index"), **fields)
        return step(method, [identity], state, rows, phase)

    value, state, _, grad = differentiate(objective, given["logits"])
    close(value, want["loss"])
    close(grad, want["grad_logits"])
    return state


def check_on_weights(method, state, rows, given, want):
    others = [linear(given["W_other"])] if "W_other" in given else []
    value, state, metrics, grad = differentiate(
        lambda weights: step(method, [linear(weights), *others], state, rows), given["W"]
    )
    close(value, want["loss"])
    close(grad, want["grad_W"])
    return state, metrics


def differentiate_pair(method, given):
    """Two networks' step, with the count of kept rows that the method plans for this batch."""
    labels = given["labels"]
    _, [plan] = method.begin_epoch(None, epoch(50, 200, labels, batch_size=len(labels)))
    rows = batch(labels, None, context=plan.context)
    return plan.context, *differentiate(
        lambda *logits: step(method, map(constant, logits), (), rows),
        given["logits1"],
        given["logits2"],
    )


@cases("mixup")
def test_mixup(hyper, given, want, monkeypatch):
    fix_mixes(monkeypatch, (given["lam"], given["perm"]))
    check_on_weights(methods.Mixup(), (), batch(given["labels"], given["x"]), given, want)


@cases("elr")
def test_elr(hyper, given, want):
    method = methods.ELR(weight=hyper["lambda"], decay=hyper["beta"])
    close(check_on_logits(method, given["targets"], given, want), want["targets"])


@cases("gjs")
def test_gjs(hyper, given, want):
    def objective(*logits):
        if hyper["pi"][1] == hyper["pi"][2]:
            method = methods.GJS(label_weight=hyper["pi"][0])
            return step(method, [identity], (), batch(given["labels"], *logits))
        views = [jnp.exp(z) / jnp.exp(z).sum(-1, keepdims=True) for z in logits]
        label = jnp.eye(5)[given["labels"]]
        return _gjs.scaled_jensen_shannon(hyper["pi"], [label, *views]).mean(), (), {}

    value, _, _, first, second = differentiate(objective, given["logits1"], given["logits2"])
    close(value, want["loss"])
    close(first, want["grad_logits1"])
    close(second, want["grad_logits2"])


@cases("coteaching")
def test_coteaching(hyper, given, want):
    method = methods.CoTeaching(noise_rate=hyper["forget_rate"])
    keep, value, _, _, first, second = differentiate_pair(method, given)
    assert keep == want["num_keep"]
    # The authors' code divides by the count a second time.
    close(value / keep, want["loss1"] + want["loss2"])
    close(first / keep, want["grad_logits1"])
    close(second / keep, want["grad_logits2"])
    np.testing.assert_array_equal(first.any(-1), want["small_loss2"])
    np.testing.assert_array_equal(second.any(-1), want["small_loss1"])


@cases("jocor")
def test_jocor(hyper, given, want):
    method = methods.JoCoR(noise_rate=hyper["forget_rate"], weight=hyper["lambda"])
    keep, value, _, _, first, second = differentiate_pair(method, given)
    assert keep == want["num_keep"]
    close(value, want["loss"])
    close(first, want["grad_logits1"])
    close(second, want["grad_logits2"])
    np.testing.assert_array_equal(first.any(-1), want["small_loss"])


@cases("coteaching_schedule")
def test_coteaching_schedules(hyper, given, want):
    total, size = hyper["epochs"], 100_000
    method = methods.CoTeaching(noise_rate=hyper["tau"], ramp=hyper["t_k"] / total)
    plans = [method.begin_epoch(None, epoch(t, total, batch_size=size))[1] for t in range(total)]
    close([1 - plan.context / size for [plan] in plans], want["forget_rate"], atol=2 / size)

    # The reference run is the CIFAR-10 recipe, ten times shorter.
    recipe = resources.files("jaxnoise") / "recipes" / "coteaching-cifar10.toml"
    optimizer = tomllib.loads(recipe.read_text())["optimizer"]
    for setting, name in (("learning_rate", "lr"), ("momentum", "beta1")):
        make = getattr(schedules, optimizer[setting].pop("schedule"))
        schedule = make(**optimizer[setting], epochs=total)
        close([schedule(t) for t in range(total)], want[name], atol=0)


@cases("fdiv_tv")
def test_f_divergence(hyper, given, want):
    def objective(logits, peer_logits):
        # Each peer stream also carries what the objective must not read.
        peers = batch(given["labels"], peer_logits), batch(given["peer_labels"])
        rows = batch(given["labels"], logits, others=peers)
        return step(methods.FDivergence(epsilon=hyper["eps"]), [identity], (), rows)

    value, _, _, grad, peer_grad = differentiate(objective, given["logits"], given["peer_logits"])
    close(value, want["loss"])
    close(grad, want["grad_logits"])
    close(peer_grad, want["grad_peer_logits"])


@cases("sat")
def test_sat(hyper, given, want):
    method = methods.SAT(warmup=hyper["start_epoch"] / 200, decay=hyper["alpha"])
    state, [plan] = method.begin_epoch(given["targets"], epoch(given["epoch"], 200))
    close(check_on_logits(method, state, given, want, plan.phase), want["targets"])


@cases("dividemix_step")
def test_dividemix_step(hyper, given, want, monkeypatch):
    method = methods.DivideMix(
        warmup=hyper["warmup_epochs"] / 300,
        ramp=hyper["rampup_epochs"] / 300,
        unlabelled_weight=hyper["lambda_u"],
        temperature=hyper["T"],
    )
    labels = given["labels"]
    now = epoch(given["epoch"], 300, labels, logits=np.zeros((2, 3, 5)))
    state, [plan, _] = method.begin_epoch(method.init(labels, 5), now)
    state = state._replace(clean=state.clean.at[1].set(given["clean_prob"]))
    unlabelled = batch(labels, given["u1"], given["u2"])
    rows = batch(labels, given["x1"], given["x2"], others=(unlabelled,), context=plan.context)
    fix_mixes(monkeypatch, (given["beta_draw"], given["perm"]))

    _, metrics = check_on_weights(method, state, rows, given, want)

    close(metrics["labelled_loss"], want["loss_x"])
    close(metrics["unlabelled_loss"], want["loss_u"])
    refined, guessed = method._targets((linear(given["W"]), linear(given["W_other"])), state, rows)
    close(refined, want["targets_x"])
    close(guessed, want["targets_u"])


@cases("dividemix_warmup")
def test_dividemix_warmup(hyper, given, want):
    check_on_logits(methods.DivideMix(**hyper), (), given, want, "warmup")


@pytest.mark.parametrize("case", CASES["dividemix_gmm"], ids=lambda case: case["name"])
def test_dividemix_mixture(case):
    scaled, want = _mixtures.min_max_scale(np.array(case["inputs"]["losses"])), case["outputs"]
    for name, value in _mixtures.fit_gaussians(scaled)._asdict().items():
        close(value, want[name], 1e-7, 1e-9)
    close(_mixtures.clean_probabilities(scaled), want["clean_prob"], 1e-7, 1e-9)


@pytest.mark.parametrize("case", CASES["mcorrection_bmm"], ids=lambda case: case["name"])
def test_m_correction_mixture(case):
    scores, want = np.array(case["inputs"]["losses"]), case["outputs"]
    low, high, table = _mixtures.noise_table(scores)
    close([low, high], [want["lo"], want["hi"]], 1e-7, 1e-9)
    close(table, want["table"], 1e-7, 1e-9)
    close(NoiseTable(low, high, jnp.asarray(table))(jnp.asarray(scores)), want["noisy_prob"])


@cases("mcorrection_step")
def test_m_correction_step(hyper, given, want, monkeypatch):
    method = methods.MCorrection(bootstrap=hyper["bootstrap"], prior_weight=hyper["eta"])
    state = NoiseTable(given["lo"], given["hi"], given["table"])
    fix_mixes(monkeypatch, (given["lam"], given["perm"]))
    _, metrics = check_on_weights(method, state, batch(given["labels"], given["x"]), given, want)
    close(metrics["selected"], 1 - np.mean(want["noisy_prob"]))


@cases("complementary_warmup")
def test_complementary_warmup(hyper, given, want):
    method = methods.Complementary(**hyper)
    check_on_logits(method, method.init(given["labels"], 5), given, want, "warmup")


@cases("complementary_step")
def test_complementary_step(hyper, given, want, monkeypatch):
    method = methods.Complementary(
        easy=hyper["gamma1"], robust=hyper["robust"], mix_robust=hyper["mix_robust"]
    )
    labels = given["labels"]
    state = method.init(labels, 5)._replace(latest=given["mean_probs"])
    state, [plan] = method.begin_epoch(state, epoch(100, 300, labels, batch_size=len(labels)))
    terms = ["easy", "robust"] if hyper["mix_robust"] else ["easy"]
    fix_mixes(monkeypatch, *((given[f"beta_draw_{t}"], given[f"perm_{t}"]) for t in terms))
    rows = batch(labels, given["x1"], given["x2"], context=plan.context)

    state, metrics = check_on_weights(method, state, rows, given, want)

    assert len(plan.context["easy"]) == sum(want["easy"])
    close(metrics["easy_loss"], want["loss_easy"])
    close(metrics["robust_loss"], want["loss_robust"])
    close(state.latest, want["recorded_probs"])


@cases("nlnl")
def test_nlnl(hyper, given, want, monkeypatch):
    given = {"labels": jnp.zeros(8, int), "mean_probs": jnp.zeros((8, 5))} | given
    negatives = given.get("negative_labels")
    monkeypatch.setattr(_nlnl, "draw_negatives", lambda *_: negatives)
    method = methods.NLNL(window=1)
    # The batch is the first 8 examples of a set with these class counts.
    counted = given["mean_probs"].argmax(-1) if hyper["stage"] == "pseudo" else given["labels"]
    rest = np.repeat(np.arange(5), given["class_counts"] - np.bincount(counted, minlength=5))
    labels = np.concatenate([given["labels"], rest])
    latest = jnp.concatenate([given["mean_probs"], np.eye(5)[rest]])
    number = {"nl": 0, "selnl": 720, "selpl": 1440, "pseudo": 2640}[hyper["stage"]]
    state = method.init(labels, 5)._replace(latest=latest)
    state, [plan] = method.begin_epoch(state, epoch(number, 3120, labels))
    check_on_logits(method, state, given, want, plan.phase, context=jnp.asarray(plan.context))
