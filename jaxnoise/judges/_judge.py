"""``audit.judge``: the audit as a function of arrays."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from jaxnoise._messages import warnings_heard
from jaxnoise.data import Splits
from jaxnoise.data._internal import TrustedSource, labelled_arrays, refuse_joined
from jaxnoise.features._internal import encode
from jaxnoise.judges._evidence import Evidence
from jaxnoise.judges._findings import Findings, cautioned, warned
from jaxnoise.judges._own_judges import listed_judges


def judge(
    features: ArrayLike,
    labels: ArrayLike | None,
    groups: ArrayLike | None = None,
    judges: Sequence[Any] | None = None,
    votes: ArrayLike | None = None,
    trusted: TrustedSource | None = None,
    *,
    labels_are: str | None = None,
) -> Findings:
    """Judge each label. It trains no network, touches no file, and always gives the same answer.

    Args:
        features: Finite numbers, ``[N, D]``, such as an encoder's output.
        labels: Numbers or names, ``[N]``. If several may apply, a list of names for each row, or a
            matrix of 0 and 1. With ``votes`` it may be None, for their majority.
        groups: A value for each row. Rows that share one, as a patient's do, never vouch for each
            other.
        judges: More judges, beside the default ones. Each is a ``Judge``, a scikit-learn
            classifier, or a table ``[N, K]`` of held-out probabilities.
        votes: A table or a DataFrame with a row for each example and a column for each labeller.
            An empty cell abstains.
        trusted: The right labels of a random sample, by row number. A file as for ``data.load``
            can hold chosen rows too.
        labels_are: ``"judgements"`` if they were made by looking at the inputs, or ``"outcomes"``
            if chance has a hand in them. By default, the first for features like an encoder's.

    Returns:
        The findings. Each caution is also given as a ``DataWarning``.

    Examples:
        >>> import numpy as np
        >>> features = np.random.default_rng(0).normal(size=(200, 2))
        >>> features[100:] += 9
        >>> found = judge(features, ["dog"] + 99 * ["cat"] + 100 * ["dog"])
        >>> print(found.ids[found.flag == "likely"], found.suggested[0])
        [0] cat
    """
    with warnings_heard() as heard:
        read = labelled_arrays(features, labels, groups, votes, trusted)
        refuse_joined(read)
        train = encode(read, "none", progress=False)
    return cautioned(
        warned(
            Evidence(Splits(read), train, None, listed_judges(judges), None, labels_are).findings()
        ),
        heard,
    )
