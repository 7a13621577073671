"""What agents and carnivores do, and what befalls them. Bodies are agents, then carnivores."""

import numpy as np

from ecoenvs.envs.world_al import land
from ecoenvs.envs.world_al.land import BARE, CORPSE, NOBODY, PLANT, TREE, WALL, body_in, stride
from ecoenvs.kit import NO_ROOM, Row, chance, give_birth, integer, kernel, large_kernel

FULL = 100.0  # the most energy, and the most health
ENERGY, HEALTH, IN_TREE = range(4 * len(land.KINDS), 4 * len(land.KINDS) + 3)  # in an observation
DEATHS = ("starvation", "wall", "agent", "carnivore", "falling tree")
LIVING, STARVED, HIT_WALL, KILLED_BY_AGENT, KILLED_BY_CARNIVORE, FELL = range(1 + len(DEATHS))
OTHER_CAUSE = FELL + 1  # a user's rule has terminated it


@kernel
def add_body(world: Row, body: int, cell: int, energy: float) -> None:
    world.cell[body], world.occupant[cell] = cell, body
    world.present[body] = True
    world.energy[body] = energy
    world.health[body] = FULL
    world.fate[body] = LIVING
    world.born_at[body] = world.t


@kernel
def move(world: Row, body: int, cell: int) -> None:
    world.occupant[world.cell[body]] = NOBODY
    world.cell[body], world.occupant[cell] = cell, body


@large_kernel
def die(world: Row, body: int, cause: int) -> None:
    """It leaves a corpse, unless it is up a tree."""
    cell = world.cell[body]
    world.occupant[cell] = NOBODY
    world.present[body] = False
    world.fate[body] = cause
    if world.ground[cell] != TREE:
        world.plants -= world.ground[cell] == PLANT
        world.ground[cell] = CORPSE
        world.meat[cell] = world.params.corpse_energy
    if body < len(world.alive):
        world.terminated[body] = True
        if cause == OTHER_CAUSE:
            world.other_deaths += 1
        else:
            world.deaths[cause - 1] += 1
        world.population -= 1
    else:
        world.carnivores -= 1


@kernel
def hurt(world: Row, body: int, damage: float, cause: int) -> None:
    world.health[body] = max(world.health[body] - damage, 0.0)
    if world.health[body] == 0:
        die(world, body, cause)


@kernel
def feed(world: Row, body: int, energy: float) -> None:
    world.energy[body] = min(world.energy[body] + energy, FULL)
    if body < len(world.alive):
        world.reward[body] += energy


@kernel
def scavenge(world: Row, body: int, cell: int) -> None:
    mouthful = min(world.meat[cell], world.params.mouthful)
    feed(world, body, mouthful)
    world.meat[cell] -= mouthful
    if world.meat[cell] == 0:
        world.ground[cell] = BARE


@kernel
def heal_and_metabolise(world: Row, body: int, metabolism: float) -> None:
    world.health[body] = min(world.health[body] + world.params.healing, FULL)
    world.energy[body] = max(world.energy[body] - metabolism, 0.0)
    if world.energy[body] == 0:
        die(world, body, STARVED)


@kernel
def agent_acts(world: Row, agent: int) -> None:
    """What a move does depends on what is in the way."""
    params = world.params
    cell = world.cell[agent] + stride(world, world.action[agent])
    there, other = world.ground[cell], body_in(world, cell)
    if other != NOBODY:
        if there != TREE:
            hurt(world, other, params.agent_damage, KILLED_BY_AGENT)
    elif there == WALL:
        hurt(world, agent, params.wall_damage, HIT_WALL)
    elif there == CORPSE:
        scavenge(world, agent, cell)
    else:
        move(world, agent, cell)
        if there == PLANT:
            world.ground[cell] = BARE
            world.plants -= 1
            feed(world, agent, params.plant_energy)


@kernel
def prey_direction(world: Row, carnivore: int) -> int:
    """The direction of the nearest agent or corpse in sight, or else any. Plants hide nothing."""
    first = integer(world.rng, 4)
    best, nearest = first, world.params.carnivore_sight + 1
    for turn in range(4):
        direction = (first + turn) % 4
        cell, along = world.cell[carnivore], stride(world, direction)
        for distance in range(1, nearest):
            cell += along
            there, other = world.ground[cell], world.occupant[cell]
            if there in (WALL, TREE) or other >= len(world.alive):
                break
            if there == CORPSE or other != NOBODY:
                best, nearest = direction, distance
                break
    return best


@kernel
def carnivore_acts(world: Row, carnivore: int) -> None:
    cell = world.cell[carnivore] + stride(world, prey_direction(world, carnivore))
    there, other = world.ground[cell], body_in(world, cell)
    if there in (WALL, TREE) or other >= len(world.alive):
        return
    if other != NOBODY:
        hurt(world, other, world.params.carnivore_damage, KILLED_BY_CARNIVORE)
    elif there == CORPSE:
        scavenge(world, carnivore, cell)
    else:
        move(world, carnivore, cell)


@large_kernel
def add_carnivore(world: Row, cell: int) -> bool:
    for body in range(len(world.alive), len(world.present)):
        if cell != NOBODY and not world.present[body]:
            add_body(world, body, cell, world.params.carnivore_energy)
            world.carnivores += 1
            return True
    return False


