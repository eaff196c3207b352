"""From features to a signal: refit a model as time passes, on the labels that were known by then."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import polars as pl

from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.backtesting.timeline import Timeline
from tsevaluate.errors import InputError, LeftOutWarning, listing, unknown
from tsevaluate.io.layouts.names import is_id
from tsevaluate.stats.inputs import check_choice, check_count

PREDICTION = "prediction"
_MOST_SKIPPED = 0.05  # the share of the rows to predict that may lack a feature without a warning
Fold = tuple[np.ndarray, np.ndarray]  # the dates to train on and the dates to predict, as steps from 0


def walk_forward(
    model: Any,
    features: Any,
    labels: Any,
    splits: Any,
    *,
    label_horizon: int | None = None,
    min_history: int | None = None,
    dates: str | None = None,
    missing: Literal["skip", "pass"] = "skip",
    method: Literal["predict", "predict_proba", "decision_function"] = "predict",
) -> Any:
    """Out-of-sample predictions, each from a model that was fitted only on labels known at its date.

    Parameters
    ----------
    model : estimator
        Anything with scikit-learn's `fit` and `predict`. A fresh copy is fitted each time.
    features : frame, array or mapping
        A row for each date and asset, which are in the index or in columns. Or a date-by-asset frame for each feature.
    labels : series, frame, array or str
        What followed each row, such as its next five days' return: by row, date by asset, or as a column's name.
    splits : RollingOrigin, int or scikit-learn splitter
        When to refit, counted in the features' distinct dates. A number refits every so many dates from `min_history`
        on. `RollingOrigin` counts back from the end, so its refits move as dates are added.
    label_horizon : int, optional
        How many of those dates a label looks ahead. Give it here, or as the `purge` of a `RollingOrigin`.
    min_history : int, optional
        Where `splits` is a number: the dates that the first fit learns from. The default is that number.
    dates : str, optional
        The column or index level of times, where the values do not show it.
    missing : {"skip", "pass"}
        Whether a row that lacks a feature is left out, or passed to a model that can take it.
    method : {"predict", "predict_proba", "decision_function"}
        With "predict_proba", the prediction is the chance of the higher of two classes.

    Returns
    -------
    series, frame or array
        Indexed as the features are, and missing where there is no prediction. `compare_signals` takes it as it is.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> x = np.arange(8.0)[:, None]
    >>> walk_forward(LinearRegression(), x, 2 * x[:, 0], 2, label_horizon=1, min_history=3).round(6).tolist()
    [nan, nan, nan, 6.0, 8.0, 10.0, 12.0, 14.0]
    """
    check_choice("treatment of missing features", missing, ("skip", "pass"))
    check_choice("method", method, ("predict", "predict_proba", "decision_function"))
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, method)):
        raise InputError(f"model must be an estimator with fit and {method}, such as Ridge(), not {model!r}.")
    horizon = _label_horizon(splits, label_horizon)
    table = _as_table(features)
    dates = getattr(splits, "dates", None) if dates is None else dates
    steps, keys = _steps_and_keys(table, dates, labels if isinstance(labels, str) else None)
    X, y = _features_and_labels(table, keys, labels)
    usable = X.notna().all(axis=1).to_numpy() if missing == "skip" else np.ones(len(X), bool)
    given = X.to_numpy() if isinstance(features, np.ndarray) else X

    in_order, labelled = np.argsort(steps, kind="stable"), usable & ~np.isnan(y)
    predictions, wanted = np.full(len(X), np.nan), np.zeros(len(X), bool)
    for train_steps, test_steps in _folds(splits, int(steps.max()) + 1, horizon, min_history):
        train = in_order[(np.isin(steps, train_steps) & labelled)[in_order]]
        tested = np.isin(steps, test_steps)
        test = np.flatnonzero(tested & usable)
        if len(train):
            wanted |= tested
        if len(train) and len(test):
            fitted = _fitted(model, given.take(train, axis=0), y[train])
            predictions[test] = _predict(fitted, given.take(test, axis=0), method)
    _check_coverage(X, wanted, usable)
    return _like(features, table, keys, predictions)


def _label_horizon(splits: Any, stated: int | None) -> int:
    purge = getattr(splits, "purge", 0)
    if stated is None and not purge:
        raise InputError(
            "Say how far the labels look ahead, or the model would learn from outcomes that were not yet known. For "
            "the return over the next 5 dates, give label_horizon=5, or RollingOrigin(..., purge=5)."
        )
    return int(purge) if stated is None else max(purge, check_count("label_horizon", stated, 1))


def _folds(splits: Any, count: int, horizon: int, min_history: int | None) -> Iterator[Fold]:
    """A label that looks `horizon` dates ahead is known at the end of the last of them."""
    steps = np.arange(count)
    if not hasattr(splits, "split") or isinstance(splits, str):
        every = check_count("splits, if it is no RollingOrigin,", splits, 1)
        least = every if min_history is None else check_count("min_history", min_history, 1)
        for first in range(least + horizon - 1, count, every):
            yield steps[: first - horizon + 1], steps[first : first + every]
        return
    if min_history is not None:
        raise InputError("min_history is for splits that are a number. Set the first window in the splitter itself.")
    if isinstance(splits, RollingOrigin):
        folds = list(replace(splits, purge=horizon, dates=None, refit=1).split(steps))
        for at in range(0, len(folds), splits.refit):
            yield folds[at][0], np.concatenate([test for _, test in folds[at : at + splits.refit]])
        return
    folds = list((replace(splits, dates=None) if hasattr(splits, "dates") else splits).split(steps))
    if any(train.max() >= test.min() for train, test in folds):
        raise InputError(
            f"{type(splits).__name__} trains on dates after those that it predicts, so nobody could have traded on "
            "its predictions. Use RollingOrigin, or the number of dates between refits."
        )
    for train, test in folds:
        yield train[train + horizon <= test.min()], test


def _stacked(wide: Any, name: str) -> pd.Series:
    """A date-by-asset frame, with a row for each date and asset."""
    if isinstance(wide, pl.DataFrame):
        times = [column for column, kind in wide.schema.items() if kind.is_temporal()]
        wide = wide.to_pandas().set_index(times) if times else None
    if not isinstance(wide, pd.DataFrame) or wide.index.nlevels > 1:
        raise InputError(f"{name} must be a frame with a row for each date and a column for each asset.")
    names = [wide.index.name or "time", wide.columns.name or "asset"]
    return pd.Series(wide.to_numpy().ravel(), pd.MultiIndex.from_product([wide.index, wide.columns], names=names))


def _as_table(features: Any) -> pd.DataFrame:
    if isinstance(features, Mapping):
        table = pd.DataFrame({name: _stacked(wide, f'The feature "{name}"') for name, wide in features.items()})
    elif isinstance(features, pl.DataFrame):
        table = features.to_pandas()
    elif isinstance(features, pd.DataFrame | pd.Series | np.ndarray) and features.ndim in (1, 2):
        table = pd.DataFrame(features)
    else:
        raise InputError("features must be a frame, an array, or a mapping from names to date-by-asset frames.")
    if table.empty:
        raise InputError("features is empty. Give a row for each date and asset, and a column for each feature.")
    return table


def _steps_and_keys(table: pd.DataFrame, dates: Any, label: str | None) -> tuple[np.ndarray, list[Any]]:
    """Each row's date as a step from 0, and the columns that name its date and asset, which are no features."""
    timeline = Timeline.of(table, None, None, dates)
    steps = np.empty(len(table), int)
    steps[timeline.rows] = np.repeat(np.arange(len(timeline)), np.diff(timeline.starts))
    if isinstance(timeline.starts, range):  # no times were found, so each row is one
        if table.index.nlevels > 1 or not (table.index.is_unique and table.index.is_monotonic_increasing):
            raise InputError('The index of features holds no dates, and is not in order. Name the times: dates="NAME".')
        return steps, []

    def is_time(values: Any) -> bool:
        return np.array_equal(pd.factorize(values, sort=True)[0], steps)

    if any(is_time(table.index.get_level_values(level)) for level in range(table.index.nlevels)) and (
        table.index.nlevels > 1 or table.index.name or table.index.dtype.kind not in "iu"
    ):
        times, in_index = [], table.index.nlevels > 1
    else:
        times = [name for name, own in table.items() if (own.dtype.kind != "f" or name == dates) and is_time(own)]
        in_index = False
    if in_index or len(timeline) == len(table):
        return steps, times
    names = [name for name, own in table.items() if own.dtype.kind not in "fb" and name not in (*times, label)]
    names = [name for name in names if not pd.MultiIndex.from_arrays([steps, table[name]]).has_duplicates]
    assets = [name for name in names if table[name].dtype.kind not in "iu" or is_id(str(name))]
    if not assets:
        raise InputError(
            "features has several rows for a date, and no column of names that tells them apart. Give one row for "
            'each date and asset, with the assets in the index or in a column such as "asset_id".'
        )
    return steps, [*times, assets[0]]


