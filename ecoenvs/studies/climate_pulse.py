"""Do lakes and plants follow pulses of rain, as in figure 2 of Nisioti et al. (2021)?

Land with no agent in it is followed through two cycles of the rain. The climate's constants were
set to give this picture, so every claim here is a calibration.
"""

from typing import Annotated, Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field
from scipy import ndimage

from ecoenvs.api.world import World
from ecoenvs.display.canvas import to_array
from ecoenvs.display.charts import BLUE, GREEN, GREY, PINK, YELLOW, style
from ecoenvs.display.landscape import draw_land
from ecoenvs.studies.helpers.claims import Claims, above, calibration
from ecoenvs.studies.helpers.job import Job, Replicates, StudyDesign
from ecoenvs.world.rain.patterns import Pulse
from ecoenvs.world.region import Region

TICK = 50  # steps
LAYERS = {"water": BLUE, "jelly_bean": PINK, "banana": YELLOW, "tree": GREEN}
MAP = (0, 0, 96, 64)
POND = 5  # cells: anything smaller is not counted as a piece of a lake


Spell = Annotated[int, Field(ge=10 * TICK, le=10**6, multiple_of=TICK)]


class ClimatePulseDesign(StudyDesign):
    maps: Replicates = 12
    """Independent pieces of land."""
    side: Annotated[int, Field(ge=128, le=2048)] = 256
    """Cells along each."""
    wet_steps: Spell = Pulse().wet_steps
    """The length of a wet spell."""
    dry_steps: Spell = Pulse().dry_steps
    """The length of a dry spell."""

    QUICK: ClassVar = {"maps": 2, "side": 128}

    def rain(self) -> Pulse:
        return Pulse(wet_steps=self.wet_steps, dry_steps=self.dry_steps)

    def ticks(self) -> tuple[int, int]:
        """In a wet spell, and in a whole cycle."""
        return self.wet_steps // TICK, self.rain().cycle() // TICK


def pieces_per_lake(full: Region, shrunk: Region) -> float:
    """How many ponds the average cell's lake has broken into."""
    lakes, ponds = ndimage.label(full.water)[0], ndimage.label(shrunk.water)[0]
    counted = (ponds > 0) & (lakes > 0) & (np.bincount(ponds.ravel())[ponds] >= POND)
    parents = np.unique([lakes[counted], ponds[counted]], axis=1)[0]
    return float(np.bincount(parents, minlength=lakes.max() + 1)[lakes[full.water]].mean())


def ticks_to_half(series: np.ndarray) -> float:
    share = np.maximum.accumulate((series - series[0]) / (series[-1] - series[0]))
    return float(np.interp(0.5, share, np.arange(len(series))))


