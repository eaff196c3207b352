"""How much of a Sharpe ratio could be luck, given the length of the record and the number of things tried."""

import itertools
import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from tsevaluate.errors import InputError
from tsevaluate.stats import annual
from tsevaluate.stats.influence import sharpe_of_moments
from tsevaluate.stats.inputs import check_count, check_share, read
from tsevaluate.stats.resampling import slices
from tsevaluate.stats.results import Figure, Sentence, figure
from tsevaluate.stats.returns import check_returns

MOST_GROUPS = 20  # which can be halved in 184,756 ways
MOST_TRIALS = 10**12
_CELLS_A_STEP = 2**16  # splits times trials, so that the arrays stay in the processor's cache


@dataclass(frozen=True)
class _TrackRecord:
    """A Sharpe ratio per period, and n - 1 times its variance, which assumes independent returns."""

    sharpe: Any
    variance: Any
    n: int | None
    root: float  # of the periods in a year

    def chance_above(self, benchmark: Any) -> Figure:
        if self.n is None:
            raise InputError("A Sharpe ratio alone does not say how long its record is. Give n, the number of periods.")
        with np.errstate(all="ignore"):
            return figure(ndtr((self.sharpe - benchmark) * np.sqrt((self.n - 1) / self.variance)))


def _record(given: Any, n: Any, skew: Any, kurtosis: Any, periods: Any) -> _TrackRecord:
    """From returns, or from a Sharpe ratio and its moments."""
    sharpe: Any
    if isinstance(given, Real):
        root = math.sqrt(annual.resolve(periods, None) or 1)
        sharpe, skew = _number("The Sharpe ratio", given) / root, _number("skew", skew or 0)
        kurtosis = 3.0 if kurtosis is None else _number("kurtosis", kurtosis)
        if kurtosis < 1 + skew**2:
            raise InputError(f"No returns have skew {skew:g} and kurtosis {kurtosis:g}. Normal ones have kurtosis 3.")
        n = None if n is None else check_count("n", n, 2)
    else:
        if any(value is not None for value in (n, skew, kurtosis)):
            raise InputError("n, skew and kurtosis come from the returns. Give them only with a Sharpe ratio.")
        (sample,) = read({"returns": given}, any_order=True)
        check_returns("returns", sample.values, sample.names)
        values, root = sample.values, math.sqrt(annual.resolve(periods, sample.index) or 1)
        n = check_count("The number of returns", len(values), 4)
        centred = values - (mean := values.mean(axis=0))
        squares = centred * centred
        with np.errstate(all="ignore"):
            spread = squares.mean(axis=0)
            sharpe = sharpe_of_moments(n, mean, spread + mean**2)
            skew = np.einsum("i...,i...->...", squares, centred) / n / spread**1.5
            kurtosis = np.einsum("i...,i...->...", squares, squares) / n / spread**2
    return _TrackRecord(sharpe, 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, n, root)


def _number(name: str, value: Any, least: float = -math.inf) -> float:
    if not isinstance(value, Real) or not math.isfinite(value) or value < least:
        raise InputError(f"{name} must be a finite number{', 0 or more' if least == 0 else ''}, not {value!r}.")
    return float(value)


def probabilistic_sharpe_ratio(
    returns: Any,
    benchmark: float = 0.0,
    *,
    n: int | None = None,
    skew: float | None = None,
    kurtosis: float | None = None,
    periods_per_year: float | None = None,
) -> Figure:
    """How sure can we be that the true Sharpe ratio is above `benchmark`? Bailey and López de Prado (2012).

    The returns are taken to be independent.

    Parameters
    ----------
    returns : array, frame or float
        One-period excess returns, or a Sharpe ratio.
    benchmark : float
        The Sharpe ratio to beat.
    n : int, optional
        The number of returns behind a Sharpe ratio.
    skew, kurtosis : float, optional
        Of the returns behind a Sharpe ratio. Normal returns have 0 and 3.
    periods_per_year : float, optional
        Where the dates do not say. Sharpe ratios are annual where the year is known.

    Returns
    -------
    float or array
        A probability for each column.

    Examples
    --------
    >>> round(probabilistic_sharpe_ratio(1.0, n=36, periods_per_year=12), 3)
    0.953
    """
    record = _record(returns, n, skew, kurtosis, periods_per_year)
    return record.chance_above(_number("benchmark", benchmark) / record.root)


