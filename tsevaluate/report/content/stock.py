"""What simulated stock cost: the saving and its parts, and the service that each model gives for its stock."""

from collections.abc import Iterator

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Record, Value
from tsevaluate.decision.results.stock import StockEvidence
from tsevaluate.decision.results.wording import known, number, percent, plural
from tsevaluate.report.blocks import Answer, Card, Exhibit, Line, Number, Plot, Plots, Quantity, Row
from tsevaluate.report.content.kinds import wording_of
from tsevaluate.report.content.phrases import (
    called,
    capital,
    drawn_models,
    interval_heading,
    money_range,
    saving_or_loss,
    score,
)


def stock(record: Record) -> Iterator[Exhibit]:
    if (found := record.stock) is None:
        return
    yield _savings(record, found)
    yield _curves(record, found)


def how_costed(record: Record) -> str:
    """Which of the two ways of costing demand was used, and when each is right."""
    if record.stock:
        return "Stock is carried from period to period, which is right for goods that keep."
    return wording_of(record).how_rows_are_costed if "excess_cost" in record.metrics else ""


def for_a_year(record: Record) -> str:
    """A sentence on the total saving at the same rate for a year, where times are dates."""
    found = record.stock
    if not (found and found.periods_per_year and (total := found.savings[0]).saving):
        return ""
    saving, low, high = (_yearly(found, value) for value in (total.saving, total.low, total.high))
    interval = "" if low is None or high is None else f" ({interval_heading(record)}: {money_range(low, high)})"
    return f"At that rate, it is {saving_or_loss(saving or 0)} a year{interval}."


def stock_card(record: Record) -> Card | None:
    """What the switch does to stock and to service, since a saving can come from either."""
    if (found := record.stock) is None:
        return None
    ours, theirs = called(record, record.focus), called(record, found.reference)
    as_run, savings = found.deviations.index(0), {own.part: own.saving or 0 for own in found.savings}
    own, other = found.curves[:2]
    held, before = (score(curve.average_stock[as_run], "data") for curve in (own, other))
    filled, filled_before = (score(curve.fill_rate[as_run], "share") for curve in (own, other))
    answers = [
        Answer(
            "How much stock?",
            f"{held} units a series",
            f"That is the average with {ours}, against {before} with {theirs}. "
            f"On holding stock, it makes {saving_or_loss(savings['holding'])}.",
        ),
        Answer(
            "How much demand is met?",
            filled,
            f"That is the fill rate with {ours}, against {filled_before} with {theirs}. "
            f"On shortages, it makes {saving_or_loss(savings['shortage'])}.",
        ),
    ]
    if savings.get("ordering"):
        detail = f"Placing orders makes up the rest of the difference: {saving_or_loss(savings['ordering'])}."
        answers.append(Answer("And ordering?", "Costs less" if savings["ordering"] > 0 else "Costs more", detail))
    if found.stock_saved is not None:
        answers.append(
            Answer("For the same service?", f"{_less_or_more(found.stock_saved)} stock", at_the_same_service(record))
        )
    return Card(answers, in_brief=at_the_same_service(record))


def _less_or_more(share_saved: float) -> str:
    return f"{percent(abs(share_saved))} {'less' if share_saved >= 0 else 'more'}"


def at_the_same_service(record: Record) -> str:
    """A sentence on the stock that the candidate needs for its reference's fill rate, where that is known."""
    found = record.stock
    if found is None or found.stock_saved is None:
        return ""
    fill = percent(found.curves[1].fill_rate[found.deviations.index(0)] or 0)
    ours, theirs = called(record, record.focus), called(record, found.reference)
    return f"To meet {fill} of demand, as {theirs} does, {ours} needs about {_less_or_more(found.stock_saved)} stock."


def _yearly(found: StockEvidence, value: Value) -> Value:
    return None if value is None or not found.periods_per_year else value * found.periods_per_year / found.periods


def _amount(value: Value) -> Number:
    return Number(number(value) if value is not None and known(value) else "")


def _range(low: Value, high: Value) -> Number:
    return Number(f"{_amount(low)} to {_amount(high)}" if known(low, high) else "")


def _savings(record: Record, found: StockEvidence) -> Exhibit:
    rows, interval = [], interval_heading(record)
    for own in (*found.savings[1:], found.savings[0]):
        year = {f"{name}_a_year": _yearly(found, getattr(own, name)) for name in ("saving", "low", "high")}
        saving, low, high = year.values()
        shown = {
            "Cost of": capital(own.part),
            f"With {called(record, found.reference)}": _amount(own.reference),
            f"With {called(record, record.focus)}": _amount(own.candidate),
            "Saving": _amount(own.saving),
            interval: _range(own.low, own.high),
            "Saving a year": _amount(saving),
            f"{interval}, a year": _range(low, high),
        }
        rows.append(Row(shown, {**asdict(own), **year}, "focus" if own.part == "total" else "plain"))
    year_is = f" A year has {number(found.periods_per_year)}." if found.periods_per_year else ""
    caption = f"Money, over the {plural(found.periods, 'period')} of the test.{year_is} A saving below zero is a loss."
    return Exhibit("stock_savings", "Where the saving comes from", rows, caption=caption)


def _curves(record: Record, found: StockEvidence) -> Exhibit:
    curves, rows, lines = {curve.model: curve for curve in found.curves}, [], []
    for model, look in drawn_models(record, curves).items():
        curve = curves[model]
        lines.append(Line(model, curve.average_stock, [fill and 100 * fill for fill in curve.fill_rate], *look))
        for more, held, fill in zip(found.deviations, curve.average_stock, curve.fill_rate, strict=True):
            shown = {"Model": model, "Safety stock": f"{more:+g} standard deviations" if more else "as run"}
            shown |= {"Average stock": score(held, "data"), "Fill rate": score(fill, "share")}
            rows.append(Row(shown, {"model": model, "deviations": more, "average_stock": held, "fill_rate": fill}))
    as_run = found.deviations.index(0)
    fill = curves[found.reference].fill_rate[as_run]
    stock_axis, fill_axis = (
        Quantity("Average stock of a series", "units"),
        Quantity("Fill rate", "% of demand met", "%"),
    )
    plot = Plot(stock_axis, fill_axis, lines, level=fill and 100 * fill)
    ours, theirs = called(record, record.focus), called(record, found.reference)
    untold = f"The safety stocks that were tried do not tell what {ours} needs for the fill rate of {theirs}."
    caption = at_the_same_service(record) or untold
    legend = (
        f"Each line is one model with less and more safety stock. The horizontal line is the fill rate of {theirs}."
    )
    return Exhibit("service", "Fill rate against stock", rows, caption=caption, legend=legend, chart=Plots([plot]))
