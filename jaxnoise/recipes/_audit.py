"""What ``jaxnoise audit`` does: train if need be, judge the labels, and write both reports."""

import dataclasses
from pathlib import Path
from typing import Any

from jaxnoise import audit, reports
from jaxnoise.recipes._train import Request
from jaxnoise.training import _loop
from jaxnoise.training._folder import RunFolder
from jaxnoise.training._run import load_run

_ABOUT_THE_DATA = {"labels", "settings.data"}


def audit_into(source: Any, out: Path, **choices: Any) -> tuple[audit.Findings, dict[str, Any]]:
    """The findings, and the run's result."""
    given = {*choices} - {"settings"}
    given |= {f"settings.{key.partition('.')[0]}" for key in choices.get("settings", ())}
    seed = choices.pop("seed", 0)
    request = Request(source, **choices)
    # With no say in how to train, a finished run is taken as it is, whatever trained it.
    if given <= _ABOUT_THE_DATA and RunFolder(out).result() is not None:
        run = load_run(out)
        stored = run.config.get("reading", {}).get("settings", {})
        settings = {f"data.{key}": value for key, value in stored.items()}
        original = trained_on = request.read(settings | choices.get("settings", {}))[0].train
    else:
        original = request.read({})[0].train
        setup = dataclasses.replace(request.setup({}, seed), workdir=out)
        run, trained_on = _loop.train([setup], "audit", shown=True)[0], setup.train
    findings = audit.from_run(run, trained_on)
    findings.to_csv(out / "issues.csv")
    if "labels" in choices:
        # The page's CSV takes the place of these labels, so it has to hold every one of them.
        original = dataclasses.replace(original, labels=None, true_labels=None)
    reports.write_audit(findings, original, out / "report.html", source=source)
    return findings, run.result
