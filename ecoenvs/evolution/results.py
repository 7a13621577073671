"""What came of a run, as `evolve` returns it and as `load_run` reads it from its folder."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ecoenvs.core.files import FilePath, read_json
from ecoenvs.core.storage.archive import DamagedFile
from ecoenvs.core.storage.run_folder import RunFolder
from ecoenvs.display.notebook import plot_as_png
from ecoenvs.evolution import pedigree
from ecoenvs.evolution.assay import Assay, assay
from ecoenvs.evolution.evaluate.births import Stored, with_individuals
from ecoenvs.evolution.folder import read_records
from ecoenvs.evolution.genes.genome import FORMAT, KIND, Genome, load_genome
from ecoenvs.evolution.history import generation_columns
from ecoenvs.evolution.individuals import by_world, genes_table, individuals_table
from ecoenvs.evolution.living import LivingWorld
from ecoenvs.evolution.search.births import Births
from ecoenvs.evolution.search.births_run import BirthsRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Generation = int | Literal["founders"]


@dataclass(eq=False)
class Run:
    """The result of `evolve`: its history and its best genome, and with births its populations."""

    history: np.ndarray = field(repr=False)
    """A table with a row for each generation."""
    best: Genome
    """The champion: the best genome found."""
    fitness: float
    """The champion's, in fresh worlds. It is NaN if the run is unfinished."""
    lives: np.ndarray = field(repr=False)
    """What each of those lives was worth, by condition and world."""
    seconds: float = field(repr=False)
    """Spent on the generations of this call, checkpoints included."""
    seconds_living: float = field(repr=False)
    """The part of that which the average worker spent inside lifetimes."""
    columns: Mapping[str, Mapping[str, str]] = field(repr=False)
    """Each gene's columns in `history`, by what follows its name."""
    folder: Path | None = field(default=None, repr=False)
    _births: BirthsRun | None = field(default=None, repr=False)

    def plot(self) -> "Figure":
        """Fitness, or the populations, and genes over the generations."""
        from ecoenvs.evolution.plot import draw_generations

        worlds = None if self._births is None else self._births.by_world
        return draw_generations(self.history, self.columns, self.fitness, worlds)

    _repr_png_ = plot_as_png

    @property
    def has_births(self) -> bool:
        """Whether it evolved by births within its worlds, and so has individuals."""
        return self._births is not None

    def _with_births(self) -> BirthsRun:
        if self._births is None:
            raise ValueError('only a run whose optimiser is "births" has worlds and individuals')
        return self._births

    def _stored_world(self, world: int | None) -> tuple[int, Stored]:
        """By default, the first that is still inhabited."""
        worlds = self._with_births().worlds
        if (world := min(worlds) if world is None else world) not in worlds:
            raise ValueError(f"none live in world {world!r}; use one of {list(worlds)}")
        return world, with_individuals(worlds[world])

    def _records(self, generation: int) -> Stored:
        if self.folder is None:
            raise ValueError("earlier individuals are kept on disk, so give evolve a folder as out")
        return read_records(self.folder, generation)

    @property
    def history_by_world(self) -> np.ndarray:
        """A table with a row for each census of each world."""
        return self._with_births().by_world

    @functools.cached_property
    def individuals(self) -> np.ndarray:
        """A table of all who live at the end, and a sample of the dead."""
        births = self._with_births()
        records = [
            record
            for generation in births.recorded()
            for record in by_world("dead.", self._records(generation)).items()
        ]
        evaluator = self.world().evaluator
        for number, stored in births.worlds.items():
            evaluator.restore(stored)
            records.append((number, evaluator.survivors()))
        return individuals_table(births.decoder, records)

    def newick(self, world: int | None = None) -> str:
        """The pedigree of those who live in a world. Tips are their ids, and lengths are steps."""
        _, stored = self._stored_world(world)
        return pedigree.as_newick(
            stored["pedigree"], stored["individual"]["id"], stored["steps"][0]
        )

    def world(self, world: int | None = None) -> LivingWorld:
        """A copy of a world at the last census, with all its minds, ready to step."""
        return LivingWorld(self._with_births().decoder, *self._stored_world(world))

    @property
    def stored_generations(self) -> list[Generation]:
        """Those of which `genomes` and `assay` have every genome."""
        births, last = self._with_births(), len(self.history) - 1
        kept = births.recorded() if self.folder else []
        return [
            "founders",
            *(one for one in kept if births.keeps_genomes(one) and one < last),
            last,
        ]

    def _living(self, generation: Generation, world: int | None) -> dict[int, Stored]:
        births, stored = self._with_births(), self.stored_generations
        if (generation := stored[-1] if generation == -1 else generation) not in stored:
            raise ValueError(f"the genomes of generation {generation!r} are not among {stored}")
        if generation == "founders":
            worlds = births.founders()
        elif generation == stored[-1]:
            worlds = dict(map(self._stored_world, births.worlds))
        else:
            worlds = by_world("living.", self._records(generation))
        if world is not None and world not in worlds:
            raise ValueError(f"none lived in world {world!r} then; use one of {list(worlds)}")
        return worlds if world is None else {world: worlds[world]}

    def genomes(self, generation: Generation = -1, world: int | None = None) -> np.ndarray:
        """A table of all who lived at one of the `stored_generations`, with their genes."""
        return genes_table(self._with_births().decoder, self._living(generation, world))

    def assay(
        self,
        generation: Generation = -1,
        knock_out: str | int | Sequence[str | int] = (),
        *,
        from_world: int | None = None,
        steps: int | None = None,
        worlds: int = 4,
        seed: int = 0,
        parameters: Mapping[str, Any] | None = None,
    ) -> Assay:
        """Found fresh worlds from a stored generation, less any senses or actions in `knock_out`.

        The worlds depend on `seed` and on any changed `parameters` alone, so that assays can be
        compared world by world. By default they last for the steps between two censuses.
        """
        births, living = self._with_births(), self._living(generation, from_world)
        alleles = np.concatenate([world["alleles"] for world in living.values()])
        lost = [knock_out] if isinstance(knock_out, str | int) else list(knock_out)
        steps = births.steps if steps is None else steps
        return assay(births.decoder, alleles, lost, steps, worlds, seed, dict(parameters or {}))


def load_run(folder: FilePath, **changes: Any) -> Run:
    """The run in a folder, as of its last checkpoint. It may be unfinished, or still running.

    No file holds Python objects, so give them again as to `load_genome`.
    """
    folder = Path(folder).absolute()
    if (latest := RunFolder(folder, ()).latest_checkpoint(KIND, FORMAT)) is None:
        raise FileNotFoundError(f"{folder} is not an evolution run's folder: it has no checkpoints")
    path, _, arrays = latest
    best, births = load_genome(path, **changes), None
    try:
        if isinstance(best.decoder.experiment.optimiser, Births):
            best.decoder.check_indices()
            (births := BirthsRun(best.decoder)).restore(arrays)
        columns = generation_columns(best.decoder) if births is None else births.columns
        history, fitness, lives = columns.restored(arrays["history"]), math.nan, np.zeros((0, 0))
        result = read_json(folder / "best.json") if (folder / "best.json").exists() else {}
        if result.get("generations") == len(history):
            best = load_genome(folder / "best.npz", **changes)
            fitness, lives = float(result["fitness"]), np.array(result["lives"], float)
    except KeyError as error:
        raise DamagedFile(f"{folder} is damaged: it lacks {error}") from None
    return Run(history, best, fitness, lives, 0.0, 0.0, columns.by_gene, folder, births)
