"""The switch, inborn rewards and the network, and the small models that they are tried on."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.envs import hungry_thirsty as rooms
from ecoenvs.envs.combination_lock import PLASTIC
from ecoenvs.envs.niches import Niches
from ecoenvs.learners.network.policy import Network
from ecoenvs.learners.pavlovian import Pavlovian
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.learners.rewards import InbornReward, InbornRewardLearner
from ecoenvs.learners.switch import Switch
from ecoenvs.studies.optimal_reward import CONTROLS, meals
from ecoenvs.studies.plasticity import closed_form

CUES = np.eye(4, dtype=np.float32)
WEIGHTS = ("input_weights", "hidden_bias", "output_weights", "output_bias")


def switch(preferences, **settings):
    player = ecoenvs.policy(Niches(), Switch(**settings))
    player.mind.preferences[:] = preferences
    return player


def test_a_switch_responds_to_each_cue_unless_it_is_irreversible():
    assert [switch(CUES[::-1])(cue) for cue in CUES] == [3, 2, 1, 0]
    polyphenic = switch(CUES[::-1], irreversible=True)
    assert polyphenic(CUES[1]) == 2
    polyphenic.reset()
    assert {polyphenic(cue) for cue in CUES} == {2}


def test_a_switch_can_read_the_level_of_one_entry():
    player = switch(CUES[1:], cue=-1, levels=3)
    assert [player(CUES[3] * np.float32(x)) for x in (0, 0.3, 0.4, 0.7, 1)] == [1, 1, 2, 3, 3]
    with pytest.raises(ValueError, match="no cue 4: the entries are 0 to 3"):
        switch(0, cue=4)


@pytest.fixture(scope="module")
def sensitive():
    reward = InbornReward(cues=(2, 3), payoff=0.5, weights=(3, -7), table=(10, 20, 30, 40))
    learner = InbornRewardLearner(learner=QLearning(step_size=1), reward=reward)
    return ecoenvs.policy("HungryThirsty-v0", learner)


@given(st.lists(st.floats(0, 1, width=32), min_size=4, max_size=4), st.floats(-5, 5))
def test_a_learner_is_taught_by_what_it_feels(sensitive, seen, payoff):
    action = sensitive(np.zeros(4, np.float32))
    sensitive.learn(payoff, np.float32(seen), True)
    by_pattern = 10 + 20 * (seen[2] > 0.5) + 10 * (seen[3] > 0.5)
    felt = 0.5 * payoff + 3 * seen[2] - 7 * seen[3] + by_pattern
    assert sensitive.mind.values[0, action] == pytest.approx(felt)


@pytest.mark.parametrize("terminated", [False, True])
def test_the_networks_step_is_the_gradient_that_torch_finds(terminated):
    torch = pytest.importorskip("torch")
    player = ecoenvs.policy(Niches(), Network(hidden=32, step_size=0.1, discount=0.8))
    rng = np.random.default_rng(0)
    for name in WEIGHTS:
        player.minds[name][:] = rng.normal(size=player.minds[name].shape) / 2
    weights = [torch.tensor(player.minds[name][0], requires_grad=True) for name in WEIGHTS]

    def outputs(seen):
        hidden = torch.nn.functional.softsign(torch.tensor(seen) @ weights[0] + weights[1])
        return weights[2] @ hidden + weights[3]

    before, after = np.float32([[0.3, 0, 1, 0], [0, 0.9, 0.2, 0]])
    action = player(before)
    now = outputs(before)
    assert player.mind.chances == pytest.approx(now[:-1].softmax(0).tolist(), abs=1e-5)
    player.learn(1.5, after, terminated)
    surprise = 1.5 + 0.8 * outputs(after)[-1] * (not terminated) - now[-1]
    (now[-1] + now[:-1].log_softmax(0)[action]).backward()
    for name, weight in zip(WEIGHTS, weights, strict=True):
        weight.data += 0.1 * surprise.detach() * weight.grad
        np.testing.assert_allclose(player.minds[name][0], weight.detach().numpy(), atol=1e-5)
    player(before)  # not the observation that it was told to expect
    assert player.mind.chances == pytest.approx(outputs(before)[:-1].softmax(0).tolist(), abs=1e-5)


def test_a_network_learns_the_cue_unless_it_is_fixed():
    world = Niches(change=1, reliability=1)
    for step_size, rate in ((0.05, 1), (0, 0.25)):
        learning = ecoenvs.learn(
            world, Network(step_size=step_size, discount=0), 4, steps=[9000, 10_000]
        )
        assert learning.reward_rate[:, -1].mean() == pytest.approx(rate, abs=0.03)


def test_the_four_rooms_have_three_doors():
    room = lambda cell: (cell // 6 > 2, cell % 6 > 2)  # noqa: E731
    moves = [(cell, int(to)) for cell in range(36) for to in rooms.LEADS_TO[cell]]
    doors = {(cell, to) for cell, to in moves if cell < to and room(cell) != room(to)}
    assert doors == {(2, 3), (6 * 2 + 5, 6 * 3 + 5), (6 * 4 + 2, 6 * 4 + 3)}


def test_eating_needs_a_drink_first_and_lasts_one_step():
    env = gym.make("ecoenvs/HungryThirsty-v0", food="north-west", water="north-east", thirst=0)
    env.reset(seed=0)
    world = env.unwrapped.batch.worlds.row()
    world.cell = 0
    assert env.step(rooms.EAT)[1] == 0
    for action in [rooms.DRINK] + [rooms.EAST] * 5:
        assert env.step(action)[0][rooms.THIRSTY]
    for action in [rooms.DRINK] + [rooms.WEST] * 5:
        assert env.step(action)[0][2:].tolist() == [1, 0]
    observation, reward, *_ = env.step(rooms.EAT)
    assert reward == 1 and observation.tolist() == [0, 0, 0, 0]
    assert env.step(rooms.NORTH)[0][rooms.HUNGRY]


def test_the_commuter_eats_at_the_rate_that_thirst_allows():
    """After a drink it is quenched for 10 steps on average, and each leg of the trip takes 5."""
    env = gym.make("ecoenvs/HungryThirsty-v0", food="north-west", water="north-east")
    quenched = np.arange(1, 500)
    chances = 0.1 * 0.9 ** (quenched - 1)
    eaten, round_trip = np.maximum(quenched - 5, 0), 1 + quenched + np.minimum(quenched, 5)
    expected = 80_000 * (chances @ eaten) / (chances @ round_trip)
    assert ecoenvs.rollout(env, episodes=10)["return"].mean() == pytest.approx(expected, rel=0.01)


def test_the_published_reward_and_optimism_both_beat_rewarding_meals():
    plain, optimism, published = (meals(table, 2, 80_000).mean() for table in CONTROLS.values())
    assert plain < 2000 and 6000 < optimism < 10_000 and 7000 < published < 11_000


def test_a_guesser_opens_the_lock_as_often_as_theory_says():
    env = gym.make("ecoenvs/CombinationLock-v0", guesses=100)
    player = ecoenvs.policy(env, "guesser")
    player.mind.alleles[:] = env.unwrapped.model.combination
    player.mind.alleles[3:9] = PLASTIC
    failures = np.arange(100)
    expected = 19 * (1 - failures / 100) @ ((63 / 64) ** failures / 64)
    assert ecoenvs.rollout(env, player, 5000)["return"].mean() == pytest.approx(expected, rel=0.03)
    player.mind.alleles[19] ^= 1
    assert not ecoenvs.rollout(env, player, 100)["return"].any()


@given(st.integers(2, 6), st.floats(0.01, 0.2), st.floats(0.5, 1))
def test_win_stay_lose_shift_earns_what_its_markov_chain_says(niches, change, reliability):
    world = Niches(niches=niches, change=change, reliability=reliability)
    earned = ecoenvs.rollout(world, "reference", 500, threads=1)["return"].mean() / 200
    assert earned == pytest.approx(closed_form("learning", world), abs=0.015)


def test_a_life_begins_in_the_niche_that_it_is_given():
    env = gym.make("ecoenvs/Niches-v0", start=2, change=0)
    assert env.reset(seed=0)[1]["niche"] == 2
    assert [env.step(action)[1] for action in range(4)] == [0, 0, 1, 0]
    with pytest.raises(ValueError, match="start is a niche from 0 to 3, not 4"):
        gym.make("ecoenvs/Niches-v0", start=4)


class Unbounded(Niches):
    def observation_space(self):
        return spaces.Box(-np.inf, np.inf, (self.niches,), np.float32)


def test_settings_that_would_have_no_effect_are_refused():
    with pytest.raises(ValueError, match="no effect without a cue"):
        ecoenvs.policy(Niches(), "switch", levels=5)
    with pytest.raises(ValueError, match="no effect on Switch"):
        ecoenvs.policy(
            Niches(), InbornRewardLearner(learner=Switch(), reward=InbornReward(payoff=-1))
        )
    by_pattern = InbornRewardLearner(
        learner=QLearning(), reward=InbornReward(cues=(0,), table=(0, 1))
    )
    for policy in (Switch(cue=0), Pavlovian(instinct=0, cue=0), by_pattern):
        with pytest.raises(ValueError, match="needs a finite range"):
            ecoenvs.policy(Unbounded(), policy)
