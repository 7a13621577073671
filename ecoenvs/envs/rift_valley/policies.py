"""The valley's scripted forager. It knows only what it has observed."""

from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.forager import Forager
from ecoenvs.envs.rift_valley import codes
from ecoenvs.envs.rift_valley.codes import CALL, CRAFT, FORAGER, HUNT
from ecoenvs.envs.rift_valley.neighbours import RING
from ecoenvs.envs.rift_valley.senses import distance
from ecoenvs.kit import FIRST_ITEM, STAY, WATER, Row, chance, integer, kernel, large_kernel, scratch
from ecoenvs.world.agents.bodies import DX, DY
from ecoenvs.world.agents.navigation import NOWHERE, TURNING, acting, head_for, set_out
from ecoenvs.world.agents.senses import view_cells
from ecoenvs.world.chunks.grid import FARTHEST

UNDECIDED = -1
MATERIAL_APPEAL = 0.25  # of a stone or a stick, as a share of a nut's
GIVING_UP = 60  # steps for which it ignores game, after waiting in vain


@kernel
def locate(mind: Row, view: np.ndarray, where: np.ndarray) -> None:
    """The nearest cell that holds each symbol, or NOWHERE."""
    order, last = mind.task.near_to_far, view_cells(mind.task) - 1
    for symbol in range(len(mind.task.palette)):
        where[symbol] = NOWHERE
    start, way = (last, -1) if chance(mind.rng, 0.5) else (0, 1)  # so that ties favour no side
    for rank in range(last, -1, -1):
        cell = np.uint64(start + way * order[np.uint64(rank)])
        where[view[cell]] = cell


@kernel
def go_to(mind: Row, view: np.ndarray, cell: int) -> int:
    return head_for(mind, view, mind.task.offsets[cell, 0], mind.task.offsets[cell, 1])


@kernel
def flee_from(mind: Row, view: np.ndarray, cell: int) -> int:
    return go_to(mind, view, view_cells(mind.task) - 1 - cell)


@kernel
def is_adjacent(mind: Row, cell: int) -> bool:
    return max(abs(mind.task.offsets[cell, 0]), abs(mind.task.offsets[cell, 1])) <= 1


@kernel
def foragers_round(mind: Row, view: np.ndarray, cell: int) -> int:
    """How many other foragers it sees in the eight cells round one of its view."""
    count, radius, (dx, dy) = 0, mind.task.view_radius, mind.task.offsets[cell]
    for side in range(len(RING)):
        x, y = dx + RING[side, 0], dy + RING[side, 1]
        if max(abs(x), abs(y)) <= radius:
            symbol = view[(radius + y) * (2 * radius + 1) + radius + x]
            count += 0 <= symbol - mind.task.first_body < codes.PREDATOR
    return count


@kernel
def update_bearings(mind: Row, body: np.ndarray, water: int) -> None:
    """Track, by dead reckoning, the last water that it saw and the last damp ground it trod."""
    to_water, to_damp = mind.to_water, mind.to_damp
    for move in range(1, 5):
        went = int(body[codes.WENT + move - 1])
        for bearing in (to_water, to_damp):
            bearing[0] -= went * DX[move]
            bearing[1] -= went * DY[move]
    if water != NOWHERE:
        to_water[0], to_water[1] = mind.task.offsets[water]
        mind.knows_water = True
    elif abs(to_water[0]) + abs(to_water[1]) <= 1:  # it has dried up
        mind.knows_water = False
    humidity = body[codes.HUMIDITY]
    mind.dampest *= 0.999
    if humidity >= mind.dampest and water == NOWHERE:  # lakes make any ground damp
        mind.dampest = humidity
        to_damp[0] = to_damp[1] = 0


@kernel
def hunt(mind: Row, view: np.ndarray, body: np.ndarray, where: np.ndarray) -> int:
    """Close on game and call for help. Strike once enough are round it, or give up waiting."""
    task, first = mind.task, mind.task.first_body
    game, caller, company = where[first + codes.GAME], NOWHERE, task.hunters_needed == 1
    for kind in (codes.STRANGER_CALLING, codes.KIN_CALLING, codes.STRANGER, codes.KIN):
        company |= where[first + kind] != NOWHERE
        if kind & 1 and where[first + kind] != NOWHERE:  # a call from kin comes first
            caller = where[first + kind]
    if mind.waited < 0 or (game == NOWHERE and caller == NOWHERE):
        mind.waited = min(mind.waited + 1, 0)
        return UNDECIDED
    if mind.params.needs_company and not company and not mind.waited:
        return UNDECIDED
    mind.waited += 1
    if mind.waited > mind.params.patience:
        mind.waited = -GIVING_UP
        return UNDECIDED
    if game == NOWHERE:
        return go_to(mind, view, caller)
    if not is_adjacent(mind, game):
        return go_to(mind, view, game)
    if 1 + foragers_round(mind, view, game) >= task.hunters_needed:
        return HUNT
    return STAY if body[codes.CALLING] else CALL


