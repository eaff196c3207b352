"""From forecasts to the exposure wanted at each date. Row t uses nothing that was unknown at the end of period t."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsevaluate.errors import InputError
from tsevaluate.stats.inputs import check_choice, check_count
from tsevaluate.trading.costs import CostRates, across_assets
from tsevaluate.trading.market import Market, trailing_sums

MOST_PERIODS = 10**6
# The defaults of `window` (a quarter's trading days), `share` (the top and bottom fifths) and `max_leverage`.
USUAL_WINDOW, USUAL_SHARE, USUAL_LEVERAGE = 63, 0.2, 4.0
_IMPLAUSIBLE_LEVERAGE = 50  # weights that add up to this are in percent or in money
_ROUNDING = 1e-9  # so that a share of the assets that is a whole number is not rounded down
CALENDAR_PERIODS = ("week", "month", "quarter")
OWN_FUNCTION = "function"  # what a policy records in place of the user's function


@dataclass(frozen=True)
class Rule:
    """How forecasts become positions. docs/trading.md describes each setting."""

    rule: str | Callable[[np.ndarray], Any] = "sign"
    h: int = 1
    lag: int = 0
    band: float | None = None
    scale: float | None = None
    volatility_per_year: float | None = None
    window: int | None = None
    share: float | None = None
    max_leverage: float | None = None
    rebalance: int | str | None = None

    def __post_init__(self) -> None:
        if not callable(self.rule):
            check_choice("position rule", self.rule, RULES)
        if isinstance(self.rebalance, str):
            check_choice("rebalancing period", self.rebalance, CALENDAR_PERIODS)
        elif self.rebalance is not None:
            object.__setattr__(self, "rebalance", check_count("rebalance", self.rebalance, 1, MOST_PERIODS))
        for name, least in {"h": 1, "lag": 0, "window": 2}.items():
            if (count := getattr(self, name)) is not None:
                object.__setattr__(self, name, check_count(name, count, least, MOST_PERIODS))
        for name, (owner, needed, most) in OWN_SETTINGS.items():
            if (value := getattr(self, name)) is None:
                if needed and self.rule == owner:
                    raise InputError(f'The rule "{owner}" needs {name}. docs/trading.md gives its units.')
            elif self.rule != owner:
                raise InputError(f'{name} is a setting of the rule "{owner}". Choose that rule, or leave {name} out.')
            elif not isinstance(value, int | float | np.number) or not _in_range(name, value, most):
                raise InputError(f"{name} must be a number above 0 and at most {most:g}, not {value!r}.")

    @property
    def gives_weights(self) -> bool:
        """Whether exposures are shares of the whole capital already, not of one asset's part."""
        return callable(self.rule) or self.rule in ("long_short", "positions", "volatility_target")

    def exposures(self, forecast: np.ndarray, market: Market, costs: CostRates) -> np.ndarray:
        """What the rule wants to hold of each asset, by date. It is 0 where there is no forecast."""
        if callable(self.rule):
            wanted = _by_users_function(self.rule, forecast)
        else:
            wanted = RULES[self.rule](self, forecast, market, costs)
        absent = np.isnan(forecast) | np.isnan(wanted)
        return np.where(absent, 0.0, wanted) if absent.any() else wanted

    def at_target_volatility(self, weights: np.ndarray, rows: np.ndarray, market: Market) -> np.ndarray:
        """Scale the weights decided on these rows by the volatility that they would have had over the last window."""
        window, target = _window_and_target(self, market)
        if len(market.returns) < window:
            return weights
        windows = sliding_window_view(market.returns, window, axis=0)  # the first ends on row window - 1
        past = np.zeros((len(rows), window))
        for at in np.flatnonzero(rows >= window - 1).tolist():
            past[at] = weights[at] @ windows[rows[at] - window + 1]
        least = target * np.abs(weights).sum(axis=1) / (self.max_leverage or USUAL_LEVERAGE)
        volatility = np.maximum(past.std(axis=1, ddof=1), least)
        return np.asarray(weights * (target / np.where(volatility > 0, volatility, np.inf))[:, None])


def _in_range(setting: str, value: Any, most: float) -> bool:
    return bool(0 < value <= most or (setting == "band" and value == 0))


def _window_and_target(rule: Rule, market: Market) -> tuple[int, float]:
    """The periods that volatility is measured over, and the target volatility for one period."""
    yearly = rule.volatility_per_year or 0
    return rule.window or USUAL_WINDOW, yearly / market.per_period(yearly, "volatility_per_year") ** 0.5


def signs(values: np.ndarray) -> np.ndarray:
    """`np.sign` branches on each value, which is slow where signs change at random."""
    return ((values > 0).view(np.int8) - (values < 0).view(np.int8)).astype(float)


