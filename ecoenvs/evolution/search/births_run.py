"""A run with no fitness function. A generation is the time between two censuses."""

import functools
from collections.abc import Mapping

import numpy as np

from ecoenvs.core.resources import require_memory
from ecoenvs.core.run.driver import world_fields
from ecoenvs.core.state import row_bytes
from ecoenvs.core.storage.logical_state import within
from ecoenvs.evolution.evaluate.births import (
    BirthsEvaluator,
    CensusTask,
    NewWorld,
    Stored,
    traits_of,
)
from ecoenvs.evolution.evaluate.trials import BREEDING, FINAL, GENERATION, random
from ecoenvs.evolution.evaluate.workers import Workers
from ecoenvs.evolution.experiment import Experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.history import Columns
from ecoenvs.evolution.search.generational_run import Extinction, GenerationalRun
from ecoenvs.world.agents.added_rules import Extensible

OWN_TRAIT = ". A keyword that you have added can be one of an AddedRule's traits"
UNUSED = ("population", "conditions", "change", "opponent", "fitness", "common_worlds", "imitation")
CENSUS = ("generation", "step", "worlds", "population", "births", "depth", "best", "mean")
SINCE_LAST_CENSUS = ("births", "deaths", "agent_steps")
HEADS = ("population", "mean_population", "births", "deaths", "refoundings")
BY_WORLD = ("generation", "step", "world", *HEADS, "depth")


class LastDeath(Extinction):
    """Every world has emptied. `lasted` has the steps that each one's population lived."""

    def __init__(self, generation: int, lasted: np.ndarray) -> None:
        super().__init__(generation, f"its last member died in step {lasted.max():,}")
        self.lasted = lasted


def check_breeding(decoder: GenomeDecoder) -> None:
    experiment, model = decoder.experiment, decoder.organisms[0].env
    if not getattr(model, "breeds", False):
        raise ValueError(f"the optimiser is births, but nothing is born in this {experiment.env}")
    if not decoder.is_compiled or experiment.life.steps is None:
        raise ValueError("births need life.policy, and life.steps: the steps between censuses")
    unused = [
        name
        for name in UNUSED
        if getattr(experiment, name)
        != Experiment.model_fields[name].get_default(call_default_factory=True)
    ]
    costs = {f"the cost of {locus.name}": locus.gene.cost for locus in decoder.loci}
    costs = {
        name: cost for name, cost in (costs | {"life.cost": experiment.life.cost}).items() if cost
    }
    if costs and getattr(model, "spend_energy", lambda: None)() is None:
        raise ValueError(
            f"with births a cost is paid in energy, and this {experiment.env} takes none, "
            f"so leave out {', '.join(costs)}"
        )
    if min(costs.values(), default=0) < 0:
        raise ValueError("with births a cost is energy burnt in each step, and cannot be negative")
    for name in ("others", "num_focal", "max_episode_steps"):
        unused += [f"parameters.{name}"] * (experiment.parameters.get(name) is not None)
    if unused:
        raise ValueError(f"with births the world alone selects, so leave out {', '.join(unused)}")
    traits = traits_of(decoder)
    for site in decoder.sites:
        is_shared = site.address.root == "env" and site.address.name not in traits
        if is_shared or not site.is_written:
            why = "all share one world" if is_shared else "it rebuilds the policy"
            raise ValueError(
                f"{site.address.text} cannot pass down through births, as {why}: use the policy's "
                "real numbers and flags, its memory or its reward"
                + "".join(f", or env.{name}" for name in traits)
                + OWN_TRAIT * (is_shared and isinstance(model, Extensible))
            )


def tally(world: Stored, name: str) -> int:
    return int(world.get(f"heredity.{name}", [0])[0])


