"""What an experiment is made of: cells to train, tables that show them, and curves."""

import dataclasses
import functools
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

NOISE_KINDS = {"sym": "symmetric", "asym": "asymmetric", "inst": "instance"}

# The figure that a column shows, where it is not the test accuracy.
METRICS = {
    "ilsvrc12": "ilsvrc12_accuracy",
    "local-success": "backdoor_success_rate",
    "global-success": "backdoor_success_rate",
    "right-labels-fitted": "right_label_accuracy",
    "wrong-labels-fitted": "wrong_label_accuracy",
}


@dataclass(frozen=True)
class Cell:
    """One training run, less its seed. Tables that hold equal cells share the result.

    Attributes:
        variant: Tells apart, in file names, cells that differ only in model, epochs or settings.
        reduced: Smaller than any published protocol, so not comparable with the papers.

    The other fields are the arguments of ``recipes.train``.
    """

    dataset: str
    recipe: str
    loss: str | None = None
    method: str | None = None
    noise: str | None = None
    backdoor: str | None = None
    labels: str | None = None
    model: str | None = None
    epochs: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    variant: str | None = None
    reduced: bool = False

    @property
    def name(self) -> str:
        dataset = None if self.recipe.replace("-", "_").endswith(self.dataset) else self.dataset
        damage = self.noise or self.backdoor or self.labels
        size = "reduced" if self.reduced else None
        parts = (size, self.recipe, dataset, damage, self.method, self.loss, self.variant)
        return ".".join(part.replace(":", "-") for part in parts if part)

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords for ``recipes.train`` and ``recipes.resolve``."""
        names = ("recipe", "model", "loss", "method", "noise", "backdoor", "labels", "epochs")
        return {name: getattr(self, name) for name in names} | {"settings": dict(self.settings)}

    def with_loss_settings(self, **values: float) -> "Cell":
        """This cell with other settings of its loss, named after them."""
        settings = {f"loss.{key}": value for key, value in values.items()}
        variant = "-".join(f"{key}={value:g}" for key, value in values.items())
        return dataclasses.replace(self, settings={**self.settings, **settings}, variant=variant)


@dataclass(frozen=True)
class Published:
    """A paper's value, in percent. ``mean`` is None where it reports that training failed."""

    mean: float | None
    deviation: float | None = None

    def agrees_with(self, ours: float) -> bool | None:
        """Whether ours is within 1 point or two published deviations, whichever is larger."""
        if self.mean is None:
            return None
        return round(abs(ours - self.mean), 2) <= max(1.0, 2 * (self.deviation or 0.0))


@dataclass(frozen=True)
class Entry:
    """One number of a table."""

    row: str
    column: str
    cell: Cell
    published: Published | None = None

    @property
    def metric(self) -> str:
        return METRICS.get(self.column, "test_accuracy")

    @property
    def label(self) -> str:
        """What ``--cells`` matches."""
        return f"{self.cell.dataset}/{self.row}/{self.column}".lower()


@dataclass(frozen=True)
class Table:
    """The entries on one data set."""

    entries: tuple[Entry, ...]

    @property
    def dataset(self) -> str:
        return self.entries[0].cell.dataset

    @property
    def rows(self) -> dict[str, list[Entry]]:
        rows: dict[str, list[Entry]] = {}
        for entry in self.entries:
            rows.setdefault(entry.row, []).append(entry)
        return rows


@dataclass(frozen=True)
class Panel:
    """One plot of a figure: a metric by epoch, with a line for each cell."""

    title: str
    lines: Mapping[str, Cell]
    metric: str = "test_accuracy"


@dataclass(frozen=True)
class Experiment:
    """A table or figure.

    Attributes:
        about: The protocol, and what we had to decide where the source is silent.
        panels: The figure's plots, if it is drawn from the cells' curves.
        drawing: Fills a matplotlib figure, if it needs no training.
        borrowed_rows: Rows shown for comparison, which another experiment runs.
        compare: Whether the tables count in the summary of where DGCE wins and loses.
        finding: What our runs show, in a sentence or two for the top of the results page.
        notes: What we found about an entry, such as the cause of a miss, by its label.
    """

    name: str
    title: str
    about: str
    tables: tuple[Table, ...] = ()
    panels: tuple[Panel, ...] = ()
    drawing: Callable[[Any], None] | None = None
    borrowed_rows: tuple[str, ...] = ()
    compare: bool = True
    finding: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)

    def entries(self) -> Iterator[Entry]:
        """The entries that this experiment's command runs."""
        for table in self.tables:
            yield from (entry for entry in table.entries if entry.row not in self.borrowed_rows)


def noise_of(column: str, *, inclusive: bool = False) -> str | None:
    """The noise that a column such as ``sym40`` stands for."""
    if column == "clean":
        return None
    kind = NOISE_KINDS[column[:-2]]
    if inclusive and kind == "symmetric":
        kind = "symmetric_inclusive"
    return f"{kind}:{rate_of(column)}"


def rate_of(column: str) -> float:
    return int(column[-2:]) / 100


def table_of(cells: Mapping[str, Cell], columns: Sequence[str] = ("accuracy",)) -> Table:
    """A table without published values: a row for each cell, and its metrics as columns."""
    return Table(tuple(Entry(row, name, cell) for row, cell in cells.items() for name in columns))


def learning_curves(cells: Mapping[str, Cell]) -> tuple[Panel, ...]:
    """The three plots of the DGCE paper's Figure 1."""
    return (
        Panel("Test accuracy", cells),
        Panel("Right labels fitted", cells, "right_label_accuracy"),
        Panel("Wrong labels fitted", cells, "wrong_label_accuracy"),
    )


def published_tables(name: str, cell: Callable[[str, str, str], Cell]) -> tuple[Table, ...]:
    """The tables that published.toml holds under a name; ``cell(dataset, row, column)``."""
    return tuple(
        Table(
            tuple(
                Entry(row, column, cell(dataset, row, column), _parse(text))
                for row, values in table["rows"].items()
                for column, text in zip(table["columns"].split(), values.split(), strict=True)
                if text != "-"
            )
        )
        for dataset, table in _published()[name].items()
    )


@functools.cache
def _published() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("published.toml").read_text(encoding="utf-8"))


def _parse(text: str) -> Published:
    return Published(None) if text == "fail" else Published(*map(float, text.split("±")))
