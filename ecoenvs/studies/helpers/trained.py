"""Training learners on the grid, and watching them step by step in worlds that they never met."""

from collections.abc import Iterator
from typing import Any

from ecoenvs.core.model import Model
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.learners.player import Player
from ecoenvs.studies.helpers.job import Job
from ecoenvs.training.agent import Agent
from ecoenvs.training.loop import train


def trained(job: Job, model: Model, seeds: range, description: str, **settings: Any) -> list[Agent]:
    """An agent for each seed, from nothing. Each has one thread, so that its run repeats."""
    cases = [(seed,) for seed in seeds]
    return job.map(lambda seed: train(model, seed=seed, threads=1, **settings), cases, description)


def watch(
    model: Model, player: Player, worlds: int, steps: int, seed: int
) -> Iterator[CompiledRunner]:
    """The same runner after each step. Agents act next on its observations, edited or not."""
    runner = CompiledRunner(model, player.policy, worlds, seed, like=player.minds)
    for step in range(1, steps + 1):
        runner.run(steps=step)
        yield runner
