"""How large an input may be. Each limit lies well above real use, and is checked before the memory is spent."""

from dataclasses import dataclass

from tsevaluate.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    remedy: str

    def check(self, count: float, what: str) -> None:
        if count > self.most:
            raise InputError(f"{what} is past the limit of {self.most:,} {self.unit}. {self.remedy}")


_PARQUET = "Save the table as Parquet."

FILES = Limit(100_000, "files", "Name the folder that holds only the forecasts, or merge the files.")
COLUMNS = Limit(20_000, "columns", "Use the long form: a row for each series, time and model.")
MODELS = Limit(2_000, "models", "Pick the models with --column models=A,B, or check that the model column is right.")
LEVELS = Limit(200, "quantile levels for a model", "Check that the level column holds levels such as 0.1 and 0.9.")
CELLS = Limit(2_000_000_000, "cells", "Split the table by series.")
EMPTY_CELLS = Limit(200_000_000, "empty cells", "Its models share few rows: check that the model column is right.")
MISSING_CELLS = Limit(50_000_000, "cells that short rows leave out", "Give every row the same columns.")
LINE_BYTES = Limit(16 * 2**20, "bytes in a line", "Check that the file is a table.")
GZIP_BYTES = Limit(2**30, "bytes unpacked", "Unpack the file first. " + _PARQUET)
WORKBOOK_BYTES = Limit(2**29, "bytes unpacked", _PARQUET)
WORKBOOK_CELLS = Limit(30_000_000, "cells in a sheet's used range", "Delete stray cells that lie far from the table.")
JSON_DEPTH = Limit(32, "levels of nesting", "Write one flat record a row.")
SPAN_STEPS = Limit(10**9, "steps from the first time to the last", "Check both for a mistyped year.")
GAP_STEPS = Limit(5_000_000, "steps from one time to the next", "Check both for a mistyped year.")
