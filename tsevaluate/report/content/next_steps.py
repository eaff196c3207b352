"""What to do beyond replacing or keeping: a verdict for each segment, and combinations."""

from collections.abc import Iterator

from tsevaluate.decision.results.record import Combined, Record, SegmentVerdict, SegmentVerdicts
from tsevaluate.decision.results.wording import a, joined, percent
from tsevaluate.report.blocks import VERDICT_TONES, Answer, Card, Exhibit, Intervals, Number, Row, Tone
from tsevaluate.report.content.phrases import (
    Gain,
    called,
    capital,
    gain_axis,
    interval_heading,
    objective,
    some_of,
    subject,
)

_EVERYWHERE = {
    "accept": ("Yes", "is better"),
    "reject": ("No", "is not better"),
    "inconclusive": ("Not shown", "is not shown to be better"),
}
_ON_AVERAGE = {"accept": "it is accepted", "reject": "it is rejected", "inconclusive": "the result is inconclusive"}
OBSTACLE = "Not accepted, as it"  # the heading over what kept a sure gain from being accepted
_MOST_MEMBERS = 6  # of a combination, in a sentence; its table has them all
_MOST_DRAWN = 48  # segments; enough for every half hour of a day


def next_steps(record: Record) -> Iterator[Exhibit]:
    if record.by_segment:
        yield _segments(record, record.by_segment)
    if record.combinations:
        yield _combinations(record)
    yield from (_weights(record, line) for line in record.combinations if line.shown)


def _gain(record: Record, line: SegmentVerdict | Combined) -> Gain:
    return Gain(line.improvement, line.low, line.high, objective(record).unit, line.base)


def segments_card(record: Record) -> Card | None:
    """Where to switch, where not to, and whether the candidate is better everywhere."""
    if (found := record.by_segment) is None:
        return None
    column, lines, reference = found.column, _in_order(found), called(record, found.reference)
    accepted, rejected, undecided = ([line for line in lines if line.verdict == verdict] for verdict in VERDICT_TONES)
    switch = f"No {column}, taken alone, shows a clear gain on {reference}."
    if accepted:
        winners = some_of(list(dict.fromkeys(called(record, line.recommended) for line in accepted)))
        switch = f"Judged one by one, the switch to {winners} is proven for {_named(column, accepted)}."
    exceptions = [f"The switch is rejected for {_named(column, rejected)}."] if rejected else []
    others, usual = list(exceptions), []
    if undecided:
        others.append(f"There is too little evidence on {_named(column, undecided)}, taken alone.")
    if any(line.recommended != found.reference for line in undecided):
        usual.append(f"Without a verdict of its own, {a(column)} follows the overall advice.")
    short, finding = _EVERYWHERE[found.everywhere]
    everywhere = (
        f"{subject(record, found.candidate)} {finding} than {reference} for every {column}. "
        f"For all of them together, {_ON_AVERAGE[found.on_average]}."
    )
    answers = [Answer("Where is the gain proven?", f"{len(accepted):,} of {len(lines):,}", switch)]
    if others:
        counts = {"rejected": len(rejected), "inconclusive": len(undecided)}
        how_many = joined([f"{count:,} {word}" for word, count in counts.items() if count])
        answers.append(Answer("And the others?", how_many, " ".join([*others, *usual])))
    answers.append(Answer("Better everywhere?", short, everywhere))
    return Card(answers, in_brief=" ".join([switch, *exceptions, *usual]))


def _named(column: str, lines: list[SegmentVerdict]) -> str:
    return f"{column} {some_of([line.label for line in lines])}"


def _in_order(found: SegmentVerdicts) -> list[SegmentVerdict]:
    """Horizons stay in order. Of other segments, those with a verdict come first."""
    from natsort import natsorted

    if found.column == "horizon":
        return found.segments
    return natsorted(found.segments, key=lambda line: (line.verdict == "inconclusive", line.label))


