"""The first screen and the sections of a report on a live forecast."""

import math
from collections.abc import Iterator

from msgspec.structs import asdict

from tsevaluate.decision.results.monitoring import STOPPAGES, Exceptional, MonitorRecord
from tsevaluate.decision.results.record import Value
from tsevaluate.decision.results.wording import figure, joined, percent, plural
from tsevaluate.report.blocks import (
    Answer,
    Card,
    Exhibit,
    Line,
    Number,
    Plot,
    Plots,
    Report,
    Row,
    Section,
    Summary,
    Timeline,
    Tone,
    sentences,
)
from tsevaluate.report.content.phrases import FORECAST_DATE, capital, score, score_axis, some_of

_TONES: dict[str, Tone] = {"alert": "bad", "hard spell": "unsure", "steady": "good"}
_MOST_POINTS = 160
_ROWS_AT_ONCE = 10


def monitoring_outline(record: MonitorRecord) -> Report:
    over_time = _over_time(record)
    summary = Summary(
        title=f"Monitoring {record.model}",
        status="Alert" if record.alert else "No alert",
        tone="bad" if record.alert else "good",
        headline=record.headline,
        reason=record.reason,
        cards=[Card(list(_answers(record)), over_time)],
        outlook="",
        risks=sentences("risks", "", []),
        scope=_scope(record),
    )
    return Report(summary, _sections(record))


def _scope(record: MonitorRecord) -> str:
    origins = record.origins
    return (
        f"{plural(record.series, 'series')} on {plural(len(origins), 'forecast date')} (origins), from "
        f"{origins[0].origin} to {origins[-1].origin}. However often this is run, a sound forecast has at most a "
        f"{percent(record.alpha)} chance of ever raising an alert."
    )


def _answers(record: MonitorRecord) -> Iterator[Answer]:
    yield _how_much(record)
    if record.since:
        alerts = joined([own.subject for own in record.watches if own.status == "alert"])
        yield Answer("Since when?", record.since, f"The trouble begins on this forecast date. It shows in: {alerts}.")
    if groups := _by_column_and_subject(record):
        (column, subject), lines = next(iter(groups.items()))
        short = plural(len(lines), "series")
        if column != "series":
            short = f"{capital(column)} {lines[0].label}" + (f" and {len(lines) - 1:,} more" if len(lines) > 1 else "")
        first = "largest" if subject in STOPPAGES else "most costly"
        yield Answer("Where?", short, f"By {column}, with the {first} first: {some_of([own.label for own in lines])}.")


def _how_much(record: MonitorRecord) -> Answer:
    """On the error, which is always the first thing that is watched."""
    error, metric, question = record.watches[0], record.metric, "Has the error grown?"
    before, after = (figure(value, metric.unit) for value in (error.before, error.after))
    if error.status == "steady":
        return Answer(question, "Not clearly", f"{capital(metric.label)} is {before} over the whole record.")
    short = f"Up {percent(error.after / error.before - 1)}" if error.before and error.after else "Yes"
    cause = "A simple rule got worse too, so this looks like a hard spell and not a fault."
    if error.status == "alert":
        cause = "That is more than chance would explain."
    measure = f"{capital(metric.label)} {error.part}".strip()
    return Answer(question, short, f"{measure} has gone from {before} to {after}. {cause}")


def _sections(record: MonitorRecord) -> list[Section]:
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
        Section("exceptions", "Where", list(_exceptions(record))),
        Section("notes", "Notes", [sentences("notes", "How the table was read", record.notes)] if record.notes else []),
    ]
    return [section for section in found if section.exhibits]


def _by_column_and_subject(record: MonitorRecord) -> dict[tuple[str, str], list[Exceptional]]:
    """Segments come first, since a few of them say more than many series do.

    The first column is the one that confines the trouble best. If three brands break, every store has some of it.
    """
    groups: dict[tuple[str, str], list[Exceptional]] = {}
    for line in record.exceptions:
        groups.setdefault((line.column, line.subject), []).append(line)
    subjects = list(dict.fromkeys(subject for _, subject in groups))

    def order(key: tuple[str, str]) -> tuple[bool, int, float]:
        (column, subject), lines = key, groups[key]
        excess, volume = sum(line.excess or 0 for line in lines), sum(line.volume or 0 for line in lines)
        return column == "series", subjects.index(subject), -excess / volume if volume else 0

    return {key: groups[key] for key in sorted(groups, key=order)}


def _exceptions(record: MonitorRecord) -> Iterator[Exhibit]:
    for (column, subject), lines in _by_column_and_subject(record).items():
        extra = "cost" if record.metric.unit == "money" else "error"
        unit = {"error": record.metric.unit, "coverage": "share"}.get(subject, "data")
        rows = [
            Row(
                {
                    capital(column): line.label,
                    "Since": line.since,
                    "Before": _figure(line.before, unit),
                    "After": _figure(line.after, unit),
                    f"Extra {extra}": _figure(line.excess, "data"),
                    "Usual volume": _figure(line.volume, "data"),
                },
                asdict(line),
            )
            for line in lines
        ]
        caption = f"{len(lines):,} in all. The usual volume is the total of the actuals for one forecast date."
        if lines[0].pvalue is not None:
            caption += (
                f" The extra {extra} is the total since then, beyond what the earlier level would have given. "
                f"About {percent(record.alpha)} of such a list may be there by chance."
            )
        title = f"{capital(subject)}, by {column}"
        yield Exhibit("exceptions", title, rows, caption=caption, at_once=_ROWS_AT_ONCE, part=f"{column} {subject}")


def _figure(value: Value, unit: str) -> Number:
    return Number("") if value is None else score(value, unit)


def _over_time(record: MonitorRecord) -> Plots:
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
        lines.append(Line(f"{record.baseline} (a simple rule)", x, others, "reference", "dashed"))
    labels = [own.origin for own in record.origins]
    marks = {"alert begins": labels.index(record.since) // width} if record.since in labels else {}
    dates = Timeline(FORECAST_DATE, [run[0].origin for run in runs])
    note = f"A point is the mean of {width} forecast dates." if width > 1 else ""
    return Plots([Plot(dates, score_axis(record.metric), lines, level=0, marks=marks, note=note)])
