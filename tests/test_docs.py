"""The code in the README and the manual runs, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES += sorted(ROOT.glob("experiments/*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


def commands(block):
    words = [shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines()]
    return [command[1:] for command in words if command[:1] == ["jaxnoise"]]


def script_of(page):
    """The page's Python and, where it is a session to follow, its commands in between."""
    is_session = page.name.startswith(("tutorial-", "reference."))
    lines = ["import subprocess, sys"]
    for language, block in blocks(page, "(python|sh)" if is_session else "(python)"):
        run = "subprocess.run([sys.executable, '-m', 'jaxnoise', *{}], check=True)"
        lines += [block] if language == "python" else map(run.format, commands(block))
    return lines


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if script_of(page)[1:]], ids=lambda page: page.name
)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    (script := tmp_path / "page.py").write_text("\n".join(script_of(page)), "utf-8")
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "1")
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_parse(page):
    from jaxnoise.cli._main import command_line

    for name, *arguments in commands("".join(blocks(page, "sh"))):
        command_line.commands[name].make_context(name, arguments)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
