"""Released names, signatures and flags. ``python -m tests.test_surface`` rewrites the snapshot."""

import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import jaxnoise
from jaxnoise.cli._main import command_line
from jaxnoise.training._pmap import PmapState

SNAPSHOT = Path(__file__).with_name("public_surface.txt")
BETWEEN_ARGUMENTS = r", (?=[a-zA-Z_*/])"
FROM_SCIKIT_LEARN = {"set_score_request"}
PACKAGES = [getattr(jaxnoise, name) for name in dir(jaxnoise) if name not in jaxnoise.__all__]


def exported():
    for module in (jaxnoise, *PACKAGES):
        for name in sorted(module.__all__):
            yield f"{module.__name__}.{name}", getattr(module, name)


def signature(function):
    """Without annotations, whose spelling differs between versions of Python."""
    found = inspect.signature(function)
    bare = [
        one.replace(annotation=one.empty)
        for one in found.parameters.values()
        if one.name not in ("self", "parent") and not one.name.startswith("_")
    ]
    return re.sub(r" at 0x\w+", "", str(inspect.Signature(bare)))


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("jaxnoise")]
    fields = {f.name for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    names = {name for base in ours for name in vars(base)} - fields - FROM_SCIKIT_LEARN
    if jaxnoise.methods.Method in cls.__mro__[1:]:
        names -= set(vars(jaxnoise.methods.Method))  # Listed once, under the base class.
    for name in sorted(name for name in names if name == "__call__" or name[0] != "_"):
        member = getattr(cls, name)
        yield name + (signature(member) if inspect.isroutine(member) and callable(member) else "")


def surface():
    for path, value in exported():
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        yield path + ("" if is_error else signature(value))
        if inspect.isclass(value):
            yield from (f"{path}.{member}" for member in members(value))
    yield f"jaxnoise.pmap_trainer state {', '.join(PmapState._fields)}"
    for module in PACKAGES:
        for name in getattr(module, "names", dict)():
            yield f"{module.__name__} name {name}"
    for name, command in sorted(command_line.commands.items()):
        for parameter in command.params:
            yield f"jaxnoise {name} {parameter.opts[0]}{' (required)' * parameter.required}"


def test_the_surface_is_the_snapshot():
    assert list(surface()) == SNAPSHOT.read_text("utf-8").splitlines()


def still_holds(old, new):
    """Whether ``new`` is the same line, or the same call with more optional arguments."""
    (name, _, then), (other, _, now) = (
        line.removesuffix(")").partition("(") for line in (old, new)
    )
    if name != other:
        return False
    kept, added = [], []
    for argument in re.split(BETWEEN_ARGUMENTS, now):
        (kept if argument in re.split(BETWEEN_ARGUMENTS, then) else added).append(argument)
    by_position = f"{now}, ".startswith(f"{then}, ".partition("*")[0].removeprefix(", "))
    optional = all("=" in argument or argument == "*" for argument in added)
    return ", ".join(kept) == then and by_position and optional


def test_every_line_of_release_1_0_still_holds():
    assert still_holds("f(a, *, b=1)", "f(a, c=0, *, d=0, b=1)")
    for broken in ("f(a, *, b=2)", "f(c=0, a, *, b=1)", "f(a, *, b=1, c)", "f(a)", "g(a, *, b=1)"):
        assert not still_holds("f(a, *, b=1)", broken)
    released = SNAPSHOT.with_name("stored").joinpath("surface-1.0.txt").read_text("utf-8")
    today = list(surface())
    lost = [old for old in released.splitlines() if not any(still_holds(old, new) for new in today)]
    assert lost == []


def test_each_name_has_one_path_and_a_docstring():
    values = dict(exported())
    assert len({id(value) for value in values.values()}) == len(values)
    assert [path for path, value in values.items() if not value.__doc__] == []


def test_the_api_page_names_everything():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    assert [path for path, _ in exported() if f"`{path.rpartition('.')[2]}`" not in page] == []


def test_the_losses_load_no_other_library_and_importing_changes_no_setting():
    program = """
import sys, jax
before = dict(jax.config.values)
import jaxnoise.losses
print({"flax", "orbax", "tensorflow_datasets", "matplotlib"} & set(sys.modules))
jaxnoise.fit, jaxnoise.recipes, jaxnoise.audit
print([name for name, value in before.items() if jax.config.values[name] != value])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n[]\n"


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
