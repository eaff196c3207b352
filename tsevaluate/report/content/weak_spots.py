"""Where the gain turns into a loss: the segments and series that cost the most."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Breakdown, Record, Segments, Slice, Value
from tsevaluate.decision.results.wording import joined, known
from tsevaluate.report.blocks import (
    Exhibit,
    Intervals,
    Row,
    Span,
    Tone,
    sentences,
)
from tsevaluate.report.content.assets import assets
from tsevaluate.report.content.drawn_series import chosen_series, worst_series
from tsevaluate.report.content.phrases import (
    Gain,
    gain_axis,
    money_per_unit,
    objective,
)
from tsevaluate.report.content.slices import (
    axis_of_total,
    compared,
    is_relative,
    overall_gain,
    part_heading,
    part_of_total,
    slice_cells,
    slice_data,
    slice_gain,
)


def weak_spots(record: Record) -> Iterator[Exhibit]:
    yield from assets(record)
    if breakdown := record.breakdown:
        yield from (_segments(record, breakdown, segments) for segments in breakdown.segments)
        if breakdown.columns_left_out:
            text = f"The table is large, so it is not broken down by {joined(breakdown.columns_left_out)}."
            yield sentences("columns_left_out", "Other columns", [f"{text} `tsevaluate score --by` takes any column."])
        if record.protocol.series > 1:
            yield from worst_series(record, breakdown)
    if record.chosen_series and not record.trading:
        yield from chosen_series(record)


def _is_worse(record: Record, pvalue: Value) -> bool:
    return pvalue is not None and pvalue < record.protocol.alpha


def _segments(record: Record, breakdown: Breakdown, segments: Segments) -> Exhibit:
    relative, rows, spans = is_relative(record, segments.slices), [], []
    has_own_change = False
    adds_up = all(part.contribution is not None for part in segments.slices)
    for part in segments.slices:
        worse = _is_worse(record, part.pvalue)
        tone: Tone = "bad" if worse else "plain"
        gain = slice_gain(record, part, is_relative(record, [part]) if adds_up else relative)
        shown = {"Segment": part.label}
        if adds_up:
            shown[part_heading(record)] = part_of_total(record, part.contribution).text
            spans.append(_contribution_span(record, part, gain, tone))
            has_own_change |= bool(gain.base and gain.value) and not worse
        else:
            spans.append(gain.span(part.label, "clearly worse" if worse else "", tone))
        shown |= {**slice_cells(record, part, gain), "Clearly worse": "yes" if worse else ""}
        rows.append(Row(shown, {}, tone))
    axis, legend = gain_axis(record, relative, breakdown.reference), []
    if adds_up:
        axis = axis_of_total(record, breakdown, part_heading(record))
    if has_own_change:
        legend.append(f"Beside each name is the change in its own {objective(record).label}.")
    if any((part.high or 0) < 0 for part in segments.slices):
        legend.append(f"Among {segments.tested:,}, some will look worse by chance. Only a filled dot is clearly worse.")
    if record.by_segment and record.by_segment.column == segments.column:
        legend.append(
            f"Each interval here stands alone, so it is narrower than in the verdict for each {segments.column}."
        )
    return Exhibit(
        "segments",
        f"By {segments.column}" + (f" (the same as by {joined(segments.same_as)})" if segments.same_as else ""),
        rows,
        caption=f"{_how_many_worse(record, breakdown, segments)} {_how_ranked(record, segments, adds_up)}".strip(),
        legend=" ".join(legend),
        chart=Intervals(axis, spans, marks={"no difference": 0.0}, to_scale=adds_up),
        part=segments.column,
        all_rows=partial(_every_segment, record, segments),
    )


def _contribution_span(record: Record, part: Slice, own: Gain, tone: Tone) -> Span:
    """The segment's own interval, scaled as its estimate is. The tag gives the change in the segment's own score."""
    weight = (part.contribution or 0) / part.improvement if part.improvement else 0
    low, high = (None if end is None or weight <= 0 else end * weight for end in (own.low, own.high))
    tags = [own.worded(own.value) if own.base else "", "clearly worse" if tone == "bad" else ""]
    return part_of_total(record, part.contribution, low, high).span(part.label, ", ".join(filter(None, tags)), tone)


def _how_many_worse(record: Record, breakdown: Breakdown, segments: Segments) -> str:
    if not any(known(part.low, part.high) for part in segments.slices):
        return "There is too little evidence to say which of these differences are real."
    if segments.worse:
        unlisted = segments.worse - sum(_is_worse(record, part.pvalue) for part in segments.slices)
        sentence = f"{compared(record, breakdown, 'is clearly worse')} in {segments.worse:,} of {segments.tested:,}."
        if unlisted:
            which = "All of those" if unlisted == segments.worse > 1 else f"{unlisted:,} of those"
            sentence += f" {which} {'loses' if unlisted == 1 else 'lose'} too little to be listed here."
        return sentence
    return f"{compared(record, breakdown, 'is not clearly worse')} in any of the {segments.tested:,}."


def _how_ranked(record: Record, segments: Segments, adds_up: bool) -> str:
    """The order of the list, what it leaves out, and how the two come to the total."""
    shown, rest = len(segments.slices), segments.tested - len(segments.slices)
    if segments.every is None:
        return f"These {shown} do least well. The record does not hold the other {rest:,}." if rest else ""
    where = "The .xlsx and .csv reports list them all."
    if not adds_up:
        ranked = "The list is ranked by improvement times the number of rows, worst first."
        return f"{ranked} The other {rest:,} are left out here. {where}" if rest else ranked
    ranked = f"The list is ranked by each one's part of the overall change in {objective(record).label}, worst first."
    whole, listed = overall_gain(record).value or 0, sum(part.contribution or 0 for part in segments.slices)
    total, own, others = (part_of_total(record, value).text for value in (whole, listed, whole - listed))
    if not rest:
        return f"{ranked} Together they come to the overall {total}."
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
        {"column": segments.column, **slice_data(part, money), "worse": _is_worse(record, part["pvalue"])}
        for part in parts
    ]


def _worst_first_key(part: Mapping[str, Any]) -> float:
    return (part["improvement"] or 0) * part["rows"] if part["contribution"] is None else part["contribution"]
