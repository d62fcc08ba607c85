"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.methods._folds import assign_folds
from jaxnoise.methods._interface import Lessons
from jaxnoise.methods._judged import CLASSES_KEPT, Judged
from jaxnoise.methods._noise_model import log_shares
from jaxnoise.methods._registry import DGCE_LOSS, DGCE_METHOD, METHODS

__all__ = [
    "CLASSES_KEPT",
    "DGCE_LOSS",
    "DGCE_METHOD",
    "METHODS",
    "Judged",
    "Lessons",
    "assign_folds",
    "log_shares",
]
