"""Turn the inputs of the array functions into checked float64 arrays, with time on axis 0."""

import sys
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np

from tsevaluate.errors import InputError, unknown
from tsevaluate.stats.labels import column_order, dates_of, period_level, row_labels, row_order, unclear_order

MIN_BOOT, MAX_BOOT = 19, 1_000_000
LARGEST_VALUE = 1e150  # its square still fits a float
Alternative = Literal["two-sided", "less", "greater"]
ALTERNATIVES = get_args(Alternative)


@dataclass(frozen=True, slots=True)
class Sample:
    """One checked input."""

    values: np.ndarray  # (n,) or (n, columns); may share memory with the caller's array
    names: tuple[Hashable, ...] | None  # column names, if the input had any
    index: Any = None  # the pandas row labels, if any input had them


def read(
    inputs: Mapping[str, Any],
    *,
    max_ndim: int = 2,
    repeats: bool = False,
    any_order: bool = False,
    follower: str | None = None,
) -> list[Sample]:
    """Check inputs that describe the same rows. The keys are the argument names that messages use.

    Labelled rows pair by label. Dated rows are put in time order, as are numbered rows whose index has a name or whose
    orders differ. Other numbered rows that are out of order are refused, unless `any_order` gives the same result.
    Other labels keep the first input's order. Rows may share a period only where the caller allows for such `repeats`.
    The input named as `follower` takes the others' order, and has no say in it.
    """
    given = {name: _as_frame(value) for name, value in inputs.items()}
    index = _align(given, repeats, any_order, follower)
    samples = [_sample(name, value, index, max_ndim, repeats) for name, value in given.items()]
    first = next(iter(given))
    for name, sample in zip(given, samples, strict=True):
        if len(sample.values) != len(samples[0].values):
            raise InputError(
                f"{first} has {len(samples[0].values):,} rows and {name} has {len(sample.values):,}. "
                "Give both for the same periods."
            )
    return samples


def pair(
    a: Any,
    b: Any,
    names: tuple[str, str] = ("a", "b"),
    *,
    max_ndim: int = 2,
    repeats: bool = False,
    any_order: bool = False,
) -> tuple[Sample, Sample]:
    """Two inputs of one shape. Named columns pair by name, and a single series is set against every column."""
    first, second = read({names[0]: a, names[1]: b}, max_ndim=max_ndim, repeats=repeats, any_order=any_order)
    x, y = first.values, second.values
    if x.ndim == y.ndim == 2:
        if x.shape != y.shape:
            raise InputError(
                f"{names[0]} has {x.shape[1]:,} columns and {names[1]} has {y.shape[1]:,}. "
                "Give the same columns, or one series to set against every column."
            )
        if first.names and second.names and first.names != second.names:
            y = y[:, column_order(first.names, second.names, names)]
    elif x.ndim != y.ndim:
        x, y = np.broadcast_arrays(x.reshape(len(x), -1), y.reshape(len(y), -1))
    columns = first.names or second.names
    return Sample(x, columns, first.index), Sample(y, columns, first.index)


def check_count(name: str, value: Any, least: int, most: int | None = None) -> int:
    """A whole number within its limits."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not whole or value < least or (most is not None and value > most):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)


def check_h(h: Any, n: int, *, least: int = 2, windows: int = 1) -> int:
    """The horizon, given n observations: there must be `least` of them, `windows` horizons, and more than h."""
    steps = check_count("h", h, 1)
    needed = max(least, windows * steps, steps + 1)
    if n < needed:
        raise InputError(
            f"{n:,} observation{'' if n == 1 else 's'} cannot support a test at h={steps}: the minimum is {needed:,}. "
            "Give one row per period, and more periods."
        )
    return steps


def check_share(name: str, value: Any) -> float:
    """A number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}.")
    return float(value)


def check_alpha(alpha: Any) -> float:
    return check_share("alpha", alpha)


def check_n_boot(n_boot: Any) -> int:
    return check_count("n_boot", n_boot, MIN_BOOT, MAX_BOOT)


