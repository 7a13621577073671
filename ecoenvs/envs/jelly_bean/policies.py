"""A scripted forager for agents that turn, and see what lies ahead of them."""

from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import GROUND, NORTH, Row, chance, flat, integer, kernel, large_kernel, scratch
from ecoenvs.world.agents.bodies import DX, DY
from ecoenvs.world.agents.navigation import acting
from ecoenvs.world.agents.senses import READERS, VIEW_ROOM, view_cells
from ecoenvs.world.rewards import stage_at

POSES = 4 * VIEW_ROOM
NO_WAY = -1
DETOUR = 12  # steps for which it holds another course when its own is barred
PATIENCE = 100  # steps of pursuing food without a meal, after which it takes a detour
RESTLESSNESS = 0.001  # the chance in any step of taking one, which ends any other dithering


@kernel
def read_colours(task: Row, colours: np.ndarray, view: np.ndarray, body: np.ndarray) -> None:
    """Take each cell for the symbol that is nearest in hue, however dim it is."""
    looks = task.eye.appearances
    for cell in range(view_cells(task)):
        view[cell], best = GROUND, 0.0
        for symbol in range(len(looks) - 1):
            along = length = 0.0
            for channel in range(looks.shape[1]):
                along += colours[cell * looks.shape[1] + channel] * looks[symbol, channel]
                length += looks[symbol, channel] ** 2
            if along * abs(along) > best * length:
                view[cell], best = symbol, along * along / length


@kernel
def read_senses(task: Row, observation: Any, view: np.ndarray, body: np.ndarray) -> None:
    read_colours(task, flat(observation.vision), view, body)


@large_kernel
def first_action(mind: Row, view: np.ndarray, way: int, hungry: bool) -> int:
    """The start of the shortest harmless path to food, or else to the view's edge in some `way`."""
    task, radius = mind.task, mind.task.view_radius
    side, worth = 2 * radius + 1, task.schedule.worth[stage_at(task.schedule, mind.t)]
    queue, first = scratch(POSES, np.int32), scratch(POSES, np.int8)  # poses: cell and heading
    for pose in range(4 * side * side):
        first[pose] = NO_WAY
    queue[0], done, found, onward = 4 * (side * side // 2), 0, 1, NO_WAY
    while done < found:
        cell, heading = divmod(queue[done], 4)
        for action in range(len(task.steps)):
            move = 0 if task.steps[action] < 0 else NORTH + (heading + task.steps[action] & 3)
            x, y = cell % side + DX[move], cell // side + DY[move]
            pose = 4 * (y * side + x) + (heading + task.turns[action] & 3)
            if not (0 <= x < side and 0 <= y < side) or first[pose] != NO_WAY:
                continue
            there = GROUND if x == y == radius else view[y * side + x]
            if task.blocks[there] or (mind.params.forages and worth[there] < 0):
                continue
            queue[found], first[pose] = pose, first[queue[done]] if done else action
            found += 1
            if hungry and worth[there] > 0 and mind.is_free[there]:
                mind.pursuit = mind.pursuit + 1 if done else 0
                return first[pose]
            ahead = (x - radius) * DX[NORTH + way] + (y - radius) * DY[NORTH + way]
            onward = first[pose] if onward == NO_WAY and ahead == radius else onward
        done += 1
    return onward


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
