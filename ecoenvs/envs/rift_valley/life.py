"""Energy and thirst, births and deaths. Whatever is gained or lost is entered in the books."""

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import (
    ACHIEVEMENTS,
    ATE_PLANT,
    BIRTH,
    DRANK,
    EVENTS,
    FORAGER,
    FOUNDER,
    GAVE_BIRTH,
    MOST_TAGS,
    OLD_AGE,
    OTHER,
    STARVATION,
    THIRST,
)
from ecoenvs.envs.rift_valley.events import note
from ecoenvs.envs.rift_valley.neighbours import SIDES, by_water
from ecoenvs.kit import (
    LONGEST_TIME,
    STAY,
    Row,
    ahead,
    blank,
    bounded,
    chance,
    eat,
    give_birth,
    integer,
    kernel,
    large_kernel,
    transient,
)
from ecoenvs.world.agents.crowd import ABSENT, is_active, place, place_within, remove, shown_at

# Energy: endowed + eaten = what the living hold + burnt + spilt + buried.
ENERGY_BOOKS = ("endowed", "eaten", "burnt", "spilt", "buried")
COUNTED_BOOKS = (
    "births_refused",
    "materials_buried",
    "tool_uses_buried",
    "predators_come",
    "predators_parched",
    "predators_left",
    "game_come",
    "game_hunted",
    "game_left",
)


def life_fields(slots: int, bodies: int) -> kit.Fields:
    counts = ("age", "fertile_at", "lineage", "generation", "calling")
    each = blank(np.int64, slots)
    books = {
        **dict.fromkeys(ENERGY_BOOKS, 0.0),
        **dict.fromkeys(COUNTED_BOOKS, 0),
        "events": blank(np.int64, len(EVENTS)),
        "achieved": blank(np.int64, len(ACHIEVEMENTS)),
    }
    return {
        **dict.fromkeys(counts, bounded(each, 0, 2 * LONGEST_TIME)),
        "tag": bounded(each, 0, MOST_TAGS - 1),
        "fate": bounded(each, 0, len(EVENTS) - 1),
        "expecting": transient(each),
        "energy": blank(float, slots),
        "hydration": blank(float, bodies),
        "achieved": blank(np.int64, slots, len(ACHIEVEMENTS)),
        "population": transient(0),
        "books": books,
    }


@kernel
def open_books(books: Row) -> None:
    books.endowed = books.eaten = books.burnt = books.spilt = books.buried = 0.0
    books.births_refused = books.materials_buried = books.tool_uses_buried = 0
    books.predators_come = books.predators_parched = books.predators_left = 0
    books.game_come = books.game_hunted = books.game_left = 0
    for event in range(len(books.events)):
        books.events[event] = 0
    for deed in range(len(books.achieved)):
        books.achieved[deed] = 0


@kernel
def achieve(world: Row, agent: int, deed: int) -> None:
    world.achieved[agent, deed] += 1
    world.books.achieved[deed] += 1


@kernel
def looks(world: Row, agent: int) -> int:
    return FORAGER + 2 * world.tag[agent] + (world.calling[agent] > 0)


@large_kernel
def nourish(world: Row, agent: int, energy: float) -> None:
    """What a forager has no room for is spilt. Poison takes no more than it has."""
    held = min(max(world.energy[agent] + energy, 0.0), world.params.max_energy)
    world.books.eaten += energy
    world.books.spilt += world.energy[agent] + energy - held
    world.energy[agent] = held
    world.reward[agent] += world.params.food_reward * energy


@kernel
def burn(world: Row, agent: int, energy: float) -> None:
    spent = min(energy * world.params.hunger, world.energy[agent])
    world.energy[agent] -= spent
    world.books.burnt += spent


@kernel
def graze(world: Row, agent: int) -> None:
    food = eat(world, agent)
    if food:
        nourish(world, agent, world.params.worth[food])
        achieve(world, agent, ATE_PLANT)


@kernel
def drink(world: Row, body: int, thirst_steps: int) -> bool:
    """A body in or beside water drinks its fill, and any other dries. True if it needed to."""
    before = world.hydration[body]
    world.hydration[body] = 1.0 if by_water(world, body) else max(before - 1 / thirst_steps, 0.0)
    return world.hydration[body] > before


