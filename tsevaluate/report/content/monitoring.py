"""The sections of a report on a live forecast."""

import math
from collections.abc import Iterator

from msgspec.structs import asdict

from tsevaluate.decision.results.monitoring import Exceptional, MonitorRecord
from tsevaluate.decision.results.record import Value
from tsevaluate.decision.results.wording import joined, percent, plural
from tsevaluate.report.blocks import Exhibit, Line, Number, Plot, Plots, Row, Section, Tone, sentences
from tsevaluate.report.content.phrases import capital, score

_TONES: dict[str, Tone] = {"alert": "bad", "hard spell": "unsure", "steady": "good"}
_MOST_POINTS = 160
_MOST_NAMED = 3  # series or segments in a caption


def status(record: MonitorRecord) -> str:
    return "Alert" if record.alert else "No alert"


def scope(record: MonitorRecord) -> str:
    origins = record.origins
    return (
        f"{plural(record.series, 'series')} at {plural(len(origins), 'origin')}, from {origins[0].origin} to "
        f"{origins[-1].origin}. The tests allow a {percent(record.alpha)} chance of a false alarm over all re-runs."
    )


def sections(record: MonitorRecord) -> list[Section]:
    watches = [
        Row(
            {"Result": capital(own.status), "Watch": capital(own.subject), "Finding": own.finding, "Basis": ""},
            asdict(own),
            _TONES[own.status],
        )
        for own in record.watches
    ]
    found = [
        Section("criteria", "Checks", [Exhibit("criteria", "What is watched", watches, form="checklist")]),
        Section("over-time", "Over time", [_over_time(record)]),
        Section("exceptions", "Where", list(_exceptions(record))),
        Section("notes", "Notes", [sentences("notes", "How the table was read", record.notes)] if record.notes else []),
    ]
    return [section for section in found if section.exhibits]


def _exceptions(record: MonitorRecord) -> Iterator[Exhibit]:
    groups: dict[tuple[str, str], list[Exceptional]] = {}
    for line in record.exceptions:
        groups.setdefault((line.column, line.subject), []).append(line)
    for (column, subject), lines in groups.items():
        unit = {"error": record.metric.unit, "coverage": "share"}.get(subject, "data")
        rows = [
            Row(
                {
                    capital(column): line.label,
                    "Since": line.since,
                    "Before": _figure(line.before, unit),
                    "After": _figure(line.after, unit),
                    "Extra cost" if record.metric.unit == "money" else "Extra error": _figure(line.excess, "data"),
                    "Volume an origin": _figure(line.volume, "data"),
                },
                asdict(line),
            )
            for line in lines
        ]
        tested = lines[0].pvalue is not None
        caption = f"About {percent(record.alpha)} of such a list may be there by chance." if tested else ""
        if len(lines) > _MOST_NAMED:
            leaders = joined([line.label for line in lines[:_MOST_NAMED]])
            caption = f"{len(lines):,} in all, led by {leaders}. {caption}".strip()
        title = f"{capital(subject)}, by {column}"
        yield Exhibit("exceptions", title, rows, caption=caption, at_once=10, part=f"{column} {subject}")


def _figure(value: Value, unit: str) -> Number:
    return Number("") if value is None else score(value, unit)


def _over_time(record: MonitorRecord) -> Exhibit:
    """A long record is drawn as means over runs of origins."""
    width = math.ceil(len(record.origins) / _MOST_POINTS)
    runs = [record.origins[start : start + width] for start in range(0, len(record.origins), width)]

    def mean(values: list[Value]) -> Value:
        known = [value for value in values if value is not None]
        return sum(known) / len(known) if known else None

    x = range(len(runs))
    lines = [Line(record.model, x, [mean([own.score for own in run]) for run in runs], "focus")]
    others = [mean([own.baseline for own in run]) for run in runs]
    if record.baseline and any(value is not None for value in others):
        lines.append(Line(record.baseline, x, others, "reference", "dashed"))
    labels = [own.origin for own in record.origins]
    marks = {"since": labels.index(record.since) // width} if record.since in labels else {}
    plot = Plot(
        record.metric.label, lines, x_axis="Origin", x_labels=[run[0].origin for run in runs], level=0, marks=marks
    )
    rows = [Row({"Origin": own.origin}, asdict(own)) for own in record.origins]
    legend = "Of the newest forecast of each target." + (
        f" A point is the mean of {width} origins." if width > 1 else ""
    )
    return Exhibit("origins", "The error at each origin", rows, form="data", chart=Plots([plot]), legend=legend)
