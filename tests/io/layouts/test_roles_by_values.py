"""Origins, times, actuals, weights and samples under names that say nothing. All tables are simulated."""

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def panel(h=4, every=4, n_origins=15, freq="D", start="2024-01-02", v2=9):
    rng = np.random.default_rng(0)
    times = pd.date_range(start, periods=n_origins * every + h + 1, freq=freq)
    s, o, k = np.indices((5, n_origins, h)).reshape(3, -1)
    actual = rng.normal(100, 20, (5, len(times)))[s, o * every + k + 1]
    keys = {"series": [f"s{i}" for i in s], "origin": times[o * every], "time": times[o * every + k + 1]}
    return pd.DataFrame(keys | {"actual": actual, "v1": rng.normal(actual, 12), "v2": rng.normal(actual, v2)})


def noise(table, sd):
    return np.random.default_rng(7).normal(0, sd, len(table))


def steps(table):
    return table.groupby(["series", "origin"]).cumcount() + 1


def mae(source, **options):
    return tse.score(source, "mae", **options).set_index("model").mae.to_dict()


ORIGINS = {
    "digits": ("origin", lambda t: t.origin.dt.strftime("%Y%m%d").astype(int)),
    "unix": ("origin", lambda t: t.origin.astype("datetime64[s]").astype("int64")),
    "unix milliseconds": ("origin", lambda t: t.origin.astype("datetime64[ms]").astype("int64")),
    "label": ("origin", lambda t: t.origin.dt.strftime("run_%Y-%m-%d")),
    "file name": ("origin", lambda t: t.origin.dt.strftime("out/%Y%m%d_final.csv")),
    "next morning": ("issued", lambda t: t.origin + pd.Timedelta(hours=30)),
    "steps": ("horizon", steps),
    "labelled steps": ("horizon", lambda t: "D+" + steps(t).astype(str)),
    "duration": ("horizon", lambda t: t.time - t.origin),
    "saved duration": ("horizon", lambda t: (t.time - t.origin).astype(str)),
}


@pytest.mark.parametrize("spelling", ORIGINS)
@pytest.mark.parametrize("every", [4, 2])
def test_an_origin_in_any_spelling_is_asked_about_and_the_answer_works(spelling, every):
    role, values = ORIGINS[spelling]
    table = panel(every=every)
    disguised = table.assign(kolumn=values).drop(columns="origin")
    with pytest.raises(tse.InputError, match=f'"kolumn" may say.*{role}'):
        tse.load(disguised)
    assert list(tse.load(disguised, columns={role: "kolumn"}).horizon) == list(tse.load(table).horizon)


@pytest.mark.parametrize("freq", ["W", "MS"])
def test_a_lead_in_days_is_asked_about_beside_weeks_and_months(freq):
    table = panel(h=5, every=5, freq=freq)
    with pytest.raises(tse.InputError, match='"kolumn" may say how far'):
        tse.load(table.assign(kolumn=(table.time - table.origin).dt.days).drop(columns="origin"))


