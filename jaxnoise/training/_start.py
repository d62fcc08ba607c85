"""Beginning a run from another run's weights."""

from typing import Any

import jax
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.models._internal import Model
from jaxnoise.runs._internal import Weights


def starting_weights(fresh: Weights, trained: Weights, model: Model) -> Weights:
    """The trained weights, but for a last layer that has another number of classes."""
    old = dict(jax.tree.leaves_with_path(trained))

    def taken(path: Any, array: Any) -> Any:
        if path in old and np.shape(old[path]) == array.shape:
            return old[path]
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        is_head = model.spec is not None and array.shape[-1] == model.spec["num_classes"]
        if is_head and path in old and np.shape(old[path])[:-1] == array.shape[:-1]:
            return array
        raise InputError(
            f"the run in start_from has no {name} of shape {list(array.shape)}; "
            f"leave the model out, so that this run gets the same one, on inputs of the same shape"
        )

    return jax.tree.map_with_path(taken, fresh)
