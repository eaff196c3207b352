"""The series and segments behind a change, with false discoveries controlled."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import stdtr

from tsevaluate.data.codes import any_of, factorize, label_texts
from tsevaluate.decision.monitoring.changes import Change
from tsevaluate.decision.monitoring.sums import BIAS_SHARE, VOLUME, Watched
from tsevaluate.decision.results.monitoring import Exceptional
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import Parts
from tsevaluate.scoring.sums import Sums, add_up, reduce
from tsevaluate.stats.multiple_testing import benjamini_hochberg

_FEWEST_EARLIER = 4  # origins of a series' own
_ORDINARY_RISE = 1.2  # of an error. A season or a shared shock does this much to every series at once.
_LEAST_SPREAD = 0.05  # as a share of the level, where a series' past hardly varies


def exceptions(parts: Parts, change: Change, since: str, columns: Sequence[str]) -> list[Exceptional]:
    """The series and segments that changed: by column, and within each by the loss beyond the usual."""
    view = change.view
    job = partial(_sums, watched=view.watched, metric=change.metric, slots=view.slots, columns=columns)
    found = parts.map(job)
    merged = (Sums.merge([part[at] for part in found]) for at in range(len(columns)))
    return [line for column, sums in zip(columns, merged, strict=True) for line in _tested(sums, change, since, column)]


def _sums(
    context: ScoringContext, watched: Watched, metric: Metric, slots: np.ndarray, columns: Sequence[str]
) -> list[Sums]:
    own, left_out = watched.slots(context)
    left_out = any_of([left_out, ~np.isin(own, slots, kind="table")])
    groupings = [
        Groups.of([(labels.alias("segment"), codes), ("slot", own)], len(own)).without(left_out)
        for labels, codes in map(context.table.segment, columns)
    ]
    return reduce(context, [(watched.model, one) for one in (metric, watched.loss, BIAS_SHARE, VOLUME)], groupings)


def _tested(sums: Sums, change: Change, since: str, column: str) -> list[Exceptional]:
    watched, metric = change.view.watched, change.metric
    labels, segment = factorize(sums.keys["segment"])
    if len(labels) < 2:
        return []
    # Segment k has the code 2k before the change, and 2k + 1 after it.
    halves = 2 * segment + (sums.keys["slot"].to_numpy() >= change.view.slots[-change.recent])

    def split(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sums by segment, before the change and after it."""
        totals = add_up(array, halves, 2 * len(labels))
        return totals[:, ::2], totals[:, 1::2]

    own = sums.of(watched.model, metric)
    with np.errstate(all="ignore"):
        values = own[1] / own[0] if change.subject == "bias" else metric.value(own)
        if change.subject == "error":  # the root of an absolute error is close to normal
            values = np.sqrt(np.maximum(values, 0))
        known, values = ~np.isnan(values), np.nan_to_num(values)
        (earlier, total, squares), (recent, later, _) = split(np.array([known, values, np.square(values)]))
        mean = total / earlier
        variance = np.maximum((squares - earlier * mean**2) / (earlier - 1), (_LEAST_SPREAD * mean) ** 2)
        if change.subject == "coverage":  # never less than that of a share of so few rows
            variance = np.maximum(
                variance, (earlier + recent) / (4 * np.add(*split(sums.of(watched.model, VOLUME)))[0])
            )
        error = np.sqrt(variance * (np.minimum(change.overlap, recent) / recent + change.overlap / earlier))
        allowed = mean * np.sqrt(_ORDINARY_RISE) if change.subject == "error" else mean
        statistic = change.direction * (later / recent - allowed) / error
        pvalues = benjamini_hochberg(np.where(earlier >= _FEWEST_EARLIER, stdtr(earlier - 1, -statistic), np.nan))

        # The excess is in money where the loss is, and otherwise in units of absolute error.
        usual, lately = split(sums.of(watched.model, watched.loss if watched.loss.unit == "money" else BIAS_SHARE))
        term = 1 if watched.loss.unit == "money" else 2
        excess = lately[term] - usual[term] / usual[0] * lately[0]
        volume = split(sums.of(watched.model, VOLUME))[0][1] / earlier
        before, after = (half[1] / half[0] if change.subject == "bias" else metric.value(half) for half in split(own))
    found = np.flatnonzero(pvalues < watched.plan.policy.alpha)
    found = found[np.argsort(-excess[found], kind="stable")]
    names = label_texts(labels.gather(found))
    figures = {"volume": volume, "excess": excess, "before": before, "after": after, "pvalue": pvalues}
    return [
        Exceptional(
            column=column,
            label=name,
            subject=change.subject,
            since=since,
            **{k: float(v[at]) for k, v in figures.items()},
        )
        for name, at in zip(names, found, strict=True)
    ]
