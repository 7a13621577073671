"""The social metrics of Pérolat et al. (2017): efficiency, equality and sustainability."""

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import LONGEST_TIME, Row, blank, bounded, kernel, large_kernel, transient

METRICS = dict.fromkeys(("efficiency", "equality", "sustainability"), 0.0)


def metric_fields(agents: int) -> kit.Fields:
    return {
        "returns": blank(float, agents),
        "meal_times": blank(float, agents),
        "meals": bounded(blank(int, agents), 0, LONGEST_TIME),
        "ranked": transient(np.arange(agents)),
        **METRICS,
    }


@kernel
def reset_social_metrics(world: Row) -> None:
    for agent in range(len(world.alive)):
        world.returns[agent] = world.meals[agent] = world.meal_times[agent] = world.eaten[agent] = 0
    update_social_metrics(world, 0)


@kernel
def record_meal(world: Row, agent: int) -> None:
    world.returns[agent] += world.reward[agent]
    world.meals[agent] += 1
    world.meal_times[agent] += world.t + 1


@kernel
def sort_by_return(ranked: np.ndarray, returns: np.ndarray) -> None:
    """Shell's sort, which allocates nothing, and is quick on the last ranking."""
    gap = len(ranked)
    while gap > 1:
        gap = gap // 4 + 1 if gap > 2 else 1
        for rank in range(gap, len(ranked)):
            agent = ranked[rank]
            while rank >= gap and returns[ranked[rank - gap]] > returns[agent]:
                ranked[rank] = ranked[rank - gap]
                rank -= gap
            ranked[rank] = agent


@large_kernel
def update_social_metrics(world: Row, steps: int) -> None:
    returns, agents = world.returns, len(world.returns)
    sort_by_return(world.ranked, returns)
    total = differences = mean_times = 0.0
    fed = 0
    for rank, agent in enumerate(world.ranked):
        total += returns[agent]
        differences += 2 * (2 * rank - agents + 1) * returns[agent]  # over all pairs
    for agent in range(agents):
        if world.meals[agent]:
            mean_times += world.meal_times[agent] / world.meals[agent]
            fed += 1
    world.efficiency = total / max(steps, 1)
    world.equality = 1 - differences / (2 * agents * total) if total > 0 else 1.0
    world.sustainability = mean_times / max(fed, 1)
