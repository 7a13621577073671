"""Hosts and parasites on the land keep the rules of a nest, and every egg is accounted for."""

import numpy as np
import pettingzoo
import pytest
from habitats import (
    BARE,
    arrange,
    assert_bodies_are_apart_and_shown,
    clearly_more,
    put,
    random_returns,
    returns,
    start,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from ecoenvs.core.registry import build_model
from ecoenvs.envs import breeder
from ecoenvs.envs.breeder import ACCEPT, DESERT, EJECT, IMPRINT, LAY
from ecoenvs.envs.brood_parasite.nest import HATCHING, INCUBATING
from ecoenvs.envs.host import LOOK, MISMATCH
from ecoenvs.world.chunks.grid import WATER

ID = "ecoenvs/BroodParasiteWorld-v0"
STAY = 0
HOST, PARASITE, NEST = range(3)  # bodies
HASTY = {"laying_steps": 1, "incubation_steps": 1, "nestling_steps": 1, "egg_food": 0}


class Pair:
    """One host by a pond, and one parasite far off."""

    def __init__(self, **keywords):
        fixed = {"num_agents": 2, "num_parasites": 1, "tick_steps": 4096, "phase": None}
        easy = {"chick_food": 0, "noise": 0, "ejection_cost": 0}
        self.env, self.world = start(ID, **BARE | HASTY | fixed | easy | keywords)
        arrange(self.world, {HOST: (10, 10), PARASITE: (25, 25)})
        put(self.world, 13, 10, WATER)
        self.earned = np.zeros(2)

    def act(self, host=STAY, parasite=STAY):
        seen, rewards, _, _, self.info = self.env.step(np.array([host, parasite]))
        self.body, self.earned = seen[HOST, -breeder.SENSE_COUNT :], self.earned + rewards

    def lay(self, eggs, judgement=ACCEPT):
        for _ in range(eggs):
            self.act(LAY)
            self.act(judgement)

    def visit(self, host_at):
        """The parasite lays while the host is so many cells east of her."""
        x, y = self.world.x[NEST], self.world.y[NEST]
        arrange(self.world, {PARASITE: (x + 1, y + 1), HOST: (x + 1 + host_at, y + 1)})
        self.act(STAY, LAY)
        arrange(self.world, {PARASITE: (25, 25), HOST: (10, 10)})
        self.act()

    def finish(self, tolerance=1.0):
        """She completes her clutch and raises it, ejecting what looks more strange than this."""
        for _ in range(60):
            if not self.world.symbol[NEST]:
                return self.earned.tolist()
            judgement = EJECT if self.body[MISMATCH] > tolerance else ACCEPT
            self.act(judgement if self.body[breeder.JUDGING] else LAY)
        raise AssertionError("the brood never left")


def test_a_nest_needs_water_near_and_food_for_its_egg():
    for keywords, built in (({}, True), ({"shore": 2}, False), ({"egg_food": 1}, False)):
        pair = Pair(**keywords)
        pair.act(LAY)
        assert bool(pair.world.symbol[NEST]) == built == pair.info["laid"][HOST]


@pytest.mark.parametrize(
    ("keywords", "host_at", "tolerance", "fledged"),
    [
        ({}, 3, 1.0, [0, 1]),  # the cuckoo evicts them all
        ({}, 3, 0.1, [3, 0]),  # she ejects its egg, but it took one of hers
        ({}, 2, 1.0, [4, 0]),  # it was caught
        ({"mimicry": 0.95, "chick_mimicry": 0.95}, 3, 0.1, [0, 1]),
        ({"parasite": "coot", "brood_limit": 6}, 3, 1.0, [4, 2]),
    ],
)
def test_what_comes_of_a_visit(keywords, host_at, tolerance, fledged):
    pair = Pair(**keywords)
    pair.lay(2, IMPRINT)
    pair.visit(host_at)
    assert pair.finish(tolerance) == fledged
    assert pair.info["caught"].tolist() == [0, host_at == 2]


def test_a_complete_clutch_is_closed_to_parasites():
    pair = Pair()
    pair.lay(4)
    assert pair.body[INCUBATING]
    pair.visit(5)
    assert pair.finish() == [4, 0]
    assert pair.info["laid"].tolist() == [4, 0]


@pytest.mark.parametrize(("food", "fledged"), [(0, 0), (7, 2), (20, 4)])
def test_as_many_chicks_fledge_as_were_fed(food, fledged):
    pair = Pair(chick_food=3, crop=20)
    pair.lay(4)
    pair.world.females.crop[HOST] = food
    assert pair.finish() == [fledged, 0]
    assert pair.world.females.crop[HOST] == max(food - 12, 0)


def test_she_gets_one_sight_of_each_egg_and_none_from_afar():
    pair = Pair(noise=0.2)
    pair.act(LAY)
    first = pair.body[LOOK]
    pair.act()
    assert pair.body[LOOK] == first != 0
    arrange(pair.world, {HOST: (20, 10)})
    pair.act(EJECT)
    assert pair.body[LOOK] == pair.body[breeder.JUDGING] == pair.info["own_ejected"][HOST] == 0
    assert pair.body[breeder.NEST_EAST] == 0.5 + (pair.world.x[NEST] - 20) / 32


def test_a_rising_lake_takes_the_nest():
    pair = Pair(tick_steps=10, water_table=-5)
    pair.lay(2)
    pair.world.land.params.water_table = 4
    for _ in range(200):
        pair.act()
    assert not pair.world.symbol[NEST]
    assert (pair.info["flooded"][HOST], pair.info["lost"][HOST]) == (1, 2)


@settings(max_examples=10)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["cuckoo", "coot"]),
    st.sampled_from(["host", "parasite"]),
)
def test_every_egg_is_accounted_for(seed, parasite, first):
    crowd = {"num_agents": 30, "num_parasites": 12, "size": 16, "shore": 8, "vigilance": 0}
    nests = {"parasite": parasite, "first": first, "clutch": 2, "foreign_eggs": 1 + seed % 12}
    quick = HASTY | {"chick_food": 0, "parasite_laying_steps": 3, "tick_steps": 5}
    env, world = start(ID, seed, water_table=-1.2, precipitation=0.5, **crowd, **nests, **quick)
    rng, earned = np.random.default_rng(seed), 0
    odds = np.zeros(10)
    odds[[1, 2, 3, 4, LAY, ACCEPT, IMPRINT, EJECT, DESERT]] = 1, 1, 1, 1, 25, 50, 10, 10, 1
    for _ in range(100):
        _, rewards, _, _, info = env.step(rng.choice(10, 30, p=odds / 100))
        earned += rewards
        nests = world.sites.nest
        held = nests.young.mother[np.arange(nests.young.shape[1]) < nests["count"][:, None]]
        gone = info["fledged"] + info["lost"] + info["own_ejected"]
        assert np.array_equal(info["laid"], gone + np.bincount(held, minlength=30))
        assert np.array_equal(earned, info["fledged"])
        assert info["lost"].min() >= 0
        assert info["foreign_fledged"].sum() == earned[world.species == 1].sum()
        assert not nests["count"][world.symbol[30:] == 0].any()
        assert (nests.stage[world.symbol[30:] == world.params.new_nest_symbol] < HATCHING).all()
        assert_bodies_are_apart_and_shown(world)


