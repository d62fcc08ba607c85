"""Ma et al., *Normalized Loss Functions for Deep Learning with Noisy Labels*, and before."""

from collections.abc import Mapping

from experiments.papers._datasets import DATASETS
from experiments.papers._experiment import (
    Cell,
    Experiment,
    Panel,
    noise_of,
    published_tables,
    table_of,
)

NLNL_EPOCHS = {"mnist": 720, "cifar10": 1000, "cifar100": 2000}
CIFAR = ("cifar10", "cifar100")


def apl_cell(dataset: str, row: str, column: str = "sym60") -> Cell:
    noise = None if dataset == "webvision" else noise_of(column)
    epochs = NLNL_EPOCHS[dataset] if row == "NLNL" else None
    return Cell(dataset, f"apl-{dataset}", loss=row.lower(), noise=noise, epochs=epochs)


def lines(dataset: str, *rows: str, column: str = "sym60") -> dict[str, Cell]:
    return {row: apl_cell(dataset, row, column) for row in rows}


def scaled(loss: str) -> dict[str, Cell]:
    """A loss times 1, 10 and 100: a pair whose other half has no weight."""
    active = loss in ("NCE", "NFL")
    pair = apl_cell("cifar100", f"{loss}+RCE" if active else f"NCE+{loss}")
    return lines("cifar100", loss) | {
        f"{scale:g} x {loss}": pair.with_loss_settings(
            alpha=scale if active else 0.0, beta=0.0 if active else scale
        )
        for scale in (10.0, 100.0)
    }


def pairs(dataset: str) -> dict[str, Cell]:
    controls = lines(dataset, "NFL+NCE", "MAE+RCE")
    return lines(dataset, "CE", "MAE", "NCE+RCE", "NCE+MAE", "NFL+RCE", "NFL+MAE") | {
        row: cell.with_loss_settings(alpha=1.0, beta=1.0) for row, cell in controls.items()
    }


def figure(name: str, title: str, about: str, *plots: Mapping[str, Cell]) -> Experiment:
    """Plots of test accuracy, with each data set's last values as a table."""
    panels, cells = [], dict[str, dict[str, Cell]]()
    for plot in plots:
        dataset = next(iter(plot.values())).dataset
        panels.append(Panel(DATASETS[dataset].title, plot))
        cells.setdefault(dataset, {}).update(plot)
    tables = tuple(map(table_of, cells.values()))
    return Experiment(name, title, about, tables, tuple(panels))


EXPERIMENTS = (
    Experiment(
        "apl-table2",
        "Table 2: symmetric noise",
        "A 4-layer CNN on MNIST, an 8-layer CNN on CIFAR-10 and ResNet-34 on CIFAR-100, with the "
        "authors' released settings. Noise never lands on the true class, so these values are not "
        "comparable with the DGCE paper's.",
        published_tables("apl-table2", apl_cell),
        finding="All four losses agree at 60% noise. At 80% only GCE does. CE and SCE stop in the "
        "middle of a fall, and NCE+RCE is 10 points high, as it is in PyTorch.",
        notes={
            "mnist/ce/sym80": "the network is memorising fast when training stops, so the last "
            "epoch is a poor sample. The last five give 48.5, 49.1, 45.8, 47.8 and 41.9, and all "
            "but the last agree.",
            "mnist/sce/sym80": "it is falling too, by about 1.3 points an epoch over the last ten, "
            "so the gap amounts to three epochs. We have not shown that a seed explains it.",
            "mnist/nce+rce/sym80": "the gap is not our trainer's. With the same labels and "
            "settings, `python -m experiments.pytorch_mnist nce+rce symmetric 0.8` ends at 84.69, "
            "and its epochs are in `experiments/results/pytorch-mnist.jsonl`. The published runs "
            "may have had other settings, since the authors' code at submission had another "
            "weight decay. We have not tried those.",
        },
    ),
    Experiment(
        "apl-table3",
        "Table 3: asymmetric noise",
        "As Table 2. As in the authors' code, CIFAR-10's classes are flipped one after another, "
        "and CIFAR-100's cycle within blocks of five consecutive labels.",
        published_tables("apl-table3", apl_cell),
        finding="NCE+RCE loses a whole class in two seeds of three. It can in PyTorch too, so the "
        "loss is the cause.",
        notes={
            "mnist/nce+rce/asym40": "the seeds give 95.96, 85.34 and 88.49. The second never "
            "predicts 3 and the third never predicts 5, both of which have 40% of their labels "
            "moved. Each is lost within the first two epochs, and a bounded loss has almost "
            "no gradient with which to win it back. `python -m experiments.pytorch_mnist` shares "
            "only the data with our trainer. On the second seed's labels, two of its six random "
            "starts have lost a class after one epoch (88.3 and 87.9, against 97.5 to 97.7).",
        },
    ),
    Experiment(
        "apl-table4",
        "Table 4: normalized GCE on CIFAR-10",
        "Under the protocol of Tables 2 and 3.",
        published_tables("apl-table4", apl_cell),
    ),
    Experiment(
        "apl-table5",
        "Table 5: WebVision",
        "ResNet-50 on the first 50 classes, tested on ILSVRC12's validation set.",
        published_tables("apl-table5", apl_cell),
    ),
    figure(
        "mae-figure",
        "MAE against CE on clean labels",
        "After Zhang and Sabuncu (2018). We lack their recipe and use Table 2's.",
        *(lines(dataset, "CE", "MAE", column="clean") for dataset in CIFAR),
    ),
    figure(
        "sce-figure",
        "SCE against its parts",
        "After Wang et al. (2019), at 60% symmetric noise. We lack their recipe and use Table 2's.",
        lines("cifar10", "CE", "RCE", "SCE"),
    ),
    figure(
        "apl-normalized",
        "Figures 1 and 2: normalized against unnormalized losses",
        "60% symmetric noise, under Table 2's protocol.",
        *(lines(name, "CE", "NCE", "FL", "NFL", "MAE", "NMAE", "RCE", "NRCE") for name in CIFAR),
    ),
    figure(
        "apl-scaled",
        "Figure 3: scaled losses",
        "60% symmetric noise, under Table 2's protocol. We lack its scales, so chose these.",
        *map(scaled, ("NCE", "NFL", "MAE", "RCE")),
    ),
    figure(
        "apl-pairs",
        "Active and passive pairs",
        "60% symmetric noise, under Table 2's protocol. No source gives the weights of NFL+NCE "
        "(both active) or MAE+RCE (both passive); we use 1 and 1.",
        *map(pairs, CIFAR),
    ),
)
