"""Experiments of our own, which no paper has. All but the first are at a reduced size."""

import dataclasses
from typing import Any

from experiments.papers._apl import lines
from experiments.papers._complementary import FORMS, in_form
from experiments.papers._experiment import Cell, Entry, Experiment, Table, learning_curves, table_of
from experiments.papers._methods import METHODS

FITTED = ("accuracy", "right-labels-fitted", "wrong-labels-fitted")
WITHOUT_DGCE = ("NLNL", "M-correction")


def small_cifar10(
    examples: int, epochs: int, target: int | None = None, **damage: Any
) -> dict[str, Cell]:
    """Table 1's recipe with a small network, and no augmentation so that it can memorise."""
    settings = {"data.limit": examples, "data.test_limit": 4_000}
    settings |= {"transform.crop_padding": 0, "transform.flip": False}
    if target is not None:
        settings["backdoor.target"] = target
    cell = Cell("cifar10", "dgce-cifar10", model="cnn4", epochs=epochs, settings=settings, **damage)
    return {
        row: dataclasses.replace(cell, loss=row.lower(), reduced=True)
        for row in ("CE", "GCE", "DGCE")
    }


def fashion_cells() -> dict[str, Cell]:
    def cell(method: str | None = None, loss: str | None = None) -> Cell:
        noise, settings = "symmetric:0.4", {"data.limit": 4_000, "data.test_limit": 4_000}
        return Cell(
            "fashion_mnist", "small-images", loss, method, noise, settings=settings, reduced=True
        )

    cells = {"CE": cell(loss="ce"), "DGCE": cell(loss="dgce")}
    augmented = {**cells["CE"].settings, "transform.crop_padding": 2, "transform.flip": True}
    cells["CE (crop and flip)"] = dataclasses.replace(
        cells["CE"], settings=augmented, variant="crop"
    )
    for row, method in METHODS.items():
        cells[row] = cell(method)
        if row not in WITHOUT_DGCE:
            cells[f"{row}+DGCE"] = cell(method, "dgce")
    return cells | {row: in_form(cell(), row) for row in FORMS}


def mnist_table() -> Table:
    cells = {
        "sym60": lines("mnist", *MNIST_RIVALS, "DGCE"),
        "sym80": lines("mnist", *MNIST_RIVALS, "DGCE", column="sym80"),
        "asym40": lines("mnist", "CE", "NCE+RCE", column="asym40"),
    }
    for column in cells.values():
        column["auto_dgce"] = dataclasses.replace(column["CE"], loss=None, method="auto_dgce")
    entries = (Entry(row, name, cell) for name in cells for row, cell in cells[name].items())
    return Table(tuple(entries))


def backdoor_changes() -> dict[str, Cell]:
    """The reduced backdoor run, moved towards the paper's protocol in one way or in two."""
    fewer = {"backdoor": "local:0.002"}
    settings = {**BACKDOOR["CE"].settings, "transform.crop_padding": 4, "transform.flip": True}
    augmented = {"settings": settings, "variant": "crop"}
    changes: dict[str, dict[str, Any]] = {
        "0.2% poisoned": fewer,
        "crop and flip": augmented,
        "40 epochs": {"epochs": 40, "variant": "long"},
        "0.2% poisoned with crop and flip": fewer | augmented,
    }
    return {
        f"{row} ({name})": dataclasses.replace(BACKDOOR[row], **change)
        for name, change in changes.items()
        for row in ("CE", "DGCE")
    }


MNIST_RIVALS = ("CE", "GCE", "SCE", "NCE+RCE")
FIGURE_1 = small_cifar10(10_000, 60, noise="symmetric_inclusive:0.6")
CIFAR_10N = small_cifar10(20_000, 20, labels="worst")
BACKDOOR = small_cifar10(20_000, 20, target=7, backdoor="local:0.005")

