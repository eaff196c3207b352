"""What acting on event forecasts would have caught and missed, and whether their probabilities can be believed."""

from collections.abc import Iterator

from msgspec.structs import asdict

from tsevaluate.decision.results.events import EventEvidence, Operating
from tsevaluate.decision.results.record import Record
from tsevaluate.decision.results.wording import figure, number, percent
from tsevaluate.report.blocks import Answer, Card, Exhibit, Line, Number, Plot, Plots, Quantity, Row, facts
from tsevaluate.report.content.phrases import called, drawn_models, score

_SOURCES = {"fitted": "earlier records", "policy": "the policy", "costs": "the costs"}
_SAID, _HAPPENED = Quantity("Probability said", "percent", "%"), Quantity("Events that happened", "% of records", "%")
_MOST_MODELS = 4  # with more, the table of cost ratios keeps only the candidate, the incumbent and the cheapest
_BIN = ("forecast", "observed", "low", "high")


def events(record: Record) -> Iterator[Exhibit]:
    if (found := record.events) is None:
        return
    pinned = (record.focus, record.incumbent)
    rows = [Row(_operating(point), _flat(point), pinned=point.model in pinned) for point in found.operating]
    caption = "A model raises an alarm where its forecast is at or above its threshold."
    yield Exhibit("operating", "What each model caught and missed", rows, caption=caption)
    yield _setting(record, found)
    if found.sensitivity:
        yield from _sensitivity(record, found)


def alarms_card(record: Record) -> Card | None:
    """The events that the candidate would have caught, and its false alarms, beside the incumbent's."""
    points = {point.model: point for point in record.events.operating} if record.events else {}
    if (own := points.get(record.focus)) is None:
        return None
    model = called(record, own.model)
    caught = f"{model} raises an alarm for {number(own.caught)} and misses {number(own.missed)}."
    alarms = f"These are the alarms from {model} where there was no event."
    if other := points.get(record.incumbent or ""):
        caught += f" By comparison, {called(record, other.model)} misses {number(other.missed)}."
        alarms += f" With {called(record, other.model)} it is {number(other.false_alarms)}."
    return Card(
        [
            Answer("How many events are caught?", f"{number(own.caught)} of {number(own.caught + own.missed)}", caught),
            Answer("How many false alarms?", number(own.false_alarms), alarms),
        ]
    )


def _operating(point: Operating) -> dict[str, str]:
    counts = {"Caught": point.caught, "Missed": point.missed, "False alarms": point.false_alarms}
    absent = {"decisions": "", "costs": "varies"}.get(point.source, "never")
    threshold = absent if point.threshold is None else number(point.threshold)
    return {
        "Model": point.model,
        **{heading: Number(number(count)) for heading, count in counts.items()},
        "Threshold": Number(threshold),
        "Set by": _SOURCES.get(point.source, ""),
        "Mean of": f"{point.seeds} seeds" if point.seeds > 1 else "",
    }


def _flat(point: Operating) -> dict[str, object]:
    return {name: value for name, value in asdict(point).items() if name != "aims"}


def _setting(record: Record, found: EventEvidence) -> Exhibit:
    details = {
        "Events": f"{found.events:,}, or {percent(found.sample_prevalence)} of the scored records",
        "In use": found.prevalence and f"{percent(found.prevalence)} are events, and scores are reweighted to that",
        "Fitted on": found.development and f"{found.development.first} to {found.development.last}",
        "Calibration": found.calibration,
    }
    aims = [
        f"{record.metrics[aim.metric].label if aim.metric in record.metrics else aim.metric}: fitted to "
        f"{figure(aim.aim, 'share')} for a limit of {figure(aim.limit, 'share')}"
        for point in found.operating
        if point.model == record.focus
        for aim in point.aims
    ]
    return facts(
        "events", "Events and thresholds", {**{k: str(v or "") for k, v in details.items()}, "Margin": "; ".join(aims)}
    )


def _sensitivity(record: Record, found: EventEvidence) -> Iterator[Exhibit]:
    rows, rest = [], []
    for case in found.sensitivity:
        for scenario in case.models:
            wins = scenario.model == case.winner
            data = {"ratio": case.ratio, **asdict(scenario), "winner": wins}
            if not (wins or len(case.models) <= _MOST_MODELS or scenario.model in (record.focus, record.incumbent)):
                rest.append(Row({}, data))
                continue
            shown = {
                "A miss costs": f"{number(case.ratio)} x a false alarm",
                "Model": scenario.model,
                "Threshold": Number("" if scenario.threshold is None else number(scenario.threshold)),
                "Flagged": score(scenario.review_volume, "share"),
                "Caught": score(scenario.recall, "share"),
                "Cost of 1,000 records": score(scenario.cost_per_1000, "data"),
                "Result": "cheapest" if wins else "" if scenario.within_limits else "breaks a limit",
            }
            rows.append(Row(shown, data, "focus" if wins else "plain"))
    records = "earlier records that set the thresholds" if found.sensitivity_on == "development" else "scored records"
    caption = f"A false alarm counts as a cost of 1. These figures are from the {records}."
    yield Exhibit("sensitivity", "If a miss cost more, or less", rows, caption=caption)
    yield Exhibit("sensitivity", "", rest, form="data")


def calibration(record: Record) -> Iterator[Exhibit]:
    """A panel for each model, so that its intervals and counts can be read."""
    curves = {curve.model: curve.bins for curve in record.events.reliability if curve.bins} if record.events else {}
    drawn, panels = list(drawn_models(record, curves))[:2], []
    rows: list[Row] = []
    rest: list[Row] = []
    for model, bins in curves.items():
        for part in bins:
            shown = {"Model": model, "Said": score(part.forecast, "share"), "Happened": score(part.observed, "share")}
            shown |= {"Events": Number(number(part.events)), "Records": Number(number(part.rows))}
            (rows if model in drawn else rest).append(Row(shown, {"model": model, **asdict(part)}))
    for model in drawn:
        x, y, low, high = ([100 * getattr(part, name) for part in curves[model]] for name in _BIN)
        counts = [number(part.rows) for part in curves[model]]
        lines = [
            Line("as said", [0, max(x)], [0, max(x)], "muted", "dotted"),
            Line("happened", x, y, "focus", "marked", (low, high)),
        ]
        panels.append(Plot(_SAID, _HAPPENED, lines, title=model, note=f"Records at each dot: {' · '.join(counts)}"))
    yield Exhibit(
        "reliability",
        "Do events happen as often as the forecast says?",
        rows,
        legend="Above the diagonal, events happened more often than the model said. The band is the margin of error.",
        chart=Plots(panels),
    )
    yield Exhibit("reliability", "", rest, form="data")
