"""Commons-v0, and the rules of a crowd."""

import copy

import numpy as np
import pettingzoo
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.envs.commons.env import Commons
from ecoenvs.world.agents.crowd import place, remove

ID = "ecoenvs/Commons-v0"
BERRY, FORAGER = 2, 3
STAY, NORTH, EAST, SOUTH, WEST = range(5)
DRY_LAND = {"water_table": -5, "observation": "symbols"}


def scene(positions, worlds=1, **keywords):
    """Foragers put at the given cells of many bare worlds."""
    env = ecoenvs.make_vec_agents(
        ID, worlds, num_agents=len(positions), stock=0, **DRY_LAND, **keywords
    )
    env.reset(seed=0)
    for index in range(worlds):
        world = env.batch.worlds.row(index)
        for agent in range(len(positions)):
            remove(world, agent)
        for agent, (x, y) in enumerate(positions):
            assert place(world, agent, x, y, FORAGER)
    return env


def test_a_contest_for_a_cell_favours_no_index():
    env = scene([(5, 4), (6, 5), (5, 6), (4, 5)], worlds=2000)
    positions = env.step(np.tile([SOUTH, WEST, NORTH, EAST], 2000))[4]["position"]
    won = (positions == (5, 5)).all(axis=1).reshape(2000, 4)
    assert (won.sum(axis=1) == 1).all()
    assert won.mean(axis=0) == pytest.approx(0.25, abs=0.03)


def test_nobody_swaps_or_enters_a_cell_that_is_being_left():
    env = scene([(1, 1), (2, 1), (5, 5), (6, 5)], worlds=20)
    positions = env.step(np.tile([EAST, WEST, EAST, EAST], 20))[4]["position"]
    assert positions.tolist() == [[1, 1], [2, 1], [5, 5], [7, 5]] * 20


@given(st.integers(11, 70) | st.sampled_from([32, 64]), st.floats(0.01, 1), st.integers(0, 99))
def test_bodies_never_share_a_cell_and_every_berry_is_accounted_for(size, crowding, seed):
    agents = max(1, int(crowding * min(size**2, 400)))
    env = ecoenvs.make_vec_agents(ID, num_agents=agents, size=size, observation="symbols", phase=0)
    env.reset(seed=seed)
    rng = np.random.default_rng(seed)
    for t in range(1, 60):
        before = env.region(0, 0, size, size).has("berry")
        seen, rewards, _, _, info = env.step(rng.integers(5, size=agents))
        land, (x, y) = env.region(0, 0, size, size), info["position"].T
        assert len({*zip(x, y, strict=True)}) == agents
        assert np.array_equal(rewards, before[y, x])
        if t != 50:  # when berries grow and rot
            assert before.sum() - land.has("berry").sum() == rewards.sum()
        grid = land.items + land.water
        grid[y[1:], x[1:]] = FORAGER
        assert np.array_equal(
            seen["view"][0], np.roll(grid, (5 - y[0], 5 - x[0]), (0, 1))[:11, :11]
        )


def test_a_wide_torus_can_be_copied_before_its_first_reset():
    env = ecoenvs.make_vec_agents(ID, num_agents=1, size=256)
    twin = copy.deepcopy(env)
    for one in (env, twin):
        one.reset(seed=0)
    assert np.array_equal(twin.region(0, 0, 256, 256).items, env.region(0, 0, 256, 256).items)


def test_a_full_grid_steps_and_an_overfull_one_is_refused():
    env = ecoenvs.make_vec_agents(ID, num_agents=121, size=11)
    before = env.reset(seed=0)[1]["position"]
    assert np.array_equal(env.step(np.ones(121, int))[4]["position"], before)
    with pytest.raises(ValueError, match="no room for 122"):
        ecoenvs.make_vec_agents(ID, num_agents=122, size=11)


@pytest.mark.parametrize("size", [64, 50])
def test_berries_regrow_from_what_is_left_across_every_edge(size):
    def regrowth(row):
        """By distance from a line of berries that never rot."""
        env = scene([(20, 20)], worlds=150, size=size, precipitation=0.5)
        plots, across = env.batch.worlds["land.plots"], 2
        for patch in range(row // 32 * across, row // 32 * across + across):
            line = np.s_[:, patch, (row % 32 + 4) * 40 + 4 : (row % 32 + 4) * 40 + 36]
            plots["cell"][line], plots["wilting"][line], plots["expiry"][line] = BERRY, 0, 1000
        for _ in range(50):
            env.step(np.zeros(150, int))
        berries = np.mean(
            [env.region(0, row - 6, size, 13, i).has("berry") for i in range(150)], (0, 2)
        )
        return berries[2:6].mean(), berries[7:11].mean(), berries[[0, 1, 11, 12]].mean()

    inner, _, far = regrowth(10)
    assert inner > 20 * far
    for row in (0, 31, 32, size - 1):
        assert regrowth(row)[:2] == pytest.approx((inner, inner), rel=0.15)


def test_group_outcomes_follow_their_definitions():
    env = pettingzoo.make("parallel", ID, num_agents=40, max_cycles=130)
    _, infos = env.reset(seed=1)
    outcomes = ("efficiency", "equality", "sustainability")
    assert [infos["forager_0"][name] for name in outcomes] == [0, 1, 0]
    rng, paid = np.random.default_rng(1), []
    while env.agents:
        _, rewards, _, _, infos = env.step({agent: rng.integers(5) for agent in env.agents})
        paid.append(list(rewards.values()))
    returns, times = np.sum(paid, axis=0), np.arange(1, 131) @ np.array(paid)
    assert [infos["forager_7"][name] for name in outcomes] == pytest.approx(
        [
            returns.sum() / 130,
            1 - np.abs(returns[:, None] - returns).sum() / (2 * 40 * returns.sum()),
            np.mean(times[returns > 0] / returns[returns > 0]),
        ]
    )


def test_the_reference_beats_random_moves_and_greed():
    scores = {
        name: ecoenvs.rollout(ID, name, 6)["return"].mean()
        for name in ("reference", "random", "greedy")
    }
    assert scores["reference"] > 2 * max(scores["random"], scores["greedy"])


def test_each_slot_follows_its_own_policy():
    model = Commons(num_agents=3, max_episode_steps=200)
    table = ecoenvs.rollout(model, ["greedy", "reference", "greedy"], 20)
    greedy, restrained, also_greedy = table["returns"].mean(axis=0)
    assert min(greedy, also_greedy) > 1.3 * restrained
    with pytest.raises(ValueError, match="3 agents need as many"):
        ecoenvs.rollout(model, ["greedy"])
