"""Bootstrap intervals for the difference between two paired series."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, get_args

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats import annual, fitted, inputs
from tsevaluate.stats.block_length import FEWEST_OBSERVATIONS, automatic_length, checked_length
from tsevaluate.stats.influence import UNDEFINED_SHARPE, Linearised, mean_difference, sharpe_of_moments, sharpe_ratio
from tsevaluate.stats.intervals import bootstrap_t, checked_settings, percentile, stretch_for_few_blocks
from tsevaluate.stats.mean import CONSTANT_GAP, IDENTICAL
from tsevaluate.stats.reference import infer
from tsevaluate.stats.resampling import Draws, column_batches, resampled_sums
from tsevaluate.stats.results import Difference
from tsevaluate.stats.returns import CLEARANCE_OF_LEVELS, check_returns
from tsevaluate.stats.subsampling import subsample
from tsevaluate.stats.variance import ewc

_ENOUGH_BLOCKS = 12
BootstrapMethod = Literal["stationary", "iid", "subsample"]


def paired_bootstrap_diff_ci(
    metric_a: Any,
    metric_b: Any,
    n_boot: int = 9999,
    alpha: float = 0.05,
    seed: int = 0,
    *,
    h: int = 1,
    method: BootstrapMethod = "stationary",
    block_length: float | None = None,
    groups: Any = None,
    statistic: Callable[[np.ndarray], float] | None = None,
) -> Difference:
    """Is the mean of a different from the mean of b? Give one value a period, such as a hit, a loss or a profit.

    Parameters
    ----------
    metric_a, metric_b : array-like
        One value a period, in time order. With 2-D input every column is tested, on the same draws.
    n_boot : int, default 9999
        The number of bootstrap replicates.
    alpha : float, default 0.05
        The error rate. An interval covers 1 - `alpha`.
    seed : int, default 0
        Fixes the random draws.
    h : int, default 1
        The periods for which values overlap.
    method : {"stationary", "subsample", "iid"}, default "stationary"
        "stationary" is the studentized stationary bootstrap (Politis and Romano, 1994), which allows for overlap and
        for other dependence. "subsample" tests every h-th row, from each starting row. "iid" is the plain percentile
        bootstrap, which is valid only for independent rows.
    block_length : float, optional
        The mean length of the stationary bootstrap's blocks. By default it is chosen from the data.
    groups : array-like, optional
        A label for each row. Rows that share one are resampled together, and `h` and `block_length` then count groups,
        in order of first appearance.
    statistic : function, optional
        Your own function of one series, in place of the mean. It gets a percentile interval, widened where blocks are
        few.

    Returns
    -------
    Difference
        In `estimate`, a's mean minus b's, with its interval (`low`, `high`) and `pvalue`.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> new, old = rng.random(500) < 0.65, rng.random(500) < 0.5
    >>> result = paired_bootstrap_diff_ci(new, old)
    >>> print(f"{result.estimate:.2f}, from {result.low:.2f} to {result.high:.2f}")
    0.18, from 0.11 to 0.24
    """
    if statistic is not None and not callable(statistic):
        raise InputError(f"statistic must be a function of one series, such as numpy.median, not {statistic!r}.")
    job = _Job.checked(
        {"metric_a": metric_a, "metric_b": metric_b}, n_boot, alpha, seed, h, method, block_length, groups
    )
    if statistic is None:
        return job.run(_MEAN.test, "mean", "")
    return job.run(
        lambda part: _test_own(part, statistic), "statistic", "The statistic is not a finite number on these rows."
    )


def sharpe_diff_bootstrap_ci(
    returns_a: Any,
    returns_b: Any,
    n_boot: int = 9999,
    alpha: float = 0.05,
    seed: int = 0,
    *,
    h: int = 1,
    method: BootstrapMethod = "stationary",
    block_length: float | None = None,
    periods_per_year: float | None = None,
    groups: Any = None,
) -> Difference:
    """Is the Sharpe ratio of a different from that of b? Give returns in excess of the risk-free rate.

    Ledoit and Wolf (2008).

    Parameters
    ----------
    returns_a, returns_b : array-like
        Returns in excess of the risk-free rate, one a period, in time order.
    n_boot : int, default 9999
        The number of bootstrap replicates.
    alpha : float, default 0.05
        The error rate. An interval covers 1 - `alpha`.
    seed : int, default 0
        Fixes the random draws.
    h : int, default 1
        The periods for which values overlap.
    method : {"stationary", "subsample", "iid"}, default "stationary"
        "stationary" is the studentized stationary bootstrap (Politis and Romano, 1994), which allows for overlap and
        for other dependence. "subsample" tests every h-th row, from each starting row. "iid" is the plain percentile
        bootstrap, which is valid only for independent rows.
    block_length : float, optional
        The mean length of the stationary bootstrap's blocks. By default it is chosen from the data.
    periods_per_year : float, optional
        The ratio is multiplied by its square root. By default it comes from a time index; without one, the ratio is per
        period.
    groups : array-like, optional
        A label for each row. Rows that share one are resampled together, and `h` and `block_length` then count groups,
        in order of first appearance.

    Returns
    -------
    Difference
        In `estimate`, a's Sharpe ratio minus b's, with its interval (`low`, `high`) and `pvalue`.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> old = rng.normal(0.0002, 0.01, 2520)
    >>> new = old + rng.normal(0.0004, 0.004, 2520)
    >>> result = sharpe_diff_bootstrap_ci(new, old, periods_per_year=252)
    >>> print(f"{result.estimate:.1f}, from {result.low:.1f} to {result.high:.1f}")
    0.5, from 0.2 to 0.7
    """
    job = _Job.checked(
        {"returns_a": returns_a, "returns_b": returns_b}, n_boot, alpha, seed, h, method, block_length, groups
    )
    for name, values in (("returns_a", job.a), ("returns_b", job.b)):
        check_returns(name, values.reshape(job.sample.values.shape), job.sample.names, job.h, CLEARANCE_OF_LEVELS)
    periods = annual.resolve(periods_per_year, job.sample.index)
    return annual.annualised(job.run(_SHARPE.test, annual.PER_PERIOD, UNDEFINED_SHARPE), periods)


@dataclass(frozen=True, slots=True)
class _Job:
    """Checked input. `a` and `b` are (n, columns)."""

    a: np.ndarray
    b: np.ndarray
    sample: inputs.Sample
    groups: np.ndarray | None
    method: str
    h: int
    alpha: float
    n_boot: int
    seed: int
    block_length: float | None

    @classmethod
    def checked(
        cls, pair: dict[str, Any], n_boot: Any, alpha: Any, seed: Any, h: Any, method: Any, length: Any, groups: Any
    ) -> "_Job":
        (name_a, a), (name_b, b) = pair.items()
        method = inputs.check_choice("method", method, get_args(BootstrapMethod))
        first, second = inputs.pair(a, b, (name_a, name_b), repeats=groups is not None or method == "iid")
        codes = None if groups is None else group_codes(groups, pair)
        units = len(first.values) if codes is None else int(codes.max()) + 1
        if length is not None:
            length = checked_length(length, units)
            if method != "stationary":
                raise InputError(f'block_length belongs to method="stationary". Leave it out of method="{method}".')
        if codes is not None and units < FEWEST_OBSERVATIONS:
            raise InputError(f"There are {units} groups, and the minimum is {FEWEST_OBSERVATIONS}. Use finer groups.")
        h, alpha, n_boot, seed = checked_settings(units, h, alpha, n_boot, seed)
        a, b = (each.values.reshape(len(each.values), -1) for each in (first, second))
        return cls(a, b, first, codes, method, h, alpha, n_boot, seed, length if method == "stationary" else 1.0)

    @property
    def units(self) -> int:
        """How many things are resampled: rows, or groups."""
        return len(self.a) if self.groups is None else int(self.groups.max()) + 1

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("h", "alpha", "n_boot", "seed", "block_length")}

    def run(self, test: Callable[["_Job"], Difference], subject: str, why_undefined: str) -> Difference:
        if self.method == "subsample":
            result = subsample(
                lambda units, level: test(self._offset(units, level)),
                self.units,
                self.h,
                self.alpha,
                least=FEWEST_OBSERVATIONS,
            )
        else:
            result = test(self)
        if self.sample.values.ndim == 1:
            result = result.column(0)
        notes = {
            why_undefined: np.any(np.isnan(result.estimate)),
            CONSTANT_GAP: np.any(result.standard_error == 0),
            "The iid method ignores overlap, so this interval is too narrow.": self.method == "iid" and self.h > 1,
        }
        note = " ".join(text for text, applies in notes.items() if applies)
        return replace(
            result,
            subject=subject,
            names=self.sample.names,
            n=len(self.a),
            method=result.method + ("" if self.groups is None else f", on {self.units:,} whole groups"),
            note=IDENTICAL if np.array_equal(self.a, self.b) and not notes[why_undefined] else note,
        )

    def _offset(self, units: slice, alpha: float) -> "_Job":
        if self.groups is None:
            return replace(self, a=self.a[units], b=self.b[units], h=1, alpha=alpha)
        rows = self.groups % self.h == units.start
        return replace(self, a=self.a[rows], b=self.b[rows], groups=self.groups[rows] // self.h, h=1, alpha=alpha)


@dataclass(frozen=True, slots=True)
class _Smooth:
    """A difference that is a smooth function of means. The plain bootstrap works it out from `terms`."""

    linearise: Callable[[np.ndarray, np.ndarray], Linearised]
    terms: Callable[[np.ndarray, np.ndarray], list[np.ndarray]]
    finish: Callable[..., np.ndarray]  # the number of rows, then the mean of each term

    def test(self, job: _Job) -> Difference:
        linearised = self.linearise(job.a, job.b)
        if job.method == "iid":
            draws = Draws(job.units, 1.0, job.n_boot, job.seed)
            parts = column_batches(4 * max(len(job.a), job.n_boot), job.a.shape[1])
            replicates = np.hstack([self._replicates(job, part, draws) for part in parts])
            return percentile(linearised.estimate, replicates, draws, job.h, job.alpha, linearised.noise)
        if job.groups is not None:
            influence = group_sums(linearised.influence, job.groups) * (job.units / len(job.a))
            linearised = replace(linearised, influence=influence)
        result = bootstrap_t(linearised, **job.settings)
        few_blocks = job.block_length is None and job.units < _ENOUGH_BLOCKS * (result.block_length or 1)
        return _no_bolder_than_cosines(result, linearised, job) if few_blocks else result

    def _replicates(self, job: _Job, columns: slice, draws: Draws) -> np.ndarray:
        terms = self.terms(job.a[:, columns], job.b[:, columns])
        table, rows = np.hstack(terms), np.array(len(job.a))
        if job.groups is not None:
            table, rows = group_sums(table, job.groups), resampled_sums(1.0 * np.bincount(job.groups)[:, None], draws)
        return self.finish(rows, *np.hsplit(resampled_sums(table, draws) / rows, len(terms)))


def _no_bolder_than_cosines(drawn: Difference, linearised: Linearised, job: _Job) -> Difference:
    """A few blocks cut too much of the dependence that they should carry, so take the wider of two intervals."""
    long_run = ewc(linearised.influence, job.h, autocorrelation_margin=fitted.PERSISTENCE_MARGIN_BESIDE_BOOTSTRAP)
    error = np.where(drawn.standard_error, np.sqrt(long_run.variance / job.units), 0.0)
    cosine = infer(drawn.estimate, error, long_run.reference, job.alpha, "two-sided")
    return replace(
        drawn,
        low=np.minimum(drawn.low, cosine.low),
        high=np.maximum(drawn.high, cosine.high),
        pvalue=np.maximum(drawn.pvalue, cosine.pvalue),
        method=f"{drawn.method}, and no bolder than {long_run.method}",
    )


_MEAN = _Smooth(mean_difference, lambda a, b: [a - b], lambda rows, gap: gap)
_SHARPE = _Smooth(
    lambda a, b: sharpe_ratio(a) - sharpe_ratio(b),
    lambda a, b: [a, a**2, b, b**2],
    lambda rows, a, aa, b, bb: sharpe_of_moments(rows, a, aa) - sharpe_of_moments(rows, b, bb),
)


def _test_own(job: _Job, statistic: Callable[[np.ndarray], float]) -> Difference:
    def of_both(rows: np.ndarray) -> np.ndarray:
        values = np.array([[statistic(column[rows]) for column in sample.T] for sample in (job.a, job.b)], dtype=float)
        if values.ndim != 2:
            raise InputError("statistic must return one number for a series.")
        return values

    both = np.hstack([job.a, job.b])
    by_unit = both if job.groups is None else group_sums(both - both.mean(axis=0), job.groups)
    draws = Draws(job.units, job.block_length or automatic_length(by_unit, job.h), job.n_boot, job.seed)
    drawn = chain.from_iterable(draws.indices()) if job.groups is None else resampled_groups(job.groups, draws)
    values = np.array([of_both(rows) for rows in chain([np.arange(len(both))], drawn)])  # the sample itself is first
    values[np.isinf(values)] = np.nan
    gaps, noise = values[:, 0] - values[:, 1], inputs.rounding_noise(*values[0, :, None])
    stretch = stretch_for_few_blocks(draws, job.h, job.alpha) if job.method == "stationary" else 1.0
    return percentile(gaps[0], gaps[1:], draws, job.h, job.alpha, noise, stretch)


def group_codes(groups: Any, series: dict[str, Any]) -> np.ndarray:
    """Each row's group as 0, 1, ... in order of first appearance, with the rows as `read` orders the series."""
    labels = np.asarray(groups)
    if labels.ndim != 1:
        raise InputError(f"groups has shape {labels.shape}. Give one label a row.")
    labelled = hasattr(groups, "iloc")
    missing = np.asarray(groups.isna()) if labelled else [label is None or label != label for label in labels.tolist()]
    if np.any(missing):
        raise InputError(f"groups has no label at position {np.argmax(missing)}. Give every row a group.")
    positions = np.arange(len(labels))
    rows = type(groups)(positions, index=groups.index) if labelled else positions
    *_, order = inputs.read({**series, "groups": rows}, repeats=True, follower="groups")
    codes: dict[Any, int] = {}
    return np.array([codes.setdefault(label, len(codes)) for label in labels[order.values.astype(int)].tolist()])


def group_sums(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The column sums of each group, (groups, columns)."""
    return np.column_stack([np.bincount(codes, column) for column in values.T])


def resampled_groups(codes: np.ndarray, draws: Draws) -> Iterator[np.ndarray]:
    """The rows of each replicate in turn. Their number varies with the sizes of the groups drawn."""
    by_group, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    ends = sizes.cumsum()
    for chunk in draws.indices():
        for drawn in chunk:
            shifts = np.repeat(ends[drawn] - sizes[drawn].cumsum(), sizes[drawn])
            yield by_group[shifts + np.arange(len(shifts))]
