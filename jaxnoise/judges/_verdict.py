"""What the judges, any votes and any trusted labels say together."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.judges._blend import Blend
from jaxnoise.judges._panel import Judge
from jaxnoise.judges._posterior import Inputs, Posterior, Reading
from jaxnoise.judges._votes import Consensus, combine_votes

_Z = 1.96  # Standard errors to either side, for 95%.


class Verdict(NamedTuple):
    blend: Blend
    posterior: Posterior
    noise_rate: float  # Of the labels as they were given, before any trusted one replaced them.
    noise_rate_range: tuple[float, float]
    consensus: Consensus | None


def given_labels(train: Dataset) -> np.ndarray:
    """The labels before any trusted one replaced them."""
    labels, trusted = np.asarray(train.labels), train.trusted
    return labels if trusted is None else np.where(trusted.known, trusted.given, labels)


def weigh(
    judges: Sequence[Judge],
    train: Dataset,
    *,
    inputs: Inputs,
    copy_of: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    recalibrate: bool = True,
) -> Verdict:
    """Judge the labels as they were given. ``Reading`` and ``Blend`` explain the keywords."""
    classes, right, trusted = train.num_classes, np.asarray(train.labels), train.trusted
    given = given_labels(train)
    blend = Blend(judges, given, classes, groups, recalibrate)
    consensus = None
    if train.votes is not None:
        known = None if trusted is None else np.where(trusted.known, right, -1)
        belief = np.exp(blend.log_belief(np.arange(len(given)))).T
        consensus = combine_votes(train.votes, len(given), classes, belief, known)
    voted = None if consensus is None else consensus.posterior
    posterior = Reading(blend, given, classes, inputs, copy_of, trusted, right, voted).posterior()

    rate, count = float(posterior.score.mean()), len(blend.rows)
    low, high = _range_by_labels(blend)
    if trusted is not None and trusted.spot_check.any():
        wrong = (given != right)[trusted.spot_check]
        least, high = wilson(float(wrong.mean()), len(wrong))
        low = max(least, low) if low < wrong.mean() else least
        rate = min(max(rate, low), high)
    else:
        if consensus is not None:
            low = wilson(float((posterior.score > 0.9).mean()), count)[0]
        low, high = min(low, rate), max(high, wilson(rate, count)[1])
    rounded = math.floor(100 * low) / 100, math.ceil(100 * high) / 100
    return Verdict(blend, posterior, rate, rounded, consensus)


def _range_by_labels(blend: Blend) -> tuple[float, float]:
    """From the noise that the labels prove to the noise if every disagreement is a wrong label."""
    if not blend.beats_chance:
        return 0.0, 1.0
    count, most = len(blend.rows), max(blend.blamed_rate, blend.fitted_rate)
    return wilson(blend.proven_rate, count)[0], wilson(most, count)[1]


def wilson(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share that was measured on a random sample."""
    share, extra = min(max(share, 0.0), 1.0), _Z**2 / count
    centre = (share + extra / 2) / (1 + extra)
    reach = math.sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
    return 0.0 if share == 0 else centre - reach, min(centre + reach, 1.0)
