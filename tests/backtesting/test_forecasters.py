from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")
SPLITS = tse.RollingOrigin(3, 2, 5)


def panel(seed=0, gaps=False):
    """Simulated series of unequal spans, with two covariates."""
    rng = np.random.default_rng(seed)
    spans = {"a": range(40), "b": range(7, 40), "c": range(3, 33)}
    rows = [(name, t, *rng.normal(20, 4, 3)) for name, span in spans.items() for t in span]
    frame = pl.DataFrame(rows, ["series", "time", "actual", "plan", "weather"], orient="row")
    return frame.filter(pl.Series(rng.random(len(frame)) > 0.1 * gaps) | (frame["time"] == 39))


def last(y, h):
    return np.full(h, y[-1])


def panel_last(frame, h, future):
    return future.join(frame.group_by("series").agg(forecast=pl.col("actual").last()), on="series")


class Level:
    def fit(self, y):
        assert not hasattr(self, "level")
        self.level = y[-1]

    def predict(self, h):
        return self.level + np.arange(h) / 1000


def run(model, history=None, splits=SPLITS, **options):
    history = panel() if history is None else history
    return tse.backtest(history, {"m": model, "naive": "naive"}, splits, columns={"actual": "actual"}, **options)


@pytest.mark.parametrize("model", [last, tse.Panel(panel_last), lambda y, h: pd.Series([y[-1]] * h)])
@pytest.mark.parametrize(
    "splits", [SPLITS, tse.RollingOrigin(3, 2, 4, 6, 2), tse.RollingOrigin(2, 1, 3, align="series")]
)
def test_a_users_naive_forecast_equals_ours(model, splits):
    table = run(model, panel(gaps=True), splits, absent_actuals="unknown")
    np.testing.assert_array_equal(table.models["m"], table.models["naive"])
    assert not table.failures


@pytest.mark.parametrize("kind", [list, np.array, pl.Series, pd.Series])
def test_bare_numbers_are_one_series(kind):
    assert tse.backtest(kind([4, 7, 9]), last, tse.RollingOrigin(1, 1, 2)).models["last"].tolist() == [4, 7]


def test_a_function_sees_its_window_with_a_value_for_every_step():
    seen = []
    history = pl.DataFrame({"time": [1, 2, 3, 5, 6, 7, 8], "actual": [1, 2, 3, 5, 6, 7, 8]})
    for fill in "last", "nan":
        table = run(lambda y, h: seen.append(y) or np.ones(h), history, tse.RollingOrigin(2, 2, 2, window=3), fill=fill)
    np.testing.assert_equal(seen, [[2, 3, 3], [3, 5, 6], [2, 3, np.nan], [np.nan, 5, 6]])
    assert "lacks (1 in all)" in table.notes[-1]


def test_a_forecaster_can_neither_see_ahead_nor_alter_later_folds():
    def vandal(y, h, past, future):
        arrays, forecast = [y, *past.values(), *future.values()], y.mean() + past["weather"].mean() + future["plan"]
        assert all(array.base is None for array in arrays)
        assert list(future) == ["plan"]
        for array in arrays:
            array[:] = 0
        return forecast

    history = panel().filter(series="a")
    table = run(vandal, history, known_covariates=["plan"], past_covariates=["weather"])
    y, plan, weather = (history[name].to_numpy() for name in ("actual", "plan", "weather"))
    expected = [(y + weather)[: o + 1].mean() + plan[t] for o, t in zip(table.origin, table.time, strict=True)]
    np.testing.assert_allclose(table.models["m"], expected)
    np.testing.assert_array_equal(table.actual, y[table.time])


