"""Wang et al., *Learning from Noisy Labels with Complementary Loss Functions*."""

import dataclasses
from typing import Any

from experiments.papers._experiment import Cell, Experiment, noise_of, published_tables
from experiments.papers._methods import METHODS, method_cell

# The paper calls these rows "Ours".
FORMS = {
    "CL (CE+MAE)": {"method.starred": False, "method.robust": "mae"},
    "CL (CE+APL)": {"method.starred": False, "method.robust": "apl"},
    "CL* (CE)": {"method.starred": True, "method.robust": "none"},
    "CL* (CE+MAE)": {"method.starred": True, "method.robust": "mae"},
    "CL* (CE+APL)": {"method.starred": True, "method.robust": "apl"},
}


def in_form(cell: Cell, row: str) -> Cell:
    """The cell with one of the method's forms."""
    form: dict[str, Any] = FORMS[row]
    variant = ("starred-" if form["method.starred"] else "") + form["method.robust"]
    settings = {**cell.settings, **form}
    return dataclasses.replace(cell, method="complementary", settings=settings, variant=variant)


def baseline(cell: Cell, row: str) -> Cell:
    """The cell with a loss alone, at Ma et al.'s settings."""
    few_classes = cell.dataset == "cifar10"
    loss, values = {
        "CE": ("ce", {}),
        "GCE": ("gce", {"q": 0.7}),
        "SCE": ("sce", {"alpha": 0.1, "beta": 1.0} if few_classes else {"alpha": 6.0, "beta": 0.1}),
        "APL": ("nce+rce", {"alpha": 10.0, "beta": 0.1}),
    }[row]
    return dataclasses.replace(cell, method="plain", loss=loss).with_loss_settings(**values)


def synthetic_cell(dataset: str, row: str, column: str) -> Cell:
    if row in METHODS:
        return method_cell(dataset, row, column)
    recipe = f"complementary-{dataset.replace('_', '-')}"
    cell = Cell(dataset, recipe, noise=noise_of(column, inclusive=True))
    if row not in FORMS:
        return baseline(cell, row)
    settings = {"method.confidence_penalty": column.startswith("asym")}
    return in_form(dataclasses.replace(cell, settings=settings), row)


def clothing_cell(dataset: str, row: str, column: str) -> Cell:
    if row == "CL":
        return Cell(dataset, "complementary-clothing1m", method="complementary")
    if row in METHODS:
        return Cell(dataset, "apl-clothing1m", method=METHODS[row])
    return Cell(dataset, "apl-clothing1m", loss=row.lower())


EXPERIMENTS = (
    Experiment(
        "complementary-cifar10",
        "Complementary losses on CIFAR-10",
        "CL is the paper's Algorithm 1, and we take its starred form to be the released code, with "
        "two views and mixup. No source gives the baselines' recipes: the losses use the method's, "
        "with Ma et al.'s GCE and SCE settings and the method's own APL weights, and M-correction "
        "and DivideMix use their official ones. We take uniform noise to include the true class.",
        published_tables("complementary-cifar10", synthetic_cell),
    ),
    Experiment(
        "complementary-cifar100",
        "Complementary losses on CIFAR-100",
        "As on CIFAR-10. We take class-conditional noise to cycle within the superclasses.",
        published_tables("complementary-cifar100", synthetic_cell),
    ),
    Experiment(
        "complementary-tiny-imagenet",
        "Complementary losses on Tiny-ImageNet",
        "The released recipe, also for the baselines. We take class-conditional noise to move each "
        "class to the next.",
        published_tables("complementary-tiny-imagenet", synthetic_cell),
    ),
    Experiment(
        "complementary-clothing1m",
        "Complementary losses on Clothing1M",
        "No source gives these cells' recipes, so we use the JAL paper's, with each method's "
        "default settings. We take CL to be the starred form with MAE.",
        published_tables("complementary-clothing1m", clothing_cell),
    ),
)
