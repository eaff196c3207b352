"""Whether forecasts are as sure as they claim to be."""

from collections.abc import Iterator

from tsevaluate.decision.results.record import Record
from tsevaluate.decision.results.wording import known, percent
from tsevaluate.report.blocks import Exhibit, Line, Plot, Plots, Quantity, Row, Tone
from tsevaluate.report.content.costs import stacked_scores
from tsevaluate.report.content.events import calibration
from tsevaluate.report.content.phrases import lead, placed, score
from tsevaluate.report.content.standings import is_pinned

_QUOTED_LEVELS = (0.5, 0.9)  # the sentence on a model speaks of the levels nearest to these
_NEAR, _FAR = 0.05, 0.1  # from the share claimed: within the first a range holds, and within the second it nearly does
_PARTS_OF_WIS = (
    "Underprediction is for actuals above the ranges, and overprediction for those below. Dispersion is the price of "
    "wide ranges."
)


def reliability(record: Record) -> Iterator[Exhibit]:
    yield from calibration(record)
    levels = {name: about.best for name, about in record.metrics.items() if about.covers and about.best}
    if levels:
        levels = dict(sorted(levels.items(), key=lambda level: level[1]))
        yield _whether_ranges_hold(record, levels)
        yield _coverage(record, levels)
    title = "What the error of the ranges is made of"
    tones: dict[str, Tone] = {"underprediction": "bad", "dispersion": "muted", "overprediction": "focus"}
    yield from stacked_scores(
        record,
        "wis_split",
        title,
        tones,
        Quantity("Error of one forecast, on average", "units of the actuals"),
        _PARTS_OF_WIS,
    )


def _whether_ranges_hold(record: Record, levels: dict[str, float]) -> Exhibit:
    quoted = {min(levels, key=lambda name: abs(levels[name] - usual)) for usual in _QUOTED_LEVELS}
    of_ranges, rows = any(record.metrics[name].covers == "range" for name in quoted), []
    for line in record.leaderboard:
        shares = {level: record.scores[line.model][name] for name, level in levels.items() if name in quoted}
        if held := {level: share for level, share in shares.items() if share is not None}:
            text = f"{line.model}: {_finding(held, of_ranges)}."
            rows.append(Row({"Text": text}, {"model": line.model, "text": text}, pinned=line.model == record.focus))
    return Exhibit("ranges", f"Do the forecast {'ranges' if of_ranges else 'quantiles'} hold?", rows, form="list")


def _finding(held: dict[float, float], of_ranges: bool) -> str:
    """From the share of actuals that was held, by the share that was claimed."""
    if of_ranges:
        noun, too_small, too_large, verb = "range", "too narrow", "too wide", "held"
    else:
        noun, too_small, too_large, verb = "quantile", "too low", "too high", "was at or above"
    faults = {
        level: ("a little " if abs(share - level) <= _FAR else "") + (too_small if share < level else too_large)
        for level, share in held.items()
        if abs(share - level) > _NEAR
    }
    if not faults:
        finding = f"its {noun}s hold"
    elif len(faults) == len(held) and len(set(faults.values())) == 1:
        finding = f"its {noun}s are {next(iter(faults.values()))}"
    else:
        finding = " and ".join(f"its {100 * level:g}% {noun} is {fault}" for level, fault in faults.items())
    (level, share), *others = held.items()
    figures = [f"The {100 * level:g}% {noun} {verb} {percent(share)} of the actuals"]
    figures += [f"and the {100 * level:g}% {noun} {percent(share)}" for level, share in others]
    return f"{finding}. {', '.join(figures)}"


def _coverage(record: Record, levels: dict[str, float]) -> Exhibit:
    rows, of_ranges = [], any(record.metrics[name].covers == "range" for name in levels)
    kind = "range" if of_ranges else "quantile"
    for line in record.leaderboard:
        shares = {name: record.scores[line.model][name] for name in levels}
        if not any(map(known, shares.values())):
            continue
        shown = {f"{100 * levels[name]:g}% {kind}": score(share, "share") for name, share in shares.items()}
        rows.append(
            Row({"Model": line.model, **shown}, {"model": line.model, **shares}, pinned=is_pinned(record, line))
        )
    x, found = [100 * level for level in levels.values()], lead(record)

    def held(model: str) -> list[float | None]:
        return [placed(record.scores[model][name], "share") for name in levels]

    lines = [Line("as claimed", [0, 100], [0, 100], "muted", "dotted")]
    lines += [Line(found.reference, x, held(found.reference), "reference", "dashed")] if found else []
    lines += [Line(record.focus, x, held(record.focus), "focus", "marked")] if record.focus in record.scores else []
    return Exhibit(
        "coverage",
        "How often the forecast range held the actual"
        if of_ranges
        else "How often the actual was at or below the quantile",
        rows,
        legend="Below the diagonal the ranges are too narrow, and above it they are wider than they need be."
        if of_ranges
        else "Below the diagonal the quantile is too low, and above it too high.",
        chart=Plots([Plot(Quantity("Claimed", "% of actuals", "%"), Quantity("Held", "% of actuals", "%"), lines)]),
    )
