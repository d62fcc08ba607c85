import statistics

import jax
import numpy as np
import pytest

import jaxnoise
from jaxnoise import InputError, losses
from jaxnoise.training._loop._steps import run_steps
from tests.training.examples import (
    assert_same_run,
    assert_same_weights,
    blobs,
    fit,
    mlp,
    options,
)

TEST = blobs(30, seed=1)
RATES = {"optimizer.learning_rate.start": [0.0, 0.1, 1e-4]}


def sweep(**changes):
    return jaxnoise.sweep(mlp(), blobs(), **options(test=TEST) | changes)


def test_members_are_ordinary_runs_that_share_a_compilation(tmp_path):
    alone = fit(test=TEST, loss=losses.bind("dgce", q_end=1.2), seed=1)
    compiled = run_steps._cache_size()
    found = sweep(vary={"loss.q_end": [1.2, 2]}, seeds=2, workdir=tmp_path)
    assert run_steps._cache_size() == compiled
    assert len(found) == 4
    assert_same_run(jaxnoise.load_run(tmp_path / "loss.q_end=1.2" / "seed1"), alone)
    accuracies = [run.result["test_accuracy"] for run in found[:2]]
    expected = {"mean": statistics.mean(accuracies), "std": statistics.stdev(accuracies)}
    assert found.rows[0]["test_accuracy"] == pytest.approx(expected)
    assert "loss.q_end=1.2" in str(found) and "±" in str(found)


@pytest.mark.parametrize("devices", [1, 2])
def test_members_side_by_side_equal_those_trained_in_turn(devices):
    grid = {"vary": {"loss.q_end": [1.2, 2]}, "seeds": 2}
    together = sweep(**grid, vmap=True, devices=jax.devices()[:devices])
    for ours, theirs in zip(together, sweep(**grid, vmap=False), strict=True):
        assert_same_weights(ours.variables(), theirs.variables(), atol=1e-5)


def test_shards_divide_the_members_and_the_last_sees_them_all(tmp_path):
    first, second = (sweep(seeds=3, workdir=tmp_path, shard=(i, 2)) for i in range(2))
    assert [[run.config["seed"] for run in part] for part in (first, second)] == [[0, 2], [1]]
    assert second.rows[0]["seeds"] == [0, 1, 2]


def test_a_search_chooses_without_test_labels_and_retrains_on_everything(tmp_path):
    misleading = (TEST[0], np.roll(TEST[1], 1))
    found = sweep(vary=RATES, search=True, seeds=2, test=misleading, workdir=tmp_path)
    assert found.chosen == {"optimizer.learning_rate.start": 0.1}
    assert [run.config["holdout"] for run in found] == [0, 0]
    trials = [jaxnoise.load_run(path) for path in tmp_path.glob("search/*/seed0")]
    assert [(run.config["holdout"], run.result["test_accuracy"]) for run in trials] == [
        (0.1, None)
    ] * 3


def test_a_sharded_search_retrains_in_a_second_round(tmp_path):
    rounds = [
        sweep(vary=RATES, search=True, seeds=2, workdir=tmp_path, shard=(i % 2, 2))
        for i in range(4)
    ]
    assert [len(found) for found in rounds] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vary": {"loss.q_end": [1.5, -1.0]}}, "q_end"),
        ({"vary": {"loss.q_end": 1.5}}, "list of values"),
        ({"vary": {"epoch": [1]}}, "did you mean 'epochs'"),
        ({"vary": {"epochs": [1, 1]}}, "the same"),
        ({"shard": (2, 2)}, "from 0 to 1"),
    ],
)
def test_a_mistake_is_found_before_any_member_trains(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        sweep(workdir=tmp_path / "sweep", **changes)
    assert not (tmp_path / "sweep").exists()


def test_a_members_folder_does_not_depend_on_the_order_of_the_keys(tmp_path):
    sweep(vary={"loss.q_start": [0.5], "loss.q_end": [2]}, workdir=tmp_path)
    sweep(vary={"loss.q_end": [2], "loss.q_start": [0.5]}, workdir=tmp_path)
    assert [path.name for path in tmp_path.glob("loss*")] == ["loss.q_end=2,loss.q_start=0.5"]


def test_a_varied_validation_share_is_really_held_out():
    found = sweep(method="f_divergence", loss=None, vary={"method.validation": [0.5]}, epochs=1)
    assert found[0].config["holdout"] == 0.5
