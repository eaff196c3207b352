"""A history whose values were published late or revised, so that each origin saw a version of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.data.forecasts import Forecasts, series_names
from tsevaluate.errors import InputError
from tsevaluate.io.joining.actuals import Outcomes, times_with_actuals
from tsevaluate.io.joining.assemble import assemble_history
from tsevaluate.io.joining.checks import Checker
from tsevaluate.io.joining.keys import put_on_keys
from tsevaluate.io.joining.options import JoinOptions, vintage_in_words
from tsevaluate.io.joining.totals import with_blank_keys_named
from tsevaluate.io.joining.widen import Wide
from tsevaluate.io.role_table import RoleTable


def history_with_releases(role_tables: Sequence[RoleTable], options: JoinOptions) -> tuple[Forecasts, Outcomes | None]:
    """The values to score against, and every release of them if they have dates of release."""
    table = assemble_history(role_tables, options, newest=True)
    releases = (
        _releases(role_tables, table) if any(role_table.vintage is not None for role_table in role_tables) else None
    )
    if releases is None:
        if options.release != "latest":
            raise InputError(
                f"--vintage {options.release} chooses among revised actuals, and {table.name} has none. Remove it, or "
                "name the dates of release with --column vintage=NAME."
            )
        return table, None
    if options.absent_actuals == "zero":
        releases = releases.with_zeros(table.n_series, times_with_actuals(releases.time, releases.value))
    rows = releases.join(Wide(table.series, table.origin, table.time), table.n_series, options.release)
    note = (
        "Each origin saw only what had been published by then. Forecasts are scored against "
        f"{vintage_in_words(options.release)} (--vintage first, latest or a number)."
    )
    return replace(table, actual=np.append(releases.value, np.nan)[rows], notes=(*table.notes, note)), releases


def _releases(role_tables: Sequence[RoleTable], table: Forecasts) -> Outcomes | None:
    """Those of the table's series. None if each series has one date: that is when it was exported."""
    keys, _, parts = put_on_keys(
        [with_blank_keys_named(role_table) for role_table in role_tables], None, table.calendar
    )
    releases = Outcomes.of(parts, Checker(keys, table.calendar))
    codes = series_names(keys).replace_strict(table.series_names, range(table.n_series), default=-1).to_numpy()
    kept = np.flatnonzero(codes[releases.series] >= 0)  # totals of other series have been left out
    series, known = codes[releases.series[kept]], np.asarray(releases.known)[kept]
    dated = pl.DataFrame({"series": series, "known": known, "time": releases.time[kept]})
    if dated.n_unique(["series", "known"]) == dated["series"].n_unique() and not dated.is_duplicated().any():
        return None
    extras = {name: column.gather(kept) for name, column in releases.extras.items()}
    return Outcomes(releases.name, series, releases.time[kept], releases.value[kept], extras, known)
