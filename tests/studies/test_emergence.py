"""The study of emergence: knock-outs of brains with known habits, and verdicts on made-up data."""

import numpy as np
import pytest
from experiments import evolve
from study_runs import by_id, stored_verdicts

from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.studies import emergence
from ecoenvs.studies.emergence import BEHAVIOURS, CONFIG, EmergenceDesign, Outcome
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.lineages import NEUTRAL

SMALL = EmergenceDesign(founders=60, censuses=2, census_steps=1, test_worlds=6, more_censuses=5)


@pytest.fixture(scope="module")
def outputs():
    organism = evolve(CONFIG, **SMALL.settings()).best.decoder.organisms[0]
    return organism.policy.outputs(organism.env)


def designed(outputs, biases, when_thirsty=0):
    """A run too short for any births, whose brains have these biases and no other weights."""
    start = [biases.get(output, 0) for output in outputs]
    genes = {"memory.output_bias": {"start": start, "spread": 0}}
    genes["memory.output_weights"] = genes["memory.company_weights"] = {"spread": 0}
    genes["memory.reflex_weights"] = {"start": 0, "spread": 0}
    genes["memory.reflex_bias"] = {"start": -24, "spread": 0}
    thirst = [when_thirsty * (output == "water") for output in outputs]
    genes["memory.drive_weights"] = {"start": [thirst, [0] * len(outputs)], "spread": 0}
    return evolve(CONFIG, **SMALL.settings(), genes=genes)


def test_the_defaults_are_the_shipped_config():
    shipped, ours = (read_experiment(CONFIG, one) for one in ({}, EmergenceDesign().settings()))
    assert ours.described() == shipped.described()


def test_a_knock_out_harms_only_brains_that_use_the_sense(outputs):
    walks = {"going on": 1, "turning back": -3, "stay": -4, "hunt": -4, "call": -4}
    run = designed(outputs, walks | {"jelly_bean": 6, "banana": 6, "value": 2})
    design = SMALL.replace(behaviours=("foraging", "water"), test_worlds=3, test_steps=300)
    outcome = emergence.measure(design, run, seed=0)
    assert estimate(outcome.harms["foraging", "knock-out"]).low > design.least_harm
    for unused in ("foraging", "sham"), ("water", "knock-out"):
        assert abs(outcome.harms[unused]).max() < 0.05
    found = [outcome.biases[name][-1] for name in ("foraging", "water", NEUTRAL)]
    assert found == pytest.approx([6, 0, 2], abs=0.001)
    few_steps_on = dict.fromkeys(("brains", "blind to game", *emergence.SCRIPTS), design.founders)
    assert emergence.live_on(design, run, 0) == pytest.approx(few_steps_on, abs=1)


def test_thirst_for_water_counts_with_the_bias_towards_it(outputs):
    found = emergence.biases(designed(outputs, {"water": -1, "predator": -2}, when_thirsty=5))
    assert [found[name][-1] for name in ("water", "predators")] == pytest.approx([4, -2], abs=0.001)


def test_the_neutral_gene_changes_nothing(outputs):
    low, high = (
        designed(outputs, {"value": value}).assay(steps=200, worlds=1) for value in (-8, 8)
    )
    assert low.individuals["deeds"]["ate_plant"].any()
    assert low.individuals["deeds"].tobytes() == high.individuals["deeds"].tobytes()


def made_up(seed, harm=0.5, to_founders=0.0, sham=0.0, selection=4, alive=300, depth=200):
    rng = np.random.default_rng(seed)
    means = dict(zip(emergence.TREATMENTS, (harm, sham, to_founders), strict=True))
    harms = {(name, one): rng.normal(means[one], 0.02, 10) for name in BEHAVIOURS for one in means}
    ends = dict.fromkeys(BEHAVIOURS, selection) | {"predators": -selection, NEUTRAL: 0}
    biases = {name: rng.normal([0, end], 0.1) for name, end in ends.items()}
    last = np.array([(200,), (depth,)], [("depth", float)])
    return Outcome(np.array([[0, 0], [500, alive + 100], [100, alive - 100]]), last, biases, harms)


def judged(odd_seeds=10, brains=(390, 400, 410), blind=(250, 260, 240), **odd):
    outcomes = [made_up(seed, **odd if seed < odd_seeds else {}) for seed in range(10)]
    longer = {"brains": np.array(brains), "reference": np.full(3, 420), "gatherer": np.full(3, 300)}
    populations = emergence.judge_populations(outcomes, longer | {"blind to game": np.array(blind)})
    return by_id([*populations, *emergence.judge_behaviours(EmergenceDesign(), outcomes)])


def each(ending):
    return {name + ending for name in BEHAVIOURS}


@pytest.mark.parametrize(
    ("changes", "failing"),
    [
        ({}, set()),
        ({"harm": 0.05}, each("") | {"all-behaviours"}),
        ({"harm": 0.05, "odd_seeds": 2}, set()),
        ({"harm": 0.05, "odd_seeds": 3}, {"all-behaviours"}),
        ({"to_founders": 0.6}, each("-evolved") | {"all-behaviours"}),
        ({"sham": 0.3}, {"sham"}),
        ({"selection": -1}, each("-gene")),
        ({"alive": 190, "odd_seeds": 1}, set()),
        ({"alive": 190, "odd_seeds": 2}, {"holds-the-valley"}),
        ({"depth": 90, "odd_seeds": 2}, {"holds-the-valley"}),
        ({"brains": (300, 305, 310)}, {"near-reference"}),
        ({"blind": (440, 450, 460)}, {"hunting"}),
    ],
)
def test_each_claim_fails_for_its_own_reason(changes, failing):
    expected = {one: "failed" if one in failing else "held" for one in stored_verdicts("emergence")}
    assert judged(**changes) == expected


def test_long_runs_must_be_among_the_runs():
    with pytest.raises(ValueError, match="only 2 runs"):
        EmergenceDesign(runs=2)
