"""Saving a running environment to a file, and carrying on from it."""

import dataclasses
import pkgutil
from typing import Any

import gymnasium
import numpy as np
import pettingzoo

from ecoenvs.api.adapters.base import adapter_of
from ecoenvs.core.files import FilePath
from ecoenvs.core.registry import build_model, full_id, model_class
from ecoenvs.core.storage.archive import read_archive, write_archive

FORMAT = 2

# A file names its adapter by one of these keys, so that it can never choose what is imported.
ADAPTERS = {
    "Env": "ecoenvs.api.adapters.single",
    "VectorEnv": "ecoenvs.api.adapters.vector",
    "VecEnv": "ecoenvs.api.adapters.sb3_env",
    "AgentsEnv": "ecoenvs.api.adapters.agents",
    "AgentsVecEnv": "ecoenvs.api.adapters.sb3_env",
    "ParallelEnv": "ecoenvs.api.adapters.parallel",
}


def save(env: Any, path: FilePath) -> None:
    """Store an environment as it is now, in mid-episode or not. Wrappers are not stored."""
    if isinstance(env, pettingzoo.AECEnv):
        raise TypeError(
            "a file would lose the actions chosen so far: save env.unwrapped, or pickle"
        )
    adapter = adapter_of(env)
    header = {
        "id": adapter.env_id,
        "face": next(kind.__name__ for kind in type(adapter).__mro__ if kind.__name__ in ADAPTERS),
        "options": adapter.options(),
        "parameters": adapter.model.keywords(),
        "started": adapter.batch.started,
        "bookkeeping": {name: getattr(adapter, name) for name in adapter.bookkeeping},
    }
    write_archive(path, "snapshot", FORMAT, header, adapter.model.export(adapter.batch.worlds))


def load(path: FilePath, render_mode: str | None = None, **functions: Any) -> Any:
    """The environment that `save` stored, ready for its next step.

    A file holds no code. If the run used a function, such as `precipitation=f`, pass it again.
    """
    header, arrays = read_archive(path, "snapshot", FORMAT)
    try:
        env_id, kind = full_id(header["id"]), header["face"]
        parameters = model_class(env_id).with_functions(header["parameters"], functions)
        if "config" in parameters:
            raise ValueError("it names a config file")
        model = build_model(env_id, **parameters)
        keywords = {**header["options"], "stored_model": model, "render_mode": render_mode}
        env = pkgutil.resolve_name(f"{ADAPTERS[kind]}:{kind}")(env_id, **keywords)
        if kind == "Env":
            given = {name: getattr(model, name) for name in parameters}
            kwargs = {"env_id": env_id, **given, **env.options(), "render_mode": render_mode}
            env.spec = dataclasses.replace(gymnasium.spec(env_id), kwargs=kwargs)
        env.batch.restore(arrays, header["started"])
        for name in env.bookkeeping:  # what an older file never counted is unknown
            np.copyto(getattr(env, name), header["bookkeeping"].get(name, np.nan))
        env.resume()
    except (KeyError, TypeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"Cannot load {path}: {problem}") from None
    return env
