"""JellyBean-v0's senses, rules and rewards, mostly on scenes drawn here."""

import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

import ecoenvs
from ecoenvs.cli import app
from ecoenvs.conformance.subject import play, same
from ecoenvs.core.policy import Random
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.envs.jelly_bean.env import ACTIONS, USUAL_ACTIONS
from ecoenvs.envs.jelly_bean.policies import NO_WAY, first_action
from ecoenvs.world.chunks.grid import in_frame, in_patch
from ecoenvs.world.rewards import (
    Action,
    Avoid,
    Collect,
    Curriculum,
    Cyclical,
    Explore,
    reward_rate,
)

ID = "ecoenvs/JellyBean-v0"
CONFIGS = Path(__file__).parents[2] / "configs" / "jelly-bean"
FORWARD, BACKWARD, LEFT, RIGHT, TURN_LEFT, TURN_RIGHT, TURN_ROUND, STAY = range(8)
PROPS = {
    "a": {"appearance": (1, 0, 0), "scent": (1, 0)},
    "b": {"appearance": (0, 1, 0), "scent": (0, 2), "requires": {"a": 2}, "costs": {"a": 3}},
    "W": {"appearance": (1, 1, 1), "edible": False, "blocks": True, "occlusion": 1},
    "t": {"appearance": (0, 0.5, 0), "scent": (0, 1), "edible": False, "occlusion": 0.5},
}
ITEMS = [{"name": name, "laid": True, "intensity": -1000, **rest} for name, rest in PROPS.items()]


def draw(env, picture):
    """Put items on bare land, round the ^ at which the first agent begins."""
    rows = picture.split()
    ((top, left),) = [(y, row.index("^")) for y, row in enumerate(rows) if "^" in row]
    land = env.unwrapped.batch.worlds.row().land
    for y, row in enumerate(rows, -top):
        for x, name in enumerate(row, -left):
            if name in PROPS:
                patches = land.patches
                slot = np.flatnonzero(patches.used & (patches.x == x >> 5) & (patches.y == y >> 5))[
                    0
                ]
                plot, code = land.plots[slot], 2 + list(PROPS).index(name)
                plot.laid[in_patch(x, y)] = plot.shown[in_patch(x, y)] = code
                plot.cell[in_frame(x, y)] = code


def scene(picture, **keywords):
    env = gym.make(ID, items=ITEMS, action_set=tuple(ACTIONS), observation="senses", **keywords)
    env.reset(seed=0)
    draw(env, picture)
    env.unwrapped.batch.worlds["smelt.at"][:] = 0  # what it smelt before the scene was drawn
    return env


def sense(env, part, action=STAY):
    return env.step(action)[0][part]


def letters(vision):
    names = {(0, 0, 0): ".", (0, 0, 1): "^"} | {p["appearance"]: n for n, p in PROPS.items()}
    return ["".join(names.get(tuple(cell), "?") for cell in row) for row in vision.tolist()]


def test_scent_has_the_values_of_the_original():
    reference = {0: 2.60943, 1: 1.01011, 2: 0.45015, 3: 0.2191, 4: 0.11233, 5: 0.05942}
    reference |= {8: 0.0097, 12: 0.00096}
    env = scene("t ^")
    smelt = [sense(env, "scent", FORWARD)[1] for _ in range(17)]
    assert [smelt[far] for far in reference] == pytest.approx(list(reference.values()), abs=1e-5)
    assert smelt[15] > smelt[16] == 0
    assert sense(scene(".t ^."), "scent")[1] == pytest.approx(0.63472, abs=1e-5)


@pytest.mark.parametrize(("decay", "diffusion"), [(0.4, 0.14), (-0.3, 0.15), (0, 0)])
def test_scent_follows_its_equation_as_items_are_eaten(decay, diffusion):
    env = scene("..t.. .aW.. ..a.a ..^..", scent_decay=decay, scent_diffusion=diffusion)
    sources, air = np.zeros((2, 96, 96, 2))
    sources[-3, 0, 1] = sources[-2, -1, 0] = sources[-1, 0, 0] = sources[-1, 2, 0] = 1

    def spread(air):
        beside = sum(np.roll(air, way, axis) for way in (1, -1) for axis in (0, 1))
        return sources + decay * air + diffusion * beside

    for _ in range(450):
        air = spread(air)
    for action in [STAY, FORWARD, STAY, STAY, RIGHT, RIGHT, *[BACKWARD] * 4, *[STAY] * 360]:
        observation, *_, info = env.step(action)
        x, y = info["position"]
        sources[y, x, 0] = 0
        air = spread(air)
        assert observation["scent"] == pytest.approx(air[y, x], abs=2e-6)
    assert info["inventory"][0] == 2


