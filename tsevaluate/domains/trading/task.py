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
from tsevaluate.decision.results.wording import joined, percent, plural
from tsevaluate.decision.rules.policy import Objective, Policy, Trading
from tsevaluate.domains.trading.checks import promotion_remark, signal_checks, with_third_step
from tsevaluate.domains.trading.doubts import OBJECTIVES, free_trading_checks, signal_doubts
from tsevaluate.domains.trading.evidence import traded_series, trading_findings
from tsevaluate.errors import InputError
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import Whole
from tsevaluate.stats.inputs import check_choice
from tsevaluate.trading.accuracy import direction_terms, fit_terms
from tsevaluate.trading.costs import COSTS
from tsevaluate.trading.cross_section import FEWEST_RANKED
from tsevaluate.trading.metrics import OF_FIT, trading_metrics
from tsevaluate.trading.plausibility import suspected_splits
from tsevaluate.trading.rules import OWN_FUNCTION, forecast_rows
from tsevaluate.trading.simulator import Simulator
from tsevaluate.trading.strategies import BASELINES, StrategySet, TradedSignal

_OF_RETURNS = (*OBJECTIVES, "volatility", "sortino", "max_drawdown", "calmar")
_BESIDE = ("sharpe", "pnl", "gross_sharpe", "volatility", "max_drawdown", "turnover", "hit_rate")
_MOST_NAMED = 3
_WARM_UP = "before every signal had begun"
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
    _refuse_unsuited_settings(strategies, policy, custom)
    calendar, steps = _calendar(strategies)
    context = _scoring_context(strategies, policy, calendar, steps, any(name in OF_FIT for name in asked))
    return EvaluationTask(
        parts=Whole(context),
        kind="trading",
        origin_noun="period",
        metrics=metrics,
        objective="sharpe",
        why_objective="The Sharpe ratio after costs is the default for trading.",
        beside=[name for name in _BESIDE if name in metrics],
        costs=_costs(strategies, trading, policy.objective),
        bootstrap=True,
        hold=_longest_hold(strategies, trading),
        skips_allowed=True,
        breakdown=False,
        doubts=partial(signal_doubts, strategies, calendar, steps),
        more_checks=partial(signal_checks, strategies, calendar, steps),
        more_evidence=partial(free_trading_checks, strategies, calendar, steps),
        revise_checks=with_third_step if trading.promotion else None,
        remark=promotion_remark if trading.promotion else None,
        findings=partial(trading_findings, strategies, calendar, steps),
        draw_series=partial(traded_series, strategies, calendar, steps),
        # Net returns would hide a rescaled signal, and round differently by machine.
        fingerprint=strategies.fingerprint(),
        has_series=False,
        held_back=[_WARM_UP],
        notes=[*notes, *_how_to_settle_risks(strategies, policy), *_notes(strategies, trading)],
        risks=list(_risks(strategies, policy)),
    )


def _longest_hold(strategies: StrategySet, trading: Trading) -> int:
    if strategies.signals:
        return max(signal.holding_period for signal in strategies.signals.values())
    return max(trading.h.values()) if isinstance(trading.h, dict) else trading.h or 1


def _refuse_unsuited_settings(strategies: StrategySet, policy: Policy, custom: Mapping[str, Metric]) -> None:
    objective, three_steps = policy.objective.metric or "sharpe", policy.trading and policy.trading.promotion
    if objective not in (*OBJECTIVES, "rank_ic", *custom):
        raise InputError(
            f'Signals are judged on "sharpe", "pnl", "growth" or "rank_ic". Make {objective} a constraint.'
        )
    if objective == "rank_ic" and strategies.market.live.shape[1] < FEWEST_RANKED:
        raise InputError(
            f"rank_ic ranks assets against each other, and needs {FEWEST_RANKED} or more. Use --metric sharpe."
        )
    demand_settings = [key for key in _FOR_DEMAND if getattr(policy.objective, key) is not None]
    demand_settings += [
        key for key in ("forecasts_are", "season", "group", "independent_series") if getattr(policy, key)
    ]
    if demand_settings:
        raise InputError(f"{demand_settings[0]} has no meaning for trading signals. Leave it out.")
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
    """The table that the gate scores. What the trading metrics read, such as turnover, is supplied beside it."""
    market, rows, by_rank = strategies.market, strategies.window.rows, policy.objective.metric == "rank_ic"
    supplied: dict[tuple[str | float, str | None], Any] = {}
    for model, pnl in strategies.pnls.items():
        columns = pnl.columns()
        if signal := strategies.signals.get(model):
            columns |= direction_terms(signal.called, signal.right)
            columns |= fit_terms(*strategies.against_outcomes(model)) if with_fit else {}
        if by_rank and model in strategies.baselines:  # ranking nothing counts as no correlation
            columns["ranked"] = np.ones(len(pnl.gross))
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
            model: np.where(strategies.scored(model), pnl.total, np.nan)[rows] for model, pnl in strategies.pnls.items()
        },
        dropped={_WARM_UP: strategies.window.cut},
    )
    usual = ("flat",) if strategies.neutral or by_rank else BASELINES
    wanted = usual if policy.baselines is None else policy.baselines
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
    lag, assets = strategies.simulator.rule.lag, strategies.market.live.shape[1]
    when = f"{plural(lag, 'period')} after the forecast" if lag else "at the price of the forecast's date"
    ways = {name: _how_traded(own) for name, own in strategies.signals.items() if name not in strategies.baselines}
    alike = len(set(ways.values())) == 1
    if alike:
        how = f"They {next(iter(ways.values()))}."
    else:
        how = " ".join(f"Those of {name} {way}." for name, way in ways.items())
    basis = (
        f"Positions in {plural(assets, 'asset')} are taken {when}. {how} Holdings drift with prices, and signals and "
        "baselines each pay for their own trades."
    )
    if capital := strategies.simulator.costs.capital:
        basis += f" Market impact is charged for a capital of {capital:,.0f}."
    return Costs(rates=rates or {"cost_bps": 0.0}, source=objective.source, owner=objective.owner, basis=basis)


