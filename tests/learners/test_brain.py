"""Senses by direction, and the brain that shares its weights between directions."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs.core.registry import build_model
from ecoenvs.evolution.knock_out import KnockedOut
from ecoenvs.learners.network.brain import Brain
from ecoenvs.learners.network.layers import Weights
from ecoenvs.learners.player import Player

pytestmark = pytest.mark.slow
VALLEY = build_model("RiftValley-v0", observation="directions")
SOCIAL = VALLEY.replace(several_calls=True, watching=True, berries=True)


def by_direction(view, symbols):
    """The documented sums, cell by cell."""
    radius, sums = len(view) // 2, np.zeros((symbols, 4))
    for (row, column), symbol in np.ndenumerate(view):
        south, east = row - radius, column - radius
        if distance := abs(south) + abs(east):
            sums[symbol] += np.clip([-south, east, south, -east], 0, None) / distance**2.5
    here = np.arange(symbols) == view[radius, radius]
    return np.column_stack([sums / (sums + 0.3), here])[1:]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Climate", {"view_radius": 1}),
        ("Climate", {"view_radius": 32}),
        ("RiftValley", {}),
        ("Commons", {}),
        ("JellyBean", {}),
    ],
)
def test_directions_sum_up_the_same_episode_as_symbols_show(name, settings):
    """In the valley, that needs the scripted others to act as they always do."""
    envs = [
        gym.make(f"ecoenvs/{name}-v0", observation=kind, **settings)
        for kind in ("symbols", "directions")
    ]
    symbols, total = len(envs[0].unwrapped.model.symbols()), 0
    for env in envs:
        env.reset(seed=3)
    for action in np.random.default_rng(0).integers(envs[0].action_space.n, size=100):
        (cells, _, has_died, *_), (sensed, *_) = (env.step(action) for env in envs)
        assert sensed["view"] == pytest.approx(by_direction(cells["view"], symbols), abs=0.01)
        assert np.array_equal(sensed["body"], cells["body"])
        total += sensed["view"].sum()
        if has_died:
            break
    assert total > 0


def test_a_policy_that_cannot_read_an_observation_says_so():
    with pytest.raises(ValueError, match="reads the cells of a view"):
        ecoenvs.rollout(gym.make("ecoenvs/Climate-v0", observation="directions"), "reference")
    with pytest.raises(ValueError, match='observation="directions"'):
        ecoenvs.rollout("Climate", "brain")


def random_brain(**settings):
    player, rng = Player(VALLEY, Brain(**settings)), np.random.default_rng(0)
    for name in Weights._fields:
        player.minds[name][:] = rng.normal(0, 0.2, player.minds[name].shape)
    return player


def random_observation(seed):
    rng, space = np.random.default_rng(seed), VALLEY.observation_space()
    seen = {name: rng.random(part.shape, np.float32) for name, part in space.items()}
    seen["view"][::3] = 0
    return seen


def test_turning_the_world_turns_the_moves_and_nothing_else():
    player, seen, turned = random_brain(), random_observation(1), random_observation(1)
    turned["view"][:, :4] = np.roll(seen["view"][:, :4], 1, axis=1)
    turned["body"][-4:] = np.roll(seen["body"][-4:], 1)
    player(seen)
    before = player.mind.chances.copy()
    player(turned)
    assert player.mind.chances == pytest.approx(before[[0, 4, 1, 2, 3, 5, 6, 7]], rel=1e-4)
    assert np.ptp(before[1:5]) > 0.02


@pytest.mark.parametrize("recurrent", [False, True])
def test_only_a_brain_with_memory_heeds_the_past(recurrent):
    player, chances = random_brain(recurrent=recurrent), []
    for past in (1, 2):
        player.reset()
        player(random_observation(past))
        player(random_observation(3))
        chances.append(player.mind.chances.copy())
    assert np.array_equal(*chances) != recurrent


def by_the_equations(weights, seen):
    """The log chance of each action, and the value."""
    view, felt, went = seen["view"], seen["body"][:-4], seen["body"][-4:]
    inputs = np.concatenate([2 * felt - 1, view.max(axis=1)])
    sums = inputs @ weights["input_weights"] + weights["hidden_bias"]
    outputs = weights["output_weights"] @ (sums / (1 + abs(sums))) + weights["output_bias"]
    moves = 3 * outputs[:-5] @ np.vstack([view[:, :4], went, np.roll(went, 2)])
    logits = np.concatenate([outputs[-5:-4], moves, outputs[-4:-1]])
    return logits - np.log(np.exp(logits).sum()), outputs[-1]


@pytest.mark.parametrize("seed", range(4))
def test_it_learns_along_the_gradient_of_its_equations(seed):
    player, seen, after = random_brain(step_size=0.1), *map(random_observation, (seed, 9))
    names = "input_weights", "hidden_bias", "output_weights", "output_bias"
    weights = {name: player.minds[name][0].astype(float) for name in names}
    player.reset(seed)
    action = player(seen)
    log_chances, value = by_the_equations(weights, seen)
    assert player.mind.chances == pytest.approx(np.exp(log_chances), rel=1e-3)
    td_error = 2 + 0.9 * by_the_equations(weights, after)[1] - value
    player.learn(2, after, False)
    for name in names:
        nudge = np.random.default_rng(seed).normal(0, 1e-6, weights[name].shape)
        nudged = by_the_equations(weights | {name: weights[name] + nudge}, seen)
        rise = nudged[0][action] + nudged[1] - log_chances[action] - value
        change = player.minds[name][0] - weights[name]
        assert (change * nudge).sum() == pytest.approx(0.1 * td_error * rise, rel=0.01)


def sensing(felt=(), **views):
    """An observation of the social valley. A view is a symbol's direction, from 0 for north."""
    seen = {
        name: np.zeros(one.shape, np.float32) for name, one in SOCIAL.observation_space().items()
    }
    for sense, value in dict(felt).items():
        seen["body"][SOCIAL.body_senses().index(sense)] = value
    for symbol, way in views.items():
        seen["view"][SOCIAL.symbols().index(symbol) - 1, way] = 1
    return seen


