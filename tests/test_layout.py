"""The package explains itself, and keeps its shape."""

import ast
import collections
import graphlib
import importlib
import pkgutil
import pydoc
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

import ecoenvs
from ecoenvs import kit
from ecoenvs.core.registry import model_class
from ecoenvs.envs import CATALOGUE

PACKAGE = Path(ecoenvs.__file__).parent
SOURCES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def parameter_classes(base=kit.Parameters):
    for one in base.__subclasses__():
        if one.__module__.startswith("ecoenvs."):
            yield one
        yield from parameter_classes(one)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_env_has_a_docstring_with_its_task(name):
    text = vars(model_class(name))["__doc__"].lower()
    assert all(part in text for part in ("observation", "action", "reward", "episode"))


def test_every_parameter_has_a_description():
    for module in pkgutil.walk_packages(ecoenvs.__path__, "ecoenvs."):
        importlib.import_module(module.name)
    undescribed = {
        f"{one.__module__}.{one.__name__}.{name}"
        for one in parameter_classes()
        for name, field in one.model_fields.items()
        if not field.description and name in vars(one).get("__annotations__", ()) and name != "kind"
    }
    assert not undescribed, "\n".join(sorted(undescribed))


def test_help_lists_the_public_names():
    text = pydoc.plain(pydoc.render_doc(ecoenvs))
    for name in ("rollout(", "evolve(", "solve(", "check(", "class World"):
        assert name in text
    assert all(
        getattr(module, name) is not None for module in (ecoenvs, kit) for name in dir(module)
    )


@pytest.mark.slow
def test_mypy_catches_a_misspelt_name(tmp_path):
    program = "import ecoenvs\necoenvs.rollout('Climate')\necoenvs.rolout\necoenvs.kit.chanse"
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--follow-imports=silent",
        "-c",
        program,
    ]
    said = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True).stdout
    assert '"rolout"' in said and '"chanse"' in said and "Found 2 errors" in said


def test_no_module_imports_itself_by_any_route():
    graph = grimp.build_graph("ecoenvs", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 200


def test_no_class_name_means_two_things():
    names = collections.Counter(
        node.name
        for tree in SOURCES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_private_numba_is_kept_to_one_package():
    for path, tree in SOURCES.items():
        imported = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        private = [name for name in imported if name.startswith(("numba.", "llvmlite"))]
        assert not private or path.parent.name == "jit", path


def test_no_folder_is_crowded():
    counts = collections.Counter(path.parent.name for path in SOURCES)
    assert [name for name, count in counts.items() if count > 18] == ["studies"]
