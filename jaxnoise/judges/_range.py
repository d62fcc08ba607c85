"""A share of wrong labels, and how far the evidence leaves it open."""

import math

import numpy as np

_Z = 1.96  # Standard errors to either side, for 95%.


def share_wrong(
    revealed: float,
    floor: float,
    checked: np.ndarray,
    together: np.ndarray | None = None,
    skipped: int = 0,
) -> tuple[float, tuple[float, float]]:
    """The share, and a range in whole percent.

    Args:
        revealed: The estimate, which is kept within the range.
        floor: What the labels alone prove. Nothing in them bounds the share from above.
        checked: Whether each label of a random sample was wrong.
        together: A number for each of those, equal for labels that may have gone wrong together.
        skipped: How many more were drawn and not answered. People skip the hard ones, so the
            range allows that all of those are right, or all wrong.
    """
    low, high = floor, 1.0
    if len(checked):
        wrong, drawn = float(checked.sum()), len(checked) + skipped
        count = drawn / (1 if together is None else crowding(checked, together))
        least, high = wilson(wrong / drawn, count)[0], wilson((wrong + skipped) / drawn, count)[1]
        low = max(least, floor) if floor < checked.mean() else least
    rate = min(max(revealed, low), high)
    return rate, (math.floor(100 * low) / 100, math.ceil(100 * high) / 100)


def crowding(values: np.ndarray, groups: np.ndarray) -> float:
    """How many rows count as one, because those of a group have their luck together."""
    spread = values - values.mean()
    together = np.bincount(groups, spread)
    return max(float(together @ together / (spread @ spread + 1e-12)), 1)


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share that was measured on a random sample."""
    share, extra = min(max(share, 0.0), 1.0), _Z**2 / count
    centre = (share + extra / 2) / (1 + extra)
    reach = math.sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
    return 0.0 if share == 0 else centre - reach, min(centre + reach, 1.0)
