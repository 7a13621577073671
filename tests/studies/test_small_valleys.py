"""The studies of cooperation and of niche construction, and the small valleys that they share."""

import numpy as np
import pytest
from scipy.stats import entropy
from study_runs import SEED

from ecoenvs.studies import cooperation, niche_construction
from ecoenvs.studies.helpers.small_valleys import SmallValley
from ecoenvs.world.rain.patterns import Pulse

SEEDS = range(SEED, SEED + 2)


def founded(land, **changes):
    valley = SmallValley(f"rift-valley-{land}", changes, SEED)
    valley.found_at_random(0)
    return valley


@pytest.mark.parametrize("land", ["hunters", "givers", "farmers"])
def test_just_the_actions_and_the_neutral_output_start_low(land):
    valley = founded(land)
    means = {name: values.mean() for name, values in valley.watch(2).outputs.items()}
    low = {name for name, mean in means.items() if mean < -2}
    assert low == {*valley.model.actions, "value"} - {"north", "east", "south", "west"}


def test_a_knock_out_takes_one_action_and_one_sense_from_half_of_the_founders():
    valley = founded("givers")
    valley.found_from(valley.genomes()[:1], 0, ["give", "heard 1"])
    inputs, outputs = valley.brain.inputs(valley.model), valley.brain.outputs(valley.model)
    lost = [outputs.index("heard 1"), outputs.index("give")]
    for name, rows in {
        "input_weights": [inputs.index("heard 1")],
        "output_weights": lost,
        "output_bias": lost,
        "hidden_bias": [],
    }.items():
        without, intact = valley.runner.minds[name][:2]
        assert sorted(set(np.nonzero(without != intact)[0])) == rows
        expected = [0, -8] if name == "output_bias" else 0
        assert np.allclose(without[rows], expected, atol=1e-3)
    with pytest.raises(ValueError, match=r"no input or output \['sing'\]"):
        valley.without(valley.genomes(), ["sing"])


def test_in_a_contest_those_who_cannot_see_food_are_outbred():
    valley = founded("hunters")
    valley.live(1, 2000)
    genomes = valley.genomes()
    assert valley.contest(genomes, ["plant"], 1000, 0) < 0.1
    assert 0.25 < valley.contest(genomes, ["value"], 1000, 0) < 0.75


def test_watched_chances_add_up_to_the_deeds_that_are_counted():
    watched, counted = founded("givers"), founded("givers")
    chances, censuses = watched.watch(100).chances["call 1"], counted.live(4, 25)
    assert censuses.counts["gave_call_1"].sum() == watched.totals()["gave_call_1"] > 50
    assert censuses.rate("gave_call_1", slice(None)) == pytest.approx(
        1000 * chances.mean(), rel=0.25
    )


def test_what_a_call_tells_is_its_mutual_information():
    danger = np.arange(100) < 20
    assert cooperation.information(1.0 * danger, danger) == pytest.approx(1)
    assert cooperation.information(np.full(100, 0.3), danger) == pytest.approx(0)
    joint = np.array([[0.2 * 0.7, 0.2 * 0.3], [0.8 * 0.1, 0.8 * 0.9]])
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    expected = entropy(joint.ravel(), apart.ravel()) / entropy([0.2, 0.8])
    assert cooperation.information(np.where(danger, 0.7, 0.1), danger) == pytest.approx(expected)


def test_giving_evolves_among_kin_and_not_among_strangers():
    design = cooperation.CooperationDesign(giving_steps=20_000, contest_steps=1, watched_steps=50)
    kin, mixed = (
        cooperation.evolve(design, cooperation.Treatment("givers", name), SEEDS)["chance_when_apt"]
        for name in ("kin", "mixed")
    )
    assert kin.mean() > 0.1 > mixed.max()


def test_sowing_evolves_only_if_bushes_fruit():
    design, rain = niche_construction.NicheDesign(cycles=8), Pulse(wet=0.5, dry=0.5)
    real, sham = (
        niche_construction.evolve(design, rain, kind, SEEDS)[0] for kind in ("sowing", "sham")
    )
    assert real["seeds_sown"].mean() > 0.4 > sham["seeds_sown"].mean()
    assert not sham["crop_share"].any() and not real["births_refused"].any()
