"""When the gain came, and where it turns into a loss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Breakdown, Driver, Record, Segments, Slice, Value
from tsevaluate.decision.results.wording import known, plural
from tsevaluate.report.blocks import Exhibit, Intervals, Line, Plot, Plots, Row, Tone
from tsevaluate.report.content.phrases import (
    Gain,
    called,
    capital,
    interval_heading,
    lead,
    objective,
    placed,
    score,
    step_of,
    suffix,
)

_MOST_ROWS = 30
_MOST_POINTS = 56  # three lines with more than this cannot be told apart


def _overall(record: Record) -> Gain:
    """Parts of the overall gain are put in the same terms as the whole."""
    found = lead(record)
    return Gain.of(found, record) if found else Gain(None, None, None, objective(record).unit)


def _did(record: Record, breakdown: Breakdown, verb: str) -> str:
    subject = called(record, breakdown.candidate)
    subject = subject if subject == breakdown.candidate else capital(subject)
    return f"{subject} {verb} than {called(record, breakdown.reference)}"


def over_time(record: Record) -> Iterator[Exhibit]:
    if (breakdown := record.breakdown) is None:
        return
    if len(breakdown.windows) > 1:
        yield _thinned(_windows(record, breakdown))
    if len(breakdown.horizons) > 1:
        yield _thinned(_horizons(record, breakdown))
    if record.protocol.series == 1:
        yield from _drivers(record, breakdown)


def _thinned(exhibit: Exhibit) -> Exhibit:
    """Where a long table is cut, it keeps evenly spaced rows up to the last, and not just the first ones."""
    count = len(exhibit.rows)
    if count <= _MOST_ROWS:
        return exhibit
    rows = [
        replace(row, pinned=(count - at) % (1 + count // _MOST_ROWS) == 0) for at, row in enumerate(exhibit.rows, 1)
    ]
    return replace(exhibit, rows=rows, at_once=1)


def _tally(record: Record, breakdown: Breakdown, gains: Sequence[Value], where: str) -> str:
    better, same = sum((gain or 0) > 0 for gain in gains), sum(gain == 0 for gain in gains)
    count = where.format(f"{better} of {len(gains)}")
    return f"{_did(record, breakdown, 'did better')} {count}{f', and the same in {same}' * bool(same)}."


def _windows(record: Record, breakdown: Breakdown) -> Exhibit:
    windows, overall, found = breakdown.windows, _overall(record), lead(record)
    gains, sums = [window.improvement for window in windows], [window.cumulative for window in windows]
    # A share of the overall score would puzzle where one window gains more than all of it.
    each = overall if max(gain or 0 for gain in gains) <= (overall.base or 0) else replace(overall, base=None)
    rows = [
        Row(
            {"Origin": w.label, "Improvement": each.signed(w.improvement), "Cumulative": overall.signed(w.cumulative)},
            asdict(w),
        )
        for w in windows
    ]
    if found and found.total and found.improvement:
        title, unit, running = (
            "Cumulative saving",
            "",
            [gain and gain * found.total / found.improvement for gain in sums],
        )
    else:
        title, unit, running = "Cumulative improvement", overall.suffix, [overall.placed(gain) for gain in sums]
    x, labels = range(len(windows)), [window.label for window in windows]
    bars = Line("", x, [each.placed(gain) for gain in gains], "focus", "bars")
    panels = [
        Plot(title, [Line("", x, running, "focus")], x_labels=labels, suffixes=("", unit), level=0),
        Plot("Improvement in each window", [bars], x_labels=labels, suffixes=("", each.suffix), level=0),
    ]
    longest = max(window.origins for window in windows)
    size = "one origin" if longest == 1 else f"up to {longest:,} origins"
    return Exhibit(
        "windows",
        "The difference over time",
        rows,
        caption=_tally(record, breakdown, gains, "in {} windows"),
        legend=f"A window is {size}. A steady slope is a lasting difference; a single step is one unusual spell.",
        chart=Plots(panels),
    )


def _gain(record: Record, part: Slice, relative: bool) -> Gain:
    return Gain(part.improvement, part.low, part.high, objective(record).unit, part.reference if relative else None)


def _is_relative(record: Record, slices: list[Slice]) -> bool:
    return bool(_overall(record).base) and all((part.reference or 0) > 0 for part in slices)


def _slice_data(part: Slice) -> dict[str, object]:
    """Other tables have names under `candidate` and `reference`, and these are scores."""
    return {name + "_value" * (name in ("candidate", "reference")): value for name, value in asdict(part).items()}


def _slice_cells(record: Record, part: Slice, gain: Gain) -> dict[str, str]:
    return {
        "Candidate": score(part.candidate, gain.unit),
        "Reference" if record.incumbent is None else "Incumbent": score(part.reference, gain.unit),
        "Improvement": gain.text,
        interval_heading(record): gain.interval,
    }


def _horizons(record: Record, breakdown: Breakdown) -> Exhibit:
    slices, metric = breakdown.horizons, objective(record)
    relative = _is_relative(record, slices)
    gains = [_gain(record, part, relative) for part in slices]
    rows = [
        Row({"Horizon": part.label, **_slice_cells(record, part, gain)}, _slice_data(part))
        for part, gain in zip(slices, gains, strict=True)
    ]
    x, axis = (
        [float(part.label) for part in slices],
        "Steps ahead" + step_of(record.protocol),
    )
    scores = [
        Line(breakdown.candidate, x, [placed(part.candidate, metric.unit) for part in slices], "focus"),
        Line(breakdown.reference, x, [placed(part.reference, metric.unit) for part in slices], "reference", "dashed"),
    ]
    band = ([gain.placed(gain.low) for gain in gains], [gain.placed(gain.high) for gain in gains])
    gained = Line("", x, [gain.placed(gain.value) for gain in gains], "focus", band=band)
    panels = [
        Plot(f"Each model's {metric.label}", scores, x_axis=axis, suffixes=("", suffix(metric.unit))),
        Plot("Improvement", [gained], x_axis=axis, suffixes=("", "%" * relative), level=0),
    ]
    return Exhibit(
        "horizons",
        "Near and far ahead",
        rows,
        caption=_tally(record, breakdown, [part.improvement for part in slices], "at {} horizons"),
        legend=f"The band is a {interval_heading(record)} at each horizon." * any(gain.interval for gain in gains),
        chart=Plots(panels),
    )


def weak_spots(record: Record) -> Iterator[Exhibit]:
    if (breakdown := record.breakdown) is None:
        return
    yield from (_segments(record, breakdown, segments) for segments in breakdown.segments)
    if record.protocol.series > 1:
        yield from _drivers(record, breakdown)


def _segments(record: Record, breakdown: Breakdown, segments: Segments) -> Exhibit:
    relative, rows, spans = _is_relative(record, segments.slices), [], []
    for position, part in enumerate(segments.slices):
        gain, worse = _gain(record, part, relative), position < segments.worse
        tone: Tone = "bad" if worse else "plain"
        shown = {"Segment": part.label, **_slice_cells(record, part, gain), "Clearly worse": "yes" * worse}
        rows.append(Row(shown, {"column": segments.column, **_slice_data(part), "worse": worse}, tone))
        spans.append(gain.span(part.label, "clearly worse" * worse, tone))
    verb, count = ("is clearly worse", f"{segments.worse:,}") if segments.worse else ("is not clearly worse", "any")
    caption = f"{_did(record, breakdown, verb)} in {count} of the {segments.tested:,}."
    if not any(known(part.low, part.high) for part in segments.slices):
        caption = "There is too little evidence to say which of these differences are real."
    if segments.tested > len(rows):
        caption += f" These are the {len(rows)} where it does least well."
    return Exhibit(
        "segments",
        f"By {segments.column}",
        rows,
        caption=caption,
        legend=(
            f"Among {segments.tested:,}, some could look worse by chance. Only a filled dot is worse after allowing "
            "for that (false discoveries are controlled)."
        )
        * any((part.high or 0) < 0 for part in segments.slices),
        chart=Intervals(f"Improvement in {objective(record).label}", spans, "%" * relative, {"no difference": 0.0}),
        part=segments.column,
    )


def _drivers(record: Record, breakdown: Breakdown) -> Iterator[Exhibit]:
    gain, rows, panels = _overall(record), [], []
    several = record.protocol.series > 1
    for driver in breakdown.drivers:
        share, latest = gain.signed(driver.contribution), slice(-_MOST_POINTS, None)
        times = driver.times[latest]
        x = range(len(times))
        data = {"series": driver.series, "contribution": driver.contribution}
        rows.append(Row({"Series": driver.series, "Part of the improvement": share}, data))
        lines = [
            Line("actual", x, driver.actual[latest], "actual"),
            Line(breakdown.reference, x, driver.reference[latest], "reference", "dashed"),
            Line(breakdown.candidate, x, driver.candidate[latest], "focus"),
        ]
        panels.append(Plot(f"{driver.series} ({share})" * several, lines, x_labels=times))
    yield Exhibit("driver_values", "", [row for one in breakdown.drivers for row in _values(one)], form="data")
    yield Exhibit(
        "drivers",
        f"The {plural(len(rows), 'series')} that move the result most" if len(rows) > 1 else "Forecasts and actuals",
        rows,
        form="table" if several else "data",
        caption=f"Each is shown with its part of the overall {gain.text}." * several,
        legend="The latest periods, each with the last forecast that was made for it.",
        chart=Plots(panels),
    )


def _values(driver: Driver) -> Iterator[Row]:
    for values in zip(driver.times, driver.actual, driver.candidate, driver.reference, strict=True):
        named = dict(zip(("time", "actual", "candidate_value", "reference_value"), values, strict=True))
        yield Row({}, {"series": driver.series, **named})
