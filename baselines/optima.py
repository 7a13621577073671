"""The best return that can be expected of an episode, where it is known."""

from collections.abc import Callable
from typing import Any

import ecoenvs
from ecoenvs.core.model import Model
from ecoenvs.learners.solver.outcomes import Solvable


def on_schedule(chamber: Any) -> float:
    return chamber.optimal_rate() * chamber.max_episode_steps


def always_carrying(sty: Any) -> float:
    return sty.hunger * (sty.max_episode_steps // (sty.coins * (sty.distance + 1)))


def highest_claims(game: Any) -> float:
    """Against one who matches, it pays to undercut in the last round. A pair cannot gain."""
    last_round = game.bonus - game.claim_step if game.players() == 1 else 0
    return game.highest * game.max_episode_steps + last_round


# They hold for the default parameters, and are not meant for all others.
CLOSED_FORMS: dict[str, Callable[[Any], float]] = {
    "ecoenvs/FixedInterval-v0": on_schedule,
    "ecoenvs/Autocatalytic-v0": on_schedule,
    "ecoenvs/CombinationLock-v0": lambda lock: lock.prize,
    "ecoenvs/SeedBank-v0": lambda plant: plant.good_years * plant.seed_yield,
    "ecoenvs/PiggyBank-v0": always_carrying,
    "ecoenvs/TravelersDilemma-v0": highest_claims,
}


def optimum(env_id: str, model: Model) -> float | None:
    if isinstance(model, Solvable):
        return ecoenvs.solve(model).start_value
    return float(CLOSED_FORMS[env_id](model)) if env_id in CLOSED_FORMS else None
