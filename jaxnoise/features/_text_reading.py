"""How a run reads its text, if it reads nothing else."""

from typing import NamedTuple

from jaxnoise.data import Schema
from jaxnoise.features._tables import stored_rules
from jaxnoise.features._text_rule import Ngrams, Text
from jaxnoise.features._wording_rule import Wording


class TextReading(NamedTuple):
    columns: list[str]  # Only a fine-tuned network reads several as one text.
    length: int | None = None  # Of a fine-tuned network's rows. None for a frozen one.
    is_whole: bool = False  # Whether a long text is read to its end.
    wording: Wording | None = None


def text_reading(schema: Schema) -> TextReading | None:
    """None unless a single text makes all of an example's inputs."""
    encoding = schema.encoding or {}
    if "function" in encoding:
        return None
    if tokens := encoding.get("tokens"):
        return TextReading(tokens["columns"], length=tokens["length"])
    match stored_rules(encoding.get("columns", [])):
        case [Ngrams(name=name)]:
            return TextReading([name], is_whole=True)
        case [Text(name=name, whole=whole)]:
            return TextReading([name], is_whole=whole)
        case [Text(name=name, whole=whole), Wording() as wording]:
            return TextReading([name], is_whole=whole, wording=wording)
    return None
