"""World AL's rules, in drawn scenes and as books that balance, and Ackley and Littman's agent."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.core.run.batch import Batch
from ecoenvs.envs.world_al import land, rules
from ecoenvs.envs.world_al.env import WorldAL
from ecoenvs.envs.world_al.policies import BIAS

NORTH, EAST, WEST, SOUTH = range(4)
GROUND = {"p": land.PLANT, "T": land.TREE, "@": land.TREE, "#": land.WALL, "x": land.CORPSE}
STILL = dict.fromkeys(("walls", "trees", "plants", "fewest_plants", "seeding", "treefall"), 0)
STILL |= {"rotting": 0, "healing": 0, "metabolism": 0, "max_agents": 4, "size": 12}


def scene(*rows, **keywords):
    """The north-west corner within the wall. A is an agent, @ one in a tree, and C a carnivore."""
    marks = {(y + 1) * 12 + x + 1: mark for y, row in enumerate(rows) for x, mark in enumerate(row)}
    agents = [cell for cell, mark in marks.items() if mark in "A@"]
    batch = Batch(WorldAL(**STILL | keywords, num_agents=len(agents)))
    batch.reset(0)
    world = batch.worlds.row()
    world.occupant[:] = land.NOBODY
    carnivores = [cell for cell, mark in marks.items() if mark == "C"]
    for body, cell in [*enumerate(agents), *enumerate(carnivores, 4)]:
        world.cell[body], world.occupant[cell], world.present[body] = cell, body, True
        world.energy[body], world.health[body] = 60, 100
    for cell, mark in marks.items():
        world.ground[cell], world.meat[cell] = GROUND.get(mark, land.BARE), 15 * (mark == "x")
    world.plants = np.count_nonzero(world.ground == land.PLANT)
    return batch, world


def go(batch, *moves):
    batch.step([*moves, *[0] * (4 - len(moves))])


def test_it_sees_the_nearest_thing_each_way_fading_with_distance():
    batch, _ = scene(
        ".....T....",
        "..........",
        "p...A.p..#",
        "..........",
        "..........",
        ".....x....",
        ".....p....",
    )
    go(batch, EAST)
    seen = batch.observation_of(0)
    things = {
        (land.KINDS[i // 4], land.DIRECTIONS[i % 4]): seen[i] for i in np.flatnonzero(seen[:24])
    }
    expected = {("plant", "east"): 1, ("tree", "north"): 5 / 6, ("corpse", "south"): 2 / 3}
    assert things == pytest.approx(expected)
    go(batch, WEST)
    assert batch.observation_of(0)[WEST] == 0.5
    assert batch.observation_of(0)[24:].tolist() == pytest.approx([0.6, 1, 0])


def test_plants_and_corpses_feed_and_walls_hurt():
    batch, world = scene("Apx")
    rewards = []
    for move in (EAST, EAST, EAST, NORTH):
        go(batch, move)
        rewards.append(world.reward[0])
    assert rewards == [15, 10, 5, 0]
    assert (world.energy[0], world.health[0], world.cell[0]) == (90 - 50, 90, 14)
    assert world.population == 2  # the last mouthful let it breed


def test_a_carnivore_chases_kills_and_eats_but_only_within_its_sight():
    batch, world = scene("A.....C", wall_damage=0, carnivore_metabolism=0)
    for _ in range(5 + 4):
        go(batch, NORTH)
    assert world.fate[0] == rules.KILLED_BY_CARNIVORE and world.ground[13] == land.CORPSE
    approaches = 0
    for seed in range(40):
        batch, world = scene("A......C", wall_damage=0)
        world.rng.key = seed
        go(batch, NORTH)
        approaches += world.cell[4] == 19
    assert approaches < 20


def test_a_tree_shelters_one_agent_until_it_falls():
    batch, world = scene("@A", "C#", "#.", wall_damage=0)
    for _ in range(20):
        go(batch, NORTH, WEST)
    assert world.health[0] == 100 and world.cell[1] == 14
    assert batch.observation_of(0)[rules.IN_TREE] == 1
    batch.worlds["params.treefall"][:] = 1
    while not world.over and world.present[0]:
        go(batch, NORTH, NORTH)
    assert world.fate[0] == rules.FELL and np.count_nonzero(world.ground == land.TREE) == 1


@pytest.mark.parametrize(("row", "mate"), [("Ap..A", 1), ("Ap...A", -1)])
def test_the_well_fed_breed_with_a_neighbour_or_alone(row, mate):
    batch, world = scene(row, plant_energy=35)
    go(batch, EAST, NORTH)
    assert (world.parent_slot[2], world.mate_slot[2]) == (0, mate)
    assert world.energy[:3].tolist() == [45, 60, 40]


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), size=st.integers(8, 20), slots=st.integers(10, 40))
def test_the_books_balance(seed, size, slots):
    crowded = {"walls": 6, "trees": 5, "plants": 10, "num_agents": 10, "max_carnivores": 3}
    lively = {"carnivore_interval": 15, "treefall": 0.02, "seeding": 0.3, "plant_energy": 30}
    model = WorldAL(size=size, max_agents=slots, **crowded, **lively)
    batch, rng = Batch(model), np.random.default_rng(seed)
    batch.reset(seed)
    world = batch.worlds.row()
    assert np.count_nonzero(world.ground == land.WALL) == 4 * (size - 1) + 6
    while not world.over and world.t < 150:
        before, lived = world.energy[:slots].copy(), world.present[:slots].copy()
        batch.step(rng.integers(4, size=slots))
        bodies, here = np.flatnonzero(world.present), world.present[:slots]
        assert np.array_equal(world.occupant[world.cell[bodies]], bodies)
        assert np.count_nonzero(world.occupant != land.NOBODY) == len(bodies)
        assert np.array_equal(here, world.alive & ~world.terminated)
        assert world.population == here.sum() == world.next_id - world.deaths.sum()
        assert world.carnivores == len(bodies) - world.population
        assert world.plants == np.count_nonzero(world.ground == land.PLANT)
        births = np.bincount(world.parent_slot[world.alive & ~lived], minlength=slots)
        after = np.minimum(before + world.reward, 100) - 0.25 - 50 * births
        assert np.allclose(world.energy[:slots][lived & here], after[lived & here])


def test_grazers_thrive_where_random_walkers_are_eaten_and_hit_walls():
    model = WorldAL(max_episode_steps=1000)
    grazers, walkers = (ecoenvs.rollout(model, name, 4) for name in ("reference", "random"))
    assert not grazers["terminated"].any()
    env = gym.make("ecoenvs/WorldAL-v0", max_episode_steps=1000)
    alone = {name: ecoenvs.rollout(env, name, 12) for name in ("reference", "random")}
    assert alone["reference"]["return"].mean() > 3 * alone["random"]["return"].mean()
    assert walkers["return"].mean() < grazers["return"].mean()


def facing_a_plant(nearness):
    seen = np.zeros(BIAS, np.float32)
    seen[EAST] = nearness
    return seen


@pytest.mark.parametrize("liking", [1, -1])
def test_one_rehearsal_is_the_delta_rule_towards_the_bits_or_their_complement(liking):
    agent = ecoenvs.policy(WorldAL(), "erl", rehearsals=1)
    rng = np.random.default_rng(0)
    agent.mind.action_weights[:] = weights = rng.normal(0, 0.3, (2, BIAS + 1))
    agent.mind.evaluation_weights[EAST] = liking
    seen = rng.random(BIAS, np.float32) / 2
    action = agent(seen)
    agent.learn(0, facing_a_plant(1), False)
    inputs, bits = np.append(seen, 1), np.array(divmod(action, 2))
    chances = 1 / (1 + np.exp(-weights @ inputs))
    target, step = (bits, 1.0) if liking > 0 else (1 - bits, 0.25)
    change = step * np.outer((target - chances) * chances * (1 - chances), inputs)
    assert np.allclose(agent.mind.action_weights, weights + change, atol=1e-6)


@pytest.mark.parametrize(("liking", "move"), [(1, EAST), (-1, WEST)])
def test_it_learns_to_approach_or_flee_as_it_was_born_to_value(liking, move):
    agent = ecoenvs.policy(WorldAL(), "erl")
    agent.mind.evaluation_weights[EAST] = liking
    moves = []
    for _ in range(300):
        moves.append(agent(facing_a_plant(5 / 6)))
        agent.learn(0, facing_a_plant({EAST: 1, WEST: 2 / 3}.get(moves[-1], 5 / 6)), False)
    assert np.mean(np.equal(moves[200:], move)) > 0.85


def test_bad_parameters_and_damaged_fields_are_refused():
    with pytest.raises(ValueError, match="size 20 has 324 cells"):
        WorldAL.from_keywords(size=20)
    with pytest.raises(ValueError, match="num_agents is 500, but may be at most max_agents"):
        WorldAL.from_keywords(num_agents=500)
    batch, _ = scene("A")
    for name, value in (("ground", land.BARE), ("cell", 0)):
        stored = {path: one.copy() for path, one in batch.model.export(batch.worlds).items()}
        stored[name][0, 0] = value
        with pytest.raises(ValueError, match="lost its wall"):
            batch.model.restore(Batch(batch.model).worlds, stored)
