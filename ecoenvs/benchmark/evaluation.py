"""`evaluate`: share an entry's runs among workers, keep each as it finishes, and score them."""

import contextlib
import io
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ecoenvs
from ecoenvs.benchmark.entries import entry_of
from ecoenvs.benchmark.measuring import Method, measure_run
from ecoenvs.benchmark.picture import draw_scores
from ecoenvs.benchmark.protocol import TASKS, VERSION, TaskRules, tasks_named
from ecoenvs.benchmark.scores import Results, summarise
from ecoenvs.core.files import FilePath, as_csv, as_json, read_json
from ecoenvs.core.jit.extensions import is_library
from ecoenvs.core.progress import progress
from ecoenvs.core.run.pools import results_as_they_come
from ecoenvs.core.run.threads import thread_count
from ecoenvs.core.storage.run_folder import RunFolder
from ecoenvs.display.charts import save

FORMAT = 1
ENTRY, SCORES, CURVES, PICTURE = "entry.json", "scores.json", "curves.csv", "scores.png"
FILES = ENTRY, SCORES, CURVES, PICTURE, "runs/*.json"


class EntryError(ValueError):
    """A method or its agent raised, or gave something that is not an action."""


def guarded(method: Method, task: TaskRules, run: int) -> tuple[str, int, dict[str, Any]]:
    try:
        return task.name, run, measure_run(method, task, run)
    except Exception as error:
        lines = [
            f" ({frame.f_code.co_filename}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if not is_library(module := frame.f_globals.get("__name__", ""))
            and not module.startswith("ecoenvs.")
        ]
        raise EntryError(
            f"Run {run} of {task.name} failed with {type(error).__name__}: {error}"
            f"{''.join(lines[-1:])}"
        ) from error


def file_of(task: str, run: int) -> str:
    return f"runs/{task.replace('/', '-')}-{run}.json"


def check_folder(folder: RunFolder, described: dict[str, Any]) -> None:
    """Only an entry that failed may come back with other code, since it had to be mended."""
    if not folder.files(ENTRY):
        return folder.require_unused()
    stored = read_json(folder.path / ENTRY)
    if stored.get("format") != FORMAT:
        raise ValueError(f"{folder.path / ENTRY} is not of format {FORMAT}: upgrade ecoenvs")
    same = {name: stored.get(name) for name in described if name != "digest"}
    folder.require_same(same | {"digest": 0}, described | {"digest": 0})
    if stored["digest"] != described["digest"] and not stored.get("failed"):
        raise ValueError(
            f"{folder.path} holds the results of other code or weights under this name, so choose "
            "another folder"
        )


def write_results(
    folder: RunFolder, scores: dict[str, Any], tasks: Sequence[TaskRules], results: Results
) -> None:
    points = [
        (task.name, number, *point)
        for task in tasks
        for number, run in enumerate(results[task.name])
        for point in run["curve"]
    ]
    folder.write(CURVES, as_csv([("task", "run", "steps", "reward_per_step"), *points]))
    save(draw_scores(scores, tasks, results), picture := io.BytesIO(), "png")
    folder.write(PICTURE, picture.getvalue())
    folder.write(SCORES, as_json(scores))


def evaluate(
    entry: Any,
    out: FilePath | None = None,
    *,
    tasks: str | Sequence[str] | None = None,
    name: str | None = None,
    observation: str | None = None,
    quick: bool = False,
    threads: int | None = None,
    scheduler: str | Path | None = None,
    report: Callable[[str], object] = lambda line: None,
) -> dict[str, Any]:
    """Score an entry on the benchmark, and return what `scores.json` holds.

    `entry` is a name such as "random" or "ppo", a trained agent or its file, or a function
    `method(task)` that returns an agent for each task. `tasks` names tracks or tasks, and
    `observation` the form of the grids' views. With `out`, each run is kept as it finishes, and
    the same call resumes. Runs are shared among `threads` processes, or a Dask `scheduler`'s
    workers. `quick` is a small trial of an entry's code. `report` is given a line for each run.
    """
    chosen, threads = entry_of(entry, tasks is not None), thread_count(threads)
    observation = observation or chosen.observation

    def as_asked(task: TaskRules) -> TaskRules:
        return (task.quick() if quick else task).observed_as(observation)

    asked = [as_asked(task) for task in (chosen.tasks if tasks is None else tasks_named(tasks))]
    described = {"format": FORMAT, "protocol": VERSION, "name": name or chosen.name}
    described |= {"observation": observation, "quick": bool(quick), "digest": chosen.digest}
    folder = None if out is None else RunFolder(out, FILES)
    done: dict[tuple[str, int], dict[str, Any]] = {}
    claim = folder.claimed(lambda: check_folder(folder, described)) if folder else None
    with claim or contextlib.nullcontext():
        if folder is not None:
            done = read_runs(folder)
            folder.write(ENTRY, as_json(described))
        runs = [(task, run) for task in asked for run in range(task.runs)]
        left = [(chosen.method, task, run) for task, run in runs if (task.name, run) not in done]
        finished = results_as_they_come(guarded, left, threads, scheduler)
        if len(left) < len(runs):
            report(f"Kept {len(runs) - len(left)} of {len(runs)} runs from before")
        try:
            with progress("Evaluating", len(left)) as show, contextlib.closing(finished):
                for count, (task, run, result) in enumerate(finished, 1):
                    done[task, run] = result
                    if folder is not None:
                        folder.write(file_of(task, run), as_json(result))
                    report(f"Finished run {run} of {task} ({count} of {len(left)})")
                    show(count)
        except EntryError as error:
            if folder is not None:
                folder.write(ENTRY, as_json(described | {"failed": True}))
                error.args = (f"{error}\nThe {len(done)} finished runs are kept in {folder.path}.",)
            raise
        whole = [
            task
            for task in (one.quick() if quick else one for one in TASKS.values())
            if all((task.name, run) in done for run in range(task.runs))
        ]
        results = {one.name: [done[one.name, run] for run in range(one.runs)] for one in whole}
        heading = {key: value for key, value in described.items() if key != "digest"}
        scores = heading | {"ecoenvs": ecoenvs.__version__} | summarise(whole, results)
        if folder is not None:
            write_results(folder, scores, whole, results)
    return scores


def read_runs(folder: RunFolder) -> dict[tuple[str, int], dict[str, Any]]:
    found = {}
    for task in TASKS.values():
        for run in range(task.runs):
            for path in folder.files(file_of(task.name, run)):
                found[task.name, run] = result = read_json(path)
                if list(result.get("samples", ())) != [one.name for one in task.measures]:
                    raise ValueError(f"{path} is not a run of {task.name}: delete it to redo it")
    return found