def deflated_sharpe_ratio(
    returns: Any,
    trials: int | None = None,
    variance: float | None = None,
    *,
    n: int | None = None,
    skew: float | None = None,
    kurtosis: float | None = None,
    periods_per_year: float | None = None,
) -> Figure:
    """How sure can we be that a Sharpe ratio beats the best of `trials` with no edge? Bailey and López de Prado (2014).

    `variance` is that of the trials' Sharpe ratios. A table of returns, one column a trial, gives both by itself.
    With one record and no `variance`, it is what chance alone gives independent trials.

    Parameters
    ----------
    returns : array, frame or float
        One-period excess returns, or a Sharpe ratio.
    trials : int, optional
        How many strategies were tried.
    variance : float, optional
        Of their Sharpe ratios.
    n : int, optional
        The number of returns behind a Sharpe ratio.
    skew, kurtosis : float, optional
        Of the returns behind a Sharpe ratio. Normal returns have 0 and 3.
    periods_per_year : float, optional
        Where the dates do not say. Sharpe ratios are annual where the year is known.

    Returns
    -------
    float or array
        A probability for each column.

    Examples
    --------
    >>> round(deflated_sharpe_ratio(2.5, 100, 0.5, n=1250, skew=-3, kurtosis=10, periods_per_year=250), 4)
    0.9004
    """
    record = _record(returns, n, skew, kurtosis, periods_per_year)
    tried = np.size(record.sharpe)
    if trials is None and tried == 1:
        raise InputError("Say how many things were tried (trials=), or give the returns of each as a column.")
    count = check_count("trials", tried if trials is None else trials, tried, MOST_TRIALS)
    if variance is not None:
        spread = _number("variance", variance, 0) / record.root**2
    else:
        by_chance = 1 / ((record.n or 2) - 1)
        seen = float(np.nanvar(record.sharpe, ddof=1)) if np.isfinite(record.sharpe).sum() > 1 else by_chance
        # The few that are shown of a larger search are alike because they were chosen.
        spread = seen if count == tried else max(seen, by_chance)
    return record.chance_above(math.sqrt(spread) * _expected_largest(count))


def _expected_largest(count: int) -> float:
    """The expected largest of this many independent standard normal values, by the paper's approximation."""
    if count == 1:
        return 0.0
    return float(-(1 - np.euler_gamma) * ndtri(1 / count) - np.euler_gamma * ndtri(1 / count / math.e))


def minimum_track_record(
    returns: Any,
    benchmark: float = 0.0,
    confidence: float = 0.95,
    *,
    skew: float | None = None,
    kurtosis: float | None = None,
    periods_per_year: float | None = None,
) -> Figure:
    """The periods that it takes to be this sure of a Sharpe ratio above `benchmark`. Bailey and López de Prado (2012).

    It is infinite for a ratio that is not above the benchmark.

    Parameters
    ----------
    returns : array, frame or float
        One-period excess returns, or a Sharpe ratio.
    benchmark : float
        The Sharpe ratio to beat.
    confidence : float
        How sure to be.
    skew, kurtosis : float, optional
        Of the returns behind a Sharpe ratio. Normal returns have 0 and 3.
    periods_per_year : float, optional
        Where the dates do not say. Sharpe ratios are annual where the year is known.

    Returns
    -------
    float or array
        A number of periods for each column.

    Examples
    --------
    >>> round(minimum_track_record(2.0, 1.0, periods_per_year=250) / 250, 2)
    2.73
    """
    record = _record(returns, None, skew, kurtosis, periods_per_year)
    margin = np.maximum(record.sharpe - _number("benchmark", benchmark) / record.root, 0)
    with np.errstate(divide="ignore"):
        return figure(1 + record.variance * (ndtri(check_share("confidence", confidence)) / margin) ** 2)


