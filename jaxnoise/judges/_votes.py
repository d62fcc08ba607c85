"""One label for each example, from its votes, who cast them, and what its inputs suggest.

This is Dawid and Skene's model (1979): each annotator has a table of how often each true class gets
each label from them. Most annotators vote too seldom to fill such a table, so each table leans on a
simpler account of its owner, after Hovy et al. (2013): they either try, and then confuse the
classes that everybody confuses, or they give a favourite label without looking.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse, special

if TYPE_CHECKING:
    from jaxnoise.data._internal import Votes

_MOST_ROUNDS = 40
_SETTLED = 1e-3
# Until the votes say otherwise, an annotator is right this often. The guess weighs as a few votes.
_FIRST_ACCURACY = 0.9
_GUESS_VOTES = 4.0
# How many votes on each class the simpler account may weigh as, in an annotator's own table.
_LEANINGS = (2.0, 8.0, 32.0, 128.0, 1024.0)
# The correlation of errors on one example, among people and models. Votes cannot show it, since a
# shared mistake looks like agreement. In the real crowds of docs/labels.md it is 0.1 and 0.2.
SHARED_ERROR = 0.2


def combine_votes(
    votes: "Votes",
    examples: int,
    num_classes: int,
    probs: np.ndarray | None = None,
    trusted: np.ndarray | None = None,
) -> np.ndarray:
    """Estimate the true labels and the annotators together, by expectation maximisation.

    Args:
        votes: Any number for each example.
        examples: How many examples there are.
        num_classes: How many classes.
        probs: Class probabilities ``[N, K]`` from the inputs, each from a model that saw none of
            that example's votes. How far to believe them is learnt from the votes.
        trusted: For each example, the label known to be right, or -1. It helps to learn whom to
            believe, but is not put into the result.

    Returns:
        The probability of each class, ``[N, K]``.
    """
    crowd = _Crowd(votes, examples, num_classes)
    inputs = _Inputs(probs, examples, num_classes)
    known = np.full(examples, -1) if trusted is None else trusted

    posterior = _pinned(inputs.log_prior + crowd.first_evidence(), known)
    for _ in range(_MOST_ROUNDS):
        inputs.fit(posterior)
        evidence = inputs.log_prior + crowd.evidence(posterior)
        # Half steps, since two examples can otherwise swap their verdicts for ever.
        step = (_pinned(evidence, known) - posterior) / 2
        posterior += step
        if np.abs(step).max() < _SETTLED:
            break

    # Kish's design effect: n correlated witnesses weigh as n / (1 + (n - 1) * correlation).
    further = (np.bincount(votes.example, minlength=examples) - (probs is None)).clip(0)[:, None]
    shared = _shared_error(evidence[known >= 0], further[known >= 0], known[known >= 0])
    return special.softmax(evidence / (1 + shared * further), axis=1).astype(np.float32)


def _pinned(evidence: np.ndarray, known: np.ndarray) -> np.ndarray:
    posterior = special.softmax(evidence, axis=1).astype(np.float32)
    posterior[known >= 0] = known[known >= 0, None] == np.arange(evidence.shape[1])
    return posterior


def _shared_error(evidence: np.ndarray, further: np.ndarray, truth: np.ndarray) -> float:
    """The correlation that best explains the trusted labels. With none, it is the usual one."""

    def likelihood(correlation: float) -> float:
        logs = special.log_softmax(evidence / (1 + correlation * further), axis=1)
        prior = -((correlation / SHARED_ERROR - 1) ** 2) / 2
        return prior + logs[np.arange(len(truth)), truth].sum()

    return max(np.linspace(0, 1, 21).tolist(), key=likelihood)


class _Crowd:
    """The annotators. Only the labels that each has used get a column, so K may be large."""

    def __init__(self, votes: "Votes", examples: int, classes: int) -> None:
        names, self.annotator, self.cast = np.unique(
            votes.annotator, return_inverse=True, return_counts=True
        )
        self._example, self._label, self._classes = votes.example, votes.label, classes
        _, self._pair = np.unique(self.annotator * classes + votes.label, return_inverse=True)
        self._by_example = _summing(votes.example, examples)
        self._by_annotator = _summing(self.annotator, len(names))
        self._by_label = _summing(votes.label, classes)
        self._by_pair = _summing(self._pair, int(self._pair.max()) + 1)

        wrong = (1 - _FIRST_ACCURACY) / max(classes - 1, 1)
        self._guess = np.where(np.eye(classes), _FIRST_ACCURACY, wrong).astype(np.float32)
        self._shared = self._guess  # [label, true class], for those who try.
        self._tries = np.full(len(names), 0.9, np.float32)
        self._favourite = np.full(len(votes.label), 1 / classes, np.float32)  # For each vote.

    def first_evidence(self) -> np.ndarray:
        return self._by_example @ np.log(self._guess[self._label])

    def evidence(self, posterior: np.ndarray) -> np.ndarray:
        """Refit, and give the log-likelihood ``[N, K]`` of each example's votes."""
        truth = posterior[self._example]
        for _ in range(3):
            self._fit_simple(truth)
        tries = self._tries[self.annotator, None]
        simple = tries * self._shared[self._label] + (1 - tries) * self._favourite[:, None]
        # A vote is left out of the table that weighs it, or it would confirm itself.
        given = ((self._by_pair @ truth)[self._pair] - truth).clip(0)
        seen = ((self._by_annotator @ truth)[self.annotator] - truth).clip(0)
        tables = ((given + leaning * simple) / (seen + leaning) for leaning in _LEANINGS)
        logs = max(map(np.log, tables), key=lambda log: np.einsum("vk,vk->v", truth, log).sum())
        return self._by_example @ logs

    def _fit_simple(self, truth: np.ndarray) -> None:
        tries = self._tries[self.annotator, None]
        trying = tries * self._shared[self._label]
        tried = truth * trying / (trying + (1 - tries) * self._favourite[:, None])
        counts = self._by_label @ tried + _GUESS_VOTES * self._guess
        self._shared = counts / counts.sum(0)
        tried = tried.sum(1)
        usual = (tried.sum() + 1) / (len(tried) + 2)
        self._tries = (self._by_annotator @ tried + _GUESS_VOTES * usual) / (
            self.cast + _GUESS_VOTES
        ).astype(np.float32)
        idle = (1 - tried).clip(0)
        self._favourite = (
            (self._by_pair @ idle)[self._pair] - idle + _GUESS_VOTES / self._classes
        ) / ((self._by_annotator @ idle)[self.annotator] - idle + _GUESS_VOTES)


