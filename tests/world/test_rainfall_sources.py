"""Made-up files in the shapes that weather services and palaeoclimate archives give."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from rainfall_samples import CONFIG, SEATTLE, record
from typer.testing import CliRunner

import ecoenvs
from ecoenvs import cli

pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")  # from netCDF4

SHAPES = Path(__file__).parent / "rainfall_shapes"
EXPECTED = json.loads((SHAPES / "expected.json").read_text())
DAILY = SEATTLE["2012-12-20":"2013-01-10"]
HOURLY = pd.Series(SEATTLE.values[:96], pd.date_range("2020-01-01", periods=96, freq="h"))
MONTHLY = SEATTLE.resample("MS").sum().round(1)
MONTHS = "JAN,FEB,MAR,APR,MAY,JUN,JUL,AUG,SEP,OCT,NOV,DEC"


@pytest.fixture
def read(tmp_path):
    def read(text, column="rain", **keys):
        (tmp_path / "rain.txt").write_text(text, "utf-8")
        return ecoenvs.read_rain(tmp_path / "rain.txt", column=column, **keys)

    return read


def rows(form, series=DAILY):
    return "".join(form.format(t=time, mm=mm) + "\n" for time, mm in series.items())


def assert_same(table, series):
    assert list(table.index) == list(series.index)
    assert table["amount"].values == pytest.approx(series.values)


def label_of(text):
    if text.endswith("BP"):
        return float(text.split()[0]) * (1000 if "ka" in text else 1)
    return -float(text) if text.lstrip("-").isdecimal() else pd.Timestamp(text)


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"januaries-only.txt"}))
def test_each_shape_gives_its_readings(name):
    keys, readings = EXPECTED[name]["keys"], EXPECTED[name]["readings"]
    expected = pd.Series(readings).rename(label_of)
    assert_same(ecoenvs.read_rain(SHAPES / name, **keys), expected)
    assert_same(ecoenvs.read_rain(SHAPES / name, column=keys.get("column")), expected)


def test_one_month_of_each_year_is_not_the_year():
    keys, readings = EXPECTED["januaries-only.txt"].values()
    with pytest.raises(ValueError, match=r'11 months of each 12 are missing.*every = "year"'):
        ecoenvs.read_rain(SHAPES / "januaries-only.txt", **keys)
    table = ecoenvs.read_rain(SHAPES / "januaries-only.txt", **keys, every="month", gaps="dry")
    assert_same(table[~table["gap"]], pd.Series(readings).rename(label_of))


SERVICES = {
    "GHCN-Daily": (
        '"STATION","NAME","DATE","PRCP","PRCP_ATTRIBUTES"\n'
        + rows('"US1","A HILL, WA US","{t:%F}","{mm}",",,W,2400"'),
        "PRCP",
    ),
    "GHCN by station": (
        rows("US1,{t:%Y%m%d},TMAX,55,,,W,\nUS1,{t:%Y%m%d},PRCP,{mm},,,W,0700"),
        "PRCP",
    ),
    "USCRN": (rows("04223 {t:%Y%m%d}  2.423 -123.81   47.51 -9999.0 {mm:7} C"), 7),
    "KNMI": (
        "# STN   LON(east)  NAME\n# 260   5.180  Een Plek\n# RH  : Etmaalsom (-1 voor <0.05 mm)\n"
        "# STN,YYYYMMDD,   RH,  RHXH\n\n"
        + rows("  260,{t:%Y%m%d},{mm},  3").replace(",0.0", ",-1"),
        "RH",
    ),
    "DWD": (
        "STATIONS_ID;MESS_DATUM;QN_6;  RS; RSF;eor\n" + rows("  44;{t:%Y%m%d};  9;{mm:6}; 6;eor"),
        "RS",
    ),
    "Meteo-France": (
        "NUM_POSTE;NOM_USUEL;LAT;AAAAMMJJ;RR;QRR\n" + rows("20111201;ICI;46.278;{t:%Y%m%d};{mm};1"),
        "RR",
    ),
    "NASA POWER": (
        "-BEGIN HEADER-\nDates (month/day/year): 12/20/2012 through 01/10/2013\n"
        "PRECTOTCORR     Precipitation Corrected (mm/day)\n-END HEADER-\nYEAR,MO,DY,PRECTOTCORR\n"
        + rows("{t.year},{t.month},{t.day},{mm}"),
        "PRECTOTCORR",
    ),
    "ECA&D": (
        "RR   : precipitation amount in 0.1 mm\n\nSTAID, SOUID,    DATE,   RR, Q_RR\n"
        + rows("  162,100522,{t:%Y%m%d},{mm:5},    0"),
        "RR",
    ),
    "stations 1 to 12": (
        "date,1,2,3,4,5,6,7,8,9,10,11,12\n" + rows("{t:%F},1,2,{mm}" + ",7" * 9),
        "3",
    ),
    "a total with a date": (
        "date,rain,note\n" + rows("{t:%F},{mm},") + "2013-01-11,99.1,Total\n",
        "rain",
    ),
}


@pytest.mark.parametrize(("text", "column"), SERVICES.values(), ids=SERVICES)
def test_a_daily_file_needs_only_its_column(read, text, column):
    assert_same(read(text, column), DAILY)


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("MESS_DATUM;rain", "{t:%Y%m%d%H};{mm}"),
        ("date,time,rain", "{t:%d %b %Y},{t:%I:%M %p},{mm}"),
        ("YEAR,MO,DY,HR,rain", "{t.year},{t.month},{t.day},{t.hour},{mm}"),
        ("year,doy,hour,minute,rain", "{t:%Y,%j,%H,%M},{mm}"),
        ("UTC_DATE UTC_TIME rain", "{t:%Y%m%d %H%M} {mm}"),
        ("valid_time,rain", "{t:%FT%T}Z,{mm}"),
    ],
)
def test_hours_are_found_however_they_are_written(read, header, form):
    assert_same(read(f"{header}\n" + rows(form, HOURLY)), HOURLY)


def test_a_format_may_have_a_time_zone(read):
    text = "date,rain\n" + rows("{t:%FT%T}+01:00,{mm}")
    assert_same(read(text, date_format="%Y-%m-%dT%H:%M:%S%z"), DAILY)


def test_years_of_the_common_era_are_dates_and_not_ages(read):
    table = read("age_CE\train\n1001\t5\n1000\t7\n999\t6\n")
    assert dict(zip(table.index.year, table["amount"], strict=True)) == {999: 6, 1000: 7, 1001: 5}


@pytest.mark.parametrize("day", [False, True])
def test_numbered_stations_need_no_dates(read, day):
    lines = [range(1, 13), [5] * 12, [0] * 12]
    text = "".join(
        ",".join(map(str, [first] * day + list(line))) + "\n"
        for first, line in zip(["day", 1, 2], lines, strict=True)
    )
    table = read(text, "3", every="day", date_column=None if day else False)
    assert list(table["amount"]) == [5, 0]


def test_a_total_for_several_days_is_shared_among_them(read):
    header = "Year,Month,Day,rain,Period over which rainfall was measured (days)\n"
    table = read(header + "2020,01,01,2,1\n2020,01,02,,\n2020,01,03,,\n2020,01,04,9,3\n")
    assert list(table["amount"]) == [2, 3, 3, 3]


def test_years_of_365_days_lack_no_day(read):
    table = read("year,yday,rain\n" + rows("{t:%Y}.0,{t:%j}.0,{mm}", DAILY.drop("2012-12-31")))
    assert_same(table, DAILY.mask(DAILY.index == "2012-12-31", 0))


def test_a_wide_table_of_mean_rates_is_told_by_its_annual_column(read):
    rates = SEATTLE.resample("MS").mean().round(2)
    text = f"PARAMETER,YEAR,{MONTHS},ANN\n" + "".join(
        f"{name},{year},{','.join(map(str, months + more))},{months.mean() + more:.2f}\n"
        for name, more in (("T2M", 9), ("PRECTOTCORR", 0))
        for year, months in rates.groupby(rates.index.year)
    )
    table = read(text, "PRECTOTCORR")
    assert_same(table, rates)
    assert table.attrs["values"] == "rates"
    with pytest.raises(ValueError, match=r"rows are of.*T2M"):
        read(text, None)
    with pytest.raises(ValueError, match=r"rows are of.*T2M"):
        read(text[: text.index("PRECTOTCORR")], "PRECTOTCORR")


@pytest.mark.parametrize("blank", ["", "-99.9"])
def test_a_wide_tables_last_year_may_be_unfinished(read, blank):
    cells = MONTHLY.astype(str).mask(MONTHLY.index >= "2015-04", blank)
    lines = [["year", *MONTHS.split(","), "win"]]
    lines += [[year, *months, 333.3] for year, months in cells.groupby(cells.index.year)]
    text = "Rain by month\n" + "\n".join("".join(f"{cell:>7}" for cell in line) for line in lines)
    assert_same(read(text, None), MONTHLY[:"2015-03"])


def test_a_station_and_a_period_can_be_chosen(read):
    text = "station,date,rain\nB,2012-12-01,T\n" + rows("A,{t:%F},5\nB,{t:%F},{mm}")
    with pytest.raises(ValueError, match=r"several stations.*'B', 'A'"):
        read(text)
    assert_same(read(text, station="b", start="2012-12-25", end=2012), DAILY["2012-12-25":"2012"])
    with pytest.raises(ValueError, match="no row is of station 'C'"):
        read(text, station="C")
    with pytest.raises(ValueError, match="outside start and end"):
        read(text, station="A", start=2020)


def test_a_netcdf_file_is_read_by_its_path(tmp_path):
    gauges = xr.DataArray([2, 1], {"station": ["A", "B"]})
    rain = (xr.DataArray(SEATTLE.rename_axis("time")) * gauges).assign_attrs(units="mm")
    rain.to_dataset(name="precip").to_netcdf(tmp_path / "rain.nc")
    table = ecoenvs.read_rain(tmp_path / "rain.nc", station="B", start="2013", end="2014-06")
    assert_same(table, SEATTLE["2013":"2014-06"])


def test_totals_that_reset_daily_are_not_readings():
    since_midnight = HOURLY.groupby(HOURLY.index.date).cumsum().shift(freq="h")
    grid = xr.DataArray(since_midnight) * xr.DataArray([[1.0, 1.0]], dims=("y", "x"))
    for values in (since_midnight, grid):
        with pytest.raises(ValueError, match=r"resets daily.*cumulative = true"):
            record(values)
        assert ecoenvs.read_rain(values, cumulative=True)["amount"].values == pytest.approx(HOURLY)


def test_a_cumulative_gauge_gives_its_differences():
    gauge = SEATTLE.groupby(SEATTLE.index.year).cumsum()
    assert_same(ecoenvs.read_rain(gauge, cumulative=True), SEATTLE[1:])


@pytest.mark.parametrize("dims", [("y", "x"), ("nj", "ni")])
@pytest.mark.parametrize("turned", [False, True])
def test_a_grid_with_latitudes_by_cell_has_north_up(dims, turned):
    lon, lat = np.meshgrid([12.0, 11, 10], [-1.0, 0])
    amounts = np.tile([[6.0, 5, 4], [3, 2, 1]], (3, 1, 1))
    coords = {"time": DAILY.index[:3].values, "lat": (dims, lat), "lon": (dims, lon)}
    grid = xr.DataArray(amounts, coords, ("time", *dims))
    rain = record(grid.T if turned else grid)
    assert rain.values[0] * rain.full_rain == pytest.approx(np.array([[1, 2, 3], [4, 5, 6]]))


def test_sums_do_not_pass_as_daily_rates(read):
    dekads = pd.Series([10.0, 20, 33], pd.to_datetime(["2020-01-01", "2020-01-11", "2020-01-21"]))
    rain = record(xr.DataArray(dekads, attrs={"units": "mm/dekad"}))
    assert rain.values.sum() * rain.full_rain == pytest.approx(63)
    sums = xr.DataArray(MONTHLY, attrs={"units": "mm/day"})
    with pytest.raises(ValueError, match="rates = false for totals"):
        record(sums)
    assert record(sums, rates=False) == record(MONTHLY)
    with pytest.raises(ValueError, match="rates = true for mean rates"):
        read("month,rain (mm/day)\n" + rows("{t:%Y-%m},{mm}", MONTHLY), "rain (mm/day)")


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("date,rain\n" + rows("{t:%F},{mm}") + f"2013-01-11,{DAILY.sum():.0f}", {}, "the total"),
        ("date,a,value\n2020-01-01,rain,4\n2020-13-02,rain,1\n", {}, "line 3: .* not a date"),
        ("t,rain\n0,1\n10,2\n20,1\n", {"every": "day"}, "never rises by less than 10"),
        ("age,rain\n0.5,1\n1.5,2\n120,1\n", {}, 'age_unit = "years" or "ka"'),
        ("age_min,age_max,rain\n0,50,1\n2000,2100,2\n", {}, "age_column = one of"),
        ("age_ka,rain\n" + "".join(f"{n},{-n - 1.5}\n" for n in range(9)), {}, "add proxy"),
        ("age_ka,rain\n1,4\n2,-999\n3,5\n", {}, 'line 3 holds -999.*gaps = "skip"'),
        ("Event,age_ka,rain\nA,1,4\nA,3,3\nB,2,9\nB,4,8\n", {}, 'stations.*"all" to merge'),
        ("age_ka,rain\n1,4\n2,3\n7,5\n", {"every": "year"}, "unevenly"),
        ("year month wind rain\n2020 1 3.5 4\n2020 2 5.25\n2020 3 3.5 6\n", {}, "line 3 has 3"),
    ],
)
def test_doubt_is_named_with_the_key_that_settles_it(read, text, keys, message):
    with pytest.raises(ValueError, match=message):
        read(text, **keys)


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("# A lake\n## rain  what, units\n" * 150 + "depth\tage_calkaBP\train", 1),
        ("/* DATA DESCRIPTION:\nParameter(s):\tAGE [ka BP]\n*/\nDepth [m]\tAge [ka BP]\train", 1),
        ("depth\tcal yr BP\train", 1000),
        ("depth\tage\train", 1000),
        ("depth\tAge (Ma)\train", 0.001),
        ("depth\ttime_ka\train", -1),
    ],
    ids=range(6),
)
def test_uneven_ages_play_oldest_first(read, header, unit, tmp_path):
    samples = {0: 100, 2: 400, 4: 200, 10: 800}
    text = "".join(f"\n{n}.5\t{ka * unit:g}\t{mm}" for n, (ka, mm) in enumerate(samples.items()))
    assert list(read(header + text).index) == [10_000, 4000, 2000, 0]
    keys = {"path": tmp_path / "rain.txt", "column": "rain", "steps_per_millennium": 50}
    rain = record(None, **keys)
    expected = np.repeat([800, 200, 400, 100], [300, 200, 100, 100])
    assert rain.values.repeat(rain.steps_per_value) * rain.full_rain == pytest.approx(expected)


def test_a_proxy_is_mapped_to_wet_and_dry(read):
    text = "age_ka,dD\n1,-120\n2,-99.9\n3,-999\n4,-80\n4,-90\n5,-60\n"
    keys = {"age_column": "age_ka", "gaps": "skip"}
    table = read(text, "dD", proxy={"wet": -120, "dry": -85}, **keys)
    assert table["rain"].values == pytest.approx([0, 0.2, 0.498, 0.9]) and table.attrs["gaps"] == 1
    table = read(text, "dD", proxy="low is wet", start=4, end=1, **keys)
    assert table["rain"].values[[0, -1]] == pytest.approx([0.2, 0.9])


@pytest.mark.slow
def test_the_command_says_what_was_read_and_plots_it(tmp_path):
    words = ["rain", str(CONFIG.with_suffix(".csv")), "--column", "rain_mm"]
    said = CliRunner().invoke(cli.app, [*words, "--out", str(tmp_path / "a.png")]).output
    for part in ("2012-01-01 to 2015-12-31", "a day", "1,461", f"{SEATTLE.sum():,.0f}", "6.27"):
        assert part in said
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


DESERT = (MONTHLY / 10).round(1)
MID_MONTH = DESERT.shift(14, "D")


def in_mm_a_day(series, **attrs):
    return xr.DataArray(series.rename_axis("time"), attrs={"units": "mm/day", **attrs})


def with_bounds(array, ends):
    dataset = array.to_dataset(name="pr")
    dataset["time_bnds"] = ("time", "nv"), np.column_stack([array.time, ends])
    dataset.time.attrs["bounds"] = "time_bnds"
    dataset.time.encoding["units"] = "days since 2000-01-01"
    return dataset


@pytest.mark.parametrize("label", ["MS", "ME", "W"])
@pytest.mark.parametrize("attrs", [{"long_name": "daily rain"}, {"cell_methods": "time: mean"}])
def test_a_deserts_sums_do_not_pass_as_rates(tmp_path, attrs, label):
    sums = in_mm_a_day(SEATTLE / 10, **attrs).resample(time=label).sum()
    sums.to_netcdf(tmp_path / "sums.nc")
    for source in (sums, tmp_path / "sums.nc"):
        with pytest.raises(ValueError, match="rates = false for totals"):
            ecoenvs.read_rain(source)
        assert ecoenvs.read_rain(source, rates=False).attrs["values"] == "totals"


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (in_mm_a_day(MID_MONTH, cell_methods="area: time: mean"), "rates"),
        (
            in_mm_a_day(MID_MONTH, cell_methods="time: sum within days time: mean over days"),
            "rates",
        ),
        (in_mm_a_day(MID_MONTH, cell_methods="area: mean time: sum"), "totals"),
        (in_mm_a_day(DESERT, long_name="Average Monthly Rate of Precipitation"), "rates"),
        (in_mm_a_day(DESERT, long_name="Monthly total"), "totals"),
        (in_mm_a_day(SEATTLE.resample("MS").mean(), cell_methods="time: sum"), "rates"),
        (in_mm_a_day(DESERT / 86_400, units="kg m-2 s-1"), "rates"),
        (with_bounds(in_mm_a_day(DESERT), DESERT.index.shift()), "rates"),
    ],
)
def test_monthly_rates_are_told_from_sums_by_what_else_is_known(values, kind):
    assert ecoenvs.read_rain(values).attrs["values"] == kind


JANUARIES = MONTHLY[MONTHLY.index.month == 1]
YEARLY = SEATTLE.resample("YS").sum()


def test_januaries_dated_in_full_are_not_years(read):
    for title in ("", "January's rain in each year\n"):
        with pytest.raises(ValueError, match='every = "year"'):
            read(title + "date,rain\n" + rows("{t:%F},{mm}", JANUARIES))
    bounded = with_bounds(in_mm_a_day(JANUARIES, units="mm"), JANUARIES.index.shift(31, "D"))
    for values in (JANUARIES, xr.DataArray(JANUARIES), bounded):
        with pytest.raises(ValueError, match='every = "year"'):
            ecoenvs.read_rain(values)


def test_years_dated_in_full_are_told_by_what_else_is_known(read, tmp_path):
    dated = rows("{t:%F},{mm}", YEARLY)
    assert_same(read("date,rain\n" + dated, every="year"), YEARLY)
    assert_same(read("Annual rain\ndate,rain\n" + dated), YEARLY)
    assert_same(read("date,mm/yr\n" + dated, "mm/yr"), YEARLY)
    assert_same(read("date,rain\n" + rows("{t:%Y},{mm}", YEARLY)), YEARLY)
    with_bounds(in_mm_a_day(YEARLY, units="mm"), YEARLY.index.shift()).to_netcdf(tmp_path / "a.nc")
    resampled = xr.DataArray(MONTHLY, name="monthly rain").resample(date="YS").sum()
    named = YEARLY.set_axis(YEARLY.index.values).rename("annual_mm")
    for source in (YEARLY, YEARLY.to_period(), named, resampled, tmp_path / "a.nc"):
        assert_same(ecoenvs.read_rain(source), YEARLY)


def test_a_quotation_of_several_lines_keeps_the_lines_numbers(read):
    with pytest.raises(ValueError, match="line 4: 'x'"):
        read('date,rain,note\n2020-01-01,1,"a\nb"\n2020-01-02,x,\n')
