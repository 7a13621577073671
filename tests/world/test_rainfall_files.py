"""Rainfall in CSV files: however one is saved it gives the same rain, or says what is wrong."""

import contextlib

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from rainfall_samples import DAYS, LINEAR, MM, SEATTLE, millimetres, record

from ecoenvs.world.rain.patterns import as_pattern
from ecoenvs.world.rain.records import spreadsheet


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
    "spaces and quotes": table('"%F"', "  ", header='"date"{}"rain"') + 'A "gauge\n',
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
    "digits under any name": table("%Y%m%d", header="Tag{}rain"),
    "units row": table("%Y,%m,%d", header="yyyy,mm,dd{}rain\n,,,mm"),
    "joined exports": PLAIN.replace("2020-03-01", "Rain,\nDate,Rain\n,mm\n2020-03-01"),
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
        (PLAIN.replace("12.5", "12,5"), "line 3 has 3 cells or more, but the header has 2"),
        (
            "date,rain,wind\n2020-01-01,1,7\n2020-01-02,8\n2020-01-03,0,6\n",
            "line 3 has 2 cells, but most have 3",
        ),
        (PLAIN.replace("12.5", '12.5,"a note'), "line 3 opens a quotation"),
        (table(mark=";").replace("0.5", "0,5"), "line 6: '0,5' does not fit"),
        ("date;rain\n2020-01-01;1.234\n2020-01-02;5\n", "line 2: .* 1.234 with .* 1234"),
        ("date,rain\n01/01/2020,1\n01/02/2020,5\n", "line 3: .*01 February .*02 January"),
        (PLAIN.replace("rain", "prcp"), r"no column is named 'rain'.*\['date', 'prcp'\]"),
        (table(header="date{}rain,rain"), "2 columns are named"),
        ("date,rain\n", "no rain below the header"),
        ("rain\n1\n2\n", 'no dates .*add every = "day"'),
        ("date,rain\n2020-01-01,1\n", 'one date cannot .*add every = "day"'),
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
        ("rain\n1\n2\n3\n4\n10.2\n", "line 6 is the total"),
        ("day,rain\n1,1\n3,1\n5,1\n", "No two readings are one interval apart"),
        ("t,rain\n3,1\n5,1\n7,1\n11,1\n", "name the numbers for what they count"),
        ("a,b,rain\n2020,3,1\n2020,1,5\n", r"\['a', 'b', 'rain'\]: give date_column"),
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
        ("n;rain\na;1.234\nb;5\n", {"every": 1, "decimal": ",", "date_column": False}, [1234, 5]),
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


def rows(form, series):
    return "".join(form.format(day, mm) + "\n" for day, mm in series.items())


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("yyyy,mm,dd", "%Y,%m,%d"),
        ("Año,Mes,Dia", "%Y,%m,%d"),
        ("Tag,Monat,Jahr", "%d,%m,%Y"),
        ("Station,Tag,Jahr,Monat", "19450101,%Y%m%d,%Y,%m"),
    ],
)
def test_dates_are_known_by_their_contents(read, header, form):
    top, form, year = f"{header},rain\n", f"{{:{form}}},{{}}", SEATTLE["2013"]
    assert millimetres(read(top + rows(form, year[::-1]))) == pytest.approx(year.values)
    with pytest.raises(ValueError, match="no reading for 2013-06-10"):
        read(top + rows(form, year.drop(year.index[160:170])), every="day")


NORMALS = pd.Series(
    [141.5, 88.9, 94.5, 68.8, 49.3, 39.9, 17.8, 22.4, 38.1, 88.4, 166.9, 135.9],
    pd.date_range("2001", periods=12, freq="MS"),
)
BY_MONTH = "Month,rain\n" + rows("{:%b},{}", NORMALS)


@pytest.mark.parametrize("options", [{}, {"every": "month", "date_column": False}])
def test_a_rounded_annual_total_is_no_thirteenth_month(read, options):
    assert read(BY_MONTH + "Annual,952.2\n", **options) == record(NORMALS, **LINEAR)
    with pytest.raises(ValueError, match="line 14"):
        read(BY_MONTH + "Año,952.2\n", **options)


def test_a_total_amid_undated_rows_is_refused(read):
    with pytest.raises(ValueError, match="line 14 looks like a total"):
        read(BY_MONTH + "Annual,952.2\nJan,3\n", every="month", date_column=False)


@pytest.mark.parametrize(
    "second", ["date,rain,tmax", "date,rain", "date,tmax,snow", "tmax,date,rain", "date,rain,a,b"]
)
def test_joined_exports_must_keep_their_columns(read, second):
    cells = [{"date": "2020-01-03"}.get(name, "7") for name in second.split(",")]
    text = f"date,tmax,rain\n2020-01-01,20,1\n2020-01-02,20,2\n{second}\n{','.join(cells)}\n"
    with pytest.raises(ValueError, match=r"line 4 heads a table|line 5 has 4 cells"):
        read(text)


@pytest.mark.parametrize("column", [None, "rain", "Year", "second"])
@pytest.mark.parametrize(
    "names",
    [
        [f"{month:%b}" for month in NORMALS.index],
        [
            f"PPT_{name}"
            for name in [
                "ENE",
                "FEB",
                "MAR",
                "ABR",
                "MAY",
                "JUN",
                "JUL",
                "AGO",
                "SEP",
                "OCT",
                "NOV",
                "DIC",
            ]
        ],
        [str(month) for month in range(1, 13)],
        [f"d{day}" for day in range(1, 32)],
    ],
)
def test_a_wide_table_gives_all_its_months_and_never_one_alone(read, names, column):
    wide = pd.DataFrame(5.5, pd.Index([2012, 2013], name="Year"), names)
    if len(names) == 12 and column != "second":
        months = record(pd.Series(5.5, pd.date_range("2012", periods=24, freq="MS")), **LINEAR)
        assert read(wide.to_csv(), column=column) == record(wide, column=column, **LINEAR) == months
        return
    column = names[1] if column == "second" else column
    with pytest.raises(ValueError, match="wide table"):
        read(wide.to_csv(), column=column)
    with pytest.raises(ValueError, match="wide table"):
        record(wide, column=column)


def test_day_numbers_count_days(read):
    log = pd.Series([5, 2, 9, 3, 4, 8], pd.Index([3, 5, 7, 11, 13, 31], name="day"), name="rain")
    expected = log.reindex(range(3, 32), fill_value=0).values
    options = {"every": "day", "gaps": "dry"}
    assert millimetres(read(log.to_csv(), **options)) == pytest.approx(expected)
    as_floats = log.set_axis(log.index.astype(float))
    assert millimetres(record(as_floats, **options, **LINEAR)) == pytest.approx(expected)
    assert read("day,rain\n1,7\n8,14\n", every="week").cycle() == 14 * 24
