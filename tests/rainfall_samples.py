"""Records that the tests of rainfall share."""

from pathlib import Path

import pandas as pd

from ecoenvs.world.rain.patterns import as_pattern

CONFIG = Path(__file__).parents[1] / "configs" / "rainfall" / "seattle.toml"
SEATTLE = pd.read_csv(CONFIG.with_suffix(".csv"), index_col=0, parse_dates=True)["rain_mm"]

DAYS = pd.date_range("2020-02-27", periods=6)
MM = [0, 12.5, 3, 1040.25, 0.5, 7]
SERIES = pd.Series(MM, DAYS, float)
LINEAR = {"full_rain": 2000, "soak_days": 0}


def record(values, **options):
    return as_pattern({"kind": "record", "values": values, **options})


def millimetres(rain):
    return rain.values * rain.full_rain
