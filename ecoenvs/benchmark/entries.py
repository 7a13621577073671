"""What can be evaluated: a name, a trained agent, a file, or a user's own method."""

import functools
import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ecoenvs.benchmark.agents import sb3_policy_of
from ecoenvs.benchmark.digests import code_digest, digest_of, weights_digest
from ecoenvs.benchmark.measuring import Method
from ecoenvs.benchmark.protocol import ADAPT, EXACT, TASKS, TaskRules
from ecoenvs.benchmark.task import Task
from ecoenvs.core.jit.extensions import is_users
from ecoenvs.core.policy import Policy
from ecoenvs.learners.network.policy import Layered
from ecoenvs.learners.others import load_player
from ecoenvs.learners.registry import LEARNERS
from ecoenvs.training.agent import Agent, pretrained
from ecoenvs.training.loop import train
from ecoenvs.training.settings import settings_for


class Entrant(NamedTuple):
    name: str
    method: Method
    tasks: Sequence[TaskRules] = tuple(TASKS.values())
    """Those that it enters, unless it is told which."""
    digest: str = ""
    """It changes with the entry's weights or its code."""
    observation: str | None = None


def fixed(agent: Any, task: Task) -> Any:
    return agent


def learner(name: str, task: Task) -> Any:
    """In a life, the learner of that name. Elsewhere `train`, with each id's own settings."""
    policy = LEARNERS[name]
    assert isinstance(policy, Layered)
    if task.track == ADAPT:
        return policy.replace(wiring=task.seed)
    if name not in ("ppo", "ppo-memory"):
        raise ValueError(f"{name} enters only the adapt track")
    steps = min(task.steps, settings_for(task.env_id).steps)
    memory = policy.recurrent and task.track != EXACT
    run: dict[str, Any] = {"parameters": task.parameters, "seed": task.seed, "threads": 1}
    return train(task.env_id, steps=steps, memory=memory, **run)


def meta_trained(task: Task) -> Agent:
    return pretrained(task.env_id)


LIVES = [task for task in TASKS.values() if task.track == ADAPT]
NAMED = {
    entry.name: entry
    for entry in (
        *(Entrant(name, functools.partial(fixed, name)) for name in ("random", "reference")),
        *(Entrant(name, functools.partial(learner, name)) for name in ("ppo", "ppo-memory")),
        *(
            Entrant(name, functools.partial(learner, name), LIVES)
            for name in ("ppo-l2-init", "streaming")
        ),
        Entrant("meta-trained", meta_trained, LIVES),
    )
}


def trained_entry(agent: Any, name: str, is_told_tasks: bool) -> Entrant:
    """An agent enters the tasks that have its id and its spaces."""
    entry = Entrant(name, functools.partial(fixed, agent), digest=weights_digest(agent))
    model = getattr(getattr(agent, "recipe", agent), "model", None)
    if model is None:
        if not is_told_tasks:
            raise ValueError("say which task this agent is for, as in tasks='survive/Climate'")
        return entry
    observation, fitting = getattr(model, "observation", None), []
    for task in TASKS.values():
        if task.env_id == getattr(agent, "env_id", None):
            theirs = task.observed_as(observation).model()
            spaces = theirs.observation_space(), theirs.action_space()
            fitting += [task] * (spaces == (model.observation_space(), model.action_space()))
    if not fitting and not is_told_tasks:
        raise ValueError(f"no task has the id and the spaces of {agent!r}: see docs/benchmark.md")
    return entry._replace(tasks=fitting, observation=observation)


def method_in_file(argument: str) -> Any:
    """FILE.py:NAME. This runs the file, so only a path that the user has typed may come here."""
    file, _, name = argument.rpartition(":") if ".py:" in argument else (argument, "", "method")
    if not Path(file).is_file():
        raise FileNotFoundError(f"there is no Python file {file}")
    sys.path.append(str(Path(file).resolve().parent))
    defined = runpy.run_path(file, run_name="entry")
    if name not in defined:
        raise ValueError(f"{file} does not define `{name}`: name its method, as in {file}:NAME")
    return defined[name]


def entry_of(given: Any, is_told_tasks: bool) -> Entrant:
    if isinstance(given, str | os.PathLike):
        text = os.fspath(given)
        if text.endswith(".npz"):
            agent = load_player(text)
            if hasattr(agent, "decoder"):
                raise ValueError(f"{text} is a genome: write a method that returns its policy()")
            return trained_entry(agent, Path(text).stem, is_told_tasks)
        if text.endswith(".py") or ".py:" in text:
            return entry_of(method_in_file(text), is_told_tasks)
        if text not in NAMED:
            raise ValueError(
                f"There is no entry called {text!r}. Use one of {', '.join(NAMED)}, an agent's "
                ".npz file, or FILE.py:METHOD."
            )
        return NAMED[text]
    if isinstance(given, Policy):
        code = [code_digest(type(given))] if is_users(type(given)) else []
        digest = digest_of(given.model_dump(), *code)
        return Entrant(type(given).__name__, functools.partial(fixed, given), LIVES, digest)
    if hasattr(given, "minds") or sb3_policy_of(given) is not None:
        return trained_entry(given, type(given).__name__, is_told_tasks)
    if not callable(given):
        raise TypeError(f"an entry is a name, a trained agent or a method(task), not {given!r:.80}")
    name = getattr(given, "__name__", type(given).__name__)
    return Entrant(name, given, digest=code_digest(given))
