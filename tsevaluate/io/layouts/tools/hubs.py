"""The tables of a hubverse hub: model output, the oracle's outcomes, and the time series as it was published."""

import datetime as dt
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import Layout, RoleAssignment
from tsevaluate.io.layouts.roles import match
from tsevaluate.io.layouts.samples import forecast_numbers, reduce_draws
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table, tidy_column
from tsevaluate.io.role_table import FINAL_RELEASE, RoleTable

HUB, ORACLE = Layout("hubverse", unnamed_model=True, nowcasts=True), Layout("hubverse oracle output")
WEEKS_AHEAD = "reference date plus horizon"  # the time column, where a hub has none
_OUTPUT = ("output_type", "output_type_id", "value")
_SCORED = ("quantile", "mean", "median", "sample")
_TARGET_DATES = ("target_end_date", "target_date")
_SAME_LEVEL = 1e-6  # what single precision may change a quantile level by


def read_hubs(assignments: list[RoleAssignment]) -> list[RoleAssignment]:
    """The same tables with their roles, less those that hold nothing to score."""
    outputs = [assignment for assignment in assignments if len(assignment.roles.find(_OUTPUT)) == len(_OUTPUT)]
    oracles = [assignment for assignment in assignments if assignment.roles.find(["oracle_value"])]
    for assignment in outputs:
        _keep_scored(assignment)
    scored = [assignment for assignment in outputs if len(assignment.table)]
    if outputs and not scored:
        raise InputError(
            f"{outputs[0].table.name} holds no output that can be scored. "
            "Give quantiles, a mean, a median or samples, for targets that have a date."
        )
    _report_unscored([assignment for assignment in outputs if assignment not in scored], scored)
    has_points = any((_kinds(assignment) != "quantile").any() for assignment in scored)
    for assignment in scored:
        _spell_output(assignment)
    medians_first = has_points and _more_have_medians(scored)
    for assignment in scored:
        if has_points:
            _choose_points(assignment, medians_first)
        _give_roles(assignment)
    for assignment in oracles:
        _read_oracle(assignment)
    if oracles:
        _let_oracles_decide(oracles, [assignment for assignment in assignments if _observations(assignment)])
    return [assignment for assignment in assignments if assignment in scored or assignment not in outputs]


def _observations(assignment: RoleAssignment) -> list[str]:
    """The column of a time series' values. Hubs that predate the standard call it `value`."""
    is_older = assignment.history and assignment.layout is not ORACLE
    return assignment.roles.find(["observation", "value"] if is_older else ["observation"])[:1]


def _kinds(assignment: RoleAssignment) -> pl.Series:
    written = assignment.table.text(assignment.roles.find(["output_type"])[0])
    distinct = written.unique().drop_nulls()
    return written.replace(distinct, tidy_column(distinct))


def _is_blank(table: Table, name: str) -> pl.Series:
    column = table.columns[name]
    return column.is_null() if column.dtype.is_temporal() else tidy_column(table.text(name)).is_null()


def _keep_scored(assignment: RoleAssignment) -> None:
    table, roles = assignment.table, assignment.roles
    if not table.labelled and table.label:  # files are named for their round and their model
        table.label = re.sub(r"^\d{4}-\d\d-\d\d-", "", table.label)
    table.keep(_kinds(assignment).is_in(_SCORED).fill_null(False), "its output type is not scored")
    if when := roles.columns("time", "horizon") + roles.find([*_TARGET_DATES, "horizon"]):
        undated = pl.select(pl.all_horizontal(_is_blank(table, name) for name in when)).to_series()
        table.keep(~undated, "its target has no date, as a season's peak has none")
    table.kinds.clear()


def _report_unscored(empty: list[RoleAssignment], scored: list[RoleAssignment]) -> None:
    for assignment in empty:
        scored[0].table.dropped.update(assignment.table.dropped)
        scored[0].table.notes += assignment.table.notes
    lost = {assignment.table.label: assignment for assignment in empty}
    for label in {assignment.table.label for assignment in scored}:
        lost.pop(label, None)
    for label, assignment in lost.items():
        if label in assignment.known:
            raise InputError(f'"{label}" sent no quantiles, mean, median or samples for a dated target. Name another.')
    if lost:
        scored[0].table.notes.append(f"Left out {listing(lost)}: no quantiles, mean, median or samples to score.")


def _tasks(assignment: RoleAssignment) -> list[str]:
    """The columns that tell one forecast from another."""
    output = assignment.roles.find(_OUTPUT)
    apart = {*output, *assignment.roles.many["ignore"]}
    return [c for c in assignment.table.columns if c not in apart and not names.is_row_number(c)] or output[:1]


