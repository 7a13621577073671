"""A subclass's step kills by setting `terminated`, in World AL and the animal worlds."""

import copy

import numpy as np
import pytest

from ecoenvs.core.run.batch import Batch
from ecoenvs.envs.bird_world import rules as bird_world
from ecoenvs.envs.bird_world.env import BirdForagingWorld
from ecoenvs.envs.brood_parasite import world_rules as brood_world
from ecoenvs.envs.brood_parasite.world import BroodParasiteWorld
from ecoenvs.envs.schedules import feeder_world
from ecoenvs.envs.trapliner import RESPOND
from ecoenvs.envs.world_al import rules as world_al
from ecoenvs.envs.world_al.env import WorldAL
from ecoenvs.envs.world_al.land import CORPSE, TREE
from ecoenvs.kit import bind, kernel, unbound

usual_step = unbound
VICTIMS = 5


@kernel
def plague(world):
    for agent in range(VICTIMS):
        if world.t == world.params.outbreak and world.params.before_step:
            world.terminated[agent] = world.alive[agent]
    usual_step(world)
    for agent in range(VICTIMS):
        if world.t == world.params.outbreak:
            world.terminated[agent] = world.alive[agent]


def plagued(base, step, **keywords):
    class Plagued(base):
        outbreak: int = 2
        before_step: bool = False

        def rules(self):
            return super().rules()._replace(step=bind(plague, usual_step=step))

    batch = Batch(Plagued(**keywords))
    batch.reset(0)
    return batch, batch.worlds.row()


def run(batch, steps, action=0):
    for _ in range(steps):
        batch.step(np.full(batch.rows, action))


def bodies_shown(batch, name):
    return (batch.worlds["land.plots"]["shown"] == batch.model.symbols().index(name)).sum()


@pytest.mark.parametrize("before_step", [False, True])
def test_world_al_counts_the_dead_and_leaves_their_corpses(before_step):
    batch, world = plagued(WorldAL, world_al.step, before_step=before_step, rotting=0)
    run(batch, 3)
    assert set(batch.info["population"][batch.alive]) == {100 - VICTIMS}
    assert (batch.info["death"][:VICTIMS] == 6).all()
    assert set(world.ground[world.cell[:VICTIMS]]) <= {CORPSE, TREE}
    for action in np.random.default_rng(0).integers(4, size=100):
        run(batch, 1, action)
        assert world.population == batch.acting().sum() == (world.occupant >= 0).sum()
    assert world.population == world.next_id - world.deaths.sum() - world.other_deaths


@pytest.mark.parametrize("before_step", [False, True])
def test_a_flock_counts_the_dead_but_not_those_who_outlive_the_season(before_step):
    season = {"days": 2, "day_steps": 5, "predation": 0}
    batch, world = plagued(BirdForagingWorld, bird_world.step, before_step=before_step, **season)
    for steps in (3, 7):
        run(batch, steps)
        assert bodies_shown(batch, "bird") == 16 - VICTIMS
        assert world.deaths.sum() == VICTIMS
    assert world.over and batch.reward.tolist() == [0] * VICTIMS + [1] * (16 - VICTIMS)


def test_the_dead_leave_the_feeders_alone():
    batch, world = plagued(feeder_world.FeederWorld, feeder_world.step)
    run(batch, 3, RESPOND)
    assert bodies_shown(batch, "bird") == 16 - VICTIMS
    run(batch, 100, RESPOND)
    assert world.birds.responses.tolist() == [3] * VICTIMS + [103] * (16 - VICTIMS)
    assert not batch.reward[:VICTIMS].any()
    assert bodies_shown(copy.deepcopy(batch), "bird") == 16 - VICTIMS


def test_a_hosts_brood_dies_with_her():
    lakeside = {"egg_food": 0, "shore": 15, "precipitation": 0.7}
    batch, world = plagued(BroodParasiteWorld, brood_world.step, **lakeside)
    run(batch, 2, brood_world.LAY)
    eggs, nests = world.females.laid[:VICTIMS].copy(), bodies_shown(batch, "new_nest")
    assert eggs.any()
    run(batch, 1)
    assert bodies_shown(batch, "host") == 12 - VICTIMS
    assert bodies_shown(batch, "new_nest") == nests - eggs.sum()
    run(batch, 60, brood_world.LAY)
    assert world.females.laid[:VICTIMS].tolist() == world.females.lost[:VICTIMS].tolist()
    assert world.females.laid[:VICTIMS].tolist() == eggs.tolist()
