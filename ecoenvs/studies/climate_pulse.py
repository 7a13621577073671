"""Figure 2 of Nisioti et al. (2021): lakes and plants under pulses of rain."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.core.progress import track
from ecoenvs.display.canvas import to_array
from ecoenvs.display.charts import BLUE, GREEN, GREY, PINK, YELLOW, style
from ecoenvs.display.landscape import draw_land
from ecoenvs.studies.study import Claim, Claims, estimate, write_table
from ecoenvs.world.rain.patterns import Pulse
from ecoenvs.world.region import Region
from ecoenvs.world.world import World

RAIN = Pulse()
TICK = 50  # steps
WET, CYCLE = RAIN.wet_steps // TICK, RAIN.cycle() // TICK  # ticks
LAYERS = {"water": BLUE, "jelly_bean": PINK, "banana": YELLOW, "tree": GREEN}
MAP = (0, 0, 96, 64)
POND = 5  # cells: anything smaller is not counted as a piece of a lake


def lakes_of(water: np.ndarray) -> np.ndarray:
    """A number for each body of water, in each of its cells; 0 on land."""
    labels = np.where(water, np.arange(1, water.size + 1).reshape(water.shape), 0)
    while True:
        around = np.pad(labels, 1)
        sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        spread = np.max([labels, *sides], axis=0) * water
        spread = np.append(0, spread)[spread]  # jump to wherever that cell has got to
        if np.array_equal(spread, labels):
            return labels
        labels = spread


def pieces_per_lake(full: Region, shrunk: Region) -> float:
    """How many ponds the average cell's lake has broken into."""
    lakes, ponds = lakes_of(full.water), lakes_of(shrunk.water)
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


def follow(seed: int, side: int) -> tuple[np.ndarray, float, float]:
    """The cover of each layer at every tick of two cycles, and what maps alone can tell."""
    world = World(seed, precipitation=RAIN)
    world.follow(0, 0, side, side)
    cover, maps = [], {}
    for tick in range(2 * CYCLE + 1):
        region = world.region(0, 0, side, side)
        cover.append([region.water.mean(), *(region.has(item).mean() for item in list(LAYERS)[1:])])
        if tick in (WET - 1, WET + 30, CYCLE - 1):
            maps[tick] = region
        world.advance(TICK)
    pieces = pieces_per_lake(maps[WET - 1], maps[WET + 30])
    return np.array(cover), pieces, shore_advantage(maps[CYCLE - 1])


def draw(steps: np.ndarray, rain: list[float], cover: np.ndarray, path: Path) -> None:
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
    axes["plants"].set(
        ylabel="plants, % of cells", xlabel="step (bands hold 80% of seeds)", ylim=(0, 3.6)
    )
    axes["plants"].legend(frameon=False, ncols=3, loc="upper right")
    for name in ("rain", "water", "plants"):
        style(axes[name])
        axes[name].set_xlim(steps[0], steps[-1])
    world = World(0, precipitation=RAIN)
    for spell, tick in (("dry", CYCLE - 1), ("wet", CYCLE + WET - 1)):
        world.advance(tick * TICK - world.t)
        axes[spell].imshow(to_array(draw_land(world.region(*MAP), world.landscape.items, 12)))
        axes[spell].set_title(f"the end of a {spell} spell (step {world.t:,})")
        axes[spell].set_axis_off()
    figure.savefig(path)


def run(out: Path, quick: bool) -> Claims:
    seeds, side = (range(2), 128) if quick else (range(12), 256)
    runs = [follow(seed, side) for seed in track(seeds, "climate-pulse")]
    cover, pieces, shore = map(np.array, zip(*runs, strict=True))
    steps, gauge = np.arange(cover.shape[1]) * TICK, World(precipitation=RAIN)
    rain = [gauge.rain(t=step) for step in steps.tolist()]
    columns = {layer: cover[..., index].ravel() for index, layer in enumerate(LAYERS)}
    when = {"seed": np.repeat(seeds, len(steps)), "step": np.tile(steps, len(seeds))}
    write_table(out / "cover.csv", when | {"rain": rain * len(seeds)} | columns)
    draw(steps, rain, cover, out / "climate-pulse.png")

    water, food = cover[..., 0], cover[..., 1] + cover[..., 2]
    wet, dry = CYCLE + WET - 1, CYCLE - 1
    rise = [ticks_to_half(series[dry : wet + 1]) for series in water]
    fall = [ticks_to_half(series[WET - 1 : CYCLE]) for series in water]
    # Each claim, its measure by seed, and the value that the interval must lie above.
    tests = [
        ("Lakes swell with the rain (water, wet / dry, above 1)", water[:, wet] / water[:, dry], 1),
        ("Food follows the rain (food, wet / dry, above 1)", food[:, wet] / food[:, dry], 1),
        ("Some water outlasts a drought (% of cells, above 0)", 100 * water.min(axis=1), 0),
        ("Lakes expand faster than they contract (half-times, above 1)", np.divide(fall, rise), 1),
        ("Lakes break up as they shrink (pieces, above 1)", pieces, 1),
        ("In a drought food is by the water (shore / inland, above 1)", shore, 1),
    ]
    for statement, values, bar in tests:
        yield Claim(statement, str(estimate(values)), estimate(values).low > bar)
