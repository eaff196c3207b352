"""The first screen: replace or not, by how much, how sure, and why, in plain words."""

from tsevaluate.decision.record import Comparison, Outcome, Record
from tsevaluate.decision.wording import confidence, gap, joined, known, number, plural
from tsevaluate.report.blocks import Answer, Intervals, Summary, sentences
from tsevaluate.report.content.phrases import Gain, capital, digits, lead, meaning, objective, score

_TITLES = {"forecasts": "Forecast review", "events": "Event forecast review", "trading": "Trading signal review"}


def summary(record: Record) -> Summary:
    found = lead(record)
    return Summary(
        title=record.policy.get("name") or _TITLES[record.kind],
        verdict=record.verdict,
        headline=record.headline,
        reason=record.reason,
        scope=_scope(record),
        answers=[*((_how_much(record, found), _how_sure(record, found)) if found else ()), _why(record)],
        gauge=_gauge(record, found) if found and known(found.low, found.high) else None,
        money=_money(found) + "." if found and found.total else "",
        outlook=record.outlook.sentence if record.outlook else "",
        risks=sentences("risks", "Risks that remain", record.risks),
    )


def focus_outcome(record: Record) -> Outcome:
    return next(outcome for outcome in record.outcomes if outcome.candidate == record.focus)


def bar_marks(record: Record, found: Comparison, gain: Gain) -> dict[str, float]:
    """No difference, and the policy's bar where that lies elsewhere."""
    limits = (check.limit for check in focus_outcome(record).checks if check.kind == "objective")
    limit = gain.placed(next(limits, None)) if found.reference == record.incumbent else None
    return {"no difference": 0.0, **({"the policy's bar": limit} if limit else {})}


def _scope(record: Record) -> str:
    protocol = record.protocol
    what = plural(record.rows.used, "period" if record.kind == "trading" else "forecast")
    of = f" of {protocol.series:,} series" if protocol.series > 1 else ""
    if protocol.origins == 1:
        return f"Tested on {what}{of}, from a single starting point (origin)."
    when = f"{protocol.first_origin} to {protocol.last_origin}"
    if record.rows.used == protocol.origins:
        return f"Tested on {what}, from starting points (origins) {when}."
    return f"Tested on {what}{of}, from {protocol.origins:,} starting points (origins), {when}."


def _money(found: Comparison) -> str:
    total = found.total or 0
    result = f"{'saved' if total > 0 else 'lost'} {number(abs(total))}"
    return f"Over the whole test, {found.candidate} would have {result} against {found.reference}"


def _how_much(record: Record, found: Comparison) -> Answer:
    metric, gain, better = objective(record), Gain.of(found, record), (found.improvement or 0) > 0
    size = gap(abs(found.improvement or 0), metric.unit, gain.base)
    ours, theirs = record.scores[found.candidate][record.metric], found.reference_value
    significant = digits([ours, theirs])
    detail = (
        f"{capital(metric.label)} is {score(ours, metric.unit, significant)} with {found.candidate} and "
        f"{score(theirs, metric.unit, significant)} with {found.reference}. {meaning(record)}"
    ).strip()
    if found.partial:  # the candidate's own score is on other rows
        detail = f"Against {found.reference}, on the {plural(found.rows, 'row')} that both have. {meaning(record)}"
    if not found.improvement:
        short = "No difference"
    elif found.total:
        short = (
            f"{number(abs(found.total))} {'less' if better != metric.higher_is_better else 'more'} in {metric.label}"
        )
        detail = _money(found) + (f", or {size} of the {metric.label}." if gain.base else ".")
    elif metric.best is not None:
        short = capital(gain.worded(found.improvement))
    else:
        short = f"{size} {'higher' if better == metric.higher_is_better else 'lower'} {metric.label}"
    return Answer("By how much?", short, detail)


def _how_sure(record: Record, found: Comparison) -> Answer:
    gain, question = Gain.of(found, record), "How sure?"
    if found.low is None or found.high is None:
        return Answer(question, "Too little evidence", "There is not enough data to tell a real difference from luck.")
    if found.low == found.high:
        return Answer(question, "The same throughout", "The difference did not vary over the test.")
    short = {"good": "Clearly better", "bad": "Clearly worse"}.get(gain.tone, "Could be chance")
    detail = (
        f"With {confidence(record.protocol.alpha)} confidence, {found.candidate} is between "
        f"{gain.worded(found.low)} and {gain.worded(found.high)}"
    )
    if found.total and found.improvement:
        low, high = (end * found.total / found.improvement for end in (found.low, found.high))
        ends = [f"{number(abs(end))} {'saved' if end >= 0 else 'lost'}" for end in (low, high)]
        detail += f": from {ends[0]} to {ends[1]}"
    return Answer(question, short, detail + ".")


def _why(record: Record) -> Answer:
    outcome = focus_outcome(record)
    passed, count = sum(check.status == "pass" for check in outcome.checks), len(outcome.checks)
    short = f"Passes {passed} of {plural(count, 'check')}"
    if passed == count:
        short = {1: "Passes its check", 2: "Passes both checks"}.get(count, f"Passes all {count} checks")
    if outcome.binding:
        detail = f'{"Fails" if outcome.verdict == "reject" else "Not yet shown"}: "{outcome.binding}".'
    elif passed < count:
        detail = "The policy lets a near miss through, on a condition that is recorded below."
    else:
        kinds = {check.kind for check in outcome.checks}
        parts = {
            "objective": "the model in use",
            "baseline": "simple rules of thumb",
            "constraint": "the limits in the policy",
        }
        held = [words for kind, words in parts.items() if kind in kinds]
        detail = f"It was checked against {joined(held)}."
    if len(record.outcomes) > 1:
        accepted = sum(other.verdict == "accept" for other in record.outcomes)
        field = f"{len(record.outcomes):,} candidates"
        detail += f" Of {field}, {accepted:,} passed." if accepted else f" None of the {field} passed."
    return Answer("Why?", short, detail)


def _gauge(record: Record, found: Comparison) -> Intervals:
    gain = Gain.of(found, record)
    span = gain.span(f"{found.candidate} against {found.reference}")
    axis = f"Improvement in {objective(record).label}"
    return Intervals(axis, [span], "%" * bool(gain.base), bar_marks(record, found, gain))
