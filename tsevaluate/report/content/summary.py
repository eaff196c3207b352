"""The first screen: replace or not, by how much, how sure, and why, in plain words."""

from tsevaluate.decision.results.record import Comparison, Outcome, Record
from tsevaluate.decision.results.wording import confidence, gap, joined, known, number, percent, plural
from tsevaluate.report.blocks import Answer, Intervals, Summary, sentences
from tsevaluate.report.content.next_steps import next_steps
from tsevaluate.report.content.phrases import (
    Gain,
    called,
    capital,
    digits,
    gain_unit,
    is_error,
    lead,
    meaning,
    objective,
    score,
)
from tsevaluate.report.content.stock import at_the_same_service, for_a_year, how_costed

_TITLES = {"forecasts": "Forecast review", "events": "Event forecast review", "trading": "Trading signal review"}
# By the kind of check: where it rejects, and where it is in doubt.
_OBSTACLES = {
    "constraint": ("Breaks a limit", "A limit is in doubt"),
    "objective": ("Misses the bar", "Not proven yet"),
    "baseline": ("A simple rule does better", "No proven edge on a simple rule"),
    "evidence": ("The evidence is against it", "Evidence is missing"),
}
_MERITS = {
    "objective": "clears the bar set by the model in use",
    "baseline": "beats simple rules of thumb",
    "constraint": "stays within every limit",
}


def summary(record: Record) -> Summary:
    found = lead(record)
    return Summary(
        title=record.policy.get("name") or _TITLES[record.kind],
        verdict=record.verdict,
        headline=record.headline,
        reason=f"{record.advice} {record.reason}".strip(),
        scope=f"{_scope(record)} {how_costed(record)}".strip(),
        answers=[*((_how_much(record, found), _how_sure(record, found)) if found else ()), _why(record)],
        gauge=_gauge(record, found) if found and known(found.low, found.high) else None,
        money=f"{_money(record, found)} {at_the_same_service(record)}".strip(),
        outlook=record.outlook.sentence if record.outlook else "",
        next_steps=_next_steps(record),
        risks=sentences("risks", "Risks that remain", record.risks),
    )


def focus_outcome(record: Record) -> Outcome:
    return next(outcome for outcome in record.outcomes if outcome.candidate == record.focus)


def bar_marks(record: Record, found: Comparison, gain: Gain) -> dict[str, float]:
    """No difference, and the policy's bar where that lies elsewhere."""
    limits = (check.limit for check in focus_outcome(record).checks if check.kind == "objective")
    limit = gain.placed(next(limits, None)) if found.reference == record.incumbent else None
    return {"no difference": 0.0, **({"the policy's bar": limit} if limit else {})}


def _next_steps(record: Record) -> dict[str, str]:
    found = {exhibit.title: exhibit.caption for exhibit in next_steps(record) if exhibit.key == "verdicts"}
    if record.combinations:
        found["Combinations"] = _on_combinations(record)
    return found


def _on_combinations(record: Record) -> str:
    best = f"the best single model, {called(record, record.combinations[0].best_single)}"
    winners = [line.name for line in record.combinations if line.wins]
    if not winners:
        return f"No combination of the models clearly beats {best}."
    sentence = f"Clearly better than {best}: {joined(winners)}."
    for line in record.combinations:
        if line.name == record.recommended and line.weights and not line.by:
            weights = zip(line.members, line.weights[0], strict=True)
            shares = [f"{percent(weight)} {model}" for model, weight in weights if weight]
            sentence += f" From now on, {line.name} is {joined(shares)}."
    return sentence


def _scope(record: Record) -> str:
    protocol = record.protocol
    noun = {"forecasts": "forecast", "events": "record", "trading": "period"}[record.kind]
    what = plural(record.rows.used, "costed forecast" if record.stock else noun)
    what += f" of {protocol.series:,} series" if record.kind == "forecasts" and protocol.series > 1 else ""
    if protocol.origins == 1 or (record.kind == "events" and protocol.unit != "origin"):
        return f"{what}, all from one starting point (origin)." if record.kind == "forecasts" else f"{what}."
    when = f"from {protocol.first_origin} to {protocol.last_origin}"
    if record.kind != "forecasts" or record.rows.used == protocol.origins:
        return f"{what}, with starting points (origins) {when}."
    return f"{what}, made at {protocol.origins:,} starting points (origins) {when}."


def _lacks_evidence(record: Record) -> bool:
    return any(check.kind == "evidence" and check.status != "pass" for check in focus_outcome(record).checks)


def _money(record: Record, found: Comparison | None) -> str:
    if not (found and found.total):
        return ""
    result = f"{'saved' if found.total > 0 else 'lost'} {number(abs(found.total))}"
    ours, theirs = called(record, found.candidate), called(record, found.reference)
    return f"Over the whole test, {ours} would have {result} against {theirs}. {for_a_year(record)}".strip()


