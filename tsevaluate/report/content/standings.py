"""Each model's result, and the improvement on each reference."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Comparison, Record, Standing
from tsevaluate.decision.results.wording import known, number
from tsevaluate.report.blocks import Exhibit, Intervals, Number, Row, Span, Tone
from tsevaluate.report.content import phrases
from tsevaluate.report.content.kinds import wording_of
from tsevaluate.report.content.phrases import Gain, called, capital, interval_heading, objective, placed, score
from tsevaluate.report.content.summary import bar_marks
from tsevaluate.report.content.terms import baselines_explained, measures_explained

_MOST_SHOWN_WHOLE, _LEADERS = 50, 15  # models; a longer leaderboard shows only its leaders
_FEWEST_ORIGINS = 4  # with fewer, an interval is over four standard errors wide each way, and rules out almost nothing
_FAR_BEHIND = 1.5  # times the leader's error
_LONGEST_HEADING = 10  # characters; an objective with a longer name heads its column as "Score"
_MOST_RIVALS, _MOST_CANDIDATES = 5, 20  # that are drawn
_FEWER_ROWS = (
    "Some models forecast fewer rows, so their scores cannot be set against the others here. They are ranked and "
    "tested on the rows that they share. One that skips rows, or has under half of them, comes last."
)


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
    if line.role != "candidate":
        return role_of(record, line)
    if record.advice and line.model == record.recommended:
        return "recommended"
    return "selected" if line.model == record.selected else ""


def standings(record: Record) -> Iterator[Exhibit]:
    yield _leaderboard(record)
    if len(record.metrics) > 1:
        yield _scores(record)


def _leaderboard(record: Record) -> Exhibit:
    metric, rows, spans = objective(record), [], []
    significant = phrases.digits([line.value for line in record.leaderboard])
    heading = capital(metric.label) if len(metric.label) <= _LONGEST_HEADING else "Score"
    may_be_best, money = _may_be_best(record), phrases.money_per_unit(record)
    for line in record.leaderboard:
        value, low, high = (score(end, metric.unit, significant) for end in (line.value, line.low, line.high))
        interval = Number(f"{low} to {high}" if known(line.low, line.high) and line.low != line.high else "")
        tone, pinned, contends = tone_of(record, line), is_pinned(record, line), may_be_best.get(line.model, "")
        partial = f"{line.rows:,} rows only" if line.partial else ""
        in_all = line.value * money if money and line.value is not None and not line.partial else None
        shown = {"Model": line.model, "Role": role_of(record, line), heading: value, interval_heading(record): interval}
        shown |= {
            "Total cost": Number("" if in_all is None else number(in_all)),
            "May be best": contends,
            "Rows": partial.replace(" rows", ""),
        }
        rows.append(Row(shown, {"model": line.model, "metric": record.metric, **asdict(line)}, tone, pinned))
        tag = ", ".join(filter(None, [tag_of(record, line), "may be best" if contends == "yes" else "", partial]))
        ends = (placed(end, metric.unit) for end in (line.value, line.low, line.high))
        hollow = bool(may_be_best) and contends != "yes"
        spans.append(
            Span(line.model, *ends, text=value, detail=interval, tag=tag, tone=tone, hollow=hollow, pinned=pinned)
        )
    most = len(rows) if len(rows) <= _MOST_SHOWN_WHOLE else _LEADERS
    partly_scored = any(line.partial and line.role != "baseline" for line in record.leaderboard)
    return Exhibit(
        "leaderboard",
        f"Models by {metric.label} ({phrases.direction(metric)})",
        rows,
        caption=_FEWER_ROWS if partly_scored else "",
        legend=_leaderboard_legend(record, bool(may_be_best)),
        chart=Intervals(phrases.score_axis(metric, wording_of(record).row), spans, most=most),
        at_once=most,
    )


def _may_be_best(record: Record) -> dict[str, str]:
    """A "yes" for each model that is close to the leader and not proved worse. Empty if the test can rule out little.

    A model can be far behind and still not proved worse, if its errors are erratic. It gets no mark.
    """
    protocol, leader = record.protocol, record.leaderboard[0].value
    too_few = protocol.unit == "origin" and protocol.origins < _FEWEST_ORIGINS
    if too_few or not any(known(line.low, line.high) for line in record.leaderboard):
        return {}
    is_loss = any(found.relative for found in record.comparisons)
    furthest = _FAR_BEHIND * leader if is_loss and leader else math.inf
    ruled_out = {line.value for line in record.leaderboard if not line.in_confidence_set}  # and so is a copy of one
    close = {line.model for line in record.leaderboard if line.value not in ruled_out and (line.value or 0) <= furthest}
    return {
        line.model: "yes"
        for line in record.leaderboard
        if line.in_confidence_set and line.model in (*close, record.recommended)
    }


def _leaderboard_legend(record: Record, marks_contenders: bool) -> str:
    legend = []
    if any(known(line.low, line.high) for line in record.leaderboard):
        legend.append(
            f"Each line is a {interval_heading(record)}. Two lines can overlap even where the difference is sure, "
            "since models share good and bad periods."
        )
    if marks_contenders:
        legend.append("A filled dot may be the best: it is not proved worse, and is near the leader or is advised.")
    else:
        legend.append("There is too little evidence to say which models may be the best.")
    if rules := baselines_explained(record, (line.model for line in record.leaderboard)):
        legend.append(f"Baselines are simple rules that a model should beat: {'; '.join(rules)}.")
    return " ".join(legend)


def _scores(record: Record) -> Exhibit:
    rows, metrics = [], {name: about for name, about in record.metrics.items() if not about.covers}
    for line in record.leaderboard:
        scores = record.scores[line.model]
        shown = {capital(about.label): score(scores[name], about.unit) for name, about in metrics.items()}
        data = {"model": line.model, **scores}
        rows.append(Row({"Model": line.model, **shown}, data, tone_of(record, line), is_pinned(record, line)))
    return Exhibit("scores", "Other measures", rows, legend=measures_explained(record, metrics))


def improvements(record: Record) -> Iterator[Exhibit]:
    focus, lead = called(record, record.focus), phrases.lead(record)
    own = [found for found in record.comparisons if found.candidate == record.focus]
    others = "the model in use and the baselines" if record.incumbent else "the baselines"
    yield _against(record, own, "comparisons", "reference", f"How {focus} compares with {others}")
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
        shown["p-value"] = Number("" if found.pvalue is None else _pvalue_text(found.pvalue))
        rows.append(Row({**shown, "Rows": partial.replace(" rows", "")}, asdict(found), pinned=pinned))
        spans.append(gain.span(name, ", ".join(filter(None, [role, partial])), pinned=pinned))
        if pinned:
            marks |= bar_marks(record, found, gain)
    most = {"rivals": _MOST_RIVALS, "field": _MOST_CANDIDATES}.get(key)
    axis = phrases.gain_axis(record, relative, comparisons[0].reference if by == "candidate" else None)
    chart = Intervals(axis, spans, marks=marks, most=most or len(spans))
    legend = "Right of zero is better. A filled dot is a clear difference: its whole interval lies on one side of zero."
    if key != "comparisons":  # once is enough
        return Exhibit(key, title, rows, chart=chart, at_once=most)
    return Exhibit(key, title, rows, caption=_how_it_adds_up(record), legend=legend, chart=chart)


def _how_it_adds_up(record: Record) -> str:
    """The sum that leads from the two models' costs to the total saving."""
    found, count = phrases.lead(record), phrases.money_per_unit(record)
    if not (found and count) or found.reference_value is None or found.improvement is None:
        return ""
    theirs, ours = found.reference_value, found.reference_value - found.improvement
    digits = 4 + max(0, math.ceil(math.log10(abs(theirs / found.improvement) or 1)))  # to keep four in the difference
    result, less, more = "saving" if ours < theirs else "loss", min(ours, theirs), max(ours, theirs)
    what = wording_of(record).row
    return (
        f"Each cost is an average for one {what}, and the test covers {number(count, 4)} of those, each counted once. "
        f"So the {result} against {called(record, found.reference)} is "
        f"({number(more, digits)} - {number(less, digits)}) x {number(count, 4)} = {number(abs(found.total or 0))}."
    )


def _pvalue_text(pvalue: float) -> str:
    return "< 0.001" if pvalue < 0.001 else f"{pvalue:.3f}"
