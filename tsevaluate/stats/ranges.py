"""The range statistic of the model confidence set: the largest t statistic among all pairs of models."""

import math
from dataclasses import dataclass

import numpy as np

from tsevaluate.stats.resampling import NO_VARIANCE, Draws, block_sums, prefix_sums, slices
from tsevaluate.stats.settings import SINGLE_PRECISION_TIES

PANEL_ROWS = 16
REPLICATES_A_STEP = 64


def elimination(statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The models from worst to best, and the largest statistic left when each but the last is dropped.

    `statistics[i, j]` is how much worse i is than j. Dropping a model can only lower the others' worst statistics,
    so each is brought up to date only when it comes to the top.
    """
    left = statistics.copy()
    rival, worst = left.argmax(axis=1), left.max(axis=1)
    order: list[int] = []
    largest = []
    gone = np.zeros(len(left), bool)
    while len(order) < len(left):
        model = int(worst.argmax())
        if gone[rival[model]]:
            rival[model] = left[model].argmax()
            worst[model] = left[model, rival[model]]
            continue
        order.append(model)
        largest.append(worst[model])
        left[:, model], worst[model], gone[model] = -np.inf, -np.inf, True
    return np.array(order), np.array(largest[:-1])


def range_exceedances(
    centred: np.ndarray,
    order: np.ndarray,
    variances: np.ndarray,
    sizes: np.ndarray,
    statistics: np.ndarray,
    draws: Draws,
) -> np.ndarray:
    """For each step of the elimination, how many replicates have as large a statistic among the models still in.

    `variances` is that of each pair's difference and `sizes` the sum of the pair's own, both in elimination order.
    `centred` is overwritten, and the blocks must be even.
    """
    models = len(order)
    exceedances = np.zeros(models - 1)
    if not sizes.any() or models == 1:
        return exceedances
    unit = sizes.max()
    centred /= math.sqrt(unit)
    later = np.triu(np.ones((models, models), bool), 1)
    # Single precision is twice as fast, and enough unless two models are much closer to each other than to the best.
    single = (variances > np.maximum(1e-3 * sizes, 1e-20 * unit))[later].all()
    prefix = prefix_sums(centred, np.float32 if single else np.float64, order)

    fallbacks = variances / unit
    limits = NO_VARIANCE * variances / unit + 16 * np.finfo(prefix.dtype).eps * sizes / unit
    panels = [_Panel.of(part, limits, fallbacks, prefix.dtype) for part in slices(models - 1, PANEL_ROWS)]
    levels = (SINGLE_PRECISION_TIES * np.minimum(statistics, 1e100)) ** 2
    room = min(2**20, REPLICATES_A_STEP * prefix[0].nbytes * draws.n / draws.block_length)
    for sums, lengths in block_sums(prefix, draws, room):
        largest = _largest_squares(sums, lengths, panels, draws.n)
        exceedances += (np.maximum.accumulate(largest[:, ::-1], axis=1)[:, ::-1] >= levels).sum(axis=0)
    return exceedances


@dataclass(frozen=True, slots=True)
class _Panel:
    """A run of models, each against itself and every later one. Arrays are [later models, 1, models of the run]."""

    part: slice
    limits: np.ndarray  # a replicate's variance below this is only rounding
    fallbacks: np.ndarray  # and gives way to the sample's
    mirror: np.ndarray  # a pair counts once, under the model that is dropped first: infinite for its mirror image
    highest_limit: float

    @classmethod
    def of(cls, part: slice, limits: np.ndarray, variances: np.ndarray, dtype: np.dtype) -> "_Panel":
        mirror = np.triu(np.full((part.stop - part.start,) * 2, np.inf, dtype))[:, None]
        pairs = np.s_[part.start :, None, part]
        own = limits[pairs].astype(dtype)
        return cls(part, own, variances[pairs].astype(dtype), mirror, own.max())

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """As [later models, replicates, models of the run], since a maximum is quickest along the first axis."""
        found = np.empty((len(self.limits), len(left), len(self.mirror)), left.dtype)
        np.matmul(left[:, self.part.start :], right[:, :, self.part], out=found.swapaxes(0, 1))
        return found


def _largest_squares(sums: np.ndarray, lengths: np.ndarray, panels: list[_Panel], n: int) -> np.ndarray:
    """Each model's largest squared t statistic against a later one, [replicates, models - 1].

    With block sums S, lengths l and mean m, the variance of a pair's difference Δ is |ΔS - l·Δm|² = |ΔS|² - 2·Δm·Δw,
    where w = l·S - |l|²m/2. Multiplied out, both that and the squared difference are matrix products over all pairs.
    """
    replicates, _, models = sums.shape
    one = np.ones((replicates, 1, models), sums.dtype)
    weighted = np.array([np.ones_like(lengths[0]), lengths[0]]) @ sums  # even blocks: every row has the same lengths
    total, moment = weighted[:, :1], weighted[:, 1:]
    mean = total / n
    w = moment - lengths[0] @ lengths[0] / 2 * mean
    own = np.einsum("rki,rki->ri", sums, sums)[:, None] - 2 * mean * w
    left = np.concatenate([-2 * sums, 2 * mean, 2 * w, own, one], axis=1).mT
    right = np.concatenate([sums, w, mean, one, own], axis=1)
    gap_left = np.concatenate([-2 * total, total**2, one], axis=1).mT
    gap_right = np.concatenate([total, one, total**2], axis=1)

    largest = np.empty((replicates, models - 1), sums.dtype)
    for panel in panels:
        variance, squares = panel.products(left, right), panel.products(gap_left, gap_right)
        variance[: len(panel.mirror)] += panel.mirror
        if variance.min() < panel.highest_limit:
            np.copyto(variance, panel.fallbacks, where=variance < panel.limits)
        largest[:, panel.part] = np.divide(squares, variance, out=squares).max(axis=0)
    return largest
