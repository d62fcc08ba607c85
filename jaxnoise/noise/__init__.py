"""Label noise and backdoor triggers for experiments, in NumPy on the host."""

from jaxnoise.noise._backdoor import add_trigger, poison, success_rate
from jaxnoise.noise._corrupt import corrupt
from jaxnoise.noise._transitions import observed_transitions, transition_matrix

__all__ = [
    "add_trigger",
    "corrupt",
    "observed_transitions",
    "poison",
    "success_rate",
    "transition_matrix",
]