def _features_and_labels(table: pd.DataFrame, keys: list[Any], labels: Any) -> tuple[pd.DataFrame, np.ndarray]:
    X = table.drop(columns=keys)
    if isinstance(labels, str):
        if labels not in X.columns:
            raise unknown("column of labels", labels, X.columns)
        X, labels = X.drop(columns=labels), X[labels].array
    name = getattr(labels, "name", None)
    try:
        y = pd.Series(_by_row(labels, table, keys)).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise error if isinstance(error, InputError) else InputError(f"labels must hold numbers ({error}).") from None
    if len(y) != len(X) or np.isnan(y).all():
        raise InputError(
            f"features has {len(X):,} rows, and labels has {np.count_nonzero(~np.isnan(y)):,} values to go with them. "
            "Give both the same dates and assets."
        )
    if name in X.columns and X[name].dtype.kind in "fiub" and np.array_equal(X[name].astype(float), y, equal_nan=True):
        raise InputError(f'The labels are also the feature "{name}". Drop that column, or give labels="{name}".')
    floats = {column: own.to_numpy(float, na_value=np.nan) for column, own in X.items() if own.dtype.kind == "f"}
    for column, values in [*floats.items(), ("labels", y)]:
        if (infinite := np.isinf(values)).any():
            where = table.index[infinite.argmax()]
            raise InputError(f'"{column}" is infinite in row {where}. Correct it, or leave the cell empty.')
    return X, y