def _segments(record: Record, found: SegmentVerdicts) -> Exhibit:
    column, lines, rows, spans = found.column, _in_order(found), [], []
    several = len({line.candidate for line in lines} | {record.focus}) > 1
    for line in lines:
        gain, tone = _gain(record, line), VERDICT_TONES[line.verdict]
        shown = {capital(column): line.label, "Verdict": line.verdict, "Use": line.recommended}
        shown |= {"Best candidate": line.candidate if several else "", "Improvement": gain.text}
        shown |= {interval_heading(record): gain.interval, OBSTACLE: line.obstacle}
        data = {"segment": line.label, "verdict": line.verdict, "recommended": line.recommended}
        figures = ("candidate", "improvement", "low", "high", "rows", "obstacle")
        rows.append(Row(shown, data | {name: getattr(line, name) for name in figures}, tone))
        spans.append(gain.span(line.label, f"{line.candidate}: {line.verdict}" if several else line.verdict, tone))
    relative = {bool(line.base) for line in lines if line.improvement is not None}
    chart = None
    if len(relative) == 1:  # percentages and plain differences cannot share an axis
        axis = gain_axis(record, relative.pop(), found.reference)
        chart = Intervals(axis, spans, marks={"no difference": 0}, most=_MOST_DRAWN)
    return Exhibit(
        "verdicts",
        f"A verdict for each {column}",
        rows,
        caption=f"Each {column} is judged on its own rows, against {called(record, found.reference)}.",
        legend=f"The intervals are widened so that all {len(lines):,} hold together: a lucky {column} is not accepted.",
        chart=chart,
    )


def combinations_card(record: Record) -> Card | None:
    """Whether a combination beats the best single model, and if it is recommended, how to make it."""
    if not record.combinations:
        return None
    line = next((own for own in record.combinations if own.shown), record.combinations[0])
    gain, best = _gain(record, line), f"the best single model, {called(record, line.best_single)}"
    interval = f" (improvement {gain.text}, {interval_heading(record)} {gain.interval})" if gain.interval else ""
    result = f"{line.name} is {gain.worded(gain.value)} than {best}{interval}."
    if not any(own.wins for own in record.combinations):
        finding = f"No combination of the models clearly beats {best}."
        detail = f"{finding} The nearest, {line.name}, is {gain.worded(gain.value)}{interval}."
        return Card([Answer("Does combining help?", "Not clearly", detail)], in_brief=finding)
    answers = [Answer("Does combining help?", "Yes" if line.wins else "Some do", f"The combination {result}")]
    if line.name == record.recommended and line.weights:
        answers.append(Answer("How to combine?", capital(line.name), f"From now on, use {_recipe(line)}."))
    return Card(answers, in_brief=" ".join(answer.detail for answer in answers))


def _recipe(line: Combined) -> str:
    if line.by:
        return f"the model that has done best for each {line.by}, as the routing table lists them"
    weights = sorted(zip(line.weights[0], line.members, strict=True), key=lambda pair: -pair[0])
    return some_of([f"{percent(weight)} of {model}" for weight, model in weights if weight], _MOST_MEMBERS)


def _combinations(record: Record) -> Exhibit:
    rows, spans, best = [], [], record.combinations[0].best_single
    for line in record.combinations:
        gain = _gain(record, line)
        shown = {"Combination": line.name, "Improvement": gain.text, interval_heading(record): gain.interval}
        shown["Clearly better"] = "yes" if line.wins else "no"
        figures = ("name", "method", "by", "best_single", "improvement", "low", "high", "wins")
        tone: Tone = "focus" if line.name == record.recommended else "plain"
        rows.append(Row(shown, {name: getattr(line, name) for name in figures}, tone))
        spans.append(gain.span(line.name, "recommended" if line.name == record.recommended else ""))
    axis = gain_axis(record, any(line.base for line in record.combinations), best)
    return Exhibit(
        "combinations",
        f"Combinations against the best single model, {best}",
        rows,
        caption="Each was made without hindsight, from the errors known on each forecast date. Only one that is "
        "clearly better becomes a candidate.",
        chart=Intervals(axis, spans, marks={"no difference": 0}),
    )


def _weights(record: Record, line: Combined) -> Exhibit:
    """A row for each segment where the best model is taken, and otherwise one for each model."""
    rows = []
    for segment, weights in zip(line.segments or [""], line.weights, strict=True):
        for model, weight in zip(line.members, weights, strict=True):
            if weight:
                shown = {capital(line.by): segment} if line.by else {}
                shown |= {"Model": model, "Weight": Number(percent(weight))}
                data = {"segment": segment} if line.by else {}
                rows.append(Row(shown, {**data, "model": model, "weight": weight}))
    what = "Routing" if line.by else "Weights"
    if line.name == record.recommended:
        return Exhibit("weights", f"{what} from now on: {line.name}", rows)
    caption = "It is the best combination, but is not recommended."
    return Exhibit("weights", f"{what} of {line.name}", rows, caption=caption)
