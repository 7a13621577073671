"""Laid items, inventories, scent, colour vision and schedules work in another grid model."""

import numpy as np
import pytest
from gymnasium.spaces import Box

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.model import Rules
from ecoenvs.core.run.batch import Batch
from ecoenvs.world.agents.bodies import EAST, ahead, arrive, can_enter, settle
from ecoenvs.world.agents.inventory import Inventory, empty_inventories, pick_up
from ecoenvs.world.agents.scent import Scented, clear_air, leave_scent, sniff
from ecoenvs.world.agents.vision import Sighted, see_colours
from ecoenvs.world.chunks.patches import pass_time
from ecoenvs.world.model import land_needs_care, open_land
from ecoenvs.world.rewards import Action, Collect, Cyclical, Rewarded, clear_scores, pay, stage_at


@kernel
def reset(world):
    open_land(world)
    world.x[0] = world.y[0] = world.heading[0] = 0
    settle(world, 0)
    empty_inventories(world)
    clear_scores(world)
    clear_air(world)
    sniff(world, 0)


@kernel
def step(world):
    x, y, stage = world.x[0], world.y[0], stage_at(world.params.schedule, world.t)
    to_x, to_y = ahead(world, 0, world.action[0])
    if can_enter(world, to_x, to_y):
        arrive(world, 0, to_x, to_y)
    code, gain = pick_up(world, 0, world.params.schedule.worth[stage])
    leave_scent(world, 0, code)
    pay(world, 0, stage, gain, x, y)
    if pass_time(world.land, 1):
        settle(world, 0)
    sniff(world, 0)


@kernel
def observe(world, agent, out):
    out[see_colours(world, agent, out)] = world.scent[agent, 0]


class Sniffer(Inventory, Rewarded, Scented, Sighted):
    def rules(self):
        return Rules(reset, step, observe, needs_care=land_needs_care)

    def observation_space(self):
        return Box(0, 25, (11 * 11 * 3 + 1,))


def test_a_model_with_a_climate_takes_up_every_part():
    items = {"tree": False, "acorn": {"laid": True, "intensity": -1, "scent": [1]}}
    rewards = Cyclical([(Collect("acorn", 2), 100), (Action(-1), 100)])
    model = Sniffer(items=items, rewards=rewards, precipitation=0.3, wading=1)
    batch, earned, acorns = Batch(model), [], []
    batch.reset(0)
    world = batch.worlds.row()
    for _ in range(200):
        batch.step([EAST])
        earned.append(batch.reward[0])
        acorns.append(world.inventory[0, 2])
    assert sum(earned[:100]) == 2 * acorns[99] > 20
    assert earned[100:] == [-1] * 100
    for _ in range(400):  # until the scent of those it ate has gone
        batch.step([0])
    region, seen = model.region(world, 185, -15, 31, 31), batch.observation_of(0)
    assert not region.has("acorn")[15, :16].any()
    apart = abs(np.arange(-15, 16))
    steady = model.scent_responses()[0][np.ix_(apart, apart)]
    assert seen[-1] == pytest.approx((steady * region.has("acorn")).sum(), abs=1e-5)
    colours = model.appearances()[region.items + region.water][10:21, 10:21]
    colours[5, 5] += model.agent_appearance
    assert seen[:-1] == pytest.approx(colours.ravel())
