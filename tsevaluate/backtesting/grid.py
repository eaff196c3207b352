"""The history as forecasters get it: a value for every step, so that a gap never shifts a season."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from tsevaluate.backtesting.plan import Plan, ranges, spans
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError

Fill = Literal["last", "nan"]
STAND_INS = {"last": "the value before", "nan": "NaN"}


@dataclass(frozen=True, eq=False)
class Grid:
    """The tracks of `Plan.seen` laid end to end. A track is a series, or a revised series as one origin saw it.

    Track k starts at step `first[k]`, and its step t is at position `shift[k] + t`.
    """

    values: np.ndarray
    covariates: Mapping[str, np.ndarray]  # for text, positions in its `labels`
    labels: Mapping[str, pl.Series]
    known: tuple[str, ...]  # the covariates that are known in advance
    first: np.ndarray
    shift: np.ndarray
    gaps: int

    def window(self, track: np.ndarray, origin: np.ndarray, steps: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The positions that a forecaster sees: from the first array up to the second."""
        first = self.first[track] if steps is None else np.maximum(self.first[track], origin - steps + 1)
        return self.shift[track] + first, self.shift[track] + origin + 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.shift + self.first, append=len(self.values))

    def positions(self, track: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Past the end of a track, its last position."""
        return self.shift[track] + np.minimum(step, (self.first + self.lengths - 1)[track])

    def column(self, name: str, positions: np.ndarray | slice) -> pl.Series:
        """A covariate as the user gave it: numbers or text."""
        values = pl.Series(name, self.covariates[name][positions])
        return self.labels[name].gather(values.fill_nan(None).cast(pl.Int64)) if name in self.labels else values


def is_text(source: Forecasts, name: str) -> bool:
    return _covariate(source, name).dtype in (pl.String, pl.Categorical, pl.Enum)


def _covariate(source: Forecasts, name: str) -> pl.Series:
    """A further column, or a part of the series' key."""
    return source.extras[name] if name in source.extras else source.keys[name].gather(source.series)


def _as_numbers(source: Forecasts, column: pl.Series, labels: pl.Series | None) -> np.ndarray:
    if labels is not None:
        column = column.cast(pl.String).replace_strict(labels.cast(pl.String), range(len(labels)), default=None)
    elif not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise InputError(f'{source.name}: the covariate "{column.name}" holds neither numbers nor text. Convert it.')
    return column.cast(pl.Float64).to_numpy()


def blank_covariate_notes(source: Forecasts, covariates: Sequence[str], fill: Fill) -> Iterator[str]:
    """What stands in for blanks. A flag that is blank when off is refused, as carrying it on would leave it on."""
    for name in covariates:
        column, text = _covariate(source, name), is_text(source, name)
        values = None if text else _as_numbers(source, column, None)
        blank = column.is_null().to_numpy() if values is None else np.isnan(values)
        if not (count := int((blank & ~np.isnan(source.actual)).sum())):
            continue
        if blank.all():
            raise InputError(f'{source.name}: the covariate "{name}" is blank on every row. Fill it, or leave it out.')
        is_flag = _is_text_flag(source, column) if values is None else not np.ptp(values[~blank])
        if fill == "last" and is_flag and np.nan_to_num(source.actual[blank]).any():
            shown, off = ("text", "a word") if values is None else (f"{values[~blank][0]:g}", "0")
            raise InputError(
                f'{source.name}: the covariate "{name}" is either {shown} or blank, and a blank would '
                f"take the value before it. Write {off} where it is off, or let models see the blanks with --fill nan."
            )
        yield f'Models saw {STAND_INS[fill]} where the covariate "{name}" is blank ({count:,} of {len(blank):,} rows).'


def _is_text_flag(source: Forecasts, column: pl.Series) -> bool:
    """Whether text names events, such as holidays: it is blank on most rows, and some series has it more than once."""
    named = pl.Series(source.series).filter(column.is_not_null())
    return 2 * len(named) < len(column) and named.n_unique() < len(named)


def make_grid(plan: Plan, known: Sequence[str], past: Sequence[str], fill: Fill) -> Grid:
    source, seen, releases = plan.source, plan.seen, plan.releases
    first, last = spans(seen)
    gaps = int((last - first + 1).sum()) - len(seen)
    if releases is not None:  # a track has a place for each step to come, as that of an unrevised series has
        gaps = int(
            (plan.origin - first[plan.track] + 1 - seen.upto(plan.track, plan.origin) + seen.bounds[plan.track]).sum()
        )
        last = np.where(last < first, last, np.maximum(last, plan.origin.max()))
    length = last - first + 1 + (plan.splits.reach if known else 0)
    shift = np.cumsum(length) - length - first
    if not (gaps or known or past) and releases is None:
        return Grid(seen.value, {}, {}, (), first, shift, 0)
    track, step = ranges(np.arange(seen.n_tracks), first, length)
    versions = seen.n_tracks // source.n_series

    def regular(history: History) -> np.ndarray:
        own = track if history.n_tracks == seen.n_tracks else track // versions
        if fill == "nan":
            return history.at(own, step)
        end = history.upto(own, step)
        return history.values_at(np.where(end > history.bounds[own], end - 1, -1))

    covariates, labels = {}, {}
    for name in (*known, *past):
        revised = releases.extras.get(name) if releases is not None and name in past else None
        column = _covariate(source, name) if revised is None else revised
        if is_text(source, name):
            labels[name] = column.drop_nulls().unique(maintain_order=True)
        values = _as_numbers(source, column, labels.get(name))
        if revised is None:
            covariates[name] = regular(History.of(source.series, source.time, values, source.n_series))
        else:
            covariates[name] = regular(plan.as_published(values))
    return Grid(regular(seen), covariates, labels, tuple(known), first, shift, gaps)
