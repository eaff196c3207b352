"""Several runs a day for daily or longer targets. All have one origin, so each run is scored as a series of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.io.role_table import RoleTable

_RUN = "run of the day"


def split_runs(sheets: Sequence[RoleTable]) -> list[RoleTable] | None:
    """The sheets with the run as one more key, or None unless most days have several. A lone rerun is a duplicate."""
    if _RUN in sheets[0].keys:
        return None
    runs = {at: _runs(sheet) for at, sheet in enumerate(sheets) if not sheet.is_history}
    every = pl.concat(runs.values())
    days, busy_days = every["date"].n_unique(), every.filter(pl.col("number") > 1)["date"].n_unique()
    if 2 * busy_days < days:
        return None
    on_schedule = every["clock"].n_unique() == every["number"].max()
    label = pl.col("clock").dt.to_string("%H:%M") if on_schedule else pl.format("run {}", "number")
    labels = every.select(label).to_series().unique().drop_nulls().sort()
    split = []
    for at, sheet in enumerate(sheets):
        if sheet.is_history:
            own, column = _repeated(sheet, len(labels)), labels.gather(np.arange(len(labels)).repeat(len(sheet)))
        else:
            own, column = sheet, runs[at].select(label).to_series().fill_null(labels[0])
        split.append(replace(own, keys=own.keys | {_RUN: column.alias(_RUN)}))
    return split


def _runs(sheet: RoleTable) -> pl.DataFrame:
    """For each row, the date and the clock time of its run, and the run's number among that date's for its target."""
    made = pl.repeat(None, len(sheet), eager=True) if sheet.origin is None else sheet.origin
    zoned = getattr(made.dtype, "time_zone", None)
    made = (made.dt.replace_time_zone(None) if zoned else made).cast(pl.Datetime("us"))
    keys = [column for column in (*sheet.keys.values(), sheet.model, sheet.level) if column is not None]
    rows = pl.DataFrame({f"key {at}": column for at, column in enumerate(keys)} | {"date": made.dt.date()})
    number = pl.col("clock").rank("dense").over([*rows.columns, "target"])
    rows = rows.with_columns(clock=made.dt.time(), target=sheet.time)
    return rows.select("date", "clock", number=number)


def _repeated(sheet: RoleTable, copies: int) -> RoleTable:
    rows = np.tile(np.arange(len(sheet)), copies)

    def copied(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: copied(own) for name, own in value.items()}
        return value.gather(rows) if isinstance(value, pl.Series) else value

    lines = pl.Series(np.arange(len(sheet)) + sheet.lines) if isinstance(sheet.lines, int) else sheet.lines
    return replace(sheet, **copied(vars(replace(sheet, lines=lines))))
