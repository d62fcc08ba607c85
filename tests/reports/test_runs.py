import io
import re
import subprocess
import sys

import jax
import pytest

import jaxnoise
from jaxnoise import InputError, models, reports
from tests.reports.examples import page_data, run_with, vectors


def table(path, name):
    body = re.search(rf'id="{name}">.*?<tbody>(.*?)</tbody>', path.read_text("utf-8"), re.S)[1]
    rows = [re.findall(r"<t[hd][^>]*>(.*?)</t", row) for row in body.split("</tr>")[:-1]]
    return {row[0]: row[1:] for row in rows}


def test_only_the_settings_that_differ_are_compared(tmp_path):
    ce = run_with({"seed": 0, "loss": {"name": "ce"}}, {"test_accuracy": 0.5})
    gce = run_with({"seed": 0, "loss": {"name": "<gce>", "q": 0.7}}, None)

    reports.write_runs([ce, gce], path := tmp_path / "runs.html")

    absent = "\N{EN DASH}"
    assert table(path, "differing") == {
        "loss.name": ["ce", "&lt;gce&gt;"],
        "loss.q": [absent, "0.7"],
    }
    assert table(path, "results") == {"test_accuracy": ["50.00%", absent]}


def test_runs_are_named_by_as_many_folders_as_tell_them_apart(tmp_path):
    folders = [tmp_path / "ce" / "seed0", tmp_path / "gce" / "seed0", None]

    reports.write_runs([run_with(workdir=f) for f in folders], path := tmp_path / "runs.html")

    assert page_data(path)["curves"]["labels"] == ["ce/seed0", "gce/seed0", "run 3"]


def test_curves_skip_missing_values_and_include_a_methods_own(tmp_path):
    runs = {
        "a": run_with(train_loss=[2.0, float("nan"), 1.0], test_accuracy=[None] * 3),
        "b": run_with(train_loss=[3.0], kept_share=[0.5], seconds=[1.0]),
    }

    reports.write_runs(runs, path := tmp_path / "runs.html")

    assert {chart["title"]: chart["lines"] for chart in page_data(path)["curves"]["charts"]} == {
        "Training loss": [[[0, 2.0], [2, 1.0]], [[0, 3.0]]],
        "Kept share": [[], [[0, 0.5]]],
    }


def test_the_page_says_which_run_memorised(tmp_path):
    rising = [0.5, 0.7, 1.0]
    runs = {
        "ce": run_with(right_label_accuracy=[0.8, 1.0], wrong_label_accuracy=[0.1, 0.9]),
        "gce": run_with(right_label_accuracy=[0.8, 0.98], wrong_label_accuracy=[0.1, 0.3]),
        "dgce": run_with(right_label_accuracy=[0.8, 0.98], wrong_label_accuracy=[0.1, 0.03]),
        "coin": run_with(right_label_accuracy=[0.5], wrong_label_accuracy=[0.5]),
        "falls": run_with(train_accuracy=rising, test_accuracy=[0.6, 0.9, 0.7]),
        "holds": run_with(train_accuracy=rising, holdout_accuracy=[0.6, 0.9, 0.89]),
        "blind": run_with(train_accuracy=rising),
    }

    reports.write_runs(runs, path := tmp_path / "runs.html")

    verdicts = {name: cell for name, (cell,) in table(path, "memorisation").items()}
    assert {name: re.search("<b>(.*?)[.]", cell)[1] for name, cell in verdicts.items()} == {
        "ce": "Memorised",
        "gce": "Partly memorised",
        "dgce": "Did not memorise",
        "coin": "Did not memorise",
        "falls": "Probably memorised",
        "holds": "No sign of it",
        "blind": "Cannot tell",
    }
    assert "from 90.0% at epoch 1 to 70.0%" in verdicts["falls"]


def test_one_real_run_is_reported(tmp_path):
    dataset = vectors()
    options = {"epochs": 2, "devices": jax.devices()[:1], "progress": False}
    run = jaxnoise.fit(models.mlp(3), dataset, test=dataset, **options)

    reports.write_runs(run, path := tmp_path / "run.html")

    assert path.read_text("utf-8").count("epochs<") == 1  # Though it was both asked for and used.
    assert table(path, "results")["test_accuracy"] == [f"{run.result['test_accuracy']:.2%}"]
    (line,) = reports.plot_memorization({"run": run}).axes[2].lines
    assert list(line.get_ydata()) == [epoch["test_accuracy"] for epoch in run.history]


def test_no_runs_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no runs"):
        reports.write_runs([], tmp_path / "runs.html")
    with pytest.raises(InputError, match="labelled runs"):
        reports.plot_memorization({})


def test_memorization_has_the_three_panels_and_a_run_keeps_its_colour():
    clean = run_with(test_accuracy=[0.8, 0.9])
    noisy = run_with(
        right_label_accuracy=[0.5, 0.9], wrong_label_accuracy=[0.1, 0.4], test_accuracy=[0.7, 0.6]
    )

    figure = reports.plot_memorization({"clean": clean, "noisy": noisy})

    drawn = [[list(line.get_ydata()) for line in axes.lines] for axes in figure.axes]
    assert drawn == [[[0.5, 0.9]], [[0.1, 0.4]], [[0.8, 0.9], [0.7, 0.6]]]
    assert len({axes.lines[-1].get_color() for axes in figure.axes}) == 1
    assert [text.get_text() for text in figure.legends[0].texts] == ["clean", "noisy"]


def test_an_empty_panel_says_what_it_needs():
    figure = reports.plot_memorization({"run": run_with(train_loss=[1.0])})
    figure.savefig(io.BytesIO())

    notes = [axes.texts[0].get_text() for axes in figure.axes]
    assert notes == ["Needs injected noise", "Needs injected noise", "Needs a test set"]


@pytest.mark.slow
def test_plotting_does_not_import_pyplot():
    script = """
import sys, types
from jaxnoise import reports
reports.plot_memorization({"run": types.SimpleNamespace(history=[])})
assert "matplotlib.pyplot" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
