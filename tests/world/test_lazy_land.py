"""Land that is simulated only when seen is the land that would have been there all along."""

import copy

import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs.core.jit.kernel import kernel
from ecoenvs.world.chunks import land as land_module
from ecoenvs.world.chunks.grid import PATCH
from ecoenvs.world.climate import equations
from ecoenvs.world.climate.draws import QUADS, roll_dice

TICK = 50
FRONT = {"kind": "front", "speed": 0.1, "direction": 120}
CLUSTERED = {"jelly_bean": {"near": {"jelly_bean": 0.3, "tree": 0.1}}}


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize(
    ("corner", "keywords"),
    [
        (0, {}),
        (-1000, {}),
        (10**9, {}),
        (-(10**9), {"precipitation": FRONT}),
        (0, {"items": CLUSTERED}),
    ],
)
def test_fresh_land_matches_land_simulated_at_every_tick(corner, keywords):
    area = corner, corner, 384, 384
    eager, lazy = ecoenvs.World(1, **keywords), ecoenvs.World(1, **keywords)
    eager.follow(*area)
    # Closely through the onset of rain and of drought, where the land changes fastest.
    for tick in [160, 161, 162, 164, 167, 172, 180, 195, 219, 222, 226, 232, 245, 260, 280, 300]:
        for world in (eager, lazy):
            world.advance(tick * TICK - world.t)
        truth, guess = eager.region(*area), lazy.region(*area)
        assert overlap(truth.water, guess.water) >= 0.95
        for item in truth.legend[2:]:
            assert guess.has(item).sum() == pytest.approx(truth.has(item).sum(), rel=0.1, abs=3)


@kernel
def dice_of(land, patches, tick, dice):
    for index in range(len(patches)):
        roll_dice(land, patches[index], tick, dice[index])


def test_water_matches_the_plain_equations_run_on_one_grid_with_no_patches():
    across, side = 8, 8 * 32
    world = ecoenvs.World(2, items=[])
    patches = np.zeros(across * across, PATCH)
    patches["y"], patches["x"] = np.indices((across, across)).reshape(2, -1) - across // 2
    area = -side // 2, -side // 2, side, side
    elevation = world.region(*area).elevation
    water, soil, inner = np.zeros((side, side), bool), 0.2, np.s_[8:-8, 8:-8]
    for tick in range(-160, 160):
        rain = np.mean([world.rain(t=tick * TICK - back) for back in range(TICK)])
        soil = equations.soaked(world.landscape, soil, rain)
        humidity = equations.humidity(soil, water)
        chance = equations.water_chance(world.landscape, soil, rain, water, elevation)
        quads = np.zeros((len(patches), QUADS), np.uint32)
        dice_of(world._lands.row(), patches, tick, quads)
        dice = quads.view(np.uint8).reshape(across, across, 40, 40)[..., 4:-4, 4:-4]
        dice = dice.swapaxes(1, 2).reshape(side, side)
        water = np.where(dice < 128, (dice + 0.5) / 128 < chance, water)
        if tick >= 0 and tick % 7 == 2:
            world.advance(tick * TICK - world.t)
            seen = world.region(*area)
            assert overlap(seen.water[inner], water[inner]) >= 0.95
            assert np.abs(seen.humidity - humidity)[inner].mean() < 0.01


@pytest.mark.parametrize(
    "response", [{"humidity": 2}, {"lake": 4}, {"elevation": 0.6}, {"near": {"tree": 0.15}}]
)
def test_plants_are_as_dense_as_the_plain_equations_say(response):
    world = ecoenvs.World(2, precipitation=0.7, items={"herb": {"intensity": -6.5, **response}})
    land = world.region(0, 0, 1536, 1536)
    herb, trees = world.landscape.items[-1], {"tree": land.has("tree")}
    density = equations.plant_density(herb, 0.7, land.water, land.elevation, trees)
    floods = equations.water_chance(world.landscape, 0.7, 0.7, land.water, land.elevation) > 0
    free = ~floods & ~land.water & ~land.has("tree")
    favoured = density > np.quantile(density[free], 0.8)
    for cells in (free & favoured, free & ~favoured):
        assert land.has("herb")[cells].sum() == pytest.approx(density[cells].sum(), rel=0.1)


@pytest.mark.parametrize("corner", [0, -2048, 10**9])
def test_nothing_betrays_where_patches_meet(corner):
    region = ecoenvs.World(3, precipitation=0.8).region(corner, corner, 2048, 2048)
    for turn in (np.asarray, np.transpose):
        water = turn(region.water)
        measures = {item: turn(region.has(item)) for item in region.legend[2:]}
        measures |= {"shore": water ^ np.roll(water, 1, axis=1), "water": water}
        measures["slope"] = np.abs(np.diff(turn(region.elevation), prepend=0))
        for name, measure in measures.items():
            by_column = measure[:, 32:].reshape(2048, -1, 32).mean(axis=(0, 1))
            assert np.abs(by_column / by_column.mean() - 1).max() < 0.1, name


