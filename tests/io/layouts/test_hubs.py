"""Hubverse hubs with simulated forecasts, laid out as real ones are. Every final outcome is 100."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")

WEEKS = [day.date() for day in pd.date_range("2024-11-02", periods=6, freq="7D")]
QUANTILES = [("quantile", "0.25", 90), ("quantile", "0.5", 101), ("quantile", "0.75", 110)]


def output(rows, week, target="inc", dated=True):
    keys = {"reference_date": week, "target": target, "horizon": 0 if dated else None}
    keys["target_end_date"] = week if dated else None
    records = [
        keys | {"location": place, "output_type": kind, "output_type_id": level, "value": float(value)}
        for place in ("01", "US")
        for kind, level, value in rows
    ]
    types = {"output_type_id": pl.String, "horizon": pl.Int32, "target_end_date": pl.Date}
    return pl.DataFrame(records, schema_overrides=types)


def outcomes(name, value, **more):
    keys = [{"target_end_date": week, "target": "inc", "location": place} for week in WEEKS for place in ("01", "US")]
    return pl.DataFrame([own | {name: value} | more for own in keys])


def save(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.write_parquet(path) if path.suffix == ".parquet" else frame.write_csv(path, null_value="NA")


@pytest.fixture
def hub(tmp_path):
    def build(teams):
        for team, rows in teams.items():
            for week, suffix in zip(WEEKS[3:], ("csv", "gz.parquet", "csv"), strict=True):
                frame = pl.concat([output(rows, week), output(QUANTILES, week, "peak", dated=False)])
                frame = frame.select(frame.columns[::-1]) if week == WEEKS[-1] else frame
                save(frame, tmp_path / "model-output" / team / f"{week}-{team}.{suffix}")
        save(outcomes("observation", 100, weekly_rate=99.5), tmp_path / "target-data/time-series.csv")
        return tmp_path

    return build


def mae(table, **options):
    frame = tse.score(table, "mae", **options)
    return dict(zip(frame["model"], frame["mae"], strict=True))


TEAMS = {
    "CU-mean": [*QUANTILES, ("mean", None, 103), ("median", None, 101)],
    "UMass-median": [("median", None, 102)],
    "JHU-quantiles": [*QUANTILES, ("cdf", "100", 0.4), ("sample", "s1", 500), ("sample", "s2", 600)],
    "LANL-samples": [("sample", f"s{at}", 100 + at) for at in range(11)],
    "MOBS-categories": [("pmf", "stable", 1)],
}
ERRORS = {"CU-mean": 1, "UMass-median": 2, "JHU-quantiles": 1, "LANL-samples": 5}


def test_each_team_is_scored_on_what_it_sent(hub):
    table = tse.load(hub(TEAMS))
    assert (mae(table), len(table)) == (ERRORS, 6)
    assert set(table.quantiles["LANL-samples"][0.25]) == {102}
    assert any("MOBS-categories" in note for note in table.notes)


def test_a_collected_hub_gives_the_same_scores():
    rows = [output(own, week).with_columns(model_id=pl.lit(team)) for team, own in TEAMS.items() for week in WEEKS[3:]]
    assert mae(pl.concat(rows), history=outcomes("observation", 100)) == ERRORS


def test_a_team_with_nothing_to_score_is_refused_when_it_is_named(hub):
    with pytest.raises(tse.InputError, match=r'"MOBS-categories" sent no quantiles'):
        tse.compare(hub(TEAMS), "MOBS-categories")


def test_a_mean_in_some_rounds_leaves_no_gap_in_the_others(hub):
    root = hub({"team-a": QUANTILES})
    save(output([*QUANTILES, ("mean", None, 104)], WEEKS[3]), root / f"model-output/team-a/{WEEKS[3]}-team-a.csv")
    assert mae(root) == {"team-a": 1}


def test_a_mean_is_set_against_a_mean_and_a_median_against_a_median(hub):
    teams = {"old": [*QUANTILES, ("mean", None, 130)], "new": [*QUANTILES, ("mean", None, 120)]}
    assert mae(hub(teams)) == {"old": 30, "new": 20}
    root = hub({"third": QUANTILES})
    assert mae(root) == {"old": 1, "new": 1, "third": 1}
    assert tse.compare(root, "old", ["new"], "mae").to_dict()["scores"]["new"]["mae"] == 20


def test_the_rest_of_the_repository_is_named_and_not_read(hub):
    root = hub({"team-a": QUANTILES})
    for name in ("weekly-summaries/map.csv", "target-data/target-hospital-admissions.csv", "auxiliary-data/x.csv"):
        save(outcomes("value", 7), root / name)
    table = tse.load(root)
    assert mae(table) == {"team-a": 1}
    assert any("weekly-summaries" in note and "target-hospital-admissions.csv" in note for note in table.notes)


@pytest.mark.parametrize("series", ["plain", "as_of", "partitions"])
@pytest.mark.parametrize("stamp", [{}, {"as_of": WEEKS[-1]}])
def test_the_oracle_gives_the_outcomes_and_the_time_series_what_was_known(hub, series, stamp):
    root = hub({"team-a": QUANTILES})
    early = outcomes("observation", 60, weekly_rate=99.5)
    if series != "plain":
        early = early.with_columns(as_of=pl.col("target_end_date") + pl.duration(days=4))
    if series == "partitions":
        (root / "target-data/time-series.csv").unlink()
        for (day,), own in early.group_by("as_of"):
            save(own.drop("as_of"), root / f"target-data/time-series/as_of={day}/time-series.csv")
    else:
        save(early, root / "target-data/time-series.csv")
    oracle = [outcomes("oracle_value", 100, output_type="quantile", horizon=ahead, **stamp) for ahead in (0, 1)]
    oracle.append(outcomes("oracle_value", 1, output_type="pmf", horizon=0, **stamp))
    save(pl.concat(oracle), root / "target-data/oracle-output.parquet")
    assert mae(root) == {"team-a": 1}
    assert mae(root, models=["naive"]) == {"naive": 0 if series == "plain" else 40}


def test_samples_score_the_crps_of_their_own_distribution():
    draws = np.random.default_rng(1).gamma(2, 40, 200)
    exact = np.abs(draws - 100).mean() - np.abs(draws[:, None] - draws).mean() / 2
    rows = output([("sample", str(at), draw) for at, draw in enumerate(draws)], WEEKS[3])
    found = tse.score({"a": rows}, ["crps", "wis"], history=outcomes("observation", 100))
    assert found["crps"][0] == pytest.approx(exact, rel=0.005)
    assert found["wis"][0] == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize("columns", [None, {"series": "location", "time": "target_end_date"}])
def test_the_time_series_serves_where_the_oracle_is_silent(hub, columns):
    root = hub({"team-a": QUANTILES})
    save(outcomes("oracle_value", 104).filter(location="01"), root / "target-data/oracle-output.csv")
    assert mae(root, columns=columns) == {"team-a": (3 + 1) / 2}


def test_the_oracle_overrules_a_time_series_whose_column_is_called_value(hub):
    root = hub({"team-a": QUANTILES})
    save(outcomes("value", 50), root / "target-data/time-series.csv")
    save(outcomes("oracle_value", 104), root / "target-data/oracle-output.csv")
    assert mae(root) == {"team-a": 3}
