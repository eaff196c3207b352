"""The bootstrap tests beside arch, tsbootstrap's compiled path and bankai-fast-mcs, on simulated data.

Both sides run the same number of replicates. The peers are handed the block length that we chose, so only our time
includes choosing it, and only ours studentizes each replicate.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import tsbootstrap
from arch.bootstrap import MCS, SPA, StationaryBootstrap
from bankai_fast_mcs import ModelConfidenceSet

import tsevaluate as tse
from benchmarks.speed import Case


def sharpe_gap(a, b):
    return a.mean() / a.std(ddof=1) - b.mean() / b.std(ddof=1)


def arch_interval(statistic, samples, n_boot, length):
    bootstrap = StationaryBootstrap(length, *samples, seed=0)
    return bootstrap.conf_int(statistic, n_boot, method="percentile")


def compiled_interval(gaps, n_boot, length):
    method = tsbootstrap.StationaryBlock(avg_block_length=length)
    means = tsbootstrap.bootstrap_reduce(
        gaps, method=method, statistic="mean", n_bootstraps=n_boot, random_state=0, backend="compiled"
    )
    return means.quantile([0.025, 0.975])


def arch_spa(benchmark, losses, n_boot, length):
    test = SPA(benchmark, losses, length, n_boot, seed=0)
    test.compute()
    return test.pvalues


def arch_set(losses, n_boot, length):
    test = MCS(losses, 0.05, n_boot, length, seed=0)
    test.compute()
    return test.included


def bankai_set(losses, n_boot, length):
    test = ModelConfidenceSet(losses, seed=0, verbose=False)
    test.run(B=n_boot, b=length, bootstrap="stationary", algorithm="2-pass")
    return test.get_mcs(alpha=0.05)


def two_series(n: int, n_boot: int) -> Iterator[Case]:
    a, b = np.random.default_rng(0).normal(0.0003, 0.01, (2, n))
    data = f"{n:,} observations, {n_boot:,} replicates"
    mean, sharpe = partial(tse.paired_bootstrap_diff_ci, a, b), partial(tse.sharpe_diff_bootstrap_ci, a, b)
    length = round(mean(99).block_length)
    arch_mean = partial(arch_interval, np.mean, [a - b], n_boot)
    yield Case(
        "mean difference",
        data,
        partial(mean, n_boot),
        {"arch": partial(arch_mean, length), "tsbootstrap": partial(compiled_interval, a - b, n_boot, length)},
        {"arch": 10, "tsbootstrap": 1},
    )
    arch_sharpe = partial(arch_interval, sharpe_gap, [a, b], n_boot, round(sharpe(99).block_length))
    yield Case("Sharpe difference", data, partial(sharpe, n_boot), {"arch": arch_sharpe}, {"arch": 10})


def field(n: int, models: int) -> np.ndarray:
    """Squared errors that share a shock, from models that get steadily worse."""
    generator = np.random.default_rng(0)
    return (generator.normal(size=(n, 1)) + generator.normal(size=(n, models)) * np.linspace(1, 1.2, models)) ** 2


def superiority(n: int, n_boot: int) -> Case:
    losses = field(n, 151)
    benchmark, rest = losses[:, 75].copy(), np.delete(losses, 75, axis=1)
    ours = partial(tse.superior_predictive_ability, benchmark, rest)
    peers = {"arch": partial(arch_spa, benchmark, rest, n_boot, round(ours(n_boot=99).block_length))}
    data = f"150 models, {n:,} observations, {n_boot:,} replicates"
    return Case("SPA", data, partial(ours, n_boot=n_boot), peers, {"arch": 20})


def confidence_set(n: int, n_boot: int) -> Case:
    losses = field(n, 120)
    ours = partial(tse.model_confidence_set, losses)
    job = (losses, n_boot, round(ours(n_boot=99).block_length))
    return Case(
        "confidence set",
        f"120 models, {n:,} observations, {n_boot:,} replicates",
        partial(ours, n_boot=n_boot),
        {"arch": partial(arch_set, *job), "bankai-fast-mcs": partial(bankai_set, *job)},
        {"arch": 10, "bankai-fast-mcs": 2},
    )


def cases() -> Iterator[Case]:
    yield from two_series(2520, 9999)
    yield superiority(2520, 999)
    yield confidence_set(2520, 999)
