"""Continuous states, against closed forms and plain NumPy; and playing what has been solved."""

import re
import sys
from pathlib import Path
from types import ModuleType

import gymnasium as gym
import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import ecoenvs
from ecoenvs import kit
from ecoenvs.api import viewing

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)


def first_example(page):
    module = ModuleType("first_of_" + re.sub(r"\W", "_", page))
    sys.modules[module.__name__] = module
    exec(compile(examples(page)[0], page, "exec"), vars(module))
    return module


def winter_in_numpy(bird):
    fat = np.linspace(0, 4, bird.points)
    values = [np.ones_like(fat)]
    for t in reversed(range(10 * bird.days)):

        def after(meal, later=values[0], dusk=t % 10 == 9):
            fed = np.minimum(fat + meal - bird.upkeep, 4)
            cold, mild = fed - dusk * bird.cold_night, fed - dusk * bird.mild_night
            lives = [(left > 0) * np.interp(left, fat, later) for left in (cold, mild)]
            return 0.2 * lives[0] + 0.8 * lives[1]

        fed = bird.food_chance * after(bird.meal) + (1 - bird.food_chance) * after(0)
        values.insert(0, np.maximum(after(0), (1 - bird.danger * (1 + fat**2 / 4)) * fed))
    return np.array(values)


@pytest.mark.slow
def test_the_small_bird_in_winter():
    bird = first_example("small-bird.md").SmallBird()
    assert "".join(examples("small-bird.md")).count("\n") < 60
    best = ecoenvs.solve(bird)
    np.testing.assert_allclose(best.value, winter_in_numpy(bird), rtol=0, atol=1e-12)
    player = best.player()  # which reads the time, in whatever order it is asked
    for t in (298, 9, 150):
        assert player(np.float32([1.9, t])) == best.policy[t, 190]
    lives, cohort = ecoenvs.rollout(bird, best, 20_000), best.forward()
    assert lives["return"].mean() == pytest.approx(best.start_value, abs=0.008)
    assert (lives["ending"] == 1).mean() == pytest.approx(cohort.ended["starved"][-1], abs=0.004)
    assert cohort.alive[-1] == pytest.approx(best.start_value)
    assert [one.get_ylabel() for one in cohort.plot().axes[:2]] == ["fat", "share of the cohort"]


@kit.kernel
def eat_some(world, action, out):
    share = (action + 1) / 4
    kit.leads_to(out, 1.0, (1 - share) * world.store + world.params.gift, share * world.store**2)


class Larder(kit.DynamicModel):
    actions = ("a quarter", "a half")
    points: int = 11
    gift: float = 0.0

    def outcomes(self):
        return eat_some

    def problem(self):
        return kit.Problem({"store": np.linspace(0, 1, self.points)}, start=0.777)


def test_interpolated_values_converge_as_the_square_of_the_spacing():
    worth = max(share / (1 - 0.9 * (1 - share) ** 2) for share in (0.25, 0.5))
    errors = []
    for points in (11, 101, 1001):
        best = ecoenvs.solve(Larder(points=points), discount=0.9)
        errors.append(
            np.abs(best.value - worth * best.variables["store"] ** 2)[points // 2 :].max()
        )
    assert errors[0] > 50 * errors[1] > 2500 * errors[2] > 0
    assert best.start_value == pytest.approx(worth * 0.777**2, abs=1e-6)


@kit.kernel
def drift(world, action, out):
    for weather in (2, 5):
        state = world.fat * 0.83 + 0.1 * action, weather, world.size * 0.6 + 0.07 * world.weather
        kit.leads_to(out, 0.5, state, reward=-0.02 * action)


AXES = {"fat": np.array([0, 0.1, 0.5, 1]), "weather": [2, 5], "size": np.linspace(0, 1, 6)}
FINAL = np.random.default_rng(0).random((4, 2, 6))


class Drifter(kit.DynamicModel):
    actions = ("rest", "feed")
    days: int = 1

    def outcomes(self):
        return drift

    def problem(self):
        return kit.Problem(AXES, {(0.5, 2, 0.4): 0.25, (1, 5, 0): 0.75}, self.days, FINAL)


@pytest.mark.slow
def test_uneven_grids_of_several_variables_are_interpolated_as_scipy_does():
    between = RegularGridInterpolator(list(AXES.values()), FINAL)
    fat, weather, size = np.meshgrid(*AXES.values(), indexing="ij")
    best = ecoenvs.solve(Drifter())
    for action in (0, 1):
        later = [
            between((fat * 0.83 + 0.1 * action, w, size * 0.6 + 0.07 * weather)) for w in (2, 5)
        ]
        expected = np.mean(later, axis=0) - 0.02 * action
        np.testing.assert_allclose(best.action_values[0, ..., action], expected)
    assert best.start_value == pytest.approx(best.value[0, [2, 3], [0, 1], [2, 0]] @ [0.25, 0.75])
    lives = ecoenvs.rollout(Drifter(), best, 40_000)
    assert lives["return"].mean() == pytest.approx(best.start_value, abs=0.004)


@pytest.mark.slow
def test_a_state_off_the_grid_is_refused_by_the_solver_and_the_simulator():
    larder = Larder(gift=0.5, max_episode_steps=9)
    with pytest.raises(ValueError, match=r"store=0\.7: store would be 1\.025, which is outside"):
        ecoenvs.solve(larder)
    with pytest.raises(ValueError, match=r"outside Problem\.variables"):
        ecoenvs.rollout(larder, "random")


@pytest.mark.slow
def test_it_passes_every_check_and_can_be_watched():
    ecoenvs.register("dynamic/Drifter-v0", Drifter)
    ecoenvs.check("dynamic/Drifter-v0")
    with pytest.raises(AssertionError, match="may need more points"):
        ecoenvs.check("dynamic/Drifter-v0", days=6)
    env = gym.make("dynamic/Drifter-v0", days=6)
    frames = list(viewing.frames(env, ecoenvs.solve(env), 8, 1, seed=0))
    assert len(frames) == 9 and (frames[0] != frames[1]).any()


@pytest.mark.slow
def test_a_solution_that_changes_with_time_is_played_with_no_state_index():
    wasp = first_example("your-own-model.md").Wasp(max_episode_steps=6)
    best = ecoenvs.solve(wasp)
    assert best.regret(best.policy[0]) > 0.1
    assert best.regret(best.player()) == pytest.approx(0, abs=1e-12)
    tables = [ecoenvs.rollout(wasp, one, 20_000) for one in (best, best.policy, "optimal")]
    assert tables[0]["return"].mean() == pytest.approx(best.start_value, abs=0.06)
    assert (tables[0] == tables[1]).all() and (tables[0] == tables[2]).all()
    ecoenvs.register("dynamic/Wasp-v0", type(wasp))
    first, *later = viewing.frames(gym.make("dynamic/Wasp-v0", max_episode_steps=6), best, 2, 1, 0)
    assert all((first != frame).any() for frame in later)
    with pytest.raises(ValueError, match="integer actions in the shape"):
        ecoenvs.rollout(wasp, best.policy[1:])
