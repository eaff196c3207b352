"""`load`: from files and frames to a validated table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Unpack

from tsevaluate.api.settings import OF_LOAD
from tsevaluate.backtesting import saved
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.io.joining.assemble import assemble
from tsevaluate.io.joining.options import JoinOptions
from tsevaluate.io.role_table import RoleTable
from tsevaluate.io.sources import ReadOptions, files_in, read_all
from tsevaluate.keywords import ReadingKeywords

ColumnRoles = Mapping[str, str | Sequence[str]]


def load(
    source: Any,
    history: Any = None,
    columns: ColumnRoles | None = None,
    h: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Forecasts:
    """Read forecasts and their actuals from files or frames, and check them once.

    Parameters
    ----------
    source : path, frame, or a list or mapping of them
        Forecasts and actuals, in any layout of docs/input.md. A path may be a folder or a pattern.
    history : path, frame or list of them, optional
        Earlier actuals, for baselines and scales.
    columns : mapping, optional
        A column's name by its role, such as ``{"actual": "Sales"}``. Other roles are worked out.
    h : int, optional
        How many steps ahead a table with no origins was forecast.
    **reading
        `absent_actuals` says whether a time with no actual is "zero" or "unknown", where the values allow both.
        Series that total other series are left out, unless `totals` is "keep" or "only". They are found from their
        actuals, or from `tags`, the ids at each level of a hierarchy. `vintage` chooses among revised actuals, and
        `sort_quantiles` sorts quantiles that cross. `sheet`, `separator`, `decimal`, `dates`, `timezone`, `encoding`
        and `interval_width` say what a file leaves open. See docs/input.md and docs/actuals.md.

    Returns
    -------
    Forecasts
        The checked table. Its `notes` say what was chosen in reading it.

    Examples
    --------
    >>> import polars as pl, tsevaluate as tse
    >>> tse.load(pl.DataFrame({"time": ["2024-10", "2024-11"], "actual": [5, 7], "v1": [4, 9]}))
    Forecasts(2 rows, 1 series, 2 origins, step: month, models: ['v1'])
    """
    return _load(source, {"history": history, "columns": columns, "h": h, **reading})


def _load(source: Any, loading: Mapping[str, Any], **hints: Any) -> Forecasts:
    joining = join_options(loading)
    return read(source, loading.get("history"), read_options(loading, **hints)).join(joining)


@dataclass(frozen=True)
class Reading:
    """Sources with their roles worked out, and not yet joined."""

    role_tables: list[RoleTable]
    backtests: list[saved.Saved]
    files: tuple[str, ...]
    pandas: bool

    def join(self, options: JoinOptions) -> Forecasts:
        table = assemble(self.role_tables, as_backtested(options, self.backtests))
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
    role_tables = read_all(source, history, saved.with_roles(options, backtests))
    return Reading(role_tables, backtests, input_files(source, history), is_pandas(source))


def as_forecasts(source: Any, loading: Mapping[str, Any], **hints: Any) -> Forecasts:
    """A table as it is, or loaded with these keywords. `hints` names columns that are known to be models, or not."""
    if not isinstance(source, Forecasts):
        return _load(source, loading, **hints)
    if given := [name for name, value in loading.items() if value is not None]:
        raise InputError(f"{listing(given)} cannot apply to a table that is already loaded. Give it to load().")
    return source


def read_options(loading: Mapping[str, Any], **hints: Any) -> ReadOptions:
    """The options for reading one file, picked from the keywords of `load`."""
    refuse_unknown_keywords(loading)
    return ReadOptions(**{"columns": {}, **hints, **fields_given(ReadOptions, loading)})


def join_options(loading: Mapping[str, Any]) -> JoinOptions:
    return JoinOptions(**fields_given(JoinOptions, loading))


def fields_given(options: type, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that are fields of this dataclass. None stands for the default."""
    return {own.name: keywords[own.name] for own in fields(options) if keywords.get(own.name) is not None}


def refuse_unknown_keywords(given: Iterable[str], others: Iterable[str] = ()) -> None:
    """`others` are the keywords that the caller takes beside those of `load`."""
    known = dict.fromkeys([*others, *OF_LOAD])
    for name in given:
        if name not in known:
            raise unknown("keyword", name, known)


def input_files(source: Any, *others: Any) -> tuple[str, ...]:
    """The files behind a source and any others, which no output may overwrite. A loaded table remembers its own."""
    if isinstance(source, Forecasts):
        source = list(filter(os.path.exists, source.files))
    return tuple(map(os.path.abspath, files_in([source, *others])))


def is_pandas(source: Any) -> bool:
    """Whether the source, or any part of a list or mapping of them, is from pandas. It does not import pandas."""
    if isinstance(source, Mapping):
        source = list(source.values())
    parts = source if isinstance(source, list | tuple) else [source]
    return any(kind.__module__.startswith("pandas") for part in parts for kind in type(part).__mro__)
