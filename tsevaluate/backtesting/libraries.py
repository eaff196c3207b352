"""The models of statsforecast, sktime and darts, each called in its own library's way.

They are recognised by their methods, so none of these libraries is imported unless the user has.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.backtesting.forecasters import Abilities, has_fit_and_predict, parameters

Covariates = Mapping[str, np.ndarray]
Forecast = dict[str | float, Any]

_NEARLY_NO_WIDTH = 0.001  # percent: a whole StatsForecast gives its median only as the end of an interval
_DARTS_SAMPLES = 2000  # the level of a sampled median is then off by about 0.01


def _informative(past: Covariates, future: Covariates) -> list[str]:
    """The known covariates that have varied. One that has not teaches nothing, and makes a regression singular."""
    return [name for name in future if np.ptp(past[name]) != 0]


class StatsForecastModel:
    def __init__(self, model: Any) -> None:
        self.model = model
        regression = getattr(model, "trend_forecaster", model)  # MSTL hands its covariates on
        # MFLES regresses on X, though its `uses_exog` says otherwise.
        known = getattr(regression, "uses_exog", True) or type(regression).__name__.endswith("MFLES")
        self.abilities = Abilities(known=known, quantiles=True)

    def fit(self, y: np.ndarray, past: Covariates, future: Covariates) -> None:
        self._columns = _informative(past, future) if self.abilities.known else []
        self.model.fit(y, **self._regressors(past))

    def predict(self, h: int, future: Covariates, quantiles: Sequence[float]) -> Forecast:
        widths = {level: round(abs(200 * level - 100), 7) for level in quantiles}
        intervals = {"level": sorted(set(widths.values()))} if widths else {}
        made = self.model.predict(h, **self._regressors(future), **intervals)
        forecast: Forecast = {"mean": made["mean"]}
        for level, width in widths.items():
            forecast[level] = made[f"{'lo' if level < 0.5 else 'hi'}-{width}"]
        return forecast

    def _regressors(self, covariates: Covariates) -> dict[str, np.ndarray]:
        return {"X": np.column_stack([covariates[name] for name in self._columns])} if self._columns else {}


class SktimeModel:
    def __init__(self, model: Any) -> None:
        self.model, tags = model, model.get_tags()
        known = tags.get("capability:exogenous", not tags.get("ignores-exogeneous-X"))  # its older name
        self.abilities = Abilities(known=bool(known), quantiles=bool(tags.get("capability:pred_int")))
        self._fits_each_step = bool(tags.get("requires-fh-in-fit"))

    def fit(self, y: np.ndarray, past: Covariates, future: Covariates, longest: int) -> None:
        import pandas as pd

        self._columns, self._seen = _informative(past, future) if self.abilities.known else [], len(y)
        self._fitted_steps = longest if self._fits_each_step else None
        steps = list(range(1, longest + 1)) if self._fits_each_step else None
        self.model.fit(pd.Series(y), X=self._regressors(past, pd.RangeIndex(len(y))), fh=steps)

    def predict(self, h: int, future: Covariates, quantiles: Sequence[float]) -> Forecast:
        import pandas as pd

        count = self._fitted_steps or h
        # Steps past `h` are asked for only because they were fitted. Their covariates are filler.
        padded = {name: np.pad(values, (0, count - h), "edge") for name, values in future.items()}
        regressors = self._regressors(padded, pd.RangeIndex(self._seen, self._seen + count))
        ahead = {"fh": list(range(1, count + 1)), "X": regressors}
        made: Forecast = {"mean": np.asarray(self.model.predict(**ahead))[:h]}
        if quantiles:
            table = self.model.predict_quantiles(**ahead, alpha=list(quantiles))
            made |= dict(zip(quantiles, np.asarray(table, float)[:h].T, strict=True))
        return made

    def _regressors(self, covariates: Covariates, index: Any) -> Any:
        import pandas as pd

        return pd.DataFrame({name: covariates[name] for name in self._columns}, index) if self._columns else None


class DartsModel:
    def __init__(self, model: Any) -> None:
        self.model = model.untrained_model()
        past = model.supports_past_covariates
        known = model.supports_future_covariates or past
        self.abilities = Abilities(known=known, past=past, quantiles=model.supports_probabilistic_prediction)

    def fit(self, y: np.ndarray, past: Covariates, future: Covariates) -> None:
        ahead = future if self.model.supports_future_covariates else {}
        self._known = list(ahead)
        lagged = [name for name in past if name not in ahead] or list(past)
        self._lagged = lagged if self.abilities.past else []
        self.model.fit(_time_series({"y": y}), **self._covariates(past, future))

    def predict(self, h: int, past: Covariates, future: Covariates, quantiles: Sequence[float]) -> Forecast:
        return self._predict(h, self._covariates(past, future), quantiles)

    def _predict(self, h: int, given: dict[str, Any], quantiles: Sequence[float]) -> Forecast:
        if "random_state" in parameters(self.model.predict):
            given["random_state"] = 0
        # A model with a likelihood has no point forecast: asked for one, it returns a single random draw.
        only_draws = getattr(self.model, "likelihood", None) is not None
        made: Forecast = {} if only_draws else {"mean": self.model.predict(h, **given).values()[:, 0]}
        if quantiles or only_draws:
            draws = self.model.predict(h, num_samples=_DARTS_SAMPLES, **given).all_values()[:, 0]
            made = {"mean": draws.mean(axis=1), **made, **{q: np.quantile(draws, q, axis=1) for q in quantiles}}
        return made

    def _covariates(self, past: Covariates, future: Covariates) -> dict[str, Any]:
        lagged = _time_series({name: past[name] for name in self._lagged})
        known = _time_series({name: np.append(past[name], future[name]) for name in self._known})
        both = {"past_covariates": lagged, "future_covariates": known}
        return {keyword: series for keyword, series in both.items() if series is not None}


class GlobalDartsModel(DartsModel):
    """One that takes past covariates. Those end at the origin, so between refits it forecasts from the new values."""

    def predict(  # type: ignore[override]
        self, h: int, y: np.ndarray, past: Covariates, future: Covariates, quantiles: Sequence[float]
    ) -> Forecast:
        return self._predict(h, self._covariates(past, future) | {"series": _time_series({"y": y})}, quantiles)


def _time_series(columns: Covariates) -> Any:
    from darts import TimeSeries  # type: ignore[import-not-found]

    return TimeSeries.from_values(np.column_stack(list(columns.values())), columns=list(columns)) if columns else None


class NixtlaPanel:
    """A `StatsForecast` or an `MLForecast`, which takes its covariates as `X_df` and its quantiles as `level`."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, frame: Any, future: Any = None) -> None:
        # Unless told, mlforecast takes every covariate to be fixed for each series.
        varying = future is not None and "static_features" in parameters(self.model.fit)
        static = [name for name in frame.columns if name not in (*future.columns, "y")] if varying else None
        self.model.fit(frame, **({"static_features": static} if varying else {}))

    def predict(self, h: int, future: Any = None, quantiles: Sequence[float] = ()) -> Any:
        return self._predict(h, future, quantiles)

    def _predict(self, h: int, future: Any, quantiles: Sequence[float], **more: Any) -> Any:
        widths = {round(abs(200 * level - 100), 7) or _NEARLY_NO_WIDTH for level in quantiles}
        levels = [int(width) if width.is_integer() else width for width in sorted(widths)]
        made = self.model.predict(h, X_df=future, level=levels or None, **more)
        for name in [name for name in made.columns if name.endswith(f"-hi-{_NEARLY_NO_WIDTH}")]:
            renamed = {name: name.replace(f"-hi-{_NEARLY_NO_WIDTH}", "-q0.5")}
            made = made.rename(renamed) if isinstance(made, pl.DataFrame) else made.rename(columns=renamed)
        return made


class UpdatedNixtlaPanel(NixtlaPanel):
    """One that can forecast from newer values than it was fitted on."""

    def predict(self, h: int, future: Any = None, quantiles: Sequence[float] = (), new_df: Any = None) -> Any:
        return self._predict(h, future, quantiles, new_df=new_df)


def is_nixtla_panel(model: Any) -> bool:
    return has_fit_and_predict(model) and {"h", "X_df", "level"} <= set(parameters(model.predict))


def panel_from_library(model: Any) -> Any:
    if not is_nixtla_panel(model):
        return model
    return UpdatedNixtlaPanel(model) if "new_df" in parameters(model.predict) else NixtlaPanel(model)


def from_library(model: Any) -> StatsForecastModel | SktimeModel | DartsModel | None:
    if isinstance(model, type) or not has_fit_and_predict(model):
        return None
    if hasattr(model, "supports_future_covariates"):
        return GlobalDartsModel(model) if model.supports_past_covariates else DartsModel(model)
    keywords = set(parameters(model.predict))
    if hasattr(model, "get_tags") and "fh" in keywords:
        return SktimeModel(model)
    return StatsForecastModel(model) if {"h", "X", "level"} <= keywords else None
