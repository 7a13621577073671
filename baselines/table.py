"""Train and score every baseline, and write the table. Stop it at any time, and run it to go on."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import as_completed
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import psutil
import typer
from loky import ProcessPoolExecutor
from optima import optimum
from report import Result, check_folder, publish
from train import STANDARD_PLAN

from ecoenvs import cli
from ecoenvs.api.scores import scripts
from ecoenvs.core.files import as_json, read_json, write_atomically
from ecoenvs.core.registry import full_id
from ecoenvs.core.resources import all_cores
from ecoenvs.sb3.agent import SB3Agent
from ecoenvs.sb3.algorithms import Recipe, use_one_core
from ecoenvs.sb3.scoring import score, score_script
from ecoenvs.sb3.settings import LEARNERS, Plan, Trial
from ecoenvs.sb3.training import MODEL, train
from ecoenvs.studies.helpers.estimates import estimate

ROOT = Path(__file__).parents[1]
FORMAT = 2  # of a run's score.json


class Job(NamedTuple):
    recipe: Recipe
    trial: Trial
    folder: Path


def measure(agent: SB3Agent, trial: Trial) -> Iterator[Result]:
    """The learner's score. The first seed also brings the scores that it is set beside."""
    recipe, model = agent.recipe, agent.recipe.model
    learner = LEARNERS[recipe.learner]
    env_id, plays = recipe.env_id, "all" if learner.shared else "one"
    run = recipe.seed, agent.steps_lived, round(agent.seconds, 1)
    mean, error = estimate(score(agent, trial))
    yield Result(env_id, plays, learner.title, mean, error, trial.episodes, *run)
    if recipe.seed == 0:
        for name in scripts(model):
            mean, error = estimate(score_script(model, name, trial)["return"])
            yield Result(env_id, plays, name, mean, error, trial.episodes)
        if (best := optimum(recipe.env_id, model)) is not None:
            yield Result(env_id, plays, "optimum", best)


def complete(job: Job) -> list[Result]:
    """Do whatever is left of a job."""
    use_one_core()
    path, conditions = job.folder / "score.json", {"format": FORMAT, **job.trial.model_dump()}
    is_trained = path.exists() and (job.folder / MODEL).exists()
    if not is_trained:
        path.unlink(missing_ok=True)
    agent = train(job.recipe, job.folder)
    stored: dict[str, Any] = read_json(path) if is_trained else {}
    if stored.get("conditions") != conditions:
        stored = {"conditions": conditions, "results": list(measure(agent, job.trial))}
        with write_atomically(path) as file:
            file.write(as_json(stored))
    return [Result(*row) for row in stored["results"]]


def end_with_parent() -> None:
    """A worker whose command was killed must not go on holding its run's folder."""

    def wait(parent: psutil.Process) -> None:
        parent.wait()
        os._exit(1)

    threading.Thread(target=wait, args=[psutil.Process().parent()], daemon=True).start()


def outcomes(jobs: list[Job], processes: int) -> Iterator[tuple[Job, list[Result] | BaseException]]:
    """Each job as it ends. One that fails does not stop the rest."""
    # With no terminal, the workers draw no progress bars over one another.
    quiet = {"OMP_NUM_THREADS": "1", "TTY_COMPATIBLE": "0"}
    pool = ProcessPoolExecutor(processes, initializer=end_with_parent, env=quiet)
    try:
        futures = {pool.submit(complete, job): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.exception() or future.result()
    finally:
        pool.shutdown(kill_workers=True)


def list_jobs(plan: Plan, ids: list[str], seeds: int, out: Path) -> list[Job]:
    """Seed by seed, so that every id has a first result early."""
    if missing := set(ids) - {env_id for env_id, _ in plan.entries()}:
        raise ValueError(f"{plan.path} names no learner for {', '.join(sorted(missing))}")
    jobs = []
    trials: dict[tuple[str, bool], Trial] = {}
    for seed in range(seeds):
        for env_id, learner in plan.entries():
            settings, trial = plan.choose(env_id, learner)
            if trials.setdefault((env_id, LEARNERS[learner].shared), trial) != trial:
                raise ValueError(f"{plan.path} scores the learners of {env_id} on unlike episodes")
            if env_id in ids or not ids:
                folder = out / f"{env_id.split('/')[-1]}-{learner}-{seed}"
                jobs.append(Job(Recipe.of(env_id, learner, settings, seed), trial, folder))
    return jobs


def main(
    ids: Annotated[list[str] | None, typer.Argument(help="All, if none is given.")] = None,
    out: Annotated[Path, typer.Option(help="Where the runs are kept.")] = Path("runs/baselines"),
    jobs: Annotated[int | None, typer.Option(min=1, help="Runs at once: one to a core.")] = None,
    seeds: Annotated[int, typer.Option(min=2, max=100, help="For each learner.")] = 3,
    plan: Annotated[Path | None, typer.Option(help="In place of configs/baselines.toml.")] = None,
) -> None:
    """Train and score every baseline. Only the whole standard table is written into the docs."""
    chosen = Plan(plan or STANDARD_PLAN)
    todo = list_jobs(chosen, [full_id(name) for name in ids or []], seeds, out)
    if not todo:
        raise ValueError(f"{chosen.path} names no learner for any id")
    check_folder(out)
    done: dict[Path, list[Result]] = {}
    for count, (job, outcome) in enumerate(outcomes(todo, jobs or all_cores()), 1):
        if isinstance(outcome, BaseException):
            news = f"FAILED: {outcome}"
        else:
            done[job.folder] = outcome
            news = ", ".join(f"{result.policy} {result.mean:.5g}" for result in outcome)
        print(f"[{count}/{len(todo)}] {job.folder.name}: {news}", flush=True)
    if failed := [str(job.folder) for job in todo if job.folder not in done]:
        raise ValueError(f"there is no table, because these runs failed: {', '.join(failed)}")
    results = [result for job in todo for result in done[job.folder]]
    is_standard = not ids and plan is None and seeds >= 3
    for path in publish(results, out, ROOT if is_standard else None):
        print(f"Wrote {path}")


if __name__ == "__main__":
    cli.main(lambda: typer.run(main))
