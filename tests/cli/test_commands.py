import csv
import json
import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from jaxnoise.cli._main import main
from jaxnoise.cli._options import parse_value, parse_values
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.features import _embed
from jaxnoise.training import _request
from tests.features.tiny import write_resnet
from tests.training.examples import blobs, pictures


@pytest.fixture
def jaxnoise(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, and gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jaxnoise.training._process.cache_compilations", lambda: None)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)  # Restored afterwards.
    x, y = blobs(90)
    labels = np.array(["007", "NA", "=cat"])[y]
    labels[:4] = labels[1:5].copy()
    with open("table.csv", "w", newline="") as file:  # noqa: PTH123
        csv.writer(file).writerows([[*"abcdef", "kind"], *zip(*x.T, labels, strict=True)])

    def run(command):
        monkeypatch.setattr(sys, "argv", ["jaxnoise", *command.split()])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


TABLE = "table.csv --label-column kind --batch-size 15"


def test_train_predict_audit_and_report_on_a_table(jaxnoise, tmp_path):
    status, out, _ = jaxnoise(f"train {TABLE} --out run --loss gce --test table.csv --json")
    assert status == 0
    assert json.loads(out) == json.loads((tmp_path / "run" / "result.json").read_text())

    assert jaxnoise("predict run table.csv --out new/predicted.csv")[0] == 0
    rows = read(tmp_path / "new" / "predicted.csv")
    assert list(rows[0]) == ["id", "predicted", "confidence", "unfamiliar"]
    assert [row["predicted"] for row in rows[6:9]] == ["007", "NA", "'=cat"]

    metrics = (tmp_path / "run" / "metrics.jsonl").read_text()
    assert jaxnoise("audit table.csv --out run")[0] == 0
    assert (tmp_path / "run" / "metrics.jsonl").read_text() == metrics
    assert {row["id"] for row in read(tmp_path / "run" / "issues.csv")[:4]} == set("0123")
    assert (tmp_path / "run" / "report.html").exists()

    assert jaxnoise("report run --out runs.html")[0] == 0
    assert "Training loss" in (tmp_path / "runs.html").read_text()


def test_an_audit_of_photos_reads_and_encodes_them_once(jaxnoise, tmp_path, monkeypatch):
    monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "cache"))
    for number, (image, label) in enumerate(zip(*pictures(24, side=32), strict=True)):
        (folder := tmp_path / "photos" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
    write_resnet(tmp_path / "tiny.safetensors")
    read = ImageFiles._read
    with (
        mock.patch.object(_request, "read_splits", wraps=_request.read_splits) as reading,
        mock.patch.object(_embed, "compute", wraps=_embed.compute) as encoding,
        mock.patch.object(ImageFiles, "_read", autospec=True, side_effect=read) as decoding,
    ):
        assert jaxnoise("audit photos --encoder tiny.safetensors --epochs 1 --out run")[0] == 0
    assert (reading.call_count, encoding.call_count, decoding.call_count) == (1, 1, 24)


def test_a_second_rounds_page_keeps_the_first_rounds_fixes(jaxnoise, tmp_path):
    (tmp_path / "fixed.csv").write_text("id,label\n0,007\n")
    assert jaxnoise(f"audit {TABLE} --loss gce --epochs 2 --labels fixed.csv --out run")[0] == 0
    page = (tmp_path / "run" / "report.html").read_text()
    carried = json.JSONDecoder().raw_decode(page.partition('"carried":')[2])[0]
    assert len(carried) == 1
    assert "jaxnoise train table.csv --labels" in page


def test_a_finished_run_is_not_audited_against_other_labels(jaxnoise, tmp_path):
    x, y = blobs(30)
    np.savez("set.npz", x_train=x, y_train=y, y_train_a=np.roll(y, 1), y_train_b=np.roll(y, 2))
    assert jaxnoise("train set.npz --labels a --loss ce --epochs 1 --out run")[0] == 0
    status, _, errors = jaxnoise("audit set.npz --labels b --out run")
    assert (status, "not the labels" in errors) == (2, True)
    assert jaxnoise("audit set.npz --labels a --out run")[0] == 0


def test_a_run_that_never_started_gives_way_and_a_tilde_is_home(jaxnoise, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    command = "audit table.csv --label-column kind --epochs 2 --out=~/run"
    assert jaxnoise(f"{command} --method crossfit --batch-size 2")[0] == 2
    assert jaxnoise(f"{command} --batch-size 15 --loss gce")[0] == 0
    assert (tmp_path / "home" / "run" / "issues.csv").exists()


def test_sweep_prints_mean_and_deviation_and_its_folder_can_be_reported(jaxnoise, tmp_path):
    command = f"sweep {TABLE} --test table.csv --out grid --loss gce --vary loss.q=.5,0.7 --seeds 2"
    status, out, _ = jaxnoise(command + " --epochs 2")
    assert status == 0
    assert [line.split()[:2] for line in out.splitlines()[1:]] == [
        ["loss.q=0.5", "2"],
        ["loss.q=0.7", "2"],
    ]
    assert "±" in out
    assert jaxnoise("report grid --out grid.html")[0] == 0


def test_list_names_every_kind(jaxnoise):
    out = jaxnoise("list")[1]
    assert all(name in out for name in ("nce+rce", "dividemix", "cnn8", "apl-mnist", "cifar100"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("digits --loss dcge", "did you mean 'dgce'"),
        ("digits --model resnet", "unknown model"),
        ("digits --recipe dem", "did you mean 'demo'"),
        ("digits --noise symmetric:40", "fraction"),
        ("digits --noise symmetric", "KIND:RATE"),
        ("digits --noise sym:0.4", "sym"),
        ("digits --loss gce --set loss.q=-1", "q"),
        ("digits --loss gce --set loss.q=high", "high"),
        ("digits --loss gce --set loss.qq=1", "qq"),
        ("digits --set optimiser.momentum=0.5", "did you mean 'optimizer'"),
        ("digits --set optimizer.momentum=1.5", "momentum"),
        ("digits --set optimizer.momentum=none", "momentum"),
        ("digits --set optimizer.learning_rate=[1,2]", "learning_rate"),
        ("digits --set optimizer.nesterov=no", "true or false"),
        ("digits --set data.stream=no", "true or false"),
        ("digits --set data.label_column=3", "quotes"),
        ("digits --set data.encoder=true", "encoder"),
        ("digits --set model.num_classes=2", "from the labels"),
        ("digits --set loss.name=[1]", "loss.name"),
        ("digits --set loss.q", "KEY=VALUE"),
        ("digits --method gjs --loss mae", "dgce"),
        ("digits --epochs 0", "epochs"),
        ("digits --epochs many", "many"),
        ("digits --rank 0/2", "--coordinator"),
        ("missing.npz", "missing.npz"),
        ("table.csv", "--label-column"),
    ],
)
def test_a_mistake_is_one_line_with_status_2(jaxnoise, tmp_path, arguments, message):
    status, out, errors = jaxnoise(f"train {arguments} --out run")
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert not (tmp_path / "run").exists()


def test_predict_does_not_overwrite_its_input(jaxnoise):
    assert "overwrite" in jaxnoise("predict run table.csv --out table.csv")[2]


def test_values_are_read_as_people_type_them():
    texts = ["1e-3", ".5", "3", "True", "none", "nce+rce", "[64, 64]"]
    assert [parse_value(text) for text in texts] == [1e-3, 0.5, 3, True, None, "nce+rce", [64, 64]]
    assert parse_values("ce, gce") == ["ce", "gce"]
    assert parse_values("[8],[8,8]") == [[8], [8, 8]]


def test_help_imports_nothing_heavy():
    program = "import sys, jaxnoise.cli._main; print({'jax', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.slow
def test_the_demo_shows_memorisation_and_saves_its_plot(tmp_path):
    environment = {key: value for key, value in os.environ.items() if key != "JAX_NUM_CPU_DEVICES"}
    command = [sys.executable, "-m", "jaxnoise", "demo", f"--out={tmp_path}"]
    lines = subprocess.check_output(command, text=True, env=environment).splitlines()
    ce, _, dgce = (
        [float(word[:-1]) for word in line.split()[-3:]] for line in lines if "CE" in line
    )
    assert ce[2] > 95 and dgce[2] < 20
    assert dgce[0] > ce[0] + 30
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_an_audit_can_stop_before_training_and_says_what_it_assumed(jaxnoise, tmp_path):
    command = "audit table.csv --label-column kind --out run"

    status, said, _ = jaxnoise(f"{command} --no-train --labels-are judgements")

    assert status == 0 and "at least" in said and "judgements" in said and "--trusted" in said
    assert "judgements, made by" in (tmp_path / "run" / "report.html").read_text("utf-8")
    assert "no model" in jaxnoise("predict run table.csv --out p.csv")[2]
    assert "outcomes" in jaxnoise(f"{command} --epochs 1")[1]
    assert jaxnoise("predict run table.csv --out p.csv")[0] == 0
