"""Does a signal know returns that came after its trade? docs/trading.md gives the limits and what they miss."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from tsevaluate.parallel.threads import cached_property, in_threads
from tsevaluate.trading.rules import forecast_rows, signs

# The most that an honest signal is taken to reach. These are judgements, set above the strongest signals in
# benchmarks/calibration/trading.py. A signal has to be clearly beyond one of them.
CORRELATION_WITH_ONE_RETURN = 1 / 3
CORRELATION_WITH_LONG_RETURN = 0.55
_GROWTH_WITH_SPAN = 0.25  # the limit rises from the first to the second with this power of the return's length
SHARPE_OF_READY_RETURNS = 7.0  # annual; also that of a signal with a high correlation
HIGH_CORRELATION = 0.1  # with the next return, on average over the assets
SHARPE_OF_A_SIGNAL = 12.0  # higher, because a weak signal can earn it across hundreds of assets
SHARPE_A_PERIOD = 0.9  # perfect timing of one asset gives about 1.3
_ERRORS_BEYOND_LIMIT, _ERRORS_BEYOND_ZERO = 2.5, 5.5  # the second allows for the many leads and spans that are tried
_SPANS = (1, 2, 3, 5, 10, 15, 21, 42, 63, 126, 252)  # the periods that a later return is summed over
_MOST_LEADS = 260  # how many periods ahead a single return is tried
_TRADING_DAYS = 252
_FEWEST_PERIODS = 10  # for any test
_FEWEST_WITHOUT_LOSS, _RARE_LOSSES = 36, 0.02  # too steady: this many moves, and at most this share of them losses
_PARTS, _FEWEST_IN_A_PART = 4, 60  # a long record is also tried in this many parts, of at least this many dates
_CLIP = 3.0  # an outlier is over this many times the mean absolute value
_ROUNDING = 1e-9
_BATCH_CELLS = 250_000  # assets are taken about this many forecasts at a time, so that the work stays in the cache


@dataclass(frozen=True)
class Leak:
    """A signal's correlation with the return over the periods from `first` to `last` after its trade."""

    correlation: float
    first: int
    last: int
    asset: int | None  # None for all of them together


