"""Rules that users add to grid worlds: killing, jumping, and scripts that name things."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from batches import started

import ecoenvs
from ecoenvs import kit
from ecoenvs.api.demography import Census
from ecoenvs.core.run.batch import Batch
from ecoenvs.envs import climate
from ecoenvs.envs.commons import rules as commons
from ecoenvs.envs.commons.env import Commons
from ecoenvs.envs.jelly_bean import env as jelly_bean
from ecoenvs.envs.rift_valley import rules as valley
from ecoenvs.envs.rift_valley.env import RiftValley
from ecoenvs.world.agents.crowd import place, remove

inner = kit.unbound


@kit.kernel
def interfere(world):
    if world.params.nudge:
        world.x[1] += world.params.nudge
    if world.params.relocates:
        symbol = world.symbol[1]
        remove(world, 1)
        place(world, 1, 5000, 5000, symbol)
    for agent in range(len(world.alive)):  # empty slots too, and over what the inner step has set
        world.terminated[agent] = agent > 1 and kit.chance(world.rng, 0.02)


@kit.kernel
def step_with_plague(world):
    if world.params.early:
        interfere(world)
    inner(world)
    if not world.params.early:
        interfere(world)


def with_plague(base, step):
    class Plagued(base):
        early: bool = False
        nudge: int = 0
        relocates: bool = False

        def rules(self):
            return super().rules()._replace(step=kit.bind(step_with_plague, inner=step))

    return Plagued


PlaguedValley = with_plague(RiftValley, valley.step)
PlaguedCommons = with_plague(Commons, commons.step)
PlaguedJellyBean = with_plague(jelly_bean.JellyBean, jelly_bean.step)


def test_a_wrapped_step_keeps_the_valleys_switches():
    batch, _ = started(model := PlaguedValley(several_calls=True))
    batch.step(np.full(batch.rows, model.actions.index("call 2")))
    assert batch.info["gave_call_2"].sum() > 40


def wander(batch, steps):
    rng = np.random.default_rng(0)
    for _ in range(steps):
        batch.step(rng.integers(batch.action_count, size=batch.rows))
        assert not batch.over[0]
        yield


def cells_showing(world, least):
    return np.count_nonzero(world.land.plots.shown[world.land.patches.used] >= least)


@pytest.mark.parametrize("early", [True, False])
def test_the_valley_removes_and_counts_those_whom_a_rule_kills(early):
    fertile = {"breeding_energy": 20, "newborn_energy": 10, "birth_interval": 5, "lifespan": 200}
    model = PlaguedValley(observation="symbols", early=early, log_events=True, **fertile)
    batch, world = started(model)
    deaths = np.zeros(6, int)
    for _ in wander(batch, 120):
        living, totals = batch.acting(), world.totals
        deaths += np.bincount(batch.info["death"][batch.terminated], minlength=6)
        assert (batch.info["population"][living] == living.sum()).all()
        assert cells_showing(world, 128) == living.sum() == totals.events[:2].sum() - deaths.sum()
        held = world.energy[living].sum() + totals.burnt + totals.spilt + totals.lost_at_death
        assert held == pytest.approx(totals.endowed + totals.eaten)
    assert deaths[0] == 0 and deaths[1:5].sum() > 0 and deaths[5] > 50
    assert list(deaths[1:]) == list(totals.events[2:])
    assert np.count_nonzero(world.log.event[: world.logged] == 6) == deaths[5]


@pytest.mark.parametrize("early", [True, False])
@pytest.mark.parametrize("kind", [PlaguedCommons, PlaguedJellyBean])
def test_the_dead_leave_the_land_and_eat_nothing(kind, early):
    model = kind(observation="symbols", num_agents=16, early=early, tick_steps=5)
    batch, world = started(model)
    body, radius = len(model.legend()), model.view_radius
    for _ in wander(batch, 150):
        living = batch.acting()
        assert cells_showing(world, body) == living.sum()
        assert not batch.reward[~(living if early else batch.alive)].any()
        apart = abs(np.array([world.x - world.x[0], world.y - world.y[0]]))
        apart = np.minimum(apart, model.size - apart) if model.size else apart
        in_sight = living & (apart.max(axis=0) <= radius)
        assert np.count_nonzero(batch.latest()["view"][0] == body) == in_sight.sum() - 1
    assert living.sum() < 8


@pytest.mark.parametrize("early", [True, False])
@pytest.mark.parametrize("nudge", [1, 10**6])
@pytest.mark.parametrize("kind", [PlaguedValley, PlaguedCommons])
def test_setting_a_place_in_a_crowd_is_an_error(kind, nudge, early):
    batch, _ = started(kind(observation="symbols", nudge=nudge, early=early))
    with pytest.raises(ValueError, match="use remove, place"):
        next(wander(batch, 1))


def test_a_body_in_a_crowd_can_be_removed_and_placed_elsewhere():
    batch, world = started(PlaguedValley(observation="symbols", relocates=True))
    next(wander(batch, 1))
    assert batch.acting()[1] and list(batch.info["position"][1]) == [5000, 5000]
    assert cells_showing(world, 128) == batch.acting().sum()


@kit.kernel
def jump(world):
    for _ in range(world.params.jumps):
        x, y = world.x[0] + world.params.leap, world.y[0] - world.params.leap
        if world.params.arrives:
            kit.arrive(world, 0, x, y)
        else:
            world.x[0], world.y[0] = x, y


@kit.kernel
def step_with_jump(world):
    if world.params.early:
        jump(world)
    climate.step(world)
    if not world.params.early:
        jump(world)


class Jumpy(kit.Climate):
    leap: int = 1001
    jumps: int = 1
    early: bool = False
    arrives: bool = False

    def rules(self):
        return super().rules()._replace(step=step_with_jump)


@pytest.mark.parametrize("how", [{}, {"early": True}, {"arrives": True}])
@pytest.mark.parametrize("where", [{}, {"leap": 13}, {"size": 200}])
def test_a_forager_that_is_put_anywhere_sees_the_land_there(how, where):
    model = Jumpy(observation="symbols", precipitation=0.9, tick_steps=10, **how, **where)
    batch, world = started(model)
    for _ in wander(batch, 80):
        x, y = batch.info["position"][0]
        region = model.region(world, x - 5, y - 5, 11, 11)
        assert np.array_equal(batch.latest()["view"][0], region.items + region.water)
        assert model.size is None or (0 <= x < 200 and 0 <= y < 200)
    assert model.size or x > 900


def test_more_jumps_than_the_land_has_room_for_are_an_error():
    batch, _ = started(Jumpy(observation="symbols", arrives=True, jumps=100))
    with pytest.raises(ValueError, match="fewer jumps"):
        next(wander(batch, 1))


@pytest.mark.parametrize(
    ("name", "words", "items", "message"),
    [
        ("groves", {"wet_haunt": "trees"}, {}, "wet_haunt is 'trees'"),
        ("reference", {"dry_haunt": "lake"}, {}, "dry_haunt is 'lake'"),
        ("reference", {"diet": ("tree",)}, {}, "the foods here"),
        ("groves", {}, {"tree": False}, "wet_haunt is 'tree'"),
    ],
)
def test_a_script_that_names_nothing_is_refused(name, words, items, message):
    env = gym.make("ecoenvs/Climate-v0", items=items)
    ecoenvs.policy(env, "reference", humid=0.5)
    with pytest.raises(ValueError, match=message):
        ecoenvs.policy(env, name, **words)


def test_a_census_takes_a_player_with_its_memory_or_a_list():
    model = RiftValley(observation="symbols", num_agents=12, max_agents=12, hunters_needed=1)

    def counts(policy):
        return Census(model, policy, steps=300, worlds=2).counts

    player = ecoenvs.policy(model, "gatherer")
    assert np.array_equal(counts(player), counts("gatherer"))
    assert np.array_equal(counts(["gatherer"] * 12), counts("gatherer"))
    altered = copy.deepcopy(player)
    altered.minds["params.patience"][:] = 100
    assert counts(altered)["hunted_game"].sum() > counts(player)["hunted_game"].sum() == 0
    with pytest.raises(TypeError, match="a player"):
        counts(lambda observation: 0)


def test_censuses_with_neighbouring_seeds_share_no_world():
    model = RiftValley(observation="symbols", log_events=True)
    first, second = (Census(model, steps=1, worlds=4, seed=seed) for seed in (0, 1))
    assert not set(first.events["seed"]) & set(second.events["seed"])
    batch = Batch(model)
    batch.reset(int(first.seeds[3]))
    founders = first.events[(first.events["world"] == 3) & (first.events["event"] == "founder")]
    assert np.array_equal(batch.worlds["x"][0, :48], founders["x"])
