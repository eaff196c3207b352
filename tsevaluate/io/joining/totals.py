"""Keep series that total other series from being counted twice: leave them out, keep them, or judge them alone."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import missing_in
from tsevaluate.data.forecasts import Forecasts, series_names
from tsevaluate.data.history import History
from tsevaluate.errors import InputError, listing
from tsevaluate.io.joining.aggregates import find_totals
from tsevaluate.io.joining.options import JoinOptions, Totals
from tsevaluate.io.role_table import RoleTable

IS_A_TOTAL = "the series is a total of other series"
IS_NO_TOTAL = "only the totals were asked for"
_BLANK = "(blank)"
_PROBED_CELLS = 100_000  # series by times; searching more would slow the reading of a large table
_THINNING = 4  # a larger table's span of times is read off this many times fewer rows than that
_FEWEST_TIMES = 8  # for a sum to hold by more than chance


@dataclass(frozen=True)
class CrossSection:
    """The actuals of every series that has rows, at a few times."""

    keys: pl.DataFrame
    segments: pl.DataFrame
    actuals: np.ndarray  # series by times

    @classmethod
    def of(cls, table: Forecasts, first: int, last: int) -> "CrossSection":
        """At the times from `first` to `last`, which `probed_times` chose."""
        recent = table.time >= first
        rows = np.flatnonzero(recent)
        series, time, actual = (column[recent] for column in (table.series, table.time, table.actual))
        if time.max(initial=last) > last:
            rows, series, time, actual = (column[time <= last] for column in (rows, series, time, actual))
        example = np.full(table.n_series, -1)
        example[series] = rows
        if (example < 0).any():
            example[table.heads[0]] = table.runs.firsts

        by_time = np.full((last - first + 1, table.n_series), np.nan)
        if table.past is not None and table.past.revisions is None:
            steps, every = np.indices(by_time.shape).reshape(2, -1)
            by_time = table.past.at(every, steps + first).reshape(by_time.shape)
        cells = time  # counted along the rows of `by_time`
        cells -= first
        cells *= table.n_series
        cells += series
        known = slice(None) if (blank := missing_in(actual)) is None else ~blank
        by_time.ravel()[cells[known]] = actual[known]

        keys, used = table.keys, example >= 0
        if not used.all():
            keys, by_time, example = keys.filter(used), by_time.compress(used, axis=1), example[used]
        return cls(keys, pl.DataFrame({name: table.extras[name][example] for name in table.text_columns}), by_time.T)

    @classmethod
    def stacked(cls, parts: Sequence["CrossSection"]) -> "CrossSection":
        keys = pl.concat([part.keys for part in parts], how="vertical_relaxed")
        segments = pl.concat([part.segments.cast(pl.String) for part in parts])
        return cls(keys, segments, np.vstack([part.actuals for part in parts]))


def probed_times(first: int, last: int, n_series: int) -> tuple[int, int]:
    """The latest of the times that have actuals: all of a small table's, and a few of a large one's."""
    return max(first, last + 1 - max(_FEWEST_TIMES, _PROBED_CELLS // n_series)), last


@dataclass(frozen=True)
class Hierarchy:
    """Which series are totals, and what to do with them."""

    names: pl.Series  # of all series
    is_total: np.ndarray
    segments: pl.DataFrame  # columns to add, with a row for each of `names`
    choice: Totals

    @property
    def left_out(self) -> np.ndarray:
        return {"drop": self.is_total, "keep": np.zeros_like(self.is_total), "only": ~self.is_total}[self.choice]

    @property
    def notes(self) -> tuple[str, ...]:
        if self.choice != "drop" or not self.is_total.any():
            return ()
        return (
            f"Series that total other series were left out: {listing(self.names.filter(self.is_total), 3)}. To judge "
            "them, add --totals only or --totals keep.",
        )

    def applied(self, table: Forecasts) -> Forecasts:
        """To the whole table, or to a part of it."""
        position = _names(table.keys).replace_strict(self.names, np.arange(len(self.names)), default=0).to_numpy()
        added = {own.name: own.gather(position[table.series]) for own in self.segments if own.name not in table.extras}
        kept = self.choice == "keep" and bool(self.is_total.any())
        table = replace(table, extras={**table.extras, **added}, holds_totals=kept, notes=(*table.notes, *self.notes))
        left_out = _names(table.keys).is_in(self.names.filter(self.left_out).implode()).to_numpy()
        return _without(table, left_out, IS_NO_TOTAL if self.choice == "only" else IS_A_TOTAL)


def hierarchy_of(section: CrossSection, options: JoinOptions, name: str) -> Hierarchy | None:
    """Which series add up which others, or None where no series is a total."""
    choice = options.totals or "drop"
    if options.tags is not None:
        return _tagged(_names(section.keys), _read_tags(options.tags), choice, name)
    is_total = find_totals(section.actuals, section.keys, section.segments)
    _refuse_blank_keys(section.keys, is_total, name)
    if not is_total.any():
        if choice == "only":
            raise InputError(f"{name}: no series is a total of others, so --totals only leaves nothing. Remove it.")
        return None
    levels = pl.DataFrame({"level": np.where(is_total, "totals", "bottom")} if choice == "keep" else {})
    return Hierarchy(_names(section.keys), is_total, levels, choice)


def with_totals_settled(table: Forecasts, options: JoinOptions) -> Forecasts:
    if not table.keys.width and options.tags is None and options.totals != "only":
        return table
    sample = slice(None, None, len(table) // _PROBED_CELLS * _THINNING + 1)
    times, known = table.time[sample], ~np.isnan(table.actual[sample])
    times = times[known] if known.any() else times
    first = int(times.min())
    if table.past is not None and len(table.past) and len(table) < _PROBED_CELLS:
        first = min(first, int(table.past.first_times.min()))
    section = CrossSection.of(table, *probed_times(first, int(times.max()), table.n_series))
    hierarchy = hierarchy_of(section, options, table.name)
    return table if hierarchy is None else hierarchy.applied(table)


def with_blank_keys_named(role_table: RoleTable) -> RoleTable:
    """A total may have a blank key. Any other series that has one is refused once the totals are known."""
    keys = {
        name: own.cast(pl.String).fill_null(_BLANK) if own.has_nulls() else own for name, own in role_table.keys.items()
    }
    return replace(role_table, keys=keys)


class BlankKeyError(InputError):
    """A series that is no total has a blank key."""


def _refuse_blank_keys(keys: pl.DataFrame, is_total: np.ndarray, name: str) -> None:
    for column in keys:
        if column.dtype == pl.String and ((column == _BLANK).to_numpy() & ~is_total).any():
            raise BlankKeyError(
                f'{name}: the series (column "{column.name}") is blank on rows that are no total of the others. '
                "Fill it in, or remove those rows."
            )


def _names(keys: pl.DataFrame) -> pl.Series:
    return series_names(keys).cast(pl.String)


def _without(table: Forecasts, left_out: np.ndarray, reason: str) -> Forecasts:
    if not left_out.any():
        return table
    code, past = (~left_out).cumsum() - 1, table.past
    if past is not None:
        versions = 1 if past.revisions is None else len(past.revisions)
        series, version = np.divmod(past.track, versions)
        rows = ~left_out[series]
        track = code[series[rows]] * versions + version[rows]
        past = History(track, past.time[rows], past.value[rows], int(code[-1] + 1) * versions, past.revisions)
    kept = table.at(np.flatnonzero(~left_out[table.series]))
    dropped = {**table.dropped, reason: len(table) - len(kept)}
    return replace(kept, keys=table.keys.filter(~left_out), series=code[kept.series], past=past, dropped=dropped)


def _read_tags(tags: Any) -> dict[str, list[str]]:
    if isinstance(tags, str | os.PathLike):
        try:
            tags = json.loads(Path(tags).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{tags} cannot be read as JSON ({error}). Give --tags a JSON file.") from None
    listed = isinstance(tags, Mapping) and all(np.iterable(ids) and not isinstance(ids, str) for ids in tags.values())
    if not (listed and tags):
        raise InputError('The tags must list the series at each level, such as {"all": ["US"], "state": ["NY", "TX"]}.')
    return {str(level): [str(one) for one in ids] for level, ids in tags.items()}


def _tagged(names: pl.Series, tags: dict[str, list[str]], choice: Totals, name: str) -> Hierarchy:
    """The bottom level is the one with the most series. The parts of ids such as "US/NY" become segments."""
    bottom = max(reversed(tags), key=lambda level: len(tags[level]))
    level_of = {one: level for level in [*tags, bottom] for one in tags[level]}
    if untagged := [one for one in names if one not in level_of]:
        raise InputError(f"{name} has series that are at no level of the tags: {listing(untagged, 3)}. Add them.")
    levels = names.replace_strict(level_of).alias("level")
    is_total = (levels != bottom).to_numpy()
    if (choice == "drop" and is_total.all()) or (choice == "only" and not is_total.any()):
        raise InputError(f'{name} has no series to judge, with "{bottom}" as the bottom level. Add --totals keep.')
    segments, parts = [levels], names.str.split("/")
    if choice == "drop" and "/" in bottom and (parts.filter(~is_total).list.len() == bottom.count("/") + 1).all():
        segments += [parts.list.get(at, null_on_oob=True).alias(own) for at, own in enumerate(bottom.split("/"))]
    return Hierarchy(names, is_total, pl.DataFrame({own.name: own for own in segments}), choice)
