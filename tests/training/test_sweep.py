import csv
import statistics
import urllib.parse

import flax.linen as nn
import jax
import numpy as np
import pytest

import jaxnoise
from jaxnoise import InputError, data, losses, methods, recipes, schedules
from jaxnoise.migrations._internal import format_1_name
from jaxnoise.pipeline._sweeps._names import label
from jaxnoise.training._loop._steps import run_steps
from tests.training.examples import (
    assert_same_run,
    blobs,
    fit,
    mlp,
    options,
    stop_after,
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


def test_members_side_by_side_equal_those_trained_alone_on_one_device():
    grid, heard = {"vary": {"loss.q_end": [1.2, 2]}, "seeds": 2}, []
    together = sweep(**grid, devices=jax.devices()[:2], on_epoch=heard.append)
    for ours, theirs in zip(together, sweep(**grid), strict=True):
        assert ours.result["devices"] == 1
        assert_same_run(ours, theirs)
    assert [one["epoch"] for one in heard if one["member"] == "loss.q_end=2/seed1"] == [0, 1, 2, 3]


def test_stopping_one_member_stops_the_others_and_the_sweep_resumes(tmp_path):
    grid = {"seeds": 3, "devices": jax.devices()[:2], "workdir": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        sweep(**grid, on_epoch=stop_after(1))
    assert not list(tmp_path.rglob("result.json"))
    for resumed, unbroken in zip(sweep(**grid), sweep(seeds=3), strict=True):
        assert_same_run(resumed, unbroken)


def test_my_own_loss_meets_injected_noise_in_one_table():
    mine = losses.bind(lambda z, y: losses.mae(z, y) ** 2, name="my_loss")
    found = sweep(vary={"loss": [mine, "dgce"], "noise": [None, "asymmetric:1"]}, seeds=2)
    assert [run.result["noise_rate"] for run in found[:4]] == [None, None, 1, 1]
    rows = list(csv.DictReader(found.table("csv").splitlines()))
    assert [(row["loss"], row["noise"]) for row in rows[1:3]] == [
        ("my_loss", "asymmetric:1"),
        ("dgce", "None"),
    ]
    mean = statistics.mean(run.result["test_accuracy"] for run in found[:2])
    assert float(rows[0]["test_accuracy_mean"]) == pytest.approx(100 * mean, abs=0.005)
    assert r"my\_loss & asymmetric:1" in found.table("latex")
    assert found.table().count("±") == 4


def test_a_recipes_sweep_takes_my_own_loss_and_model():
    own = {"loss": [lambda z, y: losses.ce(z, y)], "model": [nn.Dense(3)]}
    quiet = {"devices": jax.devices()[:1], "progress": False}
    found = recipes.sweep(blobs(), recipe="demo", noise="asymmetric:1", vary=own, epochs=1, **quiet)
    assert (found[0].config["model"]["name"], found[0].result["noise_rate"]) == ("Dense", 1)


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


@pytest.mark.parametrize(
    ("combination", "folder"),  # As release 1.0 wrote them.
    [
        ({"loss": losses.bind("gce", q=0.5)}, "loss=gce-a7c979"),
        ({"loss.q": schedules.cosine(0.1, 0.7)}, "loss.q=Cosine-c01596"),
        ({"optimizer": jaxnoise.Optimizer("sgd", 0.1)}, "optimizer=sgd-989e37"),
        ({"transform": data.Transform(noise=0.1)}, "transform=Transform-78e9d5"),
        ({"method": methods.bind("elr")}, "method=ELR-d2b871"),
    ],
)
def test_members_keep_their_folders_from_release_to_release(combination, folder):
    assert label(combination) == folder


def test_a_member_with_my_own_loss_resumes_in_the_folder_that_1_0_named(tmp_path):
    mine = losses.bind(lambda z, y: losses.mae(z, y) ** 2)
    [first] = sweep(vary={"loss": [mine]}, workdir=tmp_path)
    old = tmp_path / urllib.parse.quote(label({"loss": mine}, format_1_name), safe="=")
    assert not old.exists()
    first.workdir.parent.rename(old)
    heard = []
    [again] = sweep(vary={"loss": [mine]}, workdir=tmp_path, on_epoch=heard.append)
    assert (again.workdir.parent, heard) == (old, [])


def test_a_varied_validation_share_is_really_held_out():
    found = sweep(method="f_divergence", loss=None, vary={"method.validation": [0.5]}, epochs=1)
    assert found[0].config["holdout"] == 0.5


def test_a_pivoted_table_has_losses_by_noise_and_the_best_in_bold():
    means = {("ce", 0.0): 0.95, ("ce", 0.4): 0.6, ("my_*", 0.0): 0.95001, ("my_*", 0.4): 0.9}
    rows = [
        {"settings": {"loss": loss, "noise": rate}, "stage": "final", "seeds": [0, 1]}
        | {"test_accuracy": mean and {"mean": mean, "std": 0.01}}
        for (loss, rate), mean in (means | {("mae", 0.0): None}).items()
    ]
    found = jaxnoise.Sweep([], rows)
    assert found.table(pivot="noise").splitlines() == [
        "| loss  | 0.0              | 0.4              |",
        "|-------|------------------|------------------|",
        "| ce    | **95.00 ± 1.00** | 60.00 ± 1.00     |",
        r"| my_\* | **95.00 ± 1.00** | **90.00 ± 1.00** |",
        "| mae   |                  |                  |",
    ]
    assert found.table("latex", pivot="noise").count(r"\textbf{95.00 $\pm$ 1.00}") == 2
    assert found.table("csv", pivot="noise").splitlines()[:2] == [
        "loss,0.0 mean,0.0 std,0.4 mean,0.4 std",
        "ce,95.00,1.00,60.00,1.00",
    ]
    with pytest.raises(jaxnoise.InputError, match="noise"):
        found.table(pivot="nois")
