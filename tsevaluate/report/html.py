"""The report as one HTML file, with no script and nothing to fetch.

Charts are SVG placed in percentages, with real text: they fit any width, and their labels keep their size on a phone.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import jinja2
from markupsafe import Markup

from tsevaluate.decision.results.record import Record, Value
from tsevaluate.report import axes
from tsevaluate.report.batch_lines import VersionLine
from tsevaluate.report.blocks import (
    COLOURS,
    DARK_COLOURS,
    VERDICT_TONES,
    Bars,
    Intervals,
    Number,
    Report,
    Timeline,
    fewer,
)
from tsevaluate.report.content.outline import outline
from tsevaluate.report.text import printable

_MOST_ROWS = 520  # of a table: ten years of weeks
_MOST_OPEN_ROWS = 20  # a longer table is folded away
_LONG_NAME = 26  # characters; a longer name gets a line or a wider column of its own


@cache
def environment() -> jinja2.Environment:
    """Every value is escaped, and has its control characters spelled out. A new page extends "page.html"."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tsevaluate.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
    )
    templates.globals.update(axes=axes, fewer=fewer, runs=_runs, verdict_tones=VERDICT_TONES)
    templates.globals.update(most_rows=_MOST_ROWS, most_open_rows=_MOST_OPEN_ROWS, long_name=_LONG_NAME)
    templates.globals.update(colours=COLOURS, dark_colours=DARK_COLOURS)
    for name, kind in (("figure", Number), ("intervals", Intervals), ("bars", Bars), ("timeline", Timeline)):
        templates.tests[name] = lambda value, kind=kind: isinstance(value, kind)
    return templates


def page(record: Record, line: VersionLine | None = None) -> str:
    """`line` is the record's place in a batch."""
    return render("report.html", outline(record), line)


def fragment(record: Record) -> str:
    """For a notebook: the first screen, with the sections folded. Its styles reach nothing outside it."""
    return render("notebook.html", outline(record))


def render(template: str, report: Report, line: VersionLine | None = None) -> str:
    return environment().get_template(template).render(report=report, line=line) + "\n"


def _runs(*columns: Sequence[Value]) -> Iterator[list[tuple[Value, ...]]]:
    """The stretches of points that have no gap, so that a line breaks where a value is missing."""
    for whole, points in groupby(zip(*columns, strict=True), key=lambda point: None not in point):
        if whole:
            yield list(points)
