"""Tables as text, for the terminal and for Markdown."""

from collections.abc import Sequence

from experiments.papers._experiment import Entry, Experiment, Published
from experiments.papers._results import Measured, Results

Rows = Sequence[Sequence[str]]
NOT_RUN = "not run"


def aligned(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def markdown(rows: Rows) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join("| " + " | ".join(line).replace("*", r"\*") + " |" for line in lines)


def percent(value: Measured | Published | None, missing: str = "") -> str:
    if value is None:
        return missing
    if value.mean is None:
        return "failed"
    return f"{value.mean:.2f}" + ("" if value.deviation is None else f" ± {value.deviation:.2f}")


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 300 else f"{seconds / 60:.0f} min"


def agreement(entry: Entry, ours: Measured | None) -> str:
    """Whether ours is within 1 point or two published deviations, and the difference."""
    if ours is None or entry.published is None or entry.published.mean is None:
        return ""
    verdict = "yes" if entry.published.agrees_with(ours.mean) else "no"
    return f"{verdict} ({ours.mean - entry.published.mean:+.2f})"


def side_by_side(experiment: Experiment, results: Results) -> str:
    """A line for every entry: ours beside the published value."""
    rows = [["cell", "ours", "seeds", "published", "agrees"]]
    for table in experiment.tables:
        for entry in table.entries:
            ours = results.measure(entry)
            seeds = str(ours.seeds) if ours else ""
            published = percent(entry.published)
            rows.append(
                [entry.label, percent(ours, NOT_RUN), seeds, published, agreement(entry, ours)]
            )
    return aligned(rows) if experiment.tables else "It needs no training."
