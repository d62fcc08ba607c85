"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.training import _process as process
from jaxnoise.training._complete import complete
from jaxnoise.training._inputs import data_of
from jaxnoise.training._loop._progress import Progress
from jaxnoise.training._loop._signals import sigterm_unwinds
from jaxnoise.training._loop._train import Session, opened
from jaxnoise.training._optimizer import Optimizer, OptimizerLike, as_optimizer, describe_optimizer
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
from jaxnoise.training._settings import PARTS, Settings, merged, nested
from jaxnoise.training._spec import Guidance, Spec
