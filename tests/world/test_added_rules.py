"""A user's own rule in a world of many agents: neighbours, births, deaths, items and actions."""

import copy

import numpy as np
import pytest
from batches import started
from valleys import HECTIC

from ecoenvs import kit
from ecoenvs.api.demography import Census
from ecoenvs.core.run.batch import Batch
from ecoenvs.envs.commons.env import Commons
from ecoenvs.envs.rift_valley.env import RiftValley


@kit.kernel
def count_pairs(world):
    """With one loop over neighbours inside another."""
    for agent in range(len(world.alive)):
        world.near[agent] = world.paths[agent] = 0
        if kit.is_active(world, agent):
            for other in kit.neighbours(world, agent, world.params.reach):
                world.near[agent] += 1 + other
                for _ in kit.neighbours(world, other, world.params.reach):
                    world.paths[agent] += 1


@kit.kernel
def curse(world):
    for agent in range(len(world.alive)):
        if kit.is_active(world, agent) and world.action[agent] == world.actions.drop_food:
            x, y = kit.ahead(world, agent, kit.EAST)
            if kit.put_item(world, x, y, world.params.dropped):
                kit.count_deed(world, agent, world.deeds.dropped)
        if world.id[agent] % 5 == 4 and world.t == 3:
            kit.kill(world, agent, world.causes.a_curse + world.params.wrong_cause)


@kit.kernel
def note_birth(world, child, parent):
    world.line[child] += 0 if parent == kit.NOBODY else world.line[parent]
    world.vigour[child] /= 2


@kit.kernel
def feel(world, agent, senses):
    senses[0] = 1 / world.line[agent]


RULE = kit.AddedRule(
    actions=["drop food"],
    senses=["line"],
    deeds=["dropped"],
    causes_of_death=["a curse"],
    each_agent={"line": 1, "near": 0, "paths": 0},
    traits=["vigour"],
    before_step=curse,
    birth=note_birth,
    after_step=count_pairs,
    feel=feel,
)


def with_rule(*bases, rule=RULE):
    class Cursed(*bases):
        reach: int = 2
        dropped: int = kit.FIRST_ITEM
        wrong_cause: int = 0
        vigour: float = 1.0

        def added_rules(self):
            return [*super().added_rules(), rule]

    return Cursed


CursedValley, CursedCommons = with_rule(RiftValley), with_rule(kit.Extensible, Commons)


def wander(batch, steps):
    rng = np.random.default_rng(0)
    for _ in range(steps):
        batch.step(rng.integers(5, size=batch.rows))
        yield


def valley(**keywords):
    return CursedValley(observation="symbols", **HECTIC | {"metabolism": 0.1}, **keywords)


@pytest.mark.parametrize(("size", "reach"), [(None, 1), (None, 32), (45, 7), (20, 12)])
def test_neighbours_are_those_that_comparing_every_pair_finds(size, reach):
    batch, world = started(valley(size=size, reach=reach))
    for _ in wander(batch, 40):
        living = np.flatnonzero(world.alive & ~world.terminated)
        gaps = np.abs([axis[living, None] - axis[living] for axis in (world.x, world.y)])
        gaps = np.minimum(gaps, size - gaps) if size else gaps
        is_near = (gaps.max(axis=0) <= reach) & ~np.eye(len(living), dtype=bool)
        assert np.array_equal(world.near[living], is_near @ (1 + living))
        assert np.array_equal(world.paths[living], is_near @ is_near.sum(axis=1))


def test_each_life_begins_afresh_and_knows_its_parent():
    batch, world = started(valley())
    for _ in wander(batch, 150):
        living = world.alive & ~world.terminated
        assert np.array_equal(world.line[living], 1 + world.generation[living])
    assert world.next_id > len(living) and world.generation.max() > 0  # so slots were used again
    assert batch.outputs["observation.body"][living, -1] == pytest.approx(1 / world.line[living])


def test_a_trait_begins_as_its_keyword_and_passes_from_parent_to_child():
    batch, world = started(valley(vigour=6))
    for _ in wander(batch, 150):
        living = world.alive & ~world.terminated
        assert np.array_equal(world.vigour[living], 3 / 2 ** world.generation[living])
        assert np.array_equal(batch.info["vigour"][living], world.vigour[living])
    assert world.generation.max() > 0


