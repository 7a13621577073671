"""What the forager sees and feels. Only the last reward depends on what is now good."""

import numpy as np

from ecoenvs.envs import climate
from ecoenvs.kit import FIRST_ITEM, Row, kernel
from ecoenvs.world.agents.bodies import MOVES
from ecoenvs.world.agents.senses import see_surroundings, view_cells


@kernel
def see_meal(world: Row, agent: int, view: np.ndarray) -> None:
    """Its own cell shows what it has eaten in this step, and no food that has sprouted since."""
    see_surroundings(world, agent, view)
    here = np.uint64(view_cells(world.params) // 2)
    underfoot = view[here] * (not world.params.edible[view[here]])
    view[here] = world.eaten if world.eaten else underfoot


@kernel
def first_taste(params: Row) -> int:
    """Where `nourished` and `sickened` lie among the bodily senses. Any told worths follow."""
    return len(MOVES) + params.senses_rain


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    params, first = world.params, first_taste(world.params)
    climate.feel(world, agent, body)
    meal = world.reward[agent] / params.best_meal
    body[first], body[first + 1] = max(meal, 0.0), max(-meal, 0.0)
    for item in range(len(body) - first - 2):
        body[first + 2 + item] = (1 + params.worth[FIRST_ITEM + item] / params.best_meal) / 2
