from itertools import accumulate

import numpy as np
import polars as pl
import pytest
from arch import arch_model
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from statsmodels.tsa.holtwinters import SimpleExpSmoothing

import tsevaluate as tse
from tsevaluate.backtesting import batch_models, runner
from tsevaluate.parallel.process import WorkerProcess

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")]
NAMES = ["naive2", "ses", "theta", "ets", "arima"]


def seasonal(n=90, seed=0):
    """A simulated trend and season of 6, with noise of deviation 1."""
    steps = np.arange(n)
    return 100 + 0.2 * steps + 15 * np.sin(steps * np.pi / 3) + np.random.default_rng(seed).normal(size=n)


def with_season(name, season):
    return tse.Baseline(name, season=season) if name == "ses" else name


def frame_of(series):
    parts = [pl.DataFrame({"series": str(k), "time": range(len(y)), "actual": y}) for k, y in enumerate(series)]
    return pl.concat(parts).drop_nans()


def competition(data, name, period, models, season, every=1):
    """Our forecasts of a competition's test values, beside the official ones."""
    official = pl.read_parquet(data / f"{name}_forecasts.parquet").filter(period=period)
    official = official.filter(pl.col("series").rank("dense") % every == 0)
    train = pl.read_parquet(data / f"{name}_history.parquet").join(official, on="series", how="semi")
    whole = pl.concat([train, official.select("series", "t", y="actual")], how="vertical_relaxed")
    splits = tse.RollingOrigin(official["h"].max(), n_origins=1, align="series")
    ours = tse.backtest(whole.rename({"t": "time"}), models, splits, season=season, totals="keep").to_frame()
    return official.join(ours.select("series", *models, t="time"), on=["series", "t"])


def coverage(series, name):
    """The shares of the last six values that the 80% and 95% ranges hold."""
    options = {"quantiles": [0.025, 0.1, 0.9, 0.975], "absent_actuals": "unknown", "totals": "keep"}
    table = tse.backtest(frame_of(100 + series), name, tse.RollingOrigin(6, n_origins=1), **options)
    return tse.score(table, ["coverage_80", "coverage_95"]).row(0)[1:]


def smape(table, model):
    errors = 200 * (pl.col(model) - pl.col("actual")).abs() / (pl.col(model).abs() + pl.col("actual").abs())
    return table.select(errors.mean()).item()


@pytest.mark.parametrize(("period", "season"), [("HOURLY", 24), ("WEEKLY", 1)])
def test_naive2_and_ses_are_the_m4_competitions(data, period, season):
    models = {"naive2": "naive2", "ses": tse.Baseline("ses", season=season)}
    table = competition(data, "m4_hourly_weekly", period, models, season)
    np.testing.assert_allclose(table["naive2"], table["Naive2"], rtol=1e-6)
    assert smape(table, "ses") == pytest.approx(smape(table, "SES"), rel=0.005)
    assert (table["ses"] / table["SES"] - 1).abs().quantile(0.9) < 0.005  # R's optimiser can stop at a local minimum


def test_ses_is_flat_unless_it_is_given_a_season_of_its_own():
    y, splits = seasonal(), tse.RollingOrigin(6, n_origins=1)
    models = {"ses": "ses", "adjusted": tse.Baseline("ses", season=6)}
    made = tse.backtest(y, models, splits, season=6).to_frame()
    theirs = SimpleExpSmoothing(y[:-6], initialization_method="estimated").fit().forecast(6)
    np.testing.assert_allclose(made["ses"], theirs, rtol=0.005)
    np.testing.assert_allclose(made["adjusted"], y[-6:], rtol=0.05)
    history = pl.DataFrame({"time": range(1, 91), "actual": y})
    as_baseline = tse.score(made.drop("ses"), "mae", models=["ses"], history=history, season=6)
    assert as_baseline["mae"].item() == pytest.approx(np.abs(made["ses"] - made["actual"]).mean())


def test_ets_beats_the_m4_competitions_benchmarks_on_its_hourly_series(data):
    table = competition(data, "m4_hourly_weekly", "HOURLY", ["ets"], 24, every=5)
    assert smape(table, "ets") < min(smape(table, name) for name in ("sNaive", "Naive2", "SES"))


