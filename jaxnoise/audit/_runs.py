"""The evidence for an audit, from a run that is about to train, a finished one, or a new batch."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import warn
from jaxnoise.data import Dataset, Splits
from jaxnoise.data._internal import read_like
from jaxnoise.features._internal import encode, encode_like, grouped_as
from jaxnoise.judges._internal import Evidence, Opinion, seen_as_thumbnails
from jaxnoise.models._internal import WeightsUnavailable
from jaxnoise.pipeline._internal import before_tuning
from jaxnoise.runs._internal import Run, method_with_state, tracker_update
from jaxnoise.training._internal import Request, Spec, data_of


def evidence_of_spec(spec: Spec, judges: Sequence[Any], networks_join: bool) -> Evidence:
    evidence = Evidence(
        spec.read, spec.train, spec.test, _with_runs(judges, spec.read.train), None, spec.labels_are
    )
    evidence = before_tuning(evidence, spec.model, spec.request)
    if networks_join or spec.needs_beliefs:
        return evidence
    return _through_an_encoder(evidence, spec.provenance["asked"], spec.request)


def evidence_of_run(run: Run, request: Request, judges: Sequence[Any]) -> Evidence:
    read, train, test = data_of(run, request)
    if _labels_are(run, request) != run.config["reading"]["settings"].get("labels_are"):
        warn("only the findings follow --labels-are; for a model that does, give another folder")
    evidence = Evidence(
        read, train, test, _with_runs(judges, read.train), None, _labels_are(run, request)
    )
    evidence = before_tuning(evidence, run._model, request)
    if method_with_state(run)[0].holds_out:
        return evidence
    return _through_an_encoder(evidence, run.config["asked"], request)


def _through_an_encoder(evidence: Evidence, asked: dict[str, Any], request: Request) -> Evidence:
    """Thumbnails tell little, so a run on large pixels is judged as the default audit would."""
    if not seen_as_thumbnails(evidence.train) or asked.get("data.encoder") == "none":
        return evidence
    try:
        train = encode(evidence.train, **request.encoding)
    except WeightsUnavailable as error:
        warn(f"the images are judged by their thumbnails, which finds less: {error}")
        return evidence
    test = evidence.test and encode_like(evidence.test, train.schema, **request.encoding)
    return dataclasses.replace(evidence, train=train, test=test)


def evidence_of_batch(run: Run, request: Request, judges: Sequence[Any]) -> Evidence:
    """For labels that the run has never seen."""
    source, stated = request.source, request.stated
    unused = [
        *stated.keys() - {"data"},
        *stated.get("data", {}).keys() - {"label_column", "labels_are"},
    ]
    if unused := sorted(unused) + ["test"] * (source.test is not None):
        raise InputError(
            f"with --using, the run decides how to read the data and nothing is trained; "
            f"leave out {unused[0]}"
        )
    column = stated.get("data", {}).get("label_column") or run.schema.label_column
    schema, batch = dataclasses.replace(run.schema, label_column=column), source.train
    if source.labels is not None or source.trusted is not None:
        batch = source.read(run.config["reading"]["settings"] | {"label_column": column}).train
    read = read_like(batch, schema, labelled=True)
    train = grouped_as(encode_like(read, schema, **request.encoding))
    if _trained_on(run, train):
        warn(
            "the run trained on these very examples, so it may have learnt their wrong labels; "
            "audit them without --using"
        )
    trained = _opinion("networks", run, train, train.classes)
    return Evidence(
        Splits(read), train, None, _with_runs(judges, read), trained, _labels_are(run, request)
    )


def _labels_are(run: Run, request: Request) -> str | None:
    settings = run.config["reading"]["settings"] | request.stated.get("data", {})
    return settings.get("labels_are")


def networks_of(run: Run, evidence: Evidence) -> list[Opinion]:
    """The opinion of the run's own networks, if they left out the examples that they judge."""
    method, state = method_with_state(run)
    if (held_out := method.held_out_logits(state)) is None:
        return []
    if np.isnan(held_out).any():
        # No network trained on the examples that the method never met, so the tracker is fair.
        tracker = run.tracker
        if (unseen := np.flatnonzero(np.asarray(tracker.visits) == 0)).size:
            examples = (
                evidence.train if evidence.train.schema == run.schema else evidence.read.train
            )
            logits = run.logits(examples.take(unseen))
            tracker = tracker_update(tracker, unseen, logits, run.labels[unseen])
        held_out = np.where(np.isnan(held_out), np.log(np.asarray(tracker.probs) + 1e-12), held_out)
    return [Opinion("networks", held_out.__getitem__)]


def _with_runs(judges: Sequence[Any], read: Dataset) -> list[Any]:
    """A run reads the examples in its own way, so it gives its opinion here."""

    def of_run(run: Run) -> Opinion:
        inputs = encode_like(read_like(read, run.schema), run.schema, progress=False)
        if _trained_on(run, inputs):
            raise InputError("a run cannot judge the examples that it trained on; leave it out")
        return _opinion("an earlier run", run, inputs, read.classes)

    return [of_run(judge) if isinstance(judge, Run) else judge for judge in judges]


def _trained_on(run: Run, encoded: Dataset) -> bool:
    found = dataclasses.replace(encoded, labels=None).fingerprint()
    return bool(found == run.config["data"]["inputs"])


def _opinion(name: str, run: Run, inputs: Dataset, classes: Sequence[Any]) -> Opinion:
    if unknown := [label for label in classes if label not in run.classes]:
        raise InputError(f"the run that is to judge knows no class {unknown[0]!r}")
    columns = [run.classes.index(label) for label in classes]
    probs = run.predict_proba(inputs, prior="observed")[:, columns].astype(np.float64)
    logits = np.log(probs + 1e-30) - (run.schema.kind == "set") * np.log(1 - probs + 1e-7)
    return Opinion(name, logits.__getitem__)
