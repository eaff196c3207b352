"""Run the gate on a task, and write down everything that its verdict rests on."""

from functools import partial

from msgspec.structs import replace

from tsevaluate.decision.diagnostics.breakdown import break_down
from tsevaluate.decision.diagnostics.caveats import risks
from tsevaluate.decision.diagnostics.leaderboard import comparisons, rivals, standings
from tsevaluate.decision.diagnostics.outlook import outlook
from tsevaluate.decision.diagnostics.selection import selection
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate, Inference
from tsevaluate.decision.estimates.origin_sums import OriginSums, sum_by_origin
from tsevaluate.decision.judging.advice import advise
from tsevaluate.decision.judging.combinations import keep_winners, with_candidates, with_one_table
from tsevaluate.decision.judging.gate import apply_gate, breaks_a_constraint
from tsevaluate.decision.judging.segments import segment_verdicts
from tsevaluate.decision.judging.task import EvaluationTask, Findings, GateResult
from tsevaluate.decision.planning.plan import Plan, make_plan
from tsevaluate.decision.planning.sizes import SIZE
from tsevaluate.decision.results.record import Protocol, Provenance, Record, RowCounts
from tsevaluate.decision.results.wording import info, joined, known
from tsevaluate.decision.rules.lock import Locked, policy_fingerprint
from tsevaluate.decision.rules.periods import last_step
from tsevaluate.decision.rules.policy import Policy, When, stored
from tsevaluate.decision.rules.selecting import refuse_unknown_values
from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.scores import undefined_note
from tsevaluate.version import __version__


def decide(task: EvaluationTask, policy: Policy, locked: Locked | None = None, as_of: When | None = None) -> Record:
    """The one path from data and a policy to a verdict. Staleness is checked only where `as_of` is given."""
    table = task.parts.head.table
    dated_lock = locked is not None and table.calendar.is_dated
    lock_step = last_step(locked.seal.date.isoformat(), table.calendar, "the lock") if locked and dated_lock else None
    estimator, counted = make_estimator(task, with_candidates(policy, task.combinations), as_of, lock_step)
    if policy.combine and not task.combinations:
        raise InputError("--combine needs forecasts or signals, and these are ready-made returns. Leave it out.")
    estimator, combinations = keep_winners(estimator, task)
    plan = estimator.plan
    facts = {model: {**table.facts.get(model, {}), **policy.models.get(model, {})} for model in plan.models}
    gate_result = apply_gate(estimator, task, facts)
    advice = advise(estimator, task, gate_result, facts)

    focus, reference, lead = gate_result.focus.candidate, gate_result.reference, gate_result.lead
    findings = task.findings(estimator, gate_result) if task.findings else Findings()
    breakdown = None
    if reference and known(lead.estimate):
        breakdown = replace(break_down(estimator, task, focus, reference), cost_ratios=list(findings.cost_ratios))
    rows, leaderboard = _rows(estimator, counted), standings(estimator, gate_result, advice.model)
    return Record(
        verdict=gate_result.verdict,
        selected=focus if gate_result.verdict == "accept" else None,
        reason=_reason(gate_result, plan),
        headline=advice.headline,
        recommended=advice.model,
        advice=advice.sentence,
        selection=selection(estimator, _contenders(gate_result, plan), reference, lead) if reference else None,
        kind=task.kind,
        incumbent=plan.incumbent,
        focus=focus,
        metric=plan.objective.name,
        why_metric=plan.why_objective,
        rows=rows,
        metrics={metric.name: info(metric) for metric in plan.shown},
        scores={line.model: {m.name: estimator.score(line.model, m) for m in plan.shown} for line in leaderboard},
        leaderboard=leaderboard,
        comparisons=comparisons(estimator, gate_result),
        rivals=rivals(estimator, gate_result),
        outcomes=gate_result.outcomes,
        outlook=outlook(estimator, task, lead) if gate_result.verdict == "inconclusive" else None,
        costs=task.costs,
        protocol=_protocol(estimator, task, lead),
        risks=[*risks(estimator, task, gate_result, advice, rows, breakdown, facts), *findings.risks, *task.risks],
        notes=_notes(task, plan, counted, gate_result),
        breakdown=breakdown,
        events=findings.events,
        trading=findings.trading,
        stock=findings.stock,
        by_segment=segment_verdicts(estimator, task, gate_result, advice.model),
        combinations=with_one_table(combinations, advice.model),
        policy=stored(policy),
        provenance=Provenance(
            version=__version__,
            data_fingerprint=task.fingerprint or f"{plan.coverage.fingerprint:016x}",
            policy_fingerprint=policy_fingerprint(policy),
            lock=locked.record(counted.after_lock if dated_lock else None, rows.used) if locked else None,
        ),
    )


