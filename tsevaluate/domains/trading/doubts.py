"""Reasons to trust no comparison of two strategies: one knows the future, or its blanks could turn the result."""

import math
from collections.abc import Sequence

import numpy as np

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.results.record import Check
from tsevaluate.decision.results.wording import number, plural
from tsevaluate.trading import look_ahead
from tsevaluate.trading.field import Field
from tsevaluate.trading.look_ahead import LaterReturns, Leak

_WORSE_THAN_SEEN = 2  # a blank period may hide a gap this many times the widest one on record


def look_ahead_checks(
    field: Field, estimator: Estimator, candidates: Sequence[str], rows: np.ndarray
) -> dict[str, Check]:
    """For each candidate that seems to know the future on these rows, or is set against a model that does."""
    plan, market, span = estimator.plan, field.market, slice(max(rows[0] - 1, 0), rows[-1] + 1)
    later = LaterReturns(market.returns[span], market.earning[span], field.desk.rule.h) if field.desk else None
    references = [name for name in (plan.incumbent, *plan.baselines) if name]
    signs = {
        name: _sign_of_look_ahead(field, name, later, span)
        for name in (*candidates, *references)
        if name not in field.baselines and name not in plan.policy.trusted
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


def _sign_of_look_ahead(field: Field, name: str, later: LaterReturns | None, span: slice) -> str | None:
    periods, limit = field.market.periods_per_year, look_ahead.SHARPE_OF_READY_RETURNS
    if field.desk and later:
        if leak := later.leak(field.desk.at_trade(field.forecasts[name])[span]):
            return _described(leak, field)
        limit = look_ahead.SHARPE_OF_A_SIGNAL
    returns = field.books[name].gross[span][field.scored(name)[span]]
    if not look_ahead.too_steady(returns, periods, limit):
        return None
    sharpe = number(returns.mean() / returns.std(ddof=1) * math.sqrt(periods or 1))
    return (
        f"it loses in {np.count_nonzero(returns < 0):,} of {len(returns):,} periods, with a Sharpe ratio of {sharpe} "
        f"{'a year' if periods else 'a period'}, which is steadier than real trading"
    )


def _described(leak: Leak, field: Field) -> str:
    assets = field.market.grid.columns
    of_asset = "" if leak.asset is None else f" of {assets[leak.asset] if assets else f'asset {leak.asset}'}"
    when = f"over the {plural(leak.last, 'period')}" if leak.first == 1 else f"in period {leak.last:,}"
    return f"it has a correlation of {leak.correlation:.2f} with the return{of_asset} {when} after its trade"


def blank_checks(field: Field, estimator: Estimator, candidates: Sequence[str], rows: np.ndarray) -> dict[str, Check]:
    """For each candidate whose result could turn on the periods that only it or only the incumbent covers."""
    plan, checks = estimator.plan, {}
    reference = plan.incumbent or next((name for name in plan.baselines if field.baselines.get(name) == "flat"), None)
    if reference is None:
        return {}
    for candidate in candidates:
        blank = field.one_sided(candidate, reference)[rows]
        if not blank.any():
            continue
        found = estimator.estimates(plan.objective, plan.candidates, reference)[candidate]
        if _could_turn(field, estimator, (candidate, reference), rows, found):
            first = rows[blank.argmax()]
            lacking = reference if field.covered(candidate)[first] else candidate
            finding = (
                f"has a result that blanks could turn: {plural(int(blank.sum()), 'period')} with no "
                f"{'forecast' if field.desk else 'return'} on one side, the first being {lacking}'s at "
                f"{field.market.grid.label(first)} (fill them in, with 0 for no position, or end earlier with --until)"
            )
            checks[candidate] = Check(
                name="does not rest on blanks", kind="evidence", status="unsure", finding=finding, doubt="blanks"
            )
    return checks


def _could_turn(field: Field, estimator: Estimator, pair: tuple[str, str], rows: np.ndarray, found: Estimate) -> bool:
    """Move the interval by as much as the blanks could move the estimate, against the side that is ahead."""
    objective = estimator.plan.policy.objective
    bar = objective.min_improvement or -(objective.max_worse or 0)
    ahead = found.low > bar
    if not (ahead or found.high < bar):
        return False
    blank, has_own = field.one_sided(*pair)[rows], field.covered(pair[0])[rows]
    scored = (field.scored(pair[0]) & field.scored(pair[1]))[rows]
    ours, theirs = (field.books[name].net[rows] for name in pair)
    metric, periods = estimator.plan.objective.name, field.market.periods_per_year or 1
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
