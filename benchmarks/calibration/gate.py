"""How often `compare` accepts a model that is no better, and how often it accepts one that is."""

import math
import sys
import zlib
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import special

import tsevaluate as tse
from benchmarks.calibration.command import main
from benchmarks.calibration.panels import Panel
from benchmarks.calibration.screening import NEAR, distance_from_accept
from benchmarks.publish import table

LIMIT = 4.0  # percent of equal models accepted; the nominal rate is 2.5
HALVED, SLIGHT = 0.5, 0.9
POWER_EVERY = 20  # simulations of equal models for each one of a better model, which cannot be screened

WEEKLY = Panel("shared shocks", 12)
OVERLAPPING = Panel("28-day windows", 12, series=5, h=28)
SINGLE = Panel("one series", 24, series=1, h=1, step=1)
QUANTILE = replace(SINGLE, name="pinball at 0.95", series=10, level=0.95)
INTERVALS = replace(SINGLE, origins=12, series=10, shared=0.9, metric="wis")
ONE_ORIGIN = Panel("independent series, unequal scales", 1, shared=0, scales=1, independent=True, effort=0.5)
COSTLY = replace(SINGLE, name="one series, costs 19:1", ratio=19)
PANELS = [
    *(replace(WEEKLY, origins=origins) for origins in (3, 6, 12, 52, 200)),
    *(replace(WEEKLY, origins=origins, candidates=count) for origins, count in ((3, 5), (12, 5), (12, 20), (30, 20))),
    *(
        replace(WEEKLY, name="shared shocks, 3 series", series=3, origins=origins, candidates=40)
        for origins in (12, 30)
    ),
    *(replace(WEEKLY, name="10,000 trials allowed for", trials=10_000, origins=origins) for origins in (12, 30)),
    *(replace(OVERLAPPING, origins=origins) for origins in (3, 6, 12, 26, 52)),
    replace(OVERLAPPING, candidates=20),
    *(replace(OVERLAPPING, name="28-day windows, errors add up", walk=True, origins=origins) for origins in (12, 52)),
    replace(OVERLAPPING, name="28-day windows, one series", series=1),
    *(replace(SINGLE, origins=origins) for origins in (12, 200)),
    *(replace(SINGLE, name="one series, AR(0.8) errors", memory=0.8, origins=origins) for origins in (24, 200)),
    replace(WEEKLY, name="AR(0.8) errors", memory=0.8),
    replace(SINGLE, name="one series, AR(0.8) errors", memory=0.8, candidates=10),
    replace(WEEKLY, name="heavy tails, RMSE", tails=3, metric="rmse"),
    *(
        replace(WEEKLY, name="30 discontinued series", series=40, discontinued=30, origins=origins)
        for origins in (3, 12)
    ),
    replace(WEEKLY, name="unequal scales", scales=2),
    replace(WEEKLY, name="unequal scales, RMSE", scales=2, metric="rmse"),
    *(replace(WEEKLY, name=f"{growth}-fold growth", growth=growth, origins=26) for growth in (3, 30)),
    *(replace(COSTLY, origins=origins) for origins in (24, 60, 200)),
    replace(COSTLY, name="one series, costs 4:1", ratio=4),
    *(replace(WEEKLY, name="costs 19:1", ratio=19, origins=origins) for origins in (3, 6, 12, 52)),
    replace(WEEKLY, name="costs 19:1", ratio=19, candidates=5),
    replace(COSTLY, origins=60, candidates=10),
    *(replace(COSTLY, name="costs 19:1, shocks 90% shared", series=10, shared=0.9, origins=n) for n in (12, 24)),
    *(replace(WEEKLY, name="costs 19:1, AR(0.8) errors", ratio=19, memory=0.8, shared=0.5, origins=n) for n in (6, 26)),
    *(replace(OVERLAPPING, name="28-day windows, costs 19:1", ratio=19, origins=origins) for origins in (12, 52)),
    replace(OVERLAPPING, name="all at once, costs 9:1", series=20, ratio=9, discontinued=10, scales=1, candidates=3),
    *(replace(QUANTILE, name="pinball at 0.95, shocks 90% shared", shared=0.9, origins=n) for n in (12, 24)),
    replace(QUANTILE, h=7, step=7, origins=12),
    replace(QUANTILE, name="pinball at 0.05, shocks 90% shared", shared=0.9, level=0.05),
    replace(INTERVALS, name="pinball at 0.05 and 0.95, shocks 90% shared", metric="pinball", spread=(0.05, 0.95)),
    replace(INTERVALS, name="WIS on 7 levels, shocks 90% shared", spread=(0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)),
    *(replace(WEEKLY, name="5% worse, against `max_worse=0.05`", max_worse=0.05, origins=n) for n in (12, 52)),
    replace(OVERLAPPING, name="28-day windows, `tail=0.1`", origins=60, series=3, tail=0.1, effort=0.5),
    replace(SINGLE, name="one series, `tail=0.1`", origins=60, tail=0.1, effort=0.5),
    *(replace(WEEKLY, name="`risk_aversion=1`", risk_aversion=1, origins=n, effort=0.5) for n in (12, 52)),
    replace(WEEKLY, name="costs 19:1, `risk_aversion=1`", ratio=19, risk_aversion=1, effort=0.5),
    replace(
        COSTLY, name="costs 19:1, 90% shared, `risk_aversion=1`", series=10, shared=0.9, risk_aversion=1, effort=0.5
    ),
    replace(COSTLY, name="one series, costs 19:1, `tail=0.1`", origins=120, tail=0.1, effort=0.5),
    replace(ONE_ORIGIN, name="30 independent series, unequal scales", series=30),
    replace(ONE_ORIGIN, name="200 independent series, very unequal scales", series=200, scales=2),
]
REVIEWS = [
    replace(WEEKLY, name="52 weekly looks", origins=52),
    replace(OVERLAPPING, name="52 weekly looks, 28-day windows", origins=52),
    replace(WEEKLY, name="52 weekly looks, costs 19:1", origins=52, ratio=19),
    replace(SINGLE, name="365 daily looks, one series", origins=365),
    replace(SINGLE, name="365 daily looks, one series, AR(0.8) errors", origins=365, memory=0.8),
    replace(WEEKLY, name="365 daily looks, 7-day windows", origins=365, step=1, series=3),
]


