"""Empty environments away from the checkout, and the two forms in which users get jaxnoise."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
OLDEST_PYTHON = "3.11"
RECENT_PYTHON = "3.13"  # Colab's. The newest JAX needs 3.12 or later.
# Settings of the tests, and ways by which the checkout could be imported.
NOT_A_USERS = ("JAX_NUM_CPU_DEVICES", "XLA_FLAGS", "PYTHONPATH", "VIRTUAL_ENV")


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "-q", *arguments], check=True)


def wheel(folder):
    uv("build", "--wheel", f"--out-dir={folder}", ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    shutil.copytree(ROOT / "jaxnoise", folder / "jaxnoise")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        subprocess.run([*git, *command], check=True)
    return folder.as_uri()


class Environment:
    """A new virtual environment, and an empty folder in which its programs run."""

    def __init__(self, folder, python=RECENT_PYTHON):
        self.path, self.work = folder / "env", folder / "work"
        self.work.mkdir()
        uv("venv", "--no-project", f"--python={python}", self.path)
        self.variables = {k: v for k, v in os.environ.items() if k not in NOT_A_USERS}
        self.variables["PATH"] = f"{self.path / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.variables["JAXNOISE_DATA_DIR"] = str(folder / "cache")

    def install(self, *requirements):
        uv("pip", "install", f"--python={self.path}", *requirements)

    def run(self, program, *arguments):
        """What the program printed. It must succeed."""
        command = [self.path / "bin" / program, *arguments]
        done = subprocess.run(
            command, cwd=self.work, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
