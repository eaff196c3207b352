"""When the gain came, and where it turns into a loss."""

from collections.abc import Iterator

from msgspec.structs import asdict

from tsevaluate.decision.record import Breakdown, Driver, Record, Segments, Slice
from tsevaluate.decision.wording import known, plural
from tsevaluate.report.blocks import Exhibit, Intervals, Line, Number, Plot, Plots, Row, Tone
from tsevaluate.report.content.phrases import (
    Gain,
    called,
    capital,
    interval_heading,
    lead,
    objective,
    placed,
    score,
    suffix,
)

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
        yield _windows(record, breakdown)
    if len(breakdown.horizons) > 1:
        yield _horizons(record, breakdown)


def _windows(record: Record, breakdown: Breakdown) -> Exhibit:
    windows, gain, found = breakdown.windows, _overall(record), lead(record)
    rows = [
        Row(
            {
                "Origin": window.label,
                "Improvement": Number(gain.signed(window.improvement)),
                "Cumulative": Number(gain.signed(window.cumulative)),
            },
            asdict(window),
        )
        for window in windows
    ]
    x, labels, unit = range(len(windows)), [window.label for window in windows], "%" * bool(gain.base)
    running, title = [gain.placed(window.cumulative) for window in windows], "Cumulative improvement"
    running_unit = unit
    if found and found.total and found.improvement:
        running = [None if w.cumulative is None else w.cumulative * found.total / found.improvement for w in windows]
        title, running_unit = "Cumulative saving", ""
    each = Line("", x, [gain.placed(window.improvement) for window in windows], "focus", "bars")
    panels = [
        Plot(title, [Line("", x, running, "focus")], x_labels=labels, suffixes=("", running_unit), level=0),
        Plot("Improvement in each window", [each], x_labels=labels, suffixes=("", unit), level=0),
    ]
    ahead, longest = sum((window.improvement or 0) > 0 for window in windows), max(w.origins for w in windows)
    size = "one origin" if longest == 1 else f"up to {longest:,} origins"
    return Exhibit(
        "windows",
        "The difference over time",
        rows,
        caption=f"{_did(record, breakdown, 'did better')} in {ahead} of {len(windows)} windows.",
        legend=f"A window is {size}. A steady slope is a lasting difference; a single step is one unusual spell."
        + " Percentages are of the reference's overall score." * bool(gain.base),
        chart=Plots(panels),
    )


def _gain(record: Record, part: Slice, relative: bool) -> Gain:
    return Gain(part.improvement, part.low, part.high, objective(record).unit, part.reference if relative else None)


def _is_relative(record: Record, slices: list[Slice]) -> bool:
    return bool(_overall(record).base) and all((part.reference or 0) > 0 for part in slices)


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
        Row({"Horizon": part.label, **_slice_cells(record, part, gain)}, asdict(part))
        for part, gain in zip(slices, gains, strict=True)
    ]
    x, axis = (
        [float(part.label) for part in slices],
        "Steps ahead" + f" ({record.protocol.step})" * (record.protocol.step != "step"),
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
    ahead = sum((part.improvement or 0) > 0 for part in slices)
    return Exhibit(
        "horizons",
        "Near and far ahead",
        rows,
        caption=f"{_did(record, breakdown, 'did better')} at {ahead} of {len(slices)} horizons.",
        legend=f"The band is a {interval_heading(record)} at each horizon." * any(gain.interval for gain in gains),
        chart=Plots(panels),
    )


def weak_spots(record: Record) -> Iterator[Exhibit]:
    if (breakdown := record.breakdown) is None:
        return
    yield from (_segments(record, breakdown, segments) for segments in breakdown.segments)
    if breakdown.drivers:
        yield _drivers(record, breakdown)
        yield Exhibit("driver_values", "", [row for one in breakdown.drivers for row in _values(one)], form="data")


def _segments(record: Record, breakdown: Breakdown, segments: Segments) -> Exhibit:
    relative, rows, spans = _is_relative(record, segments.slices), [], []
    for position, part in enumerate(segments.slices):
        gain, worse = _gain(record, part, relative), position < segments.worse
        tone: Tone = "bad" if worse else "plain"
        shown = {"Segment": part.label, **_slice_cells(record, part, gain), "Clearly worse": "yes" * worse}
        rows.append(Row(shown, {"column": segments.column, **asdict(part), "worse": worse}, tone))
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


def _drivers(record: Record, breakdown: Breakdown) -> Exhibit:
    gain, rows, panels = _overall(record), [], []
    several = record.protocol.series > 1
    for driver in breakdown.drivers:
        share, latest = gain.signed(driver.contribution), slice(-_MOST_POINTS, None)
        times = driver.times[latest]
        x = range(len(times))
        data = {"series": driver.series, "contribution": driver.contribution}
        rows.append(Row({"Series": driver.series, "Part of the improvement": Number(share)}, data))
        lines = [
            Line("actual", x, driver.actual[latest], "actual"),
            Line(breakdown.reference, x, driver.reference[latest], "reference", "dashed"),
            Line(breakdown.candidate, x, driver.candidate[latest], "focus"),
        ]
        panels.append(Plot(f"{driver.series} ({share})" * several, lines, x_labels=times))
    return Exhibit(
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
        named = dict(zip(("time", "actual", "candidate", "reference"), values, strict=True))
        yield Row({}, {"series": driver.series, **named})
