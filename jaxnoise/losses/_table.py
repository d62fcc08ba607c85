"""The papers' names for losses, with each one's defaults and ranges."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import jax
from jax.typing import ArrayLike

from jaxnoise import schedules
from jaxnoise._ranges import COUNT, NON_NEGATIVE, POSITIVE, Range
from jaxnoise.losses._asymmetric import ael, agce, amse, aul, jal_ce, jal_fl
from jaxnoise.losses._basic import ce, fl, gce, js, mae, poly1, rce, sce, tce, truncated_gce
from jaxnoise.losses._negative import anl_ce, anl_entropy_reg, anl_fl, nlnl, nnce, nnfl
from jaxnoise.losses._normalized import nce, nfl, ngce, nmae, nrce
from jaxnoise.losses._sharpened import ce_lc, ce_sr, dal, eps_ce_mae, eps_fl_mae
from jaxnoise.losses._tempered import btl

Function = Callable[..., jax.Array]

_INSIDE_UNIT = Range(0, 1, "()")
_ABOVE_ONE = Range(1, brackets="(]")

# By setting. An entry overrides those that mean something else in its paper.
RANGES = {
    **dict.fromkeys(("q", "q_start", "q_end", "alpha", "beta", "gamma", "m"), NON_NEGATIVE),
    **dict.fromkeys(("weight", "lambda0", "label_eps", "class_counts"), NON_NEGATIVE),
    **dict.fromkeys(("a", "tau", "rho", "eps", "scale"), POSITIVE),
    **dict.fromkeys(("pi", "floor"), _INSIDE_UNIT),
    **dict.fromkeys(("order", "iters", "N", "r", "rows"), COUNT),
    "k": Range(0, 1, "[)"),
    "negatives": NON_NEGATIVE,
    "log_zero": Range(high=0, brackets="[)"),
    "epsilon": Range(-1),
    "t1": Range(0, 1),
    "t2": Range(1),
    "p": Range(0, 1, "(]"),
}


@dataclasses.dataclass(frozen=True)
class Entry:
    """A named loss.

    Attributes:
        defaults: Those that differ from the function's own.
        shorthands: The paper's names for parts of a schedule, as (setting, schedule's field).
    """

    function: Function
    description: str
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    ranges: Mapping[str, Range] = dataclasses.field(default_factory=dict)
    shorthands: Mapping[str, tuple[str, str]] = dataclasses.field(default_factory=dict)


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """What a loss function takes after the logits and labels, less ``axis`` and ``where``."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError:  # An annotation that was imported for type checking only.
        signature = inspect.signature(function)
    named = list(signature.parameters.values())
    given = [p for p in named if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)][:2]
    return {
        p.name: p
        for p in named
        if p not in given and p.kind is not p.VAR_POSITIONAL and p.name not in ("axis", "where")
    }


def _pair(
    first: Function,
    second: Function,
    family: str,
    ranges: Mapping[str, Range] | None = None,
    **defaults: float,
) -> Entry:
    """``alpha * first + beta * second``, with the settings of both side by side."""
    own = {part: parameters(part) for part in (first, second)}

    def pair(
        logits: ArrayLike,
        labels: ArrayLike,
        *,
        alpha: ArrayLike = 1.0,
        beta: ArrayLike = 1.0,
        axis: int = -1,
        where: ArrayLike | None = None,
        **settings: ArrayLike,
    ) -> jax.Array:
        a, b = (
            part(logits, labels, axis=axis, where=where, **{name: settings[name] for name in names})
            for part, names in own.items()
        )
        return a * alpha + b * beta

    *shared, _ = inspect.signature(pair).parameters.values()
    pair.__signature__ = inspect.Signature([*shared, *own[first].values(), *own[second].values()])  # type: ignore[attr-defined]
    description = f"{family}: alpha * {first.__name__} + beta * {second.__name__}"
    return Entry(pair, description, defaults, ranges or {})


_Q_ENDS = {"q_start": ("q", "start"), "q_end": ("q", "end")}
_AGCE = {"q": POSITIVE}
_AUL = {"a": _ABOVE_ONE, "q": POSITIVE}
_AMSE = {"a": Range(1)}

