"""Excluding a neighbour in the commons."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs import kit
from ecoenvs.benchmark.scenarios import SUBSTRATES
from ecoenvs.envs.commons.env import Commons
from ecoenvs.envs.commons.policies import Warden
from ecoenvs.envs.commons.senses import sense_all
from ecoenvs.world.agents.crowd import place, remove

FORAGER, FEEDING, EXCLUDED = 3, 4, 5
STAY, NORTH, EAST, SOUTH, WEST, EXCLUDE = range(6)


def band(count, worlds=1, **keywords):
    keywords = {"exclusion": True, "observation": "symbols", "water_table": -5, **keywords}
    env = ecoenvs.make_vec_agents("Commons", worlds, num_agents=count, **keywords)
    env.reset(seed=0)
    return env


def scene(positions, worlds=1, **keywords):
    env = band(len(positions), worlds, stock=0, **keywords)
    for world in map(env.batch.worlds.row, range(worlds)):
        for agent in range(len(positions)):
            remove(world, agent)
        for agent, (x, y) in enumerate(positions):
            assert place(world, agent, x, y, FORAGER)
        sense_all(world)
    return env


def test_the_nearest_is_held_for_a_time_at_the_excluders_cost():
    env = scene([(1, 5), (31, 5), (1, 8)], exclusion_steps=3)  # the nearest is over the edge
    seen, rewards, *_ = env.step(np.array([EXCLUDE, NORTH, EAST]))
    assert rewards.tolist() == [-0.5, 0, 0] and seen["view"][0, 5, 3] == EXCLUDED
    assert seen["body"][:, 1] == pytest.approx([0, 2 / 3, 0])
    assert not env.step(np.array([STAY, EXCLUDE, STAY]))[1].any()
    infos = [env.step(np.array([STAY, NORTH, STAY]))[4] for _ in range(2)]
    assert [info["position"][1, 1] for info in infos] == [5, 4]
    assert infos[1]["exclusions"].tolist() == [1, 0, 0]
    assert infos[1]["steps_excluded"].tolist() == [0, 3, 0]


def test_two_can_exclude_each_other_and_a_try_out_of_reach_is_free():
    _, rewards, _, _, info = scene([(5, 5), (8, 8), (12, 8)]).step(np.full(3, EXCLUDE))
    assert rewards.tolist() == [-0.5, -0.5, 0] and info["steps_excluded"].tolist() == [1, 1, 0]


def test_masks_leave_out_what_would_do_nothing():
    env = scene([(5, 5), (8, 8), (12, 8)])
    assert env.action_masks().sum(axis=1).tolist() == [6, 6, 5]
    env.step(np.array([EXCLUDE, STAY, STAY]))
    assert env.action_masks().astype(int).tolist() == [[1] * 5 + [0], [1] + [0] * 5, [1] * 5 + [0]]


def test_masks_tell_nothing_that_sums_by_direction_hide():
    env = scene([(5, 5), (8, 8), (12, 8)], observation="directions")
    assert env.action_masks().all()


def test_a_subclass_can_add_to_the_actions_either_way():
    class Napping(kit.Extensible, Commons):
        def added_rules(self):
            return [kit.AddedRule(actions=["nap"])]

    assert Commons.actions == ("stay", "north", "east", "south", "west")
    assert Napping(exclusion=True).actions == (*Commons.actions, "exclude", "nap")


def test_lots_settle_a_tie():
    env = scene([(5, 5), (5, 3), (6, 6), (3, 5), (5, 8)], worlds=600)
    info = env.step(np.tile([EXCLUDE, STAY, STAY, STAY, STAY], 600))[4]
    shares = info["steps_excluded"].reshape(600, 5).mean(axis=0)
    assert shares == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3, 0], abs=0.06)


@given(st.integers(2, 60), st.integers(1, 30), st.integers(0, 99))
def test_rewards_are_berries_less_costs_and_all_see_who_has_eaten(count, steps, seed):
    env, rng = (
        band(count, size=32, exclusion_steps=steps, tick_steps=5),
        np.random.default_rng(seed),
    )
    paid, meals, last_meal = np.zeros(count), np.zeros(count), np.full(count, -99)
    before = env.reset(seed=seed)[1]
    for t in range(40):
        env = copy.deepcopy(env) if t == 20 else env
        seen, rewards, _, _, info = env.step(rng.integers(6, size=count))
        held, ate = info["steps_excluded"] > before["steps_excluded"], info["eaten"] > 0
        assert (info["position"] == before["position"])[held].all() and not ate[held].any()
        paid, meals, last_meal[ate], before = paid + rewards, meals + ate, t, info
        looks = np.where(seen["body"][:, 1] > 0, EXCLUDED, FORAGER + (t - last_meal < 5))
        x, y = ((info["position"] - info["position"][0] + 5) % 32).T
        in_view = (x < 11) & (y < 11) & (np.arange(count) > 0)
        assert (seen["view"][0][y[in_view], x[in_view]] == looks[in_view]).all()
    assert paid == pytest.approx(meals - 0.5 * info["exclusions"])


def test_without_anyone_excluding_the_berries_are_those_of_the_plain_commons():
    plain, switched = band(8, exclusion=False), band(8)
    for actions in np.random.default_rng(0).integers(5, size=(120, 8)):
        assert plain.step(actions)[1].tolist() == switched.step(actions)[1].tolist()
    assert (plain.region(0, 0, 32, 32).items == switched.region(0, 0, 32, 32).items).all()
    assert switched.picture().shape == plain.picture().shape


def test_wardens_exclude_the_greedy_and_bullies_anyone():
    def steps_excluded(own, others):
        commons = SUBSTRATES["commons"]
        model = commons.model(num_focal=2, others=commons.team([others] * 6))
        return ecoenvs.rollout(model, commons.policy(own), 10)["steps_excluded"].mean()

    assert steps_excluded("greedy", "restrained") == 0
    assert steps_excluded("greedy", "warden") > 2 * steps_excluded("restrained", "warden")
    assert steps_excluded("restrained", "bully") > 200
    with pytest.raises(ValueError, match="exclusion=True"):
        ecoenvs.rollout("Commons", Warden(), 1)
