"""The World AL study: its statistics, its populations, and its verdicts either way round."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from study_runs import by_id, stored_verdicts

import ecoenvs
from ecoenvs.envs.world_al.env import WorldAL
from ecoenvs.envs.world_al.rules import ENERGY, HEALTH
from ecoenvs.evolution.search.births_run import LastDeath
from ecoenvs.studies import study, world_al
from ecoenvs.studies.helpers import al_populations as populations
from ecoenvs.studies.helpers.survival import Survival, log_rank

DESIGN = world_al.WorldALDesign()


def followed(lifetimes, cap):
    return Survival(np.minimum(lifetimes, cap), np.greater(lifetimes, cap))


lifetimes = st.lists(st.integers(1, 12), min_size=2, max_size=12)


@given(lifetimes, lifetimes)
def test_the_log_rank_test_compares_deaths_with_those_expected(first, second):
    first, second, spared, variance = np.array(first), np.array(second), 0.0, 0.0
    for step in range(1, 11):
        ours, theirs = (first >= step).sum(), (second >= step).sum()
        deaths, at_risk = (first == step).sum() + (second == step).sum(), ours + theirs
        if at_risk > 1:
            spared += deaths * ours / at_risk - (first == step).sum()
            variance += deaths * ours * theirs * (at_risk - deaths) / at_risk**2 / (at_risk - 1)
    z = spared / variance**0.5 if variance else 0
    assert log_rank(followed(first, 10), followed(second, 10)).z == pytest.approx(z, abs=1e-9)


def test_a_population_lasts_as_long_as_it_does_in_evolve():
    decoder = populations.decoder_for("ERL", 0.6, seed=3)
    fates = populations.follow(decoder, range(3), (0, 100, 50_000))
    with pytest.raises(LastDeath) as death:
        ecoenvs.evolve(decoder.experiment.described(), life={"steps": 5000}, worlds=3, threads=1)
    assert [fate.steps for fate in fates] == death.value.lasted.tolist()
    assert [list(fate.samples) for fate in fates] == [[0, 100]] * 3


def test_only_strategies_that_evolve_gain_new_genomes():
    for name, strategy in populations.STRATEGIES.items():
        (fate,) = populations.follow(populations.decoder_for(name, 0.1), [0], (0, 600))
        before, after = ({*map(bytes, sample.alleles)} for sample in fate.samples.values())
        assert bool(after - before) == strategy.evolves


def test_the_chance_of_approach_is_what_the_policy_does():
    act, moves = ecoenvs.policy(WorldAL(), "erl"), []
    weights = np.random.default_rng(0).uniform(-2, 2, (1, 2, 28))
    act.mind.action_weights[:] = weights[0]
    for direction, entry in enumerate(populations.inputs_for("carnivore")):
        seen = np.zeros(27, np.float32)
        seen[[entry, ENERGY, HEALTH]] = 1, 0.5, 1
        moves += [act(seen) == direction for _ in range(1500)]
    chance = populations.chance_of_approach(weights, "carnivore")
    assert np.mean(moves) == pytest.approx(chance, abs=0.02) and abs(chance - 0.25) > 0.04


def made_up_survivals(order_at):
    """Each strategy lasts five times as long as the next."""
    rng = np.random.default_rng(0)
    return {
        metabolism: {
            name: followed(rng.exponential(4e6 / 5**rank, 60), DESIGN.cap)
            for rank, name in enumerate(order_at(metabolism))
        }
        for metabolism in DESIGN.all_metabolisms()
    }


def test_orderings_hold_or_fail_by_metabolism():
    papers = list(populations.STRATEGIES)
    for order, verdict in ((papers, "held"), (papers[::-1], "failed")):
        claims = world_al.judge_survival(DESIGN, made_up_survivals(lambda _, order=order: order))
        assert set(by_id(claims).values()) == {verdict}

    swapped = made_up_survivals(lambda value: ["L", "ERL", *"EFB"] if value == 0.25 else papers)
    claims = {claim.id: claim for claim in world_al.judge_survival(DESIGN, swapped)}
    assert {one for one in claims if claims[one].verdict == "failed"} == {
        "erl-outlasts-l",
        "orderings-default",
    }
    assert "; reversed: 0.25 (z = -" in claims["erl-outlasts-l"].value


@pytest.mark.parametrize(("sign", "verdict"), [(1, "held"), (-1, "failed")])
def test_gene_claims_go_either_way_and_leave_out_the_extinct(sign, verdict):
    generations = np.array([0, 10, 100, 1000])
    trend = sign * np.array([0, 0, 1, 2]) + np.random.default_rng(0).normal(0, 0.01, (6, 4))
    trend[0] *= -1000
    lineages = {
        "generations": np.array([[0, 10, 100, np.nan], *[generations] * 5]),
        **dict.fromkeys(("weight of a plant", "approaches a plant"), trend),
        "steps without learning": trend,
        "change in plant actions": np.tile(generations, (6, 1)),
        "change in plant goals": generations + trend * [0, 0, -50, 200],
    }
    found = by_id(world_al.judge_genes(DESIGN, lineages))
    assert set(found.values()) == {verdict} and found.keys() < stored_verdicts("world-al").keys()


def test_learners_outlast_those_that_only_evolve_as_was_stored():
    def survival(name):
        fates = populations.follow(populations.decoder_for(name, 0.1, 2), range(16), [12_000])
        return Survival(*np.transpose([(fate.steps, len(fate.samples)) for fate in fates]))

    assert log_rank(survival("ERL"), survival("E")).z > 1
    assert stored_verdicts("world-al")["orderings-picked"] != "failed"


def test_it_takes_its_cap_from_a_config(tmp_path):
    config = "cap = 2000\nseeds = 2\nmetabolisms = []\ngarden_steps = 100"
    (tmp_path / "config.toml").write_text(config)
    study.reproduce("world-al", tmp_path, threads=1)
    with (tmp_path / "survival.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 20 and {row["censored"] for row in rows} == {"True", "False"}
    assert all((row["steps"] == "2000") == (row["censored"] == "True") for row in rows)
