"""Frames in memory: polars, pandas, and anything that speaks Arrow. Numbers and times are not copied."""

import sys
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.data.reading.table import Table


def read_frame(source: Any, name: str, options: ReadOptions) -> Table:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series | pandas.DataFrame):
        frame = source.to_frame() if source.ndim == 1 else source
        if any(frame.index.names) or frame.index.dtype.kind not in "iu":
            frame = frame.reset_index()
        columns = {str(label): _from_pandas(values).alias(str(label)) for label, values in frame.items()}
        return Table(name, columns, options)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    return Table(name, (source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)).to_dict(), options)


def _from_pandas(values: Any) -> pl.Series:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        return pl.Series(values.to_numpy())
    return pl.from_pandas(values.astype(str) if str(values.dtype).startswith("period") else values)
