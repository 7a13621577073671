"""The speed of evolution by births, in `rift-valley-brains` and in a far larger valley.

From scripts/, `python -m measure.brains` times 100,000 steps of the large one.
"""

import functools
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import ecoenvs
from measure.timing import Timer, timer

EVOLVED = 20  # censuses, by which time a population holds its valley
LARGE = {"num_agents": 6000, "max_agents": 20_000, "phase": 0.1}

evolve = functools.partial(
    ecoenvs.evolve, "rift-valley-brains", worlds=1, final_worlds=1, threads=1, progress=False
)


@functools.cache
def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


@functools.cache
def evolved() -> Any:
    return evolve(Path(scratch_folder().name) / "shipped", generations=EVOLVED)


def evolving_rate() -> Timer:
    """Agent-steps a second over two censuses, one cycle of the rain, with all that they store."""
    run = evolved()

    def rate() -> float:
        nonlocal run
        times: list[float] = []
        censuses = len(run.history) + 3  # the first takes in the cost of resuming, and is left out
        run = evolve(
            run.folder, generations=censuses, report=lambda _: times.append(time.perf_counter())
        )
        steps = run.history["step"][0] * run.history_by_world["mean_population"][-2:].sum()
        return steps / (times[-1] - times[0])

    return rate


def large_run(steps: int, censuses: int, **settings: Any) -> Any:
    """Its founders are variants of an evolved champion, and it begins early in a wet spell."""
    genes = {name: {"start": one, "spread": 0.01} for name, one in evolved().best.genes.items()}
    return evolve(
        parameters=LARGE, genes=genes, life={"steps": steps}, generations=censuses, **settings
    )


def large_world_rate() -> Timer:
    """Agent-steps a second between censuses, once the founders have bred to about 10,000."""
    world = large_run(400, 1).world(0)
    lived = world.evaluator.heredity["agent_steps"]

    def work() -> int:
        before = int(lived[0])
        world.step(50)
        return int(lived[0]) - before

    return timer(work)


def long_run(steps: int = 5000, censuses: int = 20) -> str:
    """From the call to the last checkpoint. The number alive is a mean, and memory is the peak."""
    evolved()
    times = [time.perf_counter()]
    folder = Path(scratch_folder().name) / "large"
    run = large_run(steps, censuses, out=folder, report=lambda _: times.append(time.perf_counter()))
    population, seconds = run.history_by_world["mean_population"].mean(), times[-1] - times[0]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{steps * censuses:,} steps, with {population:,.0f} alive, in {seconds:,.0f} s: "
        f"{steps * censuses * population / seconds / 1e6:.2f} M a second, in {megabytes:,.0f} MB"
    )


if __name__ == "__main__":
    print(long_run())
