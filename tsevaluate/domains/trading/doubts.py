"""Reasons not to trust a comparison of signals: look-ahead, blanks, share splits, and costs that were never given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.results.record import Check
from tsevaluate.decision.results.wording import number, plural
from tsevaluate.domains.trading.checks import rows_in_dates
from tsevaluate.trading import look_ahead
from tsevaluate.trading.costs import BASIS_POINTS, PAID_ON_A_TRADE
from tsevaluate.trading.look_ahead import LaterReturns, Leak
from tsevaluate.trading.plausibility import describe_moves, split_moves
from tsevaluate.trading.strategies import StrategySet

_WORSE_THAN_SEEN = 2  # a blank period may hide a gap this many times the widest one on record
_LEAST_COST_BPS = 2  # about what it costs to trade the most liquid shares
OBJECTIVES = ("sharpe", "pnl", "growth")  # those that follow from net returns alone


@dataclass(frozen=True)
class _ClearResult:
    """A candidate whose interval against its reference lies wholly on one side of the bar."""

    candidate: str
    clearance: float  # from the bar to the nearer end of the interval; negative where the candidate is behind
    returns: np.ndarray  # two rows: its net returns, and the reference's
    scored: np.ndarray  # the periods on which the two were compared
    covered: np.ndarray  # those for which the candidate has a value
    metric: str
    periods_per_year: float

    @property
    def ahead(self) -> bool:
        return self.clearance > 0

    def turns_with(self, other_returns: np.ndarray) -> bool:
        """Whether the interval would reach the bar, if it moved as far as these returns move the estimate."""
        if self.metric not in OBJECTIVES or not other_returns.size:
            return True
        given = self.returns[:, self.scored]
        before, after = (_gain(self.metric, own, self.periods_per_year) for own in (given, other_returns))
        return not (self.clearance + after - before) * self.clearance > 0


def signal_doubts(
    strategies: StrategySet, calendar: Calendar, steps: np.ndarray, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    rows = rows_in_dates(strategies, calendar, steps, estimator)
    doubts = [
        find(strategies, estimator, candidates, rows) for find in (_look_ahead_checks, _blank_checks, _split_checks)
    ]
    return {candidate: [found[candidate] for found in doubts if candidate in found] for candidate in candidates}


def free_trading_checks(
    strategies: StrategySet, calendar: Calendar, steps: np.ndarray, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    """Where no cost was given, for each candidate whose lead would be gone even at a very low one."""
    plan, trading = estimator.plan, estimator.plan.policy.trading
    stated = any(getattr(trading, name, None) is not None for name in (*PAID_ON_A_TRADE, "capital"))
    if stated or not strategies.simulator or plan.objective.name not in OBJECTIVES:
        return {}
    rows, checks = rows_in_dates(strategies, calendar, steps, estimator), {}
    metric, periods = plan.objective.name, strategies.market.periods_per_year or 1
    for candidate, reference in product(candidates, filter(None, [*plan.baselines, plan.incumbent])):
        scored = rows[(strategies.scored(candidate) & strategies.scored(reference))[rows]]
        pair = strategies.pnls[candidate], strategies.pnls[reference]
        free = np.array([pnl.net[scored] for pnl in pair])
        charged = free - np.array([pnl.turnover[scored] for pnl in pair]) * _LEAST_COST_BPS / BASIS_POINTS
        if len(scored) > 1 and _gain(metric, charged, periods) <= 0 < _gain(metric, free, periods):
            finding = (
                f"loses its lead over {reference} at a cost of {_LEAST_COST_BPS} bps a trade, and no cost was given "
                "(give it with --cost-bps, as 0 if trading is free)"
            )
            name = "does not rest on free trading"
            checks[candidate] = [Check(name=name, kind="evidence", status="unsure", finding=finding)]
    return checks


def _look_ahead_checks(
    strategies: StrategySet, estimator: Estimator, candidates: Sequence[str], rows: np.ndarray
) -> dict[str, Check]:
    """For each candidate that seems to know the future on these rows, or is set against a model that does."""
    plan, market, span = estimator.plan, strategies.market, slice(max(rows[0] - 1, 0), rows[-1] + 1)
    references = [name for name in (plan.incumbent, *plan.baselines) if name]
    names = [own for own in (*candidates, *references) if own not in (*strategies.baselines, *plan.policy.trusted)]
    leaks, limit = {}, look_ahead.SHARPE_OF_READY_RETURNS
    if simulator := strategies.simulator:
        h = max(signal.simulator.rule.h for signal in strategies.signals.values())
        later = LaterReturns(market.returns[span], market.earning[span], h, market.periods_per_year)
        leaks = later.leaks({name: simulator.at_trade(strategies.signals[name].forecast)[span] for name in names})
        limit = look_ahead.SHARPE_OF_A_SIGNAL
    signs = {
        name: _describe_leak(leak, strategies)
        if (leak := leaks.get(name))
        else _steadiness(strategies, name, span, limit)
        for name in names
    }
    checks = {}
    for candidate in candidates:
        if suspect := next((name for name in (candidate, *references) if signs.get(name)), None):
            who = "" if suspect == candidate else f"is set against {suspect}, which "
            finding = f"{who}shows signs of look-ahead: {signs[suspect]} (if that is real, say --trusted {suspect})"
            checks[candidate] = Check(
                name="is not look-ahead", kind="evidence", status="unsure", finding=finding, doubt="look-ahead"
            )
    return checks


def _steadiness(strategies: StrategySet, name: str, span: slice, limit: float) -> str | None:
    periods = strategies.market.periods_per_year
    returns = strategies.pnls[name].gross[span][strategies.scored(name)[span]]
    if not look_ahead.too_steady(returns, periods, limit):
        return None
    sharpe = number(returns.mean() / returns.std(ddof=1) * math.sqrt(periods or 1))
    return (
        f"it loses in {np.count_nonzero(returns < 0):,} of {len(returns):,} periods, with a Sharpe ratio of {sharpe} "
        f"{'a year' if periods else 'a period'}, which is steadier than real trading"
    )


def _describe_leak(leak: Leak, strategies: StrategySet) -> str:
    assets = strategies.market.grid.columns
    of_asset = "" if leak.asset is None else f" of {assets[leak.asset] if assets else f'asset {leak.asset}'}"
    when = f"over the {plural(leak.last, 'period')}" if leak.first == 1 else f"in period {leak.last:,}"
    return f"it has a correlation of {leak.correlation:.2f} with the return{of_asset} {when} after its trade"


def _blank_checks(
    strategies: StrategySet, estimator: Estimator, candidates: Sequence[str], rows: np.ndarray
) -> dict[str, Check]:
    """For each candidate whose result could turn on the periods that only it or only the incumbent covers."""
    if (reference := _reference(strategies, estimator)) is None:
        return {}
    blanks = {candidate: strategies.one_sided(candidate, reference)[rows] for candidate in candidates}
    with_blanks, checks = [candidate for candidate in candidates if blanks[candidate].any()], {}
    for result in _clear_results(strategies, estimator, with_blanks, reference, rows):
        blank = blanks[result.candidate]
        if result.turns_with(_with_blanks_filled(result, blank)):
            first = rows[blank.argmax()]
            lacking = reference if strategies.covered(result.candidate)[first] else result.candidate
            when = strategies.market.grid.label(first)
            finding = (
                f"has a result that blanks could turn: {plural(int(blank.sum()), 'period')} with no "
                f"{'forecast' if strategies.simulator else 'return'} on one side or both, the first being "
                f"{lacking}'s at {when} (fill them in, with 0 for no position, or end earlier with --until)"
            )
            checks[result.candidate] = Check(
                name="does not rest on blanks", kind="evidence", status="unsure", finding=finding, doubt="blanks"
            )
    return checks


def _with_blanks_filled(result: _ClearResult, blank: np.ndarray) -> np.ndarray:
    """The pair's returns, with each blank period going against the side that is ahead. Empty if all are."""
    (ours, theirs), known = result.returns, result.scored & ~blank
    if not known.any():
        return np.empty((2, 0))
    hidden = _WORSE_THAN_SEEN * np.abs(ours - theirs)[known].max() * (-1 if result.ahead else 1)
    filled = (
        np.where(blank & ~result.covered, theirs + hidden, ours),
        np.where(blank & result.covered, ours - hidden, theirs),
    )
    return np.array(filled)[:, result.scored | blank]


