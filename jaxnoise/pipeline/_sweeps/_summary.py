"""What a sweep returns, and its table."""

import csv
import dataclasses
import io
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

from jaxnoise._errors import InputError, lookup, unknown
from jaxnoise.data._internal import guard
from jaxnoise.pipeline._sweeps._names import label, short_names
from jaxnoise.runs._internal import Run

FIGURES = {"test_accuracy": "test %", "holdout_accuracy": "holdout %"}
Cells = list[list[str]]


@dataclasses.dataclass(frozen=True, repr=False)
class Sweep(Sequence[Run]):
    """The runs that a sweep trained, and a summary that also covers other shards' runs.

    Attributes:
        runs: In order of settings, then seed. Of a search, those of the retraining.
        rows: For each combination: ``settings``, ``stage`` (``search`` or ``final``), the
            finished ``seeds``, and the ``mean`` and ``std`` of ``test_accuracy`` and
            ``holdout_accuracy``, where there are any.
        chosen: The settings that a finished search chose.
    """

    runs: list[Run]
    rows: list[dict[str, Any]]
    chosen: dict[str, Any] | None = None

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, position: Any) -> Any:
        return self.runs[position]

    def __repr__(self) -> str:
        cells = [["settings", "seeds", *FIGURES.values()]]
        for row in self.rows:
            name = "search: " * (row["stage"] == "search") + label(row["settings"])
            cells.append([name, str(len(row["seeds"])), *(_spread(row.get(f)) for f in FIGURES)])
        return "\n".join("  ".join(line).rstrip() for line in _padded(_filled_columns(cells)))

    def table(
        self, format: Literal["markdown", "latex", "csv"] = "markdown", *, pivot: str | None = None
    ) -> str:
        """The summary as a table for a paper, with one row for each combination of settings.

        Args:
            format: ``"latex"`` uses the rules of the booktabs package. ``"csv"`` gives the mean
                and the deviation a column each.
            pivot: A varied setting, such as ``"noise"``, whose values become the columns. The cells
                are then test accuracies, or the holdout's if there is no test set, and the best of
                each column is bold.

        Returns:
            The settings, the number of seeds, and each accuracy in percent, as its mean and its
            sample standard deviation over the seeds.

        Examples:
            >>> row = {"settings": {"loss": "ce"}, "stage": "final", "seeds": [0, 1]}
            >>> print(Sweep([], [row | {"test_accuracy": {"mean": 0.9, "std": 0.01}}]).table())
            | loss | seeds | test %       |
            |------|-------|--------------|
            | ce   | 2     | 90.00 ± 1.00 |
        """
        write = lookup("table format", format, _WRITERS)
        if pivot is not None:
            return write(_pivoted(self.rows, pivot, in_parts=format == "csv"))
        keys = self.rows[0]["settings"] if self.rows else ()
        columns = {
            key: short_names([row["settings"][key] for row in self.rows], key) for key in keys
        }
        if any(row["stage"] == "search" for row in self.rows):
            columns["stage"] = [row["stage"] for row in self.rows]
        columns["seeds"] = [str(len(row["seeds"])) for row in self.rows]
        for figure, title in FIGURES.items():
            values = [row.get(figure) for row in self.rows]
            if format == "csv":
                for part in ("mean", "std"):
                    columns[f"{figure}_{part}"] = [_percent(v and v[part]) for v in values]
            else:
                columns[title] = [_spread(value) for value in values]
        return write(
            _filled_columns([list(columns), *map(list, zip(*columns.values(), strict=True))])
        )


class _Best(str):
    """A cell to print in bold."""


def _pivoted(rows: list[dict[str, Any]], pivot: str, in_parts: bool) -> Cells:
    rows = [row for row in rows if row["stage"] == "final"] or rows
    keys = list(rows[0]["settings"]) if rows else []
    if pivot not in keys:
        raise unknown("varied setting", pivot, keys)
    figure = next((name for name in FIGURES if any(row.get(name) for row in rows)), None)
    if figure is None:
        raise InputError("there is no accuracy to put in the table; give a test set or a holdout")
    names = {key: short_names([row["settings"][key] for row in rows], key) for key in keys}
    titles = names.pop(pivot)
    lines = [tuple(column[number] for column in names.values()) for number in range(len(rows))]
    found = dict(zip(zip(lines, titles, strict=True), (r.get(figure) for r in rows), strict=True))
    cells = {line: list(line) for line in lines}
    header = list(names)
    for title in dict.fromkeys(titles):
        values = {line: found.get((line, title)) for line in cells}
        # As printed, so that figures which look equal are all bold.
        best = _percent(max((value["mean"] for value in values.values() if value), default=None))
        header += [f"{title} mean", f"{title} std"] if in_parts else [title]
        for line, value in values.items():
            mean, std = (_percent(value[part] if value else None) for part in ("mean", "std"))
            kind = _Best if value and mean == best else str
            cells[line] += [mean, std] if in_parts else [kind(_spread(value))]
    return [header, *cells.values()]


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}"


def _spread(figure: dict[str, Any] | None) -> str:
    return " ± ".join(filter(None, map(_percent, (figure or {}).values())))


def _filled_columns(cells: Cells) -> Cells:
    columns = [column for column in zip(*cells, strict=True) if any(column[1:])]
    return [list(line) for line in zip(*columns, strict=True)] or cells


def _padded(cells: Cells) -> Cells:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [list(map(str.ljust, line, widths)) for line in cells]


def _markdown(cells: Cells) -> str:
    def escaped(cell: str) -> str:
        return f"**{cell}**" if isinstance(cell, _Best) else re.sub(r"[|*]", r"\\\g<0>", cell)

    header, *body = _padded([list(map(escaped, line)) for line in cells])
    first, *rest = (f"| {' | '.join(line)} |" for line in (header, *body))
    return "\n".join([first, f"|{'|'.join('-' * (len(cell) + 2) for cell in header)}|", *rest])


def _latex(cells: Cells) -> str:
    def escaped(cell: str) -> str:
        if isinstance(cell, _Best):
            return rf"\textbf{{{escaped(str(cell))}}}"
        cell = re.sub(
            r"[\\~^<>|]", lambda sign: rf"\symbol{{{ord(sign[0])}}}", re.sub(r"[{}]", "", cell)
        )
        return re.sub(r"[&%$#_]", r"\\\g<0>", cell).replace("±", r"$\pm$")

    header, *body = (
        " & ".join(line) + r" \\" for line in _padded([list(map(escaped, line)) for line in cells])
    )
    begin = rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}"
    return "\n".join(
        [begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    )


def _csv(cells: Cells) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(guard, line) for line in cells)
    return text.getvalue().rstrip("\n")


_WRITERS: dict[str, Callable[[Cells], str]] = {"markdown": _markdown, "latex": _latex, "csv": _csv}
