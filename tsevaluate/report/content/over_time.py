"""When the gain came, and how far ahead it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Breakdown, Record, Value
from tsevaluate.report.blocks import (
    Exhibit,
    Line,
    Plot,
    Plots,
    Quantity,
    Row,
    Timeline,
)
from tsevaluate.report.content.drawn_series import worst_series
from tsevaluate.report.content.kinds import wording_of
from tsevaluate.report.content.phrases import (
    FORECAST_DATE,
    gain_axis,
    interval_heading,
    money_per_unit,
    objective,
    placed,
    score_axis,
)
from tsevaluate.report.content.slices import (
    axis_of_total,
    compared,
    is_relative,
    overall_gain,
    part_of_total,
    slice_cells,
    slice_data,
    slice_gain,
)

_MOST_ROWS = 30  # of a table in Markdown or a terminal


def over_time(record: Record) -> Iterator[Exhibit]:
    if (breakdown := record.breakdown) is None:
        return
    if len(breakdown.windows) > 1:
        yield _thinned(_windows(record, breakdown))
    if len(breakdown.horizons) > 1:
        yield _thinned(_horizons(record, breakdown))
    if record.protocol.series == 1:
        yield from worst_series(record, breakdown)


def _thinned(exhibit: Exhibit) -> Exhibit:
    """Where a long table is cut, it keeps evenly spaced rows up to the last, and not just the first ones."""
    count = len(exhibit.rows)
    if count <= _MOST_ROWS:
        return exhibit
    rows = [
        replace(row, pinned=(count - at) % (1 + count // _MOST_ROWS) == 0) for at, row in enumerate(exhibit.rows, 1)
    ]
    return replace(exhibit, rows=rows, at_once=1)


def _how_often_better(record: Record, breakdown: Breakdown, gains: Sequence[Value], where: str) -> str:
    """Such as "v2 did better than v1 in 9 of 12 windows." `where` has a {} for the count."""
    better, same = sum((gain or 0) > 0 for gain in gains), sum(gain == 0 for gain in gains)
    count = where.format(f"{better} of {len(gains)}")
    ties = f", and the same in {same}" if same else ""
    return f"{compared(record, breakdown, 'did better')} {count}{ties}."


def _windows(record: Record, breakdown: Breakdown) -> Exhibit:
    windows, overall = breakdown.windows, overall_gain(record)
    gains, sums = [window.improvement for window in windows], [window.cumulative for window in windows]
    # A share of the overall score would puzzle where one window gains more than all of it.
    each = overall if max(gain or 0 for gain in gains) <= (overall.base or 0) else replace(overall, base=None)
    running = [part_of_total(record, gain) for gain in sums]
    title = "Cumulative saving" if money_per_unit(record) else "Cumulative improvement"
    rows = [
        Row({"Origin": window.label, "Improvement": each.signed(window.improvement), title: total.text}, asdict(window))
        for window, total in zip(windows, running, strict=True)
    ]
    x, dates = range(len(windows)), Timeline(FORECAST_DATE, [window.label for window in windows])
    line = Line("", x, [total.placed(total.value) for total in running], "focus")
    bars = Line("", x, [each.placed(gain) for gain in gains], "focus", "bars")
    longest = max(window.origins for window in windows)
    each_is = "on each date" if longest == 1 else "in each stretch"
    panels = [
        Plot(dates, axis_of_total(record, breakdown, title), [line], level=0),
        Plot(dates, gain_axis(record, bool(each.base), breakdown.reference, f"Improvement {each_is}"), [bars], level=0),
    ]
    where = "on {} forecast dates" if longest == 1 else f"in {{}} stretches of up to {longest:,} forecast dates"
    return Exhibit(
        "windows",
        "The difference over time",
        rows,
        caption=_how_often_better(record, breakdown, gains, where),
        legend="In the cumulative line, a steady slope is a lasting difference, and one jump is an unusual spell.",
        chart=Plots(panels),
    )


def _a_step(step: str) -> str:
    """Such as "one week" or "15 minutes"."""
    return step if step[:1].isdigit() else f"one {step}"


def _horizons(record: Record, breakdown: Breakdown) -> Exhibit:
    slices, metric, money = breakdown.horizons, objective(record), money_per_unit(record)
    relative = is_relative(record, slices)
    gains = [slice_gain(record, part, relative) for part in slices]
    rows = [
        Row({"Horizon": part.label, **slice_cells(record, part, gain)}, slice_data(asdict(part), money))
        for part, gain in zip(slices, gains, strict=True)
    ]
    x, step = [float(part.label) for part in slices], record.protocol.step
    ahead = Quantity("Horizon", "periods ahead" if step == "step" else f"steps ahead, each {_a_step(step)}")
    scores = [
        Line(breakdown.candidate, x, [placed(part.candidate, metric.unit) for part in slices], "focus"),
        Line(breakdown.reference, x, [placed(part.reference, metric.unit) for part in slices], "reference", "dashed"),
    ]
    band = ([gain.placed(gain.low) for gain in gains], [gain.placed(gain.high) for gain in gains])
    gained = Line("", x, [gain.placed(gain.value) for gain in gains], "focus", band=band)
    panels = [
        Plot(ahead, score_axis(metric, wording_of(record).row), scores),
        Plot(ahead, gain_axis(record, relative, breakdown.reference), [gained], level=0),
    ]
    caption = _how_often_better(record, breakdown, [part.improvement for part in slices], "at {} horizons")
    if breakdown.horizons_left_out:
        caption += f" These are evenly spaced, and the {breakdown.horizons_left_out:,} others are left out."
    return Exhibit(
        "horizons",
        "Near and far ahead",
        rows,
        caption=caption,
        legend=f"The band is a {interval_heading(record)} at each horizon." if any(g.interval for g in gains) else "",
        chart=Plots(panels),
    )
