"""Scores and verdicts for simulated event forecasts, beside scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from scipy import special, stats
from sklearn import metrics

import tsevaluate as tse
from benchmarks.speed import Case

MODELS, MISS_COST = ("v1", "v2"), 20
SCORES = {"brier": metrics.brier_score_loss, "log_loss": metrics.log_loss, "auc": metrics.roc_auc_score}


def records(n: int) -> pl.DataFrame:
    """100 days of records, of which one in twenty is an event."""
    rng, (time, series) = np.random.default_rng(0), np.divmod(np.arange(n), n // 100)
    actual = rng.random(n) < 0.05
    chances = (special.expit(skill * actual + rng.normal(size=n) - 3) for skill in (1.5, 2.0))
    return pl.DataFrame(
        {"series": series, "time": time, "actual": 1.0 * actual, **dict(zip(MODELS, chances, strict=True))}
    )


def scores(table: dict[str, np.ndarray]) -> list[list[float]]:
    return [[score(table["actual"], table[model]) for score in SCORES.values()] for model in MODELS]


def by_day(time: np.ndarray, losses: list[np.ndarray]) -> float:
    return stats.ttest_rel(*(np.bincount(time - time[0], loss) for loss in losses)).pvalue


def on_brier(table: dict[str, np.ndarray]) -> object:
    return scores(table), by_day(table["time"], [(table[model] - table["actual"]) ** 2 for model in MODELS])


def on_cost(table: dict[str, np.ndarray]) -> object:
    """Each model's cheapest threshold on the first third of the days, and its scores and cost on the rest."""
    early, late = (
        {name: own[rows] for name, own in table.items()} for rows in (table["time"] < 34, table["time"] >= 34)
    )
    share, costs = early["actual"].mean(), []
    for model in MODELS:
        alarms, recall, thresholds = metrics.roc_curve(early["actual"], early[model])
        flags = late[model] >= thresholds[np.argmin(MISS_COST * share * (1 - recall) + (1 - share) * alarms)]
        costs.append(np.where(late["actual"] == 1, MISS_COST * ~flags, flags))
    return scores(late), by_day(late["time"], costs)


JOBS = {
    "score: Brier, log loss and AUC": (partial(tse.score, metrics=list(SCORES)), scores),
    "compare on the Brier score": (partial(tse.compare, incumbent="v1"), on_brier),
    "compare on cost, fitting thresholds": (
        partial(tse.compare, incumbent="v1", miss_cost=MISS_COST, false_alarm_cost=1),
        on_cost,
    ),
}


def cases() -> Iterator[Case]:
    table = records(1_000_000)
    arrays = {column.name: column.to_numpy() for column in table}
    np.testing.assert_allclose(tse.score(table, list(SCORES)).select(*SCORES), scores(arrays))
    for feature, (ours, theirs) in JOBS.items():
        peers = {"scikit-learn": partial(theirs, arrays)}
        yield Case(feature, "1M events", partial(ours, table), peers, {"scikit-learn": 1})
