"""The chance that an example belongs to no class, because it is off topic or junk.

Such an example lies far from every class, and its label has nothing to do with it. A rare example
lies far too, but the judges still predict its label. So the labels show how the share of such
examples grows with the distance, and where no class is missing they show that it does not.
"""

import numpy as np
import scipy.special

_FEWEST_ROWS = 20
# Until the labels say otherwise, half of the examples this many deviations out have no class,
# give or take one, and the odds grow by this much with each deviation.
_USUAL_REACH, _GROWTH = 4.0, 3.0
_LEAST_REACH = 2.5


def chance_of_no_class(
    remoteness: np.ndarray, support: np.ndarray, shares: np.ndarray, slips: float
) -> np.ndarray:
    """For each example.

    Args:
        remoteness: From ``find_outliers``.
        support: The judges' belief in each example's label.
        shares: How common each example's label is.
        slips: The share of the labels that are wrong although the example has a class.
    """
    squares = remoteness.clip(1e-3, 0.999) ** 2
    log_odds = np.log(squares / (1 - squares))
    low, middle, high = np.quantile(log_odds, [0.25, 0.5, 0.75])
    if len(log_odds) < _FEWEST_ROWS or high <= low:
        return np.zeros(len(log_odds))
    deviations = (log_odds - middle) / (high - low) * 1.35  # A normal's quartiles lie 1.35 apart.
    unrelated = np.log(shares / ((1 - slips) * support + slips * shares + 1e-12))

    def loss(reach: float) -> float:
        prior = _GROWTH * (deviations - reach)
        gains = np.logaddexp(0, prior + unrelated) - np.logaddexp(0, prior)
        return float((reach - _USUAL_REACH) ** 2 / 2 - gains.sum())

    # Among few classes, a hard example's label looks unrelated too, so only distance can tell.
    nearest = _LEAST_REACH + 3 * shares.mean()
    reach = min(np.linspace(nearest, 7, 46).tolist(), key=loss)
    return scipy.special.expit(_GROWTH * (deviations - reach) + unrelated)
