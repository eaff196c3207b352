"""A decision, and a table of scores, for the terminal."""

from collections.abc import Sequence

import polars as pl

from tsevaluate.decision.record import Record
from tsevaluate.report.text import printable


def show_decision(record: Record) -> None:
    print(printable(f"{record.verdict.upper()}: {record.reason}"))


def show_scores(scores: pl.DataFrame, notes: Sequence[str]) -> None:
    print(scores, *map(printable, notes), sep="\n")
