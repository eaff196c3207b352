"""One model's gain on another, shared out among the units of evidence."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tsevaluate.decision.estimates.estimator import Estimator


@dataclass(frozen=True, eq=False)
class Gains:
    units: pl.Series
    shares: np.ndarray  # of the rows; they add up to one
    parts: np.ndarray  # they add up to the gain, which is in the objective's units

    @classmethod
    def of(cls, estimator: Estimator, model: str, reference: str) -> "Gains | None":
        """To first order, where the objective is no plain mean. None where it is undefined, or depends on the path."""
        subset, metric = estimator.subset([model, reference]), estimator.plan.objective
        if subset is None or metric.path:
            return None
        sums = subset.beside([model, reference], metric)
        own, other = metric.as_loss(metric.pooled(sums))
        if not np.isfinite(other - own):
            return None
        shares, influence = sums[0, :, 0] / sums[0, :, 0].sum(), np.nan_to_num(metric.influence(sums, as_loss=True))
        return cls(subset.units, shares, shares * (other - own) + influence[:, 1] - influence[:, 0])
