"""Every way of giving rain, against formulas written here, and every way of getting it wrong."""

import copy
import functools
import math
import pickle
import types

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.core.jit.kernel import kernel
from ecoenvs.world.rain.kernels import rainfall
from ecoenvs.world.rain.patterns import Noise, Pulse, Seasons

PULSE = {"kind": "pulse", "wet": 0.8, "dry": 0.1, "wet_steps": 30, "dry_steps": 70}
SEASONS = {"kind": "seasons", "wet": 0.6, "dry": 0.2, "period": 400}
RAMP = {"kind": "gradient", "wet": 1, "dry": 0, "width": 100, "direction": 180}


def pulse(t):
    return 0.8 if t % 100 < 30 else 0.1


def seasons(t):
    return 0.4 + 0.2 * math.sin(2 * math.pi * t / 400)


def ramp(y):
    return min(max(0.5 + y / 100, 0), 1)


def orbital(t):
    def wave(millennia):
        return math.sin(2 * math.pi * t / (400 * millennia))

    swing = 0.1 + 0.9 * (1 + (wave(100) + wave(405)) / 2) / 2
    return 0.55 + 0.35 * swing * wave(21)


FORMULAS = [
    (0.4, lambda t, x, y: 0.4),
    (PULSE, lambda t, x, y: pulse(t)),
    (SEASONS, lambda t, x, y: seasons(t)),
    (RAMP, lambda t, x, y: ramp(y)),
    (PULSE | {"kind": "front", "speed": 0.5, "direction": 0}, lambda t, x, y: pulse(t + 2 * y)),
    ({"kind": "sum", "of": [PULSE, SEASONS]}, lambda t, x, y: min(pulse(t) + seasons(t), 1)),
    (
        {"kind": "product", "of": [RAMP, {"kind": "sum", "of": [PULSE, 0.1]}]},
        lambda t, x, y: ramp(y) * (pulse(t) + 0.1),
    ),
    ([0.1, 0.5, 0.9], lambda t, x, y: [0.1, 0.5, 0.9][max(t, 0) % 3]),
    (
        {"kind": "array", "values": [0.1, 0.5], "steps_per_value": 70, "repeat": False},
        lambda t, x, y: 0.1 if t < 70 else 0.5,
    ),
    (
        {"kind": "array", "values": [[[0.1, 0.2], [0.3, 0.4]]], "width": 10},
        lambda t, x, y: 0.1 + 0.1 * (x >= 10) + 0.2 * (y >= 10),
    ),
    ("orbital", lambda t, x, y: orbital(t)),
]


@kernel
def mean_rain(land, t, steps, x, y):
    return rainfall(land, t, steps, x, y)


@pytest.mark.parametrize(("precipitation", "formula"), FORMULAS)
@given(st.integers(-500, 10**6), st.integers(-80, 80), st.integers(-80, 80))
def test_patterns_follow_their_formulas(precipitation, formula, t, x, y):
    world = ecoenvs.World(precipitation=precipitation)
    assert world.rain(x, y, t) == pytest.approx(formula(t, x, y), abs=1e-9)


@pytest.mark.parametrize(
    "precipitation",
    [PULSE, SEASONS, [0, 0, 1, 0, 0.5, 0, 0], FORMULAS[8][0], lambda t, x, y: 1.0 * (t % 10 == 0)],
)
@given(st.integers(-300, 1000), st.integers(1, 250))
def test_a_tick_gets_all_the_rain_of_its_steps(precipitation, t, steps):
    world = ecoenvs.World(precipitation=precipitation)
    each = [world.rain(t=t - back) for back in range(steps)]
    assert mean_rain(world._lands.row(), t, steps, 0, 0) == pytest.approx(np.mean(each))


def test_noise_is_smooth_bounded_and_seeded():
    def weather(seed):
        world = ecoenvs.World(seed, precipitation=Noise(wet=0.8, dry=0.4, period=100, width=50))
        return np.array([[world.rain(x, 0, t) for t in range(0, 3000, 5)] for x in (0, 1, 500)])

    rain = weather(0)
    assert 0.4 <= rain.min() < 0.5 and 0.7 < rain.max() <= 0.8
    assert np.abs(np.diff(rain)).max() < 0.04 and np.abs(rain[0] - rain[1]).max() < 0.01
    assert np.abs(rain[0] - rain[2]).max() > 0.1
    assert np.array_equal(rain, weather(0)) and not np.allclose(rain, weather(1))


def test_a_valley_is_wet_inside_and_dry_outside():
    world = ecoenvs.World(precipitation={"kind": "valley", "width": 100})
    assert [world.rain(x, y) for x, y in ((30, 40), (0, 75), (-100, 0))] == pytest.approx(
        [0.9, 0.55, 0.2]
    )


def test_patterns_add_and_multiply_in_python():
    world = ecoenvs.World(precipitation=Pulse(**PULSE) * 0.5 + Seasons(**SEASONS))
    assert world.rain(t=17) == pytest.approx(pulse(17) / 2 + seasons(17))


TABLE = np.linspace(0, 1, 500)


def helper(x):
    return np.clip(x / 200, 0.0, 0.3)


def storms(t, x, y):
    return 0.5 * TABLE[t % 500] + helper(x)


def test_a_function_may_use_helpers_arrays_and_clip():
    world = ecoenvs.World(precipitation=storms)
    assert world.rain(50, 0, 1234) == pytest.approx(storms(1234, 50, 0))
    assert world.rain(50, 0, -99) == pytest.approx(storms(0, 50, 0))


