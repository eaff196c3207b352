"""One source of data with its roles worked out: what every layout produces, and `Forecasts` is built from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.calendar import Period

FINAL_RELEASE = "final release"  # the name of the vintage that a hub's final actuals are given


@dataclass(frozen=True)
class RoleTable:
    """Typed columns of equal length, each under its role. Keys are not yet checked, joined or put on a calendar.

    Times are integers, `Date` or `Datetime`. Numbers are `Float64`, where null and NaN both mean missing.
    One with no forecasts is a history: it gives the others their actuals and their past.
    """

    name: str  # the file, as messages should name it
    time: pl.Series
    keys: dict[str, pl.Series] = field(default_factory=dict)  # the series key, under the user's column names
    period: Period | None = None  # set where times were labels such as 1982Q3; `time` then holds their first days

    # At most one of these three says when a forecast was made. With none, it was made `h` steps before its time.
    origin: pl.Series | None = None
    horizon: pl.Series | None = None  # whole steps, 1 being the first period after the origin
    one_origin: bool = False  # each series was forecast once, from the step before its first row
    needs_horizon: str | None = None  # why the table is refused unless the user says how far ahead it was forecast
    issued: bool = False  # `origin` holds issue dates: the origin is the period before
    nowcasts: bool = False  # the layout repeats known periods beside its forecasts: leave those out, do not refuse

    actual: pl.Series | None = None
    vintage: pl.Series | None = None  # in a history: the issue date from which this value of `actual` was known

    # Wide form.
    models: dict[str, pl.Series] = field(default_factory=dict)
    quantiles: dict[str, dict[float, pl.Series]] = field(default_factory=dict)

    # Long form. A row whose `model` is null holds only an actual. A row whose `level` is null is a point forecast.
    model: pl.Series | None = None
    forecast: pl.Series | None = None
    level: pl.Series | None = None

    extras: dict[str, pl.Series] = field(default_factory=dict)  # segments (text), and numbers that are no forecasts
    scale_from_first_sale: bool = False  # M5's rule: zeros before a series' first sale are not part of its history
    season: int | None = None  # where the layout states one and the times do not

    lines: pl.Series | int = 1  # each row's number in the source, or the first row's where they run on
    dropped: dict[str, int] = field(default_factory=dict)  # rows that reading left out, by reason
    notes: tuple[str, ...] = ()  # sentences on choices that reading made and the user should see
    empty_columns: tuple[str, ...] = ()  # left out, as no source gives them a value
    read_whole: bool = False  # its layout cannot be read in parts
    layout: str = ""  # these two say how the source was understood
    roles: dict[str, list[str]] = field(default_factory=dict)

    @property
    def is_final(self) -> bool:
        """Whether its publisher says that these are the actuals to score against, as a hub does of its oracle."""
        return self.vintage is not None and self.vintage.name == FINAL_RELEASE

    def __len__(self) -> int:
        return len(self.time)

    @property
    def is_history(self) -> bool:
        return not (self.models or self.quantiles or self.forecast is not None)

    def take(self, rows: np.ndarray) -> "RoleTable":
        """These rows of every column. `lines` follows them only where it is a column too."""

        def taken(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: taken(own) for name, own in value.items()}
            return value.gather(rows) if isinstance(value, pl.Series) else value

        return replace(self, **taken(vars(self)))

    def place(self, row: int) -> str:
        """Where a row stands, for the start of a message."""
        line = self.lines + row if isinstance(self.lines, int) else self.lines[row]
        return f"{self.name}, row {line}"
