"""How genes pass from parent to child inside a compiled lifetime, whatever the policy.

An allele is a whole number, which stands for one of some evenly spaced places from 0 to 1. What it
puts in a mind is looked up in a table. Each mind is one row of bytes, so a birth is a copy of the
unlearned mind with the child's genes written over it.

The arrays of `heredity` have a row for each agent slot, then for each of the LAST_DEAD, and then
for a sample of those who have died since the last census.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ecoenvs.core.jit.blocks import CACHE_LINE, move_4, prefetch
from ecoenvs.core.jit.kernel import kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.parameters import Chance, Parameters
from ecoenvs.core.policy import seed_mind
from ecoenvs.core.random import MINDS, chance, fraction, integer, mix, normal, start_stream
from ecoenvs.core.run.driver import NO_PARENT
from ecoenvs.core.state import Row, record

mate_of = observe = describe = spend = inherit_all = record_all = embody = set_trait = unbound
trait_name = ""

MOST_BITS = 16
LARGEST_FETCHED = 12_000  # bytes. A larger mind seldom reads all of itself in one step
LAST_DEAD = 20  # whose mutants found an extinct world again
NOT_KNOWN = -1  # a step of birth or death
CROSSOVERS = ("none", "uniform", "one-point")
CLONE, UNIFORM, ONE_POINT = range(len(CROSSOVERS))

# One value in a mind: the number of the genome that decides it, and where its bytes are and go.
EFFECT = record(column=np.int64, table=np.int64, offset=np.int64, width=np.int64)
# Ids and steps count through the whole run of a world, however often it is founded.
INDIVIDUAL = record(
    **dict.fromkeys(("id", "parent", "mate", "lineage", "birth", "death"), np.int64)
)


class Births(Parameters):
    """No optimiser and no fitness function: those who breed in the world pass their genes on."""

    kind: Literal["births"] = "births"
    """The name that selects it in a config."""
    crossover: Literal["uniform", "one-point", "none"] = "uniform"
    """With the mate that the model names. Without one, a child is its parent's clone."""
    bits: Annotated[int, Field(ge=1, le=MOST_BITS)] | None = None
    """Each number is so many bits, which mutation flips. With None, mutation nudges it."""
    mutation_rate: Chance = 0.02
    """For each number, or for each bit."""
    mutation_size: Chance = 0.1
    """A nudge's standard deviation, as a share of the gene's range. A choice is drawn afresh."""
    refound: bool = False
    """Found an extinct world again, on new land, from mutants of the last 20 to die there."""
    sampled_deaths: Annotated[int, Field(ge=0, le=10_000_000)] = 100
    """The most deaths that are recorded in each world between two censuses."""
    genomes_every: Annotated[int, Field(ge=1)] = 10
    """Censuses between the times when the genomes of all the living are kept."""

    @property
    def levels(self) -> int:
        return 2 ** (self.bits or MOST_BITS)

    def params(self) -> dict[str, Any]:
        codes = {"crossover": CROSSOVERS.index(self.crossover), "bits": self.bits or 0}
        return {**codes, "levels": self.levels} | super().params()

    def alleles(self, genomes: np.ndarray) -> np.ndarray:
        return np.minimum(genomes * self.levels, self.levels - 1).astype(np.uint16)

    def genomes(self, alleles: np.ndarray) -> np.ndarray:
        return (alleles + 0.5) / self.levels


@kernel
def named_mate(world: Row, child: int) -> int:
    return world.mate_slot[child]


@kernel
def no_mate(world: Row, child: int) -> int:
    return NO_PARENT


@kernel
def express_trait(world: Row, child: int, mind: Row) -> None:
    """Genes for a body are written in the mind's own copy of the model's params."""
    set_trait(world, child, mind.task[trait_name])


@kernel
def cross(heredity: Row, child: int, parent: int, mate: int) -> None:
    """Each number brings with it the count of mutations on its line of descent."""
    rng, size = heredity.rng, heredity.alleles.shape[1]
    source = mate if chance(rng, 0.5) else parent
    cut = 1 + integer(rng, size - 1)
    for column in range(size):
        if chance(rng, 0.5) if heredity.params.crossover == UNIFORM else column == cut:
            source = parent + mate - source
        heredity.alleles[child, column] = heredity.alleles[source, column]
        heredity.mutations[child, column] = heredity.mutations[source, column]


