"""Scores for quantile forecasts, on the levels that the models share. WIS is from Bracher et al. (2021)."""

import operator
from collections.abc import Iterable, Sequence
from functools import partial, reduce

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.scoring.metrics.demand import above
from tsevaluate.stats.value_at_risk import joint_loss

_LEVEL_DIGITS = 9  # a level is looked up by its value, so 0.5 - 0.4 must come out as 0.1


def _weighted_sum(terms: Iterable[tuple[float, np.ndarray]]) -> np.ndarray:
    """The sum of weight times array. It overwrites the arrays, as there may be a hundred of the table's length."""
    return reduce(operator.iadd, (np.multiply(values, weight, out=values) for weight, values in terms))


def _pinball(rows: Rows, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    def loss(level: float) -> np.ndarray:
        miss = rows.actual - rows[level]
        return np.maximum(level * miss, np.multiply(miss, level - 1, out=miss), out=miss)

    return _weighted_sum(zip(shares, map(loss, rows.levels), strict=True))


def _mean_pinball(rows: Rows) -> np.ndarray:
    return _pinball(rows, [1 / len(rows.levels)] * len(rows.levels))


def _crps(rows: Rows) -> np.ndarray:
    """Twice the integral of the pinball loss, each level standing for the levels nearest to it."""
    levels = np.array(rows.levels)
    return _pinball(rows, 2 * np.diff([0, *(levels[1:] + levels[:-1]) / 2, 1]))


def _intervals(rows: Rows) -> list[tuple[float, float, float]]:
    """Each central interval's levels and its weight in the WIS. The median is an interval of half the weight."""
    levels = rows.levels
    if not np.allclose(np.add(levels, levels[::-1]), 1):
        raise InputError(
            f"The weighted interval score needs levels in pairs, such as 0.1 and 0.9, and the models share {levels}. "
            'Use the metric "pinball".'
        )
    pairs = zip(levels, levels[::-1], strict=True)
    return [(low, high, (1 if low == high else 2) / len(levels)) for low, high in pairs if low <= high]


def _dispersion(rows: Rows) -> np.ndarray:
    return _weighted_sum((w * low, rows[high] - rows[low]) for low, high, w in _intervals(rows))


def _overprediction(rows: Rows) -> np.ndarray:
    return _weighted_sum((w, above(rows[low], rows.actual)) for low, _, w in _intervals(rows))


def _underprediction(rows: Rows) -> np.ndarray:
    return _weighted_sum((w, above(rows.actual, rows[high])) for _, high, w in _intervals(rows))


def _wis(rows: Rows) -> np.ndarray:
    _intervals(rows)  # refuses levels that are not in pairs
    return 2 * _mean_pinball(rows)


def pinball_extra(rows: Rows, multiple: float = 1) -> np.ndarray:
    """What an error on a quantile's costly side adds to the pinball loss, beyond the same error on its cheap side.

    At the level 0.95, for example, a forecast that is too low costs 19 times as much as one that is too high.
    """
    share = multiple / len(rows.levels)
    sides = (above(rows.actual, rows[q]) if q > 0.5 else above(rows[q], rows.actual) for q in rows.levels)
    return _weighted_sum(zip((share * abs(2 * q - 1) for q in rows.levels), sides, strict=True))


def beyond_quantile(rows: Rows) -> np.ndarray:
    return pinball_extra(rows) > 0


def _quantile_bias(rows: Rows) -> np.ndarray:
    """From -1 (every quantile too low) to 1 (every quantile too high)."""
    level_below, level_above = np.zeros(len(rows.actual)), np.ones(len(rows.actual))  # the nearest to the actual
    for rising, falling in zip(rows.levels, rows.levels[::-1], strict=True):
        level_below[rows[rising] <= rows.actual] = rising
        level_above[rows[falling] >= rows.actual] = falling
    median = rows[0.5]
    return np.where(rows.actual == median, 0, 1 - 2 * np.where(rows.actual < median, level_below, level_above))


def _covered(rows: Rows, percent: float) -> np.ndarray:
    low, high = round(0.5 - percent / 200, _LEVEL_DIGITS), round(0.5 + percent / 200, _LEVEL_DIGITS)
    return (rows[low] <= rows.actual) & (rows.actual <= rows[high])


def coverage(percent: float) -> Metric:
    """The share of actuals inside the central interval of this size."""
    return Metric(
        f"coverage_{percent:g}",
        [partial(_covered, percent=percent)],
        best=percent / 100,
        label=f"{percent:g}% coverage",
        covers="range",
        unit="share",
        reads="quantiles",
    )


def coverage_below(percent: float) -> Metric:
    """The share of actuals at or below one quantile, such as a value at risk."""
    level = round(percent / 100, _LEVEL_DIGITS)
    return Metric(
        f"coverage_below_{percent:g}",
        [lambda rows: rows.actual <= rows[level]],
        best=level,
        label=f"share at or below the {percent:g}% quantile",
        covers="quantile",
        unit="share",
        reads="quantiles",
    )


def _joint_loss(rows: Rows, level: float) -> np.ndarray:
    var, es = rows[level], rows.forecast
    if ((es > var) | (es >= 0)).any():
        raise InputError(
            f"The FZ0 loss reads a model's point forecast as its expected shortfall, which is below zero and no higher "
            f'than its {level:g} quantile. Some are not. Give the shortfall there, or use the metric "pinball".'
        )
    return joint_loss(rows.actual, var, es, level)


def var_and_shortfall(percent: float) -> Metric:
    """The joint loss of a value at risk, which is a model's quantile, and a shortfall, which is its point forecast."""
    return Metric(
        f"fz0_{percent:g}",
        [partial(_joint_loss, level=round(percent / 100, _LEVEL_DIGITS))],
        label=f"{percent:g}% VaR and shortfall loss",
        unit="ratio",
        reads="quantiles",
        relative=False,
        logarithmic=True,
        reads_shortfall=True,
    )


METRICS = [
    Metric("pinball", [_mean_pinball], label="pinball loss", reads="quantiles", asymmetry=1),
    Metric("wis", [_wis], label="WIS", reads="quantiles", asymmetry=2),
    Metric("dispersion", [_dispersion], reads="quantiles"),
    Metric("overprediction", [_overprediction], reads="quantiles"),
    Metric("underprediction", [_underprediction], reads="quantiles"),
    Metric("crps", [_crps], label="CRPS", reads="quantiles", asymmetry=2),  # on evenly spaced levels
    Metric("quantile_bias", [_quantile_bias], best=0.0, label="quantile bias", unit="ratio", reads="quantiles"),
]
