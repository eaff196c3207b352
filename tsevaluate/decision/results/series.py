"""One series' actuals and forecasts, as they are drawn. Undefined numbers are None."""

from msgspec import Struct


class ForecastRange(Struct, kw_only=True):
    """Two of a model's quantiles at each time."""

    levels: tuple[float, float]
    low: list[float | None]
    high: list[float | None]


class SeriesValues(Struct, kw_only=True):
    """Each time has the last forecast that was made for it. Earlier history has actuals only."""

    series: str
    times: list[str]
    actual: list[float | None]
    forecasts: dict[str, list[float | None]]  # by model
    ranges: dict[str, ForecastRange] = {}  # by model, for those that give quantiles
    periods_left_out: int = 0  # that were forecast, and are not among `times`
