"""What a run may use where an example has several labels, or is a word."""

import dataclasses

import numpy as np

from jaxnoise import losses, methods
from jaxnoise._errors import InputError
from jaxnoise.data import Dataset
from jaxnoise.losses._internal import is_binary
from jaxnoise.methods._internal import METHODS
from jaxnoise.training._settings import Settings

THRESHOLDS_HOLDOUT = 0.1
_NAMES = {cls: name for name, cls in METHODS.items()}
_NEED_ONE_CLASS = {"noise": "--noise", "backdoor": "--backdoor"}


def refuse_for_sets(settings: Settings, train: Dataset) -> None:
    asked = [flag for part, flag in _NEED_ONE_CLASS.items() if "kind" in settings.get(part, {})]
    asked += ["balanced_examples"] * bool(settings.get("balanced_examples"))
    if asked and train.schema.kind == "set":
        raise InputError(
            f"{asked[0]} needs one class for each example, and these have sets of labels; "
            "leave it out"
        )


def judged_method(train: Dataset, jitter: float) -> methods.Method:
    by_kind = {"class": methods.Judged, "set": methods.JudgedSets, "word": methods.JudgedWords}
    return by_kind[train.schema.kind](jitter)


def for_kind(method: methods.Method, train: Dataset) -> methods.Method:
    """The method, with its loss as a yes or no for each label if there may be several."""
    if train.schema.kind != "set":
        if isinstance(method, methods.JudgedSets):
            raise InputError("judged_sets needs several labels an example; use --method judged")
        return method
    if isinstance(method, methods.Plain):
        loss = method.loss
        return dataclasses.replace(method, loss=loss if is_binary(loss) else losses.binary(loss))
    if (name := _NAMES.get(type(method), "judged_sets")) != "judged_sets":
        raise InputError(
            f"the method {name} needs one class for each example, and these have sets of labels; "
            "leave --method out, or give only a --loss, such as dgce"
        )
    return method


def least_holdout(method: methods.Method, train: Dataset) -> float:
    """Thresholds are set on held-out labels, unless the judges have set them."""
    needs_rows = train.schema.kind == "set" and not isinstance(method, methods.JudgedSets)
    return method.holdout or THRESHOLDS_HOLDOUT * needs_rows


def class_counts(train: Dataset) -> np.ndarray:
    """How many examples have each class or, among sets, how many labels are a no and a yes."""
    classes = 2 if train.schema.kind == "set" else train.num_classes
    return np.bincount(np.ravel(np.asarray(train.labels)), minlength=classes)
