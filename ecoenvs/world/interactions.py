"""Where laid items lie: the functions of Platanios, Saparov and Mitchell (2020).

A layout's probability is proportional to `exp` of the sum of every item's intensity, and of the
interaction of every ordered pair of items.
"""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.parameters import Parameters
from ecoenvs.core.random import fraction, mix

LONGEST_REACH = 64  # cells

Response = Annotated[float, Field(ge=-1000, le=1000)]
Distance = Annotated[float, Field(ge=0, le=1e6)]
Scale = Annotated[int, Field(ge=1, le=10**9)]


class Rings(Parameters):
    """Takes from an intensity up to `depth`, by noise along the distance from the origin."""

    depth: Response
    """The most that is taken from the intensity, in log-odds."""
    scale: Scale
    """The cells between the noise's random values."""
    shift: Annotated[int, Field(ge=0, le=10**12)] = 0
    """Cells added to the distance, so that types can have different rings."""


@kernel
def noise(position: int, scale: int) -> float:
    """Straight lines between values in [0, 1) that are the same for every seed."""
    knot, beyond = divmod(position, scale)
    before, after = fraction(mix(1, knot)), fraction(mix(1, knot + 1))
    return before + (after - before) * beyond / scale


def cross_energy(dx: Any, dy: Any, cross: Any, stretch: float) -> Any:
    """For numbers or arrays."""
    inner, outer, inner_in_line, outer_in_line, inner_off_line, outer_off_line = cross
    distance, in_line = np.maximum(np.abs(dx), np.abs(dy)), (dx == 0) | (dy == 0)
    within = in_line * inner_in_line + (1 - in_line) * inner_off_line
    beyond = in_line * outer_in_line + (1 - in_line) * outer_off_line
    is_within = distance <= inner + stretch
    return is_within * within + (1 - is_within) * (distance <= outer + stretch) * beyond


class Interaction(Parameters):
    """What an item adds to the log-odds of a layout for each other item of some type."""

    box: tuple[Distance, Distance, Response, Response] | None = None
    """(U, V, u, v): u where the squared distance is below U, or else v where it is below V."""
    cross: tuple[Distance, Distance, Response, Response, Response, Response] | None = None
    """(d1, d2, a1, a2, b1, b2): a on a shared row or column and b off it, out to d1 and d2."""
    stretch: Distance = 0.0
    """The most that a cross's distances grow, by noise along x."""
    scale: Scale = 100
    """The cells between that noise's random values."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.box is None) == (self.cross is None):
            raise ValueError("give either box = [U, V, u, v] or cross = [d1, d2, a1, a2, b1, b2]")
        if self.box and self.stretch:
            raise ValueError("only a cross can stretch")
        if self.reach() > LONGEST_REACH:
            raise ValueError(f"it reaches {self.reach()} cells; the most is {LONGEST_REACH}")
        return self

    def reach(self) -> int:
        """The most rows or columns between two items that it affects."""
        if self.cross:
            return math.floor(max(self.cross[:2]) + self.stretch)
        return math.isqrt(max(math.ceil(max((self.box or (0,))[:2])) - 1, 0))

    def energy(self, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
        """Its value at some offsets, where it is not stretched."""
        if self.box is None:
            return cross_energy(dx, dy, self.cross, 0.0)
        inner, outer, within, beyond = self.box
        return np.where(dx**2 + dy**2 < inner, within, (dx**2 + dy**2 < outer) * beyond)


def Box(*box: float) -> Interaction:
    """`Box(U, V, u, v)`, which makes clumps and spaces them out."""
    return Interaction.from_keywords(box=box)


def Cross(*cross: float, stretch: float = 0.0, scale: int = 100) -> Interaction:
    """`Cross(d1, d2, a1, a2, b1, b2)`, which makes straight walls."""
    return Interaction.from_keywords(cross=cross, stretch=stretch, scale=scale)
