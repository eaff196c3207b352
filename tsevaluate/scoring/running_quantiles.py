"""Quantiles of errors as they become known, for many series at once. Only the largest few are kept in order."""

import math

import numpy as np
from scipy.special import ndtri


def running_quantiles(
    errors: np.ndarray, known: np.ndarray, levels: list[float], centred: bool, fewest: int, out: np.ndarray
) -> np.ndarray:
    """Fill `out` (level, origin, series) wherever `fewest` errors are known, and return how many are known.

    `errors` has a column for each series, in the order in which they become known, and NaN where there is none. Each
    origin knows as many of its rows as `known` says. The counts have one column if all series have the same.
    """
    errors, width = errors[: known.max()], errors.shape[1]
    absent = np.isnan(errors)
    present = ~(absent[:, :1] if (absent == absent[:, :1]).all() else absent)
    counts = np.vstack([np.zeros(present.shape[1], np.int64), present.cumsum(axis=0)])[known]
    ranked = summed = errors
    if not present.all():
        ranked, summed = np.where(absent, -np.inf, errors), np.where(absent, 0, errors)
    depth = min(len(errors), math.ceil((1 - min(levels)) * (len(errors) + 1)) + 1)
    largest = np.full((depth + 2, width), -np.inf)  # from row 1 down
    largest[0], room, total, seen = np.inf, np.empty_like(largest), np.zeros(width), 0
    for origin, (stop, count) in enumerate(zip(known, counts, strict=True)):
        for row in range(seen, stop):
            kept = min(row + 1, depth)
            np.minimum(largest[:kept], ranked[row], out=room[:kept])
            np.maximum(largest[1 : kept + 1], room[:kept], out=largest[1 : kept + 1])
            total += summed[row]
        seen, count = stop, count if len(count) > 1 else count[0]
        if count.max() < fewest:
            continue
        mean, enough = total / count, count >= fewest
        for level, found in zip(levels, out[:, origin], strict=True):
            quantile = _quantile(largest, count, level, mean, errors[:stop])
            if centred:
                quantile -= mean
                quantile *= np.sqrt(count / (count + 1))
            np.copyto(found, quantile, where=True if enough.all() else enough)
    return counts


def _quantile(largest: np.ndarray, count: np.ndarray, level: float, mean: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """At position level * (n + 1). Past the furthest error it is the normal quantile, where that lies further out."""
    position = level * (count + 1) - 1
    inside = np.maximum(np.minimum(position, count - 1), 0)
    low = inside.astype(np.intp)
    columns = np.arange(len(mean)) if count.ndim else slice(None)
    below, above = largest[count - low, columns], largest[count - low - (inside > low), columns]
    quantile = below + (above - below) * (inside - low)
    if not (position != inside).any():
        return quantile
    limit = mean + ndtri(level) * np.sqrt(np.nansum(np.square(errors - mean), axis=0) / (count - 1))
    return np.where((limit - quantile) * (position - inside) > 0, limit, quantile)
