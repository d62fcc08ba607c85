"""What depends on the kind of labels. The search, the folds and the judges serve any kind."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import scipy.sparse

from jaxnoise.estimates._internal import Beliefs
from jaxnoise.judges._findings import Annotators, Consensus, Findings
from jaxnoise.judges._panel import Opinion, Targets

Ask = Callable[[Targets], list[Opinion]]  # Trains the judges, and gives their opinions.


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
    consensus: Consensus | None = None
    annotators: Annotators | None = None


class Labelling(Protocol):
    @property
    def targets(self) -> Targets: ...

    def weigh(self, ask: Ask, copy_of: np.ndarray | None, groups: np.ndarray | None) -> Verdict:
        """Ask the judges, as often as needed, and weigh their opinions against the labels."""
        ...

    def findings(self, verdict: Verdict) -> Findings:
        """The verdict in the user's own label values."""
        ...
