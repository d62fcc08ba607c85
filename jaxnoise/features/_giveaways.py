"""Finding the columns that were made from the label, and so vouch even for a wrong one.

Such a column repeats the label, but so may a very good measurement. They part ways where the label
is wrong: the measurement then sides with the other columns, and the made column with the label.

A row number in a table sorted by label, or an explanation, goes if it sides with the labels that
the other columns dispute. One with a value for each class goes if it sides with those that they
dispute where they are surest, so an honest category of that kind may need ``--keep-column``. Any
other goes if strong columns dispute its labels about as often where they are surest as elsewhere,
which is the mark of wrong labels, or if it sides with labels that a review has since corrected.
"""

import dataclasses
import enum
import re
from typing import NamedTuple

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.data._internal import numbered
from jaxnoise.features._category_rule import FEW_VALUES
from jaxnoise.features._rule import Cells, Topic
from jaxnoise.features._trial import Trial, first_of_each

# Agreement with the labels, from 0 by chance to 1.
EXACT, REPEATS, STRONG = 0.99, 0.9, 0.5
FEWEST_MISSES = 15  # With fewer to expect by chance, a column could avoid them by luck.
FEWEST_DISPUTES, LEAST_DISPUTED_SHARE = 6, 0.03
SIDES_WITH = 0.85  # Of the disputed labels.
# A model's own errors grow rare as it grows sure, and wrong labels do not. In the surest third of
# its rows, a model of STRONG agreement with right labels errs at under half its usual rate.
SURE_SHARE, UNDIMINISHED = 1 / 3, 0.6

_EXPLANATION = re.compile(r"explanation|rationale|reasoning|justification")

MADE = Topic(
    "left out as made from the label, which would hide wrong labels: {}; if new rows have such a "
    "column before they have a label, use it with --keep-column"
)
GIVEAWAY = Topic(
    "the label is given away by {}, and nothing else shows whether that is honest; if such a "
    "column was made from the label, leave it out with --ignore-column"
)


class Column(NamedTuple):
    """A column with its inputs in a trial's rows."""

    cells: Cells
    inputs: np.ndarray
    is_text: bool
    order: np.ndarray | None  # For numbers and dates, what to sort all rows by.
    may_go: bool  # Whether it may be left out.


class _Form(enum.IntEnum):
    """The less a column looks like a measurement, the less evidence it takes to leave it out."""

    NATURAL = 0
    RENAMING = 1  # A value for each class, or filled only for one.
    ARTIFICIAL = 2  # A count of the rows, or an explanation.


class _Echo(NamedTuple):
    """How a column repeats the labels."""

    agrees: np.ndarray  # For each of the trial's rows.
    form: _Form


def made_from_label(columns: list[Column], train: Dataset, trial: Trial) -> list[str]:
    """The names of those columns. They are noted, as is one that repeats the labels and stays."""
    labels = _Labels(train, trial)
    first_text = next((at for at, column in enumerate(columns) if column.is_text), len(columns))
    echoes = {
        column.cells.name: echo
        for at, column in enumerate(columns)
        if column.may_go and (echo := labels.echo(column, follows_a_text=at > first_text))
    }
    made = []
    for at, column in enumerate(columns):
        if (echo := echoes.get(name := column.cells.name)) is None:
            continue
        # Of those that repeat the labels, only a more natural column is a witness.
        unfit = {n for n, other in echoes.items() if other.form >= echo.form}
        witnesses = [other for other in columns if other.cells.name not in unfit]
        if witnesses and labels.is_exposed(echo, witnesses):
            column.cells.note(MADE)
            made.append(name)
        elif at != first_text and echo.agrees[labels.as_given].mean() >= EXACT:
            column.cells.note(GIVEAWAY)
    return made


