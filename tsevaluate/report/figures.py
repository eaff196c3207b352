"""A report's charts as matplotlib figures. They follow the user's style, and change neither it nor pyplot."""

import textwrap
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from tsevaluate.decision.results.record import Value
from tsevaluate.report import axes
from tsevaluate.report.blocks import (
    COLOURS,
    DARK_COLOURS,
    Bars,
    Exhibit,
    Intervals,
    Line,
    Plot,
    Plots,
    Span,
    Stack,
    Tone,
    fewer,
)
from tsevaluate.report.text import printable

_WIDTH = 9.0  # inches
_ROW = 13  # points of height for each label above a panel
_DASHES = {"dashed": "--", "dotted": ":"}
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # or a name between dollar signs is a formula
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "axes.axisbelow": True}


class NotebookFigure(Figure):
    """A figure that a notebook displays without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def draw(exhibit: Exhibit) -> Figure:
    with mpl.rc_context(_STYLE):
        figure, chart = NotebookFigure(layout="constrained"), exhibit.chart
        figure.suptitle(_wrapped(exhibit.title, 85), x=0.01, ha="left", weight="bold")
        if isinstance(chart, Intervals):
            _intervals(figure, chart)
        elif isinstance(chart, Bars):
            _bars(figure, chart)
        elif isinstance(chart, Plots):
            _plots(figure, chart)
        for panel in figure.axes:
            panel.spines[["top", "right", "left"]].set_visible(False)
            panel.tick_params(left=False)
    return figure


def _paper() -> Any:
    """The colour behind the lines, in the user's style."""
    behind = mpl.rcParams["axes.facecolor"]
    return behind if to_rgba(behind)[3] else mpl.rcParams["figure.facecolor"]


def _colour(tone: Tone) -> str:
    """A style that writes in a light colour has a dark background, even where it leaves that transparent."""
    is_dark = np.mean(to_rgba(mpl.rcParams["text.color"])[:3]) > 0.5
    return (DARK_COLOURS if is_dark else COLOURS)[tone]


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width)


def _floats(values: Sequence[Value]) -> np.ndarray:
    return np.array(values, dtype=float)


def _set_x_axis(panel: Axes, axis: axes.Axis, title: str) -> None:
    panel.set_xticks(list(axis.ticks), [printable(label) for label in axis.ticks.values()], **_AS_TEXT)
    panel.set(xlim=(axis.low, axis.high), xlabel=title)


def _named_lines(figure: Figure, lines: Sequence[Span] | Sequence[Stack], axis: axes.Axis, title: str) -> Axes:
    labels = [_wrapped(f"{line.label} ({line.tag})" if line.tag else line.label, 42) for line in lines]
    depth = max(label.count("\n") for label in labels)
    figure.set_size_inches(_WIDTH, 1.4 + len(lines) * (0.3 + 0.14 * depth))
    panel = figure.subplots()
    panel.set_yticks(range(len(lines)), labels, **_AS_TEXT)
    panel.set_ylim(len(lines) - 0.5, -0.5)
    panel.grid(axis="x", color=_colour("muted"), alpha=0.3)
    _set_x_axis(panel, axis, printable(title))
    return panel


def _intervals(figure: Figure, chart: Intervals) -> None:
    spans, _ = fewer(chart.spans, chart.most)
    axis = axes.of_spans(chart, spans)
    panel = _named_lines(figure, spans, axis, axes.titled(chart.axis, chart.marks))
    for value in chart.marks.values():
        panel.axvline(value, color=_colour("plain"), lw=1, ls="--" if value else "-")
    for y, span in enumerate(spans):
        colour = _colour(span.tone)
        panel.plot(_floats([span.low, span.high]), [y, y], color=colour, lw=2)
        if span.value is not None:
            x = min(max(span.value, axis.low), axis.high)
            marker = "o" if x == span.value else ">" if x < span.value else "<"
            panel.plot(x, y, marker, color=colour, mfc=_paper() if span.hollow else colour, mew=1.5, clip_on=False)


def _bars(figure: Figure, chart: Bars) -> None:
    stacks, _ = fewer(chart.stacks, chart.most)
    panel = _named_lines(figure, stacks, axes.of_stacks(stacks), str(chart.axis))
    widths, colours = np.array([stack.parts for stack in stacks]).T, [_colour(tone) for tone in chart.parts.values()]
    for width, end, colour in zip(widths, widths.cumsum(axis=0), colours, strict=True):
        panel.barh(range(len(stacks)), width, 0.6, left=end - width, color=colour, edgecolor=_paper())
    _legend(figure, [Patch(color=colour) for colour in colours], list(chart.parts))


def _legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """The names go in afterwards, since matplotlib 3.9 drops one that starts with an underscore."""
    legend = figure.legend(handles, ["-"] * len(names), loc="outside lower center", ncols=3, frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(_wrapped(name, 32))


def _plots(figure: Figure, chart: Plots) -> None:
    columns = 1 if chart.is_wide else min(len(chart.panels), 2)
    rows = -(-len(chart.panels) // columns)
    figure.set_size_inches(_WIDTH, 1 + 2.7 * rows)
    handles: dict[str, Any] = {}
    for at, plot in enumerate(chart.panels, 1):
        drawn = _plot(figure.add_subplot(rows, columns, at), plot)
        handles |= zip((line.name for line in plot.lines), drawn, strict=True)
    if names := [line.name for line in chart.key]:
        _legend(figure, [handles[name] for name in names], names)


def _plot(panel: Axes, plot: Plot) -> list[Any]:
    across, up = axes.of_plot(plot)
    handles = [_line(panel, line) for line in plot.lines]
    if plot.level is not None:
        panel.axhline(plot.level, color=_colour("plain"), lw=1)
    for place, (name, value) in enumerate(plot.marks.items()):
        panel.axvline(value, color=_colour("plain"), lw=1, ls="--")
        above: dict[str, Any] = {
            "xycoords": panel.get_xaxis_transform(),
            "xytext": (0, 3 + _ROW * place),
            "textcoords": "offset points",
        }
        panel.annotate(name, (value, 1), ha="center", color=_colour("plain"), **above)
    _set_x_axis(panel, across, f"{plot.x}\n{_wrapped(plot.note, 56)}".strip())
    panel.set_yticks(list(up.ticks), list(up.ticks.values()))
    panel.set(ylim=(up.low, up.high), ylabel=_wrapped(str(plot.y), 30))
    panel.set_title(_wrapped(plot.title, 48), loc="left", fontsize="medium", pad=6 + _ROW * len(plot.marks))
    panel.grid(axis="y", color=_colour("muted"), alpha=0.3)
    return handles


def _line(panel: Axes, line: Line) -> Any:
    x, y, colour = _floats(line.x), _floats(line.y), _colour(line.tone)
    if line.style == "bars":
        return panel.bar(x, y, color=np.where(y < 0, _colour("bad"), colour))
    if line.band:
        panel.fill_between(x, _floats(line.band[0]), _floats(line.band[1]), color=colour, alpha=0.14, lw=0)
    present = np.pad(~np.isnan(y), 1)
    alone = present[1:-1] & ~present[:-2] & ~present[2:]  # a point between two gaps has no line to show it
    dots: dict[str, Any] = (
        {"marker": "o", "markevery": None if line.has_dots else alone} if line.has_dots or alone.any() else {}
    )
    return panel.plot(x, y, color=colour, ls=_DASHES.get(line.style, "-"), ms=4, **dots)[0]
