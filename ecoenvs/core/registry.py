"""Which model each id stands for. Models are imported only when they are asked for."""

from __future__ import annotations

import difflib
import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from ecoenvs.core.model import Model


class Entry(NamedTuple):
    model: str | type[Model]
    summary: str


ENTRIES: dict[str, Entry] = {}


def register(env_id: str, model: str | type[Model], summary: str = "") -> None:
    """Give a model, or its `"module:Class"` path, an id under which it has every interface.

    Registering an id again replaces its model, for environments that are made from then on.
    """
    if not isinstance(model, str) and not (isinstance(model, type) and hasattr(model, "rules")):
        raise TypeError(f"register takes a subclass of Model or its 'module:Class', not {model!r}")
    if env_id not in ENTRIES:
        gymnasium.register(
            env_id,
            entry_point="ecoenvs.api.adapters.single:Env",
            vector_entry_point="ecoenvs.api.adapters.vector:VectorEnv",
            kwargs={"env_id": env_id},
            order_enforce=False,  # the interfaces enforce it themselves
            disable_env_checker=True,
        )
        for kind, interface in (("parallel", "ParallelEnv"), ("aec", "aec_env")):
            pettingzoo.register(
                kind,
                env_id,
                f"ecoenvs.api.adapters.parallel:{interface}",
                kwargs={"env_id": env_id},
            )
    ENTRIES[env_id] = Entry(model, summary)


def full_id(name: str) -> str:
    """The registered id that `name` stands for, with or without its "ecoenvs/"."""
    for env_id in (name, f"ecoenvs/{name}", f"ecoenvs/{name}-v0"):
        if env_id in ENTRIES:
            return env_id
    close = difflib.get_close_matches(f"ecoenvs/{name.split('/')[-1]}", ENTRIES, n=1, cutoff=0.75)
    hint = f"Did you mean {close[0]}?" if close else f"The ids are {', '.join(ENTRIES)}."
    raise ValueError(f"No environment is registered as {name!r}. {hint}")


def model_class(env_id: str) -> type[Model]:
    model = ENTRIES[full_id(env_id)].model
    return pkgutil.resolve_name(model) if isinstance(model, str) else model


def build_model(env_id: str, /, **keywords: Any) -> Model:
    model = model_class(env_id)
    if "frameskip" in keywords and "frameskip" not in model.model_fields:
        # TorchRL offers it to every env, and tries again without it on seeing these very words.
        raise TypeError(f"{model.__name__} got an unexpected keyword argument 'frameskip'")
    return model.from_keywords(**keywords)


def parallel_env(env_id: str, **keywords: Any) -> pettingzoo.ParallelEnv:
    """`pettingzoo.make("parallel", ...)`, in a form that works in a trainer's worker processes.

    PettingZoo has no `"module:id"` form, so a fresh process knows none of our ids. A function that
    names this one has ecoenvs imported wherever it is sent.
    """
    return pettingzoo.make("parallel", full_id(env_id), **keywords)
