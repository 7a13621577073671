"""The patch-choice model of Mangel and Clark (1988). Every bird model lives by its day.

A bird with reserves x on day t picks the patch i that gives it the highest expected fitness:

    F(x, t) = max over i of (1 - beta_i) [lambda_i F(x', t + 1) + (1 - lambda_i) F(x'', t + 1)]
    x' = min(x + Y_i - alpha_i, C)        x'' = x - alpha_i

Here beta is `predation`, lambda `food_chance`, Y `food`, alpha `cost` and C `capacity`. F is 0 if
x is at or below `critical`, and otherwise `terminal_fitness` once the season is over.
`day_outcomes` lists the terms of that sum. The solver adds them up, and `step` draws one of them.
"""

from typing import Any

import numpy as np

from ecoenvs.envs.bird_foraging.tables import find_meal, look_up
from ecoenvs.kit import Row, kernel, outcome, sampler

ALIVE, STARVED, EATEN = 0, 1, 2

Day = tuple[int, float, float, int, int]
"""Reserves, predation, cost, critical reserves and capacity."""

Joint = tuple[float, int, int]
"""For a model with a second state variable: the chance of its next value, how many values it has,
and that value."""
RESERVES_ONLY = (1.0, 1, 0)


@kernel
def day_outcomes(day: Day, foods: Any, chances: Any, joint: Joint, out: np.ndarray) -> None:
    """Predation, then food, then cost, then starvation. In the paper, `foods` are 0 and Y, and
    their `chances` 1 - lambda and lambda. A cost of 1.25 is 2 on a quarter of days, or else 1."""
    reserves, predation, cost, critical, capacity = day
    if reserves <= critical:  # F is 0 here
        return joint_outcome(out, joint, 1.0, reserves, STARVED)
    joint_outcome(out, joint, predation, reserves, EATEN)  # beta
    fraction = cost - int(cost)
    for meal in range(len(foods)):
        for spent, share in ((int(cost), 1 - fraction), (int(cost) + 1, fraction)):
            if share > 0:
                left = max(0, min(reserves + foods[meal] - spent, capacity))  # x' or x''
                fate = STARVED if left <= critical else ALIVE
                joint_outcome(out, joint, (1 - predation) * chances[meal] * share, left, fate)


draw_day = sampler(day_outcomes)


@kernel
def today(world: Row, patch: int, extra_cost: float) -> Day:
    bird, reserves = world.params, world.reserves
    predation = look_up(bird.predation, patch, reserves, world.t)
    cost = look_up(bird.cost, patch, reserves, world.t) + extra_cost
    return reserves, predation, cost, bird.critical, bird.capacity


@kernel
def outcomes(world: Row, patch: int, out: np.ndarray) -> None:
    """All that can happen in a patch, for the solver."""
    foods, chances = world.params.meals[patch], world.params.meal_chances[patch]
    day_outcomes(today(world, patch, 0.0), foods, chances, RESERVES_ONLY, out)


@kernel
def reset(world: Row) -> None:
    world.reserves = world.params.start
    world.fate = ALIVE
    world.patch, world.meal = -1, 0  # it has not foraged yet


@kernel
def step(world: Row) -> None:
    """Draw what food the patch holds, then whether the bird is eaten, starves or lives."""
    bird, patch = world.params, np.uint64(world.action[0])
    food = bird.meals[patch, np.uint64(find_meal(world.rng, bird.meal_chances[patch]))]
    forage(world, world.action[0], food, today(world, world.action[0], 0.0))


@kernel
def forage(world: Row, patch: int, food: int, day: Day) -> None:
    reserves, _, fate = draw_day(world.rng, day, (food,), (1.0,), RESERVES_ONLY)
    world.reserves, world.fate = reserves, fate
    world.patch = patch
    world.meal = 0 if fate == EATEN else food
    if fate != ALIVE:
        world.terminated[0] = True
    elif world.t + 1 == world.params.days:
        world.terminated[0] = True
        world.reward[0] = world.params.terminal_fitness[reserves]


@kernel
def joint_outcome(out: np.ndarray, joint: Joint, chance: float, reserves: int, fate: int) -> None:
    its_chance, values, value = joint
    outcome(out, its_chance * chance, reserves * values + value, 0.0, fate)
