"""False alarms and power of the tests of two forecasts that need no resampling, beside the tests in common use."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from arch.covariance.kernel import Bartlett
from scipy import signal, stats

import tsevaluate as tse
from benchmarks.calibration.command import main
from benchmarks.publish import table

KINDS = ("normal", "AR(0.8)", "heavy tails", "moving volatility", "skewed")
SIZES, HORIZONS = (40, 120, 500, 2000), (1, 5, 12, 24)
BURN_IN = 60

# A test takes two (n, simulations) arrays of errors and h, and gives one p-value a simulation.
Test = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def equal_errors(kind: str, n: int, h: int, simulations: int, rng: np.random.Generator) -> np.ndarray:
    """The h-step errors of two models with the same mean squared error, which share half their variance."""
    shape = (3, n + h + BURN_IN, simulations)
    shocks = rng.standard_t(5, shape) * math.sqrt(3 / 5) if kind == "heavy tails" else rng.standard_normal(shape)
    steps = (shocks[:2] + shocks[2]) / math.sqrt(2)
    if kind == "AR(0.8)":
        steps = signal.lfilter([0.6], [1, -0.8], steps, axis=1)
    if kind == "moving volatility":
        steps *= np.exp(signal.lfilter([0.156], [1, -0.95], rng.standard_normal(shape[1:]), axis=0))
    totals = np.cumsum(steps, axis=1)
    errors = (totals[:, h:] - totals[:, :-h])[:, -n:] / math.sqrt(h)
    if kind == "skewed":  # b is biased but steady, so it loses a little on most rows and wins a lot on a few
        errors[1] = 0.9 + math.sqrt(0.19) * errors[1]
    return errors


def one_by_one(test: Callable[..., object]) -> Test:
    return lambda a, b, h: np.array([test(x, y, h).pvalue for x, y in zip(a.T.copy(), b.T.copy(), strict=True)])


def r_formula(a: np.ndarray, b: np.ndarray, h: int) -> np.ndarray:
    """`dm.test`, which starts again at h=1 where its variance is negative."""
    at_h, at_one = (tse.diebold_mariano(a, b, steps, variance="hln").pvalue for steps in (h, 1))
    return np.where(np.isnan(at_h), at_one, at_h)


def statsmodels_test(a: np.ndarray, b: np.ndarray, h: int) -> np.ndarray:
    from statsmodels.tsa.stattools import diebold_mariano_test  # new in 0.15

    return one_by_one(lambda x, y, h: diebold_mariano_test(0 * x, x, y, horizon=h))(a, b, h)


def arch_kernel(a: np.ndarray, b: np.ndarray, h: int) -> np.ndarray:
    gaps = a**2 - b**2
    variances = np.array([Bartlett(column).cov.long_run.item() for column in gaps.T])
    return 2 * stats.norm.sf(np.abs(gaps.mean(axis=0)) / np.sqrt(variances / len(gaps)))


def unrelated(b: np.ndarray) -> np.ndarray:
    """The neighbouring simulation's series: as persistent as this one's, and independent of it."""
    return np.roll(b, 1, axis=1)


def clark_west(a: np.ndarray, b: np.ndarray, h: int) -> np.ndarray:
    return tse.clark_west(a, a - 0.3 * unrelated(b), h).pvalue


def mcnemar(a: np.ndarray, b: np.ndarray, h: int) -> np.ndarray:
    """A hit is an error under the model's own median, which is taken over all simulations."""
    return one_by_one(tse.mcnemar)(a < np.median(a), b < np.median(b), h)


def sharpe(a: np.ndarray, b: np.ndarray, h: int) -> np.ndarray:
    """Each series is scaled, over all simulations, to returns with a volatility of 1% and a Sharpe ratio of 0.1."""
    return tse.sharpe_diff_hac(*(0.01 * ((x - x.mean()) / x.std() + 0.1) for x in (a, b)), h).pvalue


