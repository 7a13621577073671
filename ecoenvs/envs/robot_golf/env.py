"""RobotGolf-v0: think ahead, remember what to do, or remember what each place is worth?

Watkins's example of three kinds of control. The state is where the ball lies, an action is a
setting for the stroke, and each stroke costs 1. The course and its numbers are this project's own.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.kit import Row, bounded, kernel, outcome, sampler

MARKS = ".:~TH"
GRASS, SAND, WATER, TEE, HOLE = range(len(MARKS))
COURSE = (
    "..........~~~~..........",
    "..........~~~~.....::...",
    ".........~~~~~~...::.H..",
    ".........~~~~~~...::....",
    "....::...~~~~~~~...:::..",
    "....::....~~~~~~........",
    "..........~~~~~~........",
    "...........~~~~.....~~..",
    "....................~~~.",
    ".T...........::......~~.",
    "............:::.........",
    "........................",
)
LONGEST_SIDE = 100

CLUBS = {"putt": 1, "chip": 3, "drive": 6}  # and how many cells each carries
BEARINGS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)
DX, DY = np.array([0, 1, 1, 1, 0, -1, -1, -1]), np.array([-1, -1, 0, 1, 1, 1, 0, -1])
CARRY = np.array(list(CLUBS.values()))
ERRORS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])  # the first is a true stroke


@kernel
def landings(params: Row, ball: int, action: int, out: np.ndarray) -> None:
    """Where a stroke may leave the ball. From water or out of bounds, it is played again."""
    height, width = params.ground.shape
    club, bearing = action // len(DX), action % len(DX)
    y, x = ball // width, ball % width
    carry = 1 if params.ground[y, x] == SAND else CARRY[club]
    mishit = params.mishit * CARRY[club] / CARRY[-1]
    for error in range(len(ERRORS)):
        to_x = x + carry * DX[bearing] + ERRORS[error, 0]
        to_y = y + carry * DY[bearing] + ERRORS[error, 1]
        lie = params.ground[to_y, to_x] if 0 <= to_x < width and 0 <= to_y < height else WATER
        rest = ball if lie == WATER else to_y * width + to_x
        outcome(out, mishit / (len(ERRORS) - 1) if error else 1 - mishit, rest, -1.0, lie == HOLE)


@kernel
def outcomes(world: Row, action: int, out: np.ndarray) -> None:
    landings(world.params, world.ball, action, out)


strike = sampler(landings)


@kernel
def reset(world: Row) -> None:
    world.ball = world.last_lie = world.params.tee


@kernel
def step(world: Row) -> None:
    world.last_lie = world.ball
    stroke = strike(world.rng, world.params, world.ball, world.action[0])
    world.ball, world.reward[0], world.terminated[0] = stroke


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    height, width = world.params.ground.shape
    out[0], out[1] = (world.ball % width + 0.5) / width, (world.ball // width + 0.5) / height


@kernel
def state_index(params: Row, seen: np.ndarray) -> int:
    height, width = params.ground.shape
    return min(int(seen[1] * height), height - 1) * width + min(int(seen[0] * width), width - 1)


class RobotGolf(kit.Solvable):
    actions = tuple(f"{club} {bearing}" for club in CLUBS for bearing in BEARINGS)
    keys: ClassVar[Mapping[str, int]] = {
        key: action for action, key in enumerate("wedcxzaq" + "tyhnbvfr" + "iol.,mju")
    }
    endless = True
    render_fps = 2

    max_episode_steps: kit.Steps | None = 50
    course: Annotated[tuple[str, ...], Field(min_length=1, max_length=LONGEST_SIDE)] = COURSE
    """Rows from north to south: grass `.`, sand `:`, water `~`, the tee `T` and the hole `H`."""
    mishit: kit.Chance = 0.6
    """The chance that a drive lands one cell off. For other clubs it shrinks with their carry."""

    @model_validator(mode="after")
    def _check_course(self) -> Self:
        widths, marks = sorted({len(row) for row in self.course}), "".join(self.course)
        if len(widths) > 1 or widths[0] > LONGEST_SIDE:
            raise ValueError(f"course needs rows of one length up to {LONGEST_SIDE}, not {widths}")
        if strange := sorted(set(marks) - set(MARKS)):
            raise ValueError(f"course is drawn with {list(MARKS)}, not {strange}")
        if (counts := (marks.count("T"), marks.count("H"))) != (1, 1):
            raise ValueError("course needs one T and one H, not {} and {}".format(*counts))
        return self

    def ground(self) -> np.ndarray:
        return np.array([[MARKS.index(mark) for mark in row] for row in self.course], np.uint8)

    def params(self) -> dict[str, Any]:
        return super().params() | {"ground": self.ground(), "tee": "".join(self.course).index("T")}

    def rules(self) -> kit.Rules:
        return kit.Rules(reset, step, observe, state_index=state_index, outcomes=outcomes)

    def state(self) -> kit.Fields:
        return dict.fromkeys(("ball", "last_lie"), bounded(0, 0, self.state_count() - 1))

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (2,), np.float32)

    def state_count(self) -> int:
        return len(self.course) * len(self.course[0])

    def problem(self) -> kit.Problem:
        tee = self.params()["tee"]
        return kit.Problem({"ball": self.state_count()}, tee, endings=("holed",), stationary=True)

    def policies(self) -> Mapping[str, kit.Policy]:
        from ecoenvs.envs.robot_golf.policies import CostToGo, LookAhead, StoredPolicy

        return {"reference": StoredPolicy(), "value": CostToGo(), "look-ahead": LookAhead()}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.robot_golf.render import draw_course

        return draw_course(self.course, world)
