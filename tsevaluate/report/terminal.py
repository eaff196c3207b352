"""A decision, and a table of scores, as plain text. All of our own text is ASCII, and no name is ever cut short."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from rich.cells import cell_len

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
    """Every row, and one line each, so that the output can be searched and sorted."""
    keys = scores.columns[: scores.columns.index("model") + 1]

    def column(name: str) -> list[str]:
        if name not in keys:
            return _padded([_safe(name), *(score(value, "data", 5) for value in scores[name])], right=True)
        label = cache(lambda value: "" if value is None else _safe(str(value)))
        return _padded([_safe(name), *map(label, scores[name])])

    lines = map("  ".join, zip(*map(column, scores.columns), strict=True))
    _write([*lines, *[""] * bool(notes), *(line for note in notes for line in _wrapped(note, _width()))])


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
        for label, (_, first, *more) in zip(_padded([_safe(row[0]) for row in cells]), cells, strict=True):
            start = _INDENT + label + (" " if exhibit.form == "list" else "  ")
            yield from _wrapped(" ".join(filter(None, [first + ":" * bool(more), *more])), width, start)
    yield from _wrapped(f"{rest} {exhibit.caption}".strip(), width, _INDENT)


def _padded(cells: Sequence[str], right: bool = False) -> list[str]:
    widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
    widest = max(widths)
    pads = (" " * (widest - width) for width in widths)
    return [pad + cell if right else cell + pad for cell, pad in zip(cells, pads, strict=True)]


def _table(exhibit: Exhibit, rows: Sequence[Row], width: int) -> Iterator[str]:
    """Columns that do not fit go in a further table. A name too long for its column gets a line of its own."""
    names, *others = ([_safe(h), *(_safe(row.shown[h]) for row in rows)] for h in exhibit.headings)
    aligned = [_padded(column, exhibit.is_numeric(h)) for h, column in zip(exhibit.headings[1:], others, strict=True)]
    spare = width - len(_INDENT) - min(max(map(cell_len, names)), _LONG_NAME)
    panels = [[""] * len(names)]
    for column in aligned:
        if panels[-1][0] and cell_len(panels[-1][0] + _INDENT + column[0]) > spare:
            panels.append([""] * len(names))
        panels[-1] = [line + _INDENT + cell for line, cell in zip(panels[-1], column, strict=True)]
    for figures in panels:
        room = max(width - len(_INDENT) - cell_len(figures[0]), cell_len(names[0]))
        fitted = _padded([name if cell_len(name) <= room else "" for name in names])
        for name, cell, line in zip(names, fitted, figures, strict=True):
            if cell_len(name) > room:
                yield _INDENT + name
            yield f"{_INDENT}{cell}{line}".rstrip()
