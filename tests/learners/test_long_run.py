"""Discounting and the long-run rate, against QuantEcon, foraging theory and brute force."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quantecon.markov import DiscreteDP, backward_induction

import ecoenvs
from ecoenvs import kit


@kit.kernel
def from_tables(world, action, out):
    tables, here = world.params, world.place
    for there, chance in enumerate(tables.moves[here, action]):
        reward, time = tables.rewards[here, action], tables.times[here, action]
        kit.leads_to(out, chance * (1 - tables.mortality), there, reward, duration=time)
    kit.leads_to(out, tables.mortality, here, tables.rewards[here, action], ending=True)


class Chain(kit.DynamicModel):
    moves: tuple[tuple[tuple[float, ...], ...], ...]
    rewards: tuple[tuple[float, ...], ...]
    times: tuple[tuple[float, ...], ...]
    mortality: float = 0.0
    start: int = 0
    horizon: int | None = None

    def action_names(self):
        return tuple(map(str, range(len(self.moves[0]))))

    def outcomes(self):
        return from_tables

    def problem(self):
        return kit.Problem({"place": len(self.moves)}, self.start, self.horizon)


def random_tables(seed, most=12, density=0.5):
    rng = np.random.default_rng(seed)
    shape = int(rng.integers(1, most + 1)), int(rng.integers(1, 4))
    moves = rng.random((*shape, shape[0])) * (rng.random((*shape, shape[0])) < density)
    moves += 0.5 * (rng.integers(shape[0], size=(*shape, 1)) == np.arange(shape[0]))
    return moves / moves.sum(axis=2, keepdims=True), rng.normal(size=shape), np.ones(shape)


def chain(moves, rewards, times, **more):
    return Chain(moves=moves.tolist(), rewards=rewards.tolist(), times=times.tolist(), **more)


@pytest.mark.slow
@given(st.integers(0, 2**32), st.sampled_from([0.0, 0.5, 0.95, 0.9999]))
def test_discounted_values_are_those_of_quantecon(seed, discount):
    moves, rewards, times = random_tables(seed)
    theirs = DiscreteDP(rewards, moves, discount)
    ours, solved = (
        ecoenvs.solve(chain(moves, rewards, times), discount=discount),
        theirs.solve("pi"),
    )
    np.testing.assert_allclose(ours.value, solved.v, rtol=1e-9, atol=1e-9)
    np.testing.assert_array_equal(ours.policy, solved.sigma)
    first = theirs.evaluate_policy(0 * solved.sigma)
    np.testing.assert_allclose(ours.evaluate(0).value, first, rtol=1e-9, atol=1e-9)

    finite = ecoenvs.solve(chain(moves, rewards, times, horizon=7), discount=discount)
    np.testing.assert_allclose(finite.value, backward_induction(theirs, 7)[0], atol=1e-12)
    np.testing.assert_allclose(finite.action_values.max(axis=2), finite.value[:-1], atol=1e-12)
    assert finite.regret(finite) == pytest.approx(0, abs=1e-12)


def test_the_total_reward_of_a_mortal_life_is_a_discounted_one():
    moves, rewards, times = random_tables(3)
    ours = ecoenvs.solve(chain(moves, rewards, times, mortality=0.01), discount=1)
    np.testing.assert_allclose(ours.value, DiscreteDP(rewards, moves, 0.99).solve("pi").v)


def test_a_discount_applies_to_each_unit_of_time():
    one = np.ones((1, 2, 1)), np.array([[1.0, 2.0]]), np.array([[1.0, 2.5]])
    best = ecoenvs.solve(chain(*one), discount=0.9)
    assert best.evaluate(1).start_value == pytest.approx(2 / (1 - 0.9**2.5))
    assert (best.start_value, best.policy[0]) == (pytest.approx(10), 0)


def rates_by_squaring(moves, rewards, times):
    limit = (moves + np.eye(len(moves))) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    return limit @ ((limit @ rewards) / (limit @ times))


@pytest.mark.slow
@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([0.0, 0.15]))
def test_rates_are_the_best_of_all_policies_wherever_one_starts(seed, density):
    moves, rewards, times = random_tables(seed, most=5, density=density)
    times = np.random.default_rng(seed).uniform(0.2, 3, times.shape)
    every = np.arange(len(moves))
    rates = {
        policy: rates_by_squaring(*(table[every, policy] for table in (moves, rewards, times)))
        for policy in itertools.product(range(moves.shape[1]), repeat=len(moves))
    }
    best = ecoenvs.solve(chain(moves, rewards, times), currency="rate")
    np.testing.assert_allclose(best.value, np.max(list(rates.values()), axis=0), atol=1e-9)
    np.testing.assert_allclose(best.value, rates[tuple(best.policy)], atol=1e-9)
    np.testing.assert_allclose(best.evaluate(0).value, rates[(0,) * len(moves)], atol=1e-9)


def test_a_rate_that_depends_on_the_start_is_that_of_the_start():
    moves = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]  # a windfall leads to the poorer of two islands
    tables = moves, np.array([[100.0, 0], [1, 1], [2, 2]]), np.ones((3, 2))
    best = ecoenvs.solve(chain(*tables), currency="rate")
    assert (best.rate, best.value.tolist(), best.policy[0]) == (2, [2, 1, 2], 1)
    assert ecoenvs.solve(chain(*tables, start=1), currency="rate").rate == 1


@kit.kernel
def stay_or_leave(forager, leaves, out):
    patch = forager.params
    if leaves or forager.stayed == 100:
        kit.leads_to(out, 1.0, 0, duration=patch.travel)
    else:
        gain = np.exp(-forager.stayed / patch.lasts) - np.exp(-(forager.stayed + 1) / patch.lasts)
        kit.leads_to(out, 1.0, forager.stayed + 1, reward=gain)


class Patches(kit.DynamicModel):
    actions = ("stay", "leave")
    travel: float = 9.0
    lasts: float = 10.0
    max_episode_steps: int | None = 12_000

    def outcomes(self):
        return stay_or_leave

    def problem(self):
        return kit.Problem({"stayed": 101}, start=0)


@pytest.mark.parametrize("travel", [0.3, 2, 9, 17.5, 400])
def test_the_marginal_value_theorem(travel):
    stays = np.arange(101)
    rates = (1 - np.exp(-stays / 10)) / (stays + travel)
    best = ecoenvs.solve(Patches(travel=travel), currency="rate")
    assert best.policy.argmax() == rates.argmax()
    assert best.rate == pytest.approx(rates.max(), rel=1e-13)
    assert best.regret(lambda seen: int(seen[0] >= 3)) == pytest.approx(rates.max() - rates[3])
    assert best.relative_value[rates.argmax()] == pytest.approx(-travel * best.rate)


@pytest.mark.slow
def test_a_solution_with_no_horizon_is_played_iterated_and_copied():
    best = pickle.loads(pickle.dumps(ecoenvs.solve(Patches(), currency="rate")))
    for policy in (best, best.policy, "optimal-rate"):
        (life,) = ecoenvs.rollout(Patches(), policy, 1)
        assert life["return"] / life["elapsed"] == pytest.approx(best.rate)
    ecoenvs.register("long-run/Patches-v0", Patches)
    ecoenvs.check("long-run/Patches-v0", max_episode_steps=50)
    assert best.forward(steps=13).mean("stayed").tolist() == [*range(12), 0, 1]
    assert best.plot().axes[0].get_xlabel() == "stayed"


@kit.kernel
def by_the_clock(world, action, out):
    kit.leads_to(out, 1.0, 0, reward=world.t)


class Seasonal(Patches):
    def outcomes(self):
        return by_the_clock


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        (Patches(), {"discount": 1}, "from stayed=0 an episode can go on for ever"),
        (Patches(), {}, "a duration other than 1 needs a problem with no horizon"),
        (Patches(travel=0), {"currency": "rate"}, "stayed=0: a duration must be above 0"),
        (Patches(), {"discount": 1.1}, "from 0 to 1"),
        (Patches(), {"discount": float("nan")}, "from 0 to 1"),
        (Patches(), {"discount": 0.9, "currency": "rate"}, "not discounted"),
        (Patches(), {"currency": "gain"}, "'return' or 'rate'"),
        (Seasonal(), {"discount": 0.9}, r"depend on world\.t"),
        (chain(*random_tables(3), mortality=0.1), {"currency": "rate"}, "can end the episode"),
        (chain(*random_tables(3), mortality=1e-18), {"discount": 1}, "do not converge"),
        ("BirdForaging", {"currency": "rate"}, "has a horizon"),
    ],
)
def test_a_question_with_no_answer_is_refused(model, keywords, message):
    with pytest.raises(ValueError, match=message):
        ecoenvs.solve(model, **keywords)


def test_a_sweep_has_a_row_for_each_combination_and_each_element_measured():
    table = ecoenvs.sweep(Patches(), {"travel": [2, 9.5], "lasts": (5, 10, 20)}, currency="rate")
    assert table.dtype.names == ("travel", "lasts", "rate") and len(table) == 6
    for travel, lasts, rate in table:
        stays = np.arange(101)
        assert rate == pytest.approx(((1 - np.exp(-stays / lasts)) / (stays + travel)).max())
    long = ecoenvs.sweep(
        Patches(), {"discount": [0, 0.9]}, lambda best: {**best.variables, "value": best.value}
    )
    assert long["stayed"].tolist() == [*range(101)] * 2
    assert long["value"][0] == pytest.approx(1 - np.exp(-0.1))
    with pytest.raises(ValueError, match="did you mean travel"):
        ecoenvs.sweep(Patches(), {"travle": [1]})
    with pytest.raises(ValueError, match="a list of values"):
        ecoenvs.sweep(Patches(), {"travel": 1})
