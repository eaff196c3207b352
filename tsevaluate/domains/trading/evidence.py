"""What only a trading record has: equity, drawdowns, the effect of costs, overfitting, and the promotion steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from tsevaluate.data.calendar import Calendar
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.judging.task import Findings, GateResult
from tsevaluate.decision.results.record import Outcome
from tsevaluate.decision.results.series import SeriesValues
from tsevaluate.decision.results.trading import OverfittingDiagnostics, Step, Strategy, TradingEvidence
from tsevaluate.decision.results.wording import known, number, percent
from tsevaluate.domains.trading.assets import asset_names, asset_returns
from tsevaluate.domains.trading.checks import judged_rows
from tsevaluate.errors import InputError, listing
from tsevaluate.stats.inputs import check_choice
from tsevaluate.trading.costs import BASIS_POINTS
from tsevaluate.trading.metrics import sharpe_or_flat
from tsevaluate.trading.overfitting import (
    deflated_sharpe_ratio,
    probabilistic_sharpe_ratio,
    probability_of_backtest_overfitting,
)
from tsevaluate.trading.paths import drawdowns, equity
from tsevaluate.trading.performance import Streams
from tsevaluate.trading.simulator import StrategyPnL
from tsevaluate.trading.strategies import StrategySet

MOST_POINTS, MOST_STRATEGIES, COST_POINTS = 400, 6, 41  # what a chart can show: dates, lines and costs
# The chart of Sharpe ratio by cost reaches at least this many basis points, this multiple of the cost paid, and the
# break-even cost up to this many.
_LEAST_BPS_SHOWN, _BEYOND_COST_PAID, _MOST_BREAK_EVEN_SHOWN = 5, 1.6, 200
_FURTHEST_END_OF_LEAD = 3  # times that reach; further out, both strategies only lose
_AXIS_MARGIN = 1.25
_OVERFITTING_GROUPS, _FEWEST_TRIALS = 10, 4
_FEWEST_RETURNS = 4  # for a probabilistic Sharpe ratio, and in each group of the overfitting test
MOST_BPS = BASIS_POINTS  # a trade that costs all that it trades


def trading_findings(
    strategies: StrategySet, calendar: Calendar, steps: np.ndarray, estimator: Estimator, result: GateResult
) -> Findings:
    plan, rows, focus = estimator.plan, judged_rows(estimator, steps), result.focus.candidate
    rows = rows[strategies.scored(focus)[rows]] if strategies.scored(focus)[rows].any() else rows
    ranked = result.ranking
    shown = list(dict.fromkeys([focus, *filter(None, [plan.incumbent]), *plan.baselines, *ranked]))[:MOST_STRATEGIES]
    pnls = {model: strategies.pnls[model].rows(rows) for model in shown}
    reference = plan.incumbent or next((model for model in ranked if model in plan.baselines and model in pnls), None)
    charged, lead_ends, sentences, costs = None, None, [], np.empty(0)
    if strategies.simulator:
        charged = pnls[focus].per_unit_traded(pnls[focus].trading_cost)
        sentences = [_break_even_sentence(focus, pnls[focus])]
        if reference and known(charged):
            lead_ends, sentence = _end_of_lead(focus, reference, pnls, charged, plan.objective.name == "sharpe")
            sentences.append(sentence)
        if known(capacity := pnls[focus].capacity(strategies.simulator.costs.capital)) and capacity > 0:
            sentences.append(f"Market impact takes all of {focus}'s profit at a capital of {capacity:,.0f}.")
        costs = _cost_axis(charged, pnls[focus].break_even_bps, lead_ends)
    edges = _drawn_edges(len(rows))
    annualizer = math.sqrt(strategies.market.periods_per_year or 1)
    curves = [_strategy(model, pnl, edges, costs, annualizer) for model, pnl in pnls.items()]
    _add_growth(curves[0], pnls[focus], strategies, estimator)
    evidence = TradingEvidence(
        periods_per_year=strategies.market.periods_per_year,
        times=_drawn_times(calendar, steps[rows], edges),
        cost_bps=costs.tolist(),
        charged_bps=charged,
        strategies=curves,
        lead_ends_bps=lead_ends,
        cost_sentences=sentences,
        steps=_steps(result.focus),
        luck=_overfitting_diagnostics(
            focus, {model: strategies.pnls[model].net[rows] for model in plan.candidates}, plan.n_comparisons
        ),
    )
    if strategies.simulator and result.reference and min(strategies.market.returns.shape[1], len(rows)) > 1:
        evidence.assets = [asset_returns(strategies, model, rows) for model in (focus, result.reference)]
    return Findings(trading=evidence)


def _drawn_edges(count: int) -> np.ndarray:
    """From 0 to `count`: the rows are cut into stretches, and each stretch is drawn as one point."""
    return np.unique(np.linspace(0, count, min(count, MOST_POINTS) + 1).round().astype(int))


def _drawn_times(calendar: Calendar, steps: np.ndarray, edges: np.ndarray) -> list[str]:
    """The start, and then the end of each stretch."""
    return calendar.labels(np.append(steps[0] - 1, steps[edges[1:] - 1]))


def _add_growth(strategy: Strategy, pnl: StrategyPnL, strategies: StrategySet, estimator: Estimator) -> None:
    """The compound growth and its interval, as `performance` gives them."""
    streams = Streams({"forecast": pnl.total[None]}, strategies.market.periods_per_year, h=estimator.inference.hold)
    growth = streams.values(["growth"])["growth"]
    strategy.growth = float(growth[0])
    bounds = streams.bounds("growth", growth, estimator.plan.policy.alpha)
    strategy.growth_low, strategy.growth_high = bounds[:, 0].tolist()


def traded_series(
    strategies: StrategySet,
    calendar: Calendar,
    steps: np.ndarray,
    names: Sequence[str],
    models: Sequence[str],
    periods: int | None = None,
) -> list[SeriesValues]:
    """The assets or strategies that the user named, over the latest `periods` of the test, or over all of it."""
    market, rows = strategies.market, np.arange(len(steps))[strategies.window.rows][-(periods or 0) :]
    assets = asset_names(market) if strategies.simulator else {}
    if not names:
        raise InputError(f"Choose what to draw with --series NAME: {listing([*assets, *strategies.pnls], 6)}.")
    for name in names:
        check_choice("series", name, [*assets, *strategies.pnls])
    edges, weights = _drawn_edges(len(rows)), {}
    for model in models if assets.keys() & set(names) else ():
        if model not in strategies.baselines:  # those hold nothing, or all assets alike
            weights[model] = strategies.weights(model)[rows]

    def at_ends(start: float | None, values: np.ndarray) -> list[float | None]:
        return [start, *values[edges[1:] - 1].tolist()]

    drawn = []
    for name in dict.fromkeys(names):
        returns = market.returns[rows, assets[name]] if name in assets else strategies.pnls[name].total[rows]
        held = {model: own[:, assets[name]] for model, own in weights.items() if name in assets}
        values = SeriesValues(
            series=name,
            times=_drawn_times(calendar, steps[rows], edges),
            actual=at_ends(1.0, equity(returns[None])[0]),
            forecasts={},
            positions={model: at_ends(None, own) for model, own in held.items()},
            earned={model: at_ends(0.0, np.cumsum(own * returns)) for model, own in held.items()},
        )
        drawn.append(values)
    return drawn


def _cost_axis(charged: float, break_even: float, lead_ends: float | None) -> np.ndarray:
    """The costs to chart, in basis points."""
    reach = np.nanmax([_LEAST_BPS_SHOWN, _BEYOND_COST_PAID * charged, min(break_even, _MOST_BREAK_EVEN_SHOWN)])
    if lead_ends and reach < lead_ends < _FURTHEST_END_OF_LEAD * reach:
        reach = lead_ends
    return np.linspace(0, math.ceil(_AXIS_MARGIN * reach), COST_POINTS)


@dataclass(frozen=True)
class CostCurve:
    """A strategy's mean and mean square net return, as functions of one flat one-way cost in basis points."""

    n: int
    mean: Polynomial
    square: Polynomial

    @classmethod
    def of(cls, pnl: StrategyPnL) -> "CostCurve":
        earned, paid = pnl.before_trading_costs, pnl.turnover / BASIS_POINTS
        square = Polynomial([np.mean(earned**2), -2 * np.mean(earned * paid), np.mean(paid**2)])
        return cls(len(earned), Polynomial([earned.mean(), -paid.mean()]), square)

    def sharpe(self, bps: np.ndarray) -> np.ndarray:
        return sharpe_or_flat(self.n, self.mean(bps), self.square(bps))


