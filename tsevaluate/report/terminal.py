"""A decision, and a table of scores, as plain text. All of our own text is ASCII, and no name is ever cut short."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size

from tsevaluate.decision.results.record import Record
from tsevaluate.report.blocks import Exhibit, Row, fewer
from tsevaluate.report.content.outline import outline
from tsevaluate.report.content.phrases import score
from tsevaluate.report.text import printable

if TYPE_CHECKING:
    import polars as pl

_ORDER = (
    *("leaderboard", "rows", "criteria", "candidates", "rivals", "scores", "coverage", "luck", "operating", "events"),
    *("risks", "notes", "costs", "protocol", "provenance", "command"),
)
_LONG_NAME = 14  # a longer one does not split a table
_MOST_ROWS, _MOST_WINDOWS, _WIDEST, _INDENT = 20, 12, 110, "  "
_ROLES = {"focus": "(candidate)", "reference": "(incumbent)"}
_STYLES = {"accept": "bold blue", "reject": "bold red", "inconclusive": "bold yellow"}


class _Heading(str):
    """A line that a terminal sets in bold."""


def verdict_line(record: Record) -> str:
    """One line, for `head -1` and logs. Advice that the verdict does not imply comes first."""
    advice = f"{record.headline}. " if record.advice else ""
    return printable(f"{record.verdict.upper()}: {advice}{record.reason}")


def decision_text(record: Record, width: int = 80) -> str:
    return "\n".join(_decision(record, width))


def show_decision(record: Record) -> None:
    verdict, *lines = _decision(record, _width())
    if not sys.stdout.isatty():
        return _write([verdict, *lines])
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    console.print("\n".join(_wrapped(verdict, _width())), style=_STYLES[record.verdict])
    for line in lines:
        console.print(line, style="bold" if isinstance(line, _Heading) else None)


def show_scores(scores: "pl.DataFrame", notes: Sequence[str]) -> None:
    """Every row, and one line each, so that the output can be searched and sorted.

    A rich table takes a third of a millisecond a row, too slow for a large panel, so here rich only sizes the cells.
    """
    keys = scores.columns[: scores.columns.index("model") + 1]

    def column(name: str) -> list[str]:
        if name not in keys:
            heading, figures = _safe(name), [score(value, "data", 5) for value in scores[name]]
            widest = max([cell_len(heading), *map(len, figures)])
            return [" " * (widest - cell_len(heading)) + heading, *(figure.rjust(widest) for figure in figures)]
        label = cache(lambda value: "" if value is None else _safe(str(value)))
        return _left_aligned([_safe(name), *map(label, scores[name])])

    lines = map("  ".join, zip(*map(column, scores.columns), strict=True))
    below = [line for note in notes for line in _wrapped(note, _width())]
    _write([*lines, "", *below] if below else list(lines))


def _width() -> int:
    return max(40, min(shutil.get_terminal_size().columns, _WIDEST))


def _write(lines: Sequence[str]) -> None:
    sys.stdout.write("\n".join(lines) + "\n")


def _safe(text: str) -> str:
    """What the terminal's encoding lacks is spelled out before it is measured, so that columns still line up."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def _wrapped(text: str, width: int, first: str = "", rest: str | None = None) -> list[str]:
    return textwrap.wrap(
        _safe(text),
        width,
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _decision(record: Record, width: int) -> Iterator[str]:
    report = outline(record)
    summary = report.summary
    yield _safe(verdict_line(record))
    advice = record.advice or f"{summary.headline}."
    corrected = record.selection.sentence if record.selection else ""
    yield from _wrapped(" ".join(filter(None, [advice, summary.money, corrected, summary.outlook])), width)
    exhibits = {exhibit.key: exhibit for exhibit in (*report.exhibits, summary.risks) if exhibit.form != "data"}
    if summary.verdict == "inconclusive" and "windows" in exhibits:
        yield from _windows(exhibits["windows"], width)
    if "scores" in exhibits:
        exhibits["scores"] = _side_by_side(exhibits["scores"])
    for key in _ORDER:
        if key in exhibits and exhibits[key].rows:
            yield ""
            yield from map(_Heading, _wrapped(exhibits[key].title, width))
            yield from _exhibit(exhibits[key], width)


def _side_by_side(scores: Exhibit) -> Exhibit:
    """A line for each measure, for the one or two models that the verdict is about."""
    first, *measures = scores.headings
    models = {
        row.shown[first] if len(row.shown[first]) <= 24 else _ROLES[row.tone]: row.shown
        for row in scores.rows
        if row.tone in _ROLES
    }
    lines = [Row({"": name, **{model: shown[name] for model, shown in models.items()}}, {}) for name in measures]
    return replace(scores, rows=lines if models else [], at_once=len(lines))


def _windows(exhibit: Exhibit, width: int) -> list[str]:
    gains = [row.shown["Improvement"] for row in exhibit.rows[-_MOST_WINDOWS:]]
    which = "each" if len(gains) == len(exhibit.rows) else f"the last {len(gains)}"
    return _wrapped(f"{exhibit.caption} The gain in {which}: {', '.join(gains)}.", width)


def _exhibit(exhibit: Exhibit, width: int) -> Iterator[str]:
    rows, rest = fewer(exhibit.rows, exhibit.at_once or (_MOST_ROWS if exhibit.form == "table" else len(exhibit.rows)))
    if exhibit.form == "table":
        yield from _table(exhibit, rows, width)
    elif exhibit.form == "command":
        yield _INDENT + _safe(rows[0].shown["Command"])
    else:
        cells = [list(row.shown.values()) for row in rows]
        cells = [["-", *row] for row in cells] if exhibit.form == "list" else cells
        for label, (_, first, *more) in zip(_left_aligned([_safe(row[0]) for row in cells]), cells, strict=True):
            start = _INDENT + label + (" " if exhibit.form == "list" else "  ")
            yield from _wrapped(" ".join(filter(None, [f"{first}:" if more else first, *more])), width, start)
    yield from _wrapped(f"{rest} {exhibit.caption}".strip(), width, _INDENT)


def _left_aligned(cells: Sequence[str]) -> list[str]:
    distinct = set(cells)
    widest = max(map(cell_len, distinct))
    padded = {cell: set_cell_size(cell, widest) for cell in distinct}
    return [padded[cell] for cell in cells]


def _table(exhibit: Exhibit, rows: Sequence[Row], width: int) -> Iterator[str]:
    """Columns that do not fit go in a further table. A name too long for its column gets a line of its own."""
    cells = {heading: [_safe(heading), *(_safe(row.shown[heading]) for row in rows)] for heading in exhibit.headings}
    widths = {heading: len(_INDENT) + max(map(cell_len, own)) for heading, own in cells.items()}
    first, *others = exhibit.headings
    spare = width - min(widths[first], len(_INDENT) + _LONG_NAME)
    tables: list[list[str]] = [[]]
    for heading in others:
        if tables[-1] and sum(widths[own] for own in (*tables[-1], heading)) > spare:
            tables.append([])
        tables[-1].append(heading)
    names = cells[first]
    for headings in tables:
        room = max(width - len(_INDENT) - sum(widths[own] for own in headings), cell_len(names[0]))
        columns = [[name if cell_len(name) <= room else "" for name in names], *(cells[own] for own in headings)]
        lines = _drawn(columns, numeric=[False, *map(exhibit.is_numeric, headings)])
        for name, line in zip(names, lines, strict=True):
            if cell_len(name) > room:
                yield _INDENT + name
            yield line


def _drawn(columns: Sequence[Sequence[str]], numeric: Sequence[bool]) -> list[str]:
    """One line a row, as wide as it needs to be. As `Text`, no cell is read as markup."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    layout = (Column(justify="right" if right else "left", no_wrap=True) for right in numeric)
    table = Table(*layout, box=None, show_header=False, padding=(0, 0, 0, len(_INDENT)))
    for row in zip(*columns, strict=True):
        table.add_row(*map(Text, row))
    lines = Console(width=sys.maxsize, height=1, legacy_windows=False).render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]
