"""The actions that a forager can tell, from what it senses, will do no more than staying."""

import numpy as np

from ecoenvs.envs.rift_valley.codes import CALL, CRAFT, GAME, HUNT, SIGHT
from ecoenvs.envs.rift_valley.neighbours import RING
from ecoenvs.envs.rift_valley.senses import see
from ecoenvs.kit import Row, kernel, scratch
from ecoenvs.world.agents.overview import in_view, mask_moves
from ecoenvs.world.agents.senses import VIEW_ROOM


@kernel
def may_reach_game(world: Row, agent: int, view: np.ndarray) -> bool:
    """Whether one of the eight cells round it shows game, or is out of its sight."""
    params = world.params
    for dx, dy in RING:
        cell = in_view(params, dx, dy)
        is_dark = world.is_night and not params.seen_at_night[cell]
        is_far = params.bodies and params.remoteness[cell] > world.traits[agent, SIGHT]
        if is_dark or is_far or view[cell] in (params.first_body + GAME, params.small_game):
            return True
    return False


@kernel
def may_craft(world: Row, agent: int, underfoot: int) -> bool:
    """It first gathers what is underfoot, and a nut there may wear out its tool."""
    params = world.params
    has_stone = world.stones[agent] > 0 or underfoot == params.stone
    has_stick = world.sticks[agent] > 0 or underfoot == params.stick
    return has_stone and has_stick and world.tool[agent] <= (underfoot == params.nut)


@kernel
def mask_actions(world: Row, agent: int, allowed: np.ndarray) -> None:
    """A body may be killed before the moves are made, so only an item is sure to be in the way."""
    params, view = world.params, scratch(VIEW_ROOM, np.uint8)
    see(world, agent, view)
    mask_moves(params, view, params.first_body, allowed)
    if not params.watching:  # with which even a vain try is seen by others, and may be a signal
        allowed[HUNT] = params.game and may_reach_game(world, agent, view)
        allowed[CRAFT] = params.tools and may_craft(world, agent, view[in_view(params, 0, 0)])
        allowed[CALL] = params.calls
