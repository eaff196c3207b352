"""Baselines, scales and safety stock, against loops written from their definitions and against R."""

from datetime import date, timedelta
from statistics import NormalDist, fmean, stdev

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import tsevaluate as tse
from tsevaluate.scoring.baselines import BASELINES
from tsevaluate.scoring.settings import Settings
from tsevaluate.scoring.totals import prepare

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")
# The weekly baseline needs hours, and the fitted ones have tests of their own.
RULES = [rule for rule in BASELINES if rule not in ("weekly_seasonal_naive", "ses", "theta", "naive2")]
NAN = float("nan")
OTHER_SETTINGS = [{}, {"lead_time": 2}, {"service_level": 0.95}]
seeds = st.integers(0, 10**6)


def ragged(seed, length=30):
    """Simulated intermittent series that start and end at different times, half of them with gaps."""
    rng = np.random.default_rng(seed)
    series = {"whole": {t: float(rng.poisson(3)) for t in range(length)}}
    for name in "abc":
        times = range(rng.integers(length // 2), rng.integers(length * 2 // 3, length))
        keep, low = rng.choice([1, 0.8]), rng.choice([0, 0, -1])
        series[name] = {t: float(rng.poisson(rng.choice([0.2, 6])) + low) for t in times if rng.random() < keep}
    return series


def frame_of(series):
    rows = [(name, t, y) for name, values in series.items() for t, y in values.items()]
    return pl.DataFrame(rows, ["series", "time", "actual"], orient="row")


def smooth(values):
    level = values[0]
    for value in values[1:]:
        level += 0.1 * (value - level)
    return level


def plain_baseline(rule, values, origin, time, season, window=None):
    seen = {t: y for t, y in values.items() if origin - (window or 10**6) < t <= origin}
    times, ys = list(seen), list(seen.values())
    sales = [at for at, y in enumerate(ys, 1) if y]
    if rule in ("zero", "order_nothing"):
        return 0.0
    if not seen:
        return NAN
    if rule == "naive":
        return ys[-1]
    if rule == "mean":
        return fmean(ys)
    if rule == "seasonal_naive":
        alike = [t for t in times if (time - t) % season == 0 and t > origin - 4 * season]
        return seen[alike[-1]] if alike else NAN
    if rule == "moving_average":
        return fmean([y for t, y in seen.items() if t > origin - (season if season > 1 else 3)] or [NAN])
    if rule == "drift":
        return ys[-1] + (ys[-1] - ys[0]) / (times[-1] - times[0]) * (time - times[-1]) if len(ys) > 1 else NAN
    if not sales:
        return 0.0
    size = smooth([y for y in ys if y])
    if rule == "tsb":
        return size * smooth([float(y != 0) for y in ys])
    return size / smooth(np.diff([0, *sales]).tolist()) * (0.95 if rule == "sba" else 1)


def plain_margin(errors, level):
    errors = [error for error in errors[-100:] if not np.isnan(error)]
    if len(errors) < 3:
        return NAN
    found, normal = (
        np.quantile(errors, level, method="weibull"),
        fmean(errors) + NormalDist().inv_cdf(level) * stdev(errors),
    )
    if level * (len(errors) + 1) > len(errors):
        return max(found, normal)
    return min(found, normal) if level * (len(errors) + 1) < 1 else found


def floored(value, values, origin):
    return np.maximum(value, 0) if min(y for t, y in values.items() if t <= origin) >= 0 else value


@given(seeds, st.sampled_from([1, 4]), st.sampled_from([None, 6]), st.integers(0, 2))
def test_every_baseline_equals_its_definition(seed, season, window, gap):
    series, splits = ragged(seed), tse.RollingOrigin(5, 3, 6, window, gap)
    made = tse.backtest(frame_of(series), RULES, splits, season=season, absent_actuals="unknown").to_frame()
    for rule in RULES:
        keys = made.select("series", "origin", "time").rows()
        expected = [plain_baseline(rule, series[name], origin, time, season, window) for name, origin, time in keys]
        np.testing.assert_allclose(made[rule].to_numpy(), expected, atol=1e-12, err_msg=rule)


@pytest.mark.parametrize("rule", ["naive", "seasonal_naive", "mean", "zero", "drift", "moving_average", "sba", "tsb"])
@pytest.mark.parametrize(("seed", "length", "window"), [(0, 30, None), (1, 30, 9), (2, 130, None)])
def test_a_baselines_quantiles_are_those_of_its_past_errors_at_the_same_horizon(rule, seed, length, window):
    series, levels = ragged(seed, length), [0.03, 0.61, 0.97]
    splits = tse.RollingOrigin(4, 5, 2 if length > 100 else 4, window, gap=1)
    made = tse.backtest(frame_of(series), rule, splits, season=3, quantiles=levels).to_frame()
    expected = []
    for name, origin, time, point in made.select("series", "origin", "time", rule).rows():
        values, h = series[name], time - origin
        seen = [t for t in values if origin - (window or 10**6) < t <= origin]
        errors = [values[t] - plain_baseline(rule, values, t - h, t, 3, window) for t in seen]
        expected.append([floored(point + plain_margin(errors, q), values, origin) if seen else NAN for q in levels])
    np.testing.assert_allclose(made.select(f"{rule}-q{q}" for q in levels).to_numpy(), expected, atol=1e-9)


def with_model(series, h=3):
    """A simulated model's forecasts from every origin at which a series has begun."""
    rows = [
        (name, t - ahead, t, y, float((7 * t + ahead) % 5), 2.0 + 7 * (t % 3))
        for name, values in series.items()
        for t, y in values.items()
        for ahead in range(1, h + 1)
        if t - ahead >= min(values)
    ]
    frame = pl.DataFrame(rows, ["series", "origin", "time", "actual", "v1", "shortage_cost"], orient="row")
    return frame, tse.load(frame, frame_of(series), absent_actuals="unknown")


@given(seeds)
@settings(max_examples=4)
def test_safety_stock_covers_each_rows_own_cost_ratio(seed):
    series = ragged(seed)
    frame, table = with_model(series)
    means = prepare(table, ["v1"], Settings(excess_cost=1.3, forecasts_are="means"))
    orders = prepare(table, ["v1"], Settings(excess_cost=1.3, forecasts_are="orders"), ["naive"])
    model, naive, rows = [], [], sorted(frame.rows(), key=lambda row: (row[2], row[2] - row[1]))
    for name, origin, time, _, forecast, shortage in frame.rows():
        level, values, h = shortage / (shortage + 1.3), series[name], time - origin
        known = [(t - o, y - f) for s, o, t, y, f, _ in rows if s == name and t <= origin]
        alike = [error for ahead, error in known if ahead == h]
        own = alike if len(alike) >= 20 else [e for _, e in known]
        spread = (plain_margin(own, level) - np.mean(own or 0)) * np.sqrt(len(own) / (len(own) + 1))
        model.append(floored(forecast + spread, values, origin))
        errors = [y - plain_baseline("naive", values, t - h, t, 1) for t, y in values.items() if t <= origin]
        naive.append(
            floored(plain_baseline("naive", values, origin, time, 1) + plain_margin(errors, level), values, origin)
        )
    np.testing.assert_allclose(means.column("order", "v1"), model, atol=1e-9)
    np.testing.assert_allclose(orders.column("order", "naive"), naive, atol=1e-9)
    np.testing.assert_array_equal(orders.column("order", "v1"), frame["v1"])


def test_safety_stock_serves_as_often_as_it_says():
    noise = np.random.default_rng(0).gamma(4, size=(400, 90))
    history = pl.DataFrame({"series": np.repeat(range(400), 90), "time": [*range(90)] * 400, "actual": noise.ravel()})
    table = tse.backtest(history, "mean", tse.RollingOrigin(2, 2, 10))
    rate = tse.score(table, "stockout_rate", models="naive", service_level=0.9)["stockout_rate"][0]
    assert rate == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(("h", "origins"), [(1, 12), (28, 12), (28, 30)])
def test_a_service_level_holds_for_a_model_with_few_or_overlapping_errors(h, origins):
    demand = 50 + lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(1200 if h == 1 else 150, 280)))
    series, origin, ahead = (axis.ravel() for axis in np.mgrid[: len(demand), 30 : 30 + 7 * origins : 7, 1 : h + 1])
    columns = {"series": series, "origin": origin, "time": origin + ahead, "actual": demand[series, origin + ahead]}
    frame = pl.DataFrame(columns | {"best": 50 + 0.5**ahead * (demand[series, origin] - 50)})
    rate = tse.score(frame, "stockout_rate", forecasts_are="means", service_level=0.95)["stockout_rate"][0]
    assert rate == pytest.approx(0.05, abs=0.01)


