"""What a verdict on events says of its costs, its method and its risks."""

from collections.abc import Iterator, Mapping

from tsevaluate.decision.results.events import EventEvidence
from tsevaluate.decision.results.record import Costs
from tsevaluate.decision.results.wording import a, figure, joined, number, percent, plural
from tsevaluate.decision.rules.policy import Events, Policy
from tsevaluate.domains.events.baselines import knows_a_rate
from tsevaluate.domains.events.operating import DecisionRule
from tsevaluate.scoring.catalogue import METRICS
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric

_FEW_TO_FIT = 30  # events


def costs_of(scored: ScoringContext, policy: Policy, events: Events) -> Costs:
    names, given = ("miss_cost", "false_alarm_cost"), scored.settings
    rates = {name: getattr(given, name) for name in names}
    columns = [
        name if scored.has(name) else other for name, other in zip(names, ("shortage_cost", "excess_cost"), strict=True)
    ]
    return Costs(
        rates={
            name: column if rates[name] is None else rates[name] for name, column in zip(names, columns, strict=True)
        },
        source=events.source or policy.objective.source,
        owner=events.owner or policy.objective.owner,
        basis="Each missed event and each false alarm is costed. A right decision costs nothing.",
    )


def notes_on(
    scored: ScoringContext, objective: Metric, decision_rules: Mapping[str, DecisionRule], fitted: EventEvidence
) -> Iterator[str]:
    if fitted.development:
        yield fitted.development.sentence
    if fitted.calibration:
        yield f"Scores were turned into probabilities by {fitted.calibration} calibration, fitted on that period alone."
    raw_scores = {model: rule.uncalibrated for model, rule in decision_rules.items()}
    if own := [f"{model} {number(score, 4)}" for model, score in raw_scores.items() if score is not None]:
        yield f"Thresholds are on the calibrated scale. On the models' own scores, flags begin at: {joined(own)}."
    if odds := [model for model, rule in decision_rules.items() if rule.source == "costs"]:
        yield (
            f"No threshold could be fitted for {joined(odds)}, so the probabilities are taken at face value: a record "
            "is flagged where a miss is expected to cost more than a false alarm."
        )
    if seeds := [f"{model} over {len(scored.seeds[model])}" for model in scored.models if model in scored.seeds]:
        yield f"Scores are means over training seeds ({joined(seeds)}). Seeds add no evidence: only records do."
    if fitted.prevalence:
        yield f"Scores are reweighted to a prevalence of {percent(fitted.prevalence)}. Counts are the sample's own."
    elif "base_rate" in scored.baselines.values() and not knows_a_rate(scored):
        yield "No outcome is known to have come before any forecast, so base_rate is this table's own share of events."
    ready = [model for model, rule in decision_rules.items() if rule.source == "decisions"]
    if ready and objective.name == "brier":
        yield (
            f"For 0/1 decisions ({joined(ready)}) the Brier score is the share that are wrong, so a miss weighs the "
            "same as a false alarm. If it costs more, give --miss-cost and --false-alarm-cost."
        )


def risks_of(decision_rules: Mapping[str, DecisionRule], fitted: EventEvidence) -> Iterator[str]:
    period = fitted.development
    if (
        period
        and period.events < _FEW_TO_FIT
        and (fitted.calibration or any(rule.source == "fitted" for rule in decision_rules.values()))
    ):
        yield (
            f"The models' {'calibration was' if fitted.calibration else 'thresholds were'} set on only "
            f"{plural(period.events, 'event')}, and may be far from the best."
        )
    for model, rule in decision_rules.items():
        for aim in rule.aims:
            if not ((aim.reached or 0) - aim.aim) * (aim.limit - aim.aim) <= 0:
                metric = METRICS.get(aim.metric)
                title, shown = (metric.title, figure(aim.aim, metric.unit)) if metric else (aim.metric, number(aim.aim))
                yield f"No threshold of {model} reached every aim on the early records, such as {a(title)} of {shown}."
                break
