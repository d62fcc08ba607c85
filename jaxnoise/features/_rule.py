"""What a rule for a kind of column is, what it is given, and how it speaks to the user."""

import collections
import dataclasses
import functools
import re
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from jaxnoise._messages import listed, warn
from jaxnoise.data._internal import MISSING, Numbers, fold, texts

# An embedding's rows get this length, so that it weighs as much as 16 numeric columns: a stray
# number beside a text cannot drown it, and a telling one is as strong as the text's main theme.
EMBEDDING_LENGTH = 4.0
READABLE_SHARE = 0.9  # Of the filled cells, for a column to be taken as dates or lists.


class Topic(NamedTuple):
    """Something to say once, of all the columns that it is true of."""

    sentence: str  # With {} where the columns go.
    is_caution: bool = True  # Whether it bears on the results, so that the run keeps it.


class Job:
    """The encoding of one data set: its settings, and what is noticed on the way."""

    def __init__(
        self,
        *,
        training: bool,
        progress: bool,
        backbone: str | None = None,
        distributed: bool = False,
    ) -> None:
        self.training, self.progress, self.backbone = training, progress, backbone
        self.distributed = distributed  # Whether every process takes a share. See ``in_shares``.
        self._subjects: dict[Topic, list[str]] = collections.defaultdict(list)

    def note(self, topic: Topic, subject: str) -> None:
        if subject not in self._subjects[topic]:
            self._subjects[topic].append(subject)

    def say(self, origin: str) -> list[str]:
        """Warns of each topic, and returns the cautions as whole sentences."""
        cautions = []
        for topic, subjects in self._subjects.items():
            sentence = topic.sentence.format(listed(subjects, 5))
            warn(f"{origin}: {sentence}")
            if topic.is_caution:
                cautions.append(f"{sentence[0].upper()}{sentence[1:]}.")
        return cautions


@dataclasses.dataclass(eq=False)
class Cells:
    """One column of one data set."""

    name: str
    raw: np.ndarray
    ids: np.ndarray
    job: Job
    reader: Numbers | None = None  # None for a column of a plain array.
    _numbers: dict[str | None, np.ndarray] = dataclasses.field(default_factory=dict)

    def numbers(self, usual_mark: str | None = None) -> np.ndarray:
        """float64, with NaN where a cell is no number."""
        if self.reader is None:
            return self.raw.astype(np.float64)
        mark = self.mark or usual_mark
        if mark not in self._numbers:
            self._numbers[mark] = self.reader.read(self.name, usual_mark)
        return self._numbers[mark]

    @property
    def mark(self) -> str | None:
        """The decimal mark that the table shows for this column."""
        return self.reader.mark(self.name) if self.reader else None

    @property
    def is_empty(self) -> bool:
        return bool(np.isnan(self.numbers()).all()) and self.counts.keys() <= MISSING

    @functools.cached_property
    def texts(self) -> list[str]:
        return texts(self.raw)

    @functools.cached_property
    def folded(self) -> list[str]:
        """The texts without differences of letter case and spacing."""
        folded = {text: fold(text) for text in set(self.texts)}
        return [folded[text] for text in self.texts]

    @functools.cached_property
    def counts(self) -> collections.Counter[str]:
        """How many rows hold each folded text. Empty cells are not counted."""
        return collections.Counter(filter(None, self.folded))

    @property
    def header_words(self) -> list[str]:
        """``customerID`` and ``Customer_id`` both give ``["customer", "id"]``."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return re.findall(r"[^\W_]+|#", spaced.lower())

    def note(self, topic: Topic, detail: str = "") -> None:
        name = f"column {self.name}" if self.reader is None else repr(self.name)
        self.job.note(topic, f"{name} ({detail})" if detail else name)

    def note_rows(self, topic: Topic, rows: np.ndarray) -> None:
        """Names the rows under a mask, if there are any, and shows one of their cells."""
        if rows.any():
            shown = max(texts(self.raw[rows][:100]), key=bool)[:30]
            example = f": {shown}" if shown else ""
            self.note(topic, f"id {listed(self.ids[rows], 3)}{example}")


@dataclasses.dataclass(frozen=True)
class Rule:
    """How one column becomes inputs.

    Runs store a rule's fields, leaving out those at their default. So neither a default nor what
    ``apply`` makes of the fields may ever change: add a field instead.
    """

    kind: ClassVar[str]  # What it is stored as.
    name: str

    @property
    def width(self) -> int:
        raise NotImplementedError

    @property
    def reads_numbers(self) -> bool:
        """Whether a column of an array can stand for the table's."""
        return False

    def apply(self, cells: Cells) -> np.ndarray:
        """The inputs, ``[rows, width]``."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        fields = [(field, getattr(self, field.name)) for field in dataclasses.fields(self)]
        return {"kind": self.kind} | {
            field.name: list(value) if isinstance(value, tuple) else value
            for field, value in fields
            if value != field.default
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {
            key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()
        }
        del fields["kind"]
        return cls(**fields)


def rounded(value: float) -> float:
    """To four digits, which do not depend on the order in which a machine adds."""
    return float(f"{value:.4g}")
