"""From scores to flags. The rule depends on whether the scoring model had seen the labels."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxnoise._messages import as_sentence, warn
from jaxnoise.audit import _cautions
from jaxnoise.audit._findings import Findings
from jaxnoise.data import Dataset
from jaxnoise.judges._internal import Verdict, chunks, given_labels, one_hot
from jaxnoise.runs._internal import TrackerState, tracker_scores

# Whatever the scores, this share of the labels is put up for review: no data is declared clean.
ALWAYS_REVIEWED = 0.01


class Scores(NamedTuple):
    score: np.ndarray  # [N]
    rival: np.ndarray  # [N]: the class to suggest.
    truth: scipy.sparse.csr_array  # [N, K]: how each example is shared out among the true classes.
    tiers: tuple[float, float] | None  # The scores above which a label is likely, and doubtful.
    noise_rate: float
    noise_rate_range: tuple[float, float]
    cautions: list[str]
    judges: dict[str, float] | None = None


def scores_of_verdict(verdict: Verdict, train: Dataset) -> Scores:
    """Scores are the probabilities that the labels are wrong."""
    posterior = verdict.posterior
    return Scores(
        posterior.score,
        posterior.rival,
        posterior.truth,
        (0.5, 0.1) if verdict.blend.beats_chance or verdict.consensus else None,
        verdict.noise_rate,
        verdict.noise_rate_range,
        list(_cautions.of_verdict(verdict, train)),
        verdict.blend.shares(),
    )


def scores_of_tracker(state: TrackerState, labels: np.ndarray) -> Scores:
    """Scores are mean margins. A model that saw the labels gives no honest probabilities."""
    score, probs = np.asarray(tracker_scores(state), np.float64), np.asarray(state.probs)
    classes, tiers = np.arange(probs.shape[1]), (0.6, 0.3)
    rival = np.concatenate(
        [
            np.where(classes == labels[part, None], -np.inf, probs[part]).argmax(1)
            for part in chunks(*probs.shape)
        ]
    )
    likely = score > tiers[0]
    truth = one_hot(np.where(likely, rival, labels), len(classes))
    return Scores(score, rival, truth, tiers, float(likely.mean()), (0.0, 1.0), [])


def conclude(scores: Scores, train: Dataset) -> Findings:
    """Flag the labels, and warn of each caution."""
    labels, values = np.asarray(train.labels), np.asarray(train.classes)
    known = np.zeros(len(labels), bool) if train.trusted is None else train.trusted.known
    score = np.where(known, 0, scores.score)
    likely, review = (score > least for least in scores.tiers or (1, 1))
    if scores.tiers:
        next_in_line = np.argsort(np.where(likely | known, np.inf, -score), kind="stable")
        review[next_in_line[: math.ceil(ALWAYS_REVIEWED * len(labels))]] = True
    flag = np.where(likely, "likely", np.where(review & ~known, "review", ""))

    counts = (scores.truth.T @ one_hot(given_labels(train), len(values))).toarray().astype(float)
    # A class that no example seems to belong to keeps its own label.
    counts += np.diag(counts.sum(1) == 0)
    names = train.schema.class_names or values.tolist()
    cautions = [*scores.cautions, *_cautions.of_flagged_classes(likely, labels, names)]
    for caution in cautions:
        warn(caution)
    return Findings(
        classes=train.classes,
        ids=train.ids,
        labels=values[labels],
        suggested=values[np.where(flag != "", scores.rival, labels)],
        score=score,
        flag=flag,
        noise_rate=scores.noise_rate,
        confusion=counts / counts.sum(1, keepdims=True),
        noise_rate_range=scores.noise_rate_range,
        cautions=tuple(map(as_sentence, cautions)),
        judges=scores.judges,
        trusted=None if train.trusted is None else known,
    )