@pytest.mark.parametrize("smoothing", [0.001, 0.03, 0.5])
def test_theta_is_the_mean_of_its_two_lines_however_slowly_the_level_moves(smoothing):
    """As Assimakopoulos and Nikolopoulos (2000) define it: a straight line, and SES of twice the values less it."""
    y = 100 + np.arange(43) + np.random.default_rng(0).normal(0, 20, 43)
    line = np.polyval(np.polyfit(range(40), y[:40], 1), range(43))

    def levels(first):
        return np.array(
            list(accumulate(2 * y[:40] - line[:40], lambda old, new: old + smoothing * (new - old), initial=first))
        )

    effect = (levels(1) - levels(0))[:-1]
    best_first = (2 * y[:40] - line[:40] - levels(0)[:-1]) @ effect / (effect @ effect)
    table = tse.backtest(y, {"theta": tse.Baseline("theta", smoothing=smoothing)}, tse.RollingOrigin(3, n_origins=1))
    np.testing.assert_allclose(table.models["theta"], (line[40:] + levels(best_first)[-1]) / 2)


def test_theta_is_within_a_tenth_of_its_m3_smape(data):
    seasons = {"YEARLY": 1, "QUARTERLY": 4, "MONTHLY": 12, "OTHER": 1}
    table = pl.concat(competition(data, "m3", period, ["theta"], season) for period, season in seasons.items())
    assert len(table) == 37_014
    assert smape(table, "theta") == pytest.approx(smape(table, "THETA"), abs=0.1)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("missing", [0, 0.15])
def test_a_named_model_learns_the_season_and_its_ranges_cover(name, missing):
    rng, steps = np.random.default_rng(0), np.arange(90)
    series = 200 + rng.normal(size=(150, 90)).cumsum(axis=1) + 15 * np.sin(steps * np.pi / 3)
    series[rng.random(series.shape) < missing] = np.nan
    options = {"season": 6, "quantiles": [0.1, 0.9], "absent_actuals": "unknown", "totals": "keep"}
    table = tse.backtest(frame_of(series), {name: with_season(name, 6)}, tse.RollingOrigin(4, 4, 2), **options)
    _, mae, coverage = tse.score(table, ["mae", "coverage_80"]).row(0)
    assert not table.failures
    assert mae < 1.7  # the random walk alone gives 1.25, and ignoring the season about 15
    assert coverage == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("name", ["ses", "ets", "arima"])
def test_ranges_follow_skewed_errors(name):
    series = 100 + np.random.default_rng(0).lognormal(size=(100, 200))
    options = {"quantiles": [0.1, 0.9], "totals": "keep"}
    table = tse.backtest(frame_of(series), name, tse.RollingOrigin(4, n_origins=2), **options)
    for level, values in table.quantiles[name].items():  # a normal range would lie below every value
        assert (table.actual < values).mean() == pytest.approx(level, abs=0.07)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", ["noise", "a walk with half its values missing"])
def test_ranges_cover_where_a_models_own_formula_does_not_hold(name, kind):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(400, 100))
    if "walk" in kind:
        series = series.cumsum(axis=1)
        series[:, 1:-6][rng.random((400, 93)) < 0.5] = np.nan
    at_80, at_95 = coverage(series, name)
    assert at_80 == pytest.approx(0.8, abs=0.06)
    assert at_95 == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("name", NAMES)
def test_ranges_forget_a_wild_past(name):
    calm = np.random.default_rng(0).normal(size=(50, 200))
    wild = calm * np.where(np.arange(200) < 40, 5, 1)  # weighted evenly, its errors are 2.4 times as large
    options = {"quantiles": [0.025, 0.975], "totals": "keep"}
    tables = (tse.backtest(frame_of(100 + y), name, tse.RollingOrigin(1, n_origins=1), **options) for y in (calm, wild))
    after_calm, after_wild = (np.diff(list(table.quantiles[name].values()), axis=0).mean() for table in tables)
    assert after_wild / after_calm < np.sqrt(2.4)  # nearer to 1 than to that


@pytest.mark.parametrize("name", NAMES)
def test_ranges_from_ten_values_are_within_ten_points_of_their_claim(name):
    walks = np.random.default_rng(0).normal(size=(400, 16)).cumsum(axis=1)
    assert coverage(walks, name) == pytest.approx((0.8, 0.95), abs=0.1)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1, 4]), st.sampled_from([1, 5]), st.sampled_from([None, 20]))
def test_origins_fitted_in_one_pass_get_what_each_gets_alone(seed, season, step, window):
    rng = np.random.default_rng(seed)
    series = [rng.normal(2, 1, n) + rng.uniform(0, 2) * np.sin(np.arange(n) * np.pi / 2) for n in (9, 30, 41)]
    for y in series:
        y[1:-1][rng.random(len(y) - 2) < 0.1] = np.nan
    options = {"season": season, "quantiles": [0.2], "absent_actuals": "unknown", "totals": "keep"}

    def run(origins):
        splits = tse.RollingOrigin(2, origins=origins, window=window, min_history=4)
        return tse.backtest(frame_of(series), ["ses", "theta", "naive2"], splits, **options).to_frame()

    origins = list(range(38, 3, -step))
    together = run(origins).filter(pl.col("origin") == (chosen := int(rng.choice(origins))))
    assume(len(together))
    assert_frame_equal(together, run([chosen]))


