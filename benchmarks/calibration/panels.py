"""Simulated tables of forecasts where the truth is known: the candidates equal the incumbent, or one is better."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy import optimize, signal, special

NORMAL = special.ndtri((np.arange(1_000_000) + 0.5) / 1_000_000)  # a mean over these is a mean over normal errors


@dataclass(frozen=True)
class Panel:
    """One kind of table. Every model's error is a part that all share, and a part of its own of the same size."""

    name: str
    origins: int
    series: int = 10
    h: int = 7
    step: int = 7
    candidates: int = 1
    shared: float = 0.3  # the share of each part's variance that hits every series at once
    memory: float = 0.0  # the autocorrelation of errors from one period to the next
    walk: bool = False  # errors add up from the origin to the target, as when forecasting a random walk
    tails: float = math.inf  # the degrees of freedom of the shocks
    scales: float = 0.0  # the standard deviation of the log size of the series
    growth: float = 1.0  # the last period's size over the first's
    discontinued: int = 0  # further series that ended early, each with three origins of its own
    ratio: float = 0.0  # the cost of a unit short over that of a unit too many; 0 where errors are scored
    metric: str = "mae"
    trials: int | None = None  # comparisons to allow for, where more were tried than the table holds
    level: float = 0.0  # the forecasts are quantiles at this level, scored by the pinball loss
    spread: tuple[float, ...] = ()  # or at these levels: the incumbent's too wide, the candidates' too narrow
    tail: float | None = None
    risk_aversion: float | None = None
    max_worse: float | None = None  # the candidates' errors are larger than the incumbent's by exactly this share
    independent: bool = False  # declare the series independent
    effort: float = 1.0  # the share of the simulations that a slow case gets

    @property
    def odds(self) -> float:
        """How many times dearer a low forecast is than a high one; 0 where the two count alike."""
        return self.level / (1 - self.level) if self.level else self.ratio

    @property
    def by_origin_mean(self) -> bool:
        """Whether the verdict rests on the plain mean loss of each origin."""
        return not (self.tail or self.risk_aversion or self.independent or self.growth != 1)

    @property
    def options(self) -> dict[str, object]:
        options = {key: getattr(self, key) for key in ("trials", "tail", "risk_aversion", "max_worse")}
        options |= {"independent_series": self.independent, "n_boot": 499 if self.tail else None}
        if self.ratio:
            options |= {"shortage_cost": self.ratio, "excess_cost": 1, "forecasts_are": "orders"}
        return options | {"metric": "cost" if self.ratio else "pinball" if self.level else self.metric}

    def loss(self, excess: np.ndarray) -> np.ndarray:
        """One column a model, from each forecast column minus the actual."""
        if self.spread:
            return _pinball(excess.reshape(len(excess), -1, len(self.spread)), self.spread)
        if self.odds:
            return np.maximum(excess, -self.odds * excess)
        return excess**2 if self.metric == "rmse" else np.abs(excess)

    def draw(self, rng: np.random.Generator, shrink: float = 1.0) -> pl.DataFrame:
        """A table with the columns `old`, `new0`, `new1`...; the errors of `new0` are multiplied by `shrink`."""
        series, origin, time = _rows(self)
        grid = (self.series + self.discontinued, time.max() + 1)
        shocks = self._shocks(rng, (self.candidates + 2, *grid))
        if self.walk:
            totals = np.cumsum(shocks, axis=-1)
            parts = (totals[:, series, time] - totals[:, series, origin]) / math.sqrt(self.h)
        else:
            parts = shocks[:, series, time]
        errors = (parts[0] + parts[1:]) / math.sqrt(2)
        if self.odds:
            over, under, best = _equally_costly_margins(self.odds, self.risk_aversion or 0, self.tail or 1)
            errors += np.array([over, under if shrink == 1 else best, *[under] * (self.candidates - 1)])[:, None]
        errors[1:] *= 1 + (self.max_worse or 0)
        errors[1] *= shrink
        size = np.exp(self.scales * rng.standard_normal(grid[0]))[series] * self.growth ** (time / grid[1])
        # Demand swings far more than the errors do, so that the naive baselines never save the gate from a mistake.
        actual = size * rng.uniform(70, 130, grid)[series, time]
        names = ["old", *(f"new{number}" for number in range(self.candidates))]
        if self.spread:
            wide, narrow = _equally_costly_widths(self.spread)
            widths = [wide, narrow if shrink == 1 else shrink, *[narrow] * (self.candidates - 1)]
            errors = (errors[:, None] + np.outer(widths, special.ndtri(self.spread))[..., None]).reshape(-1, len(time))
        if levels := self.spread or [self.level] * bool(self.level):
            names = [f"{name}-q{level}" for name in names for level in levels]
        keys = {"series": series, "origin": origin, "time": time, "actual": actual}
        return pl.DataFrame(keys | dict(zip(names, actual + size * errors, strict=True)))

    def _shocks(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> np.ndarray:
        wide = (shape[0], shape[1] + 1, shape[2])
        draws = rng.standard_normal(wide) if math.isinf(self.tails) else rng.standard_t(self.tails, wide)
        shocks = math.sqrt(1 - self.shared) * draws[:, 1:] + math.sqrt(self.shared) * draws[:, :1]
        if not self.memory:
            return shocks
        shocks[..., 1:] *= math.sqrt(1 - self.memory**2)
        return signal.lfilter([1], [1, -self.memory], shocks)


@cache
def _rows(panel: Panel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first = 2 * panel.discontinued + 3 * panel.step if panel.discontinued else 0
    windows = [(series, first + panel.step * count) for series in range(panel.series) for count in range(panel.origins)]
    windows += [
        (panel.series + gone, 2 * gone + panel.step * count) for gone in range(panel.discontinued) for count in range(3)
    ]
    series, origin = np.repeat(windows, panel.h, axis=0).T
    return series, origin, origin + np.tile(np.arange(1, panel.h + 1), len(windows))


@cache
def _equally_costly_margins(ratio: float, aversion: float, tail: float) -> tuple[float, ...]:
    """Safety margins, for standard normal errors: one too large, one too small that costs the same, and the best.

    The cost is the mean over the dearest `tail` of the rows, plus `aversion` standard deviations.
    """

    if ratio < 1:
        return tuple(-margin for margin in _equally_costly_margins(1 / ratio, aversion, tail))

    def cost(margin: float) -> float:
        costs = np.sort(np.maximum(NORMAL + margin, -ratio * (NORMAL + margin)))
        return costs[-round(tail * len(costs)) :].mean() + aversion * costs.std()

    best = optimize.minimize_scalar(cost, bounds=(0, 5)).x
    under = best - 0.7
    return optimize.brentq(lambda margin: cost(margin) - cost(under), best, 20), under, best


@cache
def _equally_costly_widths(levels: tuple[float, ...]) -> tuple[float, float]:
    """Multiples of the true spread, for standard normal errors: one too wide, one too narrow that scores the same."""

    def loss(width: float) -> float:
        return _pinball(NORMAL[:, None] + width * special.ndtri(levels), levels).mean()

    narrow = 0.6
    return optimize.brentq(lambda width: loss(width) - loss(narrow), 1, 10), narrow


def _pinball(excess: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    return np.mean(excess * ((excess > 0) - np.array(levels)), axis=-1)
