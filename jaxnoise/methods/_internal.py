"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.methods._judged import Judged
from jaxnoise.methods._judged_ridge import JudgedRidge
from jaxnoise.methods._registry import DGCE_LOSS, DGCE_METHOD, METHODS
