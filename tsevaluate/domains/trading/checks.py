"""The checks on a signal beside its objective: ruin, the steps of promotion, look-ahead and blank periods."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from tsevaluate.data.calendar import Calendar
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.criteria import Phrases, against
from tsevaluate.decision.results.record import Check, Status
from tsevaluate.decision.results.wording import joined, number, plural
from tsevaluate.decision.rules.periods import Span
from tsevaluate.decision.rules.policy import Criterion
from tsevaluate.stats.mcnemar import mcnemar
from tsevaluate.stats.mean import mean_test
from tsevaluate.stats.results import p_text
from tsevaluate.trading import look_ahead
from tsevaluate.trading.look_ahead import LaterReturns, Leak
from tsevaluate.trading.metrics import trading_metrics
from tsevaluate.trading.strategies import StrategySet

_WORSE_THAN_SEEN = 2  # a blank period may hide a gap this many times the widest one on record
_FEWEST_DATES, _FEWEST_HOLDING_PERIODS = 8, 3  # McNemar's test needs both


def judged_rows(estimator: Estimator, steps: np.ndarray) -> np.ndarray:
    """The market's rows that the objective is measured on."""
    subset = estimator.subset([])
    assert subset is not None
    return np.searchsorted(steps, subset.units.to_numpy() + 1)


def _rows_in_dates(strategies: StrategySet, calendar: Calendar, steps: np.ndarray, estimator: Estimator) -> np.ndarray:
    """The market's rows within the policy's dates, whether or not a model has a value on them."""
    plan, rows = estimator.plan, np.arange(len(steps))[strategies.window.rows]
    for span in (
        plan.period,
        plan.settled,
        Span.of(plan.policy.objective.since, plan.policy.objective.until, calendar),
    ):
        if (outside := span.outside(steps[rows])) is not None:
            rows = rows[~outside]
    return rows


