"""`backtest`: from a history and some models to the table that `compare` judges."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from numbers import Real
from typing import Annotated, Any, Literal, Unpack

import numpy as np
import polars as pl

from tsevaluate.api.loading import ColumnRoles, is_pandas, join_options, read_options
from tsevaluate.api.scoring import as_list
from tsevaluate.backtesting.baseline import Baseline
from tsevaluate.backtesting.grid import Fill, blank_covariate_notes, is_text
from tsevaluate.backtesting.models import Given, covariate_notes, refuse_unused, resolve
from tsevaluate.backtesting.plan import make_plan
from tsevaluate.backtesting.revisions import history_with_releases
from tsevaluate.backtesting.runner import Runner
from tsevaluate.backtesting.saved import SQUARED_NOTE
from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.backtesting.store import open_store
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, LeftOutWarning, listing, unknown
from tsevaluate.flags import Flag, Topic
from tsevaluate.io.joining.actuals import Outcomes
from tsevaluate.io.joining.options import Vintage
from tsevaluate.io.layouts import names
from tsevaluate.io.sources import read_all
from tsevaluate.keywords import HistoryKeywords
from tsevaluate.parallel.jobs import check_n_jobs, open_processes
from tsevaluate.stats.inputs import check_choice, check_share

_MOST_SECONDS = 10**6  # within what a timer can wait on any system


def backtest(
    history: Any,
    models: Any,
    splits: RollingOrigin,
    n_jobs: Annotated[int, Flag(Topic.MODELS, "Processes to use; -1 is one a core.", "N", name="--jobs")] = 1,
    *,
    quantiles: Annotated[
        Sequence[float], Flag(Topic.MODELS, "A quantile to forecast.", "LEVEL", name="--quantile")
    ] = (),
    season: Annotated[
        int | str | None, Flag(Topic.MODELS, "The length of a season, if not the calendar's.", "STEPS")
    ] = None,
    known_covariates: Annotated[
        Sequence[str], Flag(Topic.MODELS, "A covariate known in advance.", "COLUMN", name="--known")
    ] = (),
    past_covariates: Annotated[
        Sequence[str], Flag(Topic.MODELS, "A covariate known only up to the origin.", "COLUMN", name="--past")
    ] = (),
    keep: Annotated[Sequence[str], Flag(Topic.MODELS, "A column of numbers to copy to the output.", "COLUMN")] = (),
    fill: Annotated[Fill, Flag(Topic.MODELS, "What your own models see in a gap: the last value, or NaN.")] = "last",
    target: Annotated[
        Literal["value", "variance"] | None, Flag(Topic.MODELS, "What to forecast. With variance, returns are squared.")
    ] = None,
    vintage: Vintage = "latest",
    cluster: Annotated[Any, Flag(Topic.MODELS, "A Dask scheduler to run on.", "ADDRESS")] = None,
    timeout: Annotated[
        float | None, Flag(Topic.MODELS, "The time that one fit may take, after which it fails.", "SECONDS")
    ] = None,
    resume: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    columns: ColumnRoles | None = None,
    **reading: Unpack[HistoryKeywords],
) -> Forecasts:
    """How would these models have done? Forecast from each origin with only what was known there.

    A fit that fails is listed in the result's `failures`, with a `LeftOutWarning`, and the run goes on.

    Parameters
    ----------
    history : path, frame or array
        Anything that `load` reads, or the bare values of one series.
    models : dict, list or one model
        By name: a baseline's name, "ets", "arima" or "garch"; a function `(y, h)`; an object with `fit(y)` and
        `predict(h)`; a scikit-learn regressor; or a `Baseline`, `Lags` or `Panel`.
    splits : RollingOrigin
        Where the origins lie, and how far to forecast.
    n_jobs : int, default 1
        Processes to fit in, or -1 for one a core.
    quantiles : sequence of float, optional
        Levels that every model must forecast too.
    season : int or str, optional
        Steps in a season, or a column of them. The default is the calendar's.
    known_covariates : sequence of str, optional
        Columns that are known in advance, such as planned prices or a category.
    past_covariates : sequence of str, optional
        Columns that are known only up to the origin.
    keep : sequence of str, optional
        Further columns to carry into the result.
    fill : {"last", "nan"}, default "last"
        What your own models see at a step with no value.
    target : {"value", "variance"}, optional
        With "variance", the history holds returns, and their squares are forecast.
    vintage : {"latest", "first"} or int, default "latest"
        Which release of revised actuals to score against. Each origin sees only what had been published.
    cluster : str or distributed.Client, optional
        A Dask scheduler to fit on.
    timeout : float, optional
        Seconds after which a fit fails.
    resume : path, optional
        A file that keeps finished work, so that a later run does only the rest.
    progress : bool, optional
        Whether to show progress bars. The default is to do so on a terminal.
    columns : dict, optional
        The column that has each role, such as `{"actual": "sales"}`.
    **reading
        How the history is read, as for `load`: `absent_actuals`, `totals`, `dates` and so on.

    Returns
    -------
    Forecasts
        A row for each series, origin and target, which `score` and `compare` take.

    Examples
    --------
    >>> import numpy as np, polars as pl, tsevaluate as tse
    >>> history = pl.DataFrame({"time": range(1, 9), "actual": [3, 5, 4, 6, 5, 7, 6, 8]})
    >>> models = {"naive": "naive", "median": lambda y, h: np.full(h, np.median(y))}
    >>> tse.score(tse.backtest(history, models, tse.RollingOrigin(h=2, n_origins=2)), "mae").rows()
    [('naive', 1.0), ('median', 1.75)]
    """
    if not isinstance(splits, RollingOrigin):
        raise InputError(
            f"splits must be a tse.RollingOrigin, such as RollingOrigin(h=7, n_origins=12), not {splits!r}."
        )
    splits, n_jobs = splits.for_history(), check_n_jobs(n_jobs)
    _check_workers(n_jobs, cluster, timeout)
    check_choice("way to fill gaps", fill, ("last", "nan"))
    models, known, past = _by_name(models), tuple(as_list(known_covariates)), tuple(as_list(past_covariates))
    if both := set(known) & set(past):
        raise InputError(f"{listing(sorted(both))} cannot be both a known and a past covariate. Choose one.")
    source, releases = _read(history, {"columns": columns, "vintage": vintage, **reading})
    _refuse_unknown_columns(source, [*known, *past], [*source.extras, *source.keys.columns])
    _refuse_unknown_columns(source, as_list(keep), list(source.extras))
    text, levels = tuple(name for name in (*known, *past) if is_text(source, name)), _levels(quantiles)
    garch_gets_returns = any(map(_is_garch, models.values())) and bool((source.actual < 0).any())
    # `declared` is what the user asked to give the models. Those of a variance are given the signed returns as well.
    if _target(source, models, target, levels, garch_gets_returns) == "variance":
        declared = Given(season, levels, known, past, fill, text)
        given = replace(declared, past=tuple(dict.fromkeys([*past, "returns"])))
        source, releases = _squared(source, releases)
    else:
        given = declared = Given(season, levels, known, past, fill, text, garch_gets_returns)
    resolved = {name: resolve(name, model, given) for name, model in models.items()}
    refuse_unused(resolved, declared, splits.refit)
    notes = [*covariate_notes(resolved, declared), *blank_covariate_notes(source, [*known, *past], fill)]
    carried = _carried(source, as_list(keep))
    if taken := set(models) & {"series", "origin", "time", "actual", "h", "horizon", *source.keys.columns, *carried}:
        raise InputError(f"{listing(sorted(taken))} is a column of the table already. Give the model another name.")
    plan = make_plan(source, releases, splits, carried)
    shown = sys.stderr.isatty() if progress is None else progress
    with ExitStack() as stack:
        in_this_process = n_jobs == 1 and cluster is None and timeout is None
        processes = None if in_this_process else stack.enter_context(open_processes(n_jobs, cluster))
        store = stack.enter_context(open_store(resume)) if resume else None
        advance = stack.enter_context(_progress_bars(shown, len(plan.series)))
        table = Runner(plan, given, processes, timeout, store, advance).run(resolved)
    table = replace(table, notes=(*table.notes, *notes))
    for note in table.notes[len(source.notes) :]:
        warnings.warn(note, LeftOutWarning, stacklevel=2)
    return table


def _check_workers(n_jobs: int, cluster: Any, timeout: Any) -> None:
    if cluster is not None and n_jobs != 1:
        raise InputError("A cluster has its own number of workers. Give --jobs or --cluster, but not both.")
    is_number = isinstance(timeout, Real) and not isinstance(timeout, bool)
    if timeout is not None and not (is_number and 0 < timeout <= _MOST_SECONDS):
        raise InputError(f"--timeout is the seconds that a fit may take, above 0 and up to a million, not {timeout!r}.")


def _by_name(models: Any) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        models = {_own_name(model): model for model in listed}
        if len(models) < len(listed):
            raise InputError('Two models have the same name. Name each in a dict: {"first": ..., "second": ...}.')
    if not models or not all(isinstance(name, str) and name.strip() for name in models):
        raise InputError('Give one or more models, each named by text, such as {"naive": "naive", "mine": function}.')
    return dict(models)


def _own_name(model: Any) -> str:
    """The text given, a `Baseline`'s rule, a function's name or else the class's. A lambda is called "lambda"."""
    name = model if isinstance(model, str) else getattr(model, "rule", getattr(model, "__name__", type(model).__name__))
    return name.strip("<>")


