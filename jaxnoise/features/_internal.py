"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.features._encoding import Block, blocks, cautions, encode, encode_like, weights_digest

__all__ = ["Block", "blocks", "cautions", "encode", "encode_like", "weights_digest"]
