"""Write papers.md, its figures and leaderboard.md from the result files.

python -m experiments.results_page
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence

from experiments.leaderboard import _page as leaderboard
from experiments.papers import _figures
from experiments.papers._catalogue import EXPERIMENTS, SECTIONS
from experiments.papers._datasets import DATASETS
from experiments.papers._experiment import Entry, Experiment, Table
from experiments.papers._results import ROOT, Results
from experiments.papers._tables import NOT_RUN, agreement, duration, markdown, percent
from experiments.papers._verdicts import Duel, duels

PAGE = ROOT / "experiments" / "papers.md"
LEADERBOARD = ROOT / "experiments" / "leaderboard.md"

HEAD = """\
# The papers' tables

<!-- Written by `python -m experiments.results_page` from experiments/results/. Do not edit. -->

This page sets our runs of the losses and methods beside the published ones. The
[leaderboard](leaderboard.md) ranks them all on one small task, and
[Results](../docs/results.md) is the summary."""

LEGEND = """\
A *cell* is one training run of a table. A *reduced* protocol is smaller than any paper's, so its
values cannot be compared with published ones. The other tables on this page are defined, and
[can be run](#running-them), but have no results.

Numbers are percentages: test accuracy at the last epoch unless the column says otherwise, as the
mean ± sample deviation over every seed that was run. A value *agrees* if it is within 1 point or
two published deviations of the paper's, whichever is larger. `sym40`, `asym40` and `inst40` are 40%
symmetric, asymmetric and instance-dependent noise. Times are wall time for one seed, on shared
hardware. *Code* is the version of jaxnoise that a run recorded. A release's drafts carry the number
of the release before, and no run was repeated for a later release."""

COMMANDS = """\
## Running them

From a checkout:

```sh
python -m experiments.reproduce                       # the experiments
python -m experiments.reproduce dgce-table2 --list    # its cells: epochs, images, FLOPs
python -m experiments.reproduce dgce-table2 --show    # every published value, and ours
python -m experiments.reproduce dgce-table2 --cells dgce/sym60 --cells 'gce/*' --seeds 1
python -m experiments.reproduce dgce-table2 --shard 2/8    # one of 8 processes or machines
python -m experiments.reproduce dgce-table3 --data clothing1m=FOLDER
python -m experiments.reproduce dgce-table7 --tiny --seeds 1    # a check on made-up data
python -m experiments.results_page                    # rewrite this page
```

The same command resumes from the checkpoints in `runs/`. Each finished cell and seed is one file in
`experiments/results/`, and a cell that several tables share is run once. A seed draws both the
noise and the weights. The published values are in
[published.toml](papers/published.toml)."""


def page(results: Results) -> str:
    parts = [HEAD, *_overview(results), LEGEND, *_verdicts(results), COMMANDS]
    for title, experiments in SECTIONS.items():
        parts.append(f"## {title}")
        for experiment in experiments:
            parts.extend(_section(experiment, results))
    return "\n\n".join(parts) + "\n"


def _overview(results: Results) -> Iterator[str]:
    entries = {
        (entry.cell.name, entry.metric): entry
        for experiment in EXPERIMENTS.values()
        for entry in experiment.entries()
        if entry.published
    }
    verdicts = [
        entry.published.agrees_with(ours.mean)
        for entry in entries.values()
        if entry.published and (ours := results.measure(entry))
    ]
    yield "## What was run, and what it means"
    text = f"We have run **{len(verdicts)} of the {len(entries)}** published values"
    if verdicts:
        text += f", and our figures agree with {verdicts.count(True)} of them"
    yield _wrap(f"{text}. Most of the others need a GPU.")
    rows = [row for found in EXPERIMENTS.values() if (row := _extent(found, results))]
    yield markdown([["Experiment", "Protocol", "Cells run", "Seeds", "What it shows"], *rows])


def _extent(experiment: Experiment, results: Results) -> list[str] | None:
    """How much of an experiment was run, if any, and what it shows."""
    cells = {entry.cell.name: entry for entry in experiment.entries()}
    done = [(entry.cell, ours) for entry in cells.values() if (ours := results.measure(entry))]
    if not done:
        return None
    anchor = re.sub(r"[^\w -]", "", experiment.title.lower()).replace(" ", "-")
    columns = (
        {f"{DATASETS[c.dataset].title}, {'reduced' if c.reduced else 'full'}" for c, _ in done},
        {f"{len(done)} of {len(cells)}"},
        {str(ours.seeds) for _, ours in done},
        {experiment.finding},
    )
    return [f"[`{experiment.name}`](#{anchor})", *(" or ".join(sorted(cell)) for cell in columns)]


def _verdicts(results: Results) -> Iterator[str]:
    def ours(entry: Entry) -> float | None:
        measured = results.measure(entry)
        return measured.mean if measured else None

    yield "## Where DGCE wins and where it loses"
    yield _wrap(
        "DGCE is set against the best other row of each column, and a method's DGCE form against "
        "that method. Margins are in points between means, so a small one may be chance. A lower "
        "backdoor success rate is a win."
    )
    yield "### In our runs"
    yield "Only the rivals that we ran count."
    yield _scoreboard(ours) or "No DGCE cell has been run beside a rival yet."
    yield "### In the published tables"
    yield _scoreboard(lambda entry: entry.published.mean if entry.published else None)


def _scoreboard(value: Callable[[Entry], float | None]) -> str:
    rows = []
    for experiment in EXPERIMENTS.values():
        for table in experiment.tables if experiment.compare else ():
            by_row: dict[str, list[Duel]] = {}
            for duel in duels(table, value):
                by_row.setdefault(duel.entry.row, []).append(duel)
            size = ", reduced" if table.entries[0].cell.reduced else ""
            place = f"`{experiment.name}`, {DATASETS[table.dataset].title}{size}"
            for row, found in by_row.items():
                won = _margins([duel for duel in found if duel.margin > 0])
                lost = _margins([duel for duel in found if duel.margin <= 0])
                rows.append([place, row, won, lost])
    return markdown([["Experiment", "Row", "Wins", "Loses or ties"], *rows]) if rows else ""


def _margins(found: Sequence[Duel]) -> str:
    def text(duel: Duel) -> str:
        rival = f" ({duel.rival})" if duel.entry.row == "DGCE" else ""
        return f"{duel.entry.column} {duel.margin:+.2f}{rival}"

    return ", ".join(map(text, found)) or "none"


def _section(experiment: Experiment, results: Results) -> Iterator[str]:
    yield f"### {experiment.title}"
    yield _wrap(f"`{experiment.name}`. {experiment.about}")
    if _figures.is_drawable(experiment, results):
        yield f"![{experiment.title}](figures/{experiment.name}.png)"
    entries = [entry for table in experiment.tables for entry in table.entries]
    if entries and not any(map(results.measure, entries)):
        yield f"Not run: all {len({entry.cell.name for entry in entries})} cells."
        return
    for table in experiment.tables:
        if len(experiment.tables) > 1:
            yield f"**{DATASETS[table.dataset].title}**"
        if any(map(results.measure, table.entries)):
            published = any(entry.published for entry in table.entries)
            yield _beside_published(table, results) if published else _grid(table, results)
        if missing := _not_run(table, results):
            yield _wrap(f"Not run: {missing}.".replace("*", r"\*"))
    for label, note in experiment.notes.items():
        yield _wrap(f"Note on `{label}`: {note}")


def _beside_published(table: Table, results: Results) -> str:
    rows = [["Row", "Column", "Ours", "Published", "Agrees", "Seeds", "Time", "Hardware", "Code"]]
    for entry in table.entries:
        if ours := results.measure(entry):
            values = [percent(ours), percent(entry.published), agreement(entry, ours)]
            how = [str(ours.seeds), duration(ours.seconds), ours.hardware, ours.code]
            rows.append([entry.row, entry.column, *values, *how])
    return markdown(rows)


def _grid(table: Table, results: Results) -> str:
    columns = dict.fromkeys(entry.column for entry in table.entries)
    rows = [["Row", *columns, "Seeds", "Time", "Hardware", "Code"]]
    for row, entries in table.rows.items():
        by_column = {entry.column: results.measure(entry) for entry in entries}
        measured = [by_column.get(column) for column in columns]
        if done := [ours for ours in measured if ours]:
            seeds = "/".join(dict.fromkeys(str(ours.seeds) for ours in done))
            time = duration(sum(ours.seconds for ours in done) / len(done))
            hardware = ", ".join(dict.fromkeys(ours.hardware for ours in done))
            code = ", ".join(ours.code for ours in done)  # In the order of the columns.
            code = done[0].code if len({ours.code for ours in done}) == 1 else code
            values = (percent(ours, NOT_RUN) for ours in measured)
            rows.append([row, *values, seeds, time, hardware, code])
    return markdown(rows)


def _not_run(table: Table, results: Results) -> str:
    """The missing entries, with the rows that miss the same columns named together."""
    rows_missing: dict[str, list[str]] = {}
    for row, entries in table.rows.items():
        columns = [entry.column for entry in entries if not results.measure(entry)]
        if columns:
            which = "" if len(columns) == len(entries) else f" at {', '.join(columns)}"
            rows_missing.setdefault(which, []).append(row)
    return "; ".join(", ".join(rows) + which for which, rows in rows_missing.items())


def _wrap(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def main() -> None:
    results = Results()
    for experiment in EXPERIMENTS.values():
        _figures.draw(experiment, results)
    PAGE.write_text(page(results), encoding="utf-8")
    LEADERBOARD.write_text(leaderboard.page(), encoding="utf-8")


if __name__ == "__main__":
    main()
