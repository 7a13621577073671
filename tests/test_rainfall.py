"""Rainfall records: however one is saved it gives the same rain, and no gap passes as drought."""

import contextlib
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.api.preview import preview
from ecoenvs.core.parameters import read_config
from ecoenvs.core.registry import ENTRIES, model_class
from ecoenvs.world.land import Landscape
from ecoenvs.world.precipitation import as_pattern
from ecoenvs.world.records import spreadsheet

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


def table(date="%Y-%m-%d", mark=",", number=str, header="date{}rain"):
    rows = [f"{day:{date}}{mark}{number(mm)}" for day, mm in zip(DAYS, MM, strict=True)]
    return "\n".join([header.format(mark), *rows, ""])


def german(mm):
    return f"{mm:,}".translate(str.maketrans(",.", ".,"))


PLAIN = table()


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "rain.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return as_pattern({"kind": "record", "path": path, "column": "rain"} | LINEAR | options)

    return read


SAVED = {
    "plain": PLAIN,
    "excel": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "windows-1252": ("Peñón\n" + PLAIN).encode("cp1252"),
    "semicolons": "sep=;\n" + table("%d.%m.%Y", ";", german),
    "tabs": table("%m/%d/%y", "\t"),
    "quoted thousands": table(number=lambda mm: f'"{mm:,}"'),
    "quoted decimal commas": table(number=lambda mm: f'"{german(mm)}"'),
    "titles": "Rain,\nStation 7,47.5\n,\n" + table(header=" Date {} RAIN \n,mm"),
    "blank rows": PLAIN.replace("\n", "\n\n,\n"),
    "totals and notes": PLAIN.replace("2020-03-01", "Feb total,15.5\n2020-03-01")
    + 'Total,1063.25\n"Source: a gauge, 2020"\n',
    "newest first": "\n".join(["date,rain", *PLAIN.splitlines()[:0:-1]]),
    "month names": table("%d-%b-%Y"),
    "clock times": table("%m/%d/%Y 9:%d AM"),
    "digits": table("%Y%m%d"),
    "three columns": table("%d,%m,%Y", header="Day,Month,Year{}rain"),
    "serial numbers": "date,rain\n" + "".join(f"{43888 + i},{mm}\n" for i, mm in enumerate(MM)),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_gives_the_same_rain_however_it_is_saved(read, text):
    rain = read(text)
    assert millimetres(rain) == pytest.approx(MM) and rain.steps_per_value == 24


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (PLAIN.replace("12.5", cell), r"line 3 \(2020-02-28\) has no value.*seasonal")
            for cell in ("", "NA", "#N/A", "nan", "-", "M")
        ),
        *(
            (PLAIN.replace("12.5", code), rf"line 3 \(2020-02-28\) holds {code}.*codes")
            for code in ("-99", "-9999", "-1", "999.9", "9999", "32767")
        ),
        (PLAIN.replace("1040.25", "99.9"), "line 5 .* holds 99.9"),
        (PLAIN.replace("12.5", "T"), 'line 3: .* trace.*"T" = 0'),
        (PLAIN.replace("12.5", "12 mm"), "line 3: '12 mm' is not a plain number"),
        (PLAIN.replace("2020-02-29,3\n", ""), "no reading for 2020-02-29, after line 3"),
        (PLAIN + "2020-02-28,1\n", "line 3 and line 8 are both for 2020-02-28"),
        (PLAIN + ",1063.25\n", "line 8 has rain but no date"),
        (PLAIN.replace("02-29", "02-30"), "line 4: '2020-02-30' is not a date like"),
        (PLAIN.replace("12.5", "12,5"), "line 3 has 3 cells, but the header has 2"),
        (PLAIN.replace("12.5", '12.5,"a note'), "line 3 opens a quotation"),
        (table(mark=";").replace("0.5", "0,5"), "line 6: '0,5' does not fit"),
        ("date;rain\n2020-01-01;1.234\n2020-01-02;5\n", "line 2: .* 1.234 with .* 1234"),
        ("date,rain\n01/01/2020,1\n01/02/2020,5\n", "line 3: .*01 February .*02 January"),
        (PLAIN.replace("rain", "prcp"), r"no column is named 'rain'.*\['date', 'prcp'\]"),
        (table(header="date{}rain,rain"), "2 columns are named"),
        ("date,rain\n", "no rain below the header"),
        ("rain\n1\n2\n", 'add every = "day"'),
        (PLAIN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_the_fix(read, text, message):
    with pytest.raises(ValueError, match=rf"rain\.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rain\n1\n\n2\n", "line 3 has no value"),
        ("day,rain\n1,1\n2,1\n4,1\n5,1\n", "numbering skips after line 3"),
        ("rain\n1\n2\n3\n4\n10\n", "line 6 is the total"),
    ],
)
def test_a_file_without_dates_is_checked_too(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, every="day")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("rain\n1,5\n2\n\n", {"every": "day"}, [1.5, 2]),
        (
            "rain\nT\n999.9\n-1\n",
            {"every": 1, "codes": {"T": 0.1, "999.9": 999.9, -1: 0}},
            [0.1, 999.9, 0],
        ),
        ("rain\n4\n777\n8\n", {"every": 1, "codes": {"777": "gap"}, "gaps": "seasonal"}, [4, 6, 8]),
        ("rain\n99.9\n120\n", {"every": "day"}, [99.9, 120]),
        ("n;rain\na;1.234\nb;5\n", {"every": "day", "decimal": ","}, [1234, 5]),
        ("on,rain\n01/02/2020,1\n01/01/2020,5\n", {"date_format": "%m/%d/%Y"}, [5, 1]),
        ("date,rain\n2020-01-01,1\n2020-01-04,5\n", {"every": "day", "gaps": "dry"}, [1, 0, 0, 5]),
        (
            "a,b,rain\n2020,366,1\n2021,1,5\n",
            {"date_column": ["a", "b"], "date_format": "%Y %j"},
            [1, 5],
        ),
    ],
)
def test_each_fix_works(read, text, options, expected):
    assert millimetres(read(text, **options)) == pytest.approx(expected)


