"""What a solvable model says of itself is not taken on trust."""

import numpy as np
import pytest

import ecoenvs
from ecoenvs import kit
from ecoenvs.conformance.solvable import check_simulation_agrees_with_solution
from ecoenvs.conformance.subject import Subject

DAYS, BONUS_DAY = 9, 3


@kit.kernel
def steady(world, action, out):
    kit.outcome(out, 0.5, action, 1.0)
    kit.outcome(out, 0.5, 0, 0.0)


@kit.kernel
def with_bonus(world, action, out):
    kit.outcome(out, 1.0, action, 7.0 * (world.t == BONUS_DAY))


draw = kit.sampler(steady)


@kit.kernel
def reset(world):
    world.side = 0


@kit.kernel
def step(world):
    world.side, world.reward[0], _ = draw(world.rng, world, world.action[0])
    if world.t + 1 == DAYS:
        world.reward[0] += world.params.paid * world.side
        world.terminated[0] = world.params.ends


@kit.kernel
def observe(world, agent, out):
    out[0] = world.side


class Season(kit.Solvable):
    actions = ("stay", "cross")
    paid: float = 2.0
    ends: bool = True
    bonus: bool = False

    def state(self):
        return {"side": 0}

    def observation_space(self):
        return kit.Box(0, 1, (1,), np.float32)

    def rules(self):
        return kit.Rules(reset, step, observe, outcomes=with_bonus if self.bonus else steady)

    def problem(self):
        return kit.Problem({"side": 2}, 0, DAYS, final_value=(0.0, 2.0), stationary=True)


@pytest.fixture(scope="module")
def season():
    kit.register("solvable/Season-v0", Season)
    return "solvable/Season-v0"


def test_outcomes_that_read_the_time_are_solved_rightly_though_called_stationary():
    assert ecoenvs.solve(Season(bonus=True)).start_value == pytest.approx(7 + 2)


def test_outcomes_that_ignore_the_time_are_listed_once():
    solution = ecoenvs.solve(Season())
    assert solution.start_value == pytest.approx(DAYS / 2 + 1)
    assert solution._states.transitions(0) is solution._states.transitions(1)


def test_a_step_that_pays_the_final_value_passes(season):
    check_simulation_agrees_with_solution(Subject(season))


@pytest.mark.parametrize("fault", [{"paid": 0.0}, {"ends": False}])
def test_a_step_that_misses_the_horizon_is_caught(season, fault):
    with pytest.raises(AssertionError, match="final_value"):
        check_simulation_agrees_with_solution(Subject(season, fault))