def _spell_output(assignment: RoleAssignment) -> None:
    """Leave a level on the rows of quantiles alone. Samples stand in for what a team did not send."""
    table, (kind, level, value) = assignment.table, assignment.roles.find(_OUTPUT)
    kinds = _kinds(assignment)
    if (kinds == "sample").any():
        _summarise_samples(table, _tasks(assignment), kinds, (kind, level, value))
        kinds = _kinds(assignment)
    table.columns[level] = table.text(level).set(kinds != "quantile", None)


def _give_roles(assignment: RoleAssignment) -> None:
    roles, (kind, level, value) = assignment.roles, assignment.roles.find(_OUTPUT)
    assignment.table.kinds.clear()
    assignment.layout = HUB
    roles.give("ignore", kind)
    roles.give("level", level)
    if not roles.has("forecast"):
        roles.give("forecast", value)
    if not roles.has("model") and (models := roles.find(["model_id"])):
        roles.give("model", models[0])
    if not roles.has("time") and not roles.find(_TARGET_DATES):
        _date_targets(assignment)


def _has(forecast: np.ndarray, rows: pl.Series) -> pl.Series:
    """For each row, whether its forecast has one of these rows."""
    return pl.Series(np.isin(forecast, forecast[rows.to_numpy()]))


def _summarise_samples(table: Table, tasks: list[str], kinds: pl.Series, output: tuple[str, str, str]) -> None:
    kind, level, value = output
    table.columns[kind] = kinds
    table.keep((kinds != "sample") | ~_has(forecast_numbers(table, tasks), kinds == "quantile"))
    drawn = (table.columns[kind] == "sample").to_numpy()
    if not drawn.any():
        return
    levels = reduce_draws(table, forecast_numbers(table, tasks), drawn, level, value)
    made = table.columns[kind] == "sample"
    table.columns[level] = levels.cast(pl.String).zip_with(made, table.text(level)).alias(level)
    table.columns[kind] = table.columns[kind].set(made & levels.is_not_null(), "quantile")  # the rest are their means


def _means_and_medians(assignment: RoleAssignment) -> tuple[list[pl.Series], list[pl.Series]]:
    """The rows that hold a mean, and those that hold a median. Of each, what the team sent as such comes first."""
    kinds, levels = _kinds(assignment), read_numbers(assignment.table, assignment.roles.find(_OUTPUT)[1])
    is_middle = ((levels - 0.5).abs() < _SAME_LEVEL).fill_null(False)
    return [kinds == "mean", kinds == "sample"], [kinds == "median", is_middle]


def _more_have_medians(outputs: list[RoleAssignment]) -> bool:
    """Of skewed outcomes, a median has the lower MAE and a mean the lower RMSE. So all teams must use the same."""
    named = [own for own in outputs if own.table.options.only_known_models and own.table.label in own.known]
    lead = 0
    for assignment in named or outputs:
        forecast = forecast_numbers(assignment.table, _tasks(assignment))
        means, medians = (
            np.unique(forecast[(first | second).to_numpy()]) for first, second in _means_and_medians(assignment)
        )
        lead += len(medians) - len(means)
    return lead > 0


def _choose_points(assignment: RoleAssignment, medians_first: bool) -> None:
    table, level = assignment.table, assignment.roles.find(_OUTPUT)[1]
    forecast, levels = forecast_numbers(table, _tasks(assignment)), read_numbers(table, level)
    means, medians = _means_and_medians(assignment)
    wanted, others = (medians, means) if medians_first else (means, medians)
    is_point = wanted[0]
    for stand_in in (wanted[1], *others):
        is_point |= stand_in & ~_has(forecast, is_point)
    quantiles, points = (_kinds(assignment) == "quantile").arg_true(), is_point.arg_true()
    if medians_first:
        table.notes.append("Not every team sent a mean, so medians are the point forecasts.")
    if (is_point & (others[0] | others[1])).any():
        lacked, sent = ("median", "mean") if medians_first else ("mean", "median")
        table.notes.append(f"Where a team sent no {lacked}, its {sent} is its point forecast.")
    table.gather(pl.concat([quantiles, points]))
    table.columns[level] = levels.gather(quantiles).extend_constant(None, len(points))


