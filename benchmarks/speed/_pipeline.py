"""The fastest pipelines that we could write with other tools for `compare`'s work.

`pipeline` gives MAE, RMSE and bias for each model and for the naive, seasonal naive and mean baselines, and tests each
model's MAE against the first's across origins. `with_evidence` adds more of what `compare` does: it checks the keys,
tests against each baseline too, and tests the last model by horizon, series and segment. Polars alone is faster at the
scores than utilsforecast, whose `evaluate` scores each series first, and which has no baselines.
"""

from itertools import product
from typing import Any

import polars as pl
from statsmodels.regression.linear_model import OLS

SEASON, LAGS = 7, 3
KEYS = ["unique_id", "cutoff", "ds"]
BASELINES = ["naive", "seasonal_naive", "mean"]

Scores = dict[str, dict[str, float]]


def _scanned(source: Any) -> pl.LazyFrame:
    if hasattr(source, "iloc"):
        source = pl.from_pandas(source)
    frame = source.lazy() if isinstance(source, pl.DataFrame) else pl.scan_parquet(source)
    return frame.with_columns(pl.col("unique_id").cast(pl.Categorical))


def _with_baselines(source: Any) -> tuple[pl.LazyFrame, list[str]]:
    """A daily table with no gaps, under Nixtla's column names; and its models."""
    table = _scanned(source)
    models = [name for name in table.collect_schema() if name not in (*KEYS, "y", "segment")]
    past = table.select("unique_id", "ds", "y").unique(["unique_id", "ds"]).sort("ds")
    running = (pl.col("y").cum_sum() / pl.col("y").cum_count()).over("unique_id")
    seasons = ((pl.col("ds") - pl.col("cutoff")).dt.total_days() + SEASON - 1) // SEASON
    table = (
        table.with_columns(back=pl.col("ds") - pl.duration(days=seasons * SEASON))
        .join(past.select("unique_id", cutoff="ds", naive="y", mean=running), ["unique_id", "cutoff"], "left")
        .join(past.select("unique_id", back="ds", seasonal_naive="y"), ["unique_id", "back"], "left")
    )
    return table, models


def _sums(table: pl.LazyFrame, models: list[str]) -> pl.LazyFrame:
    terms = {}
    for model in (*models, *BASELINES):
        error = pl.col(model) - pl.col("y")
        own = {"n": error.count(), "mae": error.abs().sum(), "mse": (error * error).sum(), "bias": error.sum()}
        terms |= {f"{model} {name}": term for name, term in own.items()}
    return table.group_by("cutoff").agg(**terms).sort("cutoff")


def _judged(sums: pl.DataFrame, models: list[str], references: list[str]) -> tuple[Scores, dict[Any, float]]:
    total = sums.drop("cutoff").sum().row(0, named=True)
    scores = {}
    for model in (*models, *BASELINES):
        mae, mse, bias = (total[f"{model} {name}"] / max(1, total[f"{model} n"]) for name in ("mae", "mse", "bias"))
        scores[model] = {"mae": mae, "rmse": mse**0.5, "bias": bias}
    means = {model: (sums[f"{model} mae"] / sums[f"{model} n"]).to_numpy() for model in (*models, *references)}
    pvalues = {}
    for model, reference in product(models[1:], references):
        gain = means[reference] - means[model]
        if len(gain := gain[gain == gain]) > 1:
            pvalues[model, reference] = (
                OLS(gain, gain * 0 + 1).fit(cov_type="HAC", cov_kwds={"maxlags": LAGS}).pvalues[0]
            )
    return scores, pvalues


def pipeline(source: Any) -> tuple[Scores, dict[Any, float]]:
    table, models = _with_baselines(source)
    return _judged(_sums(table, models).collect(engine="streaming"), models, models[:1])


def _tested_by(gains: pl.LazyFrame, column: str) -> pl.LazyFrame:
    """A Newey-West statistic for each value. Calling statsmodels for each would take a hundred times as long."""
    by_origin = gains.group_by(column, "cutoff").agg(pl.col("gain").mean()).sort(column, "cutoff")
    own, centred = pl.col(column), pl.col("gain") - pl.col("gain").mean().over(column)
    centred, by_origin = pl.col("centred"), by_origin.with_columns(centred=centred)
    lagged = [
        2 * (1 - lag / (LAGS + 1)) * (centred * centred.shift(lag) * (own == own.shift(lag))).fill_null(0)
        for lag in range(1, LAGS + 1)
    ]
    squares = by_origin.with_columns(square=centred * centred + pl.sum_horizontal(lagged))
    return squares.group_by(column).agg(statistic=pl.col("gain").sum() / pl.col("square").sum().sqrt())


def with_evidence(source: Any) -> tuple[Scores, dict[Any, float], list[pl.DataFrame]]:
    table, models = _with_baselines(source)
    table = table.collect(engine="streaming").lazy()
    errors = [(pl.col(model) - pl.col("y")).abs() for model in (models[0], models[-1])]
    gains = table.with_columns(gain=errors[0] - errors[1], horizon=pl.col("ds") - pl.col("cutoff"))
    columns = ["horizon", "unique_id", *["segment"] * ("segment" in table.collect_schema())]
    repeats = table.select(KEYS).unique().select(pl.len())
    queries = [_sums(table, models), repeats, *(_tested_by(gains, column) for column in columns)]
    sums, distinct, *tested = pl.collect_all(queries, engine="streaming")
    assert distinct.item() == sums[f"{models[0]} n"].sum()
    return *_judged(sums, models, [models[0], *BASELINES]), tested