def logits(player, seen):
    """By action, less that of staying."""
    player(seen)
    return dict(
        zip(SOCIAL.actions, np.log(player.mind.chances / player.mind.chances[0]), strict=True)
    )


def blank_brain(policy):
    player = Player(SOCIAL, policy)
    for name in Weights._fields:
        player.minds[name][:] = 0
    return player


def test_it_steers_by_a_call_and_can_answer_one_unless_that_is_knocked_out():
    inputs, outputs = Brain().inputs(SOCIAL), Brain().outputs(SOCIAL)
    lost = [sense for sense in SOCIAL.body_senses() if sense.startswith("heard 2")]
    for policy, hears in ((Brain(), 1), (KnockedOut(intact=Brain(), lost=lost), 0)):
        player = blank_brain(policy)
        player.minds["output_bias"][0, outputs.index("heard 2")] = -1
        player.minds["input_weights"][0, inputs.index("heard 2"), 0] = 2
        player.minds["output_weights"][0, outputs.index("call 1"), 0] = 4
        found = logits(player, sensing({"heard 2 east": 0.5, "heard 1 west": 1}))
        expected = dict.fromkeys(found, 0) | {"east": -1.5 * hears, "call 1": 2 * hears}
        assert found == pytest.approx(expected, abs=1e-4)


def test_it_learns_which_way_a_call_should_lead():
    player, seen = blank_brain(Brain(step_size=0.1)), sensing({"heard 1 south": 1})
    for _ in range(100):
        player.learn(float(SOCIAL.actions[player(seen)] == "south"), seen, True)
    assert logits(player, sensing({"heard 1 west": 1}))["west"] > 2


def test_it_comes_to_seek_what_others_gain_by_and_shun_what_harms_them_for_one_life():
    player, test = blank_brain(Brain(copying=0.5, trust=2)), sensing(red_berry=0, blue_berry=1)
    for _ in range(2):
        player(sensing({"saw red_berry": 1, "saw loss": 1}))
    player(sensing({"saw blue_berry": 1, "saw gain": 0.4}))
    player(sensing({"saw game": 1, "saw hunt": 1, "saw gain": 1}))
    found = logits(player, test)
    expected = dict.fromkeys(found, 0) | {"north": -6 * 0.75, "east": 6 * 0.2, "hunt": 2 * 0.5}
    assert found == pytest.approx(expected, abs=1e-3)
    player.reset()
    assert not any(logits(player, test).values())
    with pytest.raises(ValueError, match="watching=True"):
        Brain(copying=0.5).check_settings(VALLEY)


