"""What a piece of a backtest hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tsevaluate.errors import InputError

_LARGEST = 1e150  # its square is still finite
_NO_QUANTILES = (
    "the forecast lacks quantiles that were asked for. Return every level, as a key of a dict or, from a Panel, as a "
    'column such as "forecast-q0.1". Or leave out --quantile'
)


@dataclass(frozen=True)
class Failure:
    """A fit that gave no forecast. `series` is None where the history has one series."""

    model: str
    series: str | int | None
    origin: str
    error: str

    def __str__(self) -> str:
        series = "" if self.series is None else f'series "{self.series}", '
        return f"{series}origin {self.origin}: {self.error}"


@dataclass
class Outcome:
    """Forecasts by kind (the point forecast, then each quantile), cell and step, with NaN where a cell failed."""

    forecasts: np.ndarray
    fit_seconds: list[float] = field(default_factory=list)
    predict_seconds: list[float] = field(default_factory=list)
    total_seconds: float = 0.0
    errors: dict[int, str] = field(default_factory=dict)  # by cell
    was_cut_short: bool = False  # by a crash or a time limit, which need not happen again

    @classmethod
    def blank(cls, levels: int, cells: int, h: int) -> "Outcome":
        return cls(np.full((1 + levels, cells, h), np.nan))

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        """The outcomes of consecutive cells, as one."""
        whole, first = cls(np.concatenate([part.forecasts for part in parts], axis=1)), 0
        for part in parts:
            whole.include(np.arange(first, first + part.forecasts.shape[1]), part)
            first += part.forecasts.shape[1]
        return whole

    def include(self, cells: np.ndarray, part: "Outcome") -> None:
        self.forecasts[:, cells] = part.forecasts
        self.fit_seconds += part.fit_seconds
        self.predict_seconds += part.predict_seconds
        self.total_seconds += part.total_seconds
        self.errors |= {int(cells[cell]): error for cell, error in part.errors.items()}
        self.was_cut_short |= part.was_cut_short

    def cut_short(self, reason: str) -> "Outcome":
        return replace(self, errors=dict.fromkeys(range(self.forecasts.shape[1]), reason), was_cut_short=True)

    def checked(self, needed: np.ndarray | bool = True) -> "Outcome":
        """Count as failed the cells whose `needed` forecasts could not be scored."""
        if len(self.forecasts) == 1 and np.abs(self.forecasts).max(initial=0) < _LARGEST and not self.errors:
            return self
        point, quantiles = self.forecasts[0], self.forecasts[1:]
        crossed = (quantiles[:-1] > quantiles[1:]) & ~np.isclose(quantiles[:-1], quantiles[1:], rtol=1e-6, atol=0)
        faults = {
            "the forecast has missing or infinite values": np.isnan(point)
            | (np.abs(self.forecasts) >= _LARGEST).any(0),
            _NO_QUANTILES: np.isnan(quantiles).any(axis=0),
            "the quantiles cross": crossed.any(axis=0),
        }
        for error, found in faults.items():
            for cell in np.flatnonzero((found & needed).any(axis=1)).tolist():
                self.errors.setdefault(cell, error)
        self.forecasts[:, list(self.errors)] = np.nan
        return self


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