@given(st.lists(st.sampled_from([*'\n,;"-.:0159 T', "2020-01-0", "rain", "date"]), max_size=30))
def test_a_mangled_file_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "mangled.csv"
    path.write_text("date,rain\n2020-01-01,4\n" + "".join(pieces))
    with contextlib.suppress(ValueError):
        rain = as_pattern({"kind": "record", "path": path, "column": "rain"})
        assert millimetres(rain).sum() > 0


def test_what_is_too_large_is_refused(read, tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(spreadsheet.LARGEST_FILE + 1)
    with pytest.raises(ValueError, match="50,000,000 bytes"):
        read("", path=tmp_path / "big.csv")
    with pytest.raises(ValueError, match="more lines"):
        read("0\n" * (spreadsheet.MOST_LINES + 1))
    with pytest.raises(ValueError, match="the most is 20,000,000"):
        record(xr.DataArray(np.broadcast_to(1.0, (10**4,) * 3), dims=("time", "y", "x")))
    with pytest.raises(ValueError, match="fills at most half"):
        read(PLAIN.replace("2020-03-03", "2200-03-03"), gaps="seasonal")


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (SERIES.iloc[[3, 0, 5, 1, 4, 2]], {}),
        (SERIES.astype("Float64").to_period(), {}),
        (SERIES.astype(str).set_axis(DAYS.strftime("%d/%m/%Y")), {}),
        (SERIES.set_axis(DAYS.date), {}),
        (SERIES.set_axis(pd.date_range("2020-03-27", periods=6, tz="Europe/Rome")), {}),
        (SERIES.groupby([DAYS.year, DAYS.month, DAYS.day]).sum(), {}),
        (pd.DataFrame({"when": DAYS, "mm": MM})[::-1], {"column": "mm"}),
        (pd.DataFrame({"mm": SERIES, "wind": 3}), {"column": "mm"}),
        (pd.Series(MM[::-1])[::-1], {"every": "day"}),
        (xr.DataArray(SERIES[::-1]).expand_dims(station=1), {}),
        (xr.Dataset({"pr": xr.DataArray(SERIES)}), {}),
        (xr.DataArray(MM[::-1], {"time": -np.arange(6.0)}), {"every": "day"}),
        (np.ma.array(MM), {"every": "day"}),
    ],
)
def test_arrays_give_the_same_rain(values, options):
    rain = record(values, **LINEAR, **options)
    assert millimetres(rain) == pytest.approx(MM) and rain.steps_per_value == 24


SHARES = SERIES / 2000


@pytest.mark.parametrize("kind", ["record", "array"])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (SHARES.drop(DAYS[2]), "no reading for 2020-02-29"),
        (xr.DataArray(SHARES.drop(DAYS[2])), "no reading for 2020-02-29"),
        (SHARES.reset_index(drop=True).drop(2), "numbering skips after position 1"),
        (SHARES.astype("Float64").mask(SHARES == 0), r"position 0 .*no value|\[0\] is nan"),
        (np.ma.masked_equal(SHARES.to_numpy(), 0), r"position 0 has no value|\[0\] is nan"),
        (pd.concat([SHARES, SHARES[:1]]), "position 0 and position 6 are both for 2020-02-27"),
    ],
)
def test_gaps_in_arrays_are_refused(kind, values, message):
    every = {"every": "day"} if kind == "record" else {}
    with pytest.raises(ValueError, match=message):
        as_pattern({"kind": kind, "values": values} | every)


