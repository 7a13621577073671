"""Scent: a part for any grid model. After Platanios, Saparov and Mitchell (2020).

    S_t(x) = C_t(x) + decay S_t-1(x) + diffusion (the sum of S_t-1 over 4 neighbours)

C is the scent of the item in a cell. The equation is linear, so S is a sum over the items nearby,
which count as having always been there, and over those eaten lately, whose scent is fading.
"""

import functools
import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.jit.blocks import move_16, sum_where
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import as_bytes, scratch
from ecoenvs.core.parameters import LONGEST_TIME
from ecoenvs.core.state import Fields, Row, Shared, blank, bounded, record, transient
from ecoenvs.world.chunks.grid import FIRST_ITEM, FRAME, PLOT, in_frame, wrap
from ecoenvs.world.chunks.patches import catch_up_area, find, run_length
from ecoenvs.world.items import by_channel
from ecoenvs.world.model import GridModel

FARTHEST_SCENT = 32  # cells
MOST_RETAINED = 0.995  # of all scent, in a step
FADED = 1e-6  # the share of an eaten item's scent at which it is forgotten
WAVES = 256  # along each axis, in solving the equation
WINDOW_ROOM = 80 * (2 * FARTHEST_SCENT + 2)
CELLS_START, PLOT_BYTES = dict(PLOT.fields or ())["cell"][1], PLOT.itemsize

EATEN = record(x=np.int64, y=np.int64, t=np.int64, code=np.uint8)
SCENT_CACHE_KEY = record(x=np.int64, y=np.int64, tick=np.int64, ever_eaten=np.int64, key=np.uint64)


@functools.lru_cache(maxsize=4)
def responses(decay: float, diffusion: float, radius: int) -> np.ndarray:
    """The scent at [age, |dy|, |dx|] from a unit source that went `age` steps ago, or is there."""
    angles = (np.arange(WAVES) + 0.5) * np.pi / WAVES
    waves = np.cos(np.outer(np.arange(radius + 1), angles)) / WAVES
    kept = decay + 2 * diffusion * np.add.outer(np.cos(angles), np.cos(angles))
    retained = max(abs(decay) + 4 * abs(diffusion), FADED)
    spectrum, ages = 1 / (1 - kept), []
    for _ in range(1 + math.ceil(math.log(FADED) / math.log(retained))):
        ages.append(waves @ spectrum @ waves.T)
        spectrum *= kept
        spectrum[abs(spectrum) < 1e-30] = 0  # smaller numbers are slow to multiply
    return np.array(ages)


class Scented(GridModel):
    """Call `clear_air` in `reset`, `leave_scent` on eating, and `sniff` to fill `world.scent`."""

    scent_decay: float = 0.4
    """The share of a cell's scent that stays there in a step."""
    scent_diffusion: float = 0.14
    """The share of a cell's scent that reaches each of its four neighbours in a step."""
    scent_radius: Annotated[int, Field(ge=0, le=FARTHEST_SCENT)] = 15
    """Items more rows or columns away than this are not smelt."""

    @model_validator(mode="after")
    def _check_scent(self) -> Self:
        if (kept := abs(self.scent_decay) + 4 * abs(self.scent_diffusion)) > MOST_RETAINED:
            raise ValueError(
                f"|scent_decay| + 4 |scent_diffusion| is {kept:g}; the most is {MOST_RETAINED}"
            )
        if self.scent_channels() and self.size and self.size <= 2 * self.scent_radius:
            raise ValueError(f"size is {self.size}, but must be more than twice scent_radius")
        return self

    def scents(self) -> np.ndarray:
        return by_channel("scent", {item.name: item.scent for item in self.items})

    def scent_channels(self) -> int:
        return self.scents().shape[1]

    def scent_bounds(self) -> np.ndarray:
        """The least and the most in each channel."""
        scents = self.scents()
        if min(self.scent_decay, self.scent_diffusion) < 0:
            scents = np.vstack([scents, -scents])
        extremes = np.array([scents.min(axis=0, initial=0), scents.max(axis=0, initial=1e-3)])
        lost = 1 - abs(self.scent_decay) - 4 * abs(self.scent_diffusion)
        return (extremes / lost).astype(np.float32)

    def sensing_radius(self) -> int:
        return max(super().sensing_radius(), self.scent_radius * bool(self.scent_channels()))

    def scent_responses(self) -> np.ndarray:
        if not self.scent_channels():
            return np.ones((1, 1, 1))
        return responses(self.scent_decay, self.scent_diffusion, self.scent_radius)

    def params(self) -> dict[str, Any]:
        ages = self.scent_responses()
        apart = abs(np.arange(1 - ages.shape[1], ages.shape[1]))
        steady = np.pad(ages[0][np.ix_(apart, apart)], [(0, 0), (0, -len(apart) % 16)])
        unit = abs(steady).sum() / 2e9  # sums of whole numbers vectorise, unlike those of floats
        scents = np.pad(self.scents(), [(FIRST_ITEM, 256 - FIRST_ITEM - len(self.items)), (0, 0)])
        return super().params() | {
            "air": {
                "steady": Shared(np.rint(steady.ravel() / unit).astype(np.int32)),
                "unit": unit,
                "fading": Shared(np.moveaxis(ages[1:], 0, -1).astype(np.float32)),
                "scents": Shared(scents),
                "smelly": np.flatnonzero(scents.any(axis=1)),
                "bounds": self.scent_bounds(),
            }
        }

    def state(self) -> Fields:
        slots = self.agent_slots()
        sums = blank(np.int32, slots, len(self.items))
        return {
            **super().state(),
            "scent": bounded(blank(np.float32, slots, self.scent_channels()), *self.scent_bounds()),
            "lately_eaten": blank(EATEN, 1 << (slots * len(self.scent_responses())).bit_length()),
            "ever_eaten": bounded(0, 0, LONGEST_TIME),
            "smelt": transient({"sums": sums, "at": blank(SCENT_CACHE_KEY, slots)}),
        }


