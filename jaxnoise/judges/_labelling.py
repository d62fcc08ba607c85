"""What depends on the kind of labels. The search, the folds and the judges serve any kind."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import scipy.sparse

from jaxnoise.estimates._internal import Beliefs
from jaxnoise.judges._findings import Annotators, Consensus, Findings
from jaxnoise.judges._panel import Opinion, Targets
from jaxnoise.judges._similarity import Similarity

Ask = Callable[[Targets], list[Opinion]]  # Trains the judges, and gives their opinions.


class Context(NamedTuple):
    """What the inputs say of the examples, apart from any label."""

    similarity: Callable[[], Similarity] | None = None
    copy_of: np.ndarray | None = None
    groups: np.ndarray | None = None


class Verdict(NamedTuple):
    """What the judges, any votes and any trusted labels say together."""

    score: np.ndarray  # [N]: the probability that the label, as it was given, is wrong.
    rival: np.ndarray  # [N]: what to suggest in its place.
    truth: scipy.sparse.csr_array  # [N, K]: the probability of each true class.
    noise_rate: float
    noise_rate_range: tuple[float, float]
    tiers: tuple[float, float] | None  # The scores above which a label is likely, and doubtful.
    cautions: tuple[str, ...] = ()
    beliefs: Beliefs | None = None
    judges: dict[str, float] | None = None
    support: np.ndarray | None = None  # [N]: the belief in the label, by the inputs alone.
    consensus: Consensus | None = None
    annotators: Annotators | None = None


class Labelling(Protocol):
    @property
    def targets(self) -> Targets: ...

    @property
    def known(self) -> np.ndarray: ...

    def weigh(self, ask: Ask, context: Context) -> Verdict:
        """Ask the judges, as often as needed, and weigh their opinions against the labels."""
        ...

    def findings(self, verdict: Verdict, no_class: np.ndarray) -> Findings:
        """The verdict in the user's own values. ``no_class`` is the chance that none fits."""
        ...