@kernel
def mutate(heredity: Row, child: int) -> None:
    params, rng, alleles = heredity.params, heredity.rng, heredity.alleles[child]
    for column in range(len(alleles)):
        for bit in range(max(params.bits, 1)):
            if not chance(rng, params.mutation_rate):
                continue
            heredity.mutations[child, column] += 1
            if params.bits:
                alleles[column] ^= 1 << bit
            elif heredity.unordered[column]:
                alleles[column] = integer(rng, params.levels)
            else:
                nudge = round(normal(rng) * params.mutation_size * params.levels)
                place = (np.int64(alleles[column]) + nudge) % (2 * params.levels)
                alleles[column] = min(place, 2 * params.levels - 1 - place)  # reflected at the ends


@large_kernel
def develop(heredity: Row, agent: int) -> None:
    """Make the mind that an agent's genes build, with nothing learned."""
    mind, unlearned, table = heredity.minds[agent], heredity.unlearned, heredity.table
    for byte in range(len(mind)):
        mind[byte] = unlearned[byte]
    for effect in heredity.effects:
        start = effect.table + effect.width * heredity.alleles[agent, effect.column]
        if effect.width == 4:  # as one move, the look-ups of many weights overlap
            move_4(mind, effect.offset, table, start)
            continue
        for byte in range(effect.width):
            mind[effect.offset + byte] = table[start + byte]
    upkeep = heredity.life_cost
    for column, gene in heredity.costly:
        upkeep += heredity.costs[gene, heredity.alleles[agent, column]]
    heredity.upkeep[agent] = upkeep


@large_kernel
def enrol(life: Row, child: int, parent: int, mate: int, step: int) -> None:
    """Note who has been born, and to whom."""
    heredity = life.heredity
    everyone, new = heredity.individual, heredity.individual[child]
    new.id, new.birth, new.death = heredity.first_id + life.world.id[child], step, NOT_KNOWN
    new.parent = NO_PARENT if parent == NO_PARENT else everyone[parent].id
    new.mate = NO_PARENT if mate == NO_PARENT else everyone[mate].id
    new.lineage = new.id if parent == NO_PARENT else everyone[parent].lineage
    heredity.newborn[heredity.newborns] = new
    heredity.newborns += 1


@large_kernel
def inherit(heredity: Row, key: Any, child: int, parent: int, mate: int) -> None:
    start_stream(heredity.rng, key)
    mate = parent if mate == NO_PARENT or heredity.params.crossover == CLONE else mate
    cross(heredity, child, parent, mate)
    mutate(heredity, child)
    develop(heredity, child)
    heredity.depth[child] = 1 + (heredity.depth[parent] + heredity.depth[mate]) / 2
    heredity.offspring[child] = 0


@kernel
def key_of(world: Row, agent: int) -> Any:
    return mix(mix(world.key, MINDS), world.id[agent])


@kernel
def welcome_founders(life: Row, minds: Row) -> None:
    """The first have been given their genes. Any later ones are mutants of the last to die."""
    world, heredity, slots = life.world, life.heredity, len(life.known_id)
    heredity.next_id = world.next_id
    for founder in range(slots):
        life.known_id[founder], parent = -1, NO_PARENT
        if world.alive[founder] and heredity.deaths:
            parent, key = slots + founder % min(heredity.deaths, LAST_DEAD), key_of(world, founder)
            inherit(heredity, key, founder, parent, NO_PARENT)
            seed_mind(row_at(minds, founder), key, founder)
        embody(world, founder, row_at(minds, founder))
        if world.alive[founder]:
            enrol(life, founder, parent, NO_PARENT, life.steps)


