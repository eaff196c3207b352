"""GARCH as a forecaster. Its library is slow to import, so it loads when it is first needed."""

import importlib
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tsevaluate.errors import InputError

_FEWEST_VALUES = 30
_RECENT_RETURNS = 1000  # that give the quantiles, as the weight of the tails changes over the years


@dataclass
class Garch:
    """Zero-mean GARCH(1,1) (Bollerslev, 1986). It forecasts squared returns, or with `of_returns` the returns.

    A quantile is the forecast volatility times that quantile of recent returns, each over its own volatility
    (filtered historical simulation). Normal quantiles would be breached too often, as returns have heavy tails.
    """

    of_returns: bool = False

    def fit(self, y: np.ndarray) -> None:
        if len(y) < _FEWEST_VALUES:
            raise InputError(f"the history is too short: {len(y)} values, and this model needs {_FEWEST_VALUES}")
        self._unit = np.sqrt(np.mean(self._returns(y) ** 2))  # the optimiser needs a variance near 1
        if self._unit == 0:
            raise InputError("every return so far is zero")
        with warnings.catch_warnings(action="ignore"):  # thousands of fits would print thousands of them
            self._parameters = self._model(y).fit(disp="off", show_warning=False).params

    def predict(self, h: int, y: np.ndarray, quantiles: Sequence[float]) -> dict[str | float, np.ndarray]:
        from scipy.special import ndtri

        with warnings.catch_warnings(action="ignore"):
            fit = self._model(y).fix(self._parameters)
            variance = self._unit**2 * fit.forecast(horizon=h).variance.to_numpy()[-1]
        levels, shocks = np.array(quantiles), np.asarray(fit.std_resid)[-_RECENT_RETURNS:]
        if self.of_returns:
            mean, spread = np.zeros(h), np.outer(_quantiles(shocks, levels, ndtri(levels)), np.sqrt(variance))
        else:
            mean, spread = variance, np.outer(_quantiles(shocks**2, levels, ndtri((1 + levels) / 2) ** 2), variance)
        return {"mean": mean, **dict(zip(quantiles, spread, strict=True))}

    def _returns(self, y: np.ndarray) -> np.ndarray:
        return y if self.of_returns else np.sqrt(y)

    def _model(self, y: np.ndarray) -> Any:
        from arch import arch_model

        return arch_model(self._returns(y) / self._unit, mean="Zero", rescale=False)


def _quantiles(sample: np.ndarray, levels: np.ndarray, if_normal: np.ndarray) -> np.ndarray:
    """The sample's quantiles. A level beyond the sample's reach takes the normal one, where that is further out."""
    found, reach = np.quantile(sample, levels, method="weibull"), 1 / (len(sample) + 1)
    found = np.where(levels < reach, np.minimum(found, if_normal), found)
    return np.where(levels > 1 - reach, np.maximum(found, if_normal), found)


def ready_for_garch() -> AbstractContextManager[object]:
    """Import ahead of the first fit, so that its time is the fit's alone, and hold linear algebra to one thread.

    These matrices are tiny. More threads only spin, and on a busy machine that makes a fit several times slower.
    """
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    importlib.import_module("arch")
    return ThreadpoolController()
