"""A mistake in a user's model gives a short message that points at it."""

import runpy
import traceback

import gymnasium as gym
import pytest

import ecoenvs
from ecoenvs.kit import ModelError

ID = "mistaken/Hoarder-v0"
HOARDER = f"""
import numpy as np
from ecoenvs import kit

PRICES = [1.0, 2.0]

def plain(x):
    return x

@kit.kernel
def reset(world):
    world.nuts = 0
    for cache in range(3):
        world.caches[cache] = 0.0

@kit.kernel
def step(world):
    world.nuts += 1

@kit.kernel
def observe(world, agent, out):
    out[0] = min(1, world.nuts / 10)
    out[1] = 0.5

class Hoarder(kit.Model):
    actions = ("eat", "store")
    cost: float = 0.5

    def state(self):
        return {{"nuts": 0, "caches": kit.blank(float, 3)}}

    def observation_space(self):
        return kit.Box(0, 1, (2,))

    def rules(self):
        return kit.Rules(reset, step, observe)

kit.register("{ID}", Hoarder)
"""
STEP = "world.nuts += 1"


@pytest.fixture
def edit(tmp_path):
    def edited(old, new):
        """Run the file with one change, and return a function that finds a line's place in it."""
        assert old in HOARDER
        path, text = tmp_path / "hoarder.py", HOARDER.replace(old, new)
        path.write_text(text)
        runpy.run_path(str(path), run_name="hoarder")
        lines = [line.strip() for line in text.splitlines()]
        return lambda line: f'File "{path}", line {lines.index(line) + 1}, in '

    return edited


def play():
    env = gym.make(ID)
    env.reset(seed=0)
    for _ in range(5):
        env.step(0)


def assert_points_at(caught, line, place, words):
    problem, where, source = str(caught.value).splitlines()
    assert words in problem and len(problem) < 250
    assert place(line) in where and source.strip() == line
    assert len(traceback.format_exception(caught.value)) < 15


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("world.nuts += world.nutz", "no field 'nutz' here. Did you mean 'nuts'?"),
        ("world.nutz = 1", "no field 'nutz' here. Did you mean 'nuts'?"),
        ("world.caches[0] = world.params.costs", "Did you mean 'cost'?"),
        ("world.params.cost = 0.0", "'cost' is a parameter"),
        ("world.nuts -= world.params.cost", "a fraction would be lost"),
        ("world.reward = 1.0", "this field is an array"),
        ("world.caches[0, 1] = 1.0", "1 dimension(s) has 2 indices"),
        ("world.caches[0] = world.nuts[0]", "a single number has no elements"),
        ("world.caches[world.params.cost] = 1.0", "must be a whole number"),
        ("world.caches[0] = world.reward", "a whole array is assigned to one element"),
        ("world.caches[0] = np.zeros(3)[0]", "cannot create or copy"),
        ("world.caches[0] = (world.caches * 2)[0]", "cannot create or copy"),
        ("world.nuts = len([1, world.nuts])", "cannot create or copy"),
        ("world.nuts = plain(1)", "plain is a plain function: put @kernel on it"),
        ("world.caches[0] = PRICES[0]", "PRICES, a list"),
        ("world.nuts = acorns", "'acorns' is not defined"),
        ("world.nuts = 1 + 'one'", "numba cannot compile add("),
        ("import math", "IMPORT_NAME"),
        ("world.caches[0] = np.random.random()", "ignores the seed"),
        ("world.nuts = world.rng.poisson(2.0)", "a random stream has no 'poisson': draw from"),
        ("world.rng.seed = 1", "a random stream has no 'seed'"),
        ("world.nuts = world['nutz']", "Did you mean 'nuts'?"),
        ("world.nuts = kit.gamma(2.0)", "has no attribute 'gamma'"),
        ("kit.uniform(world)", "the first argument must be a random stream"),
        ("kit.chance(0.5, world.rng)", "the first argument must be a random stream"),
        ("kit.integer(world.rng, 1, 6)", "too many positional arguments"),
        ("room = kit.scratch(3, float)", "a constant length and a NumPy type"),
    ],
)
def test_code_that_cannot_be_compiled(edit, line, words):
    place = edit(STEP, line)
    with pytest.raises(ModelError) as caught:
        play()
    assert_points_at(caught, line, place, words)


@pytest.mark.parametrize(
    ("new", "line", "words"),
    [
        ("def step(world):", "def step(world):", "step, given as `step`, is a plain function"),
        ("@kit.kernel\ndef step(world, action):", "def step(world, action):", "'action'"),
        ("@kit.kernel\ndef step(world):\n    yield", "def step(world):", "would never run"),
        (
            "import numba\n@numba.njit\ndef step(world):\n    world.nutz += 1",
            "world.nutz += 1",
            "Did you mean 'nuts'?",
        ),
    ],
)
def test_a_rule_that_is_declared_wrongly(edit, new, line, words):
    place = edit("@kit.kernel\ndef step(world):", new)
    with pytest.raises(ModelError) as caught:
        play()
    assert_points_at(caught, line, place, words)


@pytest.mark.parametrize("body", ["pass", "return 0, 1", "return observation"])
def test_a_policy_that_returns_no_action(edit, body):
    line = "def act(mind, observation):"
    policy = f"""
@kit.kernel
{line}
    {body}

class Lazy(kit.Policy):
    def behaviour(self, model):
        return kit.Behaviour(act)

class Hoarder(kit.Model):
    def policies(self):
        return {{"lazy": Lazy()}}
"""
    place = edit("class Hoarder(kit.Model):", policy)
    with pytest.raises(ModelError) as caught:
        ecoenvs.rollout(gym.make(ID, max_episode_steps=5), "lazy")
    assert_points_at(caught, line, place, "and not a number")


def test_an_index_out_of_range_is_placed_even_after_its_kernel_has_moved(edit):
    line = "world.caches[world.nuts] = 1.0"
    for gap in ("", "# a comment\n\n    "):
        place = edit(STEP, f"{STEP}\n    {gap}{line}")
        for run in (play, lambda: ecoenvs.rollout(gym.make(ID, max_episode_steps=5), "random")):
            with pytest.raises(IndexError) as caught:
                run()
            assert_points_at(caught, line, place, "an index is out of range")


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("out[1] = 0.5", "out[1] = world.nuts / 2", "observe", "out[1] was 1.5 after 3 step(s)"),
        ("out[1] = 0.5", "", "observe", "leaves out[1] unset"),
        ("world.nuts = 0", "", "reset", "reset leaves nuts as"),
    ],
)
def test_check_names_what_is_wrong(edit, old, new, line, words):
    place = edit(old, new)
    with pytest.raises(AssertionError) as caught:
        ecoenvs.check(ID)
    definition = next(one for one in HOARDER.splitlines() if one.startswith(f"def {line}"))
    assert_points_at(caught, definition, place, words)


def test_mistakes_outside_kernels(edit):
    edit('("eat", "store")', '("eat")')
    with pytest.raises(ValueError, match=r"Hoarder\.actions is a tuple of names"):
        play()
    with pytest.raises(TypeError, match="register takes a subclass of Model"):
        edit(", Hoarder)", ", Hoarder())")
