"""A forager for the climate world whose haunt may be inborn or learned, and which may disperse."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.forager import Forager
from ecoenvs.kit import WATER, Row, bind, chance, kernel, large_kernel, scratch, transient, unbound
from ecoenvs.world.agents.bodies import DX, DY
from ecoenvs.world.agents.navigation import step_towards
from ecoenvs.world.agents.senses import READERS, VIEW_ROOM, view_cells

read = forage = set_out = unbound

TAKING_STOCK = 0.1  # the chance in each step of weighing up what is in view


@kernel
def choose_haunt(mind: Row) -> None:
    mind.wet_haunt = mind.dry_haunt = mind.grove if mind.groves > mind.shores else WATER


@kernel
def begin(mind: Row) -> None:
    set_out(mind)
    mind.groves, mind.shores = mind.params.likes_groves, not mind.params.likes_groves
    mind.steps_to_go = 0
    choose_haunt(mind)


@large_kernel
def take_stock(mind: Row, view: np.ndarray) -> None:
    """Learn how rich the haunts in view are. With nothing to eat, perhaps leave."""
    params, food, in_grove, by_water = mind.params, 0.0, False, False
    for cell in range(view_cells(mind.task)):
        food += mind.appeal[view[cell]]
        in_grove |= view[cell] == mind.grove
        by_water |= view[cell] == WATER
    if params.learns:
        mind.groves += params.step_size * in_grove * (food - mind.groves)
        mind.shores += params.step_size * by_water * (food - mind.shores)
        choose_haunt(mind)
    if food > 0:
        mind.steps_to_go = 0
    elif mind.steps_to_go == 0 and chance(mind.rng, params.wanderlust):
        mind.steps_to_go = params.journey


@kernel
def act(mind: Row, observation: Any) -> int:
    takes_stock = chance(mind.rng, TAKING_STOCK)
    if takes_stock or mind.steps_to_go:
        view = scratch(VIEW_ROOM, np.uint8)
        read(mind.task, observation, view, scratch(1, np.float32))
        if takes_stock:
            take_stock(mind, view)
        if mind.steps_to_go:
            mind.steps_to_go -= 1
            return step_towards(mind, view, DX[mind.heading], DY[mind.heading])
    return forage(mind, observation)


class Omnivore(Forager):
    """Keeps to groves or to shores, whichever it believes richer. It cannot read the weather."""

    likes_groves: bool = True
    """What it is born believing."""
    learns: bool = True
    """Whether experience changes that belief."""
    step_size: kit.Chance = 0.05
    """The learning rate of that belief."""
    wanderlust: kit.Chance = 0.0
    """The chance of leaving in a straight line, whenever it takes stock and sees no food."""
    journey: kit.Steps = 200
    """How many steps it then goes, unless it notices food."""

    def memory(self, model: Any) -> kit.Fields:
        if "tree" not in model.symbols():
            raise ValueError(f"an omnivore needs groves of tree, but there are {model.symbols()}")
        grove = transient(model.symbols().index("tree"))
        beliefs = {"groves": 0.0, "shores": 0.0}
        return {**super().memory(model), "grove": grove, **beliefs, "steps_to_go": 0}

    def behaviour(self, model: Any) -> kit.Behaviour:
        forager = super().behaviour(model)
        acting = bind(act, read=READERS[model.observation], forage=forager.act)
        return kit.Behaviour(acting, bind(begin, set_out=forager.begin))
