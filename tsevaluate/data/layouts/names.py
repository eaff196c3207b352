"""The names that columns go by. All are written as `plain` spells them, the likeliest first."""

import re
import unicodedata
from functools import lru_cache

EXTRA_ROLES = ("weight", "censored", "shortage_cost", "excess_cost", "group")
LIST_ROLES = ("series", "segment", "ignore", "models")
SINGLE_ROLES = ("time", "origin", "issued", "horizon", "actual", "model", "forecast", "level", "vintage", *EXTRA_ROLES)
ROLES = (*SINGLE_ROLES, *LIST_ROLES)


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ALIASES = {
    "origin": _words("origin cutoff cut_off cutoff_date forecast_origin origin_time last_observed"),
    "issued": _words(
        "issued issue_date issued_at issue_time forecast_date reference_date origin_date creation_date created_at"
        " run_date snapshot_date snapshot"
    ),
    "vintage": _words("vintage vintage_date as_of as_of_date asof release_date realtime_start"),
    "time": _words(
        "time ds target_end_date target_date target_time target_period target timestamp datetime date_time date dt t"
        " valid_time period week_start week_ending week month quarter day year datum fecha"
    ),
    "horizon": _words("horizon h forecast_horizon step steps_ahead lead fh"),
    "actual": _words(
        "actual actuals y y_true ytrue observed observation obs truth true_value oracle_value outturn outcome rlz"
        " realized realised actual_value actual_sales actual_demand actual_qty actual_units ground_truth target"
    ),
    "model": _words("model model_id model_name forecaster method source version model_version forecast_version"),
    "level": _words("quantile_level quantile level"),
}
# Names that say "this is the series", and names that only do so where they are needed to tell rows apart.
SERIES = _words("series unique_id series_id series_name ts_id")
IDS = _words(
    "id sku item product shop branch warehouse plant station "
    "part material article store location site customer ticker symbol asset variable"
)
# A forecast column with one of these names takes its model's name from elsewhere: a column, or the file.
FORECAST = _words(
    "forecast forecasts predicted prediction predictions pred yhat y_hat y_pred ypred fcst point_forecast"
    " forecast_value forecast_qty mean value"
)
# What was measured: the actual, unless a column is more plainly so.
MEASURES = _words("sales demand units quantity qty units_sold volume load")
OUTCOMES = (*MEASURES, *_words("sold shipped shipments ordered consumption net_sales sales_qty volume_sold"))
# Words in a file's name that mark it as holding actuals.
HISTORY_FILES = frozenset(
    _words("actual actuals history truth outturn outturns outcomes observed observations train test holdout oracle")
)
FORECAST_FILES = frozenset(_words("forecast forecasts fcst pred preds prediction predictions submission backtest cv"))
# In a column of versions, the one that is no forecast.
ACTUAL_VERSIONS = frozenset(_words("actual actuals act ist observed history truth actual_sales actual_demand"))
# Free text, which may differ between two rows that are duplicates all the same.
REMARKS = frozenset(_words("comment comments note notes remark remarks status updated_by author user"))

_NO_FORECAST = re.compile(
    r"(row|row_?(id|number|num|no)|fold|window|split|cv|seed|run|rank"
    r"|year|quarter|month|week|day|hour|weekday|day_?of_?(week|year|month)|dow|lag_?\d*"
    r"|(\w+_)?flag|(is|has)_\w+"
    r"|((miss|false_alarm|unit|sell|selling|list|avg)_)?(price|cost|margin)|weights?|revenue|discount|(on_?)?promo(tion)?|holiday"
    r"|actuals?_\w+|\w+_actuals?|y_lag\w*|population|latency\w*|\w+_(ms|seconds)|(fit|pred|predict)_time"
    r"|temp|temperature|stock|inventory|on_hand|lead_time|total|grand_total"
    r"|(\w+_)?(error|err|residual|resid|ape|mape|mae|rmse|accuracy|std|stdev|sd|se))"
)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without its case, spaces and punctuation.

    >>> plain(" Forecast Date "), plain("targetEndDate")
    ('forecast_date', 'target_end_date')
    """
    name = unicodedata.normalize("NFKC", name)
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", name).casefold()).strip("_")


def is_no_forecast(name: str) -> bool:
    """Whether a numeric column's name says that it holds something other than a forecast."""
    return bool(_NO_FORECAST.fullmatch(plain(name))) or plain(name) in ALIASES["actual"] or is_row_number(name)


def is_row_number(name: str) -> bool:
    """Whether a numeric column is an index that was saved with the table."""
    return bool(re.fullmatch(r"(column|unnamed|index_level|level)_\d+|index", plain(name)))


def is_id(name: str) -> bool:
    """Whether a column's name says that its digits are labels."""
    spelled = plain(name)
    return (
        spelled in SERIES
        or spelled in IDS
        or spelled.endswith(("_id", "_code", "_key", "_nbr", "_no", "_nr", "_number"))
    )
