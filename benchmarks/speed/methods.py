"""The tests of docs/methods.md, each beside the nearest thing in scipy, statsmodels or arch, on simulated data."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from arch.covariance.kernel import Bartlett
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.diagnostic import pesaran_timmermann
from statsmodels.stats.power import TTestPower
from statsmodels.tsa.stattools import diebold_mariano_test

import tsevaluate as tse
from benchmarks.speed import Case
from benchmarks.speed._inputs import Job, timed
from tsevaluate.stats.fluctuation import simulated_peaks

H, N_BOOT = 5, 999


def errors(n: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0.1, [[1], [1.1]], (2, n))


def hits(n: int) -> np.ndarray:
    return np.abs(errors(n)) < 1


def losses(n: int) -> list[np.ndarray]:
    return [np.random.default_rng(0).exponential(size=(n, 10))]


def hac_regression(y: np.ndarray, *instruments: np.ndarray) -> object:
    return OLS(y, np.column_stack([np.ones(len(y)), *instruments])).fit(cov_type="HAC", cov_kwds={"maxlags": H - 1})


def diebold_mariano(a: np.ndarray, b: np.ndarray) -> object:
    return diebold_mariano_test(np.zeros(len(a)), a, b, lags=H - 1)


def clark_west(a: np.ndarray, b: np.ndarray) -> object:
    return hac_regression(2 * a * (a - b)).pvalues


def giacomini_white(a: np.ndarray, b: np.ndarray) -> object:
    gaps = a**2 - b**2
    return hac_regression(gaps[H:], gaps[:-H]).wald_test(np.eye(2), scalar=True).pvalue


def direction(a: np.ndarray, b: np.ndarray) -> object:
    return hac_regression(1.0 * (b > 0), a > 0).pvalues


def classic_direction(a: np.ndarray, b: np.ndarray) -> object:
    return tse.pesaran_timmermann(a, b, variance="independent")


def sharpe_hac(a: np.ndarray, b: np.ndarray) -> float:
    (ratio_a, part_a), (ratio_b, part_b) = ((x.mean() / x.std(), (x - x.mean()) / x.std()) for x in (a, b))
    influence = part_a - ratio_a * part_a**2 / 2 - part_b + ratio_b * part_b**2 / 2
    return 2 * stats.norm.sf(abs(ratio_a - ratio_b) / np.sqrt(Bartlett(influence).cov.long_run.item() / len(a)))


def exact_mcnemar(a: np.ndarray, b: np.ndarray) -> object:
    return mcnemar(np.bincount(2 * a + b, minlength=4).reshape(2, 2))


def sample_size(a: np.ndarray, b: np.ndarray) -> float:
    return TTestPower().solve_power(0.1 / (a - b).std(), alpha=0.05, power=0.8)


def first_fluctuation_test(a: np.ndarray, b: np.ndarray) -> object:
    simulated_peaks.cache_clear()
    return tse.fluctuation_test(a, b, H, n_boot=N_BOOT)


def table(n: int) -> list[np.ndarray]:
    return [errors(n)[0] ** 2, *losses(n)]


JOBS = [
    Job("diebold_mariano", errors, partial(tse.diebold_mariano, h=H), {"statsmodels": diebold_mariano}),
    Job("clark_west", errors, partial(tse.clark_west, h=H), {"statsmodels": clark_west}),
    Job("giacomini_white", errors, partial(tse.giacomini_white, h=H), {"statsmodels": giacomini_white}),
    Job("fluctuation_test", errors, first_fluctuation_test),
    Job("pesaran_timmermann", errors, partial(tse.pesaran_timmermann, h=H), {"statsmodels": direction}),
    Job("pesaran_timmermann, classic", errors, classic_direction, {"statsmodels": pesaran_timmermann}),
    Job("mcnemar", hits, partial(tse.mcnemar, h=H), {"statsmodels": lambda a, b: hac_regression(1.0 * a - b).pvalues}),
    Job("mcnemar, exact", hits, partial(tse.mcnemar, method="subsample"), {"statsmodels": exact_mcnemar}),
    Job("sharpe_diff_hac", errors, partial(tse.sharpe_diff_hac, h=H), {"arch": sharpe_hac}),
    Job("paired_fold_test", errors, tse.paired_fold_test, {"scipy": stats.ttest_rel}, (5, 10, 100), "folds"),
    Job("friedman", losses, tse.friedman, {"scipy": lambda x: stats.friedmanchisquare(*x.T)}, rows="series of 10"),
    Job("plan_test", errors, partial(tse.plan_test, h=H, difference=0.1), {"statsmodels": sample_size}),
    Job("paired_bootstrap_diff_ci", errors, partial(tse.paired_bootstrap_diff_ci, n_boot=N_BOOT, h=H)),
    Job("sharpe_diff_bootstrap_ci", errors, partial(tse.sharpe_diff_bootstrap_ci, n_boot=N_BOOT, h=H)),
    Job("superior_predictive_ability", table, partial(tse.superior_predictive_ability, n_boot=N_BOOT, h=H)),
    Job("model_confidence_set", losses, partial(tse.model_confidence_set, n_boot=N_BOOT, h=H)),
]


def cases() -> Iterator[Case]:
    yield from timed(JOBS)
    for count in (10, 1000, 10_000):
        peers = {"statsmodels": partial(mcnemar, [[0, count], [count + 9, 0]])}
        ours = partial(tse.mcnemar_exact_p, count, count + 9)
        yield Case("mcnemar_exact_p", f"{2 * count + 9:,} disagreements", ours, peers, {"statsmodels": 1})
