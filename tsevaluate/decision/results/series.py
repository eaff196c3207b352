"""One series' actuals and forecasts, as they are drawn. Undefined numbers are None."""

from msgspec import Struct


class ForecastRange(Struct, kw_only=True):
    """Two of a model's quantiles at each time."""

    levels: tuple[float, float]
    low: list[float | None]
    high: list[float | None]


class SeriesValues(Struct, kw_only=True):
    """Each time has the last forecast that was made for it. Earlier history has actuals only.

    In trading, a series is an asset or a whole strategy. `actual` is then what 1 grew to, and there are no forecasts.
    """

    series: str
    times: list[str]
    actual: list[float | None]
    forecasts: dict[str, list[float | None]]  # by model
    ranges: dict[str, ForecastRange] = {}  # by model, for those that give quantiles
    periods_left_out: int = 0  # that were forecast, and are not among `times`
    positions: dict[str, list[float | None]] = {}  # by signal: the share of the account that was held in the asset
    earned: dict[str, list[float | None]] = {}  # by signal: the asset's part of each return before costs, added up
