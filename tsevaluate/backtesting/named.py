"""Statistical models by name. Their libraries are slow to import, so each loads when it is first fitted."""

import importlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from tsevaluate.errors import InputError

Forecast = dict[str | float, np.ndarray]
_LONGEST_ARIMA_SEASON = 24  # beyond it, a seasonal state space takes minutes a fit


@contextmanager
def _library(module: str) -> Iterator[Any]:
    """Thousands of fits would print thousands of convergence warnings. Importing first lets this filter win."""
    loaded = importlib.import_module(module)
    with warnings.catch_warnings(action="ignore"):
        yield loaded


def _require(y: np.ndarray, least: int) -> None:
    if len(y) < least:
        raise InputError(f"the history is too short: {len(y)} values, and this model needs {least}")


def _is_seasonal(y: np.ndarray, season: int) -> bool:
    """The M4 competition's test: is the autocorrelation at one season significant at 10%?"""
    if season == 1 or len(y) < max(2 * season, 10 + season) or not np.ptp(y):
        return False
    centred = y - y.mean()
    acf = np.array([centred[lag:] @ centred[:-lag] for lag in range(1, season + 1)]) / (centred @ centred)
    return bool(abs(acf[-1]) > 1.645 * np.sqrt((1 + 2 * acf[:-1] @ acf[:-1]) / len(y)))


def _normal(mean: Any, variance: Any, quantiles: Sequence[float]) -> Forecast:
    mean, spread = np.asarray(mean), np.sqrt(np.asarray(variance))
    return {"mean": mean, **{level: mean + ndtri(level) * spread for level in quantiles}}


class Ets:
    """Additive exponential smoothing: seasonal if the history is, and with a damped trend if AICc prefers one."""

    library = "statsmodels.tsa.exponential_smoothing.ets"

    def fit(self, y: np.ndarray, season: int) -> None:
        _require(y, 4)
        shared: dict[str, Any] = {"initialization_method": "heuristic" if len(y) >= 10 else "estimated"}
        if _is_seasonal(y, season):
            shared |= {"seasonal": "add", "seasonal_periods": season}
        forms = [shared, shared | {"trend": "add", "damped_trend": True}][: 1 + (len(y) >= 10 and np.ptp(y) > 0)]
        with _library(self.library) as ets:
            fits = [ets.ETSModel(y, **form).fit(disp=False) for form in forms]
            best = int(np.argmin([fit.aicc for fit in fits]))
        self._form, self._parameters = forms[best], fits[best].params

    def predict(self, h: int, y: np.ndarray, quantiles: Sequence[float]) -> Forecast:
        import pandas as pd

        with _library(self.library) as ets:
            fit = ets.ETSModel(pd.Series(y) if quantiles else y, **self._form).smooth(self._parameters)
            if not quantiles:
                return {"mean": fit.forecast(h)}
            ahead = fit.get_prediction(len(y), len(y) + h - 1)
            return _normal(ahead.predicted_mean, ahead.var_pred_mean, quantiles)


class Arima:
    """ARIMA(1,1,1), or the airline model (0,1,1)(0,1,1) if the history is seasonal."""

    library = "statsmodels.tsa.arima.model"

    def fit(self, y: np.ndarray, season: int) -> None:
        _require(y, 6)
        seasonal = season <= _LONGEST_ARIMA_SEASON and _is_seasonal(y, season)
        orders = {"order": (0, 1, 1), "seasonal_order": (0, 1, 1, season)} if seasonal else {"order": (1, 1, 1)}
        with _library(self.library) as arima:
            self._fit = arima.ARIMA(y, **orders).fit(cov_type="none")

    def predict(self, h: int, y: np.ndarray, quantiles: Sequence[float]) -> Forecast:
        with _library(self.library):
            ahead = self._fit.apply(y).get_forecast(h)
            return _normal(ahead.predicted_mean, ahead.var_pred_mean, quantiles)


class Theta:
    """Assimakopoulos and Nikolopoulos (2000)."""

    library = "statsmodels.tsa.forecasting.theta"

    def __call__(self, y: np.ndarray, h: int, season: int, quantiles: Sequence[float]) -> Forecast:
        _require(y, 4)
        if not np.ptp(y):  # statsmodels would fit its trend line to the constant, and find a slope
            return _normal(np.full(h, y[0]), 0.0, quantiles)
        with _library(self.library) as theta:
            fit = theta.ThetaModel(y, period=season, deseasonalize=_is_seasonal(y, season), use_test=False).fit()
            mean = fit.forecast(h)
            spread = (fit.prediction_intervals(h, alpha=0.05)["upper"] - mean) / ndtri(0.975) if quantiles else 0.0
        return _normal(mean, spread**2, quantiles)


class Garch:
    """The variance of zero-mean returns under GARCH(1,1) (Bollerslev, 1986). `y` holds their squares."""

    library = "arch"

    def fit(self, y: np.ndarray) -> None:
        _require(y, 30)
        self._unit = y.mean()  # the optimiser needs a variance near 1
        with _library(self.library) as arch:
            self._parameters = self._model(arch, y).fit(disp="off", show_warning=False).params

    def predict(self, h: int, y: np.ndarray) -> np.ndarray:
        with _library(self.library) as arch:
            return self._unit * self._model(arch, y).forecast(self._parameters, horizon=h).variance.to_numpy()[-1]

    def _model(self, arch: Any, y: np.ndarray) -> Any:
        return arch.arch_model(np.sqrt(y / self._unit), mean="Zero", rescale=False)


NAMED = {"ets": Ets, "arima": Arima, "theta": Theta, "garch": Garch}


def made_ready(model: object) -> AbstractContextManager[object]:
    """Import ahead of the first fit, so that its time is the fit's alone, and hold linear algebra to one thread.

    These matrices are tiny. More threads only spin, and on a busy machine that makes a fit several times slower.
    """
    if not isinstance(model, Ets | Arima | Theta | Garch):
        return nullcontext()
    return _threads(model.library).limit(limits=1)


@cache
def _threads(library: str) -> Any:
    from threadpoolctl import ThreadpoolController

    importlib.import_module(library)
    return ThreadpoolController()
