"""The command, on made-up data."""

import json
import re

import filelock
import jax
import pytest
from click.testing import CliRunner

from experiments.papers import _runner
from experiments.papers._catalogue import EXPERIMENTS
from experiments.papers._datasets import make_tiny
from experiments.papers._experiment import Cell, Experiment, table_of
from experiments.reproduce import main
from jaxnoise import TrainingError


def reproduce(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def folders(tmp_path):
    return [f"--{name}={tmp_path / name}" for name in ("runs", "results", "figures")]


@pytest.fixture
def trained(monkeypatch):
    """Stands in for training, and notes what it was asked for. SCE diverges."""
    calls = []

    def train(cell, seed, *args, **kwargs):
        calls.append((cell.loss, seed))
        if cell.loss == "sce":
            raise TrainingError("the loss is NaN")
        return {
            "final": {"test_accuracy": 0.5},
            "seconds": 1.0,
            "hardware": "CPU",
            "jaxnoise": "9.0.0",
        }

    monkeypatch.setattr(_runner, "train", train)
    return calls


def test_listing_gives_the_cost_and_runs_nothing(folders, tmp_path):
    output = reproduce("apl-table2", "--cells", "mnist/ce/sym60", "--list", *folders)

    assert re.search(r"mnist/ce/sym60 +50 +3,000,000 +\S+ +0/3", output)
    assert not any(tmp_path.iterdir())


def test_two_experiments_cells_with_one_label_are_listed_apart(folders):
    output = reproduce("reduced-figure1", "reduced-cifar10n", "--list", *folders)

    assert re.findall(r"cifar10/ce/accuracy +(\d+) .* 0/3", output) == ["60", "20"]


def test_shards_cover_each_run_once_and_finished_runs_are_skipped(folders, trained):
    command = ["dgce-table2", "--cells", "dgce/sym60", "--cells", "ce/sym60", *folders]

    reproduce(*command, "--shard", "1/4")
    assert trained == [("dgce", 0), ("dgce", 2)]
    output = reproduce(*command)

    assert sorted(trained) == [(loss, seed) for loss in ("ce", "dgce") for seed in range(3)]
    assert re.search(r"cifar100/dgce/sym60 +50.00 ± 0.00 +3 +54.89 ± 0.20 +no \(-4.89\)", output)
    assert re.search(r"cifar100/gce/sym60 +not run +49.91 ± 0.25", output)


def test_a_run_that_another_process_holds_is_left_to_it(folders, trained, tmp_path):
    [entry] = _runner.choose([EXPERIMENTS["dgce-table2"]], ["ce/sym60"])

    with filelock.FileLock(tmp_path / "runs" / f"{entry.cell.name}.seed0.lock"):
        reproduce("dgce-table2", "--cells", "ce/sym60", "--seeds", 2, *folders)

    assert trained == [("ce", 1)]


def test_a_diverged_cell_fails_the_command_but_not_the_next_cell(folders, trained):
    cells = ["--cells", "sce/sym60", "--cells", "ce/sym60"]

    output = reproduce("dgce-table2", *cells, "--seeds", 1, *folders, status=1)

    assert trained == [("sce", 0), ("ce", 0)]
    assert "cifar100/sce/sym60, seed 0: the loss is NaN" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dgce-table3"], "pass --data clothing1m=FOLDER"),
        (["dgce-table2", "--shard", "0/4"], "I from 1 to N"),
        (["dgce-table2", "--cells", "dgce"], "no cell matches"),
        (["dgce-table2", "--data", "somewhere"], "NAME=PATH"),
    ],
)
def test_mistakes_are_explained(folders, arguments, message):
    assert message in reproduce(*arguments, *folders, status=2)


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_a_finished_cell_leaves_its_record(folders, tmp_path, monkeypatch):
    cell = Cell("mnist", "apl-mnist", "dgce", noise="symmetric:0.4", model="mlp", epochs=3)
    monkeypatch.setitem(EXPERIMENTS, "mnist-dgce", Experiment("", "", "", (table_of({"": cell}),)))

    reproduce("mnist-dgce", "--seeds", 1, f"--data=mnist={make_tiny('mnist', tmp_path)}", *folders)

    [path] = (tmp_path / "results").iterdir()
    record = json.loads(path.read_text())
    assert record["final"]["noise_rate"] == pytest.approx(0.4, abs=0.05)
    assert record["final"]["test_accuracy"] == record["curves"]["test_accuracy"][-1]
    assert [len(curve) for curve in record["curves"].values()] == [3, 3, 3]
    assert record["hardware"].endswith("CPU")
    assert str(tmp_path) not in path.read_text()


# The first cell is plain CE, whose compilation the experiments share. These add the other paths.
TINY_CELLS = {
    "dgce-table4": "webvision/dgce/ilsvrc12",
    "dgce-table6": "cifar100/mixup+dgce/inst40",
    "dgce-table7": "cifar10/ce/global-success",
    "complementary-cifar10": "cifar10/cl (ce+mae)/asym40",
}


@pytest.fixture
def quick_compiles():
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


@pytest.mark.slow
@pytest.mark.usefixtures("quick_compiles")
@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
@pytest.mark.parametrize("experiment", EXPERIMENTS.values(), ids=list(EXPERIMENTS))
def test_each_experiment_runs_at_a_tiny_size(experiment, folders, tmp_path):
    labels = [TINY_CELLS.get(experiment.name, entry.label) for entry in experiment.entries()][:1]
    cells = [f"--cells={label}" for label in labels]

    output = reproduce(experiment.name, "--tiny", "--seeds=1", "--quiet", *cells, *folders)

    for label in labels:
        assert re.search(rf"^{re.escape(label)} +\d+\.\d\d +1\b", output, re.MULTILINE)
    assert ("Drew" in output) == bool(experiment.panels or experiment.drawing)
    assert not any(tmp_path.iterdir()), "made-up results must never join the real ones"
