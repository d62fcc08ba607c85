"""Transition matrices: row ``i`` is the distribution of the label given to class ``i``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxnoise._errors import InputError, lookup, unknown
from jaxnoise._ranges import Range, whole
from jaxnoise.noise._checks import checked_labels, checked_rate

KINDS = ("symmetric", "symmetric_inclusive", "asymmetric", "instance")
SEVERAL = Range(2)

ClassMap = str | Mapping[Any, int] | ArrayLike | None

_CIFAR100_SUPERCLASSES = (
    (0, 51, 53, 57, 83), (1, 32, 67, 73, 91), (2, 11, 35, 46, 98), (3, 42, 43, 88, 97),
    (4, 30, 55, 72, 95), (5, 20, 25, 84, 94), (6, 7, 14, 18, 24), (8, 13, 48, 58, 90),
    (9, 10, 16, 28, 61), (12, 17, 37, 68, 76), (15, 19, 21, 31, 38), (22, 39, 40, 86, 87),
    (23, 33, 49, 60, 71), (26, 45, 77, 79, 99), (27, 29, 44, 78, 93), (34, 63, 64, 66, 75),
    (36, 50, 65, 74, 80), (41, 69, 81, 85, 89), (47, 52, 56, 59, 96), (54, 62, 70, 82, 92),
)  # fmt: skip

# The number of classes, and the flips in the order that sequential noise makes them.
_PUBLISHED = {
    "mnist": (10, {7: 1, 2: 7, 3: 8, 5: 6, 6: 5}),
    "cifar10": (10, {9: 1, 2: 0, 4: 7, 3: 5, 5: 3}),
    "cifar100": (100, {g[i]: g[(i + 1) % 5] for g in _CIFAR100_SUPERCLASSES for i in range(5)}),
    "cifar100_blocks": (100, {i: i // 5 * 5 + (i + 1) % 5 for i in range(100)}),
}


def transition_matrix(
    kind: str,
    rate: float,
    *,
    num_classes: int,
    mapping: ClassMap = None,
    sequential: bool = False,
) -> np.ndarray:
    """The probability that ``corrupt`` turns class ``i`` into label ``j``, ``[K, K]``.

    The arguments are those of ``corrupt``. Instance-dependent noise has no such matrix.

    Returns:
        A matrix with a row for each true class. Each row sums to 1.

    Examples:
        >>> print(transition_matrix("asymmetric", 0.25, num_classes=2, mapping={0: 1}))
        [[0.75 0.25]
         [0.   1.  ]]
    """
    rate, num_classes = checked_rate(rate), whole("num_classes", num_classes, SEVERAL)
    stay = np.eye(num_classes)
    if kind == "symmetric":
        return (1 - rate) * stay + rate * (1 - stay) / (num_classes - 1)
    if kind == "symmetric_inclusive":
        return (1 - rate) * stay + rate / num_classes
    if kind == "instance":
        raise InputError(
            "instance noise depends on the inputs and has no fixed transition matrix; "
            "measure it with observed_transitions"
        )
    if kind != "asymmetric":
        raise unknown("noise", kind, KINDS)
    matrix = stay.copy()
    for source, targets in flips(mapping, num_classes).items():
        moved = rate * (matrix if sequential else stay)[:, source]
        matrix += np.outer(moved, targets - stay[source])
    return matrix


def observed_transitions(
    true_labels: ArrayLike, noisy_labels: ArrayLike, *, num_classes: int
) -> np.ndarray:
    """The share of class ``i`` that carries label ``j``, ``[K, K]``.

    A class with no examples keeps its label, so that the result can serve as a ``mapping``.

    Returns:
        A matrix with a row for each true class. Each row sums to 1.

    Examples:
        >>> print(observed_transitions([0, 0, 1, 1], [0, 1, 1, 1], num_classes=2))
        [[0.5 0.5]
         [0.  1. ]]
    """
    num_classes = whole("num_classes", num_classes, SEVERAL)
    true, noisy = (checked_labels(labels, num_classes) for labels in (true_labels, noisy_labels))
    if len(true) != len(noisy):
        raise InputError(
            f"{len(true)} true labels but {len(noisy)} noisy; give one of each per row"
        )
    counts = np.zeros((num_classes, num_classes))
    np.add.at(counts, (true, noisy), 1)
    counts += np.diag(counts.sum(1) == 0)
    return counts / counts.sum(1, keepdims=True)


def flips(mapping: ClassMap, num_classes: int) -> dict[int, np.ndarray]:
    """For each source class, the distribution of the label that a chosen example gets."""
    if mapping is None or isinstance(mapping, str):
        cycle = {i: (i + 1) % num_classes for i in range(num_classes)}
        name = "next" if mapping is None else mapping
        size, mapping = lookup("mapping", name, _PUBLISHED | {"next": (num_classes, cycle)})
        if size != num_classes:
            raise InputError(
                f"mapping {name!r} is for {size} classes, not {num_classes}; "
                "use 'next' or give your own"
            )
    if isinstance(mapping, Mapping):
        one_hot = np.eye(num_classes)
        return {
            _class(source, num_classes): one_hot[_class(target, num_classes)]
            for source, target in mapping.items()
        }
    return dict(enumerate(_stochastic(mapping, num_classes)))


def _class(value: Any, num_classes: int) -> int:
    # The keys of TOML and JSON tables are text.
    number = int(value) if isinstance(value, str) and value.isdecimal() else value
    return whole("a class in the mapping", number, Range(0, num_classes - 1))


def _stochastic(rows: Any, num_classes: int) -> np.ndarray:
    wanted = f"give a name, a dict, or a {num_classes} x {num_classes} matrix of probabilities"
    try:
        matrix = np.asarray(rows, float)
    except (TypeError, ValueError):
        raise InputError(f"the mapping is not a table of numbers; {wanted}") from None
    if matrix.shape != (num_classes, num_classes):
        raise InputError(f"the mapping has shape {matrix.shape}; {wanted}")
    wrong = np.flatnonzero((matrix < 0).any(1) | ~np.isclose(matrix.sum(1), 1, atol=1e-4))
    if wrong.size:
        raise InputError(
            f"row {wrong[0]} of the transition matrix is not a distribution; "
            "each row must be non-negative and sum to 1"
        )
    return matrix / matrix.sum(1, keepdims=True)