@dataclass(frozen=True, slots=True)
class Overfitting(Sentence):
    """How the best trial on one half of the data fares on the other half."""

    probability: float  # that it ranks below the median
    probability_of_loss: float
    logits: np.ndarray  # of its relative rank, for each split
    trials: int

    def __str__(self) -> str:
        return (
            f"The best of {self.trials:,} trials on half the data falls below the median on the other half in "
            f"{self.probability:.0%} of {len(self.logits):,} splits, and loses money in {self.probability_of_loss:.0%}."
        )


def probability_of_backtest_overfitting(returns: Any, groups: int = 16) -> Overfitting:
    """Does the best trial stay good on other data? Bailey, Borwein, López de Prado and Zhu (2017).

    `returns` has a column for each trial. Its rows are cut into `groups` runs, and every half of them is a split.
    Trials that are all alike give about one half.

    Parameters
    ----------
    returns : array or frame
        One-period returns, a column for each trial.
    groups : int
        An even number, at most 20.

    Returns
    -------
    Overfitting
        With `probability`, `probability_of_loss` and `logits`.

    Examples
    --------
    >>> trials = np.random.default_rng(0).normal(size=(800, 20)) + np.eye(20)[0] / 2
    >>> probability_of_backtest_overfitting(trials).probability
    0.0
    """
    (sample,) = read({"returns": returns})
    values, groups = sample.values, check_count("groups", groups, 2, MOST_GROUPS)
    check_returns("returns", values, sample.names)
    if values.ndim < 2 or values.shape[1] < 2 or groups % 2 or len(values) < 2 * groups:
        raise InputError(
            f"returns has shape {values.shape}, and groups is {groups}. Give a column for each of two or more trials, "
            "an even number of groups, and at least two rows a group."
        )
    trials, runs = values.shape[1], np.array_split(values, groups)
    counts = np.array([len(run) for run in runs], float)
    sums, squares = (np.array([np.sum(run**power, axis=0) for run in runs]) for power in (1, 2))
    chosen = np.array(list(itertools.combinations(range(groups), groups // 2)))
    halves = np.zeros((len(chosen), groups))
    np.put_along_axis(halves, chosen, 1, axis=1)

    def sharpe(half: np.ndarray) -> np.ndarray:
        n = (half @ counts)[:, None]
        return np.nan_to_num(sharpe_of_moments(n, half @ sums / n, half @ squares / n))

    # In this order the last split is the first one's other half, so each pair is worked out once.
    ranks, later = np.empty((2, len(halves)))
    for part in slices(len(halves) // 2, max(1, _CELLS_A_STEP // trials)):
        rows = np.arange(part.start, part.stop)
        one, other = sharpe(halves[rows]), sharpe(1 - halves[rows])
        for at, inside, outside in ((rows, one, other), (-1 - rows, other, one)):
            picked = np.take_along_axis(outside, inside.argmax(axis=1)[:, None], axis=1)
            ranks[at] = (np.sum(outside < picked, axis=1) + np.sum(outside <= picked, axis=1) + 1) / 2
            later[at] = picked[:, 0]
    logits = np.log(ranks / (trials + 1 - ranks))
    below_median = (1 - np.sign(logits)) / 2  # a trial exactly at the median counts half
    return Overfitting(float(np.mean(below_median)), float(np.mean(later < 0)), logits, trials)


def lo_factor(autocorrelations: Any, periods_per_year: int) -> Figure:
    """What turns a period's Sharpe ratio into a year's, given the returns' autocorrelations at lags 1, 2, ...

    It is the root of the periods only for uncorrelated returns. Lo (2002).

    Parameters
    ----------
    autocorrelations : array
        From lag 1. Those not given count as zero.
    periods_per_year : int
        The periods that make a year.

    Returns
    -------
    float or array
        The factor to multiply by.

    Examples
    --------
    >>> [round(lo_factor(rho ** np.arange(1, 12), 12), 2) for rho in (-0.2, 0, 0.2)]
    [4.17, 3.46, 2.88]
    """
    periods = check_count("periods_per_year", periods_per_year, 1)
    given = np.atleast_1d(np.asarray(autocorrelations, float))[: periods - 1]
    variance = periods + 2 * (periods - np.arange(1, len(given) + 1)) @ given
    return figure(periods / np.sqrt(np.where(variance > 0, variance, np.nan)))