@large_kernel
def free_neighbour(world: Row, parent: int) -> int:
    """A free cell next to a parent, or NOBODY."""
    first = integer(world.rng, 4)
    for turn in range(4):
        cell = world.cell[parent] + stride(world, (first + turn) % 4)
        if land.is_free(world, cell):
            return cell
    return NOBODY


@kernel
def nearest_mate(world: Row, parent: int) -> int:
    """The nearest other agent within reach that was not born in this step, or NOBODY."""
    size, reach = world.params.size, world.params.mating_distance
    y, x = divmod(world.cell[parent], size)
    mate, nearest = NOBODY, 2 * reach + 1
    for row in range(max(y - reach, 0), min(y + reach + 1, size)):
        for column in range(max(x - reach, 0), min(x + reach + 1, size)):
            other = body_in(world, row * size + column)
            distance = abs(row - y) + abs(column - x)
            is_adult = 0 <= other < len(world.alive) and world.born_at[other] <= world.t
            if is_adult and 0 < distance < nearest:
                mate, nearest = other, distance
    return mate


@large_kernel
def breed(world: Row, parent: int) -> None:
    """Without a free cell and a free slot, it must wait."""
    cell = free_neighbour(world, parent)
    child = NO_ROOM if cell == NOBODY else give_birth(world, parent)
    if child != NO_ROOM:
        world.mate_slot[child] = nearest_mate(world, parent)
        add_body(world, child, cell, world.params.newborn_energy)
        world.born_at[child] += 1
        world.energy[parent] = max(world.energy[parent] - world.params.birth_cost, 0.0)
        world.population += 1


@large_kernel
def update_agents(world: Row) -> None:
    """They take turns, from a slot drawn by lot."""
    slots = len(world.alive)
    first = integer(world.rng, slots)
    for turn in range(first, first + slots):
        agent = turn - slots * (turn >= slots)
        if not world.present[agent] or world.terminated[agent] or world.born_at[agent] > world.t:
            continue
        agent_acts(world, agent)
        if world.present[agent]:
            heal_and_metabolise(world, agent, world.params.metabolism)
        if world.present[agent] and world.energy[agent] >= world.params.breeding_energy:
            breed(world, agent)


@large_kernel
def update_carnivores(world: Row) -> None:
    params = world.params
    for body in range(len(world.alive), len(world.present)):
        if world.present[body]:
            if chance(world.rng, params.carnivore_pace):
                carnivore_acts(world, body)
            is_well_fed = world.energy[body] >= params.breeding_energy
            if is_well_fed and add_carnivore(world, free_neighbour(world, body)):
                world.energy[body] -= params.carnivore_energy
            heal_and_metabolise(world, body, params.carnivore_metabolism)
    if (world.t + 1) % params.carnivore_interval == 0:
        add_carnivore(world, land.free_cell(world))


@large_kernel
def trees_fall(world: Row) -> None:
    """A tree kills whoever is in it. Another grows elsewhere."""
    for _ in range(land.sample_size(world, world.params.treefall)):
        cell = land.any_cell(world)
        if world.ground[cell] == TREE:
            world.ground[cell] = BARE
            if world.occupant[cell] != NOBODY:
                die(world, body_in(world, cell), FELL)
            land.scatter(world, TREE, 1)


@large_kernel
def reset(world: Row) -> None:
    params = world.params
    land.lay_out(world)
    for body in range(len(world.present)):
        world.present[body] = False
        world.fate[body] = LIVING
        world.cell[body] = params.size + 1
        world.born_at[body] = 0
        world.energy[body] = world.health[body] = 0.0
    for agent in range(len(world.alive)):
        world.alive[agent] = agent < params.num_agents
        world.mate_slot[agent] = NOBODY
        if world.alive[agent]:
            add_body(world, agent, land.free_cell(world), params.founder_energy)
    world.deaths[:] = 0
    world.population = params.num_agents
    world.carnivores = world.other_deaths = 0
    world.next_id = params.num_agents
    world.last_birth = params.num_agents - 1


@kernel
def step(world: Row) -> None:
    update_agents(world)
    update_carnivores(world)
    trees_fall(world)
    land.corpses_rot(world)
    land.plants_spread(world)


@large_kernel
def remove_terminated(world: Row) -> None:
    """An agent that a user's rule has terminated dies as any other does."""
    for agent in range(len(world.alive)):
        if world.present[agent] and (world.terminated[agent] or not world.alive[agent]):
            die(world, agent, OTHER_CAUSE)
            world.terminated[agent] = world.alive[agent]


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    """The nearest thing in each direction: 1 if it is adjacent, down to 0.5 at the limit."""
    ground, occupant, sight = world.ground, world.occupant, world.params.sight
    for entry in range(ENERGY):
        out[entry] = 0
    for direction in range(4):
        cell, along = world.cell[agent], stride(world, direction)
        for gap in range(sight):
            cell += along
            kind, other = ground[np.uint64(cell)], occupant[np.uint64(cell)]
            if other != NOBODY:
                kind = land.AGENT if other < len(world.alive) else land.CARNIVORE
            if kind != BARE:
                out[np.uint64(4 * (kind - 1) + direction)] = 1 - gap * world.params.fading
                break
    out[ENERGY], out[HEALTH] = world.energy[agent] * (1 / FULL), world.health[agent] * (1 / FULL)
    out[IN_TREE] = ground[world.cell[agent]] == TREE


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.position[1], info.position[0] = divmod(world.cell[agent], world.params.size)
    info.age, info.parent = world.t - world.born_at[agent], world.parent[agent]
    info.death, info.population = world.fate[agent], world.population
