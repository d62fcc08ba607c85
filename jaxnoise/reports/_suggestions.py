"""How far the audit's suggestions can be trusted, for a person who accepts many at once."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxnoise.audit import Findings

# The share of the examples, farthest from every class, whose suggestions need a person's eye.
# It is larger where the audit found some of no class, since it never finds them all.
_REMOTE, _REMOTE_AMONG_JUNK = 0.1, 0.25


def chance_of_being_right(findings: Findings) -> np.ndarray | None:
    """For each example, the chance that its suggestion is the truth. None if nothing tells."""
    rows = np.flatnonzero(findings.suggested != findings.labels)
    position = {value: index for index, value in enumerate(findings.classes)}
    pairs = zip(findings.labels[rows].tolist(), findings.suggested[rows].tolist(), strict=True)
    found = np.zeros(len(findings.ids))
    if findings.kind == "set" and (chances := findings.chances) is not None:
        for row, (given, suggested) in zip(rows.tolist(), pairs, strict=True):
            added = chances[row, [position[name] for name in suggested - given]]
            dropped = chances[row, [position[name] for name in given - suggested]]
            found[row] = added.prod() * (1 - dropped).prod()
        return found
    if findings.beliefs is None or not findings.judges:
        return None
    codes = np.array([[position[one] for one in pair] for pair in pairs], int).reshape(-1, 2)
    classes, shares = (part[rows] for part in findings.beliefs)
    rival, others = (
        (shares * chosen).sum(1) for chosen in (classes == codes[:, 1:], classes != codes[:, :1])
    )
    found[rows] = findings.score[rows] * rival / others.clip(1e-9)
    return found


def may_have_no_class(findings: Findings) -> np.ndarray:
    """Whether each flagged example has no class, or lies so far from all that it may have none."""
    found = np.zeros(len(findings.ids), bool) | (findings.finding == "no class")
    if findings.remoteness is None or findings.labels_are == "outcomes" or findings.kind != "class":
        return found
    limit = np.quantile(findings.remoteness, 1 - (_REMOTE_AMONG_JUNK if found.any() else _REMOTE))
    return found | (findings.remoteness > limit) & (findings.flag != "")
