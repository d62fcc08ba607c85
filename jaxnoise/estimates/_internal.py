"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.estimates._folds import assign_folds
from jaxnoise.estimates._noise_model import NoiseModel, Transition, fit_noise_model
from jaxnoise.estimates._ridge import (
    GAUSSIAN_PENALTY,
    PENALTY,
    HeldOutRidge,
    gaussian_kernel,
    linear_kernel,
    sharpened,
)
from jaxnoise.estimates._sets import Sets, Values, best_thresholds, most_probable
from jaxnoise.estimates._tables import (
    CLASSES_KEPT,
    Beliefs,
    chunks,
    is_given,
    log_shares,
    one_hot,
    positions_of,
)
from jaxnoise.estimates._threads import in_parallel, on_one_core
from jaxnoise.estimates._units import Units, array_units, part_skill, weighed_units
