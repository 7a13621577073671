"""RiftValley's slow measurements: whether it stays alive, and what a living forager costs."""

import statistics
import time
from typing import Any

import numpy as np

import ecoenvs
from ecoenvs.api.demography import Census
from ecoenvs.core.registry import build_model
from ecoenvs.core.run.compiled_runner import CompiledRunner
from measure.timing import SECONDS, Timer

ID = "ecoenvs/RiftValley-v0"
LAG = 10  # censuses: the population is compared with the mean rain of the last 1,000 steps


def persistence(
    policy: str = "reference", seeds: int = 10, steps: int = 100_000, first_seed: int = 0
) -> dict[str, float]:
    """How default worlds fare, counted every 100 steps."""
    model = build_model(ID, observation="symbols")
    counts = Census(model, policy, steps, 100, seeds, first_seed).counts
    population, last = counts["population"], counts[:, -1]
    lasted = last["population"] > 0
    follows_rain = [
        np.corrcoef(np.convolve(one["rain"], np.ones(LAG), "valid"), one["population"][LAG - 1 :])
        for one in counts[lasted]
    ]
    return {
        "seeds that lasted": int(lasted.sum()),
        "median steps": float(np.median(last["t"])),
        "lowest population": int(population.min()),
        "mean population": float(population.mean()),
        "highest population": int(population.max()),
        "cap": model.agent_slots(),
        "births refused": int(last["births_refused"].sum()),
        "lowest correlation with rain": min((float(r[0, 1]) for r in follows_rain), default=np.nan),
    }


def living_rate(worlds: int = 4, settle: int = 500, steps: int = 2000, **keywords: Any) -> Timer:
    """Steps of living foragers a second through `make_vec_agents`, with everything on.

    Random moves would soon empty the valley, so it replays what the reference policy did.
    """
    keywords = {"observation": "symbols", "max_episode_steps": None, **keywords}
    env = ecoenvs.make_vec_agents(ID, worlds, **keywords)
    lives = CompiledRunner(env.model, env.model.policies()["reference"], worlds)
    lives.reseed(np.arange(worlds))  # the worlds of `env.reset(seed=0)`
    script = []
    for step in range(1, settle + steps + 1):
        lives.run(steps=step)
        script.append(lives.worlds["action"].flatten())
    expected = lives.worlds["energy"].copy()

    def rate() -> float:
        living, seconds = 0, 0.0
        while seconds < SECONDS:
            alive = env.reset(seed=0)[1]["alive"]
            for actions in script[:settle]:
                alive = env.step(actions)[4]["alive"]
            began = time.perf_counter()
            for actions in script[settle:]:
                living += int(np.count_nonzero(alive))
                alive = env.step(actions)[4]["alive"]
            seconds += time.perf_counter() - began
            if not np.array_equal(env.batch.worlds["energy"], expected):
                raise RuntimeError("the replay did not follow the recorded run")
        return living / seconds

    return rate


def costs(timers: dict[int, Timer], rounds: int = 3) -> dict[int, float]:
    """Nanoseconds for a step of one living forager: medians of timings taken in turn."""
    rates = [[timer() for timer in timers.values()] for _ in range(rounds)]
    columns = zip(timers, zip(*rates, strict=True), strict=True)
    return {key: 1e9 / statistics.median(column) for key, column in columns}


def size_timers(founders: tuple[int, ...] = (100, 1000, 10_000)) -> dict[int, Timer]:
    """One world each, over its second day and night, by which time there have been births."""
    return {n: living_rate(1, settle=100, steps=100, num_agents=n, phase=0) for n in founders}


def spread_timers(gaps: tuple[int, ...] = (300, 10**6, 2**30, 10**12)) -> dict[int, Timer]:
    """Eight groups of 48 in a row, so many cells apart, with the same rain everywhere."""
    return {
        gap: living_rate(
            1, 100, 500, num_agents=8 * 48, valley=False, camps=[(gap * i, 0) for i in range(8)]
        )
        for gap in gaps
    }


def cost_by_size() -> dict[int, float]:
    return costs(size_timers())


def cost_by_spread() -> dict[int, float]:
    return costs(spread_timers())
