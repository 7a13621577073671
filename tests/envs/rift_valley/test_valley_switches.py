"""The valley's switches: hunting by degrees, calls, giving, sowing, watching and berries."""

import copy

import numpy as np
import pytest
from valleys import HECTIC, ID, SOCIAL, Stage, check_totals

import ecoenvs
from ecoenvs.api.demography import Census
from ecoenvs.core.policy import Random
from ecoenvs.core.run.batch import Batch
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.core.run.driver import world_fields
from ecoenvs.envs.rift_valley.env import RiftValley

LIVELY = HECTIC | {"small_game_density": 0.03, "berry_density": 0.05, "poison_energy": 3}
LIVELY |= {"metabolism": 0.2, "growing_steps": 20, "fruiting_steps": 20, "bush_humidity": 0.55}


def scene(*lines, **keywords):
    return Stage(*lines, **SOCIAL, **keywords)


def test_the_default_valley_has_nothing_of_them():
    model = RiftValley()
    assert "added" not in world_fields(model) and model.extended_rules() == model.rules()
    assert len(model.actions) == 8 and "innovator" not in model.policies()


@pytest.mark.parametrize("switch", SOCIAL)
def test_each_switch_only_appends_to_the_spaces_and_can_be_switched_off(switch):
    usual, model = RiftValley(), RiftValley(**{switch: True})
    assert model.actions[:8] == usual.actions == RiftValley.actions
    assert model.body_senses()[:13] == usual.body_senses()
    assert set(model.driven_info()) > set(usual.driven_info())
    assert RiftValley(**model.keywords()).symbols() == model.symbols()
    assert model.replace(**{switch: False}) == usual


@pytest.mark.parametrize(("hunters", "expected"), [(1, 0.1), (2, 0.5), (3, 0.8), (4, 0.8)])
def test_more_hunters_are_likelier_to_kill_and_they_share(hunters, expected):
    stage = scene("0G1", "2.3", worlds=600, hunt_chances=(0.1, 0.5, 0.8)).do(*["hunt"] * hunters)
    meat = stage.rewards.reshape(-1, 4)
    killed = meat.any(axis=1)
    assert killed.mean() == pytest.approx(expected, abs=0.06)
    assert np.allclose(meat[killed], [60 / hunters] * hunters + [0] * (4 - hunters))
    assert stage.info["hunted_together"].sum() == killed.sum() * hunters * (hunters > 1)
    assert (stage.worlds["busy"][~killed, -1] > 0).mean() == pytest.approx(0.3, abs=0.12)


@pytest.mark.parametrize(("hunters", "expected"), [(1, 0.5), (2, 0.75)])
def test_each_hunter_has_its_own_chance_at_small_game(hunters, expected):
    assert scene("0g1").step().sight(1) == "small game"
    stage = scene("0g1", worlds=600).do(*["hunt"] * hunters)
    assert stage.rewards.sum() / 12 / 600 == pytest.approx(expected, abs=0.06)
    assert np.array_equal(stage.info["caught_small_game"], stage.rewards > 0)


def test_a_call_is_heard_by_kind_and_direction_beyond_sight_and_fades():
    stage = scene("1.......0...2", "." * 13, "." * 8 + "3", call_range=8).do("call 2")
    assert stage.sense("heard 2 east") == pytest.approx([0, 1 - 7 / 16, 0, 0])
    assert stage.sense("heard 2 west") == pytest.approx([0, 0, 1 - 3 / 16, 0])
    assert stage.sense("heard 2 north") == pytest.approx([0, 0, 0, 1 - 1 / 16])
    assert not stage.sense("heard 1 east").any() and not stage.rewards.any()
    assert stage.info["gave_call_2"].tolist() == [1, 0, 0, 0]
    assert stage.info["energy"][:2] == pytest.approx([60 - 0.11, 60 - 0.06])
    assert stage.do("stay", "call 1").sense("heard 1 west")[2] == 0  # 12 cells off
    assert stage.sense("heard 2 east")[1] == pytest.approx(0.75 * (1 - 7 / 16))


def test_a_call_crosses_the_seam_of_a_torus():
    stage = scene("0" + "." * 22 + "1").do("call 1")
    assert stage.sense("heard 1 east")[1] > 0 == stage.sense("heard 1 west")[1]


