"""What Prophet, sktime and scoringutils return, with simulated values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")

DAYS = pd.date_range("2024-01-01", periods=100)
ACTUALS = pd.DataFrame({"ds": DAYS, "y": np.arange(100.0)})
PREDICTED = pd.DataFrame({"ds": DAYS, "trend": 1.0, "yhat": ACTUALS.y + np.repeat([0.1, 10], [70, 30])})


def mae(table):
    return pytest.approx(tse.score(table, "mae")["mae"].to_list())


@pytest.mark.parametrize("predicted", [PREDICTED, PREDICTED.drop(columns="trend"), PREDICTED[20:]])
def test_prophets_fitted_values_need_a_cutoff(predicted):
    with pytest.raises(tse.InputError, match='Add a column "cutoff"'):
        tse.load(predicted, ACTUALS)
    assert mae(tse.load(predicted.assign(cutoff=DAYS[69]), ACTUALS)) == [10]


def test_prophets_future_rows_need_no_cutoff():
    assert mae(tse.load(PREDICTED[70:], ACTUALS)) == [10]
    opening = PREDICTED[70:].assign(trend_lower=1.0, trend_upper=1 + np.maximum(0, np.arange(30) - 3))
    assert mae(tse.load(opening, ACTUALS[70:])) == [10]


@pytest.mark.parametrize(
    "predicted",
    [
        PREDICTED.rename(columns={"ds": "Date"}).drop(columns="trend").assign(yhat_lower=0.0, yhat_upper=200.0),
        PREDICTED.rename(columns={"yhat": "yhat1"}),
        PREDICTED.assign(trend_lower=1.0, trend_upper=1 + np.maximum(0, np.arange(100) - 69))[50:],
    ],
    ids=["renamed", "NeuralProphet", "the end of the fit"],
)
def test_fitted_values_are_known_in_other_forms(predicted):
    with pytest.raises(tse.InputError, match='Add a column "cutoff"'):
        tse.load(predicted, ACTUALS)


def test_an_interval_width_with_no_interval_is_refused():
    with pytest.raises(tse.InputError, match=r"interval.width"):
        tse.load(PREDICTED[70:], ACTUALS, interval_width=0.8)


def samples(draws):
    rows = [(time, "a", at, 2.0, draw) for time, own in enumerate(draws, 1) for at, draw in enumerate(own)]
    return pd.DataFrame(rows, columns=["time", "model", "sample_id", "observed", "predicted"])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(-9, 9), min_size=2, max_size=8), min_size=2, max_size=4))
def test_samples_in_any_order_give_their_mean_and_median(draws):
    table = tse.load(samples(draws).sample(frac=1, random_state=0))
    order = np.argsort(table.time)
    assert table.models["a"][order] == pytest.approx([np.mean(own) for own in draws])
    assert table.quantiles["a"][0.5][order] == pytest.approx([np.median(own) for own in draws])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"predicted": [1, None, 3, 4]}, "row 2.*no draw"),
        ({"sample_id": [1, 1, 1, 2]}, "row 2.*another draw"),
        ({"machine": ["x", "y", "x", "y"]}, "ignore"),
    ],
)
def test_faulty_samples_are_refused(change, message):
    with pytest.raises(tse.InputError, match=message):
        tse.load(samples([[1, 2], [3, 4]]).assign(**change))


def test_draws_may_come_in_chains_or_in_columns():
    draws = np.random.default_rng(0).normal(size=(2, 20))
    long = samples(draws)
    in_chains = long.assign(sample_id=np.tile(np.arange(10), 4), chain=np.tile(np.repeat([1, 2], 10), 2))
    by_model = long.drop(columns="model").rename(columns={"predicted": "a"}).assign(b=lambda own: own.a + 1)
    by_draw = pd.DataFrame(draws).add_prefix("a_sample_").assign(time=[1, 2], observed=0.0)
    for table in map(tse.load, (in_chains, by_model, by_draw)):
        assert table.n_series == 1
        assert table.models["a"][np.argsort(table.time)] == pytest.approx(draws.mean(axis=1))
        assert table.quantiles["a"][0.5][np.argsort(table.time)] == pytest.approx(np.median(draws, axis=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_levels_that_passed_through_single_precision_are_exact(dtype):
    levels = np.float32([0.025, 0.9]).astype(dtype)
    long = pd.DataFrame({"time": 1, "model": "a", "quantile_level": levels, "observed": 5, "predicted": [4, 6]})
    wide = pd.DataFrame({"time": [1], "y": 5} | {f"a-q{float(level)}": level for level in levels})
    assert list(tse.load(long).quantiles["a"]) == list(tse.load(wide).quantiles["a"]) == [0.025, 0.9]


INDEXES = [pd.period_range("2024-01", periods=6, freq="M"), DAYS[:6], pd.Index(np.arange(1, 7), name="t")]


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("variables", [1, 2])
@pytest.mark.parametrize("saved", [False, True])
def test_a_column_for_each_cutoff(index, variables, saved, tmp_path):
    y = pd.DataFrame({"a": [1.0, 2, 4, 7, 11, 16], "b": [3.0, 4, 6, 9, 13, 18]}, index)
    y = y if variables == 2 else y.a
    wide = pd.concat({index[at]: y.iloc[at + 1 : at + 3] * 0 + y.iloc[at] for at in (1, 2, 3)}, axis=1)
    if saved:
        wide.to_csv(wide := tmp_path / "naive.csv")
        y.to_csv(y := tmp_path / "actuals.csv")
    table = tse.load({"naive": wide}, y)
    assert mae(table) == [(2 + 5 + 3 + 7 + 4 + 9) / 6]
    assert sorted(table.horizon) == [1] * 3 * variables + [2] * 3 * variables


def test_models_named_by_numbers_are_no_cutoffs():
    table = tse.load(pd.DataFrame({"time": [7, 8], "1": [4, 4], "2": [5, 5]}), {"time": [7, 8], "actual": [5, 5]})
    assert list(table.models) == ["1", "2"]


@pytest.mark.parametrize("index", INDEXES)
def test_folds_with_series_in_their_cells(index):
    y = pd.Series([1.0, 2, 4, 7, 11, 16], index, name="sales")
    rows = [
        {"len_train_window": at, "fit_time": 0.1, "cutoff": index[at - 1], "y_train": y[:at], "y_test": y[at : at + 2]}
        | {"y_pred": y[at : at + 2] + at}
        for at in (2, 4)
    ]
    table = tse.load({"a": pd.DataFrame(rows)})
    assert mae(table) == [3]
    assert tse.score(table, "mase", season=1)["mase"][0] == pytest.approx((2 / 1 + 4 / 2) / 2)
    with pytest.raises(tse.InputError, match="return_data=True"):
        tse.load(pd.DataFrame(rows).astype(str))


@pytest.mark.parametrize("shape", ["series", "variables", "panel"])
def test_sktimes_own_scores_are_reproduced(shape):
    evaluation = pytest.importorskip("sktime.forecasting.model_evaluation")
    from sktime.forecasting.naive import NaiveForecaster
    from sktime.performance_metrics.forecasting import MeanAbsoluteError
    from sktime.performance_metrics.forecasting.probabilistic import PinballLoss
    from sktime.split import ExpandingWindowSplitter

    y = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (14, 2)), pd.period_range("2020-01", periods=14, freq="M"))
    y = y.set_axis(["a", "b"], axis=1)
    y = {"series": y.a, "variables": y, "panel": y.stack().swaplevel().sort_index().to_frame("units")}[shape]
    splits = ExpandingWindowSplitter(fh=[1, 2], initial_window=8, step_length=2)
    scoring = [MeanAbsoluteError(), PinballLoss()]
    results = {
        name: evaluation.evaluate(NaiveForecaster(name), splits, y, scoring=scoring, return_data=True)
        for name in ("last", "mean")
    }
    found = tse.score(results, ["mae", "pinball"]).set_index("model")
    for name, result in results.items():
        assert found.mae[name] == pytest.approx(result.test_MeanAbsoluteError.mean())
        assert found.pinball[name] == pytest.approx(result.test_PinballLoss.mean())
