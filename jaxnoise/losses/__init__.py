"""Losses that resist wrong labels.

Each is a pure function ``f(logits, labels, *, <settings>, axis=-1, where=None)`` that gives one
value per example, in float32 or wider. ``bind`` joins one to its settings and schedules. The
exception is ``auto_dgce_update``, which has no settings and carries a small state instead.
"""

from jaxnoise.losses._asymmetric import ael, agce, amse, aul, jal_ce, jal_fl
from jaxnoise.losses._auto import auto_dgce_init, auto_dgce_update
from jaxnoise.losses._basic import ce, fl, gce, js, mae, poly1, rce, sce, tce, truncated_gce
from jaxnoise.losses._bind import bind
from jaxnoise.losses._combine import binary, chunked, logit_clip, normalize, weighted_sum
from jaxnoise.losses._loss import Loss
from jaxnoise.losses._negative import anl_ce, anl_entropy_reg, anl_fl, nlnl, nnce, nnfl
from jaxnoise.losses._normalized import nce, nfl, ngce, nmae, nrce
from jaxnoise.losses._sharpened import ce_lc, ce_sr, dal, eps_ce_mae, eps_fl_mae
from jaxnoise.losses._table import names
from jaxnoise.losses._tempered import btl
from jaxnoise.losses._vocabulary import gce_from_ce

__all__ = [
    "Loss",
    "ael",
    "agce",
    "amse",
    "anl_ce",
    "anl_entropy_reg",
    "anl_fl",
    "aul",
    "auto_dgce_init",
    "auto_dgce_update",
    "binary",
    "bind",
    "btl",
    "ce",
    "ce_lc",
    "ce_sr",
    "chunked",
    "dal",
    "eps_ce_mae",
    "eps_fl_mae",
    "fl",
    "gce",
    "gce_from_ce",
    "jal_ce",
    "jal_fl",
    "js",
    "logit_clip",
    "mae",
    "names",
    "nce",
    "nfl",
    "ngce",
    "nlnl",
    "nmae",
    "nnce",
    "nnfl",
    "normalize",
    "nrce",
    "poly1",
    "rce",
    "sce",
    "tce",
    "truncated_gce",
    "weighted_sum",
]
