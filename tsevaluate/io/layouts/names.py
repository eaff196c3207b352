"""The names that columns go by. All are written as `plain` spells them, the likeliest first."""

import re
import unicodedata
from functools import lru_cache

EXTRA_ROLES = ("weight", "censored", "shortage_cost", "excess_cost", "group")
LIST_ROLES = ("series", "segment", "ignore", "models")
SINGLE_ROLES = ("time", "origin", "issued", "horizon", "actual", "model", "forecast", "level", "vintage", *EXTRA_ROLES)
ROLES = (*SINGLE_ROLES, "sample", *LIST_ROLES)


def _split(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ALIASES = {
    "origin": _split("origin cutoff cut_off cutoff_date forecast_origin origin_time last_observed"),
    "issued": _split(
        "issued issue_date issued_at issue_time forecast_date reference_date origin_date creation_date created_at"
        " run_date snapshot_date snapshot"
    ),
    "vintage": _split("vintage vintage_date as_of as_of_date asof release_date realtime_start"),
    "time": _split(
        "time ds target_end_date target_date target_time target_period target timestamp datetime date_time date dt t"
        " valid_time period week_start week_ending week month quarter day year datum fecha"
    ),
    "horizon": _split("horizon h forecast_horizon step steps_ahead lead fh"),
    "actual": _split(
        "actual actuals y y_true ytrue observed observation obs truth true_value oracle_value outturn outcome rlz"
        " realized realised actual_value actual_sales actual_demand actual_qty actual_units ground_truth target"
    ),
    "model": _split("model model_id model_name forecaster method source version model_version forecast_version"),
    "level": _split("quantile_level quantile level"),
}
# Names that say "this is the series", and names that only do so where they are needed to tell rows apart.
SERIES = _split("series unique_id series_id series_name ts_id")
IDS = _split(
    "id sku item product shop branch warehouse plant station "
    "part material article store location site customer ticker symbol asset variable"
)
# A forecast column with one of these names takes its model's name from elsewhere: a column, or the file.
PLAINLY_FORECAST = _split(
    "forecast forecasts predicted prediction predictions pred yhat y_hat y_pred ypred fcst point_forecast"
    " forecast_value forecast_qty"
)
FORECAST = (*PLAINLY_FORECAST, "mean", "value")
# What was measured: the actual, unless a column is more plainly so.
SALES = _split("sales demand units quantity qty units_sold absatz menge ventas ventes vendas vendite")
MEASURES = (*SALES, "volume", "load", "ist", "real", "réel", "reel")
OUTCOMES = MEASURES + _split(
    "sold shipped shipments ordered orders bookings invoiced delivered deliveries consumption net_sales sales_qty"
    " volume_sold"
)
# Words in a file's name that mark it as holding actuals.
HISTORY_FILES = frozenset(
    _split("actual actuals history truth outturn outturns outcomes observed observations train test holdout oracle")
)
FORECAST_FILES = frozenset(_split("forecast forecasts fcst pred preds prediction predictions submission backtest cv"))
# In a column of versions, the one that is no forecast.
ACTUAL_VERSIONS = frozenset(_split("actual actuals act ist observed history truth actual_sales actual_demand"))
# Free text, which may differ between two rows that are duplicates all the same.
REMARKS = frozenset(_split("comment comments note notes remark remarks status updated_by author user"))
# Values cannot tell a bad forecast from a feature, or a good one from a goal. These words break such ties.
_FORECAST_WORDS = frozenset(
    _split(
        "fc fcst fcast pred preds yhat hat model models baseline benchmark incumbent candidate champion challenger"
        " consensus ensemble combined blend ets ses ar rw rwd drift holt theta tsb adida imapa ml"
        " persistence stat statistical mstl tbats deepar nbeats nhits tft patchtst chronos"
        " timesfm timegpt moirai catboost ridge lasso mlp dnn rnn gru rf"
    )
)
_FORECAST_NAME = re.compile(
    r"forecast|predict|progn|pron[oó]st|pr[eé]vis|naive|arima|croston|prophet|gbm|xgb|lstm|regress|^[vm]_?\d+|^([a-e]|m|old|new|current)$"
)
_ABOUT_A_FORECAST = frozenset(_split("bias accuracy error variance fva mape wape pct percent id year count age date"))
_WHEN_MADE = re.compile(r"(forecast|fcst|fcast|fc|prediction)_(week|month|period|cycle|run|lag|lead|step|offset)")
_OUTCOME_WORDS = frozenset((*OUTCOMES, "actual", "actuals", "y", "observed"))
_ACTUAL_WORDS = frozenset(_split("actual actuals observed realized realised outturn"))
_PREDICTED_WORDS = frozenset(_split("forecast forecasts forecasted fcst fc predicted prediction pred"))
_ISSUE_WORDS = frozenset(_split("issue issued made run created creation generated"))
_AHEAD_WORDS = frozenset(_split("lag horizon ahead steps"))
_PERIOD_WORDS = frozenset(_split("year quarter month week period season fy"))
_ERROR_WORDS = frozenset(_split("error err residual bias accuracy variance gap diff difference delta vs minus"))
_DERIVED_WORDS = frozenset(_split("lag lagged shift shifted prev previous prior ly py clean cleaned cleansed rounded"))
_TARGET_WORDS = frozenset(_split("target budget quota goal aop"))
_JUDGEMENT_WORDS = frozenset(_split("planner planners override overrides manual judgmental judgemental expert"))
_REPEAT_WORDS = frozenset(_split("fold window split cv run seed lag sample draw member scenario version percentile"))
_NO_FORECAST = re.compile(
    r"(row|row_?(id|number|num|no)|fold|window|split|cv|seed|run|rank"
    r"|year|quarter|month|week|day|hour|weekday|day_?of_?(week|year|month)|dow|lag_?\d*"
    r"|(\w+_)?flag|(is|has)_\w+"
    r"|((miss|false_alarm|unit|sell|selling|list|avg)_)?(price|cost|margin)|weights?|revenue|discount|(on_?)?promo(tion)?|holiday"
    r"|actuals?_\w+|\w+_actuals?|y_lag\w*|population|latency\w*|\w+_(ms|seconds)|(fit|pred|predict)_time"
    r"|temp|temperature|on_hand|lead_time|total|grand_total|latitude|longitude"
    r"|((safety|opening|closing|beginning|ending)_)?(stock|inventory)|reorder_point"
    r"|pack_size|review_period|safety_periods|(holding|order)_cost"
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


def words(label: str | None) -> set[str]:
    return set(plain(label or "").split("_"))


@lru_cache(maxsize=4096)
def is_no_forecast(name: str) -> bool:
    """Whether a numeric column's name says that it holds something other than a forecast."""
    by_words = says_outcome(name) and says_derived(name)
    return (
        bool(_NO_FORECAST.fullmatch(plain(name))) or plain(name) in ALIASES["actual"] or is_row_number(name) or by_words
    )


def _letter_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", plain(name)))


@lru_cache(maxsize=4096)
def says_forecast(name: str) -> bool:
    """Whether a name says that a column is meant as a model, however bad its values are.

    >>> [says_forecast(name) for name in ("v2", "AutoARIMA", "Stat Fcst", "footfall", "x1")]
    [True, True, True, False, False]
    """
    if _letter_words(name) & _ABOUT_A_FORECAST or _WHEN_MADE.fullmatch(plain(name)):
        return False
    return bool(_letter_words(name) & _FORECAST_WORDS or _FORECAST_NAME.search(plain(name))) or plain(name) in FORECAST


def says_outcome(name: str) -> bool:
    """Whether a name speaks of what happened, and not of a forecast or a plan of it."""
    meant_otherwise = says_forecast(name) or says_plan(name) or (says_target(name) and plain(name) != "target")
    return bool(_letter_words(name) & _OUTCOME_WORDS) and not meant_otherwise


def says_actual(name: str) -> bool:
    return bool(_letter_words(name) & _ACTUAL_WORDS)


def says_error(name: str) -> bool:
    return bool(_letter_words(name) & _ERROR_WORDS)


def has_unit(name: str) -> bool:
    """Whether a name ends as `Emissions (kg)` or `Load [MW]` does."""
    return bool(re.search(r"[(\[][^\s\d]{1,6}[)\]]\s*$", name))


def says_issued(name: str) -> bool:
    """Whether a column of dates is named for the making of the forecast, and not of an order or a product."""
    return bool(_letter_words(name) & _ISSUE_WORDS and _letter_words(name) & _PREDICTED_WORDS)


def says_ahead(name: str) -> bool:
    """Whether a name speaks of how far ahead a forecast is. `sales_lag_7` and `lag_7` are features."""
    return bool(words(name) & _AHEAD_WORDS) and not (says_outcome(name) or re.search(r"\d", name))


def says_period_start(name: str) -> bool:
    own = _letter_words(name)
    return bool(own & _PERIOD_WORDS and own & {"start", "begin", "first"}) and not own & _PREDICTED_WORDS


def variable_of(name: str) -> frozenset[str]:
    """The words that say what is measured or forecast.

    >>> variable_of("forecasted_wind_kmh") == variable_of("Wind (kmh), actual")
    True
    """
    return frozenset(words(name) - _ACTUAL_WORDS - _PREDICTED_WORDS)


def says_derived(name: str) -> bool:
    return bool(_letter_words(name) & _DERIVED_WORDS)


def says_target(name: str) -> bool:
    return bool(_letter_words(name) & _TARGET_WORDS)


def says_plan(name: str) -> bool:
    """A plan may be a goal, or the forecast in use."""
    return bool(_letter_words(name) & {"plan", "planned"})


def says_judgement(name: str) -> bool:
    """Whether a name speaks of a forecast that a person made, and so may well have typed in whole units."""
    return bool(_letter_words(name) & _JUDGEMENT_WORDS)


def says_repeat(name: str) -> bool:
    """Whether a column's numbers count repeats of one forecast, and so are no series."""
    return bool(_letter_words(name) & _REPEAT_WORDS)


def model_of_run(name: str) -> str | None:
    """The model that a column is one training run of.

    >>> model_of_run("v2_seed1"), model_of_run("v2")
    ('v2', None)
    """
    run = re.fullmatch(r"(.+?)[\W_]+seed[\W_]*\d+", name, re.IGNORECASE)
    return run[1] if run else None


def is_row_number(name: str) -> bool:
    """Whether a numeric column is an index that was saved with the table."""
    return bool(re.fullmatch(r"(column|unnamed|index_level|level)_\d+|index", plain(name)))


@lru_cache(maxsize=4096)
def is_id(name: str) -> bool:
    """Whether a column's name says that its digits are labels."""
    spelled = plain(name)
    return (
        spelled in SERIES
        or spelled in IDS
        or spelled.endswith(("_id", "_code", "_key", "_nbr", "_no", "_nr", "_number"))
    )
