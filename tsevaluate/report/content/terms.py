"""What the measures and the baselines are, for a reader who has not met them."""

from collections.abc import Iterable

from tsevaluate.decision.results.record import Record
from tsevaluate.report.content.phrases import capital

_MEASURES = {
    "mae": "the average size of the error",
    "mse": "the average squared error",
    "rmse": "the typical error, with large misses counting for more",
    "mape": "the average error as a share of the actual",
    "smape": "the average error as a share of the actual and the forecast",
    "wape": "the total error as a share of the total actual",
    "mase": "the average error, relative to how much each series usually moves",
    "rmsse": "the typical error, relative to how much each series usually moves",
    "bias": "how far the forecast is too high on average",
    "pinball": "the error of the whole forecast range",
    "wis": "the error of the whole forecast range",
    "crps": "the error of the whole forecast range",
    "qlike": "a score for variances that does not favour a low or a high one",
    "fill_rate": "the share of demand that is met from stock",
    "stockout_rate": "how often stock runs short",
    "brier": "the average squared error of the probabilities",
    "log_loss": "the error of the probabilities, with confident mistakes counting for most",
    "auc": "how often an event is ranked above a non-event",
    "recall": "the share of events that are flagged",
    "precision": "the share of flags that are real events",
    "review_volume": "the share of records that are flagged",
    "sharpe": "the return for each unit of risk, after costs",
    "pnl": "the average return after costs, without compounding",
    "max_drawdown": "the deepest fall from a peak",
    "turnover": "how many times the account's worth is traded",
    "hit_rate": "the share of positions that made money",
}
_BASELINES = {
    "naive": "repeats the last actual",
    "seasonal_naive": "repeats the actual of one season before",
    "weekly_seasonal_naive": "repeats the actual of one week before",
    "mean": "forecasts the average so far",
    "moving_average": "forecasts the recent average",
    "drift": "continues the trend so far",
    "zero": "forecasts no demand",
    "order_nothing": "holds no stock at all",
    "base_rate": "always gives the usual rate of events",
    "coin_toss": "ranks at random",
    "flag_nothing": "never raises an alarm",
    "flag_everything": "always raises an alarm",
    "flat": "holds only cash",
    "always_long": "holds every asset in equal parts",
}


def measures_explained(record: Record, names: Iterable[str]) -> str:
    """A sentence on each of these measures that is not plain from its name."""
    return " ".join(
        f"{capital(record.metrics[name].label)} is {_MEASURES[name]}." for name in names if name in _MEASURES
    )


def is_error(record: Record) -> bool:
    """Whether the objective can be called "error" in a sentence."""
    return "error" in _MEASURES.get(record.metric, "")


def adds_safety_stock(record: Record) -> bool:
    return bool(record.stock) or record.policy.get("forecasts_are") == "means"


def baselines_explained(record: Record, names: Iterable[str]) -> list[str]:
    """A clause on each of these models that is one of our baselines, such as "naive repeats the last actual"."""
    rules = dict(_BASELINES)
    if adds_safety_stock(record):
        rules["zero"] = "forecasts no demand, and so holds only a safety stock"
    ours = {line.model for line in record.leaderboard if line.role == "baseline"}
    return [f"{name} {rules[name]}" for name in names if name in ours and name in rules]
