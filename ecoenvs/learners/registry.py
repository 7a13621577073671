"""The names of policies. Every call and command that takes a name looks it up here."""

from typing import Any

from ecoenvs.core.model import Model
from ecoenvs.core.policy import Policy, Random
from ecoenvs.learners.network.brain import Brain
from ecoenvs.learners.network.lifelong import LifelongPPO
from ecoenvs.learners.network.policy import Network
from ecoenvs.learners.network.streaming import StreamingActorCritic
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.learners.solver.following import Solved
from ecoenvs.learners.solver.outcomes import Solvable
from ecoenvs.learners.switch import Switch

LEARNERS: dict[str, Policy] = {
    "q-learning": QLearning(),
    "network": Network(),
    "ppo": LifelongPPO(),
    "ppo-memory": LifelongPPO(recurrent=True),
    "ppo-l2-init": LifelongPPO(l2_init=0.0001),
    "streaming": StreamingActorCritic(),
    "switch": Switch(),
    "fixed": Switch(cue=0, levels=1),
    "brain": Brain(),
}
SOLVED = {"reference": Solved(), "optimal": Solved(), "optimal-rate": Solved(currency="rate")}


def look_up(model: Model, policy: str | Policy, **parameters: Any) -> Policy:
    """A policy given as itself or by name, with any parameters changed."""
    if isinstance(policy, str):
        solved = SOLVED if isinstance(model, Solvable) else {}
        known = {"random": Random(), **LEARNERS, **solved, **model.policies()}
        if policy not in known:
            raise ValueError(
                f"{type(model).__name__} has no policy {policy!r}; use one of {', '.join(known)}"
            )
        policy = known[policy]
    return policy.replace(**parameters) if parameters else policy


def find_policy(model: Model, policy: str | Policy, **parameters: Any) -> Policy:
    """As `look_up`, but settings that would have no effect are refused."""
    found = look_up(model, policy, **parameters)
    found.check_settings(model)
    return found
