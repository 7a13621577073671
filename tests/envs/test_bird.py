"""The foraging birds: their rules, their parameters and their study."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.envs.bird_foraging.cues import BirdForagingCues
from ecoenvs.envs.bird_foraging.env import BirdForaging
from ecoenvs.studies.helpers.bird_hazards import BirdAmongPredators

BIRD, CUES = "ecoenvs/BirdForaging-v0", "ecoenvs/BirdForagingCues-v0"


def season(actions, **keywords):
    env = gym.make(BIRD, **{"predation": 0, "food_chance": (1, 1, 1)} | keywords)
    env.reset(seed=0)
    steps = [env.step(action) for action in actions]
    return [step[4]["reserves"] for step in steps], steps[-1]


def assert_simulation_agrees(model, policy, exact, slack=1e-9):
    returns = ecoenvs.rollout(model, policy, 20_000)["return"]
    error = 4.5 * returns.std() / len(returns) ** 0.5 + 5 / len(returns)
    assert returns.mean() == pytest.approx(exact, abs=error + slack)


def test_reserves_are_clipped_once_after_food_and_cost():
    reserves, (observation, reward, terminated, truncated, _) = season([0, 0, 0, 1, 2], days=5)
    assert reserves == [9, 8, 7, 9, 10]
    assert (observation.tolist(), reward, terminated, truncated) == ([1, 1], 1, True, False)


def test_it_starves_at_the_critical_level_even_on_the_last_day():
    reserves, (_, reward, terminated, _, info) = season([0, 0], start=5, days=2)
    assert (reserves, reward, terminated, info["starved"]) == ([4, 3], 0, True, True)


def test_the_predator_comes_before_the_food():
    _, (_, reward, terminated, _, info) = season([2], start=5, predation=(0, 0, 1))
    assert (reward, terminated) == (0, True)
    assert info == {"reserves": 5, "starved": False, "eaten": True}


def test_costs_and_fitness_may_depend_on_reserves_and_day():
    def cost(patch, reserves, day):
        return day + (reserves == 10)

    reserves, last = season([0, 0, 0], days=3, cost=cost, terminal_fitness=lambda left: left**2)
    assert (reserves, last[1]) == ([9, 8, 6], 36)


def test_food_distributions_and_fractional_costs_by_hand():
    land = {"predation": 0.1, "food_chance": [0.5], "food": [{2: 0.25, 4: 0.75}], "cost": 1.2}
    cohort = ecoenvs.solve(BirdForaging(**land, start=5, days=1)).forward()
    meals = {5: 0.125 * 0.2, 6: 0.125 * 0.8, 7: 0.375 * 0.2, 8: 0.375 * 0.8, 4: 0.5 * 0.8}
    assert cohort.occupancy[1] == pytest.approx([0.9 * meals.get(left, 0) for left in range(11)])
    assert cohort.ended["starved"][1] == pytest.approx(0.9 * 0.5 * 0.2)


def random_bird(rng):
    patches, capacity, days = (int(n) for n in rng.integers((1, 4, 1), (5, 12, 12)))
    return patches, {
        "capacity": capacity,
        "days": days,
        "critical": int(rng.integers(3)),
        "start": int(rng.integers(3, capacity + 1)),
        "predation": rng.uniform(0, 0.1, (patches, capacity + 1, days)[: rng.integers(4)]),
        "cost": rng.uniform(0, 2.5, (patches, capacity + 1, days)[: rng.integers(4)]),
        "terminal_fitness": rng.random(capacity + 1),
    }


def random_food(rng, patches, prefix=""):
    menus = [rng.choice(6, rng.integers(1, 4), replace=False) for _ in range(patches)]
    food = [dict(zip(menu, rng.dirichlet([1] * len(menu)), strict=True)) for menu in menus]
    return {f"{prefix}food": food, f"{prefix}food_chance": rng.random(patches)}


@given(st.integers(0, 2**32))
def test_simulation_agrees_with_the_exact_value(seed):
    patches, body = random_bird(rng := np.random.default_rng(seed))
    bird = BirdForaging(**body, **random_food(rng, patches))
    best = ecoenvs.solve(bird)
    assert_simulation_agrees(bird, "reference", best.start_value)
    assert_simulation_agrees(bird, "random", best.evaluate("random").start_value)


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_the_hidden_world_agrees_with_the_solution_over_beliefs(seed):
    patches, body = random_bird(rng := np.random.default_rng(seed))
    food = random_food(rng, patches, "bountiful_") | random_food(rng, patches, "meagre_")
    names = "reliability", "switch_chance", "bountiful_chance", "sampling_cost"
    cues = dict(zip(names, rng.random(4) * (1, 0.3, 1, 0.1), strict=True))
    bird = BirdForagingCues(**body, **food, **cues)
    assert_simulation_agrees(bird, "reference", ecoenvs.solve(bird).start_value, slack=1e-3)


def test_the_belief_grid_is_close_above_a_search_of_every_history():
    bird = BirdForagingCues(days=5, start=5, sampling_cost=0, reliability=0.8)
    finds = np.array([bird.meagre_food_chance, bird.bountiful_food_chance])

    @functools.cache
    def survival(day, reserves, meagre, bountiful):
        """Jointly with the history, which had these chances together with each condition."""
        if reserves <= 3 or day == 5:
            return (meagre + bountiful) * (reserves > 3)
        by_patch = [0, 0, 0]
        for patch, found, cue in np.ndindex(3, 2, 2):
            joint = (meagre, bountiful) * (finds[:, patch] if found else 1 - finds[:, patch])
            joint = joint @ [[0.9, 0.1], [0.1, 0.9]] * ((0.2, 0.8) if cue else (0.8, 0.2))
            if total := joint.sum():
                left = min(10, reserves + found * bird.meagre_food[patch] - 1)
                later = survival(day + 1, left, *(joint / total).round(12))
                by_patch[patch] += (1 - bird.predation[patch]) * total * later
        return max(by_patch)

    assert -1e-9 < ecoenvs.solve(bird).start_value - survival(0, 5, 0.5, 0.5) < 2e-5


def test_conditions_that_do_not_differ_give_the_plain_bird():
    same = dict.fromkeys(("bountiful_food_chance", "meagre_food_chance"), (0, 0.4, 0.6))
    best = ecoenvs.solve(BirdForagingCues(**same))
    np.testing.assert_allclose(best.value[:, :, 17], ecoenvs.solve(BIRD).value)
    assert best.policy.max() < 3


def test_cues_are_as_reliable_as_promised_and_beliefs_are_calibrated():
    envs = gym.make_vec(CUES, 40_000, reliability=0.8)
    first, _ = envs.reset(seed=0)
    assert len(np.unique(first, axis=0)) == 1
    samples = np.arange(40_000) % 2 == 0
    for _ in range(3):
        seen, _, _, _, info = envs.step(1 + 3 * samples)
    cued = seen[:, 2] != 0.5
    assert not cued[~samples].any()
    assert (seen[cued, 2] == info["bountiful"][cued]).mean() == pytest.approx(0.8, abs=0.01)
    for low in (0, 0.25, 0.5, 0.75):
        some = (low <= info["belief"]) & (info["belief"] < low + 0.25)
        assert (info["bountiful"] - info["belief"])[some].mean() == pytest.approx(0, abs=0.025)


def test_only_a_bird_that_observes_its_belief_has_policies_of_exact_value():
    with pytest.raises(ValueError, match="estimate it with rollout"):
        ecoenvs.solve(CUES).evaluate(lambda observation: 0)
    best = ecoenvs.solve(bird := BirdForagingCues(observation="belief"))
    assert best.regret("reference") == pytest.approx(0, abs=1e-10)
    assert_simulation_agrees(bird, "reference", best.start_value)


def test_the_bird_among_predators_agrees_with_its_solution():
    bird = BirdAmongPredators(kinds=2, predation=(0, 0.04, 0.2), days=10)
    assert_simulation_agrees(bird, "reference", ecoenvs.solve(bird).start_value)


def test_every_form_of_parameter_survives_files(tmp_path):
    (tmp_path / "bird.toml").write_text("food = [0, {2 = 0.5, 4 = 0.5}, 5]\ncost = [1, 1, 1.5]")
    risk = {"predation": lambda patch, reserves, day: patch * (reserves + day) / 1000}
    env = gym.make(BIRD, config=tmp_path / "bird.toml", **risk)
    assert env.unwrapped.model.food[1] == {2: 0.5, 4: 0.5}
    ecoenvs.save(env, path := tmp_path / "bird.npz")
    for functions in ({}, risk):
        assert ecoenvs.load(path, **functions).unwrapped.model == env.unwrapped.model
    with pytest.raises(ValueError, match="another predation"):
        ecoenvs.load(path, predation=lambda patch, reserves, day: 0)


@pytest.mark.parametrize(
    ("env_id", "keywords", "message"),
    [
        (BIRD, {"predation": (0, 0, 1.5)}, "predation must be from 0 to 1, not 1.5"),
        (BIRD, {"predation": (0, 0.1)}, "predation has length 2 by patch"),
        (BIRD, {"predation": np.zeros((3, 5))}, "each reserves from 0 to 10"),
        (BIRD, {"predation": lambda reserves: 0}, r"function of \(patch, reserves, day\)"),
        (BIRD, {"cost": float("nan")}, "cost must be from 0"),
        (BIRD, {"cost": "1"}, "cost must be a number"),
        (BIRD, {"food_chance": (0, 1.2, 1)}, "food_chance.1 = 1.2"),
        (BIRD, {"food": (0, 3)}, "food_chance has 3, food has 2"),
        (BIRD, {"food": (), "food_chance": ()}, "from 1 to 1,000"),
        (BIRD, {"food": (0, 2.5, 5)}, "whole number"),
        (BIRD, {"food": (0, {1: 0.5, 2: 0.6}, 5)}, "sum to 1"),
        (BIRD, {"start": 3}, "above critical = 3"),
        (BIRD, {"terminal_fitness": (1, 2)}, "terminal_fitness has length 2"),
        (BIRD, {"capacity": 10**6, "cost": lambda *_: 1}, "can be tabulated"),
        (CUES, {"meagre_food": (0, 1)}, "meagre_food has 2"),
        (CUES, {"reliability": 1.1}, "reliability = 1.1"),
    ],
)
def test_impossible_parameters_are_refused(env_id, keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **keywords)


@pytest.mark.parametrize("patches", [1, 12])
def test_any_number_of_patches_can_be_drawn(patches):
    land = {"predation": 0, "food_chance": [1] * patches, "food": range(patches)}
    env = gym.make(BIRD, render_mode="rgb_array", **land)
    env.reset(seed=0)
    before = env.render()
    env.step(patches - 1)
    assert env.render().shape == before.shape
    assert (env.render() != before).any()
