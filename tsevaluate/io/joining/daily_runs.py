"""Several runs a day for daily or longer targets. All have one origin, so each run is scored as a series of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.io.role_table import RoleTable

_RUN = "run of the day"


def split_runs(role_tables: Sequence[RoleTable]) -> list[RoleTable] | None:
    """The tables with the run as one more key, or None unless most days have several. A lone rerun is a duplicate."""
    if _RUN in role_tables[0].keys:
        return None
    runs = {at: _runs(role_table) for at, role_table in enumerate(role_tables) if not role_table.is_history}
    every = pl.concat(runs.values())
    days, busy_days = every["date"].n_unique(), every.filter(pl.col("number") > 1)["date"].n_unique()
    if 2 * busy_days < days:
        return None
    on_schedule = every["clock"].n_unique() == every["number"].max()
    label = pl.col("clock").dt.to_string("%H:%M") if on_schedule else pl.format("run {}", "number")
    labels = every.select(label).to_series().unique().drop_nulls().sort()
    split = []
    for at, role_table in enumerate(role_tables):
        if role_table.is_history:
            own, column = (
                _repeated(role_table, len(labels)),
                labels.gather(np.arange(len(labels)).repeat(len(role_table))),
            )
        else:
            own, column = role_table, runs[at].select(label).to_series().fill_null(labels[0])
        split.append(replace(own, keys=own.keys | {_RUN: column.alias(_RUN)}))
    return split


def _runs(role_table: RoleTable) -> pl.DataFrame:
    """For each row, the date and the clock time of its run, and the run's number among that date's for its target."""
    made = pl.repeat(None, len(role_table), eager=True) if role_table.origin is None else role_table.origin
    zoned = getattr(made.dtype, "time_zone", None)
    made = (made.dt.replace_time_zone(None) if zoned else made).cast(pl.Datetime("us"))
    keys = [column for column in (*role_table.keys.values(), role_table.model, role_table.level) if column is not None]
    rows = pl.DataFrame({f"key {at}": column for at, column in enumerate(keys)} | {"date": made.dt.date()})
    number = pl.col("clock").rank("dense").over([*rows.columns, "target"])
    rows = rows.with_columns(clock=made.dt.time(), target=role_table.time)
    return rows.select("date", "clock", number=number)


def _repeated(role_table: RoleTable, copies: int) -> RoleTable:
    rows = np.arange(len(role_table))
    lines = pl.Series(rows + role_table.lines) if isinstance(role_table.lines, int) else role_table.lines
    return replace(role_table, lines=lines).take(np.tile(rows, copies))