def check_choice(kind: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise unknown(kind, value, options)
    return value


def rounding_noise(*arrays: np.ndarray) -> np.ndarray:
    """For each column, the size below which a difference between these arrays is only rounding."""
    size = sum(np.sqrt(np.einsum("i...,i...->...", array, array) / len(array)) for array in arrays)
    return np.asarray(8 * np.finfo(float).eps * size)


def without_noise(values: Any, noise: Any) -> np.ndarray:
    """The values, with zero for those that are only rounding."""
    return np.where(np.abs(values) <= noise, 0.0, values)


def _as_frame(value: Any) -> Any:
    """A mapping of series that share their labels is a frame, and pairs with the other inputs as one."""
    labels = [row_labels(column) for column in value.values()] if isinstance(value, Mapping) else []
    shared = labels and all(own is not None and own.equals(labels[0]) for own in labels)
    if shared and all(column.ndim == 1 for column in value.values()):
        return sys.modules["pandas"].DataFrame(dict(value))
    return value


def _align(given: dict[str, Any], repeats: bool, any_order: bool, follower: str | None) -> Any:
    """Put the labelled inputs in one order, in place, and return its labels."""
    labelled = {name: labels for name, value in given.items() if (labels := row_labels(value)) is not None}
    if not labelled:
        return None
    (first, index), disputed = next(iter(labelled.items())), False
    for name, labels in labelled.items():
        if not labels.equals(index):
            given[name] = given[name].iloc[row_order(index, labels, (first, name))]
            disputed = disputed or name != follower
    if first == follower:
        return None
    index = period_level(first, index, repeats)
    times = dates_of(index)
    if index.dtype.kind in "iufm":
        if disputed or index.dtype.kind == "m" or (index.name is not None and not repeats):
            times = index
        elif not (repeats or any_order or index.is_monotonic_increasing):
            raise unclear_order(first)
    if times is not None and not times.is_monotonic_increasing:
        order = np.argsort(np.asarray(times), kind="stable")
        for name, value in given.items():
            if name in labelled:
                given[name] = value.iloc[order]
            elif len(values := _numbers(name, value, repeats)) == len(order):
                given[name] = values[order]
        index = index[order]
    return index


def _numbers(name: str, value: Any, repeats: bool) -> np.ndarray:
    try:
        if isinstance(value, Mapping):
            return np.column_stack([sample.values for sample in read(value, max_ndim=1, repeats=repeats)])
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(float), np.nan)
        is_series = hasattr(value, "to_frame") and hasattr(value, "to_numpy")
        values = value.to_numpy() if is_series else np.asarray(value)  # a Series' own way is quicker
        if values.dtype == object and row_labels(value) is not None:
            values = np.where(value.isna(), np.nan, values)
        kinds = [getattr(kind, "is_temporal", bool)() for kind in getattr(value, "schema", {}).values()]
        if values.dtype.kind not in "biufO" or any(kinds):
            raise TypeError("it holds text, dates or complex values")
        return np.atleast_1d(values.astype(np.float64, copy=False))
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold only numbers, one row per period ({error}).") from error


def _sample(name: str, value: Any, index: Any, max_ndim: int, repeats: bool) -> Sample:
    values = _numbers(name, value, repeats)
    if values.ndim == 2 and max_ndim == 1 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim > max_ndim or not values.size:
        wanted = "one value per period" if max_ndim == 1 else "one row per period and one column per series"
        raise InputError(f"{name} has shape {values.shape}. Give {wanted}.")
    labels = value if isinstance(value, Mapping) else getattr(value, "columns", None)
    names = tuple(labels) if labels is not None and values.ndim == 2 else None
    if names and len(set(names)) < len(names):
        repeated = next(column for column in names if names.count(column) > 1)
        raise InputError(f'{name} has two columns named "{repeated}". Rename one.')
    flat = values.ravel("K")
    with np.errstate(all="ignore"):
        plainly_usable = np.einsum("i,i", flat, flat) <= LARGEST_VALUE**2  # one quick pass settles nearly every input
    if not (plainly_usable or np.abs(flat).max() <= LARGEST_VALUE):
        raise _unusable(name, values, names, index)
    return Sample(values, names, index)


def _unusable(name: str, values: np.ndarray, names: tuple[Hashable, ...] | None, index: Any) -> InputError:
    bad = ~(np.abs(values) <= LARGEST_VALUE)
    at = np.unravel_index(bad.argmax(), bad.shape)
    where = f'label "{index[at[0]]}"' if index is not None and len(index) == len(values) else f"position {at[0]}"
    if values.ndim == 2:
        where += f', column "{names[at[1]]}"' if names else f", column {at[1]}"
    fault = "a missing value" if np.isnan(values[at]) else "an infinite value"
    if np.isfinite(values[at]):
        fault = f"a value beyond {LARGEST_VALUE:g}"
    return InputError(
        f"{name} has {fault} at {where} ({bad.sum():,} unusable in all). "
        "Correct those rows, or drop them from every input."
    )
