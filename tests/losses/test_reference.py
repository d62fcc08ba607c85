"""Values and gradients from the authors' code."""

import functools
import json
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxnoise import losses
from tests.losses.helpers import quick_jit, values_and_gradient

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "losses.json").read_text())
CASES = {case["id"]: case for case in REFERENCE["cases"]}
PRECISIONS = ["float32", pytest.param("float64", marks=pytest.mark.slow)]


def inputs(case, dtype):
    given = REFERENCE["inputs"][case["input"]]
    return np.array(given["logits"], dtype), np.array(given["labels"])


def assert_matches(actual, expected, dtype):
    assert actual.dtype == dtype
    if dtype == "float64":
        np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=1e-9)
    else:
        atol = 1e-5 * max(1, np.abs(expected).max())
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=atol)


@functools.cache
def computed(dtype):
    with jax.enable_x64(dtype == "float64"):
        jobs = {
            name: (losses.bind(case["loss"], **case["params"]), *inputs(case, dtype))
            for name, case in CASES.items()
        }
        run = quick_jit(
            lambda jobs: {name: values_and_gradient(*job) for name, job in jobs.items()}
        )
        return jax.device_get(run(jobs))


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", CASES)
def test_value_and_gradient_match_the_authors_code(name, dtype):
    values, gradient = computed(dtype)[name]
    assert_matches(values, CASES[name]["values"], dtype)
    assert_matches(gradient, CASES[name]["grad"], dtype)


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("case", REFERENCE["batch_cases"], ids=lambda case: case["input"])
def test_batch_terms_match_the_authors_code(case, dtype):
    logits, labels = inputs(case, dtype)
    loss = losses.bind(case["loss"], **case["params"])
    with jax.enable_x64(dtype == "float64"):
        value, gradient = quick_jit(jax.value_and_grad(lambda z: loss(z, labels).mean()))(logits)
    assert_matches(np.asarray(value), case["value"], dtype)
    assert_matches(np.asarray(gradient), case["grad"], dtype)


@pytest.mark.parametrize("case", REFERENCE["schedules"], ids=lambda case: case["name"])
def test_schedules_match_the_papers(case):
    loss = losses.bind(case["name"], **case["params"], steps_per_epoch=391)
    steps = np.array(case["epoch"]) * 391 + 390
    np.testing.assert_allclose(jax.jit(loss.settings["q"])(steps), case["q"], rtol=1e-6)
    if "lambda" in case:
        # At uniform predictions the bootstrap term is log K, which leaves lambda / q.
        q = np.array(case["q"])
        values = jax.jit(jax.vmap(lambda step: loss(np.zeros(4), 0, step=step)))(steps)
        np.testing.assert_allclose(values * q - (1 - 0.25**q), case["lambda"], atol=1e-5)


def test_only_nnfl_has_no_case_of_its_own():
    """It is checked inside anl_fl."""
    assert set(losses.names()) - {case["loss"] for case in CASES.values()} == {"nnfl"}
