"""The rules of RiftValley: its totals, its contests, and each part with its switch."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from valleys import HECTIC, ID, Stage, check_totals

import ecoenvs
from ecoenvs.api.demography import Census, life_events
from ecoenvs.core.policy import Random
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.envs.rift_valley import codes
from ecoenvs.envs.rift_valley.codes import ACHIEVEMENTS, CALL, CRAFT, EVENTS, HUNT
from ecoenvs.envs.rift_valley.env import RiftValley
from ecoenvs.world.agents.bodies import EAST, STAY
from ecoenvs.world.chunks.grid import FRAME, MARGIN

SWITCHES = (
    "hunger",
    "thirst",
    "ageing",
    "births",
    "predators",
    "game",
    "tools",
    "nights",
    "kin",
    "calls",
)


def valley(**keywords):
    return RiftValley.from_keywords(observation="symbols", **keywords)


def census(policy="reference", steps=3000, every=3000, worlds=1, **keywords):
    return Census(valley(**keywords), policy, steps, every, worlds, seed=100).counts


def standing(model, world):
    """How many of each item stand in the patches held, by patch."""
    land = world.land
    cells = land.plots.cell.reshape(-1, FRAME, FRAME)[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    now = land.patches.used & (land.patches.tick == land.tick)
    return {
        slot: np.bincount(cells[slot].ravel(), minlength=len(model.legend()))
        for slot in np.flatnonzero(now)
    }


@settings(max_examples=12)
@given(
    seed=st.integers(0, 10**6),
    off=st.sets(st.sampled_from(SWITCHES), max_size=3),
    size=st.sampled_from([None, 20, 45]),
    scripted=st.booleans(),
)
def test_the_totals_balance_at_every_step(seed, off, size, scripted):
    model = valley(**HECTIC, **dict.fromkeys(off, False), size=size)
    lives = CompiledRunner(model, model.policies()["reference"] if scripted else Random(), 1, seed)
    world, worth = lives.worlds.row(), model.by_symbol("reward", 0.0)[: len(model.legend())]
    lives.run(steps=1)
    while not world.over and world.t < 100:
        before, tick, totals = standing(model, world), world.land.tick, world.totals
        deeds, kills, eaten = totals.achieved.copy(), totals.game_hunted, totals.eaten
        lives.run(steps=world.t + 1)
        check_totals(model, world)
        assert world.reward.sum() == pytest.approx(totals.eaten - eaten)
        if world.land.tick == tick:  # between ticks, only foragers take things from the land
            after = standing(model, world)
            _, _, beans, bananas, _, nuts, stones, sticks = taken = sum(
                before[slot] - after[slot] for slot in before
            )
            did = dict(zip(ACHIEVEMENTS, totals.achieved - deeds, strict=True))
            names = "ate_plant", "cracked_nut", "gathered_stone", "gathered_stick"
            assert [beans + bananas, nuts, stones, sticks] == [did[name] for name in names]
            meat = (totals.game_hunted - kills) * model.game_energy
            assert totals.eaten - eaten == pytest.approx(taken @ worth + meat)


def test_a_forager_that_stands_still_starves_or_parches_on_time():
    for keywords, cause, steps in (
        ({"metabolism": 2.5}, "starvation", 24),
        ({"thirst_steps": 16}, "thirst", 16),
    ):
        stage = Stage("0", **keywords)
        assert [stage.step().died[0] for _ in range(steps)] == [False] * (steps - 1) + [True]
        assert EVENTS[1 + stage.info["death"][0]] == cause


def test_water_is_drunk_from_the_next_cell():
    stage = Stage("~0.1", thirst_steps=4)
    for _ in range(4):
        stage.step()
    assert stage.died.tolist() == [False, True]


def test_game_falls_to_enough_hunters_and_flees_from_too_few():
    scene = ("0G1", "..2")
    assert Stage(*scene).step(HUNT, HUNT, STAY).rewards.tolist() == [30, 30, 0]
    assert Stage(*scene).step(HUNT, HUNT, HUNT).info["hunted_game"].tolist() == [1, 1, 1]
    assert not Stage(*scene, hunters_needed=3).step(HUNT, HUNT, STAY).rewards.any()
    assert not Stage("0G.1").step(HUNT, HUNT).rewards.any()
    alone = Stage("0G").step(HUNT).step().step()
    assert alone.sight(4) == "game" and alone.info["energy"][0] == pytest.approx(60 - 0.5 - 0.18)


def test_game_keeps_out_of_lakes_unless_chased():
    stage = Stage("~~~", "~G~", "~~~...0", worlds=10)
    for _ in range(100):
        stage.step()
    assert set(stage.worlds["x"][:, -1]) == set(stage.worlds["y"][:, -1]) == {9}


def test_a_hunter_makes_one_kill_in_a_step():
    assert Stage("G0G", ".1.").step(HUNT, HUNT).rewards.tolist() == [30, 30]


def test_only_a_tool_opens_nuts_and_it_wears_out():
    stage = Stage("0no/nnn", tool_uses=2)
    paid = [
        stage.step(action).rewards[0] for action in (EAST, CRAFT, EAST, EAST, CRAFT, *[EAST] * 3)
    ]
    assert paid == [0, 0, 0, 0, 0, 20, 20, 0]
    names = "gathered_stone", "gathered_stick", "made_tool", "cracked_nut"
    assert [stage.info[name][0] for name in names] == [1, 1, 1, 2]


def test_neighbours_see_tags_and_calls():
    stage = Stage("012", kin_tags=2, call_steps=2).step(STAY, STAY, CALL)
    assert (stage.sight(1), stage.sight(2)) == ("stranger", "kin calling")
    stage.step(STAY, CALL).step()
    assert (stage.sight(1), stage.sight(2)) == ("stranger calling", "kin")
    off = Stage("012", kin_tags=2, kin=False, calls=False).step(CALL, CALL, CALL)
    assert (off.sight(1), off.sight(2)) == ("stranger", "stranger")


def test_night_shortens_sight():
    for nights, expected in ((True, [1, 1, 1, 1, 0, 0, 0, 0, 0, 1]), (False, [1] * 10)):
        stage = Stage("0.~~", day_steps=10, night_share=0.5, nights=nights)
        for is_day in expected:
            assert (stage.step().sight(2), stage.sight(3) == "water") == ("water", is_day)
            assert (stage.seen["body"][0, codes.DAYLIGHT] > 0) == is_day


def test_a_predator_kills_either_neighbour_alike_at_its_stated_chance():
    died = Stage("0P1", worlds=1000, kill_chance=0.6).step().died.reshape(-1, 2)
    assert died.sum(axis=1).max() == 1
    assert died.mean(axis=0) == pytest.approx([0.3, 0.3], abs=0.045)


def test_a_predator_dies_without_water_and_lives_by_it():
    for scene, parched in (("P", 1), ("P..~~~", 0)):
        stage = Stage(
            scene + "." * 10 + "0",
            worlds=20,
            predator_thirst_steps=60,
            kill_chance=0,
            digestion_steps=1,
        )
        for _ in range(100):
            stage.step()
        assert stage.worlds["totals.predators_dehydrated"].mean() == pytest.approx(parched, abs=0.1)


def test_the_last_free_slot_goes_to_any_parent_alike():
    keywords = {"births": True, "max_agents": 4, "breeding_energy": 50, "birth_interval": 1}
    stage = Stage("0.1...2", worlds=900, **keywords).step()
    parents = stage.worlds["parent_slot"][:, 3]
    assert np.bincount(parents) == pytest.approx([300] * 3, abs=45)
    assert np.array_equal(stage.worlds["lineage"][:, 3], parents)
    assert (stage.worlds["tag"][:, 3] == parents).mean() == pytest.approx(
        1 - 0.02 * 11 / 12, abs=0.015
    )
    assert np.all(stage.worlds["totals.births_refused"] == 2)


@pytest.mark.parametrize(
    ("switch", "trace"),
    [
        ("hunger", "starvation"),
        ("thirst", "drank"),
        ("ageing", "old age"),
        ("births", "birth"),
        ("predators", "predation"),
        ("game", "hunted_game"),
        ("tools", "cracked_nut"),
    ],
)
def test_each_part_happens_unless_switched_off(switch, trace):
    on, off = (census(steps=300, worlds=3, **HECTIC, **{switch: one}) for one in (True, False))
    assert on[trace].sum() > 0 == off[trace].sum()


def test_the_switches_shape_the_rain():
    def rain(**keywords):
        return census(
            steps=12_000,
            every=500,
            num_agents=1,
            phase=0,
            **dict.fromkeys(SWITCHES, False),
            **keywords,
        )["rain"][0]

    assert rain()[[0, 2, 12, 14]] == pytest.approx([1, 0.6, 0.5, 0.3])
    assert set(rain(seasons=False).round(6)) == {0.8, 0.4}
    assert set(rain(seasons=False, pulses=False).round(6)) == {0.6}
    for is_valley in (True, False):
        env = ecoenvs.make_vec_agents(ID, observation="symbols", valley=is_valley, phase=0.25)
        env.reset(seed=0)
        assert env.region(200, 200, 128, 128).has("jelly_bean").mean() < 0.001 or not is_valley
        assert env.region(200, 200, 128, 128).has("banana").any() != is_valley


def test_the_reference_policy_keeps_a_population_that_follows_the_rain():
    (counts,) = census(steps=12_000, every=1000, phase=0)
    wet, dry = counts["population"][2:6], counts["population"][8:]
    assert 0 < 2 * dry.mean() < wet.mean() and counts["births_refused"][-1] == 0
    assert all(counts[name][-1] > 100 for name in ACHIEVEMENTS)
    assert census("random", phase=0)["population"].item() < 5


def test_hunting_and_tools_pay_and_calls_help_the_hunt():
    def eaten(policy="reference", **keywords):
        model = valley(
            births=False,
            hunger=False,
            ageing=False,
            predators=False,
            phase=0,
            **keywords,
        )
        counted = Census(model, policy, 2000, 2000, 3)
        return counted.worlds["totals.eaten"].sum(), counted.counts["hunted_game"].sum()

    (reference, hunts), crafts_nothing = (
        eaten(),
        valley().policies()["reference"].replace(crafts=False),
    )
    assert reference > 1.05 * max(eaten("gatherer")[0], eaten(crafts_nothing)[0])
    assert eaten("hunter")[1] > eaten("hunter", calls=False)[1] and hunts > 0


def test_the_log_outgrows_its_room_and_keeps_every_family_tree():
    counted = Census(
        valley(**HECTIC | {"metabolism": 0.1, "thirst": False, "kill_chance": 0.02}),
        steps=400,
        every=400,
        worlds=2,
    )
    assert len(counted.events) > 4 * 2 * 30
    for world, (totals,) in enumerate(counted.counts):
        log = counted.events[counted.events["world"] == world]
        assert [np.sum(log["event"] == name) for name in EVENTS] == [
            totals[name] for name in EVENTS
        ]
        began = log[np.isin(log["event"], ("founder", "birth"))]
        assert began["id"].tolist() == list(range(len(began)))
        births, deaths = began[began["event"] == "birth"], log[~np.isin(log["event"], EVENTS[:2])]
        assert np.array_equal(births["lineage"], began["lineage"][births["parent"]])
        born = began[deaths["id"]]
        assert np.array_equal(deaths["age"] - born["age"], deaths["t"] - born["t"])


def test_the_log_spans_episodes_and_snapshots_until_it_is_cleared(tmp_path):
    env = ecoenvs.make_vec_agents(ID, observation="symbols", **HECTIC, max_episode_steps=20)
    env.reset(seed=5)
    for _ in range(5 * 21):
        env.step(np.zeros(env.num_envs, int))
    ecoenvs.save(env, tmp_path / "run.npz")
    log = life_events(env, clear=True)
    assert np.bincount(log["episode"][log["event"] == "founder"]).tolist() == [20] * 6
    assert np.array_equal(life_events(ecoenvs.load(tmp_path / "run.npz")), log)
    assert len(life_events(env)) == 0


def test_memory_is_flat_without_the_log():
    counted = Census(valley(**HECTIC | {"log_events": False}), steps=400)
    assert counted.counts["birth"][0, -1] > 0 == counted.worlds["log"].size
    with pytest.raises(ValueError, match="log_events=True"):
        _ = counted.events


def test_far_camps_hold_no_more_land_than_near_ones():
    def patches(gap):
        model = valley(num_agents=96, valley=False, camps=[(0, 0), (gap, -gap)])
        return Census(model, steps=100).worlds["land.resident"].item()

    assert patches(10**12) <= 1.25 * patches(1000)


def test_slots_can_follow_different_policies():
    model = valley(num_agents=8, births=False, max_episode_steps=500, size=32, precipitation=0.9)
    table = ecoenvs.rollout(model, ["reference", "random"] * 4, episodes=3, threads=1)
    assert table["returns"][:, ::2].mean() > 3 * table["returns"][:, 1::2].mean()


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"max_agents": 10}, "num_agents is 48, but may be at most max_agents, 10"),
        ({"num_agents": 200, "size": 12}, "do not fit"),
        ({"newborn_energy": 90}, "at most breeding_energy"),
        ({"items": {"stone": False}}, "tools=False"),
        ({"precipitation": 0.5, "seasons": False}, "shapes the default rain"),
        ({"hunters_needed": 9}, "hunters_needed"),
        ({"camps": []}, "camps"),
    ],
)
def test_bad_parameters_are_explained(keywords, complaint):
    with pytest.raises(ValueError, match=complaint):
        valley(**keywords)


def test_a_changed_copy_gets_a_valley_of_its_own():
    assert valley().replace(num_agents=192) == valley(num_agents=192)
    assert valley(num_agents=192).precipitation.of[0].width == 192
