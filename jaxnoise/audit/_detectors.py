"""From a run and the evidence to findings: wrong labels, outliers, copies and votes."""

import dataclasses

import numpy as np

from jaxnoise.audit import _cautions
from jaxnoise.audit._findings import Annotators, Consensus, Findings
from jaxnoise.audit._outliers import find_outliers
from jaxnoise.audit._scoring import Scores, conclude, scores_of_tracker, scores_of_verdict
from jaxnoise.data import Dataset
from jaxnoise.judges._internal import Evidence, Judge, Verdict, weigh
from jaxnoise.methods._internal import Judged
from jaxnoise.runs._internal import Run, TrackerState, method_with_state, tracker_update

NEIGHBOURS_KEPT = 5
# Fewer new rows than this cannot show that a run's probabilities are off.
FEWEST_TO_RECALIBRATE = 200

Counts = dict[str, int]


def examine(run: Run, evidence: Evidence) -> tuple[Findings, Counts]:
    """Judge the labels that a run trained on."""
    train, (method, state) = evidence.train, method_with_state(run)
    if (held_out := method.held_out_logits(state)) is not None:
        if np.isnan(held_out).any():
            # No network trained on the examples that the method never met, so the tracker is fair.
            tracked = np.log(np.asarray(_whole_tracker(run, train).probs) + 1e-12)
            held_out = np.where(np.isnan(held_out), tracked, held_out)
        verdict = evidence.verdict_with([Judge("networks", held_out.__getitem__)])
    else:
        verdict = evidence.verdict
    if held_out is not None or isinstance(method, Judged) or train.votes or train.trusted:
        scores = scores_of_verdict(verdict, train)
    else:
        scores = scores_of_tracker(_whole_tracker(run, train), run.labels)
        # The judges never saw the labels that they judge, so they keep the estimate honest.
        unfitted = 1 - run.history[-1]["train_accuracy"]
        memorised = unfitted < max(verdict.noise_rate / 2, 0.005)
        low, high = verdict.noise_rate_range
        rate = max(scores.noise_rate, verdict.noise_rate * memorised, low)
        scores = scores._replace(
            noise_rate=rate,
            noise_rate_range=(low, max(high, np.ceil(100 * rate).item() / 100)),
            cautions=list(_cautions.of_tracked_run(memorised)),
        )
    return _with_other_findings(run, evidence, verdict, scores)


def examine_new(run: Run, evidence: Evidence) -> tuple[Findings, Counts]:
    """Judge labels that the run has never seen."""
    batch = evidence.train
    logits = np.log(run.predict_proba(batch, prior="observed") + 1e-30)
    judges = [Judge("networks", logits.__getitem__)]
    recalibrate = len(batch) >= FEWEST_TO_RECALIBRATE
    verdict = weigh(judges, batch, inputs=evidence.inputs, recalibrate=recalibrate)
    scores = scores_of_verdict(verdict, batch)
    if dataclasses.replace(batch, labels=None).fingerprint() == run.config["data"]["inputs"]:
        scores.cautions.append(
            "the run trained on these very examples, so it may have learnt their wrong labels; "
            "audit them without --using"
        )
    return _with_other_findings(run, evidence, verdict, scores)


def _whole_tracker(run: Run, train: Dataset) -> TrackerState:
    """Class-balanced sampling may never draw some examples."""
    if not (unseen := np.flatnonzero(np.asarray(run.tracker.visits) == 0)).size:
        return run.tracker
    return tracker_update(run.tracker, unseen, run.logits(train.take(unseen)), run.labels[unseen])


def _with_other_findings(
    run: Run, evidence: Evidence, verdict: Verdict, scores: Scores
) -> tuple[Findings, Counts]:
    train, test, copies = evidence.train, evidence.test, evidence.copies
    labels = np.asarray(train.labels)
    scores.cautions.extend(_cautions.of_copies(copies, test))
    findings = conclude(scores, train)
    outliers = find_outliers(evidence.near, labels, copies.copy_of)
    # The last entry stands for -1, which is no test example.
    test_ids = [*map(str, () if test is None else test.ids.tolist()), ""]
    findings = dataclasses.replace(
        findings,
        run=run,
        outlier=outliers.score,
        copy_of=copies.copy_of,
        in_test=np.array(test_ids, object)[copies.in_test],
        neighbours=evidence.near.index[:, :NEIGHBOURS_KEPT].copy(),
    )
    if (votes := verdict.consensus) is not None:
        order = np.argsort(votes.accuracy, kind="stable")
        findings = dataclasses.replace(
            findings,
            consensus=Consensus(np.asarray(train.classes)[votes.label], votes.confidence),
            annotators=Annotators(
                votes.annotators[order], votes.votes[order], votes.accuracy[order]
            ),
        )
    copied = copies.copy_of[copies.copy_of >= 0]
    counts = {
        "outliers": outliers.strange.sum(),
        "copies": len(copied),
        "groups_of_copies": len(np.unique(copied)),
        "conflicting_groups": len(np.unique(copies.copy_of[copies.conflicting])),
        "test_copies": (copies.in_train >= 0).sum(),
        "trusted": 0 if train.trusted is None else train.trusted.known.sum(),
    }
    return findings, {name: int(count) for name, count in counts.items()}