def make_estimator(
    task: EvaluationTask, policy: Policy, as_of: When | None = None, lock_step: int | None = None
) -> tuple[Estimator, OriginSums]:
    """Plan the test and score the rows. Returns the estimator, and the sums by origin that it is built on."""
    plan = make_plan(task, policy, as_of)
    counted = OriginSums.merge(task.parts.map(partial(sum_by_origin, plan=plan, lock_step=lock_step)))
    estimator = Estimator.of(plan, counted, Inference(plan, task.bootstrap, task.hold))
    _refuse_empty(estimator, counted, task.parts.head.table.name)
    return estimator, counted


def _refuse_empty(estimator: Estimator, counted: OriginSums, name: str) -> None:
    plan = estimator.plan
    refuse_unknown_values(plan.policy.criteria, counted.values, name)
    if estimator.subset([], None) is None:
        reasons = "; ".join(f"{count:,} rows: {reason}" for reason, count in counted.dropped.items())
        raise InputError(
            f"{name}: {listing(plan.policy.with_incumbent(plan.candidates))} have no shared rows to score ({reasons}). "
            "Name candidates that forecast the same targets, or add earlier origins."
        )
    if estimator.subset([]) is None:
        raise InputError(f"{name}: no scored row is within the objective's where, horizons and dates. Widen them.")


def _rows(estimator: Estimator, counted: OriginSums) -> RowCounts:
    used = int(estimator.grouped_by[None].sums.of("", SIZE)[0].sum())
    return RowCounts(read=counted.read, used=used, dropped=counted.dropped, censored=estimator.censored_rows)


def _notes(task: EvaluationTask, plan: Plan, counted: OriginSums, gate_result: GateResult) -> list[str]:
    notes = [*task.parts.head.table.notes, *task.notes]
    notes += filter(None, (undefined_note(m, counted.undefined[m.name]) for m in plan.shown if m.defined_where))
    if absent := [baseline for baseline in plan.baselines if baseline not in gate_result.found]:
        notes.append(f"Too little was known at the origins to build {joined(absent)}. Give a history (--history FILE).")
    if plan.absent:
        notes.append(f"{listing(plan.absent)} had no rows to be scored on, and were left out.")
    notes += [f"{model} {sign}." for model, sign in plan.look_ahead.items() if model not in plan.candidates]
    return notes


def _reason(gate_result: GateResult, plan: Plan) -> str:
    clauses = [gate_result.focus.reason.removesuffix("."), gate_result.choice]
    # Look-ahead is named even where another check decided, or in another candidate.
    for outcome in gate_result.outcomes:
        for check in outcome.checks:
            if check.doubt == "look-ahead" and not any(check.finding in clause for clause in clauses):
                clauses.append(f"{outcome.candidate} {check.finding}")
    if left_out := [model for model in plan.look_ahead if model not in plan.candidates]:
        clauses.append(f"left out as look-ahead, unless named as a candidate: {listing(left_out, 4)}")
    return "; ".join(filter(None, clauses)) + "."


def _contenders(gate_result: GateResult, plan: Plan) -> list[str]:
    """The candidates that the focus was chosen among."""
    allowed = [outcome.candidate for outcome in gate_result.outcomes if not breaks_a_constraint(outcome)]
    allowed = [model for model in allowed if model not in plan.skipped]
    return allowed if gate_result.focus.candidate in allowed else []


def _protocol(estimator: Estimator, task: EvaluationTask, lead: Estimate) -> Protocol:
    plan, calendar, subset = estimator.plan, task.parts.head.table.calendar, estimator.subset([], None)
    origins = plan.coverage.origins if plan.unit or subset is None else subset.units.to_numpy()
    return Protocol(
        series=plan.coverage.series,
        origins=len(origins),
        first_origin=calendar.label(origins[0]),
        last_origin=calendar.label(origins[-1]),
        step=calendar.name,
        horizons=plan.coverage.horizons,
        unit=plan.unit or "origin",
        overlap=lead.test.overlap if lead.test else task.hold,
        test=lead.method,
        alpha=plan.policy.alpha,
        simultaneous=plan.n_comparisons,
        standing=plan.policy.review is not None,
        n_boot=plan.policy.n_boot if lead.resampled else None,
        seed=plan.policy.seed if lead.resampled else None,
    )