@pytest.mark.parametrize("kind", ["a spike", "a line that falls to nothing"])
def test_forecasts_stay_near_the_values_that_were_seen(kind):
    steps = np.arange(60)
    y = np.maximum(100 - 2.0 * steps, 1e-3)
    if kind == "a spike":
        y = np.where(steps == 40, 1e9, 1 + np.random.default_rng(0).random(60))
    table = tse.backtest(y, NAMES, tse.RollingOrigin(8, 1, min_history=3), season=4)
    for name in NAMES:
        assert (table.models[name] < 3 * y.max()).all(), name


@pytest.mark.parametrize("value", [0.0, 5.1, -3.0])
def test_a_constant_history_is_forecast_as_that_constant(value):
    table = tse.backtest(np.full(30, value), NAMES, tse.RollingOrigin(3, 13, 3), season=4, quantiles=[0.1, 0.9])
    for name in NAMES:
        np.testing.assert_allclose(table.models[name][3:], value, atol=1e-9)
        np.testing.assert_allclose(table.quantiles[name][0.9][3:], value, atol=1e-9)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 4]), st.sampled_from([1, 3]), st.sampled_from([None, 5]))
def test_short_series_with_gaps_and_zeros_get_forecasts_that_no_later_value_changes(seed, season, refit, window):
    rng = np.random.default_rng(seed)
    series = rng.poisson([[0.3], [3], [50]], (3, 18)).astype(float)
    series[:, 1:-1][rng.random((3, 16)) < 0.2] = np.nan
    splits = tse.RollingOrigin(2, 1, window=window, min_history=1, refit=refit)
    changed = np.where(np.arange(18) > 11, series * 3 - 7, series)
    options = {"season": season, "absent_actuals": "unknown", "totals": "keep"}
    table, other = (tse.backtest(frame_of(y), NAMES, splits, **options) for y in (series, changed))
    early = table.to_frame()["origin"].to_numpy() <= 11
    for name in NAMES:
        assert (table.models[name] >= 0).all(), name
        np.testing.assert_allclose(table.models[name][early], other.models[name][early], rtol=1e-5, atol=1e-6)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(3, 40))
def test_quantiles_never_cross(seed, length):
    y, levels = np.random.default_rng(seed).poisson(0.7, length) ** 3, [0.001, 0.05, 0.3, 0.5, 0.9, 0.97, 0.999]
    splits = tse.RollingOrigin(1, 1, min_history=2)
    table = tse.backtest(y * 1.0, NAMES, splits, season=3, quantiles=levels)
    for name in NAMES:
        assert (np.diff(list(table.quantiles[name].values()), axis=0) >= -1e-9).all(), name


@pytest.mark.parametrize("unit", [1e-9, 1e12])
@pytest.mark.parametrize(("length", "season"), [(90, 6), (19, 16)])
def test_no_model_depends_on_the_units_or_on_the_other_series(unit, length, season):
    splits = tse.RollingOrigin(4, n_origins=2, align="series")
    alone = tse.backtest(seasonal(length), NAMES, splits, season=season)
    beside = tse.backtest(frame_of([seasonal(length) * unit, seasonal(140, 1)]), NAMES, splits, season=season)
    for name in NAMES:
        np.testing.assert_allclose(beside.models[name][:8] / unit, alone.models[name], rtol=1e-5)


def test_a_holiday_does_not_shift_the_weekdays():
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 7, 12), eager=True)
    days = days.filter((days.dt.weekday() < 6) & ~days.cast(str).is_in(["2024-03-29", "2024-05-27", "2024-07-04"]))
    history = pl.DataFrame({"time": days, "actual": 10.0 * days.dt.weekday()})
    table = tse.backtest(
        history,
        {name: with_season(name, 5) for name in NAMES},
        tse.RollingOrigin(5, n_origins=3),
        absent_actuals="unknown",
    )
    for name in NAMES:
        np.testing.assert_allclose(table.models[name], table.actual, rtol=0.05, err_msg=name)


@pytest.mark.parametrize("name", ["ets", "arima"])
def test_between_refits_a_model_keeps_its_parameters_and_takes_the_new_values(name, monkeypatch):
    fitted, fit = [], batch_models.BATCH_MODELS[name].fit
    counted = batch_models.BatchModel(lambda windows: fitted.extend(windows.length.tolist()) or fit(windows))
    monkeypatch.setitem(batch_models.BATCH_MODELS, name, counted)
    y = np.random.default_rng(0).normal(size=60).cumsum() + np.where(np.arange(60) > 55, 200, 100)
    table = tse.backtest(y, name, tse.RollingOrigin(1, 1, 6, refit=6))
    assert fitted == [54]
    assert table.models[name][-1] == pytest.approx(y[-2], rel=0.1)


