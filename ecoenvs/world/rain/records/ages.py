"""Deep time: samples that are dated by their ages before present, and proxies for rain."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

from ecoenvs.core.parameters import Parameters
from ecoenvs.world.rain.records.cells import column_named, plain, shown
from ecoenvs.world.rain.records.readings import Source

PRESENT = 1950  # CE
NEWEST = -100  # years before present: an age below this counts the other way
YEARS_IN = {"Ma": 1e6, "ka": 1e3, "years": 1.0}
UNIT_NAMES = {
    "Ma": r"(?<![a-z])(ma|myrs?|mya)(bp)?(?![a-z])|million",
    "ka": r"(?<![a-z])(cal|age)?(ka|kyrs?|kya?|kyears?)(bp|b2k)?(?![a-z])|thousand|millenni|1,?000",
    "years": r"year|yr|bp|b2k|(?<![a-z])(a|ce|ad)(?![a-z])",
}
CALENDAR_YEARS = re.compile(r"(?<![a-z])(ce|ad)(?![a-z])")
AGE_NAME = re.compile(
    rf"^(?!.*({CALENDAR_YEARS.pattern}|\xb1|err|std|sigma|uncert))"
    r"(.*(?<![a-z])ages?(?![a-z])|age(ka|yr|bp|cal)|"
    r".*(?<![a-z])(cal)?(yr|y|ka|kyr)?(bp|b2k)(?![a-z])|.*before present|.*years.ago|"
    r"(time)?[\W_]*(ka|kyr|kya|ma|myr)\W*$)"
)
WET, DRY = 0.9, 0.2  # the rain that a proxy's two ends stand for, as in the patterns


class ProxyEnds(Parameters):
    """Two values of a proxy, such as an isotope ratio. Rain is linear in it, within 0 and 1."""

    wet: float
    """The value that stands for a wet time, with rain of 0.9."""
    dry: float
    """The value that stands for a dry time, with rain of 0.2."""


Proxy = ProxyEnds | Literal["high is wet", "low is wet"]


def rain_of_proxy(values: np.ndarray, proxy: Proxy) -> np.ndarray:
    if isinstance(proxy, ProxyEnds):
        dry, wet = proxy.dry, proxy.wet
    else:
        dry, wet = sorted([np.nanmin(values), np.nanmax(values)], reverse=proxy == "low is wet")
    if wet == dry:
        raise ValueError(f"the proxy is {wet:g} both when wet and when dry")
    return np.clip(DRY + (WET - DRY) * (values - dry) / (wet - dry), 0, 1)


def age_column(names: list[str], rain: int, dates: list[int], source: Source) -> int | None:
    """The one that was given, or else one with the name of an age, if there are no dates."""
    if source.age_column:
        return column_named(source.age_column, names)
    if source.date_column is False or len(dates) > 1:
        return None
    among = dates or [index for index in range(len(names)) if index != rain]
    found = [index for index in among if AGE_NAME.search(plain(names[index]))]
    if len(found) > 1:
        choices = shown(names[index] for index in found)
        raise ValueError(f"several columns may hold its ages: add age_column = one of {choices}")
    return found[0] if found else None


def in_years(ages: np.ndarray, name: str, source: Source) -> tuple[np.ndarray, np.ndarray]:
    """Years before present, and which lie between `start` and `end`, in the column's own unit."""
    if len(np.unique(ages)) < 2:
        raise ValueError(f"it needs two ages or more in {name!r}")
    named = (unit for unit, words in UNIT_NAMES.items() if re.search(words, plain(name)))
    unit: str | None = next(named, None)
    unit = source.age_unit or unit
    if unit is None and (np.ptp(ages) < 1000 or np.median(np.diff(np.unique(ages))) < 10):
        raise ValueError(
            f"the ages in {name!r}, from {ages.min():g} to {ages.max():g}, may be years or "
            'thousands of years: add age_unit = "years" or "ka"'
        )
    scale = YEARS_IN[unit or "years"]
    if CALENDAR_YEARS.search(plain(name)):
        present, scale = PRESENT, -scale
    elif ages.min() * scale >= NEWEST:
        present = 0
    elif ages.max() * scale <= -NEWEST:  # as climate models write them, with the past negative
        present, scale = 0, -scale
    else:
        raise ValueError(f"{name!r} runs from {ages.min():g} to {ages.max():g}, which no ages do")
    try:
        start = float(source.start or np.inf * scale)
        end = float(source.end or -np.inf * scale)
    except ValueError:
        raise ValueError(f"give start and end as numbers, like those in {name!r}") from None
    kept = (ages >= min(start, end)) & (ages <= max(start, end))
    if len(np.unique(ages[kept])) < 2:
        raise ValueError(f"its ages are {ages.min():g} to {ages.max():g}, outside start and end")
    return present + ages * scale, kept


def oldest_first(ages: Any, amounts: np.ndarray, skip_gaps: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each different age, and the mean of its samples."""
    means = pd.DataFrame(amounts.reshape(len(amounts), -1), ages).groupby(level=0).mean().iloc[::-1]
    means = means.dropna(how="all") if skip_gaps else means
    if len(means) < 2:
        raise ValueError("fewer than two of its ages have a value")
    return means.index.to_numpy(), means.to_numpy().reshape(-1, *amounts.shape[1:])


def years_elapsed(ages: np.ndarray) -> np.ndarray:
    """At the edges of the samples, each of which holds until half way to the next."""
    padded = np.pad(ages, 1, "reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2
    return edges[0] - edges
