"""Ways of training that go beyond a loss, and the interface for writing another."""

from jaxnoise._pytree import pytree
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._plain import Plain
from jaxnoise.methods._registry import bind, names

__all__ = ["Batch", "Epoch", "Method", "Network", "Pass", "Plain", "bind", "names", "pytree"]
