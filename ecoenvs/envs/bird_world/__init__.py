"""A flock by the lakes: what a bird senses, and its strategy. The env is in `env`."""

from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.habitat.policies import HabitatForager, nearest, seek_food
from ecoenvs.kit import STAY, Field, Row, large_kernel
from ecoenvs.world.agents.navigation import acting, head_for, set_out

SENSES = ("reserves", "crop", "season", "time of day", "humidity")
RESERVES, CROP, SEASON, TIME_OF_DAY, HUMIDITY = range(len(SENSES))


@large_kernel
def weigh_risk(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    task = mind.task
    stores = round((body[RESERVES] + body[CROP]) * task.capacity)
    spare = stores - task.critical - 1
    days_left = round((1 - body[SEASON]) * task.days)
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
        return kit.Behaviour(acting(weigh_risk, model), set_out)
