"""A picture of a backtest's windows."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tsevaluate.backtesting.splits import ROW_NUMBERS, RollingOrigin
from tsevaluate.io.joining.assemble import assemble_history
from tsevaluate.io.sources import read_history


def draw(splits: RollingOrigin, history: Any) -> Figure:
    """A bar for each origin: what the forecaster sees, and what it is scored on."""
    if isinstance(history, int | np.integer):
        calendar, first, last = ROW_NUMBERS, 1, int(history)
    else:
        table = assemble_history(read_history(history))
        calendar, first, last = table.calendar, int(table.history.time.min()), int(table.history.time.max())
    origins = splits.steps(first, last, calendar, "The history")
    starts = np.maximum(origins - splits.window + 1, first) if splits.window else first
    figure = Figure(figsize=(8, min(1.6 + 0.25 * len(origins), 8)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(origins))
    axes.barh(rows, origins - starts + 1, left=starts - 0.5, color="#9db4cc", label="seen")
    axes.barh(rows, splits.h, left=origins + splits.gap + 0.5, color="#d9730d", label="forecast")
    ticks, named = np.unique(np.linspace(first, last, 6).round().astype(int)), rows[:: len(rows) // 25 + 1]
    axes.set_xticks(ticks, calendar.labels(ticks))
    axes.set_yticks(named, calendar.labels(origins[named]))
    axes.set(ylabel="origin", ylim=(len(rows) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