def _above_cost(rule: Rule, forecast: np.ndarray, _: Market, costs: CostRates) -> np.ndarray:
    """A tranche pays to open and to close, and a short one pays to borrow in between."""
    return signs(forecast) * (np.abs(forecast) > 2 * costs.trade + (forecast < 0) * rule.h * costs.borrow)


def _proportional(rule: Rule, forecast: np.ndarray, *_: Any) -> np.ndarray:
    """With no scale, a forecast of twice the usual size so far is a full position."""
    with np.errstate(invalid="ignore"):
        scale = rule.scale or 2 * np.nancumsum(np.abs(forecast), axis=0) / np.cumsum(~np.isnan(forecast), axis=0)
        return np.clip(forecast / scale, -1, 1)


def _volatility_target(rule: Rule, forecast: np.ndarray, market: Market, _: CostRates) -> np.ndarray:
    """Sizes relative to each other: less of a more volatile asset, and none until it has a full window of returns."""
    window, wanted = _window_and_target(rule, market)
    count, total, squares = (
        trailing_sums(terms, window) for terms in (market.gets_capital, market.returns, market.returns**2)
    )
    deviation = np.sqrt(np.maximum(squares - total**2 / window, 0) / (window - 1))
    return np.where((count == window) & market.listed, signs(forecast) * wanted / np.maximum(deviation, wanted), 0.0)


def _long_short(rule: Rule, forecast: np.ndarray, market: Market, _: CostRates) -> np.ndarray:
    """Half the capital long the highest forecasts, and half short the lowest. Ties go in together."""
    if forecast.shape[1] < 2:
        raise InputError('The rule "long_short" ranks assets against each other, so it needs two or more. Use "sign".')
    forecast = np.where(market.listed, forecast, np.nan)
    ordered, count = np.sort(forecast, axis=1), np.sum(~np.isnan(forecast), axis=1, keepdims=True)
    side = np.maximum(1, np.floor((rule.share or USUAL_SHARE) * count + _ROUNDING)).astype(int)
    low, high = (np.take_along_axis(ordered, at, axis=1) for at in (side - 1, np.maximum(count - side, 0)))
    # Where most forecasts tie, the tied assets stand in both legs, and only the others move the portfolio.
    longs, shorts = (leg / np.maximum(1, leg.sum(axis=1, keepdims=True)) for leg in (forecast >= high, forecast <= low))
    return (longs - shorts) / 2


def _by_users_function(function: Callable[[np.ndarray], Any], forecast: np.ndarray) -> np.ndarray:
    """The function sees one date at a time, in order, so it cannot look ahead."""
    wanted = np.zeros_like(forecast)
    for row in forecast_rows(forecast):
        result = np.asarray(function(forecast[row].copy()), float)
        if result.size != forecast.shape[1] or np.isinf(result).any():
            raise InputError(
                f"The rule returned {result!r} for position {row}. It gets one date's forecasts, and must return a "
                f"finite exposure for each of them ({forecast.shape[1]:,})."
            )
        wanted[row] = result.ravel()
    return wanted


def forecast_rows(forecast: np.ndarray) -> np.ndarray:
    """The rows on which some asset has a forecast."""
    return np.flatnonzero(across_assets(~np.isnan(forecast)))


def _given_weights(rule: Rule, forecast: np.ndarray, *_: Any) -> np.ndarray:
    if not (np.abs(forecast) > 1).any():
        return forecast
    gross = np.nansum(np.abs(forecast), axis=1)
    if (usual := np.median(gross[gross > 0])) >= _IMPLAUSIBLE_LEVERAGE:
        raise InputError(
            f'With the rule "positions", the weights usually add up to {usual:,.0f} times the capital. They must be '
            "shares of it, such as 0.125 for 12.5%. Divide percentages by 100, and holdings in money by the capital."
        )
    return forecast


RULES: dict[str, Callable[[Rule, np.ndarray, Market, CostRates], np.ndarray]] = {
    "sign": lambda rule, forecast, market, costs: signs(forecast),
    "dead_band": lambda rule, forecast, market, costs: signs(forecast) * (np.abs(forecast) > (rule.band or 0)),
    "above_cost": _above_cost,
    "proportional": _proportional,
    "volatility_target": _volatility_target,
    "long_short": _long_short,
    "long_only": lambda rule, forecast, market, costs: (forecast > 0).astype(float),
    "positions": _given_weights,
}
# The rule that takes a setting, whether it needs it, and its largest value.
OWN_SETTINGS = {
    "band": ("dead_band", True, 1e100),
    "scale": ("proportional", False, 1e100),
    "volatility_per_year": ("volatility_target", True, 5),
    "window": ("volatility_target", False, MOST_PERIODS),
    "max_leverage": ("volatility_target", False, 100),
    "share": ("long_short", False, 0.5),
}
