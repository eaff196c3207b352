"""Run the gate on a subject, and write down everything that its verdict rests on."""

from functools import partial

from tsevaluate.decision.advice import advise
from tsevaluate.decision.breakdown import break_down
from tsevaluate.decision.caveats import risks
from tsevaluate.decision.fingerprint import policy_fingerprint
from tsevaluate.decision.gate import Ruling, breaks_a_constraint, rule
from tsevaluate.decision.inference import Estimate, Inference
from tsevaluate.decision.leaderboard import comparisons, rivals, standings
from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.lock import Locked
from tsevaluate.decision.outlook import outlook
from tsevaluate.decision.periods import last_step
from tsevaluate.decision.plan import Plan, make_plan
from tsevaluate.decision.policy import Policy, When, stored
from tsevaluate.decision.record import Protocol, Provenance, Record, RowCounts
from tsevaluate.decision.selecting import refuse_unknown_values
from tsevaluate.decision.selection import selection
from tsevaluate.decision.sizes import SIZE
from tsevaluate.decision.subject import Subject
from tsevaluate.decision.tally import CENSORED, Tally, tally
from tsevaluate.decision.wording import info, joined, known
from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.scores import undefined_note
from tsevaluate.version import __version__


def decide(subject: Subject, policy: Policy, locked: Locked | None = None, as_of: When | None = None) -> Record:
    """The one path from data and a policy to a verdict. Staleness is checked only where `as_of` is given."""
    table = subject.parts.head.table
    dated_lock = locked is not None and table.calendar.is_dated
    lock_step = last_step(locked.seal.date.isoformat(), table.calendar, "the lock") if locked and dated_lock else None
    ledger, counted = open_ledger(subject, policy, as_of, lock_step)
    plan = ledger.plan
    facts = {model: {**table.facts.get(model, {}), **policy.models.get(model, {})} for model in plan.models}
    ruling = rule(ledger, subject, facts)
    advice = advise(ledger, subject, ruling, facts)

    focus = ruling.focus.candidate
    reference = plan.incumbent or min(ruling.found, key=lambda name: ruling.found[name][focus].estimate, default=None)
    lead = ruling.found[reference][focus] if reference else Estimate.unknown()
    breakdown = break_down(ledger, subject, focus, reference) if reference and known(lead.estimate) else None
    rows, leaderboard = _rows(ledger, counted), standings(ledger, ruling, advice.model)
    notes = [*table.notes, *subject.notes]
    notes += filter(None, (undefined_note(m, counted.undefined[m.name]) for m in plan.shown if m.defined_where))
    if absent := [baseline for baseline in plan.baselines if baseline not in ruling.found]:
        notes.append(f"Too little was known at the origins to build {joined(absent)}. Give a history (--history FILE).")
    if plan.absent:
        notes.append(f"{listing(plan.absent)} had no rows to be scored on, and were left out.")
    notes += [f"{model} {sign}." for model, sign in plan.look_ahead.items() if model not in plan.candidates]
    record = Record(
        verdict=ruling.verdict,
        selected=focus if ruling.verdict == "accept" else None,
        reason=_reason(ruling, plan),
        headline=advice.headline,
        recommended=advice.model,
        advice=advice.sentence,
        selection=selection(ledger, _contenders(ruling, plan), reference, lead) if reference else None,
        kind=subject.kind,
        incumbent=plan.incumbent,
        focus=focus,
        metric=plan.objective.name,
        why_metric=plan.why_objective,
        rows=rows,
        metrics={metric.name: info(metric) for metric in plan.shown},
        scores={line.model: {m.name: ledger.score(line.model, m) for m in plan.shown} for line in leaderboard},
        leaderboard=leaderboard,
        comparisons=comparisons(ledger, ruling),
        rivals=rivals(ledger, ruling),
        outcomes=ruling.outcomes,
        outlook=outlook(ledger, subject, lead) if ruling.verdict == "inconclusive" else None,
        costs=subject.costs,
        protocol=_protocol(ledger, subject, lead),
        risks=[*risks(ledger, subject, ruling, advice, lead, rows, breakdown, facts), *subject.risks],
        notes=notes,
        breakdown=breakdown,
        policy=stored(policy),
        provenance=Provenance(
            version=__version__,
            data_fingerprint=f"{plan.survey.fingerprint:016x}",
            policy_fingerprint=policy_fingerprint(policy),
            lock=locked.record(counted.after_lock if dated_lock else None, rows.used) if locked else None,
        ),
    )
    if subject.finish:
        subject.finish(record, ledger)
    return record