def _by_row(labels: Any, table: pd.DataFrame, keys: list[Any]) -> Any:
    """Labels that have dates or an index are matched by them, and others go by position."""
    if not isinstance(labels, pd.Series | pd.DataFrame | pl.DataFrame):
        return np.squeeze(np.asarray(labels))
    rows = table.set_index(keys, append=len(keys) == 1 and table.index.dtype.kind == "M").index if keys else table.index
    frame = labels.to_pandas() if isinstance(labels, pl.DataFrame) else pd.DataFrame(labels)
    if own_keys := [name for name in rows.names if name is not None and name in frame.columns]:
        frame = frame.set_index(own_keys, append=len(own_keys) < rows.nlevels and frame.index.dtype.kind == "M")
    if frame.shape[1] == 1 and not own_keys and frame.index.equals(table.index):
        return frame.iloc[:, 0].array
    if frame.shape[1] > 1 and not (rows.nlevels == 2 and frame.index.nlevels == 1):
        raise InputError(f"labels has the columns {listing(frame.columns)}. Keep the one to predict.")
    series = frame.iloc[:, 0] if frame.shape[1] == 1 else _stacked(frame, "labels")
    rows = rows if series.index.nlevels == rows.nlevels and (own_keys or rows.nlevels > 1) else table.index
    if series.index.has_duplicates or series.index.nlevels != rows.nlevels:
        raise InputError("labels cannot be matched with features. Give one label for each date and asset.")
    matched = series.reindex(rows)
    return (series.swaplevel().reindex(rows) if rows.nlevels == 2 and matched.isna().all() else matched).array


def _fresh(model: Any) -> Any:
    """A scikit-learn clone also forgets an earlier fit, which a warm start would carry into the past."""
    if not hasattr(model, "get_params"):
        return copy.deepcopy(model)
    from sklearn.base import clone

    return clone(model)


def _fitted(model: Any, X: Any, y: np.ndarray) -> Any:
    """Text goes to the model, which may encode it. If the fit then fails, the columns of text are named."""
    fitted = _fresh(model)
    try:
        fitted.fit(X, y)
    except (TypeError, ValueError) as error:
        if not (others := [name for name, own in pd.DataFrame(X).items() if own.dtype.kind not in "fiub"]):
            raise
        raise InputError(
            f"The model could not be fitted ({error}). These features are not numbers: {listing(others)}. Drop them, "
            "or encode them in a pipeline, as with OneHotEncoder."
        ) from error
    return fitted


def _predict(fitted: Any, X: Any, method: str) -> np.ndarray:
    values = np.asarray(getattr(fitted, method)(X), float).reshape(len(X), -1)
    if values.shape[1] != (2 if method == "predict_proba" else 1):
        raise InputError(
            f"The model's {method} gave {values.shape[1]} values a row. Give labels that are one number, or that have "
            "two classes in every training window."
        )
    return values[:, -1]


def _check_coverage(X: pd.DataFrame, wanted: np.ndarray, usable: np.ndarray) -> None:
    remedy = 'Fill in or drop that feature, or give missing="pass" for a model that takes missing values.'
    sparsest = X.isna().mean().idxmax() if not usable.all() else None
    if not (wanted & usable).any():
        cause = f' The feature "{sparsest}" is missing most often. {remedy}' if sparsest is not None else ""
        raise InputError(
            f"No date has earlier labels to learn from. Give more dates, or a shorter first window.{cause}"
        )
    # A row with no features at all is an asset that is not listed.
    if (skipped := np.mean(~usable[wanted & X.notna().any(axis=1).to_numpy()])) > _MOST_SKIPPED:
        message = f'{skipped:.0%} of the rows have no prediction, mostly for want of "{sparsest}". {remedy}'
        warnings.warn(LeftOutWarning(message), stacklevel=3)


def _like(features: Any, table: pd.DataFrame, keys: list[Any], predictions: np.ndarray) -> Any:
    if isinstance(features, np.ndarray):
        return predictions
    if isinstance(features, pl.DataFrame):
        column = pl.Series(PREDICTION, predictions, nan_to_null=True)
        return features.select(*keys, column) if keys else column
    series = pd.Series(predictions, table.index, name=PREDICTION)
    if not isinstance(features, Mapping):
        return table[keys].assign(**{PREDICTION: predictions}) if keys else series
    first, wide = next(iter(features.values())), series.unstack().reindex(columns=table.index.unique(1))
    if isinstance(first, pl.DataFrame):
        return pl.from_pandas(wide.reset_index()).cast({str(wide.index.name): first.schema[str(wide.index.name)]})
    return wide.rename_axis(index=first.index.name, columns=first.columns.name)
