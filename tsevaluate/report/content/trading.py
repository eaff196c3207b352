"""What trading on the signals would have earned, and how much of that survives costs and luck."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Record, Value
from tsevaluate.decision.results.trading import Strategy, TradingEvidence
from tsevaluate.decision.results.wording import number, percent
from tsevaluate.report.blocks import (
    Answer,
    Card,
    Exhibit,
    Line,
    Number,
    Plot,
    Plots,
    Quantity,
    Row,
    Timeline,
    sentences,
)
from tsevaluate.report.content.phrases import called, drawn_models, interval_heading, lead, score
from tsevaluate.report.content.series import holdings_exhibits

_USUAL_START = 100  # what the account is said to begin with, where no capital was given
_MOST_COST_COLUMNS = 6


def account_card(record: Record) -> Card | None:
    """What an account would have earned with the candidate, how far it fell, and what its trades cost."""
    if (found := record.trading) is None:
        return None
    strategies, comparison = {strategy.model: strategy for strategy in found.strategies}, lead(record)
    own, other = strategies[record.focus], strategies.get(comparison.reference if comparison else "")
    answers = [_earned(record, found, own, other), _worst_fall(record, own, other)]
    is_ruined = not own.equity[-1]
    if found.charged_bps is not None and own.break_even_bps is not None and not is_ruined:
        answers.append(_room_for_costs(found.charged_bps, own.break_even_bps))
    both = _account_plots(record, found, [own, other] if other else [own])
    return Card(answers, both, in_brief=f"{answers[0].detail} Its worst fall was {_deepest_fall(own)}.")


def _start(record: Record) -> float:
    return float(record.policy.get("trading", {}).get("capital") or _USUAL_START)


def _deepest_fall(strategy: Strategy) -> str:
    return percent(max(fall or 0 for fall in strategy.drawdown))


def _earned(record: Record, found: TradingEvidence, own: Strategy, other: Strategy | None) -> Answer:
    start, question = _start(record), f"What would {called(record, own.model)} have earned?"

    def final(strategy: Strategy) -> str:
        return number(start * (strategy.equity[-1] or 0))

    after_costs = " after costs" if found.charged_bps else ""
    detail = f"{called(record, own.model)} turned {number(start)} into {final(own)}{after_costs}"
    detail = f"From {found.times[0]} to {found.times[-1]}, {detail}"
    detail += f", and {called(record, other.model)} into {final(other)}." if other else "."
    if own.growth is None:  # a record from before 0.3.0
        return Answer(question, f"{number(start)} became {final(own)}", detail)
    low, high, per = own.growth_low, own.growth_high, "a year" if found.periods_per_year else "a period"
    standing = next(line for line in record.leaderboard if line.model == own.model)
    if record.metric == "growth":  # the verdict's own interval, so that the page gives only one
        low, high = standing.low, standing.high
    rate = f"{_signed_percent(own.growth)} {per}"
    interval = ""
    if low is not None and high is not None and low < high:
        interval = f" ({interval_heading(record)} {_signed_percent(low)} to {_signed_percent(high)})"
    detail += f" For {called(record, own.model)} that is {rate}{interval}."
    if (trials := found.luck.trials) > 1:
        detail += f" As the best of {trials:,} tried, it may look better than it is."
    return Answer(question, rate, detail)


def _signed_percent(share: float) -> str:
    return ("+" if share > 0 else "") + percent(share)


def _worst_fall(record: Record, own: Strategy, other: Strategy | None) -> Answer:
    detail = "That is the deepest fall from an earlier peak (the maximum drawdown)."
    if other:
        detail += f" With {called(record, other.model)} it was {_deepest_fall(other)}."
    return Answer("How far did it fall?", _deepest_fall(own), detail)


def _room_for_costs(charged: float, break_even: float) -> Answer:
    question, paid = (
        "Does it survive costs?",
        f"It paid {number(charged)} basis points (hundredths of 1%) on each trade.",
    )
    if not charged:
        paid = "No cost was charged on its trades."
    if break_even <= 0:
        return Answer(question, "No profit to pay them", f"{paid} It makes no money even where trading is free.")
    short = f"Up to {number(break_even)} bps" if break_even > charged else "No"
    return Answer(
        question, short, f"{paid} A cost of {number(break_even)} basis points would bring its average return to zero."
    )


def trading(record: Record) -> Iterator[Exhibit]:
    if (found := record.trading) is None:
        return
    yield Exhibit("steps", "", [Row({}, asdict(step)) for step in found.steps], form="data")  # shown among the checks
    yield sentences("luck", "Costs and luck", [*found.cost_sentences, *filter(None, [found.luck.sentence])])
    yield _equity(record, found)
    if found.cost_bps:
        yield _by_cost(record, found)
    if record.chosen_series:
        models = [model for values in record.chosen_series for model in values.positions]
        yield from holdings_exhibits(record.chosen_series, drawn_models(record, models))


def _lines(
    record: Record, strategies: Sequence[Strategy], x: Sequence[float], y: Callable[[Strategy], Sequence[Value]]
) -> list[Line]:
    """A line for each strategy but those that never trade, which would only lie along the axis."""
    by_name = {strategy.model: strategy for strategy in strategies if len(set(strategy.equity)) > 1}
    return [Line(model, x, y(by_name[model]), *look) for model, look in drawn_models(record, by_name).items()]


def _account_plots(record: Record, found: TradingEvidence, strategies: Sequence[Strategy]) -> Plots:
    x, dates, start = range(len(found.times)), Timeline("Date", found.times), _start(record)
    worth = _lines(record, strategies, x, lambda strategy: [worth and start * worth for worth in strategy.equity])
    falls = _lines(record, strategies, x, lambda strategy: [fall and -100 * fall for fall in strategy.drawdown])
    return Plots(
        [
            Plot(dates, Quantity("Worth of the account", f"money, from {number(start)}"), worth, level=start),
            Plot(dates, Quantity("Drawdown", "% below the last peak", "%"), falls, level=0),
        ]
    )


def _equity(record: Record, found: TradingEvidence) -> Exhibit:
    rows = [
        Row({}, {"model": strategy.model, "time": time, "equity": equity, "drawdown": drawdown})
        for strategy in found.strategies
        for time, equity, drawdown in zip(found.times, strategy.equity, strategy.drawdown, strict=True)
    ]
    chart = _account_plots(record, found, found.strategies)
    return Exhibit("equity", "Growth and drawdown, after costs", rows, form="data", chart=chart)


def _by_cost(record: Record, found: TradingEvidence) -> Exhibit:
    shown_at = range(0, len(found.cost_bps), 1 + len(found.cost_bps) // _MOST_COST_COLUMNS)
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
    marks = {"paid": found.charged_bps, "lead ends": found.lead_ends_bps}
    plot = Plot(
        Quantity("Cost of a trade, one way", "basis points"),
        Quantity("Sharpe ratio", "return for each unit of risk, after costs"),
        _lines(record, found.strategies, found.cost_bps, lambda strategy: strategy.sharpe_by_cost),
        level=0,
        marks={
            f"{name}: {number(bps)}": bps
            for name, bps in marks.items()
            if bps is not None and 0 <= bps <= found.cost_bps[-1]
        },
    )
    caption = "The Sharpe ratio at each cost. A basis point (bps) is a hundredth of 1% of what is traded."
    return Exhibit("sharpe_by_cost", "If trading cost more, or less", rows, caption=caption, chart=Plots([plot]))
