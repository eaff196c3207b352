"""`walk_forward` learns only from labels that were known, whatever the layout of the panel."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline

import tsevaluate as tse

DAYS = pd.bdate_range("2021-01-04", periods=40, name="date")
SPLITS = [7, tse.RollingOrigin(5, min_history=8), tse.RollingOrigin(4, step=2, window=9, refit=2), TimeSeriesSplit(3)]


def panel(seed=0, days=DAYS):
    index = pd.MultiIndex.from_product([days, list("abcd")], names=["date", "asset"])
    values = np.random.default_rng(seed).normal(size=(len(index), 3))
    return pd.DataFrame(values[:, :2], index, ["x", "z"]), pd.Series(values[:, 0] + values[:, 2], index, name="later")


def predict(features, labels, splits=10, **options):
    return tse.walk_forward(LinearRegression(), features, labels, splits, **{"label_horizon": 3, **options})


def test_predictions_match_a_plain_loop():
    features, labels = panel()
    expected = pd.Series(np.nan, features.index, name="prediction")
    for first in (12, 22, 32):
        known, tested = slice(DAYS[first - 3]), slice(DAYS[first], DAYS[min(first + 9, 39)])
        fitted = LinearRegression().fit(features.loc[known], labels.loc[known])
        expected.loc[tested] = fitted.predict(features.loc[tested])
    pd.testing.assert_series_equal(predict(features, labels), expected)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(15, 38), st.integers(1, 5), st.sampled_from(SPLITS))
def test_no_later_price_feature_or_label_changes_an_earlier_prediction(today, horizon, splits):
    def run(prices, extra):
        features = {"move": prices.pct_change(), "extra": extra}
        return predict(features, prices.shift(-horizon) / prices - 1, splits, label_horizon=horizon)

    (first, _), (second, _) = panel(0), panel(1)
    prices, extra = 100 + first["x"].unstack().cumsum(), first["z"].unstack()
    before = run(prices, extra)
    prices.iloc[today + 1 :] += 5 * second["x"].unstack().iloc[today + 1 :]  # and so every label not yet known
    extra.iloc[today + 1 :] = second["z"].unstack().iloc[today + 1 :]
    after = run(prices, extra)
    pd.testing.assert_frame_equal(after[: today + 1], before[: today + 1], check_exact=True)
    assert not after.equals(before)


def test_on_a_numbered_schedule_more_dates_change_no_prediction():
    features, labels = panel()
    pd.testing.assert_series_equal(predict(features[:108], labels[:108]), predict(features, labels)[:108])


def test_the_layout_of_the_panel_changes_nothing():
    features, labels = panel()
    expected, mixed = predict(features, labels), np.random.default_rng(0).permutation(len(features))
    long, wide = features.assign(later=labels).reset_index(), labels.unstack()
    numbered = long.assign(asset=long["asset"].map(ord)).rename(columns={"asset": "asset_id"})
    results = [
        predict(features.iloc[mixed], labels).sort_index(),
        predict(features.swaplevel().sort_index(), labels).swaplevel().sort_index(),
        predict(features, wide),
        predict(features, labels.to_numpy()),
        predict({name: own.unstack() for name, own in features.items()}, wide).to_numpy().ravel(),
        predict(long.iloc[mixed], "later").sort_index()["prediction"],
        predict(long.drop(columns="later").iloc[mixed], long["later"]).sort_index()["prediction"],
        predict(long.drop(columns="later"), labels.iloc[mixed])["prediction"],
        predict(long.set_index("date"), "later")["prediction"],
        predict(long.drop(columns="later").set_index("date"), wide)["prediction"],
        predict(numbered, "later")["prediction"],
        predict(long.assign(date=long["date"].astype(str)), "later")["prediction"],
        predict(long.assign(date=np.arange(160) // 4).rename(columns={"date": "t"}), "later", dates="t")["prediction"],
        predict(pl.from_pandas(long), "later")["prediction"],
        predict(pl.from_pandas(long).drop("later"), pl.from_pandas(long.iloc[mixed]).drop("x", "z"))["prediction"],
    ]
    for result in results:
        np.testing.assert_allclose(np.asarray(result), expected, atol=1e-12)


def test_polars_dates_come_back_as_they_went_in():
    features, labels = panel()

    def wide(series):
        return pl.from_pandas(series.unstack().reset_index()).cast({"date": pl.Date})

    found = predict({name: wide(own) for name, own in features.items()}, wide(labels))
    assert found.schema == wide(labels).schema
    np.testing.assert_allclose(found.drop("date").to_numpy().ravel(), predict(features, labels))


def test_the_purge_of_a_rolling_origin_says_how_far_labels_look():
    features, labels = panel()
    stated = tse.walk_forward(LinearRegression(), features, labels, tse.RollingOrigin(5, min_history=8, purge=3))
    pd.testing.assert_series_equal(stated, predict(features, labels, tse.RollingOrigin(5, min_history=8)))


def test_rows_that_lack_a_feature_are_reported_or_passed_on():
    features, labels = panel()
    features.iloc[::4, 1] = np.nan
    with pytest.warns(tse.LeftOutWarning, match='25% of the rows.*"z"'):
        assert predict(features, labels)[48:].isna().mean() == 0.25
    model = make_pipeline(SimpleImputer(), LogisticRegression())
    chances = tse.walk_forward(model, features, labels > 0, 10, label_horizon=3, missing="pass", method="predict_proba")
    assert chances[48:].between(0, 1).all() and chances.corr(labels) > 0.5


@pytest.mark.parametrize("as_polars", [False, True])
def test_the_predictions_go_straight_into_a_verdict(as_polars):
    features, labels = panel(days=pd.bdate_range("2021-01-04", periods=300, name="date"))
    table = features.assign(later=labels / 100)
    signal = predict(pl.from_pandas(table.reset_index()) if as_polars else table, "later", 50, label_horizon=1)
    returns, signals = labels.unstack().shift()[1:] / 100, {"old": features["z"], "model": signal}
    assert (
        tse.compare_signals(signals, returns=returns, cost_bps=2, incumbent="old", trusted="model").selected == "model"
    )
    assert tse.analyze_signal(signal, returns=returns, horizons=1, quantiles=2).pvalue < 0.001


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda X, y: predict(X, y, tse.RollingOrigin(5), label_horizon=None), "how far the labels look ahead"),
        (lambda X, y: predict(X, y, label_horizon=0), "label_horizon must be"),
        (lambda X, y: predict(X, y, KFold(3)), "trains on dates after"),
        (lambda X, y: predict(X, y, tse.CombinatorialPurgedCV(purge=1)), "trains on dates after"),
        (lambda X, y: predict(X.assign(later=y), y), 'also the feature "later"'),
        (lambda X, y: predict(X, y.to_numpy()[1:]), "160 rows"),
        (lambda X, y: predict(X, y.astype(str) + "!"), "must hold numbers"),
        (lambda X, y: predict(X.assign(z=np.inf), y), '"z" is infinite'),
        (lambda X, y: predict(X, y, 100), "No date has earlier labels"),
        (lambda X, y: predict(X.droplevel("asset"), y.to_numpy()), "several rows for a date"),
        (lambda X, y: predict(X.set_axis(pd.MultiIndex.from_product([range(4), range(40)])), y), "holds no dates"),
    ],
)
def test_what_could_leak_or_mismatch_is_refused(call, words):
    with pytest.raises(tse.InputError, match=words):
        call(*panel())


def test_a_column_of_text_that_the_model_cannot_take_is_named():
    from sklearn.linear_model import LinearRegression

    table = pd.DataFrame({"date": pd.bdate_range("2024-01-01", periods=10).repeat(2), "asset": ["A", "B"] * 10})
    table = table.assign(sector="energy", size=np.arange(20.0), label=np.arange(20.0) % 3)
    with pytest.raises(tse.InputError, match='not numbers: "sector"'):
        tse.walk_forward(LinearRegression(), table, "label", 3, label_horizon=1)
