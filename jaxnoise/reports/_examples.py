"""Every example that a review concerns: those that were audited, and then those removed before.

Each round's page starts from the labels as they were before any review, and holds the earlier
decisions apart. So it can show them, take them back, and share its record with the other rounds.
"""

from __future__ import annotations

import dataclasses
import hashlib
import json
from typing import TYPE_CHECKING

import numpy as np

from jaxnoise.data._internal import removed_from, values_of

if TYPE_CHECKING:
    from jaxnoise.audit import Findings
    from jaxnoise.data import Dataset


@dataclasses.dataclass(frozen=True)
class Examples:
    """Labels are text, as in the file of decisions. The lists have an entry for each example.

    Attributes:
        audited: The first examples.
        removed: The rest, if an earlier round removed any.
        ids: As text.
        own: The source's label, or None if it has none.
        given: The label that is up for review. It differs from ``own`` after ``--noise``, say.
        suggested: The audit's, or else the given one.
        decided: Whether an earlier round decided it.
    """

    audited: Dataset
    removed: Dataset | None
    ids: list[str]
    own: list[str | None]
    given: list[str]
    suggested: list[str]
    decided: np.ndarray

    def padded(self, values: np.ndarray, filler: object) -> np.ndarray:
        """One of the audit's arrays, with an entry for each removed example too."""
        shape = (len(self.ids) - len(values), *values.shape[1:])
        return np.concatenate([values, np.full(shape, filler, values.dtype)])

    def parts(self, rows: np.ndarray) -> list[tuple[Dataset, np.ndarray]]:
        """Each data set with its own positions of the rows, in which the removed come last."""
        count = len(self.audited)
        found = [(self.audited, rows[rows < count])]
        return [*found, (self.removed, rows[rows >= count] - count)] if self.removed else found

    def fingerprints(self, rows: np.ndarray) -> list[str]:
        found = (
            data.fingerprints()[at] if 2 * len(at) > len(data) else data.take(at).fingerprints()
            for data, at in self.parts(rows)
            if len(at)
        )
        return np.concatenate(list(found)).tolist()

    def storage_key(self, fingerprints: list[str]) -> str:
        """Pages that are opened from disk may share one store, so this tells their data apart."""
        labelled = sorted(zip(self.ids, map(str, self.own), strict=True))
        described = json.dumps([labelled, sorted(fingerprints), self.audited.labels_from])
        return "jaxnoise:review:" + hashlib.sha256(described.encode()).hexdigest()[:32]


def examples_of(findings: Findings, data: Dataset) -> Examples:
    spelled: dict[object, str | None] = {value: str(value) for value in findings.classes}
    spelled[None] = None

    def text(value: object) -> str | None:
        return spelled[value] if value in spelled else spelled.setdefault(value, str(value))

    removed, their_labels = removed_from(data) or (None, [])
    if removed is not None:  # An example that never had a label was never on a page.
        removed = removed.take(np.array([label is not None for label in their_labels]))
        their_labels = [label for label in their_labels if label is not None]
    ids = list(map(str, data.ids.tolist() + (removed.ids.tolist() if removed else [])))
    source = data.labels if data.true_labels is None else data.true_labels
    values = [None] * len(data) if source is None else values_of(source, data.classes).tolist()
    own = list(map(text, values + their_labels))
    given, suggested = (
        [str(text(value)) for value in labels.tolist() + their_labels]
        for labels in (findings.labels, findings.suggested)
    )
    decided = np.zeros(len(ids), bool)
    decided[: len(data)] = False if findings.trusted is None else findings.trusted
    decided[len(data) :] = True
    replaced = data._unreviewed.labels if data._unreviewed else {}
    row_of = {name: row for row, name in enumerate(ids)} if data.decisions else {}
    for decision in data.decisions:
        if (row := row_of.get(decision.id)) is None:
            continue
        if data.true_labels is None and decision.id in replaced:
            own[row] = text(replaced[decision.id])
        if decision.decision == "guess" and given[row] != decision.label:
            continue  # The audit has judged the label without it, and may list it again.
        if decision.decision:
            decided[row] = True
            is_kept = decision.decision == "keep"
            suggested[row] = given[row] = given[row] if is_kept else own[row] or given[row]
        elif row >= len(data):
            suggested[row] = given[row] = decision.label
    return Examples(data, removed or None, ids, own, given, suggested, decided)