PEERS: dict[str, Test] = {
    "paired t": lambda a, b, h: stats.ttest_rel(a**2, b**2).pvalue,
    "Newey-West": lambda a, b, h: tse.diebold_mariano(a, b, h, variance="newey-west").pvalue,
    "R": r_formula,
    "statsmodels": statsmodels_test,
    "arch": arch_kernel,
}
OURS: dict[str, Test] = {
    "Diebold-Mariano": lambda a, b, h: tse.diebold_mariano(a, b, h).pvalue,
    "subsampled": lambda a, b, h: tse.diebold_mariano(a, b, h, variance="subsample").pvalue,
    "Sharpe HAC": sharpe,
    "McNemar": mcnemar,
    "Clark-West": clark_west,
    "Giacomini-White": one_by_one(tse.giacomini_white),
    "fluctuation": one_by_one(tse.fluctuation_test),
    "Pesaran-Timmermann": lambda a, b, h: one_by_one(tse.pesaran_timmermann)(a, unrelated(b) - np.median(b), h),
}
LIMITS = dict.fromkeys(OURS, 8.0) | {"Diebold-Mariano": 7.0}


def false_alarms(kind: str, n: int, h: int, simulations: int, tests: dict[str, Test]) -> dict[str, float | str]:
    """Percent of simulations with p under 0.05, by test."""
    a, b = equal_errors(kind, n, h, simulations, np.random.default_rng([KINDS.index(kind), n, h]))
    rates: dict[str, float | str] = {}
    for name, test in tests.items():
        if name == "Giacomini-White" and kind == "AR(0.8)":
            rates[name] = "n/a"  # the last gap does predict the next, so an alarm is not false
            continue
        try:
            rates[name] = 100 * float(np.mean(test(a, b, h) < 0.05))
        except tse.InputError:
            rates[name] = "refused"
    return rates


def powers(simulations: int, n: int = 300) -> dict[str, tuple[float, str, float]]:
    """Percent of true differences found in independent data: ours, the test that assumes independence, and its."""
    a, b, c = np.random.default_rng(n).standard_normal((3, n, simulations))
    shift = 2.5 / math.sqrt(n)  # a t-test finds this about 70% of the time
    worse, hits = b * (1 + 1.1 * shift), (a < 1.8 * shift, b < 0)
    large, returns = a - 0.3 * (b + shift * a), (a + 0.1 + shift * math.sqrt(2), b + 0.1)
    calls, later = c + 1.4 * shift * a, b * np.where(np.arange(n) < n / 2, 1, 1.3)[:, None]

    def paired_t(x: np.ndarray, y: np.ndarray, alternative: str = "two-sided") -> np.ndarray:
        return stats.ttest_rel(x * 1.0, y * 1.0, alternative=alternative).pvalue

    def beside_classic(test: Callable[..., object], x: np.ndarray, y: np.ndarray, variance: str) -> tuple:
        classic = one_by_one(lambda x, y, h: test(x, y, h, variance=variance))
        return one_by_one(test)(x, y, 1), "the paper's form", classic(x, y, 1)

    adjusted = a**2, large**2 - (a - large) ** 2
    found = {
        "Diebold-Mariano": (tse.diebold_mariano(a, worse).pvalue, "paired t", paired_t(a**2, worse**2)),
        "Sharpe HAC": (tse.sharpe_diff_hac(*returns).pvalue, "paired t", paired_t(*returns)),
        "McNemar": (one_by_one(tse.mcnemar)(*hits, 1), "paired t", paired_t(*hits)),
        "Clark-West": (tse.clark_west(a, large).pvalue, "paired t", paired_t(*adjusted, "greater")),
        "Giacomini-White": beside_classic(tse.giacomini_white, a, worse, "newey-west"),
        "fluctuation": beside_classic(tse.fluctuation_test, a, later, "newey-west"),
        "Pesaran-Timmermann": beside_classic(tse.pesaran_timmermann, calls, a, "independent"),
    }
    return {name: (100 * np.mean(x < 0.05), peer, 100 * np.mean(y < 0.05)) for name, (x, peer, y) in found.items()}


