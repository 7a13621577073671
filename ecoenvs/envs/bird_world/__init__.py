"""A flock by the lakes: what a bird senses, and its strategy. The env is in `env`."""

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

SENSES = ("reserves", "crop", "season", "time of day", "humidity")
RESERVES, CROP, SEASON, TIME_OF_DAY, HUMIDITY = range(5)
SENSE_COUNT = len(SENSES)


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
