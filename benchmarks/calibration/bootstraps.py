"""False alarms and power of the bootstrap tests, beside arch and the iid bootstrap."""

import itertools
import math
import sys
from collections.abc import Callable, Iterator

import numpy as np
from arch.bootstrap import MCS, SPA, StationaryBootstrap, optimal_block_length
from scipy import stats

import tsevaluate as tse
from benchmarks.calibration.command import main
from benchmarks.calibration.two_forecasts import HORIZONS, KINDS, SIZES, equal_errors
from benchmarks.publish import table
from tsevaluate.stats.influence import sharpe_ratio
from tsevaluate.stats.intervals import bootstrap_t

N_BOOT, MODELS, LIMIT = 399, 10, 8.0

# Each test takes one simulation's data, h and a seed, and says whether it raises an alarm at 5%.
Test = Callable[[np.ndarray, int, int], bool]


def pair_test(function: Callable[..., tse.Difference], **settings: object) -> Test:
    return lambda x, h, seed: function(*x.T, N_BOOT, seed=seed, h=h, **settings).pvalue < 0.05


def arch_pair(statistic: Callable[[np.ndarray], float]) -> Test:
    def alarm(x: np.ndarray, h: int, seed: int) -> bool:
        length = max(h, optimal_block_length(x[:, 0] - x[:, 1])["stationary"].item())
        bootstrap = StationaryBootstrap(length, *x.T.copy(), seed=seed)
        low, high = bootstrap.conf_int(lambda a, b: statistic(a) - statistic(b), N_BOOT, method="percentile")[:, 0]
        return not low <= 0 <= high

    return alarm


def arch_spa(x: np.ndarray, h: int, seed: int) -> bool:
    test = SPA(x[:, 0], x[:, 1:], reps=N_BOOT, seed=seed)
    test.compute()
    return test.pvalues["consistent"] < 0.05


def arch_set(x: np.ndarray, h: int, seed: int) -> bool:
    test = MCS(x, 0.05, N_BOOT, seed=seed)
    test.compute()
    return bool(test.excluded)


def spa(x: np.ndarray, h: int, seed: int) -> bool:
    return bool(tse.superior_predictive_ability(x[:, 0], x[:, 1:], h=h, n_boot=N_BOOT, seed=seed).better)


def confidence_set(x: np.ndarray, h: int, seed: int) -> bool:
    return bool(tse.model_confidence_set(x, h=h, n_boot=N_BOOT, seed=seed).excluded)


def simultaneous(x: np.ndarray, h: int, seed: int) -> bool:
    gaps = sharpe_ratio(x[:, 1:]) - sharpe_ratio(x[:, :1])
    return bootstrap_t(gaps, h=h, n_boot=N_BOOT, seed=seed, simultaneous=True).pvalue.min() < 0.05


# By name: the data that a test gets, and the test.
OURS: dict[str, tuple[str, Test]] = {
    "mean": ("two losses", pair_test(tse.paired_bootstrap_diff_ci)),
    "Sharpe": ("two returns", pair_test(tse.sharpe_diff_bootstrap_ci)),
    "simultaneous Sharpe": ("returns", simultaneous),
    "SPA": ("losses", spa),
    "confidence set": ("losses", confidence_set),
}
ON_REQUEST: dict[str, tuple[str, Test]] = {
    "mean, subsampled": ("two losses", pair_test(tse.paired_bootstrap_diff_ci, method="subsample")),
    "mean, iid": ("two losses", pair_test(tse.paired_bootstrap_diff_ci, method="iid")),
    "Sharpe, iid": ("two returns", pair_test(tse.sharpe_diff_bootstrap_ci, method="iid")),
}
PEERS: dict[str, tuple[str, Test]] = {
    "arch mean": ("two losses", arch_pair(np.mean)),
    "arch Sharpe": ("two returns", arch_pair(lambda returns: returns.mean() / returns.std())),
    "arch SPA": ("losses", arch_spa),
    "arch set": ("losses", arch_set),
}


