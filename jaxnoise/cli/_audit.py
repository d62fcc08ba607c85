"""``jaxnoise audit`` and ``jaxnoise report``."""

from pathlib import Path
from typing import Any

import click

from jaxnoise import _files
from jaxnoise.cli import _options
from jaxnoise.cli._train import print_result


@click.command()
@_options.training_options
@click.option("--no-train", is_flag=True, help="Stop at the findings and the page, with no model.")
@click.option("--using", metavar="RUN", help="Judge DATA with this run's model, without training.")
@_options.cluster_options
def audit(
    data: str,
    out: Path,
    as_json: bool,
    no_train: bool,
    using: str | None,
    distributed: bool,
    coordinator: str | None,
    rank: tuple[int, int] | None,
    **options: Any,
) -> None:
    """Find the wrong labels in DATA.

    It writes issues.csv, audit.json and report.html, and then trains a model beside them. If --out
    is a finished run on DATA, that run is audited without training again.
    """
    page = out / "report.html"
    if out.is_dir():
        _files.check_output(page, _files.AUDIT_PAGE)
    prints = _options.start_jax(distributed, coordinator, rank)
    from jaxnoise import reports
    from jaxnoise.audit._internal import Audit
    from jaxnoise.recipes._internal import request_for

    def show(findings: Any, read: Any) -> None:
        used = options | {"using": using}
        reports.write_audit(findings, read.train, page, source=data, test=read.test, options=used)
        if findings.run is None and not no_train:
            click.echo(f"The findings are ready in {page}. The model trains now.", err=True)

    request = request_for(data, out, **_options.given(options))
    findings = Audit(request, show=show).run(using, train=not no_train)
    summary = findings.summary()
    result = findings.run.result if findings.run and not using else {}
    if prints and as_json:
        # In the run's result, noise_rate is the share of the labels that --noise changed.
        summary["estimated_noise_rate"] = summary.pop("noise_rate")
        _options.print_json(result | summary)
    elif prints:
        print_result(result)
        _print_summary(summary)
        if findings.consensus is not None:
            click.echo(f"consensus: {out / 'consensus.csv'}\nannotators: {out / 'annotators.csv'}")
        click.echo(f"ranking: {out / 'issues.csv'}\nreport: {page}")


def _print_summary(summary: dict[str, Any]) -> None:
    low, high = summary["noise_rate_range"]
    rate, checked = summary["noise_rate"], summary["checked"]
    if checked:
        click.echo(f"wrong labels: {rate:.1%}, in a range from {low:.0%} to {high:.0%}")
        click.echo(f"this rests on a random sample of {checked} checked labels")
    else:
        click.echo(f"wrong labels: at least {low:.0%}, and the evidence reveals about {rate:.1%}")
        click.echo(
            "mistakes that follow the inputs are invisible; to learn the rest, check 200 random "
            "labels in the report, and audit again with --trusted"
        )
    if offered := len(summary["check_next"]):
        click.echo(f"the report offers the {offered} rows whose answers would teach most")
    else:  # Too few were checked to teach.
        click.echo(f"the labels are taken to be {summary['labels_are']}; --labels-are changes that")
    click.echo(
        f"of {summary['examples']} labels, {summary['likely']} are likely wrong "
        f"and {summary['review']} more are worth a review"
    )
    for kind in ("no_class", "outliers", "groups_of_copies", "test_copies"):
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
