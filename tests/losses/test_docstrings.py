import doctest
from pathlib import Path

import pytest

from jaxnoise import losses, noise, schedules

PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (losses, noise, schedules)
    for name in package.__all__
    if name != "Schedule"
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_example_runs(name):
    runner = doctest.DocTestRunner()
    module = __import__(PUBLIC[name].__module__, fromlist=["_"])
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs=vars(module).copy()):
        runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0


def test_the_manual_lists_every_loss():
    manual = (Path(__file__).parents[2] / "docs" / "losses.md").read_text()
    assert [name for name in losses.names() if f"`{name}`" not in manual] == []
