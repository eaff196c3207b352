"""The classic settings give what R and epftoolbox gave on real forecasts."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import tsevaluate as tse
from tsevaluate.stats.variance import andrews_bandwidth, kernel_variance


@pytest.fixture(scope="module")
def columns(data):
    """A record's input, by role."""
    files = {}

    def build(record):
        name = record["file"]
        if name not in files:
            files[name] = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(data / name)
        table, filters = files[name], dict(record["filter"])
        first = filters.pop("first_rows", None)
        for key, value in filters.items():
            table = table[(table["time"].dt.hour if key == "hour" else table[key]) == value]
        table = table.dropna(subset=np.hstack(list(record["columns"].values()))).iloc[:first]
        return {role: table[column].to_numpy() for role, column in record["columns"].items()} | {"table": table}

    return build


def errors(given):
    return given["actual"] - given["forecast_1"], given["actual"] - given["forecast_2"]


def power(record):
    return lambda error: np.abs(error) ** record["args"]["power"]


def test_hln_is_dm_test_in_r(reference, columns):
    for record in reference("dm_test"):
        args = record["args"]
        result = tse.diebold_mariano(
            *errors(columns(record)),
            args["h"],
            loss=power(record),
            variance={"acf": "hln", "bartlett": "hln-bartlett"}[args["varestimator"]],
            alternative=args["alternative"].replace(".", "-"),
        )
        assert (result.n, result.statistic, result.pvalue) == approx(tuple(record["result"].values()), rel=1e-9, abs=0)


def test_a_negative_variance_is_refused_where_r_switches_horizon(reference, columns):
    for record in reference("dm_test_negative_variance"):
        (a, b), h, loss, expected = errors(columns(record)), record["args"]["h"], power(record), record["result"]
        gaps = loss(a) - loss(b)
        assert kernel_variance(gaps - gaps.mean(), "truncated", h) == approx(
            expected["acf_long_run_variance"], rel=1e-9, abs=0
        )
        with pytest.raises(tse.InputError, match=f"negative at horizon h={h}"):
            tse.diebold_mariano(a, b, h, loss=loss, variance="hln")
        result = tse.diebold_mariano(a, b, h, loss=loss, variance="hln-bartlett")
        assert (result.statistic, result.pvalue) == approx(
            (expected["bartlett_statistic"], expected["bartlett_p_value"])
        )


def test_kernel_variances_and_bandwidths_are_those_of_sandwich(reference, columns):
    records = [record for record in reference("hac") if not record["args"]["prewhite"]]
    assert len(records) == 15
    for record in records:
        gaps = np.subtract(*map(power(record), errors(columns(record))))
        centred, kernel = gaps - gaps.mean(), record["args"]["kernel"].lower().replace(" ", "-")
        expected, lag = record["result"], record["args"].get("lag")
        if lag is None:
            bandwidth = andrews_bandwidth(centred, kernel)
            assert bandwidth == approx(expected["bandwidth"], rel=1e-9)
        else:
            bandwidth = 1 + (lag if isinstance(lag, int) else int(expected["bandwidth"]))
        assert kernel_variance(centred, kernel, bandwidth) == approx(expected["long_run_variance"], rel=1e-8, abs=0)


def test_sharpe_hac_is_that_of_ledoit_and_wolf(reference, columns):
    kernels = {"hac_parzen": "parzen", "hac_quadratic_spectral": "quadratic-spectral"}
    records = [
        r for r in reference("sharpe_difference") if r["args"]["method"] in kernels and not r["args"].get("prewhite")
    ]
    assert len(records) == 5
    for record in records:
        given = columns(record)
        a, b = given["returns_1"], given["returns_2"]
        if "transform" in record["args"]:
            a, b = a[1:] / a[:-1] - 1, b[1:] / b[:-1] - 1
        result = tse.sharpe_diff_hac(a, b, variance=kernels[record["args"]["method"]])
        assert (result.estimate, result.pvalue) == approx((record["result"]["difference"], record["result"]["p_value"]))


def test_mcnemar_is_binom_test_in_r(reference):
    for record in reference("mcnemar"):
        for alternative in ("two-sided", "less", "greater"):
            found = tse.mcnemar_exact_p(record["args"]["b"], record["args"]["c"], alternative=alternative)
            assert found == approx(record["result"]["exact_" + alternative.replace("-", "_")], rel=2e-9, abs=0)


def test_daily_tests_are_those_of_epftoolbox(reference, columns):
    for record in reference("epf_tests"):
        a, b = (power(record)(error).reshape(-1, 24).mean(axis=1) for error in errors(columns(record)))
        classic = {"loss": "precomputed", "variance": "newey-west"}
        assert tse.diebold_mariano(a, b, alternative="greater", **classic).pvalue == approx(
            record["result"]["dm_p_value"]
        )
        conditional = tse.giacomini_white(a, b, **classic)
        one_sided = conditional.pvalue if conditional.estimate > 0 else 1  # epftoolbox signs the statistic
        assert one_sided == approx(record["result"]["gw_p_value"])


def test_pesaran_timmermann_is_that_of_rugarch(reference, columns):
    for record in reference("direction"):
        given, transform, expected = columns(record), record["args"]["transform"], record["result"]
        if transform == "previous_return_as_forecast":
            returns = given["y"][1:] / given["y"][:-1] - 1
            forecast, actual = returns[:-1], returns[1:]
        elif transform == "change_from_previous_actual":
            forecast, actual = given["forecast"][1:] - given["actual"][:-1], np.diff(given["actual"])
        else:
            forecast, actual = given["forecast"], given["actual"]
        result = tse.pesaran_timmermann(forecast, actual, variance="independent")
        assert (result.hit_rate, result.statistic) == approx((expected["hit_rate"], expected["pt_statistic"]))
        assert result.pvalue == approx(expected["pt_p_value"], abs=1e-15, rel=1e-6)


def test_m3_ranks_are_those_of_tsutils(reference, columns):
    for record in reference("nemenyi"):
        given, expected = columns(record), record["result"]
        actual, forecasts = given["actual"][:, None], given["forecasts"]
        smape = pd.DataFrame(200 * np.abs(actual - forecasts) / (np.abs(actual) + np.abs(forecasts)))
        result = tse.friedman(smape.groupby(given["table"]["series"].to_numpy()).mean())
        assert list(result.mean_ranks.values()) == approx(expected["mean_ranks"])
        assert result.critical_distance == approx(expected["critical_distance"])
        assert result.statistic == approx(expected["friedman_statistic"])
        assert result.pvalue == approx(expected["friedman_p_value"], abs=0, rel=1e-6)
