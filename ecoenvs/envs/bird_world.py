"""BirdForagingWorld-v0: can a flock outlive the season, when hawks go where the birds gather?

The problem of `bird_foraging`, with places for patches. Food grows by the lakes, so that is where
birds gather, and a drought crowds them onto what shore is left. `bird_day` has the rule of a day.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.bird_foraging.bird import check_season
from ecoenvs.envs.bird_foraging.rules import ALIVE, EATEN, STARVED, live_day
from ecoenvs.envs.bird_foraging.tables import LARGEST, Amount
from ecoenvs.envs.habitat.env import (
    Habitat,
    HabitatForager,
    Radius,
    count_near,
    describe_place,
    head_for,
    is_within,
    look_about,
    move_all,
    nearest,
    open_habitat,
    release,
    seek_food,
    way_to,
)
from ecoenvs.kit import (
    EAST,
    LONGEST_TIME,
    NORTH,
    SOUTH,
    STAY,
    WEST,
    Row,
    bind,
    blank,
    bounded,
    chance,
    eat,
    humidity_at,
    integer,
    kernel,
    land_needs_care,
    large_kernel,
    observer,
    record,
    scratch,
    transient,
    unbound,
    uniform,
)
from ecoenvs.world.agents.crowd import is_active, remove, remove_terminated, see_others
from ecoenvs.world.agents.navigation import set_out
from ecoenvs.world.agents.senses import READERS, VIEW_ROOM
from ecoenvs.world.chunks.grid import wrap
from ecoenvs.world.chunks.torus import advance_land

read = unbound

BIRD = record(reserves=np.int64, crop=np.int64, fate=np.int64)  # `crop` is the food found today
HAWK = record(x=np.int64, y=np.int64)  # where it is bound

KILLED = EATEN + 1  # the fate of a bird that a user's rule has terminated

SENSES = ("reserves", "crop", "season", "time of day", "humidity")
RESERVES, CROP, SEASON, TIME_OF_DAY, HUMIDITY = range(5)
SENSE_COUNT = len(SENSES)

BIRDS_PER_HAWK = 5
FLOCK_RADIUS = 3  # cells: how near to a bird others must be, for a hawk to count them with it
SCANNING = 0.1  # the chance in each step that a hawk looks again for a flock
VEERING = 0.2  # the share of its moves that are at random, which gets it round trees


@large_kernel
def find_flock(world: Row, body: int, hawk: Any) -> None:
    """A hawk makes for the bird in sight that has most others round it, or else flies on."""
    view, bird = scratch(VIEW_ROOM, np.uint8), world.params.bird_symbol
    side, largest = look_about(world, body, world.params.hawk_sight, view), 0.0
    for cell in range(side * side):
        if view[cell] == bird:
            row, column = divmod(cell, side)
            flock = uniform(world.rng)  # to break ties
            for y in range(max(row - FLOCK_RADIUS, 0), min(row + FLOCK_RADIUS + 1, side)):
                for x in range(max(column - FLOCK_RADIUS, 0), min(column + FLOCK_RADIUS + 1, side)):
                    flock += view[y * side + x] == bird
            if flock > largest:
                largest = flock
                hawk.x = wrap(world.land, world.x[body] + column - side // 2)
                hawk.y = wrap(world.land, world.y[body] + row - side // 2)
    if largest == 0 and is_within(*way_to(world, body, hawk.x, hawk.y), FLOCK_RADIUS):
        size = world.land.params.size
        hawk.x, hawk.y = integer(world.rng, size), integer(world.rng, size)


@large_kernel
def steer_hawks(world: Row) -> None:
    for index, hawk in enumerate(world.hawks):
        body = len(world.birds) + index
        if chance(world.rng, SCANNING):
            find_flock(world, body, hawk)
        dx, dy = way_to(world, body, hawk.x, hawk.y)
        if not chance(world.rng, world.params.hawk_speed):
            world.move[body] = STAY
        elif chance(world.rng, VEERING):
            world.move[body] = NORTH + integer(world.rng, 4)
        elif integer(world.rng, abs(dx) + abs(dy)) < abs(dx):
            world.move[body] = EAST if dx > 0 else WEST
        else:
            world.move[body] = SOUTH if dy > 0 else NORTH


@large_kernel
def live(world: Row, agent: int, hawks: int, nightfall: bool) -> None:
    """A day comes in parts: its risk while hawks are near, and its food and cost at nightfall."""
    bird, params = world.birds[agent], world.params
    predation = 1 - (1 - params.predation) ** hawks
    food, cost = bird.crop * nightfall, params.cost * nightfall
    bird.reserves, bird.fate = live_day(
        world.rng, bird.reserves, predation, food, cost, params.critical, params.capacity
    )
    bird.crop -= food
    if bird.fate != ALIVE:
        world.terminated[agent] = True
        world.deaths[bird.fate] += 1
        remove(world, agent)
    elif world.t + 1 == params.days * params.day_steps:
        world.terminated[agent], world.reward[agent] = True, 1.0


@large_kernel
def count_deaths(world: Row) -> None:
    for fate in range(len(world.deaths)):
        world.deaths[fate] = 0
    for bird in world.birds:
        world.deaths[bird.fate] += bird.fate != ALIVE


@large_kernel
def tidy_flock(world: Row) -> None:
    """Until the season's last step, a bird that has terminated is dead."""
    if world.t + 1 < world.params.days * world.params.day_steps:
        remove_terminated(world)
        for agent, bird in enumerate(world.birds):
            if bird.fate == ALIVE and not is_active(world, agent):
                bird.fate = KILLED
    count_deaths(world)


