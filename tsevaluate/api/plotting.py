"""`plot`: draw the series that the user chooses."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from tsevaluate.api.comparing import names_of_series, sort_keywords
from tsevaluate.api.loading import ColumnRoles, as_forecasts, refuse_unknown_keywords
from tsevaluate.api.trading_gate import as_keywords_of_compare
from tsevaluate.api.trading_task import trading_task
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.diagnostics.drivers import MOST_PERIODS, series_values
from tsevaluate.decision.rules.policy import Trading
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.keywords import ReadingKeywords, TradingKeywords
from tsevaluate.report.blocks import Exhibit, Plots, Style, Tone
from tsevaluate.report.content.series import Look, holdings_plots, ranges_legend, series_plot
from tsevaluate.trading.market import KINDS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_UNNAMED = 6  # a table with more series than this must say which to draw
_TONES: tuple[Tone, ...] = ("reference", "focus", "bad", "muted", "unsure")
_STYLES: tuple[Style, ...] = ("dashed", "solid", "dotted")  # with the tones, fifteen pairs before one repeats


class PlotKeywords(ReadingKeywords, TradingKeywords, total=False):
    """The keywords of `load`, and the keys of [trading]."""


def plot(
    forecasts: Any,
    series: str | Sequence[str] = (),
    history: Any = None,
    *,
    models: str | Sequence[str] = (),
    horizon: int | None = None,
    periods: int | None = None,
    columns: ColumnRoles | None = None,
    h: int | None = None,
    prices: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    volume: Any = None,
    **options: Unpack[PlotKeywords],
) -> "Figure":
    """Draw some series: their actuals, their earlier history, and each model's forecasts and ranges.

    Given a market, the forecasts are traded as in `compare_signals`. A series is then an asset, drawn with the position
    that each signal held in it and what that earned, or a signal, drawn as the growth of its account.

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
    periods : int, optional
        How many of the latest periods to draw. By default 104, or in trading all of them.
    prices, returns, log_returns, volume : frame, array or path, optional
        The market, as in `compare_signals`.
    columns, h, **options
        As in `load`, and the trading settings of `compare_signals`, such as `rule` and `cost_bps`.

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

    if periods is not None and periods < 1:
        raise InputError(f"--periods must be 1 or more, not {periods}.")
    named = [models] if isinstance(models, str) else list(models)
    market = {"prices": prices, "returns": returns, "log_returns": log_returns, "volume": volume}
    given = {key: value for key, value in {**market, **options}.items() if value is not None}
    loading = {"history": history, "columns": columns, "h": h, **given}
    if not _is_trading(given):
        return draw(_forecasts(as_forecasts(forecasts, loading), names_of_series(series), named, horizon, periods))
    if horizon is not None:
        raise InputError("A position has no horizon to choose. Give the holding period as --horizon.")
    return draw(_holdings(forecasts, loading, names_of_series(series), named, periods))


def _is_trading(keywords: Collection[str]) -> bool:
    return any(key in (*KINDS, "volume", *Trading.__struct_fields__) for key in keywords if key != "h")


def _looks(models: Iterable[str]) -> dict[str, Look]:
    return dict(zip(models, zip(cycle(_TONES), cycle(_STYLES)), strict=False))


def _holdings(
    source: Any, options: Mapping[str, Any], chosen: list[str], named: list[str], periods: int | None
) -> Exhibit:
    refuse_unknown_keywords(options, (*Trading.__struct_fields__, *KINDS, "volume"))
    keywords, loading, custom = sort_keywords(None, (), as_keywords_of_compare(options))
    task = trading_task(source, read_policy(None, candidates=named or None, **keywords), loading, custom)
    assert task.draw_series is not None
    signals = list(task.parts.head.models)
    drawn = task.draw_series(chosen, signals, periods=periods)
    return Exhibit("series", "What was held, and what it earned", [], chart=holdings_plots(drawn, _looks(signals)))


def _forecasts(
    table: Forecasts, chosen: list[str], named: list[str], horizon: int | None, periods: int | None
) -> Exhibit:
    table.require(named)
    if horizon is not None and not (table.horizon == horizon).any():
        raise unknown("horizon", horizon, table.segment("horizon")[0])
    lines = {model: table.models[model] for model in named or table.models}
    drawn = [
        series_values(table, position, lines, periods=periods or MOST_PERIODS, horizon=horizon)
        for position in _positions(table, chosen)
    ]
    if empty := [values.series for values in drawn if not values.times]:
        raise InputError(f"{table.name}: {listing(empty)} has nothing to draw. Name another with --series NAME.")
    panels = [series_plot(values, values.series if table.keys.width else "", _looks(lines)) for values in drawn]
    which = "the last forecast for each period" if horizon is None else f"the forecasts at horizon {horizon}"
    return Exhibit("series", f"Actuals, and {which}. {ranges_legend(drawn)}".strip(" ."), [], chart=Plots(panels))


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
