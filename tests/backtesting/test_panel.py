import numpy as np
import polars as pl
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")
HISTORY = pl.DataFrame(
    {
        "series": [*"a" * 12, *"b" * 12],
        "time": [*range(12)] * 2,
        "actual": [*np.arange(12.0), *np.arange(12.0) ** 2],
        "category": ["fruit"] * 12 + ["tools"] * 12,
        "weather": ["sun", "rain", "snow"] * 8,
    }
)
SPLITS = tse.RollingOrigin(2, 1, 5, refit=3)  # origins 5 to 9


def fit_origin(frame, h, future):
    """It forecasts 100 times the last time that it saw, plus the target's time."""
    return future.select("series", "time", forecast=100.0 * frame["time"].max() + pl.col("time"))


class Kept:
    def fit(self, frame):
        self.origin = frame["time"].max()

    def predict(self, h, future):
        return future.select("series", "time", forecast=100.0 * self.origin + pl.col("time"))


class Updated(Kept):
    def predict(self, h, frame, future):
        return future.select("series", "time", forecast=pl.lit(100.0 * self.origin + frame["time"].max()))


@pytest.mark.parametrize("model", [fit_origin, Kept()])
@pytest.mark.parametrize("gap", [0, 1])
def test_between_refits_a_panel_forecasts_further_from_its_last_fit(model, gap):
    made = tse.backtest(HISTORY, {"m": tse.Panel(model)}, tse.RollingOrigin(2, 1, 5, gap=gap, refit=3)).to_frame()
    first = made["origin"].min()
    assert made["m"].to_list() == (100 * (first + (made["origin"] - first) // 3 * 3) + made["time"]).to_list()


def test_a_predict_that_takes_the_frame_gets_the_new_values():
    made = tse.backtest(HISTORY, {"m": tse.Panel(Updated())}, SPLITS).to_frame()
    assert made["m"].to_list() == [505, 505, 506, 506, 507, 507, 808, 808, 809, 809] * 2


def test_a_series_that_begins_between_refits_gets_a_fit_that_has_seen_it():
    late = HISTORY.filter((pl.col("series") == "a") | (pl.col("time") >= 6))
    made = tse.backtest(late, {"m": tse.Panel(fit_origin)}, SPLITS).to_frame()
    assert (made["m"] // 100).to_list() == [5] * 6 + [8] * 4 + [6] * 4 + [8] * 4


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
@pytest.mark.parametrize("pandas", [False, True])
def test_a_panel_gets_text_covariates_and_past_ones_end_at_the_origin(kind, pandas, tmp_path):
    def by_category(frame, h, future):
        frame, future = (pl.from_pandas(own) if pandas else own for own in (frame, future))
        assert frame["weather"].to_list() == HISTORY.filter(pl.col("time") <= frame["time"].max())["weather"].to_list()
        assert future.columns == ["series", "time", "category"]
        return future.with_columns(forecast=(pl.col("category") == "tools").cast(float))

    history, models = HISTORY.cast({"category": kind}), {"m": tse.Panel(by_category), "last": lambda y, h: y[-h:]}
    options = {"known_covariates": ["category"], "past_covariates": ["weather"], "resume": tmp_path / "run"}
    table = tse.backtest(history.to_pandas() if pandas else history, models, SPLITS, **options)
    assert table.models["m"].tolist() == [0] * 10 + [1] * 10
    assert table.notes[-1] == '"last" ran without "category", "weather": it takes no such covariates.'


def test_a_part_of_the_key_is_a_covariate_too():
    def by_store(frame, h, future):
        return future.with_columns(forecast=(pl.col("store") == "tools").cast(float))

    history = HISTORY.select("time", "actual", item="series", store="category")
    options = {"known_covariates": ["store"], "columns": {"series": ["store", "item"]}}
    assert tse.backtest(history, tse.Panel(by_store), SPLITS, **options).models["Panel"].sum() == 10


def test_text_that_no_model_can_take_or_that_names_events_is_refused():
    with pytest.raises(tse.InputError, match='takes the text in "category"'):
        tse.backtest(HISTORY, lambda y, h, future: y[-h:], SPLITS, known_covariates=["category"])
    events = HISTORY.with_columns(event=pl.when(pl.col("time") % 5 == 0).then(pl.col("weather")))
    with pytest.raises(tse.InputError, match='"event" is either text or blank'):
        tse.backtest(events, tse.Panel(fit_origin), SPLITS, known_covariates=["event"])
