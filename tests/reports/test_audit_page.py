import dataclasses
import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jaxnoise import InputError, audit, data, reports
from jaxnoise.cli._options import parse_value
from jaxnoise.data._internal import Table
from jaxnoise.reports import _audit, _previews
from tests.reports.examples import (
    AWKWARD,
    findings_for,
    page_data,
    run_with,
    vectors,
    with_evidence,
)


@pytest.fixture
def write(tmp_path):
    def write(dataset, findings=None, **options):
        path = tmp_path / "new folder" / "report.html"
        reports.write_audit(findings or findings_for(dataset), dataset, path, **options)
        return path.read_text(encoding="utf-8"), page_data(path)

    return write


def listed(page, view):
    return [page["examples"]["row"][example] for example in page["views"][view]]


def command(text, name="train-command"):
    return shlex.split(html.unescape(re.search(rf'id="{name}">(.*?)</pre>', text, re.S)[1]))


def test_every_flagged_row_is_listed(write):
    dataset = vectors(300)
    findings = findings_for(dataset)
    findings.flag[-1] = "review"

    _, page = write(dataset, findings)

    assert listed(page, "suspects") == [*range(15), 299]
    assert sorted(page["examples"]["row"]) == list(range(300))


def test_the_spot_check_is_spread_evenly_and_ignores_what_the_audit_found(write):
    dataset = vectors(2000)
    findings = findings_for(dataset, likely=400)
    other = dataclasses.replace(findings_for(dataset), score=findings.score[::-1])

    sample = listed(write(dataset, findings)[1], "spot")

    assert sample == listed(write(dataset, other)[1], "spot")
    assert len(set(sample)) == 200
    # A fifth is flagged. The bounds are three standard deviations of a hypergeometric count.
    assert 24 <= sum(row < 400 for row in sample) <= 56
    assert abs(np.corrcoef(sample, range(200))[0, 1]) < 3 / 200**0.5


def test_each_kind_of_finding_has_a_view(write):
    dataset = vectors()

    text, page = write(dataset, with_evidence(findings_for(dataset)))

    assert listed(page, "outliers")[:2] == [59, 58]
    assert listed(page, "copies") == [40, 41, 30, 33, 36]  # The conflicting group comes first.
    assert listed(page, "test") == [50]
    assert "Between 10% and 30% of the 60 labels are wrong, most likely about 17%." in text
    assert "Few examples of &lt;ant&gt;." in text


def test_a_second_round_repeats_earlier_decisions_and_does_not_ask_again(write, tmp_path):
    (first := tmp_path / "first.csv").write_text(
        "id,label,decision,spot_check\n0,1,fix,false\n1,1,keep,true\n2,2,remove,false\n"
    )
    dataset = data.load(vectors(), labels=first).train

    text, page = write(dataset, options={"labels": first})

    assert [row[:4] for row in page["earlier"]] == [
        ["0", "1", "fix", False],
        ["1", "1", "keep", True],
        ["2", "2", "remove", False],
    ]
    assert page["ids"][page["views"]["suspects"][0]] == "3"
    # It has the same examples, labels and store as the first round's page.
    given = dict(zip(page["ids"], page["examples"]["given"], strict=True))
    assert given == {str(row): row % 3 for row in range(60)}
    assert page["storageKey"] == write(vectors())[1]["storageKey"]
    assert command(text)[-1] != "retrained"
    assert "--labels" not in command(text, "audit-command")


def test_an_audits_range_allows_for_the_cards_that_the_spot_check_skipped(tmp_path):
    truth = np.arange(60) % 2
    source = (8 * np.eye(2)[truth] + np.random.default_rng(0).normal(size=(60, 2)), truth)
    lines = [f"{row},{row % 2},{'keep' * (row < 30)},true\n" for row in range(40)]
    (file := tmp_path / "fixed.csv").write_text("id,label,decision,spot_check\n" + "".join(lines))

    found = audit.judge(*source, trusted=file)

    # Wilson's 95% interval ends at 40.2% for 10 of 40, and at 11.4% for 0 of 30.
    assert (found.checked, found.noise_rate_range) == (30, (0, 0.41))


