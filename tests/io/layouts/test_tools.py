"""Each tool's layout, with scores worked out by hand in the comments."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")


def scores(table, metric="mae", **settings):
    frame = tse.score(table, metrics=[metric], **settings)
    found = dict(zip(frame["model"], frame[metric], strict=True))
    return pytest.approx({model: found[model] for model in table.models})


def keys(table):
    """Origin and time of each row, as people write them."""
    return sorted(set(zip(table.calendar.labels(table.origin), table.calendar.labels(table.time), strict=True)))


def test_nixtla_intervals_belong_to_their_model_and_the_history_scales_mase(write):
    folds = write("""
        unique_id,ds,cutoff,y,ets,ets-lo-80,ets-hi-80,drift
        a,4,3,30,26,20,32,31
        a,5,3,50,40,30,50,47
        a,5,4,50,49,45,53,55
    """)
    history = write("unique_id,ds,y\na,1,10\na,2,12\na,3,14\na,4,30\na,5,50\n", "train.csv")
    table = tse.load(folds, history)
    assert scores(table) == {"ets": (4 + 10 + 1) / 3, "drift": (1 + 3 + 5) / 3}
    # The scale is 2 at origin 3, and (2 + 2 + 16) / 3 at origin 4.
    assert scores(table, "mase") == {"ets": (2 + 5 + 0.15) / 3, "drift": (0.5 + 1.5 + 0.75) / 3}
    assert {q: list(values) for q, values in table.quantiles["ets"].items()} == {0.1: [20, 30, 45], 0.9: [32, 50, 53]}


def test_two_runs_with_the_same_model_column_are_named_after_their_files(write):
    text = "unique_id,ds,cutoff,y,LGBMRegressor\na,2,1,10,{}\nb,2,1,20,{}\n"
    table = tse.load([write(text.format(11, 23), "old.csv"), write(text.format(10, 21), "new.csv")])
    assert scores(table) == {"old": 2, "new": 0.5}


def test_pieces_with_the_same_model_column_are_one_model(write):
    text = "unique_id,ds,cutoff,y,lgbm\n{},2,1,10,{}\n"
    assert scores(tse.load([write(text.format("a", 11), "north.csv"), write(text.format("b", 13), "south.csv")])) == {
        "lgbm": 2
    }


@pytest.fixture
def simulated_panel():
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=40)
    return pd.DataFrame({"unique_id": np.repeat(["01", "1"], 40), "ds": np.tile(days, 2), "y": rng.normal(50, 5, 80)})


def test_the_output_of_statsforecast_goes_in_unchanged(simulated_panel):
    library = pytest.importorskip("statsforecast")
    from statsforecast.models import HistoricAverage, Naive

    engine = library.StatsForecast([Naive(), HistoricAverage()], freq="D")
    folds = engine.cross_validation(df=simulated_panel, h=3, n_windows=4, level=[80])
    table = tse.load(folds, simulated_panel)
    assert scores(table) == {name: (folds[name] - folds.y).abs().mean() for name in ("Naive", "HistoricAverage")}
    assert list(table.quantiles["Naive"]) == [0.1, 0.9]
    ahead = engine.forecast(df=simulated_panel[simulated_panel.ds < "2024-02-07"], h=3)
    assert sorted(set(tse.load(ahead, simulated_panel).horizon)) == [1, 2, 3]


def test_the_output_of_mlforecast_goes_in_unchanged(simulated_panel):
    library = pytest.importorskip("mlforecast")
    from sklearn.linear_model import LinearRegression

    folds = library.MLForecast([LinearRegression()], freq="D", lags=[1]).cross_validation(simulated_panel, 3, h=2)
    assert scores(tse.load(folds)) == {"LinearRegression": (folds.LinearRegression - folds.y).abs().mean()}


def test_the_output_of_sktime_goes_in_unchanged():
    naive = pytest.importorskip("sktime.forecasting.naive")
    y = pd.Series([3.0, 5, 4, 8, 6, 9], pd.period_range("2024-01", periods=6, freq="M"), name="sales")
    model = naive.NaiveForecaster().fit(y[:4], fh=[1, 2])
    table = tse.load({"last": [model.predict(), model.predict_interval(coverage=0.8)]}, y)
    assert (scores(table), list(table.quantiles["last"])) == ({"last": 1.5}, [0.1, 0.9])


def test_prophet_cutoffs_need_not_be_dates_of_the_data(write):
    text = """
        ,ds,yhat,yhat_lower,yhat_upper,y,cutoff
        0,2023-03-01,{},0,99,10,2023-02-27
        1,2023-04-01,{},0,99,20,2023-02-27
        2,2023-04-01,{},0,99,20,2023-03-30
    """
    files = [write(text.format(11, 22, 23), "flat.csv"), write(text.format(10, 20, 17), "linear.csv")]
    table = tse.load(files)
    assert scores(table) == {"flat": 2, "linear": 1}
    assert sorted(table.horizon) == [1, 1, 2]
    assert not table.quantiles
    assert list(tse.load(files, interval_width=0.95).quantiles["flat"]) == [0.025, 0.975]


def test_the_components_of_a_prophet_forecast_are_no_models():
    days = pd.date_range("2024-01-01", periods=3)
    forecast = pd.DataFrame(
        {"ds": days[1:], "trend": 4.0, "yhat_lower": 1.0, "yhat_upper": 9.0, "weekly": 1.0, "yhat": 5.0}
    )
    assert scores(tse.load({"prophet": forecast}, pd.DataFrame({"ds": days, "y": [1, 4, 8]}))) == {"prophet": 2}


@pytest.mark.parametrize("as_frames", [False, True])
def test_autogluon_items_each_start_from_their_own_origin(write, as_frames):
    text = "item_id,timestamp,mean,0.1,0.9\na,2024-01-03,{},0,50\na,2024-01-04,{},0,50\nb,2024-01-02,{},0,50\n"
    source = [write(text.format(4, 6, 23), "deep.csv"), write(text.format(3, 4, 17), "tiny.csv")]
    actuals = write(
        "item_id,timestamp,target\na,2024-01-02,2\na,2024-01-03,3\na,2024-01-04,4\nb,2024-01-01,10\nb,2024-01-02,20\n"
    )
    if as_frames:
        source = {path.stem: pd.read_csv(path, index_col=[0, 1], parse_dates=[1]) for path in source}
    table = tse.load(source, actuals)
    assert scores(table) == {"deep": 2, "tiny": 1}
    assert keys(table) == [("2024-01-01", "2024-01-02"), ("2024-01-02", "2024-01-03"), ("2024-01-02", "2024-01-04")]
    assert list(table.quantiles["tiny"]) == [0.1, 0.9]


@pytest.fixture
def hub(write, tmp_path):
    header = "reference_date,target,horizon,location,target_end_date,output_type,output_type_id,value\n"
    for model, shift in (("team-a", 1), ("team-b", 4)):
        for date, ends in (("2025-01-11", ("2025-01-04", "2025-01-11")), ("2025-01-18", ("2025-01-11", "2025-01-18"))):
            rows = [
                f"{date},hosp,{horizon},{place},{end},{kind},{level},{100 + shift + spread}\n"
                for horizon, end in zip((-1, 0), ends, strict=True)
                for place in ("01", "US")
                for kind, level, spread in (
                    ("quantile", 0.25, -5),
                    ("quantile", 0.75, 5),
                    ("mean", "NA", 0),
                    ("pmf", "up", 0),
                )
            ]
            write(header + "".join(rows), f"hub/model-output/{model}/{date}-{model}.csv")
    releases = [
        ("01-08", "01-04", 90),
        ("01-15", "01-04", 95),
        ("01-15", "01-11", 98),
        ("01-22", "01-11", 100),
        ("01-22", "01-18", 100),
    ]
    rows = [
        f"2025-{known},2025-{end},hosp,{place},{value}\n" for known, end, value in releases for place in ("01", "US")
    ]
    write("as_of,target_end_date,target,location,observation\n" + "".join(rows), "hub/target-data/time-series.csv")
    write("location,population\n01,5\n", "hub/auxiliary-data/locations.csv")
    return tmp_path / "hub"


def test_a_hub_is_read_from_its_folder(hub):
    table = tse.load(hub)
    assert scores(table) == {"team-a": 1, "team-b": 4}
    assert keys(table) == [("2025-01-04", "2025-01-11"), ("2025-01-11", "2025-01-18")]
    assert table.series_names.to_list() == ["01", "US"]
    assert list(table.quantiles["team-a"]) == [0.25, 0.75]
    assert table.dropped["its output type is not scored"] == 16
    assert scores(tse.load(hub, vintage="first")) == {"team-a": (3 + 1) / 2, "team-b": (6 + 4) / 2}


def test_a_hubs_oracle_output_gives_each_observation_once(hub, write):
    kinds = ("quantile,NA,100", "mean,NA,100", "pmf,up,1")
    rows = [f"{place},2025-01-{day},hosp,{kind}\n" for place in ("01", "US") for day in (11, 18) for kind in kinds]
    oracle = write("location,target_end_date,target,output_type,output_type_id,oracle_value\n" + "".join(rows))
    assert scores(tse.load([hub / "model-output", oracle])) == {"team-a": 1, "team-b": 4}


@pytest.mark.parametrize(
    "names", [("observed", "predicted", "quantile_level"), ("true_value", "prediction", "quantile")]
)
def test_scoringutils_rows_with_no_model_are_history(write, names):
    path = write(f"""
        location,target_end_date,target_type,{names[0]},forecast_date,{names[2]},{names[1]},model,horizon
        NA,2024-06-01,Cases,70,NA,NA,NA,NA,NA
        NA,2024-06-01,Deaths,5,NA,NA,NA,NA,NA
        NA,2024-06-08,Cases,80,2024-06-03,0.5,74,base,1
        NA,2024-06-08,Cases,80,2024-06-03,0.9,90,base,1
        NA,2024-06-08,Deaths,6,2024-06-02,0.5,8,base,1
        NA,2024-06-08,Deaths,6,2024-06-02,0.9,9,base,1
    """)
    table = tse.load(path)
    assert scores(table) == {"base": (6 + 2) / 2}
    assert keys(table) == [("2024-06-01", "2024-06-08")]
    assert tse.score(table, metrics=["mae"], models=["naive"])["mae"].to_list() == [(10 + 1) / 2]


@pytest.fixture
def vintages(write):
    forecasts = """
        date,vintage_date,variable,source,frequency,forecast_horizon,value
        2021-03-31,2021-06-30,gdp,staff,Q,-1,100
        2021-06-30,2021-06-30,gdp,staff,Q,0,103
        2021-09-30,2021-09-30,gdp,staff,Q,0,108
    """
    outturns = """
        date,vintage_date,variable,frequency,value
        2021-03-31,2021-06-30,gdp,Q,100
        2021-03-31,2021-09-30,gdp,Q,150
        2021-06-30,2021-09-30,gdp,Q,104
        2021-06-30,2021-12-31,gdp,Q,105
        2021-09-30,2021-12-31,gdp,Q,109
        2021-06-30,2022-03-31,gdp,Q,110
        2021-09-30,2022-03-31,gdp,Q,112
    """
    return [write(forecasts, "a.csv"), write(outturns, "b.csv")]


@pytest.mark.parametrize(("vintage", "actuals"), [("first", (104, 109)), (1, (105, 112)), ("latest", (110, 112))])
def test_revised_actuals_are_chosen_and_baselines_see_only_what_was_published(vintages, vintage, actuals):
    table = tse.load(vintages, vintage=vintage)
    assert scores(table) == {"staff": (actuals[0] - 103 + actuals[1] - 108) / 2}
    naive = tse.score(table, metrics=["mae"], models=["naive"])["mae"][0]
    assert naive == (actuals[0] - 100 + actuals[1] - 104) / 2


def test_m4_steps_pair_with_test_values_and_the_id_gives_the_season(write):
    files = [
        write("id,F1,F2,F3\nQ1,20,20,NA\nQ2,9,9,NA\n", "entry.csv"),
        write('"V1","V2","V3"\n"Q1","22","26"\n"Q2","10","6"\n', "Quarterly-test.csv"),
        write(
            '"V1","V2","V3","V4","V5","V6","V7"\n"Q1","1","2","3","4","3","8"\n"Q2","5","5","5","5","7",\n',
            "Quarterly-train.csv",
        ),
    ]
    table = tse.load(files)
    assert scores(table) == {"entry": (2 + 6 + 1 + 3) / 4}
    # At lag 4 the scales are (2 + 6) / 2 and 2.
    assert scores(table, "mase") == {"entry": (2 / 4 + 6 / 4 + 1 / 2 + 3 / 2) / 4}
    assert len(table.origins) == 1


def test_m5_rounds_have_their_own_origins_and_the_scale_starts_at_the_first_sale(write):
    files = [
        write("id,F1,F2\nA_CA_validation,1,1\nA_CA_evaluation,9,9\n", "entry.csv"),
        write(
            "id,item_id,store_id,"
            + ",".join(f"d_{d}" for d in (10, *range(1, 10), 11))
            + "\nA_CA_evaluation,A,CA,4,0,0,0,0,0,0,2,4,2,5\n",
            "sales.csv",
        ),
        write("date,weekday,d\n" + "".join(f"2016-05-{d:02},x,d_{d}\n" for d in range(1, 14)), "calendar.csv"),
    ]
    table = tse.load(files)
    assert [origin for origin, _ in keys(table)] == ["2016-05-09"] * 2 + ["2016-05-11"] * 2
    assert scores(table) == {"entry": (3 + 4) / 2}
    assert scores(table, "rmsse") == {"entry": np.sqrt((9 + 16) / 2 / 4)}
    assert table.extras["store_id"].drop_nulls().cast(pl.String).unique().to_list() == ["CA"]


def test_sktime_files_name_their_forecasts_as_the_actuals_are_named(write):
    table = tse.load(
        [
            write("shop,month,units\nx,2024-02,5\nx,2024-03,5\n", "pred_last.csv"),
            write(",,units,units\n,,0.1,0.9\nshop,month,,\nx,2024-02,1,9\nx,2024-03,2,8\n", "quantiles_last.csv"),
            write("shop,month,units\nx,2024-01,5\nx,2024-02,6\nx,2024-03,8\n", "actuals.csv"),
        ]
    )
    assert scores(table) == {"pred_last": 2}
    assert keys(table) == [("2024-01", "2024-02"), ("2024-01", "2024-03")]
    assert list(table.quantiles["pred_last"][0.9]) == [9, 8]


def test_sktime_frames_have_periods_in_an_unnamed_index():
    index = pd.MultiIndex.from_product([["x", "y"], pd.period_range("2024Q1", periods=3, freq="Q")])
    y = pd.DataFrame({"y": [1.0, 2, 3, 10, 20, 30]}, index)
    ahead = y.groupby(level=0).tail(2)
    bands = pd.concat({("y", 0.8, "lower"): ahead.y - 9, ("y", 0.8, "upper"): ahead.y + 9}, axis=1)
    table = tse.load({"a": [ahead + 1, bands], "b": ahead * 2}, y)
    assert scores(table) == {"a": 1, "b": (2 + 3 + 20 + 30) / 4}
    assert keys(table) == [("2024Q1", "2024Q2"), ("2024Q1", "2024Q3")]
    assert list(table.quantiles["a"]) == [0.1, 0.9]


@pytest.mark.parametrize(
    ("text", "mae", "levels"),
    [
        (",east,west\n2024-02-01,3,21\n2024-03-01,5,34\n", (1 + 2 + 1 + 4) / 4, 0),
        (",east_q0.100,east_q0.500,west_q0.100,west_q0.500\n2024-02-01,0,2,0,23\n2024-03-01,0,4,0,30\n", 1, 2),
        (",east_s0,east_s1,west_s0,west_s1\n2024-02-01,1,3,20,22\n2024-03-01,3,5,30,34\n", 1, 101),
    ],
)
def test_darts_columns_are_series(write, text, mae, levels):
    actuals = write(",east,west\n2024-01-01,1,10\n2024-02-01,2,20\n2024-03-01,3,30\n", "actuals.csv")
    table = tse.load([write(text, "tft.csv"), actuals])
    assert scores(table) == {"tft": mae}
    assert (len(table.quantiles.get("tft", ())), len(table.origins)) == (levels, 1)
    assert set(tse.load([write(text, "tft.csv"), actuals], h=2).horizon) == {2}


PLAN = """
    Item,Name,Version,Oct-23,Nov-23,Dec-23,Total
    007,Total Cereal,Actual,"1,100","1,200",0,"2,300"
    007,Total Cereal,Stat Nov-23,"1,100","1,190",30,"2,320"
    007,Total Cereal,Sales Nov-23,"1,100","1,250",10,"2,360"
    007,Total Cereal,Stat Dec-23,"1,100","1,200",20,"2,320"
    007,Total Cereal,Sales Dec-23,"1,100","1,200",0,"2,300"
    07,Tea,Actual,990,,5,995
    07,Tea,Stat Nov-23,990,900,5,"1,895"
    07,Tea,Sales Nov-23,990,900,9,"1,899"
    Total,,,"7,480","7,840",79,"15,399"