def equal_models(kind: str, n: int, h: int, simulations: int) -> dict[str, np.ndarray]:
    """Data in which no model is better, as (simulations, n, models). The first model is the benchmark."""
    rng = np.random.default_rng([KINDS.index(kind), n, h])
    # Models that face the same market face the same volatility, so it is put on afterwards.
    calm = "normal" if kind == "moving volatility" else kind
    pairs = [equal_errors(calm, n, h, simulations, rng)[::-1] for _ in range(MODELS // 2)]
    errors = np.concatenate(pairs).T
    if calm != kind:
        persistent = equal_errors("normal", n, 40, simulations, rng)[0].T
        errors *= np.exp(0.5 * persistent)[:, :, None]
    returns = errors**2 if kind == "skewed" else errors
    returns = 0.01 * ((returns - returns.mean(axis=(0, 1))) / returns.std(axis=(0, 1)) + 0.1)  # as shares
    losses = errors**2
    return {"losses": losses, "returns": returns, "two losses": losses[..., :2], "two returns": returns[..., :2]}


def alarms(data: dict[str, np.ndarray], h: int, tests: dict[str, tuple[str, Test]], most: int) -> dict[str, float]:
    """Percent of simulations with an alarm, by test; NaN where the test refuses so short a sample."""
    rates = {}
    for name, (takes, test) in tests.items():
        try:
            rates[name] = 100 * np.mean([test(x, h, seed) for seed, x in enumerate(data[takes][:most])])
        except tse.InputError:
            rates[name] = math.nan
    return rates


def powers(simulations: int, n: int = 300) -> Iterator[tuple[str, float, float]]:
    """On independent data: how often we find a true difference, and how often a paired t-test does."""
    returns = np.random.default_rng(n).standard_normal((simulations, n, 2))
    returns[..., 0] += 2.5 * math.sqrt(2 / n)  # a t-test finds this about 70% of the time
    data = {name: returns for name, _ in OURS.values()}
    for name, rate in alarms(data, 1, OURS, simulations).items():
        paired = stats.ttest_rel(*returns.T, alternative="greater" if name == "SPA" else "two-sided")
        yield name, rate, 100 * np.mean(paired.pvalue < 0.05)


def text(rate: float) -> str:
    return "" if math.isnan(rate) else f"{rate:.1f}"


def second_look(name: str, cell: tuple[str, int, int], rate: float, simulations: int) -> str:
    """Among hundreds of cells, simulation error alone puts a few over the limit, so each miss is measured afresh."""
    kind, n, h = cell
    again = alarms(equal_models(*cell, simulations), h, {name: OURS[name]}, simulations)[name]
    return f"{name}, {kind}, n={n}, h={h} ({rate:.1f}%; {again:.1f}% in {simulations:,} fresh simulations)"


def report(simulations: int) -> str:
    fewest, others = simulations // 12, ON_REQUEST | PEERS
    rates = {}
    for kind, n, h in itertools.product(KINDS, SIZES, HORIZONS):
        if n >= 3 * h:
            data = equal_models(kind, n, h, simulations)
            row = alarms(data, h, OURS, simulations)
            beside = alarms(data, h, others, fewest) if n == 120 and h != 12 else dict.fromkeys(others, math.nan)
            rates[kind, n, h] = row | beside
            print(kind, n, h, *map(text, rates[kind, n, h].values()), file=sys.stderr)
    names, power = [*OURS, *ON_REQUEST, *PEERS], list(powers(2 * simulations))
    ran = {name: [row[name] for row in rates.values() if not math.isnan(row[name])] for name in names}
    misses = [
        second_look(name, cell, row[name], 2 * simulations)
        for name in OURS
        for cell, row in rates.items()
        if row[name] > LIMIT
    ]
    misses += [f"{name} power ({ours:.0f}% against {its:.0f}%)" for name, ours, its in power if its - ours > 8]
    errors = [f"{100 * math.sqrt(0.05 * 0.95 / count):.1f}" for count in (simulations, fewest)]
    return "\n\n".join(
        [
            f"A cell has {simulations:,} simulations, or {fewest:,} for arch and the methods on request, which run at "
            f"n=120. The simulation error of a 5% rate is {errors[0]} and {errors[1]} points. A field has {MODELS} "
            f"models, and each test draws {N_BOOT} replicates.",
            table(
                ["test", "cells", "median false alarms %", "worst %", "limit %"],
                [
                    [name, len(each), text(np.median(each)), text(max(each)), LIMIT if name in OURS else ""]
                    for name, each in ran.items()
                ],
            ),
            f"Misses: {'; '.join(misses) or 'none'}.",
            table(
                ["power at n=300, two independent series", "ours %", "paired t %"],
                [[name, text(ours), text(its)] for name, ours, its in power],
            ),
            "<details><summary>False alarms in every cell, in percent</summary>",
            table(
                ["errors", "n", "h", *names],
                [[*cell, *(text(row[name]) for name in names)] for cell, row in rates.items()],
            ),
            "</details>",
        ]
    )


if __name__ == "__main__":
    main(__doc__, {"bootstraps": report}, 1000)