class _Inputs:
    """The classes' probabilities before any vote: ``softmax(sharpness * log(probs) + bias)``."""

    def __init__(self, probs: np.ndarray | None, examples: int, classes: int) -> None:
        if probs is None:
            self._logs = np.zeros((examples, classes), np.float32)
        else:
            # No model is surer than one error in as many examples as it saw.
            self._logs = np.log(probs.astype(np.float32) + 1 / (examples * classes))
        self._sharpness, self._bias = 1.0, np.zeros(classes, np.float32)
        self.log_prior = special.log_softmax(self._logs, axis=1)

    def fit(self, posterior: np.ndarray) -> None:
        """One step towards the values under which the posterior is likeliest."""
        prior = np.exp(self.log_prior)
        centred = self._logs - (prior * self._logs).sum(1, keepdims=True)
        step = (posterior * centred).sum() / ((prior * centred**2).sum() + 1)
        self._sharpness = max(self._sharpness + float(np.clip(step, -0.25, 0.25)), 0)
        prior = special.softmax(self._sharpness * self._logs + self._bias, axis=1)
        self._bias += np.log((posterior.sum(0) + _GUESS_VOTES) / (prior.sum(0) + _GUESS_VOTES))
        self.log_prior = special.log_softmax(self._sharpness * self._logs + self._bias, axis=1)


def _summing(owner: np.ndarray, owners: int) -> sparse.csr_array:
    """The matrix that adds up the votes' values for each owner."""
    ones = np.ones(len(owner), np.float32)
    return sparse.csr_array((ones, (owner, np.arange(len(owner)))), shape=(owners, len(owner)))
