"""Find the series that add up other series, from their actuals.

Labels, ids and sizes only suggest which series may be totals. A suggestion holds if the rest add up to it, and move
about so much among themselves that this is no coincidence.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tsevaluate.data.codes import factorize
from tsevaluate.io.readers.spellings import ONLY_TOTAL, TOTAL

_NAMED_TOTAL = TOTAL + r"|^\W*(all|overall)\b"
_SAYS_TOTAL = _NAMED_TOTAL + r"|^\W*blank\b"
_EXACT = 1e-5  # as a share of the total: the error of adding in single precision
_ROUNDED = 0.002  # that of adding numbers that were rounded for print
_NEAR = 0.03  # what a country has beyond the states that are listed
_MEMBERS_IF_NEAR = 5  # the sum of fewer series is too often near another by chance
_FEWEST_SERIES = 3  # a total and two members
_MOST_UNLISTED = 0.5  # of a total: the part that members which the table lacks may make up
_CLOSE = 0.25  # the movement of a total's remainder, over the movement of its members among themselves
_CHANCE = 1e-5  # of a coincidence, over all suggestions
_MOST_LEVELS = 12  # as in the M5 competition
_MOST_SUGGESTIONS = 40  # of each kind
_MOST_SOLVED, _SOLVED_TIMES = 200, 800  # series, and their latest times, for least squares to stay quick
_SERIES_FOR_A_UNIT = 20_000  # that are looked at to find what values are counted in

Suggestion = tuple[np.ndarray, np.ndarray]  # the positions of some totals, and of their members


def find_totals(actuals: np.ndarray, keys: pl.DataFrame, segments: pl.DataFrame) -> np.ndarray:
    """Which series are totals. `actuals` has a row for each series and a column for each time, with NaN for none.

    >>> stores = np.random.default_rng(0).normal(100, 20, (3, 12))
    >>> find_totals(np.vstack([stores.sum(axis=0), stores]), pl.DataFrame({"id": list("wxyz")}), pl.DataFrame())
    array([ True, False, False, False])
    """
    found, rest = np.zeros(len(actuals), bool), np.arange(len(actuals))
    new = _some_totals(np.asfortranarray(actuals), keys, segments)
    while len(new):
        found[rest[new]] = True
        rest = np.flatnonzero(~found)
        new = _some_totals(_of_series(actuals, rest), keys[rest], segments[rest] if segments.width else segments)
    return found


def _of_series(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`values[positions]`, stored time by time: sums over many series are far quicker in that order."""
    return values.T.take(positions, axis=1).T


def _some_totals(actuals: np.ndarray, keys: pl.DataFrame, segments: pl.DataFrame) -> np.ndarray:
    labels = [factorize(column)[1] for column in [*(keys if keys.width > 1 else ()), *segments]]
    comparable, paths = list(_comparable_times(actuals)), list(_shorter_paths(keys))
    for values in comparable:
        volume = values.sum(axis=1)
        suggestions = [
            *paths,
            *(own for codes in labels for own in _one_label(volume, codes)),
            *_largest(volume),
            *(own for codes in labels for own in _one_in_a_group(volume, codes)),
            *_solved(values),
        ]
        found = [own[0] for own in suggestions if _adds_up(values, own, keys, len(suggestions))]
        if found:
            return np.unique(np.concatenate(found))
    called_totals = list(_called_totals(keys))
    for values in comparable:
        if len(totals := _with_unlisted_members(values, called_totals)):
            return totals
    return np.empty(0, np.int64)


def _called_totals(keys: pl.DataFrame) -> Iterator[tuple[np.ndarray, float]]:
    """The series that a key column calls totals, and the share of them that members not in the table may make up."""
    for column in keys:
        labels = column.cast(pl.String)
        named = labels.str.contains(_NAMED_TOTAL).fill_null(False).to_numpy()
        if 0 < 2 * named.sum() < len(named) and labels.filter(named).n_unique() == 1:
            yield named, 1 if labels.filter(named).str.contains(ONLY_TOTAL).all() else _MOST_UNLISTED


