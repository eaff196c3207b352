"""Does a signal know returns that came after its trade? docs/trading.md gives the limits and what they miss."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from tsevaluate.trading.rules import forecast_rows

# The most that an honest signal is taken to reach. These are judgements, set above the strongest signals in
# benchmarks/calibration/trading.py. A signal has to be clearly beyond one of them.
CORRELATION_WITH_ONE_RETURN = 1 / 3
CORRELATION_WITH_LONG_RETURN = 0.55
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
_CLIP = 3.0  # mean absolute values, so that no single period makes a correlation
_ROUNDING = 1e-9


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

    def leak(self, forecast: np.ndarray) -> Leak | None:
        """Row t of the forecast is traded at the end of period t."""
        return next(self._leaks(forecast), None)

    def _leaks(self, forecast: np.ndarray) -> Iterator[Leak]:
        dated = forecast_rows(forecast)
        for span in sorted({*_SPANS, self.h}):
            yield from self._of_span(forecast, dated, span)
        yield from self._of_single_periods(forecast)
        yield from self._of_all_assets(forecast, dated)
        if len(dated) >= _PARTS * _FEWEST_IN_A_PART:  # such as the part that a model was fitted on
            for part in np.array_split(dated, _PARTS):
                yield from self._of_span(forecast, part, 1, _PARTS)

    @cached_property
    def _cumulative_returns(self) -> np.ndarray:
        return np.cumsum(self.returns, axis=0)

    @cached_property
    def _scaled_returns(self) -> np.ndarray:
        return _normalized(_clipped(self.returns, self.known), self.known)

    @cached_property
    def _independent_assets(self) -> float:
        """Assets that move together count for less than one each."""
        together, assets = self._scaled_returns.sum(axis=1), self.returns.shape[1]
        return float(np.clip(assets**2 / max(together @ together, _ROUNDING), 1, assets))

    def _of_span(self, forecast: np.ndarray, dated: np.ndarray, span: int, tries: int = 1) -> Iterator[Leak]:
        """The signal against the return over the next `span` periods, in size and in sign."""
        dated = dated[dated + span < len(forecast)]
        rows = dated[np.diff(dated // max(1, span // 2), prepend=-1) > 0]  # closer rows would add little
        separate = np.count_nonzero(np.diff(rows // span, prepend=-1))
        if separate < _FEWEST_PERIODS:
            return
        signal, outcome = forecast[rows], self._cumulative_returns[rows + span] - self._cumulative_returns[rows]
        used = ~np.isnan(signal) & self.known[rows + 1] & self.known[rows + span]
        signal, count = np.where(used, signal, 0.0), used.mean(axis=0) * separate
        sized = _normalized(_clipped(outcome, used), used)
        by_size = _dot(_normalized(_clipped(signal, used), used), sized)
        by_sign = _dot(_normalized(np.sign(signal), used), _normalized(np.sign(outcome), used))
        # Where returns follow the last one, as stale prices do, an honest signal knows that much more.
        from_past = _dot(_normalized(self._scaled_returns[rows], used), sized)
        usual = min(CORRELATION_WITH_LONG_RETURN, CORRELATION_WITH_ONE_RETURN * span**0.25)
        limit = np.sqrt(usual**2 + np.maximum(from_past**2 - 1 / np.maximum(count, 1), 0))
        found = np.maximum(np.abs(by_size), np.abs(by_sign))
        for correlation, _, asset in self._beyond(found[None], limit, count, tries):
            yield Leak(correlation, 1, span, asset)

    def _of_all_assets(self, forecast: np.ndarray, dated: np.ndarray) -> Iterator[Leak]:
        """A correlation that one asset could have, but in so many that its sign alone earns more than anyone does.

        It takes no account of the rule, the holding period or the costs, any of which could hide the gain.
        """
        rows = dated[dated + 1 < len(forecast)]
        used = ~np.isnan(forecast[rows]) & self.known[rows + 1]
        if len(rows) < _FEWEST_PERIODS or not used.any():
            return
        signal, outcome = _normalized(np.where(used, forecast[rows], 0.0), used), self.returns[rows + 1]
        by_asset = _dot(_normalized(_clipped(signal, used), used), _normalized(_clipped(outcome, used), used))
        correlation = float(np.average(by_asset, weights=used.sum(axis=0)))
        earned = np.sign(correlation) * np.vecdot(np.sign(signal), outcome) / np.maximum(used.sum(axis=1), 1)
        if abs(correlation) > HIGH_CORRELATION and too_steady(earned, self.periods_per_year, SHARPE_OF_READY_RETURNS):
            yield Leak(abs(correlation), 1, 1, None)

    def _of_single_periods(self, forecast: np.ndarray) -> Iterator[Leak]:
        """What the signal's last three values say of each later return, beyond what the last two returns do.

        A window that reaches into the future takes in one new return a period. So its changes give that return away,
        however little the signal's level is correlated with it.
        """
        given = ~np.isnan(forecast)
        used, rows = given & self.known, len(forecast)
        used[:2] = False
        used[2:] &= (given[1:-1] & given[:-2]) | ~(given[1:-1] | given[:-2])
        signal, basis = np.where(given, forecast, 0.0), list[np.ndarray]()
        for values, back in ((self.returns, 0), (self.returns, 1), (signal, 0), (signal, 1), (signal, 2)):
            column = _normalized(np.roll(values, back, axis=0), used)
            for earlier in basis:
                column -= earlier * _dot(earlier, column)
            size = np.sqrt(_dot(column, column))
            basis.append(column / np.where(size > _ROUNDING, size, np.inf))
        if not (leads := min(_MOST_LEADS, rows // 4)):
            return
        length = fft.next_fast_len(rows + leads, real=True)

        def spectrum(values: np.ndarray) -> np.ndarray:
            return np.asarray(fft.rfft(values.astype(np.float32), length, axis=0))

        def by_lead(now: np.ndarray, later: np.ndarray) -> np.ndarray:
            return np.asarray(fft.irfft(spectrum(now).conj() * later, length, axis=0)[1 : leads + 1])

        outcomes = spectrum(self._scaled_returns)
        explained = sum(by_lead(column, outcomes) ** 2 for column in basis[2:])
        total, count = by_lead(used, spectrum(self._scaled_returns**2)), used.sum(axis=0) - len(basis)
        share = explained / np.where(total > 1 / rows, total, np.inf) - 3 / np.maximum(count, 1)  # less chance's share
        limit = np.full(len(count), CORRELATION_WITH_ONE_RETURN)
        for correlation, lead, asset in self._beyond(np.sqrt(np.maximum(share, 0)), limit, count):
            yield Leak(correlation, lead + 1, lead + 1, asset)

    def _beyond(
        self, found: np.ndarray, limit: np.ndarray, count: np.ndarray, tries: int = 1
    ) -> Iterator[tuple[float, int, int | None]]:
        """The clearest of some correlations (rows by assets) that is beyond its limit: pooled, then for one asset."""
        enough = count >= _FEWEST_PERIODS
        if not enough.any():
            return
        pooled, usual = found[:, enough].mean(axis=1), limit[enough].mean()
        independent = count[enough].mean() * min(self._independent_assets, enough.sum())
        if _z_margin(pooled.max(), usual, independent, tries) > 0:
            yield float(min(pooled.max(), 1)), int(pooled.argmax()), None
        excess = np.where(enough, _z_margin(found, limit, count, tries * len(count)), -np.inf)
        if excess.max() > 0:
            row, asset = np.unravel_index(excess.argmax(), excess.shape)
            yield float(min(found[row, asset], 1)), int(row), int(asset)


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
    more = 2 * math.log(tries)
    beyond_limit = found - allowed - math.sqrt(_ERRORS_BEYOND_LIMIT**2 + more)
    return np.asarray(np.minimum(beyond_limit, found - math.sqrt(_ERRORS_BEYOND_ZERO**2 + more)))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->j", a, b))


def _clipped(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    values = values * used
    most = _CLIP * np.abs(values).sum(axis=0) / np.maximum(np.count_nonzero(values, axis=0), 1)
    return np.asarray(np.clip(values, -most, most))


def _normalized(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Each column centred and of length 1 on its used rows, and zero elsewhere. A constant one is all zero."""
    values = values * used
    before = _dot(values, values)
    values -= values.sum(axis=0) / np.maximum(used.sum(axis=0), 1)
    values *= used
    after = _dot(values, values)
    values /= np.where(after > _ROUNDING**2 * before, np.sqrt(after), np.inf)
    return np.asarray(values)
