"""A sampler refuses the chances that the solver refuses, through every interface."""

import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs.kit import Box, Problem, Rules, Solvable, kernel, outcome, register, sampler


@kernel
def toss(world, action, out):
    outcome(out, world.params.heads if action else 0.5, 1, reward=1.0)
    outcome(out, world.params.tails if action else 0.5, 0)


draw = sampler(toss)


@kernel
def reset(world):
    world.side = 0


@kernel
def step(world):
    world.side, world.reward[0], world.terminated[0] = draw(world.rng, world, world.action[0])


@kernel
def observe(world, agent, out):
    out[0] = world.side


class Coin(Solvable):
    actions = ("fair", "loaded")
    max_episode_steps: int | None = 20
    chances: tuple[str, str] = ("0.3", "0.7")  # as text, since a parameter cannot be NaN

    def params(self):
        return super().params() | {"heads": float(self.chances[0]), "tails": float(self.chances[1])}

    def state(self):
        return {"side": 0}

    def observation_space(self):
        return Box(0, 1, (1,), np.float32)

    def rules(self):
        return Rules(reset, step, observe, outcomes=toss)

    def problem(self):
        return Problem({"side": 2}, start=0)


@pytest.fixture(scope="module")
def coin():
    register("sampling/Coin-v0", Coin)
    return "sampling/Coin-v0"


@pytest.mark.parametrize(
    ("chances", "message"),
    [
        (("0.3", "0.6"), "do not sum to 1"),
        (("0.7", "0.7"), "do not sum to 1"),
        (("0", "0"), "do not sum to 1"),
        (("inf", "0"), "do not sum to 1"),
        (("-0.2", "1.2"), "negative or not a number"),
        (("1.2", "-0.2"), "negative or not a number"),
        (("nan", "1"), "negative or not a number"),
    ],
)
def test_bad_chances_raise_as_they_do_in_solve(coin, chances, message):
    env = gym.make(coin, chances=chances)
    many = gym.make_vec(coin, 4, threads=2, chances=chances)
    env.reset(seed=0)
    many.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        ecoenvs.solve(env)
    for call in (
        lambda: env.step(1),
        lambda: many.step(np.array([0, 0, 0, 1])),  # in the second thread alone
        lambda: ecoenvs.rollout(env, "random", threads=2),
    ):
        with pytest.raises(ValueError, match=f"`toss`.*{message}"):
            call()


def test_chances_that_sum_to_one_within_rounding_are_drawn_as_given():
    returns = ecoenvs.rollout(Coin(chances=("0.3", "0.7000000001")), "random", 5000)["return"]
    assert returns.mean() == pytest.approx(20 * (0.5 + 0.3) / 2, abs=0.12)
