import dataclasses
import re

import numpy as np
import pandas as pd
import pytest

from jaxnoise import InputError, data, reports
from jaxnoise.reports import _previews
from tests.reports.examples import AWKWARD, findings_for, page_data, vectors


@pytest.fixture
def write(tmp_path):
    def write(dataset, findings=None, **options):
        path = tmp_path / "new folder" / "report.html"
        reports.write_audit(findings or findings_for(dataset), dataset, path, **options)
        return path.read_text(encoding="utf-8"), page_data(path)

    return write


def test_every_flagged_row_is_listed_and_then_the_next_hundred(write):
    dataset = vectors(300)
    findings = findings_for(dataset)
    findings.flag[-1] = "review"

    _, page = write(dataset, findings)

    assert page["suspects"]["row"] == [*range(15), 299, *range(15, 115)]
    assert page["suspects"]["tier"] == ["likely"] * 10 + ["review"] * 6 + ["unflagged"] * 100


def test_an_audit_with_no_flags_still_shows_suspects_and_never_says_clean(write):
    dataset = vectors()

    text, page = write(dataset, findings_for(dataset, likely=0, review=0))

    assert len(page["suspects"]["row"]) == 60
    assert "does not show that all are right" in text
    assert "&lt; 0.1%" in text
    assert "clean" not in text.lower()


def test_names_never_reach_the_page_as_markup(write):
    table = pd.DataFrame({"id": AWKWARD, "<b>x": range(8), "label": AWKWARD})
    dataset = dataclasses.replace(data.load(table).train, name="<b>set")

    text, page = write(dataset, findings_for(dataset, 3, 0), source="<b>.csv")

    assert sorted(page["classes"]) == sorted(AWKWARD)
    assert not re.search(r"<b>(?!Save CSV)", text)
    assert text.count("</script>") == text.count("<script")


def test_display_names_are_shown_and_the_users_values_are_saved(write):
    dataset = vectors()
    schema = dataclasses.replace(dataset.schema, class_names=("ant", "bee", "fly"))

    _, page = write(dataclasses.replace(dataset, schema=schema))

    assert page["classes"] == ["ant", "bee", "fly"]
    assert page["csvClasses"] == ["0", "1", "2"]


def test_the_storage_key_follows_the_data_and_labels_but_not_the_scores(write):
    def key(dataset, findings=None):
        return write(dataset, findings)[1]["storageKey"]

    dataset = vectors()
    relabelled = dataclasses.replace(dataset, labels=dataset.labels[::-1])

    assert key(dataset) == key(vectors(), findings_for(dataset, likely=3))
    assert key(dataset) != key(vectors(offset=1.0))
    assert key(dataset) != key(dataset, findings_for(relabelled))


def test_the_command_names_the_source_and_its_label_column(write):
    table = pd.DataFrame({"x": range(20), "kind": ["a", "b"] * 10})

    text, _ = write(data.load(table, label_column="kind").train, source="my data.csv")

    assert (
        "jaxnoise train &#39;my data.csv&#39; --labels fixed-labels.csv --out retrained "
        "--label-column kind"
    ) in text


def test_the_page_says_when_pictures_are_capped(write, monkeypatch):
    dataset = data.load((np.zeros((40, 16, 16, 3), np.uint8), np.arange(40) % 2)).train
    assert "only the first" not in write(dataset)[0]

    monkeypatch.setattr(_previews, "MAX_PIXELS", 25 * 16 * 16)
    text, page = write(dataset)

    assert "only the first 25 have pictures" in text
    assert len(page["suspects"]["row"]) == 40


def test_the_page_says_when_columns_are_left_out(write):
    table = pd.DataFrame(np.eye(30)).add_prefix("x").assign(label=np.arange(30) % 2)

    assert "first 24 of 30 columns" in write(data.load(table).train)[0]
    assert "first 12 of 30 columns" in write(data.load((np.eye(30), table["label"])).train)[0]


def test_other_data_is_refused(write):
    with pytest.raises(InputError, match="60 examples and the data has 30"):
        write(vectors(30), findings_for(vectors(60)))


def test_a_folder_is_refused_as_the_path(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        reports.write_audit(findings_for(vectors()), vectors(), tmp_path)