@given(seeds, st.sampled_from([1, 4]))
@settings(max_examples=15)
def test_scales_equal_their_definitions(seed, season):
    series = ragged(seed)
    frame, table = with_model(series)
    context = prepare(table, ["v1"], Settings(season=season))

    def scale(values, origin, lag, power, since=0):
        pairs = [t for t in values if since + lag <= t <= origin and t - lag in values]
        return fmean([abs(values[t] - values[t - lag]) ** power for t in pairs] or [0]) or NAN

    for row, (name, origin) in enumerate(frame.select("series", "origin").rows()):
        values = series[name]
        first_sale = min((t for t, y in values.items() if y), default=99)
        expected = [
            scale(values, origin, season, 1),
            scale(values, origin, season, 2),
            scale(values, origin, 1, 2, first_sale),
        ]
        found = [context.shared(column)[row] for column in ("abs_scale", "squared_scale", "m5_scale")]
        assert found == pytest.approx(expected, nan_ok=True)


@given(seeds, st.integers(5, 26), st.sampled_from(["orders", "means"]), st.sampled_from(OTHER_SETTINGS))
@settings(max_examples=25)
def test_nothing_after_an_origin_changes_a_baseline_scale_weight_or_safety_stock(seed, origin, kind, totals):
    series, rng = ragged(seed), np.random.default_rng(seed)
    changed = {
        name: {t: y if t <= origin else rng.normal(0, 1e9) for t, y in own.items()} for name, own in series.items()
    }

    def at_origin(values):
        chosen = Settings(season=4, excess_cost=1.0, forecasts_are=kind, weight="volume", **totals)
        context = prepare(with_model(values)[1], ["v1"], chosen, RULES)
        columns = [context.column(name, model) for model in ("v1", *RULES) for name in ("forecast", "order")]
        columns += [context.shared(name) for name in ("abs_scale", "squared_scale", "m5_scale", "weight")]
        return np.array(columns)[:, context.table.origin <= origin]

    np.testing.assert_array_equal(at_origin(series), at_origin(changed))


