"""A backtest in a file. It is the plain table; in Parquet, what a verdict needs beside it travels as metadata."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.sources import files_in
from tsevaluate.io.writing import refuse_overwriting, through_memory, write_whole

SQUARED_NOTE = "The actuals are squared returns, and every model forecasts their mean, the variance."
_KEY = "tsevaluate.backtest"
_MOST_HISTORY_BYTES = 64 * 2**20  # pyarrow refuses a file whose metadata passes 100 MB


class Saved(msgspec.Struct, frozen=True):
    facts: dict[str, dict[str, float]]  # every model has an entry
    extras: list[str]
    notes: list[str]
    scale_from_first_sale: bool
    history: bytes | None  # as Parquet
    variances: bool | None = None  # files of release 0.2.0 say so only in their notes
    keys: list[str] = []  # the columns that together name a series

    @property
    def holds_variances(self) -> bool:
        return SQUARED_NOTE in self.notes if self.variances is None else self.variances


def check_output(path: str, inputs: Iterable[str]) -> None:
    refuse_overwriting(path, inputs)
    if Path(path).suffix.lower() not in (".parquet", ".csv") or os.path.isdir(path):
        raise InputError(f"{path}: the output must be a .parquet or a .csv file. Parquet keeps the history too.")


def save(table: Forecasts, path: str, inputs: Iterable[str] = ()) -> bool:
    """Write the table, and say whether its history went with it."""
    frame = table.to_polars()
    if Path(path).suffix.lower() == ".csv":
        write_whole(path, partial(through_memory, frame.write_csv), inputs)
        return False
    packed = io.BytesIO()
    _history_frame(table).write_parquet(packed)
    history = packed.getvalue() if packed.tell() <= _MOST_HISTORY_BYTES else None
    facts = {model: dict(own) for model, own in table.facts.items()}
    keys = table.keys.columns if table.keys.width > 1 else []  # one alone is written as "series"
    saved = Saved(
        facts, list(table.extras), list(table.notes), table.scale_from_first_sale, history, table.variances, keys
    )
    metadata = {_KEY: msgspec.json.encode(saved).decode()}
    write_whole(path, partial(through_memory, partial(frame.write_parquet, metadata=metadata)), inputs)
    return history is not None


def _history_frame(table: Forecasts) -> pl.DataFrame:
    """Where values were revised, each has a `vintage`: the step after the first origin that saw it."""
    past, bare = table.history, replace(table, models={}, quantiles={}, extras={})
    if past.revisions is None:
        rows = replace(bare, series=past.track, origin=past.time, time=past.time, actual=past.value)
        return rows.to_polars().drop("origin")
    series, version = np.divmod(past.track, len(past.revisions))
    new = (version == 0) | (past.at(past.track - (version > 0), past.time) != past.value)
    released = past.revisions[version[new]] + 1
    rows = replace(bare, series=series[new], origin=released, time=past.time[new], actual=past.value[new])
    return rows.to_polars().rename({"origin": "vintage"})


def saved_in(source: object) -> list[Saved]:
    """What backtests left in the Parquet files that a source names."""
    found, paths = [], files_in(source)
    if paths and isinstance(source, Mapping):  # a file's only model goes by its key
        named = [(str(key), one) for key, part in source.items() for one in saved_in(part)]
        return [msgspec.structs.replace(one, facts=_under(key, one.facts)) for key, one in named]
    for path in paths:
        if not (path.lower().endswith(".parquet") and os.path.isfile(path)):
            continue
        try:
            with open(path, "rb") as file:
                text = pl.read_parquet_metadata(file).get(_KEY)
            found += [msgspec.json.decode(text, type=Saved)] if text else []
        except (OSError, pl.exceptions.PolarsError):
            continue  # reading the table will say what is wrong with it
        except msgspec.DecodeError as error:
            raise InputError(f"{path}: its backtest details are damaged ({error}). Run the backtest again.") from None
    return found


def _under(name: str, facts: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    return {name: next(iter(facts.values()))} if len(facts) == 1 else {}


def histories(saved: Sequence[Saved]) -> list[pl.DataFrame] | None:
    try:
        return [pl.read_parquet(packed) for packed in dict.fromkeys(one.history for one in saved) if packed] or None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The history saved with a backtest is damaged ({error}). Give it with --history.") from None


def with_roles(options: ReadOptions, saved: Sequence[Saved]) -> ReadOptions:
    """Reading options that give each column the role it had in the backtest, whatever its name and values."""
    if keys := list(dict.fromkeys(key for one in saved for key in one.keys)):
        options = replace(options, columns={"series": keys, **(options.columns or {})})
    models = [model for one in saved for model in one.facts if model not in options.not_models]
    extras = [name for one in saved for name in one.extras if name not in options.known_models]
    return replace(options, known_models=[*options.known_models, *models], not_models=[*options.not_models, *extras])


def restored(table: Forecasts, saved: Sequence[Saved]) -> Forecasts:
    if not saved:
        return table
    return replace(
        table,
        facts={model: facts for one in saved for model, facts in one.facts.items()},
        notes=tuple(dict.fromkeys([*table.notes, *(note for one in saved for note in one.notes)])),
        scale_from_first_sale=table.scale_from_first_sale or any(one.scale_from_first_sale for one in saved),
        variances=table.variances or any(one.holds_variances for one in saved),
    )
