"""Training a request, with whatever its method needs from the judges."""

import dataclasses
import functools

import numpy as np

from jaxnoise._placement import from_first_process
from jaxnoise.data import Dataset
from jaxnoise.data._internal import as_read
from jaxnoise.estimates._internal import Beliefs
from jaxnoise.features._internal import encode, encode_like
from jaxnoise.judges._internal import Evidence
from jaxnoise.methods._internal import JudgedRidge
from jaxnoise.models._internal import Model, TunedModel
from jaxnoise.runs._internal import Run
from jaxnoise.training._internal import Guidance, Progress, Request, Session, Spec, opened


def train(spec: Spec, progress: Progress | None = None) -> Run:
    """Train a run to its end, going on from its folder if that holds a part of it."""
    with opened(spec) as session:
        evidence = Evidence(spec.read, spec.train, spec.test, labels_are=spec.labels_are)
        if session.needs_beliefs or spec.rules.method.holds_out:
            evidence = before_tuning(evidence, spec.model, spec.request)
        return session.train(guidance(session, evidence), progress)


def before_tuning(evidence: Evidence, model: Model | None, request: Request) -> Evidence:
    """An encoder that is fine-tuned gives the judges the features that it starts with."""
    if not isinstance(model, TunedModel):
        return evidence

    def untokenized(dataset: Dataset) -> Dataset:
        inputs = dataset.inputs if dataset.is_images else np.zeros((len(dataset), 0), np.float32)
        return dataclasses.replace(dataset, inputs=inputs, schema=as_read(dataset.schema))

    train = encode(untokenized(evidence.train), model.module.source, **request.encoding)
    test = evidence.test and encode_like(
        untokenized(evidence.test), train.schema, **request.encoding
    )
    return dataclasses.replace(evidence, train=train, test=test)


def guidance(session: Session, evidence: Evidence) -> Guidance:
    spec = session.spec

    def lessons() -> tuple[Beliefs, np.ndarray | None, np.ndarray | None]:
        rows = spec.split().trained
        part = evidence.of_rows(rows)
        found, scales = part.verdict.beliefs, None
        assert found is not None
        if isinstance(spec.rules.method, JudgedRidge):
            scales = part.similarity.class_scales(found, spec.train.num_classes)
        whole = Beliefs(*(np.zeros((len(spec.train), a.shape[1]), a.dtype) for a in found))
        whole.classes[rows], whole.shares[rows] = found
        return whole, scales, part.verdict.thresholds

    @functools.cache
    def groups() -> np.ndarray | None:
        if not spec.provenance["copies_share_folds"]:
            return spec.train.groups
        return from_first_process(lambda: evidence.groups, spec.request.devices)

    if not session.needs_beliefs:
        return Guidance(groups=groups)
    return Guidance(*from_first_process(lessons, spec.request.devices), groups)
