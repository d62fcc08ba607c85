"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.features._embed import EncoderLike
from jaxnoise.features._encoding import (
    blocks,
    cautions,
    encode,
    encode_for_tuning,
    encode_like,
    weights_digest,
)
from jaxnoise.features._groups import grouped, grouped_as
from jaxnoise.features._load import load, load_like
from jaxnoise.features._own import EncoderFunction
from jaxnoise.features._plain import encode_plainly
from jaxnoise.features._rule import EMBEDDING_LENGTH
from jaxnoise.features._text_reading import TextReading, text_reading
from jaxnoise.features._units import are_measurements, is_all_learnt, units_of
from jaxnoise.features._wording_rule import Wording
