"""From a genome to an organism: where each gene acts, checked once before anything lives.

Most genes are written straight into a row of params or memory. A keyword on which other things
depend is instead passed to the model or policy, which is then built, and validated, for each value.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ecoenvs.core.registry import build_model
from ecoenvs.core.state import State
from ecoenvs.evolution.experiment import Experiment
from ecoenvs.evolution.genes.bounds import check_fits, check_is_no_index
from ecoenvs.evolution.genes.gene import ADDRESS, Address, Gene
from ecoenvs.evolution.genes.imitation import BehaviourCopying, MemoryCopying
from ecoenvs.evolution.genes.locus import Locus, Site
from ecoenvs.evolution.genes.organism import Organism, differ_only_at
from ecoenvs.learners.registry import look_up
from ecoenvs.learners.stored import arrays_from_text

LARGEST_GENOME = 1_000_000  # numbers

# Where each kind of address leads within a mind. The model's params are in its world as well.
IN_MIND = {"env": "task.", "policy": "params.", "memory": "", "reward": "inborn_reward."}


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError) as error:
        raise ValueError(f"{what}: {error}") from None


class GenomeDecoder:
    """Builds each genome's organism. A whole genome has the opponent's genes after the others."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, life = experiment, experiment.life
        self.is_compiled = life.policy is not None
        shared = experiment.parameters
        models = [
            build_model(experiment.env, **shared | condition.parameters)
            for condition in experiment.conditions
        ]
        policy: Any = life.parameters
        if self.is_compiled:
            policy = look_up(models[0], life.policy, **arrays_from_text(life.parameters))
        self.organisms = [Organism(model, policy, life.reward) for model in models]
        self.loci: list[Locus] = []
        self.sites: list[Site] = []
        self.size = 0
        for number, species in enumerate(experiment.species):
            for name, gene in species.genes.items():
                with blaming(f"Bad gene {name!r}"):
                    self.add(name, gene, number)
        self.check_lives()
        self.copying = self.check_imitation()
        self.lesson_size = self.copying.size if self.copying else 0
        """How many numbers an imitator takes in. They follow its genes."""

    def add(self, name: str, gene: Gene, species: int) -> None:
        is_free = self.experiment.life.function is not None and not ADDRESS.fullmatch(name)
        addresses = [Address.parse(text) for text in gene.sets or ([] if is_free else [name])]
        shapes = [self.shape_at(address) for address in addresses]
        if gene.shape and addresses:
            raise ValueError("it takes its shape from what it addresses, so leave shape out")
        shape = shapes[0] if addresses and not gene.sets else gene.shape
        first, self.size = self.size, self.size + math.prod(shape)
        if not first < self.size <= LARGEST_GENOME:
            raise ValueError(f"its shape is {shape}; a genome has 1 to {LARGEST_GENOME:,} numbers")
        if self.experiment.starts_trained(name, gene):
            gene = self.starting_at_weights(gene, addresses[0])
        gene.founders(shape)
        self.loci.append(locus := Locus(name, gene, species, slice(first, self.size), shape))
        for address in addresses:
            self.sites.append(self.site(locus, address))

    def starting_at_weights(self, gene: Gene, address: Address) -> Gene:
        weights = self.organisms[0].policy.weights[address.name][address.part]
        if weights.min() < gene.low or weights.max() > gene.high:
            raise ValueError(
                f"the trained weights run from {weights.min():.3g} to {weights.max():.3g}: "
                "give a low and a high that leave room for them"
            )
        return gene.replace(start=weights)

    def shape_at(self, address: Address) -> tuple[int, ...]:
        _, root, name, part = address
        if root == "env" and any(name in one.parameters for one in self.experiment.conditions):
            raise ValueError(f"{name} is set by a condition, so it cannot be inherited too")
        if root == "env" and name in dict(self.organisms[0].env.evolved_traits):
            raise ValueError(f"{name} is among the evolved_traits, so it cannot be inherited too")
        shapes = set()
        for organism in self.organisms:
            entries, keywords = organism.entries(), organism.keywords(root)
            if keywords.get(name) is not None:
                whole = np.array(keywords[name], object).shape
            elif f"{root}.{name}" in entries:
                whole = entries[f"{root}.{name}"].shape
            elif name in keywords or (root == "policy" and not self.is_compiled):
                whole = ()
            else:
                inner = [text.partition(".")[2] for text in entries if text.startswith(f"{root}.")]
                known = ", ".join(sorted({*keywords, *inner})) or "nothing in this kind of life"
                raise ValueError(f"{root} has no {name!r}; it has {known}")
            shapes.add(np.broadcast_to(0, whole)[part].shape)
        if len(shapes) > 1:
            raise ValueError(f"its shape differs between conditions: {sorted(shapes)}")
        taken = np.zeros(whole, bool)
        for site in self.sites:
            if site.address[1:3] == (root, name):
                taken[site.address.part] = True
        if taken[part].any():
            raise ValueError(f"another gene already sets {address.text}")
        return shapes.pop()

    def site(self, locus: Locus, address: Address) -> Site:
        """Try out a gene's range, and see whether it can simply be written in."""
        samples, path = locus.gene.samples(address.text), f"{address.root}.{address.name}"
        first = self.organisms[0]
        is_algorithms = address.root == "policy" and not self.is_compiled
        if address.name not in first.keywords(address.root) and not is_algorithms:
            check_fits(locus.gene, samples, first.entries()[path].dtype)
            return Site(locus, address, is_keyword=False, is_written=True)

        trials = [[one.replace([(address, value)]) for value in samples] for one in self.organisms]
        self.organisms = [tried[0] for tried in trials]
        rebuilt = Site(locus, address, is_keyword=True, is_written=False)
        if not self.is_compiled or not all(differ_only_at(path, tried) for tried in trials):
            return rebuilt
        found = [one.entries()[path][address.part] for one in trials[0]]
        is_number = found[0].dtype.kind == "f"
        if is_number and all(np.all(a == b) for a, b in zip(found, samples, strict=True)):
            return rebuilt._replace(is_written=True)
        # A count may be an index, which must be validated together with every other keyword.
        is_named = isinstance(samples[0], str | bool) or found[0].dtype.kind == "b"
        if locus.gene.choices and is_named:
            codes = np.array([one.flat[0] for one in found])
            return rebuilt._replace(is_written=True, codes=codes)
        return rebuilt

    def check_indices(self) -> None:
        """Refuse genes that could send a kernel outside an array. Call it before any lifetime."""
        for locus, address, is_keyword, _, _ in self.sites:
            for organism in () if is_keyword else self.organisms:
                with blaming(f"Bad gene {locus.name!r}"):
                    check_is_no_index(organism, address, locus.gene.samples(address.text))

    def check_settings(self) -> None:
        """Refuse a new run in which a setting, or a value of a gene, would have no effect."""
        changes = [
            [(address, sample)]
            for locus, address, is_keyword, _, _ in self.sites
            if is_keyword and address.root != "env"
            for sample in locus.gene.samples(address.text)
        ]
        for usual, change in itertools.product(self.organisms, changes or [[]]):
            organism = usual.replace(change)
            if checked := organism.mind() if self.is_compiled else organism.reward:
                checked.check_settings(organism.env)

    def check_lives(self) -> None:
        experiment, life = self.experiment, self.experiment.life
        for organism in self.organisms:
            model, first = organism.env, self.organisms[0].env
            if life.steps is None and model.endless and model.max_episode_steps is None:
                raise ValueError("these episodes never end: give life.steps, or max_episode_steps")
            ours = model.observation_space(), model.action_space(), model.agent_slots()
            theirs = first.observation_space(), first.action_space(), first.agent_slots()
            if experiment.change.spells > 1 and ours != theirs:
                raise ValueError("conditions in one life need the same senses, actions and agents")
            known = [name for name, value in model.driven_info().items() if np.ndim(value) == 0]
            for measure in {one.fitness.measure for one in experiment.species} - {"return"}:
                if measure not in known:
                    raise ValueError(f"fitness.measure is {measure!r}; use {['return', *known]}")
                if life.steps is not None or not self.is_compiled:
                    raise ValueError(f"to measure {measure}, give life.policy and life.episodes")
            if self.is_compiled:
                organism.mind().memory(model)
            elif life.reward is not None:
                life.reward.fields(model)

    def check_imitation(self) -> MemoryCopying | BehaviourCopying | None:
        if (imitation := self.experiment.imitation) is None:
            return None
        if rebuilt := [site.address.text for site in self.sites if not site.is_written]:
            raise ValueError(f"imitators must be built alike, so {rebuilt[0]} cannot be a gene")
        ways = [imitation.copying(one.env, one.mind()) for one in self.organisms]
        sizes = [[math.prod(shape) for shape in way.shapes] for way in ways]
        if any(one != sizes[0] for one in sizes):
            raise ValueError(f"imitation.memory needs one size in every condition, not {sizes}")
        return ways[0]

    def organism(self, condition: int, genome: np.ndarray, every: bool = False) -> Organism:
        """Built with the keywords that cannot be written in later, or with `every` keyword.

        With `every`, the model also has its traits that are no keywords.
        """
        sites = [site for site in self.sites if site.is_keyword and (every or not site.is_written)]
        organism = self.organisms[condition].replace(
            [(site.address, site.values(genome[None])[0]) for site in sites]
        )
        sites = [site for site in self.sites if site.address.root == "env" and not site.is_keyword]
        if not (every and sites):
            return organism
        params = State(organism.env.kernel_params(), 1)
        for site in sites:
            site.write(genome[None], params, "")
        traits = dict(organism.env.evolved_traits)
        traits |= {site.address.name: params[site.address.name][0] for site in sites}
        return organism._replace(env=organism.env.replace(evolved_traits=traits))

    def builds(self, genomes: np.ndarray) -> np.ndarray:
        """For each genome, a number that it shares with those whose `organism` is the same."""
        builds = np.zeros(len(genomes), np.intp)
        for site in self.sites:
            if not site.is_written:
                values = site.values(genomes).reshape(len(genomes), -1)
                for column in values.T:
                    kinds = np.unique(column, return_inverse=True)[1]
                    builds = np.unique(builds * len(genomes) + kinds, return_inverse=True)[1]
        return builds

    def express(self, genomes: np.ndarray, worlds: State | None, minds: State | None) -> None:
        """Write genes, and any lessons, into worlds and minds built from their `organism`.

        With no worlds, minds keep the params of the model that they were made for.
        """
        for site in self.sites:
            if site.is_written and site.address.root == "env":
                if worlds is None:
                    continue
                site.write(genomes, worlds, "params.")
            if site.is_written and minds is not None:
                site.write(genomes, minds, IN_MIND[site.address.root])
        if self.copying and minds is not None and genomes.shape[1] > self.size:
            self.copying.teach(genomes[:, self.size :], minds)

    def genes(self, genome: np.ndarray) -> dict[str, Any]:
        """The value of each gene: a Python number, word or flag, or an array."""
        values = {locus.name: locus.values(genome[None])[0] for locus in self.loci}
        return {name: value if value.ndim else value.item() for name, value in values.items()}