@given(st.integers(0, 10**6), st.integers(24, 34), st.sampled_from(["panel", "series"]), st.sampled_from([None, 12]))
@settings(max_examples=12)
def test_nothing_after_an_origin_changes_a_forecast_there(seed, origin, align, window):
    def everything(y, h, past, future):
        return y.sum() + np.nansum([*past.values()]) + future["plan"]

    def pooled(frame, h, future):
        return future.with_columns(forecast=frame.drop("series").sum_horizontal().sum() + pl.col("plan"))

    models = {
        "f": everything,
        "o": Level(),
        "r": LinearRegression(),
        "p": tse.Panel(pooled),
        "sba": "sba",
        "drift": "drift",
    }
    history, splits = panel(seed, gaps=True), tse.RollingOrigin(3, 2, 7, window, 1, refit=2, align=align)
    changed = history.with_columns(
        pl.col("actual", "weather") * pl.when(pl.col("time") > origin).then(-99).otherwise(1)
    )
    options = {"known_covariates": ["plan"], "past_covariates": ["weather"]}

    def forecasts(own):
        points = tse.backtest(own, models, splits, absent_actuals="unknown", **options).to_frame().drop("actual")
        spread = tse.backtest(
            own, ["sba", "drift"], replace(splits, refit=1), quantiles=[0.2, 0.9], absent_actuals="unknown"
        ).to_frame()
        return points.hstack(spread.select("^.*-q.*$"))

    before, after = forecasts(history), forecasts(changed)
    assert_frame_equal(*(frame.filter(pl.col("origin") <= origin) for frame in (before, after)), check_exact=True)
    assert not before.equals(after)


def test_a_panel_forecaster_sees_the_series_that_are_about_to_end():
    seen = []
    run(tse.Panel(lambda frame, h, future: seen.append(frame) or panel_last(frame, h, future)))
    assert [frame["time"].max() for frame in seen] == [28, 30, 32, 34, 36]
    assert all(frame["series"].n_unique() == 3 for frame in seen)


def test_a_panel_forecaster_gets_the_callers_kind_of_frame_and_nixtlas_names():
    def model(frame, h):
        ends = frame.groupby("unique_id").last()
        rows = pd.concat(ends.assign(ds=ends.ds + pd.Timedelta(days=step + 1)) for step in range(h))
        return rows.assign(**{"M": rows.y, "M-lo-80": rows.y - 1, "M-hi-80": rows.y + 1})

    history = panel().to_pandas().assign(time=lambda frame: pd.to_datetime(frame.time, unit="D"))
    frame = run(tse.Panel(model, nixtla=True, column="M"), history, quantiles=[0.1, 0.9]).to_frame()
    np.testing.assert_allclose(frame[["m-q0.1", "m", "m-q0.9"]], frame[["naive"]].to_numpy() + np.array([-1, 0, 1]))
    with pytest.raises(tse.InputError, match="say which column"):
        run(tse.Panel(model, nixtla=True), history)


def test_between_fits_a_model_forecasts_on_from_its_last_one():
    table = run(Level(), np.arange(1.0, 21), tse.RollingOrigin(2, 1, 5, refit=3))
    fitted = np.where(table.origin < 16, 13, 16)
    np.testing.assert_allclose(table.models["m"], fitted + 1 + (table.time - fitted - 1) / 1000)


def test_between_fits_a_model_that_takes_y_gets_the_news():
    class Updated(Level):
        def predict(self, h, y):
            return np.full(h, 100 * self.level + y[-1])

    table = run(Updated(), np.arange(1.0, 21), tse.RollingOrigin(1, 1, 4, refit=3))
    assert table.models["m"].tolist() == [1616, 1617, 1618, 1919]


def test_a_regressor_on_lags_recovers_an_exact_law():
    frame = panel().filter(series="a")
    y, plan, weather = (frame[name].to_numpy().copy() for name in ("actual", "plan", "weather"))
    for t in range(3, 40):
        y[t] = 0.5 * y[t - 1] - 0.3 * y[t - 3] + 2 * plan[t] + weather[t - 3]
    model = tse.Lags(LinearRegression(), [1, 3])
    table = run(model, frame.with_columns(actual=y), known_covariates="plan", past_covariates="weather")
    np.testing.assert_allclose(table.models["m"], table.actual)


def test_a_parameters_own_default_stands_unless_the_user_overrides_it():
    assert set(run(lambda y, h, season=7: np.full(h, season)).models["m"]) == {7}
    assert set(run(lambda y, h, season=7: np.full(h, season), season=4).models["m"]) == {4}
    with pytest.raises(tse.InputError, match='needs "alpha"'):
        run(lambda y, h, alpha: y[-h:])


