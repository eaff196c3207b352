"""Traded signals as a task for the gate: one series, the portfolio, whose "forecasts" are net returns."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.calendar import Calendar, ticks
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.frequency import infer_calendar
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.results.record import Costs
from tsevaluate.decision.results.wording import percent, plural
from tsevaluate.decision.rules.policy import Objective, Policy, Trading
from tsevaluate.domains.trading.checks import promotion_remark, signal_checks, signal_doubts, with_third_step
from tsevaluate.domains.trading.evidence import trading_findings
from tsevaluate.errors import InputError
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import Whole
from tsevaluate.stats.inputs import check_choice
from tsevaluate.trading.accuracy import direction_terms, fit_terms
from tsevaluate.trading.costs import COSTS
from tsevaluate.trading.metrics import OF_FIT, trading_metrics
from tsevaluate.trading.rules import forecast_rows
from tsevaluate.trading.strategies import BASELINES, StrategySet

OBJECTIVES = ("sharpe", "pnl", "growth")
_OF_RETURNS = (*OBJECTIVES, "volatility", "sortino", "max_drawdown", "calmar")
_BESIDE = ("sharpe", "pnl", "gross_sharpe", "volatility", "max_drawdown", "turnover", "hit_rate")
_MOST_NAMED = 3
_FOR_DEMAND = ("shortage_cost", "excess_cost", "weight", "price", "lead_time", "hierarchy", "benchmark")


def named_models(policy: Policy) -> list[str]:
    references = [policy.incumbent, *(constraint.relative_to for constraint in policy.constraints)]
    return [*filter(None, references), *policy.candidates, *(policy.baselines or ())]


def signal_task(
    strategies: StrategySet, policy: Policy, custom: Mapping[str, Metric], notes: Sequence[str] = ()
) -> EvaluationTask:
    trading, known = policy.trading or Trading(), trading_metrics(strategies.market.periods_per_year)
    metrics = {**{name: known[name] for name in (known if strategies.simulator else _OF_RETURNS)}, **custom}
    asked = [*filter(None, [own.metric for own in policy.criteria] + [own.metric for own in policy.tie_breakers])]
    for name in asked:
        check_choice("trading metric" if strategies.simulator else "metric of ready-made returns", name, metrics)
    for name in named_models(policy):
        check_choice("signal", name, strategies.pnls)
    _refuse_misfits(strategies, policy, custom)
    calendar, steps = _calendar(strategies)
    context = _scoring_context(strategies, policy, calendar, steps, any(name in OF_FIT for name in asked))
    return EvaluationTask(
        parts=Whole(context),
        kind="trading",
        metrics=metrics,
        objective="sharpe",
        why_objective="The Sharpe ratio after costs is the default for trading.",
        beside=[name for name in _BESIDE if name in metrics],
        costs=_costs(strategies, trading, policy.objective),
        bootstrap=True,
        hold=strategies.simulator.rule.h if strategies.simulator else trading.h or 1,
        skips_allowed=True,
        breakdown=False,
        doubts=partial(signal_doubts, strategies, calendar, steps),
        more_checks=partial(signal_checks, strategies, calendar, steps),
        revise_checks=with_third_step if trading.promotion else None,
        remark=promotion_remark if trading.promotion else None,
        findings=partial(trading_findings, strategies, calendar, steps),
        # Net returns would hide a rescaled signal, and round differently by machine.
        fingerprint=strategies.fingerprint(),
        has_series=False,
        notes=[*notes, *_notes(strategies, trading)],
        risks=list(_risks(strategies, policy)),
    )


def _refuse_misfits(strategies: StrategySet, policy: Policy, custom: Mapping[str, Metric]) -> None:
    objective, three_steps = policy.objective.metric or "sharpe", policy.trading and policy.trading.promotion
    if objective not in (*OBJECTIVES, *custom):
        raise InputError(
            f'Signals are judged on what they earn: "sharpe", "pnl" or "growth". Make {objective} a constraint.'
        )
    strangers = [key for key in _FOR_DEMAND if getattr(policy.objective, key) is not None]
    strangers += [key for key in ("forecasts_are", "season", "group", "independent_series") if getattr(policy, key)]
    if strangers:
        raise InputError(f"{strangers[0]} has no meaning for trading signals. Leave it out.")
    idle_incumbent = strategies.baselines.get(policy.incumbent or "", policy.incumbent) in (None, "flat")
    if three_steps and (objective != "sharpe" or idle_incumbent or not strategies.simulator):
        raise InputError(
            "The three-step gate compares forecasts with an incumbent's, on direction and then on the Sharpe ratio. "
            'Give forecasts, name an incumbent that takes positions, and keep the metric "sharpe".'
        )


def _calendar(strategies: StrategySet) -> tuple[Calendar, np.ndarray]:
    """A calendar on which the market's rows are consecutive steps, and each row's step."""
    grid = strategies.market.grid
    times = pl.Series(np.arange(len(grid.values))) if grid.times is None else grid.times
    calendar = infer_calendar(times)
    if (np.diff(steps := calendar.steps(times)) == 1).all():
        return calendar, steps
    dates, dtype = ticks(times, calendar.wall_clock), calendar.dtype
    usual = int(np.median(np.diff(dates)))
    calendar = Calendar("irregular", usual, 0, dtype, dates=tuple(dates.tolist()), wall_clock=calendar.wall_clock)
    return calendar, np.arange(len(dates))


def _scoring_context(
    strategies: StrategySet, policy: Policy, calendar: Calendar, steps: np.ndarray, with_fit: bool
) -> ScoringContext:
    market, rows, simulator = strategies.market, strategies.window.rows, strategies.simulator
    supplied: dict[tuple[str | float, str | None], Any] = {}
    for model, pnl in strategies.pnls.items():
        columns = {"gross": pnl.gross, "turnover": pnl.turnover}
        if simulator:
            pair = strategies.against_outcomes(model)
            columns |= direction_terms(*pair) | (fit_terms(*pair) if with_fit else {})
        supplied |= {(name, model): values[rows] for name, values in columns.items()}
    time = steps[rows]
    table = Forecasts(
        name="The table of signals",
        calendar=calendar,
        keys=pl.DataFrame(),
        series=np.zeros(len(time), np.int64),
        origin=time - 1,
        time=time,
        actual=np.vecdot(market.returns, market.shares)[rows],
        models={
            model: np.where(strategies.scored(model), pnl.net, np.nan)[rows] for model, pnl in strategies.pnls.items()
        },
        dropped={"before every signal had begun": strategies.window.cut},
    )
    wanted = policy.baselines if policy.baselines is not None else BASELINES[: 2 - strategies.neutral]
    baselines = {name: rule for name, rule in strategies.baselines.items() if rule in wanted}
    baselines |= {name: name for name in wanted if name not in BASELINES}
    signals = policy.candidates or [name for name in strategies.pnls if name not in (*strategies.baselines, *baselines)]
    models = policy.with_incumbent(signals)
    return ScoringContext(table, models, baselines=baselines, supplied=supplied)


def _costs(strategies: StrategySet, trading: Trading, objective: Objective) -> Costs | None:
    if not strategies.simulator:
        return None
    given = {name: getattr(trading, name) for name in COSTS}
    rates = {name: "by asset" if isinstance(rate, dict) else rate for name, rate in given.items() if rate is not None}
    rule, assets = strategies.simulator.rule, strategies.market.live.shape[1]
    held = f"in {rule.h:,} staggered tranches of {rule.h:,} periods" if rule.h > 1 else "for one period"
    when = f"{plural(rule.lag, 'period')} after the forecast" if rule.lag else "at the price of the forecast's date"
    basis = (
        f'Positions in {plural(assets, "asset")} follow the rule "{trading.rule or "sign"}", are taken {when}, and are '
        f"held {held}. Signals and baselines each pay for their own trades."
    )
    return Costs(rates=rates or {"cost_bps": 0.0}, source=objective.source, owner=objective.owner, basis=basis)


def _notes(strategies: StrategySet, trading: Trading) -> Iterator[str]:
    market, window = strategies.market, strategies.window
    if market.periods_per_year is None:
        yield "The dates do not say how long a year is, so figures are per period. Give periods_per_year."
    else:
        yield f"Annual figures count {market.periods_per_year:g} periods a year."
    if trading.risk_free_per_year:
        yield f"Returns are in excess of cash at {percent(trading.risk_free_per_year)} a year."
    if window.cut:
        yield f"Nothing is judged before {market.grid.label(window.rows.start)}, when {window.latest} begins."
    if strategies.simulator and market.kind == "prices" and market.grid.single and market.grid.columns:
        yield f'The price that is traded is the column "{market.grid.columns[0]}".'
    if gaps := int((market.live & ~market.quoted)[window.rows].sum()):
        effect = "A position is held through a gap, and cannot be traded in it"
        if not strategies.simulator:
            effect = "Its move comes with the next level" if market.kind == "prices" else "Those periods are left out"
        yield f"{market.grid.name} has {plural(gaps, 'missing value')} inside a series. {effect}."
    live = market.live[window.rows]
    if ended := int((live.any(axis=0) & ~live[-1]).sum()):
        effect = (
            "Each is closed at its last price, and pays the cost"
            if strategies.simulator
            else "Each is judged up to its end"
        )
        yield f"{ended:,} of the {live.shape[1]:,} series in {market.grid.name} end early. {effect}."


def _missing_forecast_risks(strategies: StrategySet, lag: int) -> Iterator[str]:
    """A signal that is missing where others are not may be an export that was cut off."""
    dated = {name: forecast_rows(own) for name, own in strategies.forecasts.items() if name not in strategies.baselines}
    first, stop = strategies.window.start, strategies.window.rows.stop - 1 - lag
    dated = {name: rows[(rows >= first) & (rows < stop)] for name, rows in dated.items()}
    total = len(np.unique(np.concatenate(list(dated.values()))))
    short = sorted((name for name in dated if len(dated[name]) < total), key=lambda name: len(dated[name]))
    for name in short[:_MOST_NAMED]:
        last = f" Its last is on {strategies.market.grid.label(dated[name][-1])}." if len(dated[name]) else ""
        yield (
            f"{name} has no forecast on {total - len(dated[name]):,} of the {total:,} dates that have one, and opens "
            f"no position on those.{last}"
        )
    if len(short) > _MOST_NAMED:
        yield f"Forecasts are missing for {plural(len(short) - _MOST_NAMED, 'more signal')}."


def _risks(strategies: StrategySet, policy: Policy) -> Iterator[str]:
    if simulator := strategies.simulator:
        yield from _missing_forecast_risks(strategies, simulator.rule.lag)
        if not np.any(simulator.costs.trade):
            yield "Trading was free here, which flatters the signal that trades most. Give a cost (--cost-bps)."
        if not simulator.rule.lag:
            yield "Trades are at the price that the forecast last saw. If they cannot be, set a lag (--lag 1)."
    if not policy.trials:
        yield "The interval allows only for the signals given. If more were tried, say how many (--trials)."
