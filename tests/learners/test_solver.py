"""The exact solver, against published values, QuantEcon, theory and simulation."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quantecon.markov import DiscreteDP, backward_induction
from toy import Gambler, observe, reset

import ecoenvs
from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.model import Rules
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.envs.bird_foraging.env import BirdForaging
from ecoenvs.learners.solver.outcomes import Problem, Solvable, outcome, sampler
from ecoenvs.learners.tabular import Tabular


@kernel
def outcomes(world, action, out):
    game = world.params
    for change, chance in ((action, game.luck), (-action, 1 - game.luck + game.extra_chance)):
        purse = max(0, min(world.purse + change, game.goal))
        ending = 1 if purse == 0 else game.winning if purse == game.goal else 0
        outcome(out, chance, purse + game.extra_state, (purse == game.goal) / game.stakes, ending)


draw = sampler(outcomes)


@kernel
def step(world):
    world.purse, world.reward[0], world.terminated[0] = draw(world.rng, world, world.action[0])


class SolvableGambler(Gambler, Solvable):
    extra_chance: float = 0.0
    extra_state: int = 0
    winning: int = 2
    stakes: float = 1.0

    def rules(self):
        return Rules(reset, step, observe, outcomes=outcomes)

    def problem(self):
        return Problem({"purse": self.goal + 1}, start=self.stake, endings=("ruin", "riches"))


@kernel
def cautious(mind, observation):
    return 1 if observation[0] > 0.75 else 2


class Cautious(Policy):
    def behaviour(self, model):
        return Behaviour(cautious)


@pytest.fixture(scope="module")
def best():
    return ecoenvs.solve("BirdForaging-v0")


def test_the_known_answer(best):
    survival = [0.513651, 0.723863, 0.811538, 0.846181, 0.865991, 0.877955, 0.885622]
    assert best.value[0].round(6).tolist() == [0, 0, 0, 0, *survival]
    assert best.policy[0, 4:].tolist() == [2, 2, 2, 2, 1, 1, 0]
    assert best.value[19].tolist() == [0] * 4 + [1] * 7
    assert best.evaluate("random").start_value == pytest.approx(0.5668, abs=5e-5)


@given(st.integers(0, 2**32))
def test_quantecon_agrees_on_random_birds(seed):
    rng = np.random.default_rng(seed)
    patches, capacity, days = rng.integers(1, 5), int(rng.integers(3, 15)), int(rng.integers(1, 25))
    critical = int(rng.integers(capacity))
    risk = rng.uniform(0, 0.2, (patches, capacity + 1))
    cost = rng.integers(3, size=(patches, capacity + 1))
    luck, food = rng.random(patches), rng.integers(6, size=patches)
    fitness = rng.random(capacity + 1)
    moves = np.zeros((capacity + 1, patches, capacity + 1))  # the dead are kept at reserves 0
    for reserves, patch in np.ndindex(moves.shape[:2]):
        escapes = (1 - risk[patch, reserves]) * (reserves > critical)
        moves[reserves, patch, 0] = 1 - escapes
        for meal, chance in ((food[patch], luck[patch]), (0, 1 - luck[patch])):
            left = min(reserves + meal - cost[patch, reserves], capacity)
            moves[reserves, patch, left if left > critical else 0] += escapes * chance
    with pytest.warns(UserWarning, match="beta=1"):
        theirs = DiscreteDP(np.zeros(moves.shape[:2]), moves, 1)
    value, _ = backward_induction(theirs, days, fitness * (np.arange(capacity + 1) > critical))

    body = {"capacity": capacity, "start": capacity, "critical": critical, "days": days}
    land = {"predation": risk, "cost": cost, "food_chance": luck, "food": food}
    ours = ecoenvs.solve(BirdForaging(**body, **land, terminal_fitness=fitness))
    np.testing.assert_allclose(ours.value, value, atol=1e-12)
    np.testing.assert_allclose(ours.action_values, (moves @ value[1:].T).transpose(2, 0, 1))
    np.testing.assert_allclose(ours.evaluate(ours.policy).value, value, atol=1e-11)


def test_a_users_model_gives_the_gamblers_ruin():
    game = SolvableGambler(luck=0.6, max_episode_steps=600)
    solution, odds = ecoenvs.solve(game), 0.4 / 0.6
    wins = (1 - odds**3) / (1 - odds**10)
    assert solution.start_value == pytest.approx(wins)
    ended = solution.forward(1).ended
    assert (ended["riches"][-1], ended["ruin"][-1]) == pytest.approx((wins, 1 - wins))
    simulated = ecoenvs.rollout(game, "random", 20_000)["return"].mean()
    assert simulated == pytest.approx(solution.evaluate("random").start_value, abs=0.012)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"extra_chance": 0.1}, "action 0 at t=4, purse=0: the chances do not sum to 1"),
        ({"extra_chance": -1.0}, "a chance is negative"),
        ({"extra_state": 2}, "purse=8: a next state lies outside"),
        ({"winning": 3}, "an ending is not one of"),
        ({"stakes": 0.0}, "a reward is not finite"),
        ({"stake": 11}, "Problem.start"),
        ({"max_episode_steps": None}, "set max_episode_steps"),
    ],
)
def test_mistakes_in_a_model_are_pointed_out(mistake, message):
    with pytest.raises(ValueError, match=message):
        ecoenvs.solve(SolvableGambler(**{"max_episode_steps": 5} | mistake))


def test_what_cannot_be_solved_is_refused():
    with pytest.raises(ValueError, match="Gambler cannot be solved"):
        ecoenvs.solve(Gambler())
    with pytest.raises(ValueError, match="too large to solve: 1,000,001 states x 3 actions"):
        ecoenvs.solve(BirdForaging(capacity=10**6, days=10**5))


def test_every_way_of_giving_a_policy_has_the_same_value(best):
    by_reserves = np.where(np.arange(11) > 7, 1, 2)
    ways = [
        np.tile(by_reserves, (19, 1)),
        np.eye(3)[by_reserves],
        Cautious(),
        Tabular(table=np.tile(by_reserves, 20)),
        lambda observation: by_reserves[round(observation[0] * 10)],
        lambda observation: np.eye(3)[by_reserves[round(observation[0] * 10)]],
    ]
    expected = best.evaluate(by_reserves).value
    assert 0.8 < expected[0, 10] < best.start_value
    for way in ways:
        np.testing.assert_array_equal(best.evaluate(way).value, expected)
    assert best.regret("reference") == best.regret(best.player()) == 0
    assert pickle.loads(pickle.dumps(best)).regret(by_reserves) == best.regret(by_reserves)


def test_a_policy_made_for_another_bird_is_judged_by_what_it_does_here(best):
    stranger = ecoenvs.reference_policy(BirdForaging(days=5, capacity=20))
    assert best.regret(stranger) == best.regret(lambda observation: stranger(observation)) > 0


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (3, "actions are 0 to 2, not 3"),
        (np.zeros(19, int), "shape"),
        ([0.5, 0.6, 0.1], "sum to 1"),
        ([np.nan, 0.5, 0.5], "sum to 1"),
        (lambda observation: 1.0, "integer action"),
        (Tabular(table=[0, 1]), "has 220 rows"),
        ("q-learning", "learns, remembers or draws random numbers"),
    ],
)
def test_bad_policies_are_refused(best, policy, message):
    with pytest.raises(ValueError, match=message):
        best.evaluate(policy)


@pytest.mark.parametrize("policy", ["reference", "random"])
def test_forward_iteration_matches_backward_and_simulation(best, policy):
    cohort, birds = best.forward(policy), ecoenvs.rollout(best.model, policy, 100_000)
    np.testing.assert_allclose(cohort.alive + sum(cohort.ended.values()), 1)
    assert cohort.alive[-1] == pytest.approx(best.evaluate(policy).start_value)
    for fate, share in cohort.ended.items():
        by_day = np.bincount(birds["steps"], birds[fate]).cumsum() / len(birds)
        np.testing.assert_allclose(by_day, share, atol=0.005)
    survivors = np.bincount(birds["reserves"], birds["return"]) / len(birds)
    np.testing.assert_allclose(survivors, cohort.occupancy[-1], atol=0.005)


def test_the_plot_shows_the_policy_of_the_living(best):
    shown = best.plot().axes[0].collections[0].get_array().T
    assert shown.mask[:, :4].all()
    assert shown[:, 4:].tolist() == best.policy[:, 4:].tolist()
    with pytest.raises(ValueError, match="weather"):
        best.plot(weather=1)


@kernel
def bin_purse(params, observation):
    return min(int(observation[0] * params.goal + 0.5), params.rows - 1)


class NumberedGambler(SolvableGambler):
    rows: int = 11

    def rules(self):
        return super().rules()._replace(state_index=bin_purse)

    def state_count(self):
        return self.rows


@kernel
def spend_savings(world, action, out):
    outcome(out, 1.0, world.purse, world.savings)


@kernel
def see_savings(world, agent, out):
    out[0] = world.savings


class Saver(SolvableGambler):
    spends: bool = False

    def state(self):
        return {**super().state(), "savings": 0.0}

    def rules(self):
        return Rules(reset, step, see_savings, outcomes=spend_savings if self.spends else outcomes)


def test_a_time_limit_within_the_season_is_honoured():
    for limit, survival in ((5, 0), (19, 0.885622), (30, 0.885622)):
        bird = BirdForaging(max_episode_steps=limit)
        best = ecoenvs.solve(bird)
        assert best.start_value == pytest.approx(survival, abs=1e-6)
        simulated = ecoenvs.rollout(bird, episodes=5000)["return"].mean()
        assert simulated == pytest.approx(best.evaluate("reference").start_value, abs=0.02)


def test_the_best_player_counts_steps_where_observations_hide_the_time():
    game = NumberedGambler(luck=0.7, max_episode_steps=8)
    best = ecoenvs.solve(game)
    assert best.regret(best.policy[0]) > 0.03
    assert best.regret(best.player()) == pytest.approx(0, abs=1e-12)
    simulated = ecoenvs.rollout(game, best.player(), 40_000)["return"].mean()
    assert simulated == pytest.approx(best.start_value, abs=0.008)
    with pytest.raises(ValueError, match="need different actions"):
        ecoenvs.solve(game.replace(rows=2)).player()


def test_a_function_that_answers_at_random_has_no_exact_value(best):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="two answers"):
        best.regret(lambda observation: rng.integers(3))


def test_a_field_that_is_not_a_state_variable_cannot_be_read():
    with pytest.raises(ValueError, match=r"outcomes reads world\.savings"):
        ecoenvs.solve(Saver(spends=True, max_episode_steps=5))
    best = ecoenvs.solve(Saver(max_episode_steps=5))
    with pytest.raises(ValueError, match=r"observe reads world\.savings"):
        best.evaluate(lambda observation: 1)


def test_evolved_traits_reach_the_final_value():
    doubled = BirdForaging(evolved_traits={"terminal_fitness": 2 * (np.arange(11) > 3)})
    assert ecoenvs.solve(doubled).start_value == pytest.approx(2 * 0.885622, abs=1e-5)