def _how_traded(signal: TradedSignal) -> str:
    rule = signal.simulator.rule
    name = rule.rule if isinstance(rule.rule, str) else OWN_FUNCTION
    often = "every period" if signal.step == 1 else f"about every {signal.step:,} periods"
    tranches = signal.holding_period // signal.step
    held = f"in {tranches:,} staggered tranches" if tranches > 1 else "until the next"
    return f'follow the rule "{name}", are decided {often}, and are held {held}'


def _notes(strategies: StrategySet, trading: Trading) -> Iterator[str]:
    market, window = strategies.market, strategies.window
    if market.periods_per_year is None:
        yield "The dates do not say how long a year is, so figures are per period. Give --periods-per-year."
    else:
        yield f"Annual figures count {market.periods_per_year:g} periods a year."
    if rate := trading.risk_free_per_year:
        cash = "the rates given" if isinstance(rate, str) else f"{percent(rate)} a year"
        yield f"Cash earns {cash}. Sharpe and Sortino ratios are of the returns in excess of it."
    if window.cut:
        yield f"Nothing is judged before {market.grid.label(window.rows.start)}, when {window.latest} begins."
    if strategies.simulator and market.kind == "prices" and market.grid.single and market.grid.columns:
        yield f'The price that is traded is the column "{market.grid.columns[0]}".'
    if gaps := int((market.live & ~market.quoted)[window.rows].sum()):
        effect = "A position is held through a gap, and cannot be traded in it"
        if not strategies.simulator:
            effect = "Its move comes with the next level" if market.kind == "prices" else "Those periods are left out"
            if market.kind != "prices" and (market.measured & ~market.quoted).any():
                effect += ", except that they earn nothing in a series that lacks over a fifth"
        yield f"{market.grid.name} has {plural(gaps, 'missing value')} inside a series. {effect}."
    live = market.live[window.rows]
    if ended := int((live.any(axis=0) & ~live[-1]).sum()):
        effect = (
            "Each is closed at its last price, and pays the cost"
            if strategies.simulator
            else "Each is judged up to its end"
        )
        yield f"{ended:,} of the {live.shape[1]:,} series in {market.grid.name} end early. {effect}."


def _missing_forecast_risks(strategies: StrategySet) -> Iterator[str]:
    """A signal that is missing where others are not may be an export that was cut off."""
    rows, grid = strategies.window.rows, strategies.market.grid
    held = {name: own.in_force[rows] for name, own in strategies.signals.items() if name not in strategies.baselines}
    total = int(np.any(list(held.values()), axis=0).sum())
    short = sorted((name for name in held if held[name].sum() < total), key=lambda name: held[name].sum())
    for name in short[:_MOST_NAMED]:
        signal = strategies.signals[name]
        effect = "keeps its last weights" if signal.simulator.rule.rule == "positions" else "opens no position"
        yield (
            f"{name} has no forecast on {total - held[name].sum():,} of the {total:,} dates that have one, and "
            f"{effect} on those. Its last is on {grid.label(forecast_rows(signal.forecast)[-1])}."
        )
    if len(short) > _MOST_NAMED:
        yield f"Forecasts are missing for {plural(len(short) - _MOST_NAMED, 'more signal')}."


def _risks(strategies: StrategySet, policy: Policy) -> Iterator[str]:
    if simulator := strategies.simulator:
        yield from _missing_forecast_risks(strategies)
        if splits := suspected_splits(strategies.market.grid, strategies.market.returns):
            yield splits
        if _is_free(simulator):
            yield "Trading was free here, which flatters the signal that trades most."
        if not simulator.rule.lag:
            yield "Each trade is at the very price that the signal last saw. Real trades come later, and may earn less."
    if not policy.trials:
        yield "If other signals were tried and dropped, the result is less sure than it looks."


def _how_to_settle_risks(strategies: StrategySet, policy: Policy) -> Iterator[str]:
    """The risks are for whoever decides. This note is for whoever runs the test."""
    remedies = []
    if simulator := strategies.simulator:
        if _is_free(simulator):
            remedies.append("charge for trades with --cost-bps")
        if not simulator.rule.lag:
            remedies.append("trade a period later with --lag 1")
    if not policy.trials:
        remedies.append("say how many signals were tried with --trials")
    if remedies:
        yield f"For a stricter test, {joined(remedies)}."


def _is_free(simulator: Simulator) -> bool:
    return not np.any(simulator.costs.trade) and not np.any(simulator.costs.impact)
