"""`monitor`: has the live forecast got worse?"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import msgspec
import polars as pl

from tsevaluate.api.comparing import sort_keywords, task_of
from tsevaluate.api.loading import as_forecasts, input_files, is_pandas, refuse_unknown_keywords
from tsevaluate.api.scoring import as_list
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.monitoring.watch import watch
from tsevaluate.decision.results.monitoring import MonitorRecord
from tsevaluate.decision.results.record import to_json
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.io.writing import PathLike, write_whole
from tsevaluate.keywords import ReadingKeywords
from tsevaluate.report import spreadsheet
from tsevaluate.report.monitoring import monitoring_line, monitoring_markdown, monitoring_page, monitoring_text
from tsevaluate.scoring.catalogue import MetricLike

_EXCEPTIONS = {
    **dict.fromkeys(("series", "segment", "column", "subject", "since"), pl.String),
    **dict.fromkeys(("volume", "excess", "before", "after", "pvalue"), pl.Float64),
}


@dataclass(frozen=True, repr=False)
class Monitoring:
    """What `monitor` found.

    Parameters
    ----------
    record : MonitorRecord
        All that was found: see docs/next-steps.md.
    inputs : tuple of str
        The files that it was made from, which `save` will not overwrite.
    pandas : bool
        Whether its tables are pandas frames. Otherwise they are polars.
    since : date, int or str, optional
        The origin at which the trouble began, in the table's kind of time. None without an alert.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> tse.monitor(tse.simulated_demand()[0], "v2")
    NO ALERT: No sign that v2 has got worse.
    """

    record: MonitorRecord
    inputs: tuple[str, ...] = ()
    pandas: bool = field(default=False, compare=False)
    since: Any = None

    @property
    def alert(self) -> bool:
        """Whether the forecast has got worse, or some of its series have stopped."""
        return self.record.alert

    @property
    def reason(self) -> str:
        return self.record.reason

    @property
    def exceptions(self) -> Any:
        """The series and segments behind an alert, and the series that have stopped."""
        frame = pl.DataFrame(self._exception_rows(), schema=_EXCEPTIONS)
        return frame.to_pandas() if self.pandas else frame

    def _exception_rows(self) -> list[dict[str, Any]]:
        rows = []
        for line in self.record.exceptions:
            row = {"series": None, "segment": None, **msgspec.structs.asdict(line)}
            row["series" if line.column == "series" else "segment"] = row.pop("label")
            rows.append(row)
        return rows

    def to_json(self) -> str:
        return to_json(self.record)

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.to_json())

    def to_text(self, verbose: bool = False) -> str:
        """What the command prints: at most 30 lines, unless `verbose`."""
        return monitoring_text(self.record, verbose=verbose)

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        return monitoring_page(self.record)

    def to_markdown(self) -> str:
        return monitoring_markdown(self.record)

    def save(self, path: PathLike) -> Path:
        """Write the report in the format that the file's ending names: .html, .md, .json, .xlsx or .csv."""
        ending = Path(path).suffix.lower()
        texts = {".html": self.to_html, ".htm": self.to_html, ".md": self.to_markdown, ".json": self.to_json}
        if ending in texts:
            return write_whole(path, texts[ending](), self.inputs)
        if ending not in (".xlsx", ".csv"):
            raise InputError(f"{path}: {unknown('report format', ending, [*texts, '.xlsx', '.csv'])}")
        data = self.to_dict()
        tables = {"watches": data["watches"], "exceptions": self._exception_rows(), "origins": data["origins"]}
        tables = {name: rows for name, rows in tables.items() if rows}
        if ending == ".xlsx":
            return write_whole(path, partial(spreadsheet.write_workbook, tables), self.inputs)
        return write_whole(path, partial(spreadsheet.write_csv, spreadsheet.stacked(tables)), self.inputs)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return monitoring_line(self.record)

    def _repr_html_(self) -> str:
        return monitoring_page(self.record, for_notebook=True)


def monitor(
    forecasts: Any,
    model: str | None = None,
    history: Any = None,
    *,
    metric: MetricLike | None = None,
    by: str | Sequence[str] | None = None,
    alpha: float = 0.05,
    shortage_cost: float | str | None = None,
    excess_cost: float | str | None = None,
    forecasts_are: Literal["orders", "means"] | None = None,
    weight: str | None = None,
    season: int | str | None = None,
    since: Any = None,
    settle: int = 0,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    h: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Monitoring:
    """Has a live forecast got worse, since when, and where? It keeps no state, so run it whenever actuals come in.

    Parameters
    ----------
    forecasts : Forecasts, or anything that `load` takes
        The forecasts so far, from ten origins or more, and the actuals.
    model : str, optional
        The live model. It can be left out where the table has only one.
    history : path, frame or list of them, optional
        Earlier actuals, for baselines and scales.
    metric : str, Metric or function, optional
        The error to watch. By default, the one that `compare` would choose.
    by : str or sequence of str, optional
        The columns whose segments are listed behind an alert. By default, the columns of text. The segments of
        one that has up to 12 are also watched on their own.
    alpha : float, default 0.05
        The chance of a false alarm, over all re-runs.
    shortage_cost, excess_cost, forecasts_are, weight, season : optional
        As for `compare`. With costs, the cost is watched, and exceptions are ranked by money.
    since : date, str or int, optional
        The first target time that counts. Move it on once a change has been accepted.
    settle : int, default 0
        Ignore this many of the newest periods, whose actuals may yet change.
    columns, h : optional
        As for `load`.
    **reading
        The other keywords of `load`.

    Returns
    -------
    Monitoring
        Its `alert`, `since` and `exceptions`. Print it, or `save` it as a report.

    Examples
    --------
    >>> import numpy as np, polars as pl, tsevaluate as tse
    >>> item, week = np.indices((30, 40)).reshape(2, -1)
    >>> actual, error = np.random.default_rng(0).normal([[100], [0]], [[9], [3]], (2, 1200))
    >>> table = pl.DataFrame({"series": item, "time": week, "actual": actual, "v1": actual + error * (1 + (week > 36))})
    >>> found = tse.monitor(table, "v1")
    >>> found.alert, found.since
    (True, 36)
    """
    refuse_unknown_keywords(reading)
    named = {"history": history, "columns": columns, "h": h, "alpha": alpha, "since": since, "settle": settle}
    named |= {"shortage_cost": shortage_cost, "excess_cost": excess_cost, "forecasts_are": forecasts_are}
    keywords, loading, custom = sort_keywords(metric, (), {**named, "weight": weight, "season": season, **reading})
    inputs = input_files(forecasts, history)
    segments = as_list(by or [])
    if model is None:
        others = [own for own in (shortage_cost, excess_cost, weight, season, *segments) if isinstance(own, str)]
        forecasts, loading = as_forecasts(forecasts, loading, not_models=others), {}
        keywords.pop("absent_actuals", None)
        if len(forecasts.models) != 1:
            raise InputError(f"{forecasts.name} holds {listing(forecasts.models)}. Name the live one with model=.")
        (model,) = forecasts.models
    policy = read_policy(None, candidates=[model], **keywords)
    with task_of(forecasts, policy, loading, custom, by=segments) as task:
        record, began = watch(task, policy, segments)
    pandas = forecasts.pandas if isinstance(forecasts, Forecasts) else is_pandas(forecasts)
    return Monitoring(msgspec.json.decode(to_json(record), type=MonitorRecord), inputs, pandas, began)
