"""The figures of an epoch's record, and the warnings that a finished run owes its user."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jaxnoise._clock import Clock, is_scheduled, resolve
from jaxnoise._messages import warn
from jaxnoise.data import Dataset
from jaxnoise.data._internal import spans
from jaxnoise.losses import Loss
from jaxnoise.training._optimizer import Optimizer
from jaxnoise.training._spec import Rules

CLASSES_NAMED = 5


def agree(predicted: np.ndarray, labels: Any) -> np.ndarray:
    """For each example. A set of labels must be right as a whole."""
    return (predicted == labels).reshape(len(labels), -1).all(1)


def accuracy(logits: np.ndarray, labels: Any) -> float:
    return float(agree(logits.argmax(-1) if labels.ndim == 1 else logits > 0, labels).mean())


def f1(predicted: np.ndarray, test: Dataset) -> float:
    """For sets, the mean over the labels that occur; for tags that mark spans, of whole spans."""
    if test.words is None:
        labels = np.asarray(test.labels)
        sizes = predicted.sum(0) + labels.sum(0)
        return float(
            (2 * (predicted & labels).sum(0) / sizes.clip(1)).sum()
            / max(np.count_nonzero(sizes), 1)
        )
    names = np.array(test.schema.class_names or test.classes, object)
    starts = np.flatnonzero(~test.words.follows)
    found, wanted = (
        set(spans(np.insert(names[tags], starts, "O").tolist()))
        for tags in (predicted, np.asarray(test.labels))
    )
    return 2 * len(found & wanted) / max(len(found) + len(wanted), 1)


def test_accuracies(logits: np.ndarray, labels: Any) -> dict[str, float]:
    """Of the networks together and, if there are several, of each."""
    figures = {"test_accuracy": accuracy(logits.mean(0), labels)}
    if len(logits) > 1:
        for number, own in enumerate(logits, 1):
            figures[f"network{number}_test_accuracy"] = accuracy(own, labels)
    return figures


def fit_accuracies(predicted: np.ndarray, train: Dataset, ids: np.ndarray) -> dict[str, float]:
    """How often the given label was predicted: overall, and where it is right and wrong."""
    given = np.asarray(train.labels)[ids]
    fitted = agree(predicted[ids], given)
    figures = {"train_accuracy": float(fitted.mean())}
    if train.true_labels is not None:
        right = given == train.true_labels[ids]
        for name, rows in (("right", right), ("wrong", ~right)):
            if rows.any():
                figures[f"{name}_label_accuracy"] = float(fitted[rows].mean())
    return figures


@jax.jit
def scheduled_values(rules: Rules, run: Clock, stage: Clock) -> dict[str, Any]:
    """The learning rate, q, and whatever else of the method and its loss has a schedule."""
    method: Any = rules.method
    named = {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}
    if isinstance(named.get("loss"), Loss):
        named |= method.loss.settings
    values = {name: value for name, value in named.items() if is_scheduled(value) or name == "q"}
    values = resolve(values, stage)
    if isinstance(rules.optimizer, Optimizer):
        values["learning_rate"] = resolve(rules.optimizer.learning_rate, run)
    return values


def warn_of_lost_classes(predicted: np.ndarray, train: Dataset) -> None:
    if train.schema.kind == "set":  # Its thresholds see to the rare labels.
        return
    seen, shown = predicted >= 0, train.schema.class_names or train.classes
    given, predicted = np.asarray(train.labels)[seen], predicted[seen]
    size = np.bincount(given, minlength=train.num_classes)
    never = (size > 0) & (np.bincount(predicted, minlength=train.num_classes) == 0)
    kept = np.bincount(given[given == predicted], minlength=train.num_classes)
    # Heavy noise contradicts most labels of every class; only one that stands out is news.
    contradicted = ~never & (kept < 0.5 * size * np.mean(given == predicted))
    for classes, problem in (
        (never, "never predicted: train for longer, or use a lower q or another loss"),
        (contradicted, "mostly contradicted by the model: rare, mislabelled or like another"),
    ):
        if names := [repr(shown[position]) for position in np.flatnonzero(classes)]:
            more = f" and {len(names) - CLASSES_NAMED} more" if len(names) > CLASSES_NAMED else ""
            listed = ", ".join(names[:CLASSES_NAMED]) + more
            subject = f"class {listed} is" if len(names) == 1 else f"classes {listed} are"
            warn(f"{subject} {problem}")
