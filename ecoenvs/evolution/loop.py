"""`evolve`: run an experiment, or the rest of one."""

import contextlib
import io
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ecoenvs.core import progress as bars
from ecoenvs.core.files import FilePath, as_json
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.resources import all_cores
from ecoenvs.core.run.threads import MOST_THREADS
from ecoenvs.core.storage.run_folder import CHECKPOINTS
from ecoenvs.evolution.evaluate.python import find_algorithm
from ecoenvs.evolution.evaluate.workers import start_workers
from ecoenvs.evolution.experiment import Experiment, plain, read_experiment, require_objects
from ecoenvs.evolution.folder import Folder
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.genome import Genome
from ecoenvs.evolution.search.births import Births
from ecoenvs.evolution.search.births_run import BirthsRun
from ecoenvs.evolution.search.generational_run import GenerationalRun
from ecoenvs.evolution.search.imitation_run import ImitationRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False)
class Run:
    history: np.ndarray = field(repr=False)
    """A table with a row for each generation."""
    best: Genome
    fitness: float
    """The champion's, in fresh worlds."""
    lives: np.ndarray = field(repr=False)
    """What each of those lives was worth, by condition and world."""
    seconds: float = field(repr=False)
    """Spent on the generations of this call, checkpoints included."""
    seconds_living: float = field(repr=False)
    """The part of that which the average worker spent inside lifetimes."""
    columns: Mapping[str, Mapping[str, str]] = field(repr=False)
    """Each gene's columns in `history`, by what follows its name."""

    def plot(self) -> "Figure":
        """Fitness and genes over the generations."""
        from ecoenvs.evolution.plot import draw_generations

        return draw_generations(self.history, self.columns, self.fitness)


def evolve(
    config: FilePath | Mapping[str, Any] | None = None,
    out: FilePath | None = None,
    *,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    report: Callable[[np.void], object] = lambda row: None,
    **settings: Any,
) -> Run:
    """Evolve genomes whose lives are spent in an environment.

    The experiment is `config`, a TOML file or a mapping, with `settings` merged into it. Each
    generation is saved in `out`, and the same call resumes the run. It uses `threads` cores (by
    default all) or a Dask `scheduler`: its address, or its scheduler file. `report` is given each
    new row of history.
    """
    threads = all_cores() if threads is None else whole_number("threads", threads, 1, MOST_THREADS)
    experiment = read_experiment(config, settings)
    check_code(experiment)
    decoder = GenomeDecoder(experiment)
    decoder.check_indices()
    search = search_for(decoder)
    folder = None if out is None else Folder(out, experiment)
    if folder is None or not folder.files(CHECKPOINTS):
        decoder.check_settings()
    with contextlib.ExitStack() as stack:
        if folder is not None:
            stack.enter_context(folder.claimed(folder.check_is_ours))
            if folder.resume(search.restore):
                folder.note_settings()
                folder.write_history(search.history)
        workers = stack.enter_context(start_workers(decoder, threads, scheduler))
        bar = bars.progress("Evolving", experiment.generations + 1)
        show = stack.enter_context(bar) if progress else lambda done: None
        started = time.perf_counter()
        while len(search.history) < experiment.generations:
            show(len(search.history))
            search.advance(workers)
            if folder is not None:
                folder.save(search.state())
            report(search.history[-1])
        seconds = time.perf_counter() - started, workers.seconds
        show(experiment.generations)
        numbers, fitness, lives = search.champion(workers)
        best = Genome(decoder, numbers)
        run = Run(search.history, best, fitness, lives, *seconds, search.columns.by_gene)
        if folder is not None:
            write_results(folder, run)
        return run


def search_for(decoder: GenomeDecoder) -> GenerationalRun:
    if isinstance(decoder.experiment.optimiser, Births):
        return BirthsRun(decoder)
    imitation = decoder.experiment.imitation
    return GenerationalRun(decoder) if imitation is None else ImitationRun(decoder, imitation)


def check_code(experiment: Experiment) -> None:
    require_objects(experiment, "")
    life = experiment.life
    if life.function is not None and not callable(life.function):
        raise ValueError(
            f"life.function is {life.function!r}: pass the function itself, from Python"
        )
    if life.algorithm is not None:
        find_algorithm(life.algorithm)


def write_results(folder: Folder, run: Run) -> None:
    folder.write_champion(run.best.numbers)
    result = {"fitness": run.fitness, "generations": len(run.history), "genes": run.best.genes}
    folder.write("best.json", as_json(plain(result | {"lives": run.lives})))
    picture = io.BytesIO()
    run.plot().savefig(picture, format="png")
    folder.write("history.png", picture.getvalue())
