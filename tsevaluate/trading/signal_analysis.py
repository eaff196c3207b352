"""Does a signal rank assets by their later returns? Its rank IC, its quantiles' returns and its turnover."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.stats import fitted
from tsevaluate.stats.inputs import rounding_noise
from tsevaluate.stats.mean import mean_test
from tsevaluate.stats.results import Sentence, p_text
from tsevaluate.trading.cross_section import FEWEST_RANKED, Ranks, means_by, rank_ic, residuals
from tsevaluate.trading.market import Market, carried_forward

FEWEST_WINDOWS = 3  # horizons that do not overlap; fewer get no interval


@dataclass(frozen=True, eq=False)
class Groups:
    codes: np.ndarray  # date by asset: a position in `names`, or -1
    names: list[Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class SignalAnalysis(Sentence):
    """The tables of `analyze_signal`. In pandas the columns named first are the index."""

    summary: Any  # horizon
    ic: Any  # time, then a column for each horizon
    spread: Any  # likewise: the top quantile's return less the bottom one's
    quantile_returns: Any  # quantile, where 1 has the lowest signals, then a column for each horizon
    by_group: Any  # group and horizon; None without groups
    pvalue: float  # that the mean IC is zero at every horizon
    left_out: float  # the share of the signal's values that had no price, group or exposure to go with them
    alpha: float
    lines: tuple[str, ...]  # a sentence for each horizon

    def __str__(self) -> str:
        if math.isnan(self.pvalue):
            finding = "There are too few dates to test the signal."
        else:
            reading = "is further from zero than chance explains" if self.pvalue < self.alpha else "could be chance"
            finding = f"The signal's rank IC {reading} ({p_text(self.pvalue)}, allowing for the horizons tried)."
        lacking = f"{self.left_out:.1%} of the signal's values had no price or exposure, and were left out."
        lines = [finding, *self.lines]
        return "\n".join([*lines, lacking] if self.left_out else lines)


def analyze(
    signal: np.ndarray,
    market: Market,
    *,
    horizons: Sequence[int],
    quantiles: int,
    lag: int,
    groups: Groups | None,
    group_neutral: bool,
    exposures: Sequence[np.ndarray],
    alpha: float,
) -> SignalAnalysis:
    """The arrays have the market's dates and assets. The tables are polars, and `time` is a row of the market."""
    value = _value_of_holding(market)
    rows = np.flatnonzero(~np.isnan(signal[: max(0, len(value) - lag - min(horizons))]).all(axis=1))
    given = ~np.isnan(signal[rows])
    # Which assets count is settled at the trade, so that an asset which later fails still counts.
    counted = given & market.priced[rows + lag] & (value[rows + lag] > 0)
    for exposure in exposures:
        counted &= ~np.isnan(exposure[rows])
    left_out = 1 - counted.sum() / max(1, given.sum())
    enough = counted.sum(axis=1) >= FEWEST_RANKED
    rows, counted = rows[enough], counted[enough]
    _check_size(rows, counted, len(value) - lag, max(horizons), quantiles)
    codes = np.where(counted, groups.codes[rows] if groups else 0, -1)
    exposures = [exposure[rows] for exposure in exposures]

    def neutral(values: np.ndarray) -> np.ndarray:
        if group_neutral or exposures:
            return residuals(values, codes if group_neutral else np.minimum(codes, 0), exposures)
        return np.where(counted, values, np.nan)

    scores = neutral(signal[rows])
    ranks = Ranks.of(scores)
    if not ranks.centred().any():
        after = " once it is neutralised" if group_neutral or exposures else ""
        raise InputError(f"The signal is the same for all assets on every date{after}, so it ranks nothing.")
    buckets = ranks.quantiles(quantiles)
    ic, spread, by_quantile, summary, by_group = {}, {}, {}, [], []
    for h in horizons:
        ends = rows + lag + h
        with np.errstate(all="ignore"):
            outcomes = neutral(value[np.minimum(ends, len(value) - 1)] / value[rows + lag] - 1)
        outcomes[ends >= len(value)] = np.nan
        means = means_by(buckets, quantiles, outcomes)
        ic[str(h)], spread[str(h)] = rank_ic(ranks, outcomes), _top_less_bottom(means)
        by_quantile[str(h)] = [_mean(own[~np.isnan(spread[str(h)])]) for own in means.T]
        summary.append(
            {"horizon": h}
            | _tested("ic", ic[str(h)], rows, h, alpha)
            | _tested("spread", spread[str(h)], rows, h, alpha)
            | {"turnover": _turnover(buckets, rows, h), "dates": int(np.isfinite(ic[str(h)]).sum())}
        )
        for code, name in enumerate(groups.names if groups else ()):
            if (inside := codes == code).any():
                own = _ic_within(inside, scores, outcomes)
                by_group.append({"group": name, "horizon": h} | _tested("ic", own, rows, h, alpha))
    pvalues = [row["ic_pvalue"] for row in summary if not math.isnan(row["ic_pvalue"])]
    return SignalAnalysis(
        summary=pl.DataFrame(summary),
        ic=pl.DataFrame({"time": rows, **ic}),
        spread=pl.DataFrame({"time": rows, **spread}),
        quantile_returns=pl.DataFrame({"quantile": range(1, quantiles + 1), **by_quantile}),
        by_group=pl.DataFrame(by_group).sort("group", maintain_order=True) if groups else None,
        pvalue=min(1.0, len(pvalues) * min(pvalues)) if pvalues else math.nan,
        left_out=float(left_out),
        alpha=alpha,
        lines=tuple(_line(row, alpha) for row in summary),
    )


