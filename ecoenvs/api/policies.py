"""Getting a policy for an environment."""

from typing import Any

from ecoenvs.api.adapters.base import model_of
from ecoenvs.core.policy import Policy
from ecoenvs.learners.player import Player, as_player
from ecoenvs.learners.registry import find_policy


def policy(env: Any, name: str | Policy | Player, seed: int = 0, **parameters: Any) -> Player:
    """One of an environment's named strategies, or "random", as a function of observations.

    Given a player, such as a trained agent, it is a copy of that.
    """
    model = model_of(env, through_wrappers=True)
    if isinstance(name, Player):
        player = as_player(model, name, **parameters)
        return Player(model, player.policy, seed, like=player.minds.example())
    return Player(model, find_policy(model, name, **parameters), seed)


def reference_policy(env: Any, seed: int = 0) -> Player:
    """The environment's scripted policy, as `policy(observation)`. Call `reset()` each episode."""
    return policy(env, "reference", seed)
