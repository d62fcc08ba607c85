"""Methods by name."""

from typing import Any

from jaxnoise import losses
from jaxnoise._errors import lookup
from jaxnoise.methods._interface import Method
from jaxnoise.methods._plain import Plain

# Appendix A.2 of the DGCE paper.
DGCE_LOSS: dict[str, dict[str, float]] = {
    "mixup": {"q_start": 0.6, "q_end": 1.5},
    "elr": {"q_start": 0.1, "q_end": 0.5},
    "gjs": {"q_start": 0.2, "q_end": 1.0},
    "coteaching": {"q_start": 0.2, "q_end": 1.0},
    "jocor": {"q_start": 0.2, "q_end": 1.0},
    "f_divergence": {"q_start": 0.1, "q_end": 0.5},
    "sat": {"q_start": 0.1, "q_end": 0.5},
    "dividemix": {"q_start": 0.2, "q_end": 0.8},
}

METHODS: dict[str, Any] = {"plain": Plain}


def names() -> dict[str, str]:
    """Every method's name, with a line about it."""
    return {name: cls.__doc__.splitlines()[0] for name, cls in METHODS.items()}


def bind(name: str, loss: Any = None, **settings: Any) -> Method:
    """Make a method by name."""
    return lookup("method", name, METHODS)(loss=losses.bind(loss or "ce"), **settings)
