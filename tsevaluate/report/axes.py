"""The range and the ticks of each chart's axes, shared by the page and by matplotlib."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tsevaluate.decision.results.record import Value
from tsevaluate.report.blocks import Intervals, Plot, Span, Stack


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]

    def at(self, value: float) -> float:
        """How far along, in percent. A value out of range stops at the edge."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


def numeric(
    values: Iterable[Value], suffix: str = "", margin: float = 0.04, whole: bool = False, most: int = 6
) -> Axis:
    """An axis around the values, with a few round ticks.

    >>> list(numeric([-3, 41000]).ticks.values())
    ['0', '10k', '20k', '30k', '40k']
    """
    present = [value for value in values if value is not None] or [0.0]
    low, high = min(present), max(present)
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-200):
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    low, high = low - margin * (high - low), high + margin * (high - low)
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = max(next(power * size for size in (1, 2, 5, 10) if power * size >= (high - low) / most), whole)
    ticks = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    size, letter = next(((s, k) for s, k in ((1e9, "bn"), (1e6, "M"), (1e3, "k")) if 2 * s <= step < 1e12), (1, ""))
    style = ".6g" if step >= 1e12 or step < 1e-5 else f",.{max(0, -math.floor(math.log10(step / size)))}f"
    return Axis(low, high, {tick: (f"{tick / size:{style}}{letter}" if tick else "0") + suffix for tick in ticks})


def of_spans(chart: Intervals, spans: Sequence[Span]) -> Axis:
    """Lines far from the ones that matter run off the edge, and do not squeeze those into a dot."""
    ends = [end for span in spans for end in (span.value, span.low, span.high) if end is not None]
    main = [span for span in spans if span.tone in ("focus", "reference")] or (spans[:1] if chart.marks else [])
    core = [end for span in main for end in (span.value, span.low, span.high) if end is not None]
    core += chart.marks.values()
    if core and not chart.to_scale and (reach := 12 * (max(core) - min(core))):
        ends = [end for end in ends if min(core) - reach <= end <= max(core) + reach]
    return numeric([*ends, *chart.marks.values()], chart.suffix)


def titled(title: str, marks: Mapping[str, float]) -> str:
    return title + "".join(f" (dashed: {name})" for name, value in marks.items() if value)


def of_stacks(stacks: Sequence[Stack]) -> Axis:
    return numeric([0, max(sum(stack.parts) for stack in stacks) or 1], margin=0)


def of_plot(plot: Plot) -> tuple[Axis, Axis]:
    heights = [y for line in plot.lines for values in (line.y, *(line.band or ())) for y in values]
    up = numeric([*heights, plot.level], plot.suffixes[1], most=7)
    if not plot.x_labels:
        xs = [x for line in plot.lines for x in line.x if x is not None]
        return numeric(xs, plot.suffixes[0], margin=0.02, whole=all(x == round(x) for x in xs), most=7), up
    last = len(plot.x_labels) - 1
    between = {last // 2} if max(map(len, plot.x_labels)) <= 10 and last > 3 else set()
    return Axis(-0.5, last + 0.5, {at: plot.x_labels[at] for at in sorted({0, last, *between})}), up
