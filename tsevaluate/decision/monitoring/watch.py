"""Watch one live forecast, and write down what was found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.monitoring.changes import Change, View
from tsevaluate.decision.monitoring.exceptions import exceptions
from tsevaluate.decision.monitoring.stopped import due_origins, presence, stopped, timing
from tsevaluate.decision.monitoring.sums import BIAS_SHARE, VOLUME, Watched, at_slots, of_segment, sum_watched
from tsevaluate.decision.planning.plan import make_plan
from tsevaluate.decision.results.monitoring import STOPPAGES, Exceptional, MonitorRecord, OriginScore, Watch
from tsevaluate.decision.results.wording import figure, info, joined, percent, plural
from tsevaluate.decision.rules.policy import Policy
from tsevaluate.errors import InputError
from tsevaluate.scoring.combinations import is_plain_loss
from tsevaluate.scoring.metrics.accuracy import MAE
from tsevaluate.scoring.sums import Sums
from tsevaluate.stats.shifts import FEWEST_EARLIER, FEWEST_RECENT
from tsevaluate.version import __version__

FEWEST_ORIGINS = FEWEST_EARLIER + FEWEST_RECENT
_LEAST_STOPPED = 0.01  # of the volume. Series that stop with less are listed, and raise no alert.
_LEAST_ROWS = 0.5  # of the origin before; with fewer, the last origin's actuals are still coming in
_BASELINE_ROWS = 0.8  # of those of the most complete baseline
_USUAL_COVERAGE = 0.8  # of a model's ranges, the one nearest to this is watched
_MOST_COLUMNS, _MOST_SEGMENTS = 6, 12
_SEGMENTS_SHARE = 1 / 3  # of the error rate, where segments are watched beside the whole


def watch(task: EvaluationTask, policy: Policy, by: Sequence[str] = ()) -> tuple[MonitorRecord, Any]:
    """The record, and its `since` in the table's kind of time. The policy's one candidate is the live model."""
    table = task.parts.head.table
    keys = table.keys.columns if table.keys.width > 1 else []
    columns = list(by or [*table.text_columns, *keys][:_MOST_COLUMNS])
    watched = _watched(task, policy, _watched_column(table, columns))
    sums = [Sums.merge(own) for own in zip(*task.parts.map(partial(sum_watched, watched=watched)), strict=True)]
    views = _views(watched, sums)
    # Series that each have one origin, as in a competition, have no past, however their times are numbered.
    if (count := 1 if watched.plan.one_draw else len(views[0].slots)) < FEWEST_ORIGINS:
        raise InputError(
            f'{table.name}: monitoring needs at least {FEWEST_ORIGINS} origins with actuals, and "{watched.model}" has '
            f"{count}. Add {FEWEST_ORIGINS - count} more, from its earlier runs or from a backtest."
        )
    segments = sums[0].keys["segment"].unique().sort().to_list() if watched.by else []
    in_segments = [replace(_views(watched, [of_segment(own, s) for own in sums])[0], segment=s) for s in segments]
    changes = _changes(views, 1 - _SEGMENTS_SHARE if segments else 1) + _changes(in_segments, _SEGMENTS_SHARE)

    watches, behind = list[Watch](), list[Exceptional]()
    for subject in dict.fromkeys(change.subject for change in changes):
        change = _clearest([own for own in changes if own.subject == subject], policy.alpha)
        watches.append(found := _worded(change, views[0], table.calendar))
        if found.status == "alert" and not behind:
            behind += exceptions(task.parts, change, str(found.since), list(dict.fromkeys(["series", *columns])))
    origins, with_actuals = due_origins(task.parts.map(timing), watched, table.stated_origins)
    for found, series in _stops(task, watched, origins, with_actuals):
        watches.append(found)
        behind += series

    alerts = [own for own in watches if own.status == "alert"]
    record = MonitorRecord(
        model=watched.model,
        alert=bool(alerts),
        since=alerts[0].since if alerts else None,
        headline=_headline(watched.model, watches),
        reason=" ".join(own.finding for own in alerts or watches[:1]),
        metric=info(watched.loss),
        baseline=views[0].baseline,
        alpha=policy.alpha,
        series=watched.plan.coverage.series,
        watches=watches,
        exceptions=behind,
        origins=_scores(views[0], table.calendar),
        notes=[*table.notes, *task.notes],
        version=__version__,
    )
    if not alerts:
        return record, None
    return record, table.shown_times(origins[[table.calendar.labels(origins).index(str(record.since))]]).item()


def _watched_column(table: Forecasts, columns: Sequence[str]) -> str | None:
    """The column to watch segments of: of those with only a few values, the one with the most."""
    counts = {column: len(table.segment(column)[0]) for column in columns}
    return max((c for c in columns if 1 < counts[c] <= _MOST_SEGMENTS), key=counts.__getitem__, default=None)


def _changes(views: Sequence[View], share: float) -> list[Change]:
    """The likeliest changes, with p-values that allow for one another within this share of the error rate."""
    changes = [change for view in views if len(view.slots) >= FEWEST_ORIGINS for change in view.changes()]
    return [replace(change, pvalue=min(1.0, change.pvalue * len(changes) / share)) for change in changes]


def _watched(task: EvaluationTask, policy: Policy, by: str | None) -> Watched:
    plan = make_plan(replace(task, look_ahead=None, skips_allowed=True), policy, None)
    loss = plan.objective
    if not is_plain_loss(loss):
        if policy.objective.metric:
            raise InputError(f"Monitoring watches an error or a cost, and {loss.title} is neither. Try --metric mae.")
        loss = MAE
    ranges = [metric for metric in plan.shown if metric.covers]
    coverage = min(ranges, key=lambda metric: abs((metric.best or 0) - _USUAL_COVERAGE), default=None)
    return Watched(plan, plan.candidates[0], loss, loss if loss.reads == "forecast" else MAE, coverage, by)


def _views(watched: Watched, sums: Sequence[Sums]) -> list[View]:
    """The newest forecasts, and the earlier ones from the first origin at which all horizons have come due."""
    own, *shared = sums
    origins, (nearest, furthest) = watched.origins, watched.plan.coverage.horizons
    all_due = int(np.searchsorted(origins, origins[0] + furthest - nearest - watched.step + 1))
    views = []
    for slots in (2 * np.arange(len(origins)), 2 * np.arange(all_due, len(origins)) + 1):
        rows = at_slots(own, watched.model, VOLUME, slots)[0]
        slots, rows = slots[rows > 0], rows[rows > 0]
        if len(rows) > 1 and rows[-1] < _LEAST_ROWS * rows[-2]:
            slots = slots[:-1]
        views.append(View(watched, slots, own, *_best_baseline(watched, shared, slots)))
    return views


def _best_baseline(watched: Watched, shared: Sequence[Sums], slots: np.ndarray) -> tuple[str | None, Sums | None]:
    """Of those that have most of the rows, the one with the least error."""
    by_name = dict(zip(watched.plan.baselines, shared, strict=True))
    totals = {name: at_slots(sums, name, watched.point_loss, slots).sum(axis=1) for name, sums in by_name.items()}
    most = max((total[0] for total in totals.values()), default=0)
    complete = [name for name, total in totals.items() if total[0] > _BASELINE_ROWS * most]
    best = min(complete, key=lambda name: float(watched.point_loss.value(totals[name])), default=None)
    return (best, by_name[best]) if best else (None, None)


def _clearest(changes: Sequence[Change], alpha: float) -> Change:
    """An alert if there is one, and else a hard spell if there is one."""
    return min(
        changes,
        key=lambda change: (change.pvalue >= alpha, change.hard_spell, change.pvalue),
    )


def _worded(change: Change, newest: View, calendar: Calendar) -> Watch:
    """The finding on one change, in words. If it is not significant, that gives the level over all origins."""
    view, watched, metric = change.view, change.view.watched, change.metric
    name, unit, shown = metric.title, metric.unit, metric
    if change.subject == "bias":
        name, unit, shown = (
            "the mean error (forecast less actual)",
            "data",
            replace(BIAS_SHARE, finish=lambda error, _: error),
        )
    if change.pvalue >= watched.plan.policy.alpha:
        level = float(shown.value(newest.own(metric).sum(axis=1)))
        finding = f"No clear change for the worse in {name}, which is {figure(level, unit)}"
        if change.subject == "error" and newest.baseline:
            ours, theirs = (
                figure(
                    watched.point_loss.value(newest.paired(model, watched.point_loss).sum(axis=1)),
                    watched.point_loss.unit,
                )
                for model in (watched.model, newest.baseline)
            )
            finding += (
                f" ({theirs} for {newest.baseline})"
                if metric is watched.point_loss
                else (f" ({watched.point_loss.title} {ours}, and {theirs} for {newest.baseline})")
            )
        return Watch(subject=change.subject, status="steady", finding=f"{finding}.", before=level)

    since = calendar.label(watched.origins[view.slots[-change.recent] // 2])
    before, after = change.scores(view.own(metric), shown)
    which = "" if view is newest else " at the longer horizons"
    which = which if view.segment is None else f" where {watched.by} is {view.segment}"
    finding = (
        f"Since {since} (the last {change.recent:,} of {len(view.slots):,} forecast dates), {name}{which} has gone "
        f"from {figure(before, unit)} to {figure(after, unit)}"
    )
    if view.baseline and (change.subject == "error" or change.hard_spell):
        loss = watched.point_loss
        was, now = (figure(score, loss.unit) for score in change.scores(view.paired(view.baseline, loss), loss))
        finding += f", and the {view.baseline} baseline's {loss.title} from {was} to {now}"
    return Watch(
        subject=change.subject,
        status="hard spell" if change.hard_spell else "alert",
        finding=f"{finding}.",
        since=since,
        part=which.strip(),
        before=before,
        after=after,
        pvalue=change.pvalue,
    )


def _stops(
    task: EvaluationTask, watched: Watched, origins: np.ndarray, with_actuals: int
) -> Iterator[tuple[Watch, list[Exceptional]]]:
    table = task.parts.head.table
    forecasts, actuals = zip(*task.parts.map(partial(presence, watched=watched, origins=origins)), strict=True)
    # A row that is not there has no actual either, so actuals are due only for as long as forecasts were made.
    forecast_until = np.concatenate([part.series["last"].to_numpy() for part in forecasts]) + 1
    found = stopped(forecasts, len(origins)), stopped(actuals, np.minimum(with_actuals, forecast_until))
    for (subject, noun), (series, share) in zip(STOPPAGES.items(), found, strict=True):
        if series.is_empty():
            yield Watch(subject=subject, status="steady", finding=f"No series' {noun} have stopped."), []
            continue
        starts = table.calendar.labels(origins[series["last"].to_numpy() + 1])
        lines = [
            Exceptional(column="series", label=label, subject=subject, since=since, volume=volume)
            for label, volume, since in zip(series["label"], series["volume"], starts, strict=True)
        ]
        finding = (
            f"The {noun} of {plural(len(lines), 'series')}, with {percent(share)} of the volume, have stopped: "
            f"those of the largest, {lines[0].label}, at origin {starts[0]}."
        )
        alert = share >= _LEAST_STOPPED
        yield Watch(subject=subject, status="alert" if alert else "steady", finding=finding, since=starts[0]), lines


def _headline(model: str, watches: Sequence[Watch]) -> str:
    alerts = [own for own in watches if own.status == "alert"]
    if worse := [own for own in alerts if own.pvalue is not None]:
        return f"{model} has got worse since {worse[0].since}"
    if alerts:
        return f"Some {joined([STOPPAGES[own.subject] for own in alerts])} have stopped"
    if any(own.status == "hard spell" for own in watches):
        return f"A hard spell for {model}, and for the naive baseline too"
    return f"No sign that {model} has got worse"


def _scores(view: View, calendar: Calendar) -> list[OriginScore]:
    loss = view.watched.loss
    scores, others = loss.value(view.own(loss)), np.full(len(view.slots), np.nan)
    if view.baseline and loss is view.watched.point_loss:
        others = loss.value(view.paired(view.baseline, loss))
    labels = calendar.labels(view.watched.origins[view.slots // 2])
    return [
        OriginScore(origin=label, score=score, baseline=other)
        for label, score, other in zip(labels, scores.tolist(), others.tolist(), strict=True)
    ]