def _read(history: Any, loading: Mapping[str, Any]) -> tuple[Forecasts, Outcomes | None]:
    if unusable := [f"{name}=" for name in ("h", "sort_quantiles") if name in loading]:
        raise InputError(f"{' and '.join(unusable)} cannot apply to a history alone. Remove it.")
    joining = join_options(loading)
    source, releases = history_with_releases(read_all(None, _as_table(history), read_options(loading)), joining)
    return replace(source, pandas=is_pandas(history)), releases


def _as_table(history: Any) -> Any:
    """Bare numbers are one series, at times 1, 2, 3 and so on."""
    listed = isinstance(history, list | tuple) and all(isinstance(value, Real) for value in history)
    if listed or isinstance(history, pl.Series) or (isinstance(history, np.ndarray) and history.ndim == 1):
        return pl.DataFrame({"time": np.arange(1, len(history) + 1), "actual": np.asarray(history)})
    return history


def _levels(quantiles: Any) -> tuple[float, ...]:
    for level in as_list(quantiles):
        check_share("A quantile level", level)
    return tuple(sorted({round(float(level), 9) for level in as_list(quantiles)}))


def _refuse_unknown_columns(source: Forecasts, wanted: Sequence[str], present: Sequence[str]) -> None:
    for name in wanted:
        if name not in present:
            raise InputError(f"{source.name}: {unknown('further column', name, present)}")


