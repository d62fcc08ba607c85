"""Inputs as features: by a frozen pretrained network, or by the user's function."""

from jaxnoise.features._embed import embed

__all__ = ["embed"]