def _split_checks(
    strategies: StrategySet, estimator: Estimator, candidates: Sequence[str], rows: np.ndarray
) -> dict[str, Check]:
    """For each candidate whose result turns on the periods in which a price moves as it would in a share split."""
    market, reference = strategies.market, _reference(strategies, estimator)
    if not (strategies.simulator and market.kind == "prices" and reference):
        return {}
    moves = [(row, column) for row, column in split_moves(market.returns) if row in rows]
    if not moves or estimator.plan.objective.name not in OBJECTIVES:
        return {}
    finding = (
        f"has a result that turns on what look like share splits: {describe_moves(market.grid, market.returns, moves)} "
        "(give adjusted prices, or give returns in their place if the moves are real)"
    )
    check = Check(
        name="does not rest on share splits", kind="evidence", status="unsure", finding=finding, doubt="share splits"
    )
    usual = ~np.isin(rows, [row for row, _ in moves])
    results = _clear_results(strategies, estimator, candidates, reference, rows)
    return {own.candidate: check for own in results if own.turns_with(own.returns[:, own.scored & usual])}


def _reference(strategies: StrategySet, estimator: Estimator) -> str | None:
    """The incumbent, or else the baseline that holds nothing."""
    plan = estimator.plan
    return plan.incumbent or next((name for name in plan.baselines if strategies.baselines.get(name) == "flat"), None)


def _clear_results(
    strategies: StrategySet, estimator: Estimator, candidates: Sequence[str], reference: str, rows: np.ndarray
) -> Iterator[_ClearResult]:
    plan, objective = estimator.plan, estimator.plan.policy.objective
    bar = objective.min_improvement or -(objective.max_worse or 0)
    found = estimator.estimates(plan.objective, plan.candidates, reference) if candidates else {}
    for candidate in candidates:
        low, high = found[candidate].low - bar, found[candidate].high - bar
        if low > 0 or high < 0:
            yield _ClearResult(
                candidate,
                clearance=low if low > 0 else high,
                returns=np.array([strategies.pnls[name].net[rows] for name in (candidate, reference)]),
                scored=(strategies.scored(candidate) & strategies.scored(reference))[rows],
                covered=strategies.covered(candidate)[rows],
                metric=plan.objective.name,
                periods_per_year=strategies.market.periods_per_year or 1,
            )


def _gain(metric: str, returns: np.ndarray, periods: float) -> float:
    """The score of the first row of returns, less that of the second."""
    return _score(metric, returns[0], periods) - _score(metric, returns[1], periods)


def _score(metric: str, returns: np.ndarray, periods: float) -> float:
    if metric == "sharpe":
        return float(math.sqrt(periods) * returns.mean() / returns.std(ddof=1)) if np.ptp(returns) else 0.0
    if metric == "pnl":
        return float(periods * returns.mean())
    return float(np.expm1(periods * np.log1p(returns).mean())) if returns.min() > -1 else -1.0
