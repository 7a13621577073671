"""Time every id through every interface, and chores and whole calls too, to find what is slow.

Run it with nothing else going on. It prints each line, and writes them all as CSV.
"""

import csv
import gc
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

import gymnasium as gym
import numpy as np
import pettingzoo
import typer
from measure.timing import random_actions, start_up_seconds, stepping
from measure.workflows import Work, workflows

import ecoenvs
from ecoenvs.core.model import Model
from ecoenvs.core.registry import ENTRIES, build_model
from ecoenvs.core.run.driver import world_fields
from ecoenvs.core.state import row_bytes
from ecoenvs.envs.jelly_bean.env import JellyBean
from ecoenvs.world.chunks.torus import TorusModel
from ecoenvs.world.model import GridModel

BATCHES = (1, 16, 4096)
VARIANT_BATCH = 256
MOST_ROWS, MOST_BYTES = 65_536, 1.5e9  # a batch has fewer worlds if it would pass either


class Case(NamedTuple):
    env_id: str
    work: str
    batch: int = 1
    variant: str = "default"
    keywords: dict[str, Any] = {}  # noqa: RUF012


def choices(annotation: Any) -> set[str]:
    """Of a Literal, or of a union of them."""
    if isinstance(annotation, str):
        return {annotation}
    return {choice for part in get_args(annotation) for choice in choices(part)}


def offers(model: Model, observation: str) -> bool:
    """A model may refuse a kind of observation that would give its task away."""
    try:
        model.replace(observation=observation)
    except ValueError:
        return False
    return True


def variants(model: Model) -> dict[str, dict[str, Any]]:
    chosen: dict[str, dict[str, Any]] = {"10-step episodes": {"max_episode_steps": 10}}
    if field := type(model).model_fields.get("observation"):
        kinds = choices(field.annotation) - {field.default}
        chosen |= {kind: {"observation": kind} for kind in sorted(kinds) if offers(model, kind)}
    if isinstance(model, GridModel):
        chosen |= {f"radius {radius}": {"view_radius": radius} for radius in (2, 15)}
        chosen["torus of 96"] = {"size": 96}
    if isinstance(model, GridModel) and not isinstance(model, JellyBean):
        rains = {
            "seasons": {"kind": "seasons"},
            "rain map": np.random.default_rng(0).random((2000, 4, 4)),
            "rain function": lambda t, x, y: 0.5 + 0.4 * np.sin(t / 2000 + x / 300),
        }
        chosen |= {name: {"precipitation": rain} for name, rain in rains.items()}
    return chosen


def cases(env_id: str) -> Iterator[Case]:
    model = build_model(env_id)
    yield Case(env_id, "single")
    for work in ("vector", "agent rows", "SB3"):
        yield from (Case(env_id, work, batch) for batch in BATCHES)
    yield Case(env_id, "PettingZoo")
    for agents in (256, 4096) if isinstance(model, TorusModel) else ():
        for work in ("PettingZoo", "agent rows"):
            yield Case(env_id, work, 1, f"{agents} agents", {"num_agents": agents})
    for name, keywords in variants(model).items():
        yield Case(env_id, "agent rows", max(VARIANT_BATCH // model.players(), 1), name, keywords)
    yield from (Case(env_id, chore) for chore in ("make", "reset", "render", "save", "load"))


def worlds_in(case: Case) -> int:
    model = build_model(case.env_id, **case.keywords)
    room = MOST_BYTES // row_bytes(world_fields(model)), MOST_ROWS // model.players()
    return int(min(case.batch, *room))


def single(case: Case) -> Work:
    return stepping(gym.make(case.env_id), 100)


def batched(case: Case) -> Work:
    makers: dict[str, Any] = {
        "vector": gym.make_vec,
        "agent rows": ecoenvs.make_vec_agents,
        "SB3": lambda *given, **keywords: ecoenvs.sb3.make_vec_agents(*given, **keywords),
    }
    env = makers[case.work](case.env_id, worlds_in(case), **case.keywords)
    env.batch.reset(0)
    calls = max(1, 100 // env.num_envs)
    actions = random_actions(env.batch.action_space, calls, env.num_envs)

    def work() -> int:
        for row in actions():
            env.step(row)
        return calls * int(np.count_nonzero(env.batch.alive))

    return work


def parallel(case: Case) -> Work:
    env = pettingzoo.make("parallel", case.env_id, **case.keywords)
    env.reset(seed=0)
    actions = random_actions(env.unwrapped.batch.action_space, 20, env.unwrapped.batch.rows)

    def work() -> int:
        acted = 0
        for row in actions().tolist():
            acted += len(env.agents)
            env.step(dict(zip(env.agents, row, strict=False)))
            if not env.agents:
                env.reset()
        return acted

    return work


def chore(case: Case, folder: Path) -> Work:
    env, path = gym.make(case.env_id, render_mode="rgb_array"), folder / "snapshot.npz"
    env.reset(seed=0)
    ecoenvs.save(env, path)
    chores: dict[str, Callable[[], Any]] = {
        "make": lambda: gym.make(case.env_id),
        "reset": env.reset,
        "render": env.render,
        "save": lambda: ecoenvs.save(env, path),
        "load": lambda: ecoenvs.load(path),
    }
    return lambda: len([chores[case.work]()])


def work_of(case: Case, folder: Path) -> Work:
    steppers = {"single": single, "PettingZoo": parallel}
    steppers |= dict.fromkeys(("vector", "agent rows", "SB3"), batched)
    return steppers[case.work](case) if case.work in steppers else chore(case, folder)


def seconds_each(work: Work, seconds: float) -> float:
    """Of an agent-step, a row or a chore, after warming up for half as long."""
    work()
    gc.collect()
    for length in (seconds / 2, seconds):
        done, start = 0.0, time.perf_counter()
        while not done or time.perf_counter() - start < length:
            done += work()
    return (time.perf_counter() - start) / done


def main(
    out: Annotated[Path, typer.Option(help="The CSV file to write.")] = Path("survey.csv"),
    only: Annotated[str, typer.Option(help="A regular expression that picks lines.")] = "",
    seconds: Annotated[float, typer.Option(min=0, help="For each line.")] = 0.2,
    start_ups: Annotated[bool, typer.Option(help="Time first compiles instead.")] = False,
) -> None:
    def label(case: Case) -> str:
        return f"{case.env_id.removeprefix('ecoenvs/')} {case.work} {case.batch} {case.variant}"

    def timings(folder: Path) -> Iterator[tuple[Case, float]]:
        for case in (case for env_id in ENTRIES for case in cases(env_id)):
            if re.search(only, label(case)):
                each = seconds_each(work_of(case, folder), seconds)
                yield case._replace(batch=worlds_in(case)), each
        for name, work, worlds, variant, make in workflows():
            if re.search(only, label(case := Case(f"ecoenvs/{name}-v0", work, worlds, variant))):
                yield case, seconds_each(make(), seconds)

    def first_starts() -> Iterator[tuple[Case, float]]:
        for env_id in filter(re.compile(only).search, ENTRIES):
            starts = Case(env_id, "first start"), Case(env_id, "later start")
            yield from zip(starts, start_up_seconds(env_id), strict=True)

    with tempfile.TemporaryDirectory() as folder, out.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["id", "work", "worlds", "variant", "microseconds_each"])
        for case, each in first_starts() if start_ups else timings(Path(folder)):
            print(f"{label(case):<60}{each * 1e6:>16,.3f} µs", flush=True)
            cells = case.env_id, case.work, case.batch, case.variant, f"{each * 1e6:.4g}"
            table.writerow(cells)


if __name__ == "__main__":
    typer.run(main)
