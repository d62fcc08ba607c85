"""``jaxnoise audit`` and ``jaxnoise report``."""

from pathlib import Path
from typing import Any

import click

from jaxnoise import _files
from jaxnoise.cli import _options
from jaxnoise.cli._train import print_result


@click.command()
@_options.training_options
@click.option("--using", metavar="RUN", help="Judge DATA with this run's model, without training.")
def audit(data: str, out: Path, as_json: bool, using: str | None, **options: Any) -> None:
    """Find the wrong labels in DATA.

    It trains a model, and writes issues.csv, audit.json and report.html beside it. If --out is a
    finished run on DATA, that run is audited without training again.
    """
    page = out / "report.html"
    if out.is_dir():
        _files.check_output(page, _files.AUDIT_PAGE)
    _options.start_jax()
    from jaxnoise import reports
    from jaxnoise.audit._internal import run_audit
    from jaxnoise.recipes._internal import request_for

    findings, summary, read = run_audit(request_for(data, out, **_options.given(options)), using)
    options["using"] = using
    reports.write_audit(findings, read.train, page, source=data, test=read.test, options=options)
    assert findings.run is not None
    result = {} if using else findings.run.result
    if as_json:
        # In the run's result, noise_rate is the share of the labels that --noise changed.
        summary["estimated_noise_rate"] = summary.pop("noise_rate")
        _options.print_json(result | summary)
        return
    print_result(result)
    _print_summary(summary)
    if findings.consensus is not None:
        click.echo(f"consensus: {out / 'consensus.csv'}\nannotators: {out / 'annotators.csv'}")
    click.echo(f"ranking: {out / 'issues.csv'}\nreport: {page}")


def _print_summary(summary: dict[str, Any]) -> None:
    low, high = summary["noise_rate_range"]
    rate = f"{summary['noise_rate']:.1%}, in a range from {low:.0%} to {high:.0%}"
    click.echo(f"estimated noise rate: {'unknown' if (low, high) == (0, 1) else rate}")
    click.echo(
        f"of {summary['examples']} labels, {summary['likely']} are likely wrong "
        f"and {summary['review']} more are worth a review"
    )
    for kind in ("outliers", "groups_of_copies", "test_copies"):
        if summary[kind]:
            click.echo(f"{kind.replace('_', ' ')}: {summary[kind]}")


@click.command()
@click.argument("workdirs", metavar="RUN...", nargs=-1, required=True)
@_options.out_option("FILE.html", "The page to write.")
def report(workdirs: tuple[str, ...], out: Path) -> None:
    """Compare runs in one page. A sweep's folder stands for its runs."""
    _files.check_output(out, _files.RUNS_PAGE)
    import jaxnoise
    from jaxnoise.runs._internal import SweepFolder

    folders = []
    for given in map(Path, workdirs):
        members = (sweep := SweepFolder(given)).finished_runs()
        if not members and sweep.is_marked():
            raise jaxnoise.InputError(f"the sweep in {given} has no finished run yet")
        folders += members or [given]
    jaxnoise.reports.write_runs([jaxnoise.load_run(folder) for folder in folders], out)
    click.echo(f"report: {out}")