def test_a_function_gives_quantiles_as_a_dict():
    table = run(lambda y, h, quantiles: {q: np.full(h, y[-1] + q) for q in quantiles}, quantiles=[0.9, 0.5, 0.1 + 0.2])
    np.testing.assert_allclose(table.quantiles["m"][0.3], table.models["naive"] + 0.3)
    np.testing.assert_allclose(table.models["m"], table.models["naive"] + 0.5)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda h: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda h: np.ones(h + 1), "the forecast has the wrong length: 4, where h is 3"),
        (lambda h: 5.0, "the forecast has the wrong length: 1, where h is 3"),
        (lambda h: None, "the model returned nothing"),
        (lambda h: [1, np.inf, 1], "the forecast has missing or infinite values"),
        (lambda h: {"mean": [1] * h, 0.1: [2] * h, 0.9: [0] * h}, "the quantiles cross"),
    ],
)
def test_one_failing_fit_is_recorded_and_the_run_goes_on(fault, error):
    def model(y, h, series):
        return fault(h) if (series, len(y)) == ("b", 24) else dict.fromkeys(["mean", 0.1, 0.9], last(y, h))

    with pytest.warns(tse.LeftOutWarning, match='"m" failed on 1 of 12 fits, first on series "b", origin 30'):
        table = run(model, quantiles=[0.1, 0.9])
    assert [(one.model, one.series, one.origin, one.error) for one in table.failures] == [("m", "b", "30", error)]
    assert table.to_frame().filter(pl.col("m").is_null()).select("series", "origin").rows() == [("b", 30)] * 3
    assert table.facts["m"]["failed_fits"] == 1


def test_a_model_that_never_forecasts_is_bad_input_that_names_a_series():
    with pytest.raises(tse.InputError, match=r'series "c".*wrong length: 2, where h is 3'):
        run(lambda y, h: y[-2:])


def test_fit_and_predict_times_are_recorded_apart(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("tsevaluate.backtesting.per_series.perf_counter", lambda: clock[0])

    class Slow:
        def fit(self, y):
            clock[0] += len(y)

        def predict(self, h):
            clock[0] += 0.5
            return np.ones(h)

    facts = run(Slow(), np.ones(10), tse.RollingOrigin(1, 1, 4, refit=2)).facts["m"]
    assert [facts[name] for name in ("fit_seconds", "max_fit_seconds", "predict_seconds", "total_seconds")] == [
        7,
        8,
        0.5,
        16,
    ]


def test_a_covariate_is_never_read_back_as_a_model():
    history = panel().with_columns(region=pl.lit("north"), price=2.0)
    table = run(lambda y, h, future: future["plan"], history, known_covariates=["plan"])
    assert set(table.extras) == {"region", "price"}
    assert list(tse.load(table.to_frame()).models) == ["m", "naive"]
    assert "plan" in run(last, history, keep=["plan"]).extras


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ("niave", {}, 'Did you mean "naive"'),
        ({}, {}, "one or more models"),
        ({"actual": last}, {}, "another name"),
        ({"m": Level}, {}, "is a class"),
        ({"m": 3}, {}, "of type int"),
        ([last, last], {}, "same name"),
        (last, {"known_covariates": ["pln"]}, 'Did you mean "plan"'),
        (last, {"known_covariates": ["plan"], "past_covariates": ["plan"]}, "cannot be both"),
        (last, {"quantiles": [80]}, "between 0 and 1"),
        (last, {"n_jobs": 0}, "n_jobs"),
        (last, {"season": 0}, "season"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(models, options, message):
    with pytest.raises(tse.InputError, match=message):
        tse.backtest(panel(), models, SPLITS, **options)


@pytest.mark.filterwarnings("ignore:Warm-start")
def test_a_regressor_that_was_fitted_before_starts_afresh():
    y = np.arange(40.0)
    forest = RandomForestRegressor(3, warm_start=True, random_state=0).fit(y[:-1, None], y[1:])
    made = tse.backtest(y, tse.Lags(forest, 1), tse.RollingOrigin(1, origins=[20]))
    assert made.models["Lags"] <= 19  # a tree cannot forecast a value that it has not seen
