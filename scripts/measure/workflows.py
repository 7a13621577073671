"""Whole calls that users make, each on a small and a large input, for the survey."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

import ecoenvs
from ecoenvs.benchmark.scenarios import SCENARIOS, SUBSTRATES
from measure.brains import evolve, large_run, scratch_folder

Work = Callable[[], float]  # one call, which says how many steps, rows or calls it counts as

TRAINED = ("Climate", "ClimateTurnover", "Commons", "RiftValley", "JellyBean", "BirdForaging")


class Workflow(NamedTuple):
    name: str
    work: str
    worlds: int
    variant: str
    make: Callable[[], Work]


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=scratch_folder().name))


def training(name: str, steps: int, **settings: Any) -> Work:
    return lambda: ecoenvs.train(name, steps=steps, threads=1, **settings).curve["steps"][-1]


def learning(name: str, learner: str, lives: int, steps: int) -> Work:
    def work() -> int:
        ecoenvs.learn(name, learner, lives=lives, steps=steps, threads=1)
        return lives * steps

    return work


def once(call: Callable[[], object]) -> Work:
    return lambda: len([call()])


def scoring(scenario: str, episodes: int) -> Work:
    return once(lambda: ecoenvs.scenario(scenario).focal_returns("reference", episodes=episodes))


def recording(name: str, record: Callable[..., Any], episodes: int, **settings: Any) -> Work:
    return lambda: len(ecoenvs.to_frame(record(name, "reference", episodes, **settings)))


def storing(name: str, worlds: int, is_loaded: bool) -> Work:
    env, path = gym.make_vec(f"ecoenvs/{name}-v0", worlds), new_folder() / "snapshot.npz"
    env.reset(seed=0)
    ecoenvs.save(env, path)
    return once(lambda: ecoenvs.load(path) if is_loaded else ecoenvs.save(env, path))


def agent_steps(run: Any) -> float:
    return run.history["step"][0] * run.history_by_world["mean_population"].sum()


def evolving(founders: int) -> Work:
    """From random brains, so the worlds often die out and are founded again."""
    parameters = {"num_agents": founders, "max_agents": 5 * founders}
    sizes: dict[str, Any] = {"parameters": parameters, "life": {"steps": 2000}, "generations": 2}
    return lambda: agent_steps(evolve(new_folder(), **sizes))


@functools.cache
def stored_run() -> Any:
    return large_run(200, 2, out=new_folder())


def reading(read: Callable[[Any], object]) -> Work:
    folder = stored_run().folder
    return once(lambda: read(ecoenvs.load_run(folder)))


def checkpointing() -> Work:
    """Resume a large run, for one more census of one step."""
    run = large_run(1, 1, out=new_folder())
    censuses = iter(range(2, 1000))
    return once(lambda: large_run(1, next(censuses), out=run.folder))


READERS: dict[str, Callable[[Any], object]] = {
    "load_run": lambda run: run,
    "individuals as a frame": lambda run: ecoenvs.to_frame(run.individuals),
    "newick": lambda run: run.newick(0),
    "genomes": lambda run: run.genomes(-1),
    "final world": lambda run: run.world(0),
}


def workflows() -> Iterator[Workflow]:
    def line(
        name: str, work: str, worlds: int, variant: str, make: Any, *given: Any, **more: Any
    ) -> Workflow:
        return Workflow(name, work, worlds, variant, functools.partial(make, *given, **more))

    for name in TRAINED:
        for steps in (20_000, 500_000):
            yield line(name, "train", 1, f"{steps} steps", training, name, steps)
    yield line("Climate", "train", 1, "memory", training, "Climate", 500_000, memory=True)
    wide = {"parameters": {"view_radius": 15}}
    yield line("Climate", "train", 1, "radius 15", training, "Climate", 500_000, **wide)
    for name in ("ClimateReversal", "ClimateTurnover"):
        for learner in ("ppo", "streaming"):
            for lives, steps in ((1, 5000), (8, 50_000)):
                sizes = name, learner, lives, steps
                yield line(name, "learn", lives, f"{learner}, {steps} steps", learning, *sizes)
    for substrate, played in SUBSTRATES.items():
        scenario = next(name for name, one in SCENARIOS.items() if one.substrate == substrate)
        name = played.env_id.removeprefix("ecoenvs/").removesuffix("-v0")
        for episodes in (1, 16):
            yield line(name, "score a scenario", episodes, scenario, scoring, scenario, episodes)
    for record in (ecoenvs.step_record, ecoenvs.life_record):
        for name, episodes in (("BirdForaging", 1), ("BirdForaging", 2000), ("RiftValley", 2)):
            table = recording, name, record, episodes
            yield line(name, record.__name__, episodes, "as a frame", *table, steps=1000)
    for name, worlds in (("Climate", 1024), ("RiftValley", 16)):
        for work in ("save", "load"):
            yield line(name, work, worlds, "a batch", storing, name, worlds, work == "load")
    for founders in (20, 200, 2000):
        yield line("RiftValley", "evolve", 1, f"{founders} random brains", evolving, founders)
    yield line("RiftValley", "resume and checkpoint", 1, "6000 brains", checkpointing)
    for work, read in READERS.items():
        yield line("RiftValley", work, 1, "6000 brains", reading, read)
