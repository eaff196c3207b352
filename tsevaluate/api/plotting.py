"""`plot`: draw the series that the user chooses."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from tsevaluate.api.loading import ColumnRoles, as_forecasts
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.diagnostics.drivers import MOST_PERIODS, series_values
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.keywords import ReadingKeywords
from tsevaluate.report.blocks import Exhibit, Plots, Style, Tone
from tsevaluate.report.content.series import ranges_legend, series_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_UNNAMED = 6  # a table with more series than this must say which to draw
_TONES: tuple[Tone, ...] = ("reference", "focus", "bad", "muted", "unsure")
_STYLES: tuple[Style, ...] = ("dashed", "solid", "dotted")  # with the tones, fifteen pairs before one repeats


def plot(
    forecasts: Any,
    series: str | Sequence[str] = (),
    history: Any = None,
    *,
    models: str | Sequence[str] = (),
    horizon: int | None = None,
    periods: int = MOST_PERIODS,
    columns: ColumnRoles | None = None,
    h: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> "Figure":
    """Draw some series: their actuals, their earlier history, and each model's forecasts and ranges.

    Parameters
    ----------
    forecasts : Forecasts, or anything that `load` takes
        The models' forecasts, and the actuals.
    series : str or sequence of str
        The series to draw, a panel each. A key of several columns is written as "store 1 / item 4". It may be left
        out where the table has at most six.
    history : path, frame or list of them, optional
        Earlier actuals. Up to 52 periods are drawn before the forecasts.
    models : str or sequence of str
        By default, every model.
    horizon : int, optional
        Draw the forecasts made this many steps ahead. By default, each period has the last forecast made for it.
    periods : int
        How many of the latest forecast periods to draw.
    columns, h, **reading
        As in `load`.

    Returns
    -------
    matplotlib.figure.Figure
        It needs no pyplot. Save it with `savefig`, or leave it at the end of a notebook's cell.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> forecasts, history = tse.simulated_demand()
    >>> figure = tse.plot(forecasts, series="item 04", history=history)
    >>> figure.axes[0].get_title(loc="left")
    'item 04'
    """
    from tsevaluate.report.figures import draw

    if periods < 1:
        raise InputError(f"--periods must be 1 or more, not {periods}.")
    named = [models] if isinstance(models, str) else list(models)
    table = as_forecasts(forecasts, {"history": history, "columns": columns, "h": h, **reading})
    table.require(named)
    if horizon is not None and not (table.horizon == horizon).any():
        raise unknown("horizon", horizon, table.segment("horizon")[0])
    lines = {model: table.models[model] for model in named or table.models}
    drawn = [
        series_values(table, position, lines, periods=periods, horizon=horizon)
        for position in _positions(table, names_of_series(series))
    ]
    if empty := [values.series for values in drawn if not values.times]:
        raise InputError(f"{table.name}: {listing(empty)} has nothing to draw. Name another with --series NAME.")
    looks = dict(zip(lines, zip(cycle(_TONES), cycle(_STYLES)), strict=False))
    panels = [series_plot(values, values.series if table.keys.width else "", looks) for values in drawn]
    which = "the last forecast for each period" if horizon is None else f"the forecasts at horizon {horizon}"
    return draw(Exhibit("series", f"Actuals, and {which}. {ranges_legend(drawn)}".strip(" ."), [], chart=Plots(panels)))


def names_of_series(series: Any) -> list[str]:
    """One name or many, as text. Ids that are numbers may be given as numbers."""
    many = hasattr(series, "__iter__") and not isinstance(series, str)
    return [] if series is None else [str(name) for name in (series if many else [series])]


def _positions(table: Forecasts, chosen: Sequence[str]) -> list[int]:
    positions = {name: position for position, name in enumerate(table.series_names.cast(pl.String))}
    if not chosen and len(positions) > _MOST_UNNAMED:
        raise InputError(
            f"{table.name} has {len(positions):,} series: {listing(positions, 4)}. Choose with --series NAME."
        )
    for name in chosen:
        if name not in positions:
            raise InputError(f"{table.name}: {unknown('series', name, positions)}")
    return [positions[name] for name in dict.fromkeys(chosen or positions)]
