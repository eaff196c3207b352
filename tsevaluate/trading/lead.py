"""How results change with the cost of trading, and the cost at which one signal's lead over another ends."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from tsevaluate.trading.book import Book
from tsevaluate.trading.costs import BASIS_POINTS
from tsevaluate.trading.metrics import sharpe_or_flat

MOST_BPS = BASIS_POINTS  # a trade that costs all that it trades


@dataclass(frozen=True)
class CostCurve:
    """A book's mean and mean square net return, as functions of one flat one-way cost in basis points."""

    n: int
    mean: Polynomial
    square: Polynomial

    @classmethod
    def of(cls, book: Book) -> "CostCurve":
        earned, paid = book.before_trading_costs, book.turnover / BASIS_POINTS
        square = Polynomial([np.mean(earned**2), -2 * np.mean(earned * paid), np.mean(paid**2)])
        return cls(len(earned), Polynomial([earned.mean(), -paid.mean()]), square)

    def sharpe(self, bps: np.ndarray) -> np.ndarray:
        return sharpe_or_flat(self.n, self.mean(bps), self.square(bps))


def leads(own: CostCurve, other: CostCurve, by_sharpe: bool) -> list[tuple[float, float]]:
    """The ranges of cost over which `own` is ahead, in order. The last may end at infinity.

    Mean returns are lines in the cost. Two Sharpe ratios can meet only at the roots of a quartic, or where one is zero.
    """
    quartic = own.mean**2 * other.square - other.mean**2 * own.square
    curves = [quartic, own.mean, other.mean] if by_sharpe else [own.mean - other.mean]
    roots = np.concatenate([curve.trim().roots().real for curve in curves])
    edges = np.unique([0, *roots[(roots > 0) & (roots < MOST_BPS)].round(6), MOST_BPS])
    between = (edges[:-1] + edges[1:]) / 2
    ours, theirs = (curve.sharpe(between) if by_sharpe else curve.mean(between) for curve in (own, other))
    ahead = ours - theirs > 1e-9 * np.abs(theirs)
    edges[-1] = np.inf
    turns = edges[np.flatnonzero(np.diff(ahead, prepend=False, append=False))]
    return list(zip(turns[::2].tolist(), turns[1::2].tolist(), strict=True))
