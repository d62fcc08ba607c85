"""The tables and figures of the DGCE paper, *Dynamic Loss for Learning with Label Noise*."""

from experiments.papers import _figures
from experiments.papers._experiment import (
    Cell,
    Entry,
    Experiment,
    Panel,
    Table,
    learning_curves,
    noise_of,
    published_tables,
    table_of,
)
from experiments.papers._methods import method_cell

COLUMNS = ("sym20", "sym40", "sym60", "sym80", "asym20", "asym40", "inst20", "inst40")


def loss_cell(dataset: str, row: str, column: str) -> Cell:
    noise = noise_of(column, inclusive=True) if column in COLUMNS else None
    return Cell(dataset, f"dgce-{dataset}", loss=row.lower().replace("-", ""), noise=noise)


def combined_cell(dataset: str, row: str, column: str) -> Cell:
    method, _, loss = row.partition("+")
    return method_cell(dataset, method, column, loss=loss.lower() or None)


def backdoor_cell(dataset: str, row: str, column: str) -> Cell:
    trigger = f"{column.partition('-')[0]}:0.002"
    settings = {"backdoor.target": 7}
    return Cell(dataset, f"dgce-{dataset}", row.lower(), backdoor=trigger, settings=settings)


def schedules_table(dataset: str) -> Table:
    return Table(
        tuple(
            Entry(row, column, cell)
            for column in COLUMNS
            for row, cell in {
                "fixed q": loss_cell(dataset, "GCE", column),
                "q_end = 1": loss_cell(dataset, "DGCE", column).with_loss_settings(q_end=1.0),
                "q_end > 1": loss_cell(dataset, "DGCE", column),
            }.items()
        )
    )


def at_60(loss: str) -> Cell:
    return loss_cell("cifar100", loss, "sym60")


def varied(loss: str, name: str, values: tuple[float, ...], published: float) -> dict[str, Cell]:
    """One setting varied; at its published value the cell is Table 2's."""
    cell = at_60(loss)
    return {
        f"{loss} {name}={v}": cell if v == published else cell.with_loss_settings(**{name: v})
        for v in values
    }


FIGURE_1 = {
    "CE": at_60("CE"),
    "MAE": at_60("MAE"),
    **varied("GCE", "q", (0.6, 0.7, 0.8), published=0.7),
    "DGCE": at_60("DGCE"),
}
FIGURE_3 = (
    Panel("(a) GCE", varied("GCE", "q", (0.5, 0.6, 0.7, 0.8, 0.9), published=0.7)),
    Panel("(b) q_end = 1.5", varied("DGCE", "q_start", (0.4, 0.5, 0.6, 0.7, 0.8), published=0.6)),
    Panel("(c) q_start = 0.6", varied("DGCE", "q_end", (1.3, 1.4, 1.5, 1.6, 1.7), published=1.5)),
)

EXPERIMENTS = (
    Experiment(
        "dgce-table1",
        "Table 1: losses on CIFAR-10",
        "ResNet-18 for 150 epochs. Symmetric noise may land on the true class, as it does in the "
        "labels that the authors released.",
        published_tables("dgce-table1", loss_cell),
    ),
    Experiment(
        "dgce-table2",
        "Table 2: losses on CIFAR-100",
        "As Table 1. Asymmetric noise cycles within the true superclasses.",
        published_tables("dgce-table2", loss_cell),
    ),
    Experiment(
        "dgce-table3",
        "Table 3: losses on Clothing1M",
        "A pretrained ResNet-50 for 30 epochs of 128,000 class-balanced images.",
        published_tables("dgce-table3", loss_cell),
    ),
    Experiment(
        "dgce-table4",
        "Table 4: losses on WebVision",
        "ResNet-50 for 250 epochs on the first 50 classes, tested on WebVision's and ILSVRC12's "
        "validation sets. Gradients are clipped, as in the authors' code.",
        published_tables("dgce-table4", loss_cell),
    ),
    Experiment(
        "dgce-table5",
        "Table 5: the range of q",
        "Our copy of the paper lacks this table's values, so we make the comparison that its text "
        "describes: GCE, DGCE that ends at q = 1, and DGCE as published.",
        (schedules_table("cifar10"), schedules_table("cifar100")),
    ),
    Experiment(
        "dgce-table6",
        "Table 6: methods with and without DGCE on CIFAR-100",
        "Each method has its official recipe. Where that gives no setting for a kind or rate of "
        "noise, we take the nearest: instance noise follows symmetric noise, and DivideMix's "
        "unlabelled weight is 25 at 20% and 150 above. Co-teaching and JoCoR are told the rate. "
        "Their published values are well above what their official recipes are known for, so the "
        "paper may have used augmentation or another network.",
        published_tables("dgce-table6", combined_cell),
    ),
    Experiment(
        "dgce-table7",
        "Table 7: backdoors",
        "0.2% of the training images get a trigger and the label 7. The global trigger is a "
        "stand-in for Weng et al.'s pattern, so its success rates may differ from the paper's.",
        published_tables("dgce-table7", backdoor_cell),
    ),
    Experiment(
        "dgce-figure1",
        "Figure 1: learning and memorising on CIFAR-100",
        "60% symmetric noise, under Table 2's protocol.",
        (table_of(FIGURE_1, ("accuracy", "right-labels-fitted", "wrong-labels-fitted")),),
        learning_curves(FIGURE_1),
        compare=False,
    ),
    Experiment(
        "dgce-figure2",
        "Figure 2: the gradient of GCE",
        "The weight that each q gives an example, by automatic differentiation of `losses.gce`.",
        drawing=_figures.gradients,
    ),
    Experiment(
        "dgce-figure3",
        "Figure 3: sensitivity to q on CIFAR-100",
        "Test accuracy at 60% symmetric noise, under Table 2's protocol.",
        (table_of({row: cell for panel in FIGURE_3 for row, cell in panel.lines.items()}),),
        FIGURE_3,
    ),
    Experiment(
        "dgce-figure4",
        "Figure 4: the backdoor triggers",
        "`noise.add_trigger` on a drawn 32 x 32 picture.",
        drawing=_figures.triggers,
    ),
)
