"""Damage small files at random and load each one. Anything but a table or an `InputError` is a finding.

python -m benchmarks.fuzz_reading --minutes 10
"""

import argparse
import faulthandler
import gzip
import io
import random
import tempfile
import time
import traceback
import warnings
from collections import Counter
from datetime import datetime
from pathlib import Path

import polars as pl

import tsevaluate as tse

SLOW = 5.0  # seconds
TABLES = [
    "unique_id,ds,cutoff,y,a,a-lo-80,a-hi-80,b\n"
    + "".join(f"{s},2024-0{m + 1}-01,2024-0{m}-01,{m}.5,{m},0,99,7.25\n" for s in ("01", "x") for m in range(1, 5)),
    "Forecasts, March\n\nDatum;Ist;actual;v1\n"
    '13.01.2024 02:00;a;1.234,5;"3,5 €"\n13.01.2024 03:00;a;(2,0);-\nTotal;;3;4\n',
    'SKU,Version,Jan-24,Feb-24,Mar-24,Total\n007,Actual,"1,180",990,5,9\n'
    "007,Stat Feb-24,1,2,3,6\n007,Plan Feb-24,1,2,4,7\n",
    "time\tmodel\tforecast\tquantile\tactual\th\n"
    + "".join(f"2024Q{t}\t{m}\t{q * 9}\t{q}\t4\t1\n" for t in (1, 2) for m in "ab" for q in (0.1, 0.5)),
    "reference_date,horizon,location,output_type,output_type_id,value,y\n"
    "2024-11-16,0,01,quantile,0.1,38,4\n2024-11-16,1,01,mean,NA,44.6,5\n2024-11-23,-1,01,mean,NA,44.6,5\n",
    "time,actual,v1\n2024-10-27T02:00+02:00,1,5%\n2024-10-27T02:00+01:00,2,6%\n2024-10-27T03:00+01:00,3,7%\n",
    "year,month,store,sales,v1,price\n2023,11,3,4,5,1\n2023,12,3,5,6,1\n2024,1,3,6,7,2\n",
    "id,F1,F2,F3\nY1,1,2,NA\nY2,3,4,NA\n",
    "V1,V2,V3\nY1,1,2\nY2,3,\n",
    "id,item_id,d_1,d_2,d_3,d_4\nA_evaluation,A,0,1,2,3\n",
    "id,F1,F2\nA_validation,1,2\nA_evaluation,1,2\n",
    ",north,south\n202401,1,2\n202402,3,4\n202403,5,6\n",
    ",north_q0.1,north_q0.9,south_s0,south_s1\n202402,1,2,3,4\n202403,3,4,5,6\n",
    ",,sales,sales\n,,0.1,0.9\nstore,month,,\nn,2024-10,1,2\nn,2024-11,1,3\n",
    "store,month,sales\nn,2024-09,1\nn,2024-10,1\nn,2024-11,2\n",
    "date,vintage,value\n2024-W01,2024-W02,1\n2024-W01,2024-W03,2\n2024-W02,2024-W03,3\n",
    '{"t": 1, "y": 2.5, "v1": 3}\n{"t": 2, "y": NaN, "v1": "4"}\n{"t": 3, "y": 1, "v1": null, "x": {"a": [1]}}\n',
]
ACTUALS = {7: 8, 10: 9, 12: 11, 13: 14}  # the tables of forecasts whose actuals are in another
CELLS = [
    *("", " ", "NA", "-", "0", "-1", "1e999", "inf", "nan", "9" * 20, "9223372036854775807", "1,234", "1.234", "0.5"),
    *("0000-00-00", "9999-12-31", "0001-01-01", "2024-02-30", "01/02/03", "31/12/99", "Jan-24", "2024-W53", "FY24"),
    *(
        "2024-01-01 24:00",
        "2024-03-31 02:30",
        "2024-01-01T00:00Z",
        "45292",
        "20240101",
        "1700000000",
        "12:30",
        "٣",
        "²",
    ),
    *("time", "actual", "model", "origin", "issued", "series", "horizon", "level", "value", "vintage", "hour", "day"),
    *("weight", "group", "censored", "Total", "Actual", "true", "*", "^.*$", "literal", "column 1", "0.1", "q50", "%"),
    *('"', '""', "\0", "\r", "\n", ";", "\t", "|", "€", "\ufeff", "#", "{", "[", "\\", "x" * 300),
]
OPTIONS = [
    *({"decimal": ","}, {"decimal": "."}, {"dates": "dmy"}, {"dates": "ymd"}, {"dates": "excel"}, {"dates": "%Y%m"}),
    *({"timezone": "Europe/Berlin"}, {"h": 3}, {"vintage": 1}, {"separator": ";"}, {"encoding": "utf-16"}),
]
ROLES = ("series", "time", "origin", "issued", "horizon", "actual", "model", "forecast", "level", "vintage", "models")


