"""Outcomes that come in tables of their own: the past for baselines, and actuals to join by key."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import polars.selectors as cs

from tsevaluate.data.codes import distinct_of, group, sample_stride, stack
from tsevaluate.data.forecasts import Forecasts, censored_rows, series_names
from tsevaluate.data.history import History
from tsevaluate.errors import InputError
from tsevaluate.io.joining.absent import absent_steps
from tsevaluate.io.joining.checks import SAME_VALUE, Checker, numbers
from tsevaluate.io.joining.findings import Strangers
from tsevaluate.io.joining.keys import Keyed
from tsevaluate.io.joining.options import Vintage
from tsevaluate.io.joining.widen import Wide, gather

_COMPARED_ROWS = 100_000  # of a larger table, evenly spread rows stand for the rest
_SMALL_REVISION = 0.1  # of a value, or of the usual value if that is larger
_LASTING = ("weight", "price", "shortage_cost", "excess_cost")  # hold on days with no sale too


@dataclass(frozen=True)
class Outcomes:
    """The rows of every table of outcomes, stacked."""

    name: str
    series: np.ndarray
    time: np.ndarray
    value: np.ndarray
    extras: dict[str, pl.Series]
    known: np.ndarray | None  # where values were revised: the first origin that knew each; rows run oldest first

    @classmethod
    def of(cls, parts: Sequence[Keyed], checker: Checker) -> "Outcomes":
        values = []
        for part in parts:
            if part.role_table.actual is None:
                raise InputError(
                    f"{part.role_table.name} holds no actuals. Name their column with --column actual=NAME."
                )
            if part.role_table.is_history:
                checker.refuse_repeated_history(part)
            values.append(numbers(part.role_table, part.role_table.actual))
        name = ", ".join(dict.fromkeys(part.role_table.name for part in parts))
        series, time, value = map(stack, ([p.series for p in parts], [p.time for p in parts], values))
        extras = _stacked_extras(parts)
        if all(part.role_table.vintage is None for part in parts):
            if sum(part.role_table.is_history for part in parts) > 1:
                _refuse_disagreement(parts, series, time, value, checker)
            return cls(name, series, time, value, extras, None)
        known = stack([part.origin for part in parts])
        dates = [
            p.time if p.role_table.vintage is None else p.role_table.vintage.to_physical().to_numpy() for p in parts
        ]
        order = np.lexsort([stack(dates), known])
        order = order[~np.isnan(value[order])]
        extras = {column: own[order] for column, own in extras.items()}
        return cls(name, series[order], time[order], value[order], extras, known[order])

    def newest(self) -> "Outcomes":
        """One row for each series and time: the last that has a value."""
        order = np.argsort(np.isnan(self.value[::-1]), kind="stable")
        rows = len(order) - 1 - order[group([self.series[::-1][order], self.time[::-1][order]])[0]]
        extras = {name: column.gather(rows) for name, column in self.extras.items()}
        return Outcomes(self.name, self.series[rows], self.time[rows], self.value[rows], extras, None)

    def with_zeros(self, n_series: int, span: tuple[int, int] | None, wide: Wide | None = None) -> "Outcomes":
        """With a zero for each absent or blank value. `span` is the first and the last time with any value."""
        if span is None:
            return self
        observed = History.of(self.series, self.time, self.value, n_series)
        series, time = absent_steps(observed, *span, self.name, (wide.series, wide.time) if wide else None)
        if wide and wide.actual is not None:
            silent = History.of(wide.series, wide.time, wide.actual, n_series).find(series, time) < 0
            series, time = series[silent], time[silent]
        index = History.of(self.series, self.time, np.arange(len(self.time), dtype=float), n_series)
        row, value = index.at(series, time), self.value.copy()
        new = np.isnan(row)
        value[row[~new].astype(np.int64)] = 0
        series, time = series[new], time[new]
        nearest = np.maximum(index.upto(series, time) - 1, index.bounds[series])
        nearest = np.where(np.diff(index.bounds)[series] > 0, index.values_at(nearest), -1).astype(np.int64)
        extras = {
            name: pl.concat([own, gather(own, nearest) if self._lasts(name) else own.clear(len(time))])
            for name, own in self.extras.items()
        }
        columns = [stack(pair) for pair in ((self.series, series), (self.time, time), (value, np.zeros(len(time))))]
        known = None if self.known is None else stack([self.known, time])
        order = np.lexsort([columns[1], columns[0]]) if known is None else np.argsort(known, kind="stable")
        series, time, value = (column[order] for column in columns)
        extras = {name: own.gather(order) for name, own in extras.items()}
        return Outcomes(self.name, series, time, value, extras, None if known is None else known[order])

    def _lasts(self, extra: str) -> bool:
        """Whether a column describes the series, so that its value carries over to a time with no row."""
        column = self.extras[extra]
        if extra == "censored":
            return False
        if extra in _LASTING or not column.dtype.is_numeric():
            return True
        return pl.DataFrame({"series": self.series, "value": column}).n_unique() == len(distinct_of(self.series))

    def observed(self, table: Forecasts) -> History:
        """Every time that has a value, censored or revised ones too. `table` holds these outcomes as its past."""
        if table.past is not None and self.known is None and "censored" not in self.extras:
            return table.past
        return History.of(self.series, self.time, self.value, table.n_series)

    def past(self, origin: np.ndarray, n_series: int) -> History:
        """What baselines may see. Where values were revised, there is a track for each series and origin."""
        censored = censored_rows(self.extras)
        value = self.value if censored is None else np.where(censored, np.nan, self.value)
        if self.known is None:
            return History.of(self.series, self.time, value, n_series)
        origins, snapshots = distinct_of(origin), []
        for position, end in enumerate(np.searchsorted(self.known, origins, "right")):
            newest = end - 1 - group([self.series[:end][::-1], self.time[:end][::-1]])[0]
            snapshots.append((self.series[newest] * len(origins) + position, self.time[newest], value[newest]))
        track, time, value = map(np.concatenate, zip(*snapshots, strict=True))
        return replace(History.of(track, time, value, n_series * len(origins)), revisions=origins)

    def join(self, wide: Wide, n_series: int, vintage: Vintage) -> np.ndarray:
        """The row of outcomes that belongs to each forecast, or -1."""
        rows = np.flatnonzero((self.time >= wide.time.min()) & ~np.isnan(self.value))
        if self.known is not None and vintage != "first":
            if vintage != "latest":
                first, cell = group([self.series, self.time])
                due = self.known[first][cell] + int(vintage)
                rows = np.flatnonzero((self.known <= due) & (due <= self.known.max()))
            rows = rows[::-1]
        index = History.of(self.series[rows], self.time[rows], rows.astype(float), n_series)
        return np.nan_to_num(index.at(wide.series, wide.time), nan=-1).astype(np.int64)

    def fill(self, wide: Wide, checker: Checker, vintage: Vintage, name: str) -> None:
        """Give the forecasts their actuals, and the columns that came with those."""
        rows = self.join(wide, max(1, checker.keys.height), vintage)
        self.refuse_no_match(rows, wide, checker, name)
        own = np.full(len(rows), np.nan) if wide.actual is None else wide.actual
        wide.actual = np.where(np.isnan(own), np.append(self.value, np.nan)[rows], own)
        wide.extras = {name: gather(column, rows) for name, column in self.extras.items()} | wide.extras

    def refuse_no_match(self, rows: np.ndarray, wide: Wide, checker: Checker, name: str) -> None:
        """A part of a large table may hold only series that the history lacks. `unmatched` judges those."""
        none_match = (rows < 0).all() and (wide.actual is None or np.isnan(wide.actual).all())
        if none_match and np.isin(distinct_of(wide.series), self.series).any():
            label = checker.calendar.label
            raise InputError(
                f"0 of {len(rows):,} rows matched: {name} forecasts {label(wide.time.min())} to "
                f"{label(wide.time.max())}, and {self.name} has actuals for {label(self.time.min())} to "
                f"{label(self.time.max())}. Give the actuals for the times that were forecast, dated in the same way."
            )

    def reconciled(self, wide: Wide, past: History, checker: Checker, name: str) -> History:
        """The history with the forecasts' own actuals written in, so that baselines and models see the same.

        A difference that is more than a small revision is refused.
        """
        if wide.actual is None or past.revisions is not None:
            return past
        rows = np.arange(0, len(wide.time), sample_stride(len(wide.time), _COMPARED_ROWS))
        ours, theirs = wide.actual[rows], past.at(wide.series[rows], wide.time[rows])
        gaps = np.abs(ours - theirs)
        if not (gaps > 0).any():
            return past
        differ = gaps > _SMALL_REVISION * np.maximum(np.abs(ours), np.nanmedian(np.abs(ours)))
        if differ.any():
            at = int(np.where(differ, gaps, 0).argmax())
            series = series_names(checker.keys)[int(wide.series[rows[at]])]
            where = f' for series "{series}"' if checker.keys.width else ""
            raise InputError(
                f"The actuals in {name} and in its history ({self.name}) differ, such as {ours[at]:g} against "
                f"{theirs[at]:g}{where} at {checker.calendar.label(wide.time[rows[at]])}. One time has one actual: "
                "give both in the same units and periods, and keep the right value in one of them. If they were "
                "revised, date each release in the history with --column vintage=NAME."
            )
        position, value = past.find(wide.series, wide.time), past.value.copy()
        shared = (position >= 0) & ~np.isnan(wide.actual)
        value[position[shared]] = wide.actual[shared]
        return replace(past, value=value)

    def unmatched(self, wide: Wide, keys: pl.DataFrame, name: str) -> tuple[str, ...]:
        """Say which series only the forecasts have. Refuse where the ids are evidently spelled in two ways."""
        if not keys.width:
            return ()
        ours, theirs = np.zeros((2, keys.height), bool)
        ours[distinct_of(wide.series)] = theirs[distinct_of(self.series)] = True
        if not (ours & ~theirs).any():
            return ()
        names = series_names(keys).cast(pl.String)
        lone, spare = names.filter(ours & ~theirs), names.filter(theirs & ~ours)
        plain = _plainly_spelled(lone), _plainly_spelled(spare)
        alike = plain[0].is_in(plain[1].implode()).arg_true()
        if len(alike) or not (ours & theirs).any():
            other = "the history" if self.name == name else self.name
            pair = (alike[0], plain[1].index_of(plain[0][alike[0]]) or 0) if len(alike) else (0, 0)
            raise InputError(
                f'The series ids do not match: {name} has "{lone[pair[0]]}" and {other} has "{spare[pair[1]]}" '
                f"({len(lone):,} unmatched in all). Ids are text: spell them in the same way, leading zeros included."
            )
        return (f'{self.name} lacks {len(lone):,} of the series that were forecast, such as "{lone[0]}".',)

    def strangers(self, wide: Wide, keys: pl.DataFrame) -> Strangers:
        """The volume of the series that only the forecasts have, and of those that only these outcomes have."""
        ours, theirs = np.zeros((2, max(1, keys.height)), bool)
        ours[distinct_of(wide.series)] = theirs[distinct_of(self.series)] = True
        examples = [
            str(series_names(keys)[int(own.argmax())]) if own.any() else "" for own in (ours & ~theirs, theirs & ~ours)
        ]
        forecasts = _volumes(~theirs, wide.series, list(wide.columns.values()))
        return Strangers(forecasts, _volumes(~ours, self.series, [self.value]), *examples)

    def errors_by_release(self, wide: Wide, n_series: int) -> dict[str, np.ndarray]:
        """Each model's absolute error against the first releases and against the latest, on the rows that all have."""
        points = {model: values for (model, level), values in wide.columns.items() if level is None}
        value = np.append(self.value, np.nan)
        actuals = np.array([value[self.join(wide, n_series, vintage)] for vintage in ("first", "latest")])
        rows = ~np.isnan(actuals[0] + sum(points.values()))
        return {model: np.abs(actuals[:, rows] - values[rows]).sum(axis=1) for model, values in points.items()}