def test_a_drive_adds_its_weights_in_proportion_to_what_is_lacking():
    brain = Brain(drives=("energy", "hydration"))
    player, outputs = blank_brain(brain), brain.outputs(SOCIAL)
    player.minds["drive_weights"][0, 1, outputs.index("water")] = 2
    player.minds["drive_weights"][0, 0, outputs.index("hunt")] = -1
    for hydration in (1, 0.25):
        found = logits(player, sensing({"hydration": hydration, "energy": 0.5}, water=2))
        expected = dict.fromkeys(found, 0) | {"south": 6 * (1 - hydration), "hunt": -0.5}
        assert found == pytest.approx(expected, abs=1e-4)


def test_it_senses_the_way_back_to_where_it_last_saw_water_for_one_life():
    brain = Brain(remembers=("nut", "water"))
    player = blank_brain(brain)
    player.minds["output_bias"][0, brain.outputs(SOCIAL).index("water")] = 1
    assert not any(logits(player, sensing({"went north": 1})).values())
    assert logits(player, sensing({"went north": 1}, water=1))["east"] == pytest.approx(3)
    for way in ("north", "north", "west", "south", "north", "north", "west"):
        found = logits(player, sensing({f"went {way}": 1}))
    expected = dict.fromkeys(found, 0) | {"south": 3 * 3 / 15, "east": 3 * 2 / 15}
    assert found == pytest.approx(expected, abs=1e-4)
    player.reset()
    assert not any(logits(player, sensing({"went north": 1})).values())


def test_it_learns_whether_to_go_back_to_a_remembered_place():
    player, away = blank_brain(Brain(step_size=0.3, remembers=("water",))), {"went north": 1}
    player(sensing(water=0))
    for _ in range(100):
        seen = sensing(away)
        player.learn(float(SOCIAL.actions[player(seen)] == "south"), seen, True)
    assert player.minds["output_bias"][0, 0] > 0.3


def test_the_nearest_company_adds_its_weights():
    brain = Brain(company=("kin", "stranger"))
    player, seen = blank_brain(brain), sensing(game=3, kin=0, stranger=1, nut=2)
    player.minds["company_weights"][0, brain.outputs(SOCIAL).index("game")] = 2
    seen["view"][SOCIAL.symbols().index("kin") - 1] *= 0.2
    seen["view"][SOCIAL.symbols().index("stranger") - 1] *= 0.5
    found = logits(player, seen)
    assert found == pytest.approx(dict.fromkeys(found, 0) | {"west": 3 * 2 * 0.5}, abs=1e-4)


def share_of_strikes(player, tries, **cells):
    """Each symbol is in one cell, so many rows and columns from the middle of the view."""
    view, seen = np.zeros((11, 11), int), sensing()
    for symbol, (row, column) in cells.items():
        view[5 + row, 5 + column] = SOCIAL.symbols().index(symbol)
    seen["view"][:] = by_direction(view, len(SOCIAL.symbols()))
    return np.mean([SOCIAL.actions[player(seen)] == "hunt" for _ in range(tries)])


def test_a_reflex_fires_only_beside_its_symbol_and_by_its_log_odds():
    player = blank_brain(Brain(company=("kin",), reflexes=(("hunt", "game"),)))
    player.minds["reflex_bias"][:] = 30
    for cell in set(itertools.product(range(-5, 6), repeat=2)) - {(0, 0)}:
        assert share_of_strikes(player, 3, game=cell) == (max(map(abs, cell)) == 1)
    player.minds["reflex_bias"][:], player.minds["reflex_weights"][:] = -2, 4
    for others, company in ({}, 0), ({"kin": (1, 0)}, 1 / 1.3):
        found = share_of_strikes(player, 2000, game=(0, 1), **others)
        assert found == pytest.approx(1 / (1 + np.exp(2 - 4 * company)), abs=0.03)


def test_a_reflex_teaches_the_network_no_action():
    player = blank_brain(Brain(step_size=0.1, reflexes=(("hunt", "game"),)))
    player.minds["reflex_bias"][:] = 30
    seen = sensing(game=0)
    assert SOCIAL.actions[player(seen)] == "hunt"
    player.learn(1, seen, True)
    *actions, value = player.minds["output_bias"][0]
    assert not any(actions) and value == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("keyword", "wrong"),
    [
        *((keyword, "beer") for keyword in ("drives", "remembers", "company")),
        *(("reflexes", pair) for pair in (("beer", "game"), ("hunt", "beer"))),
    ],
)
def test_an_unknown_sense_symbol_or_action_is_named(keyword, wrong):
    with pytest.raises(ValueError, match=f"{keyword} has 'beer'"):
        Player(VALLEY, Brain(**{keyword: [wrong]}))
