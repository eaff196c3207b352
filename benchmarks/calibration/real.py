"""How often `compare` accepts, on a few consecutive origins of real panels, where the true gain is known."""

import math
import sys
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

import tsevaluate as tse
from benchmarks.calibration.command import main
from benchmarks.calibration.real_panels import RealPanel, real_panels
from benchmarks.calibration.screening import NEAR, distance_from_accept
from benchmarks.publish import table
from tsevaluate.stats.outliers import growth_trend

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
ORIGINS = (3, 6, 12)
LONG_RUN = 24  # origins
GAINS = (0.0, 0.05, 0.1)
POWER_EVERY = 10  # windows of equal models for each one of a better model, of which the screen spares few
MEAN_LIMIT, WORST_LIMIT = 3.0, 5.0  # percent of equal models accepted: over all the panels, and on any one

Window = tuple[str, str, int]  # the incumbent, the candidate and the first origin


def windows(panel: RealPanel, n: int, most: int) -> list[Window]:
    """A seeded sample of all the pairs and all the runs of n origins."""
    every = [(*pair, first) for pair in panel.pairs() for first in range(len(panel.actual) - n + 1)]
    rng = np.random.default_rng(zlib.crc32(f"{panel.name} {n}".encode()))
    return [every[position] for position in rng.permutation(len(every))[:most]]


def forecast_table(panel: RealPanel, window: Window, n: int, gain: float) -> pl.DataFrame:
    incumbent, candidate, first = window
    span = slice(first, first + n)
    actual = panel.actual[span]
    origin, series, ahead = np.indices(actual.shape)
    columns = {"series": series, "origin": origin * panel.step, "time": origin * panel.step + ahead + 1}
    columns |= {"actual": actual, "old": actual + panel.errors[incumbent][span]}
    columns["new"] = actual + panel.rescaling(incumbent, candidate, gain) * panel.errors[candidate][span]
    known = ~np.isnan(actual)
    return pl.DataFrame({name: values[known] for name, values in columns.items()})


def accepted(panel: RealPanel, window: Window, n: int, gain: float) -> bool:
    """Against the incumbent alone. The naive baselines, which could only stop an accept, are among the methods."""
    forecasts = tse.load(forecast_table(panel, window, n, gain), absent_actuals="unknown")
    return tse.compare(forecasts, "old", metric="mae", baselines=[]).verdict == "accept"


def rates(panel: RealPanel, n: int, gain: float, most: int, near: float = NEAR) -> tuple[float, float]:
    """Percent accepted: by `compare`, and by a t-test across origins."""
    chosen = windows(panel, n, most)
    old, new = np.transpose([panel.losses(*pair, gain)[:, first : first + n] for *pair, first in chosen], (1, 2, 0))
    gains, reach = old - new, np.full(n, math.ceil(panel.actual.shape[2] / panel.step))
    growing = (growth_trend(old + new) != 1).any(axis=0)
    close = growing | (distance_from_accept(gains, np.ones(n), reach, 0.05) <= near)
    ours = [near_enough and accepted(panel, window, n, gain) for window, near_enough in zip(chosen, close, strict=True)]
    plain = gains.mean(axis=0) > -special.stdtrit(n - 1, 0.025) * gains.std(axis=0, ddof=1) / math.sqrt(n)
    return 100 * float(np.mean(ours)), 100 * float(plain.mean())


def one_window_picks_winner(gain: float) -> float:
    """The share of single origins at which the candidate leads, as a mean over the panels."""
    by_panel = [[np.greater(*panel.losses(*pair, gain)) for pair in panel.pairs()] for panel in panels()]
    return float(np.mean([np.mean(leads) for leads in by_panel]))


@cache
def panels() -> list[RealPanel]:
    return real_panels(DATA)


def report(simulations: int) -> str:
    def cells(found: np.ndarray) -> list[str]:
        """From rates by gain and by origins."""
        false, *powers = found
        return [*(f"{rate:.1f}" for rate in false), *(" / ".join(f"{rate:.0f}" for rate in own) for own in powers)]

    found, rows = np.empty((len(panels()), len(GAINS), len(ORIGINS), 2)), []
    for own, panel in zip(found, panels(), strict=True):
        counts = {gain: simulations // POWER_EVERY if gain else simulations for gain in GAINS}
        own[:] = [[rates(panel, n, gain, count) for n in ORIGINS] for gain, count in counts.items()]
        size = "{:,} × {:,} × {:,}".format(*panel.actual.shape)
        rows.append([panel.name, "check" if panel.held_out else "tune", size, *cells(own[..., 0])])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    (ours, t_test), held_out = np.moveaxis(found, -1, 0), np.array([panel.held_out for panel in panels()])
    means = {"tune": ours[~held_out], "check": ours[held_out], "all": ours, "all, by a t-test across origins": t_test}
    rows += [["**mean**", name, "", *cells(own.mean(axis=0))] for name, own in means.items()]

    false = ours[:, 0].mean(axis=1)
    errors = 100 * math.sqrt(0.025 * 0.975 / simulations), 100 * math.sqrt(0.25 / (simulations // POWER_EVERY))
    summary = (
        f"False accepts average {false.mean():.1f}% (limit {MEAN_LIMIT:g}%). The worst panel, "
        f"{panels()[false.argmax()].name}, averages {false.max():.1f}% (limit {WORST_LIMIT:g}%), and the worst single "
        f"cell is {ours[:, 0].max():.1f}%. A t-test across origins averages {t_test[:, 0].mean():.1f}%, and "
        f"{t_test[:, 0].mean(axis=1).max():.1f}% on its worst panel. One origin alone picks the better model "
        f"{one_window_picks_winner(0.05):.0%} of the time at a true gain of 5%, and {one_window_picks_winner(0.1):.0%} "
        f"at 10%.\n\nA cell of false accepts is from up to {simulations:,} windows, with a sampling error of "
        f"{errors[0]:.1f} points. A power is from {simulations // POWER_EVERY:,}, with an error of up to "
        f"{errors[1]:.0f}."
    )
    header = ["panel", "half", "origins × series × steps", *(f"false accepts %, {n} origins" for n in ORIGINS)]
    header += [f"power % at a {gain:.0%} gain, {' / '.join(map(str, ORIGINS))} origins" for gain in GAINS[1:]]
    long = [panel for panel in panels() if len(panel.actual) >= 4 * LONG_RUN]
    on_long = "; ".join(f"{panel.name} {rates(panel, LONG_RUN, 0.0, simulations)[0]:.1f}%" for panel in long)
    longer = f"False accepts on {LONG_RUN} origins, on the panels that are long enough: {on_long}."
    return f"{summary}\n\n{table(header, rows)}\n\n{longer}"


if __name__ == "__main__":
    main(__doc__, {"real": report}, 1000)
