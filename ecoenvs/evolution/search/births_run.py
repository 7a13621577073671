"""A run with no fitness function. A generation is the time between two censuses."""

import functools
from collections.abc import Mapping

import numpy as np

from ecoenvs.core.resources import require_memory
from ecoenvs.core.run.driver import world_fields
from ecoenvs.core.state import row_bytes
from ecoenvs.core.storage.logical_state import within
from ecoenvs.evolution.evaluate.births import CensusTask, NewWorld, Stored
from ecoenvs.evolution.evaluate.trials import BREEDING, FINAL, GENERATION, random
from ecoenvs.evolution.evaluate.workers import Workers
from ecoenvs.evolution.experiment import Experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.history import Columns
from ecoenvs.evolution.search.generational_run import Extinction, GenerationalRun

UNUSED = ("population", "conditions", "change", "opponent", "fitness", "common_worlds", "imitation")
CENSUS = ("generation", "step", "worlds", "population", "births", "depth", "best", "mean")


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
    unused += [f"the cost of {locus.name}" for locus in decoder.loci if locus.gene.cost]
    unused += ["life.cost"] * bool(experiment.life.cost)
    for name in ("others", "max_episode_steps"):
        unused += [f"parameters.{name}"] * (experiment.parameters.get(name) is not None)
    if unused:
        raise ValueError(f"with births the world alone selects, so leave out {', '.join(unused)}")
    for site in decoder.sites:
        if site.address.root == "env" or not site.is_written:
            why = "all share one world" if site.address.root == "env" else "it rebuilds the policy"
            raise ValueError(
                f"{site.address.text} cannot pass down through births, as {why}: use the policy's "
                "real numbers and flags, its memory or its reward"
            )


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
        worlds = 2 * experiment.worlds + self.final_worlds
        require_memory(worlds * each, f"Populations of {self.slots:,} in {worlds:,} worlds")
        self.columns = Columns(CENSUS, decoder.loci, mutations=True)
        self.history = np.zeros(0, self.columns.dtype)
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
        born = sum(int(world["heredity.births"][0]) for world in after)
        born -= sum(int(world["heredity.births"][0]) for world in self.worlds.values())
        self.lasted[list(before)] = [world["steps"][0] for world in after]
        self.worlds = {n: one for n, one in zip(before, after, strict=True) if len(one["alleles"])}
        if not self.worlds:
            raise LastDeath(generation, self.lasted)
        offspring, mutations = self.gather("offspring"), self.gather("mutations")
        depth = self.gather("depth").mean()
        census = [generation, step, len(self.worlds), len(offspring), born, depth]
        genomes = self.settings.genomes(self.gather("alleles"))
        row = self.columns.row([*census, offspring.max(), offspring.mean()], genomes, mutations)
        self.history = np.append(self.history, row)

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
