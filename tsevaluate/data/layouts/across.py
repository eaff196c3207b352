"""Tables with a column for each period, as planners keep them, and version names that carry a date."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.data import limits
from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.declared import Layout
from tsevaluate.data.layouts.draft import Draft
from tsevaluate.data.layouts.roles import Roles
from tsevaluate.data.reading.dates import read_times
from tsevaluate.data.reading.numbers import read_numbers
from tsevaluate.data.reading.spellings import TOTAL, kind_of, spelling_of, tidy
from tsevaluate.data.reading.table import Table
from tsevaluate.errors import InputError

ACROSS = Layout("a column for each period")
_NUMBERED_PERIOD = r"(19|20)\d\d([0-5]\d([0-3]\d)?)?|[2-6]\d{4}"  # 2024, 202403, 20240331, or a spreadsheet's 45382


def melt(table: Table, kept: Sequence[str], stacked: Sequence[str]) -> tuple[Table, pl.Series, pl.Series]:
    """A row for each filled cell of the `stacked` columns: the `kept` columns, the cell's column, and its value."""
    limits.CELLS.check(len(table) * len(stacked) * (len(kept) + 2), table.name)
    columns = [table.columns[name] for name in stacked]
    if written := [name for name in stacked if table.columns[name].dtype == pl.String]:
        # Read as one column: that is faster, and every cell has a say in what the decimal mark is.
        lines = pl.concat([table.line_numbers()] * len(written), rechunk=True)
        joined = pl.concat([table.columns[name] for name in written], rechunk=True)
        try:
            numbers = read_numbers(replace(table, columns={"value": joined}, lines=lines, kinds={}), "value")
        except InputError:
            for name in written:  # to name the column
                read_numbers(table, name)
            raise
        read = {name: numbers.slice(at * len(table), len(table)) for at, name in enumerate(written)}
        columns = [read.get(name, column) for name, column in zip(stacked, columns, strict=True)]
    grid = np.empty((len(table), len(stacked)))
    for at, (name, column) in enumerate(zip(stacked, columns, strict=True)):
        grid[:, at] = (column if column.dtype == pl.Float64 else read_numbers(table, name)).to_numpy()
    filled = ~np.isnan(grid)
    rows = pl.Series(np.repeat(np.arange(len(table), dtype=np.uint32), filled.sum(axis=1)))
    which = np.broadcast_to(np.arange(len(stacked), dtype=np.uint32), grid.shape)[filled]
    long = {name: _compact(table, name).gather(rows) for name in kept}
    kinds = {name: table.kind(name) for name in kept}
    melted = replace(table, columns=long, lines=table.line_numbers().gather(rows), kinds=kinds)
    return melted, pl.Series(which), pl.Series(grid[filled])


def _compact(table: Table, name: str) -> pl.Series:
    if table.columns[name].dtype != pl.String or table.kind(name) != "text":
        return table.columns[name]
    text = table.text(name)
    return text.cast(pl.Enum(text.unique(maintain_order=True).drop_nulls()))


def split_date(label: str) -> tuple[str, str] | None:
    """The words and the date in a label that has a date at one end.

    >>> split_date("Stat Feb-24"), split_date("2024-03 consensus"), split_date("ARIMA 211")
    (('Stat', 'Feb-24'), ('consensus', '2024-03'), None)
    """
    if not re.search(r"\d\d", label) or len(label) > 100:
        return None
    if kind_of(label) == "time":
        return "", label
    cuts = list(re.finditer(r"[ _]+(?:- )?", label))
    pairs = [(label[: cut.start()], label[cut.end() :]) for cut in cuts]
    pairs += [(date, words) for words, date in reversed(pairs)]
    dated = [(words, date.strip("()")) for words, date in pairs if kind_of(date.strip("()")) == "time"]
    # A word before a full date passes for a weekday.
    return next(((words, date) for words, date in dated if not re.match(r"[^\W\d]+ \d+\W\d+\W\d", date)), None)


