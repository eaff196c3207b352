"""A commented policy to start from. It is drawn from a table's shape, never from its scores."""

import json

import numpy as np
import polars as pl

from tsevaluate.data.forecasts import Forecasts


def policy_text(table: Forecasts, incumbent: str, scheduled: bool) -> str:
    candidates = [model for model in table.models if model != incumbent]
    sections = [_heading(table, incumbent, candidates, scheduled), _objective(table), _review(table, scheduled)]
    return "\n".join([*sections, _constraints(table, candidates[0] if candidates else incumbent)])


def _quoted(value: object) -> str:
    """JSON's strings and lists are also TOML's."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _heading(table: Forecasts, incumbent: str, candidates: list[str], scheduled: bool) -> str:
    staleness = 3 * int(np.median(np.diff(table.origins))) if len(table.origins) > 1 else 3
    dated = scheduled and not table.calendar.dtype.is_integer()
    return f"""\
# Agree on this before anyone looks at results, then run `tsevaluate policy lock` on it.
# A step in this table is: {table.calendar.name}.

incumbent = {_quoted(incumbent)}
{"" if candidates else "# "}candidates = {_quoted(candidates)}
# forecasts_are = "means"   # under an uneven cost or a service level: "means" get a safety stock, "orders" do not
# settle = 1                # ignore this many of the newest steps, whose actuals may be incomplete
{"" if dated else "# "}max_staleness = {staleness}   # refuse data whose newest outcome is more steps old than this
"""


def _objective(table: Forecasts) -> str:
    metric = 'metric = "wis"' if len(table.quantiles) == len(table.models) else '# metric = "mae"'
    return f"""\
[objective]
{metric}   # with none: cost where costs are given, and otherwise MAE, RMSE or MASE to suit the data
min_improvement = 0.0   # the least gain worth a change, as a share of the incumbent's value
# max_worse = 0.02      # in its place: accept a model that is surely no more than this much worse
# shortage_cost = 4.0   # for each unit short: a number, or a column's name
# excess_cost = 1.0     # for each unit over
# source = ""           # where the costs come from
"""


def _review(table: Forecasts, scheduled: bool) -> str:
    off = "" if scheduled else "# "
    return f"""\
# A job that repeats this test will promote an equal model sooner or later. A standing review holds the error rate
# over every run, as long as each run sees all the data since the start.
{off}[review]
{off}start = {_quoted(table.calendar.label(table.time.min()))}
"""


def _constraints(table: Forecasts, candidate: str) -> str:
    words = [name for name, column in table.extras.items() if column.dtype in (pl.String, pl.Categorical, pl.Enum)]
    each = next(iter([*words, *table.keys.columns]), "horizon")
    return f"""\
# Constraints are checked before any model is chosen. One that is measured from the table:
# [[constraints]]
# metric = "stockout_rate"
# max = 0.03

# A guardrail, so that an overall gain cannot hide a local loss:
# [[constraints]]
# metric = "mae"
# each = {_quoted(each)}
# max_worse = 0.05

# A fact that you declare. A model that lacks it is not accepted.
# [[constraints]]
# fact = "p99_latency_ms"
# max = 50
#
# [models.{_quoted(candidate)}]
# p99_latency_ms = 41
"""
