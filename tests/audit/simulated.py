"""Sets of labels and tagged words whose truth is known."""

import numpy as np

from jaxnoise.data._internal import tags_of
from jaxnoise.data.words._tags import Span


def score_error(score, wrong):
    """The gap between scores above 0.1 and the share that is wrong, over five bins."""
    bins = np.digitize(score, [0.1, 0.3, 0.5, 0.7, 0.9])
    return np.abs(np.bincount(bins, score - wrong)[1:]).sum() / max(
        (bins > 0).sum(), len(bins) / 20
    )


def sets(rng, rows=1200, labels=6, apart=4.0):
    """Label 1 nearly always comes with label 0, and does not show in the inputs by itself."""
    true = rng.random((rows, labels)) < np.linspace(0.3, 0.08, labels)
    true[:, 1] = true[:, 0] ^ (rng.random(rows) < 0.02)
    shown = apart * np.eye(labels, 32) * (np.arange(labels) != 1)[:, None]
    return true @ shown + rng.normal(size=(rows, 32)), true


def slipped(rng, true, missing=0.3, extra=0.005):
    return np.where(true, rng.random(true.shape) >= missing, rng.random(true.shape) < extra)


def sentences(rng, count=300, wrong=0.2, scheme="IOB2"):
    """Tokens, given tags and true tags. A wrong span has lost its tags, or has the other type."""
    names = {
        "PER": [(f"Ann{i}", f"Lee{j}") for i in range(5) for j in range(5)],
        "LOC": [(f"Rome{i}",) for i in range(8)] + [("New", f"York{i}") for i in range(4)],
    }
    tokens, given, true = [], [], []
    for _ in range(count):
        words, right, marked = [], [], []
        for kind in rng.choice(list(names), 2):
            words += [f"w{i}" for i in rng.integers(30, size=rng.integers(1, 4))]
            name = names[kind][rng.integers(len(names[kind]))]
            right.append(span := Span(len(words), len(words) + len(name), str(kind)))
            words += name
            if (draw := rng.random()) > wrong / 2:
                other = "LOC" if kind == "PER" else "PER"
                marked.append(span._replace(type=other) if draw < wrong else span)
        tokens.append(words)
        given.append(tags_of(marked, len(words), scheme))
        true.append(tags_of(right, len(words), scheme))
    return tokens, given, true
