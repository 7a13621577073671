"""Lineages that compete by births under pulsed rain."""

import math

import numpy as np
import pytest

from ecoenvs.evolution.evaluate.births import NewWorld
from ecoenvs.studies import variability_selection as study
from ecoenvs.studies.helpers.food_supply import food_supply

DESIGN = study.VariabilityDesign(founders=75, size=96, steps=8000)
TRIALS = study.TRIALS | study.KNOCK_OUTS


def founded(name, rain):
    world = study.population(DESIGN, TRIALS[name], rain)
    genomes = study.founders(DESIGN, TRIALS[name], 2)
    world.populate(NewWorld(2, world.settings.alleles(genomes)))
    return world


def compete(name, period, measure):
    return study.compete(DESIGN, TRIALS[name], DESIGN.pulse(period, 0.8), range(2, 4))[measure]


def test_matched_climates_grow_the_same_food_and_those_of_the_same_mean_rain_do_not():
    def supply(rain):
        return food_supply(rain, range(10, 16), 128, **study.LAND).mean()

    climates = study.matched_climates(DESIGN.replace(periods=(200, 16000)), range(6))
    assert supply(climates[200]) == pytest.approx(supply(climates[16000]), rel=0.1)
    assert supply(climates[study.STEADY]) == pytest.approx(supply(climates[16000]), rel=0.1)
    assert supply(DESIGN.pulse(200, DESIGN.wet)) > 1.3 * supply(climates[16000])


def test_lineages_start_equal_and_tell_nothing_of_the_neutral_gene():
    alleles = (5 * study.founders(DESIGN, TRIALS["rain"], 2)[: DESIGN.founders]).astype(int)
    assert np.unique(alleles, axis=0, return_counts=True)[1].tolist() == [3] * 25
    shares = study.census(founded("rain", 0.7), TRIALS["rain"])
    assert list(shares.values()) == [0.2] * 10


def test_the_soils_drought_follows_the_rains_by_the_time_that_it_takes_to_dry():
    world = founded("soil", DESIGN.pulse(8000, 0.9))
    row, droughts = world.runner.worlds.row(), {"rain": [], "soil": []}
    for step in range(0, 8000, study.TICK):
        world.live_until(step)
        for kind, steps in droughts.items():
            steps += [step] * study.is_drought(row, kind)
    assert droughts["rain"] == list(range(2000, 6000, study.TICK))
    lag = study.TICK * math.log((0.5 - 0.35) / (0.9 - 0.35)) / math.log(1 - 0.03)
    assert droughts["soil"][0] == pytest.approx(2000 + lag, abs=study.TICK)
    assert droughts["soil"][-1] == pytest.approx(6000, abs=study.TICK)


def test_the_cells_from_a_birthplace_are_those_that_the_body_has_gone():
    world = founded("descendants", 0.7)
    state = world.runner.worlds

    def places():
        return np.column_stack([state["x"][0], state["y"][0]])

    start = places()
    world.live_until(299)
    end = places()
    world.live_until(300)  # a mind feels each move in the step after it
    founders = [slot for slot in world.living() if state["id"][0, slot] < DESIGN.founders]
    reckoned = world.runner.minds["from_birthplace"][founders]
    assert len(founders) > 50 and abs(reckoned).mean() > 5
    assert not ((reckoned - (end - start)[founders]) % DESIGN.size).any()


def test_a_short_range_keeps_foragers_near_their_birthplaces():
    def cells(home_range):
        genes = {"range": {"sets": {"policy.home_range": [home_range] * 2}}}
        trial, design = TRIALS["descendants"].but({"genes": genes}), DESIGN.replace(steps=2000)
        return study.compete(design, trial, 0.7, range(2, 3))["cells from birthplace"][0, -1]

    assert 3 * cells(5) < cells(320)


def test_learning_spreads_only_if_the_rain_changes_slowly_and_it_can_learn():
    assert compete("rain", 4000, "learning")[:, -1].min() > 0.5
    assert compete("no learning", 4000, "learning")[:, -1].max() < 0.2
    assert compete("rain", 200, "neither")[:, -1].min() > 0.8


def test_a_split_needs_both_extremes():
    assert study.split(np.array([0.1, 0.1, 0.9, 0.9])) == 1
    assert study.split(np.array([0.1, 0.5, 0.5, 0.9])) == 0.5
    assert study.split(np.array([0.1, 0.1, 0.1, 0.5])) == 0
