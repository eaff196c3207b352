"""Series that total others. The oracle is the simulated table before its totals were added."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tsevaluate as tse
from tsevaluate.io.joining.aggregates import find_totals
from tsevaluate.io.joining.totals import IS_A_TOTAL

NUMBERS = ["actual", "v1"]


def stores(count=12, times=10, seed=0):
    rng = np.random.default_rng(seed)
    store, time = np.indices((count, times)).reshape(2, -1)
    actual = rng.poisson(rng.lognormal(4, 1, count)[store]) * 1.0
    columns = {"region": [f"r{i % 3}" for i in store], "store": [f"s{i // 3}" for i in store], "time": time}
    return pl.DataFrame(columns | {"actual": actual, "v1": actual + rng.normal(0, 5, len(store))})


def with_sums(table, *levels, label="All"):
    sums = [table.group_by(*level, "time").agg(pl.col(NUMBERS).sum()) for level in levels]
    filled = pl.col("region", "store").fill_null(pl.lit(label, pl.String))
    return pl.concat([table, *sums], how="diagonal").with_columns(filled)


def paths(table):
    path = pl.concat_str(pl.lit("all"), "region", "store", separator="/", ignore_nulls=True)
    return table.select("time", *NUMBERS, unique_id=path)


def opaque(table):
    return table.select("time", *NUMBERS, series=pl.format("x{}", pl.struct("region", "store").hash() % 10**9))


@pytest.mark.parametrize("levels", [[[]], [["region"]], [[], ["region"]], [[], ["region"], ["store"]]])
@pytest.mark.parametrize("form", ["All", "Zentrale", "blank", "paths", "opaque"])
def test_totals_are_left_out_under_any_name(levels, form):
    bottom = stores(times=40 if form == "opaque" else 10)
    table = with_sums(bottom, *levels, label=None if form in ("blank", "paths") else form)
    loaded = tse.load({"paths": paths, "opaque": opaque}.get(form, lambda same: same)(table))
    assert (loaded.n_series, loaded.actual.sum()) == (12, bottom["actual"].sum())
    assert loaded.dropped == {IS_A_TOTAL: len(table) - len(bottom)}


def test_a_country_that_has_a_little_more_than_its_states_is_a_total():
    rng = np.random.default_rng(0)
    states = rng.poisson(rng.lognormal(4, 1, (50, 1)) * rng.lognormal(0, 0.2, (50, 20))) * 1.0
    actuals = np.vstack([states.sum(axis=0), states[states.sum(axis=1).argsort()[3:]]])
    keys = pl.DataFrame({"location": [f"l{i}" for i in range(48)]})
    assert np.flatnonzero(find_totals(actuals, keys, pl.DataFrame())).tolist() == [0]


@pytest.mark.parametrize("kind", ["sparse", "packs", "walks", "seasonal", "twins", "proportional", "zeros"])
def test_coincidences_are_no_totals(kind):
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = int(rng.choice([3, 4, 7, 30])), int(rng.choice([2, 4, 12, 60]))
        size = np.append(shape[0] - 1, np.ones(shape[0] - 1))[:, None]  # the first is as large as the rest together
        actuals = {
            "sparse": rng.poisson(0.05 * size, shape),
            "packs": 1000 * rng.poisson(0.5 * size, shape),
            "walks": 1000 * size + rng.normal(size=shape).cumsum(axis=1),
            "seasonal": size * (2 + np.sin(np.arange(shape[1]))) * rng.normal(100, 1, shape),
            "twins": np.vstack([np.tile(rng.normal(100, 20, shape[1]), (2, 1)), np.zeros(shape)[2:]]),
            "proportional": size * rng.normal(100, 20, shape[1]),
            "zeros": np.zeros(shape),
        }[kind]
        keys = pl.DataFrame({"series": [f"s{i}" for i in range(shape[0])]})
        assert not find_totals(actuals * 1.0, keys, pl.DataFrame()).any()


def test_a_product_called_total_is_kept_and_a_blank_key_that_is_no_total_is_refused():
    assert tse.load(stores().with_columns(pl.col("store").replace("s1", "Total"))).n_series == 12
    with pytest.raises(tse.InputError, match=r'row 31: the series \(column "store"\) is blank'):
        tse.load(stores().with_columns(pl.col("store").replace("s1", None)))


def test_totals_can_be_kept_or_judged_alone():
    table = with_sums(stores(), ["region"])
    summed = tse.score(stores(), "mae", hierarchy=["region"])
    assert_frame_equal(tse.score(table, "mae", totals="only"), summed)
    assert tse.score(table, "mae", by="level", totals="keep")["level"].to_list() == ["bottom", "totals"]
    with pytest.raises(tse.InputError, match="add twice"):
        tse.score(table, "mae", totals="keep", hierarchy=["total"])
    with pytest.raises(tse.InputError, match="no series is a total"):
        tse.load(stores(), totals="only")


def test_tags_name_the_levels(tmp_path):
    table = paths(with_sums(stores(), [], ["region"], label=None))
    ids = table["unique_id"].unique()
    levels = ["country", "country/region", "country/region/store"]
    tags = {level: ids.filter(ids.str.count_matches("/") == depth).to_numpy() for depth, level in enumerate(levels)}
    given = tse.score(table, "mae", by="level", tags=tags, totals="keep")
    summed = tse.score(table, "mae", by="level", tags=tags, hierarchy=["total", "region", "series"])
    assert given["level"].to_list() == levels
    assert sorted(given["mae"]) == pytest.approx(sorted(summed["mae"]))
    (path := tmp_path / "tags.json").write_text(json.dumps({level: list(own) for level, own in tags.items()}))
    assert tse.load(table, tags=path).n_series == 12
    with pytest.raises(tse.InputError, match='no level of the tags: "all"'):
        tse.load(table, tags={level: tags[level] for level in levels[1:]})


def test_a_backtest_leaves_totals_out():
    history = with_sums(stores(), []).drop("v1")
    assert tse.backtest(history, ["naive"], tse.RollingOrigin(h=1, n_origins=2)).n_series == 12


def stores_under(name, stores, absent):
    """Simulated stores and their sum, without the first few stores."""
    sales = np.random.default_rng(0).normal(100, 20, (stores, 60))
    values = np.vstack([sales.sum(axis=0), sales[absent:]])
    series = np.repeat([name, *(f"s{i}" for i in range(absent, stores))], 60)
    return pl.DataFrame(
        {"series": series, "time": np.tile(np.arange(60), len(values)), "actual": values.ravel(), "m": 1.0}
    )


@pytest.mark.parametrize(
    ("name", "stores", "absent"), [("Total", 6, 1), ("Total", 9, 6), ("All stores", 6, 2), ("US", 30, 1)]
)
def test_a_total_is_found_though_some_members_are_absent(name, stores, absent):
    table = tse.load(stores_under(name, stores, absent))
    assert table.n_series == stores - absent
    assert name not in table.series_names


def test_a_large_series_that_does_not_follow_the_others_is_no_total():
    table = stores_under("flagship", 8, 1)
    own = pl.Series(np.random.default_rng(1).normal(1000, 40, len(table)))
    assert tse.load(table.with_columns(actual=pl.when(series="flagship").then(own).otherwise("actual"))).n_series == 8
