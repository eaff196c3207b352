"""What to do beyond replacing or keeping: a verdict for each segment, and combinations."""

from collections import Counter
from collections.abc import Iterator

from tsevaluate.decision.results.record import Combined, Record, SegmentVerdict, SegmentVerdicts
from tsevaluate.decision.results.wording import joined, percent
from tsevaluate.report.blocks import VERDICT_TONES, Exhibit, Intervals, Number, Row, Tone
from tsevaluate.report.content.phrases import Gain, capital, interval_heading, objective

_EVERYWHERE = {"accept": "is better", "reject": "is not better", "inconclusive": "is not shown to be better"}
_MOST_DRAWN = 48


def next_steps(record: Record) -> Iterator[Exhibit]:
    if record.by_segment:
        yield _segments(record, record.by_segment)
    if record.combinations:
        yield _combinations(record)
    yield from (_weights(record, line) for line in record.combinations if line.shown)


def _gain(record: Record, line: SegmentVerdict | Combined) -> Gain:
    return Gain(line.improvement, line.low, line.high, objective(record).unit, line.base)


def _segments(record: Record, found: SegmentVerdicts) -> Exhibit:
    column, rows, spans = found.column, [], []
    several = len(record.outcomes) > 1
    # Horizons stay in order. Of other segments, those with a verdict come first.
    lines = sorted(found.segments, key=lambda line: column != "horizon" and line.verdict == "inconclusive")
    for line in lines:
        gain, tone = _gain(record, line), VERDICT_TONES[line.verdict]
        shown = {capital(column): line.label, "Verdict": line.verdict, "Use": line.recommended}
        shown |= {"Best candidate": line.candidate if several else "", "Gain": gain.text}
        shown |= {interval_heading(record): gain.interval, "But it": line.obstacle}
        data = {"segment": line.label, "verdict": line.verdict, "recommended": line.recommended}
        figures = ("candidate", "improvement", "low", "high", "rows", "obstacle")
        rows.append(Row(shown, data | {name: getattr(line, name) for name in figures}, tone))
        spans.append(gain.span(line.label, f"{line.verdict} {line.candidate}" if several else line.verdict, tone))
    counts = Counter(line.verdict for line in lines)
    tally = joined([f"{verdict} for {counts[verdict]:,}" for verdict in VERDICT_TONES if counts[verdict]])
    caption = (
        f"One by one: {tally}. As a single claim, {found.candidate} {_EVERYWHERE[found.everywhere]} than "
        f"{found.reference} "
        f"{'at' if column == 'horizon' else 'in'} every {column} ({found.everywhere}). On average the verdict is "
        f"{found.on_average}."
    )
    alike = len({line.base is None for line in lines if line.improvement is not None}) == 1
    axis = f"Improvement in {objective(record).label} on {found.reference}"
    suffix = "%" if any(line.base for line in lines) else ""
    return Exhibit(
        "verdicts",
        f"A verdict for each {column}",
        rows,
        caption=caption,
        legend="The intervals hold for all the lines and candidates together.",
        chart=Intervals(axis, spans, suffix, {"no difference": 0}, _MOST_DRAWN) if alike else None,
    )


def _combinations(record: Record) -> Exhibit:
    rows, best = [], record.combinations[0].best_single
    for line in record.combinations:
        gain = _gain(record, line)
        shown = {"Combination": line.name, "Gain": gain.text, interval_heading(record): gain.interval}
        shown["Beats it"] = "yes" if line.wins else "no"
        figures = ("name", "method", "by", "best_single", "improvement", "low", "high", "wins")
        tone: Tone = "focus" if line.name == record.recommended else "plain"
        rows.append(Row(shown, {name: getattr(line, name) for name in figures}, tone))
    caption = "Each used only the errors known at each origin. Only those that beat it go on to be judged."
    return Exhibit("combinations", f"Combinations against the best single model, {best}", rows, caption=caption)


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
    title = f"{'Routing' if line.by else 'Weights'} from now on: {line.name}"
    caption = "" if line.name == record.recommended else "It is the best combination, but is not recommended."
    return Exhibit("weights", title, rows, caption=caption)
