"""A scripted forager for agents that turn, and see what lies ahead of them."""

from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import GROUND, NORTH, Row, chance, flat, integer, kernel, large_kernel, scratch
from ecoenvs.world.agents.bodies import DX, DY, STAY
from ecoenvs.world.agents.navigation import acting
from ecoenvs.world.agents.senses import READERS, WIDEST_VIEW, view_cells
from ecoenvs.world.rewards import stage_at

u64 = np.uint64

MAP_ROOM = (WIDEST_VIEW + 2) ** 2 + 32
POSES = 4 * MAP_ROOM + 2 * (WIDEST_VIEW + 2)  # a map for each heading, and a row before and after
NO_WAY = -1
DETOUR = 12  # steps for which it holds another course when its own is barred
PATIENCE = 100  # steps of pursuing food without a meal, after which it takes a detour
RESTLESSNESS = 0.001  # the chance in any step of taking one, which ends any other dithering


@large_kernel
def nearest_hue(looks: np.ndarray, colours: np.ndarray, cell: int) -> int:
    nearest, best = GROUND, 0.0
    for symbol in range(len(looks) - 1):
        along = length = 0.0
        for channel in range(looks.shape[1]):
            along += colours[cell * looks.shape[1] + channel] * looks[symbol, channel]
            length += looks[symbol, channel] ** 2
        if along * abs(along) > best * length:
            nearest, best = symbol, along * along / length
    return nearest


@kernel
def read_colours(task: Row, colours: np.ndarray, view: np.ndarray, body: np.ndarray) -> None:
    """Take each cell for the symbol that is nearest in hue, however dim it is. Most are black."""
    looks, cell = task.eye.appearances, -1
    for black in range(u64(view_cells(task))):
        view[black] = GROUND
    for place in range(view_cells(task) * looks.shape[1]):
        if colours[u64(place)] and place // looks.shape[1] != cell:
            cell = place // looks.shape[1]
            view[cell] = nearest_hue(looks, colours, cell)


@kernel
def read_senses(task: Row, observation: Any, view: np.ndarray, body: np.ndarray) -> None:
    read_colours(task, flat(observation.vision), view, body)


@kernel
def map_size(task: Row) -> tuple[int, int]:
    """A map is the view inside a border of closed cells. These are its width and its cells."""
    width = 2 * task.view_radius + 3
    return width, width * width + 31 & ~31  # whole vectors


@kernel
def pose_after(task: Row, heading: int, action: int) -> int:
    """Where an action leads from the first cell of a map. There is a map for each heading."""
    width, cells = map_size(task)
    move = STAY if task.steps[action] < 0 else NORTH + (heading + task.steps[action] & 3)
    return width + (heading + task.turns[action] & 3) * cells + DY[move] * width + DX[move]


@large_kernel
def way_to(task: Row, goals: np.ndarray, is_open: np.ndarray) -> tuple[int, int]:
    """The first action that begins a shortest path to a goal, or NO_WAY, and that path's length.

    `near` marks the poses from which a goal can be reached. It spreads by one action at a time.
    """
    (width, cells), actions = map_size(task), len(task.steps)
    near, wider = scratch(POSES, np.uint8), scratch(POSES, np.uint8)
    for pose in range(u64(4 * cells + 2 * width)):
        near[pose] = wider[pose] = 0
    for heading in range(4):
        for cell in range(u64(cells)):
            wider[u64(width + heading * cells) + cell] = goals[cell]
    for length in range(1, 4 * cells):
        newly = np.uint8(0)
        for pose in range(u64(width), u64(width + 4 * cells)):
            newly, near[pose] = np.uint8(newly | wider[pose] ^ near[pose]), wider[pose]
        if not newly:
            break
        for action in range(actions):
            if near[pose_after(task, 0, action) + width * width // 2]:
                return action, length
        for heading in range(4):
            for action in range(actions):
                before, after = u64(width + heading * cells), u64(pose_after(task, heading, action))
                for cell in range(u64(cells)):
                    wider[before + cell] |= near[after + cell] & is_open[cell]
    return NO_WAY, 0


@large_kernel
def first_action(mind: Row, view: np.ndarray, way: int, hungry: bool) -> int:
    """The start of the shortest harmless path to food, or else to the view's edge in some `way`."""
    task, radius, (width, cells) = mind.task, mind.task.view_radius, map_size(mind.task)
    side, worth = 2 * radius + 1, task.schedule.worth[stage_at(task.schedule, mind.t)]
    is_open, food = scratch(MAP_ROOM, np.uint8), scratch(MAP_ROOM, np.uint8)
    edge, blocks, is_free = scratch(MAP_ROOM, np.uint8), task.blocks, mind.is_free
    for i in range(u64(cells)):
        is_open[i] = food[i] = edge[i] = 0
    view[side * side // 2] = GROUND
    for y in range(side):
        for x in range(side):
            there, cell = view[u64(y * side + x)], u64((y + 1) * width + x + 1)
            is_open[cell] = not (blocks[there] | (mind.params.forages & (worth[there] < 0)))
            food[cell] = is_open[cell] & is_free[there] & (worth[there] > 0)
    action, length = way_to(task, food, is_open) if hungry else (NO_WAY, 0)
    if action != NO_WAY:
        mind.pursuit = mind.pursuit + 1 if length > 1 else 0
        return action
    dx, dy = DX[NORTH + way], DY[NORTH + way]
    for along in range(-radius, radius + 1):
        cell = u64(width * width // 2 + radius * (dy * width + dx) + along * (dx * width + dy))
        edge[cell] = is_open[cell]
    return way_to(task, edge, is_open)[0]


@kernel
def set_out(mind: Row) -> None:
    mind.t = mind.heading = mind.detour = mind.detour_ends = mind.pursuit = 0


@kernel
def travel(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    on_course = mind.t >= mind.detour_ends
    way = mind.params.course + mind.slot + (0 if on_course else mind.detour) - mind.heading & 3
    action = first_action(mind, view, way, mind.params.forages and on_course)
    if action == NO_WAY or mind.pursuit > PATIENCE or chance(mind.rng, RESTLESSNESS):
        mind.detour, mind.detour_ends = 1 + integer(mind.rng, 3), mind.t + DETOUR
        action, mind.pursuit = integer(mind.rng, len(mind.task.steps)), 0
    mind.t, mind.heading = mind.t + 1, mind.heading + mind.task.turns[action] & 3
    return action


class JellyBeanForager(kit.Policy):
    """Goes for the nearest item that pays, round those that cost. Otherwise it holds a course.

    It knows the schedule of rewards, and makes no use of scent.
    """

    forages: bool = True
    """With False it only holds its course, whatever lies there."""
    course: Annotated[int, kit.Field(ge=0, le=3)] = 0
    """Clockwise from north. Each further agent's is a quarter turn on."""

    def memory(self, model: Any) -> kit.Fields:
        free = {
            item.name for item in model.items if item.edible and not any(item.requires.values())
        }
        is_free = np.array([name in free for name in model.symbols()])
        counters = dict.fromkeys(("t", "detour_ends", "pursuit"), 0)
        quarter_turns = dict.fromkeys(("heading", "detour"), kit.bounded(0, 0, 3))
        return {"is_free": kit.transient(is_free), **counters, **quarter_turns}

    def behaviour(self, model: Any) -> kit.Behaviour:
        readers = READERS | {"flat": read_colours, "senses": read_senses}
        return kit.Behaviour(acting(travel, model, readers), set_out)
