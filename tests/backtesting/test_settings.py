"""Every setting is used by a model, or refused by name."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")
SPLITS = tse.RollingOrigin(2, n_origins=2)
HISTORY = pl.DataFrame({"time": range(40), "actual": np.arange(40.0), "plan": np.arange(40.0) % 3})


def run(models, splits=SPLITS, **options):
    return tse.backtest(HISTORY, models, splits, columns={"actual": "actual"}, **options)


def last(y, h):
    return np.full(h, y[-1])


def planned(y, h, future):
    return future["plan"]


def panel_last(frame, h, future):
    return future.with_columns(forecast=frame["actual"][-1])


@given(st.integers(0, 4), st.integers(0, 3), st.integers(0, 2), st.sampled_from([None, 5]))
def test_a_backtest_purges_the_rows_that_a_cv_does(purge, embargo, gap, window):
    splits = tse.RollingOrigin(2, n_origins=3, window=window, gap=gap, purge=purge, embargo=embargo)
    models = {"f": lambda y, h: np.full(h, y.mean()), "mean": "mean", "p": tse.Panel(panel_last)}
    table, folds = run(models, splits), list(splits.split(range(40)))
    np.testing.assert_array_equal(table.actual, np.concatenate([test for _, test in folds]))
    for name in "f", "mean":
        np.testing.assert_allclose(table.models[name], np.repeat([train.mean() for train, _ in folds], 2))
    np.testing.assert_array_equal(table.models["p"], np.repeat([train[-1] for train, _ in folds], 2))


@pytest.mark.parametrize(
    "model",
    [last, Ridge(), tse.Panel(panel_last), lambda y, h, quantiles: {"mean": y[-h:], 0.1: y[-h:]}],
)
def test_a_model_that_cannot_give_every_quantile_is_refused_even_beside_one_that_can(model):
    with pytest.raises(tse.InputError, match=r'"mine".*quantiles'):
        run({"naive": "naive", "mine": model}, quantiles=[0.1, 0.9])


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["naive", "ets", last], {"known_covariates": ["plan"]}, 'known covariates "plan"'),
        (["naive", "arima"], {"past_covariates": ["plan"]}, 'past covariates "plan"'),
        ([planned], {"past_covariates": ["plan"]}, 'past covariates "plan"'),
        ([last, tse.Panel(panel_last)], {"season": 4}, "takes a season"),
        (["naive", last], {"splits": tse.RollingOrigin(2, refit=2)}, "refit"),
        ([last], {"splits": tse.RollingOrigin(2, dates="time")}, "dates is for"),
        ([last], {"n_jobs": 2, "cluster": object()}, "not both"),
        *(([last], {"timeout": seconds}, "timeout") for seconds in (0, -1, np.nan, np.inf, "5", True)),
    ],
)
def test_a_setting_that_nothing_can_use_is_refused_by_name(models, options, message):
    with pytest.raises(tse.InputError, match=message):
        run(models, **options)


@pytest.mark.parametrize("make", [lambda: tse.Baseline("mean", season=7), lambda: tse.Lags(last), lambda: tse.Panel(3)])
def test_a_models_own_arguments_are_checked(make):
    with pytest.raises(tse.InputError, match="takes"):
        make()


def test_models_without_covariates_run_beside_one_with_them_and_are_named():
    table = run(["naive", last, planned], known_covariates=["plan"])
    assert table.models["planned"].tolist() == [0, 1, 2, 0]
    assert [note for note in table.notes if "without" in note] == [
        '"last" ran without "plan": it takes no such covariates.'
    ]


def test_a_flag_that_is_blank_when_off_is_never_carried_on():
    flagged = HISTORY.with_columns(plan=pl.when(pl.col("plan") == 1).then(1.0))
    options = {"known_covariates": ["plan"], "columns": {"actual": "actual"}}
    with pytest.raises(tse.InputError, match='"plan" is either 1 or blank'):
        tse.backtest(flagged, planned, SPLITS, **options)
    table = tse.backtest(flagged, lambda y, h, future: np.nan_to_num(future["plan"]), SPLITS, fill="nan", **options)
    assert table.models["lambda"].tolist() == [0, 1, 0, 0]
    assert "blank (27 of 40 rows)" in table.notes[-1]


DAYS = np.tile(np.arange(20), 2)  # sorted by series, so that the rows' order would train on the future
DATES = pd.to_datetime(DAYS + 19_990, unit="D")
FRAME = pd.DataFrame({"when": DATES, "x": DAYS, "name": "a"})


def assert_by_day(folds):
    assert [(DAYS[train].max(), DAYS[test].tolist()) for train, test in folds] == [
        (15, [16, 17, 16, 17]),
        (17, [18, 19, 18, 19]),
    ]


@pytest.mark.parametrize(
    "rows",
    [
        FRAME,
        FRAME.assign(when=DATES.date),
        FRAME.assign(when=DATES.to_period("D")),
        FRAME.assign(when=DATES.tz_localize("Asia/Tokyo")),
        FRAME.assign(when=DATES.astype(str)),
        FRAME.assign(when=[f"{day.year}/{day.month}/{day.day}" for day in DATES]),
        FRAME.assign(when=pd.Categorical(DATES, DATES[:20][::-1])),
        FRAME.assign(label_ends=DATES + pd.Timedelta(days=5)),
        FRAME.set_index(DATES.astype(str))[["x"]],
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).with_columns(pl.col("when").dt.date()),
        pa.Table.from_pandas(FRAME),
        DATES.to_numpy(),
    ],
)
def test_a_splitter_goes_by_a_column_of_dates(rows):
    assert_by_day(SPLITS.split(rows))
    cv = tse.CombinatorialPurgedCV(4, purge=1)
    np.testing.assert_equal(list(cv.split(rows)), list(cv.split(DAYS, groups=DAYS)))


@pytest.mark.parametrize("dates", [DATES, DAYS, list(DAYS), pl.Series(DAYS), "x"])
def test_a_splitter_can_be_given_its_dates(dates):
    rows = FRAME.assign(launch=DATES[::-1]) if isinstance(dates, str) else np.zeros((40, 1))
    assert_by_day(tse.RollingOrigin(2, n_origins=2, dates=dates).split(rows))


@pytest.mark.parametrize(
    ("rows", "settings", "groups", "message"),
    [
        (FRAME.assign(launch=DATES[::-1]), {}, None, '"when" and Column "launch"'),
        (FRAME.assign(when=DATES.strftime("%d/%m/%Y")), {}, None, '"when" holds text'),
        (FRAME.assign(when=DATES.where(DAYS != 3)), {}, None, "no time for row 3"),
        (FRAME, {"dates": "whn"}, None, 'Did you mean "when"'),
        (np.zeros((40, 1)), {"dates": "when"}, None, "no named columns"),
        (FRAME, {"dates": DATES[:30]}, None, "each of the 40 rows"),
        (FRAME, {"dates": DATES}, DAYS[::-1], "dates and groups"),
        (FRAME, {"refit": 2}, None, "refit"),
        (FRAME, {"align": "series"}, None, "align"),
    ],
)
def test_a_splitter_refuses_what_it_cannot_use(rows, settings, groups, message):
    with pytest.raises(tse.InputError, match=message):
        list(tse.RollingOrigin(2, **settings).split(rows, groups=groups))


@pytest.mark.parametrize(
    "make", [lambda **more: tse.RollingOrigin(2, **more), lambda **more: tse.CombinatorialPurgedCV(purge=1, **more)]
)
def test_scikit_learn_gives_the_same_scores_by_routed_groups_and_by_dates(make):
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.random.default_rng(1).normal(size=40)
    expected = cross_val_score(Ridge(), X, y, cv=list(make().split(X, groups=DAYS)))
    with sklearn.config_context(enable_metadata_routing=True):
        np.testing.assert_allclose(cross_val_score(Ridge(), X, y, cv=make(), params={"groups": DAYS}), expected)
    search = sklearn.clone(GridSearchCV(Ridge(), {"alpha": [1.0]}, cv=make(dates=DATES))).fit(X, y)
    assert search.best_score_ == pytest.approx(expected.mean())