def test_vision_turns_with_the_agent():
    env = scene("a.... ..... ..^.b ..... .....", view_radius=2)
    assert letters(sense(env, "vision")) == ["a....", ".....", "..^.b", ".....", "....."]
    east = letters(sense(env, "vision", TURN_RIGHT))
    assert east == ["..b..", ".....", "..^..", ".....", "a...."]
    west = letters(sense(env, "vision", TURN_ROUND))
    assert west == ["....a", ".....", "..^..", ".....", "..b.."]


def test_the_field_of_view_halves_what_lies_on_its_edge():
    red = sense(scene("aaa a^a aaa", view_radius=1, field_of_view=180), "vision")[..., 0]
    assert red == pytest.approx(np.array([[1, 1, 1], [0.5, 0, 0.5], [0, 0, 0]]))
    red = sense(scene("aaa a^a aaa", view_radius=1, field_of_view=330), "vision")[..., 0]
    assert red[2] == pytest.approx([1, 0.5, 1])  # 30 of the 60 degrees behind are not seen


def test_a_wall_hides_what_is_behind_it_and_trees_dim_it():
    picture = """
        ...a...
        .......
        ...W...
        att^t.a
        .......
        .......
        ...a...
    """
    red = sense(scene(picture, view_radius=3), "vision")[..., 0]
    assert [red[0, 3], red[3, 0], red[3, 6], red[6, 3]] == [0, 0, 0.5, 1]


@given(
    st.lists(st.sampled_from("....aWt"), min_size=49, max_size=49),
    st.integers(10, 360),
    st.sampled_from([STAY, TURN_RIGHT, TURN_ROUND, TURN_LEFT]),
)
@settings(max_examples=12)
def test_vision_agrees_with_casting_rays(cells, field, turn):
    cells[24] = "^"
    grid = np.reshape(cells, (7, 7))
    env = scene(" ".join(map("".join, grid)), view_radius=3, field_of_view=field)
    vision = sense(env, "vision", turn)
    grid = np.rot90(grid, list(ACTIONS.values())[turn][1])
    things = {complex(3 - y, x - 3): PROPS[n] for (y, x), n in np.ndenumerate(grid) if n in PROPS}
    for place, thing in things.items():
        rays = (
            np.exp(1j * math.asin(0.5 / abs(place)) * np.linspace(-1, 1, 2001)) * place / abs(place)
        )
        hidden = sum(
            other.get("occlusion", 0)
            * np.mean((abs((at / rays).imag) < 0.5) & ((at / rays).real > 0))
            for at, other in things.items()
            if abs(at) < abs(place) - 1e-9
        )
        light = np.mean(abs(np.angle(rays, deg=True)) <= field / 2) * max(1 - hidden, 0)
        seen = vision[3 - int(place.real), 3 + int(place.imag)]
        assert seen == pytest.approx(light * np.array(thing["appearance"]), abs=0.004)


def test_each_action_moves_or_turns_and_walls_block():
    env = scene("W.. ^.. ...")
    script = [
        (FORWARD, 0, 0, 0, 0),
        (RIGHT, 1, 0, 0, 1),
        (BACKWARD, 1, 1, 0, 1),
        (TURN_RIGHT, 1, 1, 1, 0),
        (LEFT, 1, 0, 1, 1),
        (FORWARD, 2, 0, 1, 1),
        (TURN_ROUND, 2, 0, 3, 0),
        (TURN_LEFT, 2, 0, 2, 0),
        (STAY, 2, 0, 2, 0),
    ]
    for action, *expected in script:
        observation, *_, info = env.step(action)
        assert [*info["position"], info["heading"], observation["moved"][0]] == expected


def test_an_item_needs_what_it_requires_and_takes_what_it_costs():
    env = scene("^abab", rewards=Collect("a", 1) + Collect("b", 10))
    steps = [env.step(RIGHT) for _ in range(4)]
    assert [step[4]["inventory"][:2].tolist() for step in steps] == [[1, 0], [1, 0], [2, 0], [0, 1]]
    assert [step[1] for step in steps] == [1, 0, 1, 10 - 2]
    assert steps[1][0]["vision"][5, 5].tolist() == [0, 1, 1]  # the agent, on what it had to leave


def test_rewards_add_up():
    rewards = Action(-0.5) + Explore(2) + Collect("a", 7) + Avoid("a", 3) + Collect("a", 1)
    env = scene("^a.", rewards=rewards)
    assert [env.step(a)[1] for a in (RIGHT, RIGHT, STAY, LEFT, FORWARD)] == [
        6.5,
        1.5,
        -0.5,
        -0.5,
        1.5,
    ]


def test_a_cycle_repeats_and_a_curriculum_stays_at_its_end():
    stages = [(Action(1), 2), (Action(2), 1), (Action(3), 2)]
    for schedule, then in ((Cyclical, [1, 1, 2, 3, 3]), (Curriculum, [3] * 5)):
        env = scene("^", rewards=schedule(stages))
        assert [env.step(STAY)[1] for _ in range(10)] == [1, 1, 2, 3, 3, *then]


