"""The words on the audit page's first screen."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from jaxnoise.audit import Findings

_OPTION = re.compile(r"(?<!\S)--[a-z]")
# The view that helps with a caution, by words that it holds.
_HELPED_BY = {
    "of copies": ("copies", "See the copies"),
    "test example": ("test", "See the test copies"),
    "random": ("spot", "Do the spot check"),
}


class Caution(NamedTuple):
    words: str
    view: str | None = None
    link: str | None = None


def headline(findings: Findings, noun: str) -> str:
    """How bad the labels are, in one sentence that claims no more than the audit knows."""
    low, high = findings.noise_rate_range
    total = f"the {len(findings.ids):,} {noun}s"
    if high < 1:
        rate = "under 1%" if findings.noise_rate < 0.01 else f"about {findings.noise_rate:.0%}"
        basis = f", judging by {findings.checked:,} checked at random" * bool(findings.checked)
        return f"Between {low:.0%} and {high:.0%} of {total} are wrong, most likely {rate}{basis}."
    if low:
        return f"At least {low:.0%} of {total} are wrong, and there may be many more."
    if likely := np.count_nonzero(findings.flag == "likely"):
        verb = "looks" if likely == 1 else "look"
        return f"{likely:,} of {total} {verb} wrong, and there may be many more."
    return f"None of {total} is clearly wrong, which does not show that all are right."


def cautions(findings: Findings, views: set[str]) -> tuple[list[Caution], list[str]]:
    """What a reviewer should know, and apart from that the whole of any that names an option."""
    shown = []
    for caution in findings.cautions:
        clauses = caution.removesuffix(".").split("; ")
        if not _OPTION.search(clauses[0]):
            words = "; ".join(clause for clause in clauses if not _OPTION.search(clause))
            helps = [pair for key, pair in _HELPED_BY.items() if key in words and pair[0] in views]
            shown.append(Caution(f"{words}.", *(helps[0] if helps else ())))
    return shown, list(filter(_OPTION.search, findings.cautions))
