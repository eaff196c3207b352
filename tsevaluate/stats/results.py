"""What the tests return."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeAlias

import numpy as np

from tsevaluate.stats.inputs import Alternative

Figure: TypeAlias = Any  # a float for one series, an array with one entry a column for several


def figure(values: Any) -> Figure:
    """A plain float where there is one value, so that results print and serialise plainly."""
    return float(values) if np.ndim(values) == 0 else np.asarray(values)


def p_text(pvalue: float) -> str:
    return "p < 0.0001" if pvalue < 1e-4 else f"p = {pvalue:.3g}"


class Sentence:
    """A result that shows its sentence in a notebook, and its fields under `repr`."""

    __slots__ = ()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True, slots=True, kw_only=True)
class Difference(Sentence):
    """How far a is from b, and how sure we can be. With many columns, the figures are arrays.

    The tests of two forecasts return one. Print it for a sentence.

    Attributes
    ----------
    estimate : float or array
        a minus b.
    low, high : float or array
        The interval, which covers 1 - `alpha`.
    pvalue, statistic, standard_error : float or array
        The test. A figure that is undefined is NaN, and `note` says why.
    method : str
        What was really used. `dof`, `bandwidth` and `block_length` hold its automatic choices.
    n : int
        The number of observations.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> a, b = np.random.default_rng(0).normal(size=(2, 200))
    >>> result = tse.diebold_mariano(a, 2 * b)
    >>> result.low < result.estimate < result.high < 0
    True
    """

    estimate: Figure  # a minus b
    low: Figure
    high: Figure
    pvalue: Figure
    statistic: Figure = math.nan
    standard_error: Figure = math.nan
    method: str  # what was really used, e.g. "Newey-West, lag 3, normal reference"
    n: int
    alpha: float = 0.05
    h: int = 1
    alternative: Alternative = "two-sided"
    subject: str = "mean"  # what is compared, for the sentence: "mean loss", "Sharpe ratio"
    dof: float | None = None
    bandwidth: Figure = None
    block_length: Figure = None
    n_boot: int | None = None
    seed: int | None = None
    periods_per_year: float | None = None
    names: tuple[Hashable, ...] | None = None  # of the columns
    offsets: tuple["Difference", ...] = ()  # under subsampling, the result from each starting row
    note: str = ""  # anything that the reader must know, such as why a figure is undefined

    def column(self, key: Hashable) -> "Difference":
        """The result for one column, by name or else by position."""
        at: Any = self.names.index(key) if self.names and key in self.names else key
        arrays = {f.name: value for f in fields(self) if isinstance(value := getattr(self, f.name), np.ndarray)}
        picked: dict[str, Any] = {name: float(values[at]) for name, values in arrays.items()}
        return replace(self, **picked, names=None, offsets=tuple(offset.column(at) for offset in self.offsets))

    def __str__(self) -> str:
        finding = self._of_many() if np.ndim(self.estimate) else self._of_one()
        parts = [finding, f"Method: {self.method}; {self.n:,} observations.", self.note]
        if self.offsets and not np.ndim(self.estimate):
            estimates, pvalues = [each.estimate for each in self.offsets], [each.pvalue for each in self.offsets]
            parts.append(
                f"Across offsets the estimate runs from {min(estimates):.4g} to {max(estimates):.4g}, "
                f"and p from {min(pvalues):.3g} to {max(pvalues):.3g}."
            )
        return " ".join(filter(None, parts))

    def _of_one(self) -> str:
        if math.isnan(self.estimate):
            return f"The difference in {self.subject} is undefined."
        side = "lower" if self.estimate < 0 else "higher"
        gap = f"{abs(self.estimate):.4g} {side} than" if self.estimate else "the same as"
        lead = f"The {self.subject} of a is {gap} that of b"
        if math.isnan(self.pvalue):
            return f"{lead}; the test is undefined."
        reading = "more than chance explains" if self.pvalue < self.alpha else "which could be chance"
        interval = f"{100 * (1 - self.alpha):.6g}% interval {self.low:.4g} to {self.high:.4g}"
        return (
            f"{lead}{f', {reading}' if self.estimate else ''} "
            f"(a minus b: {'no interval' if math.isnan(self.low) else interval}, {p_text(self.pvalue)})."
        )

    def _of_many(self) -> str:
        shown = self.pvalue < self.alpha
        return (
            f"Of {len(shown):,} columns, the {self.subject} of a is lower in {np.sum(shown & (self.estimate < 0)):,} "
            f"and higher in {np.sum(shown & (self.estimate > 0)):,}, each tested alone at alpha = {self.alpha:g}."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class ManyModelsResult(Sentence):
    """A test of many models at once. Arrays have one entry a model, in the order of `names`."""

    names: tuple[Hashable, ...]  # column names, or positions for a bare array
    pvalues: np.ndarray  # adjusted for the number of models
    method: str
    n: int
    h: int
    alpha: float
    block_length: float
    n_boot: int
    seed: int

    def _how(self) -> str:
        return f"Method: {self.method}; {self.n:,} observations."
