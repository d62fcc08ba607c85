"""The judges that a user adds: a function, a scikit-learn classifier, or a table of scores."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise._shapes import require_shape
from jaxnoise.estimates._internal import one_hot
from jaxnoise.judges._panel import Opinion, Targets

FITS = 5


class Judge(Protocol):
    """A function that learns from some examples, and scores the classes of others.

    The audit calls it five times, and never shows it the labels of the examples that it scores, or
    of their copies. It gets a say as far as its scores predict those labels.

    Wherever a judge is taken, so is a scikit-learn classifier, which is cloned for each call, and a
    table ``[N, K]`` of scores from a model that did not train on the row that it scores.

    Examples:
        >>> def nearest_mean(features, targets, held_out):
        ...     means = targets.T @ features / targets.sum(0).clip(1)[:, None]
        ...     return held_out @ means.T - (means**2).sum(1) / 2
    """

    def __call__(
        self, features: np.ndarray, targets: np.ndarray, held_out: np.ndarray, /
    ) -> ArrayLike:
        """Score ``held_out [M, D]`` after learning from ``features [N, D]``.

        ``targets [N, K]`` is 1 where an example has a class, in the order of the sorted labels, and
        0 elsewhere. The result is ``[M, K]``: probabilities, or any scores of which higher is
        likelier.
        """
        ...


def listed_judges(judges: Any) -> Sequence[Any]:
    if not isinstance(judges, list | tuple | None):
        raise InputError("judges is a list, as in judges=[my_judge]")
    return judges or ()


def opinion_of(judge: Any, features: np.ndarray, targets: Targets, fold: np.ndarray) -> Opinion:
    if isinstance(judge, Opinion):
        return judge
    name = getattr(judge, "__name__", type(judge).__name__)
    if isinstance(judge, type):
        raise InputError(f"the judge {name} is a class; give an instance, as in {name}()")
    if not (hasattr(judge, "fit") or callable(judge)):
        return opinion("your scores", judge, targets.matrix.shape)
    learn = (
        _by_classifier(judge, targets) if hasattr(judge, "fit") else _by_function(judge, targets)
    )
    scores = np.zeros(targets.matrix.shape)
    part = fold % FITS
    for number in range(part.max() + 1 if part.any() else 0):
        held_out = part == number
        found = learn(features[~held_out], np.flatnonzero(~held_out), features[held_out])
        scores[held_out] = _checked(name, found, (int(held_out.sum()), scores.shape[1]))
    return opinion(name, scores, scores.shape)


def opinion(name: str, scores: Any, shape: tuple[int, ...]) -> Opinion:
    """From probabilities, or from scores in any other unit."""
    table = _checked(name, scores, shape)
    if are_probabilities(table).all():
        # Forests and nearest neighbours give exact zeros, which mean "less than I can count".
        floor = table[table > 0].min() / 2 if (table == 0).any() else 0
        table = np.log(table + np.clip(floor, 1e-12, 0.01))
    return Opinion(name, table.astype(np.float32).__getitem__)


def are_probabilities(table: np.ndarray) -> np.ndarray:
    return (table >= 0).all(1) & (np.abs(table.sum(1) - 1) < 0.02)


def _checked(name: str, scores: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        table = np.asarray(scores, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"the judge {name!r} gives no numbers; a judge is a function, a scikit-learn "
            f"classifier or a table of scores"
        ) from None
    wanted = f"{list(shape)}, with a row for each example and a column for each class"
    require_shape(table, shape, f"the judge {name!r} gives {list(table.shape)}; give {wanted}")
    if not np.isfinite(table).all():
        raise InputError(f"the judge {name!r} gives NaN or infinite scores; give finite ones")
    return table


def _by_function(judge: Judge, targets: Targets) -> Callable[..., Any]:
    return lambda features, rows, held_out: judge(
        features, targets.matrix[rows].toarray(), held_out
    )


def _by_classifier(classifier: Any, targets: Targets) -> Callable[..., Any]:
    from sklearn.base import clone

    classes = targets.matrix.shape[1]

    def scores(features: np.ndarray, labels: np.ndarray, held_out: np.ndarray, size: int) -> Any:
        model = clone(classifier, safe=False).fit(features, labels)
        seen = one_hot(np.unique(labels), size)
        if hasattr(model, "predict_proba"):
            return model.predict_proba(held_out) @ seen
        if not hasattr(model, "decision_function"):
            raise InputError(
                f"the judge {type(model).__name__} has no predict_proba and no decision_function; "
                f"give a classifier"
            )
        margins = model.decision_function(held_out)
        margins = np.stack([-margins, margins], 1) if margins.ndim == 1 else margins
        # A class that it never saw gets the lowest score.
        return (margins - margins.min(1, keepdims=True)) @ seen

    def learn(features: np.ndarray, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if targets.exclusive:
            return scores(features, targets.strata[rows], held_out, classes)
        found = np.zeros((len(held_out), classes))
        for label, has_it in enumerate(targets.matrix[rows].toarray().astype(int).T):
            if has_it.min() < has_it.max():
                found[:, label] = scores(features, has_it, held_out, 2) @ [-1, 1]
        return found

    return learn