def test_a_policy_names_them_as_baselines():
    table = tse.backtest(seasonal(), ["naive", "mean", "theta"], tse.RollingOrigin(3, n_origins=12), season=6)
    made = table.to_frame()
    history = pl.DataFrame({"time": range(1, 91), "actual": seasonal()})
    options = {"history": history, "season": 6}
    decision = tse.compare(made.drop("theta"), "naive", baselines=["theta", "ses", "naive2"], **options)
    assert decision.verdict != "accept"
    scored = tse.score(made.drop("theta").sample(fraction=1, shuffle=True, seed=0), "mae", models=["theta"], **options)
    assert scored["mae"].item() == pytest.approx((made["theta"] - made["actual"]).abs().mean())


def test_as_a_baseline_theta_is_the_same_however_many_targets_each_origin_has():
    history = pl.DataFrame({"time": range(1, 91), "actual": seasonal()})
    made = tse.backtest(history, ["naive", "theta"], tse.RollingOrigin(30, 1, 12), season=6).to_frame()
    uneven = made.filter((pl.col("origin") == 55) | (pl.col("time") - pl.col("origin") <= 1 + pl.col("origin") % 2))
    assert sorted(set(uneven["origin"].value_counts()["count"])) == [1, 2, 30]
    scored = tse.score(uneven.drop("theta"), "mae", models=["theta"], history=history, season=6)
    assert scored["mae"].item() == pytest.approx((uneven["theta"] - uneven["actual"]).abs().mean())


def test_a_small_job_starts_no_process_and_a_large_one_gives_the_same_table(monkeypatch):
    history, splits = frame_of([seasonal(30, seed) for seed in range(3)]), tse.RollingOrigin(2, n_origins=4)
    started, start = [], WorkerProcess._started
    monkeypatch.setattr(WorkerProcess, "_started", lambda self: started.append(self) or start(self))
    monkeypatch.setattr(batch_models, "_CELLS_A_BATCH", 6)
    here = tse.backtest(history, "arima", splits, n_jobs=2)
    assert not started
    monkeypatch.setattr(runner, "_SECONDS_WORTH_WORKERS", 0)
    np.testing.assert_allclose(tse.backtest(history, "arima", splits, n_jobs=2).models["arima"], here.models["arima"])
    assert started


@pytest.fixture(scope="module")
def returns(data):
    prices = pl.read_parquet(data / "sp500_nasdaq_daily.parquet")["sp500_close"].to_numpy()[:800]
    return np.diff(prices) / prices[:-1]


def test_garch_is_archs_own_and_is_scored_on_squared_returns(returns):
    table = tse.backtest(returns, ["garch", "mean"], tse.RollingOrigin(5, n_origins=1))
    expected = arch_model(100 * returns[:-5], mean="Zero").fit(disp="off").forecast(horizon=5).variance.iloc[-1] / 1e4
    np.testing.assert_allclose(table.models["garch"], expected, rtol=1e-3)
    np.testing.assert_allclose(table.actual, returns[-5:] ** 2)
    np.testing.assert_allclose(table.models["mean"], np.mean(returns[:-5] ** 2))


@pytest.mark.parametrize(("target", "power"), [(None, 1), ("value", 1), ("variance", 2)])
def test_garch_gives_quantiles_of_what_is_scored(returns, target, power):
    table = tse.backtest(returns, "garch", tse.RollingOrigin(1, n_origins=1), quantiles=[0.05, 0.99], target=target)
    fit = arch_model(100 * returns[:-1], mean="Zero").fit(disp="off")
    shocks = fit.std_resid * np.sqrt(fit.forecast().variance.iloc[-1, 0]) / 100
    assert table.actual[0] == returns[-1] ** power
    for level, values in table.quantiles["garch"].items():
        assert values[0] == pytest.approx(np.quantile(shocks**power, level, method="weibull"), rel=1e-3)


def test_a_users_model_beside_garch_must_be_declared_a_forecast_of_variance():
    returns, splits = np.random.default_rng(0).normal(size=80), tse.RollingOrigin(1, n_origins=2)
    models = {"garch": "garch", "mine": lambda y, h, past: np.full(h, past["returns"].var())}
    with pytest.raises(tse.InputError, match=r"target.*variance"):
        tse.backtest(returns, models, splits)
    assert tse.backtest(returns, models, splits, target="variance").models["mine"][-1] == returns[:-1].var()
