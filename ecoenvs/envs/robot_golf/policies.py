"""Three kinds of control for robot golf. Those that think count the landings `imagined`."""

import functools
import math
from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.robot_golf import rules
from ecoenvs.envs.robot_golf.rules import CARRY, DX, DY, HOLE, landings, state_index, strike
from ecoenvs.kit import Field, Row, kernel, large_kernel, scratch
from ecoenvs.learners.solver.induction import backward_induction
from ecoenvs.learners.solver.outcomes import CHANCE, COUNT, ENDING, HEADER, STATE, WIDTH
from ecoenvs.learners.solver.states import States
from ecoenvs.learners.tabular import LookUp

STROKES = len(CARRY) * len(DX)
ROOM = HEADER + WIDTH * len(rules.ERRORS)
LONG_ROUND = 300  # strokes: what is stored is worked out as if so many were left


@functools.lru_cache(maxsize=8)
def solve_course(model: Any) -> tuple[np.ndarray, np.ndarray]:
    """The strokes still needed from each cell, and the best one to play there."""
    value, policy = backward_induction(States(model.replace(max_episode_steps=LONG_ROUND)))
    return -value[0], policy[0]


class StoredPolicy(LookUp):
    """Has the best stroke stored for each cell, and does not think."""

    def entries(self, model: kit.Model) -> np.ndarray:
        return solve_course(model)[1]


@kernel
def look_one_stroke_ahead(mind: Row, seen: np.ndarray) -> int:
    ball, out = state_index(mind.task, seen), scratch(ROOM, np.float64)
    best, least = 0, math.inf
    for action in range(STROKES):
        out[COUNT] = cost = 0.0
        landings(mind.task, ball, action, out)
        for at in range(HEADER, HEADER + WIDTH * int(out[COUNT]), WIDTH):
            cost += 0 if out[at + ENDING] else out[at + CHANCE] * mind.to_go[int(out[at + STATE])]
            mind.imagined += 1
        if cost < least:
            best, least = action, cost
    return best


class CostToGo(kit.Policy):
    """Has a map of the strokes still needed, and plays for the lowest that it can expect."""

    def memory(self, model: kit.Model) -> kit.Fields:
        return {"to_go": kit.Shared(solve_course(model)[0]), "imagined": 0}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(look_one_stroke_ahead)


@large_kernel
def imagine_round(mind: Row, ball: int, action: int) -> int:
    for strokes in range(1, mind.params.depth + 1):
        ball, _, holed = strike(mind.rng, mind.task, ball, action)
        mind.imagined += 1
        if holed:
            return strokes
        action = mind.straight[ball]
    return mind.params.depth + 1


@kernel
def look_ahead(mind: Row, seen: np.ndarray) -> int:
    ball = state_index(mind.task, seen)
    best, least = 0, math.inf
    for action in range(STROKES):
        cost = 0.0
        for _ in range(mind.params.rollouts):
            cost += imagine_round(mind, ball, action)
        if cost < least or (cost == least and action == mind.straight[ball]):
            best, least = action, cost
    return best


class LookAhead(kit.Policy):
    """Imagines each stroke followed by aiming straight at the hole, and plays the best."""

    rollouts: Annotated[int, Field(ge=1, le=10_000)] = 16
    """Rounds imagined for each stroke that it might play."""
    depth: Annotated[int, Field(ge=1, le=1000)] = 15
    """Strokes after which an imagined round is given up."""

    def memory(self, model: kit.Model) -> kit.Fields:
        ground = model.kernel_params()["ground"]
        to_hole = np.argwhere(ground == HOLE) - np.indices(ground.shape).reshape(2, -1).T
        flights = np.outer(CARRY, np.column_stack((DY, DX))).reshape(STROKES, 2)
        straight = np.linalg.norm(to_hole[:, None] - flights, axis=2).argmin(axis=1)
        return {"straight": kit.Shared(straight), "imagined": 0}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(look_ahead)