def costs_with_lead(own: CostCurve, other: CostCurve, by_sharpe: bool) -> list[tuple[float, float]]:
    """The ranges of cost over which `own` is ahead, in order. The last may end at infinity.

    Mean returns are lines in the cost. Two Sharpe ratios can meet only at the roots of a quartic, or where one is zero.
    """
    quartic = own.mean**2 * other.square - other.mean**2 * own.square
    curves = [quartic, own.mean, other.mean] if by_sharpe else [own.mean - other.mean]
    roots = np.concatenate([curve.trim().roots().real for curve in curves])
    edges = np.unique([0, *roots[(roots > 0) & (roots < MOST_BPS)].round(6), MOST_BPS])
    between = (edges[:-1] + edges[1:]) / 2
    ours, theirs = (curve.sharpe(between) if by_sharpe else curve.mean(between) for curve in (own, other))
    ahead = ours - theirs > 1e-9 * np.abs(theirs)
    edges[-1] = np.inf
    turns = edges[np.flatnonzero(np.diff(ahead, prepend=False, append=False))]
    return list(zip(turns[::2].tolist(), turns[1::2].tolist(), strict=True))


def _strategy(model: str, pnl: StrategyPnL, edges: np.ndarray, costs: np.ndarray, annualizer: float) -> Strategy:
    capital = equity(pnl.total[None])
    return Strategy(
        model=model,
        equity=[1.0, *capital[0, edges[1:] - 1].tolist()],
        drawdown=[0.0, *np.maximum.reduceat(drawdowns(capital)[0], edges[:-1]).tolist()],
        sharpe_by_cost=(annualizer * CostCurve.of(pnl).sharpe(costs)).tolist(),
        break_even_bps=pnl.break_even_bps,
    )


