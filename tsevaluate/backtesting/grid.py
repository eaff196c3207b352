"""The history as forecasters get it: a value for every step, so that a gap never shifts a season."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsevaluate.backtesting.plan import Plan, ranges, spans
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError

Fill = Literal["last", "nan"]
STAND_INS = {"last": "the value before", "nan": "NaN"}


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


def blank_covariate_notes(source: Forecasts, covariates: Sequence[str], fill: Fill) -> Iterator[str]:
    """What stands in for blanks. A flag that is blank when off is refused, as carrying it on would leave it on."""
    for name in covariates:
        values = source.number(name)
        blank = np.isnan(values)
        if not (count := int((blank & ~np.isnan(source.actual)).sum())):
            continue
        if blank.all():
            raise InputError(f'{source.name}: the covariate "{name}" is blank on every row. Fill it, or leave it out.')
        if fill == "last" and not np.ptp(values[~blank]) and np.nan_to_num(source.actual[blank]).any():
            raise InputError(
                f'{source.name}: the covariate "{name}" is either {values[~blank][0]:g} or blank, and a blank would '
                "take the value before it. Write 0 where it is off, or let models see the blanks with --fill nan."
            )
        yield f'Models saw {STAND_INS[fill]} where the covariate "{name}" is blank ({count:,} of {len(blank):,} rows).'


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
