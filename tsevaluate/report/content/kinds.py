"""The words in which reports on forecasts, events and trading differ. No other file asks a record for its kind."""

from collections.abc import Callable
from dataclasses import dataclass

from tsevaluate.decision.results.record import Record
from tsevaluate.decision.results.wording import plural
from tsevaluate.report.blocks import Quantity

USUAL_ROW = "series and period"
VALUES = Quantity("Actuals and forecasts", "units of the actuals")


@dataclass(frozen=True)
class Wording:
    title: str
    scope: Callable[[Record], str]  # a sentence on how much was judged, and when
    row: str = USUAL_ROW  # what one scored row is
    values: Quantity = VALUES  # the axis of a drawn series
    counts_series: bool = True
    how_rows_are_costed: str = ""


def wording_of(record: Record) -> Wording:
    return _WORDINGS[record.kind]


def _dates(record: Record) -> str:
    return f"from {record.protocol.first_origin} to {record.protocol.last_origin}"


def _scope_of_forecasts(record: Record) -> str:
    protocol = record.protocol
    what = plural(record.rows.used, "costed forecast" if record.stock else "forecast")
    what += f" of {protocol.series:,} series" if protocol.series > 1 else ""
    if protocol.origins == 1:
        return f"{what}, all made on one forecast date (origin)."
    return f"{what}, made on {protocol.origins:,} forecast dates (origins) {_dates(record)}."


def _scope_of_events(record: Record) -> str:
    what, is_dated = (
        plural(record.rows.used, "record"),
        record.protocol.origins > 1 and record.protocol.unit == "origin",
    )
    return f"{what}, forecast {_dates(record)}." if is_dated else f"{what}."


def _scope_of_trading(record: Record) -> str:
    return f"{plural(record.rows.used, 'period')} of trading, on decisions made {_dates(record)}."


_WORDINGS = {
    "forecasts": Wording(
        "Forecast review",
        _scope_of_forecasts,
        how_rows_are_costed="Each forecast is costed alone, which is right for goods that perish. "
        "Goods that keep need a stock simulation.",
    ),
    "events": Wording(
        "Event forecast review",
        _scope_of_events,
        row="record",
        values=Quantity("Events and forecasts", "1 is an event, and 0 is none"),
        counts_series=False,
    ),
    "trading": Wording("Trading signal review", _scope_of_trading),
}
