"""Inputs past each limit, loaded in a process with caps on its memory and processor time."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import tsevaluate as tse
from tsevaluate.io import limits

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import tsevaluate as tse
for path in sys.argv[1:]:
    try:
        print(json.dumps(repr(tse.load(path))))
    except tse.InputError as error:
        print(json.dumps(str(error)))
"""


def far_cell():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "time")
        sheet.write("XFD1048576", 1)
    return buffer.getvalue()


def swollen_workbook():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # noqa: SIM117
        with archive.open("xl/workbook.xml", "w") as member:
            for _ in range(33):
                member.write(bytes(2**24))
    return buffer.getvalue()


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def claimed_rows():
    """A small file whose footer claims three billion rows."""

    def varint(number):
        groups = [2 * number >> shift & 127 for shift in range(0, (2 * number).bit_length(), 7)]
        return bytes([*(group | 128 for group in groups[:-1]), groups[-1]])

    data = parquet(time=np.zeros(12_345))
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = data[start:-8].replace(varint(12_345), varint(3 * 10**9))
    return data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def minutes(*times):
    return (
        "time,y,v1\n2024-01-01 00:00,1,2\n2024-01-01 00:01,1,2\n2024-01-01 00:02,1,2\n"
        + "".join(f"{t},1,2\n" for t in times)
    ).encode()


MANY = np.arange(120_000)
INPUTS = {
    "COLUMNS": lambda: b",".join(b"c%d" % n for n in range(20_001)),
    "MODELS": lambda: parquet(time=MANY, y=1.0, model=MANY.astype(str), forecast=1.0),
    "LEVELS": lambda: parquet(time=MANY, y=1.0, model="m", quantile=(MANY + 1) / 1e6, forecast=1.0),
    "EMPTY_CELLS": lambda: parquet(time=MANY, y=1.0, model=(MANY % 2000).astype(str), forecast=1.0),
    "CELLS": claimed_rows,
    "MISSING_CELLS as JSON": lambda: b"".join(b'{"c%d": 1}\n' % n for n in range(19_000)),
    "MISSING_CELLS": lambda: b"time," + b",".join(b"c%d" % n for n in range(19_000)) + b"\n" + b"1,2\n" * 200_000,
    "LINE_BYTES": lambda: b"x" * (2**24 + 1),
    "GZIP_BYTES": lambda: gzip.compress(bytes(2**24)) * 400,
    "WORKBOOK_BYTES": swollen_workbook,
    "WORKBOOK_CELLS": far_cell,
    "JSON_DEPTH": lambda: b'{"a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    "GAP_STEPS": lambda: minutes("3024-01-01 00:03"),
    "SPAN_STEPS": lambda: parquet(time=[0, 1, *range(10**6, 2 * 10**9, 10**6)], y=1.0, v1=2.0),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the caps are Linux's")
    folder = tmp_path_factory.mktemp("limits")
    for name, make in INPUTS.items():
        (folder / name).write_bytes(make())
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *(folder / name for name in INPUTS)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(zip(INPUTS, map(json.loads, done.stdout.splitlines()), strict=True))


@pytest.mark.parametrize("name", INPUTS)
def test_input_past_a_limit_is_refused_within_the_caps(messages, name):
    limit = getattr(limits, name.split()[0])
    assert f"past the limit of {limit.most:,} {limit.unit}" in messages[name]


def test_too_many_files_are_refused_before_any_is_read(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILES", limits.Limit(2, "files", ""))
    for name in "abc":
        write("", f"{name}.csv")
    with pytest.raises(tse.InputError, match="limit of 2 files"):
        tse.load(tmp_path)