@large_kernel
def die(world: Row, agent: int, cause: int) -> None:
    note(world, agent, cause, world.t + 1)
    books = world.books
    books.buried += world.energy[agent]
    books.materials_buried += world.stones[agent] + world.sticks[agent]
    books.tool_uses_buried += world.tool[agent]
    world.energy[agent] = 0.0
    world.stones[agent] = world.sticks[agent] = world.tool[agent] = 0
    world.terminated[agent], world.move[agent] = True, STAY
    world.population -= 1
    remove(world, agent)


@kernel
def bury_the_terminated(world: Row) -> None:
    """Those whom a user's rule has killed die as any other does."""
    for agent in range(len(world.alive)):
        if world.symbol[agent] != ABSENT and not is_active(world, agent):
            die(world, agent, OTHER)


@kernel
def live_on(world: Row, agent: int) -> None:
    params = world.params
    burn(world, agent, params.metabolism + params.move_cost * (world.move[agent] != STAY))
    if params.thirst and drink(world, agent, params.thirst_steps):
        achieve(world, agent, DRANK)
    if params.hunger and world.energy[agent] <= 0:
        die(world, agent, STARVATION)
    elif world.hydration[agent] <= 0:
        die(world, agent, THIRST)
    elif params.ageing and world.age[agent] >= params.lifespan:
        die(world, agent, OLD_AGE)
    else:
        world.reward[agent] += params.step_reward


@large_kernel
def begin_life(world: Row, agent: int, energy: float) -> None:
    world.energy[agent], world.hydration[agent] = energy, 1.0
    world.age[agent], world.fertile_at[agent] = 0, world.params.birth_interval
    world.calling[agent] = world.stones[agent] = world.sticks[agent] = world.tool[agent] = 0
    for deed in range(len(ACHIEVEMENTS)):
        world.achieved[agent, deed] = 0


@large_kernel
def found(world: Row) -> None:
    """Founders of mixed ages share out the camps. Each begins a lineage."""
    params = world.params
    world.population, world.next_id = params.num_agents, params.num_agents
    world.last_birth = params.num_agents - 1
    for agent in range(len(world.alive)):
        world.alive[agent] = agent < params.num_agents
        begin_life(world, agent, params.founder_energy * world.alive[agent])
        world.lineage[agent], world.generation[agent] = agent, 0
        world.tag[agent], world.fate[agent] = agent % params.kin_tags, FOUNDER
        if world.alive[agent]:
            world.age[agent] = integer(world.rng, params.lifespan // 2)
            world.books.endowed += world.energy[agent]
            west, north = params.homes[agent % len(params.homes)]
            place_within(world, agent, west, north, params.home_side, looks(world, agent))
            note(world, agent, FOUNDER, 0)


@kernel
def inherit(world: Row, child: int, parent: int) -> None:
    world.lineage[child] = world.lineage[parent]
    world.generation[child] = world.generation[parent] + 1
    mutates = chance(world.rng, world.params.tag_mutation)
    world.tag[child] = integer(world.rng, world.params.kin_tags) if mutates else world.tag[parent]


@large_kernel
def bear(world: Row, parent: int) -> bool:
    """Give birth into a free cell next to the parent, if there is one."""
    params, first = world.params, integer(world.rng, SIDES)
    for turn in range(SIDES):
        x, y = ahead(world, parent, 1 + (first + turn) % SIDES)
        if not params.blocks[shown_at(world, x, y)]:
            child = give_birth(world, parent)
            begin_life(world, child, params.newborn_energy)
            inherit(world, child, parent)
            place(world, child, x, y, looks(world, child))
            note(world, child, BIRTH, world.t + 1)
            world.population += 1
            world.energy[parent] -= params.newborn_energy
            world.fertile_at[parent] = world.age[parent] + params.birth_interval
            world.reward[parent] += params.birth_reward
            achieve(world, parent, GAVE_BIRTH)
            return True
    return False


@large_kernel
def breed(world: Row) -> None:
    """The well-fed give birth, in an order drawn by lot. Those who find no room must wait."""
    expecting, count, room = world.expecting, 0, 0
    for agent in range(len(world.alive)):
        room += not world.alive[agent]
        is_ready = (world.energy[agent] >= world.params.breeding_energy) & (
            world.age[agent] >= world.fertile_at[agent]
        )
        expecting[count] = agent
        count += is_ready & (world.symbol[agent] != ABSENT)
    while count and room:
        lot = integer(world.rng, count)
        room -= bear(world, expecting[lot])
        count -= 1
        expecting[lot] = expecting[count]
    world.books.births_refused += count