def signal_doubts(
    strategies: StrategySet, calendar: Calendar, steps: np.ndarray, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    rows = _rows_in_dates(strategies, calendar, steps, estimator)
    doubts = [find(strategies, estimator, candidates, rows) for find in (look_ahead_checks, blank_checks)]
    return {candidate: [found[candidate] for found in doubts if candidate in found] for candidate in candidates}


def signal_checks(
    strategies: StrategySet, calendar: Calendar, steps: np.ndarray, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    plan, rows = estimator.plan, _rows_in_dates(strategies, calendar, steps, estimator)
    checks: dict[str, list[Check]] = {candidate: [] for candidate in candidates}
    for candidate, own in checks.items():
        if len(ruined := rows[strategies.pnls[candidate].total[rows] <= -1]):
            finding = f"loses all of it at {strategies.market.grid.label(ruined[0])}"
            own.append(Check(name="keeps some of its capital", kind="constraint", status="fail", finding=finding))
    if plan.policy.trading and plan.policy.trading.promotion and plan.incumbent:
        metric = trading_metrics(strategies.market.periods_per_year)["hit_rate"]
        for candidate, found in estimator.estimates(metric, candidates, plan.incumbent).items():
            first = against(Criterion(), Phrases(metric, plan.policy.alpha), found, plan.incumbent, "constraint")
            second = _mcnemar(strategies, rows, candidate, plan.incumbent, plan.policy.alpha, plan.n_comparisons)
            checks[candidate] += [_as_step(first, 1), _as_step(second, 2)]
    return checks


def _as_step(check: Check, step: int) -> Check:
    return replace(check, name=f"step {step}: {check.name}", step=step)


def with_third_step(checks: list[Check]) -> list[Check]:
    """The objective is the third step of the promotion gate."""
    return [_as_step(check, 3) if check.kind == "objective" else check for check in checks]


def promotion_remark(checks: Sequence[Check]) -> str:
    missed = sorted(str(check.step) for check in checks if check.step and check.status in ("fail", "unsure"))
    if not missed:
        return "it passes all three steps of the promotion gate"
    return f"it does not pass {'steps' if len(missed) > 1 else 'step'} {joined(missed)} of the promotion gate"


def _mcnemar(
    strategies: StrategySet, rows: np.ndarray, candidate: str, incumbent: str, alpha: float, among: int
) -> Check:
    """On the cases that both called. A date's assets move together, so each date is one cluster of cases."""
    pair = strategies.signals[candidate], strategies.signals[incumbent]
    h = max(signal.holding_period // signal.step for signal in pair)  # in decisions
    (called, right), (also_called, also_right) = ((signal.called[rows], signal.right[rows]) for signal in pair)
    both = called & also_called
    ours, theirs = (np.sum(hits & both, axis=1, dtype=float)[both.any(axis=1)] for hits in (right, also_right))
    wins, losses = int(np.sum(both & right & ~also_right)), int(np.sum(both & also_right & ~right))
    status: Status = "unsure"
    finding = f"and {incumbent} both call the direction on {len(ours):,} dates, too few to test"
    if len(ours) >= max(_FEWEST_DATES, _FEWEST_HOLDING_PERIODS * h):
        test = mcnemar(ours, theirs, h) if both.shape[1] == 1 else mean_test(ours - theirs, 0.0, h, alpha=alpha)
        pvalue = min(1.0, test.pvalue * among)
        status = "unsure" if not pvalue < alpha else "pass" if wins > losses else "fail"
        finding = f"alone is right {wins:,} times, and {incumbent} alone {losses:,} times ({p_text(pvalue)})"
    return Check(
        name=f"McNemar's p under {alpha:g}",
        kind="constraint",
        status=status,
        finding=finding,
        derivation="The variance allows for overlapping outcomes and for assets that move together.",
    )


def look_ahead_checks(
    strategies: StrategySet, estimator: Estimator, candidates: Sequence[str], rows: np.ndarray
) -> dict[str, Check]:
    """For each candidate that seems to know the future on these rows, or is set against a model that does."""
    plan, market, span = estimator.plan, strategies.market, slice(max(rows[0] - 1, 0), rows[-1] + 1)
    h = max((signal.simulator.rule.h for signal in strategies.signals.values()), default=None)
    later = LaterReturns(market.returns[span], market.earning[span], h, market.periods_per_year) if h else None
    references = [name for name in (plan.incumbent, *plan.baselines) if name]
    signs = {
        name: _sign_of_look_ahead(strategies, name, later, span)
        for name in (*candidates, *references)
        if name not in strategies.baselines and name not in plan.policy.trusted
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


def _sign_of_look_ahead(strategies: StrategySet, name: str, later: LaterReturns | None, span: slice) -> str | None:
    periods, limit = strategies.market.periods_per_year, look_ahead.SHARPE_OF_READY_RETURNS
    if strategies.simulator and later:
        if leak := later.leak(strategies.simulator.at_trade(strategies.signals[name].forecast)[span]):
            return _describe_leak(leak, strategies)
        limit = look_ahead.SHARPE_OF_A_SIGNAL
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


def blank_checks(
    strategies: StrategySet, estimator: Estimator, candidates: Sequence[str], rows: np.ndarray
) -> dict[str, Check]:
    """For each candidate whose result could turn on the periods that only it or only the incumbent covers."""
    plan, checks = estimator.plan, {}
    reference = plan.incumbent or next(
        (name for name in plan.baselines if strategies.baselines.get(name) == "flat"), None
    )
    if reference is None:
        return {}
    for candidate in candidates:
        blank = strategies.one_sided(candidate, reference)[rows]
        if not blank.any():
            continue
        found = estimator.estimates(plan.objective, plan.candidates, reference)[candidate]
        if _blanks_could_turn(strategies, estimator, (candidate, reference), rows, found):
            first = rows[blank.argmax()]
            lacking = reference if strategies.covered(candidate)[first] else candidate
            when = strategies.market.grid.label(first)
            finding = (
                f"has a result that blanks could turn: {plural(int(blank.sum()), 'period')} with no "
                f"{'forecast' if strategies.simulator else 'return'} on one side or both, the first being "
                f"{lacking}'s at {when} (fill them in, with 0 for no position, or end earlier with --until)"
            )
            checks[candidate] = Check(
                name="does not rest on blanks", kind="evidence", status="unsure", finding=finding, doubt="blanks"
            )
    return checks


def _blanks_could_turn(
    strategies: StrategySet, estimator: Estimator, pair: tuple[str, str], rows: np.ndarray, found: Estimate
) -> bool:
    """Move the interval by as much as the blanks could move the estimate, against the side that is ahead."""
    objective = estimator.plan.policy.objective
    bar = objective.min_improvement or -(objective.max_worse or 0)
    ahead = found.low > bar
    if not (ahead or found.high < bar):
        return False
    blank, has_own = strategies.one_sided(*pair)[rows], strategies.covered(pair[0])[rows]
    scored = (strategies.scored(pair[0]) & strategies.scored(pair[1]))[rows]
    metric, periods = estimator.plan.objective.name, strategies.market.periods_per_year or 1
    ours, theirs = (strategies.pnls[name].net[rows] for name in pair)
    if metric not in ("sharpe", "pnl", "growth") or not (scored & ~blank).any():
        return True
    hidden = _WORSE_THAN_SEEN * np.abs(ours - theirs)[scored & ~blank].max() * (-1 if ahead else 1)
    filled = np.where(blank & ~has_own, theirs + hidden, ours), np.where(blank & has_own, ours - hidden, theirs)
    before = _score(metric, ours[scored], periods) - _score(metric, theirs[scored], periods)
    after = _score(metric, filled[0][scored | blank], periods) - _score(metric, filled[1][scored | blank], periods)
    return not (found.low + after - before > bar if ahead else found.high + after - before < bar)


def _score(metric: str, returns: np.ndarray, periods: float) -> float:
    if metric == "sharpe":
        return float(math.sqrt(periods) * returns.mean() / returns.std(ddof=1)) if np.ptp(returns) else 0.0
    if metric == "pnl":
        return float(periods * returns.mean())
    return float(np.expm1(periods * np.log1p(returns).mean())) if returns.min() > -1 else -1.0
