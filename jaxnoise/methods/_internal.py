"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.methods._folds import assign_folds
from jaxnoise.methods._noise_model import fit_noise_model, log_shares
from jaxnoise.methods._registry import DGCE_LOSS, DGCE_METHOD, METHODS

__all__ = ["DGCE_LOSS", "DGCE_METHOD", "METHODS", "assign_folds", "fit_noise_model", "log_shares"]
