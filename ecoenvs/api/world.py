"""The climate world by itself, with no agent in it."""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import large_kernel
from ecoenvs.core.parameters import LONGEST_TIME, whole_number
from ecoenvs.core.random import LAND, check_seed, episode_key, mix
from ecoenvs.core.state import Row, State
from ecoenvs.core.storage.logical_state import Stored, logical_arrays
from ecoenvs.display.notebook import picture_as_png
from ecoenvs.world.chunks.grid import SIDE
from ecoenvs.world.chunks.land import Landscape, resize_pool
from ecoenvs.world.chunks.patches import begin_land, catch_up_area, pass_time
from ecoenvs.world.rain.kernels import choose_climate
from ecoenvs.world.region import Region, check_rectangle, rain_gauge, survey

TICKS_PER_CALL = 64  # between chances for Ctrl-C


@large_kernel
def create(land: Row, seed: Any) -> None:
    choose_climate(land, seed, 0)
    begin_land(land, mix(episode_key(seed, 0), LAND), 0)


@large_kernel
def run(land: Row, steps: int, followed: np.ndarray) -> None:
    end = land.clock + steps
    while True:
        for west, north, width, height in followed:
            catch_up_area(land, west, north, width, height)
        if land.clock == end:
            return
        pass_time(land, (min(end, land.next_tick_at) if len(followed) else end) - land.clock)


class World:
    """Land under rain, with no agents. It takes the land's keywords, or `config` for a TOML file.

    It is the land that an environment with the same seed and `phase=0` begins in.
    """

    def __init__(self, seed: int = 0, **keywords: Any) -> None:
        self.landscape = Landscape.from_keywords(**keywords)
        self._lands = State(self.landscape.land(agents=1, patches_per_step=1), 1)
        self._followed = np.zeros((0, 4), np.int64)
        create(self._lands.row(), np.uint64(check_seed(seed)))
        self.landscape.raise_any_fault(self._lands)

    @property
    def t(self) -> int:
        """The steps that have passed."""
        return int(self._lands["clock"][0])

    def advance(self, steps: int) -> None:
        """Let time pass. Unless some land is being followed, any length of time costs the same."""
        end = self.t + whole_number("steps", steps, 0, LONGEST_TIME - self.t)
        at_once = TICKS_PER_CALL * self.landscape.tick_steps if len(self._followed) else end
        before = self.__getstate__() if self.landscape.functions() else None
        try:
            while self.t < end:
                run(self._lands.row(), min(at_once, end - self.t), self._followed)
                self.landscape.raise_any_fault(self._lands)
        except ValueError:
            self.__setstate__(before)
            raise

    def follow(self, x: int, y: int, width: int, height: int) -> None:
        """From now on simulate a rectangle at every tick, as if an agent were always watching it.

        Without this, `region` rebuilds land from the recent past, which gives very nearly the same.
        """
        x, y, width, height = check_rectangle(x, y, width, height)
        survey(self.landscape, self._lands.row(), x, y, width, height)  # fails first, if it will
        if size := self.landscape.size:
            x, y, width, height = x % size, y % size, min(width, size), min(height, size)
        more = (width // SIDE + 3) * (height // SIDE + 3)
        resize_pool(self._lands, int(self._lands["resident"][0]) + more)
        self._followed = np.vstack([self._followed, [x, y, width, height]])
        run(self._lands.row(), 0, self._followed)

    def region(self, x: int, y: int, width: int, height: int) -> Region:
        """A map of the rectangle whose north-west cell is (x, y)."""
        return survey(self.landscape, self._lands.row(), x, y, width, height)

    def picture(self, centre: tuple[int, int] = (0, 0), cells: int = 64) -> np.ndarray:
        """An image of a square with so many `cells` on a side, over a key to its items."""
        from ecoenvs.display.landscape import WIDTH, draw_preview

        half = whole_number("cells", cells, most=WIDTH) // 2
        region = self.region(centre[0] - half, centre[1] - half, cells, cells)
        return draw_preview(region, self.landscape.items)

    _repr_png_ = picture_as_png

    def rain(self, x: int = 0, y: int = 0, t: int | None = None) -> float:
        """The precipitation at a cell, now or at step `t`."""
        t = self.t if t is None else whole_number("t", t, -LONGEST_TIME)
        if self.landscape.past_precipitation and t < self.t - self.landscape.memory_steps():
            raise ValueError(f"the rain has been changed, and what fell at step {t} is forgotten")
        return float(rain_gauge(self.landscape, self._lands.row(), [t], x, y)[0])

    def set_precipitation(self, precipitation: Any) -> None:
        """Change the rain from the next step on. The soil remembers what fell before."""
        self.landscape = self.landscape.with_precipitation(self._lands, precipitation)

    def __getstate__(self) -> Any:
        arrays = {f"land.{path}": array for path, array in logical_arrays(self._lands).items()}
        arrays |= self.landscape.export_land(self._lands)
        return self.landscape, self._followed, {path: arrays[path].copy() for path in arrays}

    def __setstate__(self, state: Any) -> None:
        self.landscape, self._followed, arrays = state
        self._lands = State(self.landscape.land(agents=1, patches_per_step=1), 1)
        stored = Stored(arrays)
        stored.fill(self._lands, "land.")
        self.landscape.unpack_land(self._lands, stored)
