"""The history as forecasters get it: a value for every step, so that a gap never shifts a season."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsevaluate.backtesting.plan import Plan, ranges, spans
from tsevaluate.data.history import History

Fill = Literal["last", "nan"]


@dataclass(frozen=True, eq=False)
class Grid:
    """The series laid end to end. Series k's step t stands at position `shift[k] + t`, from its step `first[k]` on."""

    values: np.ndarray
    covariates: Mapping[str, np.ndarray]
    known: tuple[str, ...]  # the covariates that are known in advance
    first: np.ndarray
    shift: np.ndarray
    gaps: int

    def window(self, series: np.ndarray, origin: np.ndarray, steps: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The positions that a forecaster sees: from the first array up to the second."""
        first = self.first[series] if steps is None else np.maximum(self.first[series], origin - steps + 1)
        return self.shift[series] + first, self.shift[series] + origin + 1

    def ahead(self, name: str, series: np.ndarray, step: np.ndarray) -> np.ndarray:
        """A covariate at these steps. Past the end of a series, it stays as it was there."""
        ends = np.append((self.shift + self.first)[1:], len(self.values))
        return self.covariates[name][np.minimum(self.shift[series] + step, ends[series] - 1)]


def make_grid(plan: Plan, known: Sequence[str], past: Sequence[str], fill: Fill) -> Grid:
    source, observed = plan.source, plan.observed
    first, last = spans(observed)
    gaps = int((last - first + 1).sum()) - len(observed)
    length = last - first + 1 + (plan.splits.reach if known else 0)
    shift = np.cumsum(length) - length - first
    if not (gaps or known or past):
        return Grid(observed.value, {}, (), first, shift, 0)
    series, step = ranges(np.arange(source.n_series), first, length)

    def regular(history: History) -> np.ndarray:
        if fill == "nan":
            return history.at(series, step)
        end = history.upto(series, step)
        return history.padded[np.where(end > history.bounds[series], end - 1, -1)]

    covariates = {
        name: regular(History.of(source.series, source.time, source.number(name), source.n_series))
        for name in (*known, *past)
    }
    return Grid(regular(observed), covariates, tuple(known), first, shift, gaps)
