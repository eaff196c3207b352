"""A planner's classes of series, from the history up to each one's first origin. They serve as columns to group by."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError

CLASSES = ("abc", "xyz", "intermittency")
A_SHARE, B_SHARE = 0.8, 0.95  # of all volume, from the largest series down
X_VARIATION, Y_VARIATION = 0.5, 1.0  # the standard deviation over the mean, at most
# Syntetos, Boylan and Croston (2005): the mean interval between sales, and the squared variation of their sizes.
RARE_INTERVAL, ERRATIC_SIZES = 1.32, 0.49
_FEWEST_PERIODS = 2


def classes_among(table: Forecasts, columns: Iterable[str]) -> list[str]:
    """The names among these that ask for a class of series. One that is a column of the table means that column."""
    own = (*table.extras, *table.keys.columns, *table.models)
    return [name for name in dict.fromkeys(columns) if name in CLASSES and name not in own]


def with_classes(table: Forecasts, columns: Iterable[str], price: str | None = None) -> Forecasts:
    """Add the classes that are among these columns."""
    if not (wanted := classes_among(table, columns)):
        return table
    history, first = table.history, np.full(table.n_series, table.origin.max())
    np.minimum.at(first, *table.heads)
    tracks = history.tracks(np.arange(table.n_series), first)
    cut = np.full(history.n_tracks, -(2**62))
    cut[tracks] = first
    known = history.time <= cut[history.track]
    track, value = history.track[known], history.value[known]
    periods, sales, total, squares = (
        np.bincount(track, terms, history.n_tracks)[tracks] for terms in (None, value != 0, value, value * value)
    )
    if (new := periods < _FEWEST_PERIODS).all():
        raise InputError(
            f'{table.name}: the classes "{wanted[0]}" come from sales before the first origin, and there are none. '
            "Give them with --history FILE."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        variation, of_sizes = (count * squares / total**2 - 1 for count in (periods, sales))  # both squared
        rare, erratic = periods / sales >= RARE_INTERVAL, of_sizes >= ERRATIC_SIZES
    patterns = {"no sales": sales == 0, "lumpy": rare & erratic, "intermittent": rare, "erratic": erratic}
    labels = {
        "abc": _by_volume(np.maximum(total, 0) * (_mean_price(table, price) if price else 1)),
        "xyz": np.select([variation <= X_VARIATION**2, variation <= Y_VARIATION**2], ["X", "Y"], "Z"),
        "intermittency": np.select(list(patterns.values()), list(patterns), "smooth"),
    }
    added = {name: pl.Series(name, np.where(new, "new", labels[name])).gather(table.series) for name in wanted}
    return replace(table, extras={**table.extras, **added})


def _by_volume(volume: np.ndarray) -> np.ndarray:
    """A series is in A if the larger ones fall short of A's share, so equal series share a class."""
    falling = np.sort(volume)[::-1]
    larger = np.append(0, falling.cumsum())[np.searchsorted(-falling, -volume)]
    return np.select([larger < A_SHARE * volume.sum(), larger < B_SHARE * volume.sum()], ["A", "B"], "C")


def _mean_price(table: Forecasts, column: str) -> np.ndarray:
    prices = table.number(column)
    series = table.series[given := ~np.isnan(prices)]
    return np.bincount(series, prices[given], table.n_series) / np.bincount(series, None, table.n_series).clip(1)