def _plainly_spelled(ids: pl.Series) -> pl.Series:
    """The labels without case, leading zeros, or punctuation after a letter."""
    unpadded = ids.str.strip_chars().str.to_lowercase().str.replace_all(r"\b0+(\d)", "$1")
    return unpadded.str.replace_all(r"(\pL)[-_.]+", "$1")


def _volumes(chosen: np.ndarray, series: np.ndarray, columns: list[np.ndarray]) -> tuple[float, float]:
    """These columns' volume in the chosen series, and in all."""
    stride = sample_stride(len(series), _COMPARED_ROWS)
    volume = stride * np.nansum([np.abs(values[::stride]) for values in columns], axis=0)
    return float(volume[chosen[series[::stride]]].sum()), float(volume.sum())


def times_with_actuals(time: np.ndarray, actual: np.ndarray) -> tuple[int, int] | None:
    """The first and the last time that has an actual."""
    time = time[~np.isnan(actual)]
    return (int(time.min()), int(time.max())) if len(time) else None


def _stacked_extras(parts: Sequence[Keyed]) -> dict[str, pl.Series]:
    """The further columns, blank on the rows of a table that lacks one."""
    if not any(part.role_table.extras for part in parts):
        return {}
    frames = [pl.DataFrame(part.role_table.extras or {"": pl.Series().clear(len(part.time))}) for part in parts]
    if len(frames) > 1:  # each file has categories of its own
        frames = [frame.with_columns((cs.enum() | cs.categorical()).cast(pl.String)) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed").drop("", strict=False).to_dict()


def _refuse_disagreement(
    parts: Sequence[Keyed], series: np.ndarray, time: np.ndarray, value: np.ndarray, checker: Checker
) -> None:
    """Files of actuals may overlap, as long as they agree."""
    rows = np.flatnonzero(~np.isnan(value))
    first, cell = group([series[rows], time[rows]])
    clash = np.flatnonzero(~np.isclose(value[rows], value[rows[first[cell]]], rtol=SAME_VALUE, atol=0))
    if len(clash):
        starts = np.cumsum([0, *(len(part.time) for part in parts)])
        pair = rows[clash[0]], rows[first[cell[clash[0]]]]
        later, earlier = np.searchsorted(starts, pair, "right") - 1
        raise InputError(
            f"{checker.place(parts[later], int(pair[0] - starts[later]))} has the actual {value[pair[0]]:.10g} for "
            f"{checker.calendar.label(time[pair[0]])}, and {parts[earlier].role_table.name} has {value[pair[1]]:.10g}. "
            "Keep one. If this file holds forecasts, name the file of actuals with --history."
        )
