"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.models import _hub as hub
from jaxnoise.models import _pretrained as pretrained
from jaxnoise.models._interface import Model
from jaxnoise.models._linen import BuiltInModel
from jaxnoise.models._model import ModelLike, as_model

__all__ = ["BuiltInModel", "Model", "ModelLike", "as_model", "hub", "pretrained"]