class BirthsRun(GenerationalRun):
    """Each world has a population of its own, and none of them meet."""

    def __init__(self, decoder: GenomeDecoder) -> None:
        check_breeding(decoder)
        self.decoder, self.experiment = decoder, decoder.experiment
        experiment, organism = decoder.experiment, decoder.organisms[0]
        self.settings, self.slots = experiment.optimiser, organism.env.agent_slots()
        self.steps = experiment.life.steps or 0
        self.final_worlds = experiment.final_worlds or 4 * experiment.worlds
        each = row_bytes(organism.mind().memory(organism.env)) + 40 * decoder.size
        each = self.slots * each + row_bytes(world_fields(organism.env))
        each += 8 * decoder.size * self.settings.sampled_deaths
        worlds = 2 * experiment.worlds + self.final_worlds
        require_memory(worlds * each, f"Populations of {self.slots:,} in {worlds:,} worlds")
        own = [*CENSUS, *["refoundings"] * self.settings.refound]
        self.columns = Columns(own, decoder.loci, mutations=True)
        self.history = np.zeros(0, self.columns.dtype)
        self.world_columns = Columns(BY_WORLD, decoder.loci)
        self.by_world = np.zeros(0, self.world_columns.dtype)
        """A row for each world that was inhabited at each census."""
        self.dead: dict[int, Stored] = {}
        """By world, a sample of those who died between the last two censuses."""
        self.worlds: dict[int, Stored] = {}
        """Those in which some still live, by number."""
        self.lasted = np.zeros(experiment.worlds, np.int64)

    def seed(self, purpose: int, world: int) -> int:
        return int(random(self.experiment, purpose, world).integers(2**63))

    def new_world(self, world: int) -> NewWorld:
        draws = functools.partial(random, self.experiment, BREEDING, world)
        founders = self.search(0)._replace(population=self.slots, random=draws).founders()
        return NewWorld(self.seed(GENERATION, world), self.settings.alleles(founders))

    def run_tasks(self, workers: Workers, tasks: list[CensusTask]) -> list[Stored]:
        count, results = workers.count(), list(workers.run(tasks))
        workers.seconds += sum(seconds for _, seconds in results) / count
        return [world for world, _ in results]

    def gather(self, name: str) -> np.ndarray:
        return np.concatenate([world[name] for world in self.worlds.values()])

    def advance(self, workers: Workers) -> None:
        """Live until the next census, and take it."""
        generation = len(self.history)
        step = (generation + 1) * self.steps
        before: Mapping[int, NewWorld | Stored] = self.worlds
        if not generation:
            before = {world: self.new_world(world) for world in range(len(self.lasted))}
        after = self.run_tasks(workers, [CensusTask(world, step) for world in before.values()])
        self.dead = {n: within("dead.", world) for n, world in zip(before, after, strict=True)}
        after = [
            {k: one for k, one in world.items() if not k.startswith("dead.")} for world in after
        ]
        rows = [self.census_of(n, one, generation) for n, one in zip(before, after, strict=True)]
        latest = np.concatenate(rows)
        self.lasted[list(before)] = [world["steps"][0] for world in after]
        self.worlds = {n: one for n, one in zip(before, after, strict=True) if len(one["alleles"])}
        if not self.worlds:
            raise LastDeath(generation, self.lasted)
        offspring, mutations = self.gather("offspring"), self.gather("mutations")
        depth = self.gather("depth").mean()
        census = [generation, step, len(self.worlds), len(offspring), latest["births"].sum(), depth]
        census += [offspring.max(), offspring.mean()]
        census += [latest["refoundings"].sum()] * self.settings.refound
        genomes = self.settings.genomes(self.gather("alleles"))
        self.history = np.append(self.history, self.columns.row(census, genomes, mutations))
        self.by_world = np.append(self.by_world, latest)

    def census_of(self, number: int, world: Stored, generation: int) -> np.ndarray:
        """One world's row of history, while `worlds` are still those of the census before."""
        before = self.worlds.get(number, {})
        born, died, agent_steps = (
            tally(world, name) - tally(before, name) for name in SINCE_LAST_CENSUS
        )
        genomes = self.settings.genomes(world["alleles"])
        counts = [len(genomes), agent_steps / self.steps, born, died, tally(world, "refoundings")]
        depth = world["depth"].mean() if len(genomes) else np.nan
        when = [generation, (generation + 1) * self.steps]
        return self.world_columns.row([*when, number, *counts, depth], genomes)

    def recorded(self) -> list[int]:
        """The censuses that have `records`. A run from release 0.1.0 has none until it resumes."""
        return np.unique(self.by_world["generation"]).tolist()

    def keeps_genomes(self, generation: int) -> bool:
        return (generation + 1) % self.settings.genomes_every == 0

    def founders(self) -> dict[int, Stored]:
        """Those of each world, made again from the run's seed."""
        evaluator, worlds = BirthsEvaluator(self.decoder, lambda: None), {}
        for world in range(len(self.lasted)):
            evaluator.populate(self.new_world(world))
            worlds[world] = evaluator.records(evaluator.living())
        return worlds

    def records(self) -> dict[str, np.ndarray]:
        """What the run's folder keeps for good of the latest census."""
        kept = {f"dead.{n}.{k}": one for n, dead in self.dead.items() for k, one in dead.items()}
        if self.keeps_genomes(len(self.history) - 1):
            for n, world in self.worlds.items():
                kept |= {f"living.{n}.{name}": world[name] for name in ("alleles", "individual")}
        return kept

    def most_fertile(self) -> np.ndarray:
        return self.gather("alleles")[self.gather("offspring").argmax()]

    def champion(self, workers: Workers) -> tuple[np.ndarray, float, np.ndarray]:
        """Of the living, the one with most offspring. Its clones found fresh worlds, and its
        fitness is how many of them there are at the first census."""
        alleles = self.most_fertile()
        new_worlds = [
            NewWorld(self.seed(FINAL, n), alleles, False) for n in range(self.final_worlds)
        ]
        worlds = self.run_tasks(
            workers, [CensusTask(new_world, self.steps) for new_world in new_worlds]
        )
        counts = np.array([[len(world["alleles"]) for world in worlds]], float)
        return self.settings.genomes(alleles), float(counts.mean()), counts

    def state(self) -> dict[str, np.ndarray]:
        return {
            "history": self.history,
            "genome": self.settings.genomes(self.most_fertile()),
            "by_world": self.by_world,
            "lasted": self.lasted,
            "inhabited": np.array(list(self.worlds)),
            **{
                f"{n}.{name}": one
                for n, world in self.worlds.items()
                for name, one in world.items()
            },
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.history = self.columns.restored(arrays["history"])
        self.lasted = arrays["lasted"]
        self.worlds = {n: within(f"{n}.", arrays) for n in arrays["inhabited"].tolist()}
        self.by_world = arrays.get("by_world", self.by_world)
