import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.envs.piggy_bank import CARRY, ROOT, PiggyBank


@given(st.integers(1, 5), st.integers(1, 3), st.lists(st.integers(0, 2), min_size=1, max_size=99))
def test_only_carrying_earns_meals(coins, distance, actions):
    env = gym.make("ecoenvs/PiggyBank-v0", coins=coins, distance=distance, hunger=3)
    env.reset(seed=0)
    earned = sum(env.step(action)[1] for action in actions)
    assert earned == 3 * (actions.count(CARRY) // (coins * (distance + 1)))


@pytest.mark.parametrize("has_coin", [0, 1])
def test_choice_is_a_softmax_of_advantage_and_of_the_cues_value(has_coin):
    pig = ecoenvs.policy(PiggyBank(), "pavlovian", sharpness=2)
    pig.mind.values[:], pig.mind.cue_values[:] = [1, 0, 0.5], 1.5
    odds = np.exp(2 * (0.4 * np.array([0, -1, -0.5]) + [0, 0.6 * 1.5 * has_coin, 0]))
    seen = np.array([1, has_coin, has_coin], np.float32)
    shares = np.bincount([pig(seen) for _ in range(4000)]) / 4000
    assert shares == pytest.approx(odds / odds.sum(), abs=0.03)


def test_the_instinct_must_be_an_action():
    with pytest.raises(ValueError, match="instinct is an action from 0 to 2, not 3"):
        ecoenvs.policy(PiggyBank(), "pavlovian", instinct=ROOT + 2)
