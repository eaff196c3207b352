"""False alarms and power of `analyze_signal`, `spanning_test`, `var_backtest` and `compare_risk`, on simulated data."""

import math
import warnings

import numpy as np
from scipy import optimize, stats

import tsevaluate as tse
from benchmarks.calibration.command import main
from benchmarks.calibration.trading import persistent
from benchmarks.publish import table

ALPHA, ASSETS, TAIL_DOF = 0.05, 20, 5
SHOCK = stats.t(TAIL_DOF, scale=math.sqrt(1 - 2 / TAIL_DOF))  # fat tails, with variance 1


def volatility(rng: np.random.Generator, n: int) -> np.ndarray:
    return 0.01 * np.exp(0.5 * persistent(rng, (n,), 0.98))


def shocks(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.standard_t(TAIL_DOF, shape) * math.sqrt(1 - 2 / TAIL_DOF)


def overlapping(values: np.ndarray, h: int) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(values, h, axis=0).sum(axis=-1)


def percent(alarms: object) -> list[str]:
    return [f"{100 * share:.1f}" for share in np.atleast_1d(np.mean(alarms, axis=0))]


def signal_alarms(seed: int, days: int, h: int, memory: float, every: int, skill: float) -> list[bool]:
    """Assets share a factor, to which the signal is partly a bet on their betas."""
    rng = np.random.default_rng([1, seed])
    betas, own = rng.normal(1, 0.5, ASSETS), persistent(rng, (ASSETS, days), memory).T
    returns = volatility(rng, days)[:, None] * (shocks(rng, days, 1) * betas + shocks(rng, days, ASSETS))
    returns[1:] += 0.01 * skill * own[:-1]
    signal = np.where(np.arange(days)[:, None] % every, np.nan, own + betas)
    found = tse.analyze_signal(signal, log_returns=returns, horizons=h)
    ic = found.ic[str(h)].drop_nans().to_numpy()
    plain = abs(ic.mean()) / ic.std(ddof=1) * math.sqrt(len(ic)) > stats.norm.isf(ALPHA / 2)
    return [found.pvalue < ALPHA, found.summary["spread_pvalue"][0] < ALPHA, plain]


def signals(simulations: int) -> str:
    cases = {
        "one year, horizon 1, a fresh signal each day": (252, 1, 0.0, 1, 0.0),
        "one year, horizon 21, persistent signal": (252, 21, 0.99, 1, 0.0),
        "three years, horizon 5, persistent signal": (756, 5, 0.99, 1, 0.0),
        "three years, horizon 63, signal that hardly moves": (756, 63, 0.999, 1, 0.0),
        "three years, horizon 63, monthly signal": (756, 63, 0.99, 21, 0.0),
        "power: three years, horizon 5, a real signal": (756, 5, 0.99, 1, 0.03),
    }
    rows = [[name, *percent([signal_alarms(s, *case) for s in range(simulations)])] for name, case in cases.items()]
    return table(["`analyze_signal`", "IC", "spread", "plain t-test of the IC"], rows)


def spanning_alarms(seed: int, n: int, factors: int, h: int, memory: float, edge: float) -> list[bool]:
    rng, rows = np.random.default_rng([2, seed]), n + h - 1
    scale = volatility(rng, rows)
    book = 0.002 + scale[:, None] * shocks(rng, rows, factors)
    own = scale * (persistent(rng, (rows,), memory) if memory else shocks(rng, rows))
    strategy, book = overlapping(book.mean(axis=1) + own + 0.01 * edge, h), overlapping(book, h)
    design = np.column_stack([np.ones(n), book])
    coefficients, squares, *_ = np.linalg.lstsq(design, strategy)
    error = math.sqrt(squares[0] / (n - factors - 1) * np.linalg.inv(design.T @ design)[0, 0])
    plain = abs(coefficients[0]) / error > stats.t.isf(ALPHA / 2, n - factors - 1)
    return [tse.spanning_test(strategy, book, h=h).pvalue < ALPHA, plain]


def spanning(simulations: int) -> str:
    cases = {
        "36 periods, three factors": (36, 3, 1, 0.0, 0.0),
        "1,000 periods, one book": (1000, 1, 1, 0.0, 0.0),
        "120 periods, smoothed returns (autocorrelation 0.5)": (120, 1, 1, 0.5, 0.0),
        "500 periods, returns that overlap for 21": (500, 2, 21, 0.0, 0.0),
        "power: 1,000 periods, alpha a tenth of the usual move": (1000, 1, 1, 0.0, 0.1),
    }
    rows = [[name, *percent([spanning_alarms(s, *case) for s in range(simulations)])] for name, case in cases.items()]
    return table(["`spanning_test`", "alpha", "least-squares t-test"], rows)


def tail_of(level: float) -> tuple[float, float]:
    """The shock's quantile and expected shortfall."""
    edge = stats.t.ppf(level, TAIL_DOF)
    shortfall = -(TAIL_DOF + edge**2) / (TAIL_DOF - 1) * stats.t.pdf(edge, TAIL_DOF) / level
    return edge * SHOCK.kwds["scale"], shortfall * SHOCK.kwds["scale"]


def risk_alarms(seed: int, n: int, level: float, h: int, model: str) -> list[bool]:
    rng = np.random.default_rng([3, seed])
    if h > 1:  # normal days, so that the quantile of their sum is known
        returns, scale = overlapping(rng.normal(0, 0.01, n + h - 1), h), np.full(n, 0.01 * math.sqrt(h))
        var, es = stats.norm.ppf(level), -stats.norm.pdf(stats.norm.ppf(level)) / level
    else:
        scale, (var, es) = volatility(rng, n), tail_of(level)
        returns = scale * shocks(rng, n)
    if model == "constant":
        scale = np.full(n, np.quantile(returns, level) / var)
    scale = scale * (0.75 if model == "narrow" else 1)
    found = tse.var_backtest(returns, var * scale, level, es * scale, h=h, n_boot=199, seed=seed)
    return [p < ALPHA for p in (found.pvalue, found.coverage_pvalue, found.independence_pvalue, found.shortfall_pvalue)]


def risk(simulations: int) -> str:
    cases = {
        "250 days at 1% (2.5 breaches)": (250, 0.01, 1, "right"),
        "2,500 days at 2.5%": (2500, 0.025, 1, "right"),
        "1,000 days at 5%, returns that overlap for 5": (1000, 0.05, 5, "right"),
        "power: 1,000 days at 1%, a quarter too narrow": (1000, 0.01, 1, "narrow"),
        "power: 1,000 days at 2.5%, blind to volatility": (1000, 0.025, 1, "constant"),
    }
    rows = [[name, *percent([risk_alarms(s, *case) for s in range(simulations)])] for name, case in cases.items()]
    return table(["`var_backtest`", "all", "breach rate", "independence", "shortfall"], rows)


def equally_bad(level: float, narrow: float) -> float:
    """The factor above 1 that costs as much expected joint loss as scaling the true forecasts by `narrow`."""
    var, es = tail_of(level)

    def loss(factor: float) -> float:
        beyond = SHOCK.expect(lambda shock: factor * var - shock, ub=factor * var)
        return (factor * var - beyond / level) / (factor * es) + math.log(factor)

    return optimize.brentq(lambda factor: loss(factor) - loss(narrow), 1, 10)


def accepted(seed: int, n: int, level: float, old: float, new: float) -> bool:
    rng = np.random.default_rng([4, seed])
    scale, tail = volatility(rng, n), tail_of(level)
    models = {name: tuple(factor * own * scale for own in tail) for name, factor in (("old", old), ("new", new))}
    return tse.compare_risk(scale * shocks(rng, n), models, level, incumbent="old").verdict == "accept"


def gate(simulations: int) -> str:
    """A model that is too narrow looks the better one for as long as its breaches stay away."""
    rows, narrow = [], 0.75
    for n, level in ((60, 0.01), (250, 0.01), (1000, 0.01), (1000, 0.025)):
        wide = equally_bad(level, narrow)
        pairs = ((wide, narrow), (narrow, wide), (wide, 1.0))
        alarms = [[accepted(seed, n, level, *pair) for pair in pairs] for seed in range(simulations // 5)]
        rows.append([f"{n:,} days at {100 * level:g}%", *percent(alarms)])
    return table(["`compare_risk` accepts", "narrow over wide", "wide over narrow", "power: true over wide"], rows)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*unadjusted split")  # the simulated tails are that fat
    reports = {"signals": signals, "spanning": spanning, "risk": risk, "risk gate": gate}
    main(__doc__, reports, simulations=1000, page="research.md")
