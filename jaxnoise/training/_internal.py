"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.training import _process as process
from jaxnoise.training._complete import complete
from jaxnoise.training._fit import fit
from jaxnoise.training._inputs import evidence_of
from jaxnoise.training._loop._progress import Progress
from jaxnoise.training._loop._train import train
from jaxnoise.training._optimizer import Optimizer
from jaxnoise.training._pmap import pmap_trainer
from jaxnoise.training._request import (
    NUMBERS,
    OPTIONS,
    RUNNING,
    Request,
    Source,
    ask,
    check,
    reading_of,
    source_of,
    taken,
)
from jaxnoise.training._settings import Settings, merged, nested
from jaxnoise.training._sweeps._grid import Grid
from jaxnoise.training._sweeps._summary import Sweep
from jaxnoise.training._sweeps._sweep import sweep

__all__ = [
    "NUMBERS",
    "OPTIONS",
    "RUNNING",
    "Grid",
    "Optimizer",
    "Progress",
    "Request",
    "Settings",
    "Source",
    "Sweep",
    "ask",
    "check",
    "complete",
    "evidence_of",
    "fit",
    "merged",
    "nested",
    "pmap_trainer",
    "process",
    "reading_of",
    "source_of",
    "sweep",
    "taken",
    "train",
]