def open_ledger(
    subject: Subject, policy: Policy, as_of: When | None = None, lock_step: int | None = None
) -> tuple[Ledger, Tally]:
    plan = make_plan(subject, policy, as_of)
    counted = Tally.merge(subject.parts.map(partial(tally, plan=plan, lock_step=lock_step)))
    ledger = Ledger.of(plan, counted, Inference(plan, subject.bootstrap, subject.hold))
    _refuse_empty(ledger, counted, subject.parts.head.table.name)
    return ledger, counted


def _refuse_empty(ledger: Ledger, counted: Tally, name: str) -> None:
    plan = ledger.plan
    refuse_unknown_values(plan.policy.criteria, counted.values, name)
    if ledger.block([], None) is None:
        reasons = "; ".join(f"{count:,} rows: {reason}" for reason, count in counted.dropped.items())
        raise InputError(
            f"{name}: {listing(plan.policy.with_incumbent(plan.candidates))} have no shared rows to score ({reasons}). "
            "Name candidates that forecast the same targets, or add earlier origins."
        )
    if ledger.block([]) is None:
        raise InputError(f"{name}: no scored row is within the objective's where, horizons and dates. Widen them.")


def _rows(ledger: Ledger, counted: Tally) -> RowCounts:
    book = ledger.books[None]
    rows = book.sums.of("", SIZE)[0]
    censored = rows[book.marks[CENSORED]].sum() if CENSORED in book.marks else 0
    return RowCounts(read=counted.read, used=int(rows.sum()), dropped=counted.dropped, censored=int(censored))


def _reason(ruling: Ruling, plan: Plan) -> str:
    clauses = [ruling.focus.reason.removesuffix("."), ruling.choice]
    for outcome in ruling.outcomes:  # look-ahead is named even where another check decided, or in another candidate
        for check in outcome.checks:
            if check.doubt == "look-ahead" and not any(check.finding in clause for clause in clauses):
                clauses.append(f"{outcome.candidate} {check.finding}")
    if left_out := [model for model in plan.look_ahead if model not in plan.candidates]:
        clauses.append(f"left out as look-ahead, unless named as a candidate: {listing(left_out, 4)}")
    return "; ".join(filter(None, clauses)) + "."


def _contenders(ruling: Ruling, plan: Plan) -> list[str]:
    """The candidates that the focus was chosen among."""
    allowed = [outcome.candidate for outcome in ruling.outcomes if not breaks_a_constraint(outcome)]
    allowed = [model for model in allowed if model not in plan.skipped]
    return allowed if ruling.focus.candidate in allowed else []


def _protocol(ledger: Ledger, subject: Subject, lead: Estimate) -> Protocol:
    plan, calendar, block = ledger.plan, subject.parts.head.table.calendar, ledger.block([], None)
    origins = plan.survey.origins if plan.unit or block is None else block.units.to_numpy()
    drawn = "bootstrap" in lead.method
    return Protocol(
        series=plan.survey.series,
        origins=len(origins),
        first_origin=calendar.label(origins[0]),
        last_origin=calendar.label(origins[-1]),
        step=calendar.name,
        horizons=plan.survey.horizons,
        unit=plan.unit or "origin",
        overlap=lead.test.overlap if lead.test else subject.hold,
        test=lead.method,
        alpha=plan.policy.alpha,
        simultaneous=plan.field,
        standing=plan.policy.review is not None,
        n_boot=plan.policy.n_boot if drawn else None,
        seed=plan.policy.seed if drawn else None,
    )