@pytest.mark.parametrize(
    ("freq", "name", "values"),
    [
        ("D", "kolumn", lambda t: t.time.dt.weekday),
        ("D", "kolumn", lambda t: (t.time.dt.weekday + 2) % 7 + 1),
        ("D", "kolumn", lambda t: t.time.dt.day),
        ("D", "kolumn", lambda t: t.time.dt.day_of_year),
        ("B", "kolumn", lambda t: t.time.dt.weekday),
        ("h", "kolumn", lambda t: t.time.dt.hour),
        ("W", "kolumn", lambda t: t.time.dt.isocalendar().week.astype(int)),
        ("W", "kolumn", lambda t: (t.time.dt.day - 1) // 7 + 1),
        ("MS", "kolumn", lambda t: (t.time.dt.month + 8) % 12 + 1),
        ("D", "kolumn", lambda t: np.random.default_rng(1).integers(1, 3, len(t))),
        ("D", "kolumn", lambda t: (40_000 + 30 * t.actual).round()),
        ("D", "kolumn", lambda t: t.time.dt.strftime("%Y%m%d").astype(int)),
        ("D", "kolumn", lambda t: t.time.dt.strftime("%Y%m").astype(int)),
        ("D", "kolumn", lambda t: t.time.dt.strftime("%G%V").astype(int)),
        ("D", "kolumn", lambda t: t.time.dt.strftime("promo %Y-%m")),
        ("D", "kolumn", lambda t: t.time - pd.Timedelta(days=364)),
        ("D", "kolumn", lambda t: pd.to_timedelta(t.series.str[1:].astype(int) + 2, "D")),
        ("MS", "same_month_last_year", lambda t: t.time - pd.DateOffset(years=1)),
        ("D", "year_start", lambda t: pd.Timestamp("2024-01-01")),
        ("D", "hour", lambda t: np.random.default_rng(1).integers(0, 24, len(t))),
    ],
)
def test_columns_of_the_calendar_need_no_flag(freq, name, values):
    table = panel(h=1, every=1, n_origins=100, freq=freq, start="2024-01-01").drop(columns="origin")
    assert mae(table.assign(**{name: values}), models=["v1", "v2", "naive"]) == mae(table, models=["v1", "v2", "naive"])


@pytest.mark.parametrize("long", [False, True])
def test_a_plan_target_beside_actuals_under_any_name_is_asked_about(long):
    table = panel().rename(columns={"actual": "myynti"}).assign(target=lambda t: t.v1 + noise(t, 3))
    if long:
        table = table.melt(["series", "origin", "time", "myynti", "target"], var_name="model", value_name="forecast")
    with pytest.raises(tse.InputError, match='either "target" or "myynti"'):
        tse.load(table)
    assert tse.compare(table, "v1", ["v2"], columns={"actual": "myynti"}).verdict == "accept"


@pytest.mark.parametrize("smooth", [False, True])
def test_actuals_called_target_need_no_flag_beside_a_model_of_any_name(smooth):
    table = panel().assign(chronos=lambda t: t.actual + np.random.default_rng(3).normal(0, 7, len(t)))
    if smooth:  # the forecasts then resemble each other more than the actuals
        table["actual"] += noise(table, 25)
    assert mae(table.rename(columns={"actual": "target"})) == mae(table)


@pytest.mark.parametrize(
    "weight",
    [
        lambda t, kg: kg - 0.1 * (t.time > "2024-02-01"),
        lambda t, kg: kg * (1 + noise(t, 0.05)),
        lambda t, kg: (kg * t.actual).round(),
        lambda t, kg: 0.4 * t.actual + noise(t, 3),
    ],
    ids=["repacked", "weighed", "shipped", "one product"],
)
def test_a_weight_that_follows_the_product_or_the_amount_is_asked_about(weight):
    table = panel()
    with pytest.raises(tse.InputError, match="how much each row counts"):
        tse.load(table.assign(weight=weight(table, np.where(table.series == "s0", 25, 0.2))))


def test_sales_beside_actuals_is_asked_about_only_if_it_could_be_selected():
    table = panel(v2=20)
    with pytest.raises(tse.InputError, match=r'"sales".*no model is closer'):
        tse.compare(table.assign(sales=table.actual + noise(table, 6)), "v1")
    for sales in (table.actual + noise(table, 30), table.actual.clip(upper=125)):
        assert tse.compare(table.assign(sales=sales), "v1").verdict == "reject"


def test_the_only_candidate_may_be_called_a_plan():
    assert tse.compare(panel().rename(columns={"v2": "demand_plan"}), "v1").selected == "demand_plan"


@pytest.mark.parametrize(
    "values",
    [
        lambda t: 0.9 * t.actual,
        lambda t: 12 * (t.actual / 12).round(),
        lambda t: t.groupby("series").actual.transform(lambda own: own.ewm(alpha=0.6).mean()),
        lambda t: t.v1.where((t.v1 - t.actual).abs() < (t.v2 - t.actual).abs(), t.v2),
    ],
    ids=["multiple", "rounded", "smoothed", "hindsight"],
)
def test_a_column_made_from_the_actuals_is_not_scored_beside_models(values):
    assert list(mae(panel().assign(kolumn=values))) == list(mae(panel()))


def rising(**keys):
    """A series that rises by 10 a period, so that the naive forecast errs by 10 only if the periods are in order."""
    table = pd.DataFrame(keys)
    return table.assign(actual=500 + 10.0 * np.arange(len(table)), m=600.0)


@pytest.mark.parametrize("per_year", [4, 12, 52])
@pytest.mark.parametrize("year", ["vuosi", "year"])
def test_a_year_and_its_part_under_any_names_are_asked_about_and_can_be_listed(per_year, year):
    table = rising(**{year: np.repeat([2021, 2022, 2023], per_year), "osa": np.tile(np.arange(per_year) + 1, 3)})
    with pytest.raises(tse.InputError, match="may together be the time"):
        tse.load(table)
    for listed in ([year, "osa"], f"osa,{year}"):
        assert mae(table, models=["naive"], columns={"time": listed}) == {"naive": 10}
    assert tse.load(table, columns={"time": year, "series": "osa"}).n_series == per_year


def test_a_year_month_and_day_can_be_listed():
    days = pd.date_range("2024-01-20", periods=30)
    table = rising(a=days.year, b=days.month, c=days.day)
    for listed in ("a,b,c", "c,b,a"):
        assert mae(table, models=["naive"], columns={"time": listed}) == {"naive": 10}
    with pytest.raises(tse.InputError, match="do not make a time"):
        tse.load(table, columns={"time": "b,c"})
    with pytest.raises(tse.InputError, match="never reaches the end of a year"):
        tse.load(table, columns={"time": "a,b"})


@pytest.mark.parametrize("per_day", [24, 48, 96])
def test_periods_of_the_day_are_times(per_day):
    dates = np.repeat(["2024-01-01", "2024-01-02", "2024-01-03"], per_day)
    table = rising(date=dates, settlement_period=np.tile(np.arange(per_day) + 1, 3))
    assert mae(table, models=["naive"]) == {"naive": 10}
    renamed = table.rename(columns={"settlement_period": "jakso"})
    with pytest.raises(tse.InputError, match="may together be the time"):
        tse.load(renamed)
    assert mae(renamed, models=["naive"], columns={"time": ["date", "jakso"]}) == {"naive": 10}


def test_settlement_periods_follow_the_clock_change():
    counts = [48, 50, 48]
    dates = np.repeat(["2024-10-26", "2024-10-27", "2024-10-28"], counts)
    table = rising(date=dates, period=np.concatenate([np.arange(n) + 1 for n in counts]))
    with pytest.raises(tse.InputError, match="timezone"):
        tse.load(table)
    assert mae(table, models=["naive"], timezone="Europe/London") == {"naive": 10}


@pytest.mark.parametrize("name", ["member", "kolumn"])
def test_samples_under_any_name_are_asked_about_and_have_a_role(name):
    table = pd.DataFrame({"time": np.repeat([1, 2, 3], 500), "model": "a", name: np.tile(np.arange(500), 3)})
    table = table.assign(observed=0.0, predicted=noise(table, 1))
    with pytest.raises(tse.InputError, match="numbers the draws"):
        tse.load(table)
    crps = tse.score(table, "crps", columns={"sample": name}).crps[0]
    assert crps == pytest.approx((np.sqrt(2) - 1) / np.sqrt(np.pi), rel=0.1)  # of a standard normal, at its mean
