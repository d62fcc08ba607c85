"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.judges._copies import Copies
from jaxnoise.judges._evidence import Evidence
from jaxnoise.judges._neighbours import Neighbours, chunks
from jaxnoise.judges._panel import Judge, one_hot
from jaxnoise.judges._verdict import Verdict, given_labels, weigh

__all__ = [
    "Copies",
    "Evidence",
    "Judge",
    "Neighbours",
    "Verdict",
    "chunks",
    "given_labels",
    "one_hot",
    "weigh",
]