def test_the_two_species_have_their_own_names_and_the_same_spaces():
    env = pettingzoo.make("parallel", ID, num_agents=4, first="parasite")
    assert env.possible_agents == ["parasite_0", "host_1", "host_2", "host_3"]
    assert env.observation_space("parasite_0") == env.observation_space("host_1")
    assert env.action_space("parasite_0") == env.action_space("host_1")


@pytest.mark.parametrize(("first", "count"), [("host", 0), ("parasite", 4)])
def test_either_species_can_live_alone(first, count):
    assert returns(ID, "reference", 2, num_agents=4, num_parasites=count, first=first).any() == (
        first == "host"
    )


def test_hosts_need_to_judge_eggs_and_parasites_need_stealth():
    def score(policy):
        return np.split(returns(ID, policy, 16, precipitation=0.7), [12], axis=1)

    hosts, parasites = score("reference")
    assert clearly_more(hosts, score("accept-all")[0])
    assert clearly_more(parasites, score("brazen")[1])
    at_random = np.split(random_returns(ID, 16, precipitation=0.7), [12], axis=1)
    assert clearly_more(hosts, at_random[0])
    assert clearly_more(parasites, at_random[1])


def test_a_drought_leaves_fewer_young():
    wet, dry = (returns(ID, "reference", 6, precipitation=rain) for rain in (0.7, 0.2))
    assert clearly_more(wet, dry)


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"num_parasites": 16}, "num_parasites = 16 must be from 0 to 15"),
        ({"num_parasites": 0, "first": "parasite"}, "from 1 to 16"),
        ({"egg_food": 3}, "egg_food = 3"),
    ],
)
def test_bad_parameters_are_named(keywords, complaint):
    with pytest.raises(ValueError, match=complaint):
        build_model(ID, **keywords)
