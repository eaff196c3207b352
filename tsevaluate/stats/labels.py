"""Row and column labels, recognised by what they can do, so that no table library is imported here."""

import re
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from tsevaluate.errors import InputError, listing


def row_labels(value: Any) -> Any:
    """The index of a pandas object, or None."""
    index = getattr(value, "index", None)
    return index if hasattr(index, "get_indexer") else None


def dates_of(index: Any, *, local: bool = False) -> Any:
    """A pandas index as times, or None if it holds none. ISO text counts: as instants, or as the `local` clock."""
    kind = index.inferred_type
    if kind in ("datetime64", "datetime", "date", "period"):
        return index
    if kind != "string" or not re.match(r"\d{4}-\d\d", str(next(iter(index), ""))):
        return None
    text = index.str.replace(r"(Z|[+-]\d\d:?\d\d)$", "", regex=True) if local else index
    dates = sys.modules["pandas"].to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    return None if dates.hasnans else dates.tz_localize(None)


def period_level(name: str, index: Any, repeats: bool) -> Any:
    """The level of the labels that tells periods apart. Rows that share one are not separate evidence."""
    levels = [index] if index.nlevels == 1 else [index.get_level_values(at) for at in range(index.nlevels)]
    dated = [level for level in levels if dates_of(level) is not None] if len(levels) > 1 else []
    deciding = dated or [level for level in levels if level.is_unique][:1] or levels[-1:]
    for level in () if repeats else deciding:
        if not level.is_unique:
            raise InputError(
                f'{name} repeats the label "{level[level.duplicated()][0]}": its {len(level):,} rows have '
                f"{level.nunique():,} labels, and rows of one period are not separate evidence. Average the losses or "
                "returns within each date, give groups= to a bootstrap, or give the whole table to tse.compare. If "
                "each row is a period of its own, pass .to_numpy()."
            )
    return deciding[0]


def unclear_order(name: str) -> InputError:
    """Numbers may be times, or what is left of the row numbers after a frame was sorted by its dates."""
    return InputError(
        f"{name} is labelled by numbers that count down or are out of order, so it is not clear which row is the "
        "earliest. Call sort_index() if the labels are times, or reset_index(drop=True) if the rows are in order."
    )


def row_order(wanted: Any, labels: Any, names: tuple[str, str]) -> np.ndarray:
    """Where each wanted label stands among the others. Both must hold the same labels, once each."""
    for name, index in zip(names, (wanted, labels), strict=True):
        if not index.is_unique:
            raise InputError(
                f'{name} repeats the label "{index[index.duplicated()][0]}", so its rows cannot be paired by label. '
                "Keep one row for each label."
            )
    order = labels.get_indexer(wanted)
    if len(wanted) != len(labels) or (order < 0).any():
        raise _unmatched("labels", names, list(wanted[order < 0]), list(labels[wanted.get_indexer(labels) < 0]))
    return order


def column_order(wanted: tuple[Hashable, ...], have: tuple[Hashable, ...], names: tuple[str, str]) -> list[int]:
    position, known = {name: at for at, name in enumerate(have)}, set(wanted)
    if known != position.keys():
        only_first = [name for name in wanted if name not in position]
        raise _unmatched("columns", names, only_first, [name for name in have if name not in known])
    return [position[name] for name in wanted]


def _unmatched(kind: str, names: tuple[str, str], *extras: list[Any]) -> InputError:
    sides = [f"only {name} has {listing(extra, 3)}" for name, extra in zip(names, extras, strict=True) if extra]
    return InputError(f"{names[0]} and {names[1]} have different {kind}: {'; '.join(sides)}. Keep those they share.")