def test_a_gift_goes_to_the_hungriest_neighbour_and_makes_no_energy_or_reward():
    stage = scene("10.3", ".2..", metabolism=0, kin_tags=2)
    stage.worlds["energy"][0] = 14, 50, 20, 1
    assert stage.step().sense("neighbour's hunger") == pytest.approx([0.8, 0.86, 0.86, 0])
    assert stage.sense("neighbour is kin").tolist() == [1, 0, 1, 0]
    assert stage.do("give", "stay", "stay", "give").rewards.tolist() == [-10, 0, 10, 0]
    assert stage.info["gave_food"].tolist() == [1, 0, 0, 0]
    assert stage.info["was_given_food"].tolist() == [0, 0, 1, 0]
    assert stage.do("give").info["energy"].tolist() == [0, 50, 34, 1] and stage.died[0]


def test_a_gift_is_no_more_than_there_is_room_for():
    stage = scene("01", metabolism=0, founder_energy=97).do("give")
    assert stage.info["energy"].tolist() == [94, 100]


def garden(**keywords):
    """A forager that has eaten, sown where its food stood, and stepped back."""
    keywords = {"precipitation": 1, "bush_humidity": 0.7, "growing_steps": 20, **keywords}
    stage = scene("0j", tick_steps=10, berry_density=1e-9, nights=False, hunger=False, **keywords)
    return stage.do("sow").do("east").do("sow").do("west")


def wait(stage, steps):
    for _ in range(steps):
        stage.step()
    return stage


def test_a_seed_comes_from_a_meal_and_its_bush_fruits_again_and_again():
    stage = garden(fruiting_steps=40)
    assert stage.sight(1) == "bush" and stage.info["sowed"] == 1 and stage.sense("seeds") == 0
    assert wait(stage, 15).sight(1) == "bush" and wait(stage, 1).sight(1) == "fruit"
    for meals in (1, 2, 3):
        assert stage.do("east").rewards == 8 and stage.info["ate_fruit"] == meals
        assert stage.sense("seeds") == pytest.approx(meals / 3)
        assert wait(stage.do("west"), 37).sight(1) == "bush" and stage.step().sight(1) == "fruit"


def test_a_dry_bush_bears_nothing_and_dies_unless_it_is_irrigated():
    dry = {"precipitation": 0.3, "bush_drought_steps": 50, "thirst_steps": 10**9, "worlds": 200}
    left, tended = garden(**dry), garden(**dry).do("irrigate").do("irrigate")
    assert (left.sight(1), tended.sight(1)) == ("dry_bush", "bush")
    assert tended.sense("hydration") == pytest.approx(0.9) and (tended.info["irrigated"] == 1).all()
    assert wait(left, 46).worlds["bush_count"].mean() == pytest.approx(0.8**5, abs=0.1)
    assert set(left.seen["view"][:, 5, 6]) == {0, left.symbols.index("dry_bush")}
    assert wait(tended, 46).worlds["bush_count"].all() and tended.sight(1) == "fruit"


def test_a_moist_bush_dies_at_the_rate_of_bush_mortality():
    stage = wait(garden(bush_mortality=0.02, worlds=200), 46)
    assert stage.worlds["bush_count"].mean() == pytest.approx(0.8**5, abs=0.1)
    assert set(stage.seen["view"][:, 5, 6]) == {0, stage.symbols.index("fruit")}


def test_a_flood_kills_a_bush():
    stage = garden(water_table=4, wading=1)
    assert stage.worlds["bush_count"] == 1
    assert wait(stage, 100).worlds["bush_count"] == 0 and stage.sight(1) == "water"


def test_no_seed_takes_beyond_max_bushes():
    stage = scene("0jj", max_bushes=1).do("east").do("sow").do("east").do("sow")
    assert stage.info["sowed"] == 1 and stage.sense("seeds") > 0


def test_bushes_outlast_the_sower_and_the_forgetting_of_unseen_land():
    calm = dict.fromkeys(("births", "hunger", "thirst", "ageing", "predators"), False)
    model = RiftValley(
        observation="symbols", num_agents=1, precipitation=0.8, wading=1, **calm, **SOCIAL
    )
    batch, rng = Batch(model), np.random.default_rng(0)
    batch.reset(1)
    world = batch.worlds.row()
    while not world.bush_count:
        world.seeds[0] = 1
        batch.step(np.array([rng.choice([2, model.actions.index("sow")])]))
    x, y = world.x[0], world.y[0]
    for action in rng.choice([1, 2], 7000):  # the longest life on the land is 3,000 steps
        batch.step(np.array([action]))
    assert world.x[0] > x + 1000
    for one in (batch, copy.deepcopy(batch)):
        assert model.region(one.worlds.row(), x, y, 1, 1).has("fruit").all()


