import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tsevaluate as tse
from tsevaluate.io.readers.date_parts import calendar_date, iso_week
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table


def table(cells, name="x", usual=None, **options):
    return Table("f.csv", {name: pl.Series(name, cells)}, ReadOptions(**options), lines=2, usual_decimal=usual)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12,34,567", "1 234", "1'234"], [1234.5, 1234567, 1234, 1234]),
        (["1.234,5", "1.234", "1\u202f234,5", ",5"], [1234.5, 1234, 1234.5, 0.5]),
        (["$1.5", "-$2", "$-3", "($4)", "5-", "−6", "EUR 7", "8 kr.", "1e3"], [1.5, -2, -3, -4, -5, -6, 7, 8, 1000]),
        (["12.5%", "-3 %", "0"], [0.125, -0.03, 0]),
        (["NA", "#N/A", ".", "-", " ", None, "１２"], [None] * 6 + [12]),
        (["1.180", "990"], [1180, 990]),
        (["8 168 038,276"], [8168038.276]),
        (["0.123", "1.234"], [0.123, 1.234]),
        (["TRUE", "false"], [1, 0]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, values):
    assert read_numbers(table(cells), "x").to_list() == values


def test_one_cell_far_down_settles_the_decimal_mark():
    assert read_numbers(table(["1.234"] * 5001 + ["7,5"] + ["1.234"] * 99), "x")[0] == 1234


def test_another_column_settles_the_decimal_mark(write):
    assert list(tse.load(write("t;y;v1\n1;1.234;1,5\n2;2.345;2\n")).actual) == [1234, 2345]


def test_a_thousands_point_far_down_a_file_with_decimal_commas_is_no_fraction(write):
    rows = "".join(f"{t};1,5;2,5\n" for t in range(500))
    assert tse.load(write(f"t;y;v1\n{rows}500;1.234;2,5\n")).actual[-1] == 1234


@pytest.mark.parametrize(("cells", "usual"), [(["1.234", "12.345"], None), (["1,234", "12,345"], ".")])
def test_a_number_that_reads_two_ways_is_refused_until_the_mark_is_given(cells, usual):
    with pytest.raises(tse.InputError, match=r"row 2.*decimal="):
        read_numbers(table(cells, usual=usual), "x")
    assert {read_numbers(table(cells, decimal=mark), "x")[0] for mark in ".,"} == {1.234, 1234}


@pytest.mark.parametrize("stray", ["tbd", "1.2.3", "5%", "2,5", "3 to 4", "--1"])
def test_a_stray_cell_is_refused_with_its_row_and_the_model_stays_a_model(write, stray):
    rows = [f'{t},1.5,"{stray if t == 400 else 2.5}"\n' for t in range(600)]
    with pytest.raises(tse.InputError, match=r'row (402|2): column "v1"' if "%" in stray else r'row 402: column "v1"'):
        tse.load(write("t,y,v1\n" + "".join(rows)))


@pytest.mark.parametrize(
    ("period", "first_day", "cells"),
    [
        (
            None,
            (2024, 3, 31),
            ["2024-3-31", "31.3.24", "3/31/2024", "31st March 2024", "Sun, Mar 31, 2024", "31. März 2024"],
        ),
        (None, (2024, 3, 31), ["2024年3月31日", "31MAR2024", "20240331", "2024-W13-7", "31 de marzo de 2024", "45382"]),
        (
            "month",
            (2024, 3, 1),
            ["2024-03", "2024M3", "Mar-24", "March 2024", "03/2024", "03.2024", "202403", "24-Mar"],
        ),
        ("quarter", (2024, 4, 1), ["2024Q2", "2024-q2", "2024:Q2", "Q2 2024", "Q2-24", "2Q24", "Q2 '24"]),
        ("fiscal quarter", (2024, 4, 1), ["FY24 Q2", "Q2 FY2024", "FY2024/25 Q2", "Q2 2024-25"]),
        ("fiscal year", (2024, 1, 1), ["FY2024", "FY24/25", "2024/2025"]),
        ("week", (2024, 12, 30), ["2025-W01", "2025W1", "KW 1/2025", "Week 1, 2025", "2024-12-30/2025-01-05"]),
        ("year", (2024, 1, 1), ["CY2024", "CY24"]),
    ],
)
def test_times_are_read_as_people_write_them(period, first_day, cells):
    for cell in cells:
        (times,), found = read_times(table([cell], "date"), ["date"])
        assert (times.to_list(), found) == ([dt.date(*first_day)], period), cell


