"""`backtest`: from a history and some models to the table that `compare` judges."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import polars as pl

from tsevaluate.api.loading import ColumnRoles, load_history
from tsevaluate.api.scoring import as_list
from tsevaluate.backtesting.baseline import Baseline
from tsevaluate.backtesting.grid import Fill, blank_covariate_notes
from tsevaluate.backtesting.models import Given, covariate_notes, refuse_unused, resolve
from tsevaluate.backtesting.plan import make_plan
from tsevaluate.backtesting.runner import Runner
from tsevaluate.backtesting.saved import SQUARED_NOTE
from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.backtesting.store import open_store
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, LeftOutWarning, listing, unknown
from tsevaluate.io.layouts import names
from tsevaluate.parallel.jobs import check_n_jobs, open_processes
from tsevaluate.stats.inputs import check_choice, check_share

_MOST_SECONDS = 10**6  # within what a timer can wait on any system


def backtest(
    history: Any,
    models: Any,
    splits: RollingOrigin,
    n_jobs: int = 1,
    *,
    quantiles: Sequence[float] = (),
    season: int | str | None = None,
    known_covariates: Sequence[str] = (),
    past_covariates: Sequence[str] = (),
    keep: Sequence[str] = (),
    fill: Fill = "last",
    target: Literal["value", "variance"] | None = None,
    cluster: Any = None,
    timeout: float | None = None,
    resume: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    columns: ColumnRoles | None = None,
    **reading: Any,
) -> Forecasts:
    """How would these models have done? Forecast from each origin with only what was known there.

    `models` maps a name to a baseline's or a statistical model's name, a function `(y, h)`, an object with `fit(y)`
    and `predict(h)`, a scikit-learn regressor, or a `Panel`. A fit that fails, or takes over `timeout` seconds, is
    listed in `.failures`, with a `LeftOutWarning`, and the run goes on. docs/backtesting.md has every setting.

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
    source = load_history(_as_table(history), columns, **reading)
    given = declared = Given(season, _levels(quantiles), known, past, fill)
    if _forecasts_variance(source, models, target):
        source, given = _squared(source), replace(declared, past=tuple(dict.fromkeys([*past, "returns"])))
    resolved = {name: resolve(name, model, given) for name, model in models.items()}
    _refuse_strangers(source, [*known, *past, *as_list(keep)])
    refuse_unused(resolved, declared, splits.refit)
    notes = [*covariate_notes(resolved, known, past), *blank_covariate_notes(source, [*known, *past], fill)]
    carried = _carried(source, as_list(keep))
    if taken := set(models) & {"series", "origin", "time", "actual", "h", "horizon", *source.keys.columns, *carried}:
        raise InputError(f"{listing(sorted(taken))} is a column of the table already. Give the model another name.")
    plan = make_plan(source, splits, carried)
    shown = sys.stderr.isatty() if progress is None else progress
    with ExitStack() as stack:
        in_this_process = n_jobs == 1 and cluster is None and timeout is None
        processes = None if in_this_process else stack.enter_context(open_processes(n_jobs, cluster))
        store = stack.enter_context(open_store(resume)) if resume else None
        advance = stack.enter_context(_bars(shown, len(plan.series)))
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
    name = model if isinstance(model, str) else getattr(model, "rule", getattr(model, "__name__", type(model).__name__))
    return name.strip("<>")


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


def _refuse_strangers(source: Forecasts, wanted: Sequence[str]) -> None:
    for name in wanted:
        if name not in source.extras:
            raise InputError(f"{source.name}: {unknown('further column', name, source.extras)}")


def _carried(source: Forecasts, keep: Sequence[str]) -> list[str]:
    """The columns to hand on. Other numbers stay behind, because `load` would read them back as forecasts."""
    return [
        name
        for name, column in source.extras.items()
        if name in keep or name in names.EXTRA_ROLES or names.is_no_forecast(name) or not column.dtype.is_numeric()
    ]


def _forecasts_variance(source: Forecasts, models: Mapping[str, Any], target: str | None) -> bool:
    """GARCH forecasts a variance, which must never be scored against the returns themselves."""
    if target is not None:
        check_choice("target", target, ("value", "variance"))
    garch = any(isinstance(model, str) and model.strip().lower() == "garch" for model in models.values())
    if target == "variance" or not (garch and (source.actual < 0).any()):
        return target == "variance"
    if target is None and all(isinstance(model, str | Baseline) for model in models.values()):
        return True
    raise InputError(
        f'"garch" forecasts variance, and {source.name} holds returns. Add --target variance (target="variance"): '
        "every model then gets squared returns, and is scored on them."
    )


def _squared(source: Forecasts) -> Forecasts:
    extras = {**source.extras, "returns": pl.Series("returns", source.actual)}
    notes = (*source.notes, SQUARED_NOTE)
    return replace(source, actual=np.square(source.actual), extras=extras, notes=notes, variances=True)


@contextmanager
def _bars(shown: bool, cells: int) -> Iterator[Callable[[str, int], None]]:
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
