"""Bodies that differ and are inherited, mating, and predators that breed."""

import numpy as np
import pytest
from valleys import Stage

import ecoenvs
from ecoenvs.api.demography import Census
from ecoenvs.envs.rift_valley.codes import DIET, PACE, TRAITS
from ecoenvs.envs.rift_valley.env import RiftValley

FERTILE = {"births": True, "breeding_energy": 50, "birth_interval": 1}


def test_the_usual_body_gains_and_burns_what_the_default_valley_does():
    for bodies in (False, True):
        stage = Stage("0jB", bodies=bodies).do("east").do("east")
        assert stage.info["energy"] == pytest.approx(60 + 4 + 8 - 2 * 0.07)


@pytest.mark.parametrize(("diet", "curvature"), [(0, 1), (0.8, 0.5), (0.3, 2)])
def test_a_diet_gains_on_some_foods_what_it_loses_on_others(diet, curvature):
    stage = Stage("0jB", bodies=True, diet=diet, diet_curvature=curvature)
    gains = [stage.do("east").rewards[0] for _ in range(2)]
    assert gains == pytest.approx([4 * (2 - 2 * diet) ** curvature, 8 * (2 * diet) ** curvature])


def test_short_sight_saves_energy_and_hides_what_is_far():
    stage = Stage("0..~~", bodies=True, sight=0.5, nights=False).step()
    assert (stage.sight(3), stage.sight(4)) == ("water", "ground")  # half of 7.07 cells
    assert stage.info["energy"] == pytest.approx(60 - 0.06 * (1 - 0.25 * 0.75))


def test_a_slow_pace_saves_energy_and_loses_moves():
    stage = Stage("0", worlds=600, bodies=True, pace=0.4).do("east")
    moved = stage.info["position"][:, 0] == 9
    assert moved.mean() == pytest.approx(0.4, abs=0.06)
    assert stage.info["energy"] == pytest.approx(60 - 0.06 * (1 - 0.5 * 0.84) - 0.01 * moved)


def test_a_birth_needs_an_adult_mate_in_range_and_any_is_as_likely():
    stage = Stage("1.0.2......3", worlds=300, mating=True, mating_range=2, max_agents=8, **FERTILE)
    worlds = stage.step().worlds
    assert stage.info["gave_birth"].reshape(-1, 8)[:, :4].sum(axis=0).tolist() == [300] * 3 + [0]
    assert np.bincount(worlds["mate_slot"][worlds["parent_slot"] == 0]) == pytest.approx(
        [0, 150, 150], abs=30
    )
    stage = Stage("01", mating=True, max_agents=4, **FERTILE | {"birth_interval": 10})
    stage.worlds["age"][0, :2] = 20, 5
    assert [stage.step().info["gave_birth"][0] for _ in range(5)] == [0, 0, 0, 0, 1]


def test_the_choosy_refuse_a_mate_of_another_diet_and_bodies_pass_down():
    stage = Stage("012", bodies=True, mating=True, mate_tolerance=0.2, max_agents=6, **FERTILE)
    stage.worlds["traits"][0, :3, DIET] = 0.1, 0.9, 0.25
    assert stage.step().info["gave_birth"][:3].tolist() == [1, 0, 1]
    parents, mates = stage.worlds["parent_slot"][0, 3:5], stage.worlds["mate_slot"][0, 3:5]
    assert (parents + mates == 2).all()
    assert np.array_equal(stage.info["diet"][3:5], stage.info["diet"][parents])


def evolved(genes, **parameters):
    return ecoenvs.evolve(
        env="RiftValley-v0",
        parameters={"observation": "symbols", "bodies": True, "size": 64, "precipitation": 0.7}
        | {"num_agents": 100, **parameters},
        life={"policy": "reference", "steps": 2500},
        genes=genes,
        optimiser={"kind": "births", "mutation_rate": 0.2},
        worlds=1,
        final_worlds=1,
        generations=4,
    )


@pytest.mark.slow
def test_genes_make_each_body_and_selection_follows_the_food():
    genes = {f"env.{name}": {} for name in TRAITS}
    foods = ["jelly_bean", "banana", "nut", "game"]
    for diet_foods, sign in ((foods, 1), ([], -1)):
        run = evolved(genes, diet_foods=diet_foods, mating=True)
        everyone = run.world(0).individuals
        for name in TRAITS:
            assert np.array_equal(everyone["genes"][f"env.{name}"], everyone["deeds"][name])
        assert (everyone["mate"][everyone["parent"] >= 0] >= 0).all()
        assert sign * (run.history["env.diet"][-1] - 0.5) > 0.15


def test_a_gene_for_a_body_needs_the_switch_and_keeps_within_its_range():
    with pytest.raises(ValueError, match="bodies=True"):
        evolved({"env.sight": {}}, bodies=False)
    with pytest.raises(ValueError, match="sight"):
        evolved({"env.sight": {"high": 2}})
    with pytest.raises(ValueError, match=r"all share one world.*env\.diet.*AddedRule"):
        evolved({"env.metabolism": {}})


def den(*lines, **keywords):
    stage = Stage(*lines, predators_breed=True, predator_thirst_steps=10**9, **keywords)
    stage.den = slice(stage.env.model.agent_slots(), stage.env.model.first_game())
    return stage


def test_a_predator_starves_sooner_for_being_faster_and_moves_more():
    stage = den(
        "P" + "." * 15 + "0", worlds=400, predator_fast_steps=20, kill_chance=0, nights=False
    )
    stage.worlds["traits"][:200, 1, PACE] = 0.25
    alive = np.array([stage.step().worlds["symbol"][:, 1] > 0 for _ in range(9)])
    assert (stage.worlds["move"][:, 1] > 0).reshape(2, -1).mean(axis=1) == pytest.approx(
        [0.25, 0.5], abs=0.1
    )
    lasted = 1 + alive.sum(axis=0) + sum(stage.step().worlds["symbol"][:, 1] > 0 for _ in range(30))
    assert lasted.reshape(2, -1).mean(axis=1) == pytest.approx([20 / 0.625, 20], abs=0.5)


def test_a_fed_predator_has_a_cub_whose_pace_is_near_its_own():
    stage = den("P0" + "." * 12 + "1", worlds=400, kill_chance=1, predator_pace=(0, 0))
    stage.worlds["predator_energy"][:, 2], stage.worlds["traits"][:, 2, PACE] = 2, 0.7
    worlds = stage.step().worlds
    born = worlds["predators_born"] == 1
    assert born.mean() > 0.98 and worlds["predator_energy"][born, 2] == pytest.approx(2, abs=0.01)
    paces = worlds["traits"][born, 3, PACE]
    assert (paces.mean(), paces.std()) == pytest.approx((0.7, 0.05), abs=0.008)


def test_breeding_predators_are_all_accounted_for():
    thriving = RiftValley(observation="symbols", predators_breed=True, predator_fast_steps=1500)
    census = Census(thriving, steps=4000, worlds=2)
    worlds, last = census.worlds, census.counts[:, -1]
    came = worlds["totals.predators_arrived"] + worlds["predators_born"]
    went = sum(worlds[f"totals.predators_{way}"] for way in ("dehydrated", "left"))
    assert np.array_equal(last["predators"], came - went - worlds["predators_starved"])
    assert worlds["predators_born"].all() and (last["predator_pace"] != 0.5).all()
