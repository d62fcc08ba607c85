"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.models import _pretrained as pretrained
from jaxnoise.models._hub import WeightsUnavailable
from jaxnoise.models._interface import Model
from jaxnoise.models._model import ModelLike, as_model
from jaxnoise.models._tuned import TunedModel
from jaxnoise.models._wrapped import as_classifier
from jaxnoise.models.encoders._encoder import FILLER, Batch, Encoder, Kind, unit_length
from jaxnoise.models.encoders._registry import kind_of, load_encoder
from jaxnoise.models.encoders._spelling import Spelling, missing_letters, spelling
from jaxnoise.models.encoders._text_encoder import Readable, TextEncoder
from jaxnoise.models.encoders._word_encoder import WordEncoder
