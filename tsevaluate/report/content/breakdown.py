"""When the gain came, and where it turns into a loss."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Breakdown, Driver, Record, Segments, Slice, Value
from tsevaluate.decision.results.series import SeriesValues
from tsevaluate.decision.results.wording import joined, known, plural
from tsevaluate.report.blocks import Exhibit, Intervals, Line, Plot, Plots, Row, Span, Tone, sentences
from tsevaluate.report.content.phrases import (
    Gain,
    called,
    capital,
    gain_axis,
    gain_unit,
    interval_heading,
    lead,
    money_per_unit,
    objective,
    placed,
    score,
    step_of,
    suffix,
    unit_of,
)
from tsevaluate.report.content.series import Look, ranges_legend, series_plot, value_rows

_MOST_ROWS = 30
_LAST_FORECAST = "Each period has the last forecast that was made for it, and any earlier history comes first."


def _overall(record: Record) -> Gain:
    """Parts of the overall gain are put in the same terms as the whole."""
    found = lead(record)
    return Gain.of(found, record) if found else Gain(None, None, None, objective(record).unit)


def _part_of_total(record: Record, value: Value, low: Value = None, high: Value = None) -> Gain:
    """A part of the overall improvement: in money where there are costs, and otherwise in the terms of the whole."""
    if (money := money_per_unit(record)) is None:
        return replace(_overall(record), value=value, low=low, high=high)
    value, low, high = (None if end is None else end * money for end in (value, low, high))
    return Gain(value, low, high, "money")


def _unit_of_total(record: Record) -> str:
    return "money, over the whole test" if money_per_unit(record) else gain_unit(record, bool(_overall(record).base))


def _part_heading(record: Record) -> str:
    return "Saving" if money_per_unit(record) else "Part of the improvement"


def _compared(record: Record, breakdown: Breakdown, verb: str) -> str:
    """The start of a sentence, such as "v2 did better than v1"."""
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


def _how_often_better(record: Record, breakdown: Breakdown, gains: Sequence[Value], where: str) -> str:
    """Such as "v2 did better than v1 in 9 of 12 windows." `where` has a {} for the count."""
    better, same = sum((gain or 0) > 0 for gain in gains), sum(gain == 0 for gain in gains)
    count = where.format(f"{better} of {len(gains)}")
    ties = f", and the same in {same}" if same else ""
    return f"{_compared(record, breakdown, 'did better')} {count}{ties}."


def _windows(record: Record, breakdown: Breakdown) -> Exhibit:
    windows, overall = breakdown.windows, _overall(record)
    gains, sums = [window.improvement for window in windows], [window.cumulative for window in windows]
    # A share of the overall score would puzzle where one window gains more than all of it.
    each = overall if max(gain or 0 for gain in gains) <= (overall.base or 0) else replace(overall, base=None)
    running = [_part_of_total(record, gain) for gain in sums]
    title = "Cumulative saving" if money_per_unit(record) else "Cumulative improvement"
    rows = [
        Row({"Origin": window.label, "Improvement": each.signed(window.improvement), title: total.text}, asdict(window))
        for window, total in zip(windows, running, strict=True)
    ]
    x, by_origin = range(len(windows)), partial(Plot, x_axis="Origin", x_labels=[w.label for w in windows], level=0)
    line = Line("", x, [total.placed(total.value) for total in running], "focus")
    bars = Line("", x, [each.placed(gain) for gain in gains], "focus", "bars")
    panels = [
        by_origin(title, [line], y_axis=_unit_of_total(record), suffixes=("", running[0].suffix)),
        by_origin(
            "Improvement in each window", [bars], y_axis=gain_unit(record, bool(each.base)), suffixes=("", each.suffix)
        ),
    ]
    longest = max(window.origins for window in windows)
    size = "one origin" if longest == 1 else f"up to {longest:,} origins"
    return Exhibit(
        "windows",
        "The difference over time",
        rows,
        caption=_how_often_better(record, breakdown, gains, "in {} windows"),
        legend=f"A window is {size}. A steady slope is a lasting difference; a single step is one unusual spell.",
        chart=Plots(panels),
    )


def _gain(record: Record, part: Slice, relative: bool) -> Gain:
    return Gain(part.improvement, part.low, part.high, objective(record).unit, part.reference if relative else None)


def _is_relative(record: Record, slices: list[Slice]) -> bool:
    return bool(_overall(record).base) and all((part.reference or 0) > 0 for part in slices)


def _slice_data(fields: Mapping[str, Any], money: Value) -> dict[str, Any]:
    """Other tables have names under `candidate` and `reference`, and these are scores."""
    data = {f"{name}_value" if name in ("candidate", "reference") else name: value for name, value in fields.items()}
    if money and fields["contribution"] is not None:
        data["saving"] = fields["contribution"] * money
    return data


def _slice_cells(record: Record, part: Slice, gain: Gain) -> dict[str, str]:
    return {
        "Candidate": score(part.candidate, gain.unit),
        "Reference" if record.incumbent is None else "Incumbent": score(part.reference, gain.unit),
        "Improvement": gain.text,
        interval_heading(record): gain.interval,
    }


def _horizons(record: Record, breakdown: Breakdown) -> Exhibit:
    slices, metric, money = breakdown.horizons, objective(record), money_per_unit(record)
    relative = _is_relative(record, slices)
    gains = [_gain(record, part, relative) for part in slices]
    rows = [
        Row({"Horizon": part.label, **_slice_cells(record, part, gain)}, _slice_data(asdict(part), money))
        for part, gain in zip(slices, gains, strict=True)
    ]
    x, ahead = [float(part.label) for part in slices], partial(Plot, x_axis="Steps ahead" + step_of(record.protocol))
    scores = [
        Line(breakdown.candidate, x, [placed(part.candidate, metric.unit) for part in slices], "focus"),
        Line(breakdown.reference, x, [placed(part.reference, metric.unit) for part in slices], "reference", "dashed"),
    ]
    band = ([gain.placed(gain.low) for gain in gains], [gain.placed(gain.high) for gain in gains])
    gained = Line("", x, [gain.placed(gain.value) for gain in gains], "focus", band=band)
    panels = [
        ahead(f"Each model's {metric.label}", scores, y_axis=unit_of(record), suffixes=("", suffix(metric.unit))),
        ahead("Improvement", [gained], y_axis=gain_unit(record, relative), suffixes=("", gains[0].suffix), level=0),
    ]
    return Exhibit(
        "horizons",
        "Near and far ahead",
        rows,
        caption=_how_often_better(record, breakdown, [part.improvement for part in slices], "at {} horizons"),
        legend=f"The band is a {interval_heading(record)} at each horizon." if any(g.interval for g in gains) else "",
        chart=Plots(panels),
    )


def weak_spots(record: Record) -> Iterator[Exhibit]:
    if breakdown := record.breakdown:
        yield from (_segments(record, breakdown, segments) for segments in breakdown.segments)
        if breakdown.columns_left_out:
            text = f"The table is large, so it is not broken down by {joined(breakdown.columns_left_out)}."
            yield sentences("columns_left_out", "Other columns", [f"{text} `tsevaluate score --by` takes any column."])
        if record.protocol.series > 1:
            yield from _drivers(record, breakdown)
    if record.chosen_series:
        yield from _chosen(record)


def _is_worse(record: Record, pvalue: Value) -> bool:
    return pvalue is not None and pvalue < record.protocol.alpha


def _segments(record: Record, breakdown: Breakdown, segments: Segments) -> Exhibit:
    relative, rows, spans = _is_relative(record, segments.slices), [], []
    adds_up = all(part.contribution is not None for part in segments.slices)
    for part in segments.slices:
        worse = _is_worse(record, part.pvalue)
        tone: Tone = "bad" if worse else "plain"
        gain = _gain(record, part, _is_relative(record, [part]) if adds_up else relative)
        shown = {"Segment": part.label}
        if adds_up:
            shown[_part_heading(record)] = _part_of_total(record, part.contribution).text
            spans.append(_contribution_span(record, part, gain, tone))
        else:
            spans.append(gain.span(part.label, "clearly worse" if worse else "", tone))
        shown |= {**_slice_cells(record, part, gain), "Clearly worse": "yes" if worse else ""}
        rows.append(Row(shown, {}, tone))
    axis, unit = gain_axis(record, relative), "%" if relative else ""
    if adds_up:
        axis, unit = f"{_part_heading(record)} ({_unit_of_total(record)})", _part_of_total(record, 0).suffix
    chance = f"Among {segments.tested:,}, some will look worse by chance. Only a filled dot is clearly worse."
    return Exhibit(
        "segments",
        f"By {segments.column}" + (f" (the same as by {joined(segments.same_as)})" if segments.same_as else ""),
        rows,
        caption=f"{_how_many_worse(record, breakdown, segments)} {_how_ranked(record, segments, adds_up)}".strip(),
        legend=chance if any((part.high or 0) < 0 for part in segments.slices) else "",
        chart=Intervals(axis, spans, unit, {"no difference": 0.0}, to_scale=adds_up),
        part=segments.column,
        all_rows=partial(_every_segment, record, segments),
    )


def _contribution_span(record: Record, part: Slice, own: Gain, tone: Tone) -> Span:
    """The segment's own interval, scaled as its estimate is. The tag gives the change in the segment's own score."""
    weight = (part.contribution or 0) / part.improvement if part.improvement else 0
    low, high = (None if end is None or weight <= 0 else end * weight for end in (own.low, own.high))
    tags = [own.worded(own.value) if own.base else "", "clearly worse" if tone == "bad" else ""]
    return _part_of_total(record, part.contribution, low, high).span(part.label, ", ".join(filter(None, tags)), tone)


def _how_many_worse(record: Record, breakdown: Breakdown, segments: Segments) -> str:
    if not any(known(part.low, part.high) for part in segments.slices):
        return "There is too little evidence to say which of these differences are real."
    if segments.worse:
        unlisted = segments.worse - sum(_is_worse(record, part.pvalue) for part in segments.slices)
        elsewhere = f" (not listed here: {unlisted:,})" if unlisted else ""
        opening = _compared(record, breakdown, "is clearly worse")
        return f"{opening} in {segments.worse:,} of {segments.tested:,}{elsewhere}."
    return f"{_compared(record, breakdown, 'is not clearly worse')} in any of the {segments.tested:,}."


def _how_ranked(record: Record, segments: Segments, adds_up: bool) -> str:
    """The order of the list, what it leaves out, and how the two come to the total."""
    shown, rest = len(segments.slices), segments.tested - len(segments.slices)
    if segments.every is None:
        return f"These {shown} do least well. The record does not hold the other {rest:,}." if rest else ""
    where = "The .xlsx and .csv reports list them all."
    if not adds_up:
        ranked = "The list is ranked by improvement times the number of rows, worst first."
        return f"{ranked} The other {rest:,} are left out here. {where}" if rest else ranked
    ranked = f"The list is ranked by how much each adds to the overall {objective(record).label}, worst first."
    whole, listed = _overall(record).value or 0, sum(part.contribution or 0 for part in segments.slices)
    total, own, others = (_part_of_total(record, value).text for value in (whole, listed, whole - listed))
    if not rest:
        return f"{ranked} Its lines add up to the overall {total}."
    return f"{ranked} These {shown} come to {own}, and the {rest:,} left out to {others}: in all, {total}. {where}"


def _every_segment(record: Record, segments: Segments) -> list[Mapping[str, Any]]:
    """Worst first, as on the page."""
    parts = [asdict(part) for part in segments.slices]
    if segments.every:
        columns, listed = asdict(segments.every), {part.label for part in segments.slices}
        every = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
        parts += sorted((part for part in every if part["label"] not in listed), key=_worst_first_key)
    money = money_per_unit(record)
    return [
        {"column": segments.column, **_slice_data(part, money), "worse": _is_worse(record, part["pvalue"])}
        for part in parts
    ]


def _worst_first_key(part: Mapping[str, Any]) -> float:
    return (part["improvement"] or 0) * part["rows"] if part["contribution"] is None else part["contribution"]


def _drivers(record: Record, breakdown: Breakdown) -> Iterator[Exhibit]:
    several, money, rows, panels = record.protocol.series > 1, money_per_unit(record), [], []
    drawn = [_values_of(driver, breakdown) for driver in breakdown.drivers]
    for driver, values in zip(breakdown.drivers, drawn, strict=True):
        share = _part_of_total(record, driver.contribution).text
        data = _slice_data({"series": driver.series, "contribution": driver.contribution}, money)
        rows.append(Row({"Series": driver.series, _part_heading(record): share}, data))
        panels.append(series_plot(values, f"{driver.series} ({share})" if several else "", _looks(record)))
    yield _values_table(record, "driver_values", drawn)
    overall = _part_of_total(record, _overall(record).value).text
    legend = [_LAST_FORECAST, ranges_legend(drawn)]
    if record.stock or record.policy.get("forecasts_are") == "means":
        legend.append("What is costed is an order, which adds a safety stock to the forecast that is drawn.")
    if any(own.periods_left_out and (own.contribution or 0) < 0 for own in breakdown.drivers):
        legend.append("A long series is cut to the stretch where the candidate's errors most exceed the other's.")
    yield Exhibit(
        "drivers",
        _drivers_title(record, breakdown) if several else "Forecasts and actuals",
        rows,
        form="table" if several else "data",
        caption=f"Each is shown with its part of the overall {overall}." if several else "",
        legend=" ".join(filter(None, legend)),
        chart=Plots(panels),
    )


def _drivers_title(record: Record, breakdown: Breakdown) -> str:
    count, model = plural(len(breakdown.drivers), "series"), called(record, breakdown.candidate)
    if not any(segments.every for segments in breakdown.segments):  # before 0.3.0, gains and losses ranked alike
        return f"The {count} that move the result most"
    if any((driver.contribution or 0) < 0 for driver in breakdown.drivers):
        return f"The {count} on which {model} loses most"
    return f"No series gets worse. These are the {count} on which {model} gains least"


def _values_of(driver: Driver, breakdown: Breakdown) -> SeriesValues:
    return SeriesValues(
        series=driver.series,
        times=driver.times,
        actual=driver.actual,
        forecasts={breakdown.candidate: driver.candidate, breakdown.reference: driver.reference},
        ranges=driver.ranges,
        periods_left_out=driver.periods_left_out,
    )


def _looks(record: Record) -> dict[str, Look]:
    looks: dict[str, Look] = {record.breakdown.reference: ("reference", "dashed")} if record.breakdown else {}
    return looks | {record.focus: ("focus", "solid")}


def _values_table(record: Record, key: str, drawn: Sequence[SeriesValues]) -> Exhibit:
    columns = {record.focus: "candidate"} | ({record.breakdown.reference: "reference"} if record.breakdown else {})
    return Exhibit(key, "", [row for values in drawn for row in value_rows(values, columns)], form="data")


def _chosen(record: Record) -> Iterator[Exhibit]:
    """The series that the user named, with their scores where there is a breakdown by series."""
    breakdowns = record.breakdown.segments if record.breakdown else []
    every = next((segments.every for segments in breakdowns if segments.column == "series"), None)
    rows = []
    for name in (values.series for values in record.chosen_series):
        shown, data = {"Series": name}, {"label": name}
        if every and name in every.label:
            part = Slice(**{field: column[every.label.index(name)] for field, column in asdict(every).items()})
            shown |= _slice_cells(record, part, _gain(record, part, _is_relative(record, [part])))
            data = _slice_data(asdict(part), money_per_unit(record))
        rows.append(Row(shown, data))
    headings = dict.fromkeys((heading for row in rows for heading in row.shown), "")
    yield _values_table(record, "series_values", record.chosen_series)
    yield Exhibit(
        "series",
        "The series that you chose",
        [replace(row, shown=headings | dict(row.shown)) for row in rows],
        legend=f"{_LAST_FORECAST} {ranges_legend(record.chosen_series)}".strip(),
        chart=Plots([series_plot(values, values.series, _looks(record)) for values in record.chosen_series]),
    )
