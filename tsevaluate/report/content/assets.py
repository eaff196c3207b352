"""Which assets made or lost a signal's difference from its reference."""

from collections.abc import Iterator
from typing import Any

from tsevaluate.decision.results.record import Record, Value
from tsevaluate.decision.results.trading import AssetReturns
from tsevaluate.report.blocks import Exhibit, Intervals, Number, Quantity, Row
from tsevaluate.report.content.phrases import Gain, called, objective, score

_WORST, _BEST = 8, 4  # assets that the page lists


def assets(record: Record) -> Iterator[Exhibit]:
    if not (record.trading and record.trading.assets):
        return
    own, other = record.trading.assets
    by_sharpe, per = record.metric == "sharpe", "a year" if record.trading.periods_per_year else "a period"

    def line(asset: str, ours: Value, theirs: Value) -> dict[str, Any]:
        part = _worth(own, ours, by_sharpe) - _worth(other, theirs, by_sharpe)
        return {"asset": asset, "candidate_return": ours, "reference_return": theirs, "contribution": part}

    def gain(value: float) -> Gain:
        return Gain(value, None, None, "ratio" if by_sharpe else "share")

    every = [line(name, earned, other.earned[name]) for name, earned in own.earned.items()]
    every.sort(key=lambda found: found["contribution"])
    rest = every[_WORST:-_BEST]
    listed = every[:_WORST] + every[_WORST + len(rest) :]
    costs = line("(costs)", -(own.costs or 0), -(other.costs or 0))
    rows, spans = [], []
    for found in (*listed, costs):
        part = gain(found["contribution"])
        earned = [score(found[key], "share") for key in ("candidate_return", "reference_return")]
        shown = {"Asset": found["asset"], "Part of the difference": part.text}
        rows.append(Row(shown | {"Candidate earned": earned[0], "Reference earned": earned[1]}, found))
        spans.append(part.span(found["asset"], " against ".join(earned)))

    def total(lines: list[dict[str, Any]]) -> Number:
        return gain(sum(found["contribution"] for found in lines)).text

    measure = objective(record).label if by_sharpe else f"average return {per}"
    ours, theirs = called(record, own.model), called(record, other.model)
    sums = f"The assets come to {total(listed)}"
    if rest:
        sums = f"The {_WORST} worst and the {_BEST} best come to {total(listed)}, "
        sums += f"the {len(rest):,} left out to {total(rest)},"
    caption = (
        f"Assets are ranked by their part of the difference in {measure} between {ours} and {theirs}, worst first. "
        f"{sums} and costs to {total([costs])}: in all, {total([*every, costs])}."
    )
    legend = f"Beside each name is the return {per} that it gave {ours} and {theirs}, above that of cash."
    if by_sharpe:
        risks = " and ".join(score(found.volatility, "share") for found in (own, other))
        legend += f" Each is divided by its account's volatility ({risks}), so a larger return can count for less."
    axis = Quantity("Part of the difference", f"{'' if by_sharpe else 'percentage '}points of {measure}")
    yield Exhibit(
        "assets",
        "By asset",
        rows,
        caption=caption + (" The .xlsx and .csv reports list them all." if rest else ""),
        legend=f"{legend} This is what happened, and is no test of any one asset.",
        chart=Intervals(axis, spans, marks={"no difference": 0.0}, to_scale=True),
        all_rows=lambda: [*every, costs],
    )


def _worth(account: AssetReturns, earned: Value, by_sharpe: bool) -> float:
    """What a return adds to an account's score. A Sharpe ratio is the sum of its returns over its volatility."""
    if not by_sharpe:
        return earned or 0
    return (earned or 0) / account.volatility if account.volatility else 0