def test_monthly_dates_that_could_be_consecutive_days_are_refused_until_the_order_is_given():
    cells = ["01/02/2024", "01/03/2024"]
    with pytest.raises(tse.InputError, match=r"2024-02-01 or 2024-01-02.*dates=.dmy"):
        read_times(table(cells), ["x"])
    assert read_times(table(cells, dates="dmy"), ["x"])[0][0][1] == dt.date(2024, 3, 1)
    assert read_times(table(cells, dates="%m/%d/%Y"), ["x"])[0][0][1] == dt.datetime(2024, 1, 3)


def test_the_origins_settle_the_order_of_the_times(write):
    loaded = tse.load(write("origin,time,y,v1\n31/01/2024,01/02/2024,1,2\n31/01/2024,02/02/2024,1,2\n"))
    assert list(loaded.horizon) == [1, 2]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-31", "2024-02-30"], "row 3"),
        (["2024-01-31", "2024-02-01", "02/02/2024"], "row 4"),
        (["13/01/2024", "01/13/2024", "14/01/2024"], "row 3"),
        (["2024-W52", "2024-W53"], "row 3"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "UTC offset"),
        (["Jan 08", "Jan 15", "Jan 22", "Jan 29", "Feb 05"], "a day with no year"),
        (["1", "2", "x"], "row 4"),
        ([1.0, 1.5], "row 3"),
    ],
)
def test_a_time_that_does_not_fit_its_column_is_refused(cells, message):
    with pytest.raises(tse.InputError, match=message):
        read_times(table(cells), ["x"])


@pytest.mark.parametrize(
    ("name", "numbers", "last"),
    [
        ("t", [45292, 45293], 45293),
        ("t", [45292, 45323, 45352], dt.date(2024, 3, 1)),
        ("week", [202401, 202402], dt.date(2024, 1, 8)),
        ("t", [202352, 202401], dt.date(2024, 1, 1)),
        ("t", [1704067200, 1704070800], dt.datetime(2024, 1, 1, 1)),
        ("t", [2024010123, 2024010200], dt.datetime(2024, 1, 2)),
        ("year", [2023, 2024], 2024),
    ],
)
def test_whole_numbers_are_steps_unless_they_spell_dates(name, numbers, last):
    assert read_times(table(numbers, name), [name])[0][0][-1] == last
    assert read_times(table(numbers, name, dates="steps"), [name])[0][0][-1] == numbers[-1]


def long_night(form):
    start = dt.datetime(2024, 10, 26, 22, tzinfo=dt.UTC)
    hours = [(start + dt.timedelta(hours=n)).astimezone(ZoneInfo("Europe/Berlin")) for n in range(25)]
    return "time,y,v1\n" + "".join(f"{hour:{form}},{n},0\n" for n, hour in enumerate(hours))


@pytest.mark.parametrize(
    ("form", "options"), [("%FT%R%z", {}), ("%d.%m.%Y %R %Z", {}), ("%F %R", {"timezone": "Europe/Berlin"})]
)
def test_the_day_that_clocks_go_back_has_25_hours(write, form, options):
    loaded = tse.load(write(long_night(form)), **options)
    assert (loaded.calendar.name, list(loaded.time - loaded.time[0])) == ("hour", list(range(25)))


def test_the_repeated_hour_with_no_offset_is_refused(write):
    with pytest.raises(tse.InputError, match=r"2024-10-27 02:00.*timezone="):
        tse.load(write(long_night("%F %R")))


def test_utc_times_followed_by_others_are_converted_or_refused(write):
    start = dt.datetime(2024, 1, 1)
    text = "time,y,v1\n" + "".join(f"{start + dt.timedelta(hours=n):%FT%T}Z,1,2\n" for n in range(480))
    loaded = tse.load(write(text + "2024-01-21T01:00:00+01:00,1,2\n"))
    assert list(loaded.time - loaded.time[0]) == list(range(481))
    with pytest.raises(tse.InputError, match=r"row 482.*UTC offset"):
        tse.load(write(text + "2024-01-21T00:00:00,1,2\n"))