def test_it_takes_what_find_issues_takes(tmp_path):
    table = pd.DataFrame({"x": range(20), "kind": ["a", "b"] * 10})
    table.to_csv(file := tmp_path / "my table.csv", index=False)
    findings = findings_for(data.load(table, label_column="kind").train)
    path = tmp_path / "report.html"

    for source in ((table[["x"]].to_numpy(), table["kind"]), table, file):
        reports.write_audit(findings, source, path, options={"label_column": "kind"})
        assert page_data(path)["previews"]["train"]["written"] == 20

    assert "<h1>Label audit of my table.csv</h1>" in path.read_text("utf-8")
    assert command(path.read_text("utf-8"))[2] == str(file)


def test_an_audit_with_no_flags_still_shows_suspects_and_never_says_that_all_is_well(write):
    dataset = vectors()

    text, page = write(dataset, findings_for(dataset, likely=0, review=0))

    assert len(listed(page, "suspects")) == 60
    assert "does not show that all are right" in text


def test_only_a_judged_score_is_called_a_chance(write):
    dataset = vectors()
    findings = with_evidence(findings_for(dataset, likely=10, review=5))

    text, _ = write(dataset, findings)
    judged, _ = write(dataset, dataclasses.replace(findings, judges={"linear": 1.0}))

    assert "estimated chance" in judged and "estimated chance" not in text


def test_names_never_reach_the_page_as_markup(write):
    table = pd.DataFrame({"id": AWKWARD, "<b>x": range(8), "label": AWKWARD})
    dataset = dataclasses.replace(data.load(table).train, name="<b>set")

    text, page = write(dataset, findings_for(dataset, 3, 0), source="<b>.csv")

    assert sorted(page["classes"]) == sorted(AWKWARD)
    assert not re.search(r"<b>(set|x|\.csv)|</script><b>", text)
    assert text.count("</script>") == text.count("<script")


def test_display_names_are_shown_and_the_users_values_are_saved(write):
    dataset = vectors()
    schema = dataclasses.replace(dataset.schema, class_names=("ant", "bee", "fly"))

    _, page = write(dataclasses.replace(dataset, schema=schema))

    assert page["classes"] == ["ant", "bee", "fly"]
    assert page["labels"] == ["0", "1", "2"]


def test_the_storage_key_follows_the_data_and_labels_but_not_the_scores(write):
    def key(dataset, findings=None):
        return write(dataset, findings)[1]["storageKey"]

    dataset = vectors()
    relabelled = dataclasses.replace(dataset, labels=dataset.labels[::-1])

    assert key(dataset) == key(vectors(), findings_for(dataset, likely=3))
    assert key(dataset) != key(vectors(offset=1.0))
    assert key(dataset) != key(relabelled)


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_a_new_page_finds_the_decisions_that_a_browser_kept_for_release_2s(write):
    stored = Path(__file__).parents[1] / "stored" / "release-2.0"
    findings = findings_for(data.load(stored / "plants.csv").train)

    _, page = write(stored / "plants.csv", findings)

    assert f'"{page["oldStorageKey"]}"' in (stored / "table" / "report.html").read_text("utf-8")


def test_the_commands_repeat_the_options_of_the_audit(write):
    table = pd.DataFrame({"x": range(20), "it's": 1, "kind": ["a", "b"] * 10, "two": "a"})
    table.loc[:9, "two"] = "b"
    reading = {"label_column": "kind", "ignore_columns": ["it's"], "labels": "two"}
    settings = {"loss.q": 1e-05, "model.widths": [8, 4], "a.b": None, "a.c": {"d": "1", "e": True}}
    options = reading | {"encoder": "$(x) y", "seed": 0, "epochs": None, "settings": settings}

    text, page = write(data.load(table, **reading).train, source="-my data.csv", options=options)

    words = command(text)
    pairs = list(zip(words[3::2], words[4::2], strict=True))
    assert words[:3] == ["jaxnoise", "train", "./-my data.csv"]
    assert {pair for pair in pairs if pair[0] != "--set"} == {
        ("--labels", "fixed-labels.csv"),
        ("--out", "retrained"),
        ("--label-column", "kind"),
        ("--encoder", "$(x) y"),
        ("--seed", "0"),
        ("--ignore-column", "it's"),
        ("--ignore-column", "two"),
    }
    assignments = (value.split("=", 1) for flag, value in pairs if flag == "--set")
    assert {key: parse_value(value) for key, value in assignments} == settings
    assert command(text, "audit-command")[3:7] == ["--labels", "two", "--trusted", words[4]]
    assert page["labelsFrom"] == "two"
    assert command(text, "clean-command")[3:] == [
        *("--labels", words[4], "--out", "./-my data-cleaned.csv", "--label-column", "kind")
    ]


