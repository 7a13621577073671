"""Evolving the brains of a small rift valley, watching what they choose, and knocking that out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.envs.rift_valley.codes import ACHIEVEMENTS
from ecoenvs.evolution.evaluate.births import BirthsEvaluator, NewWorld
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.search.births_run import BirthsRun
from ecoenvs.learners.network.brain import COMPASS, NOW
from ecoenvs.studies.helpers.claims import Claim, check, exact
from ecoenvs.studies.helpers.job import Job
from ecoenvs.studies.helpers.lineages import PER_STEPS

FIRST, LAST = slice(0, 1), slice(-2, None)  # the censuses that stand for the start and the end
NEUTRAL_OUTPUT = "value"  # its genes are like an action's, and a brain that never learns ignores it

Measures = dict[str, np.ndarray]
"""By name and run."""


def mean_where(values: np.ndarray, chosen: np.ndarray) -> float:
    return float(values[chosen].mean()) if chosen.any() else np.nan


class Choices(NamedTuple):
    """By name, and then for each step of each forager that was watched."""

    senses: dict[str, np.ndarray]
    """Its bodily senses, and the most of each symbol in any direction."""
    chances: dict[str, np.ndarray]
    """Of each action."""
    outputs: dict[str, np.ndarray]
    """Of its network."""


class Censuses(NamedTuple):
    """What happened from each census to the next."""

    population: np.ndarray
    """The mean number alive."""
    counts: dict[str, np.ndarray]
    """Of each deed, of "births_refused" for want of a slot, and of each cause of death."""
    steps: int
    """Between two of them."""

    def rate(self, name: str, when: slice) -> float:
        """For each forager in `PER_STEPS` steps."""
        lived = self.population[when].sum() * self.steps
        return float(PER_STEPS * self.counts[name][when].sum() / max(lived, 1))

    def share(self, name: str, of: str, when: slice) -> float:
        return float(self.counts[name][when].sum() / max(self.counts[of][when].sum(), 1))


class SmallValley:
    """One world of a shipped config, with some of the valley's keywords changed."""

    def __init__(self, config: str, changes: Mapping[str, Any], seed: int) -> None:
        settings = {"parameters": changes, "seed": seed, "optimiser": {"sampled_deaths": 0}}
        self.decoder = GenomeDecoder(read_experiment(config, settings))
        self.evaluator = BirthsEvaluator(self.decoder, lambda: None)
        self.runner, self.heredity = self.evaluator.runner, self.evaluator.heredity
        self.model: Any = self.runner.model
        self.brain: Any = self.runner.policy

    def found_at_random(self, run: int) -> None:
        """As `evolve` founds its world of this number."""
        self.evaluator.populate(BirthsRun(self.decoder).new_world(run))

    def found_from(self, genomes: np.ndarray, seed: int, lost: Sequence[str] = ()) -> None:
        """A common garden, without mutation. Those in even slots have `lost` senses or actions."""
        founders = np.random.default_rng(seed).choice(genomes, self.runner.slots)
        founders[::2] = self.without(founders[::2], lost)
        self.evaluator.populate(NewWorld(seed, founders, evolves=False))

    def genomes(self) -> np.ndarray:
        return self.heredity["alleles"][0, self.evaluator.living()]

    def refoundings(self) -> int:
        return int(self.heredity["refoundings"][0])

    def without(self, genomes: np.ndarray, lost: Sequence[str]) -> np.ndarray:
        """A knock-out in the genes, so that those with it and those without can share a world.

        Each weight from a lost sense or to a lost action is 0, and the action's bias is its least.
        """
        inputs, outputs = self.brain.inputs(self.model), self.brain.outputs(self.model)
        if unknown := set(lost) - {*inputs, *outputs}:
            raise ValueError(f"a brain has no input or output {sorted(unknown)}")
        rows = {"input_weights": inputs, "output_weights": outputs, "output_bias": outputs}
        changed, columns = genomes.copy(), np.arange(self.decoder.size)[None]
        for locus, address, *_ in self.decoder.sites:
            names = np.array(rows.get(address.name, []))[address.part]
            for name, own in zip(names, locus.read(columns)[0], strict=False):
                if name in lost:
                    is_barred = address.name == "output_bias" and name in self.model.actions
                    place = 0.0 if is_barred else locus.gene.position(np.zeros(1))
                    changed[:, own] = self.evaluator.settings.alleles(np.asarray(place))
        return changed

    def contest(self, genomes: np.ndarray, lost: Sequence[str], steps: int, seed: int) -> float:
        """Half of the founders have a knock-out. What share of the living are then theirs?"""
        self.found_from(genomes, seed, lost)
        self.evaluator.live_until(steps)
        lineages = self.heredity["individual"]["lineage"][0, self.evaluator.living()]
        return float(np.mean(lineages % 2 == 0)) if len(lineages) else 0.5

    def totals(self) -> dict[str, int]:
        """Since the world was last founded."""
        world = self.runner.worlds
        names = (*self.model.added_names("deeds"), *ACHIEVEMENTS, *self.model.events())
        parts = [world[one][0] for one in ("added.deed_totals", "totals.achieved", "totals.events")]
        counts = dict(zip(names, np.concatenate(parts).tolist(), strict=True))
        return counts | {"births_refused": int(world["totals.births_refused"][0])}

    def live(self, censuses: int, steps: int) -> Censuses:
        """A census in which the world was founded again counts only the deeds since then."""
        population, rows, start = np.zeros(censuses), [], int(self.runner.steps[0])
        for census in range(censuses):
            before, foundings = self.totals(), self.refoundings()
            lived = self.heredity["agent_steps"][0]
            self.evaluator.live_until(start + (census + 1) * steps)
            population[census] = (self.heredity["agent_steps"][0] - lived) / steps
            is_same = self.refoundings() == foundings
            rows.append({name: n - is_same * before[name] for name, n in self.totals().items()})
        counts = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return Censuses(population, counts, steps)

    def summary(self, history: Censuses) -> dict[str, float]:
        return {
            "generations": self.heredity["depth"][0, self.evaluator.living()].mean(),
            "refoundings": self.refoundings(),
            "births_refused": history.counts["births_refused"].sum(),
            "population": history.population[LAST].mean(),
        }

    def watch(self, steps: int) -> Choices:
        """Live on, and note each choice but the first of a life."""
        world, minds, seen = (
            self.runner.worlds,
            self.runner.minds,
            self.runner.outputs["observation"],
        )
        rows = []
        for _ in range(steps):
            slots = np.flatnonzero(self.runner.state["known_id"][0] == world["id"][0])
            slots = slots[world["alive"][0, slots] & ~world["terminated"][0, slots]]
            sensed = seen["view"][slots, :, : len(COMPASS)].max(axis=2), seen["body"][slots]
            self.runner.run(episodes=1, steps=int(self.runner.steps[0]) + 1)
            chose = minds["chances"][slots], minds["activations.outputs"][slots, NOW]
            rows.append((np.hstack(sensed), *chose))
        self.evaluator.prune()
        senses = (*self.model.symbols()[1:], *self.model.body_senses())
        names = senses, self.model.actions, self.brain.outputs(self.model)
        tables = (np.concatenate(part).T.astype(float) for part in zip(*rows, strict=True))
        return Choices(*(dict(zip(*pair, strict=True)) for pair in zip(names, tables, strict=True)))


def by_name(runs: Sequence[Mapping[str, float]]) -> Measures:
    return {name: np.array([one[name] for one in runs]) for name in runs[0]}


def write_populations(job: Job, keys: tuple[str, str], results: Mapping[Any, Measures]) -> None:
    names = next(iter(results.values())).keys()
    rows = [
        (*world, run, *values)
        for world, found in results.items()
        for run, values in enumerate(zip(*found.values(), strict=True))
    ]
    job.write_rows("populations", (*keys, "run", *names), rows)


def no_cap(results: Mapping[Any, Measures]) -> Claim:
    refused = sum(int(found["births_refused"].sum()) for found in results.values())
    finding = exact(not refused, f"{refused:,} births refused")
    return check("no-cap", "No population is limited by `max_agents`", finding)


def draw_dots(
    axes: Any, rows: Mapping[str, np.ndarray], colour: str, shift: float = 0, label: str = ""
) -> None:
    """A row for each world, with a dot for each run."""
    for row, values in enumerate(rows.values()):
        heights = row + shift + np.linspace(-0.08, 0.08, len(values))
        axes.plot(values, heights, "o", color=colour, alpha=0.6, ms=4, label=None if row else label)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    if label:
        axes.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize=9)
