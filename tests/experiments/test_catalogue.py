"""Every cell of every experiment, short of training it."""

import json
import math
import subprocess
import sys
import tomllib

import jax
import numpy as np
import pytest

from experiments.papers import _figures
from experiments.papers._catalogue import EXPERIMENTS
from experiments.papers._cost import MULTIPLY_ADDS, cost
from experiments.papers._experiment import Published
from experiments.papers._results import ROOT
from experiments.papers._runner import choose
from jaxnoise import InputError, models, recipes

ENTRIES = [entry for each in EXPERIMENTS.values() for entry in each.entries()]


def entry(name, label):
    [found] = [entry for entry in EXPERIMENTS[name].entries() if entry.label == label]
    return found


def settings_of(name, label):
    cell = entry(name, label).cell
    return recipes.resolve(dataset=cell.dataset, **cell.arguments)


def test_every_cell_resolves_and_equal_settings_share_a_result_file():
    cells = {}
    for cell in (entry.cell for entry in ENTRIES):
        assert cells.setdefault(cell.name, cell) == cell, "two cells would write one file"
    names = {}
    for name, cell in cells.items():
        settings = recipes.resolve(dataset=cell.dataset, **cell.arguments)
        key = json.dumps([cell.dataset, settings], sort_keys=True)
        assert names.setdefault(key, name) == name, "one run would be trained twice"


@pytest.mark.parametrize("experiment", EXPERIMENTS.values(), ids=list(EXPERIMENTS))
def test_labels_are_distinct_and_figures_and_notes_refer_to_entries(experiment):
    entries = [entry for table in experiment.tables for entry in table.entries]
    labels = {entry.label for entry in entries}
    plotted = {cell.name for panel in experiment.panels for cell in panel.lines.values()}

    assert entries or experiment.drawing
    assert len(labels) == len(entries)
    assert set(experiment.notes) <= labels
    assert plotted <= {entry.cell.name for entry in entries}


@pytest.mark.parametrize("recipe", [n for n in recipes.names() if n.startswith(("dgce-", "apl-"))])
def test_the_protocols_hold_valid_settings_for_losses_that_no_table_uses(recipe):
    text = (ROOT / "jaxnoise" / "recipes" / f"{recipe}.toml").read_text()

    for loss, published in tomllib.loads(text)["losses"].items():
        resolved = recipes.resolve(recipe=recipe, loss=loss)
        assert published.pop("optimizer", {}).items() <= resolved["optimizer"].items()
        assert resolved["loss"] == {"name": loss, **published}


def test_no_reduced_cell_stands_beside_a_published_value():
    reduced = [entry for entry in ENTRIES if entry.cell.reduced]
    assert reduced
    assert not any(entry.published for entry in reduced)


@pytest.mark.parametrize(
    ("name", "label", "mean", "deviation", "noise"),
    [
        ("dgce-table2", "cifar100/dgce/sym60", 54.89, 0.20, "symmetric_inclusive:0.6"),
        ("dgce-table1", "cifar10/gce/inst40", 78.60, 3.67, "instance:0.4"),
        ("dgce-table4", "webvision/dgce/ilsvrc12", 65.41, 0.25, None),
        ("dgce-table6", "cifar100/elr+dgce/asym40", 70.33, 0.20, "asymmetric:0.4"),
        ("dgce-table7", "cifar100/gce/local-success", 100.00, 0.00, None),
        ("apl-table2", "mnist/ce/sym60", 86.00, 1.48, "symmetric:0.6"),
        ("apl-table5", "webvision/nce+rce/ilsvrc12", 62.64, None, None),
        ("complementary-tiny-imagenet", "tiny_imagenet/apl/asym30", None, None, "asymmetric:0.3"),
    ],
)
def test_published_values_stand_beside_their_cells(name, label, mean, deviation, noise):
    found = entry(name, label)
    assert (found.published, found.cell.noise) == (Published(mean, deviation), noise)


