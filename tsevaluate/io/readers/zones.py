"""Clock times in the zone that the user named, through the hour that repeats when clocks go back."""

from collections.abc import Sequence

import polars as pl

from tsevaluate.io.readers.table import Table


def localise(table: Table, times: pl.Series, keys: Sequence[pl.Series], origins: pl.Series | None = None) -> pl.Series:
    """`keys` set rows of one time apart. `origins` are the rows' own, already localised."""
    zone = table.options.timezone
    if zone is None or not isinstance(times.dtype, pl.Datetime):
        return times
    if times.dtype.time_zone:
        return times.dt.convert_time_zone(zone)
    early = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if early.null_count() > times.null_count():
        row = (early.is_null() & times.is_not_null()).arg_true()[0]
        raise table.fault(times.name, row, f"which the clocks skipped in {zone}. Check the time zone.")
    late = times.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    if not (repeated := early != late).any():
        return early
    second = _second_round(times, keys, repeated)
    if origins is not None and origins.dtype == pl.Datetime:  # or only the later hour gives a horizon that others have
        short, long = (own.dt.epoch() - origins.dt.epoch() for own in (early, late))
        usual = short.filter(~repeated).drop_nulls().unique().to_list()
        second |= (long.is_in(usual) & ~short.is_in(usual)).fill_null(False)
    return late.zip_with(second, early)


def _second_round(times: pl.Series, keys: Sequence[pl.Series], repeated: pl.Series) -> pl.Series:
    """Rows beyond the number that any other time has: one for a target, and one a horizon for an origin."""
    rows = pl.DataFrame({str(at): column for at, column in enumerate([times, *keys])})
    filled = times.drop_nulls()
    turn = rows.select(pl.col("0").cum_count(reverse=filled[0] > filled[-1]).over(rows.columns)).to_series()
    return turn > (turn.filter(~repeated).max() or 1)
