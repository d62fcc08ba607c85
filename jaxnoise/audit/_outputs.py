"""The files that an audit writes."""

import json
from pathlib import Path

import numpy as np

from jaxnoise import _files
from jaxnoise.data._internal import write_csv
from jaxnoise.judges._internal import Findings

_FORMS = {
    "issues.csv": _files.ISSUES,
    "audit.json": _files.AUDIT_SUMMARY,
    "consensus.csv": _files.CONSENSUS,
    "annotators.csv": _files.ANNOTATORS,
}


def check_outputs(folder: Path) -> None:
    for name, form in _FORMS.items():
        _files.check_output(folder / name, form)


def write_outputs(findings: Findings, folder: Path) -> None:
    findings.to_csv(folder / "issues.csv")
    text = json.dumps(findings.summary(), indent=1, ensure_ascii=False) + "\n"
    _files.write_output(folder / "audit.json", text.encode(errors="backslashreplace"))
    for name in ("consensus.csv", "annotators.csv"):  # They may be of other data.
        (folder / name).unlink(missing_ok=True)
    if findings.consensus is not None and findings.annotators is not None:
        order = np.argsort(findings.consensus.confidence, kind="stable")
        columns = (column[order].tolist() for column in (findings.ids, *findings.consensus))
        write_csv(
            folder / "consensus.csv", ("id", "label", "confidence"), zip(*columns, strict=True)
        )
        people = zip(*(column.tolist() for column in findings.annotators), strict=True)
        write_csv(folder / "annotators.csv", findings.annotators._fields, people)
