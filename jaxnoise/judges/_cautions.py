"""What an audit cannot tell, and what else looks wrong, in sentences for the user."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jaxnoise._messages import counted, listed
from jaxnoise.data import Dataset
from jaxnoise.judges._blend import Blend
from jaxnoise.judges._copies import Copies

# A range wider than this, and than its own low end, leaves the main question open.
_WIDE_RANGE = 0.1
_SPOT_CHECK = "check about 200 random labels and give them with --trusted"


def of_verdict(blend: Blend, bounds: tuple[float, float], checked: np.ndarray) -> Iterator[str]:
    low, high = bounds
    if not blend.beats_chance:
        yield (
            "the inputs predict the labels no better than chance, or are too few to show more, so "
            "they accuse no label; check that the inputs and the labels belong together"
        )
    elif blend.is_weak:
        yield (
            "the inputs predict the labels only weakly, so a surprising outcome looks the same as "
            "a wrong label, and the flagged labels may be right"
        )
    elif high - low > max(_WIDE_RANGE, low) and not len(checked):
        yield (
            f"from {low:.0%} to {high:.0%} of the labels may be wrong, because a mistake that "
            f"follows the inputs looks like a hard example; to find out, {_SPOT_CHECK}"
        )
    if len(checked) >= 10 and checked.mean() > 0.9:
        yield (
            "nearly every trusted label is a correction, and they are taken as a random sample; "
            "if you chose them, add a column spot_check that is false for them"
        )


def of_flagged_classes(
    likely: np.ndarray, labels: np.ndarray, names: Sequence[Any]
) -> Iterator[str]:
    sizes = np.bincount(labels, minlength=len(names))
    mostly = np.flatnonzero(np.bincount(labels[likely], minlength=len(names)) > sizes / 2)
    if shown := [repr(names[position]) for position in mostly.tolist()]:
        yield (
            f"most labels of class{'es' * (len(shown) > 1)} {listed(shown)} are flagged likely "
            f"wrong; look before you relabel, since a class that is rare, or that the inputs "
            f"cannot tell from another, looks the same"
        )


def of_copies(copies: Copies, test: Dataset | None) -> Iterator[str]:
    if test is not None and len(leaked := test.ids[copies.in_train >= 0]):
        yield (
            f"the training set has a copy of {counted(len(leaked), 'test example')} "
            f"(id {listed(leaked, 3)}), so the test accuracy may be too high"
        )
    if groups := len(np.unique(copies.copy_of[copies.conflicting])):
        yield f"the labels conflict within {counted(groups, 'group')} of copies"