def test_bare_values_are_a_record_if_dated_and_otherwise_say_what_to_write():
    from_file = Landscape.from_keywords(CONFIG).precipitation
    assert as_pattern(SEATTLE) == as_pattern(xr.DataArray(SEATTLE)) == from_file
    for given_rain in (SEATTLE.to_numpy(), SEATTLE.reset_index(drop=True), "seattle.csv"):
        with pytest.raises(ValueError, match=r'write \{"kind": "record"'):
            as_pattern(given_rain)


def test_seasonal_filling_takes_the_same_month_of_other_years():
    gap = SEATTLE["2013-11"].index
    rain = record(SEATTLE.drop(gap), gaps="seasonal", **LINEAR)
    usual = SEATTLE[(SEATTLE.index.month == 11) & (SEATTLE.index.year != 2013)].mean()
    assert millimetres(rain) == pytest.approx(SEATTLE.mask(SEATTLE.index.isin(gap), usual).values)


@pytest.mark.parametrize("label", ["MS", "ME"])
def test_months_keep_their_own_lengths(label):
    months = SEATTLE.resample(label)
    by_day = months.transform("mean").to_numpy()
    assert millimetres(record(months.sum(), **LINEAR)) == pytest.approx(by_day)
    rates = xr.DataArray(months.mean(), attrs={"units": "mm/day"})
    assert millimetres(record(rates, **LINEAR)) == pytest.approx(by_day)
    with pytest.raises(ValueError, match="no reading for 2012-03,"):
        record(months.sum().drop(months.sum().index[2]))


@pytest.mark.parametrize(
    ("every", "steps_per_day", "steps"),
    [("10min", 24, 12), ("h", 24, 72), ("h", 50, 150), ("W", 10, 5040), ("YS", 1, 26_298)],
)
def test_any_interval_keeps_time_and_totals(every, steps_per_day, steps):
    times = pd.date_range("2020-03-28", periods=72, freq=every, tz="Europe/Rome")  # summer time
    rain = record(pd.Series(SEATTLE.values[:72], times), steps_per_day=steps_per_day)
    assert rain.cycle() == steps
    assert millimetres(rain).mean() * steps / steps_per_day == pytest.approx(SEATTLE[:72].sum())


def through_a_bucket(amounts, full):
    """What soaks in each day, and the most that ever waits."""
    taken, left, most = [], 0.0, 0.0
    for amount in amounts:
        taken.append(min(left + amount, full))
        left += amount - taken[-1]
        most = max(most, left)
    return taken, most


@given(
    st.lists(st.integers(0, 90) | st.just(0), min_size=1, max_size=60).filter(any),
    st.integers(0, 8),
    st.sampled_from([1, 1 / 25.4, 1 / 86_400]),
)
def test_scaling_is_a_bucket_that_loses_nothing_and_empties_in_time(amounts, soak_days, unit):
    amounts = np.array(amounts + [0] * 9) * unit
    rain = record(amounts, every="day", soak_days=soak_days)
    taken, most = through_a_bucket(amounts, rain.full_rain)
    assert millimetres(rain) == pytest.approx(taken, abs=1e-6 * unit)
    assert most <= (soak_days + 1e-6) * rain.full_rain
    lower = rain.full_rain / 1.02
    assert through_a_bucket(amounts, lower)[1] > soak_days * lower or lower < 2 * amounts.mean()


def test_a_storm_on_the_last_day_is_kept():
    assert millimetres(record([0] * 9 + [50], every="day")) == pytest.approx([0] * 5 + [10] * 5)


def test_a_fixed_scale_keeps_sites_comparable():
    wet, dry = (record(SEATTLE * share, full_rain=8) for share in (1, 0.25))
    assert (wet.values.mean(), dry.values.mean()) == pytest.approx(SEATTLE.mean() / np.r_[8, 32])
    with pytest.raises(ValueError, match=r"use 6\.27 or more"):
        record(SEATTLE, full_rain=3)
    with pytest.raises(ValueError, match="no rain falls"):
        record(SEATTLE * 0)


