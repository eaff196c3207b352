"""`monitor`, on simulated weekly panels."""

import json

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse
from tsevaluate.cli.app import run

SERIES, WEEKS = 30, 50
LATELY = pl.col("origin") >= WEEKS - 4


def live(seed=0, noise=1.0, h=1):
    """The forecast knows each series' level. `noise` multiplies what nobody can know, in the last four weeks."""
    rng = np.random.default_rng(seed)
    level = rng.uniform(50, 150, (SERIES, 1))
    spread = np.where(np.arange(WEEKS + h) > WEEKS - 4, noise, 1)
    actual = level * (1 + spread * (rng.normal(0, 0.08, (SERIES, WEEKS + h)) + rng.normal(0, 0.02, WEEKS + h)))
    item, origin, ahead = np.indices((SERIES, WEEKS, h)).reshape(3, -1)
    time = origin + ahead + 1
    columns = {"series": [f"s{n:02}" for n in item], "region": np.where(item < 6, "north", "south")}
    columns |= {"origin": origin, "time": time, "actual": np.where(time > WEEKS, np.nan, actual[item, time])}
    return pl.DataFrame({**columns, "v1": level[item, 0] * rng.normal(1, 0.01, len(item))}, nan_to_null=True)


def changed(table, where, forecast):
    return table.with_columns(v1=pl.when(where).then(forecast).otherwise("v1"))


def worse(table, where=LATELY, factor=2):
    return changed(table, where, pl.col("v1") + (factor - 1) * (pl.col("v1") - pl.col("actual")).fill_null(0))


def statuses(found):
    return {own.subject: own.status for own in found.record.watches}


@pytest.mark.parametrize("h", [1, 4])
def test_a_doubled_error_is_caught_and_dated_and_a_sound_forecast_is_left_alone(h):
    sound, broken = tse.monitor(live(h=h), "v1"), tse.monitor(worse(live(h=h)), "v1")
    assert (sound.alert, sound.since, len(sound.exceptions)) == (False, None, 0)
    assert (broken.alert, broken.since) == (True, WEEKS - 4)


def test_a_break_at_the_longer_horizons_alone_is_caught():
    far = (pl.col("time") - pl.col("origin") > 1) & (pl.col("time") > WEEKS - 4)
    assert "longer horizons" in tse.monitor(worse(live(h=4), far), "v1").reason


def test_a_hard_month_is_no_alert():
    found = tse.monitor(live(noise=3), "v1")
    assert (found.alert, statuses(found)["error"]) == (False, "hard spell")


@pytest.mark.parametrize("origins", [[WEEKS - 1], [20, 21, 22]])
def test_one_bad_origin_or_a_spell_that_has_passed_is_no_alert(origins):
    assert not tse.monitor(worse(live(), pl.col("origin").is_in(origins), 5), "v1").alert


def test_the_series_and_the_region_behind_an_alert_are_listed_by_their_extra_error():
    found = tse.monitor(worse(live(), LATELY & (pl.col("region") == "north"), 8), "v1").exceptions
    series = found.filter(column="series")
    assert set(series["series"].head(6)) == {f"s{n:02}" for n in range(6)}
    assert series["excess"].is_sorted(descending=True)
    assert found.filter(column="region")["segment"].to_list() == ["north"]


def test_a_break_in_a_segment_too_small_to_move_the_total_is_caught():
    north = pl.col("region") == "north"
    table = live().with_columns(pl.when(north).then(pl.col("actual", "v1") / 50).otherwise(pl.col("actual", "v1")))
    found = tse.monitor(worse(table, LATELY & north, 4), "v1")
    assert found.alert
    assert "where region is north" in found.reason


def test_a_new_bias_is_caught():
    assert statuses(tse.monitor(changed(live(), pl.col("origin") > 35, pl.col("v1") * 1.08), "v1"))["bias"] == "alert"


def test_a_range_that_has_become_too_narrow_is_caught():
    width = pl.when(pl.col("origin") > 42).then(0.04).otherwise(0.105)
    table = live().with_columns(
        **{f"v1-q{q}": pl.col("v1") * (1 + z * width) for q, z in ((0.1, -1), (0.5, 0), (0.9, 1))}
    )
    assert statuses(tse.monitor(table, "v1"))["coverage"] == "alert"


@pytest.mark.parametrize("how", ["no rows", "v1", "actual"])
def test_a_series_that_has_stopped_is_named(how):
    gone = LATELY & (pl.col("series") == "s03")
    table = live().filter(~gone) if how == "no rows" else live().with_columns(pl.when(~gone).then(how).alias(how))
    found = tse.monitor(table, "v1")
    subject = "actuals stopped" if how == "actual" else "forecasts stopped"
    assert (found.alert, found.since) == (True, WEEKS - 4)
    assert found.exceptions.select("series", "subject").rows() == [("s03", subject)]


@pytest.mark.parametrize("column", ["v1", "actual"])
def test_a_feed_that_has_stopped_for_every_series_is_an_alert(column):
    found = tse.monitor(live().with_columns(pl.when(~LATELY).then(column).alias(column)), "v1")
    assert (found.alert, len(found.exceptions)) == (True, SERIES)


def test_ordinary_gaps_are_no_stops():
    assert not tse.monitor(live().sample(fraction=0.85, seed=0), "v1").alert


def test_too_short_a_past_says_how_much_is_needed():
    with pytest.raises(tse.InputError, match=r"at least 10 origins.* has 6\. Add 4 more"):
        tse.monitor(live().filter(pl.col("origin") < 6), "v1")


@pytest.mark.parametrize(("factor", "status"), [(1, 0), (3, 3)])
def test_the_command_gives_a_status_json_and_reports(factor, status, tmp_path, capsys):
    worse(live(), factor=factor).write_csv(path := tmp_path / "live.csv")
    reports = [tmp_path / f"report.{ending}" for ending in ("html", "md", "xlsx", "csv")]
    with pytest.raises(SystemExit) as stop:
        run(["monitor", str(path), "--json", *(f"--report={report}" for report in reports)])
    assert (stop.value.code, json.loads(capsys.readouterr().out)["alert"]) == (status, bool(status))
    assert all("v1" in report.read_text() for report in reports[:2])
    assert all(report.stat().st_size for report in reports)


def test_a_batch_monitors_each_champion(tmp_path):
    tables = {"sound": live(), "broken": worse(live()), "young": live().filter(pl.col("origin") < 6)}
    tables["hard"] = live(noise=3)
    for dataset, table in tables.items():
        (tmp_path / "in" / dataset).mkdir(parents=True)
        table.drop("actual").write_csv(tmp_path / "in" / dataset / "v1.csv")
        table.select("series", "time", "actual").write_csv(tmp_path / "in" / dataset / "actuals.csv")
    found = tse.batch(tmp_path / "in", tmp_path / "out", monitor=True, n_jobs=1)
    alerts = {own.dataset: own.alert for own in found.monitored}
    assert alerts == {"sound": False, "broken": True, "young": None, "hard": False}
    assert [own.dataset for own in found.monitored if "hard spell" in str(own)] == ["hard"]
    assert "has got worse" in (tmp_path / "out" / "broken.monitoring.html").read_text()