"""


def test_a_planners_pasted_actuals_blanks_and_totals_are_not_scored(write):
    table = tse.load(write(PLAN))
    assert scores(table) == {"Stat": (10 + 30 + 20 + 0) / 4, "Sales": (50 + 10 + 0 + 4) / 4}
    assert keys(table) == [("2023-10", "2023-11"), ("2023-10", "2023-12"), ("2023-11", "2023-12")]
    assert table.series_names.to_list() == ["007", "07"]


def test_a_version_with_no_date_among_dated_ones_is_refused(write):
    with pytest.raises(tse.InputError, match=r'row 8: column "Version" holds "Budget"'):
        tse.load(write(PLAN.replace("Tea,Stat Nov-23", "Tea,Budget")))


def test_periods_across_may_carry_their_version_in_the_header(write):
    path = write("sku,Actual Jan 2024,Plan Jan 2024,Actual Feb 2024,Plan Feb 2024\na,1,2,3,6\nb,5,5,7,7\n")
    assert scores(tse.load(path)) == {"Plan": 1}


def test_years_across_and_labels_written_once_are_read(write):
    path = write("country,measure,2021,2022,2023\nPE,Actual,1.5,2,3\n,IMF,2,2,4\nCL,Actual,4,4,4\n,IMF,4,4,5.5\n")
    assert scores(tse.load(path)) == {"IMF": 0.5}
