"""The first screen: replace or not, by how much, how sure, and why, in plain words."""

from tsevaluate.decision.results.record import Comparison, Outcome, Record
from tsevaluate.decision.results.wording import confidence, gap, joined, known, number, plural
from tsevaluate.report.blocks import VERDICT_TONES, Answer, Card, Intervals, Summary, sentences
from tsevaluate.report.content.events import alarms_card
from tsevaluate.report.content.kinds import wording_of
from tsevaluate.report.content.next_steps import combinations_card, segments_card
from tsevaluate.report.content.phrases import (
    Gain,
    called,
    capital,
    digits,
    gain_axis,
    lead,
    money_per_unit,
    money_range,
    objective,
    score,
    subject,
)
from tsevaluate.report.content.stock import for_a_year, how_costed, stock_card
from tsevaluate.report.content.terms import baselines_explained, is_error, measures_explained
from tsevaluate.report.content.trading import account_card

# By the kind of check: where it rejects, and where it is in doubt.
_OBSTACLES = {
    "constraint": ("Breaks a limit", "A limit is in doubt"),
    "objective": ("Not good enough", "Not proven yet"),
    "baseline": ("A simple rule does better", "No proven edge on a simple rule"),
    "evidence": ("The evidence is against it", "Evidence is missing"),
}
_MERITS = {
    "objective": "does well enough against the model in use",
    "baseline": "beats simple rules of thumb",
    "constraint": "stays within every limit",
}


def summary(record: Record) -> Summary:
    cards = [
        account_card(record),
        _verdict_card(record),
        stock_card(record),
        alarms_card(record),
        segments_card(record),
        combinations_card(record),
    ]
    return Summary(
        title=record.policy.get("name") or wording_of(record).title,
        status=record.verdict.capitalize(),
        tone=VERDICT_TONES[record.verdict],
        headline=record.headline,
        reason=f"{advice(record)} {record.reason}".strip(),
        cards=[card for card in cards if card],
        outlook=record.outlook.sentence if record.outlook else "",
        risks=sentences("risks", "Risks that remain", record.risks),
        scope=f"{wording_of(record).scope(record)} {how_costed(record)}".strip(),
    )


def advice(record: Record) -> str:
    """Why to switch to a model that the verdict does not speak of, and what that is. Empty for any other advice."""
    if not record.advice or record.recommended == record.focus:
        return ""
    rules = [f"It is a simple rule: {rule}." for rule in baselines_explained(record, [record.recommended or ""])]
    return " ".join(filter(None, [record.advice, *rules, _saved_by_advice(record)]))


def _saved_by_advice(record: Record) -> str:
    """The difference of two total costs on the leaderboard, where both are on all the rows."""
    costs = {line.model: line.value for line in record.leaderboard if not line.partial}
    new, old, count = costs.get(record.recommended or ""), costs.get(record.incumbent or ""), money_per_unit(record)
    if new is None or old is None or not count:
        return ""
    return f"In all, it would have saved {number((old - new) * count)}."


def focus_outcome(record: Record) -> Outcome:
    return next(outcome for outcome in record.outcomes if outcome.candidate == record.focus)


def bar_marks(record: Record, found: Comparison, gain: Gain) -> dict[str, float]:
    """No difference, and the policy's bar where that lies elsewhere."""
    limits = (check.limit for check in focus_outcome(record).checks if check.kind == "objective")
    limit = gain.placed(next(limits, None)) if found.reference == record.incumbent else None
    return {"no difference": 0.0, **({"the policy's bar": limit} if limit else {})}


def _verdict_card(record: Record) -> Card:
    if (found := lead(record)) is None:
        return Card([_why(record)])
    answers = [_how_much(record, found), _how_sure(record, found), _why(record)]
    in_brief = " ".join(filter(None, [_money(record, found), for_a_year(record), _corrected(record)]))
    return Card(answers, _gauge(record, found) if known(found.low, found.high) else None, in_brief)


def _lacks_evidence(record: Record) -> bool:
    return any(check.kind == "evidence" and check.status != "pass" for check in focus_outcome(record).checks)


def _money(record: Record, found: Comparison) -> str:
    if not found.total:
        return ""
    result = f"{'saved' if found.total > 0 else 'lost'} {number(abs(found.total))}"
    ours, theirs = called(record, found.candidate), called(record, found.reference)
    return f"Over the whole test, {ours} would have {result} against {theirs}."


def _corrected(record: Record) -> str:
    return record.selection.sentence if record.selection else ""


