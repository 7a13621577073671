"""Q-learning, table policies and `ecoenvs.learn`."""

import pickle

import numpy as np
import pytest
from toy import Gambler

import ecoenvs
from ecoenvs import kit
from ecoenvs.core.registry import build_model
from ecoenvs.core.run import compiled_runner as lives
from ecoenvs.envs.bird_foraging.env import BirdForaging
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.learners.tabular import Tabular

BIRD = BirdForaging()
FULL, HUNGRY = np.float32([1, 0]), np.float32([0.5, 0])  # rows 10 and 5 of a table


def test_q_learning_ends_within_a_hundredth_of_the_best_survival():
    best = ecoenvs.solve(BIRD)
    result = ecoenvs.learn(BIRD, lives=8, episodes=[1000, 100_000], score=best.regret)
    assert result.scores[:, 1].max() < 0.01 < result.scores[:, 0].min()
    assert [best.regret(policy) for policy in result.policies] == result.scores[:, 1].tolist()
    survived = ecoenvs.rollout(BIRD, result.policies[0], 100_000)["return"].mean()
    assert survived == pytest.approx(best.start_value - result.scores[0, 1], abs=0.004)


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, [1, 2**-0.7, 3**-0.7]),
        ({"step_size": 0.1}, [0.1, 0.1, 0.1]),
        ({"step_size": 0.5, "step_exponent": 1}, [1 / 2, 1 / 4, 1 / 6]),
    ],
)
@pytest.mark.parametrize("terminated", [False, True])
def test_the_update_by_hand(settings, steps, terminated):
    player = ecoenvs.policy(BIRD, "q-learning", discount=0.9, initial_value=2, **settings)
    action, expected = player(FULL), 2
    for reward, step in zip((5, -1, 3), steps, strict=True):
        player.learn(reward, HUNGRY, terminated)
        expected += step * (reward + (0 if terminated else 0.9 * 2) - expected)
    assert player.mind.values[10, action] == pytest.approx(expected)
    assert (player.mind.values != 2).sum() == 1


def test_lives_bootstrap_on_truncation_but_not_on_termination():
    settings = {"lives": 1, "episodes": 60, "initial_value": 7, "discount": 0.5, "epsilon": 1}
    cut_short = ecoenvs.learn(BIRD.replace(max_episode_steps=1), **settings)
    finished = ecoenvs.learn(BIRD.replace(days=1), **settings)
    assert cut_short.learners[0].mind.values[10, 0] == 3.5
    assert finished.learners[0].mind.values[10, 0] == 1


@pytest.mark.parametrize(
    ("epsilon", "values", "shares"),
    [(0, [1, 0, 1], [0.5, 0, 0.5]), (0, [0, 0, 0], [1 / 3] * 3), (0.3, [0, 1, 0], [0.1, 0.8, 0.1])],
)
def test_ties_and_exploration(epsilon, values, shares):
    player = ecoenvs.policy(BIRD, "q-learning", epsilon=epsilon)
    player.mind.values[10] = values
    counts = np.bincount([player(FULL) for _ in range(2000)], minlength=3)
    np.testing.assert_allclose(counts / 2000, shares, atol=0.04)


def test_each_life_may_have_its_own_settings():
    pair = lives.CompiledRunner(BIRD, QLearning(), 2)
    pair.minds["params.step_size"][1], pair.minds["params.initial_value"][1] = 0, 4
    pair.run(episodes=50)
    assert 0 < pair.minds["values"][0].max() <= 1
    assert (pair.minds["values"][1] == 4).all()


def test_a_table_of_chances_is_followed():
    policy = Tabular(table=np.random.default_rng(0).dirichlet([0.3] * 3, 220))
    exact = ecoenvs.solve(BIRD).evaluate(policy).start_value
    assert ecoenvs.rollout(BIRD, policy, 100_000)["return"].mean() == pytest.approx(
        exact, abs=0.006
    )


def test_a_life_depends_on_its_seed_alone(monkeypatch):
    whole = ecoenvs.learn(BIRD, lives=5, steps=5000, seed=3, threads=2)
    monkeypatch.setattr(lives, "BYTES_AT_ONCE", 1)
    parts = ecoenvs.learn(BIRD, lives=4, steps=5000, seed=3, threads=1, keep=2)
    np.testing.assert_array_equal(whole.returns[:4], parts.returns)
    assert len(parts.policies) == 2
    np.testing.assert_array_equal(whole.learners[1].mind.values, parts.learners[1].mind.values)
    assert not np.array_equal(whole.returns[0], whole.returns[1])


def test_curves_count_what_happened():
    safe = BIRD.replace(predation=0, cost=0, days=10, terminal_fitness=3)
    result = ecoenvs.learn(safe, "random", lives=2, steps=[5, 25, 30])
    assert result.episodes.tolist() == [[0, 2, 3]] * 2
    np.testing.assert_array_equal(result.returns[0], [np.nan, 3, 3])
    np.testing.assert_allclose(result.reward_rate[0], [0, 6 / 20, 3 / 5])
    assert result.plot().axes[0].get_ylabel() == "reward per step"


def test_results_survive_pickling_and_are_not_changed_by_their_players():
    result = pickle.loads(pickle.dumps(ecoenvs.learn(BIRD, lives=2, episodes=20)))
    learner = result.learners[-1]
    learner(FULL)
    learner.learn(100, HUNGRY, True)
    assert learner.mind.values.max() > 1 >= result.learners[-1].mind.values.max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lives": 0}, "lives must be"),
        ({"episodes": 10, "steps": 10}, "not both"),
        ({"episodes": [10, 5]}, "each above the last"),
        ({"steps": 1.5}, "steps must be"),
        ({"epsilon": 2}, "epsilon = 2"),
        ({"epsilom": 0.1}, "did you mean epsilon"),
        ({"learner": "sarsa"}, "no policy 'sarsa'"),
        ({"env": Gambler()}, "fits no table"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ecoenvs.learn(**{"env": BIRD} | arguments)


def test_too_many_lives_are_refused_before_allocating():
    with pytest.raises(MemoryError, match="keep"):
        ecoenvs.learn(BIRD, lives=10**12)


def test_a_state_index_outside_the_table_is_an_error():
    class Miscounted(BirdForaging):
        def state_count(self):
            return 15

    with pytest.raises(IndexError, match="state_index"):
        ecoenvs.learn(Miscounted(), lives=2, episodes=5)


@kit.kernel
def count_steps(mind, observation):
    mind.steps[0] += 1
    return kit.integer(mind.rng, 4)


class Counting(kit.Policy):
    def memory(self, model):
        return {"steps": np.array([1000]), "shared": kit.Shared(np.ones(3))}

    def behaviour(self, model):
        return kit.Behaviour(count_steps)


def test_the_newborn_begin_with_the_founders_mind():
    model = build_model("WorldAL", max_agents=110)
    runner = lives.CompiledRunner(model, Counting(), 2)
    runner.minds["steps"][110:] = 5000
    runner.run(steps=600)
    worlds = runner.worlds
    ages = runner.outputs["info.age"].reshape(2, 110)
    is_young = worlds["alive"] & (worlds["parent"] >= 0) & (ages > 0)
    counted = runner.minds["steps"].reshape(2, 110) - [[1000], [5000]]
    assert (worlds["id"][is_young] >= 110).any()  # so some were born where another had died
    assert (counted == ages)[is_young].all()
