"""Draw Seattle's rain with the lakes and food that it makes, and print how closely they agree."""

from pathlib import Path

import numpy as np

import ecoenvs
from ecoenvs.display.charts import BLUE, GREEN, GREY, YELLOW, panels

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / "configs" / "rainfall" / "seattle.toml"
STEPS_PER_DAY, SIDE, SEASON = 24, 256, 90  # a season is in days


def main() -> None:
    table = np.loadtxt(CONFIG.with_suffix(".csv"), "M8[D],f8", delimiter=",", skiprows=1)
    dates, rain = table["f0"], table["f1"]
    world = ecoenvs.World(seed=0, config=CONFIG)
    world.follow(0, 0, SIDE, SIDE)
    cover = []
    for _ in dates:
        world.advance(STEPS_PER_DAY)
        land = world.region(0, 0, SIDE, SIDE)
        cover.append([land.water.mean(), land.has("jelly_bean").mean(), land.has("banana").mean()])
    lakes, beans, bananas = 100 * np.transpose(cover)

    recent = np.convolve(rain, np.ones(SEASON) / SEASON, "valid")
    for name, series in (("lakes", lakes), ("food", beans + bananas)):
        agreement = np.corrcoef(recent, series[SEASON - 1 :])[0, 1]
        print(f"{name}: {series.min():.1f}% to {series.max():.1f}% of cells, r = {agreement:.2f}")

    figure, (sky, water, food) = panels(3, size=(9, 6), sharex=True)
    sky.vlines(dates, 0, rain, color=GREY, linewidth=0.5, label="each day")
    sky.plot(dates[SEASON - 1 :], recent, color=BLUE, label=f"mean of the last {SEASON} days")
    sky.set(ylabel="rain (mm a day)", title="Seattle's rain (NOAA), and the land that it makes")
    water.fill_between(dates, lakes, color=BLUE, linewidth=0)
    water.set(ylabel="lakes (% of cells)")
    food.stackplot(dates, beans, bananas, colors=(GREEN, YELLOW), labels=("jelly beans", "bananas"))
    food.set(ylabel="food (% of cells)")
    for axes in (sky, food):
        axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
        axes.legend(loc="upper left", ncols=2, frameon=False)
    water.set(ylim=0, xlim=(dates[0], dates[-1]))
    figure.savefig(ROOT / "docs" / "images" / "rainfall.png")


if __name__ == "__main__":
    main()
