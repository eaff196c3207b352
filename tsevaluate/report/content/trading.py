"""What trading on the signals would have earned, and how much of that survives costs and luck."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Record, Value
from tsevaluate.decision.results.trading import Strategy, TradingEvidence
from tsevaluate.decision.results.wording import number
from tsevaluate.report.blocks import Exhibit, Line, Number, Plot, Plots, Row, sentences
from tsevaluate.report.content.phrases import drawn_models, score


def trading(record: Record) -> Iterator[Exhibit]:
    if (found := record.trading) is None:
        return
    yield Exhibit("steps", "", [Row({}, asdict(step)) for step in found.steps], form="data")  # shown among the checks
    yield sentences("luck", "Costs and luck", [*found.cost_sentences, *filter(None, [found.luck.sentence])])
    yield _equity(record, found)
    if found.cost_bps:
        yield _by_cost(record, found)


def _lines(
    record: Record, found: TradingEvidence, x: Sequence[float], y: Callable[[Strategy], Sequence[Value]]
) -> list[Line]:
    """One that never trades would only lie along the axis."""
    strategies = {strategy.model: strategy for strategy in found.strategies if len(set(strategy.equity)) > 1}
    return [Line(model, x, y(strategies[model]), *look) for model, look in drawn_models(record, strategies).items()]


def _equity(record: Record, found: TradingEvidence) -> Exhibit:
    rows = [
        Row({}, {"model": strategy.model, "time": time, "equity": equity, "drawdown": drawdown})
        for strategy in found.strategies
        for time, equity, drawdown in zip(found.times, strategy.equity, strategy.drawdown, strict=True)
    ]
    x = range(len(found.times))
    worth = _lines(record, found, x, lambda strategy: strategy.equity)
    falls = _lines(record, found, x, lambda strategy: [fall and -100 * fall for fall in strategy.drawdown])
    panels = [
        Plot("What 1 grew to, after costs", worth, x_axis="Date", x_labels=found.times, level=1),
        Plot(
            "Fall from the previous peak (%)", falls, x_axis="Date", x_labels=found.times, suffixes=("", "%"), level=0
        ),
    ]
    return Exhibit("equity", "Equity and drawdown", rows, form="data", chart=Plots(panels))


def _by_cost(record: Record, found: TradingEvidence) -> Exhibit:
    shown_at = range(0, len(found.cost_bps), 1 + len(found.cost_bps) // 6)
    rows = [
        Row(
            {
                "Model": strategy.model,
                **{f"{number(found.cost_bps[at])} bps": score(strategy.sharpe_by_cost[at], "ratio") for at in shown_at},
                "Breaks even at (bps)": Number(
                    "" if strategy.break_even_bps is None else number(strategy.break_even_bps)
                ),
            },
            {
                "model": strategy.model,
                "break_even_bps": strategy.break_even_bps,
                **{
                    f"at_{bps:g}_bps": value for bps, value in zip(found.cost_bps, strategy.sharpe_by_cost, strict=True)
                },
            },
        )
        for strategy in found.strategies
    ]
    marks = {"charged": found.charged_bps, "lead ends": found.lead_ends_bps}
    plot = Plot(
        "Sharpe ratio",
        _lines(record, found, found.cost_bps, lambda strategy: strategy.sharpe_by_cost),
        x_axis="Cost of a trade, one way (basis points)",
        level=0,
        marks={name: bps for name, bps in marks.items() if bps is not None and 0 <= bps <= found.cost_bps[-1]},
    )
    return Exhibit("sharpe_by_cost", "If trading cost more, or less", rows, chart=Plots([plot]))