def fold_false_alarms(rows: int, k: int, simulations: int) -> list[float]:
    """k-fold scores of two regressions, each on one of two equally useful inputs: ours, and the paired t-test."""
    rng = np.random.default_rng([rows, k])
    inputs = rng.standard_normal((2, simulations, k, rows // k))
    target = 0.3 * inputs.sum(axis=0) + rng.standard_normal(inputs.shape[1:])
    cross, square = (np.sum(inputs * other, axis=-1, keepdims=True) for other in (target, inputs))
    slopes = (cross.sum(axis=2, keepdims=True) - cross) / (square.sum(axis=2, keepdims=True) - square)
    pairs = list(zip(*np.mean((target - slopes * inputs) ** 2, axis=-1), strict=True))
    return [
        100 * np.mean([tse.paired_fold_test(a, b, method=method).pvalue < 0.05 for a, b in pairs])
        for method in ("nadeau-bengio", "paired-t")
    ]


def rank_false_alarms(series: int, methods: int, simulations: int) -> float:
    losses = np.random.default_rng([series, methods]).exponential(size=(simulations, series, methods))
    return 100 * np.mean([tse.friedman(each).pvalue < 0.05 for each in losses])


def text(rate: float | str) -> str:
    return rate if isinstance(rate, str) else f"{rate:.1f}"


def report(simulations: int) -> str:
    cells = list(itertools.product(KINDS, SIZES, HORIZONS))
    rates = {
        cell: false_alarms(*cell, simulations, OURS) | false_alarms(*cell, simulations // 4, PEERS) for cell in cells
    }
    misses = [
        f"{name}, {kind}, n={n}, h={h} ({rate:.1f}%)"
        for (kind, n, h), row in rates.items()
        for name in OURS
        if not isinstance(rate := row[name], str) and rate > LIMITS[name]
    ]
    power = powers(simulations)
    misses += [
        f"{name} power ({ours:.0f}% against {its:.0f}%)" for name, (ours, _, its) in power.items() if its - ours > 8
    ]
    names = [*OURS, *PEERS]
    ran = {name: [row[name] for row in rates.values() if not isinstance(row[name], str)] for name in names}
    summary = [
        [name, len(ran[name]), text(np.median(ran[name])), text(max(ran[name])), LIMITS.get(name, "")] for name in names
    ]
    error = 100 * math.sqrt(0.05 * 0.95 / simulations)
    folds = [
        [rows, k, *map(text, fold_false_alarms(rows, k, simulations))] for rows, k in ((40, 5), (200, 10), (2000, 10))
    ]
    ranks = [[n, k, text(rank_false_alarms(n, k, simulations))] for n, k in ((10, 3), (40, 5), (300, 20))]
    return "\n\n".join(
        [
            f"{simulations:,} simulations a cell, and {simulations // 4:,} for the peers. The simulation error of a 5% "
            f"rate is {error:.1f} points, and {2 * error:.1f} for the peers.",
            table(["test", "cells", "median false alarms %", "worst %", "limit %"], summary),
            f"Misses: {'; '.join(misses) or 'none'}.",
            table(
                ["power at n=300, independent data", "ours %", "beside", "its power %"],
                [[name, text(ours), peer, text(its)] for name, (ours, peer, its) in power.items()],
            ),
            table(["cross-validation: rows", "folds", "Nadeau-Bengio false alarms %", "paired t %"], folds),
            table(["Friedman: series", "methods", "false alarms %"], ranks),
            "<details><summary>False alarms in every cell, in percent</summary>",
            table(
                ["errors", "n", "h", *names], [[*cell, *(text(rates[cell][name]) for name in names)] for cell in cells]
            ),
            "</details>",
        ]
    )


if __name__ == "__main__":
    main(__doc__, {"two-forecasts": report}, 2000)
