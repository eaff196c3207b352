"""A scikit-learn regressor as a forecaster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsevaluate.backtesting.forecasters import has_fit_and_predict, parameters
from tsevaluate.errors import InputError

Covariates = Mapping[str, np.ndarray]


@dataclass
class Lags:
    """Regress each value on earlier ones, and forecast a step at a time, feeding the forecasts back.

    A known covariate enters at the target's own time. Any other enters lagged by the whole horizon, so that it is
    never needed past the origin.

    Parameters
    ----------
    regressor : object
        With `fit(X, y)` and `predict(X)`, as in scikit-learn. Any earlier fit is discarded.
    lags : int or sequence of int, optional
        How many lags, or which. The default is one season, and at least 3.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> import polars as pl, tsevaluate as tse
    >>> line = pl.DataFrame({"time": range(20), "actual": range(0, 40, 2)})
    >>> made = tse.backtest(line, {"ar": tse.Lags(LinearRegression(), 1)}, tse.RollingOrigin(h=2, n_origins=1))
    >>> made.models["ar"].round()
    array([36., 38.])
    """

    regressor: Any
    lags: int | Sequence[int] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.regressor, type) or not has_fit_and_predict(self.regressor):
            raise InputError(f"Lags takes a regressor object, with fit(X, y) and predict(X), not {self.regressor!r}.")
        given = np.atleast_1d(1 if self.lags is None else self.lags)
        if given.dtype.kind not in "iu" or (given < 1).any():
            raise InputError(f"lags must be a whole number, 1 or more, or a list of them, not {self.lags!r}.")
        if hasattr(self.regressor, "__sklearn_clone__"):  # with `warm_start`, an earlier fit would bring the future in
            self.regressor = self.regressor.__sklearn_clone__()

    def fit(self, y: np.ndarray, season: int, past: Covariates, future: Covariates, reach: int) -> None:
        lags = max(season, 3) if self.lags is None else self.lags
        self._lags = np.array(lags) if np.ndim(lags) else np.arange(1, np.max(lags) + 1)
        self._delays = {name: 0 if name in future else reach for name in past}
        skip = max([self._lags.max(), *self._delays.values()])
        if len(y) <= skip:
            raise InputError(f"the history is too short: {len(y)} values, for lags up to {skip}")
        columns = [past[name][skip - delay : len(y) - delay] for name, delay in self._delays.items()]
        table = np.column_stack([sliding_window_view(y, skip + 1)[:, skip - np.append(0, self._lags)], *columns])
        table = table[~np.isnan(table).any(axis=1)]
        self.regressor.fit(table[:, 1:], table[:, 0])

    def predict(self, h: int, y: np.ndarray, past: Covariates, future: Covariates) -> np.ndarray:
        path = np.append(y, np.empty(h))
        columns = {name: np.append(values, future.get(name, ())) for name, values in past.items()}
        for at in range(len(y), len(path)):
            row = [*path[at - self._lags], *(columns[name][at - delay] for name, delay in self._delays.items())]
            path[at] = np.ravel(self.regressor.predict(np.array([row])))[0]
        return path[len(y) :]


def is_regressor(model: Any) -> bool:
    """Whether an object follows scikit-learn's `fit(X, y)`."""
    return not isinstance(model, type) and hasattr(model, "fit") and list(parameters(model.fit))[:2] == ["X", "y"]
