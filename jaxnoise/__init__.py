"""Learning with noisy labels in JAX: robust losses, a trainer and a label audit."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxnoise._errors import DataWarning, InputError, TrainingError

if TYPE_CHECKING:
    from jaxnoise.pipeline._internal import Sweep, fit, sweep
    from jaxnoise.runs._internal import Run, load_run
    from jaxnoise.training._internal import Optimizer, pmap_trainer

__version__ = "3.0.0"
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
_HOMES = {
    **dict.fromkeys(("Run", "load_run"), "runs"),
    **dict.fromkeys(("Optimizer", "pmap_trainer"), "training"),
    **dict.fromkeys(("Sweep", "fit", "sweep"), "pipeline"),
}
_PACKAGES = (
    "schedules", "losses", "noise", "data", "models", "features", "methods", "audit", "reports",
    "recipes",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"jaxnoise.{_HOMES[name]}._internal"), name)
    if name in _PACKAGES:
        return importlib.import_module(f"jaxnoise.{name}")
    raise AttributeError(f"module 'jaxnoise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_PACKAGES])