def _how_much(record: Record, found: Comparison) -> Answer:
    short, detail = _in_money(record, found) if found.total else _in_scores(record, found)
    question = f"And how does {called(record, record.focus)} do?" if advice(record) else "By how much?"
    return Answer(question, short, " ".join(filter(None, [*detail, _corrected(record)])))


def _in_money(record: Record, found: Comparison) -> tuple[str, list[str]]:
    """A few words on the difference, and the sentences below them."""
    gain, total = Gain.of(found, record), found.total or 0
    verb = "save" if total > 0 else "lose"
    if gain.tone == "plain" or _lacks_evidence(record):
        verb = f"May {verb}"
    else:
        verb = f"{capital(verb)}s" if record.selected else f"Would {verb}"
    share = ""
    if gain.base and gain.value:
        size, whole = gap(abs(gain.value), gain.unit, gain.base), number(gain.base * total / gain.value)
        share = f"That is {size} of the {whole} that {called(record, found.reference)} costs."
    return f"{verb} {number(abs(total))}", [_money(record, found), share, for_a_year(record)]


def _in_scores(record: Record, found: Comparison) -> tuple[str, list[str]]:
    """As `_in_money`, where no costs were given."""
    metric, gain, improvement = objective(record), Gain.of(found, record), found.improvement or 0
    size, better = gap(abs(improvement), metric.unit, gain.base), improvement > 0
    if not improvement or metric.best is not None:
        short = capital(gain.worded(improvement))
    elif gain.base and is_error(record):
        short = f"{size} {'less' if better else 'more'} error"
    else:
        short = f"{capital(metric.label)} {'up' if better == metric.higher_is_better else 'down'} by {size}"
    return short, [measures_explained(record, [record.metric]), _both_scores(record, found)]


def _both_scores(record: Record, found: Comparison) -> str:
    """The two scores whose difference is the improvement."""
    metric, theirs = objective(record), found.reference_value
    ours, reference = record.scores[found.candidate][record.metric], called(record, found.reference)
    shared = f", on the {plural(found.rows, 'row')} that both have" if found.partial else ""
    if found.partial:  # the leaderboard's scores are on other rows
        if metric.best is not None or theirs is None or found.improvement is None:
            return f"The comparison is with {reference}{shared}."
        ours = theirs + found.improvement if metric.higher_is_better else theirs - found.improvement
    own, other = (score(value, metric.unit, digits([ours, theirs])) for value in (ours, theirs))
    return f"It is {own} with {called(record, found.candidate)} and {other} with {reference}{shared}."


def _how_sure(record: Record, found: Comparison) -> Answer:
    gain, question = Gain.of(found, record), "How sure?"
    if gain.low is None or gain.high is None:
        return Answer(question, "Too little evidence", "There is not enough data to tell a real difference from luck.")
    if found.low == found.high:
        return Answer(question, "The same throughout", "The difference did not vary over the test.")
    unclear = "Not clearly different" if record.verdict == "accept" else "Could be chance"
    short = {"good": "Clearly better", "bad": "Clearly worse"}.get(gain.tone, unclear)
    if gain.tone != "plain" and _lacks_evidence(record):
        short = short.replace("Clearly", "Looks") + ", so far"
    sure, model = confidence(record.protocol.alpha), called(record, found.candidate)
    detail = f"With {sure} confidence, {model} is between {gain.worded(gain.low)} and {gain.worded(gain.high)}"
    if found.total and found.improvement:
        detail += ": " + money_range(*(end * found.total / found.improvement for end in (gain.low, gain.high)))
    elif not gain.base:
        detail += f" in {objective(record).label}"
    return Answer(question, short, detail + ".")


def _why(record: Record) -> Answer:
    outcome = focus_outcome(record)
    passed, count = sum(check.status == "pass" for check in outcome.checks), len(outcome.checks)
    if binding := next((check for check in outcome.checks if check.name == outcome.binding), None):
        rejected = outcome.verdict == "reject"
        short = _OBSTACLES[binding.kind][not rejected]
        detail = f'It {"fails" if rejected else "has not yet passed"} the check "{binding.name}".'
        if count > 1:
            detail += f" It passes {passed} of the {count} checks."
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
    span = gain.span(f"{subject(record, found.candidate)} against {called(record, found.reference)}")
    axis = gain_axis(record, bool(gain.base), found.reference, name="← worse · better →")
    return Intervals(axis, [span], marks=bar_marks(record, found, gain))
