"""A decision, and a table of scores, as plain text. All of our own text is ASCII, and no name is ever cut short."""

import math
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size

from tsevaluate.decision.results.record import Record
from tsevaluate.report.blocks import Exhibit, Report, Row, fewer
from tsevaluate.report.content.next_steps import OBSTACLE
from tsevaluate.report.content.outline import outline
from tsevaluate.report.content.phrases import interval_heading, score
from tsevaluate.report.content.summary import advice
from tsevaluate.report.text import printable

if TYPE_CHECKING:
    import polars as pl

# The exhibits of the long form, in order.
_ORDER = (
    *("leaderboard", "verdicts", "combinations", "weights", "series", "ranges", "rows", "criteria", "candidates"),
    *("rivals", "scores", "coverage", "luck", "operating", "events", "stock_savings"),
    *("risks", "notes", "costs", "protocol", "more_evidence", "provenance", "command"),
)
# The short form always has the first kind, and as much of the second kind as there is room for.
_ESSENTIAL = ("leaderboard", "risks")
_ASKED_FOR = ("weights", "series", "verdicts", "combinations")
_IF_ROOM = (*_ASKED_FOR, "ranges", "luck", "rows", "notes")
_LEADERS = 5  # models, to which the leaderboard is cut to make room for a table that was asked for
MOST_LINES = 30
_MOST_ADVICE_LINES = 8  # so that a leaderboard of five and a few risks still fit below
_LONG_NAME = 14  # characters of a name that count when deciding whether a table must be split
_LONGEST_HEADING = 24  # a model with a longer name heads its column by its role
_MOST_ROWS = 20  # of a table
_MOST_WINDOWS = 12  # whose gains are listed one by one
_NARROWEST, _WIDEST = 40, 110  # columns of text
_INDENT = "  "
_ROLES = {"focus": "(candidate)", "reference": "(incumbent)"}
_STYLES = {"accept": "bold blue", "reject": "bold red", "inconclusive": "bold yellow"}


class _Heading(str):
    """A line that a terminal sets in bold."""


def verdict_line(record: Record) -> str:
    """One line, for `head -1` and logs. Advice that the verdict does not imply comes first."""
    switch = f"{record.headline}. " if record.advice else ""
    return printable(f"{record.verdict.upper()}: {switch}{record.reason}")


def decision_text(record: Record, width: int = 80, verbose: bool = False) -> str:
    lines = _in_full(record, width) if verbose else _in_short(record, width, MOST_LINES)
    return "\n".join([encodable(verdict_line(record)), *lines])


def show_decision(record: Record, verbose: bool = False, lines_after: int = 0) -> None:
    """`lines_after` is how many of the short form's lines the caller needs for itself."""
    verdict, width = encodable(verdict_line(record)), terminal_width()
    lines = _in_full(record, width) if verbose else _in_short(record, width, MOST_LINES - lines_after)
    if not sys.stdout.isatty():
        return _write([verdict, *lines])
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    console.print("\n".join(wrapped(verdict, width)), style=_STYLES[record.verdict])
    for line in lines:
        console.print(line, style="bold" if isinstance(line, _Heading) else None)


def show_scores(scores: "pl.DataFrame", notes: Sequence[str]) -> None:
    """Every row, and one line each, so that the output can be searched and sorted.

    A rich table takes a third of a millisecond a row, too slow for a large panel, so here rich only sizes the cells.
    """
    keys = scores.columns[: scores.columns.index("model") + 1]

    def column(name: str) -> list[str]:
        if name not in keys:
            heading, figures = encodable(name), [score(value, "data", 5) for value in scores[name]]
            widest = max([cell_len(heading), *map(len, figures)])
            return [" " * (widest - cell_len(heading)) + heading, *(figure.rjust(widest) for figure in figures)]
        label = cache(lambda value: "" if value is None else encodable(str(value)))
        return _left_aligned([encodable(name), *map(label, scores[name])])

    lines = map("  ".join, zip(*map(column, scores.columns), strict=True))
    below = [line for note in notes for line in wrapped(note, terminal_width())]
    _write([*lines, "", *below] if below else list(lines))


def terminal_width() -> int:
    return max(_NARROWEST, min(shutil.get_terminal_size().columns, _WIDEST))


def _write(lines: Sequence[str]) -> None:
    sys.stdout.write("\n".join(lines) + "\n")