def _carried(source: Forecasts, keep: Sequence[str]) -> list[str]:
    """The columns to hand on. Other numbers stay behind, because `load` would read them back as forecasts."""
    return [
        name
        for name, column in source.extras.items()
        if name in keep or name in names.EXTRA_ROLES or names.is_no_forecast(name) or not column.dtype.is_numeric()
    ]


def _is_garch(model: Any) -> bool:
    return isinstance(model, str) and model.strip().lower() == "garch"


def _target(
    source: Forecasts, models: Mapping[str, Any], target: str | None, levels: Sequence[float], garch_gets_returns: bool
) -> str:
    """What is forecast: "value" or "variance".

    Given returns, GARCH forecasts their quantiles if any are asked for. Otherwise it forecasts their variance, and the
    other models must too. That is assumed only where all of them are built in.
    """
    if target is not None:
        check_choice("target", target, ("value", "variance"))
    if target == "variance" or not garch_gets_returns or levels:
        return target or "value"
    if target is None and all(isinstance(model, str | Baseline) for model in models.values()):
        return "variance"
    raise InputError(
        f'"garch" forecasts variance, and {source.name} holds returns. Add --target variance: every model then gets '
        "squared returns, and is scored on them. For quantiles of the returns, add --quantile LEVEL."
    )


def _squared(source: Forecasts, releases: Outcomes | None) -> tuple[Forecasts, Outcomes | None]:
    if releases is not None:
        extras = {**releases.extras, "returns": pl.Series("returns", releases.value)}
        releases = replace(releases, value=np.square(releases.value), extras=extras)
    extras, notes = {**source.extras, "returns": pl.Series("returns", source.actual)}, (*source.notes, SQUARED_NOTE)
    return replace(source, actual=np.square(source.actual), extras=extras, notes=notes, variances=True), releases


@contextmanager
def _progress_bars(shown: bool, cells: int) -> Iterator[Callable[[str, int], None]]:
    """Yields the function that moves a model's bar on."""
    if not shown:
        yield lambda model, done: None
        return
    from rich import progress
    from rich.console import Console

    parts = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    label, bars = progress.TextColumn("{task.description}", markup=False), {}
    with progress.Progress(label, *parts, console=Console(stderr=True), redirect_stdout=False) as display:

        def advance(model: str, done: int) -> None:
            if model not in bars:
                bars[model] = display.add_task(model, total=cells)
            display.advance(bars[model], done)

        yield advance
