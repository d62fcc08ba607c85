"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.losses._auto import AutoDGCEState
from jaxnoise.losses._binary import no_and_yes, per_logit
from jaxnoise.losses._bind import LossLike
from jaxnoise.losses._naming import function_name, kind_of, parts_of, wrapper_name
from jaxnoise.losses._training import for_fit, is_binary, q_of, require_logits
from jaxnoise.losses._wrappers import WRAPPERS
