"""Gymnasium and PettingZoo environments from behavioural ecology.

Importing ecoenvs registers its ids, as in `gymnasium.make("ecoenvs/Climate-v0")`. The command
`ecoenvs list` shows them all, and `ecoenvs.kit` has what a model of your own needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ecoenvs.core.registry import parallel_env as parallel_env
from ecoenvs.core.registry import register
from ecoenvs.envs import CATALOGUE

if TYPE_CHECKING:
    from ecoenvs import kit as kit
    from ecoenvs import sb3 as sb3
    from ecoenvs.api.adapters.agents import make_vec_agents as make_vec_agents
    from ecoenvs.api.demography import Census as Census
    from ecoenvs.api.demography import life_events as life_events
    from ecoenvs.api.event_records import event_record as event_record
    from ecoenvs.api.frames import to_frame as to_frame
    from ecoenvs.api.learning import learn as learn
    from ecoenvs.api.learning import solve as solve
    from ecoenvs.api.policies import policy as policy
    from ecoenvs.api.policies import reference_policy as reference_policy
    from ecoenvs.api.rainfall import read_rain as read_rain
    from ecoenvs.api.rollouts import rollout as rollout
    from ecoenvs.api.snapshots import load as load
    from ecoenvs.api.snapshots import save as save
    from ecoenvs.api.sweeps import sweep as sweep
    from ecoenvs.api.trajectories.lives import life_record as life_record
    from ecoenvs.api.trajectories.metrics import achievement_score as achievement_score
    from ecoenvs.api.trajectories.metrics import social_metrics as social_metrics
    from ecoenvs.api.trajectories.steps import step_record as step_record
    from ecoenvs.api.world import World as World
    from ecoenvs.benchmark.evaluation import evaluate as evaluate
    from ecoenvs.benchmark.scenarios import scenario as scenario
    from ecoenvs.conformance.suite import check as check
    from ecoenvs.evolution.genes.genome import load_genome as load_genome
    from ecoenvs.evolution.loop import evolve as evolve
    from ecoenvs.evolution.results import load_run as load_run
    from ecoenvs.training.agent import load_agent as load_agent
    from ecoenvs.training.agent import pretrained as pretrained
    from ecoenvs.training.loop import train as train

__version__ = "0.2.0"

# Where each public name lives. They are imported on first use, because numba is slow to load.
_HOMES = {
    "Census": "api.demography",
    "World": "api.world",
    "achievement_score": "api.trajectories.metrics",
    "check": "conformance.suite",
    "evaluate": "benchmark.evaluation",
    "event_record": "api.event_records",
    "evolve": "evolution.loop",
    "learn": "api.learning",
    "life_events": "api.demography",
    "life_record": "api.trajectories.lives",
    "load": "api.snapshots",
    "make_vec_agents": "api.adapters.agents",
    "load_agent": "training.agent",
    "pretrained": "training.agent",
    "train": "training.loop",
    "load_genome": "evolution.genes.genome",
    "load_run": "evolution.results",
    "to_frame": "api.frames",
    "policy": "api.policies",
    "read_rain": "api.rainfall",
    "reference_policy": "api.policies",
    "rollout": "api.rollouts",
    "save": "api.snapshots",
    "scenario": "benchmark.scenarios",
    "social_metrics": "api.trajectories.metrics",
    "solve": "api.learning",
    "step_record": "api.trajectories.steps",
    "sweep": "api.sweeps",
}

for _name, (_model, _summary) in CATALOGUE.items():
    register(f"ecoenvs/{_name}", f"ecoenvs.envs.{_model}", _summary)


if not TYPE_CHECKING:  # which would let any misspelt name pass

    def __getattr__(name: str) -> Any:
        if name in ("kit", "sb3"):
            return importlib.import_module(f"ecoenvs.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'ecoenvs' has no attribute {name!r}")
        return getattr(importlib.import_module(f"ecoenvs.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

    __all__ = sorted([*_HOMES, "parallel_env", "register"])