@dataclasses.dataclass
class _Labels:
    train: Dataset
    trial: Trial

    def __post_init__(self) -> None:
        self.all = self.train.strata
        changes = ("fix", "guess", "")
        changed = {row.id for row in self.train.decisions if row.decision in changes}
        self.mended = np.array([str(id_) in changed for id_ in self.train.ids.tolist()])
        self.as_given = ~self.mended[self.trial.rows]

    def echo(self, column: Column, follows_a_text: bool) -> _Echo | None:
        """None unless the column alone tells nearly all labels."""
        cells, rows = column.cells, self.trial.rows
        # An explanation stands after the text that it explains, and names its verdict.
        if follows_a_text and column.order is None and (names := self._names(cells)) is not None:
            return _Echo(names, _Form.ARTIFICIAL)
        if column.is_text:
            agrees = self.trial.scores(column.inputs).argmax(1) == self.trial.labels
            explains = bool(_EXPLANATION.search(cells.name.lower()))
            form = _Form.ARTIFICIAL if explains else _Form.NATURAL
            agreement = _agreement(agrees[self.as_given], self.trial.labels[self.as_given])
            return _Echo(agrees, form) if agreement >= (STRONG if explains else REPEATS) else None
        values = numbered(cells.folded) if column.order is None else column.order
        agrees, agreement = self._told_by(values)
        if agreement < REPEATS:
            return None
        if _counts_rows(cells):
            return _Echo(agrees[rows], _Form.ARTIFICIAL)
        filled = np.array(cells.folded) != "" if column.order is None else values < np.inf
        is_renaming = len(np.unique(values)) <= self.train.num_classes and agreement >= EXACT
        is_renaming = is_renaming or self._told_by(filled)[1] >= EXACT
        return _Echo(agrees[rows], _Form.RENAMING if is_renaming else _Form.NATURAL)

    def is_exposed(self, echo: _Echo, witnesses: list[Column]) -> bool:
        """Whether the column sides with the labels that a review or the witnesses dispute."""
        mended = echo.agrees[~self.as_given]
        if len(mended) >= FEWEST_DISPUTES and 1 - mended.mean() >= SIDES_WITH:
            return True
        trial = self.trial
        if echo.form is _Form.NATURAL:  # A category is equally sure of all rows, right or wrong.
            witnesses = [w for w in witnesses if len(np.unique(w.inputs[:, 0])) > FEW_VALUES]
        if not witnesses:
            return False
        inputs = np.hstack([witness.inputs for witness in witnesses])
        scores = trial.scores(inputs)
        wrong = scores.argmax(1) != trial.labels
        # A text's label was judged from that text, so no category can know it better.
        is_judged = echo.form is _Form.RENAMING and any(w.is_text for w in witnesses)
        among = self.as_given & (is_judged or echo.form is _Form.ARTIFICIAL or _surest(scores))
        if echo.form is _Form.NATURAL:
            is_credible = _agreement(~wrong, trial.labels) >= STRONG and (
                wrong[among].sum() >= UNDIMINISHED * wrong.mean() * among.sum()
            )
        else:
            is_credible = trial.skill(inputs) > 2 * trial.luck
        least_share = SIDES_WITH * echo.agrees[self.as_given].mean()
        disputed = echo.agrees[among & wrong]
        are_many = len(disputed) >= max(FEWEST_DISPUTES, LEAST_DISPUTED_SHARE * among.sum())
        return bool(is_credible and are_many and disputed.mean() >= least_share)

    def _told_by(self, values: np.ndarray) -> tuple[np.ndarray, float]:
        """Whether each label is that of the rows with the same or the next value, and how often."""
        labels, groups = self.all, self.train.groups
        _, value = np.unique(values, return_inverse=True)
        # A group's rows often share a value and a label, so only one of them counts.
        counts = ~self.mended
        if groups is not None:
            counts = counts & np.isin(np.arange(len(labels)), first_of_each(groups, value))
        if value.max() < counts.sum() / 5:
            pairs, sizes = np.unique(
                (value * self.train.num_classes + labels)[counts], return_counts=True
            )
            usual = np.full(value.max() + 1, -1)
            seen, label = np.divmod(pairs[np.argsort(sizes, kind="stable")], self.train.num_classes)
            usual[seen] = label  # The commonest is written last.
            agrees = usual[value] == labels
            return agrees, _agreement(agrees[counts], labels[counts])
        # Shuffled first, or a file that is sorted by label would make any column look guilty.
        rows = np.random.default_rng(0).permutation(len(labels))
        rows = rows[np.argsort(value[rows], kind="stable")]
        latest = np.maximum.accumulate(np.where(counts[rows], np.arange(len(rows)), 0))
        in_order, agrees = labels[rows], np.empty(len(labels), bool)
        agrees[rows] = in_order[np.roll(latest, 1)] == in_order
        borders = len(np.unique(labels))  # Even in perfect order, the label changes so often.
        return agrees, _agreement(agrees[counts], labels[counts], excused=borders)

    def _names(self, cells: Cells) -> np.ndarray | None:
        """Whether each sampled cell names its label, if nearly all do and few name another."""
        names = [_spaced(str(label)) for label in self.train.classes]
        texts = [_spaced(cells.folded[row]) for row in self.trial.rows]
        labels = self.all[self.trial.rows]
        own, other = (
            np.array([names[label] in text for label, text in zip(which, texts, strict=True)])
            for which in (labels, np.roll(labels, 1))
        )
        misses, by_chance = np.sum(~own & self.as_given), np.sum(~other & self.as_given)
        return own if by_chance >= FEWEST_MISSES and misses <= (1 - REPEATS) * by_chance else None


def _agreement(agrees: np.ndarray, labels: np.ndarray, excused: int = 0) -> float:
    """The share of the misses that guessing the commonest class would make, that are avoided."""
    by_chance = len(labels) - np.bincount(labels).max(initial=0) - excused
    return 1 - (np.sum(~agrees) - excused) / by_chance if by_chance >= FEWEST_MISSES else 0.0


def _surest(scores: np.ndarray) -> np.ndarray:
    """The rows with the widest lead, among those of each predicted class."""
    second, first = np.sort(scores)[:, -2:].T
    lead, predicted, sure = first - second, scores.argmax(1), np.zeros(len(scores), bool)
    for label in np.unique(predicted):
        rows = predicted == label
        sure[rows] = lead[rows] >= np.quantile(lead[rows], 1 - SURE_SHARE)
    return sure


def _counts_rows(cells: Cells) -> bool:
    """Whether the values all differ, and mostly by one step."""
    steps = np.diff(np.sort(cells.numbers()))
    return bool((steps > 0).all() and np.mean(steps == steps.min()) > 0.5)


def _spaced(text: str) -> str:
    return " " + re.sub(r"[\W_]+", " ", text.casefold()).strip() + " "
