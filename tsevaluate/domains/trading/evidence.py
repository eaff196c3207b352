"""Add to a trading record what only it has: equity, drawdowns, the effect of costs, luck, and the promotion steps."""

import math

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.results.record import Record
from tsevaluate.decision.results.trading import Luck, Step, Strategy, TradingEvidence
from tsevaluate.decision.results.wording import joined, known, number, percent
from tsevaluate.domains.trading.checks import STEP, judged_rows
from tsevaluate.trading import luck
from tsevaluate.trading.book import Book
from tsevaluate.trading.field import Field
from tsevaluate.trading.lead import CostCurve, leads
from tsevaluate.trading.paths import drawdowns, equity

MOST_POINTS, MOST_STRATEGIES, COST_POINTS = 400, 6, 41
_OVERFITTING_GROUPS, _FEWEST_TRIALS = 10, 4


def with_evidence(field: Field, calendar: Calendar, steps: np.ndarray, record: Record, estimator: Estimator) -> None:
    plan, rows, focus = estimator.plan, judged_rows(estimator, steps), record.focus
    rows = rows[field.scored(focus)[rows]] if field.scored(focus)[rows].any() else rows
    ranked = [line.model for line in record.leaderboard]
    shown = list(dict.fromkeys([focus, *filter(None, [plan.incumbent]), *plan.baselines, *ranked]))[:MOST_STRATEGIES]
    books = {model: field.books[model].rows(rows) for model in shown}
    reference = plan.incumbent or next((model for model in ranked if model in plan.baselines and model in books), None)
    charged, lead_ends, sentences, costs = None, None, [], np.empty(0)
    if field.desk:
        charged, sentences = books[focus].per_unit_traded(books[focus].trading_cost), [_break_even(focus, books[focus])]
        if reference and known(charged):
            lead_ends, sentence = _lead(focus, reference, books, charged, record.metric == "sharpe")
            sentences.append(sentence)
        reach = np.nanmax([5, 1.6 * charged, min(books[focus].break_even_bps, 200)])
        reach = lead_ends if lead_ends and reach < lead_ends < 3 * reach else reach  # further out, both only lose
        costs = np.linspace(0, math.ceil(1.25 * reach), COST_POINTS)
    edges = np.unique(np.linspace(0, len(rows), min(len(rows), MOST_POINTS) + 1).round().astype(int))
    root = math.sqrt(field.market.periods_per_year or 1)
    # The gate's own fingerprint is of net returns, which hide a rescaled signal and round differently by machine.
    record.provenance.data_fingerprint = field.fingerprint()
    record.trading = TradingEvidence(
        periods_per_year=field.market.periods_per_year,
        times=calendar.labels(np.append(steps[rows[0]] - 1, steps[rows[edges[1:] - 1]])),
        cost_bps=costs.tolist(),
        charged_bps=charged,
        strategies=[_strategy(model, book, edges, costs, root) for model, book in books.items()],
        lead_ends_bps=lead_ends,
        cost_sentences=sentences,
        steps=_steps(record) if plan.policy.trading and plan.policy.trading.promotion else [],
        luck=_luck(focus, {model: field.books[model].net[rows] for model in plan.candidates}, plan.n_comparisons),
    )


def _strategy(model: str, book: Book, edges: np.ndarray, costs: np.ndarray, root: float) -> Strategy:
    capital = equity(book.net[None])
    return Strategy(
        model=model,
        equity=[1.0, *capital[0, edges[1:] - 1].tolist()],
        drawdown=[0.0, *np.maximum.reduceat(drawdowns(capital)[0], edges[:-1]).tolist()],
        sharpe_by_cost=(root * CostCurve.of(book).sharpe(costs)).tolist(),
        break_even_bps=book.break_even_bps,
    )


def _break_even(focus: str, book: Book) -> str:
    if not known(book.break_even_bps):
        return f"{focus} never trades, so costs do not touch it."
    paid = f"it paid {number(book.per_unit_traded(book.trading_cost))}"
    if book.break_even_bps <= 0:
        return f"{focus} makes no money even where trading is free."
    return f"{focus} breaks even at a one-way cost of {number(book.break_even_bps)} bps, and {paid}."


def _lead(
    focus: str, reference: str, books: dict[str, Book], charged: float, by_sharpe: bool
) -> tuple[float | None, str]:
    """The lead that holds at the cost paid, or else the last one before it."""
    ranges = leads(CostCurve.of(books[focus]), CostCurve.of(books[reference]), by_sharpe)
    lead = f"lead over {reference} in {'Sharpe ratio' if by_sharpe else 'mean return'}"
    if not ranges:
        return None, f"{focus} has no {lead} at any cost."
    begun = [(start, end) for start, end in ranges if start <= charged]
    if not begun:
        return None, f"{focus} takes a {lead} only above a one-way cost of {number(ranges[0][0])} bps."
    start, end = begun[-1]
    if math.isinf(end):
        since = f" It begins at {number(start)} bps." if start else ""
        return None, f"{focus}'s {lead} never ends, however high costs go.{since}"
    return end, f"{focus}'s {lead} ends at a one-way cost of {number(end)} bps."


def _steps(record: Record) -> list[Step]:
    """The objective is the third step. Name it so, and say in each reason which steps were not passed."""
    steps = []
    for outcome in record.outcomes:
        third = next(check for check in outcome.checks if check.kind == "objective")
        binding, third.name = outcome.binding == third.name, STEP.format(3) + third.name
        outcome.binding = third.name if binding else outcome.binding
        own = [
            Step(
                number=n,
                name=check.name.removeprefix(STEP.format(n)),
                status=check.status,
                finding=f"{outcome.candidate} {check.finding}.",
            )
            for n in (1, 2, 3)
            for check in outcome.checks
            if check.name.startswith(STEP.format(n))
        ]
        missed = [str(step.number) for step in own if step.status in ("fail", "unsure")]
        clause = f"does not pass step{'s' * (len(missed) > 1)} {joined(missed)}" if missed else "passes all three steps"
        outcome.reason = f"{outcome.reason.removesuffix('.')}; it {clause} of the promotion gate."
        if outcome.candidate == record.focus:
            steps, record.reason = own, f"{record.reason.removesuffix('.')}; it {clause} of the promotion gate."
    return steps


def _chance(share: float) -> str:
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else percent(share)


def _luck(focus: str, returns: dict[str, np.ndarray], trials: int) -> Luck:
    table, at = np.column_stack(list(returns.values())), list(returns).index(focus)
    above_zero = luck.probabilistic_sharpe_ratio(table[:, at]) if len(table) >= 4 else math.nan
    deflated = overfitting = None
    if not known(above_zero):
        sentence = f"{focus} has too few returns that vary to say how much is luck."
    else:
        sentence = f"The probabilistic Sharpe ratio of {focus}, against zero, is {_chance(above_zero)}."
        if trials > 1:
            deflated = float(luck.deflated_sharpe_ratio(table, trials)[at])
            sentence += f" Deflated for {trials:,} trials, it is {_chance(deflated)}."
        if len(returns) >= _FEWEST_TRIALS and len(table) >= 4 * _OVERFITTING_GROUPS:
            overfitting = luck.probability_of_backtest_overfitting(table, _OVERFITTING_GROUPS).probability
            sentence += f" The probability of backtest overfitting is {percent(overfitting)}."
    return Luck(
        trials=trials,
        probabilistic_sharpe=above_zero,
        deflated_sharpe=deflated,
        overfitting=overfitting,
        sentence=sentence,
    )
