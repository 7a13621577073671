"""The rule of a bird's day (Mangel and Clark 1988), in plain numbers, for every bird model."""

import numpy as np

from ecoenvs.kit import Stream, kernel, outcome, sampler, uniform

ALIVE, STARVED, EATEN = 0, 1, 2
FATES = ("starved", "eaten")

Day = tuple[int, float, int, float, int, int]
"""Reserves, predation, food, cost, critical reserves and capacity."""

ALONE = (1.0, 1, 0)
"""The `setting` of a day that is certain, in a model whose state is nothing but reserves."""


@kernel
def reserves_after(reserves: int, food: int, cost: int, capacity: int) -> int:
    return max(0, min(reserves + food - cost, capacity))


@kernel
def starves(reserves: int, critical: int) -> bool:
    return reserves <= critical


@kernel
def day_outcomes(
    reserves: int,
    predation: float,
    food: int,
    cost: float,
    critical: int,
    capacity: int,
    setting: tuple[float, int, int],
    out: np.ndarray,
) -> None:
    """What can become of a bird that will find `food` today, unless a predator finds it first.

    A cost of 1.25 is a cost of 2 on a quarter of days, and of 1 on the rest. `setting` fits the
    day into a larger model: its chance, and the `stride` and `offset` that number its next states.
    """
    chance, stride, offset = setting
    if starves(reserves, critical):
        return outcome(out, chance, reserves * stride + offset, 0.0, STARVED)
    outcome(out, chance * predation, reserves * stride + offset, 0.0, EATEN)

    def spend(spent: int, share: float) -> None:
        left = reserves_after(reserves, food, spent, capacity)
        fate = STARVED if starves(left, critical) else ALIVE
        outcome(out, chance * (1 - predation) * share, left * stride + offset, 0.0, fate)

    fraction = cost - int(cost)
    spend(int(cost), 1 - fraction)
    if fraction > 0:
        spend(int(cost) + 1, fraction)


draw_day = sampler(day_outcomes)


@kernel
def live_day(
    rng: Stream,
    reserves: int,
    predation: float,
    food: int,
    cost: float,
    critical: int,
    capacity: int,
) -> tuple[int, int]:
    """One of the `day_outcomes`, by chance: the bird's reserves at nightfall, and its fate."""
    left, _, fate = draw_day(rng, reserves, predation, food, cost, critical, capacity, ALONE)
    return left, fate


@kernel
def find_meal(rng: Stream, meal_chances: np.ndarray) -> int:
    """Which of a patch's meals turns up."""
    draw = uniform(rng) - meal_chances[0]
    meal = int(draw >= 0) if len(meal_chances) > 1 else 0
    for smaller in range(1, len(meal_chances) - 1):
        draw -= meal_chances[smaller]
        meal += draw >= 0
    return meal


@kernel
def today(table: np.ndarray, patch: int, reserves: int, day: int) -> float:
    """`table[patch, reserves, day]`, where a last or middle axis of length 1 is for any value."""
    _, levels, days = table.shape
    if levels * days == 1:
        return table.flat[np.uint64(patch)]
    return table[patch, min(reserves, levels - 1), min(day, days - 1)]
