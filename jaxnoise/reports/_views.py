"""Which examples each view of the audit page lists, and in what order. All are row numbers."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxnoise.audit import Findings
    from jaxnoise.reports._examples import Examples

UNFLAGGED_SHOWN = 100
OUTLIERS_SHOWN = 100
UNCERTAIN_VOTES_SHOWN = 500
SPOT_CHECK_SIZE = 200
NEAR_SHOWN = 3
# The start of every view gets its pictures before the end of any.
_HEAD = 200
_NO_ROWS = np.zeros(0, np.int64)


def views(findings: Findings, examples: Examples) -> dict[str, np.ndarray]:
    """The rows of each view, by its name in static/views.js, without those decided earlier."""

    def undecided(rows: np.ndarray) -> np.ndarray:
        return rows[~examples.decided[rows]]

    # Words are copied with their sentence, for which its first word then stands.
    words = examples.audited.words
    stands = np.ones(len(findings.ids), bool) if words is None else ~words.follows
    ranking = undecided(findings.ranking)
    flagged = ranking[findings.flag[ranking] != ""]
    found = {
        "suspects": flagged if len(flagged) else ranking[:UNFLAGGED_SHOWN],
        # Leaving out what was decided would leave out the suspects, and bias the sample.
        "spot": _random_order(examples.ids)[:SPOT_CHECK_SIZE],
    }
    if findings.check_next is not None:
        found["next"] = undecided(findings.check_next)
    if findings.outlier is not None:
        strangest = np.argsort(-findings.outlier, kind="stable")
        found["outliers"] = undecided(strangest)[:OUTLIERS_SHOWN]
    if findings.copy_of is not None:
        found["copies"] = _copies(findings.copy_of, findings.labels, examples.decided, stands)
    if findings.in_test is not None:
        found["test"] = undecided(np.flatnonzero((findings.in_test != "") & stands))
    if findings.consensus is not None:
        least_sure = np.argsort(findings.consensus.confidence, kind="stable")
        found["votes"] = undecided(least_sure)[:UNCERTAIN_VOTES_SHOWN]
    return found


def _random_order(ids: list[str]) -> np.ndarray:
    """A shuffle that depends on the ids alone, so every reviewer and every round has the same."""
    digests = (hashlib.sha256(name.encode(errors="replace")).digest()[:8] for name in ids)
    return np.argsort(np.frombuffer(b"".join(digests), ">u8"), kind="stable")


def _copies(
    copy_of: np.ndarray, labels: np.ndarray, decided: np.ndarray, stands: np.ndarray
) -> np.ndarray:
    """Whole groups that have an undecided member, those with conflicting labels first."""
    rows = np.flatnonzero(copy_of >= 0)
    group = copy_of[rows]
    differs = labels[rows] != labels[group]
    conflicting = np.isin(group, group[differs])
    undecided = ~decided[rows]
    wanted = np.isin(group, group[undecided]) & (conflicting | stands[group])
    order = np.lexsort((group, ~conflicting))
    rows, wanted = rows[order], wanted[order]
    return rows[wanted]


def by_importance(
    findings: Findings, examples: Examples, listed: list[np.ndarray], most: int
) -> tuple[np.ndarray, int, int]:
    """The rows of the page: those that most need a picture first, and the removed ones last.

    Returns:
        The rows, how many of them the views need, and how many with all their near examples.
        Of the rows that nothing needs, only as many are kept as bring the total to ``most``.
    """
    count = len(examples.audited)
    listed = [rows[rows < count] for rows in listed]

    def near(rows: list[np.ndarray]) -> np.ndarray:
        if findings.neighbours is None:
            return _NO_ROWS
        nearest = findings.neighbours[np.concatenate(rows), :NEAR_SHOWN].ravel()
        return nearest[nearest >= 0]

    heads = [rows[:_HEAD] for rows in listed]
    needed = _distinct(*heads, near(heads), *listed, np.flatnonzero(examples.decided[:count]))
    wanted = _distinct(needed, near(listed))
    # The saved file repeats each label that is not the source's own.
    carried = np.flatnonzero(list(map(str.__ne__, examples.given[:count], map(str, examples.own))))
    kept = _distinct(wanted, carried)
    removed = np.arange(count, len(examples.ids))
    rows = _distinct(kept, findings.ranking)[: max(len(kept), most - len(removed))]
    if (words := examples.audited.words) is not None:  # A word is shown with its whole sentence.
        sentences = words.sentence[rows if len(rows) == count else kept]
        rows = np.flatnonzero(np.isin(words.sentence, sentences))
        return np.concatenate([rows, removed]), len(rows), len(rows)
    return np.concatenate([rows, removed]), len(needed), len(wanted)


def _distinct(*lists: np.ndarray) -> np.ndarray:
    rows = np.concatenate(lists)
    return rows[np.sort(np.unique(rows, return_index=True)[1])]
