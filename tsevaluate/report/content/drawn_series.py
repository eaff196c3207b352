"""The series that a report draws: the worst ones, and those that the user chose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Breakdown, Driver, Record, Slice
from tsevaluate.decision.results.series import SeriesValues
from tsevaluate.decision.results.wording import plural
from tsevaluate.report.blocks import (
    Exhibit,
    Plots,
    Row,
)
from tsevaluate.report.content.kinds import wording_of
from tsevaluate.report.content.phrases import (
    called,
    money_per_unit,
)
from tsevaluate.report.content.series import Look, ranges_legend, series_plot, value_rows
from tsevaluate.report.content.slices import (
    is_relative,
    overall_gain,
    part_heading,
    part_of_total,
    slice_cells,
    slice_data,
    slice_gain,
)
from tsevaluate.report.content.terms import adds_safety_stock

_LAST_FORECAST = "Each period has the last forecast that was made for it, and any earlier history comes first."


def worst_series(record: Record, breakdown: Breakdown) -> Iterator[Exhibit]:
    several, money, rows, panels = record.protocol.series > 1, money_per_unit(record), [], []
    drawn = [_values_of(driver, breakdown) for driver in breakdown.drivers]
    for driver, values in zip(breakdown.drivers, drawn, strict=True):
        share = part_of_total(record, driver.contribution).text
        data = slice_data({"series": driver.series, "contribution": driver.contribution}, money)
        rows.append(Row({"Series": driver.series, part_heading(record): share}, data))
        panels.append(
            series_plot(
                values, f"{driver.series} ({share})" if several else "", _looks(record), wording_of(record).values
            )
        )
    yield _values_table(record, "driver_values", drawn)
    overall = part_of_total(record, overall_gain(record).value).text
    legend = [_LAST_FORECAST, ranges_legend(drawn)]
    if adds_safety_stock(record):
        legend.append("What is costed is an order, which adds a safety stock to the forecast that is drawn.")
    if any(own.periods_left_out and (own.contribution or 0) < 0 for own in breakdown.drivers):
        legend.append("A long series is cut to the stretch where the candidate's errors most exceed the other's.")
    yield Exhibit(
        "drivers",
        _drivers_title(record, breakdown) if several else "Forecasts and actuals",
        rows,
        form="table" if several else "data",
        caption=f"In brackets is each one's part of the overall {'saving' if money else 'improvement'}, {overall}."
        if several
        else "",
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


def chosen_series(record: Record) -> Iterator[Exhibit]:
    """The series that the user named, with their scores where there is a breakdown by series."""
    breakdowns = record.breakdown.segments if record.breakdown else []
    every = next((segments.every for segments in breakdowns if segments.column == "series"), None)
    rows = []
    for name in (values.series for values in record.chosen_series):
        shown, data = {"Series": name}, {"label": name}
        if every and name in every.label:
            part = Slice(**{field: column[every.label.index(name)] for field, column in asdict(every).items()})
            shown |= slice_cells(record, part, slice_gain(record, part, is_relative(record, [part])))
            data = slice_data(asdict(part), money_per_unit(record))
        rows.append(Row(shown, data))
    headings = dict.fromkeys((heading for row in rows for heading in row.shown), "")
    yield _values_table(record, "series_values", record.chosen_series)
    yield Exhibit(
        "series",
        "The series that you chose",
        [replace(row, shown=headings | dict(row.shown)) for row in rows],
        legend=f"{_LAST_FORECAST} {ranges_legend(record.chosen_series)}".strip(),
        chart=Plots(
            [
                series_plot(values, values.series, _looks(record), wording_of(record).values)
                for values in record.chosen_series
            ]
        ),
    )
