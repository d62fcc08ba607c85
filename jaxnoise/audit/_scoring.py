"""From predictions to findings. The rule depends on whether the model had seen the labels."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxnoise._errors import DataWarning, InputError
from jaxnoise._messages import listed
from jaxnoise.audit._findings import Findings
from jaxnoise.methods._internal import fit_noise_model
from jaxnoise.runs._internal import tracker as _tracker

# Whatever the scores, this share of the labels is put up for review: no data is declared clean.
ALWAYS_REVIEWED = 0.01


class Verdict(NamedTuple):
    score: np.ndarray  # [N]
    truth: np.ndarray  # [N, K]: how each example is shared out among the true classes.
    likely: np.ndarray  # [N], bool.
    doubtful: np.ndarray  # [N], bool.
    preference: np.ndarray  # [N, K]: ranks the classes to suggest.


def judge_held_out(logits: np.ndarray, labels: np.ndarray) -> Verdict:
    """Scores are posterior probabilities under a fitted model of the noise."""
    posterior = fit_noise_model(logits, labels).posterior.astype(np.float64)
    posterior /= posterior.sum(1, keepdims=True)
    # Summing the other classes keeps the order of tiny scores, which 1 - p would round away.
    score = np.minimum(_others(posterior, labels, 0).sum(1), 1)
    # Under a half, because mistakes that follow the input are partly learnt, and so understated.
    return Verdict(score, posterior, score > 0.3, score > 0.1, posterior)


def judge_tracked(state: _tracker.TrackerState, labels: np.ndarray) -> Verdict:
    """Scores are mean margins. A model that saw the labels gives no honest probabilities."""
    score = np.asarray(_tracker.scores(state), np.float64)
    probs = np.asarray(state.probs)
    likely = score > 0.6
    truth = np.zeros_like(probs)
    truth[np.arange(len(labels)), np.where(likely, _rival(probs, labels), labels)] = 1
    return Verdict(score, truth, likely, score > 0.3, probs)


def conclude(
    verdict: Verdict, labels: np.ndarray, classes: Sequence[Any], ids: np.ndarray
) -> Findings:
    rows = np.arange(len(labels))
    review = verdict.doubtful.copy()
    next_in_line = np.argsort(np.where(verdict.likely, np.inf, -verdict.score), kind="stable")
    review[next_in_line[: math.ceil(ALWAYS_REVIEWED * len(labels))]] = True
    flag = np.where(verdict.likely, "likely", np.where(review, "review", ""))

    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, labels, verdict.truth)
    # A class that no example seems to belong to keeps its own label.
    counts = counts.T + np.diag(counts.sum(0) == 0)
    values = np.asarray(classes)
    _warn_of_flagged_classes(verdict.likely, labels, values)
    return Findings(
        classes=tuple(classes),
        ids=ids,
        labels=values[labels],
        suggested=values[np.where(flag != "", _rival(verdict.preference, labels), labels)],
        score=verdict.score,
        flag=flag,
        noise_rate=float(1 - verdict.truth[rows, labels].mean(dtype=np.float64)),
        confusion=counts / counts.sum(1, keepdims=True),
    )


def _others(table: np.ndarray, labels: np.ndarray, fill: float) -> np.ndarray:
    return np.where(np.arange(table.shape[1]) == labels[:, None], fill, table)


def _rival(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return _others(table, labels, -np.inf).argmax(1)


def _warn_of_flagged_classes(likely: np.ndarray, labels: np.ndarray, values: np.ndarray) -> None:
    sizes = np.bincount(labels, minlength=len(values))
    mostly = np.bincount(labels[likely], minlength=len(values)) > sizes / 2
    if names := [repr(value) for value in values[mostly].tolist()]:
        warnings.warn(
            f"most labels of class{'es' * (len(names) > 1)} {listed(names)} are flagged likely "
            f"wrong; look before you relabel, since a class that is rare, or that the inputs "
            f"cannot tell from another, looks the same",
            DataWarning,
            stacklevel=4,
        )


def from_probabilities(
    probs: ArrayLike, labels: ArrayLike, *, classes: Sequence[Any] | None = None
) -> Findings:
    """Audit labels with the out-of-sample probabilities of any model.

    Args:
        probs: ``[N, K]``, from a model that did not train on the row that it predicts, as
            scikit-learn's ``cross_val_predict`` gives. In-sample ones hide wrong labels.
        labels: The given labels, ``[N]``.
        classes: The label value of each column. By default the sorted labels, as in
            scikit-learn, or ``0`` to ``K - 1`` if some of those never occur.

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
    if not (valid := (table >= 0).all(1) & (np.abs(table.sum(1) - 1) < 0.02)).all():
        raise InputError(
            f"row {valid.argmin()} of probs is not probabilities that sum to 1; "
            f"if these are logits, take their softmax"
        )
    positions, classes = _encode(labels, classes, table.shape)
    # Forests and nearest neighbours give exact zeros, which mean "less than I can count".
    floor = table[table > 0].min() / 2 if (table == 0).any() else 0
    logits = np.log(table + np.clip(floor, 1e-12, 0.01))
    return conclude(judge_held_out(logits, positions), positions, classes, np.arange(len(table)))


def from_tracker(
    state: _tracker.TrackerState, labels: ArrayLike, *, classes: Sequence[Any] | None = None
) -> Findings:
    """Audit labels with a tracker from your own training loop.

    Args:
        state: After training. From ``pmap``, one device's copy.
        labels: The given labels, ``[N]``.
        classes: The label value of each logit, as for ``from_probabilities``.
    """
    if np.ndim(state.visits) != 1:
        raise InputError(
            "the tracker has a device axis; take one copy: jax.tree.map(lambda a: a[0], "
            "jax.device_get(state))"
        )
    positions, classes = _encode(labels, classes, state.probs.shape)
    if (unseen := np.flatnonzero(np.asarray(state.visits) == 0)).size:
        raise InputError(
            f"the tracker never saw row {listed(unseen)}; update it with every example"
        )
    if not np.isfinite(state.probs).all():
        raise InputError("the tracker saw NaN logits; train again with a lower learning rate")
    return conclude(judge_tracked(state, positions), positions, classes, np.arange(len(positions)))


def _encode(
    labels: ArrayLike, classes: Sequence[Any] | None, shape: tuple[int, ...]
) -> tuple[np.ndarray, list[Any]]:
    """The labels as column numbers, and the label value of each column."""
    given, (count, width) = np.asarray(labels), shape
    if given.shape != (count,):
        raise InputError(f"labels has shape {list(given.shape)}; give one for each of {count} rows")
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
    return np.array([column[value] for value in found.tolist()])[inverse], names
