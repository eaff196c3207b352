"""Test the error, the bias and the coverage at each origin against their own past."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsevaluate.decision.monitoring.sums import BIAS_SHARE, UNSHARED, VOLUME, Watched, at_slots
from tsevaluate.decision.results.monitoring import Subject
from tsevaluate.parallel.threads import cached_property
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.sums import Sums
from tsevaluate.stats.shifts import Rises, rises

_LEAST_RISE = math.log(1.1)  # of the error: a smaller one is not worth an alert, however sure
_LEAST_BIAS, _LEAST_COVERAGE = 0.1, 0.02  # likewise: as a share of the error, and of the rows
_LEAST_VARIANCE = 0.02**2  # of the logarithm of an error, where its past hardly varies
_OFFSET = 0.1  # of the mean error, added before taking logarithms, so that an origin with no error has one
_FEWEST_SERIES = 5  # to tell a shock that they share from their own errors
_SURE_RISE = 3  # standard errors


@dataclass(frozen=True)
class Change:
    """The most likely split of one measure's origins into earlier and recent ones."""

    subject: Subject
    metric: Metric
    view: "View"
    recent: int  # origins after the split
    pvalue: float
    overlap: float  # how many origins in a row count as one
    direction: int = 1  # 1 for a rise, -1 for a fall
    hard_spell: bool = False  # the baseline's error rose too

    def scores(self, sums: np.ndarray, metric: Metric | None = None) -> tuple[float, float]:
        """The score before the split, and the score after it."""
        before, after = sums[:, : -self.recent].sum(axis=1), sums[:, -self.recent :].sum(axis=1)
        return float((metric or self.metric).value(before)), float((metric or self.metric).value(after))


@dataclass(frozen=True, eq=False)
class View:
    """The newest forecast of each target, or all the earlier ones, by origin."""

    watched: Watched
    slots: np.ndarray  # one for each origin, numbered as in `Watched.slots`
    sums: Sums
    baseline: str | None
    shared: Sums | None  # of the model and the baseline, on the rows that both have
    segment: str | None = None  # where it has only the rows of one

    def own(self, metric: Metric) -> np.ndarray:
        return at_slots(self.sums, self.watched.model, metric, self.slots)

    def paired(self, model: str, metric: Metric) -> np.ndarray:
        assert self.shared is not None
        return at_slots(self.shared, model, metric, self.slots)

    def changes(self) -> Iterator[Change]:
        """One for each test that is made, with a p-value that does not yet allow for the others."""
        watched = self.watched
        worse, volume = self._rise_of_loss.size > _LEAST_RISE, _logarithm(VOLUME.value(self.own(VOLUME)))
        measures = [(watched.loss, watched.point_loss)]
        if watched.plan.coverage.series >= _FEWEST_SERIES:
            measures.append((UNSHARED, UNSHARED))
        for metric, paired in measures:
            errors = _logarithm(metric.value(self.own(metric)))
            own, by_volume = rises(errors, _LEAST_VARIANCE), rises(errors - volume, _LEAST_VARIANCE)
            material, hard = worse & (own.size > _LEAST_RISE), self._hard_spell(paired)
            yield self._likeliest("error", watched.loss, own, material, hard)
            # Errors often follow the season's volume. A fall in volume alone says nothing against the model.
            yield self._likeliest("error", watched.loss, by_volume, material & (own.size > by_volume.size / 3), hard)
            if self.baseline:
                ours, theirs = self._pair(paired)
                ratio = rises(_logarithm(ours) - _logarithm(theirs), _LEAST_VARIANCE)
                # A baseline that has an easy spell says nothing against the model.
                yield self._likeliest("error", watched.loss, ratio, material & (own.size > ratio.size / 3), hard)

        hard = self._hard_spell(watched.point_loss) & worse
        rows = float(np.median(self.own(VOLUME)[0]))
        signed_share = np.nan_to_num(BIAS_SHARE.value(self.own(BIAS_SHARE)))
        for direction in (1, -1):
            found = rises(direction * signed_share, 1 / rows)
            material = _drift_from_best(signed_share, found, 0) > _LEAST_BIAS
            yield self._likeliest("bias", BIAS_SHARE, found, material, hard, direction)
        if coverage := watched.coverage:
            covered = np.clip(np.nan_to_num(coverage.value(self.own(coverage))), 0, 1)
            for direction in (1, -1):
                # After the arcsine transform, a share of n rows has the variance 1 / (4 n), whatever its level.
                found = rises(direction * np.arcsin(np.sqrt(covered)), 1 / (4 * rows))
                material = _drift_from_best(covered, found, coverage.best or 0) > _LEAST_COVERAGE
                yield self._likeliest("coverage", coverage, found, material, hard, direction)

    @cached_property
    def _rise_of_loss(self) -> Rises:
        return rises(_logarithm(self.watched.loss.value(self.own(self.watched.loss))))

    def _pair(self, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
        ours, theirs = (metric.value(self.paired(m, metric)) for m in (self.watched.model, str(self.baseline)))
        return ours, theirs

    def _hard_spell(self, metric: Metric) -> np.ndarray:
        """For each split, whether the baseline's error rose at least half as much as the model's.

        Rises are compared as ratios. Added noise hardly changes the ratio of a far worse baseline, so a sure rise
        in its squared error counts too.
        """
        recent = self._rise_of_loss.recent
        if not self.baseline:
            return np.zeros(len(recent), bool)
        ours, theirs = self._pair(metric)
        own, other = rises(_logarithm(ours)), rises(logarithms := _logarithm(theirs))
        earlier = len(theirs) - recent
        spread = np.sqrt(np.square(np.diff(logarithms)).cumsum()[earlier - 2] / (2 * earlier - 2) * other.overlap)
        sure = other.size > _SURE_RISE * spread * np.sqrt(
            np.minimum(1, other.overlap / recent) + other.overlap / earlier
        )
        own_square, other_square = (rises(np.square(_filled(values))).size for values in (ours, theirs))
        least = np.maximum(_LEAST_RISE, np.maximum(own.size, self._rise_of_loss.size) / 2)
        return (other.size > least) | (sure & (other_square > own_square / 2))

    def _likeliest(
        self, subject: Subject, metric: Metric, found: Rises, material: np.ndarray, hard: np.ndarray, direction: int = 1
    ) -> Change:
        """The change is dated where a step fits best, and whether the baseline shares it is asked there."""
        pvalues = np.where(material, found.pvalue, 1.0)
        at = int(np.where(pvalues < 1, found.fit, -np.inf).argmax())
        pvalue = float(pvalues[hard == hard[at]].min())
        recent, overlap = int(found.recent[at]), float(found.overlap[at])
        return Change(subject, metric, self, recent, pvalue, overlap, direction, bool(hard[at]))


def _filled(values: np.ndarray) -> np.ndarray:
    """An origin with no score counts as a usual one."""
    known = ~np.isnan(values)
    return np.where(known, values, np.median(values[known]) if known.any() else 0.0)


def _logarithm(errors: np.ndarray) -> np.ndarray:
    errors = np.maximum(_filled(errors), 0)
    return np.log(errors + (_OFFSET * (np.median(errors) or errors.mean()) or 1.0))


def _drift_from_best(values: np.ndarray, found: Rises, best: float) -> np.ndarray:
    """For each split, how much further from `best` the recent values lie than the earlier ones."""
    after = values[::-1].cumsum()[found.recent - 1] / found.recent
    before = (values.sum() - after * found.recent) / (len(values) - found.recent)
    return np.abs(after - best) - np.abs(before - best)
