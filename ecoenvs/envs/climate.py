"""Climate-v0: can one forager keep up with a climate that changes what is wise?"""

from collections.abc import Mapping

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.forager import Forager
from ecoenvs.kit import STAY, Row, ahead, arrive, can_enter, eat, kernel, pass_time, rain_on, settle
from ecoenvs.world.agents.bodies import MOVES
from ecoenvs.world.agents.fetching import fetch_for_tick, fetch_surroundings
from ecoenvs.world.rain.kernels import WET_REGIME

FORAGER = 0


@kernel
def reset(world: Row) -> None:
    kit.open_land(world)
    world.x[FORAGER] = world.y[FORAGER] = 0
    world.last_move, world.eaten, world.score = STAY, 0, 0.0
    settle(world, FORAGER)
    world.rain = rain_on(world, FORAGER)


@kernel
def step(world: Row) -> None:
    world.last_move = world.action[FORAGER]
    x, y = ahead(world, FORAGER, world.last_move)
    if can_enter(world, x, y):
        arrive(world, FORAGER, x, y)
    world.eaten = eat(world, FORAGER)
    world.reward[FORAGER] = world.params.worth[world.eaten]
    world.score += world.reward[FORAGER]
    if pass_time(world.land, 1):
        settle(world, FORAGER)
    world.rain = rain_on(world, FORAGER)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    body[0] = kit.humidity_at(world, agent)
    for move in range(1, len(MOVES)):
        body[move] = world.last_move == move
    if world.params.senses_rain:
        body[len(MOVES)] = world.rain


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.position[0], info.position[1] = world.x[agent], world.y[agent]
    info.rain = world.rain
    info.regime = world.rain >= WET_REGIME
    info.eaten = world.eaten


class Climate(kit.GridModel):
    """Forage in the world of Nisioti, Jodogne-del Litto and Moulin-Frier (2021).

    In wet spells the best food is bananas, in the groves on high ground. A drought kills them, and
    leaves only the jelly beans on the shores of the lakes that last.

    Observation: the cells round the forager, the humidity of its own, and its last move.
    Actions: stay, north, east, south and west. Trees block the way, and water slows it.
    Reward: the food in the cell where it ends the step: 1 for a jelly bean and 4 for a banana.
    Episode: never terminates, and is truncated after `max_episode_steps`.
    """

    render_fps = 15

    max_episode_steps: kit.Steps | None = 16_000
    """The time limit: two cycles of the default rain. None or -1 means no limit."""
    senses_rain: bool = False
    """Whether the observation includes the rain at its cell."""

    def rules(self) -> kit.Rules:
        observe, needs_care = kit.observer(self.observation, feel), kit.land_needs_care
        own = reset, step, observe, describe, needs_care
        return kit.Rules(*own, fetch=fetch_surroundings, fetch_part=fetch_for_tick)

    def state(self) -> kit.Fields:
        return {
            **super().state(),
            "last_move": kit.bounded(0, 0, len(self.actions) - 1),
            "eaten": kit.bounded(0, 0, len(self.legend()) - 1),
            "score": 0.0,
            "rain": kit.bounded(0.0, 0, 1),
        }

    def body_senses(self) -> tuple[str, ...]:
        moves = (f"went {move}" for move in MOVES[1:])
        return ("humidity", *moves, *(["rain"] if self.senses_rain else []))

    def info(self) -> kit.Fields:
        return {"position": kit.blank(np.int64, 2), "rain": 0.0, "regime": 0, "eaten": 0}

    def policies(self) -> Mapping[str, kit.Policy]:
        return {
            "reference": Forager(),
            "groves": Forager(wet_haunt="tree", dry_haunt="tree"),
            "shores": Forager(wet_haunt="water", dry_haunt="water"),
        }

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display.scene import Figure, draw_scene
        from ecoenvs.display.sprites import forager

        x, y = int(world.x[FORAGER]), int(world.y[FORAGER])
        return draw_scene(self, world, (x, y), [Figure(forager, x, y)], f"score {world.score:,.0f}")