def _how_much(record: Record, found: Comparison) -> Answer:
    metric, gain, better = objective(record), Gain.of(found, record), (found.improvement or 0) > 0
    size, question = gap(abs(found.improvement or 0), metric.unit, gain.base), "By how much?"
    corrected = f" {record.selection.sentence}".rstrip() if record.selection else ""
    if found.total:
        verb = "save" if better else "lose"
        doubt = gain.tone == "plain" or _lacks_evidence(record)
        verb = f"May {verb}" if doubt else f"{capital(verb)}s" if record.selected else f"Would {verb}"
        share = f" That is {size} of the {metric.label}." if gain.base else ""
        return Answer(question, f"{verb} {number(abs(found.total))}", _money(record, found) + share + corrected)
    if not found.improvement or metric.best is not None:
        short = capital(gain.worded(found.improvement))
    elif gain.base and is_error(record):
        short = f"{size} {'less' if better else 'more'} error"
    else:
        short = f"{capital(metric.label)} {'up' if better == metric.higher_is_better else 'down'} by {size}"
    ours, theirs = record.scores[found.candidate][record.metric], found.reference_value
    own, other = (score(value, metric.unit, digits([ours, theirs])) for value in (ours, theirs))
    reference = called(record, found.reference)
    detail = f"It is {own} with {called(record, found.candidate)} and {other} with {reference}."
    if found.partial:  # the candidate's own score is on other rows
        detail = f"The comparison is with {reference}, on the {plural(found.rows, 'row')} that both have."
    if record.trading and "pnl" in record.metrics and record.metric != "pnl" and not found.partial:
        own, other = (score(record.scores[model]["pnl"], "share") for model in (found.candidate, found.reference))
        detail += f" The {record.metrics['pnl'].label} is {own} against {other}."
    return Answer(question, short, f"{meaning(record)} {detail}{corrected}".strip())


def _how_sure(record: Record, found: Comparison) -> Answer:
    gain, question = Gain.of(found, record), "How sure?"
    if found.low is None or found.high is None:
        return Answer(question, "Too little evidence", "There is not enough data to tell a real difference from luck.")
    if found.low == found.high:
        return Answer(question, "The same throughout", "The difference did not vary over the test.")
    unclear = "Not clearly different" if record.verdict == "accept" else "Could be chance"
    short = {"good": "Clearly better", "bad": "Clearly worse"}.get(gain.tone, unclear)
    if gain.tone != "plain" and _lacks_evidence(record):
        short = short.replace("Clearly", "Looks") + ", so far"
    ends = sorted((found.low, gain.high or 0), reverse=gain.tone == "bad")
    first, second = map(gain.worded, ends)
    first = first if gain.tone == "plain" else first.rpartition(" ")[0]
    sure, model = confidence(record.protocol.alpha), called(record, found.candidate)
    detail = f"With {sure} confidence, {model} is between {first} and {second}"
    if found.total and found.improvement:
        first, second = (number(abs(end * found.total / found.improvement)) for end in ends)
        sums = {"good": f"a saving of {first} to {second}", "bad": f"a loss of {first} to {second}"}
        detail += ": " + sums.get(gain.tone, f"from a loss of {first} to a saving of {second}")
    return Answer(question, short, detail + ".")


def _why(record: Record) -> Answer:
    outcome = focus_outcome(record)
    passed, count = sum(check.status == "pass" for check in outcome.checks), len(outcome.checks)
    if binding := next((check for check in outcome.checks if check.name == outcome.binding), None):
        rejected = outcome.verdict == "reject"
        short = _OBSTACLES[binding.kind][not rejected]
        detail = f'It {"fails" if rejected else "has not yet passed"} the check "{binding.name}".'
        if count > 1:
            detail += f" It passes {passed} of {count}."
    elif passed < count:
        short, detail = "A near miss, allowed", "The policy lets it through, on a condition that is listed below."
    else:
        kinds = {check.kind for check in outcome.checks}
        short = {1: "Passes its check", 2: "Passes both checks"}.get(count, f"Passes all {count} checks")
        detail = f"It {joined([words for kind, words in _MERITS.items() if kind in kinds])}."
    if len(record.outcomes) > 1:
        accepted = sum(other.verdict == "accept" for other in record.outcomes)
        how_many = {0: "none", len(record.outcomes): "all"}.get(accepted, f"{accepted:,}")
        detail += f" Of the {len(record.outcomes):,} candidates, {how_many} qualified."
    return Answer("Why?", short, detail)


def _gauge(record: Record, found: Comparison) -> Intervals:
    gain = Gain.of(found, record)
    span = gain.span(f"{called(record, found.candidate)} against {called(record, found.reference)}")
    axis = f"← worse · {gain_unit(record, bool(gain.base))} · better →"
    return Intervals(axis, [span], gain.suffix, bar_marks(record, found, gain))
