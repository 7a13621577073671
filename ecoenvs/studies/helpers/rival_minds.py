"""Four kinds of mind that compete in one population, in niches that change between generations."""

from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.state import Fields, Row
from ecoenvs.envs.niches import TrialAndError, reconsider
from ecoenvs.learners.switch import Switch
from ecoenvs.studies.helpers.replicates import evolve_quietly

RIVALS = ("fixed trait", "irreversible switch", "reversible switch", "learning")
SETTINGS = {  # for each rival
    "policy.reads_cue": [0, 1, 1, 0],
    "policy.irreversible": [0, 1, 0, 0],
    "policy.shifts_after_loss": [0, 0, 0, 1],
}

respond = unbound


@kernel
def by_cue_or_habit(mind: Row, seen: np.ndarray) -> int:
    return respond(mind, seen) if mind.params.reads_cue else mind.habit


class AnyMind(Switch, TrialAndError):
    """A switch, or else an inborn habit, which a learner gives up when it does not pay."""

    reads_cue: bool = False
    """Whether it is a switch."""

    def params(self) -> dict[str, Any]:
        return Policy.params(self)

    def memory(self, model: Model) -> Fields:
        return {**Switch.memory(self, model), **TrialAndError.memory(self, model)}

    def behaviour(self, model: Model) -> Behaviour:
        act = bind(by_cue_or_habit, respond=Switch.behaviour(self, model).act)
        return Behaviour(act, learn=reconsider)


class Ecology(NamedTuple):
    between: float
    """The chance that a generation's niche is drawn afresh."""
    within: float
    """The same for each step of a life."""
    reliability: float
    costs: tuple[float, ...]
    """Of each rival, in a life that earns at most 1."""


def compete(ecology: Ecology, steps: int, baseline: float, **settings: Any) -> np.ndarray:
    """Each rival's share of a population in two niches, over its last half of generations."""
    # The allele for a kind is its cost, and alleles must differ even where costs do not.
    alleles = [cost + 1e-9 * number for number, cost in enumerate(ecology.costs)]
    world = {"change": ecology.within, "reliability": ecology.reliability}
    history = evolve_quietly(
        env="Niches-v0",
        parameters=world | {"niches": 2, "max_episode_steps": steps},
        conditions=[{"parameters": {"start": niche}} for niche in (0, 1)],
        change={"between_generations": ecology.between},
        life={"policy": AnyMind()},
        genes={
            "kind": {"choices": alleles, "cost": 1, "sets": SETTINGS},
            "memory.habit": {"choices": [0, 1]},
            "memory.preferences": {},
        },
        fitness={"scale": 1 / steps, "baseline": baseline},
        optimiser={
            "selection": "proportional",
            "crossover": "none",
            "mutation_rate": 0.002,
            "mutation_size": 1,
            "elites": 0,
        },
        worlds=1,
        common_worlds=False,
        **settings,
    ).history
    return np.array([history[f"kind={one}"][len(history) // 2 :].mean() for one in alleles])
