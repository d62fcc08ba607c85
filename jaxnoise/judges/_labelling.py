"""What depends on the kind of labels. The search, the folds and the judges serve any kind."""

import abc
import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxnoise._messages import as_sentence
from jaxnoise.data import Dataset
from jaxnoise.data._internal import values_of
from jaxnoise.estimates._internal import Beliefs
from jaxnoise.judges import _cautions
from jaxnoise.judges._blend import LabelsAre
from jaxnoise.judges._findings import Annotators, Consensus, Findings
from jaxnoise.judges._panel import Opinion, Targets
from jaxnoise.judges._similarity import Similarity

Ask = Callable[[Targets], list[Opinion]]  # Trains the judges, and gives their opinions.

TIERS = (0.5, 0.1)
# Whatever the scores, this share of the labels is put up for review: no data is declared clean.
ALWAYS_REVIEWED = 0.01
_MOST_WRONG = 0.9
# A random row is more suspect than another half of the time. Checked rows are not random if they
# depart from that by this much, and luck would do so this seldom.
_UNUSUAL, _LUCK, _COMPARED = 0.15, 1e-4, 1000


class Context(NamedTuple):
    """What the inputs say of the examples, apart from any label."""

    similarity: Callable[[], Similarity] | None = None
    copy_of: np.ndarray | None = None
    groups: np.ndarray | None = None


class Verdict(NamedTuple):
    """What the judges, any votes and any trusted labels say together."""

    score: np.ndarray  # [N]: the probability that the label, as it was given, is wrong.
    rival: np.ndarray  # [N]: what to suggest in its place.
    truth: Any  # [N, K]: the probability of each true class. It is sparse if there is only one.
    noise_rate: float
    noise_rate_range: tuple[float, float]
    tiers: tuple[float, float] | None  # The scores above which a label is likely, and doubtful.
    cautions: tuple[str, ...] = ()
    checked: int = 0  # The size of the random checked sample.
    beliefs: Beliefs | None = None
    judges: dict[str, float] | None = None
    support: np.ndarray | None = None  # [N]: the belief in the label, by the inputs alone.
    consensus: Consensus | None = None
    annotators: Annotators | None = None
    thresholds: np.ndarray | None = None  # [K]: where to predict each of several labels.


@dataclasses.dataclass(frozen=True)
class Labelling(abc.ABC):
    """``Blend`` explains ``labels_are`` and ``recalibrate``."""

    train: Dataset
    labels_are: LabelsAre
    recalibrate: bool = True

    @property
    @abc.abstractmethod
    def targets(self) -> Targets: ...

    @abc.abstractmethod
    def weigh(self, ask: Ask, context: Context) -> Verdict:
        """Ask the judges, as often as needed, and weigh their opinions against the labels."""

    @abc.abstractmethod
    def findings(self, verdict: Verdict, no_class: np.ndarray | float = 0.0) -> Findings:
        """The verdict in the user's own values. ``no_class`` is the chance that none fits."""

    @property
    def labels(self) -> np.ndarray:
        return np.asarray(self.train.labels)

    @property
    def known(self) -> np.ndarray:
        """Whether each label is a trusted one."""
        trusted = self.train.trusted
        return np.zeros(len(self.train), bool) if trusted is None else trusted.known

    @property
    def given(self) -> np.ndarray:
        """The labels before any trusted one replaced them."""
        trusted = self.train.trusted
        return self.labels if trusted is None else _where(self.known, trusted.given, self.labels)

    @property
    def corrected(self) -> np.ndarray:
        return (self.given != self.labels).reshape(len(self.train), -1).any(1)

    def random(self, support: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Which were checked at random. ``support`` gives the judges' belief in some rows' labels.

        A file of little but corrections was picked by hand, and so was the top of a ranking.
        """
        trusted, count = self.train.trusted, len(self.train)
        if trusted is None or not (claimed := np.flatnonzero(trusted.spot_check)).size:
            return np.zeros(count, bool)
        import scipy.stats  # It is slow to load, and only a checked sample needs it.

        rng = np.random.default_rng(0)
        some, others = (np.sort(rng.permutation(rows)[:_COMPARED]) for rows in (claimed, count))
        test = scipy.stats.mannwhitneyu(support(some), support(others), method="asymptotic")
        more_suspect = 1 - test.statistic / len(some) / len(others)
        is_unusual = test.pvalue < _LUCK and abs(more_suspect - 0.5) > _UNUSUAL
        return trusted.spot_check & (
            not is_unusual and self.corrected[claimed].mean() <= _MOST_WRONG
        )

    @property
    def skipped(self) -> int:
        """How many examples the random check came to and left without an answer."""
        return sum(row.spot_check and not row.is_checked for row in self.train.decisions)

    def _findings(self, verdict: Verdict, no_class: np.ndarray | float, **more: Any) -> Findings:
        train, labels, known = self.train, self.labels, self.known
        score = np.where(known, 0, np.maximum(verdict.score, no_class))
        likely, review = (score > least for least in verdict.tiers or (1, 1))
        if verdict.tiers:
            next_in_line = np.argsort(np.where(likely | known, np.inf, -score), kind="stable")
            review[next_in_line[: math.ceil(ALWAYS_REVIEWED * len(labels))]] = True
        flag = np.where(likely, "likely", np.where(review & ~known, "review", ""))
        finding = np.where(
            likely, np.where(np.greater(no_class, 0.5), "no class", "wrong label"), ""
        )
        has_rival = (flag != "") & (finding != "no class")
        cautions, names = verdict.cautions, train.schema.class_names or train.classes
        if labels.ndim == 1:
            cautions += tuple(_cautions.of_flagged_classes(likely, labels, names))
        else:
            mended = _where(likely, verdict.rival, labels)
            cautions += tuple(_cautions.of_flagged_labels(labels, mended, names))
        if train.trusted and train.trusted.spot_check.sum() > verdict.checked:
            cautions += (_cautions.PICKED,)
        return Findings(
            classes=train.classes,
            ids=train.ids,
            labels=values_of(labels, train.classes),
            suggested=values_of(_where(has_rival, verdict.rival, labels), train.classes),
            score=score,
            flag=flag,
            finding=finding,
            noise_rate=verdict.noise_rate,
            noise_rate_range=verdict.noise_rate_range,
            cautions=tuple(map(as_sentence, cautions)),
            judges=verdict.judges,
            trusted=None if train.trusted is None else known,
            consensus=verdict.consensus,
            annotators=verdict.annotators,
            beliefs=verdict.beliefs,
            labels_are=self.labels_are,
            checked=verdict.checked,
            kind=train.schema.kind,
            **more,
        )


def _where(rows: np.ndarray, chosen: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Row by row, whether a row is one label or a line of a matrix."""
    return np.where(rows, chosen.T, others.T).T
