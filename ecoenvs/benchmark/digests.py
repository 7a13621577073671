"""Digests of an entry's code and weights, by which a folder tells it from any other."""

import ast
import contextlib
import functools
import inspect
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.benchmark.agents import sb3_policy_of
from ecoenvs.core.jit.cache import digest
from ecoenvs.learners.others import Script, as_member


def digest_of(*parts: Any) -> str:
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return digest(*parts)


def imports(tree: ast.AST) -> list[str]:
    """In full, as in "ecoenvs.evaluate" for `from ecoenvs import evaluate`."""
    return [
        f"{getattr(node, 'module', None) or ''}.{alias.name}".removeprefix(".")
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]


class WithoutEvaluations(ast.NodeTransformer):
    """Drops each line that calls `ecoenvs.evaluate`, since its options may change between calls."""

    def __init__(self, tree: ast.AST) -> None:
        self.names = ["ecoenvs.evaluate", *["evaluate"] * ("ecoenvs.evaluate" in imports(tree))]

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.Expr | ast.Assign):
            return self.generic_visit(node)
        called = (ast.unparse(one.func) for one in ast.walk(node) if isinstance(one, ast.Call))
        return None if any(name in self.names for name in called) else node


def imported_code(tree: ast.AST, folder: Path) -> list[str]:
    """That of the modules and packages in a folder which it imports, directly or through them."""
    found: dict[Path, str] = {}
    waiting = imports(tree)
    while waiting:
        name = waiting.pop().partition(".")[0]
        package = () if name == "ecoenvs" else sorted(folder.glob(f"{name}/**/*.py"))
        for file in (*folder.glob(f"{name}.py"), *package):
            if file not in found:
                found[file] = ""
                with contextlib.suppress(SyntaxError):  # in a file of a package that is never run
                    found[file] = ast.dump(module := ast.parse(file.read_bytes()))
                    waiting += imports(module)
    return list(found.values())


def code_digest(method: Any) -> str:
    """Of the file or cell that defines it, of what that imports from beside it, and of numbers."""
    bound: list[Any] = []
    while isinstance(method, functools.partial):
        method, bound = method.func, [*bound, *method.args, *method.keywords.values()]
    bound += [cell.cell_contents for cell in getattr(method, "__closure__", None) or ()]
    if not (inspect.isroutine(method) or inspect.isclass(method)):
        method, bound = type(method), [*bound, *getattr(method, "__dict__", {}).values()]
    code = []
    # A prompt keeps no source, and that of a page or a cell may not all be Python.
    with contextlib.suppress(OSError, TypeError, SyntaxError):
        code = inspect.findsource(method)[0]
        tree, file = ast.parse("".join(code)), Path(inspect.getfile(method))
        beside = imported_code(tree, file.parent if file.is_file() else Path())
        code = [ast.dump(WithoutEvaluations(tree).visit(tree)), *beside]
    return digest_of(code, [one for one in bound if isinstance(one, int | float | str)])


def weights_digest(agent: Any) -> str:
    if isinstance(script := as_member(agent), Script):
        born = [array for _, array in agent.policy.minds(agent.model, 1).arrays()]
        arrays = [*born, *(script.memory or {}).values()]
    else:
        arrays = [tensor.cpu().numpy() for tensor in sb3_policy_of(agent).state_dict().values()]
    return digest(*(array.tobytes() for array in arrays))
