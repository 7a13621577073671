"""Rainfall records: their times, gaps and scale, and the worlds that they drive."""

import pickle
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from rainfall_samples import CONFIG, DAYS, LINEAR, MM, SEATTLE, SERIES, millimetres, record

import ecoenvs
from ecoenvs.api.preview import preview
from ecoenvs.core.configs import read_config
from ecoenvs.core.registry import ENTRIES, model_class
from ecoenvs.world.chunks.land import Landscape
from ecoenvs.world.rain.patterns import as_pattern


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


def test_labelled_rain_in_small_units_is_no_drought():
    metres = SEATTLE.groupby([SEATTLE.index.year, SEATTLE.index.month]).sum() / 1000
    assert millimetres(as_pattern(metres)).sum() == pytest.approx(SEATTLE.sum() / 1000)
    digits = SEATTLE.index.strftime("%Y%m%d").astype(int)
    for index in (digits, digits.rename(None)):
        rain = as_pattern(SEATTLE.set_axis(index) / 100)
        assert rain.values == pytest.approx(as_pattern(SEATTLE).values)
    flux = xr.DataArray(SEATTLE / 86_400)
    for undated in (
        flux.groupby("date.month").mean(),
        flux.assign_coords(date=np.arange(1461.0)),
        flux.drop_vars("date").assign_attrs(units="kg m-2 s-1"),
    ):
        with pytest.raises(ValueError, match=r'add every.*"kind": "record"'):
            as_pattern(undated)
    for plain in (pd.Series([0.1, 0.3]), xr.DataArray([0.1, 0.3])):
        assert as_pattern(plain) == as_pattern([0.1, 0.3])


def test_labels_that_might_be_dates_are_not_ignored():
    frame = pd.DataFrame({"mes": ["feb-20x", "ene-20x"], "mm": [4.0, 9.0]})
    for values in (frame, frame.set_index("mes")):
        with pytest.raises(ValueError, match="date_column = false"):
            record(values, column="mm", every="day")
        rain = record(values, column="mm", every="day", date_column=False, **LINEAR)
        assert millimetres(rain) == pytest.approx([4, 9])


@pytest.mark.parametrize(
    "gauge",
    [
        SEATTLE.cumsum(),
        SEATTLE.cumsum()[::-1],
        SEATTLE.groupby(SEATTLE.index.year).cumsum(),
        SEATTLE.resample("MS").transform("cumsum"),
        SEATTLE["2013"].resample("MS").sum().cumsum(),
        SEATTLE.cumsum() + np.random.default_rng(0).uniform(0, 0.5, len(SEATTLE)),
        xr.DataArray(SEATTLE.cumsum()) * xr.DataArray([[0, 1]], dims=("y", "x")),
    ],
)
def test_a_cumulative_gauge_is_refused(gauge):
    with pytest.raises(ValueError, match=r"running total.*difference"):
        as_pattern(gauge)


@pytest.mark.parametrize("every", ["D", "W", "MS"])
def test_no_real_season_passes_for_a_running_total(every):
    totals = SEATTLE.resample(every).sum()
    for start in range(0, len(totals) - 12, 3):
        spell = totals[start : start + 16]
        assert millimetres(record(spell, **LINEAR)).max() <= spell.max() + 1e-6


@pytest.mark.parametrize(("length", "name"), [(10, "dekad"), (5, "pentad")])
def test_dekads_and_pentads_keep_their_own_lengths(length, name):
    days = SEATTLE.index.to_series()
    part = np.minimum((days.dt.day - 1) // length, 30 // length - 1)
    keys = [days.dt.year, days.dt.month, part]
    totals, by_day = SEATTLE.groupby(keys).sum(), SEATTLE.groupby(keys).transform("mean").values
    first, last = (pd.DatetimeIndex(days.groupby(keys).agg(end)) for end in ("min", "max"))
    for dates, every in ((first, None), (last, None), (first.shift(2, "D"), name)):
        rain = record(totals.set_axis(dates), every=every, **LINEAR)
        assert millimetres(rain) == pytest.approx(by_day)
    with pytest.raises(ValueError, match=f"no reading for {first[4]:%Y-%m-%d},"):
        record(totals.set_axis(first).drop(first[4]))


def test_a_random_phase_reaches_the_whole_record():
    rain = record(SERIES, **LINEAR)
    envs = gym.make_vec("ecoenvs/Climate-v0", 60, precipitation=rain, phase="random")
    assert 2000 * np.unique(envs.reset(seed=0)[1]["rain"]) == pytest.approx(sorted(MM))
    for keywords, message in (
        ({"phase": "random", "precipitation": 0.4}, "no cycle"),
        ({"phase": "any"}, '0 to 1, "random" or None'),
    ):
        with pytest.raises(ValueError, match=message):
            gym.make("ecoenvs/Climate-v0", **keywords)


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
    rain = record(amounts, every="day", soak_days=soak_days, rates=True)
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


@pytest.mark.slow
def test_ordinary_rain_needs_no_pandas_and_a_text_file_no_xarray():
    code = (
        "import sys; sys.modules.update(xarray=None)\n"
        "from ecoenvs.world.rain.patterns import as_pattern\n"
        "as_pattern('orbital'), as_pattern([0.1, 0.5])\n"
        "assert 'pandas' not in sys.modules\n"
        "as_pattern({'kind': 'record', 'path': sys.argv[1], 'column': 'rain_mm'})"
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