def generator(panel: Panel, shrink: float) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(f"{panel.name} {panel.origins} {panel.candidates} {shrink}".encode()))


def gains(panel: Panel, frame: pl.DataFrame) -> np.ndarray:
    """The incumbent's loss, with any allowance for being worse, minus each candidate's, by row."""
    losses = panel.loss(frame.select("^(old|new).*$").to_numpy() - frame.select("actual").to_numpy())
    return (1 + (panel.max_worse or 0)) * losses[:, :1] - losses[:, 1:]


def means_by(keys: pl.Series, values: np.ndarray) -> np.ndarray:
    codes = keys.to_numpy()
    counts = np.bincount(codes)
    return np.column_stack([np.bincount(codes, column)[counts > 0] for column in values.T]) / counts[counts > 0, None]


def t_test_accepts(values: np.ndarray) -> float:
    """Whether a paired t-test favours any candidate. It is given the same allowance for their number as the gate."""
    n, candidates = values.shape
    if n < 2:
        return math.nan
    critical = -special.stdtrit(n - 1, 0.025 / candidates)
    return float(np.any(values.mean(axis=0) > critical * values.std(axis=0, ddof=1) / math.sqrt(n)))


def screen(panel: Panel, by_origin: np.ndarray, origins: np.ndarray, rows: np.ndarray, standing: bool) -> np.ndarray:
    """Each column's p-value over the level that it must meet, at the most favourable."""
    ends = origins + panel.h
    reach = (
        np.searchsorted(origins, ends) - np.arange(len(origins)) + np.maximum(0, (ends - origins[-1] - 1) // panel.step)
    )
    level = 0.05 / (panel.trials or panel.candidates)
    return distance_from_accept(by_origin, rows, reach, level, standing, uneven=bool(panel.odds or panel.spread))


def false_accepts(panel: Panel, simulations: int, near: float = NEAR) -> np.ndarray:
    """In percent: the gate, a t-test across rows, and one across series."""
    rng, outcomes = generator(panel, 1), []
    origins, rows = np.unique(panel.draw(rng)["origin"].to_numpy(), return_counts=True)
    for _ in range(simulations):
        frame = panel.draw(rng)
        by_row = gains(panel, frame)
        by_origin = means_by(frame["origin"], by_row)
        close = not panel.by_origin_mean or screen(panel, by_origin, origins, rows, False).min() <= near
        accepted = close and tse.compare(frame, "old", **panel.options).verdict == "accept"
        outcomes.append([accepted, t_test_accepts(by_row), t_test_accepts(means_by(frame["series"], by_row))])
    peers = math.nan if panel.tail or panel.risk_aversion else 100  # a t-test of the mean asks another question
    return np.mean(outcomes, axis=0) * [100, peers, peers]


def power(panel: Panel, shrink: float, simulations: int) -> float:
    rng = generator(panel, shrink)
    selected = [tse.compare(panel.draw(rng, shrink), "old", **panel.options).selected for _ in range(simulations)]
    return 100 * selected.count("new0") / simulations


def ever_promoted(panel: Panel, shrink: float, simulations: int, standing: bool) -> float:
    """Percent of histories in which some look accepts the candidate. `compare` judges the five nearest looks."""
    rng = generator(panel, shrink)
    frames = [panel.draw(rng, shrink) for _ in range(simulations)]
    by_origin = np.hstack([means_by(frame["origin"], gains(panel, frame)) for frame in frames])
    distances = np.full((panel.origins + 1, simulations), np.inf)
    for n in range(2, panel.origins + 1):
        distances[n] = screen(panel, by_origin[:n], panel.step * np.arange(n), np.ones(n), standing)
    options = panel.options | ({"review": {}} if standing else {})

    def promoted(frame: pl.DataFrame, screened: np.ndarray) -> bool:
        nearest = [n for n in np.argsort(screened)[:5] if screened[n] <= 1.5]
        looks = (frame.filter(pl.col("origin") < n * panel.step) for n in nearest)
        return any(tse.compare(look, "old", **options).verdict == "accept" for look in looks)

    return 100 * np.mean([promoted(*history) for history in zip(frames, distances.T, strict=True)])


def summary(simulations: int, rates: dict[str, float]) -> str:
    misses = [f"{name} ({rate:.1f}%)" for name, rate in rates.items() if rate > LIMIT]
    errors = 100 * math.sqrt(0.025 * 0.975 / simulations), 100 * math.sqrt(0.25 / (simulations // POWER_EVERY))
    return (
        f"A rate of false accepts from {simulations:,} runs has a simulation error of {errors[0]:.1f} points. "
        f"A power is from {simulations // POWER_EVERY:,} runs, with an error of up to {errors[1]:.0f}. "
        f"Over the {LIMIT:g}% limit: {'; '.join(misses) or 'none'}."
    )


def verdict_report(simulations: int) -> str:
    rows, rates = [], {}
    for panel in PANELS:
        runs = round(simulations * panel.effort)
        ours, *peers = false_accepts(panel, runs)
        rates[f"{panel.name}, {panel.origins} origins, {panel.candidates} candidates"] = ours
        others = [*peers, *(power(panel, shrink, simulations // POWER_EVERY) for shrink in (HALVED, SLIGHT))]
        shown = ["n/a" if math.isnan(rate) else f"{rate:.0f}" for rate in others]
        rows.append([panel.name, panel.origins, panel.candidates, f"{runs:,}", f"**{ours:.1f}**", *shown])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    header = ["case", "origins", "candidates", "runs", "false accepts %", "t across rows %", "t across series %"]
    return (
        summary(simulations, rates)
        + "\n\n"
        + table([*header, "power, error halved %", "power, error 10% less %"], rows)
    )


def review_report(simulations: int) -> str:
    rates = {panel.name: ever_promoted(panel, 1, simulations, True) for panel in REVIEWS}
    rows = [
        [
            panel.name,
            f"**{rates[panel.name]:.1f}**",
            f"{ever_promoted(panel, 1, simulations // 4, False):.0f}",
            *(
                f"{ever_promoted(panel, shrink, simulations // POWER_EVERY, True):.0f}"
                for shrink in (HALVED, 0.8, SLIGHT)
            ),
        ]
        for panel in REVIEWS
    ]
    header = [
        "case",
        "equal model promoted %",
        "without the correction %",
        "power, error halved %",
        "20% less",
        "10% less",
    ]
    return f"{summary(simulations, rates)} The uncorrected rate is from {simulations // 4:,}.\n\n{table(header, rows)}"


if __name__ == "__main__":
    main(__doc__, {"gate": verdict_report, "standing-reviews": review_report}, 1000)
