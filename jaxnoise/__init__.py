"""Learning with noisy labels in JAX: robust losses, a trainer and a label audit."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxnoise._errors import DataWarning, InputError, TrainingError

if TYPE_CHECKING:
    from jaxnoise.training._fit import fit
    from jaxnoise.training._grid import Sweep
    from jaxnoise.training._optimizer import Optimizer
    from jaxnoise.training._pmap import pmap_trainer
    from jaxnoise.training._run import Run, load_run
    from jaxnoise.training._sweep import sweep

__version__ = "1.0.0"
__all__ = [
    "DataWarning",
    "InputError",
    "Optimizer",
    "Run",
    "Sweep",
    "TrainingError",
    "fit",
    "load_run",
    "pmap_trainer",
    "sweep",
]

# Loaded on first use, so that the losses and `jaxnoise --help` don't pay for Flax and Orbax.
_TRAINING = {
    "fit": "_fit",
    "Optimizer": "_optimizer",
    "pmap_trainer": "_pmap",
    "Run": "_run",
    "load_run": "_run",
    "sweep": "_sweep",
    "Sweep": "_grid",
}
_PACKAGES = (
    "schedules", "losses", "noise", "data", "models", "features", "methods", "audit", "reports",
    "recipes",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _TRAINING:
        return getattr(importlib.import_module(f"jaxnoise.training.{_TRAINING[name]}"), name)
    if name in _PACKAGES:
        return importlib.import_module(f"jaxnoise.{name}")
    raise AttributeError(f"module 'jaxnoise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_PACKAGES])
