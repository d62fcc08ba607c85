"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.recipes._train import request_for