def _break_even_sentence(focus: str, pnl: StrategyPnL) -> str:
    if not known(pnl.break_even_bps):
        return f"{focus} never trades, so costs do not touch it."
    paid = f"it paid {number(pnl.per_unit_traded(pnl.trading_cost))}"
    if pnl.break_even_bps <= 0:
        return f"{focus} makes no money even where trading is free."
    return f"{focus} breaks even at a one-way cost of {number(pnl.break_even_bps)} bps, and {paid}."


def _end_of_lead(
    focus: str, reference: str, pnls: dict[str, StrategyPnL], charged: float, by_sharpe: bool
) -> tuple[float | None, str]:
    """The cost at which the focus's lead ends, if it does, and a sentence that says so.

    That is the lead that holds at the cost paid, or else the last one at a lower cost.
    """
    ranges = costs_with_lead(CostCurve.of(pnls[focus]), CostCurve.of(pnls[reference]), by_sharpe)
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


def _steps(outcome: Outcome) -> list[Step]:
    steps = [
        Step(
            number=check.step,
            name=check.name.partition(": ")[2],  # the number is shown beside it
            status=check.status,
            finding=f"{outcome.candidate} {check.finding}.",
        )
        for check in outcome.checks
        if check.step
    ]
    return sorted(steps, key=lambda step: step.number)


def _chance(share: float) -> str:
    if share > 0.999:
        return "over 99.9%"
    return "under 0.1%" if share < 0.001 else percent(share)


def _overfitting_diagnostics(focus: str, returns: dict[str, np.ndarray], trials: int) -> OverfittingDiagnostics:
    table, at = np.column_stack(list(returns.values())), list(returns).index(focus)
    above_zero = probabilistic_sharpe_ratio(table[:, at]) if len(table) >= _FEWEST_RETURNS else math.nan
    deflated = overfitting = None
    if not known(above_zero):
        sentence = f"{focus} has too few returns that vary to say how much is luck."
    else:
        sentence = (
            f"The confidence that {focus} has a true Sharpe ratio above zero is {_chance(above_zero)} "
            "(the probabilistic Sharpe ratio)."
        )
        if trials > 1:
            deflated = float(deflated_sharpe_ratio(table, trials)[at])
            sentence += (
                f" Allowing for the {trials:,} that were tried, it is {_chance(deflated)} (the deflated Sharpe ratio)."
            )
        if len(returns) >= _FEWEST_TRIALS and len(table) >= _FEWEST_RETURNS * _OVERFITTING_GROUPS:
            overfitting = probability_of_backtest_overfitting(table, _OVERFITTING_GROUPS).probability
            sentence += (
                f" The best on one half of the dates is below the middle on the other half {percent(overfitting)} of "
                "the time (the probability of backtest overfitting)."
            )
    return OverfittingDiagnostics(
        trials=trials,
        probabilistic_sharpe=above_zero,
        deflated_sharpe=deflated,
        overfitting=overfitting,
        sentence=sentence,
    )
