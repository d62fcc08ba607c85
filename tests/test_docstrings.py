"""The examples in the public docstrings run, and print what they say."""

import doctest
import sys
from pathlib import Path

import pytest

import jaxnoise
from jaxnoise import losses

PACKAGES = [getattr(jaxnoise, name) for name in dir(jaxnoise) if name not in jaxnoise.__all__]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (jaxnoise, *PACKAGES)
    for name in sorted(module.__all__)
}
MUST_HAVE_ONE = ("jaxnoise.losses.", "jaxnoise.noise.", "jaxnoise.schedules.")
TRAIN = {"jaxnoise.fit", "jaxnoise.recipes.train", "jaxnoise.pmap_trainer"}


def has_examples(name):
    return ">>>" in PUBLIC[name].__doc__


def test_every_loss_noise_and_schedule_has_an_example():
    lacking = [name for name in PUBLIC if name.startswith(MUST_HAVE_ONE) and not has_examples(name)]
    assert set(lacking) <= {"jaxnoise.schedules.Schedule"}


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in TRAIN))
        for name in filter(has_examples, PUBLIC)
    ],
)
def test_the_docstring_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    names = vars(sys.modules[PUBLIC[name].__module__]) | {"jaxnoise": jaxnoise}
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs=names):
        runner.run(example)
    assert runner.failures == 0


def test_the_manual_lists_every_loss():
    manual = (Path(__file__).parents[1] / "docs" / "losses.md").read_text()
    assert [name for name in losses.names() if f"`{name}`" not in manual] == []


def test_each_name_has_one_path_and_a_docstring():
    assert len({id(value) for value in PUBLIC.values()}) == len(PUBLIC)
    assert [path for path, value in PUBLIC.items() if not value.__doc__] == []


def test_the_reference_names_everything():
    docs = Path(__file__).parents[1] / "docs"
    page = (docs / "reference.md").read_text("utf-8") + (docs / "losses.md").read_text("utf-8")
    assert [path for path in PUBLIC if f"`{path.rpartition('.')[2]}`" not in page] == []
