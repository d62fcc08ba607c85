"""The share of wrong labels, and how far the evidence leaves it open."""

import math

import numpy as np

from jaxnoise.judges._blend import Blend

_Z = 1.96  # Standard errors to either side, for 95%.


def noise_range(
    blend: Blend, score: np.ndarray, checked: np.ndarray, voted: bool
) -> tuple[float, tuple[float, float]]:
    """``checked`` says whether each label of the random sample was wrong."""
    rate, count = float(score.mean()), len(blend.rows)
    low, high = 0.0, 1.0
    if blend.beats_chance:
        low = wilson(blend.proven_rate, count)[0]
        high = wilson(max(blend.blamed_rate, blend.fitted_rate), count)[1]
    if len(checked):
        least, high = wilson(float(checked.mean()), len(checked))
        low = max(least, low) if low < checked.mean() else least
        rate = min(max(rate, low), high)
    else:
        if voted:
            low = wilson(float((score > 0.9).mean()), count)[0]
        low, high = min(low, rate), max(high, wilson(rate, count)[1])
    return rate, (math.floor(100 * low) / 100, math.ceil(100 * high) / 100)


def wilson(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share that was measured on a random sample."""
    share, extra = min(max(share, 0.0), 1.0), _Z**2 / count
    centre = (share + extra / 2) / (1 + extra)
    reach = math.sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
    return 0.0 if share == 0 else centre - reach, min(centre + reach, 1.0)
