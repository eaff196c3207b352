"""Finished pieces of a backtest, kept on disk so that an interrupted run can resume."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsevaluate.backtesting.outcomes import Outcome
from tsevaluate.errors import InputError

_OURS = 0x74736576  # SQLite's application id, so that nobody else's file is written to


@dataclass(frozen=True)
class Store:
    """A backtest's finished work. It holds numbers and JSON, and no pickles: reading one runs no code."""

    database: sqlite3.Connection

    def get(self, key: str) -> dict[int, Outcome]:
        """The finished pieces of one model on one set of data, by number."""
        found = {}
        for _, number, forecasts, rest in self.database.execute("SELECT * FROM pieces WHERE key = ?", [key]):
            shape, fit, predict, total, errors = json.loads(rest)
            found[number] = Outcome(np.frombuffer(forecasts).reshape(shape), fit, predict, total, dict(errors))
        return found

    def put(self, key: str, number: int, outcome: Outcome) -> None:
        times = (outcome.fit_seconds, outcome.predict_seconds, outcome.total_seconds)
        rest = json.dumps([outcome.forecasts.shape, *times, list(outcome.errors.items())])
        self.database.execute(
            "REPLACE INTO pieces VALUES (?, ?, ?, ?)", [key, number, outcome.forecasts.tobytes(), rest]
        )


def _prepare(database: sqlite3.Connection, new: bool) -> None:
    if new:
        database.execute(f"PRAGMA application_id = {_OURS}")
    if database.execute("PRAGMA application_id").fetchone()[0] != _OURS:
        raise sqlite3.DatabaseError("it belongs to something else")
    database.execute("CREATE TABLE IF NOT EXISTS pieces (key, number, forecasts, rest, PRIMARY KEY (key, number))")


@contextmanager
def open_store(path: str | os.PathLike[str]) -> Iterator[Store]:
    new = not os.path.exists(path) or not os.path.getsize(path)
    try:
        with suppress(OSError):  # connecting says what is wrong
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            try:
                _prepare(database, new)
                yield Store(database)
            finally:
                if new and not database.total_changes:  # a run that kept nothing leaves nothing
                    database.close()
                    Path(path).unlink(missing_ok=True)
    except sqlite3.OperationalError as error:
        raise InputError(
            f"{path}, which keeps the backtest's progress, could not be written ({error}). Free some space, or name "
            "a file in a folder that you can write to."
        ) from error
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} cannot hold a backtest's progress ({error}). Name a new file to resume from."
        ) from error
