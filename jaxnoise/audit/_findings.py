"""What an audit found."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxnoise.data._internal import write_csv

if TYPE_CHECKING:
    from jaxnoise.training._run import Run


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """A verdict on every label. The arrays are in the data's order.

    Attributes:
        classes: The label values, in the order of ``confusion``'s rows and columns.
        ids: Row numbers, a table's ids, or relative paths.
        labels: The given labels.
        suggested: For a flagged example, the most probable other label; else the given one.
        score: From 0 to 1; higher is more suspect. From the default method or from out-of-sample
            probabilities, it is the estimated probability that the label is wrong.
        flag: ``"likely"``, ``"review"`` or ``""``. No flag is not a proof of a right label.
        noise_rate: The estimated share of wrong labels.
        confusion: ``[K, K]``. Row ``i`` is how the examples truly of class ``i`` were labelled,
            as estimated; it sums to 1.
        run: The run that was audited, if there was one.
    """

    classes: tuple[Any, ...]
    ids: np.ndarray
    labels: np.ndarray
    suggested: np.ndarray
    score: np.ndarray
    flag: np.ndarray
    noise_rate: float
    confusion: np.ndarray
    run: Run | None = None

    @property
    def ranking(self) -> np.ndarray:
        """Row numbers, most suspect first."""
        return np.argsort(-self.score, kind="stable")

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write ``id, label, suggested, score, flag`` for every example, most suspect first."""
        columns = (self.ids, self.labels, self.suggested, self.score, self.flag)
        order = self.ranking
        rows = zip(*(column[order].tolist() for column in columns), strict=True)
        write_csv(Path(path), ("id", "label", "suggested", "score", "flag"), rows)

    def __repr__(self) -> str:
        likely, review = (np.count_nonzero(self.flag == tier) for tier in ("likely", "review"))
        return (
            f"Findings({len(self.score)} labels: {likely} likely wrong, {review} to review, "
            f"noise rate {self.noise_rate:.1%})"
        )
