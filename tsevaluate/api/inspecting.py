"""`inspect`: how files and frames were understood."""

from dataclasses import asdict, dataclass
from typing import Any, Unpack

from tsevaluate.api.loading import ColumnRoles, join_options, read, read_options
from tsevaluate.errors import InputError
from tsevaluate.io.joining.assemble import assemble_history
from tsevaluate.io.outline import SourceOutline, TableOutline, outline_sources, outline_table
from tsevaluate.keywords import ReadingKeywords
from tsevaluate.report.inspection import inspection_text
from tsevaluate.report.text import printable


@dataclass(frozen=True, repr=False)
class Inspection:
    """Each source's roles, and the table that they make. Where they make none, `problem` says why."""

    sources: list[SourceOutline]
    table: TableOutline | None
    notes: list[str]
    problem: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        problem = f"\n\nProblem\n  {printable(self.problem)}" if self.problem else ""
        return inspection_text(self.sources, self.table, self.notes) + problem


def inspect(
    source: Any,
    history: Any = None,
    columns: ColumnRoles | None = None,
    h: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Inspection:
    """Show what `load` makes of the same arguments: roles, models, calendar, origins, horizons, gaps, dropped rows.

    Parameters
    ----------
    source : path, frame, or a list or mapping of them
        Forecasts and actuals, or a history alone.
    history : path, frame or list of them, optional
        Earlier actuals, for baselines and scales.
    columns : mapping, optional
        A column's name by its role, such as ``{"actual": "Sales"}``. Other roles are worked out.
    h : int, optional
        How many steps ahead a table with no origins was forecast.
    **reading
        The other keywords of `load`.

    Returns
    -------
    Inspection
        Print it, or read `sources`, `table` and `notes`. Where the sources make no table, `problem` says why.

    Examples
    --------
    >>> import polars as pl, tsevaluate as tse
    >>> seen = tse.inspect(pl.DataFrame({"ds": ["2024-10", "2024-11"], "y": [5, 7], "v1": [4, 9]}))
    >>> seen.sources[0].roles, seen.table.step
    ({'time': ['ds'], 'actual': ['y'], 'models': ['v1']}, 'month')
    """
    loading = {"columns": columns, "h": h, **reading}
    found = read(source, history, read_options(loading))
    role_tables = found.role_tables
    try:
        options = join_options(loading)
        if all(role_table.is_history for role_table in role_tables):
            table = assemble_history(role_tables, options, newest=True)
        else:
            table = found.join(options)
    except InputError as error:
        notes = dict.fromkeys(note for role_table in role_tables for note in role_table.notes)
        return Inspection(outline_sources(role_tables), None, list(notes), str(error))
    return Inspection(outline_sources(role_tables), outline_table(table), list(table.notes))
