"""Packages meet only at their public and internal modules, and what they import is required."""

import ast
import graphlib
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "jaxnoise").rglob("*.py")
}


def imports(node, for_types):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        paths = (f"{node.module}.{alias.name}" for alias in node.names)
        yield from (path if path in MODULES else node.module for path in paths)
    elif for_types or not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test)):
        for child in ast.iter_child_nodes(node):
            yield from imports(child, for_types)


def graph(for_types):
    trees = {name: ast.parse(path.read_text("utf-8")) for name, path in MODULES.items()}
    return {name: set(imports(tree, for_types)) & set(MODULES) for name, tree in trees.items()}


def trespasses(edges):
    return sorted(
        (importer, imported)
        for importer, targets in edges.items()
        for imported in targets
        if (inside := imported.split(".")[2:])
        and inside != ["_internal"]
        and importer.split(".")[1:2] != imported.split(".")[1:2]
    )


def test_no_package_imports_anothers_private_files():
    assert trespasses({"jaxnoise.audit._a": {"jaxnoise.data._b", "jaxnoise.data._internal"}}) == [
        ("jaxnoise.audit._a", "jaxnoise.data._b")
    ]
    assert trespasses(graph(for_types=True)) == []


def test_there_is_no_import_circle():
    edges = graph(for_types=False)
    try:
        graphlib.TopologicalSorter(edges).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))


def test_we_require_what_we_import_and_nothing_else():
    trees = [ast.parse(path.read_text("utf-8")) for path in MODULES.values()]
    modules = {name.split(".")[0] for tree in trees for name in imports(tree, for_types=True)}
    providers = packages_distributions()
    imported = {
        providers.get(module, [module])[0].lower().replace("_", "-")
        for module in modules - {"jaxnoise", *sys.stdlib_module_names}
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    required = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}

    # The first two are part of JAX's and Jinja's interfaces, and the others are the extra `onnx`.
    assert imported - required == {"numpy", "markupsafe", "onnx", "onnxruntime"}
    assert required - imported == {"flatbuffers", "importlib-resources"}  # JAX and tfds omit them.


def test_the_losses_and_the_judges_load_only_what_they_need_and_change_no_setting():
    program = """
import sys, jax, numpy as np
before = dict(jax.config.values)
import jaxnoise.losses
print({"flax", "orbax", "tensorflow_datasets", "matplotlib"} & set(sys.modules))
jaxnoise.audit.judge(np.arange(40.0)[:, None], np.arange(40) // 20)
print({"jaxnoise.training", "jaxnoise.methods", "jaxnoise.runs", "orbax"} & set(sys.modules))
jaxnoise.fit, jaxnoise.recipes, jaxnoise.audit.find_issues
print([name for name, value in before.items() if jax.config.values[name] != value])
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["set()", "set()", "[]"]