def _ic_within(inside: np.ndarray, scores: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The rank IC by date, among the assets that are in a group on that date."""
    members = inside.any(axis=0)
    inside = inside[:, members]
    scores, outcomes = (np.where(inside, values[:, members], np.nan) for values in (scores, outcomes))
    return rank_ic(Ranks.of(scores), outcomes)


def _value_of_holding(market: Market) -> np.ndarray:
    """What one holding of each asset is worth on each date. An asset with no price keeps its last one."""
    if market.kind != "prices":
        return np.cumprod(1 + market.returns, axis=0)
    return np.ascontiguousarray(market.grid.values if market.complete else carried_forward(market.grid.values))


def _check_size(rows: np.ndarray, counted: np.ndarray, periods: int, longest: int, quantiles: int) -> None:
    if not len(rows):
        raise InputError(
            f"No date has a signal and a price for at least {FEWEST_RANKED} assets, and a horizon left to run. Check "
            "the dates and the horizons. To judge one or two assets, use compare_signals."
        )
    if (most := int(counted.sum(axis=1).max())) < quantiles:
        raise InputError(f"No date has more than {most} assets, too few for {quantiles} quantiles. Ask for fewer.")
    if rows[0] + longest >= periods:
        raise InputError(
            f"The market ends {periods - 1 - rows[0]:,} periods after the first signal is traded, too soon for the "
            f"horizon {longest:,}. Give shorter horizons, or more prices."
        )


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


def _top_less_bottom(means: np.ndarray) -> np.ndarray:
    """Each date's spread: the mean return of the highest quantile less that of the lowest, of those with an asset."""
    held, dates = ~np.isnan(means), np.arange(len(means))
    gap = means[:, ::-1][dates, held[:, ::-1].argmax(axis=1)] - means[dates, held.argmax(axis=1)]
    return np.where(held.sum(axis=1) > 1, gap, np.nan)


def _tested(name: str, values: np.ndarray, rows: np.ndarray, h: int, alpha: float) -> dict[str, float]:
    """The mean over dates. Its interval allows for the dates that fall within one horizon, and for persistence."""
    known = ~np.isnan(values)
    values, rows = values[known], rows[known]
    figures = [_mean(values), math.nan, math.nan, math.nan]
    overlap = math.ceil(np.median(np.searchsorted(rows, rows + h) - np.arange(len(rows)))) if len(rows) else 1
    if len(rows) >= FEWEST_WINDOWS * overlap:
        margin = fitted.PERSISTENCE_MARGIN_OF_GAINS
        test = mean_test(values, rounding_noise(values), overlap, alpha=alpha, autocorrelation_margin=margin)
        figures[1:] = test.low, test.high, test.pvalue
    return dict(zip((name, f"{name}_low", f"{name}_high", f"{name}_pvalue"), figures, strict=True))


def _turnover(buckets: np.ndarray, rows: np.ndarray, h: int) -> float:
    """The share of the top and of the bottom quantile that was not there at the last signal `h` or more periods ago."""
    before = np.searchsorted(rows, rows - h, "right") - 1
    top = buckets.max(axis=1, keepdims=True)
    bottom = np.where(buckets >= 0, buckets, top).min(axis=1, keepdims=True)
    split = (top > bottom)[:, 0]
    now = np.flatnonzero((before >= 0) & split & split[before])
    sides = (buckets == top, buckets == bottom)
    return _mean(
        np.concatenate([(side[now] & ~side[before[now]]).sum(axis=1) / side[now].sum(axis=1) for side in sides])
    )


def _line(row: Mapping[str, float], alpha: float) -> str:
    interval = f"{100 * (1 - alpha):.6g}% interval {row['ic_low']:z.3f} to {row['ic_high']:z.3f}"
    return (
        f"At horizon {row['horizon']}, the rank IC is {row['ic']:z.3f} "
        f"({'too few dates for an interval' if math.isnan(row['ic_low']) else interval}), and the top quantile earns "
        f"{abs(row['spread']):.2%} {'less' if row['spread'] < 0 else 'more'} than the bottom one, before costs."
    )
