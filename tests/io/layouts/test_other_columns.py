"""Columns that are no forecasts, on simulated demand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tsevaluate as tse
from tsevaluate.api.loading import as_forecasts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def panel(v2=9, seed=0, n_series=6, n_origins=20, h=3):
    rng = np.random.default_rng(seed)
    days = pd.date_range("2024-01-01", periods=n_origins * h + 1)
    s, o, k = np.indices((n_series, n_origins, h)).reshape(3, -1)
    actual = rng.normal(100, 20, len(s))
    keys = {"series": [f"s{i}" for i in s], "origin": days[o * h], "time": days[o * h + k + 1], "actual": actual}
    return pd.DataFrame(keys | {"v1": rng.normal(actual, 12), "v2": rng.normal(actual, v2)})


def noise(table, mean, sd):
    return np.random.default_rng(99).normal(mean, sd, len(table))


def number(table):
    return table.series.str[1:].astype(int)


def verdict(table, incumbent="v1", **options):
    try:
        return tse.compare(table, incumbent, **options).verdict
    except tse.InputError:
        return "refused"


NO_FORECASTS = {
    "error": lambda t: t.v1 - t.actual,
    "error the other way": lambda t: t.actual - t.v2,
    "absolute error": lambda t: (t.v1 - t.actual).abs().round(1),
    "bias in percent": lambda t: (100 * (t.v1 / t.actual - 1)).round(),
    "accuracy in percent": lambda t: (100 - 100 * (t.v1 - t.actual).abs() / t.actual).round(),
    "attainment": lambda t: 100 * t.actual / t.v2,
    "override": lambda t: t.v2 - t.v1,
    "rounded actual": lambda t: t.actual.round(),
    "capped actual": lambda t: t.actual.clip(70, 130),
    "actual with a little noise": lambda t: t.actual + noise(t, 0, 0.5),
    "lagged actual": lambda t: t.groupby("series").actual.shift(7),
    "next actual": lambda t: t.groupby("series").actual.shift(-1),
    "revenue": lambda t: 30 * t.actual,
    "revenue at each item's price": lambda t: t.actual * (1 + number(t) / 10),
    "moving average": lambda t: t.groupby("series").actual.transform(lambda y: y.rolling(4).mean()),
    "centred average": lambda t: t.groupby("series").actual.transform(lambda y: y.rolling(3, center=True).mean()),
    "forecast revised with hindsight": lambda t: (0.3 * t.actual + 0.7 * t.v2).round(1),
    "row counter": lambda t: np.arange(len(t)),
    "day of the year": lambda t: t.time.dt.dayofyear + 70,
    "weather": lambda t: 90 + 10 * np.sin(t.time.dt.day),
    "capacity": lambda t: 90 + 5 * number(t),
    "small feature": lambda t: noise(t, 35, 5),
    "late feature": lambda t: np.where(t.time > "2024-02-01", noise(t, 100, 20), np.nan),
}
BAD_FORECASTS = {
    "biased": lambda t: t.v2 + 40,
    "twice the demand": lambda t: 2 * t.v2,
    "constant": lambda t: 100.0,
    "zero": lambda t: 0.0,
    "biased average": lambda t: 30 + (t.v1 + t.v2) / 2,
    "average of the past": lambda t: 30 + t.groupby("series").actual.transform(lambda y: y.shift().expanding().mean()),
    "noise": lambda t: noise(t, 100, 20),
}


@pytest.mark.parametrize("kind", NO_FORECASTS)
@pytest.mark.parametrize("known", [[], ["v1"]])
def test_a_column_that_is_no_forecast_is_known_by_its_values(kind, known):
    table = as_forecasts(panel().assign(kolumn=NO_FORECASTS[kind]), {}, known_models=known)
    assert list(table.models) == ["v1", "v2"]
    assert "kolumn" in table.extras and "kolumn" in " ".join(table.notes)


@pytest.mark.parametrize("kind", ["rounded actual", "lagged actual", "accuracy in percent", "revenue"])
def test_it_is_known_where_the_actuals_are_in_another_table(kind):
    table = panel().assign(kolumn=NO_FORECASTS[kind])
    assert list(tse.load(table.drop(columns="actual"), table[["series", "time", "actual"]]).models) == ["v1", "v2"]


@pytest.mark.parametrize("kind", NO_FORECASTS)
def test_a_named_column_is_a_model_whatever_it_holds(kind):
    assert "kolumn" in as_forecasts(panel().assign(kolumn=NO_FORECASTS[kind]), {}, known_models=["kolumn"]).models


@pytest.mark.parametrize("kind", BAD_FORECASTS)
def test_a_bad_forecast_is_still_judged(kind):
    table = panel().assign(kolumn=BAD_FORECASTS[kind])
    assert list(tse.load(table).models) == ["v1", "v2", "kolumn"]
    assert verdict(table.drop(columns="v2")) == "reject"


@pytest.mark.parametrize(("name", "kind"), [("my_naive", "lagged actual"), ("v3", "revenue"), ("SES", "capacity")])
def test_a_column_that_is_named_like_a_model_is_judged(name, kind):
    assert name in tse.load(panel().assign(**{name: NO_FORECASTS[kind]})).models


@pytest.mark.parametrize("kind", ["revenue", "capacity"])
def test_the_only_candidate_stays(kind):
    table = panel().assign(kolumn=NO_FORECASTS[kind]).drop(columns="v2")
    assert list(as_forecasts(table, {}, known_models=["v1"]).models) == ["v1", "kolumn"]


def test_once_all_models_are_named_no_other_column_is_one():
    table = panel().assign(**{"v3": 100.0, "v3-lo-80": 90.0, "v3-hi-80": 110.0})
    loaded = as_forecasts(table, {}, known_models=["v1", "v2"], only_known_models=True)
    assert (list(loaded.models), loaded.quantiles) == (["v1", "v2"], {})


@pytest.mark.parametrize("name", ["Budget", "sales_target", "plan", "stock"])
def test_a_column_whose_name_is_in_doubt_is_asked_about_only_if_it_could_win(name):
    table = panel(v2=15)
    assert verdict(table.assign(**{name: table.actual + noise(table, 0, 30)})) == "reject"
    close = table.assign(**{name: table.actual + noise(table, 0, 5)})
    with pytest.raises(tse.InputError, match=f'"{name}".*no model is closer'):
        tse.compare(close, "v1")
    assert verdict(close, candidates=[name]) == "accept"
    assert verdict(close, columns={"ignore": name}) == "reject"


@pytest.mark.parametrize("name", ["sales", "Units Sold", "Actual Volume"])
def test_a_target_is_the_actuals_only_where_nothing_else_could_be(name):
    table = panel()
    assert verdict(table.rename(columns={"actual": "target"})) == "accept"
    both = table.rename(columns={"actual": name}).assign(target=table.v1 + noise(table, 0, 3))
    with pytest.raises(tse.InputError, match=f'either "target" or "{name}"'):
        tse.load(both)
    assert verdict(both, columns={"actual": name}) == "accept"


def test_a_coordinate_is_not_the_actuals():
    table = panel()
    with pytest.raises(tse.InputError, match='either "y" or "demand"'):
        tse.load(table.rename(columns={"actual": "demand"}).assign(y=4.5 + number(table)))


@pytest.mark.parametrize("weight", [lambda t: 1 + number(t), lambda t: (1 + number(t)) * t.actual])
def test_a_weight_that_may_be_kilograms_is_asked_about(weight):
    table = panel().assign(weight=weight)
    with pytest.raises(tse.InputError, match="how much each row counts"):
        tse.score(table, "mae")
    expected = np.average((table.v1 - table.actual).abs(), weights=table.weight)
    for option in ({"weight": "weight"}, {"columns": {"weight": "weight"}}):
        assert tse.score(table, "mae", **option).set_index("model").mae["v1"] == pytest.approx(expected)


@pytest.mark.parametrize("weight", [lambda t: noise(t, 5, 1), lambda t: (1 + number(t)) / 21])
def test_weights_by_row_and_shares_of_the_whole_weigh_the_rows(weight):
    table = panel().assign(weight=weight)
    expected = np.average((table.v1 - table.actual).abs(), weights=table.weight)
    assert tse.score(table, "mae").set_index("model").mae["v1"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("lead", lambda t: 2 + number(t)),
        ("release_date", lambda t: pd.Timestamp("2020-01-01") + pd.to_timedelta(number(t), "D")),
        ("censored", lambda t: t.actual.clip(upper=120)),
    ],
)
def test_a_role_that_the_values_contradict_is_asked_about(name, values):
    with pytest.raises(tse.InputError, match=f'column "{name}"'):
        tse.load(panel().drop(columns="origin").assign(**{name: values}))


@pytest.mark.parametrize("form", ["dates", "text", "counts"])
@pytest.mark.parametrize("n_origins", [1, 20])
def test_an_origin_under_any_name_is_asked_about(form, n_origins):
    table = panel(n_origins=n_origins, h=5)
    for column in ("origin", "time"):
        forms = {"text": table[column].dt.strftime("%d %b %Y"), "counts": table[column].dt.dayofyear + 50}
        table[column] = forms.get(form, table[column])
    renamed = table.rename(columns={"origin": "upto"})
    with pytest.raises(tse.InputError, match='"upto" may say when'):
        tse.load(renamed)
    assert list(tse.load(renamed, columns={"origin": "upto"}).origin) == list(tse.load(table).origin)


@pytest.mark.parametrize(
    "dates",
    [
        lambda t: pd.Timestamp("2022-03-01") + pd.to_timedelta(40 * number(t), "D"),
        lambda t: t.groupby("series").time.transform("min"),
        lambda t: t.time.dt.to_period("W").dt.start_time,
        lambda t: t.time.dt.to_period("M").dt.start_time,
        lambda t: t.time + pd.offsets.MonthEnd(0),
        lambda t: pd.Timestamp("2024-06-30"),
    ],
    ids=["launch", "first sale", "week start", "month start", "month end", "export"],
)
def test_dates_that_are_no_origins_need_no_flag(dates):
    assert verdict(panel().drop(columns="origin").assign(other=dates)) == "accept"


@pytest.mark.parametrize("share", [1, 0.4])
@pytest.mark.parametrize("as_text", [False, True])
def test_whole_numbers_are_keys_whatever_they_are_called(write, share, as_text):
    table = panel(n_series=24).sample(frac=share, random_state=0).round({"actual": 0, "v1": 0, "v2": 0})
    table = table.assign(filiale=100 + number(table) // 4, marke=number(table) % 4).drop(columns="series")
    loaded = tse.load(write(table.to_csv(index=False)) if as_text else table, absent_actuals="unknown")
    assert (loaded.keys.columns, loaded.n_series, list(loaded.models)) == (["filiale", "marke"], 24, ["v1", "v2"])


def test_whole_numbers_do_not_hide_duplicates():
    table = panel().round({"actual": 0, "v1": 0, "v2": 0})
    for second in (table.assign(poging=2), table.assign(poging=1, actual=table.actual + 1, v1=table.v1 + 1)):
        with pytest.raises(tse.InputError, match="two"):
            tse.load(pd.concat([table.assign(poging=1), second]))


NAMES = ["kolumn", "Weight", "target", "plan", "price", "total", "lead", "level", "group", "sales", "step", "v3", "y"]
quick = settings(max_examples=30, deadline=None, derandomize=True)


def assert_no_worse(before, after):
    assert {before, after} != {"accept", "reject"}
    assert after != "accept" or before == "accept"


@quick
@given(
    v2=st.sampled_from([8, 12, 16]),
    seed=st.integers(0, 99),
    name=st.sampled_from(NAMES),
    mean=st.sampled_from([0, 3, 50, 100, 1e4]),
    sd=st.sampled_from([0, 0.1, 1]),
    by=st.sampled_from(["series", "time", "actual"]),
    blank=st.sampled_from([0, 0.7]),
)
def test_an_unrelated_column_never_reverses_a_verdict_or_makes_an_accept(v2, seed, name, mean, sd, by, blank):
    table = panel(v2, seed)
    values = np.abs(noise(table, mean, sd * (mean + 1)))[table[by].factorize()[0]]
    values = np.where(table.time.rank(pct=True) < blank, np.nan, values)
    assert_no_worse(verdict(table), verdict(table.assign(**{name: values})))


@quick
@given(
    v2=st.sampled_from([8, 12, 16]),
    seed=st.integers(0, 99),
    renamed=st.sampled_from(
        [("v2", name) for name in ("kolumn", "plan", "total", "price", "Budget", "target")]
        + [("actual", "sales"), ("actual", "target"), ("origin", "upto"), ("series", "kolumn"), ("time", "dag")]
    ),
    order=st.permutations(range(7)),
)
def test_renaming_and_reordering_never_reverse_a_verdict_or_make_an_accept(v2, seed, renamed, order):
    table = panel(v2, seed)
    table["v4"] = table.actual + noise(table, 0, 20)
    assert verdict(table.iloc[:, order]) == verdict(table)
    assert_no_worse(verdict(table), verdict(table.iloc[:, order].rename(columns=dict([renamed]))))


def test_signals_need_not_be_on_the_scale_of_returns():
    table = panel()
    returns = table.assign(actual=(table.actual - 100) / 2000, v1=noise(table, 0, 0.01), v2=noise(table, 0, 0.01)[::-1])
    assert "momentum" in as_forecasts(returns.assign(momentum=noise(table, 0, 1)), {}, known_models=["v1"]).models


def test_a_file_of_actuals_with_features_gives_no_model():
    table = panel(n_origins=30)
    sold = table[["series", "time", "actual"]].assign(shelf=90 + 5 * number(table), footfall=30 * table.actual)
    assert list(tse.load([table.drop(columns="actual"), sold]).models) == ["v1", "v2"]


def test_a_damaged_column_does_not_matter_once_the_models_are_named():
    table = panel()
    table["kolumn"] = ["1.5"] * (len(table) - 1) + ["see note"]
    assert list(as_forecasts(table, {}, known_models=["v1", "v2"], only_known_models=True).models) == ["v1", "v2"]
    assert verdict(table, columns={"models": "v1,v2"}) == "accept"


def test_a_products_weight_is_asked_about_in_a_file_for_each_series(write):
    table = panel().assign(weight=lambda t: 1 + number(t))
    files = [write(own.to_csv(index=False), f"{name}.csv") for name, own in table.groupby("series")]
    with pytest.raises(tse.InputError, match="how much each row counts"):
        tse.load(files)


def test_noise_that_beats_two_poor_models_is_asked_about():
    table = panel(v2=35).assign(v1=lambda t: t.actual + noise(t, 0, 35))
    with pytest.raises(tse.InputError, match='"humidity" does not move with the actuals'):
        tse.compare(table.assign(humidity=np.random.default_rng(1).normal(100, 3, len(table))), "v1")


@pytest.mark.parametrize("name", ["Forecast Bias 3M", "new_customers", "model_year"])
def test_a_word_for_forecasts_in_a_name_does_not_make_a_model(name):
    assert list(tse.load(panel().assign(**{name: lambda t: noise(t, 2000, 5)})).models) == ["v1", "v2"]


@pytest.mark.parametrize("sign", ["far closer", "whole units", "never revised"])
def test_a_column_that_would_win_and_may_be_an_outcome_is_asked_about(sign):
    table = panel(v2=15)
    table["abgang"] = table.actual + noise(table, 0, 3 if sign == "far closer" else 8)
    if sign == "whole units":
        table = table.round({"actual": 0, "abgang": 0})
    if sign == "never revised":
        again = table.assign(origin=table.origin - pd.Timedelta(days=3), v1=table.v1 + 1, v2=table.v2 + 1)
        table = pd.concat([table, again])
    with pytest.raises(tse.InputError, match='"abgang" may be a record of what happened'):
        tse.compare(table, "v1")
    assert verdict(table.rename(columns={"abgang": "v3"})) == "accept"


def test_a_better_model_may_have_any_name():
    table = panel(v2=15)
    assert tse.compare(table.assign(kolumn=table.actual + noise(table, 0, 8)), "v1").selected == "kolumn"


def test_a_column_that_ignores_how_the_series_differ_in_size_is_no_forecast():
    table = panel()
    table[["actual", "v1", "v2"]] = table[["actual", "v1", "v2"]].add(40 * number(table), axis=0)
    assert list(tse.load(table.assign(humidity=noise(table, 200, 20))).models) == ["v1", "v2"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("fcst_date", lambda t: t.origin.dt.strftime("%Y%m%d").astype(int)),
        ("forecast_lag", lambda t: (t.time - t.origin).dt.days),
        ("kolumn", lambda t: (t.time - t.origin).dt.days),
    ],
)
def test_numbers_that_say_when_a_forecast_was_made_are_asked_about(name, values):
    with pytest.raises(tse.InputError, match=f'"{name}" may say'):
        tse.load(panel(n_origins=5, h=28).assign(**{name: values}).drop(columns="origin"))


def test_a_very_close_forecast_with_one_large_miss_is_no_multiple_of_the_actuals():
    table = panel(v2=0.2)
    table["v1"] = table.actual + noise(table, 0, 0.6)
    table.loc[7, "v2"] *= 1.1
    assert verdict(table.rename(columns={"v2": "atlas"})) == "accept"


def test_a_close_forecast_that_shares_the_incumbents_shocks_is_no_formula_of_the_actuals():
    verdicts = set()
    for seed in range(30):
        table, rng = panel(seed=seed, n_series=10, n_origins=12, h=1), np.random.default_rng(seed)
        shocks = np.tile(rng.normal(size=(2, 12)), 10) + rng.normal(0, 0.1, (2, 120))
        table = table.drop(columns="v2").assign(v1=table.actual + shocks[0], atlas=table.actual + shocks[1] / 2)
        verdicts.add(verdict(table))
    assert "accept" in verdicts and "refused" not in verdicts


@pytest.mark.parametrize("n_origins", range(24, 60, 3))
def test_rows_that_repeat_a_period_do_not_make_a_formula_fit(n_origins):
    series, origin, ahead = np.indices((3, n_origins, 7)).reshape(3, -1)
    time = origin + ahead + 1
    actual, *errors = np.random.default_rng(n_origins).normal(size=(3, 3, n_origins + 8))[:, series, time]
    table = pd.DataFrame({"series": series, "origin": origin, "time": time, "actual": 100 + 20 * actual})
    assert verdict(table.assign(v1=table.actual + 2 * errors[0], atlas=table.actual + errors[1])) != "refused"
