"""Training by names: the papers' protocols as TOML recipes, as the command line runs them."""

from jaxnoise.recipes._files import names
from jaxnoise.recipes._resolve import resolve
from jaxnoise.recipes._train import sweep, train

__all__ = ["names", "resolve", "sweep", "train"]
