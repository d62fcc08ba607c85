"""What an audit cannot tell, and what else looks wrong, in sentences for the user."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jaxnoise._messages import counted, listed
from jaxnoise.data import Dataset
from jaxnoise.judges._blend import Blend, LabelsAre
from jaxnoise.judges._checked import FEWEST_RANDOM
from jaxnoise.judges._copies import Copies
from jaxnoise.judges._set_blend import SetBlend

_WEAK = 0.6  # The strength below which the judges are wrong about as often as a poor labeller.

PICKED = (
    "the trusted labels are nearly all corrections, or far more or less suspect than the others, "
    "so they are not taken as a random sample; to measure the share of wrong labels, check rows "
    "at random"
)


def of_verdict(
    blend: Blend | SetBlend, labels_are: LabelsAre, checked: np.ndarray, has_votes: bool
) -> Iterator[str]:
    """``checked`` says whether each label of the random sample was wrong."""
    if len(checked) >= FEWEST_RANDOM:
        return
    if not blend.beats_chance:
        yield (
            "the inputs predict the labels no better than chance, or are too few to show more, so "
            "they accuse no label; check that the inputs and the labels belong together"
        )
    elif blend.strength < _WEAK and labels_are == "outcomes":
        yield (
            "the inputs predict the labels only weakly, so a surprising outcome is taken for luck, "
            "and only mistakes that fall at random can be found"
        )
    elif blend.strength < _WEAK:
        yield (
            "the inputs predict the labels only weakly, so a hard example looks the same as a "
            "wrong label, and many flagged labels may be right"
        )
    if has_votes:
        yield (
            "a labeller who errs as the inputs suggest looks more accurate than one who does not, "
            "so their order is uncertain until you check a random sample"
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


def of_flagged_labels(given: np.ndarray, mended: np.ndarray, names: Sequence[Any]) -> Iterator[str]:
    """For sets, before and after those that are likely wrong have been mended."""
    mostly = np.flatnonzero((given != mended).sum(0) > (given | mended).sum(0) / 2)
    if shown := [repr(names[position]) for position in mostly.tolist()]:
        yield (
            f"most uses of label{'s' * (len(shown) > 1)} {listed(shown)} are flagged as missing or "
            f"extra; look before you relabel, since a label that is rare, or that the inputs "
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
