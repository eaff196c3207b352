"""Whether forecasts are as sure as they claim to be."""

from collections.abc import Iterator

from tsevaluate.decision.results.record import Record
from tsevaluate.decision.results.wording import known
from tsevaluate.report.blocks import Exhibit, Line, Plot, Plots, Row
from tsevaluate.report.content.costs import parts
from tsevaluate.report.content.events import calibration
from tsevaluate.report.content.phrases import lead, placed, score
from tsevaluate.report.content.standings import is_pinned


def reliability(record: Record) -> Iterator[Exhibit]:
    yield from calibration(record)
    levels = {name: about.best for name, about in record.metrics.items() if about.covers and about.best}
    if levels:
        yield _coverage(record, dict(sorted(levels.items(), key=lambda level: level[1])))
    title = "What the error of the ranges is made of"
    yield from parts(
        record, "wis_split", title, {"underprediction": "bad", "dispersion": "muted", "overprediction": "focus"}
    )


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
        chart=Plots([Plot("Share held", lines, x_axis="Share claimed", suffixes=("%", "%"))]),
    )