def test_cells_get_their_published_settings():
    dgce = settings_of("dgce-table1", "cifar10/dgce/sym20")["loss"]
    gjs = settings_of("dgce-table6", "cifar100/gjs/asym40")["optimizer"]

    assert (dgce["q_start"], dgce["q_end"]) == (0.8, 2.0)
    assert (gjs["learning_rate"]["values"][0], gjs["weight_decay"]) == (0.4, 1e-4)
    assert settings_of("apl-table2", "cifar100/nlnl/sym40")["epochs"] == 2000
    assert settings_of("apl-table3", "cifar100/ce/asym40")["noise"]["mapping"] == "cifar100_blocks"


@pytest.mark.parametrize(
    ("published", "ours", "agrees"),
    [
        (Published(97.48, 0.13), 96.48, True),
        (Published(97.48, 0.13), 96.47, False),
        (Published(86.00, 1.48), 88.96, True),
        (Published(86.00, 1.48), 89.00, False),
        (Published(58.88), 60.00, False),
        (Published(None), 50.00, None),
    ],
)
def test_agreement_is_one_point_or_two_deviations(published, ours, agrees):
    assert published.agrees_with(ours) is agrees


def test_patterns_choose_cells_in_their_order_and_each_once():
    experiments = [EXPERIMENTS["dgce-table2"], EXPERIMENTS["dgce-figure1"]]

    chosen = choose(experiments, ["DGCE/sym60", "ce/*60", "dgce/accuracy"])

    assert [entry.label for entry in chosen] == ["cifar100/dgce/sym60", "cifar100/ce/sym60"]
    assert len(choose(experiments)) == 12 * 8 + 3  # Figure 1 adds MAE and two values of q.
    assert len(choose([EXPERIMENTS["methods-fashion"]], ["CL* (CE+MAE)/accuracy"])) == 1
    with pytest.raises(InputError, match="no cell matches 'dgce/sym61'"):
        choose(experiments, ["dgce/sym61"])


def test_cost_is_that_of_resnet18():
    epochs, images, flops = cost(entry("dgce-table1", "cifar10/ce/sym20").cell)

    assert (epochs, images) == (150, 150 * 50_000)
    # Two operations to a multiply-add, and three forward passes' worth to train.
    assert flops / images == pytest.approx(3 * 2 * 0.556e9, rel=0.01)
    assert all(cost(each.cell).flops > 0 for each in choose(list(EXPERIMENTS.values())))


def multiply_adds(name, side):
    module = models.build(name, 10)
    image = jax.ShapeDtypeStruct((1, side, side, 1 if side == 28 else 3), np.float32)
    traced = jax.make_jaxpr(module.init_with_output)(jax.random.key(0), image)
    return sum(
        math.prod(step.outvars[0].aval.shape) * math.prod(step.invars[1].aval.shape[:-1])
        for step in traced.eqns
        if step.primitive.name in ("conv_general_dilated", "dot_general")
    )


@pytest.mark.slow
@pytest.mark.parametrize(("name", "side"), MULTIPLY_ADDS)
def test_the_multiply_adds_are_the_networks(name, side, as_if_on_a_gpu):  # A CPU needs fewer.
    assert MULTIPLY_ADDS[name, side] == pytest.approx(multiply_adds(name, side) / 1e6, rel=0.01)


@pytest.mark.parametrize("q", [0.0, 1.0, 1.5])
def test_figure_2_plots_equation_9(q):
    p = np.array([0.05, 0.5, 0.95])
    np.testing.assert_allclose(_figures.gce_weight(p, q), p ** (q - 1), rtol=1e-4)


@pytest.mark.slow
def test_the_runner_imports_without_the_optional_readers():
    blocked = ["tensorflow_datasets", "duckdb", "matplotlib"]
    code = f"import sys; sys.modules |= dict.fromkeys({blocked}); import experiments.reproduce"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