@kernel
def best_item(mind: Row, body: np.ndarray, where: np.ndarray) -> int:
    """The cell with the most energy, or the most promise of it, for each step to get there."""
    task, best, best_rate = mind.task, NOWHERE, 0.0
    for item in range(FIRST_ITEM, task.first_body):
        appeal = task.worth[item] * task.edible[item]
        if task.tools and mind.params.crafts:
            if item == task.nut:
                appeal = task.worth[item] * (body[codes.TOOL] > 0)
            elif item == task.stone or item == task.stick:
                has_one = body[codes.STONE if item == task.stone else codes.STICK] > 0
                appeal = MATERIAL_APPEAL * task.worth[task.nut] * (not has_one)
        if where[item] != NOWHERE and appeal > best_rate * (distance(task, where[item]) + 0.5):
            best, best_rate = where[item], appeal / (distance(task, where[item]) + 0.5)
    return best


@kernel
def meet_needs(mind: Row, view: np.ndarray, body: np.ndarray, where: np.ndarray) -> int:
    """Look about. Then flee, drink or make a tool, if there is need."""
    task, params = mind.task, mind.params
    locate(mind, view, where)
    update_bearings(mind, body, where[WATER])
    predator = where[task.first_body + codes.PREDATOR]
    if predator != NOWHERE and distance(task, predator) <= params.flight_distance:
        return flee_from(mind, view, predator)
    to_water = abs(mind.to_water[0]) + abs(mind.to_water[1])
    reserve = body[codes.HYDRATION] - 3 * to_water / task.thirst_steps
    if task.thirst and mind.knows_water and reserve < (0.8 if to_water <= 5 else params.thirsty):
        return head_for(mind, view, mind.to_water[0], mind.to_water[1])
    if params.crafts and body[codes.STONE] and body[codes.STICK] and not body[codes.TOOL]:
        return CRAFT
    return UNDECIDED


@kernel
def roam(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    """Hold a heading, but turn back from the desert."""
    if body[codes.HUMIDITY] < mind.params.barren and (mind.to_damp[0] or mind.to_damp[1]):
        mind.heading = head_for(mind, view, mind.to_damp[0], mind.to_damp[1]) or mind.heading
        return mind.last_move
    if chance(mind.rng, TURNING):
        mind.heading = 1 + integer(mind.rng, 4)
    return head_for(mind, view, DX[mind.heading], DY[mind.heading])


@large_kernel
def decide(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    """In order: flee, drink, make a tool, hunt, gather, roam."""
    where = scratch(FORAGER, np.int16)  # wider ones would be scattered as vectors, which is slower
    action = meet_needs(mind, view, body, where)
    if action == UNDECIDED and mind.params.patience:
        action = hunt(mind, view, body, where)
    if action != UNDECIDED:
        return action
    item = best_item(mind, body, where)
    return roam(mind, view, body) if item == NOWHERE else go_to(mind, view, item)


@kernel
def begin(mind: Row) -> None:
    set_out(mind)
    mind.knows_water, mind.dampest, mind.waited = False, 0.0, 0
    mind.to_water[0] = mind.to_water[1] = mind.to_damp[0] = mind.to_damp[1] = 0


class HunterGatherer(kit.Policy):
    """Flees predators, remembers water, makes tools, hunts with others and gathers the rest."""

    patience: Annotated[int, kit.Field(ge=0)] = 20
    """Steps that it spends on a hunt before giving up. At 0 it never hunts."""
    needs_company: bool = True
    """Whether it begins a hunt only when it can see another forager."""
    crafts: bool = True
    """Whether it makes tools."""
    flight_distance: Annotated[int, kit.Field(ge=0)] = 3
    """It flees a predator that is within this many steps."""
    thirsty: kit.Chance = 0.4
    """The hydration that it means to have left when it gets back to water."""
    barren: kit.Chance = 0.17
    """The humidity below which it turns back."""

    def memory(self, model: Any) -> kit.Fields:
        bearing = kit.bounded(kit.blank(np.int64, 2), -FARTHEST, FARTHEST)
        own = {"knows_water": False, "dampest": 0.0, "waited": 0}
        return {**Forager().memory(model), "to_water": bearing, "to_damp": bearing, **own}

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(acting(decide, model), begin)
