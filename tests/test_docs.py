"""The code in the README and the manual runs, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("python"))
def test_python_blocks_run(page, tmp_path, monkeypatch):
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "1")
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    words = [shlex.split(line, comments=True) for line in lines]
    return [command[1:] for command in words if command[:1] == ["jaxnoise"]]


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_parse(page):
    from jaxnoise.cli._main import command_line

    for name, *arguments in commands(page):
        command_line.commands[name].make_context(name, arguments)


@pytest.mark.slow
def test_the_command_line_pages_session_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "1")
    for command in commands(ROOT / "docs" / "cli.md"):
        subprocess.run([sys.executable, "-m", "jaxnoise", *command], cwd=tmp_path, check=True)
    assert (tmp_path / "runs.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
