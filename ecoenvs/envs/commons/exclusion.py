"""The commons with exclusion: at a cost, a forager can stop a neighbour foraging for a time.

Each can see who has just eaten and who is excluded, so it can choose whom to stop.
"""

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.commons import rules, senses
from ecoenvs.kit import NOBODY, STAY, Row, blank, bounded, chance, kernel, large_kernel, transient
from ecoenvs.world.agents import crowd
from ecoenvs.world.agents.bodies import MOVES
from ecoenvs.world.agents.neighbours import cell_index_fields, neighbours, offset_to

EXCLUDE = len(MOVES)
FORAGER, FEEDING, EXCLUDED = range(3)  # how a body looks, counted from the land's `first_body`
LOOKS = {"feeding": (250, 196, 48), "excluded": (128, 136, 148)}
SENSES = ("excluded", "feeding")
TALLIES = ("exclusions", "steps_excluded")


def exclusion_fields(agents: int, exclusion_steps: int, feeding_steps: int) -> kit.Fields:
    return {
        **cell_index_fields(agents),
        "excluded_for": bounded(blank(int, agents), 0, exclusion_steps),
        "feeding_for": bounded(blank(int, agents), 0, feeding_steps),
        **dict.fromkeys(TALLIES, bounded(blank(int, agents), 0, kit.LONGEST_TIME)),
        "target": transient(blank(int, agents)),
    }


@kernel
def reset(world: Row) -> None:
    rules.reset(world)
    for agent in range(len(world.alive)):
        world.excluded_for[agent] = world.feeding_for[agent] = 0
        world.exclusions[agent] = world.steps_excluded[agent] = 0


@kernel
def is_free(world: Row, agent: int) -> bool:
    return crowd.is_active(world, agent) and not world.excluded_for[agent]


@large_kernel
def nearest_free_neighbour(world: Row, agent: int) -> int:
    """The one in reach who is the fewest moves away. Lots settle a tie."""
    nearest, least, ties = NOBODY, 0, 0
    for other in neighbours(world, agent, world.params.exclusion_reach):
        dx, dy = offset_to(world, agent, other)
        moves = abs(dx) + abs(dy)
        if is_free(world, other) and (nearest == NOBODY or moves <= least):
            least, ties = moves, ties + 1 if moves == least else 1
            nearest = other if chance(world.rng, 1 / ties) else nearest
    return nearest


@kernel
def exclude(world: Row) -> None:
    """All choose before any is excluded, so two can exclude each other."""
    for agent in range(len(world.alive)):
        tries = world.action[agent] == EXCLUDE and is_free(world, agent)
        world.target[agent] = nearest_free_neighbour(world, agent) if tries else NOBODY
    for agent, target in enumerate(world.target):
        if target != NOBODY:
            world.excluded_for[target] = world.params.exclusion_steps
            world.exclusions[agent] += 1


@kernel
def update_look(world: Row, agent: int) -> None:
    look = FEEDING if world.feeding_for[agent] else FORAGER
    symbol = world.land.params.first_body + (EXCLUDED if world.excluded_for[agent] else look)
    if world.symbol[agent] != symbol and crowd.is_active(world, agent):
        crowd.appear(world, agent, symbol)


@kernel
def step(world: Row) -> None:
    foragers, params = range(len(world.alive)), world.params
    exclude(world)
    for agent in foragers:
        walks = world.action[agent] < EXCLUDE and not world.excluded_for[agent]
        world.move[agent] = world.action[agent] if walks else STAY
    crowd.move_crowd(world)
    for agent in foragers:
        senses.sense_cell(world, agent)
        if world.excluded_for[agent]:
            world.eaten[agent] = 0
            world.excluded_for[agent] -= 1
            world.steps_excluded[agent] += 1
        else:
            rules.forage(world, agent)
        world.reward[agent] -= params.exclusion_cost * (world.target[agent] != NOBODY)
        fading = max(world.feeding_for[agent] - 1, 0)
        world.feeding_for[agent] = params.feeding_steps if world.eaten[agent] else fading
        update_look(world, agent)
    rules.regrow(world)


@kernel
def mask_actions(world: Row, agent: int, allowed: np.ndarray) -> None:
    """The excluded can only stay, and it is no use excluding with no one to be seen in reach."""
    reach = world.params.exclusion_reach
    allowed[EXCLUDE] = reach > world.params.view_radius
    for other in neighbours(world, agent, reach):
        allowed[EXCLUDE] |= is_free(world, other)
    if world.excluded_for[agent]:
        allowed[STAY + 1 : EXCLUDE + 1] = False


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    senses.feel(world, agent, body)
    body[1] = world.excluded_for[agent] / world.params.exclusion_steps
    body[2] = world.feeding_for[agent] / world.params.feeding_steps


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    senses.describe(world, agent, info)
    info.exclusions, info.steps_excluded = world.exclusions[agent], world.steps_excluded[agent]