def _date_targets(assignment: RoleAssignment) -> None:
    """Most hubs count horizons in weeks. `refuse_weeks_beside_days` catches the others."""
    table, roles = assignment.table, assignment.roles
    dated, ahead = roles.find(["reference_date", "origin_date", "forecast_date"]), roles.find(["horizon"])
    if not (dated and ahead):
        return
    (start,), _ = read_times(table, dated[:1])
    if not start.dtype.is_temporal():
        return
    steps = read_numbers(table, ahead[0]).cast(pl.Int32, strict=False)
    assignment.add("time", WEEKS_AHEAD, pl.select(start + pl.duration(weeks=pl.lit(steps))).to_series())
    table.notes.append("Targets were taken to lie `horizon` weeks after the reference date.")


def refuse_weeks_beside_days(role_tables: Sequence[RoleTable]) -> None:
    """Daily actuals would match targets that were placed a week apart, and score each against the wrong day."""
    guessed = [role_table for role_table in role_tables if role_table.time.name == WEEKS_AHEAD]
    histories = [table for table in role_tables if table.is_history and table.time.dtype.is_temporal()]
    for past in histories if guessed else ():
        if past.time.drop_nulls().dt.weekday().n_unique() > 1:
            raise InputError(
                f"{guessed[0].name} does not say how long a step of its horizon is, and {past.name} is not weekly. "
                "Add a column target_end_date."
            )


def _read_oracle(assignment: RoleAssignment) -> None:
    """An oracle repeats each outcome for every output type and horizon. Its as_of dates the file, not a release."""
    table, roles = assignment.table, assignment.roles
    assignment.layout, assignment.history = ORACLE, True
    if roles.find(["output_type"]):
        table.keep(_kinds(assignment).is_in(_SCORED).fill_null(False))
    for name in roles.find(_TARGET_DATES):
        table.keep(~_is_blank(table, name))
    table.kinds.clear()
    if not roles.has("actual"):
        roles.give("actual", roles.find(["oracle_value"])[0])
    roles.ignore(roles.find(["output_type", "output_type_id", "horizon", "reference_date", "origin_date"]))
    kept = [name for name in table.columns if name not in roles.many["ignore"]]
    table.keep(pl.Series(forecast_numbers(table, kept) == np.arange(len(table))))


def _dates(assignment: RoleAssignment, role: str) -> pl.Series | None:
    columns = assignment.roles.columns(role) or assignment.roles.find(names.ALIASES[role])
    found = [name for name in columns if assignment.table.kind(name) == "time"]
    return read_times(assignment.table, found[:1])[0][0].cast(pl.Date) if found else None


def _let_oracles_decide(oracles: list[RoleAssignment], series: list[RoleAssignment]) -> None:
    """Make the oracle's values the final actuals, and the time series their earlier releases."""
    stamps = [dates for assignment in oracles if (dates := _dates(assignment, "vintage")) is not None]
    if stamps and pl.concat(stamps).n_unique() == 1:
        for assignment in oracles:
            assignment.roles.ignore(assignment.roles.find(["as_of"]))
    releases = [dates for assignment in series if (dates := _dates(assignment, "vintage")) is not None]
    if not releases:
        for assignment in series:
            for oracle in oracles:
                _leave_to_oracle(assignment, oracle)
        return
    times = [dates for assignment in oracles if (dates := _dates(assignment, "time")) is not None]
    final = max(date for dates in (*releases, *times) for date in dates.drop_nulls().unique()) + dt.timedelta(days=1)
    for assignment in oracles:
        stamp = _dates(assignment, "vintage")
        assignment.roles.ignore(assignment.roles.find(["as_of"]))
        if stamp is not None:
            assignment.table.keep(stamp == pl.concat(stamps).max())
        assignment.add("vintage", FINAL_RELEASE, pl.repeat(final, len(assignment.table), eager=True))


def _leave_to_oracle(series: RoleAssignment, oracle: RoleAssignment) -> None:
    """Blank the values of a time series with no releases, where the oracle has its own."""
    keys = [*oracle.roles.many["series"], *oracle.labels]
    shared = [(own, key) for key in keys if (own := match(key, series.table.columns))]
    ours, theirs = (_dates(assignment, "time") for assignment in (series, oracle))
    if ours is None or theirs is None:
        return
    left = pl.DataFrame({"": ours} | {other: series.table.text(own) for own, other in shared})
    right = pl.DataFrame({"": theirs} | {other: oracle.table.text(other) for _, other in shared})
    right = right.filter(read_numbers(oracle.table, oracle.roles.one["actual"]).is_not_nan())
    covered = left.with_row_index(" row").join(right, right.columns, "semi")[" row"]
    (name,) = _observations(series)
    series.table.kinds[name] = "number"
    series.table.columns[name] = read_numbers(series.table, name).clone().scatter(covered, None)
