"""Training a request, with whatever its method needs from the judges."""

import functools

import numpy as np

from jaxnoise._placement import from_first_process
from jaxnoise.estimates._internal import Beliefs
from jaxnoise.judges._internal import Evidence
from jaxnoise.runs._internal import Run
from jaxnoise.training._internal import Guidance, Progress, Session, Spec, opened


def train(spec: Spec, progress: Progress | None = None) -> Run:
    """Train a run to its end, going on from its folder if that holds a part of it."""
    with opened(spec) as session:
        evidence = Evidence(spec.read, spec.train, spec.test)
        return session.train(guidance(session, evidence), progress)


def guidance(session: Session, evidence: Evidence) -> Guidance:
    spec = session.spec

    def beliefs() -> Beliefs:
        return evidence.beliefs(spec.split().trained)

    @functools.cache
    def groups() -> np.ndarray | None:
        if not spec.provenance["copies_share_folds"]:
            return spec.train.groups
        return from_first_process(lambda: evidence.groups, spec.request.devices)

    needed = session.needs_beliefs
    return Guidance(from_first_process(beliefs, spec.request.devices) if needed else None, groups)
