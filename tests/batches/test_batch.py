import json

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse
from tests.panels import day, panel
from tsevaluate.backtesting.saved import save
from tsevaluate.io import sources

SPREADS = {"v1": 4, "v2": 8, "v3": 1, "v10": 3}


def write_versions(folder, spreads=SPREADS):
    folder.mkdir(parents=True, exist_ok=True)
    table = panel(**spreads)
    table.select("series", "time", "actual").write_csv(folder / "actuals.csv")
    for name in spreads:
        table.select("series", "origin", "time", forecast=name).write_csv(folder / f"{name}.csv")
    return folder


def run(source, tmp_path, **options):
    return tse.batch(source, tmp_path / "out", **{"formats": ["json"], **options})


def test_each_version_faces_the_champion_of_its_day(tmp_path):
    result = run(write_versions(tmp_path / "sales"), tmp_path)
    assert [(line.version, line.incumbent, line.verdict) for line in result.lines] == [
        ("v1", None, None),
        ("v2", "v1", "reject"),
        ("v3", "v1", "accept"),
        ("v10", "v3", "reject"),
    ]
    assert result.champions == {"sales": "v3"}
    records = [json.loads((tmp_path / "out" / f"{line.link}.json").read_text()) for line in result.lines[1:]]
    assert [record["protocol"]["simultaneous"] for record in records] == [2, 6, 2]
    sales = tmp_path / "sales"
    assert tse.verify(tmp_path / "out/sales/v3.json", [sales / "v1.csv", sales / "v3.csv"]) == []


def test_unchanged_inputs_are_skipped_and_changed_ones_are_not(tmp_path):
    folder = write_versions(tmp_path / "sales")

    def redone(**options):
        return [line.version for line in run(folder, tmp_path, **options).lines if line.verdict and not line.unchanged]

    assert redone() == ["v2", "v3", "v10"]
    assert redone() == []
    (folder / "v11.csv").write_text((folder / "v2.csv").read_text())
    assert redone() == ["v11"]
    (folder / "v10.csv").write_text((folder / "v2.csv").read_text())
    (tmp_path / "out/sales/v2.json").write_text("damaged")
    assert redone() == ["v2", "v10"]
    (folder / "policy.toml").write_text("alpha = 0.01")
    assert len(redone()) == len(redone(metric="rmse")) == 4


@pytest.mark.parametrize("bad", ["v1", "v2"])
def test_a_bad_file_fails_alone_and_leaves_the_records(tmp_path, bad):
    folder = write_versions(tmp_path / "sales")
    run(folder, tmp_path)
    text = (folder / f"{bad}.csv").read_text()
    (folder / f"{bad}.csv").write_text(text + text.splitlines()[1])
    result = run(folder, tmp_path)
    assert [line.version for line in result.failures] == [bad]
    assert "duplicate" in result.failures[0].error
    assert "duplicate" in result.index.read_text()
    assert result.champions == {"sales": "v3"}
    assert result.lines[1].out_of_date
    assert tse.Decision.load(tmp_path / "out/sales/v2.json").verdict == "reject"


def test_a_manifest_lists_datasets_of_either_kind(tmp_path):
    write_versions(tmp_path / "north")
    panel().write_csv(tmp_path / "south.csv")
    (tmp_path / "batch.toml").write_text(
        'metric = "rmse"\n'
        '[[datasets]]\nname = "north"\nversions = "north/v*.csv"\nactuals = "north/actuals.csv"\n'
        '[[datasets]]\nname = "../<b>south</b>"\nfiles = ["south.csv"]\nincumbent = "v1"\n'
        '[[datasets]]\nname = "west"\nfiles = ["gone.csv"]\n'
    )
    result = run(tmp_path / "batch.toml", tmp_path)
    assert result.champions == {"north": "v3", "../<b>south</b>": "v2", "west": None}
    assert {line.metric for line in result.lines if line.verdict} == {"RMSE"}
    assert "gone.csv" in result.failures[0].error
    assert "<b>south" not in result.index.read_text()
    assert {path.name for path in tmp_path.iterdir()} == {"north", "south.csv", "batch.toml", "out"}


def test_workers_write_the_same_reports_as_one_process(tmp_path):
    for unit in ("east", "west"):
        write_versions(tmp_path / "units" / unit)
    for jobs in (1, 2):
        result = tse.batch(tmp_path / "units", tmp_path / f"out{jobs}", n_jobs=jobs)
        assert result.champions == {"east": "v3", "west": "v3"}
    for page in ("index.html", "west/v3.html"):
        assert (tmp_path / "out1" / page).read_bytes() == (tmp_path / "out2" / page).read_bytes()


def test_output_inside_the_folder_is_not_read_back_as_input(tmp_path):
    folder = write_versions(tmp_path / "sales")
    first, second = (tse.batch(folder, folder / "reports", formats=["csv"]) for _ in range(2))
    assert len(first.lines) == len(second.lines) == 4
    with pytest.raises(tse.InputError, match="holds the input"):
        tse.batch(folder, folder)


