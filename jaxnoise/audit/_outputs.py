"""The files that an audit writes."""

import json
from pathlib import Path

import numpy as np

from jaxnoise import _files
from jaxnoise.data._internal import write_csv
from jaxnoise.judges._internal import Evidence, Findings
from jaxnoise.runs._internal import Prepared, Receipt, identify

_FORMS = {
    "issues.csv": _files.ISSUES,
    "audit.json": _files.AUDIT_SUMMARY,
    "consensus.csv": _files.CONSENSUS,
    "annotators.csv": _files.ANNOTATORS,
}


def check_outputs(folder: Path) -> None:
    """The tables beside an audit's summary are ours, however they were edited since."""
    for name in ["audit.json"] if (folder / "audit.json").is_file() else _FORMS:
        _files.check_output(folder / name, _FORMS[name])


def write_outputs(findings: Findings, evidence: Evidence, folder: Path) -> None:
    receipt = Receipt(folder)
    receipt.put_away_edited_tables()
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
    receipt.write(identify(Prepared(evidence.read.train, evidence.train), None))
