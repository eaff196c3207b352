"""No place, name or extra column lets a version through that was not fairly judged. All data are simulated."""

import polars as pl
import pytest

import tsevaluate as tse
from tests.batches.test_batch import run, write_versions
from tsevaluate.decision.rules.lock import lock_policy
from tsevaluate.io.version_order import is_date, is_guessed


def edit(path, change):
    change(pl.read_csv(path)).write_csv(path)


def move(folder, name, place):
    (folder / place).parent.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.csv").rename(folder / place)


def statuses(result):
    return {line.version: line.status for line in result.lines}


def test_a_version_that_knows_the_future_is_not_judged_until_it_is_trusted(tmp_path):
    folder = write_versions(tmp_path / "d", {"v1": 4, "v2": 0.02, "v3": 2})
    result = run(folder, tmp_path)
    assert statuses(result) == {"v1": "first", "v2": "failed", "v3": "accept"}
    assert "look-ahead" in result.failures[0].error
    assert statuses(run(folder, tmp_path, trusted=["v2"])) == {"v1": "first", "v2": "accept", "v3": "reject"}


def test_trusting_one_version_does_not_stop_the_others(tmp_path):
    folder = write_versions(tmp_path / "d", {"v1": 4, "v2": 8, "v3": 0.02})
    assert statuses(run(folder, tmp_path, trusted=["v3"])) == {"v1": "first", "v2": "reject", "v3": "accept"}


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("2024/03/01/forecast.csv", "2024/04/01/forecast.csv", ["2024-03-01", "2024-04-01"]),
        ("2023/12/31.csv", "2024/01/01.csv", ["2023-12-31", "2024-01-01"]),
        ("2024/03/v1.csv", "2024/04/v1.csv", ["v1", "2024-04-v1"]),
        ("2024-03-01/out.csv", "2024-04-01/out.csv", ["2024-03-01", "2024-04-01"]),
        ("v1.csv", "2024/03/v2.csv", ["v1", "v2"]),
        ("v1.csv", "incoming/team/v2.csv", ["v1", "v2"]),
    ],
)
def test_a_version_in_a_sub_folder_faces_the_champion_on_the_night_that_it_arrives(tmp_path, first, second, names):
    folder = write_versions(tmp_path / "d", {"v1": 4, "v2": 8})
    (folder / "v2.csv").rename(tmp_path / "v2.csv")
    move(folder, "v1", first)
    assert run(folder, tmp_path).champions == {"d": names[0]}
    move(tmp_path, "v2", f"d/{second}")
    result = run(folder, tmp_path)
    assert statuses(result) == dict(zip(names, ["first", "reject"], strict=True))
    assert [entry.path for entry in result.other_entries] == ["actuals.csv"]


@pytest.mark.parametrize(
    ("places", "datasets"),
    [
        ("old/v1 old/v2 new/v3 new/v10", {"d"}),
        ("a/x/out b/y/out c/z/out c/w/out", {"d"}),
        ("daily/v1 daily/v2 weekly/v1 weekly/v2", {"daily", "weekly"}),
        ("2024-03/arima 2024-03/ets 2024-04/arima 2024-04/ets", {"2024-03", "2024-04"}),
    ],
)
def test_folders_with_the_same_outcomes_are_one_dataset_unless_they_repeat_names(tmp_path, places, datasets):
    folder = write_versions(tmp_path / "d")
    for name, place in zip(["v1", "v2", "v3", "v10"], places.split(), strict=True):
        move(folder, name, f"{place}.csv")
    result = run(folder, tmp_path)
    assert {line.dataset for line in result.lines} == datasets
    assert len(result.lines) == 4 and not result.failures


def test_only_a_whole_date_with_a_year_is_a_date():
    assert all(map(is_date, ["2024-03", "2024-03-01", "20240301T0300", "2024-mar"]))
    assert not any(map(is_date, ["2024", "12", "may", "2024-13", "north-2024-03", "2024-03-01-arima"]))


