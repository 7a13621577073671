"""Laid items follow their distribution, whatever order the land is seen in."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

import ecoenvs
from ecoenvs.api.world import create
from ecoenvs.envs.jelly_bean.items import STANDARD_ITEMS
from ecoenvs.world.interactions import Box, Cross, noise
from ecoenvs.world.static_items.energies import pair_energy
from ecoenvs.world.static_items.sampler import WIDEST_FRAME


def world(items, seed=0, **keywords):
    laid = [{"name": name, "laid": True, **rest} for name, rest in items.items()]
    return ecoenvs.World(seed, climate=False, items=laid, **keywords)


def standard(seed=0, **keywords):
    return ecoenvs.World(seed, climate=False, items=STANDARD_ITEMS, **keywords)


@pytest.fixture(scope="module")
def wide():
    return standard().region(-1056, -1056, 2048, 2048)


def test_a_fast_mixing_world_has_the_statistics_of_the_original():
    a = {"a": Box(5, 20, -0.5, -0.1), "b": Box(3, 10, 0.5, -0.2)}
    b = {"b": Box(3, 17, 0.2, -0.3)}
    items = {"a": {"intensity": -3, "interactions": a}, "b": {"intensity": -3.5, "interactions": b}}
    region = world(items, size=704).region(0, 0, 704, 704)
    for name, density, error, distance in (("a", 0.0293, 2e-4, 3.34), ("b", 0.0215, 3e-4, 3.5)):
        places = np.argwhere(region.has(name))
        nearest = KDTree(places, boxsize=704).query(places, k=2)[0][:, 1]
        assert region.has(name).mean() == pytest.approx(density, abs=3 * error)
        assert nearest.mean() == pytest.approx(distance, abs=0.06)


def test_a_tiny_world_matches_exact_enumeration():
    """Every kind of function at once, on a torus of 3 x 3, whose 4^9 layouts can be listed."""
    cross = 0.5, 0.9, 0.7, -0.4, -0.6, 0.3
    items = {
        "a": {"intensity": -0.5, "interactions": {"a": Box(2, 3, -0.4, 0.2)}},
        "b": {
            "intensity": 0.5,
            "rings": {"depth": 2, "scale": 1},
            "interactions": {
                "a": Cross(*cross, stretch=0.6, scale=1),
                "b": Cross(1, 1, 0.2, 0, -0.3, 0),
            },
        },
        "c": {"intensity": -0.2, "rings": {"depth": -1, "scale": 2, "shift": 3}},
    }
    cells = [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    layouts = np.array(list(itertools.product(range(4), repeat=9)))
    energy = np.zeros(len(layouts))
    for i, (x, y) in enumerate(cells):
        far = int(math.hypot(x, y))
        energy += np.array([0, -0.5, 0.5 - 2 * noise(far, 1), noise(far + 3, 2) - 0.2])[
            layouts[:, i]
        ]
        stretch = 0.6 * noise(x, 1)
        for j, (other_x, other_y) in enumerate(cells):
            in_line, pair = x == other_x or y == other_y, np.zeros((4, 4))
            pair[1, 1], pair[2, 2] = (-0.4, 0.2) if in_line else (0.2, -0.3)
            if cross[1] + stretch >= 1:
                pair[2, 1] = cross[(2 if in_line else 4) + (cross[0] + stretch < 1)]
            energy += (i != j) * pair[layouts[:, i], layouts[:, j]]
    chances = np.exp(energy) / np.exp(energy).sum()

    tiny, samples = world(items, size=3, proposals=200), []
    for seed in range(4000):
        create(tiny._lands.row(), np.uint64(seed))
        samples.append(np.maximum(tiny.region(-1, -1, 3, 3).items.ravel(), 1) - 1)

    def features(layouts):
        """Whether each cell holds each type. Their products tell of each pair of cells."""
        holds = (layouts[:, :, None] == np.arange(1, 4)).reshape(len(layouts), -1)
        return holds.astype(np.float32)

    exact = features(layouts).T @ (features(layouts) * chances[:, None])
    seen = features(np.array(samples)).T @ features(np.array(samples)) / len(samples)
    errors = np.sqrt(exact * (1 - exact) / len(samples)) + 1e-9
    assert np.abs((seen - exact) / errors).max() < 4.2  # the most of 351 normal deviates


@pytest.mark.parametrize("size", [None, 7, 45, 127])
def test_the_fields_are_the_sums_of_what_lies_in_the_frame(size):
    """So dense that counts outgrow their bytes, and so wide that stamps meet round the frame."""
    a = {"a": Cross(2, 33, 0.01, -0.002, 0.003, -0.001), "b": Box(3, 90, -0.2, 0.004)}
    dense = world({"a": {"intensity": 1, "interactions": a}, "b": {"intensity": 0}}, size=size)
    dense.region(0, 0, 1, 1)
    layout, items = dense._lands.row().layout, dense.landscape.items
    side, kinds = layout.frame["width"], layout.params.kinds
    draft = layout.draft.reshape(WIDEST_FRAME, -1)[:side, :side]
    for field, kind in enumerate(kinds):
        expected = np.full(draft.shape, int(kind["intensity"] / kind["unit"]))
        for item, other in zip(items, kinds, strict=True):
            energy = np.rint(pair_energy(item, items[field], size) / kind["unit"])
            for (y, x), value in np.ndenumerate(energy.astype(int)):
                shift = y - len(energy) // 2, x - len(energy) // 2
                expected += value * np.roll(draft == other["code"], shift, (0, 1))
        strips = layout.odds[field] + kind["common"] * layout.counts[field].astype(int)
        assert np.array_equal(np.hstack(strips)[:side, :side].astype(np.int32), expected)
    assert draft.any()


def test_a_type_that_interacts_with_nothing_has_a_logistic_density_in_rings():
    rings = {"depth": 4, "scale": 50, "shift": 7}
    has = world({"a": {"intensity": 1, "rings": rings}}).region(-256, -256, 512, 512).has("a")
    far = np.hypot(*np.indices(has.shape) - 256).astype(int)
    for distance in range(40, 250, 15):
        expected = 1 / (1 + math.exp(4 * noise(distance + 7, 50) - 1))
        assert has[abs(far - distance) <= 2].mean() == pytest.approx(expected, abs=0.04)


BANDS = {
    "banana": (0.0143, 0.0193),
    "onion": (0.0427, 0.0447),
    "jelly_bean": (0.0135, 0.0194),
    "wall": (0.0029, 0.0062),
    "tree": (0.0396, 0.0475),
    "truffle": (0.0046, 0.0054),
}


def test_the_standard_world_lies_within_a_quarter_of_the_bands_of_the_original(wide):
    for name, (least, most) in BANDS.items():
        assert 0.75 * least < wide.has(name).mean() < 1.25 * most, name


def test_the_standard_world_has_no_seams(wide):
    for name, turn in itertools.product(("tree", "jelly_bean"), (np.asarray, np.transpose)):
        has = turn(wide.has(name))
        by_strip = has.reshape(len(has), -1, 16, 4).mean(axis=(0, 1, 3))
        assert np.abs(by_strip / has.mean() - 1).max() < 0.35


def spacing(has, join, least):
    """The usual distance from a clump to the nearest other."""
    labels, count = ndimage.label(ndimage.maximum_filter(has, join))
    big = np.flatnonzero(ndimage.sum_labels(has, labels, range(count + 1)) >= least)
    centres = np.array(ndimage.center_of_mass(has, labels, big))
    return np.median(KDTree(centres).query(centres, k=2)[0][:, 1])


def test_the_standard_world_has_groves_with_truffles_and_clumps_of_food(wide):
    part = np.s_[:768, :768]
    trees, food = wide.has("tree")[part], (wide.has("banana") | wide.has("jelly_bean"))[part]
    assert 28 < spacing(trees, 5, 20) < 45
    assert 10 < spacing(food, 3, 3) < 15
    assert ndimage.maximum_filter(trees, 3)[wide.has("truffle")[part]].mean() > 0.9


@pytest.mark.parametrize("size", [None, 45, 100, 130, 255, 300])
def test_walls_keep_their_distance_across_tiles_and_round_a_torus(size):
    walls = {
        "wall": {"intensity": -3, "interactions": {"wall": Cross(20, 40, 8, -1000, -1000, -1)}}
    }
    side = size or 512
    places = np.argwhere(world(walls, size=size).region(0, 0, side, side).has("wall"))
    apart = abs(places[:, None] - places)
    apart = np.minimum(apart, size - apart) if size else apart
    far, in_line = apart.max(axis=2), apart.min(axis=2) == 0
    assert len(places) > 10
    assert not ((far <= 20) & ~in_line).any()
    assert not ((far > 20) & (far <= 40) & in_line).any()


def test_an_interaction_keeps_the_longest_reach():
    lonely = {"a": {"intensity": 0, "interactions": {"a": Cross(64, 64, -500, 0, -500, 0)}}}
    places = np.argwhere(world(lonely, proposals=2).region(-400, -400, 800, 800).has("a"))
    assert KDTree(places).query(places, k=2, p=np.inf)[0][:, 1].min() == 65


@given(st.lists(st.tuples(*[st.integers(-1056, 940)] * 2), min_size=1, max_size=2))
@settings(max_examples=10)
def test_the_map_is_the_same_in_whatever_order_it_is_seen(wide, corners):
    fresh = standard()
    for x, y in corners:
        expected = wide.items[y + 1056 :, x + 1056 :][:40, :50]
        assert np.array_equal(fresh.region(x, y, 50, 40).items, expected)


def test_seeds_differ_and_far_land_is_as_rich():
    maps = [standard(seed).region(2**43, -(2**43), 192, 192) for seed in (0, 1)]
    assert not np.array_equal(maps[0].items, maps[1].items)
    assert 0.01 < maps[0].has("jelly_bean").mean() < 0.025


def test_laid_items_lie_beside_plants_and_under_lakes():
    stone = {"laid": True, "intensity": -2, "interactions": {"stone": Box(4, 9, -1, 0.2)}}
    area = -100, -100, 200, 200
    laid = world({"stone": stone}).region(*area).has("stone")
    mixed, plain = ecoenvs.World(items={"stone": stone}), ecoenvs.World()
    mixed.follow(*area)
    plain.follow(*area)
    hidden = []
    for _ in range(3):
        ours, theirs = mixed.region(*area), plain.region(*area)
        assert np.array_equal(ours.water, theirs.water)
        assert np.array_equal(ours.has("stone"), laid & ~ours.water)
        assert np.array_equal(ours.has("tree"), theirs.has("tree") & ~laid)
        hidden.append((laid & ours.water).sum())
        mixed.advance(2900)
        plain.advance(2900)
    assert hidden[1] > 1.5 * hidden[2] > 0


@pytest.mark.parametrize(
    ("item", "complaint"),
    [
        ({"laid": True, "interactions": {"x": {"box": [1, 5000, 0, 1]}}}, "reaches 70 cells"),
        ({"laid": True, "interactions": {"x": {}}}, "either box"),
        ({"laid": True, "interactions": {"tree": {"box": [1, 5, 0, 1]}}}, "the laid items are"),
        ({"interactions": {"x": {"box": [1, 5, 0, 1]}}}, "only with laid = true"),
        ({"laid": True, "lake": 3}, "only with laid = false"),
        ({"costs": {"gold": 1}}, "requires or costs"),
    ],
)
def test_impossible_items_are_refused(item, complaint):
    with pytest.raises(ValueError, match=complaint):
        ecoenvs.World(items={"x": item})


def test_what_needs_a_climate_is_refused_without_one():
    with pytest.raises(ValueError, match="cannot grow with climate off"):
        ecoenvs.World(climate=False)
    with pytest.raises(ValueError, match="set climate to true"):
        standard(precipitation=0.5)
