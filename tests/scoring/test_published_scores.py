"""Scores on real forecasts, against R, the competitions' own code and published tables."""

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")


def rows_of(data, record):
    path = data / record["file"]
    frame = pl.read_csv(path) if path.suffix == ".csv" else pl.read_parquet(path)
    frame = frame.filter(**record["filter"]) if record["filter"] else frame
    return frame.drop_nulls(list(record["columns"].values()))


def competition(data, name, models, extra=()):
    """Each series was forecast once, from the end of its history."""
    frame = pl.read_parquet(data / f"{name}_forecasts.parquet")
    frame = frame.select("series", "actual", *models, *extra, time="t", origin=pl.col("t") - pl.col("h"))
    return frame, pl.read_parquet(data / f"{name}_history.parquet")


def test_accuracy_matches_r(data, reference):
    for record in reference("accuracy"):
        rows, columns, expected = rows_of(data, record), record["columns"], record["result"]
        frame = rows.select(actual=columns["actual"], v1=columns["forecast"]).with_row_index("time")
        metrics, options = ["bias", "rmse", "mae", "mape"], {}
        if "MASE" in expected:
            frame = frame.with_columns(time=rows["t"], origin=rows["t"].min() - 1)
            history = pl.read_parquet(data / "m3_history.parquet").filter(**record["filter"]).drop("series")
            metrics, options = [*metrics, "mase"], {"history": history, "season": record["args"]["frequency"]}
        wanted = [-expected["ME"], *(expected[name.upper()] for name in metrics[1:])]
        assert tse.score(frame, metrics, **options).row(0)[1:] == pytest.approx(wanted, rel=1e-9)


def test_m3_scores_match_r_and_the_published_table(data, reference):
    records = reference("m3_scores")
    frame, history = competition(data, "m3", {record["columns"]["forecast"] for record in records})
    info = pl.read_parquet(data / "m3_info.parquet")
    frame = frame.join(info.select("series", "frequency"), on="series")
    scores = tse.score(frame, ["smape", "mape", "mase"], by="series", history=history, season="frequency")
    scores = scores.join(info, on="series").fill_nan(None).drop_nulls()
    for record in records:
        own = scores.filter(model=record["columns"]["forecast"], **record["filter"])
        found = [len(own), *own.select("smape", "mape", "mase").mean().row(0)]
        assert found == pytest.approx([record["result"][name] for name in ("n_series", "sMAPE", "MAPE", "MASE")])
    theta = scores.filter(model="THETA").select("smape", "mape", "mase").mean().row(0)
    assert np.round(theta, 2).tolist() == [12.76, 17.42, 1.39]


def test_m4_scores_match_the_organisers(data, reference):
    frame, history = competition(data, "m4_hourly_weekly", ["Naive", "sNaive", "Naive2", "SES"], ["period"])
    for period, season in ("HOURLY", 24), ("WEEKLY", 1):
        own = frame.filter(period=period).drop("period")
        scores = tse.score(own, ["smape", "mase", "owa"], history=history, season=season)
        for record in (record for record in reference("m4_scores") if record["filter"]["period"] == period):
            found = scores.filter(model=record["columns"]["forecast"]).row(0)[1:]
            assert found == pytest.approx([record["result"][name] for name in ("sMAPE", "MASE", "OWA")], rel=1e-9)


def test_backtested_baselines_are_m4s_own_submissions(data):
    frame, history = competition(data, "m4_hourly_weekly", ["Naive", "sNaive"], ["period"])
    frame = frame.filter(period="HOURLY").sort("series", "time")
    whole = pl.concat(
        [history.join(frame, on="series", how="semi"), frame.select("series", t="time", y="actual")],
        how="vertical_relaxed",
    )
    splits = tse.RollingOrigin(48, n_origins=1, align="series")
    made = tse.backtest(whole, ["naive", "seasonal_naive"], splits, season=24).to_frame()
    np.testing.assert_allclose(made.select("naive", "seasonal_naive"), frame.select("Naive", "sNaive"))


def test_electricity_price_scores_match_epftoolbox(data, reference):
    for record in reference("epf_scores"):
        frame = rows_of(data, record).select("time", actual="Real price", v1=record["columns"]["forecast"])
        table, expected = tse.load(frame, h=24), record["result"]
        names = ["MAE", "RMSE", "MAPE", "sMAPE"]
        for name, found in zip(names, tse.score(table, names).row(0)[1:], strict=True):
            if expected[name] is not None:  # its MAPE is infinite where a price is zero
                assert found == pytest.approx(expected[name], rel=1e-9)
        for name, season in ("rMAE_daily", 24), ("rMAE_weekly", 168):
            # It divides the MAE on all hours by the benchmark's on fewer. Ours takes both on the same hours.
            errors = (frame["v1"] - frame["actual"]).abs()
            on_shared_hours = expected[name] * errors[season:].mean() / errors.mean()
            assert tse.score(table, "rmae", season=season)["rmae"][0] == pytest.approx(on_shared_hours, rel=1e-9)


def test_the_published_nord_pool_mae_is_reproduced(data):
    scores = tse.score(data / "epf_NP_2020_version.parquet", "mae", columns={"actual": "Real price"}, h=24)
    assert scores.filter(model="DNN Ensemble")["mae"][0] == pytest.approx(1.6670355, abs=5e-8)


def test_interval_scores_match_scoringutils(data, reference):
    names = {name: name for name in ("wis", "overprediction", "underprediction", "dispersion")}
    names |= {"quantile_bias": "bias", "mae": "ae_median"}
    names |= {f"coverage_{size}": f"interval_coverage_{size}" for size in (50, 90)}
    hub = pl.read_parquet(data / "covid_hub_quantiles.parquet").drop_nulls("predicted")
    hub = hub.with_columns(pl.col("forecast_date").dt.to_string("%Y-%m-%d"))
    for record in reference("wis"):
        frame = hub.filter(**record["filter"]).select(
            "model", "horizon", "quantile_level", "predicted", "observed", series="location", time="target_end_date"
        )
        found = tse.score(frame, [*names, "pinball"]).row(0)[1:]
        expected = [record["result"][name] for name in names.values()]
        assert found == pytest.approx([*expected, expected[0] / 2], rel=1e-9)
