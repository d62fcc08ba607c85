"""Methods by name, and the settings that go with DGCE."""

import dataclasses
from typing import Any

from jaxnoise import losses
from jaxnoise._errors import InputError, lookup, unknown
from jaxnoise.losses import Loss
from jaxnoise.losses._internal import kind_of
from jaxnoise.methods._auto_dgce import AutoDGCE
from jaxnoise.methods._complementary import Complementary
from jaxnoise.methods._crossfit import CrossFit
from jaxnoise.methods._dividemix import DivideMix
from jaxnoise.methods._elr import ELR
from jaxnoise.methods._f_divergence import FDivergence
from jaxnoise.methods._gjs import GJS
from jaxnoise.methods._interface import Method
from jaxnoise.methods._judged import Judged, JudgedWords
from jaxnoise.methods._judged_ridge import JudgedRidge
from jaxnoise.methods._judged_sets import JudgedSets
from jaxnoise.methods._m_correction import MCorrection
from jaxnoise.methods._mixup import Mixup
from jaxnoise.methods._nlnl import NLNL
from jaxnoise.methods._plain import Plain
from jaxnoise.methods._sat import SAT
from jaxnoise.methods._small_loss import CoTeaching, JoCoR

METHODS: dict[str, Any] = {
    "plain": Plain,
    "auto_dgce": AutoDGCE,
    "mixup": Mixup,
    "elr": ELR,
    "gjs": GJS,
    "coteaching": CoTeaching,
    "jocor": JoCoR,
    "f_divergence": FDivergence,
    "sat": SAT,
    "dividemix": DivideMix,
    "nlnl": NLNL,
    "m_correction": MCorrection,
    "complementary": Complementary,
    "crossfit": CrossFit,
    "judged": Judged,
    "judged_ridge": JudgedRidge,
    "judged_sets": JudgedSets,
    "judged_words": JudgedWords,
}

# Appendix A.2 of the DGCE paper: the loss's settings, then the method's.
DGCE_LOSS: dict[str, dict[str, Any]] = {
    "mixup": {"q_start": 0.6, "q_end": 1.5},
    "elr": {"q_start": 0.1, "q_end": 0.5},
    "gjs": {"q_start": 0.2, "q_end": 1.0},
    "coteaching": {"q_start": 0.2, "q_end": 1.0},
    "jocor": {"q_start": 0.2, "q_end": 1.0},
    "f_divergence": {"q_start": 0.1, "q_end": 0.5},
    "sat": {"q_start": 0.1, "q_end": 0.5},
    "dividemix": {"q_start": 0.2, "q_end": 0.8},
    "crossfit": {"q_start": 0.0, "q_end": 0.7},  # Ours, not the appendix's.
}
DGCE_METHOD: dict[str, dict[str, float]] = {
    "mixup": {"alpha": 10.0, "beta": 1.0},
    "elr": {"weight": 2.0, "decay": 0.9},
    "coteaching": {"ramp": 50 / 200},
    "jocor": {"ramp": 50 / 200},
    "dividemix": {"warmup": 50 / 300, "agreement": 10 / 300},
}


def names() -> dict[str, str]:
    """Every name that ``bind`` takes, with a line about the method."""
    return {name: (cls.__doc__ or "").partition("\n")[0] for name, cls in METHODS.items()}


def bind(name: str, loss: str | Loss | None = None, **settings: Any) -> Method:
    """Make a method by name.

    Args:
        name: One of ``names()``.
        loss: Takes the place of the method's base loss; None leaves its published form. DGCE
            brings the method's settings from appendix A.2 of the DGCE paper, and the name
            ``"dgce"`` brings that appendix's range of q as well.
        **settings: Fields of the method's class. They win over the appendix's.

    Returns:
        The method, for ``fit``'s ``method``.

    Examples:
        >>> bind("elr", loss="dgce").weight
        2.0
    """
    cls = lookup("method", name, METHODS)
    fields = {field.name for field in dataclasses.fields(cls)}
    for setting in settings:
        if setting not in fields:
            raise unknown(f"{name} setting", setting, fields - {"loss"})
    if loss is None:
        return cls(**settings)
    if "loss" not in fields:
        raise InputError(f"{name} has no term for a loss to replace; leave the loss out")
    if not isinstance(loss, Loss):
        range_of_q = DGCE_LOSS.get(name, {}) if loss == "dgce" else {}
        loss = losses.bind(loss, **range_of_q)
    if kind_of(loss) == "dgce":
        settings = DGCE_METHOD.get(name, {}) | settings
    return cls(loss=loss, **settings)
