"""Frozen pretrained networks that turn images and text into features."""

from jaxnoise.features._embed import embed

__all__ = ["embed"]