def encodable(text: str) -> str:
    """What the terminal's encoding lacks is spelled out before it is measured, so that columns still line up."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def wrapped(text: str, width: int, first: str = "", rest: str | None = None) -> list[str]:
    return textwrap.wrap(
        encodable(text),
        width,
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _advice(record: Record, report: Report, width: int, most_lines: float = math.inf) -> list[str]:
    """What to do, and then each part of the first screen that still fits whole."""
    summary = report.summary
    text = advice(record) or f"{summary.headline}."
    for more in filter(None, [*(card.in_brief for card in summary.cards), summary.outlook]):
        if len(wrapped(f"{text} {more}", width)) <= most_lines:
            text += f" {more}"
    return wrapped(text, width)


def _exhibits(report: Report) -> dict[str, Exhibit]:
    return {own.key: own for own in (*report.exhibits, report.summary.risks) if own.form != "data" and own.rows}


def titled(exhibit: Exhibit, width: int) -> list[str]:
    return ["", *map(_Heading, wrapped(exhibit.title, width)), *exhibit_lines(exhibit, width)]


def _in_full(record: Record, width: int) -> list[str]:
    report = outline(record)
    lines, exhibits = _advice(record, report, width), _exhibits(report)
    if record.verdict == "inconclusive" and "windows" in exhibits:
        lines += _windows(exhibits["windows"], width)
    if "scores" in exhibits:
        exhibits["scores"] = _side_by_side(exhibits["scores"])
    for key in _ORDER:
        if key in exhibits and exhibits[key].rows:
            lines += titled(exhibits[key], width)
    return lines


def _in_short(record: Record, width: int, room: int) -> list[str]:
    """The advice, the leaderboard and the risks, in at most `room` lines together with the verdict's."""
    report = outline(record)
    room -= len(wrapped(verdict_line(record), width))
    lines, exhibits = _advice(record, report, width, _MOST_ADVICE_LINES), _exhibits(report)
    if record.provenance.lock:
        lines += wrapped(record.provenance.lock.sentence, width)
    if not any(line.name == record.recommended and line.by for line in record.combinations):
        exhibits.pop("weights", None)  # only a routing needs a table: the advice gives other weights
    interval = interval_heading(record)
    leaderboard = _advised_models_pinned(record, exhibits["leaderboard"])
    if exhibits.keys() & _ASKED_FOR:
        leaderboard = replace(leaderboard, at_once=_LEADERS)
    exhibits["leaderboard"] = _narrowed(leaderboard, ["Total cost", "May be best", interval], width)
    if "verdicts" in exhibits:
        exhibits["verdicts"] = _narrowed(exhibits["verdicts"], [OBSTACLE, "Best candidate", interval, "Use"], width)
    essential, if_room = ([exhibits[key] for key in keys if key in exhibits] for keys in (_ESSENTIAL, _IF_ROOM))
    return fitted(lines, essential, if_room, width, room)


def fitted(
    opening: list[str], essential: Sequence[Exhibit], if_room: Sequence[Exhibit], width: int, room: int
) -> list[str]:
    """The opening lines, some rows of each essential exhibit, and what else fits in `room` lines."""
    closing = ["", "--verbose shows every check, note and measure."]
    room -= len(closing)
    lines = opening + _cut_to_fit(essential, width, room - len(opening))
    for exhibit in if_room:
        more = _cut_to_fit([exhibit], width, room - len(lines))
        if len(lines) + len(more) <= room:
            lines += more
    return [*lines[:room], *closing]


def _advised_models_pinned(record: Record, leaderboard: Exhibit) -> Exhibit:
    """So that it keeps the models that the advice is about, however short it is cut."""
    named = (record.focus, record.incumbent, record.recommended)
    return replace(leaderboard, rows=[replace(row, pinned=row.data["model"] in named) for row in leaderboard.rows])


def _narrowed(table: Exhibit, dispensable: Sequence[str], width: int) -> Exhibit:
    """Without as many of these columns, in this order, as it takes to fit a row on one line."""
    for heading in dispensable:
        _, widths = _cells(table, fewer(table.rows, _MOST_ROWS)[0])
        if sum(widths.values()) > width:
            table = replace(table, rows=[replace(row, shown={**row.shown, heading: ""}) for row in table.rows])
    return table


