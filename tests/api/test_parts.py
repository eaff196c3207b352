"""However a table is cut into files and parts, its decision is the one that it gets whole, in memory."""

import errno
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tsevaluate as tse
from benchmarks.simulated import panel
from tsevaluate.api import parts
from tsevaluate.api.verifying import _differences
from tsevaluate.io.partitioned import sampling
from tsevaluate.scoring import parts as in_memory

MODELS = ["m0", "m1", "m2"]
KEYS = ["unique_id", "cutoff", "ds"]


@pytest.fixture(scope="module")
def simulated():
    """Ragged on purpose: series that end early, a model that starts late, missing actuals, and a flat series."""
    table, history = panel(60, 8, 7, 3, past=30)
    number, origin = pl.col("unique_id").str.slice(-2).cast(pl.Int64), pl.col("cutoff").rank("dense")
    table = table.filter((number % 7 > 0) | (origin < 6)).with_columns(
        y=pl.when(pl.col("ds") < pl.col("ds").max()).then("y"),
        m2=pl.when((origin > 1) & (number != 3)).then("m2"),
        region=pl.format("r{}", number % 3),
    )
    flat = number.is_in([5, 41]) & (pl.col("ds") <= table["cutoff"].min())
    return table, history.with_columns(y=pl.when(flat).then(7.0).otherwise("y")).filter(number != 9)


@pytest.fixture
def in_parts(monkeypatch):
    """Call a function as if its input were far too large for memory."""

    def call(function, *args, **keywords):
        def whole(*_, **__):
            raise AssertionError("the table was loaded whole")

        with monkeypatch.context() as patch:
            patch.setattr(parts, "MEMORY_CELLS", 0)
            patch.setattr(parts, "PART_CELLS", 5000)
            patch.setattr(parts, "as_forecasts", whole)
            patch.setattr(sampling, "SAMPLE_CELLS", 5000)
            return function(*args, **keywords)

    return call


def assert_same(one, other):
    """Every figure to six digits, and every word and fingerprint exactly."""
    assert list(_differences(one.to_dict(), other.to_dict(), "")) == []


def write(table, folder, layout):
    folder.mkdir()
    long = table.unpivot(MODELS, index=[c for c in table.columns if c not in MODELS], variable_name="model")
    long = long.rename({"value": "forecast"}).drop_nulls("forecast")
    if layout in ("one file", "shuffled", "long"):
        frame = long if layout == "long" else table.sample(fraction=1, shuffle=layout == "shuffled", seed=0)
        frame.write_parquet(folder / "all.parquet", row_group_size=500)
    elif layout == "a file for each model":
        for model in MODELS:
            table.select(*KEYS, "y", "region", forecast=model).write_parquet(folder / f"{model}.parquet")
    elif layout == "named files":
        for (region,), rows in table.group_by("region"):
            rows.write_parquet(folder / f"sales-{region}.parquet")
    else:
        frame = long if layout == "model" else table
        for (value,), rows in frame.group_by(layout):
            own = folder / f"{layout}={str(value)[:10]}"
            own.mkdir()
            rows.drop(layout if layout in ("model", "region") else []).write_parquet(own / "part-0.parquet")
    return folder


LAYOUTS = ["one file", "shuffled", "long", "unique_id", "cutoff", "ds", "region", "model"]


@pytest.mark.parametrize("layout", [*LAYOUTS, "a file for each model", "named files"])
def test_every_layout_gets_the_decision_of_the_whole_table(simulated, in_parts, tmp_path, layout):
    folder = write(simulated[0], tmp_path / "runs", layout)
    assert_same(in_parts(tse.compare, folder, "m0"), tse.compare(folder, "m0"))