def damage(text: str, rng: random.Random) -> str:
    separator = max(",;\t", key=text.count)
    rows = [line.split(separator) for line in text.splitlines()]
    for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 4])):
        row = rng.choice(rows)
        at, cell, move = rng.randrange(len(row)), rng.choice(CELLS + row), rng.randrange(7)
        if move < 2:
            row[at] = cell
        elif move == 2:
            cut = rng.randrange(len(row[at]) + 1)
            row[at] = row[at][:cut] + cell[: rng.randrange(3)] + row[at][cut + rng.randrange(2) :]
        elif move == 3:
            rows.insert(rng.randrange(len(rows)), rng.choice([list(row), [cell], [""]]))
        elif move == 4:
            rows = rng.sample(rows, rng.randint(1, len(rows))) if rng.random() < 0.3 else rows[: rng.randint(2, 9)]
        elif move == 5:
            rows = [rows[0], *([*own[:at], cell, *own[at + 1 :]] for own in rows[1:])]
        else:
            name = rng.choice(CELLS)
            rows = [[*own, rng.choice([cell, own[0]]) if number else name] for number, own in enumerate(rows)]
    return "".join(separator.join(row) + "\n" for row in rows)


def save(text: str, rng: random.Random) -> bytes:
    form, buffer = rng.randrange(12), io.BytesIO()
    if form == 0:
        import xlsxwriter

        with xlsxwriter.Workbook(
            buffer, {"in_memory": True, "strings_to_numbers": True, "nan_inf_to_errors": True}
        ) as book:
            book.set_properties({"created": datetime(2024, 1, 1)})  # so that a seed always makes the same bytes
            sheet = book.add_worksheet()
            for number, line in enumerate(text.splitlines()):
                sheet.write_row(number, 0, line.split(max(",;\t", key=text.count)))
    elif form == 1:
        try:
            pl.read_csv(text.encode(), try_parse_dates=True).write_parquet(buffer)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            buffer.write(text.encode())
    else:
        buffer.write(text.encode({2: "utf-16", 3: "cp1252"}.get(form, "utf-8"), errors="replace"))
    data = gzip.compress(buffer.getvalue(), mtime=0) if form == 4 else buffer.getvalue()
    cut = rng.randrange(len(data) + 1)
    return data if rng.random() < 0.93 else data[:cut] + rng.choice([b"", rng.randbytes(1) + data[cut + 1 :]])


def attempt(seed: int, folder: Path) -> str:
    """What became of the files that this seed makes: "read", "refused", or the last lines of a traceback."""
    rng = random.Random(seed)
    first = rng.randrange(len(TABLES))
    picks = [first, *([ACTUALS[first]] if first in ACTUALS else [])]
    picks += [rng.choice([first, rng.randrange(len(TABLES))])] * (rng.random() < 0.2)
    texts = [damage(TABLES[pick], rng) for pick in picks]
    paths = [
        folder / name for name in ("v1.csv", "actuals.csv" if first in ACTUALS else "v2.csv", "v3.csv")[: len(texts)]
    ]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(save(text, rng))
    options = dict(rng.choice(OPTIONS)) if rng.random() < 0.25 else {}
    if rng.random() < 0.2:
        options["columns"] = {rng.choice(ROLES): rng.choice(texts[0].partition("\n")[0].split(","))}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            seen = tse.inspect(paths, **options)
            repr(seen)
    except tse.InputError:
        return "refused"
    except (Exception, pl.exceptions.PanicException) as error:
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "tsevaluate" in frame.filename][-1]
        return f"{type(error).__name__} at {Path(ours.filename).name}:{ours.lineno}: {str(error)[:120]!r}"
    return "refused" if seen.problem else "read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0, help="the first case; each case is made from its number")
    arguments = parser.parse_args()
    end, seed, outcomes = time.monotonic() + 60 * arguments.minutes, arguments.seed, Counter()
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            faulthandler.dump_traceback_later(120, exit=True)  # a hang ends the run, and shows where
            start = time.process_time()
            outcome = attempt(seed, Path(folder))
            outcome = "slow" if time.process_time() - start > SLOW else outcome
            kind = outcome.partition(": ")[0]
            if kind not in ("read", "refused") and not outcomes[kind]:
                print(f"case {seed}: {outcome}", flush=True)
            outcomes[kind] += 1
            seed += 1
    print(f"{seed - arguments.seed:,} cases: {dict(outcomes)}")
    raise SystemExit(bool(outcomes.keys() - {"read", "refused"}))


if __name__ == "__main__":
    main()
