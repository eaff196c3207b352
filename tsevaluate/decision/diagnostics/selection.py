"""Correct the winner's gain for selection bias: the best of many candidates was lucky as well as good."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tsevaluate.data.codes import factorize
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.gains import Gains
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.criteria import is_relative
from tsevaluate.decision.results.record import Selection
from tsevaluate.decision.results.wording import gap

_MOST_FOLDS = 20
_LEAST_SHARE = 1e-9  # of the rows: any less is rounding error in the running sums


def selection(estimator: Estimator, contenders: Sequence[str], reference: str, lead: Estimate) -> Selection | None:
    """Cross-validation of the choice: hold out some origins, choose on the rest, and score on those held out."""
    if len(contenders) < 2 or not lead.estimate > 0:
        return None
    gains = [own for model in contenders if (own := Gains.of(estimator, model, reference))]
    if len(gains) < 2:
        return None
    distinct, codes = factorize(pl.concat([own.units for own in gains]))
    count = len(distinct)
    model = np.repeat(np.arange(len(gains)), [len(own.units) for own in gains])
    # Running sums over the origins, a row for each candidate, so that a fold's total is one subtraction.
    parts, shares = np.zeros((2, len(gains), count + 1))
    parts[model, codes + 1] = np.concatenate([own.parts for own in gains])
    shares[model, codes + 1] = np.concatenate([own.shares for own in gains])
    parts, shares = parts.cumsum(axis=1), shares.cumsum(axis=1)

    edges = np.unique(np.linspace(0, count, min(count, _MOST_FOLDS) + 1).round().astype(int))
    margin = min(lead.test.overlap - 1 if lead.test else 0, count // 4)  # neighbours share outcomes with a fold
    first, last = np.maximum(edges[:-1] - margin, 0), np.minimum(edges[1:] + margin, count)
    part, share = (sums[:, [-1]] - sums[:, last] + sums[:, first] for sums in (parts, shares))
    training_gain = np.where(share > _LEAST_SHARE, part / np.maximum(share, _LEAST_SHARE), -np.inf)
    winner, fold = training_gain.argmax(axis=0), np.arange(len(first))
    earned, weight = (np.diff(sums[:, edges])[winner, fold].sum() for sums in (parts, shares))
    if count < 2 or not weight > 0:
        return None
    corrected, metric = min(float(earned / weight), lead.estimate), estimator.plan.objective
    base = lead.reference if is_relative(metric, lead) else None
    shown, expected = (gap(value, metric.unit, base) for value in (lead.estimate, corrected))
    figure = f"still {shown}" if shown == expected else expected
    sentence = f"Allowing for luck in picking the best of {len(gains):,}, the gain is {figure}."
    return Selection(candidates=len(gains), improvement=corrected, sentence=sentence)
