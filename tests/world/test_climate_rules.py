"""Rain rules the world, and each mechanism does its part."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

import ecoenvs

WET, DRY = 0.9, 0.2
TICK = 50
AREA = (-192, -192, 384, 384)


def land(precipitation, seed=0, **keywords):
    return ecoenvs.World(seed, precipitation=precipitation, **keywords).region(*AREA)


def food(region):
    return region.has("jelly_bean") | region.has("banana")


def followed(area=AREA, **keywords):
    world = ecoenvs.World(**keywords)
    world.follow(*area)
    return world


def history(world, ticks, area=AREA):
    for _ in range(ticks):
        world.advance(TICK)
        yield world.region(*area)


def water_after_change(before, after, ticks, **keywords):
    world = ecoenvs.World(precipitation=before, **keywords)
    world.set_precipitation(after)
    return np.array([region.water.mean() for region in history(world, ticks)])


def ticks_to_half(series):
    share = np.maximum.accumulate((series - series[0]) / (series[-1] - series[0]))
    return np.interp(0.5, share, np.arange(len(series)))


def neighbours(mask, side=3):
    return ndimage.convolve(mask.astype(int), np.ones((side, side), int), mode="wrap") - mask


@pytest.mark.parametrize("seed", range(3))
def test_steady_wet_has_thrice_the_water_and_twice_the_food(seed):
    wet, dry = land(WET, seed), land(DRY, seed)
    assert wet.water.sum() >= 3 * dry.water.sum() > 0
    assert food(wet).sum() >= 2 * food(dry).sum() > 0


def test_some_lakes_outlast_a_drought_and_the_rest_return():
    world = followed()
    world.advance(2950)
    before = world.region(*AREA).water
    always = np.all([region.water for region in history(world, 100)], axis=0)
    drought = world.region(*AREA).water
    world.advance(3000)
    after = world.region(*AREA).water
    assert np.bincount(ndimage.label(always)[0].ravel())[1:].max() >= 50
    assert drought.sum() < before.sum() / 3
    assert (before & after).sum() / (before | after).sum() > 0.85


def test_lakes_rise_at_least_twice_as_fast_as_they_fall():
    world = followed()
    world.advance(7900)
    water = np.array([region.water.mean() for region in history(world, 161)])
    assert 2 * ticks_to_half(water[:61]) <= ticks_to_half(water[60:])


def test_lakes_break_into_pieces_as_they_shrink():
    world = followed()
    world.advance(2950)
    lakes, _ = ndimage.label(world.region(*AREA).water)
    world.advance(1500)
    ponds, _ = ndimage.label(world.region(*AREA).water)
    sizeable = np.bincount(ponds.ravel())[ponds] >= 5
    large = [lake for lake, cells in enumerate(np.bincount(lakes.ravel())) if lake and cells > 500]
    pieces = [len(set(ponds[(lakes == lake) & sizeable]) - {0}) for lake in large]
    assert np.mean(pieces) > 2


def test_lone_water_dies_sooner_than_clustered_water_at_the_same_height():
    regions = list(history(followed(precipitation=0.5), 20))
    height = regions[0].elevation
    shore = np.abs(height - np.quantile(height, regions[0].water.mean())) < 0.03
    died = {"lone": [], "clustered": []}
    for before, after in itertools.pairwise(regions):
        company = neighbours(before.water)
        for kind, which in (("lone", company <= 1), ("clustered", company >= 6)):
            died[kind] += list(~after.water[before.water & shore & which])
    assert min(map(len, died.values())) > 200
    assert np.mean(died["lone"]) > 2 * np.mean(died["clustered"])


def test_without_the_humidity_buffer_lakes_dry_faster():
    buffered = water_after_change(WET, DRY, 160)
    bare = water_after_change(WET, DRY, 160, soil_drying=1.0)
    assert bare[-1] == pytest.approx(buffered[-1], rel=0.1)
    assert bare[10] < buffered[10] / 3


@pytest.mark.parametrize("rain", [WET, DRY])
def test_food_is_denser_near_water(rain):
    region = land(rain)
    distance = ndimage.distance_transform_cdt(~region.water)
    near, far = (
        food(region)[cells].mean() for cells in ((distance > 0) & (distance <= 2), distance > 6)
    )
    assert near > 1.5 * far


def test_food_is_denser_near_bigger_lakes():
    region = ecoenvs.World(precipitation=0.5).region(0, 0, 768, 768)
    lakes, _ = ndimage.label(region.water)
    distance, nearest = ndimage.distance_transform_cdt(~region.water, return_indices=True)
    size, shore = np.bincount(lakes.ravel())[lakes[*nearest]], (distance > 0) & (distance <= 2)
    assert (
        food(region)[shore & (size > 200)].mean() > 1.3 * food(region)[shore & (size < 10)].mean()
    )


def test_food_is_denser_near_trees_and_because_of_them():
    def gain(region):
        inland = ndimage.distance_transform_cdt(~region.water) > 6
        trees = neighbours(region.has("tree"), 9)
        return (
            food(region)[inland & (trees >= 3)].mean() / food(region)[inland & (trees == 0)].mean()
        )

    assert gain(land(WET)) > 5
    assert gain(land(WET, items={"banana": {"near": {}}, "jelly_bean": {"near": {}}})) < 1.5


def test_food_dies_of_age():
    herb = {"name": "herb", "intensity": -5, "lifetime": 20 * TICK}
    standing = np.array(
        [
            r.has("herb")
            for r in history(followed(precipitation=0, water_table=-5, items=[herb]), 45)
        ]
    )
    born = standing[10] & ~standing[9]
    lives = np.argmin(standing[10:, born], axis=0)
    assert born.sum() > 30
    assert lives.min() >= 10 and np.quantile(lives, 0.9) <= 20


def test_food_dies_of_drought_long_before_its_time():
    def survivors(rain):
        world = followed(precipitation=WET, soil_drying=1.0, items={"banana": {"lifetime": 5000}})
        before = world.region(*AREA).has("banana")
        world.set_precipitation(rain)
        world.advance(2 * TICK)
        return world.region(*AREA).has("banana")[before].mean()

    assert survivors(WET) > 0.9
    assert survivors(DRY) < 0.1


def test_floods_drown_plants():
    world = followed(precipitation=DRY, soil_wetting=1.0, items={"jelly_bean": {"lifetime": 5000}})
    before = world.region(*AREA).has("jelly_bean")
    world.set_precipitation(WET)
    world.advance(6 * TICK)
    after = world.region(*AREA)
    assert after.water[before].mean() > 0.5
    assert not after.items[after.water].any()


@pytest.mark.parametrize(
    "rain",
    [
        lambda t, x, y: WET if x >= 0 else DRY,
        {"kind": "gradient", "wet": WET, "dry": DRY, "width": 1},
        {"kind": "array", "values": [[[DRY, WET]]], "width": 16},
    ],
)
def test_rain_that_differs_by_place_gives_each_place_the_land_of_its_own_rain(rain):
    split = land(rain)
    for half, same_rain in ((np.s_[:, :160], land(DRY)), (np.s_[:, 224:], land(WET))):
        assert (split.water[half] == same_rain.water[half]).mean() > 0.999
        assert (split.items[half] == same_rain.items[half]).mean() > 0.999


@pytest.mark.parametrize("intensity", [-6.0, -3.0])
@pytest.mark.parametrize("lifetime", [50, 400, 5000])
def test_an_items_intensity_is_the_log_of_its_density(intensity, lifetime):
    herb = {"name": "herb", "intensity": intensity, "lifetime": lifetime}
    region = ecoenvs.World(precipitation=0, water_table=-5, items=[herb]).region(0, 0, 1024, 1024)
    assert region.has("herb").mean() == pytest.approx(1 - np.exp(-np.exp(intensity)), rel=0.05)


def test_terrain_has_mean_zero_and_variance_one():
    elevation = ecoenvs.World().region(0, 0, 1024, 1024).elevation
    assert abs(elevation.mean()) < 0.08
    assert elevation.std() == pytest.approx(1, abs=0.05)
