"""Self-contained HTML pages of audits and runs, and a plot of memorization."""

from jaxnoise.reports._audit import write_audit
from jaxnoise.reports._memorization import plot_memorization
from jaxnoise.reports._runs import write_runs

__all__ = ["plot_memorization", "write_audit", "write_runs"]
