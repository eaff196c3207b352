import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

import tsevaluate as tse

ALL = ["brier", "log_loss", "auc", "recall", "precision", "false_positive_rate", "review_volume", "cost_per_1000"]
COSTS = {"miss_cost": 7.0, "false_alarm_cost": 2.0}


def records(seed, rows=300):
    rng = np.random.default_rng(seed)
    chance = rng.uniform(0.02, 0.98, rows).round(1 + seed % 3).clip(0.01, 0.99)  # rounding makes ties
    columns = {"actual": (rng.random(rows) < chance) * 1, "v1": chance, "region": rng.choice(["n", "s"], rows)}
    return pl.DataFrame({"time": range(rows), **columns})


def expected(table, weight=None):
    y, p, given = table["actual"].to_numpy(), table["v1"].to_numpy(), {"sample_weight": weight}
    flag = p >= 0.4
    (passed, alarms), (missed, caught) = oracle.confusion_matrix(y, flag, normalize="all", **given)
    return [
        oracle.brier_score_loss(y, p, **given),
        oracle.log_loss(y, p, **given),
        oracle.roc_auc_score(y, p, **given),
        oracle.recall_score(y, flag, **given),
        oracle.precision_score(y, flag, **given),
        alarms / (alarms + passed),
        alarms + caught,
        1000 * (7 * missed + 2 * alarms),
    ]


@given(st.integers(0, 10**6))
def test_each_group_scores_as_in_scikit_learn(seed):
    table = records(seed)
    for region, _, *scores in tse.score(table, ALL, by="region", threshold=0.4, **COSTS).rows():
        assert scores == pytest.approx(expected(table.filter(pl.col("region") == region)))


def test_weights_count_as_in_scikit_learn():
    table = records(1).with_columns(weight=np.random.default_rng(0).exponential(size=300))
    scores = tse.score(table, ALL, threshold=0.4, **COSTS).row(0)[1:]
    assert scores == pytest.approx(expected(table, table["weight"].to_numpy()))


def test_a_prevalence_reweights_the_two_outcomes():
    table = records(2)
    y = table["actual"].to_numpy()
    scores = tse.score(table, ALL, threshold=0.4, prevalence=0.01, **COSTS).row(0)[1:]
    assert scores == pytest.approx(expected(table, np.where(y, 0.01 / y.mean(), 0.99 / (1 - y.mean()))))


def test_auc_ranks_only_the_rows_that_all_models_share():
    table = records(3).with_columns(v2=pl.when(pl.col("time") >= 100).then(pl.col("v1") ** 2))
    with pytest.warns(tse.LeftOutWarning):
        scores = tse.score(table, "auc")["auc"].to_list()
    assert scores == pytest.approx([expected(table[100:])[2]] * 2)


def test_auc_is_undefined_where_one_outcome_is_absent():
    table = records(4).with_columns(region=pl.when(pl.col("actual") == 1).then(pl.lit("x")).otherwise("region"))
    with pytest.warns(tse.LeftOutWarning, match="undefined"):
        assert tse.score(table, "auc", by="region")["auc"].fill_nan(None).null_count() == 3


def test_costs_alone_flag_where_a_miss_is_expected_to_cost_more():
    table = records(5)
    by_costs = tse.score(table, ["cost", "recall"], **COSTS)
    assert by_costs.equals(tse.score(table, ["cost", "recall"], threshold=2 / 9, **COSTS))


def test_the_base_rate_knows_only_earlier_outcomes_of_all_series():
    table = pl.DataFrame({"series": list("abab"), "time": [1, 1, 2, 2], "actual": [1, 1, 0, 1], "v1": 0.5})
    with pytest.warns(tse.LeftOutWarning):
        brier = tse.score(table, "brier", models=["base_rate"])["brier"][0]
    assert brier == pytest.approx(((2.5 / 3) ** 2 + (0.5 / 3) ** 2) / 2)


def test_a_table_of_events_gets_event_metrics_by_default():
    assert tse.score(records(6)).columns == ["model", "brier", "log_loss", "auc"]


@pytest.mark.parametrize(
    ("change", "metric", "options", "remedy"),
    [
        ({"actual": pl.col("actual") * 2}, "brier", {}, "Recode the outcomes"),
        ({"v1": pl.col("v1") * 100}, "brier", {}, "Divide percentages by 100"),
        ({}, "recall", {}, "threshold="),
        ({}, "cost", {"miss_cost": 3}, "false_alarm_cost is missing"),
        ({}, "brier", {"prevalence": 2}, "between 0 and 1"),
    ],
)
def test_bad_input_gets_its_remedy(change, metric, options, remedy):
    with pytest.raises(tse.InputError, match=remedy):
        tse.score(records(7).with_columns(**change), metric, **options)