@pytest.mark.parametrize("size", [11, 50, 64])
def test_a_torus_wraps_without_a_cliff(size):
    regions = [
        ecoenvs.World(seed, size=size).region(-size, 0, 3 * size, size) for seed in range(40)
    ]
    for region in regions:
        assert np.array_equal(region.items[:, :size], region.items[:, size : 2 * size])
    slopes = np.mean([np.abs(np.diff(region.elevation)) for region in regions], axis=(0, 1))
    assert slopes[size - 1] < 1.3 * slopes.mean()


@pytest.mark.parametrize("size", [11, 32, 40])
def test_a_small_torus_is_never_all_lake(size):
    worlds = (ecoenvs.World(seed, size=size, precipitation=1) for seed in range(100))
    assert max(world.region(0, 0, size, size).water.mean() for world in worlds) < 0.5


def test_a_region_does_not_depend_on_how_it_is_cut():
    world = ecoenvs.World(4)
    whole, part = world.region(-70, -45, 150, 120), world.region(-3, 10, 41, 1)
    assert np.array_equal(whole.items[55:56, 67:108], part.items)
    assert np.array_equal(whole.humidity[55:56, 67:108], part.humidity)


MEADOW = {
    "precipitation": 0,
    "water_table": -5,
    "items": [{"name": "herb", "intensity": -2, "densest": 0.2, "lifetime": 4000}],
}


@pytest.mark.parametrize("distance", [30, 600, 1500, 2500])
def test_leaving_and_coming_back_refills_nothing_sooner_than_staying(distance):
    stayer = gym.make("ecoenvs/Climate-v0", **MEADOW)
    stayer.reset(seed=5)
    grazed = -8, -8, 17, 17
    untouched = ecoenvs.World(5, **MEADOW)
    path = [1] * 8 + [4] * 8 + ([2] * 16 + [3] + [4] * 16 + [3]) * 8
    assert sum(stayer.step(action)[1] for action in path) > 15
    traveller = copy.deepcopy(stayer)
    for action in [3] * distance + [1] * distance:
        traveller.step(action)
        stayer.step(0)
    untouched.advance(len(path) + 2 * distance)
    left, stayed = (env.unwrapped.region(*grazed).has("herb") for env in (traveller, stayer))
    if len(path) + 2 * distance < 4000:  # some of what was eaten would still be standing
        assert np.array_equal(left, stayed)
        assert stayed.sum() < untouched.region(*grazed).has("herb").sum()
    else:
        assert left.sum() == pytest.approx(stayed.sum(), rel=0.1)


def test_the_size_of_the_pool_changes_nothing(monkeypatch):
    def run(spare):
        monkeypatch.setattr(land_module, "SPARE_SLOTS", spare)
        env = gym.make("ecoenvs/Climate-v0", observation="symbols")
        env.reset(seed=6)
        actions = np.repeat(np.random.default_rng(0).integers(1, 5, 40), 100)
        views = [env.step(action)[0]["view"] for action in actions]
        return np.array(views), env.unwrapped.batch.worlds["land.plots"].shape[1]

    (tiny, grown_to), (huge, _) = run(0), run(500)
    assert np.array_equal(tiny, huge)
    assert 4 < grown_to < 60


def test_an_agent_sees_the_land_that_a_world_of_the_same_seed_has():
    env = gym.make("ecoenvs/Climate-v0", observation="symbols", phase=0, view_radius=20)
    region = ecoenvs.World(7).region(-20, -20, 41, 41)
    assert np.array_equal(env.reset(seed=7)[0]["view"], region.items + region.water)


@pytest.mark.parametrize("keywords", [{}, {"size": 96, "view_radius": 7}, {"size": 50}])
def test_a_lone_agents_sightings_change_nothing(keywords):
    def run(sightings):
        envs = gym.make_vec("ecoenvs/Climate-v0", 8, max_episode_steps=230, phase=0, **keywords)
        envs.unwrapped.batch.worlds.resize("land.sightings", sightings)
        envs.reset(seed=6)
        actions = np.repeat(np.random.default_rng(0).integers(1, 5, (20, 8)), 30, axis=0)
        return np.array([envs.step(row)[0] for row in actions])

    assert np.array_equal(run(4), run(0))


def test_a_forager_feels_each_change_of_rain_at_its_step_and_not_at_the_next_tick():
    def felt(steps):
        return [env.step(0)[4]["rain"] for _ in range(steps)]

    pulse = {"kind": "pulse", "wet_steps": 123, "dry_steps": 210}
    env = gym.make("ecoenvs/Climate-v0", precipitation=pulse, phase=0)
    env.reset(seed=0)
    world = ecoenvs.World(0, precipitation=pulse)
    assert felt(720) == [world.rain(t=t) for t in range(1, 721)]
    env.unwrapped.set_precipitation(0.37)
    assert felt(60) == [0.37] * 60