def test_seasonal_naive_keeps_the_weekday_past_a_holiday():
    days = [day for n in range(42) if (day := date(2024, 3, 4) + timedelta(n)).weekday() < 5]
    days.remove(date(2024, 3, 29))
    history = pl.DataFrame({"time": days, "actual": [float(day.weekday()) for day in days]})
    table = tse.backtest(history, "seasonal_naive", tse.RollingOrigin(5, 1, 15))
    np.testing.assert_array_equal(table.models["seasonal_naive"], table.actual)


def test_censored_sales_stay_out_of_baselines_and_scales():
    history = pl.DataFrame({"time": range(6), "actual": [10, 12, 14, 1, 20, 3], "censored": [0, 0, 0, 1, 0, 1]})
    table = tse.backtest(history, ["naive", "mean"], tse.RollingOrigin(2, n_origins=1))
    assert table.to_frame().select("actual", "naive", "mean", "censored").rows() == [(20, 14, 12, 0), (3, 14, 12, 1)]
    assert prepare(table, ["naive"], Settings()).shared("abs_scale").tolist() == [2, 2]


def values_of(data, record):
    return pl.read_parquet(data / record["file"]).filter(**record["filter"])["y"].drop_nulls().to_numpy()


def test_baselines_and_their_normal_limits_match_r(data, reference):
    for record in reference("baselines"):
        args, expected = record["args"], record["result"]
        rule, limits = args["method"].replace("snaive", "seasonal_naive"), "lower_95" in expected
        model = tse.Baseline(rule, smoothing=args.get("alpha"), intervals="normal" if limits else "errors")
        y = values_of(data, record)
        if "alpha" in args:  # R's Croston takes no note of the final period: a sale there is not in its forecast
            y = y[:-1]
        padded, splits = np.append(y, np.zeros(args["h"])), tse.RollingOrigin(args["h"], 1, 1)
        table = tse.backtest(padded, model, splits, season=args.get("frequency"), quantiles=[0.025, 0.975])
        np.testing.assert_allclose(table.models[rule], expected["forecast"], rtol=1e-10)
        if limits:
            found = list(table.quantiles[rule].values())
            np.testing.assert_allclose(found, [expected["lower_95"], expected["upper_95"]], rtol=1e-9, err_msg=rule)


@pytest.mark.parametrize("rule", ["naive", "seasonal_naive", "drift", "mean"])
def test_normal_limits_in_a_sliding_window_are_those_of_the_window_alone(rule):
    season = 4 if rule == "seasonal_naive" else None
    y, model = np.random.default_rng(0).normal(50, 5, 40), tse.Baseline(rule, season=season, intervals="normal")
    sliding = tse.backtest(y, model, tse.RollingOrigin(6, 1, 1, window=14), quantiles=[0.9])
    alone = tse.backtest(y[-20:], model, tse.RollingOrigin(6, 1, 1), quantiles=[0.9])
    np.testing.assert_allclose(sliding.quantiles[rule][0.9], alone.quantiles[rule][0.9])


def test_rolling_errors_match_rs_tscv(data, reference):
    for record in reference("tscv"):
        args, expected = record["args"], np.array(record["result"]["errors"], float)
        y, rule = values_of(data, record), args["method"].replace("snaive", "seasonal_naive")
        first = max(args["initial"] + (args["window"] or 1), 2)  # R has no naive forecast from one value
        splits = tse.RollingOrigin(args["h"], window=args["window"], origins=range(first, len(y)))
        made, found = tse.backtest(y, rule, splits, season=args["frequency"]).to_frame(), np.full_like(expected, NAN)
        found[made["origin"] - 1, made["time"] - made["origin"] - 1] = made["actual"] - made[rule]
        np.testing.assert_allclose(found, expected, atol=1e-8)
