"""What an audit found."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxnoise._messages import as_sentence, warn
from jaxnoise.data._internal import LabelSet, write_csv
from jaxnoise.estimates._internal import Beliefs

if TYPE_CHECKING:
    from jaxnoise.runs._internal import Run


class Consensus(NamedTuple):
    """What several annotators' votes and the inputs say together. An entry for each example."""

    label: np.ndarray  # The most probable label.
    confidence: np.ndarray  # Its probability. The lowest most need another vote.


class Annotators(NamedTuple):
    """An entry for each annotator, the least accurate first."""

    annotator: np.ndarray  # As the table names them.
    votes: np.ndarray
    accuracy: np.ndarray  # The estimated share of their votes that is right.
    low: np.ndarray  # Its range, which starts at 0 until some of their votes have been checked.
    high: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """A verdict on every label. The arrays are in the data's order.

    Attributes:
        classes: The label values, in the order of ``confusion``'s rows and columns.
        ids: Row numbers, a table's ids, or relative paths.
        labels: The given labels.
        suggested: For a flagged example, the most probable other label; else the given one.
        score: From 0 to 1; higher is more suspect. It is the estimated probability that the
            label is wrong, except in the findings of ``from_tracker``.
        flag: ``"likely"``, ``"review"`` or ``""``. No flag is not a proof of a right label.
        noise_rate: The share of wrong labels that the evidence reveals. With a random checked
            sample, it estimates the true share.
        confusion: ``[K, K]``. Row ``i`` is how the examples truly of class ``i`` were labelled,
            as estimated; it sums to 1.
        run: The run that was audited, if there was one.
        noise_rate_range: It holds the true share. Without a checked sample, its high end is 1.
        cautions: Sentences on what these findings cannot tell, and on what else looks wrong.
        judges: The weight that each model had in the verdicts, by name.
        outlier: A number for each example; higher is stranger. Like the next three, it is None
            if the audit did not see the inputs.
        copy_of: The row number of the first of an example's group of copies, or -1.
        in_test: The id of a test example that copies this one, as text, or ``""``.
        neighbours: ``[N, few]``: row numbers of the most similar examples, nearest first, or -1.
        trusted: Whether each label is known to be right. None if none is.
        consensus: With votes, each example's ``label`` and its ``confidence``.
        annotators: With votes, each ``annotator``, their ``votes`` and their ``accuracy``.
        beliefs: What a model should learn of each example: positions of its likeliest ``classes``,
            and their ``shares``, each ``[N, few]``.
        finding: ``"wrong label"`` or ``"no class"`` for a likely one, else ``""``. An example of
            no class is off topic or junk, so ``suggested`` keeps its label.
        labels_are: What the labels were taken to be: ``"judgements"`` or ``"outcomes"``.
        checked: The size of the random checked sample, which replaces that assumption.
        check_next: After such a sample, the row numbers whose answers would teach most.
        remoteness: As ``outlier``, but from the nearest class, whatever the example's label.
        counts: How many outliers and copies there are, by the names in ``audit.json``.
        kind: Whether an example has one ``"class"``, has a ``"set"`` of labels, or is a ``"word"``.
            For sets, ``labels`` and ``suggested`` hold frozensets, ``score`` is of the whole set,
            and ``confusion`` is ``[K, 2, 2]``: for each label, a no or yes as it is and as given.
        chances: For sets, ``[N, K]``: the probability that each label truly applies.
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
    noise_rate_range: tuple[float, float] = (0.0, 1.0)
    cautions: tuple[str, ...] = ()
    judges: dict[str, float] | None = None
    outlier: np.ndarray | None = None
    copy_of: np.ndarray | None = None
    in_test: np.ndarray | None = None
    neighbours: np.ndarray | None = None
    trusted: np.ndarray | None = None
    consensus: Consensus | None = None
    annotators: Annotators | None = None
    beliefs: Beliefs | None = None
    finding: np.ndarray | None = None
    labels_are: str | None = None
    checked: int = 0
    check_next: np.ndarray | None = None
    counts: dict[str, int] = dataclasses.field(default_factory=dict)
    kind: str = "class"
    chances: np.ndarray | None = None
    remoteness: np.ndarray | None = None

    @property
    def ranking(self) -> np.ndarray:
        """Row numbers, most suspect first."""
        return np.argsort(-self.score, kind="stable")

    def summary(self) -> dict[str, Any]:
        """What ``audit.json`` holds."""
        return {
            "noise_rate": self.noise_rate,
            "noise_rate_range": list(self.noise_rate_range),
            "labels_are": self.labels_are,
            "checked": self.checked,
            "examples": len(self.ids),
            **{tier: int((self.flag == tier).sum()) for tier in ("likely", "review")},
            "no_class": int(np.sum(self.finding == "no class")),
            **self.counts,
            "trusted": 0 if self.trusted is None else int(self.trusted.sum()),
            "check_next": [] if self.check_next is None else self.ids[self.check_next].tolist(),
            "judges": self.judges,
            "cautions": list(self.cautions),
        }

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write ``issues.csv``: a row for every example, the most suspect first."""
        columns = {
            "id": self.ids,
            "label": self.labels,
            "suggested": np.where(self.finding == "no class", "", self.suggested.astype(object)),
            "score": self.score,
            "flag": self.flag,
        }
        if self.outlier is not None and self.copy_of is not None and self.in_test is not None:
            first = np.where(self.copy_of >= 0, self.ids.astype(object)[self.copy_of], "")
            columns |= {"outlier": self.outlier.round(6), "copy_of": first, "in_test": self.in_test}
        if self.kind == "set":
            for name, sets in (
                ("missing", self.suggested - self.labels),
                ("extra", self.labels - self.suggested),
            ):
                columns[name] = np.fromiter(map(LabelSet, sets), object, len(sets))
        if self.finding is not None:
            columns["finding"] = self.finding
        order = self.ranking
        rows = zip(*(column[order].tolist() for column in columns.values()), strict=True)
        write_csv(Path(path), columns, rows)

    def __repr__(self) -> str:
        likely, review = (np.count_nonzero(self.flag == tier) for tier in ("likely", "review"))
        low, high = self.noise_rate_range
        wrong = f"at least {low:.0%}" if high == 1 else f"{low:.0%} to {high:.0%}"
        return (
            f"Findings({len(self.score)} labels: {likely} likely wrong, {review} to review; "
            f"{wrong} are wrong)"
        )


def cautioned(findings: Findings, heard: Sequence[str], kept: Sequence[str] = ()) -> Findings:
    """With the warnings that were ``heard`` on reading the data, and those that a run ``kept``."""
    fresh = [as_sentence(m) for m in heard if not any(old[1:-1] in m for old in kept)]
    every = dict.fromkeys((*findings.cautions, *fresh, *kept))
    return dataclasses.replace(findings, cautions=tuple(every))


def warned(findings: Findings, heard: Sequence[str] = ()) -> Findings:
    """Gives each caution as a warning, unless it has been heard already."""
    for caution in findings.cautions:
        if not any(caution[1:-1] in message for message in heard):
            warn(caution[0].lower() + caution[1:-1])
    return findings