@large_kernel
def pass_genes_on(life: Row, minds: Row, first: int) -> None:
    """One who has died in this step still has its slot, so the parents' genes are always there."""
    world, heredity = life.world, life.heredity
    heredity.next_id = world.next_id
    for child in range(len(world.alive)):
        if world.alive[child] & (life.known_id[child] != world.id[child]):
            key, parent, mate = (
                key_of(world, child),
                world.parent_slot[child],
                mate_of(world, child),
            )
            inherit(heredity, key, child, parent, mate)
            seed_mind(row_at(minds, first + child), key, child)
            embody(world, child, row_at(minds, first + child))
            enrol(life, child, parent, mate, life.steps + 1)
            heredity.offspring[parent] += 1
            heredity.births += 1


@large_kernel
def copy_individual(heredity: Row, to: int, source: int) -> None:
    heredity.individual[to] = heredity.individual[source]
    heredity.depth[to], heredity.offspring[to] = heredity.depth[source], heredity.offspring[source]
    for column in range(heredity.alleles.shape[1]):
        heredity.alleles[to, column] = heredity.alleles[source, column]
        heredity.mutations[to, column] = heredity.mutations[source, column]


@large_kernel
def record_deaths(life: Row) -> None:
    """Each death since the last census is equally likely to be in the sample, a reservoir."""
    world, heredity, slots = life.world, life.heredity, len(life.known_id)
    for agent in range(slots):
        if world.alive[agent] & world.terminated[agent]:
            heredity.individual[agent].death = life.steps + 1
            if heredity.params.refound:
                copy_individual(heredity, slots + heredity.deaths % LAST_DEAD, agent)
            place = heredity.recent_deaths
            if place >= heredity.params.sampled_deaths:
                place = int(fraction(mix(key_of(world, agent), 0)) * (place + 1))
            if place < heredity.params.sampled_deaths:
                copy_individual(heredity, slots + LAST_DEAD + place, agent)
                describe(world, agent, row_at(heredity.deeds, slots + LAST_DEAD + place))
            heredity.deaths += 1
            heredity.recent_deaths += 1


@large_kernel
def link_living(alive: np.ndarray, terminated: np.ndarray, next_living: np.ndarray) -> None:
    coming = 0
    for agent in range(len(alive) - 1, -1, -1):
        next_living[np.uint64(agent)] = coming
        coming += (agent - coming) * (alive[np.uint64(agent)] > terminated[np.uint64(agent)])


@kernel
def spend_nothing(world: Row, agent: int, energy: float) -> None:
    pass


@kernel
def keep_records(life: Row, minds: Row, first: int) -> None:
    """After each step: heredity, the record of births and deaths, and the cost of genes."""
    world, heredity = life.world, life.heredity
    alive, terminated, upkeep = world.alive, world.terminated, heredity.upkeep
    if heredity.next_id != world.next_id:
        inherit_all(life, minds, first)
        link_living(alive, terminated, heredity.next_living)
    present = dying = 0
    for agent in range(len(alive)):
        present += alive[agent]
        dying += alive[agent] & terminated[agent]
    if dying:
        record_all(life)
        link_living(alive, terminated, heredity.next_living)
    heredity.agent_steps += present - dying
    for agent in range(len(alive)):
        if alive[agent] and not terminated[agent]:
            spend(world, agent, upkeep[agent])


@kernel
def fetch_next_mind(life: Row, agent: int) -> None:
    """A crowd's minds outgrow the cache, so each is fetched while the two before it act."""
    minds, next_living = life.heredity.minds, life.heredity.next_living
    lines = minds.shape[1] // CACHE_LINE if minds.shape[1] <= LARGEST_FETCHED else 0
    for line in range(lines // 3, lines):
        prefetch(minds[next_living[agent]], line * CACHE_LINE)
    for line in range(lines // 3):
        prefetch(minds[next_living[next_living[agent]]], line * CACHE_LINE)


@kernel
def observe_all(life: Row, outputs: Row) -> None:
    """What each agent last observed is not stored, since it follows from the world."""
    world = life.world
    for agent in range(len(world.alive)):
        if world.alive[agent]:
            observe(world, agent, row_at(outputs, agent).observation)
            describe(world, agent, row_at(life.heredity.deeds, agent))
