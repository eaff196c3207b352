"""Diebold-Mariano tests beside statsmodels."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from statsmodels.tsa.stattools import diebold_mariano_test

import tsevaluate as tse
from benchmarks.speed import Case

H = 5


def statsmodels_loop(a: np.ndarray, b: np.ndarray) -> list[float]:
    actual = np.zeros(len(a))
    return [diebold_mariano_test(actual, x, y, lags=H - 1).pvalue for x, y in zip(a.T, b.T, strict=True)]


def cases() -> Iterator[Case]:
    for n, columns in ((2500, 1500), (250, 15_000)):
        a, b = np.random.default_rng(0).normal(size=(2, n, columns))
        yield Case(
            "Diebold-Mariano",
            f"{columns:,} × {n:,} observations",
            partial(tse.diebold_mariano, a, b, H),
            {"statsmodels": partial(statsmodels_loop, a, b)},
            goals={"statsmodels": 50},
        )
