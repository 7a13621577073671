"""RobotGolf-v0: its course, parameters and spaces."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.robot_golf.policies import CostToGo, LookAhead, StoredPolicy
from ecoenvs.envs.robot_golf.rules import BEARINGS, CLUBS, MARKS, RULES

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


class RobotGolf(kit.Solvable):
    """Think ahead, remember what to do, or remember what each place is worth?

    Watkins's example of three kinds of control. The course and its numbers are this project's own.

    Observation: where the ball lies, as shares of the course's width and height.
    Actions: one of three clubs, on one of eight bearings.
    Reward: -1 for each stroke.
    Episode: it terminates in the hole, or is truncated at `max_episode_steps`.
    """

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

    def trait_ranges(self) -> dict[str, tuple[int, int]]:
        return {"tee": (0, self.state_count() - 1), "ground": (0, len(MARKS) - 1)}

    def rules(self) -> kit.Rules:
        return RULES

    def state(self) -> kit.Fields:
        return dict.fromkeys(("ball", "last_lie"), kit.bounded(0, 0, self.state_count() - 1))

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (2,), np.float32)

    def state_count(self) -> int:
        return len(self.course) * len(self.course[0])

    def problem(self) -> kit.Problem:
        tee = int(self.kernel_params()["tee"])
        return kit.Problem({"ball": self.state_count()}, tee, endings=("holed",), stationary=True)

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": StoredPolicy(), "value": CostToGo(), "look-ahead": LookAhead()}

    def picture(self, world: kit.Row) -> np.ndarray:
        from ecoenvs.envs.robot_golf.render import draw_course

        return draw_course(world)
