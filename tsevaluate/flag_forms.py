# Written by scripts/write_keywords.py from the declared settings. Do not edit.
"""Each flag's keyword, for the messages of errors; and the flags of `backtest`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from tsevaluate.flags import Flag, Topic


class BacktestFlags:
    """As the signatures of `RollingOrigin` and `backtest` declare them."""

    h: Annotated[
        int, Flag(Topic.ORIGINS, "How many steps to forecast from each origin.", name="--horizon", required=True)
    ]
    step: Annotated[
        int | str,
        Flag(Topic.ORIGINS, "Steps between origins, or a period such as month. The horizon by default.", metavar="S"),
    ]
    n_origins: Annotated[
        int, Flag(Topic.ORIGINS, "How many origins. Up to 12 by default.", metavar="N", name="--origins")
    ]
    window: Annotated[int, Flag(Topic.ORIGINS, "Show models only this much history.", metavar="STEPS")]
    gap: Annotated[int, Flag(Topic.ORIGINS, "Steps between an origin and its first target.", metavar="STEPS")]
    min_history: Annotated[int, Flag(Topic.ORIGINS, "The least history to forecast from.", metavar="STEPS")]
    origins: Annotated[Sequence[str], Flag(Topic.ORIGINS, "A date to forecast from.", metavar="DATE", name="--origin")]
    refit: Annotated[int, Flag(Topic.ORIGINS, "Fit at every K-th origin.", metavar="K")]
    align: Annotated[
        Literal["panel", "series"], Flag(Topic.ORIGINS, "Count back from the last date, or from each series' own.")
    ]
    n_jobs: Annotated[int, Flag(Topic.MODELS, "Processes to use; -1 is one a core.", metavar="N", name="--jobs")]
    quantiles: Annotated[
        Sequence[float], Flag(Topic.MODELS, "A quantile to forecast.", metavar="LEVEL", name="--quantile")
    ]
    season: Annotated[int | str, Flag(Topic.MODELS, "The length of a season, if not the calendar's.", metavar="STEPS")]
    known_covariates: Annotated[
        Sequence[str], Flag(Topic.MODELS, "A covariate known in advance.", metavar="COLUMN", name="--known")
    ]
    past_covariates: Annotated[
        Sequence[str], Flag(Topic.MODELS, "A covariate known only up to the origin.", metavar="COLUMN", name="--past")
    ]
    keep: Annotated[Sequence[str], Flag(Topic.MODELS, "A column of numbers to copy to the output.", metavar="COLUMN")]
    fill: Annotated[
        Literal["last", "nan"], Flag(Topic.MODELS, "What your own models see in a gap: the last value, or NaN.")
    ]
    target: Annotated[
        Literal["value", "variance"], Flag(Topic.MODELS, "What to forecast. With variance, returns are squared.")
    ]
    cluster: Annotated[Any, Flag(Topic.MODELS, "A Dask scheduler to run on.", metavar="ADDRESS")]
    timeout: Annotated[
        float, Flag(Topic.MODELS, "The time that one fit may take, after which it fails.", metavar="SECONDS")
    ]


class Form(NamedTuple):
    keyword: str
    takes: Literal["value", "list", "pairs", "switch"]
    words: tuple[str, ...]  # values that it is known to take


FORMS = {
    "--absent-actuals": Form("absent_actuals", "value", ("zero", "unknown")),
    "--actuals-are": Form("actuals_are", "value", ("returns", "log_returns")),
    "--align": Form("align", "value", ("panel", "series")),
    "--alpha": Form("alpha", "value", ()),
    "--as-of": Form("as_of", "value", ()),
    "--at-horizon": Form("horizons", "list", ()),
    "--backorder-where": Form("backorder_where", "value", ()),
    "--band": Form("band", "value", ()),
    "--baseline": Form("baselines", "list", ()),
    "--borrow-bps-per-year": Form("borrow_bps_per_year", "value", ("table",)),
    "--by": Form("by", "value", ()),
    "--calibration": Form("calibration", "value", ("sigmoid", "isotonic")),
    "--candidate": Form("candidates", "list", ()),
    "--capital": Form("capital", "value", ()),
    "--cluster": Form("cluster", "value", ()),
    "--column": Form("columns", "pairs", ()),
    "--combine": Form("combine", "switch", ()),
    "--cost-bps": Form("cost_bps", "value", ("table",)),
    "--cost-ratio": Form("cost_ratios", "list", ()),
    "--dates": Form("dates", "value", ("dmy", "mdy", "ymd", "excel", "steps")),
    "--decimal": Form("decimal", "value", ()),
    "--development-until": Form("development_until", "value", ()),
    "--encoding": Form("encoding", "value", ()),
    "--excess-cost": Form("excess_cost", "value", ()),
    "--false-alarm-cost": Form("false_alarm_cost", "value", ()),
    "--fill": Form("fill", "value", ("last", "nan")),
    "--forecasts-are": Form("forecasts_are", "value", ("orders", "means")),
    "--format": Form("formats", "list", ()),
    "--gap": Form("gap", "value", ()),
    "--group": Form("group", "value", ()),
    "--history": Form("history", "list", ()),
    "--holding-cost": Form("holding_cost", "value", ()),
    "--horizon": Form("h", "value", ()),
    "--impact": Form("impact", "value", ()),
    "--in-stock": Form("in_stock", "value", ()),
    "--incumbent": Form("incumbent", "value", ()),
    "--independent-series": Form("independent_series", "switch", ()),
    "--interval-width": Form("interval_width", "value", ()),
    "--jobs": Form("n_jobs", "value", ()),
    "--keep": Form("keep", "list", ()),
    "--known": Form("known_covariates", "list", ()),
    "--lag": Form("lag", "value", ()),
    "--lead-time": Form("lead_time", "value", ()),
    "--log-returns": Form("log_returns", "value", ()),
    "--max-leverage": Form("max_leverage", "value", ()),
    "--max-staleness": Form("max_staleness", "value", ()),
    "--max-worse": Form("max_worse", "value", ()),
    "--metric": Form("metric", "value", ()),
    "--min-history": Form("min_history", "value", ()),
    "--min-improvement": Form("min_improvement", "value", ()),
    "--miss-cost": Form("miss_cost", "value", ()),
    "--model": Form("models", "list", ()),
    "--order-cost": Form("order_cost", "value", ()),
    "--origin": Form("origins", "list", ()),
    "--origins": Form("n_origins", "value", ()),
    "--output": Form("output", "value", ()),
    "--pack-size": Form("pack_size", "value", ()),
    "--past": Form("past_covariates", "list", ()),
    "--periods-per-year": Form("periods_per_year", "value", ()),
    "--policy": Form("policy", "value", ()),
    "--prevalence": Form("prevalence", "value", ()),
    "--prices": Form("prices", "value", ()),
    "--promotion": Form("promotion", "value", ("three-step",)),
    "--quantile": Form("quantiles", "list", ()),
    "--rebalance": Form("rebalance", "value", ("week", "month", "quarter")),
    "--refit": Form("refit", "value", ()),
    "--returns": Form("returns", "value", ()),
    "--returns-in": Form("returns_in", "value", ("shares", "percent")),
    "--review-period": Form("review_period", "value", ()),
    "--risk-free-per-year": Form("risk_free_per_year", "value", ("table",)),
    "--rule": Form("rule", "value", ()),
    "--safety-periods": Form("safety_periods", "value", ()),
    "--scale": Form("scale", "value", ()),
    "--season": Form("season", "value", ()),
    "--separator": Form("separator", "value", ()),
    "--service-level": Form("service_level", "value", ()),
    "--settle": Form("settle", "value", ()),
    "--share": Form("share", "value", ()),
    "--sheet": Form("sheet", "value", ()),
    "--shortage-cost": Form("shortage_cost", "value", ()),
    "--signals-are": Form("signals_are", "value", ("forecasts", "returns", "levels", "pnl")),
    "--since": Form("since", "value", ()),
    "--slippage-bps": Form("slippage_bps", "value", ("table",)),
    "--sort-quantiles": Form("sort_quantiles", "switch", ()),
    "--spread-bps": Form("spread_bps", "value", ("table",)),
    "--start": Form("start", "value", ()),
    "--step": Form("step", "value", ()),
    "--tags": Form("tags", "value", ()),
    "--target": Form("target", "value", ("value", "variance")),
    "--threshold": Form("threshold", "value", ()),
    "--timeout": Form("timeout", "value", ()),
    "--timezone": Form("timezone", "value", ()),
    "--total-by": Form("total_by", "value", ("week", "month", "quarter", "year")),
    "--totals": Form("totals", "value", ("drop", "keep", "only")),
    "--trials": Form("trials", "value", ()),
    "--trusted": Form("trusted", "list", ()),
    "--unmet": Form("unmet", "value", ("lost", "backorder")),
    "--until": Form("until", "value", ()),
    "--vintage": Form("vintage", "value", ("first", "latest")),
    "--volatility-per-year": Form("volatility_per_year", "value", ()),
    "--volume": Form("volume", "value", ()),
    "--volume-in": Form("volume_in", "value", ("shares", "money")),
    "--weight": Form("weight", "value", ()),
    "--where": Form("where", "pairs", ()),
    "--window": Form("window", "value", ()),
}