@pytest.mark.parametrize("longitudes", [[-10, 0, 10], [350, 0, 10], [170, -180, -170]])
@pytest.mark.parametrize("dims", [("time", "lat", "lon"), ("lon", "time", "lat")])
def test_a_grid_has_north_up(dims, longitudes):
    north_up = np.array([[1.0, 2, 3], [4, 5, 6]])
    coords = {"time": DAYS, "lat": [5, -5], "lon": longitudes}
    grid = xr.DataArray(np.tile(north_up, (6, 1, 1)), coords).sortby(["lat", "lon"])
    world = ecoenvs.World(precipitation=grid.transpose(*dims))
    for t in (-100, 0, 100):
        found = [[world.rain(x, y, t) for x in (5, 40, 70)] for y in (5, 40)]
        assert found == pytest.approx(north_up / 12)
    grid[2, 0, 0] = np.nan
    with pytest.raises(ValueError, match=r"\(2020-02-29\), in row 1 .* has no value"):
        as_pattern(grid)


def test_a_step_is_an_hour_and_the_mean_holds_outside_the_record():
    once = {"kind": "record", "values": SERIES, "repeat": False} | LINEAR
    world = ecoenvs.World(precipitation=once)
    found = [2000 * world.rain(t=t) for t in (-1, 0, 23, 24, 143, 144, 10**9)]
    assert found == pytest.approx([np.mean(MM), 0, 0, 12.5, 7, np.mean(MM), np.mean(MM)])


def test_real_seasons_show_in_the_lakes():
    world, lakes = ecoenvs.World(config=CONFIG), {}
    for day in SEATTLE.index[9::10]:
        world.advance(240)
        lakes[day] = world.region(0, 0, 96, 96).water.mean()
    lakes = pd.Series(lakes)
    assert lakes.corr(SEATTLE.rolling(90).mean()) > 0.7
    assert lakes["2015-07"].mean() < lakes["2015-01"].mean() / 5


def test_every_climate_takes_a_record():
    rain = as_pattern(SEATTLE)
    for kind in map(model_class, ENTRIES):
        if issubclass(kind, Landscape) and kind.model_fields["climate"].default:
            assert kind.from_keywords(CONFIG).precipitation == rain


def test_a_path_is_relative_to_its_config_at_any_depth(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text(
        "path = 'other'\n[[conditions]]\n"
        "parameters.precipitation = {kind = 'sum', of = [{kind = 'record', path = 'a.csv'}]}"
    )
    found = read_config(config)
    (part,) = found["conditions"][0]["parameters"]["precipitation"]["of"]
    assert (part["path"], found["path"]) == (str(tmp_path / "a.csv"), "other")
    assert preview(tmp_path / "a.png", None, {"config": CONFIG}, 0, (0, 0), 32, 0).endswith("World")


def test_snapshots_and_pickles_outlive_the_file(tmp_path):
    folder = shutil.copytree(CONFIG.parent, tmp_path / "data")
    env = gym.make("ecoenvs/Climate-v0", config=folder / CONFIG.name).unwrapped
    env.reset(seed=0)
    ecoenvs.save(env, tmp_path / "run.npz")
    pickled = pickle.dumps(env)
    shutil.rmtree(folder)
    copies = [env, ecoenvs.load(tmp_path / "run.npz"), pickle.loads(pickled)]
    rain = [[one.step(0)[4]["rain"] for _ in range(100)] for one in copies]
    assert rain[0] == rain[1] == rain[2] and len(set(rain[0])) > 2


def test_reading_a_file_needs_neither_pandas_nor_xarray():
    code = (
        "import sys; sys.modules.update(pandas=None, xarray=None)\n"
        "from ecoenvs.world.records.record import Record\n"
        "Record(path=sys.argv[1], column='rain_mm').as_array()"
    )
    subprocess.run([sys.executable, "-c", code, CONFIG.with_suffix(".csv")], check=True)


def test_an_evolution_run_outlives_the_file(tmp_path):
    folder, out = shutil.copytree(CONFIG.parent, tmp_path / "data"), tmp_path / "run"
    config = folder / "run.toml"
    config.write_text(
        "env = 'Climate'\npopulation = 2\ngenerations = 1\nworlds = 1\n"
        "life = {policy = 'reference', steps = 20}\ngenes.'env.wading' = {low = 0.1, high = 1}\n"
        + CONFIG.read_text().replace("[precipitation]", "[parameters.precipitation]")
    )
    options = {"out": out, "threads": 1, "progress": False}
    ecoenvs.evolve(config, **options)
    (folder / "seattle.csv").write_text("date,rain_mm\n2020-01-01,1\n2020-01-02,2\n")
    with pytest.raises(ValueError, match="holds a different run"):
        ecoenvs.evolve(config, generations=2, **options)
    shutil.rmtree(folder)
    assert len(ecoenvs.evolve(out / "config.json", generations=2, **options).history) == 2
    env = ecoenvs.load_genome(out / "best.npz").make_env()
    assert env.unwrapped.model.precipitation == as_pattern(SEATTLE)
