import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.envs.megapode.env import Megapode
from ecoenvs.envs.megapode.rules import ALIVE, BLUE, CAUGHT, CROUCH, PARCHED, PECK, RED, STARVED


def life(action, **keywords):
    env = gym.make("ecoenvs/Megapode-v0", **keywords)
    env.reset(seed=0)
    for steps in range(1, 1000):
        *_, terminated, _, info = env.step(action)
        if terminated:
            return steps, info["fate"]


def test_the_yolk_lasts_48_hours_and_water_can_run_out_first():
    assert life(CROUCH, hawks=1) == (48 * 6, STARVED)
    assert life(CROUCH, water_store=10) == (10 * 6, PARCHED)


def test_one_mistake_kills():
    assert life(PECK, hawks=1) == (2, CAUGHT)


def test_a_wary_chick_outlives_a_blank_one_and_random_moves():
    wary, blank, random = (
        ecoenvs.rollout("Megapode-v0", name, episodes=100)
        for name in ("reference", "blank", "random")
    )
    assert wary["return"].mean() > 1.5 * blank["return"].mean() > 1.5 * random["return"].mean()
    assert CAUGHT not in wary["fate"]


def test_survivors_have_learned_which_berry_is_food():
    model = Megapode()
    lives = CompiledRunner(model, model.policies()["reference"], 40)
    lives.run(episodes=1)
    alive = lives.worlds["fate"] == ALIVE
    urges, food = lives.minds["urges"][alive, :, 1], lives.worlds["food"][alive]
    assert set(food) == {RED, BLUE}
    assert np.array_equal(urges[:, RED] > urges[:, BLUE], food == RED)


def test_other_items_are_refused():
    with pytest.raises(ValueError, match="items must be just"):
        Megapode.from_keywords(items={"stone": False})
