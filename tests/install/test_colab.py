"""The notebooks, each in a new kernel that has Colab's versions and no jaxnoise."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.install.environments import ROOT, Environment, git_url, wheel

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
# Like Colab's, the kernel has imported a good deal before the notebook's first cell.
KERNEL_START = """
import chardet, importlib.util, matplotlib.pyplot, numpy, pandas, PIL.Image, psutil, requests, sys
spec = importlib.util.find_spec("openpyxl")  # And one that is imported only when it is touched.
spec.loader = importlib.util.LazyLoader(spec.loader)
sys.modules["openpyxl"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["openpyxl"])
"""
READ_A_CSV = """
from pathlib import Path
from jaxnoise import data
Path("excel.csv").write_bytes("x;label\\n1;thé\\n2;café\\n".encode("cp1252"))
assert data.load("excel.csv").train.classes == ("café", "thé")
"""


@pytest.fixture
def colab(tmp_path):
    environment = Environment(tmp_path)
    environment.install("-r", Path(__file__).with_name("colab-versions.txt"))
    return environment


def code(source):
    unrun = {"execution_count": None, "outputs": []}
    return {"cell_type": "code", "source": source, "metadata": {}, **unrun}


def cells_of(path):
    return json.loads(path.read_text("utf-8"))["cells"]


def outputs(environment, *cells):
    """Runs every cell, whether or not one fails."""
    cells = [cell | {"id": str(n)} for n, cell in enumerate([code(KERNEL_START), *cells])]
    path = environment.work / "notebook.ipynb"
    path.write_text(
        json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    )
    environment.run("jupyter-execute", "--inplace", "--allow-errors", "--timeout=900", path)
    return [output for cell in cells_of(path) for output in cell.get("outputs", ())]


def errors(outputs):
    return [f"{o['ename']}: {o['evalue']}" for o in outputs if o["output_type"] == "error"]


def with_repository(url, folder):
    """The first notebook's cells, after ``set_repository.py``."""
    copy = shutil.copytree(ROOT / "notebooks", folder / "notebooks")
    subprocess.run([sys.executable, copy / "set_repository.py", url], check=True)
    return cells_of(copy / NOTEBOOKS[0].name)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_installs_jaxnoise_runs_and_draws(colab, path, tmp_path):
    if path is NOTEBOOKS[0]:
        cells = with_repository(git_url(tmp_path / "repository"), tmp_path)
        colab.variables["JAX_NUM_CPU_DEVICES"] = "2"
    else:
        cells, built = cells_of(path), wheel(tmp_path / "dist")
        # The wheel was uploaded twice, and the first upload broke off.
        (broken := colab.work / built.name).write_bytes(built.read_bytes()[:1000])
        os.utime(broken, (0, 0))
        shutil.copy(built, colab.work / f"{built.stem} (1).whl")
    before = set(colab.run("pip", "freeze").split())

    shown = outputs(colab, *cells, code(READ_A_CSV))

    assert errors(shown) == []
    assert sum("image/png" in output.get("data", ()) for output in shown) >= 2
    # Another JAX would not match Colab's plugin for the GPU, and compiled code needs a restart.
    replaced = {
        line.partition("==")[0] for line in before - set(colab.run("pip", "freeze").split())
    }
    assert replaced <= {"absl-py", "chardet", "flax", "toolz"}


def test_the_first_cell_says_what_it_lacks(colab, tmp_path):
    (colab.work / "jaxnoise").mkdir()  # A clone beside the notebook is no installation.
    wrong_url = with_repository((tmp_path / "absent").as_uri(), tmp_path)[0]

    nothing, wrong = errors(outputs(colab, cells_of(NOTEBOOKS[0])[0], wrong_url))

    assert "there is no wheel" in nothing and "has no git URL" in nothing
    assert "pip could not install" in wrong and "absent" in wrong


def test_the_first_cell_asks_for_a_restart_if_compiled_code_was_replaced(colab, tmp_path):
    colab.install("pillow==11.2.1")  # Below our floor.
    wheel(colab.work)
    first = cells_of(NOTEBOOKS[0])[0]

    (error,) = errors(outputs(colab, first))

    assert "Restart the kernel" in error
    assert errors(outputs(colab, first, code(READ_A_CSV))) == []


def test_the_notebooks_start_alike():
    assert len({"".join(cells_of(path)[0]["source"]) for path in NOTEBOOKS}) == 1