@pytest.mark.parametrize("window", [1, 7, 100, 300])
def test_the_reward_rate_is_a_moving_mean(window):
    env = gym.make(ID, rewards=Explore() + Avoid("onion", 3), rate_window=window)
    env.reset(seed=0)
    steps = play(env, np.random.default_rng(0).integers(3, size=900))
    rewards, rates = [step[1] for step in steps], [step[4]["reward_rate"] for step in steps]
    means = [np.mean(rewards[max(t - window, 0) : t]) for t in range(1, 901)]
    assert reward_rate(rewards, window) == pytest.approx(means)
    assert rates[2::3] == pytest.approx(means[2::3])


def test_the_cyclical_task_swaps_beans_and_onions():
    model = gym.make(ID, config=CONFIGS / "cyclical.toml").unwrapped.model
    lives = CompiledRunner(model, model.policies()["reference"], 1)
    held = lives.worlds["inventory"][0, 0, 1:3]
    lives.run(steps=2000)
    onions, beans = held
    lives.minds["t"][:] = lives.worlds["t"][:] = 100_000
    lives.run(steps=4000)
    later_onions, later_beans = held - (onions, beans)
    assert beans > 20 * onions
    assert later_onions > 20 * later_beans
    assert lives.total_reward[0, 0] == beans - onions + later_onions - later_beans > 300


def test_what_is_eaten_never_comes_back_and_the_rest_is_as_it_was():
    items = {"wall": False, "tree": False}
    env = gym.make(ID, items=items, action_set=("forward", "backward", "right"))
    env.reset(seed=3)
    area = -20, -3020, 40, 3040
    expected = ecoenvs.World(3, climate=False, items=env.unwrapped.model.items).region(*area).items
    there = [env.step(0)[4]["collected"] for _ in range(3000)]
    back = [env.step(1)[4]["collected"] for _ in range(2999)]
    assert there == expected[3019:19:-1, 20].tolist()
    assert np.count_nonzero(there) > 150
    assert not any(back)
    expected[20:3020, 20] = 0
    assert np.array_equal(env.unwrapped.region(*area).items, expected)


def searched(model, view, goals):
    """The first action of a breadth-first search through poses, round what blocks or costs."""
    shunned = [model.symbols().index(name) for name in ("onion", "wall", "tree")]
    radius, ways = model.view_radius, [(0, -1), (1, 0), (0, 1), (-1, 0)]
    queue, seen = [(radius, radius, 0, None)], set()
    for x, y, heading, first in queue:
        for action, (step, turn, _) in enumerate(map(ACTIONS.get, model.action_set)):
            dx, dy = ways[(heading + step) % 4] if step >= 0 else (0, 0)
            pose = x + dx, y + dy, (heading + turn) % 4
            inside = min(pose[:2]) >= 0 and max(pose[:2]) < len(view)
            if inside and pose not in seen and view[y + dy, x + dx] not in shunned:
                seen.add(pose)
                queue.append((*pose, action if first is None else first))
                if goals[y + dy, x + dx]:
                    return queue[-1][-1]
    return None


