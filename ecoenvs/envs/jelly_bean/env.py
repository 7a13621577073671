"""JellyBean-v0: can an agent go on learning in a world with no end and no second start?"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.jelly_bean.items import STANDARD_ITEMS
from ecoenvs.envs.jelly_bean.policies import JellyBeanForager
from ecoenvs.kit import NORTH, STAY, Row, flat, kernel, large_kernel, open_land, pass_time
from ecoenvs.world.agents import crowd
from ecoenvs.world.agents.inventory import Inventory, empty_inventories, pick_up
from ecoenvs.world.agents.scent import Scented, clear_air, leave_scent, sniff, sniff_again
from ecoenvs.world.agents.senses import ObservationKind
from ecoenvs.world.agents.vision import Sighted, see_ahead, see_colours
from ecoenvs.world.chunks.grid import wrap
from ecoenvs.world.items import Items
from ecoenvs.world.rewards import (
    Avoid,
    Collect,
    Cyclical,
    Rewarded,
    RewardSchedule,
    clear_scores,
    pay,
    rate_of,
    stage_at,
)

# Each action's step, in quarter turns clockwise from the heading (-1 for none), turn and keys.
ACTIONS = {
    "forward": (0, 0, ("up", "w")),
    "backward": (2, 0, ("down", "s")),
    "left": (3, 0, ("a",)),
    "right": (1, 0, ("d",)),
    "turn_left": (-1, 3, ("left",)),
    "turn_right": (-1, 1, ("right",)),
    "turn_round": (-1, 2, ("r",)),
    "stay": (-1, 0, ("space",)),
}
USUAL_ACTIONS = ("forward", "turn_left", "turn_right")


@large_kernel
def reset(world: Row) -> None:
    open_land(world)
    crowd.clear_crowd(world)
    empty_inventories(world)
    clear_scores(world)
    clear_air(world)
    land, across = world.land, world.params.band_width
    for agent in range(len(world.alive)):  # the first at the origin, and the rest round it
        y, x = divmod(agent, across)
        x, y = (x + across // 2) % across - across // 2, (y + across // 2) % across - across // 2
        crowd.place(world, agent, wrap(land, x), wrap(land, y), land.params.first_body)
        world.heading[agent] = world.collected[agent] = 0
    for agent in range(len(world.alive)):
        sniff(world, agent)


@kernel
def step(world: Row) -> None:
    agents, params = len(world.alive), world.params
    for agent in range(agents):
        action, heading = world.action[agent], world.heading[agent]
        way = params.steps[action]
        world.move[agent] = STAY if way < 0 else NORTH + (heading + way & 3)
        world.heading[agent] = heading + params.turns[action] & 3
        world.last_x[agent], world.last_y[agent] = world.x[agent], world.y[agent]
    crowd.move_crowd(world)
    stage = stage_at(params.schedule, world.t)
    worth = params.worth if params.schedule.follows_climate else params.schedule.worth[stage]
    for agent in range(agents):
        world.collected[agent] = 0
        if crowd.is_active(world, agent):
            world.collected[agent], gain = pick_up(world, agent, worth)
            leave_scent(world, agent, world.collected[agent])
            pay(world, agent, stage, gain, world.last_x[agent], world.last_y[agent])
    if pass_time(world.land, 1):
        crowd.settle_crowd(world)
    for agent in range(agents):
        if world.alive[agent]:
            sniff_again(world, agent)


@kernel
def observe_flat(world: Row, agent: int, out: np.ndarray) -> None:
    start = see_colours(world, agent, out)
    for channel in range(world.scent.shape[1]):
        out[start + channel] = world.scent[agent, channel]
    out[len(out) - 1] = world.move[agent] != STAY


@kernel
def observe_sight(world: Row, agent: int, out: Row) -> None:
    see_colours(world, agent, flat(out.vision))
    out.moved[0] = world.move[agent] != STAY


@kernel
def observe_senses(world: Row, agent: int, out: Row) -> None:
    observe_sight(world, agent, out)
    for channel in range(world.scent.shape[1]):
        out.scent[channel] = world.scent[agent, channel]


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    bounds = world.params.air.bounds
    for channel in range(world.scent.shape[1]):
        least, most = bounds[0, channel], bounds[1, channel]
        body[channel] = (world.scent[agent, channel] - least) / (most - least)
    body[len(body) - 1] = world.move[agent] != STAY


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.position[0], info.position[1] = world.x[agent], world.y[agent]
    info.heading, info.collected = world.heading[agent], world.collected[agent]
    info.stage, info.reward_rate = stage_at(world.params.schedule, world.t), rate_of(world, agent)
    for kind in range(len(info.inventory)):
        info.inventory[kind] = world.inventory[agent, kind]


class JellyBean(Inventory, Rewarded, Scented, Sighted, crowd.CrowdModel):
    """Collect items in Jelly Bean World (Platanios, Saparov and Mitchell 2020).

    Observation: colour vision that turns with the agent, scent, and whether it moved.
    Actions: those of `action_set`, which by default are forward, turn left and turn right.
    Reward: 1 for a jelly bean and -1 for an onion, or whatever `rewards` schedules.
    Episode: never ends, unless `max_episode_steps` is given.
    """

    body_colours = {"agent": (40, 60, 220)}  # noqa: RUF012
    fixed_agents = True
    unaveraged_info = ("position", "heading", "collected", "stage")
    idle_action = None
    render_fps = 15

    climate: bool = False
    items: Items = STANDARD_ITEMS
    num_agents: Annotated[int, Field(ge=1, le=4096)] = 1
    """How many agents there are. They begin side by side round the origin."""
    action_set: Annotated[tuple[str, ...], Field(min_length=1)] = USUAL_ACTIONS
    """Any of these and backward, left, right, turn_round and stay, in the order given."""
    observation: ObservationKind | Literal["senses"] = "flat"  # type: ignore[assignment]
    """Colours and scent, as one array or (senses) a dict, or else a kind of view of symbols."""

    @model_validator(mode="after")
    def _check_agents(self) -> Self:
        if len(ACTIONS.keys() & self.action_set) < len(self.action_set):
            allowed = ", ".join(ACTIONS)
            raise ValueError(f"action_set is {self.action_set}; use once each any of {allowed}")
        if self.size and self.num_agents > self.size**2:
            raise ValueError(f"{self.num_agents} agents do not fit in {self.size} x {self.size}")
        return self

    @property
    def keys(self) -> Mapping[str, int]:  # type: ignore[override]
        return {key: i for i, name in enumerate(self.action_set) for key in ACTIONS[name][2]}

    @property
    def actions(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.action_set

    def agent_slots(self) -> int:
        return self.num_agents

    def rules(self) -> kit.Rules:
        if self.observation == "flat":
            observe: Any = observe_flat
        elif self.observation == "senses":
            observe = observe_senses if self.scent_channels() else observe_sight
        else:
            observe = kit.observer(self.observation, feel, see_ahead)
        return kit.Rules(reset, step, observe, describe, kit.land_needs_care)

    def params(self) -> dict[str, Any]:
        steps, turns = np.array([ACTIONS[name][:2] for name in self.action_set]).T
        band_width = math.isqrt(self.num_agents - 1) + 1
        return super().params() | {"steps": steps, "turns": turns, "band_width": band_width}

    def state(self) -> kit.Fields:
        each = kit.blank(np.int64, self.num_agents)
        return {
            **super().state(),
            "collected": kit.bounded(each, 0, len(self.legend()) - 1),
            "last_x": kit.transient(each),
            "last_y": kit.transient(each),
        }

    def body_senses(self) -> tuple[str, ...]:
        return (*(f"scent {channel}" for channel in range(self.scent_channels())), "moved")

    def observation_space(self) -> spaces.Space:
        moved = np.array([[0], [1]], np.float32)
        bounds = {"vision": self.vision_bounds(), "scent": self.scent_bounds(), "moved": moved}
        if self.observation == "flat":
            least, most = np.hstack([part.reshape(2, -1) for part in bounds.values()])
            return spaces.Box(least, most)
        if self.observation == "senses":
            return spaces.Dict({name: spaces.Box(*b) for name, b in bounds.items() if b.size})
        return super().observation_space()

    def info(self) -> kit.Fields:
        return {
            "position": kit.blank(np.int64, 2),
            "heading": 0,
            "collected": 0,
            "inventory": kit.blank(np.int64, len(self.items)),
            "stage": 0,
            "reward_rate": 0.0,
        }

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": JellyBeanForager(), "straight": JellyBeanForager(forages=False)}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.jelly_bean.render import draw_jelly_world

        return draw_jelly_world(self, world)


class JellyBeanCyclical(JellyBean):
    """Jelly Bean World's non-stationary task, in which jelly beans and onions swap roles.

    Observation: colour vision, scent and whether it moved, with no sign of the swaps.
    Actions: forward, turn left and turn right.
    Reward: 1 for a jelly bean and -1 for an onion for 100,000 steps, then the reverse, and so on.
    Episode: never ends, unless `max_episode_steps` is given.
    """

    fixed_agents = True

    rewards: RewardSchedule | None = Cyclical(
        (Collect(good) + Avoid(bad), 100_000)
        for good, bad in (("jelly_bean", "onion"), ("onion", "jelly_bean"))
    )
