"""What every reader gives: examples as they are in the files, before any encoding."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from jaxnoise.data._stream import ImageFiles
from jaxnoise.data._table import Table


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """One split.

    Attributes:
        origin: What messages call it.
        inputs: Not yet checked, encoded or decoded.
        labels: The user's own values; None or NaN where one is missing.
        ids: As in ``Dataset``.
        true_labels: The clean values, if ``labels`` replaced them.
        table: The whole table, if they come from one.
    """

    origin: str
    inputs: np.ndarray | Table | ImageFiles
    labels: np.ndarray | None
    ids: np.ndarray
    true_labels: np.ndarray | None = None
    table: Table | None = None

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(
            self.origin,
            self.inputs.take(rows, axis=0),
            None if self.labels is None else self.labels[rows],
            self.ids[rows],
            None if self.true_labels is None else self.true_labels[rows],
            None if self.table is None else self.table.take(rows),
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Source:
    """All splits of a data set.

    Attributes:
        splits: By name. ``"train"`` and ``"test"`` are special; either may be absent.
        name: As in ``Dataset``.
        class_names: Names to display for the labels 0, 1, ...
        label_sets: Other labels that come with the data, by key, such as ``y_train_worst``.
    """

    splits: dict[str, Examples]
    name: str | None = None
    class_names: tuple[str, ...] | None = None
    label_sets: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)

    @property
    def held_out(self) -> Examples:
        """The split to evaluate on or predict: the test split, or else the only one."""
        return self.splits["test" if "test" in self.splits else "train"]
