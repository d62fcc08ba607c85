"""The results page, from the committed result files and from made-up ones."""

import dataclasses
import re

import pytest

from experiments import results_page
from experiments.papers import _figures
from experiments.papers._catalogue import EXPERIMENTS, SECTIONS
from experiments.papers._results import RESULTS, Results
from experiments.papers._runner import choose
from experiments.papers._tables import NOT_RUN
from experiments.papers._verdicts import duels


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results")


def record(results, name, pattern, *accuracies):
    [entry] = choose([EXPERIMENTS[name]], [pattern])
    for seed, accuracy in enumerate(accuracies):
        metrics = ("test_accuracy", "right_label_accuracy", "wrong_label_accuracy")
        curves = {metric: [0.1, accuracy] for metric in metrics}
        final = {"test_accuracy": accuracy}
        how = {"seconds": 600, "hardware": "GPU", "jaxnoise": "9.0.0"}
        results.save(entry.cell, seed, {"final": final, "curves": curves, **how})


def published_losses(name, table=0):
    found = duels(EXPERIMENTS[name].tables[table], lambda entry: entry.published.mean)
    return {(d.entry.row, d.entry.column): (d.rival, d.margin) for d in found if d.margin < 0}


def test_the_committed_page_is_current():
    text = results_page.PAGE.read_text(encoding="utf-8")

    assert text == results_page.page(Results()), "run python -m experiments.results_page"
    assert results_page.LEADERBOARD.read_text(encoding="utf-8") == results_page.leaderboard.page()
    for figure in re.findall(r"\]\((figures/[^)]+)\)", text):
        assert (results_page.PAGE.parent / figure).is_file()


def test_the_manuals_summary_has_the_figures_of_the_full_tables():
    def rows(text):
        cells = (re.sub(r"[`_]| ± [\d.]+", "", line).split(" | ") for line in text.splitlines())
        return [[cell.strip("| ") for cell in row] for row in cells if len(row) > 3]

    full = rows(results_page.page(Results()) + results_page.leaderboard.page())
    summary = (RESULTS.parents[1] / "docs" / "results.md").read_text("utf-8")
    quoted = rows(summary[: summary.index("## Fine-tuning")])
    figures = [row for row in quoted if re.fullmatch(r"[\d.]+", row[1])]

    assert len(figures) > 10
    for name, *values in figures:
        assert any(row[0] == name.split(",")[0] and set(values) <= set(row) for row in full), name


def test_every_committed_result_belongs_to_a_cell():
    cells = {entry.cell.name for entry in choose(list(EXPERIMENTS.values()))}
    assert {path.name.rpartition(".seed")[0] for path in RESULTS.glob("*.json")} <= cells


def test_ours_stands_beside_the_published_value(results):
    record(results, "dgce-table2", "dgce/sym60", 0.54, 0.55, 0.56)
    record(results, "dgce-table2", "gce/sym60", 0.57)

    text = results_page.page(results)

    assert "| 55.00 ± 1.00 | 54.89 ± 0.20 | yes (+0.11) | 3 | 10 min | GPU | 9.0.0 |" in text
    assert "| GCE | sym60 | 57.00 | 49.91 ± 0.25 | no (+7.09) | 1 |" in text
    assert "our figures agree with 1 of them" in text
    assert "(#table-2-losses-on-cifar-100) | CIFAR-100, full | 2 of 96 | 1 or 3 |" in text
    assert "[`dgce-table1`]" not in text
    assert "| `dgce-table2`, CIFAR-100 | DGCE | none | sym60 -2.00 (GCE) |" in text
    assert "GCE, DGCE at sym20, sym40, sym80," in " ".join(text.split())


def test_a_row_that_skips_a_column_keeps_its_values_under_their_headings(results):
    record(results, "mnist-dgce", "auto_dgce/asym40", 0.5)

    text = results_page.page(results)

    assert "| Row | sym60 | sym80 | asym40 | Seeds |" in text
    assert f"| auto_dgce | {NOT_RUN} | {NOT_RUN} | 50.00 | 1 |" in text


def test_a_note_on_a_miss_is_shown(results, monkeypatch):
    noted = dataclasses.replace(EXPERIMENTS["dgce-table2"], notes={"cifar100/ce/sym60": "Why."})
    monkeypatch.setitem(SECTIONS, "Noted", (noted,))
    record(results, "dgce-table2", "ce/sym60", 0.3)

    assert "Note on `cifar100/ce/sym60`: Why." in results_page.page(results)


def test_dgce_loses_where_the_paper_says_it_is_not_best():
    # Section 5.2: best in 4 of CIFAR-10's 8 settings, and in 6 of CIFAR-100's.
    assert len(published_losses("dgce-table1")) == 4
    assert published_losses("dgce-table2") == {
        ("DGCE", "sym20"): ("CE+SR", -0.07),
        ("DGCE", "asym40"): ("NCE+AGCE", -3.79),
    }
    assert published_losses("dgce-table6")["f-divergence+DGCE", "asym40"] == ("f-divergence", -1.93)
    # Its backdoor success rates are the lowest, which is a win.
    assert {column for _, column in published_losses("dgce-table7")} == {
        "local-accuracy",
        "global-accuracy",
    }


def test_a_figure_is_drawn_once_a_table_has_run_one_of_its_cells(results, tmp_path):
    figure = EXPERIMENTS["dgce-figure1"]
    assert _figures.draw(figure, results, tmp_path) is None

    record(results, "dgce-table2", "dgce/sym60", 0.5, 0.6)

    assert _figures.draw(figure, results, tmp_path).read_bytes().startswith(b"\x89PNG")
