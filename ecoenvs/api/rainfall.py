"""Seeing what is read from a rainfall record, and the lakes that it makes."""

import os
from typing import Any

import numpy as np
import pandas as pd

from ecoenvs.core.files import FilePath, write_atomically
from ecoenvs.world.rain.records.record import Intervals, Record

SIDE = 96  # cells of land whose lakes are counted
MOST_SURVEYS = 400  # of that land, between which its lakes are interpolated
INTERVAL_NAMES = (  # by their least and most days
    *(("an hour", 1 / 24, 1 / 24), ("a day", 1, 1), ("a week", 7, 7)),
    *(("a pentad", 3, 6), ("a dekad", 8, 11), ("a month", 28, 31), ("a year", 365, 366)),
)


def read_rain(source: Any, *, lakes: bool = False, **keys: Any) -> pd.DataFrame:
    """Read a rainfall record, from a file or from values, into a DataFrame.

    `keys` are those of a record, such as `column`. There is a row for each interval, oldest first:
    its `amount` as it was given or filled in, whether it was a `gap`, the `step` at which it begins
    and the mean `rain` that it makes, from 0 to 1. A grid gives its mean. With `lakes`, also the
    share of the land that is under water. `attrs` has the period, interval, count, total, gaps and
    scale.
    """
    is_file = isinstance(source, str | os.PathLike)
    record = Record.checked({"path" if is_file else "values": source} | keys)
    intervals, array = record.read()
    steps = intervals.edges * record.steps_per_day
    rain = over_places(array["values"])
    ends = np.arange(len(rain) + 1) * array["steps_per_value"]
    fallen = np.interp(steps, ends, np.append(0, rain.cumsum()) * array["steps_per_value"])
    labels = intervals.labels
    index = pd.Index(labels.astype("M8[s]") if labels.dtype.kind == "M" else labels)
    columns = {
        "amount": over_places(intervals.amounts),
        "gap": over_places(intervals.is_gap) > 0,
        "step": np.rint(steps[:-1]).astype(np.int64),
        "rain": np.diff(fallen) / np.diff(steps),
    }
    if lakes:
        columns["lakes"] = lake_cover(array, np.rint(steps[1:]).astype(np.int64))
    names = {"M": "date", "f": "years_before_present"}
    table = pd.DataFrame(columns, index.rename(names.get(labels.dtype.kind, "reading")))
    table.attrs = summary(table, intervals, array["full_rain"]) | {"steps": round(steps[-1])}
    return table


def over_places(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1).mean(axis=1)


def lake_cover(array: dict[str, Any], steps: np.ndarray) -> np.ndarray:
    from ecoenvs.api.world import World

    world = World(0, precipitation=array)
    surveyed = np.unique(steps[np.linspace(0, len(steps) - 1, MOST_SURVEYS).astype(int)])
    cover = []
    for step in surveyed:
        world.advance(step - world.t)
        cover.append(world.region(0, 0, SIDE, SIDE).water.mean())
    return np.interp(steps, surveyed, cover)


def summary(table: pd.DataFrame, intervals: Intervals, full_rain: float | None) -> dict[str, Any]:
    first, last = intervals.labels[[0, -1]]
    days = np.diff(intervals.edges).round(9)
    fitting = (
        name
        for name, least, most in INTERVAL_NAMES
        if least - 1e-6 <= days.min() <= days.max() <= most + 1e-6
        and (least == most or np.ptp(days) or most > 11)
    )
    period, interval = f"{first} to {last}", next(fitting, f"{days.mean():g} days")
    if intervals.labels.dtype.kind == "f":
        period = f"{first:,.0f} to {last:,.0f} years before present"
        spacing = -np.diff(intervals.labels)
        interval = f"{np.median(spacing):,g} years, and at most {spacing.max():,g}"
    return {
        "period": period.replace("T", " "),
        "interval": interval,
        "count": len(table),
        "total": float(table["amount"].sum()),
        "gaps": int(table["gap"].sum()) + intervals.skipped,
        "scale": full_rain,
        "values": "a proxy" if full_rain is None else "totals" if intervals.are_totals else "rates",
    }


def describe(table: pd.DataFrame) -> dict[str, str]:
    """The table's `attrs` in words."""
    said = {
        name: f"{value:,}" if isinstance(value, int) else value
        for name, value in table.attrs.items()
    }
    said["total"] = f"{said['total']:,.7g}"
    if said["values"] != "totals":
        said["total"] += f" (their mean is {table['amount'].mean():,.4g})"
    if said["scale"] is None:
        return said | {"scale": f"rain from {table['rain'].min():.2f} to {table['rain'].max():.2f}"}
    unit = " a day" * (said["values"] == "totals")
    return said | {"scale": f"full_rain = {said['scale']:g}{unit} counts as rain of 1"}


def plot(table: pd.DataFrame, title: str, path: FilePath) -> None:
    """Write a PNG of a table that has lakes."""
    from ecoenvs.display.charts import BLUE, GREY, ORANGE, as_text, panels

    figure, (given, taken, water) = panels(3, size=(9, 6), sharex=True)
    times, gaps = table.index, table[table["gap"]]
    given.plot(times, table["amount"], color=GREY, linewidth=0.7, drawstyle="steps-mid")
    given.set(ylabel=f"as read ({table.attrs['values']})", title=as_text(title))
    if len(gaps):
        given.plot(gaps.index, gaps["amount"], ".", color=ORANGE, label="gaps, as filled")
        given.legend(loc="upper right")
    taken.plot(times, table["rain"], color=BLUE, linewidth=0.7, drawstyle="steps-mid")
    taken.set(ylabel="rain (0 to 1)", ylim=(0, 1.02))
    water.fill_between(times, 100 * table["lakes"], color=BLUE, linewidth=0)
    water.set(ylabel="lakes (% of cells)", xlabel=str(times.name).replace("_", " "), ylim=0)
    water.margins(x=0)
    water.xaxis.set_inverted(times.dtype.kind == "f")  # the oldest on the left
    with write_atomically(path) as file:
        figure.savefig(file, format="png")
