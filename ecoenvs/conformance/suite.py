"""All the checks, for one id."""

import importlib
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from ecoenvs.conformance.subject import Subject
from ecoenvs.core.configs import read_config
from ecoenvs.core.registry import build_model, full_id


def checks() -> dict[str, Callable[[Subject], None]]:
    """Every check by name. Those of the SB3 interface are left out if SB3 is not installed."""
    interfaces = [
        "rules",
        "solvable",
        "storage",
        "single",
        "vector",
        "agents",
        *(["baselines3"] if find_spec("stable_baselines3") else []),
    ]
    modules = [
        importlib.import_module(f"ecoenvs.conformance.{interface}") for interface in interfaces
    ]
    return {
        name.removeprefix("check_"): function
        for module in modules
        for name, function in vars(module).items()
        if name.startswith("check_") and function.__module__ == module.__name__
    }


def check(env_id: str, **keywords: Any) -> list[str]:
    """Run the conformance suite on a registered id, and return the names of the checks passed.

    The first one that fails raises, with a note of its name.
    """
    build_model(env_id, **keywords)  # the checks would hide a bad time limit
    config = keywords.pop("config", None)
    subject = Subject(full_id(env_id), (read_config(config) if config else {}) | keywords)
    for name, function in checks().items():
        try:
            function(subject)
        except Exception as error:
            error.add_note(f"{env_id} failed the conformance check '{name}'.")
            raise
    return list(checks())
