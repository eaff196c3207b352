"""Figures that depend on the order of the returns: equity, drawdowns and growth. A row is one series of returns."""

import math

import numpy as np

_BLOCK = 8  # periods
_BLOCKS_FROM = 8192  # returns in all; on fewer, a plain running product is quicker


def equity(returns: np.ndarray) -> np.ndarray:
    """Capital after each period, from 1. A loss of all of it is final."""
    grown = 1 + returns
    with np.errstate(over="ignore"):
        return np.cumprod(np.maximum(grown, 0, out=grown), axis=1, out=grown)


def drawdowns(capital: np.ndarray) -> np.ndarray:
    """The share lost since the highest point, which may be the starting capital."""
    peaks = np.maximum.accumulate(capital, axis=1)
    np.maximum(peaks, 1, out=peaks)
    with np.errstate(invalid="ignore"):
        return np.subtract(1, np.divide(capital, peaks, out=peaks), out=peaks)


def path_figures(returns: np.ndarray, periods: float) -> dict[str, np.ndarray]:
    """By name, with one entry a stream."""
    with np.errstate(all="ignore"):
        final, deepest = _final_and_deepest(returns)
        growth = final ** (periods / returns.shape[1]) - 1
        calmar = np.where(deepest > 0, growth / deepest, np.nan)
    return {"total_return": final - 1, "growth": growth, "max_drawdown": deepest, "calmar": calmar}


def _final_and_deepest(returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's final equity and deepest drawdown.

    A running product is slow because each step waits for the last, so many short blocks are run side by side.
    """
    if returns.size < _BLOCKS_FROM:
        capital = equity(returns)
        return capital[:, -1], drawdowns(capital).max(axis=1)
    # Within each block, from an equity of 1: where it ends, its highest and lowest, and the least share of a peak kept.
    grown, peak, trough, kept = np.ones((4, len(returns), math.ceil(returns.shape[1] / _BLOCK)))
    factors = np.ones((len(returns), grown.shape[1] * _BLOCK))
    np.add(returns, 1, out=factors[:, : returns.shape[1]])
    for factor in factors.reshape(*grown.shape, _BLOCK).transpose(2, 0, 1):
        grown *= factor
        np.maximum(peak, grown, out=peak)
        np.minimum(trough, grown, out=trough)
        np.minimum(kept, grown / peak, out=kept)
    # The deepest fall lies within one block, or runs from an earlier block's peak to a later block's trough.
    ends = np.cumprod(np.where(trough > 0, grown, 0), axis=1)
    peak[:, 1:] *= ends[:, :-1]
    across = trough[:, 1:] * ends[:, :-1] / np.maximum.accumulate(peak, axis=1)[:, :-1]
    return ends[:, -1], 1 - np.maximum(np.minimum(kept.min(axis=1), across.min(axis=1, initial=1)), 0)