EXPERIMENTS = (
    Experiment(
        "mnist-dgce",
        "DGCE on MNIST",
        "DGCE, with q from 0.6 to 1.5, and [`auto_dgce`](../docs/losses.md#auto_dgce) under Ma et "
        "al.'s full protocol. Neither has a published value. The other rows are those of its "
        "Tables 2 and 3. `auto_dgce` ran at sym60 and asym40 as it was in release 2.0, before it "
        "had its rule for other right answers.",
        (mnist_table(),),
        borrowed_rows=MNIST_RIVALS,
        finding="DGCE and `auto_dgce` lead at 60% noise, and `auto_dgce` under asymmetric noise. "
        "At 80%, `auto_dgce` leads by 12 points, and DGCE collapses as GCE does.",
        notes={
            "mnist/auto_dgce/sym80": "it ran on a draft of release 3.0 (commit 3f72fbf), which has "
            "the present rule. Other jobs shared its cores, so it took about three times as long "
            "as the other cells.",
            "mnist/dgce/sym80": "it reaches 93% and then falls to chance by the fifteenth epoch, "
            "as GCE does here and in the published table. The likely cause is that the gradient of "
            "so few right labels cannot hold out against this recipe's weight decay of 0.01.",
        },
    ),
    Experiment(
        "reduced-figure1",
        "Reduced: learning and memorising on CIFAR-10",
        "The DGCE paper's Figure 1 at a small size: `cnn4` for 60 epochs on 10,000 images without "
        "augmentation, at 60% inclusive symmetric noise, tested on 4,000. The optimizer, GCE "
        "(q = 0.9) and DGCE (0.8 to 2) are as in its Table 1, not tuned for this network.",
        (table_of(FIGURE_1, FITTED),),
        learning_curves(FIGURE_1),
        finding="CE memorises every wrong label. DGCE memorises the fewest, and scores best.",
    ),
    Experiment(
        "reduced-cifar10n",
        "Reduced: human label noise on CIFAR-10N",
        "The same, for 20 epochs on 20,000 images with the worst labels of CIFAR-10N (Wei et "
        "al., 2022), of which 40% are wrong. The data set's file needs them as `y_train_worst`.",
        (table_of(CIFAR_10N, FITTED),),
        learning_curves(CIFAR_10N),
        finding="On people's mistakes, GCE and DGCE are both about 12 points ahead of CE.",
    ),
    Experiment(
        "reduced-backdoor",
        "Reduced: the local backdoor trigger on CIFAR-10",
        "The same, for 20 epochs on 20,000 images, of which 100 get the trigger and the label "
        "7. The other labels are clean.",
        (table_of(BACKDOOR, ("local-accuracy", "local-success")),),
        finding="Without augmentation, the backdoor works against GCE and DGCE as against CE.",
    ),
    Experiment(
        "reduced-backdoor-causes",
        "Reduced: what stops the backdoor",
        "The run above differs from the paper's in its poisoned share, its augmentation and its "
        "length. These rows change each of them.",
        (table_of(backdoor_changes(), ("local-accuracy", "local-success")),),
        compare=False,
        finding="With crops and flips, DGCE resists the backdoor and CE does not, as published. "
        "Fewer poisoned images or longer training do not help.",
        notes={
            "cifar10/dgce (crop and flip)/local-success": "augmentation is what matters. With it, "
            "DGCE fits 3 of the 100 poisoned labels, and without it 98. CE learns the trigger "
            "either way. At this size the resistance has a price: DGCE learns more slowly, and "
            "ends 8 points of accuracy behind CE, where the paper's gap is 1.3.",
        },
    ),
    Experiment(
        "methods-fashion",
        "Reduced: every method on Fashion-MNIST",
        "The `small-images` recipe: `cnn4` for 30 epochs on 4,000 images at 40% symmetric noise, "
        "tested on 4,000. Only GJS, DivideMix and CL (the complementary losses) crop and flip, so "
        "compare those with the CE that does too. Co-teaching and JoCoR are told the noise rate. "
        "Times include compilation, but for a row that shares an earlier row's. Some are of a "
        "shared core, and may be up to double those of a free one.",
        (table_of(fashion_cells()),),
        finding="Most methods gain about as much as crops and flips alone do. Adding DGCE to one "
        "clearly helps only mixup.",
        notes={
            "fashion_mnist/mixup/accuracy": "it does not beat CE because its blends are too mild "
            "for so few images: with `alpha=1` the network still fits 98% of the wrong labels. "
            "With `method.alpha=32` it fits 57%, and reaches 72.5. ELR gains little for a like "
            "reason: it fits 84% of them, and 96% in its DGCE form.",
            "fashion_mnist/dividemix/accuracy": "it beats plain CE, but not the CE that crops and "
            "flips, which in 30 epochs has fitted only 5% of the wrong labels and so leaves little "
            "to repair. DivideMix underfits instead: it fits 82% of the right labels against that "
            "CE's 87%. So do GJS+DGCE and the CL rows that trail it (82% to 84%).",
        },
    ),
)