def test_facts_can_be_declared_for_every_version(tmp_path):
    facts = {name: {"ms": 90 if name == "v3" else 10} for name in SPREADS}
    result = run(write_versions(tmp_path / "sales"), tmp_path, constraints=[{"fact": "ms", "max": 50}], models=facts)
    assert (result.failures, result.champions) == ([], {"sales": "v10"})


def test_a_users_own_files_in_the_output_folder_stay_and_stale_reports_go(tmp_path):
    folder, shelf = write_versions(tmp_path / "sales"), tmp_path / "out" / "sales"
    shelf.mkdir(parents=True)
    (shelf / "v2.csv").write_text("mine")
    run(folder, tmp_path, formats=["md"])
    run(folder, tmp_path, metric="rmse")
    assert sorted(path.name for path in shelf.glob("v2.*")) == ["v2.csv", "v2.json"]


def test_a_change_deep_in_a_history_frame_is_seen(tmp_path):
    folder = write_versions(tmp_path / "sales")
    history = pl.read_csv(folder / "actuals.csv", try_parse_dates=True)
    revised = history.with_columns(pl.col("actual") + (pl.int_range(pl.len()) == 300))
    runs = [run(folder, tmp_path, history=own) for own in (history, history, revised)]
    assert [own.lines[1].unchanged for own in runs] == [False, True, False]


def test_changed_prices_are_seen_and_lie_beside_the_manifest(tmp_path):
    (tmp_path / "batch.toml").write_text('[[datasets]]\nfiles = ["signals.csv"]\nreturns = "returns.csv"')
    days, draws = [day(n) for n in range(200)], np.random.default_rng(0).normal(0, 0.01, (3, 200))
    pl.DataFrame({"date": days, "signal": draws[0]}).write_csv(tmp_path / "signals.csv")
    scores = []
    for returns in draws[1:]:
        pl.DataFrame({"date": days, "SPY": returns}).write_csv(tmp_path / "returns.csv")
        scores.append(run(tmp_path / "batch.toml", tmp_path).lines[0].score)
    assert None not in scores
    assert scores[0] != scores[1]


def test_your_own_metric_can_judge_a_batch(tmp_path):
    cubed = tse.Metric("cubed", [lambda rows: rows.abs_error**3])
    result = run(write_versions(tmp_path / "sales"), tmp_path, metric="cubed", metrics=[cubed])
    assert (result.failures, result.lines[1].metric) == ([], "cubed")


def test_a_column_of_weights_is_no_second_model(tmp_path):
    (tmp_path / "sales").mkdir()
    for name in ("v1", "v2"):
        rows = panel().select("series", "origin", "time", "actual", name, stake=pl.col("actual").round())
        rows.write_csv(tmp_path / "sales" / f"{name}.csv")
    assert run(tmp_path / "sales", tmp_path, weight="stake").champions == {"sales": "v2"}


def test_a_file_of_several_models_among_versions_faces_the_champion_with_its_own(tmp_path):
    folder, keys = write_versions(tmp_path / "sales"), ["series", "origin", "time"]
    several = panel(v2=1, other=3).select(*keys, "v2", "other")
    several.unpivot(index=keys, variable_name="model", value_name="forecast").write_csv(folder / "v2.csv")
    for again in (False, True):
        result = run(folder, tmp_path)
        assert (result.champions, result.lines[1].unchanged) == ({"sales": "v2"}, again)
        assert result.lines[1].other_models == ("other",)


def test_an_unchanged_version_is_not_read_again(tmp_path, monkeypatch):
    run(write_versions(tmp_path / "sales"), tmp_path)
    read, add_partitions = [], sources.add_partitions
    monkeypatch.setattr(sources, "add_partitions", lambda *given: read.append(given[0].name) or add_partitions(*given))
    (tmp_path / "sales/v11.csv").write_text((tmp_path / "sales/v2.csv").read_text())
    run(tmp_path / "sales", tmp_path)
    assert str(tmp_path / "sales/v11.csv") in read
    assert str(tmp_path / "sales/v10.csv") not in read


def test_backtests_as_versions_bring_their_history_and_times(tmp_path):
    history = tse.simulated_demand()[1]
    for version, model in (("v1", "naive"), ("v2", "seasonal_naive")):
        save(tse.backtest(history, model, tse.RollingOrigin(7)), str(tmp_path / "sales" / f"{version}.parquet"))
    line = run(tmp_path / "sales", tmp_path, metric="mase", constraints=[{"fact": "failed_fits", "max": 0}]).lines[1]
    expected = tse.score(tse.backtest(history, "seasonal_naive", tse.RollingOrigin(7)), "mase")["mase"][0]
    assert line.score == pytest.approx(expected)
    checks = tse.Decision.load(tmp_path / "out/sales/v2.json").record.outcomes[0].checks
    assert [check.status for check in checks if check.kind == "constraint"] == ["pass"]
