"""Where a stroke of robot golf leaves the ball."""

import numpy as np

from ecoenvs.kit import Row, Rules, kernel, outcome, sampler

MARKS = ".:~TH"
GRASS, SAND, WATER, TEE, HOLE = range(len(MARKS))
CLUBS = {"putt": 1, "chip": 3, "drive": 6}  # and how many cells each carries
BEARINGS = "north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"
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


RULES = Rules(reset, step, observe, state_index=state_index, outcomes=outcomes)