@pytest.mark.parametrize(
    ("radius", "actions"),
    [(5, USUAL_ACTIONS), (1, tuple(ACTIONS)), (3, ("turn_right", "backward")), (32, USUAL_ACTIONS)],
)
def test_the_script_takes_the_shortest_way_to_food_or_else_to_the_edge(radius, actions):
    model = gym.make(ID, view_radius=radius, action_set=actions).unwrapped.model
    mind, rng = model.policies()["reference"].minds(model, 1).row(), np.random.default_rng(radius)
    codes = [model.symbols().index(name) for name in ("ground", "jelly_bean", "onion", "wall")]
    side = 2 * radius + 1
    for way in rng.integers(4, size=600 // side).tolist():
        view = rng.choice(codes, (side, side), p=[0.65 - 1 / side**2, 1 / side**2, 0.15, 0.2])
        view[radius, radius] = codes[0]
        edge = np.rot90(np.indices(view.shape)[0] == 0, -way)
        found = [searched(model, view, goals) for goals in (view == codes[1], edge)]
        expected = next((one for one in found if one is not None), NO_WAY)
        assert first_action(mind, view.astype(np.uint8).ravel(), way, True) == expected


def test_memory_hardly_grows_on_a_straight_walk():
    env = gym.make(ID, proposals=0.05)
    lives = CompiledRunner(env.unwrapped.model, env.unwrapped.model.policies()["straight"], 1)
    before = sum(array.nbytes for _, array in lives.worlds.arrays())
    lives.run(steps=100_000)
    assert lives.worlds["y"][0, 0] < -90_000
    assert sum(array.nbytes for _, array in lives.worlds.arrays()) - before < 116e6 / 10


def test_a_million_steps_end_the_same_if_saved_and_loaded_half_way(tmp_path):
    env = gym.make(ID, config=CONFIGS / "cyclical.toml")
    model = env.unwrapped.model
    unbroken, resumed = CompiledRunner(model, Random(), 1), CompiledRunner(model, Random(), 1)
    unbroken.run(steps=500_000)
    env.unwrapped.batch.restore(model.export(unbroken.worlds), started=True)
    ecoenvs.save(env, tmp_path / "run.npz")
    loaded = ecoenvs.load(tmp_path / "run.npz")
    model.restore(resumed.worlds, loaded.model.export(loaded.batch.worlds))
    resumed.minds["rng"][:] = unbroken.minds["rng"]
    unbroken.run(steps=1_000_000)
    resumed.run(steps=500_000)
    assert resumed.worlds["t"][0] == 1_000_000
    assert resumed.worlds["inventory"].sum() > 5000
    for name in ("x", "y", "heading", "inventory", "scent", "score", "marks"):
        assert np.array_equal(resumed.worlds[name], unbroken.worlds[name])
    ledgers = (model.export(one.worlds)["land.layout.ledger"] for one in (resumed, unbroken))
    assert np.array_equal(*ledgers)
    assert (tmp_path / "run.npz").stat().st_size < 200_000


def test_agents_see_each_other_and_never_share_a_cell():
    keywords = {"observation": "senses", "size": 32, "items": {"wall": False}}
    env = pettingzoo.make("parallel", ID, num_agents=40, **keywords)
    env.reset(seed=0)
    looks, rng = env.unwrapped.model.appearances(), np.random.default_rng(0)
    for _ in range(100):
        seen, *_, infos = env.step({agent: rng.integers(3) for agent in env.agents})
        places = np.array([info["position"] for info in infos.values()])
        assert len(np.unique(places, axis=0)) == 40
    truth = looks[env.unwrapped.region(0, 0, 32, 32).items]
    truth[places[:, 1], places[:, 0]] += (0, 0, 1)
    for agent, (x, y) in zip(infos, places, strict=True):
        view = np.roll(truth, (5 - y, 5 - x), (0, 1))[:11, :11]
        assert seen[agent]["vision"] == pytest.approx(np.rot90(view, infos[agent]["heading"]))


def test_the_oasis_adds_items_and_a_climate_without_code(tmp_path):
    env = gym.make(ID, config=CONFIGS / "oasis.toml", observation="senses")
    env.reset(seed=0)
    walk = np.random.default_rng(0).choice(3, 3000, p=[0.8, 0.1, 0.1])
    play(env, walk)
    region = env.unwrapped.region(-100, -100, 200, 200)
    assert all(region.has(name).any() for name in ("melon", "flint", "jelly_bean"))
    assert region.water.any()
    ecoenvs.save(env, tmp_path / "run.npz")
    assert same(play(ecoenvs.load(tmp_path / "run.npz"), walk), play(env, walk))


@pytest.mark.parametrize(
    ("arguments", "whose"),
    [
        ([CONFIGS / "curriculum.toml"], ID),
        ([CONFIGS / "oasis.toml", "--step", 5000], ID),
        (["--env", "JellyBean", "--centre", 10**9, -5], ID),
        (["--set", "precipitation=0.9"], "ecoenvs.World"),
    ],
)
def test_preview_draws_a_config_with_no_agent(tmp_path, arguments, whose):
    out = tmp_path / "land.png"
    result = CliRunner().invoke(app, map(str, ["preview", *arguments, "--cells", 32, "--out", out]))
    assert whose in result.output
    with Image.open(out) as image:
        assert len(image.getcolors(10**7)) > 100


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"rewards": Collect("wall")}, "the items to collect are"),
        ({"rewards": {"schedule": "cyclical", "stages": [{"action": 1}]}}, "need `steps`"),
        ({"rewards": {"stages": [{"steps": 5}, {}]}}, "need schedule"),
        ({"action_set": ["forward", "fly"]}, "turn_left"),
        ({"scent_diffusion": 0.15}, "the most is 0.995"),
        ({"items": {"onion": {"scent": [1]}}}, "same number of channels"),
        ({"agent_appearance": [1]}, "same number of channels"),
        ({"size": 20}, "twice scent_radius"),
    ],
)
def test_bad_parameters_are_refused(keywords, complaint):
    with pytest.raises(ValueError, match=complaint):
        gym.make(ID, **keywords)


def test_a_model_with_no_inventory_refuses_items_that_need_one():
    with pytest.raises(ValueError, match="carry none"):
        gym.make("ecoenvs/Climate-v0", items={"banana": {"requires": {"jelly_bean": 1}}})
