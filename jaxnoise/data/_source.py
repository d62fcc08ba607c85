"""What every reader gives: examples as they are in the files, before any encoding."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from jaxnoise.data._dataset import Dataset, Decision, Trusted, Unreviewed, Votes, taken
from jaxnoise.data._schema import Label
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.tables._table import Table
from jaxnoise.data.words._words import Words


class Frame(Protocol):
    """A pandas DataFrame or Series."""

    @property
    def iloc(self) -> object: ...


Inputs = ArrayLike | Frame | Sequence[str] | Mapping[str, Any] | tuple[Any, ...]
DataSource = str | os.PathLike[str] | Dataset | Inputs | tuple[Inputs, ArrayLike | Sequence[Label]]
LabelSource = str | os.PathLike[str] | ArrayLike | Sequence[Label] | Mapping[Any, Label]
TrustedSource = str | os.PathLike[str] | Mapping[Any, Label]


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
        image_column: The column of ``table`` that names the images, if one does.
        groups, votes, trusted: As in ``Dataset``, with the user's own values for labels.
        decisions, labels_from: As in ``Dataset``.
        parts: As in ``Schema``.
        words: As in ``Dataset``.
        places: Where each stands, if they come from the rows or lines of files.
        unreviewed: What files of labels replaced, if any did.
    """

    origin: str
    inputs: np.ndarray | Table | ImageFiles
    labels: np.ndarray | None
    ids: np.ndarray
    true_labels: np.ndarray | None = None
    table: Table | None = None
    image_column: str | None = None
    groups: np.ndarray | None = None
    votes: Votes | None = None
    trusted: Trusted | None = None
    decisions: tuple[Decision, ...] = ()
    labels_from: str | None = None
    parts: str | None = None
    words: Words | None = None
    places: np.ndarray | None = None
    unreviewed: Unreviewed | None = None

    def take(self, rows: np.ndarray) -> "Examples":
        return taken(self, rows)


@dataclasses.dataclass(frozen=True, eq=False)
class Source:
    """All splits of a data set.

    Attributes:
        splits: By name. ``"train"`` and ``"test"`` are special; either may be absent.
        name: As in ``Dataset``.
        class_names: Names to display for the labels 0, 1, ...
        label_sets: Reads other labels that come with the data, by key, such as ``y_train_worst``.
    """

    splits: dict[str, Examples]
    name: str | None = None
    class_names: tuple[str, ...] | None = None
    label_sets: Mapping[str, Callable[[], np.ndarray]] = dataclasses.field(default_factory=dict)

    @property
    def held_out(self) -> Examples:
        """The split to evaluate on or predict: the test split, or else the only one."""
        return self.splits["test" if "test" in self.splits else "train"]
