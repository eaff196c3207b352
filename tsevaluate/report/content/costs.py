"""What the cost is made of, and whether the verdict depends on the rates."""

from collections.abc import Iterator

from msgspec.structs import asdict

from tsevaluate.decision.results.record import CostRatio, Record
from tsevaluate.decision.results.wording import number
from tsevaluate.report.blocks import VERDICT_TONES, Bars, Exhibit, Intervals, Quantity, Row, Stack, Tone
from tsevaluate.report.content.phrases import Gain, called, capital, gain_axis, interval_heading, lead, objective, score
from tsevaluate.report.content.standings import is_pinned, tag_of

_COST = Quantity("Cost", "money per series and period")


def costs(record: Record) -> Iterator[Exhibit]:
    yield from stacked_scores(
        record, "cost_split", "Shortage against excess", {"shortage_cost": "bad", "excess_cost": "muted"}
    )
    if record.stock:
        tones: dict[str, Tone] = {"shortage_cost": "bad", "holding_cost": "muted"}
        tones |= {"order_cost": "reference"} if "order_cost" in record.metrics else {}
        yield from stacked_scores(record, "stock_costs", "What each model pays for", tones)
    if record.breakdown and record.breakdown.cost_ratios:
        yield _ratios(record, record.breakdown.cost_ratios, record.breakdown.reference)


def stacked_scores(
    record: Record, key: str, title: str, tones: dict[str, Tone], axis: Quantity = _COST, legend: str = ""
) -> Iterator[Exhibit]:
    """Scores that add up to a whole, stacked for each model."""
    if not tones.keys() <= record.metrics.keys():
        return
    labels, rows, stacks = [capital(record.metrics[name].label) for name in tones], [], []
    for line in record.leaderboard:
        values, pinned = {name: record.scores[line.model][name] for name in tones}, is_pinned(record, line)
        shown = dict(zip(labels, (score(value, "data") for value in values.values()), strict=True))
        rows.append(Row({"Model": line.model, **shown}, {"model": line.model, **values}, pinned=pinned))
        heights = [value or 0 for value in values.values()]
        addition = f"{' + '.join(shown.values())} = {score(sum(heights), 'data')}"
        stacks.append(Stack(line.model, heights, addition, tag_of(record, line), pinned))
    chart = Bars(axis, dict(zip(labels, tones.values(), strict=True)), stacks)
    yield Exhibit(key, title, rows, legend=legend, chart=chart)


def _ratios(record: Record, ratios: list[CostRatio], reference: str) -> Exhibit:
    found, rows, spans = lead(record), [], []
    relative = bool(found and found.relative) and all(case.reference_value for case in ratios)
    rates = record.costs.rates if record.costs else {}
    short, over = rates.get("shortage_cost"), rates.get("excess_cost")
    given = short / over if isinstance(short, float) and isinstance(over, float) and over else None
    for case in ratios:
        base = case.reference_value if relative else None
        gain = Gain(case.improvement, case.low, case.high, objective(record).unit, base)
        label = f"{number(case.ratio)} to 1" + (" (as given)" if case.ratio == given else "")
        tone = VERDICT_TONES[case.verdict]
        shown = {"Shortage to excess": label, "Improvement": gain.text, interval_heading(record): gain.interval}
        rows.append(Row({**shown, "Verdict": case.verdict}, asdict(case), tone))
        spans.append(gain.span(label, case.verdict, tone))
    steady = "is the same at every" if len({case.verdict for case in ratios}) == 1 else "depends on the"
    return Exhibit(
        "cost_ratios",
        "If a shortage cost more, or less",
        rows,
        caption=f"The verdict against {called(record, reference)} {steady} ratio.",
        legend='At "4 to 1", a unit short costs four times as much as a unit left over. Only the cost is judged.',
        chart=Intervals(gain_axis(record, relative, reference), spans, marks={"no difference": 0.0}),
    )