def shore_advantage(region: Region) -> float:
    """The density of food within two cells of water, over that elsewhere on land."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(region.water, 2), (5, 5))
    near, food = windows.any(axis=(2, 3)), region.has("jelly_bean") | region.has("banana")
    return food[near & ~region.water].mean() / food[~near].mean()


def follow(design: ClimatePulseDesign, seed: int) -> tuple[np.ndarray, float, float]:
    """The cover of each layer at every tick of two cycles, and what maps alone can tell."""
    world, square = World(seed, precipitation=design.rain()), (0, 0, design.side, design.side)
    world.follow(*square)
    wet, cycle = design.ticks()
    full, shrunk, driest = wet - 1, wet + round(0.3 * (cycle - wet)), cycle - 1
    cover, maps = [], {}
    for tick in range(2 * cycle + 1):
        region = world.region(*square)
        cover.append([region.water.mean(), *(region.has(item).mean() for item in list(LAYERS)[1:])])
        if tick in (full, shrunk, driest):
            maps[tick] = region
        world.advance(TICK)
    return np.array(cover), pieces_per_lake(maps[full], maps[shrunk]), shore_advantage(maps[driest])


def draw(design: ClimatePulseDesign, seed: int, rain: list[float], cover: np.ndarray) -> Figure:
    steps, (wet, cycle) = np.arange(len(rain)) * TICK, design.ticks()
    figure = Figure(figsize=(11, 9), dpi=110, layout="constrained")
    rows: Any = [["rain"] * 2, ["water"] * 2, ["plants"] * 2, ["dry", "wet"]]
    axes = figure.subplot_mosaic(rows, height_ratios=[0.6, 1, 1.2, 3])
    axes["rain"].fill_between(steps, rain, step="post", color=GREY, alpha=0.6, linewidth=0)
    axes["rain"].set(ylabel="rain", ylim=(0, 1))
    for index, (layer, colour) in enumerate(LAYERS.items()):
        panel, values = axes["water" if layer == "water" else "plants"], 100 * cover[..., index]
        panel.plot(steps, values.mean(axis=0), color=colour, label=layer.replace("_", " "))
        panel.fill_between(
            steps, *np.quantile(values, [0.1, 0.9], axis=0), color=colour, alpha=0.2, linewidth=0
        )
    axes["water"].set(ylabel="water, % of cells", ylim=0)
    axes["plants"].set(ylabel="plants, % of cells", xlabel="step (bands hold 80% of maps)")
    axes["plants"].set_ylim(0, 1.2 * axes["plants"].get_ylim()[1])
    axes["plants"].legend(frameon=False, ncols=3, loc="upper right")
    for name in ("rain", "water", "plants"):
        style(axes[name])
        axes[name].set_xlim(steps[0], steps[-1])
    world = World(seed, precipitation=design.rain())
    for spell, tick in (("dry", cycle - 1), ("wet", cycle + wet - 1)):
        world.advance(tick * TICK - world.t)
        axes[spell].imshow(to_array(draw_land(world.region(*MAP), world.landscape.items, 12)))
        axes[spell].set_title(f"the end of a {spell} spell (step {world.t:,})")
        axes[spell].set_axis_off()
    return figure


def run(design: ClimatePulseDesign, job: Job) -> Claims:
    seeds = job.seeds(design.maps)
    runs = job.map(follow, [(design, seed) for seed in seeds], "Following the land")
    cover, pieces, shore = map(np.array, zip(*runs, strict=True))
    steps, gauge = np.arange(cover.shape[1]) * TICK, World(precipitation=design.rain())
    rain = [gauge.rain(t=step) for step in steps.tolist()]
    columns = {layer: cover[..., index].ravel() for index, layer in enumerate(LAYERS)}
    when = {"seed": np.repeat(seeds, len(steps)), "step": np.tile(steps, len(seeds))}
    job.write_table("cover", when | {"rain": rain * len(seeds)} | columns)
    job.write_figure("climate-pulse", draw(design, job.seed, rain, cover))

    water, food = cover[..., 0], cover[..., 1] + cover[..., 2]
    spell, cycle = design.ticks()
    wet, dry = cycle + spell - 1, cycle - 1
    rise = [ticks_to_half(series[dry : wet + 1]) for series in water]
    fall = [ticks_to_half(series[spell - 1 : cycle]) for series in water]
    yield calibration(
        "lakes-swell",
        "Lakes swell with the rain",
        above(water[:, wet] / water[:, dry], 1).worded("{} times the water of a dry spell"),
    )
    yield calibration(
        "food-follows-rain",
        "Food follows the rain",
        above(food[:, wet] / food[:, dry], 1).worded("{} times the food of a dry spell"),
    )
    yield calibration(
        "water-outlasts-drought",
        "Some water outlasts a drought",
        above(100 * water.min(axis=1), 0).worded("{} per cent of cells"),
    )
    yield calibration(
        "lakes-fill-faster",
        "Lakes expand faster than they contract",
        above(np.divide(fall, rise), 1).worded("contracting half way takes {} times as long"),
    )
    yield calibration(
        "lakes-break-up",
        "Lakes break up as they shrink",
        above(pieces, 1).worded("into {} pieces"),
    )
    yield calibration(
        "food-by-water",
        "In a drought, food is by the water",
        above(shore, 1).worded("{} times as dense on the shore as inland"),
    )
