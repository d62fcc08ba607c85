"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.losses._auto import AutoDGCEState
from jaxnoise.losses._bind import LossLike
from jaxnoise.losses._naming import format_1_name, kind_of

__all__ = ["AutoDGCEState", "LossLike", "format_1_name", "kind_of"]