def test_the_valley_counts_and_logs_a_death_by_its_own_cause():
    model = valley(predators=False, ageing=False, births=False)
    census = Census(model, steps=5, every=1)
    assert (
        census.counts["a curse"].tolist() == [[0, 0, 0, 4, 4]] and not census.counts["other"].any()
    )
    assert census.events["id"][census.events["event"] == "a curse"].tolist() == [4, 9, 14, 19]
    batch, _ = started(model)
    list(wander(batch, 4))
    assert model.causes_of_death[batch.info["death"][4] - 1] == "a curse"


def test_any_crowd_takes_a_rule_and_its_snapshots_keep_it():
    batch, world = started(model := CursedCommons(stock=0, water_table=-5, precipitation=0.9))
    berries = model.region(world, 0, 0, 32, 32).has("berry").sum()
    before, drop = (world.x.copy(), world.y.copy()), model.actions.index("drop food")
    for _ in range(4):
        batch.step(np.full(16, drop))
    assert np.array_equal(before, (world.x, world.y)) and (world.action == drop).all()
    added = model.region(world, 0, 0, 32, 32).has("berry").sum() + world.returns.sum() - berries
    assert 12 < batch.info["dropped"].sum() == added
    assert np.flatnonzero(batch.info["death"]).tolist() == [4, 9, 14]
    assert np.count_nonzero(world.symbol) == 13 and batch.outputs["observation"][0, -1] == 1
    twin = copy.deepcopy(batch)
    for one in (batch, twin):
        list(wander(one, 20))
    assert np.array_equal(batch.worlds["near"], twin.worlds["near"])
    assert np.array_equal(batch.info["dropped"], twin.info["dropped"])


def test_an_item_that_is_put_down_lasts_its_lifetime():
    lasting = {"berry": {"intensity": -1000, "lifetime": 100}}
    model = CursedCommons(stock=0, water_table=-5, precipitation=0.9, items=lasting, num_agents=1)
    batch, world = started(model)
    batch.step(np.array([model.actions.index("drop food")]))
    for steps, expected in ((98, 1), (1, 0)):
        for _ in range(steps):
            batch.step(np.array([kit.STAY]))
        assert model.region(world, 0, 0, 32, 32).has("berry").sum() == expected


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"reach": 33}, "radius from 0 to 32"),
        ({"dropped": kit.WATER}, "an item that grows"),
        ({"dropped": 99}, "an item that grows"),
        ({"wrong_cause": 1}, "one of world.causes"),
    ],
)
def test_a_rule_that_asks_the_impossible_is_told(keywords, complaint):
    batch, _ = started(model := CursedCommons(**keywords))
    with pytest.raises(ValueError, match=complaint):
        for _ in range(4):
            batch.step(np.full(16, model.actions.index("drop food")))


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"actions": ["hunt"]}, "the action 'hunt'"),
        ({"actions": "groom"}, "a list of names"),
        ({"deeds": ["drank"]}, "info 'drank'"),
        ({"causes_of_death": ["thirst"]}, "death 'thirst'"),
        ({"senses": ["fever"]}, "both senses and feel"),
        ({"each_agent": {"energy": 0.0}}, "the field 'energy'"),
        ({"traits": ["resistance"]}, "`resistance: float = 0.5`"),
        ({"traits": ["reach"]}, "holds a real number"),
        ({"traits": ["metabolism"]}, "one metabolism for all"),
        ({"traits": ["vigour", "vigour"]}, "info 'vigour'"),
        ({"after_step": lambda world: None}, "put @kernel on it"),
    ],
)
def test_a_badly_declared_rule_is_explained(keywords, complaint):
    with pytest.raises((ValueError, kit.ModelError), match=complaint):
        Batch(with_rule(RiftValley, rule=kit.AddedRule(**keywords))())


def test_a_lone_agent_takes_no_added_rule():
    with pytest.raises(ValueError, match="many bodies"):
        with_rule(kit.Extensible, kit.Climate)()