LOSSES = {
    "ce": Entry(ce, "Cross entropy; memorises wrong labels"),
    "mae": Entry(mae, "Mean absolute error; robust, but slow to learn"),
    "fl": Entry(fl, "Focal loss"),
    "gce": Entry(gce, "Generalized cross entropy: ce at q = 0, mae at q = 1"),
    "dgce": Entry(
        gce,
        "Dynamic GCE: q rises from q_start to q_end along a cosine",
        {"q": schedules.cosine(0.6, 1.5)},
        shorthands=_Q_ENDS,
    ),
    "dal": Entry(
        dal,
        "Dynamics-aware loss: q rises linearly, with bootstrapping once it passes 1",
        {"q": schedules.linear(0.8, 2.0)},
        {"q": POSITIVE, "q_start": Range(0, 1, "(]"), "q_end": _ABOVE_ONE},
        _Q_ENDS,
    ),
    "truncated_gce": Entry(truncated_gce, "GCE that ignores labels with probability below k"),
    "rce": Entry(rce, "Reverse cross entropy"),
    "sce": Entry(sce, "Symmetric cross entropy: alpha * ce + beta * rce"),
    "poly1": Entry(poly1, "Poly-1: ce + epsilon * mae"),
    "tce": Entry(tce, "Taylor cross entropy"),
    "js": Entry(js, "Jensen-Shannon divergence to the label"),
    "btl": Entry(btl, "Bi-tempered logistic loss"),
    "nlnl": Entry(nlnl, "Negative learning from randomly drawn other classes"),
    "nce": Entry(nce, "Normalized cross entropy"),
    "nmae": Entry(nmae, "Normalized mean absolute error"),
    "nrce": Entry(nrce, "Normalized reverse cross entropy; equals nmae"),
    "nfl": Entry(nfl, "Normalized focal loss"),
    "ngce": Entry(ngce, "Normalized generalized cross entropy"),
    "nce+rce": _pair(nce, rce, "Active-passive", beta=0.1),
    "nce+mae": _pair(nce, mae, "Active-passive"),
    "nfl+rce": _pair(nfl, rce, "Active-passive"),
    "nfl+mae": _pair(nfl, mae, "Active-passive"),
    "ngce+rce": _pair(ngce, rce, "Active-passive"),
    "ngce+mae": _pair(ngce, mae, "Active-passive"),
    "nfl+nce": _pair(nfl, nce, "Two active losses, a control"),
    "mae+rce": _pair(mae, rce, "Two passive losses, a control"),
    "agce": Entry(agce, "Asymmetric generalized cross entropy", ranges=_AGCE),
    "aul": Entry(aul, "Asymmetric unhinged loss", ranges=_AUL),
    "ael": Entry(ael, "Asymmetric exponential loss"),
    "nce+agce": _pair(nce, agce, "Asymmetric pair", _AGCE, beta=0.4, a=6.0, q=1.5),
    "nce+aul": _pair(nce, aul, "Asymmetric pair", _AUL, beta=4.0, a=6.3, q=1.5),
    "nce+ael": _pair(nce, ael, "Asymmetric pair", beta=4.0, a=5.0),
    "ce+sr": Entry(
        ce_sr,
        "Cross entropy with a growing sparsity penalty",
        {"weight": schedules.exponential(1.5, 1.02)},
        shorthands={
            "lambda0": ("weight", "start"),
            "rho": ("weight", "rate"),
            "r": ("weight", "every"),
        },
    ),
    "ce+lc": Entry(ce_lc, "Cross entropy after LogitClip"),
    "nnce": Entry(nnce, "Normalized negative cross entropy"),
    "nnfl": Entry(nnfl, "Normalized negative focal loss"),
    "anl_ce": Entry(anl_ce, "Active negative loss: alpha * nce + beta * nnce"),
    "anl_fl": Entry(anl_fl, "Active negative loss: alpha * nfl + beta * nnfl"),
    "amse": Entry(amse, "Asymmetric mean squared error", ranges=_AMSE),
    "jal_ce": Entry(jal_ce, "Joint asymmetric loss: alpha * nce + beta * amse", ranges=_AMSE),
    "jal_fl": Entry(jal_fl, "Joint asymmetric loss: alpha * nfl + beta * amse", ranges=_AMSE),
    "eps_ce+mae": Entry(eps_ce_mae, "Epsilon-softmax cross entropy with the L1 distance"),
    "eps_fl+mae": Entry(eps_fl_mae, "Epsilon-softmax focal loss with the L1 distance"),
}

# A regulariser ignores the labels, so it can be bound but is not offered as a loss to train on.
BINDABLE = LOSSES | {"anl_entropy_reg": Entry(anl_entropy_reg, "ANL's class-balance term")}


def names() -> dict[str, str]:
    """Every loss that has a name, with a line about it.

    Examples:
        >>> names()["nce+rce"]
        'Active-passive: alpha * nce + beta * rce'
    """
    return {name: entry.description for name, entry in LOSSES.items()}