def test_functions_that_differ_only_in_what_they_close_over_stay_apart():
    worlds = [ecoenvs.World(precipitation=lambda t, x, y: level) for level in (0.1, 0.7)]  # noqa: B023
    assert [world.rain() for world in worlds] == [0.1, 0.7]
    assert copy.deepcopy(worlds[0]).rain() == 0.1
    assert pickle.loads(pickle.dumps(worlds[0])).rain() == 0.1


@pytest.mark.parametrize(
    ("precipitation", "message"),
    [
        (1.5, "less than or equal to 1"),
        (float("nan"), "finite"),
        (True, "a number in"),
        ("monsoon", "one of steady, pulse"),
        ({"kind": "pulse", "wet_step": 5}, "did you mean wet_steps"),
        ({"kind": "pulse", "dry_steps": 0}, "dry_steps = 0"),
        ([], "shape"),
        ([[0.1, 0.2]], "shape"),
        ([0.1, 0.2, float("nan")], r"value at \[2\] is nan"),
        (np.ma.array([0.1, 0.2], mask=[0, 1]), r"value at \[1\] is nan"),
        (["a"], "array of numbers"),
        ({"kind": "product", "of": [{"kind": "sum", "of": [0.1, 0.2]}] * 40}, "more than 256"),
        (lambda t: 0.5, "cannot compile"),
        (lambda t, x, y: open("rain").read(), "cannot compile"),  # noqa: PTH123, SIM115
        (functools.partial(storms), "plain def or lambda"),
        (lambda t, x, y: np.random.random(), "different answers"),  # noqa: NPY002
        (lambda t, x, y: 1.2, "gave 1.2 at t=0"),
    ],
)
def test_bad_rain_is_refused_at_once(precipitation, message):
    with pytest.raises(ValueError, match=message):
        gym.make("ecoenvs/Climate-v0", precipitation=precipitation)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t, x, y: math.nan if t >= 70 else 0.5, "gave nan at t=70"),
        (lambda t, x, y: t / 69.5, r"gave 1\.007.* at t=70"),
        (lambda t, x, y: TABLE[t + 430], "raised IndexError.* at t=70"),
        (lambda t, x, y: 0.5 / abs(70 - t), "raised ZeroDivisionError.* at t=70"),
    ],
)
def test_a_function_that_fails_later_says_where_and_leaves_the_env_usable(function, message):
    env = gym.make("ecoenvs/Climate-v0", precipitation=function)
    first, _ = env.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        for _ in range(100):
            env.step(0)
    assert np.array_equal(env.reset(seed=0)[0], first)
    assert env.step(0)[4]["rain"] == function(1, 0, 0)


def test_a_world_whose_rain_fails_stays_as_it_was():
    world = ecoenvs.World(precipitation=lambda t, x, y: 0.5 if t < 1000 and x < 500 else -1.0)
    world.follow(0, 0, 40, 40)
    before = world.region(0, 0, 40, 40).items
    with pytest.raises(ValueError, match="t=1000"):
        world.advance(5000)
    with pytest.raises(ValueError, match="x=512"):
        world.region(490, 0, 10, 10)
    assert world.t == 0
    assert np.array_equal(world.region(0, 0, 40, 40).items, before)


@pytest.mark.parametrize("new", [0.1, {"kind": "gradient", "wet": 0.1, "dry": 0.1}])
def test_changing_the_rain_is_like_rain_that_was_always_going_to_change(new):
    changed = ecoenvs.World(precipitation=0.9)
    planned = ecoenvs.World(
        precipitation={"kind": "array", "values": [0.9] * 1001 + [0.1], "repeat": False}
    )
    for world in (changed, planned):
        world.advance(1000)
    changed.set_precipitation(new)
    for steps in (0, 300, 2000, 20_000):
        for world in (changed, planned):
            world.advance(steps)
        ours, theirs = (world.region(5000, 0, 128, 128) for world in (changed, planned))
        assert (ours.water == theirs.water).mean() > 0.999
        assert (ours.items == theirs.items).mean() > 0.999


def test_each_change_of_rain_counts_for_its_own_steps_and_starts_its_own_calendar():
    world = ecoenvs.World(precipitation=0.2)
    for rain, steps in ((0.2, 10), ([0.1, 0.3], 20), (0.9, 20)):
        world.set_precipitation(rain)
        world.advance(steps)
    assert [world.rain(t=t) for t in (10, 11, 12, 31)] == [0.2, 0.1, 0.3, 0.9]
    assert mean_rain(world._lands.row(), 50, 50, 0, 0) == pytest.approx((2 + 4 + 18) / 50)


def test_old_changes_of_rain_are_forgotten_and_not_invented():
    world = ecoenvs.World()
    for change in range(100):
        world.set_precipitation(change / 100)
        world.advance(1000)
    assert len(world.landscape.past_precipitation) < 15
    assert world.rain(t=95_500) == 0.95
    with pytest.raises(ValueError, match="forgotten"):
        world.rain(t=500)


def test_rain_wraps_round_a_torus():
    valley = ecoenvs.World(size=256, precipitation="valley")
    assert valley.rain(-70, -70) == valley.rain(70, 70) < valley.rain(-1, -1) == 0.9
    table = np.full((50, 50), 0.5)
    mapped, even = (
        ecoenvs.World(size=50, precipitation=rain) for rain in (lambda t, x, y: table[y, x], 0.5)
    )
    assert (mapped.region(0, 0, 50, 50).water == even.region(0, 0, 50, 50).water).mean() > 0.999


def test_arrays_are_read_once_wherever_a_function_finds_them():
    module = types.ModuleType("field_data")
    module.big, module.helper = np.full(300_000, 0.25), helper
    world = ecoenvs.World(
        precipitation=lambda t, x, y, own=module.big: own[t] + module.big[t] + module.helper(x)
    )
    module.big[:] = 0
    assert world.rain(x=20) == pytest.approx(0.6)
