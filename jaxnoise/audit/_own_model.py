"""Audits from what your own model made of each example."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.special
from numpy.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise._shapes import require_shape
from jaxnoise.data import Dataset, Schema
from jaxnoise.estimates._internal import chunks, one_hot
from jaxnoise.judges._internal import (
    Context,
    Findings,
    LabelSets,
    OneLabel,
    Opinion,
    Verdict,
    are_probabilities,
    assumed,
    opinion,
    warned,
)
from jaxnoise.runs._internal import TrackerState, tracker_scores

_MARGIN_TIERS = 0.6, 0.3


def from_probabilities(
    probs: ArrayLike,
    labels: ArrayLike,
    *,
    classes: Sequence[Any] | None = None,
    labels_are: str = "outcomes",
) -> Findings:
    """Audit labels with the out-of-sample probabilities of any model.

    Args:
        probs: ``[N, K]``, from a model that did not train on the row that it predicts, as
            scikit-learn's ``cross_val_predict`` gives. In-sample ones hide wrong labels.
        labels: The given labels, ``[N]``. If several may apply, a matrix ``[N, K]`` of 0 and 1,
            and then ``probs`` has each label's own probability.
        classes: The label value of each column. By default the sorted labels, as in
            scikit-learn, or ``0`` to ``K - 1`` if some of those never occur.
        labels_are: ``"judgements"`` if the labels were made by looking at what your model saw.

    Returns:
        The findings, without those that need the inputs, such as outliers.

    Examples:
        >>> probs = np.repeat([[0.99, 0.01], [0.01, 0.99]], 20, axis=0)
        >>> found = from_probabilities(probs, ["dog"] + 19 * ["cat"] + 20 * ["dog"])
        >>> print(found.ranking[0], found.suggested[0])
        0 cat
    """
    table = np.asarray(probs)
    if table.ndim != 2 or table.shape[1] < 2 or not len(table) or table.dtype.kind not in "fiuV":
        raise InputError(
            f"probs is {table.dtype}{list(table.shape)}; give numbers [examples, classes], with a "
            f"column for each of at least two classes"
        )
    table = table.astype(np.float64)
    if isinstance(labels, list) and len(set(map(np.shape, labels))) > 1:
        raise InputError(
            "give several labels an example as a matrix of 0 and 1, shaped as probs is"
        )
    if np.shape(labels) == table.shape and (np.asarray(labels).sum(1) != 1).any():
        return _of_sets(table, np.asarray(labels), classes, labels_are)
    if not (valid := are_probabilities(table)).all():
        raise InputError(
            f"row {valid.argmin()} of probs is not probabilities that sum to 1; "
            f"if these are logits, take their softmax"
        )
    labelling = OneLabel(_labelled(labels, classes, table.shape), assumed(labels_are))
    opinions = [opinion("your model", table, table.shape)]
    return warned(labelling.findings(labelling.weigh(lambda _: opinions, Context())))


def _of_sets(
    probs: np.ndarray, labels: np.ndarray, classes: Sequence[Any] | None, labels_are: str
) -> Findings:
    if not (np.isin(labels, (0, 1)).all() and ((probs >= 0) & (probs <= 1)).all()):
        raise InputError(
            "for several labels an example, labels holds 0 and 1, and probs lies between them; "
            "if these are logits, take their sigmoid"
        )
    names = range(probs.shape[1]) if classes is None else classes
    one = _labelled(np.resize(names, len(probs)), names, probs.shape)
    schema = dataclasses.replace(one.schema, kind="set")
    train = dataclasses.replace(one, labels=labels.astype(np.uint8), schema=schema)
    labelling = LabelSets(train, assumed(labels_are))
    logits = scipy.special.logit(probs.clip(1e-4, 1 - 1e-4))
    opinions = [Opinion("your model", logits.__getitem__)]
    return warned(labelling.findings(labelling.weigh(lambda _: opinions, Context())))


def from_tracker(
    state: TrackerState, labels: ArrayLike, *, classes: Sequence[Any] | None = None
) -> Findings:
    """Audit labels with a tracker from your own training loop.

    Args:
        state: After training. From ``pmap``, one device's copy.
        labels: The given labels, ``[N]``.
        classes: The label value of each logit, as for ``from_probabilities``.

    Returns:
        The findings. Their scores only rank the labels, and their range is 0 to 1, because a
        model that trained on the labels cannot show how many of them it memorised.

    Examples:
        >>> from jaxnoise import audit
        >>> labels, logits = np.array([0, 1, 1]), 5 * np.eye(2)[[0, 1, 0]]
        >>> state = audit.tracker_update(audit.tracker_init(3, 2), np.arange(3), logits, labels)
        >>> print(from_tracker(state, labels).ranking[0])
        2
    """
    require_shape(
        state.visits,
        (None,),
        "the tracker has a device axis; take one copy: jax.tree.map(lambda a: a[0], "
        "jax.device_get(state))",
    )
    labelled = _labelled(labels, classes, state.probs.shape)
    if (unseen := np.flatnonzero(np.asarray(state.visits) == 0)).size:
        raise InputError(
            f"the tracker never saw row {listed(unseen)}; update it with every example"
        )
    if not np.isfinite(np.asarray(state.probs)).all():
        raise InputError("the tracker saw NaN logits; train again with a lower learning rate")
    return warned(
        OneLabel(labelled, "judgements").findings(_by_margins(state, np.asarray(labelled.labels)))
    )


def _by_margins(state: TrackerState, labels: np.ndarray) -> Verdict:
    score, probs = np.asarray(tracker_scores(state), np.float64), np.asarray(state.probs)
    classes, rival = np.arange(probs.shape[1]), np.empty(len(labels), int)
    for part in chunks(*probs.shape):
        rival[part] = np.where(classes == labels[part, None], -np.inf, probs[part]).argmax(1)
    likely = score > _MARGIN_TIERS[0]
    truth = one_hot(np.where(likely, rival, labels), len(classes))
    return Verdict(score, rival, truth, float(likely.mean()), (0.0, 1.0), _MARGIN_TIERS)


def _labelled(labels: ArrayLike, classes: Sequence[Any] | None, shape: tuple[int, ...]) -> Dataset:
    """A data set with no inputs, whose classes are the columns of a table of this shape."""
    given, (count, width) = np.asarray(labels), shape
    require_shape(
        given, (count,), f"labels has shape {list(given.shape)}; give one for each of {count} rows"
    )
    try:
        found, inverse = np.unique(given, return_inverse=True)
    except TypeError:
        raise InputError("labels are missing or of mixed types; give all of one type") from None
    if classes is None:
        classes = found.tolist() if len(found) == width else range(width)
    names = np.asarray(classes).tolist()
    column = {value: number for number, value in enumerate(names)}
    if len(names) != width or len(column) != width:
        raise InputError(f"classes must name the {width} columns, each once; it is {listed(names)}")
    if strays := [repr(value) for value in found.tolist() if value not in column or value != value]:
        raise InputError(
            f"no column for label {listed(strays)}; name the label of each of the {width} "
            f"columns with classes="
        )
    positions = np.array([column[value] for value in found.tolist()])[inverse]
    schema = Schema(tuple(names), (0,), "float32")
    return Dataset(np.zeros((count, 0), np.float32), positions, schema, np.arange(count))