def test_daily_times_with_offsets_keep_their_local_dates(write):
    loaded = tse.load(write("time,y,v1\n2024-03-31T00:00+01:00,1,2\n2024-04-01T00:00+02:00,1,2\n"))
    assert loaded.calendar.labels(loaded.time) == ["2024-03-31", "2024-04-01"]


@pytest.mark.parametrize(("zone", "message"), [("Europe/Berlin", "skipped"), ("Europe/Bonn", "no time zone")])
def test_a_time_or_a_zone_that_does_not_exist_is_refused(zone, message):
    with pytest.raises(tse.InputError, match=message):
        read_times(table(["2024-03-31 02:30"], timezone=zone), ["x"])


@pytest.mark.parametrize(
    ("name", "cells", "last", "period"),
    [
        ("week", ["2024-01", "2024-02"], (2024, 1, 8), "week"),
        ("Week", ["41/2020", "42/2020"], (2020, 10, 12), "week"),
        ("period", [f"2020-{week}" for week in range(38, 43)], (2020, 10, 12), "week"),
        ("period", [2021.09, 2021.1], (2021, 10, 1), "month"),
    ],
)
def test_a_year_and_a_number_is_a_week_or_a_month(name, cells, last, period):
    (times,), found = read_times(table(cells, name), [name])
    assert (times[-1], found) == (dt.date(*last), period)


def test_an_unknown_zone_is_refused_even_for_dates():
    with pytest.raises(tse.InputError, match="no time zone"):
        ReadOptions(timezone="Mars/X")


@pytest.mark.parametrize(("every", "horizons"), [(24, [1, 2, 3]), (1, [1]), (1, [2]), (1, [1, 2, 3])])
def test_origins_in_the_repeated_hour_keep_their_horizons(write, every, horizons):
    start = dt.datetime(2024, 10, 25, tzinfo=dt.UTC)  # 02:00 in Berlin

    def clock(hours):
        return f"{(start + dt.timedelta(hours=hours)).astimezone(ZoneInfo('Europe/Berlin')):%F %R}"

    pairs = [(origin, origin + h) for origin in range(0, 60, every) for h in horizons]
    rows = "".join(f"{clock(origin)},{clock(time)},{time},{origin}.5\n" for origin, time in pairs)
    loaded = tse.load(write("origin,time,y,v1\n" + rows), timezone="Europe/Berlin")
    assert list(zip(loaded.origin - loaded.origin[0], loaded.time - loaded.origin[0], strict=True)) == pairs


def test_a_stated_format_follows_the_rules_of_a_found_one():
    (times,), _ = read_times(table(["Jan-60", "Jan-49"], dates="%b-%y"), ["x"])
    assert times.dt.year().to_list() == [1960, 2049]
    (times,), _ = read_times(table(["2024-03-31+0100", "2024-04-01+0200"], dates="%Y-%m-%d%z"), ["x"])
    assert times.to_list() == [dt.datetime(2024, 3, 31), dt.datetime(2024, 4, 1)]


@pytest.mark.parametrize(("last", "value"), [("1.234", 1234), ("1,234", 1.234)])
def test_points_in_titles_ids_and_dates_do_not_hide_one_in_a_number(write, last, value):
    rows = "".join(f"a.{n};31.01.2024;1,5;2,5\n" for n in range(500))
    assert tse.load(write(f"Plan v. 2\nsku;date;y;v1.1\n{rows}b;31.01.2024;{last};2,5\n")).actual[-1] == value


@given(st.integers(1, 9998), st.integers(0, 54), st.integers(0, 32))
@settings(derandomize=True, max_examples=300)
def test_dates_from_parts_agree_with_the_standard_library(year, part, day):
    def or_none(make, *parts):
        try:
            return make(*parts)
        except ValueError:
            return None

    years, month = np.array([year]), part % 14
    assert calendar_date(years, month, day).tolist() == [or_none(dt.date, year, month, day)]
    found = iso_week(years, np.array([part]), day % 7 + 1).tolist()
    assert found == [or_none(dt.date.fromisocalendar, year, part, day % 7 + 1)]
