"""A commented policy to start from. It is drawn from a table's shape, never from its scores."""

import json

import numpy as np

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.domains.events.development import first_third
from tsevaluate.domains.events.seeds import gather_seeds
from tsevaluate.scoring.event_columns import is_binary
from tsevaluate.scoring.event_metrics import holds_events

_ORDERS = """\
# forecasts_are = "means"   # under an uneven cost or a service level: "means" get a safety stock, "orders" do not
"""


def policy_text(table: Forecasts, incumbent: str, scheduled: bool) -> str:
    candidates = [model for model in models_of(table) if model != incumbent]
    heading, example = _heading(table, incumbent, candidates, scheduled), candidates[0] if candidates else incumbent
    if not holds_events(table):
        constraints = _constraints(table, example, "stockout_rate", "mae")
        return "\n".join([heading, _objective(table), _review(table, scheduled), constraints])
    review = _review(table, scheduled) if len(table.origins) > 1 else ""
    return "\n".join([heading, _events(table), review, _constraints(table, example, "false_positive_rate", "recall")])


def models_of(table: Forecasts) -> list[str]:
    """The table's models. The training runs of an event model count as one, under that model's name."""
    table, seeds = gather_seeds(table, {}, ()) if holds_events(table) else (table, {})
    return [model for model in table.models if not any(model in runs for runs in seeds.values())]


def _quoted(value: object) -> str:
    """JSON's strings and lists are also TOML's."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _heading(table: Forecasts, incumbent: str, candidates: list[str], scheduled: bool) -> str:
    staleness = 3 * int(np.median(np.diff(table.origins))) if len(table.origins) > 1 else 3
    dated = scheduled and table.calendar.is_dated
    listed = f"candidates = {_quoted(candidates)}"
    if scheduled or not candidates:
        listed = f"# {listed}   # with none, every other model is one, and so is each version still to come"
    return f"""\
# Agree on this before anyone looks at results, then run `tsevaluate policy lock` on it.
# A step in this table is: {table.calendar.name}.

incumbent = {_quoted(incumbent)}
{listed}
{"" if holds_events(table) else _ORDERS}\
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


def _events(table: Forecasts) -> str:
    fitting = ""
    if not all(map(is_binary, table.models.values())):
        fitting = "# threshold = 0.5           # a fixed one; or one for some models, as in { v1 = 0.5 }\n"
    if fitting and len(table.origins) > 1:
        fitting += f"""\
# calibration = "sigmoid"   # or "isotonic"
# Thresholds and calibration are fitted on outcomes up to this time. Only later forecasts are scored.
development_until = {_quoted(table.calendar.label(first_third(table.time)))}
"""
    return f"""\
[objective]
# metric = "brier"      # with none: cost where costs are given, and otherwise the Brier score
min_improvement = 0.0   # the least gain worth a change, as a share of the incumbent's value
# max_worse = 0.02      # in its place: accept a model that is surely no more than this much worse

[events]
# miss_cost = 20.0          # of an event that is not flagged: a number, or a column's name
# false_alarm_cost = 1.0    # of a flag where nothing happened
# owner = ""                # who answers for these costs
# source = ""               # where they come from
# prevalence = 0.01         # the share of events in use, if this table was sampled to have more
# cost_ratios = [1, 2, 5]   # for the sensitivity table: what a miss costs in false alarms
{fitting}"""


def _review(table: Forecasts, scheduled: bool) -> str:
    off = "" if scheduled else "# "
    return f"""\
# A job that repeats this test will promote an equal model sooner or later. A standing review holds the error rate
# over every run, as long as each run sees all the data since the start.
{off}[review]
{off}start = {_quoted(table.calendar.label(table.time.min()))}
"""


def _constraints(table: Forecasts, candidate: str, limited: str, guarded: str) -> str:
    columns = (
        name for name in (*table.text_columns, *table.keys.columns) if 2 * len(table.segment(name)[0]) <= len(table)
    )
    each = next(columns, "horizon")  # a column with a value for every row or so is an id
    return f"""\
# Constraints are checked before any model is chosen. One that is measured from the table:
# [[constraints]]
# metric = "{limited}"
# max = 0.03

# A guardrail, so that an overall gain cannot hide a local loss:
# [[constraints]]
# metric = "{guarded}"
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
