"""Ways of training that go beyond a loss, and the interface for writing another."""

from jaxnoise._pytree import pytree
from jaxnoise.methods._auto_dgce import AutoDGCE
from jaxnoise.methods._complementary import Complementary
from jaxnoise.methods._crossfit import CrossFit
from jaxnoise.methods._dividemix import DivideMix
from jaxnoise.methods._elr import ELR
from jaxnoise.methods._f_divergence import FDivergence
from jaxnoise.methods._gjs import GJS
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._judged import Judged, JudgedWords
from jaxnoise.methods._judged_ridge import JudgedRidge
from jaxnoise.methods._judged_sets import JudgedSets
from jaxnoise.methods._m_correction import MCorrection
from jaxnoise.methods._mixup import Mixup
from jaxnoise.methods._nlnl import NLNL
from jaxnoise.methods._plain import Plain
from jaxnoise.methods._registry import bind, names
from jaxnoise.methods._sat import SAT
from jaxnoise.methods._small_loss import CoTeaching, JoCoR

__all__ = [
    "ELR",
    "GJS",
    "NLNL",
    "SAT",
    "AutoDGCE",
    "Batch",
    "CoTeaching",
    "Complementary",
    "CrossFit",
    "DivideMix",
    "Epoch",
    "FDivergence",
    "JoCoR",
    "Judged",
    "JudgedRidge",
    "JudgedSets",
    "JudgedWords",
    "MCorrection",
    "Method",
    "Mixup",
    "Network",
    "Pass",
    "Plain",
    "bind",
    "names",
    "pytree",
]