@dataclass(frozen=True, eq=False)
class LaterReturns:
    """The returns that signals are tried against: periods by assets, and zero where `known` is false."""

    returns: np.ndarray
    known: np.ndarray
    h: int
    periods_per_year: float | None = None

    def leaks(self, forecasts: Mapping[str, np.ndarray]) -> dict[str, Leak | None]:
        """The first leak found in each forecast. Its row t is traded at the end of period t."""
        same_blanks: dict[bytes, list[str]] = {}
        for name, forecast in forecasts.items():
            same_blanks.setdefault(np.packbits(np.isnan(forecast)).tobytes(), []).append(name)
        found: dict[str, Leak | None] = {}
        for names in same_blanks.values():
            found |= zip(names, self._first_leaks([forecasts[name] for name in names]), strict=True)
        return found

    def _first_leaks(self, forecasts: Sequence[np.ndarray]) -> list[Leak | None]:
        """Forecasts with the same blanks are tried on the same rows, so they share the work on the returns."""
        (periods, assets), dated = self.returns.shape, forecast_rows(forecasts[0])

        def measure(batch: slice) -> _Measures:
            returns, known, *signals = (own[:, batch].T for own in (self.returns, self.known, *forecasts))
            return _Assets(*(np.array(own, order="C") for own in (returns, known, signals))).measures(dated, self.h)

        step = max(1, _BATCH_CELLS // (periods * len(forecasts)))
        batches = [slice(start, start + step) for start in range(0, assets, step)]
        measures = _Measures.joined(in_threads(measure, batches, self.returns.size))
        return [next(self._leaks(measures, at, own, dated), None) for at, own in enumerate(forecasts)]

    def _leaks(self, measures: "_Measures", signal: int, forecast: np.ndarray, dated: np.ndarray) -> Iterator[Leak]:
        for own in measures.on_whole_record:
            yield from own.leaks(signal, measures.independent_assets)
        if measures.next_return.count.any():
            pooled = np.average(measures.next_return.found[signal, 0], weights=measures.next_return.count)
            yield from self._of_all_assets(forecast, dated[dated + 1 < len(forecast)], float(pooled))
        for own in measures.on_parts:
            yield from own.leaks(signal, measures.independent_assets)

    def _of_all_assets(self, forecast: np.ndarray, rows: np.ndarray, correlation: float) -> Iterator[Leak]:
        """A correlation that one asset could have, but in so many that its sign alone earns more than anyone does.

        It takes no account of the rule, the holding period or the costs, any of which could hide the gain.
        """
        if abs(correlation) <= HIGH_CORRELATION:
            return
        used = ~np.isnan(forecast[rows]) & self.known[rows + 1]
        sides = signs(_normalized(np.where(used, forecast[rows], 0.0).T, used.T).T)
        earned = np.sign(correlation) * np.vecdot(sides, self.returns[rows + 1]) / np.maximum(used.sum(axis=1), 1)
        if too_steady(earned, self.periods_per_year, SHARPE_OF_READY_RETURNS):
            yield Leak(abs(correlation), 1, 1, None)


@dataclass(frozen=True, eq=False)
class _Correlations:
    """The correlations of some signals with one kind of later return. Assets lie along the last axis of each array."""

    found: np.ndarray  # signals, leads, assets
    limit: np.ndarray
    count: np.ndarray  # of the independent periods behind them
    span: int = 1  # the periods that each return is summed over
    tries: int = 1

    @classmethod
    def joined(cls, batches: Sequence["_Correlations"]) -> "_Correlations":
        arrays = zip(*((own.found, own.limit, own.count) for own in batches), strict=True)
        found, limit, count = (np.concatenate(own, axis=-1) for own in arrays)
        return cls(found, limit, count, batches[0].span, batches[0].tries)

    def leaks(self, signal: int, independent_assets: float) -> Iterator[Leak]:
        """The clearest of a signal's correlations that is beyond its limit: pooled, then for one asset."""
        found, limit, count, enough = self.found[signal], self.limit, self.count, self.count >= _FEWEST_PERIODS
        if not (enough.any() and found.size):
            return
        pooled, usual = found[:, enough].mean(axis=1), limit[enough].mean()
        independent = count[enough].mean() * min(independent_assets, enough.sum())
        if _z_margin(pooled.max(), usual, independent, self.tries) > 0:
            lead = int(pooled.argmax())
            yield Leak(float(min(pooled[lead], 1)), lead + 1, lead + self.span, None)
        excess = np.where(enough, _z_margin(found, limit, count, self.tries * len(count)), -np.inf)
        if excess.max() > 0:
            lead, asset = map(int, np.unravel_index(excess.argmax(), excess.shape))
            yield Leak(float(min(found[lead, asset], 1)), lead + 1, lead + self.span, asset)


@dataclass(frozen=True, eq=False)
class _Measures:
    """All that is measured of some assets."""

    on_whole_record: list[_Correlations]
    next_return: _Correlations  # with its sign
    on_parts: list[_Correlations]
    total_return: np.ndarray  # by period, of returns that are scaled alike

    @classmethod
    def joined(cls, batches: Sequence["_Measures"]) -> "_Measures":
        return cls(
            [*map(_Correlations.joined, zip(*(own.on_whole_record for own in batches), strict=True))],
            _Correlations.joined([own.next_return for own in batches]),
            [*map(_Correlations.joined, zip(*(own.on_parts for own in batches), strict=True))],
            np.sum([own.total_return for own in batches], axis=0),
        )

    @cached_property
    def independent_assets(self) -> float:
        """Assets that move together count for less than one each."""
        assets = len(self.next_return.count)
        return float(np.clip(assets**2 / max(np.square(self.total_return).sum(), _ROUNDING), 1, assets))


@dataclass(frozen=True, eq=False)
class _Assets:
    """Some of the assets, with periods along the last axis."""

    returns: np.ndarray
    known: np.ndarray
    forecasts: np.ndarray  # signals, assets, periods; the signals have the same blanks

    def measures(self, dated: np.ndarray, h: int) -> _Measures:
        whole = [*(self._of_span(dated, span) for span in sorted({*_SPANS, h})), self._of_single_periods()]
        is_long = len(dated) >= _PARTS * _FEWEST_IN_A_PART
        parts = np.array_split(dated, _PARTS) if is_long else []  # such as the part that a model was fitted on
        on_parts = [self._of_span(part, 1, _PARTS) for part in parts]
        total = self._scaled_returns.sum(axis=0)
        return _Measures([*filter(None, whole)], self._of_next_return(dated), [*filter(None, on_parts)], total)

    @cached_property
    def _given(self) -> np.ndarray:
        return ~np.isnan(self.forecasts[0])

    @cached_property
    def _signals(self) -> np.ndarray:
        return np.where(self._given, self.forecasts, 0.0)

    @cached_property
    def _cumulative_returns(self) -> np.ndarray:
        return np.cumsum(self.returns, axis=-1)

    @cached_property
    def _scaled_returns(self) -> np.ndarray:
        return _normalized(_clipped(self.returns * self.known), self.known)

    def _of_span(self, dated: np.ndarray, span: int, tries: int = 1) -> _Correlations | None:
        """The signals against the return over the next `span` periods, in size and in sign."""
        dated = dated[dated + span < self.returns.shape[1]]
        rows = dated[np.diff(dated // max(1, span // 2), prepend=-1) > 0]  # closer rows would add little
        separate = np.count_nonzero(np.diff(rows // span, prepend=-1))
        if separate < _FEWEST_PERIODS:
            return None
        used = _at(self._given, rows) & _at(self.known, rows + 1) & _at(self.known, rows + span)
        outcome = _at(self._cumulative_returns, rows + span) - _at(self._cumulative_returns, rows)
        signals, outcome, past = (
            _only(own, used) for own in (_at(self._signals, rows), outcome, _at(self._scaled_returns, rows))
        )
        count, sized = _count(used)[:, 0] / len(rows) * separate, _Centred.of(_clipped(outcome), used)
        by_size = _Centred.of(_clipped(signals), used).correlation(sized)
        by_sign = _Centred.of(signs(signals), used).correlation(_Centred.of(signs(outcome), used))
        # Where returns follow the last one, as stale prices do, an honest signal knows that much more.
        from_past = _Centred.of(past, used).correlation(sized)
        usual = min(CORRELATION_WITH_LONG_RETURN, CORRELATION_WITH_ONE_RETURN * span**_GROWTH_WITH_SPAN)
        limit = np.sqrt(usual**2 + np.maximum(from_past**2 - 1 / np.maximum(count, 1), 0))
        found = np.maximum(np.abs(by_size), np.abs(by_sign))
        return _Correlations(found[:, None], limit, count, span, tries)

    def _of_next_return(self, dated: np.ndarray) -> _Correlations:
        rows = dated[dated + 1 < self.returns.shape[1]]
        used = _at(self._given, rows) & _at(self.known, rows + 1)
        signals, outcome = _normalized(_at(self._signals, rows), used), _only(_at(self.returns, rows + 1), used)
        found = _Centred.of(_clipped(signals), used).correlation(_Centred.of(_clipped(outcome), used))
        return _Correlations(found[:, None], np.full(len(used), HIGH_CORRELATION), used.sum(axis=-1))

    def _of_single_periods(self) -> _Correlations:
        """What a signal's last three values say of each later return, beyond what the last two returns do.

        A window that reaches into the future takes in one new return a period. So its changes give that return away,
        however little the signal's level is correlated with it.
        """
        given, periods = self._given, self.returns.shape[1]
        used = given & self.known
        used[:, :2] = False
        used[:, 2:] &= given[:, 1:-1] == given[:, :-2]
        signals, basis = self._signals, list[np.ndarray]()
        for values, back in ((self.returns, 0), (self.returns, 1), (signals, 0), (signals, 1), (signals, 2)):
            column = _normalized(np.roll(values, back, axis=-1), used)
            for earlier in basis:  # keep only what the earlier columns do not explain (Gram-Schmidt)
                column -= earlier * _dot(earlier, column)
            size = np.sqrt(_dot(column, column))
            column *= 1 / np.where(size > _ROUNDING, size, np.inf)
            basis.append(column)
        leads = min(_MOST_LEADS, periods // 4)
        length = fft.next_fast_len(periods + leads, real=True)

        def spectrum(values: np.ndarray) -> np.ndarray:
            return np.asarray(fft.rfft(values.astype(np.float32), length))

        def by_lead(now: np.ndarray, later: np.ndarray) -> np.ndarray:
            return np.asarray(fft.irfft(spectrum(now).conj() * later, length)[..., 1 : leads + 1].mT)

        outcomes = spectrum(self._scaled_returns)
        explained = sum(by_lead(column, outcomes) ** 2 for column in basis[2:])
        total, count = by_lead(used, spectrum(self._scaled_returns**2)), used.sum(axis=-1) - len(basis)
        share = explained / np.where(total > 1 / periods, total, np.inf) - 3 / np.maximum(
            count, 1
        )  # less chance's share
        return _Correlations(np.sqrt(np.maximum(share, 0)), np.full(len(count), CORRELATION_WITH_ONE_RETURN), count)


def too_steady(returns: np.ndarray, periods_per_year: float | None, annual_limit: float) -> bool:
    """Whether returns have a Sharpe ratio that is clearly beyond the limit, or vary and hardly ever lose."""
    if len(returns) < _FEWEST_PERIODS or not np.ptp(returns):
        return False
    moves = np.count_nonzero(returns)
    if moves >= _FEWEST_WITHOUT_LOSS and np.count_nonzero(returns < 0) <= _RARE_LOSSES * moves:
        return True
    sharpe = returns.mean() / returns.std(ddof=1)
    limit = min(SHARPE_A_PERIOD, annual_limit / math.sqrt(min(periods_per_year or 1, _TRADING_DAYS)))
    return bool(sharpe - limit > _ERRORS_BEYOND_LIMIT * math.sqrt((1 + limit**2 / 2) / len(returns)))


def _z_margin(correlation: np.ndarray, limit: np.ndarray, count: np.ndarray, tries: int) -> np.ndarray:
    """Positive where a correlation is clearly beyond both its limit and zero, in standard errors of Fisher's z."""
    root = np.sqrt(np.maximum(count - 3, 0))
    found, allowed = (root * np.arctanh(np.minimum(value, 1 - 1e-6)) for value in (correlation, limit))
    more = 2 * math.log(tries)  # the largest of this many normal values is about the root of this
    beyond_limit = found - allowed - math.sqrt(_ERRORS_BEYOND_LIMIT**2 + more)
    return np.asarray(np.minimum(beyond_limit, found - math.sqrt(_ERRORS_BEYOND_ZERO**2 + more)))


@dataclass(frozen=True, eq=False)
class _Centred:
    """Series less their means on the used periods, and zero elsewhere."""

    values: np.ndarray
    scale: np.ndarray  # brings each to a length of 1. It is zero for a constant series

    @classmethod
    def of(cls, values: np.ndarray, used: np.ndarray) -> "_Centred":
        """The values must be zero where they are not used."""
        count = np.maximum(_count(used), 1)
        mean = np.einsum("...i->...", values)[..., None] / count
        centred = _only(values - mean, used)
        squares = _dot(centred, centred)
        varies = squares > _ROUNDING**2 * (squares + count * mean**2)
        return cls(centred, 1 / np.where(varies, np.sqrt(squares), np.inf))

    def correlation(self, other: "_Centred") -> np.ndarray:
        return np.asarray((_dot(self.values, other.values) * self.scale * other.scale)[..., 0])


def _normalized(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    centred = _Centred.of(_only(values, used), used)
    return np.multiply(centred.values, centred.scale, out=centred.values)


def _at(values: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """At these rising periods. They mostly follow one another, and then nothing is copied."""
    unbroken = len(periods) and periods[-1] - periods[0] == len(periods) - 1
    return values[..., periods[0] : periods[-1] + 1] if unbroken else values.take(periods, axis=-1)


def _only(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The values where they are used, and zero elsewhere."""
    return values if used.all() else values * used


def _count(marked: np.ndarray) -> np.ndarray:
    """Counting packed bits is many times quicker than `count_nonzero` along an axis."""
    return np.asarray(np.bitwise_count(np.packbits(marked, axis=-1)).sum(axis=-1, keepdims=True, dtype=int))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("...i,...i->...", a, b)[..., None])


def _clipped(values: np.ndarray) -> np.ndarray:
    """Each series with its outliers cut down, so that no single period makes a correlation."""
    sizes = np.abs(values)
    most = _CLIP * np.einsum("...i->...", sizes)[..., None] / np.maximum(_count(values != 0), 1)
    return np.asarray(np.clip(values, -most, most, out=sizes))