def unpivot(draft: Draft) -> Draft:
    """The same table with a row for each period, if its columns are periods."""
    table, roles = draft.table, draft.roles
    timed = any(table.kind(column) in ("time", "number") for column in roles.find(names.ALIASES["time"]))
    if "time" in roles.one or timed:
        return draft
    periods = {column: split for column in roles.free if (split := split_date(column))}
    periods = periods or {column: ("", column) for column in roles.free if re.fullmatch(_NUMBERED_PERIOD, column)}
    lengths = {column: getattr(spelling_of(tidy(date)), "period", None) for column, (_, date) in periods.items()}
    finer = {"week", "month"} & set(lengths.values())
    subtotals = [c for c in periods if lengths[c] in ("quarter", "year") and finer]
    kept = [column for column in table.columns if column not in periods]
    periods = {column: split for column, split in periods.items() if column not in subtotals}
    whens = [column for column in kept if column in roles.free and table.kind(column) == "time"]
    made = roles.find(name for role in ("origin", "issued", "vintage", "model") for name in names.ALIASES[role])
    if len(periods) < 2 or set(whens) - set(made):
        return draft
    heads = Table(f"{table.name}, header", {"period": pl.Series([d for _, d in periods.values()])}, table.options)
    (times,), period = read_times(replace(heads, notes=table.notes), ["period"])
    _drop_totals(
        table, [column for column in kept if table.columns[column].dtype == pl.String and table.kind(column) == "text"]
    )
    kept = [c for c in kept if c not in roles.free or not (re.search(TOTAL, c) or names.plain(c) in ("ytd", "fy"))]
    melted, which, values = melt(table, kept, list(periods))
    long = Draft(melted, Roles([c for c in roles.free if c in kept], roles.one, roles.many), draft.history, ACROSS)
    for column in long.numbers:  # figures that belong to a whole row, such as a price
        if column not in roles.find(names.EXTRA_ROLES + names.ALIASES["horizon"]) + made:
            melted.options = replace(melted.options, not_models=[*melted.options.not_models, column])
    time = long.add("time", "period", times.gather(which))
    if period:
        melted.periods = {time: period}
    versions = [words for words, _ in periods.values()]
    if any(versions):
        long.add("model", "version", pl.Series(versions).gather(which))
    long.add(None, "value", values)
    return long


def _drop_totals(table: Table, labels: list[str]) -> None:
    if not labels or not len(table):
        return
    cells = [table.columns[column].str.strip_chars().replace("", None) for column in labels]
    blank = pl.select(pl.any_horizontal(cell.is_null() for cell in cells)).to_series()
    alone = TOTAL.partition("$|")[0] + "$"  # "Total Cereal" may be a product, unless the cells beside it are blank
    marks = [(cell.str.contains(alone) | (cell.str.contains(TOTAL) & blank)).fill_null(False) for cell in cells]
    total = pl.select(pl.any_horizontal(pl.repeat(False, len(table)), *(m for m in marks if not m.all()))).to_series()
    if count := total.sum():
        table.notes.append(f"{table.name}: left out {count:,} total row{'s' * (count > 1)}.")
        table.keep(~total)
    for column in labels[:-1]:  # merged cells, and pivot tables, write a label on its first row only
        cell = table.text(column)
        if cell.has_nulls() and not table.text(labels[-1]).has_nulls() and cell.drop_nulls().is_unique().all():
            first = table.text(labels[0])
            if cell[0] is not None and (column == labels[0] or cell.null_count() * 2 >= len(first)):
                table.columns[column] = cell.forward_fill()


def split_versions(draft: Draft) -> list[Draft]:
    """In long form: the rows of the version called Actual become a history, and "Stat Feb-24" a model and a date."""
    table, one = draft.table, draft.roles.one
    if draft.history or "model" not in one or "forecast" not in one:
        return [draft]
    undated = not {"origin", "issued", "horizon", "vintage"} & one.keys()
    if "actual" in one and not undated:
        return [draft]
    version = table.text(one["model"])
    distinct = version.unique(maintain_order=True).drop_nulls().to_list()
    drafts = [draft]
    actuals = [own for own in distinct if names.plain(own) in names.ACTUAL_VERSIONS and "actual" not in one]
    if actuals:
        rows = version.is_in(actuals).fill_null(False)
        past = replace(table, notes=[], kinds=dict(table.kinds), dropped=type(table.dropped)())
        past.keep(rows)
        table.keep(~rows)
        version = version.filter(~rows)
        many = {role: list(columns) for role, columns in draft.roles.many.items()}
        roles = Roles(list(draft.roles.free), {"time": one["time"], "actual": one["forecast"]}, many)
        drafts = [*(drafts if len(table) else []), Draft(past, roles, True, draft.layout)]
    versions = [own for own in distinct if own not in actuals]
    splits = {own: split_date(own) for own in versions[: 10 * limits.MODELS.most]} if undated else {}
    if (
        any(splits.values())
        and not set(versions) & set(table.options.known_models)
        and (actuals or draft.layout is ACROSS)
    ):
        if bare := [own for own in versions if not splits.get(own)]:
            raise table.fault(
                one["model"],
                (version == bare[0]).arg_true()[0],
                "which does not say when it was made, as the other versions do. Add its month, or remove its rows.",
            )
        words, dates = zip(*filter(None, splits.values()), strict=True)
        draft.add("issued", f"date of {one['model']}", version.replace_strict(versions, dates))
        table.columns[one["model"]] = version.replace_strict(versions, [own or "forecast" for own in words])
        draft.nowcasts = True
    return drafts