def _with_unlisted_members(values: np.ndarray, called_totals: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """Totals of more series than the table has. They never fall below the sum of those that it has.

    So may one large series, so they must also be called totals, or follow that sum too closely for chance.
    """
    for named, most_unlisted in called_totals:
        if _covers(values[named].sum(axis=0), values[~named].sum(axis=0), most_unlisted):
            return np.flatnonzero(named)
    largest, rest = _split(np.arange(len(values)) == values.sum(axis=1).argmax())
    above = values[largest[0]]
    below = values.sum(axis=0) - above
    if len(rest) >= _MEMBERS_IF_NEAR and _covers(above, below, _MOST_UNLISTED):
        return largest if _chance(above - below, values[rest]) < _CHANCE else largest[:0]
    return largest[:0]


def _covers(total: np.ndarray, listed: np.ndarray, most_unlisted: float) -> bool:
    unlisted = total - listed
    return bool((unlisted >= -_ROUNDED * np.abs(total)).all() and 0 < unlisted.sum() < most_unlisted * total.sum())


def _comparable_times(actuals: np.ndarray) -> Iterator[np.ndarray]:
    """A blank may be a zero, or a member that the total has and the table lacks. The fullest times avoid those."""
    if len(actuals) < _FEWEST_SERIES:
        return
    blank = np.isnan(actuals)
    if not blank.any():
        yield actuals
        return
    values = np.where(blank, 0, actuals)
    times = ~blank[np.abs(values).sum(axis=1).argmax()]
    if times.any():
        yield values[:, times]
        blanks = blank.sum(axis=0)
        if (fullest := times & (blanks == blanks[times].min())).sum() < times.sum():
            yield values[:, fullest]


def _split(marked: np.ndarray) -> Suggestion:
    return np.flatnonzero(marked), np.flatnonzero(~marked)


def _whole_ratio(part: np.ndarray, whole: float, tolerance: float) -> np.ndarray:
    """Every level of a hierarchy has the same sum, so whole levels stand to the others as k to 1, or 1 to k."""
    with np.errstate(all="ignore"):
        ratio = part / (whole - part)
        ratio = np.maximum(ratio, 1 / ratio)
        return (ratio > 0) & (ratio < _MOST_LEVELS + 0.5) & (np.abs(ratio - ratio.round()) <= tolerance * ratio)


def _shorter_paths(keys: pl.DataFrame) -> Iterator[Suggestion]:
    """Ids such as "total/A" beside "total/A/x"."""
    if keys.dtypes == [pl.String] and keys.to_series().str.contains("/", literal=True).any():
        depth = keys.to_series().str.count_matches("/", literal=True).to_numpy()
        if depth.min() < depth.max():
            yield _split(depth < depth.max())


def _one_label(volume: np.ndarray, codes: np.ndarray) -> Iterator[Suggestion]:
    """The series with one value in a column, such as "All" for the store."""
    sums = np.bincount(codes, volume)
    for label in np.flatnonzero(_whole_ratio(sums, sums.sum(), _NEAR))[:_MOST_SUGGESTIONS]:
        if 2 * (codes == label).sum() < len(codes):
            yield _split(codes == label)


def _largest(volume: np.ndarray) -> Iterator[Suggestion]:
    """The largest few, or one that is half of everything."""
    order = np.argsort(-np.abs(volume))
    sums, whole = volume[order[: len(order) // 2]].cumsum(), volume.sum()
    ends = np.flatnonzero(_whole_ratio(sums, whole, _EXACT))[:_MOST_SUGGESTIONS]
    for end in ends[ends > 0]:
        yield order[: end + 1], np.delete(np.arange(len(order)), order[: end + 1])
    for one in {int(order[0]), int(np.abs(2 * volume - whole).argmin())}:
        if _whole_ratio(volume[one], whole, _NEAR):
            yield _split(np.arange(len(volume)) == one)


def _one_in_a_group(volume: np.ndarray, codes: np.ndarray) -> Iterator[Suggestion]:
    """A series that is half of those that share a label with it, as a region's subtotal is."""
    half = np.abs(np.bincount(codes, volume)[codes] - 2 * volume) < _ROUNDED * np.abs(volume)
    chosen = np.flatnonzero(half & (np.bincount(codes)[codes] >= _FEWEST_SERIES))
    for one in chosen[np.argsort(-volume[chosen])[:_MOST_SUGGESTIONS]]:
        group = np.flatnonzero(codes == codes[one])
        yield np.array([one]), group[group != one]


def _solved(values: np.ndarray) -> Iterator[Suggestion]:
    """With more times than series, least squares tells which smaller series each one is the sum of."""
    if len(values) > min(_MOST_SOLVED, values.shape[1] - 2):
        return
    size = np.linalg.norm(values, axis=1)
    order = np.argsort(size)[np.count_nonzero(size == 0) :]
    columns = values[order, -_SOLVED_TIMES:].T
    explained = np.abs(np.diag(np.linalg.qr(columns, mode="r"))) <= _ROUNDED * np.linalg.norm(columns, axis=0)
    if explained.any() and not explained.all():
        weights = np.linalg.lstsq(columns[:, ~explained], columns[:, explained])[0].round()
        for one, own in zip(order[explained], weights.T, strict=True):
            if own.sum() > 1 and np.isin(own, (0, 1)).all():
                yield np.array([one]), order[~explained][own == 1]


def _adds_up(values: np.ndarray, suggestion: Suggestion, keys: pl.DataFrame, suggestions: int) -> bool:
    totals, members = (_of_series(values, positions) for positions in suggestion)
    count = np.count_nonzero(totals.any(axis=1))
    if not (sold := members.any(axis=1)).all():
        members = _of_series(members, np.flatnonzero(sold))
    above, below = totals.sum(axis=0), members.sum(axis=0)
    high, low = np.abs(above).sum(), np.abs(below).sum()
    if not (high and low and count < len(members)):
        return False
    levels_above, levels_below = max(1, round(high / low)), max(1, round(low / high))
    if len(members) / levels_below <= count / levels_above:  # a total has fewer series than its members
        return False
    remainder = above * levels_below / levels_above - below
    error = np.abs(remainder).sum() / low
    may_be_near = levels_above == levels_below and len(members) >= _MEMBERS_IF_NEAR * count
    if error > (_NEAR if may_be_near else _ROUNDED):
        return False
    if error <= _ROUNDED and _say_total(keys[suggestion[0][:_MOST_SUGGESTIONS]]):
        return True
    return _chance(remainder, members) * suggestions < _CHANCE


def _say_total(keys: pl.DataFrame) -> bool:
    says_total = [column.cast(pl.String).str.contains(_SAYS_TOTAL).to_numpy() for column in keys]
    return bool(np.any(says_total, axis=0).all())


def _chance(remainder: np.ndarray, members: np.ndarray) -> float:
    """About how likely an unrelated series is to follow the members' sum this closely, from each time to the next."""
    absolute = np.abs(members)
    sizes, smallest_move = absolute.sum(axis=1), _EXACT * absolute.max()
    own_moves = np.diff(members)
    own_moves -= np.outer(own_moves.sum(axis=0), sizes / sizes.sum()).T  # without what all share
    moved = np.maximum(own_moves.max(axis=0), -own_moves.min(axis=0)) > smallest_move
    if not moved.any():
        return 1
    usual = np.sqrt(np.einsum("ij,ij->j", own_moves, own_moves))[moved]
    miss = np.abs(np.diff(remainder))[moved]
    if np.linalg.norm(miss) > _CLOSE * np.linalg.norm(usual):
        return 1
    miss = np.maximum(np.sqrt(np.mean(miss**2)), _resolution(members) / 2)
    return float(np.prod(np.minimum(2 * miss / usual, 1)))


def _resolution(values: np.ndarray) -> float:
    """The unit that values are counted in, such as a pack. Few possible values make coincidences common."""
    distinct = np.unique(np.append(values[:_SERIES_FOR_A_UNIT], 0))
    if (distinct == distinct.round()).all() and np.abs(distinct).max() < 2**53:
        return float(np.gcd.reduce(distinct.astype(np.int64)))
    return float(np.diff(distinct).min())