@kernel
def clear_air(world: Row) -> None:
    world.ever_eaten = 0


@kernel
def leave_scent(world: Row, agent: int, code: int) -> None:
    """Note what an agent has just eaten, if anything, so that its scent can fade."""
    if code:
        meal = world.lately_eaten[world.ever_eaten & len(world.lately_eaten) - 1]
        meal.x, meal.y, meal.t, meal.code = world.x[agent], world.y[agent], world.t, code
        world.ever_eaten += 1


@kernel
def copy_items(land: Row, west: int, north: int, side: int, window: np.ndarray) -> None:
    """Copy a square of cells, without bodies, into rows padded to a multiple of 16."""
    pool, stride = as_bytes(land.plots), side + 15 & -16
    starts, columns = scratch(16, np.int64), scratch(16, np.int64)
    row = 0
    while row < side:
        y, column, runs = wrap(land, north + row), 0, 0
        while column < side:
            x = wrap(land, west + column)
            starts[runs] = find(land, x, y) * PLOT_BYTES + CELLS_START + in_frame(x, y)
            columns[runs] = column
            column, runs = column + run_length(land, x, min(side - column, 16)), runs + 1
        rows = run_length(land, y, side - row)
        for line in range(rows):
            for run in range(runs):
                to = (row + line) * stride + columns[run]
                move_16(window, to, pool, starts[run] + line * FRAME)
        row += rows


@kernel
def apart(land: Row, one: int, other: int) -> int:
    distance = abs(one - other)
    return min(distance, land.params.size - distance) if land.params.size else distance


@kernel
def smell_items(world: Row, agent: int) -> None:
    """Sum what comes from the items of each smelly code, unless nothing can have changed it."""
    land, air, x, y = world.land, world.params.air, world.x[agent], world.y[agent]
    radius, smelt, last = world.params.scent_radius, world.smelt.sums[agent], world.smelt.at[agent]
    now = x, y, land.tick, world.ever_eaten, land.key
    if now != (last.x, last.y, last.tick, last.ever_eaten, last.key):
        last.x, last.y, last.tick, last.ever_eaten, last.key = now
        window = scratch(WINDOW_ROOM, np.uint8)
        catch_up_area(land, x - radius, y - radius, 2 * radius + 1, 2 * radius + 1)
        copy_items(land, x - radius, y - radius, 2 * radius + 1, window)
        for index, code in enumerate(air.smelly):
            smelt[index] = sum_where(window, np.uint8(code), air.steady)


@large_kernel
def smell(world: Row, agent: int) -> None:
    land, air, x, y = world.land, world.params.air, world.x[agent], world.y[agent]
    radius, meals, amounts = world.params.scent_radius, world.lately_eaten, scratch(256, np.float64)
    smell_items(world, agent)
    for index, code in enumerate(air.smelly):
        amounts[code] = world.smelt.sums[agent, index] * air.unit
    for count in range(min(world.ever_eaten, len(meals))):
        meal = meals[world.ever_eaten - 1 - count & len(meals) - 1]
        if not 0 <= world.t - meal.t < air.fading.shape[2]:
            break
        dx, dy = apart(land, x, meal.x), apart(land, y, meal.y)
        if max(np.uint64(dx), np.uint64(dy)) <= radius:
            amounts[meal.code] += air.fading[dy, dx, world.t - meal.t]
    for channel in range(world.scent.shape[1]):
        scent = 0.0
        for code in air.smelly:
            scent += amounts[code] * air.scents[code, channel]
        world.scent[agent, channel] = min(
            max(scent, air.bounds[0, channel]), air.bounds[1, channel]
        )


@kernel
def sniff_again(world: Row, agent: int) -> None:
    """A quicker `sniff`, for a world whose items change only at ticks and by `leave_scent`."""
    if world.scent.shape[1]:
        smell(world, agent)


@kernel
def sniff(world: Row, agent: int) -> None:
    """Work out `world.scent[agent]`, after all have moved and eaten."""
    world.smelt.at[agent].ever_eaten = -1
    sniff_again(world, agent)
