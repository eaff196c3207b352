"""The range and the ticks of each chart's axes, shared by the page and by matplotlib."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tsevaluate.decision.results.record import Value
from tsevaluate.report.blocks import Intervals, Plot, Quantity, Span, Stack, Timeline

_ROUND_STEPS = (1, 2, 5, 10)  # between ticks, times a power of ten
_SHORT_FORMS = ((1e9, "bn"), (1e6, "M"), (1e3, "k"))
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-5, 1e12  # steps outside these are written with an exponent
_FURTHEST = 12  # times the width of the lines that matter: anything further from them runs off the edge
_DATE_LENGTH = 10  # longer labels leave no room for a third tick on a phone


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
    step = max(next(power * size for size in _ROUND_STEPS if power * size >= (high - low) / most), 1 if whole else 0)
    ticks = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Axis(low, high, {tick: _tick_label(tick, step) + suffix for tick in ticks})


def _tick_label(tick: float, step: float) -> str:
    """With just enough decimals to tell it from the next tick."""
    if not tick:
        return "0"
    if not _SMALLEST_PLAIN <= step < _LARGEST_PLAIN:
        return f"{tick:.6g}"
    size, letters = next(((size, letters) for size, letters in _SHORT_FORMS if step >= 2 * size), (1, ""))
    decimals = max(0, -math.floor(math.log10(step / size)))
    return f"{tick / size:,.{decimals}f}{letters}"


def of_spans(chart: Intervals, spans: Sequence[Span]) -> Axis:
    """Lines far from the ones that matter run off the edge, and do not squeeze those into a dot."""
    ends = [end for span in spans for end in (span.value, span.low, span.high) if end is not None]
    main = [span for span in spans if span.tone in ("focus", "reference")] or (spans[:1] if chart.marks else [])
    core = [end for span in main for end in (span.value, span.low, span.high) if end is not None]
    core += chart.marks.values()
    if core and not chart.to_scale and (reach := _FURTHEST * (max(core) - min(core))):
        ends = [end for end in ends if min(core) - reach <= end <= max(core) + reach]
    return numeric([*ends, *chart.marks.values()], chart.axis.suffix)


def titled(axis: Quantity, marks: Mapping[str, float]) -> str:
    """The axis' title, and what each dashed line stands for."""
    return str(axis) + "".join(f". Dashed: {name}" for name, value in marks.items() if value)


def of_stacks(stacks: Sequence[Stack]) -> Axis:
    return numeric([0, max(sum(stack.parts) for stack in stacks) or 1], margin=0)


def of_plot(plot: Plot) -> tuple[Axis, Axis]:
    """The horizontal axis, then the vertical one."""
    heights = [y for line in plot.lines for values in (line.y, *(line.band or ())) for y in values]
    up = numeric([*heights, plot.level], plot.y.suffix, most=7)
    if isinstance(plot.x, Timeline):
        return _of_timeline(plot.x.labels), up
    xs = [x for line in plot.lines for x in line.x if x is not None]
    return numeric(xs, plot.x.suffix, margin=0.02, whole=all(x == round(x) for x in xs), most=7), up


def _of_timeline(labels: Sequence[str]) -> Axis:
    last = len(labels) - 1
    middle = {last // 2} if max(map(len, labels)) <= _DATE_LENGTH and last > 3 else set()
    return Axis(-0.5, last + 0.5, {at: labels[at] for at in sorted({0, last, *middle})})
