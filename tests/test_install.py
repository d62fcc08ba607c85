"""What users install works away from the checkout, recipes and templates included."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def wheel(folder):
    subprocess.run(["uv", "build", "-q", "--wheel", f"--out-dir={folder}", ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    shutil.copytree(ROOT / "jaxnoise", folder / "jaxnoise")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        subprocess.run([*git, *command], check=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_fresh_install_runs_demo_train_and_audit(source, tmp_path, monkeypatch):
    scripts = Path(sys.executable).parent
    monkeypatch.setenv("PATH", f"{scripts}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("JAX_NUM_CPU_DEVICES")
    monkeypatch.delenv("XLA_FLAGS")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    subprocess.run(["uv", "venv", "-q", f"--python={sys.executable}", "env"], check=True)
    install = ["uv", "pip", "install", "-q", "--python=env", source(tmp_path / "source")]
    subprocess.run(install, check=True)

    for command in (
        "demo",
        "train digits --recipe demo --epochs 2 --out run",
        "audit digits --out run",
    ):
        subprocess.run(["env/bin/jaxnoise", *command.split()], check=True)

    assert Path("jaxnoise-demo/demo.png").exists()
    assert "<script" in Path("run/report.html").read_text("utf-8")
    assert list(Path("env").glob("lib/*/site-packages/jaxnoise/py.typed"))
