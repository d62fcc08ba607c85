"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.pipeline._fit import fit
from jaxnoise.pipeline._sweeps._grid import Grid
from jaxnoise.pipeline._sweeps._summary import Sweep
from jaxnoise.pipeline._sweeps._sweep import sweep
from jaxnoise.pipeline._train import before_tuning, guidance, train
