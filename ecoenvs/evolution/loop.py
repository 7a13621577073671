"""`evolve`: run an experiment, or the rest of one."""

import contextlib
import io
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ecoenvs.core import progress as bars
from ecoenvs.core.files import FilePath, as_json
from ecoenvs.core.run.threads import thread_count
from ecoenvs.core.storage.run_folder import CHECKPOINTS
from ecoenvs.evolution.evaluate.python import find_algorithm
from ecoenvs.evolution.evaluate.workers import start_workers
from ecoenvs.evolution.experiment import Experiment, plain, read_experiment, require_objects
from ecoenvs.evolution.folder import Folder
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.genome import Genome
from ecoenvs.evolution.results import Run
from ecoenvs.evolution.search.births import Births
from ecoenvs.evolution.search.births_run import BirthsRun
from ecoenvs.evolution.search.generational_run import GenerationalRun
from ecoenvs.evolution.search.imitation_run import ImitationRun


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
    threads = thread_count(threads)
    experiment = read_experiment(config, settings)
    check_code(experiment)
    decoder = GenomeDecoder(experiment)
    decoder.check_indices()
    search = search_for(decoder)
    births = search if isinstance(search, BirthsRun) else None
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
                folder.save(search.state(), None if births is None else births.records())
            report(search.history[-1])
        seconds = time.perf_counter() - started, workers.seconds
        show(experiment.generations)
        numbers, fitness, lives = search.champion(workers)
        best = Genome(decoder, numbers)
        columns, path = search.columns.by_gene, None if folder is None else folder.path.absolute()
        run = Run(search.history, best, fitness, lives, *seconds, columns, path, births)
        if folder is not None:
            write_results(folder, run)
        return run


def search_for(decoder: GenomeDecoder) -> GenerationalRun:
    if isinstance(decoder.experiment.optimiser, Births):
        return BirthsRun(decoder)
    return ImitationRun(decoder, decoder.copying) if decoder.copying else GenerationalRun(decoder)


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
