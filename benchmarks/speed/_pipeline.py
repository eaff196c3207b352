"""The fastest pipeline that we could write with other tools for `compare`'s scores and a test.

It gives MAE, RMSE and bias for each model and for the naive, seasonal naive and mean baselines, and tests each model's
MAE against the first's across origins. It checks no keys, and breaks nothing down. Polars alone is faster at the scores
than utilsforecast, whose `evaluate` scores each series first, and which has no baselines.
"""

from typing import Any

import polars as pl
from statsmodels.regression.linear_model import OLS

SEASON = 7
BASELINES = ["naive", "seasonal_naive", "mean"]


def _scanned(source: Any) -> pl.LazyFrame:
    if hasattr(source, "iloc"):
        source = pl.from_pandas(source)
    frame = source.lazy() if isinstance(source, pl.DataFrame) else pl.scan_parquet(source)
    return frame.with_columns(pl.col("unique_id").cast(pl.Categorical))


def pipeline(source: Any, history: Any = None) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
    """Scores by model, and p-values by candidate, for a daily table with no gaps under Nixtla's column names."""
    table, keys = _scanned(source), ["unique_id", "cutoff", "ds"]
    if "model" in table.collect_schema():
        table = table.collect().pivot("model", index=[*keys, "y"], values="forecast").lazy()
    models = [name for name in table.collect_schema() if name not in (*keys, "y", "segment")]
    if history is None:
        past = table.select("unique_id", "ds", "y").unique(["unique_id", "ds"]).sort("ds")
    else:
        past = _scanned(history)
    running = (pl.col("y").cum_sum() / pl.col("y").cum_count()).over("unique_id")
    seasons = ((pl.col("ds") - pl.col("cutoff")).dt.total_days() + SEASON - 1) // SEASON
    table = (
        table.with_columns(back=pl.col("ds") - pl.duration(days=seasons * SEASON))
        .join(past.select("unique_id", cutoff="ds", naive="y", mean=running), ["unique_id", "cutoff"], "left")
        .join(past.select("unique_id", back="ds", seasonal_naive="y"), ["unique_id", "back"], "left")
    )
    terms = {}
    for model in (*models, *BASELINES):
        error = pl.col(model) - pl.col("y")
        own = {"n": error.count(), "mae": error.abs().sum(), "mse": (error * error).sum(), "bias": error.sum()}
        terms |= {f"{model} {name}": term for name, term in own.items()}
    sums = table.group_by("cutoff").agg(**terms).sort("cutoff").collect(engine="streaming")
    total = sums.drop("cutoff").sum().row(0, named=True)
    scores = {}
    for model in (*models, *BASELINES):
        mae, mse, bias = (total[f"{model} {name}"] / max(1, total[f"{model} n"]) for name in ("mae", "mse", "bias"))
        scores[model] = {"mae": mae, "rmse": mse**0.5, "bias": bias}
    pvalues = {}
    for model in models[1:] if len(sums) > 1 else ():
        gain = ((sums[f"{models[0]} mae"] - sums[f"{model} mae"]) / sums[f"{model} n"]).to_numpy()
        pvalues[model] = OLS(gain, gain * 0 + 1).fit(cov_type="HAC", cov_kwds={"maxlags": 3}).pvalues[0]
    return scores, pvalues
