"""``jaxnoise audit`` and ``jaxnoise report``."""

from pathlib import Path
from typing import Any

import click

from jaxnoise import _files
from jaxnoise.cli import _options
from jaxnoise.cli._train import print_result


@click.command()
@_options.training_options
def audit(data: str, out: Path, as_json: bool, **options: Any) -> None:
    """Find the wrong labels in DATA.

    It trains, then writes issues.csv and report.html beside the run. If --out is a finished
    run on DATA, that run is audited without training again.
    """
    _options.start_jax()
    from jaxnoise import reports
    from jaxnoise.audit._internal import run_audit
    from jaxnoise.recipes._internal import request_for

    findings, splits = run_audit(request_for(data, out, **_options.given(options)))
    page = out / "report.html"
    reports.write_audit(
        findings, splits.train, page, source=data, test=splits.test, options=options
    )
    assert findings.run is not None
    result = findings.run.result
    tiers = {tier: int((findings.flag == tier).sum()) for tier in ("likely", "review")}
    if as_json:
        _options.print_json(result | tiers | {"estimated_noise_rate": findings.noise_rate})
        return
    print_result(result)
    click.echo(f"estimated noise rate: {findings.noise_rate:.1%}")
    click.echo(
        f"of {len(findings.flag)} labels, {tiers['likely']} are likely wrong "
        f"and {tiers['review']} more are worth a review"
    )
    click.echo(f"ranking: {out / 'issues.csv'}\nreport: {out / 'report.html'}")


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
