"""Other tools' layouts, as far as they differ from what the usual names and rules already give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from tsevaluate.data.layouts.names import plain
from tsevaluate.data.layouts.roles import Roles
from tsevaluate.data.reading.dates import read_times
from tsevaluate.data.reading.numbers import read_numbers
from tsevaluate.data.reading.table import Table, tidy_column
from tsevaluate.data.sheet import Sheet
from tsevaluate.errors import InputError, listing

WEEKS_AHEAD = "reference date plus horizon"  # the time column, where a hub has none


@dataclass(frozen=True)
class Layout:
    name: str
    marks: tuple[str, ...] = ()  # a table that has all these columns is in this layout
    roles: Mapping[str, str] = field(default_factory=dict)
    one_origin: bool = False  # with no origins and no actuals, the table is one forecast of each series
    nowcasts: bool = False  # rows for periods that were already over are part of the format
    coverage: float | None = None  # of intervals that do not state theirs
    prepare: Callable[[Table, Roles], None] | None = None


def _hub_forecasts(table: Table, roles: Roles) -> None:
    """Means and quantiles are scored. A median stands in for a missing mean."""
    (kind,), (level,) = roles.find(["output_type"]), roles.find(["output_type_id"])
    kinds = tidy_column(table.text(kind))
    point = "mean" if "mean" in kinds else "median"
    scored = kinds.is_in(["quantile", point]).fill_null(False)
    if len(table) and not scored.any():
        raise InputError(f"{table.name} holds only {listing(kinds.unique().sort())} output. Give quantiles or a mean.")
    table.columns[level] = table.text(level).set((kinds != "quantile").fill_null(True), None)
    table.keep(scored, "its output type is not scored")
    roles.give("ignore", kind)
    roles.give("level", level)
    if not roles.has("time") and not roles.find(["target_end_date", "target_date"]):
        _hub_targets(table, roles)


def _hub_targets(table: Table, roles: Roles) -> None:
    """Most hubs count horizons in weeks. `refuse_weeks_beside_days` catches the others."""
    dated, ahead = roles.find(["reference_date", "origin_date", "forecast_date"]), roles.find(["horizon"])
    if not (dated and ahead):
        return
    (start,), _ = read_times(table, dated[:1])
    if not start.dtype.is_temporal():
        return
    steps = read_numbers(table, ahead[0]).cast(pl.Int32, strict=False)
    table.columns[WEEKS_AHEAD] = pl.select((start + pl.duration(weeks=pl.lit(steps))).alias(WEEKS_AHEAD)).to_series()
    table.notes.append("Targets were taken to lie `horizon` weeks after the reference date.")
    roles.give("time", WEEKS_AHEAD)


def refuse_weeks_beside_days(sheets: Sequence[Sheet]) -> None:
    """Daily actuals would match targets that were placed a week apart, and score each against the wrong day."""
    guessed = [sheet for sheet in sheets if sheet.time.name == WEEKS_AHEAD]
    for past in (sheet for sheet in sheets if guessed and sheet.is_history and sheet.time.dtype.is_temporal()):
        if past.time.drop_nulls().dt.weekday().n_unique() > 1:
            raise InputError(
                f"{guessed[0].name} does not say how long a step of its horizon is, and {past.name} is not weekly. "
                "Add a column target_end_date."
            )


def _hub_oracle(table: Table, roles: Roles) -> None:
    """An oracle file repeats each observation for every output type and horizon."""
    for kind in roles.find(["output_type"]):
        table.keep(tidy_column(table.text(kind)).is_in(["quantile", "mean", "median", "sample"]).fill_null(False))
    roles.ignore(roles.find(["output_type", "output_type_id", "horizon", "reference_date", "origin_date"]))
    kept = [table.text(name) for name in table.columns if name not in roles.many["ignore"]]
    table.keep(pl.select(pl.struct(kept).is_first_distinct()).to_series())


def _samples(table: Table, roles: Roles) -> None:
    raise InputError(f"{table.name} holds samples. Reduce them to quantiles, or to a mean, for each forecast.")


LAYOUTS = (
    Layout(
        "hubverse",
        ("output_type", "output_type_id", "value"),
        {"forecast": "value", "model": "model_id"},
        nowcasts=True,
        prepare=_hub_forecasts,
    ),
    Layout("hubverse oracle output", ("oracle_value",), {"actual": "oracle_value"}, prepare=_hub_oracle),
    Layout("scoringutils samples", ("sample_id", "predicted"), prepare=_samples),
    Layout("scoringutils", ("observed", "predicted", "model"), nowcasts=True),
    Layout("scoringutils", ("true_value", "prediction", "model"), nowcasts=True),
    Layout(
        "Bank of England",
        ("vintage_date", "source", "value", "forecast_horizon"),
        {"issued": "vintage_date", "model": "source", "forecast": "value"},
        nowcasts=True,
    ),
    Layout("Prophet", ("ds", "yhat", "trend"), {"models": "yhat"}, one_origin=True, coverage=0.8),
    Layout("Prophet", ("ds", "yhat"), one_origin=True, coverage=0.8),
    Layout("Nixtla", ("unique_id", "ds"), one_origin=True),
    Layout("AutoGluon", ("item_id", "timestamp", "mean"), {"series": "item_id"}, one_origin=True),
)
PLAIN = Layout("a row for each time")


def apply_layout(table: Table, roles: Roles) -> Layout:
    """The layout that the table's columns mark. It fills the roles that the user left open."""
    free, present = set(map(plain, roles.free)), set(map(plain, table.columns))
    for layout in LAYOUTS:
        if (free if layout.prepare else present).issuperset(layout.marks):
            for role, name in layout.roles.items():
                stated = roles.has(role) or (role == "issued" and roles.has("origin"))
                if not stated and (found := roles.find([name])):
                    roles.give(role, found[0])
            if layout.prepare:
                layout.prepare(table, roles)
            return layout
    return PLAIN