@pytest.mark.parametrize("mixing", [0, 0.5, 1])
def test_with_mixing_a_child_is_born_beside_anyone(mixing):
    fertile = {"births": True, "birth_interval": 1, "max_agents": 3}
    stage = scene("0.......1", worlds=400, mixing=mixing, **fertile)
    stage.worlds["energy"][:, 0] = 90
    worlds = stage.step().worlds
    assert (worlds["parent"][:, 2] == 0).all() and (worlds["energy"][:, 0] < 56).all()
    apart = sum(abs(worlds[axis][:, :2] - worlds[axis][:, 2:]) for axis in "xy")
    assert (apart.min(axis=1) == 1).all()
    assert (apart[:, 1] == 1).mean() == pytest.approx(mixing / 2, abs=0.07 * bool(mixing))


def test_one_berry_is_poisonous_and_those_in_sight_see_what_came_of_it():
    stage = scene("r1.0b", "..2.......3", worlds=40, berry_swap_steps=10**12, poison_energy=15)
    red = stage.worlds["red_is_poison"].copy()
    assert 10 < red.sum() < 30
    gains = stage.do("east", "west").rewards.reshape(-1, 4)
    assert np.array_equal(gains[:, :2], np.where(red[:, None], [8, -15], [-15, 8]))
    assert stage.info["was_poisoned"].sum() == stage.info["ate_good_berry"].sum() == 40
    assert np.array_equal(stage.sense("saw red_berry")[2::4], red)  # the more striking of the two
    assert np.array_equal(stage.sense("saw west")[2::4] > 0, red)
    assert stage.sense("saw loss")[2::4] == pytest.approx(0.75)
    assert stage.sense("saw gain")[:2].max() == pytest.approx(0.4)
    assert stage.info["watched_a_meal"][:4].tolist() == [1, 1, 1, 0]
    assert not stage.step().sense("saw loss").any()


def test_the_poison_swaps_at_its_rate():
    stage = scene("0", worlds=600, berry_swap_steps=4)
    before = stage.worlds["red_is_poison"].copy()
    assert (stage.step().worlds["red_is_poison"] != before).mean() == pytest.approx(0.25, abs=0.06)


def test_a_deed_is_seen_by_day_but_not_far_off_at_night():
    for night_share, expected in ((0, [0, 1, 1]), (1, [0, 1, 0])):
        assert (
            scene("01.2", night_share=night_share).do("craft").sense("saw craft").tolist()
            == expected
        )


@pytest.mark.parametrize("size", [None, 45])
@pytest.mark.parametrize("scripted", [False, True])
def test_the_totals_balance_and_no_switch_pays_a_reward_of_its_own(scripted, size):
    model = RiftValley(observation="symbols", size=size, **LIVELY, **SOCIAL)
    lives = CompiledRunner(model, model.policies()["innovator"] if scripted else Random(), 1, 3)
    world = lives.worlds.row()
    lives.run(steps=1)
    while not world.over and world.t < 150:
        eaten = world.totals.eaten
        lives.run(steps=world.t + 1)
        check_totals(model, world)
        assert world.reward.sum() == pytest.approx(world.totals.eaten - eaten)
        newborn = world.alive & (world.age == 0)
        assert not world.seeds[newborn].any() and not world.added.deed_counts[newborn, :3].any()


def test_the_innovator_uses_every_switch_and_a_census_counts_it():
    model = RiftValley(observation="symbols", phase=0.45, **SOCIAL)
    counts = Census(model, "innovator", steps=3000, every=3000).counts
    unused = [name for name in [*model.added_names("deeds"), "bushes"] if not counts[name]]
    assert unused == ["gave_call_2"]


@pytest.mark.slow
def test_every_interface_and_snapshots_work_with_every_switch_on():
    assert (
        len(ecoenvs.check(ID, **SOCIAL, **LIVELY, bodies=True, mating=True, predators_breed=True))
        > 20
    )


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"graded_hunting": True, "game": False}, "needs game=True"),
        ({"hunt_chances": ()}, "hunt_chances"),
        ({"call_kinds": 0}, "call_kinds"),
        ({"diet": 0.2}, "without bodies=True"),
        ({"sight_cost": 0.7}, "shares of one metabolism"),
        ({"diet_foods": ["stone"]}, "the foods are"),
        ({"mating": True, "births": False}, "needs births=True"),
    ],
)
def test_bad_switches_are_explained(keywords, complaint):
    with pytest.raises(ValueError, match=complaint):
        RiftValley.from_keywords(**keywords)
