"""Each model's result, and the improvement on each reference."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Comparison, Record, Standing
from tsevaluate.decision.results.wording import known, number
from tsevaluate.report.blocks import Exhibit, Intervals, Number, Row, Span, Tone
from tsevaluate.report.content import phrases
from tsevaluate.report.content.phrases import Gain, called, capital, interval_heading, objective, placed, score
from tsevaluate.report.content.summary import bar_marks

_WHOLE_FIELD, _LEADERS = 50, 15  # a field too large to show whole is shown by its leaders


def is_pinned(record: Record, line: Standing) -> bool:
    return line.role != "candidate" or line.model == record.focus


def tone_of(record: Record, line: Standing) -> Tone:
    tones: dict[str, Tone] = {"incumbent": "reference", "baseline": "muted"}
    return "focus" if line.model == record.focus else tones.get(line.role, "plain")


def role_of(record: Record, line: Standing) -> str:
    if record.advice and line.model == record.recommended:
        return f"{line.role}, recommended"
    return "selected" if line.model == record.selected else line.role


def tag_of(record: Record, line: Standing) -> str:
    """On a chart, a model with no tag is a candidate."""
    return role_of(record, line).removeprefix("candidate").removeprefix(", ")


def standings(record: Record) -> Iterator[Exhibit]:
    yield _leaderboard(record)
    if len(record.metrics) > 1:
        yield _scores(record)


def _leaderboard(record: Record) -> Exhibit:
    metric, rows, spans = objective(record), [], []
    significant = phrases.digits([line.value for line in record.leaderboard])
    heading = capital(metric.label) if len(metric.label) <= 10 else "Score"
    bounded = any(known(line.low, line.high) for line in record.leaderboard)
    for line in record.leaderboard:
        value, low, high = (score(end, metric.unit, significant) for end in (line.value, line.low, line.high))
        interval = Number(f"{low} to {high}" if known(line.low, line.high) and line.low != line.high else "")
        contends, tone, pinned = bounded and line.in_confidence_set, tone_of(record, line), is_pinned(record, line)
        partial = f"{line.rows:,} rows only" if line.partial else ""
        shown = {"Model": line.model, "Role": role_of(record, line), heading: value}
        shown |= {
            interval_heading(record): interval,
            "May be best": "yes" * contends,
            "Rows": partial.replace(" rows", ""),
        }
        rows.append(Row(shown, {"model": line.model, "metric": record.metric, **asdict(line)}, tone, pinned))
        tag = ", ".join(filter(None, [tag_of(record, line), "may be best" * contends, partial]))
        ends = (placed(end, metric.unit) for end in (line.value, line.low, line.high))
        spans.append(
            Span(line.model, *ends, text=value, detail=interval, tag=tag, tone=tone, hollow=not contends, pinned=pinned)
        )
    most = len(rows) if len(rows) <= _WHOLE_FIELD else _LEADERS
    axis = f"{capital(metric.label)} ({phrases.direction(metric)})"
    return Exhibit(
        "leaderboard",
        f"Models by {metric.label} ({phrases.direction(metric)})",
        rows,
        caption="A score on fewer rows is not comparable, so such a model is ranked and tested on the rows that it "
        "shares with the others. One that skips rows, or has under half of them, comes last."
        * any(line.partial and line.role != "baseline" for line in record.leaderboard),
        legend=(
            f"Each line is a {interval_heading(record)}. A filled dot is in the confidence set: the data cannot rule "
            "it out as the best. Lines can overlap where a difference is sure, since models share good and bad periods."
        )
        * bounded,
        chart=Intervals(axis, spans, phrases.suffix(metric.unit), most=most),
        at_once=most,
    )


def _scores(record: Record) -> Exhibit:
    rows, metrics = [], {name: about for name, about in record.metrics.items() if not about.covers}
    for line in record.leaderboard:
        scores = record.scores[line.model]
        shown = {capital(about.label): score(scores[name], about.unit) for name, about in metrics.items()}
        data = {"model": line.model, **scores}
        rows.append(Row({"Model": line.model, **shown}, data, tone_of(record, line), is_pinned(record, line)))
    return Exhibit("scores", "Other measures", rows)


def improvements(record: Record) -> Iterator[Exhibit]:
    focus, lead = called(record, record.focus), phrases.lead(record)
    own = [found for found in record.comparisons if found.candidate == record.focus]
    yield _against(record, own, "comparisons", "reference", f"How {focus} compares with each reference")
    yield Exhibit("comparisons", "", [Row({}, asdict(c)) for c in record.comparisons if c not in own], form="data")
    field = [found for found in record.comparisons if lead and found.reference == lead.reference]
    if lead and len(field) > 1:
        field.sort(key=lambda found: (found.improvement is None, -(found.improvement or 0)))
        title = f"How each candidate compares with {called(record, lead.reference)}"
        yield _against(record, field, "field", "candidate", title)
    rivals = sorted(record.rivals, key=lambda found: (found.improvement is None, found.improvement or 0))
    yield _against(record, rivals, "rivals", "rival", f"How {focus} compares with its nearest rivals")


def _against(record: Record, comparisons: Sequence[Comparison], key: str, by: str, title: str) -> Exhibit:
    relative, rows, spans = all(found.relative for found in comparisons), [], []
    marks = {"no difference": 0.0}
    for found in comparisons:
        gain, name = Gain.of(found, record, relative), found.candidate if by == "candidate" else found.reference
        pinned = by == "reference" or name == record.focus
        partial = f"{found.rows:,} rows only" if found.partial else ""
        role = "" if by != "reference" else "incumbent" if name == record.incumbent else "baseline"
        shown = {capital(by): name, "Improvement": gain.text, interval_heading(record): gain.interval}
        shown["Saving in all"] = Number("" if found.total is None else number(found.total))
        shown["p-value"] = Number("" if found.pvalue is None else _p(found.pvalue))
        rows.append(Row({**shown, "Rows": partial.replace(" rows", "")}, asdict(found), pinned=pinned))
        spans.append(gain.span(name, ", ".join(filter(None, [role, partial])), pinned=pinned))
        if pinned:
            marks |= bar_marks(record, found, gain)
    most = {"rivals": 5, "field": 20}.get(key)
    chart = Intervals(f"Improvement in {objective(record).label}", spans, "%" * relative, marks, most or len(spans))
    legend = "Right of the line is better. A filled dot means that the whole interval lies on one side."
    legend *= key == "comparisons"  # once is enough
    return Exhibit(key, title, rows, legend=legend, chart=chart, at_once=most)


def _p(pvalue: float) -> str:
    return "< 0.001" if pvalue < 0.001 else f"{pvalue:.3f}"
