"""Running a user's own Python file for its models.

Call this only with a path that the user has typed. A config or a stored file must never name one.
"""

import importlib.util
import inspect
import sys
from pathlib import Path

from ecoenvs.core.registry import ENTRIES, register


def import_models(path: Path) -> list[str]:
    """Import a file as `import` would from its folder, and return the ids that it registers.

    If it registers none, each model that it defines is given the id "ClassName-v0".
    """
    from ecoenvs.core.model import Model  # which loads numba, as `ecoenvs --help` must not

    if path.suffix != ".py" or not path.is_file():
        raise FileNotFoundError(f"there is no Python file {path}")
    path, before = path.resolve(), dict(ENTRIES)
    sys.path.append(str(path.parent))
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found is None or found.origin != str(path):
        raise ValueError(f"`import {path.stem}` would not find {path}: give the file another name")
    module = importlib.import_module(path.stem)
    if before == ENTRIES:
        for name, value in vars(module).items():
            is_model = isinstance(value, type) and issubclass(value, Model)
            if is_model and value.__module__ == path.stem and not inspect.isabstract(value):
                register(f"{name}-v0", value, f"From {path.name}")
    return [env_id for env_id, entry in ENTRIES.items() if before.get(env_id) is not entry]


def id_from(argument: str) -> str:
    """An id as it is; or that of the model in "FILE.py", or of one of several in "FILE.py:ID"."""
    file, _, name = argument.rpartition(":") if ".py:" in argument else (argument, "", "")
    if not file.endswith(".py"):
        return argument
    ids = import_models(Path(file))
    if not ids:
        raise ValueError(f"{file} defines no model")
    matches = [one for one in ids if not name or one in (name, f"{name}-v0")]
    if len(matches) != 1:
        raise ValueError(f"{file} has {', '.join(ids)}: name one, as in {file}:{ids[0]}")
    return matches[0]