def _cut_to_fit(exhibits: Sequence[Exhibit], width: int, room: int) -> list[str]:
    """Take a row at a time from the longest exhibit, until all fit. Each keeps its first row and its pinned ones."""

    def cut(exhibit: Exhibit, count: int) -> list[str]:
        rows, _ = fewer(exhibit.rows, count)
        rest = [f"{_INDENT}and {len(exhibit.rows) - len(rows):,} more"] if len(rows) < len(exhibit.rows) else []
        return [*titled(replace(exhibit, rows=rows, at_once=len(rows), caption=""), width), *rest]

    counts = [min(len(exhibit.rows), exhibit.at_once or _MOST_ROWS, _MOST_ROWS) for exhibit in exhibits]
    blocks = list(map(cut, exhibits, counts))
    while sum(map(len, blocks)) > room and (can_shrink := [at for at, count in enumerate(counts) if count > 1]):
        longest = max(can_shrink, key=lambda at: len(blocks[at]))
        counts[longest] -= 1
        blocks[longest] = cut(exhibits[longest], counts[longest])
    return [line for block in blocks for line in block]


def _side_by_side(scores: Exhibit) -> Exhibit:
    """A line for each measure, for the one or two models that the verdict is about."""
    first, *measures = scores.headings
    models = {
        row.shown[first] if len(row.shown[first]) <= _LONGEST_HEADING else _ROLES[row.tone]: row.shown
        for row in scores.rows
        if row.tone in _ROLES
    }
    lines = [Row({"": name, **{model: shown[name] for model, shown in models.items()}}, {}) for name in measures]
    return replace(scores, rows=lines if models else [], at_once=len(lines))


def _windows(exhibit: Exhibit, width: int) -> list[str]:
    gains = [row.shown["Improvement"] for row in exhibit.rows[-_MOST_WINDOWS:]]
    which = "each" if len(gains) == len(exhibit.rows) else f"the last {len(gains)}"
    return wrapped(f"{exhibit.caption} The gain in {which}: {', '.join(gains)}.", width)


def exhibit_lines(exhibit: Exhibit, width: int) -> Iterator[str]:
    rows, rest = fewer(exhibit.rows, exhibit.at_once or (_MOST_ROWS if exhibit.form == "table" else len(exhibit.rows)))
    if exhibit.form == "table":
        yield from _table(exhibit, rows, width)
    elif exhibit.form == "command":
        yield _INDENT + encodable(rows[0].shown["Command"])
    else:
        cells = [list(row.shown.values()) for row in rows]
        cells = [["-", *row] for row in cells] if exhibit.form == "list" else cells
        for label, (_, first, *more) in zip(_left_aligned([encodable(row[0]) for row in cells]), cells, strict=True):
            start = _INDENT + label + (" " if exhibit.form == "list" else "  ")
            yield from wrapped(" ".join(filter(None, [f"{first}:" if more else first, *more])), width, start)
    yield from wrapped(f"{rest} {exhibit.caption}".strip(), width, _INDENT)


def _left_aligned(cells: Sequence[str]) -> list[str]:
    distinct = set(cells)
    widest = max(map(cell_len, distinct))
    padded = {cell: set_cell_size(cell, widest) for cell in distinct}
    return [padded[cell] for cell in cells]


def _cells(exhibit: Exhibit, rows: Sequence[Row]) -> tuple[dict[str, list[str]], dict[str, int]]:
    """Each column's cells below its heading, and each column's width."""
    cells = {
        heading: [encodable(heading), *(encodable(row.shown[heading]) for row in rows)] for heading in exhibit.headings
    }
    return cells, {heading: len(_INDENT) + max(map(cell_len, own)) for heading, own in cells.items()}


def _tables(exhibit: Exhibit, rows: Sequence[Row], width: int) -> list[list[str]]:
    """The headings after the first, by table. Columns that do not fit go in a further table."""
    _, widths = _cells(exhibit, rows)
    first, *others = exhibit.headings
    spare = width - min(widths[first], len(_INDENT) + _LONG_NAME)
    tables: list[list[str]] = [[]]
    for heading in others:
        if tables[-1] and sum(widths[own] for own in (*tables[-1], heading)) > spare:
            tables.append([])
        tables[-1].append(heading)
    return tables


def _table(exhibit: Exhibit, rows: Sequence[Row], width: int) -> Iterator[str]:
    """A name too long for its column gets a line of its own."""
    cells, widths = _cells(exhibit, rows)
    names = cells[exhibit.headings[0]]
    for headings in _tables(exhibit, rows, width):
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
