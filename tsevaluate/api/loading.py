"""`load`: from files and frames to a validated table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from tsevaluate.backtesting import saved
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.io.joining.assemble import assemble, assemble_history
from tsevaluate.io.joining.options import AbsentActuals, JoinOptions, Totals, Vintage
from tsevaluate.io.role_table import RoleTable
from tsevaluate.io.sources import ReadOptions, files_in, read_all

ColumnRoles = Mapping[str, str | Sequence[str]]
_OWN_KEYWORDS = ("history", "columns", *(field.name for field in fields(JoinOptions)))


def load(
    source: Any,
    history: Any = None,
    columns: ColumnRoles | None = None,
    h: int | None = None,
    *,
    vintage: Vintage = "latest",
    sort_quantiles: bool = False,
    absent_actuals: AbsentActuals | None = None,
    totals: Totals | None = None,
    tags: Any = None,
    **reading: Any,
) -> Forecasts:
    """Read forecasts and their actuals from files or frames, and check them once.

    `history` holds earlier actuals, for baselines and scales. `columns` maps a role to a column's name. A table with
    no origins was forecast `h` steps ahead. `reading` settles how text is read: see docs/input.md.

    `absent_actuals` says whether a time with no actual is "zero" or "unknown", where the values allow both. Series
    that total other series are left out, unless `totals` is "keep" or "only". They are found from their actuals, or
    from `tags`, the ids at each level as hierarchicalforecast gives them. See docs/actuals.md.

    >>> import polars as pl, tsevaluate as tse
    >>> tse.load(pl.DataFrame({"time": ["2024-10", "2024-11"], "actual": [5, 7], "v1": [4, 9]}))
    Forecasts(2 rows, 1 series, 2 origins, step: month, models: ['v1'])
    """
    options = JoinOptions(h, vintage, sort_quantiles, absent_actuals, totals, tags)
    return read(source, history, read_options(columns, reading)).join(options)


@dataclass(frozen=True)
class Reading:
    """Sources with their roles worked out, and not yet joined."""

    sheets: list[RoleTable]
    backtests: list[saved.Saved]
    files: tuple[str, ...]
    pandas: bool

    def join(self, options: JoinOptions) -> Forecasts:
        table = assemble(self.sheets, as_backtested(options, self.backtests))
        return replace(saved.restored(table, self.backtests), files=self.files, pandas=self.pandas)


def as_backtested(options: JoinOptions, backtests: Sequence[saved.Saved]) -> JoinOptions:
    """A backtest has put in its zeros and left out its totals already, so its file is taken as it is."""
    if not backtests:
        return options
    return replace(options, absent_actuals=options.absent_actuals or "unknown", totals=options.totals or "keep")


def read(source: Any, history: Any, options: ReadOptions) -> Reading:
    """A backtest's file brings its own history, unless another is given."""
    backtests = saved.saved_in(source)
    history = saved.histories(backtests) if history is None else history
    sheets = read_all(source, history, saved.with_roles(options, backtests))
    return Reading(sheets, backtests, tuple(map(os.path.abspath, files_in([source, history]))), is_pandas(source))


def load_history(
    source: Any,
    columns: ColumnRoles | None = None,
    *,
    absent_actuals: AbsentActuals | None = None,
    totals: Totals | None = None,
    tags: Any = None,
    **reading: Any,
) -> Forecasts:
    """A history alone, as a table with no models."""
    if unusable := [name for name in reading if name in _OWN_KEYWORDS]:
        raise InputError(f"{listing(unusable)} cannot apply to a history alone. Remove it.")
    options = JoinOptions(absent_actuals=absent_actuals, totals=totals, tags=tags)
    table = assemble_history(read_all(None, source, read_options(columns, reading)), options)
    return replace(table, pandas=is_pandas(source))


def as_forecasts(source: Any, loading: Mapping[str, Any], **hints: Sequence[str]) -> Forecasts:
    """A table as it is, or loaded with these keywords. `hints` names columns that are known to be models, or not."""
    if not isinstance(source, Forecasts):
        return load(source, **{**hints, **loading})
    if given := [name for name, value in loading.items() if value is not None]:
        raise InputError(f"{listing(given)} cannot apply to a table that is already loaded. Give it to load().")
    return source


def read_options(columns: ColumnRoles | None, reading: Mapping[str, Any]) -> ReadOptions:
    refuse_unknown_keywords(reading)
    return ReadOptions(columns=columns or {}, **reading)


def refuse_unknown_keywords(given: Iterable[str], others: Iterable[str] = ()) -> None:
    """`others` are the keywords that the caller takes beside those of `load`."""
    known = dict.fromkeys([*others, *_OWN_KEYWORDS, *(field.name for field in fields(ReadOptions))])
    for name in given:
        if name not in known:
            raise unknown("keyword", name, known)


def is_pandas(source: Any) -> bool:
    parts = source.values() if isinstance(source, Mapping) else source if isinstance(source, list | tuple) else [source]
    return any(kind.__module__.startswith("pandas") for part in parts for kind in type(part).__mro__)