@pytest.mark.parametrize(
    "column",
    [{"weight": 0}, {"censored": True}, {"weight": pl.col("forecast").abs().rank() % 7}],
    ids=lambda columns: next(iter(columns)),
)
def test_a_version_cannot_bring_its_own_terms(tmp_path, column):
    folder = write_versions(tmp_path / "d", {"v1": 4, "v2": 8})
    edit(folder / "v2.csv", lambda rows: rows.with_columns(**column))
    (failure,) = run(folder, tmp_path).failures
    assert f'"{next(iter(column))}"' in failure.error
    assert statuses(run(folder, tmp_path, columns={"ignore": list(column)}))["v2"] == "reject"


@pytest.mark.parametrize(
    ("files", "column"),
    [
        (["v2"], {"weight": 1, "censored": False}),
        (["v1", "v2"], {"weight": pl.col("time").rank("dense") % 3 + 1}),
        (["actuals"], {"weight": pl.col("time").rank("dense") % 3 + 1}),
    ],
)
def test_terms_that_are_shared_or_change_nothing_are_fine(tmp_path, files, column):
    folder = write_versions(tmp_path / "d", {"v1": 4, "v2": 8})
    for name in files:
        edit(folder / f"{name}.csv", lambda rows: rows.with_columns(**column))
    assert statuses(run(folder, tmp_path))["v2"] == "reject"


@pytest.mark.parametrize(("spread", "origins", "unsettled"), [(12, 1, True), (5, 2, True), (12, 8, False)])
def test_a_late_start_is_unsettled_until_it_says_enough(tmp_path, spread, origins, unsettled):
    folder = write_versions(tmp_path / "d", {"v1": 4, "v2": spread})
    edit(folder / "v2.csv", lambda rows: rows.filter(pl.col("origin").rank("dense", descending=True) <= origins))
    for _ in range(2):  # the second time from the stored record
        assert bool(run(folder, tmp_path).unsettled) == unsettled


@pytest.mark.parametrize(("first", "second"), [("run_9am", "run_1pm"), ("w52", "w01"), ("lgbm_500", "lgbm_100")])
def test_a_guessed_order_settles_nothing(tmp_path, first, second):
    folder = write_versions(tmp_path / "d", {first: 4, second: 8})
    assert [line.version for line in run(folder, tmp_path).unsettled] == [first]
    named = run(folder, tmp_path, incumbent=first)
    assert [(line.version, line.verdict) for line in named.lines if line.new] == [(second, "reject")]
    assert not named.unsettled


@pytest.mark.parametrize("names", ["v1 v2.0.1 v10", "2023-W52 2024-W01 2024-W09", "1 2 3", "model model_5"])
def test_numbers_that_count_versions_are_no_guess(names):
    assert not is_guessed(names.split())


def test_a_new_champion_does_not_break_the_lock_but_a_flag_does(tmp_path):
    folder = write_versions(tmp_path / "d")
    (folder / "policy.toml").write_text('incumbent = "v1"\n')
    lock_policy(folder / "policy.toml")
    for options, changed in [({}, False), ({"metric": "rmse"}, True)]:
        last = run(folder, tmp_path, **options).lines[-1]
        record = tse.Decision.load(tmp_path / "out" / f"{last.link}.json").record
        assert (record.incumbent, record.provenance.lock.changed) == ("v3", changed)


def test_the_index_names_a_baseline_that_beats_the_champion(tmp_path):
    result = run(write_versions(tmp_path / "d", {"v1": 100, "v2": 150}), tmp_path)
    advised = tse.Decision.load(tmp_path / "out" / f"{result.lines[-1].link}.json").recommended
    assert advised not in ("v1", "v2") and result.recommended == {"d": advised}
    assert f"Recommended for d: {advised}" in repr(result)
    assert f"<b>{advised}</b> is recommended" in result.index.read_text()
