"""A table as it was found: named columns that are typed only once their roles are known."""

from dataclasses import dataclass, field

import polars as pl

from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.data.sheet import Period


@dataclass
class Table:
    name: str
    columns: dict[str, pl.Series]
    options: ReadOptions
    label: str | None = None
    lines: pl.Series | int = 1
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def kind(self, name: str) -> str:
        column = self.columns[name]
        if column.dtype.is_numeric() or column.dtype == pl.Null:
            return "number"
        if column.dtype in (pl.Date, pl.Datetime):
            return "time"
        if column.dtype == pl.String:
            head = column.head(50).drop_nulls()
            if head.str.contains(r"^\d{4}(-\d\d|Q\d)").all() and len(head):
                return "time"
            if head.cast(pl.Float64, strict=False).null_count() == 0 and not head.str.contains(r"^0\d").any():
                return "number"
        return "text"

    def numbers(self, name: str) -> pl.Series:
        return self.columns[name].cast(pl.Float64)

    def text(self, name: str) -> pl.Series:
        return self.columns[name].cast(pl.String)

    def times(self, name: str) -> tuple[pl.Series, Period | None]:
        column = self.columns[name]
        if column.dtype != pl.String:
            return column, None
        first = column.drop_nulls()[0]
        if "Q" in first:
            month = column.str.slice(-1).cast(pl.Int32) * 3 - 2
            return pl.select(pl.date(column.str.slice(0, 4).cast(pl.Int32), month, 1)).to_series(), "quarter"
        if self.kind(name) == "number":
            return column.cast(pl.Int64), None
        if len(first) == 7:
            return (column + "-01").str.to_date(), "month"
        return (column.str.to_date() if len(first) == 10 else column.str.to_datetime()), None
