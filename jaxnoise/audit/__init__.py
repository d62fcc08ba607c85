"""Find the wrong labels in a data set."""

from jaxnoise.audit._findings import Findings

__all__ = ["Findings"]