@large_kernel
def reset(world: Row) -> None:
    open_habitat(world)
    for agent, bird in enumerate(world.birds):
        release(world, agent, world.params.bird_symbol)
        bird.reserves, bird.crop, bird.fate = world.params.start, 0, ALIVE
    for index, hawk in enumerate(world.hawks):
        body = len(world.birds) + index
        release(world, body, world.params.hawk_symbol)
        hawk.x, hawk.y = world.x[body], world.y[body]
    count_deaths(world)


@large_kernel
def step(world: Row) -> None:
    params = world.params
    nightfall = (world.t + 1) % params.day_steps == 0
    steer_hawks(world)
    move_all(world)
    for agent, bird in enumerate(world.birds):
        if is_active(world, agent):
            bird.crop += int(params.worth[eat(world, agent)])
            hawks = count_near(world, agent, params.hawk_symbol, params.hawk_reach)
            if hawks or nightfall:
                live(world, agent, hawks, nightfall)
    advance_land(world)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    bird, params = world.birds[agent], world.params
    day, hour = divmod(world.t, params.day_steps)
    body[RESERVES] = bird.reserves / params.capacity
    body[CROP] = min(bird.crop / params.capacity, 1.0)
    body[SEASON], body[TIME_OF_DAY] = day / params.days, hour / params.day_steps
    body[HUMIDITY] = humidity_at(world, agent)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    bird = world.birds[agent]
    describe_place(world, agent, info)
    info.reserves = bird.reserves
    info.starved, info.eaten = bird.fate == STARVED, bird.fate == EATEN
    info.flock_starved, info.flock_eaten = world.deaths[STARVED], world.deaths[EATEN]


@large_kernel
def weigh_risk(mind: Row, observation: Any) -> int:
    task, view, body = mind.task, scratch(VIEW_ROOM, np.uint8), scratch(SENSE_COUNT, np.float32)
    read(task, observation, view, body)
    stores = round((body[RESERVES] + body[CROP]) * task.capacity)
    spare, days_left = stores - task.critical - 1, round((1 - body[SEASON]) * task.days)
    is_safe = spare >= np.ceil(task.cost) * days_left
    is_desperate = spare < mind.params.bold_below * task.cost and not is_safe
    sees_hawk, dx, dy = nearest(mind, view, task.hawk_symbol)
    if sees_hawk and mind.params.wary and not is_desperate:
        return head_for(mind, view, -dx, -dy)
    if not is_safe and stores < task.capacity + task.cost:
        return seek_food(mind, view)
    sees_bird, dx, dy = nearest(mind, view, task.bird_symbol)
    return head_for(mind, view, -dx, -dy) if sees_bird and mind.params.wary else STAY