def versions_by_row():
    """Simulated monthly sales, with the actuals as one more version."""
    rng, (series, month) = np.random.default_rng(0), np.indices((60, 36)).reshape(2, -1)
    actual = rng.gamma(20, 5, len(series))
    keys = {"sku": [f"s{number}" for number in series], "year": 2022 + month // 12, "month": month % 12 + 1}
    versions = {"Actual": actual, "Stat": rng.normal(actual, 9), "Final": rng.normal(actual, 4)}
    return pl.DataFrame(keys | versions).unpivot(index=list(keys), variable_name="version")


IS_ACTUAL, IS_FIRST = pl.col("version") == "Actual", pl.col("sku") == "s0"
AS_VERSIONS = {
    "long": lambda table: table,
    "few series have actuals": lambda table: table.filter(~IS_ACTUAL | IS_FIRST),
    "few series have forecasts": lambda table: table.filter(IS_ACTUAL | IS_FIRST),
    "months across": lambda table: table.with_columns(month=pl.date(2000, "month", 1).dt.strftime("%b")).pivot(
        "month", values="value"
    ),
}


@pytest.mark.parametrize("name", AS_VERSIONS)
def test_actuals_that_are_rows_of_a_version_get_the_decision_of_the_whole_table(in_parts, tmp_path, name):
    AS_VERSIONS[name](versions_by_row()).write_parquet(path := tmp_path / "plan.parquet")
    assert_same(in_parts(tse.compare, path, "Stat"), tse.compare(path, "Stat"))


def test_a_table_in_parts_with_no_actuals_is_refused(in_parts, tmp_path):
    versions_by_row().filter(~IS_ACTUAL).write_parquet(path := tmp_path / "plan.parquet")
    with pytest.raises(tse.InputError, match="holds no actuals"):
        in_parts(tse.compare, path, "Stat")


POLICIES = {
    "scaled": {"metric": "mase"},
    "means": {"shortage_cost": 4, "excess_cost": 1, "forecasts_are": "means"},
    "volume": {"weight": "volume", "settle": 2},
    "lead time": {"lead_time": 3},
    "series as draws": {"independent_series": True},
    "guardrails": {
        "policy": {
            "constraints": [
                {"metric": "mae", "relative_to": "m0", "max_worse": 0.2, "each": "region"},
                {"metric": "wape", "max": 30, "where": {"region": "r1"}, "horizons": [1, 2]},
            ]
        }
    },
}


@pytest.mark.parametrize("name", POLICIES)
def test_parts_on_disk_and_in_memory_follow_a_policy_alike(simulated, in_parts, tmp_path, monkeypatch, name):
    simulated[1].write_parquet(history := tmp_path / "history.parquet")
    folder, keywords = write(simulated[0], tmp_path / "runs", "cutoff"), {"history": history, **POLICIES[name]}
    whole = tse.compare(folder, "m0", **keywords)
    assert any("lacks 1 of the series" in note for note in whole.record.notes)
    assert_same(in_parts(tse.compare, folder, "m0", **keywords), whole)
    monkeypatch.setattr(in_memory, "PART_ROWS", 700)
    assert_same(tse.compare(folder, "m0", **keywords), whole)


def test_what_one_series_alone_shows_holds_for_all_parts(simulated, in_parts, tmp_path, monkeypatch):
    """One series has the uneven cost, the longest horizon, a model's forecasts, and the only Tuesday."""
    lone = pl.col("unique_id") == "sku_000008"
    table = simulated[0].filter((pl.col("ds").dt.weekday() == 3) | lone)
    table = table.with_columns(short=pl.when(lone).then(5.0).otherwise(1.0), m2=pl.when(lone).then("m2"))
    keywords = {"shortage_cost": "short", "excess_cost": 1, "forecasts_are": "orders", "weight": "volume"}
    keywords["history"] = simulated[1].filter((pl.col("ds").dt.weekday() == 3) | lone)
    keywords["absent_actuals"] = "unknown"
    table.write_parquet(path := tmp_path / "all.parquet")
    whole = tse.compare(path, "m0", **keywords)
    assert_same(in_parts(tse.compare, path, "m0", **keywords), whole)
    monkeypatch.setattr(in_memory, "PART_ROWS", 100)
    assert_same(tse.compare(path, "m0", **keywords), whole)


def test_actuals_in_a_csv_join_forecasts_whose_series_have_two_unnamed_keys(simulated, in_parts, tmp_path):
    number = pl.col("unique_id").str.slice(-2).cast(pl.Int64)
    keys = {"shop": pl.format("s{}", number // 20), "article": pl.format("a{}", number % 20)}
    table, history = (frame.with_columns(**keys).drop("unique_id") for frame in simulated)
    history.select("article", "shop", "ds", "y").write_csv(actuals := tmp_path / "actuals.csv")
    files = [write(table.drop("y", "region"), tmp_path / "runs", "shop"), actuals]
    whole = tse.compare(files, "m0")
    assert whole.record.protocol.series == 59
    assert_same(in_parts(tse.compare, files, "m0"), whole)


def test_an_empty_partition_is_passed_over_and_an_empty_model_file_is_not(simulated, in_parts, tmp_path):
    folder = write(simulated[0], tmp_path / "runs", "region")
    whole = tse.compare(folder, "m0")
    simulated[0].drop("region").clear().write_parquet(folder / "region=r0" / "part-1.parquet")
    assert_same(in_parts(tse.compare, folder, "m0"), whole)
    assert_same(tse.compare(folder, "m0"), whole)
    simulated[0].clear().write_parquet(folder / "m3.parquet")
    with pytest.raises(tse.InputError, match=r"m3\.parquet has a header but no rows"):
        in_parts(tse.compare, folder, "m0")


def test_each_cost_ratio_shows_what_a_comparison_at_that_ratio_finds(simulated):
    run = partial(tse.compare, simulated[0], "m0", "m1", excess_cost=1, forecasts_are="means")
    ratios = run(shortage_cost=4).record.breakdown.cost_ratios
    assert [own.ratio for own in ratios] == [1, 2, 4, 9, 19]
    for own in ratios[1:]:  # even costs need no safety stock, and so have more rows
        assert own.improvement == pytest.approx(run(shortage_cost=own.ratio).record.comparisons[0].improvement)


def test_columns_of_any_type_come_back_from_the_disk_as_they_went(simulated, in_parts, tmp_path):
    table = simulated[0].with_columns(
        pl.col("cutoff", "ds").dt.replace_time_zone("Asia/Tokyo"),
        pl.col("unique_id").cast(pl.Categorical),
        pl.col("region").cast(pl.Enum(["r2", "r0", "r1"])),
        pl.col("m0").cast(pl.Decimal(12, 3)),
        pl.col("m1").cast(pl.Float32),
        censored=pl.col("y") > 60,
        remark=None,
    )
    folder = write(table, tmp_path / "runs", "shuffled")
    assert_same(in_parts(tse.compare, folder, "m0"), tse.compare(folder, "m0"))


@pytest.mark.parametrize("absent", [None, np.nan])
def test_a_model_with_too_few_values_for_a_sample_to_meet_is_still_read(simulated, in_parts, tmp_path, absent):
    rare = pl.when(pl.int_range(pl.len()) == 1234).then("y").otherwise(absent)
    folder = write(simulated[0].with_columns(rare=rare), tmp_path / "runs", "one file")
    assert_same(in_parts(tse.compare, folder, "m0", ["m1", "rare"]), tse.compare(folder, "m0", ["m1", "rare"]))


def test_quantiles_are_judged_in_parts(simulated, in_parts, tmp_path):
    levels = {f"{m}-q{q}": pl.col(m) + 15 * (q - 0.5) for m in MODELS for q in (0.1, 0.5, 0.9)}
    folder = write(simulated[0].with_columns(**levels), tmp_path / "runs", "one file")
    assert_same(in_parts(tse.compare, folder, "m0", metric="wis"), tse.compare(folder, "m0", metric="wis"))


@pytest.mark.parametrize("by", [[], ["series"], ["origin"], ["region", "horizon"]])
def test_scores_and_their_warnings_are_those_of_the_whole_table(simulated, in_parts, tmp_path, by):
    table = simulated[0].with_columns(m1=pl.when(pl.col("unique_id") < "sku_000002").then("m1"))
    folder, results = write(table, tmp_path / "runs", "cutoff"), []
    for call in (in_parts, lambda function, *args, **keywords: function(*args, **keywords)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", tse.LeftOutWarning)
            frame = call(tse.score, folder, ["mae", "mase"], by, history=simulated[1])
        results.append((frame, [str(warning.message) for warning in caught]))
    assert_frame_equal(results[0][0], results[1][0])
    assert results[0][1] == results[1][1] != []


def test_a_duplicate_in_another_file_is_named_by_file_and_row(simulated, in_parts, tmp_path):
    folder = write(simulated[0], tmp_path / "runs", "one file")
    extra = simulated[0].slice(1000, 2).with_columns(unique_id=pl.Series(["new", simulated[0]["unique_id"][1001]]))
    extra.write_parquet(folder / "part-1.parquet")
    (folder / "all.parquet").rename(folder / "part-0.parquet")
    with pytest.raises(tse.InputError, match=r"part-1\.parquet, row 2: series \"sku_0000\d\d\" has a duplicate"):
        in_parts(tse.compare, folder, "m0")


def test_a_bad_cell_deep_in_a_large_file_is_named_by_its_row(simulated, in_parts, tmp_path):
    table = simulated[0].clone()
    table[2500, "m1"] = np.inf
    with pytest.raises(tse.InputError, match=r'all\.parquet, row 2501: column "m1" holds an infinite'):
        in_parts(tse.score, write(table, tmp_path / "runs", "one file"))


def test_ids_spelled_in_two_ways_are_caught_though_they_go_to_different_parts(simulated, in_parts, tmp_path):
    history = simulated[1].with_columns(pl.col("unique_id").replace("sku_000011", "SKU_000011"))
    with pytest.raises(tse.InputError, match="ids do not match"):
        in_parts(tse.compare, write(simulated[0], tmp_path / "runs", "one file"), "m0", history=history)


def test_work_on_whole_dates_is_done_in_memory_up_to_a_limit_and_then_refused_by_name(simulated, tmp_path, monkeypatch):
    table = simulated[0].drop_nulls()
    amounts = write(table, tmp_path / "amounts", "one file")
    chances = table.with_columns((pl.col(MODELS) / 40).clip(0, 1), y=(pl.col("y") > 30).cast(pl.Float64))
    events = write(chances, tmp_path / "events", "one file")
    calls = {
        "A hierarchy": lambda: tse.score(amounts, "mae", hierarchy=["total", "region"]),
        r'events \("auc"\)': lambda: tse.score(events, "auc"),
        "Judging events": lambda: pl.DataFrame(tse.compare(events, "m0").record.scores["m1"]),
    }
    whole = [call() for call in calls.values()]
    monkeypatch.setattr(parts, "MEMORY_CELLS", 0)
    for call, expected in zip(calls.values(), whole, strict=True):
        assert_frame_equal(call(), expected)
    monkeypatch.setattr(parts, "MOST_CELLS_AT_ONCE", 1000)
    for name, call in calls.items():
        with pytest.raises(tse.InputError, match=f"{name}.* needs all rows in memory"):
            call()


def test_no_part_is_left_on_disk_after_a_verdict_or_an_error(simulated, in_parts, tmp_path, monkeypatch):
    folder, files, create = write(simulated[0], tmp_path / "runs", "one file"), [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: files.append(create()) or files[-1])
    in_parts(tse.compare, folder, "m0")
    with pytest.raises(tse.InputError, match='no model "v9"'):
        in_parts(tse.compare, folder, "v9")
    assert [file.closed for file in files] == [True] * 4


def test_a_full_disk_is_an_error_with_a_remedy(simulated, in_parts, tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(tse.InputError, match=r"No space left.*Set TMPDIR"):
        in_parts(tse.compare, write(simulated[0], tmp_path / "runs", "one file"), "m0")


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_the_command_line_gets_the_same_decision_from_a_cluster(simulated, client, tmp_path):
    folder = write(simulated[0], tmp_path / "runs", "model")
    words = ["compare", folder, "--incumbent", "m0", "--json", "--cluster", client.scheduler.address]
    done = subprocess.run([sys.executable, "-m", "tsevaluate", *map(str, words)], capture_output=True, text=True)
    assert list(_differences(json.loads(done.stdout), tse.compare(folder, "m0").to_dict(), "")) == []
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0


def test_a_worker_killed_midway_changes_nothing(simulated, client, in_parts, tmp_path):
    folder, marker, caller = write(simulated[0], tmp_path / "runs", "cutoff"), tmp_path / "killed", os.getpid()

    def deadly(rows):
        """By the time a term is summed, each worker holds checked parts that nobody else has."""
        if os.getpid() != caller and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return rows.abs_error

    metric = tse.Metric("deadly", [deadly])
    found = in_parts(tse.compare, folder, "m0", metric=metric, cluster=client)
    assert int(marker.read_text()) not in client.run(os.getpid).values()
    assert_same(found, tse.compare(folder, "m0", metric=metric))


def test_bad_input_found_on_a_cluster_is_an_input_error(simulated, client, in_parts, tmp_path):
    folder = write(pl.concat([simulated[0], simulated[0].head(1)]), tmp_path / "runs", "one file")
    with pytest.raises(tse.InputError, match=rf"all\.parquet, row {len(simulated[0]) + 1}: .* two forecasts"):
        in_parts(tse.score, folder, cluster=client)


@pytest.mark.parametrize("totals", ["drop", "keep", "only"])
def test_totals_are_found_across_parts(in_parts, tmp_path, totals):
    table = panel(60, 8, 7, 3)[0]
    total = table.group_by("cutoff", "ds").agg(pl.col("y", *MODELS).sum()).with_columns(unique_id=pl.lit("chain"))
    pl.concat([table, total], how="diagonal").write_parquet(path := tmp_path / "all.parquet")
    whole = tse.compare(path, "m0", totals=totals)
    assert whole.record.rows.used == {"drop": len(table), "keep": len(table) + len(total), "only": len(total)}[totals]
    assert in_parts(tse.compare, path, "m0", totals=totals).record.rows == whole.record.rows


def test_absent_actuals_are_settled_once_for_all_parts(in_parts, tmp_path):
    table, history = panel(60, 8, 7, 3, past=30)
    sold = history.with_columns(y=np.random.default_rng(0).poisson(0.1, len(history))).filter(pl.col("y") > 0)
    table.drop("y").write_parquet(made := tmp_path / "made.parquet")
    sold.write_parquet(sales := tmp_path / "sales.parquet")
    with pytest.raises(tse.InputError, match=r"absent.actuals"):
        in_parts(tse.compare, made, "m0", history=sales)
    keywords = {"history": sales, "absent_actuals": "zero"}
    assert_same(in_parts(tse.compare, made, "m0", **keywords), tse.compare(made, "m0", **keywords))


def test_a_cluster_judges_totals_and_zeros_as_one_machine_does(client, tmp_path):
    table, history = panel(12, 8, 7, 3, past=30)
    history = history.with_columns(y=np.random.default_rng(0).poisson(1, len(history)) * 1.0)
    for name, frame, keys in (
        ("made", table.drop("y"), ["cutoff", "ds"]),
        ("sales", history.filter(pl.col("y") > 0), ["ds"]),
    ):
        total = frame.group_by(keys).agg(pl.col(pl.Float64).sum(), unique_id=pl.lit("chain"))
        pl.concat([frame, total], how="diagonal").write_parquet(tmp_path / f"{name}.parquet")
    judge = partial(tse.compare, tmp_path / "made.parquet", "m0", MODELS[1:], history=tmp_path / "sales.parquet")
    keywords = {"absent_actuals": "zero", "totals": "only"}
    assert judge(**keywords).record.rows.used == 56
    assert_same(judge(**keywords, cluster=client), judge(**keywords))


def test_ids_that_may_have_changed_are_asked_about_in_parts_too(simulated, in_parts, tmp_path):
    table, history = simulated
    renamed = pl.when(pl.col("unique_id").str.slice(-2).cast(pl.Int64) < 30).then(pl.lit("new ")).otherwise(pl.lit(""))
    actuals = pl.concat([history, table.select(history.columns)]).drop_nulls().unique(["unique_id", "ds"])
    table.drop("y").write_parquet(tmp_path / "f.parquet", row_group_size=500)
    actuals.with_columns(unique_id=renamed + pl.col("unique_id")).write_parquet(tmp_path / "y.parquet")
    for compare in (tse.compare, partial(in_parts, tse.compare)):
        with pytest.raises(tse.InputError, match="If ids have changed"):
            compare(tmp_path / "f.parquet", "m0", history=tmp_path / "y.parquet")
