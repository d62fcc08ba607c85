"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.features._encoding import blocks, cautions, encode, encode_like, weights_digest

__all__ = ["blocks", "cautions", "encode", "encode_like", "weights_digest"]