def test_a_new_batch_is_read_and_audited_again_with_the_run_that_judged_it(write):
    table = pd.DataFrame({"x": range(20), "memo": 1, "kind": ["a", "b"] * 10})
    dataset = data.load(table, label_column="kind").train
    run = run_with(workdir="first")
    run.schema = dataset.schema

    text, _ = write(table, findings_for(dataset, run=run), source="new", options={"using": run})

    assert shlex.join(command(text, "audit-command")) == (
        "jaxnoise audit new --trusted fixed-labels.csv --out audit-again --using first"
    )
    assert command(text)[-2:] == ["--label-column", "kind"]
    assert "learns from them alone" in text


def test_the_page_says_when_pictures_are_capped(write, monkeypatch):
    dataset = data.load((np.zeros((40, 16, 16, 3), np.uint8), np.arange(40) % 2)).train
    assert "of only" not in write(dataset)[0]

    monkeypatch.setattr(_previews, "MAX_PIXELS", 25 * 16 * 16)
    text, page = write(dataset)

    assert "pictures of only 25 examples" in " ".join(text.split())
    assert len(page["examples"]["row"]) == 40


def test_a_large_set_keeps_every_listed_example_and_its_near_ones(write, monkeypatch):
    monkeypatch.setattr(_audit, "MAX_EXAMPLES", 10)
    dataset = vectors(3000)

    _, page = write(dataset, with_evidence(findings_for(dataset)))

    rows = page["examples"]["row"]
    assert not page["hasEveryExample"]
    assert listed(page, "suspects") == list(range(15))
    assert [rows[near] for near in page["evidence"]["near"][rows.index(14)]] == [15, 16, 17]


def test_every_column_is_kept_but_an_embedding_is_cut_and_the_page_says_so(write):
    labels = np.arange(30) % 2
    table = pd.DataFrame(np.eye(30)).add_prefix("x").assign(label=labels)

    for source in (table, (np.eye(30), labels)):
        assert len(write(data.load(source).train)[1]["previews"]["train"]["columns"]) == 30
    assert "288 more values" in write(data.load((np.eye(30, 300), labels)).train)[0]


def test_a_huge_cell_or_thousands_of_columns_make_no_huge_page(write):
    small = data.load(pd.DataFrame({"x": range(20), "label": [0, 1] * 10})).train
    wide = {f"x{column}": np.arange(20.0) for column in range(3000)}
    long = {"text": np.array(["word " * 10**6] + ["a few short words"] * 19, object)}

    for columns in (long, wide | long):
        text, page = write(dataclasses.replace(small, _shown=Table(columns)))
        assert len(text) < 250_000 and "4,980,000 more characters" in text
        assert page["previews"]["train"]["left_out"] == max(len(columns) - 300, 0)


def test_the_first_screens_cautions_name_no_option(write):
    caution = "Left out as an identifier: 'key'; --keep-column uses one."
    findings = dataclasses.replace(findings_for(vectors()), cautions=(caution,))

    first_screen, rest = html.unescape(write(vectors(), findings)[0]).split('<section id="review"')

    assert "Left out as an identifier: 'key'.\n" in first_screen
    assert "--keep-column" not in first_screen and caution in rest


def test_other_data_is_refused(write):
    with pytest.raises(InputError, match="60 examples and the data has 30"):
        write(vectors(30), findings_for(vectors(60)))


def test_a_folder_is_refused_as_the_path(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        reports.write_audit(findings_for(vectors()), vectors(), tmp_path)