class RiskTaker(HabitatForager):
    """Feeds by the lakes until it has enough. Only hunger makes it stay near a hawk."""

    wary: bool = True
    """Whether it flees hawks, and keeps away from other birds while it rests."""
    bold_below: Annotated[float, Field(ge=0)] = 3.0
    """It ignores hawks when it could not live through this many nights without more food."""

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(bind(weigh_risk, read=READERS[model.observation]), set_out)


class BirdForagingWorld(Habitat):
    """The season and the body are those of Mangel and Clark (1988)."""

    endless = False
    unaveraged_info = (*Habitat.unaveraged_info, "flock_starved", "flock_eaten")
    body_colours = {"bird": (236, 124, 48), "hawk": (74, 56, 52)}  # noqa: RUF012

    days: Annotated[int, Field(ge=1, le=LARGEST)] = 19
    day_steps: Annotated[int, Field(ge=1, le=LARGEST)] = 50
    capacity: Annotated[int, Field(ge=1, le=LARGEST)] = 10
    """The most reserves that a bird can carry."""
    critical: Amount = 3
    """It starves if its reserves fall to this."""
    start: Amount = 10
    """Its reserves on the first day."""
    cost: Annotated[float, Field(ge=0, le=LARGEST)] = 1.0
    """The reserves used in a day. A fraction is the chance of one unit more."""
    hawks: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """By default, one for every five birds, rounded up."""
    predation: kit.Chance = 0.004
    """The chance in each step that a hawk takes a bird within its reach."""
    hawk_reach: Radius = 3
    hawk_sight: Radius = 12
    """How far off a hawk notices birds. At 0 it wanders."""
    hawk_speed: kit.Chance = 0.7
    """The share of steps in which a hawk moves."""

    @model_validator(mode="after")
    def _check_reserves(self) -> Self:
        if self.start not in range(self.critical + 1, self.capacity + 1):
            limits = f"critical + 1 = {self.critical + 1} to capacity = {self.capacity}"
            raise ValueError(f"start = {self.start} must be from {limits}")
        for item in self.items:
            if item.edible and not (item.reward >= 0 and item.reward.is_integer()):
                raise ValueError(
                    f"{item.name} has reward {item.reward}, but here that is its food: "
                    "a whole number of reserves, 0 or more"
                )
        return self

    def hawk_count(self) -> int:
        return -(-self.num_agents // BIRDS_PER_HAWK) if self.hawks is None else self.hawks

    def body_slots(self) -> int:
        return self.num_agents + self.hawk_count()

    def species(self) -> tuple[str, ...]:
        return ("bird",)

    def params(self) -> dict[str, Any]:
        """Without `hawks`, which may be None, since a change in the list would recompile."""
        return {k: v for k, v in super().params().items() if k != "hawks"}

    def rules(self) -> kit.Rules:
        observe = observer(self.observation, feel, see_others)
        return kit.Rules(reset, step, observe, describe, land_needs_care)

    def tidy_up(self) -> kit.Kernel:
        return tidy_flock

    def state(self) -> kit.Fields:
        body = {"reserves": (0, self.capacity), "crop": (0, LONGEST_TIME), "fate": (ALIVE, KILLED)}
        across = 0, self.size - 1
        return {
            **super().state(),
            "birds": bounded(blank(BIRD, self.num_agents), **body),
            "hawks": bounded(blank(HAWK, self.hawk_count()), x=across, y=across),
            "deaths": transient(blank(int, KILLED + 1)),  # by fate
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        check_season(worlds, self.days * self.day_steps)
        for fate in (STARVED, EATEN, KILLED):
            worlds["deaths"][:, fate] = (worlds["birds"]["fate"] == fate).sum(axis=1)

    def body_senses(self) -> tuple[str, ...]:
        return SENSES

    def info(self) -> kit.Fields:
        own = {"reserves": 0, "starved": False, "eaten": False}
        return {**super().info(), **own, "flock_starved": 0, "flock_eaten": 0}

    def policies(self) -> Mapping[str, kit.Policy]:
        return {
            "reference": RiskTaker(),
            "bold": RiskTaker(wary=False),
            "timid": RiskTaker(bold_below=0),
        }

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.habitat.render import draw_flock

        return draw_flock(self, world)
