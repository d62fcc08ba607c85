"""An install with no extras and no pins does every job, with nothing that the tests bring."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.install.environments import OLDEST_PYTHON, Environment, git_url, wheel

pytestmark = pytest.mark.slow

SENTENCES = {
    "delivery": ["Where is my {}?", "The {} never arrived.", "The courier lost my {}."],
    "refund": ["I want my money back for the {}.", "Please refund the {}.", "Can I return my {}?"],
}
THINGS = [
    "lamp",
    "kettle",
    "phone",
    "chair",
    "bicycle",
    "printer",
    "watch",
    "camera",
    "fan",
    "sofa",
]
COLOURS = {"blue": (20, 40, 200), "red": (200, 30, 30)}


def text(folder):
    rows = [(s.format(t), label) for t in THINGS for label in SENTENCES for s in SENTENCES[label]]
    frame = pd.DataFrame(rows, columns=["text", "label"])
    frame[:-12].to_csv(folder / "train.csv", index=False)
    frame[-12:].drop(columns="label").to_csv(folder / "new.csv", index=False)
    return "train.csv", "new.csv", list(frame.label[-12:])


def photos(folder):
    rng = np.random.default_rng(0)
    for label, colour in COLOURS.items():
        for number in range(12):
            place = folder / "new-photos" if number < 2 else folder / "photos" / label
            place.mkdir(parents=True, exist_ok=True)
            pixels = np.uint8(colour + rng.integers(0, 40, (80, 96, 3)))
            Image.fromarray(pixels).save(place / f"{label}{number}.jpg")
    return "photos", "new-photos", ["blue", "blue", "red", "red"]


def plants():
    rng, kinds = np.random.default_rng(0), np.arange(90) % 3
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(3, size=90), "D")
    labels = np.array(["fern", "moss", "reed"])[kinds]
    height, spread = 10 * (kinds == [[1], [2]]) + rng.normal(size=(2, 90))
    frame = pd.DataFrame({"height": height, "spread": spread, "planted": days, "label": labels})
    return frame[:-9], frame[-9:].drop(columns="label"), list(labels[-9:])


def workbook(folder):
    train, new, labels = plants()
    train.to_excel(folder / "train.xlsx", index=False)
    new.to_excel(folder / "new.xlsx", index=False)
    return "train.xlsx", "new.xlsx", labels


def parquet(folder):
    """With nanoseconds and a time zone, for which readers like to borrow pandas or pytz."""
    train, new, labels = plants()
    for name, frame in (("train", train), ("new", new)):
        moments = frame.planted.dt.tz_localize("Europe/Rome") + pd.Timedelta(1, "ns")
        frame.assign(planted=moments).to_parquet(folder / f"{name}.parquet", index=False)
    return "train.parquet", "new.parquet", labels


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    environment = Environment(folder)
    environment.install(wheel(folder / "dist"))
    return environment


def audit_and_predict(environment, job, encoder):
    name, (train, new, labels) = job.__name__, job(environment.work)
    environment.run("jaxnoise", "audit", train, "--out", f"{name}-run")
    environment.run("jaxnoise", "predict", f"{name}-run", new, "--out", f"{name}.csv")

    run = environment.work / f"{name}-run"
    assert json.loads((run / "config.json").read_text())["schema"]["backbone"] == encoder
    assert "<script" in (run / "report.html").read_text("utf-8")
    with (environment.work / f"{name}.csv").open(encoding="utf-8-sig") as file:
        assert [row["predicted"] for row in csv.DictReader(file)] == labels


@pytest.mark.parametrize(
    ("job", "encoder"), [(text, "minilm"), (photos, "dinov2"), (workbook, None), (parquet, None)]
)
def test_a_wheel_audits_and_predicts(installed, job, encoder):
    audit_and_predict(installed, job, encoder)


def test_a_wheel_runs_the_demo_trains_by_a_recipe_and_exports(installed):
    for command in (
        "demo",
        "train digits --recipe demo --epochs 2 --out run",
        "audit digits --out run",
        "export run --out model.jax",
    ):
        installed.run("jaxnoise", *command.split())
    for output in ("jaxnoise-demo/demo.png", "run/issues.csv", "model.jax"):
        assert (installed.work / output).stat().st_size
    assert list(installed.path.glob("lib/*/site-packages/jaxnoise/py.typed"))


def test_a_wheel_brings_what_the_rarer_jobs_need(installed):
    script = """
from flax import nnx
import faiss, tensorflow_datasets as tfds
assert tfds.builder_cls("mnist").code_path.exists()
"""
    installed.run("python", "-c", script)


def test_a_git_url_audits_and_predicts_text_on_the_oldest_python(tmp_path):
    environment = Environment(tmp_path, OLDEST_PYTHON)
    environment.install(f"git+{git_url(tmp_path / 'repository')}")
    audit_and_predict(environment, text, "minilm")
