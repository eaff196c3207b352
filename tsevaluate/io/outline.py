"""How a source was understood, as plain values."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.io.role_table import RoleTable


@dataclass(frozen=True)
class SourceOutline:
    name: str
    holds: str  # "forecasts" or "actuals"
    layout: str
    rows: int
    roles: dict[str, list[str]]  # column names by role


@dataclass(frozen=True)
class ModelOutline:
    name: str
    rows: int  # that it forecast
    quantiles: list[float]


@dataclass(frozen=True)
class TableOutline:
    rows: int
    rows_without_actual: int
    series: int
    step: str
    season: int
    times: tuple[str, str]  # the first and the last
    gaps: int  # steps with no actual, between the first and the last actual of each series
    first_gap: str | None
    origins: int = 0
    origin_range: tuple[str, str] | None = None
    stated_origins: bool = False
    horizons: tuple[int, int] | None = None
    models: list[ModelOutline] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)


def outline_sources(role_tables: Sequence[RoleTable]) -> list[SourceOutline]:
    found: dict[tuple[str, bool], SourceOutline] = {}
    for role_table in role_tables:
        roles = {role: columns for role, columns in role_table.roles.items() if columns}
        holds = "actuals" if role_table.is_history else "forecasts"
        outline = SourceOutline(role_table.name, holds, role_table.layout, len(role_table), roles)
        found.setdefault((role_table.name, role_table.is_history), outline)
    return list(found.values())


def outline_table(table: Forecasts) -> TableOutline:
    def ends(steps: np.ndarray) -> tuple[str, str]:
        return table.calendar.label(steps.min()), table.calendar.label(steps.max())

    gaps, first_gap = _gaps(table)
    outline = TableOutline(
        rows=len(table),
        rows_without_actual=int(np.isnan(table.actual).sum()),
        series=table.n_series,
        step=table.calendar.name,
        season=table.calendar.season,
        times=ends(table.time),
        gaps=gaps,
        first_gap=first_gap,
    )
    if not table.models:
        return outline
    models = [
        ModelOutline(name, int((~np.isnan(values)).sum()), list(table.quantiles.get(name, ())))
        for name, values in table.models.items()
    ]
    return replace(
        outline,
        origins=len(table.origins),
        origin_range=ends(table.origins),
        stated_origins=table.stated_origins,
        horizons=(int(table.horizon.min()), int(table.horizon.max())),
        models=models,
        dropped=dict(table.dropped),
    )


def _gaps(table: Forecasts) -> tuple[int, str | None]:
    history = table.history
    versions = 1 if history.revisions is None else len(history.revisions)
    newest = history.track % versions == versions - 1
    series, time = history.track[newest] // versions, history.time[newest]
    missing = np.where(series[1:] == series[:-1], np.diff(time) - 1, 0)
    if not missing.any():
        return 0, None
    at = int(np.argmax(missing > 0))
    where = f' in series "{table.series_names[int(series[at])]}"' if table.keys.width else ""
    return int(missing.sum()), table.calendar.label(time[at] + 1) + where
