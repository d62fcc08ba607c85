"""A loss as the trainers use it."""

import dataclasses
from typing import Any

from jaxnoise import schedules
from jaxnoise._clock import is_scheduled
from jaxnoise._errors import InputError
from jaxnoise.losses._basic import truncated_gce
from jaxnoise.losses._binary import binary
from jaxnoise.losses._loss import Loss
from jaxnoise.losses._vocabulary import chunked

UNTRUNCATED_SHARE = 1 / 3  # Of the run.


def is_binary(loss: Loss) -> bool:
    return any(part._program.function is binary for part in loss._parts())


def q_of(loss: Loss) -> Any:
    """The q to log: the loss's own, or that of the first loss inside it. None if there is none."""
    return next((part._traced["q"] for part in loss._parts() if "q" in part._traced), None)


def require_logits(loss: Loss) -> None:
    if any(part._program.function is chunked for part in loss._parts()):
        raise InputError(
            f"{loss.name} takes hidden states and a kernel, so it belongs in a step of your own; "
            "here the model gives logits, so pass the loss that is inside it"
        )


def for_fit(loss: Loss, has_sets: bool = False) -> Loss:
    """The loss for a run that starts from random weights, and has a logit for each class."""
    require_logits(loss)
    traced: dict[str, Any] = {
        k: for_fit(v, has_sets) if isinstance(v, Loss) else v for k, v in loss._traced.items()
    }
    if loss._program.function is binary and not has_sets:  # A yes or no is then two classes.
        return traced["loss"]
    if loss._program.function is truncated_gce and not is_scheduled(traced["k"]):
        # An untrained network believes no label enough, and would get no gradient at all.
        traced["k"] = schedules.piecewise([0.0, traced["k"]], [UNTRUNCATED_SHARE])
    return dataclasses.replace(loss, _traced=traced)
