"""Random tables in random dialects. Each reads back equal, or is refused with the option that then reads it."""

import csv
import datetime as dt
import gzip
import io
import random
import re
from pathlib import Path

import pytest

import tsevaluate as tse

DAY_FORMS = {
    "%Y-%m-%d": "ymd",
    "%Y/%m/%d": "ymd",
    "%Y%m%d": "ymd",
    "%y-%m-%d": "ymd",
    "%y/%m/%d": "ymd",
    "%d/%m/%y": "dmy",
    "%d/%m/%Y": "dmy",
    "%d.%m.%Y": "dmy",
    "%d.%m.%y": "dmy",
    "%d-%m-%y": "dmy",
    "%m/%d/%Y": "mdy",
    "%m/%d/%y": "mdy",
    "%d %b %Y": "dmy",
    "%d-%b-%y": "dmy",
    "%B %d, %Y": "mdy",
    "%a, %d %b %Y": "dmy",
}
OWN_FORMS = {"month": ["%Y-%m", "%b-%y", "%B %Y", "%m/%Y", "%Y%m", "%YM%m"], "week": ["%G-W%V", "W%V %G"]}
IDS = ["01", "1", "007", "NA", "1.10", "1.1", "Müsli", "a, b", "x;y", 'say "hi"', "a|b", "12 €"]


def random_times(rng):
    step, count = rng.choice(["hour", "day", "week", "month"]), rng.choice([2, 3, 7, 30, 150])
    start = dt.datetime(rng.randint(1995, 2026), rng.randint(1, 12), rng.randint(1, 28))
    if step == "month":
        return step, [
            dt.datetime(start.year + (start.month + n) // 12, (start.month + n) % 12 + 1, 1) for n in range(count)
        ]
    start -= dt.timedelta(start.weekday() if step == "week" else 0)
    return step, [start + dt.timedelta(**{step + "s": n}) for n in range(count)]


def spell(value, places, mark, group, style, missing):
    if value is None:
        return missing
    text = f"{abs(value):,.{places}f}".translate({ord(","): group, ord("."): mark})
    text = {"dollar": "$" + text, "euro": text + " €", "padded": f" {text} "}.get(style, text)
    return text if value >= 0 else f"({text})" if style == "dollar" else "-" + text.lstrip()


def random_file(rng):
    """The rows that it holds, its bytes, and the options that would settle anything in it."""
    step, times = random_times(rng)
    form = rng.choice([*DAY_FORMS, *OWN_FORMS.get(step, [])])
    order = DAY_FORMS.get(form, "dmy")
    form += rng.choice([" %H:%M", " %H:%M:%S", " %I:%M %p"] if form != "%Y%m%d" else ["T%H%M%S"]) * (step == "hour")
    separator, mark = rng.choice([(",", "."), (",", ","), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")])
    # In a file separated by commas, a point is a decimal point unless some cell shows otherwise.
    group = rng.choice(["", "", " ", "'", "," if mark == "." else "." * (separator != ",")])
    places, scale = [rng.choice([0, 1, 2, 3, 3, 5]) for _ in range(3)], rng.choice([9, 900, 9_000, 9_000_000])
    style, missing = rng.choice(["", "", "dollar", "euro", "padded"]), rng.choice(["", "NA", "#N/A", ".", "-"])
    rows = [
        (name, time, *(None if at and rng.random() < 0.05 else round(rng.uniform(-0.1, 1) * scale, p) for p in places))
        for name in sorted(rng.sample(IDS, rng.randint(1, 3)))
        for at, time in enumerate(times)
    ]
    lines = [
        [
            name,
            time.strftime(form),
            *(spell(v, p, mark, group, style, missing) for v, p in zip(values, places, strict=True)),
        ]
        for name, time, *values in rows
    ]
    if rng.random() < 0.2:
        lines.insert(rng.randrange(len(lines)), rng.choice([[], [""] * 5]))
    if rng.random() < 0.2:
        lines.append(
            rng.choice([["Total", "", "1", "2", "3"], ["", "Grand total", "1", "2", "3"], ["Source: simulated"]])
        )
    header = rng.choice([["series", "time", "actual"], [" SKU", "Date ", "ACTUAL"], ["unique_id", "ds", "y"]])
    titles = rng.choice([[], [], [["Forecast review, March"], []], [["Exported", "2024-01-31"], ["Rows", "12"]]])
    buffer = io.StringIO()
    quoting, end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
    csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator=end).writerows(
        [*titles, [*header, "a", "b"], *lines]
    )
    data = buffer.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return rows, gzip.compress(data) if rng.random() < 0.1 else data, {"dates": order, "decimal": mark}


def read_back(seed, folder):
    """The options that it took."""
    rows, data, settling = random_file(random.Random(seed))
    path, options = Path(folder) / "table.csv", {}
    path.write_bytes(data)
    while True:
        try:
            table = tse.load(path, absent_actuals="unknown", **options)
            break
        except tse.InputError as error:
            asked = re.search("no other cell settles it. Add (dates|decimal)=", str(error))
            assert asked and asked[1] not in options, f"seed {seed}: {error}"
            options[asked[1]] = settling[asked[1]]
    times = table.calendar.times(table.time).dt.to_string("%Y-%m-%d").to_list()
    hours = table.calendar.ticks(table.time) // 3_600_000_000 % 24
    numbers = ([None if v != v else v for v in column] for column in (table.actual, *table.models.values()))
    found = zip(table.series_names.gather(table.series), times, hours, *numbers, strict=True)
    assert list(found) == [(name, f"{time:%Y-%m-%d}", time.hour, *values) for name, time, *values in rows], (
        f"seed {seed}"
    )
    return options


@pytest.mark.parametrize("first", [0, 100])
def test_no_random_table_is_misread_and_most_need_no_option(tmp_path, first):
    assert sum(not read_back(seed, tmp_path) for seed in range(first, first + 100)) >= 75
