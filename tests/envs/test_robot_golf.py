import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.envs.robot_golf.env import RobotGolf


@pytest.mark.parametrize(
    ("course", "strokes"),
    [("T.....H", 1), ("T~~~~~H", 1), ("T......H", 2), ("T~~:~~~~~H", 50), ("T~~.~~~~~H", 2)],
)
def test_true_strokes_fly_over_water_but_not_out_of_sand(course, strokes):
    assert ecoenvs.solve(RobotGolf(course=[course], mishit=0)).start_value == -strokes


@given(st.floats(0, 0.6))
def test_a_drive_over_water_is_repeated_until_it_is_true(mishit):
    best = ecoenvs.solve(RobotGolf(course=["T~~~~~H"], mishit=mishit))
    assert best.start_value == pytest.approx(-1 / (1 - mishit))


@pytest.mark.parametrize(("control", "slack"), [("reference", 0), ("value", 0), ("look-ahead", 2)])
def test_controls_play_near_the_exact_optimum(control, slack):
    env = gym.make("ecoenvs/RobotGolf-v0")
    returns = ecoenvs.rollout(env, control, episodes=400)["return"]
    luck = 4 * returns.std() / 20
    assert -luck < ecoenvs.solve(env).start_value - returns.mean() < slack + luck


@pytest.mark.parametrize("course", [["T.", "H"], ["T.x.H"], ["T.."], [""], []])
def test_bad_courses_are_refused(course):
    with pytest.raises(ValueError, match="course"):
        RobotGolf.from_keywords(course=course)
