"""FeederWorld-v0: when is it worth flying to a feeder, if others may get there first?

The problem of the operant chamber, with many birds. Dry air stretches the schedule, so the feeders
by lakes are the quickest, and a drought upsets any timing learned in the wet.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs import trapliner
from ecoenvs.envs.habitat import env as habitat
from ecoenvs.envs.schedules import rules as schedules
from ecoenvs.envs.schedules.rules import FOOD, NOTHING, Cost, Count, Schedule, pass_step
from ecoenvs.envs.schedules.shaping import potential
from ecoenvs.envs.trapliner import LEVELS, RESPOND, Trapliner, humidity_level
from ecoenvs.kit import LONGEST_TIME, Row, blank, bounded, integer, kernel, large_kernel, record
from ecoenvs.world.agents.bodies import MOVE_KEYS, MOVES, eat, humidity_at
from ecoenvs.world.agents.crowd import is_active, is_occupied, see_others
from ecoenvs.world.chunks.grid import in_frame, in_patch
from ecoenvs.world.chunks.patches import plot_at
from ecoenvs.world.chunks.torus import advance_land
from ecoenvs.world.items import MOST_ITEMS, TREE, Item
from ecoenvs.world.model import have_begun

# A feeder fills its cell as a body does, but is not one, so that moves take no time over it.
FEEDER = record(
    x=np.int64,
    y=np.int64,
    trial=schedules.TRIAL,
    tray=np.int64,  # meals that have come and not been eaten
    served=np.int64,  # all that have come
    responded=np.int64,  # 1 if any bird has in this step
)
VISITOR = record(meals=np.int64, responses=np.int64, traces=(np.float32, 2))

NO_FEEDER = -1
HUMID = 0.625  # where the air is this humid or more, feeders keep to the schedule as given
FAINTEST = 1e-30  # a trace fades no further, since smaller floats are slow


@kernel
def begin_trial(world: Row, feeder: Any, now: int) -> None:
    humidity = plot_at(world.land, feeder.x, feeder.y).humidity[in_frame(feeder.x, feeder.y)] / 255
    schedules.start_trial(
        feeder.trial, world.params.rules[humidity_level(humidity)], now, world.rng
    )


@kernel
def show_tray(world: Row, feeder: Any) -> None:
    symbol = world.params.food_symbol if feeder.tray else world.params.feeder_symbol
    plot_at(world.land, feeder.x, feeder.y).shown[in_patch(feeder.x, feeder.y)] = symbol


@large_kernel
def show_feeders(world: Row) -> None:
    for feeder in world.feeders:
        if is_occupied(world, feeder.x, feeder.y):
            raise ValueError("one of its birds is in a feeder's cell")
        show_tray(world, feeder)


@kernel
def feeder_beside(world: Row, agent: int) -> int:
    """The feeder in one of the eight cells round a bird, or NO_FEEDER."""
    x, y, squares = world.x[agent], world.y[agent], world.params.squares
    index = squares[y] * world.params.feeders_across + squares[x]
    feeder = world.feeders[index]
    return index if habitat.is_within(feeder.x - x, feeder.y - y, 1) else NO_FEEDER


@large_kernel
def reset(world: Row) -> None:
    """Each square of land gets a feeder, away from its edge so that no cell is beside two."""
    params = world.params
    habitat.open_habitat(world)
    for index, feeder in enumerate(world.feeders):
        row, column = divmod(index, params.feeders_across)
        feeder.x = column * params.spacing + 1 + integer(world.rng, params.spacing - 2)
        feeder.y = row * params.spacing + 1 + integer(world.rng, params.spacing - 2)
        feeder.tray = feeder.served = feeder.responded = feeder.trial.used = 0
        show_tray(world, feeder)
        begin_trial(world, feeder, 0)
    for agent, bird in enumerate(world.birds):
        habitat.release(world, agent, params.bird_symbol)
        bird.meals = bird.responses = 0
        bird.traces[0] = bird.traces[1] = 0.0


@large_kernel
def visit_feeders(world: Row) -> None:
    """Birds eat and respond. They come in the step's random order, so a meal is anyone's."""
    params = world.params
    for agent in world.turn:
        if not is_active(world, agent):
            continue
        bird = world.birds[agent]
        responds = int(world.action[agent] == RESPOND)
        index = feeder_beside(world, agent)
        meals = 0
        if index != NO_FEEDER:
            feeder = world.feeders[index]
            meals, feeder.tray = feeder.tray, 0
            feeder.responded |= responds
            if meals:
                show_tray(world, feeder)
        wild_food = params.worth[eat(world, agent)]
        world.reward[agent] = meals + wild_food - params.response_cost * responds
        bird.meals += meals
        bird.responses += responds
        bird.traces[0] = 1.0 if meals else max(bird.traces[0] * params.fading, FAINTEST)
        bird.traces[1] = 1.0 if responds else max(bird.traces[1] * params.fading, FAINTEST)


@large_kernel
def run_schedules(world: Row) -> None:
    now = world.t + 1
    for feeder in world.feeders:
        outcome = pass_step(feeder.trial, now, feeder.responded)
        feeder.responded = 0
        if outcome == FOOD:
            feeder.tray += 1
            feeder.served += 1
            show_tray(world, feeder)
        if outcome != NOTHING:
            begin_trial(world, feeder, now)


@kernel
def step(world: Row) -> None:
    habitat.move_all(world)
    visit_feeders(world)
    run_schedules(world)
    advance_land(world)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    body[trapliner.HUMIDITY] = humidity_at(world, agent)
    for move in range(1, RESPOND):
        body[move] = world.move[agent] == move
    body[trapliner.SINCE_FOOD], body[trapliner.SINCE_RESPONSE] = world.birds[agent].traces


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    habitat.describe_place(world, agent, info)
    info.foods, info.responses = world.birds[agent].meals, world.birds[agent].responses


class FeederWorld(kit.Shaped, habitat.Habitat, Schedule):
    """Birds travel among feeders, each of which runs its own trials of one schedule.

    Observation: the view, then humidity, the last move, and traces of the last meal and response.
    Actions: five moves, and respond.
    Reward: 1 for each meal, less `response_cost` for each response.
    Episode: nobody dies, and it is truncated at `max_episode_steps`.
    """

    fixed_agents = True
    migrations = (kit.Added("feeders.trial.used"),)
    actions = (*MOVES, "respond")
    keys = MOVE_KEYS | {"space": RESPOND}
    body_colours = {  # noqa: RUF012
        "bird": (236, 124, 48),
        "feeder": (120, 84, 56),
        "food": (255, 214, 64),
    }

    items: Annotated[tuple[Item, ...], Field(max_length=MOST_ITEMS)] = (TREE,)
    max_episode_steps: kit.Steps | None = 4000
    interval: Count = 40
    response_cost: Cost = 0.1
    """What a response costs, where a meal is worth 1."""
    spacing: Annotated[int, Field(ge=3)] = 8
    """There is one feeder in each whole square with a side of this many cells."""
    drought_stretch: Annotated[float, Field(ge=1, le=1000)] = 3.0
    """What `interval`, `ratio` or `beta` is multiplied by in bone-dry air."""
    half_life: Annotated[float, Field(ge=0.1, le=10_000)] = 20.0
    """Steps in which a memory trace fades to a half."""

    @model_validator(mode="after")
    def _check_spacing(self) -> Self:
        if self.spacing > self.size:
            raise ValueError(f"spacing = {self.spacing} must be from 3 to size = {self.size}")
        return self

    def occupants(self) -> int:
        return self.num_agents + (self.size // self.spacing) ** 2

    def schedule_at(self, humidity: float) -> Schedule:
        """What a feeder follows in a trial that starts in such air."""
        stretch = 1 + (self.drought_stretch - 1) * max(0, 1 - humidity / HUMID)
        given = {name: getattr(self, name) for name in Schedule.model_fields}
        counts = {name: round(stretch * given[name]) for name in ("interval", "ratio")}
        return Schedule().model_copy(update=given | counts | {"beta": stretch * self.beta})

    def schedules(self) -> list[Schedule]:
        """By `humidity_level`."""
        return [self.schedule_at((level + 0.5) / LEVELS) for level in range(LEVELS)]

    def params(self) -> dict[str, Any]:
        own = {k: v for k, v in super().params().items() if k not in Schedule.model_fields}
        across = self.size // self.spacing
        return own | {
            "rules": np.array([schedule.rule() for schedule in self.schedules()]),
            "feeders_across": across,
            "squares": np.minimum(np.arange(self.size) // self.spacing, across - 1),  # by x or y
            "fading": 0.5 ** (1 / self.half_life),
        }

    def keywords(self) -> dict[str, Any]:
        return {k: v for k, v in super().keywords().items() if k not in self.unused()}

    def potential(self) -> kit.Kernel:
        return potential

    def rules(self) -> kit.Rules:
        observe = kit.observer(self.observation, feel, see_others)
        return kit.Rules(reset, step, observe, describe, kit.land_needs_care)

    def state(self) -> kit.Fields:
        across = 0, self.size - 1
        feeder = {"x": across, "y": across, "tray": (0, LONGEST_TIME), "responded": (0, 1)}
        feeders = blank(FEEDER, self.occupants() - self.num_agents)
        trial = {f"trial.{name}": limits for name, limits in schedules.TRIAL_RANGES.items()}
        return {
            **super().state(),
            "birds": bounded(blank(VISITOR, self.num_agents), traces=(0, 1)),
            "feeders": bounded(feeders, **feeder, **trial),
        }

    def rebuild(self, worlds: kit.State) -> None:
        """Put each feeder back on the land."""
        super().rebuild(worlds)
        begun = have_begun(worlds)
        feeders, across = worlds["feeders"][begun], self.size // self.spacing
        for axis, square in zip("yx", np.divmod(np.arange(across**2), across), strict=True):
            within = feeders[axis] - square * self.spacing
            if ((within < 1) | (within > self.spacing - 2)).any():
                raise ValueError("one of its feeders is not within its own square")
        for index in np.flatnonzero(begun).tolist():
            show_feeders(worlds.row(index))

    def body_senses(self) -> tuple[str, ...]:
        return trapliner.SENSES

    def info(self) -> kit.Fields:
        return {**super().info(), "foods": 0, "responses": 0}

    def policies(self) -> Mapping[str, kit.Policy]:
        return {
            "reference": Trapliner(),
            "untimed": Trapliner(timed=False),
            "sedentary": Trapliner(travels=False),
        }

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.schedules.render import draw_feeders

        return draw_feeders(self, world)
